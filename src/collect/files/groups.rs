//! Which files are one cluster's.
//!
//! Files stay together until two of them disagree on something that a cluster has only one of. Their folder is then
//! split into its subfolders, and its own files into runs of neighbours that agree.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::reading::{File, Source};
use crate::collect::api::grants;
use crate::model::{Component, Kind, sha256};
use crate::provider;

pub struct Group {
    /// Its folder, or its first file.
    pub name: String,
    pub reason: String,
    pub files: Vec<File>,
}

/// Files that are never parted: one alone, or an inventory's.
struct Bundle {
    path: PathBuf,
    is_folder: bool,
    identity: Vec<(String, String)>,
    files: Vec<File>,
}

/// What the files so far have said, and which of them said it.
#[derive(Default)]
struct Agreement<'a>(HashMap<&'a str, (&'a str, &'a Path)>);

impl<'a> Agreement<'a> {
    /// Fails with what the bundle disagrees on, and with whom.
    fn join(&mut self, bundle: &'a Bundle) -> Result<(), (&'a str, &'a Path)> {
        for (what, value) in &bundle.identity {
            if let Some((_, other)) = self.0.get(what.as_str()).filter(|(known, _)| known != value) {
                return Err((what, other));
            }
        }
        let path = bundle.path.as_path();
        self.0.extend(bundle.identity.iter().map(|(what, value)| (what.as_str(), (value.as_str(), path))));
        Ok(())
    }
}

/// Files that were given by name are meant to go together, so less counts for those.
fn identity_of(file: &mut File) -> Vec<(String, String)> {
    let reading = &mut file.reading;
    let mut identity = std::mem::take(&mut reading.identity);
    let mut add = |what: &str, value: Option<String>| identity.extend(value.map(|value| (what.into(), value)));
    let of_config = || Some(provider::of_config(&reading.config.as_ref()?.config)?.name().into());
    let of_snapshot =
        || reading.snapshot.as_ref().and_then(|saved| provider::cloud_of(saved, &saved.recorded.to_spec()));
    let canonical = |name: String| provider::named(&name).map_or(name, |provider| provider.name().into());
    add("cloud", reading.cloud.clone().map(canonical).or_else(of_config).or_else(of_snapshot));
    add("cloud config", reading.config.as_ref().map(|found| sha256(found.config.text().as_bytes())));
    add("snapshot", reading.snapshot.as_ref().map(|_| file.name.clone()));
    let has_content = !reading.objects.is_empty() || !reading.declared.is_empty();
    add("snapshot", (has_content && !file.is_named).then(String::new));
    if !file.is_named && !reading.is_dump {
        let mut pods = reading.declared.iter().filter(|one| one.source == Source::Pod);
        let owner = pods.find(|one| one.component == Component::ControllerManager && one.in_tree_provider().is_some());
        add("owner of the cloud controllers", owner.map(|_| "in-tree".into()));
        add("installer", reading.installer.filter(|id| *id != "kubeadm").map(String::from));
        add("release", reading.minor.map(String::from));
    }
    if reading.is_dump {
        // Its kubeadm-config is the same cluster's as a ClusterConfiguration beside it.
        identity.remove("cluster");
    }
    identity.into_iter().collect()
}

pub fn of(files: Vec<File>) -> Vec<Group> {
    let (mut bundles, mut inventories) = (Vec::<Bundle>::new(), HashMap::new());
    for mut file in files {
        let (identity, root) = (identity_of(&mut file), file.reading.kubespray.root.clone());
        let index = root.clone().map_or(bundles.len(), |root| *inventories.entry(root).or_insert(bundles.len()));
        if index == bundles.len() {
            let (is_folder, path) = (root.is_some(), root.unwrap_or(file.path.clone()));
            bundles.push(Bundle { path, is_folder, identity: Vec::new(), files: Vec::new() });
        }
        bundles[index].identity.extend(identity);
        bundles[index].files.push(file);
    }
    let mut groups = Vec::new();
    split(bundles, 0, "nothing shows a second cluster", &mut groups);
    groups
}

/// The bundles' paths are the same in their first `depth` parts.
fn split(bundles: Vec<Bundle>, depth: usize, reason: &str, groups: &mut Vec<Group>) {
    let mut agreement = Agreement::default();
    let conflict = bundles.iter().find_map(|bundle| {
        let (what, other) = agreement.join(bundle).err()?;
        Some(format!("{} and {} differ in their {what}", other.display(), bundle.path.display()))
    });
    let Some(conflict) = conflict else { return groups.push(Group::of(bundles, reason, true)) };
    let (mut own, mut below) = (Vec::new(), std::collections::BTreeMap::<_, Vec<_>>::new());
    for bundle in bundles {
        let parts = bundle.path.iter().count() + usize::from(bundle.is_folder);
        match bundle.path.iter().nth(depth).filter(|_| parts > depth + 1) {
            Some(folder) => below.entry(folder.to_owned()).or_default().push(bundle),
            None => own.push(bundle),
        }
    }
    let (mut agreement, mut lengths) = (Agreement::default(), Vec::new());
    for bundle in &own {
        if lengths.is_empty() || agreement.join(bundle).is_err() {
            agreement = Agreement::default();
            _ = agreement.join(bundle);
            lengths.push(0);
        }
        lengths.last_mut().into_iter().for_each(|length| *length += 1);
    }
    let (is_whole_folder, mut own) = (lengths.len() == 1, own.into_iter());
    let runs = lengths.into_iter().map(|length| own.by_ref().take(length).collect());
    groups.extend(runs.map(|run| Group::of(run, &conflict, is_whole_folder)));
    below.into_values().for_each(|bundles| split(bundles, depth + 1, &conflict, groups));
}

impl Group {
    fn of(bundles: Vec<Bundle>, reason: &str, is_whole_folder: bool) -> Self {
        let mut folder = bundles.first().map_or(Path::new(""), |first| first.path.as_path());
        for bundle in bundles.iter().filter(|_| is_whole_folder) {
            folder = folder.ancestors().find(|folder| bundle.path.starts_with(folder)).unwrap_or(Path::new(""));
        }
        let name = if folder.as_os_str().is_empty() { ".".into() } else { crate::collect::input::name_of(folder) };
        Self { name, reason: reason.into(), files: bundles.into_iter().flat_map(|bundle| bundle.files).collect() }
    }

    /// Roles and Secrets count only beside what uses them.
    pub(super) fn is_about_a_cloud(&self) -> bool {
        self.files.iter().any(|file| {
            let reading = &file.reading;
            let is_accessory = |kind| {
                grants::KINDS.contains(&kind) || [Kind::Secret, Kind::ServiceAccount, Kind::ConfigMap].contains(&kind)
            };
            let has_more = !reading.declared.is_empty() || !reading.gaps.is_empty() || reading.installer.is_some();
            let are_accessories = reading.objects.iter().all(|object| is_accessory(object.kind));
            file.is_named || has_more || reading.objects.is_empty() || !are_accessories
        })
    }
}
