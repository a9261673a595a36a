//! A component's flags as its host's backups have them.

use std::collections::BTreeMap;

use super::{CLOUD_CONFIG, Flags, Instance, Rebased, VOLUME_PLUGIN, instances, on_disk, pod, rebase, service};
use crate::model::{Backup, Component, Content, EditPhase, Fact, Host, Snapshot, Subject, TextKind};
use crate::syntax::SyntaxError;

/// The arguments that a component has once these backups of its files are restored. The last of a path counts.
pub fn original_args(host: &Host, backups: &[&Backup]) -> Result<Vec<String>, SyntaxError> {
    let last = backups.last().ok_or_else(|| SyntaxError::new("there is no backup"))?;
    if last.kind == TextKind::Manifest {
        return pod::component_args(&last.original, last.component);
    }
    let mut files = host.files.clone();
    files.extend(backups.iter().copied().map(original_file));
    service::args_on_disk(last.component, host.machine.unit(last.component), &files)
}

/// As an entry of a host's files.
pub(super) fn original_file(backup: &Backup) -> (String, Fact<String>) {
    (backup.path.clone(), Fact::known(backup.original.clone(), &backup.path))
}

/// One phase of a component that a migration has edited, and that is not back as it was.
pub struct Restoration<'a> {
    pub component: Component,
    pub node: &'a str,
    pub phase: EditPhase,
    /// The newest edit first: that is the one that sets the provider. Each is as it will be found, once the
    /// later phases are restored. Its `original` is what the file is to hold, with others' changes kept.
    pub backups: Vec<Backup>,
    pub args: Result<Vec<String>, SyntaxError>,
    /// Its arguments until then, if it runs.
    pub running: Option<Vec<String>>,
    /// Flags that ccmctl edited and someone has changed since, each with its file.
    pub conflicts: Vec<(String, String)>,
}

impl Restoration<'_> {
    pub fn subject(&self) -> Subject {
        Subject::instance(self.component, self.node)
    }

    pub fn is_armed(&self) -> bool {
        self.backups.iter().any(|backup| backup.armed)
    }

    /// systemd runs it, and so it needs a restart.
    pub fn is_unit(&self) -> bool {
        self.backups.iter().any(|backup| backup.kind != TextKind::Manifest)
    }

    /// Those that have something to take back.
    pub fn files(&self) -> impl DoubleEndedIterator<Item = &Backup> {
        self.backups.iter().filter(|backup| backup.current != backup.original)
    }
}

fn are_alike(phase: EditPhase, a: &[String], b: &[String]) -> bool {
    let (a, b) = (Flags::of(a), Flags::of(b));
    match phase {
        EditPhase::Storage => a.migration_gates() == b.migration_gates(),
        EditPhase::LeaderMigration => a.has_leader_migration() == b.has_leader_migration(),
        _ => a.mode() == b.mode() && [CLOUD_CONFIG, VOLUME_PLUGIN].iter().all(|name| a.get(name) == b.get(name)),
    }
}

/// Of each component, the latest phase first.
pub fn restorations<'a>(snapshot: &'a Snapshot, migration: &str) -> Vec<Restoration<'a>> {
    let running: BTreeMap<_, _> =
        instances(snapshot).into_iter().map(|instance| ((instance.component, instance.node), instance)).collect();
    let mut found = Vec::new();
    for (node, host) in snapshot.hosts.iter().filter_map(|(node, host)| Some((node.as_str(), host.value()?))) {
        for component in [Component::ApiServer, Component::Kubelet, Component::ControllerManager, Component::Scheduler]
        {
            let is_its = |backup: &&Backup| backup.migration == migration && backup.component == component;
            let backups: Vec<_> = host.backups.iter().rev().filter(is_its).collect();
            found.extend(of_component(snapshot, (node, host), &backups, running.get(&(component, node))));
        }
    }
    found
}

/// Files in which someone has put the old flags back by hand need no restoring, whatever else they changed.
fn of_component<'a>(
    snapshot: &Snapshot,
    (node, host): (&'a str, &Host),
    all: &[&Backup],
    instance: Option<&Instance>,
) -> Vec<Restoration<'a>> {
    let Some(component) = all.first().map(|backup| backup.component) else { return Vec::new() };
    let mut running = instance.map(|instance| instance.args.to_vec());
    let mut written = instance.and_then(|instance| on_disk(snapshot, host, instance).ok());
    let (mut found, mut later) = (Vec::new(), Vec::<Backup>::new());
    for phase in EditPhase::ALL.into_iter().rev() {
        let mut backups: Vec<_> =
            all.iter().filter(|backup| backup.phase == phase).map(|backup| uncovered(backup, &later)).collect();
        if backups.is_empty() {
            continue;
        }
        let mut conflicts = Vec::new();
        let rebased = backups.iter_mut().try_for_each(|backup| keep_later_changes(backup, &mut conflicts));
        let args = rebased.and_then(|()| original_args(host, &later.iter().chain(&backups).collect::<Vec<_>>()));
        let is_as_before = |now: &Vec<String>| args.as_ref().is_ok_and(|args| are_alike(phase, args, now));
        let is_back = |backup: &Backup| match backup.holds {
            _ if backup.is_in_effect() => false,
            Content::Foreign => written.as_ref().is_some_and(is_as_before),
            _ => true,
        };
        if !backups.iter().all(is_back) || running.as_ref().is_some_and(|now| !is_as_before(now)) {
            later.extend(backups.iter().cloned());
            written = args.clone().ok();
            let running = std::mem::replace(&mut running, written.clone());
            found.push(Restoration { component, node, phase, backups, args, running, conflicts });
        }
    }
    found
}

fn uncovered(backup: &Backup, later: &[Backup]) -> Backup {
    let Some(next) = later.iter().rfind(|next| next.path == backup.path && next.current != next.original) else {
        return backup.clone();
    };
    let holds = if backup.is_under_next && next.holds != Content::Foreign { Content::Edited } else { Content::Foreign };
    Backup { holds, current: next.original.clone(), edited: Some(backup.edited().into()), ..backup.clone() }
}

fn keep_later_changes(backup: &mut Backup, conflicts: &mut Vec<(String, String)>) -> Result<(), SyntaxError> {
    if backup.holds == Content::Foreign {
        let rebased = rebase(backup.kind, backup.component, [&backup.original, backup.edited(), &backup.current]);
        let Rebased { text, conflicts: flags } =
            rebased.map_err(|error| SyntaxError::new(format!("someone has changed {}, and {error}", backup.path)))?;
        backup.original = text;
        conflicts.extend(flags.into_iter().map(|flag| (flag, backup.path.clone())));
    }
    Ok(())
}
