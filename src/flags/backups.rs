//! A component's flags as its host's backups have them.

use super::{CLOUD_CONFIG, Flags, Instance, instances, kubelet, on_disk, pod};
use crate::model::{Backup, Component, Content, Fact, Host, Snapshot};
use crate::syntax::SyntaxError;

/// The arguments that a component has once these backups of its files are restored.
pub fn original_args(host: &Host, backups: &[&Backup]) -> Result<Vec<String>, SyntaxError> {
    match backups.first() {
        Some(manifest) if manifest.component != Component::Kubelet => {
            pod::component_args(&manifest.original, manifest.component)
        }
        _ => {
            let mut files = host.files.clone();
            files.extend(
                backups.iter().map(|backup| (backup.path.clone(), Fact::known(backup.original.clone(), &backup.path))),
            );
            kubelet::args_on_disk(&host.machine.kubelet_unit, &files)
        }
    }
}

/// A component that a migration has edited, and that is not back as it was.
pub struct Restoration<'a> {
    pub component: Component,
    pub node: &'a str,
    /// The newest edit first: that is the one that sets the provider.
    pub backups: Vec<&'a Backup>,
    pub args: Result<Vec<String>, SyntaxError>,
    /// Its arguments now, if it runs.
    pub running: Option<&'a [String]>,
}

impl<'a> Restoration<'a> {
    pub fn subject(&self) -> String {
        format!("{}/{}", self.component, self.node)
    }

    pub fn is_armed(&self) -> bool {
        self.backups.iter().any(|backup| backup.armed)
    }

    /// A file whose only difference is a secret, which someone has rotated, is left as it is.
    pub fn files(&self) -> impl DoubleEndedIterator<Item = &'a Backup> {
        self.backups.iter().copied().filter(|backup| backup.current != backup.original)
    }
}

pub fn same_cloud_flags(a: &[String], b: &[String]) -> bool {
    let (a, b) = (Flags::of(a), Flags::of(b));
    a.mode() == b.mode() && a.get(CLOUD_CONFIG) == b.get(CLOUD_CONFIG)
}

/// Files in which someone has put the old cloud flags back by hand need no restoring, whatever else they changed.
pub fn restorations<'a>(snapshot: &'a Snapshot, migration: &str) -> Vec<Restoration<'a>> {
    let running: std::collections::BTreeMap<_, _> =
        instances(snapshot).into_iter().map(|instance| ((instance.component, instance.node), instance)).collect();
    let mut found = Vec::new();
    for (node, host) in snapshot.hosts.iter().filter_map(|(node, host)| Some((node.as_str(), host.value()?))) {
        for component in [Component::ApiServer, Component::Kubelet, Component::ControllerManager] {
            let is_its = |backup: &&Backup| backup.migration == migration && backup.component == component;
            let backups: Vec<_> = host.backups.iter().rev().filter(is_its).collect();
            if backups.is_empty() {
                continue;
            }
            let (args, instance) = (original_args(host, &backups), running.get(&(component, node)));
            let is_as_before = |now: &[String]| args.as_ref().is_ok_and(|args| same_cloud_flags(args, now));
            let is_so_on_disk = |instance: &Instance| {
                on_disk(snapshot, instance).is_some_and(|args| args.is_ok_and(|args| is_as_before(&args)))
            };
            let is_back = |backup: &&Backup| match backup.holds {
                _ if backup.is_in_effect() => false,
                Content::Foreign => instance.is_some_and(is_so_on_disk),
                _ => true,
            };
            if !backups.iter().all(is_back) || instance.is_some_and(|instance| !is_as_before(instance.args)) {
                found.push(Restoration {
                    component,
                    node,
                    backups,
                    args,
                    running: instance.map(|instance| instance.args),
                });
            }
        }
    }
    found
}
