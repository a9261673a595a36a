//! From a baseline and the hosts' backups to the way back. It is a plan like any other, for the same executor,
//! and planning it again gives what is left of it.

use super::builders::restore::{host_of, restores};
use super::planner::RollbackPlanner;
use super::steps::{self, finish};
use super::without_steps;
use crate::audit::Audit;
use crate::flags::Flags;
use crate::flags::backups::Restoration;
use crate::model::{
    Change, Component, Controller, EditPhase, Failure, Gate, Node, Operation, Plan, Purpose, Stage, Step, StepName,
};
use crate::provider::{self, CcmSpec};
use crate::strategy::Rollback;

/// Plans for a rollback whose audit has no blocker.
pub fn plan(rollback: &Rollback, audit: &Audit) -> Result<Plan, Failure> {
    let (snapshot, spec) = (rollback.snapshot, rollback.spec);
    let provider = provider::of_cluster(rollback.baseline, &rollback.baseline.recorded.to_spec()).ok_or_else(|| {
        Failure::new("this ccmctl does not know the migration's provider")
            .hint("use the ccmctl release that began it, or a later one")
    })?;
    let is_reachable = |node: &&Node| snapshot.hosts.get(&node.name).is_none_or(|host| host.value().is_some());
    let mut planner = RollbackPlanner {
        rollback,
        ccm_spec: CcmSpec::new(provider, snapshot, spec)?,
        nodes: snapshot.nodes.items().iter().filter(is_reachable).collect(),
        ccm_args: snapshot.ccm().map(|ccm| ccm.args.clone()).unwrap_or_default(),
        kubeadm_config: snapshot.kubeadm_config.value().cloned(),
    };
    let mut plan = Plan { limit: rollback.to, ..without_steps(Purpose::Rollback, snapshot, spec, audit) };
    for step in rollback.steps() {
        plan.steps.extend(steps::reverse(*step, &mut planner)?);
    }
    plan.topology.leaves_service_off = planner.ccm_spec.is_turned_off(Controller::Service);
    let keeps_lifecycle = Flags::of(&planner.ccm_args).ccm_controllers().contains(&Controller::CloudNodeLifecycle);
    plan.has_lifecycle_gap = match rollback.undoes(StepName::Handover) {
        true => planner.ccm_spec.has_lifecycle_gap(),
        false => planner.ccm_spec.gets(Controller::CloudNodeLifecycle) && !keeps_lifecycle,
    };

    if !plan.steps.is_empty() || plan.ends_migration() {
        plan.steps.push(finish::reverse(&planner));
    }
    Ok(plan.with_id())
}

/// With the API down nothing can be proven and no CCM can be seen, so only what may have brought it down is
/// restored. The timers stay armed until a rollback that can prove it has done so.
pub fn rescue(rollback: &Rollback, audit: &Audit) -> Plan {
    let (snapshot, spec) = (rollback.snapshot, rollback.spec);
    // A confirmed kubelet may have been upgraded past its provider since. An API server's manifest would show that.
    let is_suspect = |found: &&Restoration| match found.component {
        _ if found.files().next().is_none() => false,
        Component::ApiServer => found.is_armed() || found.running.is_none(),
        // Its Node may have volumes mounted, and its timer sees to it.
        Component::Kubelet => found.is_armed() && found.phase != EditPhase::Storage,
        Component::ControllerManager | Component::Scheduler => false,
    };
    let operation = |restoration: &Restoration| {
        let host = host_of(snapshot, restoration);
        let restart = match restoration.component {
            Component::Kubelet => Some(Change::RestartKubelet { host: host.clone() }),
            component => restoration.is_unit().then(|| Change::RestartService { host: host.clone(), component }),
        };
        let stages = vec![Stage::new(restores(restoration, &host).into_iter().chain(restart), [])];
        Operation::new(restoration.subject(), stages)
    };
    let mut operations: Vec<_> = rollback.restorations.iter().filter(is_suspect).map(operation).collect();
    if !operations.is_empty() {
        operations.push(Operation::new("cluster", [Stage::new([], [Gate::ApiAnswers])]));
    }
    let summary =
        "The API server does not answer. Restore what may have brought it down; the rest is planned once it answers";
    let steps = Step::of(StepName::Apiserver, summary, operations).into_iter().collect();
    Plan { steps, limit: Some(StepName::Kubelets), ..without_steps(Purpose::Rollback, snapshot, spec, audit) }.with_id()
}
