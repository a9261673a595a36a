//! `--from`: files, told apart by their content.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Collected, Given, cloud_config};
use crate::flags;
use crate::model::{Choices, Fact, Failure, Format, Kind, Snapshot, Unknown};
use crate::provider::{self, Config};
use crate::syntax::{SyntaxError, text, yaml};

const KINDS_HINT: &str =
    "give a snapshot, the output of `kubectl get -o json` or `-o yaml`, a kubeadm config or a cloud config";

/// A file's text, whatever encoding it was saved in.
pub struct Input {
    pub name: String,
    pub text: String,
    /// Its first bytes, which tell its encoding.
    pub start: Vec<u8>,
}

impl Input {
    /// `-` is standard input.
    pub fn read(path: &Path) -> Result<Self, Failure> {
        let (name, bytes) = match path.to_str() {
            Some("-") => {
                let mut bytes = Vec::new();
                ("standard input".to_string(), io::stdin().read_to_end(&mut bytes).map(|_| bytes))
            }
            _ => (path.display().to_string(), fs::read(path)),
        };
        let bytes =
            bytes.map_err(|error| Failure::new(format!("cannot read {name}: {error}")).hint("check the path"))?;
        let text =
            text::decode(&bytes).map_err(|error| Failure::new(format!("{name}: {error}")).hint("save it as UTF-8"))?;
        Ok(Self { name, text, start: bytes.into_iter().take(4).collect() })
    }

    pub fn invalid(&self, error: &SyntaxError) -> Failure {
        Failure::new(format!("{}: {error}", self.name)).hint("correct the file and try again")
    }

    /// A JSON array starts with `[` too, but not with a section's name.
    fn is_ini(&self) -> bool {
        let mut lines =
            self.text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(['#', ';']));
        let section = lines.next().and_then(|line| line.strip_prefix('[')).map(str::trim_start);
        section.is_some_and(|name| {
            name.starts_with(char::is_alphabetic) && !["Unit]", "Service]", "Install]"].contains(&name)
        })
    }
}

pub fn from_files(paths: &[PathBuf], given: &Given, choices: &Choices) -> Result<Collected, Failure> {
    let mut collected = Collected::default();
    let mut used = 0;
    for path in paths {
        let is_folder = path.is_dir();
        for file in if is_folder { files_below(path)? } else { vec![path.clone()] } {
            match Input::read(&file).and_then(|input| collected.add(&input)) {
                Ok(()) => used += 1,
                // A folder holds all sorts of things. What was passed over is reported.
                Err(failure) if is_folder => {
                    collected.skipped.push(Unknown { subject: file.display().to_string(), reason: failure.message })
                }
                Err(failure) => return Err(failure),
            }
        }
    }
    if used == 0 {
        return Err(Failure::new("no file that ccmctl can read was found").hint(KINDS_HINT));
    }
    collected.settle();
    collected.snapshot.choices = choices.or(&collected.snapshot.choices.lasting);
    if collected.snapshot.cloud_config == Fact::default() {
        cloud_config::without_hosts(&mut collected.snapshot);
    }
    collected.begin_with(given)?;
    collected.apply_settings(given)?;
    collected.follow_reference_in_files();
    Ok(collected)
}

/// With no cluster and no files, the command line is all there is.
pub fn from_nothing(given: &Given) -> Result<Collected, Failure> {
    let mut collected = Collected::default();
    collected.snapshot.cloud_config = Fact::Absent;
    collected.begin_with(given)?;
    collected.apply_settings(given)?;
    Ok(collected)
}

/// Links to folders are not followed, so there is no loop.
fn files_below(folder: &Path) -> Result<Vec<PathBuf>, Failure> {
    let unreadable = |error: io::Error| {
        Failure::new(format!("cannot read {}: {error}", folder.display())).hint("check its permissions")
    };
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        match entry.path() {
            _ if entry.file_name().as_encoded_bytes().starts_with(b".") => {}
            path if entry.file_type().map_err(unreadable)?.is_dir() => files.extend(files_below(&path)?),
            path => files.extend(path.is_file().then_some(path)),
        }
    }
    files.sort();
    Ok(files)
}

impl Collected {
    fn add(&mut self, input: &Input) -> Result<(), Failure> {
        if input.is_ini() {
            return self.add_cloud_config(input);
        }
        let mut recognised = false;
        for document in yaml::documents(&input.text).map_err(|error| input.invalid(&error).hint(KINDS_HINT))? {
            recognised |= self.add_document(document, None, input)?;
        }
        match recognised {
            true => Ok(()),
            false if Config::parse(&input.text).is_ok_and(|config| provider::of_config(&config).is_some()) => {
                self.add_cloud_config(input)
            }
            false => Err(Failure::new(format!("{} holds nothing that ccmctl reads", input.name)).hint(KINDS_HINT)),
        }
    }

    fn add_cloud_config(&mut self, input: &Input) -> Result<(), Failure> {
        if self.secrets.expose(provider::CONFIG_KEY).is_some() {
            return Err(Failure::new(format!("{} is a second cloud config", input.name)).hint("give one at a time"));
        }
        self.use_cloud_config(input)
    }

    /// The items of a raw API list, such as a NodeList, have no kind of their own.
    fn add_document(&mut self, mut document: Value, listed_kind: Option<Kind>, input: &Input) -> Result<bool, Failure> {
        let kind_name = document["kind"].as_str().unwrap_or_default().to_string();
        if Snapshot::is_kind_of(&document) {
            self.add_snapshot(Snapshot::open(document, &input.name)?, input)?;
        } else if let Some(Value::Array(items)) = document.get_mut("items").map(Value::take) {
            let kind = Kind::of(&serde_json::json!({"kind": kind_name.strip_suffix("List")}));
            kind.iter().for_each(|kind| self.expect(*kind, &input.name));
            return items
                .into_iter()
                .try_fold(kind.is_some(), |any, item| Ok(self.add_document(item, kind, input)? | any));
        } else if kind_name == "ClusterConfiguration" {
            let masked = yaml::write(&document)
                .and_then(|text| flags::kubeadm::mask(&text))
                .map_err(|error| input.invalid(&error))?;
            self.snapshot.kubeadm_config = Fact::known(masked, &input.name);
            if let (None, Some(version)) = (self.snapshot.version.value(), document["kubernetesVersion"].as_str()) {
                self.snapshot.version = Fact::known(version.into(), &input.name);
            }
        } else if let Some(kind) = Kind::of(&document).or(listed_kind) {
            let absorbed = self.absorb(kind, &document, &input.name);
            absorbed.map_err(|error| {
                Failure::new(format!("{}: {error}", input.name)).hint("use the output of kubectl as it is")
            })?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// A real cloud config from another file outranks the snapshot's masked one.
    fn add_snapshot(&mut self, snapshot: Snapshot, input: &Input) -> Result<(), Failure> {
        let earlier = std::mem::replace(&mut self.snapshot, snapshot);
        self.snapshot.cloud_config.update(earlier.cloud_config.clone());
        if (Snapshot { cloud_config: Fact::default(), ..earlier }) != Snapshot::default() {
            return Err(Failure::new(format!(
                "{} is a whole cluster, and cannot be added to other objects",
                input.name
            ))
            .hint("give the snapshot alone, or first"));
        }
        Ok(())
    }
}
