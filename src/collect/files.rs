//! `--from`: files, told apart by their content.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::input::{Input, LARGEST_CONFIG};
use super::{Collected, Given, cloud_config};
use crate::flags;
use crate::installer;
use crate::model::{Choices, Fact, Failure, Format, Kind, Snapshot, Unknown};
use crate::provider::{self, Config, Provider};
use crate::syntax::redact::pattern;
use crate::syntax::{SyntaxError, systemd, yaml};

const KINDS_HINT: &str = "give a snapshot, the output of `kubectl get -o json` or `-o yaml`, a manifest, a cloud config, an \
                          installer's config, a unit or an environment file";

/// What became of a file that could be parsed.
#[derive(PartialEq)]
enum Fate {
    Used,
    PassedOver,
}

/// A JSON array starts with `[` too, but not with a section's name.
fn is_ini(text: &str) -> bool {
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(['#', ';']));
    lines
        .next()
        .and_then(|line| line.strip_prefix('['))
        .is_some_and(|name| name.trim_start().starts_with(char::is_alphabetic))
}

/// A folder holds all sorts of things. What went unread there is reported if it could have mattered.
fn could_matter(path: &Path, text: &str) -> bool {
    static SIGNS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?im)cloud[-_]?provider|KUBELET_|aadClient|^\s*\[\s*global\s*\]"));
    SIGNS.is_match(text)
        && !path.extension().is_some_and(|end| ["md", "rst", "adoc", "html"].iter().any(|prose| end == *prose))
}

fn head_of(path: &Path) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    fs::File::open(path)?.take(LARGEST_CONFIG as u64).read_to_end(&mut head).map(|_| head)
}

/// One file that cannot be read does not keep the others from it.
pub fn from_files(paths: &[PathBuf], given: &Given, choices: &Choices) -> Result<Collected, Failure> {
    let mut collected = Collected::default();
    collected.snapshot.chosen_provider =
        given.provider.as_deref().and_then(provider::named).map(|provider| provider.name().into());
    let (mut used, mut failures) = (0, Vec::new());
    for path in paths {
        let is_folder = path.is_dir();
        for file in if is_folder { files_below(path)? } else { vec![path.clone()] } {
            let input = Input::read(&file);
            let outcome = input.as_ref().map_err(Failure::clone).and_then(|input| collected.add(input, choices));
            let matters = !is_folder
                || match &input {
                    Ok(input) => could_matter(&file, &input.text),
                    Err(_) => {
                        head_of(&file).ok().is_none_or(|bytes| could_matter(&file, &String::from_utf8_lossy(&bytes)))
                    }
                };
            let name = input.map_or(file.display().to_string(), |input| input.name);
            match outcome {
                Ok(Fate::Used) => used += 1,
                Ok(Fate::PassedOver) if matters => failures.push((
                    name.clone(),
                    Failure::new(format!("{name} holds nothing that ccmctl reads")).hint(KINDS_HINT),
                )),
                Err(failure) if matters => failures.push((name, failure)),
                _ => collected.snapshot.unread.push(Unknown {
                    subject: name,
                    reason: "it was passed over, as it says nothing of a cloud".into(),
                }),
            }
        }
    }
    if used == 0 {
        let (details, first) = (
            failures.iter().skip(1).map(|(_, failure)| failure.message.clone()).collect(),
            failures.into_iter().next(),
        );
        let first = first.map_or_else(
            || Failure::new("no file that ccmctl can read was found").hint(KINDS_HINT),
            |(_, failure)| failure,
        );
        return Err(Failure { details, ..first });
    }
    let unread = |(subject, failure): (String, Failure)| Unknown {
        reason: failure.message.trim_start_matches(&format!("{subject}: ")).into(),
        subject,
    };
    collected.skipped = failures.into_iter().map(unread).collect();
    collected.settle();
    collected.snapshot.choices = choices.or(&collected.snapshot.choices.lasting);
    collected.add_units();
    collected.add_grants(true);
    collected.check_other_configs();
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
            // What `generate installer --write` keeps.
            path if path.extension().is_some_and(|end| end == "in-tree") => {}
            path if entry.file_type().map_err(unreadable)?.is_dir() => files.extend(files_below(&path)?),
            path => files.extend(path.is_file().then_some(path)),
        }
    }
    files.sort();
    Ok(files)
}

