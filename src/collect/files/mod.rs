//! `--from`: finds the files, reads each, and groups them into clusters.

mod assemble;
mod groups;
mod inventories;
mod part;
mod reader;
mod readers;
mod reading;
mod search;
mod templates;
mod units;
mod walk;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub use self::groups::Group;
use self::part::Part;
use self::reader::Reader;
pub use self::reading::File;
use self::reading::{Reading, Source};
use super::input::{Input, Unreadable, name_of};
use super::{Collected, ConfigOverrides};
use crate::installer;
use crate::model::{Fact, Failure, MigrationSpec, Scope, SkippedFile, Unknown};
use crate::syntax::{encoded, text};

const KINDS_HINT: &str = "give a snapshot, the output of `kubectl get -o json` or `-o yaml`, a manifest, a cloud config, an \
                          installer's config, user-data, a unit or an environment file";
const NOTHING_OF_A_CLOUD: &str = "it says nothing of a cloud";
/// A file with such a name is meant to be text.
const TEXT_EXTENSIONS: &str = "yaml yml json env conf ini service sh tf j2 tpl tmpl";

#[derive(Default)]
pub struct Options<'a> {
    /// The ID of `--installer`.
    pub installer: Option<&'static str>,
    pub provider: Option<&'a str>,
    /// Texts that stand in for those of these files.
    pub texts: BTreeMap<&'a Path, &'a str>,
}

/// All that was given.
#[derive(Default)]
pub struct Repository {
    pub files: Vec<File>,
    /// Files and folders that could hide an in-tree provider, and could not be opened.
    pub unread: Vec<Unknown>,
    pub skipped: Vec<SkippedFile>,
    /// Of files that were given by name, and said nothing.
    failures: Vec<Failure>,
}

enum Outcome {
    Read(File),
    Skipped(SkippedFile),
    Failed(Failure, bool),
}

impl<'a> Options<'a> {
    pub fn of(spec: &'a MigrationSpec) -> Self {
        let installer =
            spec.choices.lasting.installer.as_deref().and_then(installer::named).map(|installer| installer.id);
        Self { installer, provider: spec.provider.as_deref(), texts: BTreeMap::new() }
    }
}

/// One file that cannot be read does not keep the others from it.
pub fn read(paths: &[PathBuf], options: &Options) -> Repository {
    let (mut repository, mut found) = (Repository::default(), Vec::new());
    for path in paths {
        if path.is_dir() {
            let mut walk = walk::below(path);
            repository.unread.append(&mut walk.unread);
            repository.skipped.append(&mut walk.skipped);
            found.extend(walk.files.into_iter().map(|file| (file, Some(path))));
        } else {
            found.push((path.clone(), None));
        }
    }
    if paths.len() > 1 {
        let mut seen = std::collections::HashSet::new();
        found.retain(|(file, _)| seen.insert(file.canonicalize().unwrap_or(file.clone())));
    }
    let outcomes: Vec<_> = found.par_iter().map(|(file, folder)| read_file(file, *folder, options)).collect();
    let wanted = units::environment_files(outcomes.iter().filter_map(|outcome| match outcome {
        Outcome::Read(file) => file.reading.unit.as_ref(),
        _ => None,
    }));
    for (outcome, (path, folder)) in outcomes.into_iter().zip(&found) {
        let is_wanted = path.file_name().is_some_and(|name| wanted.contains(&*name.to_string_lossy()));
        match if is_wanted { as_environment_file(outcome, path, folder.is_none(), options) } else { outcome } {
            Outcome::Read(file) => repository.files.push(file),
            Outcome::Skipped(file) => repository.skipped.push(file),
            Outcome::Failed(failure, is_named) => {
                let subject = name_of(path);
                let reason = failure.message.trim_start_matches(&format!("{subject}: ")).into();
                repository.unread.push(Unknown { subject, reason });
                repository.failures.extend(is_named.then_some(failure));
            }
        }
    }
    inventories::settle(&mut repository.files);
    templates::settle(&mut repository.files);
    repository
}

fn input_of(path: &Path, options: &Options) -> Result<Input, Unreadable> {
    match options.texts.get(path) {
        Some(text) => Ok(Input { name: name_of(path), text: text.to_string(), ..Input::default() }),
        None => Input::read_lossy(path),
    }
}

