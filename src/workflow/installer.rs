//! `generate installer`: rewrites a file or a folder in memory, and has the audit's readers check the result.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::credential_provider::setup;
use crate::collect::Input;
use crate::collect::files::{self, File, Options, Repository};
use crate::flags::Flags;
use crate::installer::kubespray::KUBESPRAY;
use crate::installer::references::Graph;
use crate::installer::{self, Goal, Rewriter, Template};
use crate::model::{Component, Controller, Exit, Failure, StepName};
use crate::provider;
use crate::release;

/// What the command line asks of an installer's config.
pub struct RewriteOptions {
    pub goal: Goal,
    pub stage: StepName,
    pub with_credentials: bool,
    pub plugin_api: Option<String>,
}

pub struct FileChange {
    pub path: PathBuf,
    pub old: Input,
    pub new: String,
    /// Files that are encoded in it, before and after.
    pub decoded: Vec<[String; 2]>,
}

#[derive(Default)]
pub struct Rewritten {
    pub changes: Vec<FileChange>,
    pub installers: BTreeSet<&'static str>,
    pub notes: BTreeSet<String>,
    /// Why none of it may be written.
    pub refusal: Option<Failure>,
    /// What kept a file from being rewritten.
    errors: Vec<String>,
}

pub fn rewrite(path: &Path, options: &RewriteOptions) -> Result<Rewritten, Failure> {
    if path.is_dir() { rewrite_folder(path, options) } else { rewrite_file(path, options) }
}

fn audit(path: &Path, options: &RewriteOptions, texts: BTreeMap<&Path, &str>) -> Repository {
    files::read(&[path.into()], &Options { installer: options.goal.installer, provider: None, texts })
}

/// The gates of one cloud must not go into the config of another.
pub fn require_same_cloud(path: &Path, options: &RewriteOptions) -> Result<(), Failure> {
    let files = if path.exists() { audit(path, options, BTreeMap::new()).files } else { Vec::new() };
    let cloud = options.goal.cloud.as_deref().unwrap_or_default();
    let other = files.iter().find_map(|file| {
        Some((file, file.reading.cloud.as_deref().and_then(provider::named).filter(|other| other.name() != cloud)?))
    });
    other.map_or(Ok(()), |(file, other)| {
        Err(Failure::usage(format!("{} is for {}, and the cluster is on {cloud}", file.name, other.name()))
            .hint("check --context, or give --from only that cluster's files"))
    })
}

/// Only the files around it tell that a file is Kubespray's.
fn goal_for(file: Option<&File>, options: &RewriteOptions) -> Goal {
    let of_file = file.and_then(|file| file.reading.installer).filter(|id| *id == KUBESPRAY.id);
    Goal { installer: options.goal.installer.or(of_file), ..options.goal.clone() }
}

fn rewrite_file(path: &Path, options: &RewriteOptions) -> Result<Rewritten, Failure> {
    let (input, mut result) = (Input::read(path)?, Rewritten::default());
    let before = audit(path, options, [(path, input.text.as_str())].into());
    let mut goal = goal_for(before.files.first(), options);
    let own_path = path.canonicalize().unwrap_or(path.into());
    let linked = before.files.first().filter(|file| !file.reading.links.is_empty() && path.is_file());
    let neighbours = linked.map(|_| files::neighbours(&own_path)).unwrap_or_default();
    let own = linked.map(|file| (own_path.as_path(), &file.reading.links));
    let graph =
        Graph::of(own.into_iter().chain(neighbours.iter().map(|file| (file.path.as_path(), &file.reading.links))));
    goal.is_targeted_patch = graph.is_targeted_patch(0);
    let outcome = rewrite_text(&input, goal, &Goal::default(), options);
    let is_in_tree = before.files.iter().any(|file| {
        file.reading.is_in_tree() || file.reading.gaps.iter().any(|gap| gap.may_hide && gap.line.is_some())
    });
    let copied = match outcome {
        Ok(None) if !is_in_tree => {
            let failure = Failure::new(format!(
                "{} is not an installer's config, or says nothing of a cloud provider",
                input.name
            ));
            return Err(failure.hint(
                "docs/installers.md lists the files; k3s, and Kubespray outside its inventory, need --installer",
            ));
        }
        Err(failure) if !is_in_tree || failure.exit == Exit::Usage => return Err(failure.exit(Exit::Error)),
        outcome => result.add(path, input.clone(), outcome),
    };
    let text = result.changes.first().map_or(&input.text, |change| &change.new);
    result.refusal = result.check(&audit(path, options, [(path, text.as_str())].into()));

    let followers =
        graph.followers(copied.into_iter().filter(|_| linked.is_some()).map(|template| (0, template)).collect());
    let would_change = |(index, followed): (usize, BTreeSet<Template>)| {
        let other = &neighbours[index.checked_sub(1)?];
        let goal = Goal { followed, is_targeted_patch: graph.is_targeted_patch(index), ..Goal::default() };
        let text = Input::read(&other.path).ok()?.text;
        let rewritten = |goal| installer::rewrite(&text, goal).ok().map(|it| it.map_or(text.clone(), |(new, _)| new));
        (rewritten(Goal { followed: BTreeSet::new(), ..goal.clone() }) != rewritten(goal)).then(|| other.name.clone())
    };
    let left_behind: Vec<_> = graph.left_behind(&followers).into_iter().map(not_followed).collect();
    let details: Vec<_> = followers.into_iter().filter_map(would_change).chain(left_behind).collect();
    if !details.is_empty() && !result.changes.is_empty() && result.refusal.is_none() {
        let failure = Failure::new(
            "nothing was written: a template gets a copy under a new name, and these files go by the old name",
        );
        result.refusal =
            Some(Failure { details, ..failure.hint("give --from the folder that holds them all, and they follow") });
    }
    Ok(result)
}