impl Collected {
    fn add(&mut self, input: &Input, choices: &Choices) -> Result<Fate, Failure> {
        if let Some(snapshot) = Snapshot::open_quickly(&input.text) {
            return self.add_snapshot(snapshot, input).map(|()| Fate::Used);
        } else if systemd::is_unit(&input.text) || systemd::is_env_file(&input.text) {
            return input.require_small().map(|()| if self.add_unit(input) { Fate::Used } else { Fate::PassedOver });
        } else if is_ini(&input.text) {
            return self.add_cloud_config(input);
        } else if let Some(items) = yaml::dump::items(&input.text).filter(|_| input.text.len() > LARGEST_CONFIG) {
            return self.add_dump(&items, input);
        }
        let documents = yaml::documents(&input.text);
        let is_snapshot = documents.as_ref().is_ok_and(|documents| documents.iter().any(Snapshot::is_kind_of));
        let chosen = choices.lasting.installer.as_deref().and_then(installer::named).map(|installer| installer.id);
        // A template or a script is no YAML.
        let reading = (!is_snapshot && input.text.len() <= 16 * LARGEST_CONFIG)
            .then(|| installer::read(&input.text, chosen))
            .transpose()
            .map(Option::flatten);
        let (documents, reading) = match (documents, reading) {
            (documents, Ok(Some(reading))) => (documents.unwrap_or_default(), Some(reading)),
            (Ok(documents), Ok(None)) => (documents, None),
            // Several JSON documents in a row are no YAML either.
            (Ok(documents), Err(_)) if input.text.trim_start().starts_with(['{', '[']) => (documents, None),
            (_, Err(error)) | (Err(error), _) => return Err(input.invalid(&error).hint(KINDS_HINT)),
        };
        let mut recognised = reading.is_some();
        for document in documents {
            recognised |= self.add_document(document, None, input)?;
        }
        reading.into_iter().for_each(|reading| self.add_reading(reading, input));
        match recognised {
            true => Ok(Fate::Used),
            false
                if input.require_small().is_ok()
                    && Config::parse(&input.text).is_ok_and(|config| provider::of_config(&config).is_some()) =>
            {
                self.add_cloud_config(input)
            }
            false => Ok(Fate::PassedOver),
        }
    }

    fn add_dump(&mut self, items: &[(usize, &str)], input: &Input) -> Result<Fate, Failure> {
        for (lines_before, text) in items {
            let item = yaml::document(text).map_err(|error| {
                input.invalid(&SyntaxError { line: error.line.map(|line| line + lines_before), ..error })
            })?;
            // In YAML each is a list of one.
            for object in if let Value::Array(list) = item { list } else { vec![item] } {
                self.add_document(object, None, input)?;
            }
        }
        Ok(Fate::Used)
    }

    fn add_cloud_config(&mut self, input: &Input) -> Result<Fate, Failure> {
        input.require_small()?;
        let config = Config::parse(&input.text).map_err(|error| input.invalid(&error))?;
        let Some(provider) = self.provider_for(&config) else {
            // A few keys can fit several clouds, and the other files then tell.
            let is_a_config =
                input.text.to_lowercase().contains("[global]") && self.secrets.expose(provider::CONFIG_KEY).is_none();
            return if is_a_config { self.use_cloud_config(input).map(|()| Fate::Used) } else { Ok(Fate::PassedOver) };
        };
        provider::findings_of(provider, &input.name, &config.masked(), None)?;
        if is_ini(&input.text) {
            self.note_encoding(input, "the in-tree provider");
        }
        match self.secrets.expose(provider::CONFIG_KEY) {
            Some(_) => self.other_configs.push(input.clone()),
            None => self.keep_cloud_config(&config, &input.name),
        }
        Ok(Fate::Used)
    }

    fn provider_for(&self, config: &Config) -> Option<&'static dyn Provider> {
        let chosen = self.snapshot.chosen_provider.as_deref().and_then(provider::named);
        chosen.filter(|_| self.secrets.expose(provider::CONFIG_KEY).is_none()).or(provider::of_config(config))
    }

    fn check_other_configs(&mut self) {
        for input in &self.other_configs {
            let config = Config::parse(&input.text).unwrap_or_default();
            let findings = provider::of_config(&config)
                .map(|provider| provider::findings_of(provider, &input.name, &config.masked(), self.snapshot.minor()));
            self.snapshot.file_findings.extend(findings.and_then(Result::ok).unwrap_or_default());
        }
    }

    /// The items of a raw API list, such as a NodeList, have no kind of their own.
    fn add_document(&mut self, mut document: Value, listed_kind: Option<Kind>, input: &Input) -> Result<bool, Failure> {
        if !Snapshot::is_kind_of(&document)
            && let Some(key) = flags::spelling::normalise(&mut document)
                .filter(|_| Kind::of(&document).is_some() || document["items"].is_array())
        {
            self.note_spelling(input, key);
        }
        let kind_name = document["kind"].as_str().unwrap_or_default().to_string();
        if Snapshot::is_kind_of(&document) {
            self.add_snapshot(Snapshot::open(document, &input.name)?, input)?;
        } else if let Some(Value::Array(items)) = document.get_mut("items").map(Value::take) {
            // kubectl writes a list's kind after its items.
            if kind_name.is_empty() && document["apiVersion"] == "v1" {
                return Err(Failure::new(format!("{}: the list has no kind, so it was cut short", input.name))
                    .hint("dump it again"));
            }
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
            self.note_origin(kind, &mut document, input);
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
        if (Snapshot {
            cloud_config: Fact::default(),
            chosen_provider: None,
            file_findings: Vec::new(),
            ..earlier.clone()
        }) != Snapshot::default()
        {
            self.snapshot = earlier;
            return Err(Failure::new(format!(
                "{} is a whole cluster, and cannot be added to other objects",
                input.name
            ))
            .hint("give the snapshot alone, or first"));
        }
        Ok(())
    }
}
