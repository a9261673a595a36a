//! The two steps of `--handover leader-migration`. `controller_manager` and `handover` have their reverse.

use super::{controller_manager, handover};
use crate::flags::{Flags, leader_migration};
use crate::model::Component::ControllerManager;
use crate::model::{Change, EditPhase, Gate, Operation, Stage, Step, StepName};
use crate::plan::builders::ccm::ccm_released;
use crate::plan::builders::gain::{self, Gain};
use crate::plan::builders::{component, fast_path, gates};
use crate::plan::planner::{Planned, Planner};
use crate::provider;

const MANAGER: &str = "system:kube-controller-manager";

/// In the place of `controller-manager`.
pub fn enable(planner: &mut Planner) -> Planned {
    let node_check = gates::node_check(planner);
    let Some(Gain { controllers, stage, undo, settle }) = gain::gain(planner, StepName::Handover) else {
        return Ok(None);
    };

    let mut operations = node_check.into_iter().chain([access(planner)]).collect::<Vec<_>>();
    for pod in component::pending(planner, EditPhase::LeaderMigration, ControllerManager) {
        let mut operation = controller_manager::switch(planner, EditPhase::LeaderMigration, pod)?;
        operation.undo.insert(0, Stage::new([], [ccm_released(&planner.ccm_spec, &planner.nodes, &controllers)]));
        operations.push(operation);
    }
    // It stays marked as unproven until the end of the handover.
    let gain = Operation { undo: vec![undo, settle.clone()], ..Operation::new(planner.ccm_spec.workload(), [stage]) };
    operations.extend(handover::gain_operations(planner, gates::no_rival(planner, true), &controllers, gain));
    planner.leader_migration_proof = Some(proof(planner, handover::proofs(planner, &controllers), settle));
    let summary = "Turn leader migration on in kube-controller-manager, leader last. The CCM then gains its \
        controllers, and waits for the migration Lease";
    Ok(Step::of(StepName::ControllerManager, summary, operations))
}

pub fn hand_over(planner: &mut Planner) -> Planned {
    let mut operations = controller_manager::operations(planner)?;
    operations.extend(planner.leader_migration_proof.take().into_iter().chain(fast_path::await_probes(planner)));
    let summary = "Take the provider from kube-controller-manager, leader last. The CCM takes over as the leader stops";
    Ok(Step::of(StepName::Handover, summary, operations))
}

fn access(planner: &Planner) -> Operation {
    let users = [MANAGER.into(), planner.ccm_spec.user()];
    let (manifests, permissions) = provider::leader_migration_access(&users);
    let gates = users.map(|user| Gate::AccessAllowed { user, permissions: permissions.clone() });
    let changes = manifests.map(|manifest| Change::PutObject { manifest, before: None });
    // An earlier run may have left a kube-controller-manager that needs it, so only a whole rollback deletes it.
    Operation {
        undo: vec![Stage::new([], [])],
        ..Operation::new(leader_migration::lease(), [Stage::new(changes, gates)])
    }
}

fn proof(planner: &Planner, proofs: Vec<Gate>, settle: Stage) -> Operation {
    let workload = planner.ccm_spec.workload();
    // It may have had its turn before this step began to watch: an external leader leaves the Lease free.
    let is_resumed = planner.snapshot.ccm().is_some_and(|ccm| ccm.unproven_since.is_some())
        || planner.snapshot.control_plane(ControllerManager).any(|pod| !Flags::of(&pod.args).is_in_tree());
    let restart = is_resumed.then(|| Change::RestartPods { workload: workload.clone() });
    // An in-tree leader writes the same events until it stops, so only later ones count.
    let resyncs =
        planner.balancers_to_prove().into_iter().map(|balancer| Change::ResyncBalancer { service: balancer.service });
    let gates = [Gate::LeaseRenewing { lease: leader_migration::lease() }].into_iter().chain(proofs);
    Operation {
        target: (&workload).into(),
        preconditions: vec![gates::no_in_tree_controller_manager(planner)],
        stages: vec![Stage::new(restart.into_iter().chain(resyncs), gates), settle],
        // The undo of its gain follows.
        undo: vec![Stage::new([], [])],
        ..Operation::default()
    }
}
