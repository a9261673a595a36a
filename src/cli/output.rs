//! Standard output, standard error and saved files.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::model::Failure;

pub fn set_color(choice: clap::ColorChoice) {
    match choice {
        clap::ColorChoice::Auto => {}
        clap::ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
        clap::ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
    }
}

/// Styled text for people.
pub fn show(text: &str) -> Result<()> {
    write_all(anstream::stdout(), text)
}

/// Text that must arrive byte for byte.
pub fn emit(text: &str) -> Result<()> {
    write_all(io::stdout(), text)
}

pub fn emit_json(value: &impl Serialize) -> Result<()> {
    emit(&(serde_json::to_string_pretty(value)? + "\n"))
}

pub fn note(text: &str) {
    // There is nowhere left to report a failure of standard error.
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// A reader that has seen enough, such as `head`, is no error.
fn write_all(mut stream: impl Write, text: &str) -> Result<()> {
    match stream.write_all(text.as_bytes()).and_then(|()| stream.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

/// Writes a file whole or not at all, with mode 0600, and never over one of `inputs`. `-` is standard output.
pub fn save<'a>(path: &Path, text: &str, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    if path == Path::new("-") {
        return emit(text);
    }
    let target = path.canonicalize().unwrap_or(path.into());
    if inputs.into_iter().any(|input| input.canonicalize().is_ok_and(|input| input == target)) {
        return Err(Failure::new(format!("{} is an input, and is left as it is", path.display()))
            .hint("save under another name")
            .into());
    }
    let write = || -> io::Result<()> {
        // A device or a pipe, such as /dev/stdout, cannot be replaced.
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            return std::fs::write(path, text);
        }
        let mut file = tempfile::NamedTempFile::new_in(
            target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new(".")),
        )?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        Ok(file.persist(&target).map(drop)?)
    };
    write().map_err(|error| unwritable(path, &error))
}

/// Rewrites a file whole or not at all, with its mode. Its first form is kept beside it: what leaves an installer's
/// config may be the only copy of a credential.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        let target = path.canonicalize()?;
        let folder = target.parent().unwrap_or(Path::new("/"));
        let copy = |content: &[u8]| -> io::Result<_> {
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(content)?;
            file.as_file().set_permissions(target.metadata()?.permissions())?;
            file.as_file().sync_all().map(|()| file)
        };
        let backup = target.with_added_extension("in-tree");
        if !backup.exists() {
            copy(&std::fs::read(&target)?)?.persist_noclobber(backup)?;
        }
        Ok(copy(content)?.persist(&target).map(drop)?)
    };
    write().map_err(|error| unwritable(path, &error))
}

fn unwritable(path: &Path, error: &io::Error) -> anyhow::Error {
    Failure::new(format!("cannot write {}: {}", path.display(), error.kind()))
        .hint("check the folder and its permissions")
        .into()
}