/// Only a unit that names it tells an environment file with stray lines from any other text.
fn as_environment_file(outcome: Outcome, path: &Path, is_named: bool, options: &Options) -> Outcome {
    if matches!(&outcome, Outcome::Read(file) if file.reading.unit.is_some()) {
        return outcome;
    }
    let Some(unit) = input_of(path, options).ok().and_then(units::environment_file) else { return outcome };
    let mut file = match outcome {
        Outcome::Read(file) => file,
        _ => File { path: path.into(), name: name_of(path), is_named, reading: Box::default() },
    };
    file.reading.unit = Some(unit);
    Outcome::Read(file)
}

fn read_file(path: &Path, folder: Option<&PathBuf>, options: &Options) -> Outcome {
    let (name, is_named) = (name_of(path), folder.is_none());
    let input = match input_of(path, options) {
        Ok(input) => input,
        Err(Unreadable::Binary) if !is_named && !walk::has_extension(path, TEXT_EXTENSIONS) => {
            return Outcome::Skipped(SkippedFile::new(name, "it is binary"));
        }
        Err(cause) => return Outcome::Failed(cause.failure(&name), is_named),
    };
    let inner_path = folder.and_then(|folder| path.strip_prefix(folder).ok()).or(path.file_name().map(Path::new));
    let reading = match walk::reason_to_skip(path) {
        Some(_) => Reading::default(),
        None => read_input(&input, &inner_path.unwrap_or(path).to_string_lossy(), is_named, options),
    };
    let says_nothing = reading.declared.is_empty() && reading.objects.is_empty() && reading.snapshot.is_none();
    match &reading.failure {
        Some(failure) if is_named && says_nothing && reading.gaps.iter().all(|gap| gap.line.is_none()) => {
            Outcome::Failed(input.require_whole().err().unwrap_or(failure.clone().hint(KINDS_HINT)), true)
        }
        _ if !reading.is_empty() || !reading.links.is_empty() || reading.kubespray.is_inventory => {
            Outcome::Read(File { path: path.into(), name, is_named, reading: Box::new(reading) })
        }
        _ if is_named => {
            let failure = Failure::new(format!("{name} holds nothing that ccmctl reads")).hint(KINDS_HINT);
            Outcome::Failed(input.require_whole().err().unwrap_or(failure), true)
        }
        _ => Outcome::Skipped(SkippedFile::new(name, NOTHING_OF_A_CLOUD)),
    }
}

fn read_input(input: &Input, path: &str, is_named: bool, options: &Options) -> Reading {
    let mut reader = Reader {
        input,
        is_named,
        installer: options.installer,
        provider: options.provider,
        reading: Reading::default(),
        minor: None,
        template: None,
        claimed: Vec::new(),
        budget: 4 * encoded::LARGEST + 2 * input.text.len(),
    };
    let has_lone_returns = input.text.contains('\r') && !input.text.contains("\r\n");
    let text = has_lone_returns.then(|| text::with_line_feeds(&input.text));
    readers::read(&mut reader, &Part::whole(text.as_deref().unwrap_or(&input.text), path));
    let mut reading = reader.reading;
    reading.kubespray.has_sign |= reading.kubespray.is_inventory && readers::kubespray::has_sign(&input.text);
    // In a dump, `kubeadm-config` stands beside the pods that it made, and `installer-drift` compares the two.
    let pods = reading.declared.iter().filter(|one| reading.is_dump && one.source == Source::Pod);
    let running: BTreeSet<_> = pods.map(|one| one.component).collect();
    let is_stored = |one: &reading::Declared| one.source == Source::Config && reading.installer.is_some();
    reading.declared.retain(|one| !is_stored(one) || !running.contains(&one.component));
    // A script or a drop-in can give a kubelet the provider that its join config lacks.
    let has_other_source = reading.declared.iter().any(|one| one.source == Source::Text && one.has_provider());
    for declared in &mut reading.declared {
        declared.minor = declared.minor.or(reading.minor);
        declared.scope = if has_other_source && !declared.has_provider() { Scope::Part } else { declared.scope };
    }
    // Any other is a CCM's or a driver's own.
    let is_in_use = reading.is_in_tree() && reading.objects.is_empty();
    reading.config.take_if(|config| config.is_embedded && !is_in_use);
    reading
}