fn not_followed(file: &Path) -> String {
    format!("{}: it selects a template by name; have it select the copy, whose name ends in -external", file.display())
}

fn rewrite_folder(folder: &Path, options: &RewriteOptions) -> Result<Rewritten, Failure> {
    if options.goal.node_name.is_some() {
        return Err(Failure::usage("--node-name is for one host's file").hint("name that file with --from"));
    }
    let mut before = audit(folder, options, BTreeMap::new());
    let is_linked = |file: &mut File| file.reading.is_empty();
    let only_linked: Vec<_> = before.files.extract_if(.., is_linked).collect();
    let groups = before.groups()?;
    let (mut all, mut due) = (Vec::new(), BTreeMap::new());
    for group in &groups {
        let has = |is_so: fn(&File) -> bool| group.files.iter().any(|file| !file.reading.is_dump && is_so(file));
        let has_provider = has(|file| file.reading.declared.iter().any(|one| one.has_provider()));
        // A cluster that is external already changes only when that is asked for.
        let is_asked = groups.len() == 1
            || options.with_credentials
            || options.goal.csi_migration
            || !options.goal.kubelet_edits.is_empty()
            || options.goal.is_staged;
        let is_due = has(|file| file.reading.is_in_tree()) || (is_asked && has_provider);
        let readings = group.files.iter().map(|file| &file.reading);
        let cloud = readings.clone().find_map(|reading| reading.cloud.clone());
        let known = Goal { cloud, minor: readings.filter_map(|reading| reading.minor).min(), ..Goal::default() };
        for file in &group.files {
            let is_config =
                !file.reading.is_dump && (!file.reading.declared.is_empty() || file.reading.installer.is_some());
            due.extend((is_due && is_config).then(|| (all.len(), known.clone())));
            all.push(file);
        }
    }
    all.extend(&only_linked);
    let graph = Graph::of(all.iter().map(|file| (file.path.as_path(), &file.reading.links)));
    let pass = |followers: &BTreeMap<usize, BTreeSet<Template>>| {
        let (mut result, mut copied) = (Rewritten::default(), BTreeSet::new());
        let followers_only = followers.keys().filter(|index| !all[**index].reading.is_dump);
        for index in due.keys().chain(followers_only).copied().collect::<BTreeSet<_>>() {
            let (file, followed) = (all[index], followers.get(&index).cloned().unwrap_or_default());
            let goal =
                Goal { followed, is_targeted_patch: graph.is_targeted_patch(index), ..goal_for(Some(file), options) };
            match Input::read(&file.path) {
                Ok(input) => {
                    let outcome = rewrite_text(&input, goal, due.get(&index).unwrap_or(&Goal::default()), options);
                    copied.extend(result.add(&file.path, input, outcome).into_iter().map(|template| (index, template)));
                }
                Err(failure) => result.errors.push(failure.message),
            }
        }
        (result, copied)
    };
    let (mut result, copied) = pass(&BTreeMap::new());
    if !copied.is_empty() {
        let followers = graph.followers(copied);
        result = pass(&followers).0;
        result.errors.extend(graph.left_behind(&followers).into_iter().map(not_followed));
    }
    let texts = result.changes.iter().map(|change| (change.path.as_path(), change.new.as_str())).collect();
    let mut after = audit(folder, options, texts);
    // A dump is a record of what ran.
    after.files.retain(|file| !file.reading.is_dump);
    result.refusal = result.check(&after);
    Ok(result)
}

