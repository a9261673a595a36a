//! What the steps that edit a component's flags have in common.

use super::fast_path::FastPath;
use crate::flags::{self, Flags, HostEdit, Instance};
use crate::installer::kubeadm;
use crate::model::{
    Change, Component, ControlPlanePod, EditPhase, Fact, Failure, Gate, HostRef, Operation, Pace, Place, Snapshot,
    Stage, Subject, TextEdit,
};
use crate::plan::planner::Planner;
use crate::plan::topology::may_have_api_balancer;

/// The changes to a host's files, and the arguments that the component has before and afterwards.
pub struct FileChanges {
    pub changes: Vec<Change>,
    pub undo: Vec<Change>,
    pub before: Vec<String>,
    pub args: Vec<String>,
    /// The last stage, forwards and back. There is none without a change.
    pub confirm: Option<Stage>,
    pub disarm: Option<Stage>,
}

pub fn file_changes(planner: &Planner, phase: EditPhase, instance: &Instance) -> Result<FileChanges, Failure> {
    let (host, component, before) = (planner.host(instance.node), instance.component, planner.args_of(instance));

    let Some(known) = planner.edited_hosts.get(instance.node).or(planner.snapshot.host(instance.node)) else {
        let args = flags::edited(&before, &planner.strategy.edits(phase, instance, &before));
        let unseen = |before: &[String], after: &[String]| {
            let (likely_path, before, after) = (kubeadm::usual_path(component), before.to_vec(), after.to_vec());
            vec![Change::EditUnseenFile { host: host.clone(), likely_path, component, before, after }]
        };
        let (changes, undo) = (unseen(&before, &args), unseen(&args, &before));
        return Ok(FileChanges { changes, undo, before, args, confirm: None, disarm: None });
    };
    let HostEdit { files, args } = planner
        .strategy
        .host_edit(phase, known, instance)
        .map_err(|error| Failure::new(format!("cannot edit the flags of {}: {error}", instance.subject())))?;
    let paths: Vec<_> = files.iter().map(|(path, _)| path.clone()).collect();
    let closing = |change| (!files.is_empty()).then(|| Stage::new([change], []));
    let edit = |(path, rewrite)| Change::EditFile { host: host.clone(), path, phase, component, rewrite };
    let restore = |(path, rewrite)| Change::RestoreFile { host: host.clone(), path, phase, rewrite, overwrite: false };
    Ok(FileChanges {
        changes: files.iter().cloned().map(edit).collect(),
        undo: files.iter().cloned().rev().map(restore).collect(),
        confirm: closing(Change::Confirm { host: host.clone(), paths, phase }),
        disarm: closing(Change::Disarm { host }),
        before,
        args,
    })
}

/// The same, where a later step may edit those files again.
pub fn interim_changes(planner: &mut Planner, phase: EditPhase, instance: &Instance) -> Result<FileChanges, Failure> {
    let planned = file_changes(planner, phase, instance)?;
    planner.edited_args.insert((instance.component, instance.node.into()), planned.args.clone());
    if let Some(host) = planner.snapshot.host(instance.node) {
        let edited = planner.edited_hosts.entry(instance.node.into()).or_insert_with(|| host.clone());
        for change in &planned.changes {
            if let Change::EditFile { path, rewrite, .. } = change {
                edited.files.insert(path.clone(), Fact::known(rewrite.after.clone(), path));
            }
        }
    }
    Ok(planned)
}

/// Changes a control-plane component's files, and waits until it runs with these arguments.
pub fn restart(
    host: &HostRef,
    component: Component,
    is_service: bool,
    mut changes: Vec<Change>,
    args: &[String],
    health: Option<String>,
) -> Stage {
    let (host, args) = (host.clone(), args.to_vec());
    if !is_service {
        return Stage::new(changes, [Gate::StaticPodRunning { host, component, args, health }]);
    }
    changes.push(Change::RestartService { host: host.clone(), component });
    Stage::new(changes, [Gate::ServiceRunning { host, component, args }])
}

/// Each operation of a service has proven it, and the audit has seen the others run.
pub fn others_ready(snapshot: &Snapshot, component: Component, node: &str) -> Vec<Gate> {
    let others: Vec<_> = snapshot.control_plane(component).filter(|other| other.node != node).collect();
    let nodes: Vec<_> = others.iter().filter(|other| !other.is_service).map(|other| other.node.clone()).collect();
    let ready = (!nodes.is_empty()).then(|| Gate::ComponentReady { component, nodes: nodes.clone() });
    let is_balanced = component == Component::ApiServer && !others.is_empty() && may_have_api_balancer(snapshot);
    ready.into_iter().chain(is_balanced.then_some(Gate::ApiServersInRotation { nodes })).collect()
}

