//! One file's text.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::model::{Failure, Location};
use crate::syntax::{SyntaxError, text};

/// kubectl's JSON of 5,000 nodes and 150,000 pods has about 2 GiB.
const LARGEST: u64 = 4 << 30;
/// For what is not a dump. A Secret, and so a CCM's config, holds no more.
pub const LARGEST_CONFIG: usize = 1 << 20;

/// It is text, whatever encoding it was saved in.
#[derive(Clone, Debug)]
pub struct Input {
    pub name: String,
    pub text: String,
    /// Its first bytes, which tell its encoding.
    pub start: Vec<u8>,
}

impl Input {
    /// `-` is standard input.
    pub fn read(path: &Path) -> Result<Self, Failure> {
        let is_stdin = path == Path::new("-");
        let (name, mut bytes) =
            (if is_stdin { "standard input".into() } else { path.display().to_string() }, Vec::new());
        let size = match path.metadata() {
            _ if is_stdin => io::stdin().take(LARGEST + 1).read_to_end(&mut bytes).map(|size| size as u64),
            Ok(found) if found.len() > LARGEST => Ok(found.len()),
            _ => {
                File::open(path).and_then(|file| file.take(LARGEST + 1).read_to_end(&mut bytes)).map(|size| size as u64)
            }
        };
        let hint = if path.is_dir() { "name one file" } else { "check the path" };
        if size.map_err(|error| Failure::new(format!("cannot read {name}: {error}")).hint(hint))? > LARGEST {
            return Err(Failure::new(format!("{name} is larger than {} GiB", LARGEST >> 30))
                .hint("dump each kind to a file of its own"));
        }
        let text =
            text::decode(&bytes).map_err(|error| Failure::new(format!("{name}: {error}")).hint("save it as UTF-8"))?;
        Ok(Self { name, text, start: bytes.into_iter().take(4).collect() })
    }

    pub fn invalid(&self, error: &SyntaxError) -> Failure {
        Failure::new(format!("{}: {error}", self.name)).hint("correct the file and try again")
    }

    pub(super) fn require_small(&self) -> Result<(), Failure> {
        let error =
            || self.invalid(&SyntaxError::new(format!("a config may have at most {} MiB", LARGEST_CONFIG >> 20)));
        (self.text.len() <= LARGEST_CONFIG).then_some(()).ok_or_else(error)
    }

    /// The first line from `from` on that has the name, or else the first of all. A dump is too long to search.
    pub(super) fn locate(&self, name: &str, from: usize) -> Location {
        let lines = if self.text.len() <= SEARCHED { text::lines_with(&self.text, name) } else { Vec::new() };
        Location { file: self.name.clone(), line: lines.iter().find(|line| **line >= from).or(lines.first()).copied() }
    }
}

const SEARCHED: usize = 128 << 10;