/// The YAML files that may refer to this one: those of its git repository, or else those around it.
pub fn neighbours(file: &Path) -> Vec<File> {
    let folder = file.parent().unwrap_or(file);
    let has_kustomization = ["kustomization.yaml", "kustomization.yml"].iter().any(|name| folder.join(name).exists());
    let around = folder.parent().filter(|_| has_kustomization).unwrap_or(folder);
    let root = folder.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(around).to_path_buf();
    let paths = if root.parent().is_some() { walk::below(&root).files } else { Vec::new() };
    let read = |path: &PathBuf| match read_file(path, Some(&root), &Options::default()) {
        Outcome::Read(other) if !other.reading.links.is_empty() && !other.reading.is_dump => Some(other),
        _ => None,
    };
    paths.par_iter().filter(|path| *path != file && walk::has_extension(path, "yaml yml")).filter_map(read).collect()
}

impl Repository {
    /// No file that was given by name has failed.
    pub fn was_found_in_a_folder(&self) -> bool {
        self.failures.is_empty()
    }

    /// Where a CCM is and no in-tree provider, a config that was found in a folder is that CCM's, and needs no conversion.
    pub fn skip_configs_of_ccms(&mut self) {
        let may_be_in_tree =
            |file: &File| file.reading.is_in_tree() || file.reading.is_dump || file.reading.snapshot.is_some();
        if self.files.iter().any(|file| file.reading.has_ccm) && !self.files.iter().any(may_be_in_tree) {
            let configs = self.files.extract_if(.., |file| !file.is_named && file.reading.config.is_some());
            let reason = "it is a CCM's config: nothing here is in-tree";
            self.skipped.extend(configs.map(|file| SkippedFile::new(file.name, reason)));
        }
    }

    /// Fails if nothing could be read.
    pub fn groups(&mut self) -> Result<Vec<Group>, Failure> {
        let (files, empty): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.files).into_iter().partition(|file| !file.reading.is_empty());
        self.skipped.extend(empty.into_iter().map(|file| SkippedFile::new(file.name, NOTHING_OF_A_CLOUD)));
        if files.is_empty() && (!self.failures.is_empty() || self.unread.is_empty()) {
            let mut failures = std::mem::take(&mut self.failures).into_iter();
            let first =
                failures.next().unwrap_or(Failure::new("no file that ccmctl can read was found").hint(KINDS_HINT));
            return Err(Failure { details: failures.map(|failure| failure.message).collect(), ..first });
        }
        let mut groups = groups::of(files);
        if groups.iter().any(Group::is_about_a_cloud) {
            let others = groups.extract_if(.., |group| !group.is_about_a_cloud()).flat_map(|group| group.files);
            self.skipped.extend(others.map(|file| SkippedFile::new(file.name, NOTHING_OF_A_CLOUD)));
        }
        self.skipped.sort_by(|a, b| a.file.cmp(&b.file));
        Ok(groups)
    }
}

/// For a command that works on one cluster.
pub fn from_files(paths: &[PathBuf], overrides: &ConfigOverrides, spec: &MigrationSpec) -> Result<Collected, Failure> {
    let mut repository = read(paths, &Options::of(spec));
    let group = one_of(repository.groups()?)?;
    let mut collected = group.collect(overrides, spec)?;
    collected.snapshot.unread_files.append(&mut repository.unread);
    Ok(collected)
}

pub fn one_of(groups: Vec<Group>) -> Result<Group, Failure> {
    <[Group; 1]>::try_from(groups).map(|[group]| group).map_err(|groups| {
        let failure =
            Failure::new(format!("the files belong to {} clusters, and this command works on one", groups.len()));
        let details = groups.iter().take(10).map(|group| format!("{}: {}", group.name, group.reason)).collect();
        Failure { details, ..failure.hint("give one cluster's files; `ccmctl audit -o json` lists each group's") }
    })
}

/// With no cluster and no files, the command line is all there is.
pub fn from_nothing(overrides: &ConfigOverrides, spec: &MigrationSpec) -> Result<Collected, Failure> {
    let mut collected = Collected::new(spec);
    collected.snapshot.cloud_config = Fact::Absent;
    collected.begin_with(overrides)?;
    collected.apply_settings(overrides)?;
    Ok(collected)
}
