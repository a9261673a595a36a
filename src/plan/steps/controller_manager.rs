use crate::flags::Flags;
use crate::model::Component::{self, ControllerManager};
use crate::model::{Change, ControlPlanePod, EditPhase, Failure, Gate, Operation, Stage, Step, StepName};
use crate::plan::builders::ccm::ccm_released;
use crate::plan::builders::component::{self, edit_kubeadm_config, leader_last};
use crate::plan::builders::fast_path::{self, FastPath};
use crate::plan::builders::{gates, installer, restore};
use crate::plan::planner::{Planned, Planner, RollbackPlanner};

pub fn forward(planner: &mut Planner) -> Planned {
    let mut operations = operations(planner)?;
    operations.splice(0..0, gates::node_check(planner).filter(|_| !operations.is_empty()));
    // A handover waits for the probes itself.
    if planner.due_in(StepName::Handover).is_empty() {
        operations.extend(fast_path::await_probes(planner));
    }
    let kept = if planner.strategy.is_halfway { " for all but volumes" } else { "" };
    let summary = format!(
        "Take the provider from kube-controller-manager{kept}, leader last. Nothing manages load \
                   balancers until the handover; they keep carrying traffic"
    );
    Ok(Step::of(StepName::ControllerManager, summary, operations))
}

pub fn switch(planner: &mut Planner, phase: EditPhase, pod: &ControlPlanePod) -> Result<Operation, Failure> {
    // A run ends at the operator's task, and the next would refuse a pod that is not yet probed.
    let fast_path = FastPath { releases_leases: true, prompts_kubelet: true, asks_health: !planner.is_ccm_delegated() };
    let mut operation = component::switch(planner, phase, pod, fast_path)?;
    operation.preconditions.extend(gates::volumes_migrated(planner));
    Ok(operation)
}

pub fn operations(planner: &mut Planner) -> Result<Vec<Operation>, Failure> {
    let (phase, mut operations) = (planner.strategy.last_phase(), Vec::new());
    for pod in component::pending(planner, phase, ControllerManager) {
        let mut operation = switch(planner, phase, pod)?;
        let flags = Flags::of(&pod.args);

        let under_lease = planner.ccm_spec.under_migration_lease(&flags, &Flags::of(&planner.ccm_args));
        let regained = &flags.in_tree_controllers() - &under_lease;
        if !regained.is_empty() && !planner.has_leader_migration && !operation.undo.is_empty() {
            operation.undo.insert(0, Stage::new([], [ccm_released(&planner.ccm_spec, &planner.nodes, &regained)]));
        }
        operations.push(operation);
    }
    operations.extend(edit_kubeadm_config(planner, phase, ControllerManager)?);
    Ok(operations)
}

pub fn reverse(planner: &mut RollbackPlanner, phase: EditPhase) -> Planned {
    let (snapshot, component) = (planner.rollback.snapshot, Component::ControllerManager);
    let restored = restore::components(planner, phase, component)?;
    // A controller that may have started already will not ensure the balancers again for this run to see.
    let starts_afresh = snapshot.control_plane(component).all(|pod| !Flags::of(&pod.args).is_in_tree())
        && snapshot.control_plane(component).count() == restored.len()
        && restored.iter().all(|(restoration, _)| {
            restoration.files().next().is_some()
                && !restoration.is_armed()
                && restoration.args.as_ref().is_ok_and(|args| Flags::of(args).is_in_tree())
        });
    let mut operations = Vec::new();
    for (restoration, mut operation) in restored {
        let args = restore::old_args(restoration)?;
        let flags = Flags::of(&args);
        let under_lease = planner.ccm_spec.under_migration_lease(&flags, &Flags::of(&planner.ccm_args));
        let regained = &flags.in_tree_controllers() - &under_lease;
        if !regained.is_empty() {
            operation.preconditions.push(ccm_released(&planner.ccm_spec, &planner.nodes, &regained));
        }
        if !restoration.is_armed() {
            operation.pace = leader_last(snapshot, component, restoration.node, &args);
        }
        operations.push(operation);
    }
    let has_restored = !operations.is_empty();
    operations.extend(restore::kubeadm_config(planner, phase, component));
    if phase == EditPhase::LeaderMigration {
        let summary = "Turn leader migration off in kube-controller-manager";
        return Ok(Step::of(StepName::ControllerManager, summary, operations));
    }
    operations.extend(installer::reversal(planner, component)?);
    let rollback = planner.rollback;
    // A run that was cut off, or that failed here, may have left nothing to do but this.
    let is_owed = snapshot.recorded_balancers.is_some() && !rollback.follows_finished_rollback;
    if (has_restored || is_owed) && (phase == EditPhase::Halfway) == rollback.is_by_halfway() {
        operations.extend(balancers_ensured(planner, starts_afresh && has_restored));
    }
    let summary = "Give kube-controller-manager its provider back, once no CCM process has its controllers";
    Ok(Step::of(StepName::ControllerManager, summary, operations))
}

fn balancers_ensured(planner: &RollbackPlanner, starts_afresh: bool) -> Option<Operation> {
    let services = Some(planner.balancers()).filter(|services| !services.is_empty())?;
    let resyncs = services.iter().filter(|_| !starts_afresh);
    let resyncs: Vec<_> =
        resyncs.map(|balancer| Change::ResyncBalancer { service: balancer.service.clone() }).collect();
    let stage = Stage::new(resyncs, [Gate::LoadBalancersEnsured { services }]);
    let loss = "whatever the in-tree provider changes in the cloud: it ensures every load balancer at once";
    Some(Operation { irreversible: vec![loss.into()], ..Operation::new("load balancers", [stage]) })
}
