//! What the three steps that edit a component's flags have in common.

use super::Planner;
use crate::flags::{self, Flags, Instance};
use crate::installer::kubeadm;
use crate::model::{Change, Component, ControlPlanePod, Failure, Gate, Pace, Place, Snapshot, Stage, TextEdit, Unit};

/// The changes to a host's files, and the arguments that the component has afterwards.
pub struct FileChanges {
    pub changes: Vec<Change>,
    pub undo: Vec<Change>,
    pub args: Vec<String>,
    /// The last stage, forwards and back. There is none without a change.
    pub confirm: Option<Stage>,
    pub disarm: Option<Stage>,
}

pub fn file_changes(planner: &Planner, instance: &Instance) -> Result<FileChanges, Failure> {
    let (host, component) = (planner.host(instance.node), instance.component);
    let Some(edit) = flags::host_edit(planner.snapshot, instance) else {
        let args = flags::edited(instance.args, &flags::switchover(component, instance.args, instance.node));
        let likely_path = kubeadm::usual_path(component);
        let unseen = |before: &[String], after: &[String]| {
            vec![Change::EditUnseenFile {
                host: host.clone(),
                likely_path: likely_path.clone(),
                component,
                before: before.into(),
                after: after.into(),
            }]
        };
        return Ok(FileChanges {
            changes: unseen(instance.args, &args),
            undo: unseen(&args, instance.args),
            args,
            confirm: None,
            disarm: None,
        });
    };
    let edit =
        edit.map_err(|error| Failure::new(format!("cannot edit the flags of {}: {error}", instance.subject())))?;
    let files = edit.files.iter().cloned();
    let paths: Vec<_> = edit.files.iter().map(|(path, _)| path.clone()).collect();
    let closing = |change| (!edit.files.is_empty()).then(|| Stage::new([change], []));
    Ok(FileChanges {
        changes: files
            .clone()
            .map(|(path, rewrite)| Change::EditFile { host: host.clone(), path, component, rewrite })
            .collect(),
        undo: files
            .rev()
            .map(|(path, rewrite)| Change::RestoreFile { host: host.clone(), path, rewrite, overwrite: false })
            .collect(),
        confirm: closing(Change::Confirm { host: host.clone(), paths }),
        disarm: closing(Change::Disarm { host }),
        args: edit.args,
    })
}

pub fn others_ready(snapshot: &Snapshot, component: Component, node: &str) -> Option<Gate> {
    let others = snapshot.control_plane(component).map(|other| other.node.clone()).filter(|other| other != node);
    let nodes: Vec<_> = others.collect();
    (!nodes.is_empty()).then_some(Gate::ComponentReady { component, nodes })
}

pub fn leader_last(snapshot: &Snapshot, node: &str, args: &[String]) -> Pace {
    let hostname = snapshot.host(node).map_or(node, |host| &host.machine.hostname).into();
    Pace::LeaderLast { lease: Flags::of(args).lease(Component::ControllerManager.program()), hostname }
}

/// One unit for each static pod that has flags to change.
pub fn static_pod_units<'a>(
    planner: &Planner<'a>,
    component: Component,
) -> Result<Vec<(&'a ControlPlanePod, Unit)>, Failure> {
    let mut units = Vec::new();
    for pod in planner.snapshot.control_plane(component) {
        let instance = Instance { component, node: &pod.node, args: &pod.args, flags: Flags::of(&pod.args) };
        if !instance.is_pending() {
            continue;
        }
        let FileChanges { changes, undo, args, confirm, disarm } = file_changes(planner, &instance)?;
        let running = |args| Gate::StaticPodRunning { host: planner.host(&pod.node), component, args };
        let unit = Unit {
            target: pod.subject(),
            preconditions: others_ready(planner.snapshot, component, &pod.node).into_iter().collect(),
            stages: [Stage::new(changes, [running(args)])].into_iter().chain(confirm).collect(),
            undo: (!undo.is_empty())
                .then(|| Stage::new(undo, [running(pod.args.clone())]))
                .into_iter()
                .chain(disarm)
                .collect(),
            ..Unit::default()
        };
        units.push((pod, unit));
    }
    // An edit that an earlier run left unconfirmed has a timer running.
    let is_armed =
        |node: &str| planner.snapshot.host(node).is_some_and(|host| host.backups.iter().any(|backup| backup.armed));
    units.sort_by_key(|(pod, _)| !is_armed(&pod.node));
    Ok(units)
}

/// `kubeadm-config` changes with each component, as the cluster may be upgraded at any safe stop.
pub fn kubeadm_config_unit(planner: &mut Planner, component: Component) -> Result<Option<Unit>, Failure> {
    let flags = flags::kubeadm::pending(planner.snapshot, component);
    let Some(config) = planner.kubeadm_config.as_ref().filter(|_| !flags.is_empty()) else { return Ok(None) };
    let (object, key) = (kubeadm::config_map(), kubeadm::CONFIG_KEY.to_string());
    let rewrite =
        flags::rewrite(config, vec![TextEdit { place: Place::KubeadmArgs { component }, flags }]).map_err(|error| {
            Failure::new(format!("cannot edit {object}: {error}"))
                .hint("write its extraArgs and extraVolumes plainly, without anchors")
        })?;
    planner.kubeadm_config = Some(rewrite.after.clone());
    Ok(Some(Unit {
        target: object.to_string(),
        undo: vec![Stage::new(
            [Change::RestoreConfigMap { object: object.clone(), key: key.clone(), rewrite: rewrite.clone() }],
            [],
        )],
        stages: vec![Stage::new([Change::EditConfigMap { object, key, rewrite }], [])],
        ..Unit::default()
    }))
}