/// `known` has the cloud and the release that the files around it name. `None` for a file that is no installer's.
fn rewrite_text(
    input: &Input,
    goal: Goal,
    known: &Goal,
    options: &RewriteOptions,
) -> Result<Option<(String, Rewriter)>, Failure> {
    let attempt = |goal| installer::rewrite(&input.text, goal).map_err(|error| input.invalid(&error));
    // The first pass learns the cloud and the release from the file.
    let Some((_, Rewriter { mut goal, .. })) = attempt(goal)? else { return Ok(None) };
    (goal.cloud, goal.minor) = (goal.cloud.or(known.cloud.clone()), goal.minor.or(known.minor));
    let provider = goal.cloud.as_deref().and_then(provider::named);
    if (options.with_credentials || goal.csi_migration)
        && provider.zip(goal.minor).is_none()
        && goal.followed.is_empty()
    {
        let failure = Failure::usage(format!("{} does not say both its cloud and its release", input.name));
        return Err(failure.hint("name them with --provider and --kubernetes-version"));
    }
    if let Some((provider, minor)) = provider.zip(goal.minor).filter(|_| options.with_credentials) {
        let setup = setup(provider, minor, &Flags::of(&[]), options.plugin_api.as_deref());
        goal.credentials = Some(setup.map_err(|failure| failure.exit(Exit::Usage))?);
    }
    // A CCM that is not set up for routes passes over that controller.
    let has_node_manager = provider.is_none_or(|provider| provider::needs_node_manager(provider, goal.minor));
    let staged = [Controller::CloudNode, Controller::Service, Controller::Route, Controller::CloudNodeLifecycle]
        .into_iter()
        .filter(|one| one.gained_in(has_node_manager) <= options.stage.max(StepName::StartCcm));
    goal.controllers = (options.stage < StepName::Lifecycle).then(|| staged.map(Controller::name).collect());
    attempt(goal)
}

impl Rewritten {
    /// Returns the templates that the file has copied.
    fn add(
        &mut self,
        path: &Path,
        old: Input,
        outcome: Result<Option<(String, Rewriter)>, Failure>,
    ) -> BTreeSet<Template> {
        match outcome {
            Ok(Some((new, rewriter))) => {
                self.installers.extend(rewriter.installer);
                self.notes.extend(rewriter.notes);
                if new != old.text {
                    self.changes.push(FileChange { path: path.into(), old, new, decoded: rewriter.decoded });
                }
                return rewriter.copied;
            }
            Ok(None) => {}
            Err(failure) if failure.exit == Exit::Usage => {
                self.errors.push([vec![failure.message], failure.hints].concat().join("; "))
            }
            Err(failure) => self.errors.push(failure.message),
        }
        BTreeSet::new()
    }

    fn check(&self, after: &Repository) -> Option<Failure> {
        let (mut edits, mut unknown) = (self.errors.clone(), Vec::new());
        for file in &after.files {
            let change = self.changes.iter().find(|change| change.path == file.path);
            let old_lines = change.map(FileChange::old_lines).unwrap_or_default();
            let place =
                |line: Option<usize>| file.place(line.map(|line| old_lines.get(line - 1).copied().unwrap_or(line)));
            for declared in &file.reading.declared {
                let Some(provider) = declared.in_tree_provider() else { continue };
                let (component, place) = (declared.component, place(declared.location().and_then(|it| it.line)));
                edits.push(match component == Component::ApiServer || release::has_no_ccm(provider) {
                    true => format!("{place}: for {component}, remove the provider {provider}, and its cloud config"),
                    false => format!("{place}: for {component}, change the provider {provider} to external, and remove its cloud config"),
                });
            }
            unknown.extend(
                file.reading
                    .gaps
                    .iter()
                    .filter(|gap| gap.may_hide)
                    .map(|gap| format!("{}: {}", place(gap.line), gap.reason)),
            );
        }
        unknown.extend(
            after
                .unread
                .iter()
                .filter(|_| after.was_found_in_a_folder())
                .map(|one| format!("{}: {}", one.subject, one.reason)),
        );
        let failure = match (edits.is_empty(), unknown.is_empty()) {
            (true, true) => return None,
            (false, _) => Failure::new("nothing was written, as an in-tree provider would be left")
                .hint("make these edits by hand, and run this again for the rest"),
            (true, false) => Failure::unknown("nothing was written, as an in-tree provider may be left").hint(
                "have each variable say external, and make the diff's changes by hand; or give --from the other files",
            ),
        };
        let mut details = [edits, unknown].concat();
        details.dedup();
        Some(Failure { details, ..failure })
    }
}

impl FileChange {
    /// For each new line, the old line that it is, or that it follows.
    fn old_lines(&self) -> Vec<usize> {
        let diff = similar::TextDiff::from_lines(&self.old.text, &self.new);
        let lines = diff.iter_all_changes().scan(0, |old, change| {
            *old = change.old_index().unwrap_or(*old);
            Some(change.new_index().map(|_| *old + 1))
        });
        lines.flatten().collect()
    }
}