pub fn leader_last(snapshot: &Snapshot, component: Component, node: &str, args: &[String]) -> Pace {
    let hostname = snapshot.host(node).map_or(node, |host| &host.machine.hostname).into();
    Pace::LeaderLast { lease: Flags::of(args).lease(component.program()), hostname }
}

/// The static pods and services that have flags to change. An unconfirmed edit has a timer running, and comes first.
pub fn pending<'a>(planner: &Planner<'a>, phase: EditPhase, component: Component) -> Vec<&'a ControlPlanePod> {
    let snapshot = planner.snapshot;
    let is_pending =
        |pod: &&ControlPlanePod| planner.strategy.is_pending(phase, &Instance::new(component, &pod.node, &pod.args));
    let mut pods: Vec<_> = snapshot.control_plane(component).filter(is_pending).collect();
    pods.sort_by_key(|pod| {
        !snapshot.host(&pod.node).is_some_and(|host| host.backups.iter().any(|backup| backup.armed))
    });
    pods
}

/// Edits a component's flags, and restarts it. Where there is a leader, that goes last.
pub fn switch(
    planner: &mut Planner,
    phase: EditPhase,
    pod: &ControlPlanePod,
    fast_path: FastPath,
) -> Result<Operation, Failure> {
    let (snapshot, component, host) = (planner.snapshot, pod.component, planner.host(&pod.node));
    let instance = Instance::new(component, &pod.node, &pod.args);
    let FileChanges { changes, undo, before, args, confirm, disarm } = match phase {
        EditPhase::Storage | EditPhase::LeaderMigration => interim_changes(planner, phase, &instance)?,
        _ => file_changes(planner, phase, &instance)?,
    };
    let health = fast_path.health_url(snapshot, pod);
    if health.is_some() && component == Component::ControllerManager && !Flags::of(&args).has_leader_migration() {
        let probed = Gate::StaticPodRunning { host: host.clone(), component, args: args.clone(), health: None };
        planner.unprobed.push(probed);
    }
    let mut first = restart(&host, component, pod.is_service, changes, &args, health);
    if !first.changes.is_empty() {
        first.changes.extend(fast_path.changes(planner, pod, &args));
    }
    let undo = (!undo.is_empty()).then(|| restart(&host, component, pod.is_service, undo, &before, None));
    Ok(Operation {
        pace: if component == Component::ApiServer {
            Pace::Alone
        } else {
            leader_last(snapshot, component, &pod.node, &pod.args)
        },
        preconditions: others_ready(snapshot, component, &pod.node),
        undo: undo.into_iter().chain(disarm).collect(),
        ..Operation::new(pod.subject(), [first].into_iter().chain(confirm))
    })
}

/// `kubeadm-config` changes with each component, as the cluster may be upgraded at any safe stop.
pub fn edit_kubeadm_config(
    planner: &mut Planner,
    phase: EditPhase,
    component: Component,
) -> Result<Option<Operation>, Failure> {
    let Some(config) = &planner.kubeadm_config else { return Ok(None) };
    let flags = planner.strategy.stored_edits(phase, config, component);
    if flags.is_empty() {
        return Ok(None);
    }
    let (object, key) = (kubeadm::config_map(), kubeadm::CONFIG_KEY.to_string());
    let rewrite =
        flags::rewrite(config, vec![TextEdit { place: Place::KubeadmArgs { component }, flags }]).map_err(|error| {
            Failure::new(format!("cannot edit {object}: {error}")).hint("write its extraArgs and extraVolumes plainly")
        })?;
    planner.kubeadm_config = Some(rewrite.after.clone());
    let undo = Change::RestoreConfigMap { object: object.clone(), key: key.clone(), rewrite: rewrite.clone() };
    let stage = Stage::new([Change::EditConfigMap { object, key, rewrite }], []);
    Ok(Some(Operation {
        undo: vec![Stage::new([undo], [])],
        ..Operation::new(stored_subject(phase, component), [stage])
    }))
}

/// Some steps edit `kubeadm-config` for several components, and a step has each target once.
pub fn stored_subject(phase: EditPhase, component: Component) -> Subject {
    match phase {
        EditPhase::Storage | EditPhase::Upgrade => format!("{} ({component})", kubeadm::config_map()).into(),
        _ => kubeadm::config_map().into(),
    }
}
