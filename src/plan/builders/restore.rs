//! Host files and `kubeadm-config` come back.

use super::component::{others_ready, restart, stored_subject};
use super::kubelet;
use crate::flags::backups::Restoration;
use crate::installer::kubeadm;
use crate::model::{
    Backup, Change, Component, Content, EditPhase, Failure, Gate, HostRef, Node, Operation, Rewrite, Snapshot, Stage,
    TextKind,
};
use crate::plan::planner::RollbackPlanner;

pub fn kubelet(
    planner: &RollbackPlanner,
    node: &Node,
    restoration: &Restoration,
    proof: Option<Gate>,
) -> Result<Operation, Failure> {
    let snapshot = planner.rollback.snapshot;
    let host = snapshot.host_ref(node);
    let stages = |changes, args: &[String], proofs: Vec<Gate>| {
        let disarm = Stage::new([Change::Disarm { host: host.clone() }], []);
        kubelet::restart(&host, changes, args, proofs).into_iter().chain([disarm]).collect()
    };
    let proofs = proof.into_iter().chain([Gate::PodsSurvived { host: host.clone() }]).collect();
    Ok(Operation {
        preconditions: node.ready.then(|| Gate::PodsAdmissible { node: node.name.clone() }).into_iter().collect(),
        stages: stages(restores(restoration, &host), &old_args(restoration)?, proofs),
        undo: redo(restoration, &host).map(|(changes, args)| stages(changes, args, Vec::new())).unwrap_or_default(),
        ..kubelet::on_node(snapshot, node, restoration.subject(), [])
    })
}

pub fn host_of(snapshot: &Snapshot, restoration: &Restoration) -> HostRef {
    let address = snapshot.host(restoration.node).map(|host| host.address.clone()).unwrap_or_default();
    HostRef { name: restoration.node.into(), address }
}

pub fn old_args(restoration: &Restoration) -> Result<Vec<String>, Failure> {
    let args = restoration.args.clone();
    args.map_err(|error| Failure::new(format!("cannot work out the old flags of {}: {error}", restoration.subject())))
}

/// The audit has refused unless every conflict may be overwritten.
pub fn restores(restoration: &Restoration, host: &HostRef) -> Vec<Change> {
    let restore = |backup: &Backup| Change::RestoreFile {
        host: host.clone(),
        path: backup.path.clone(),
        phase: backup.phase,
        rewrite: Rewrite {
            kind: backup.kind,
            edits: Vec::new(),
            before: backup.original.clone(),
            after: backup.current.clone(),
        },
        overwrite: backup.holds == Content::Foreign,
    };
    restoration.files().map(restore).collect()
}

/// Only an edit that was confirmed, and that runs, is worth going back to if the original fails.
fn redo<'a>(restoration: &'a Restoration, host: &HostRef) -> Option<(Vec<Change>, &'a [String])> {
    let changes: Vec<_> = restoration
        .files()
        .rev()
        .map(|backup| Change::RedoFile { host: host.clone(), path: backup.path.clone(), phase: backup.phase })
        .collect();
    let args = restoration.running.as_deref()?;
    (!restoration.is_armed() && !changes.is_empty()).then_some((changes, args))
}

/// One that is not ready goes first, and waits for no other.
pub fn components<'a>(
    planner: &RollbackPlanner<'a>,
    phase: EditPhase,
    component: Component,
) -> Result<Vec<(&'a Restoration<'a>, Operation)>, Failure> {
    let snapshot = planner.rollback.snapshot;
    let is_sound = |found: &Restoration| {
        !found.is_armed() && snapshot.control_plane(component).any(|pod| pod.node == found.node && pod.ready)
    };
    let mut operations = Vec::new();
    for restoration in planner.rollback.of(phase, component) {
        let host = host_of(snapshot, restoration);
        let stages = |changes, args: &[String]| {
            vec![
                restart(&host, component, restoration.is_unit(), changes, args, None),
                Stage::new([Change::Disarm { host: host.clone() }], []),
            ]
        };
        let others = is_sound(restoration).then(|| others_ready(snapshot, component, restoration.node));
        let operation = Operation {
            preconditions: others.unwrap_or_default(),
            undo: redo(restoration, &host).map(|(changes, args)| stages(changes, args)).unwrap_or_default(),
            ..Operation::new(restoration.subject(), stages(restores(restoration, &host), &old_args(restoration)?))
        };
        operations.push((restoration, operation));
    }
    operations.sort_by_key(|(restoration, _)| is_sound(restoration));
    Ok(operations)
}

pub fn kubeadm_config(planner: &mut RollbackPlanner, phase: EditPhase, component: Component) -> Option<Operation> {
    let current = planner.kubeadm_config.clone()?;
    let stored = planner.rollback.stored.iter().find(|found| (found.phase, found.component) == (phase, component))?;
    let restored = stored.applied_to(&current).ok()?.text;
    planner.kubeadm_config = Some(restored.clone());
    let (object, key) = (kubeadm::config_map(), kubeadm::CONFIG_KEY.into());
    let rewrite = Rewrite { kind: TextKind::KubeadmConfig, edits: Vec::new(), before: restored, after: current };
    let stage = Stage::new([Change::RestoreConfigMap { object, key, rewrite }], []);
    Some(Operation::new(stored_subject(phase, component), [stage]))
}
