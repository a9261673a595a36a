//! From a snapshot to what is left to do.

mod builders;
pub mod cleanup;
pub mod eject;
mod permissions;
mod planner;
pub mod probe;
pub mod rollback;
mod saved;
mod steps;
pub mod taint;
#[cfg(test)]
mod tests;
mod topology;
pub mod upgrade;

pub use builders::gates::DELETION as NODE_DELETION;
pub use permissions::permissions;
pub use saved::departures;

use self::planner::Planner;
use self::steps::{csi_driver, finish, lifecycle, preflight, rollout};
use crate::audit::Audit;
use crate::model::{Controller, Failure, MigrationSpec, Plan, Purpose, Severity, Snapshot, StepName};
use crate::provider::{self, CcmSpec};
use crate::strategy::Strategy;

#[derive(Clone, Copy, Default)]
pub struct Extent {
    /// It includes the step it names, and the handover if that is `controller-manager`.
    pub until: Option<StepName>,
    /// `finish` changes nothing, so only a checkpoint tells that a run ended before it.
    pub owes_finish: bool,
}

/// Plans for a snapshot whose audit has no blocker. The same snapshot always gives the same plan.
pub fn plan(snapshot: &Snapshot, spec: &MigrationSpec, audit: &Audit, extent: Extent) -> Result<Plan, Failure> {
    let mut plan = Plan {
        limit: extent.until.map(|step| if step.is_in_handover() { StepName::Handover } else { step }),

        cloud_config: snapshot.cloud_config.value().cloned(),
        ..without_steps(Purpose::Migrate, snapshot, spec, audit)
    };
    let strategy = Strategy::of(snapshot, spec);
    let provider = provider::of_cluster(snapshot, spec).filter(|_| !strategy.is_managed());
    plan.spec.choices.keep_in_tree_volumes = provider.is_some() && strategy.is_halfway;
    let Some(provider) = provider else { return Ok(plan.with_id()) };

    let without_preflight = preflight::left_out(snapshot);
    let mut planner = Planner::new(CcmSpec::new(provider, &without_preflight, spec)?);
    plan.notes.extend(strategy.rollout.into_iter().flat_map(|_| rollout::promises(&planner)));
    for step in strategy.steps(&planner.ccm_spec) {
        plan.steps.extend(steps::forward(*step, &mut planner, snapshot)?);
    }
    if snapshot.nodes.value().is_none() {
        plan.notes
            .push("The Nodes are not known, so this is only a part of the plan: it has none of their steps.".into());
    }
    if extent.until != plan.limit {
        plan.notes.push("controller-manager is no safe stop, so the plan goes on through handover.".into());
    }

    if !plan.steps.is_empty() || extent.owes_finish {
        if plan.steps.iter().all(|step| step.name != StepName::Lifecycle) {
            plan.steps.extend(lifecycle::check(&planner));
        }
        plan.steps.push(finish::forward(&planner));
    }
    plan.topology.leaves_service_off = !planner.ccm_spec.gets(Controller::Service)
        && !planner.ccm_spec.running_controllers().contains(&Controller::Service);
    plan.has_lifecycle_gap = planner.ccm_spec.has_lifecycle_gap()
        && !planner.ccm_spec.running_controllers().contains(&Controller::CloudNodeLifecycle);
    plan.steps.retain(|step| plan.limit.is_none_or(|last| step.name <= last));
    if snapshot.ccm().is_none() && plan.steps.iter().any(|step| step.name == StepName::StartCcm) {
        plan.images = planner.ccm_spec.images(StepName::StartCcm)?;
    }
    plan.images.extend(
        plan.steps.iter().find(|step| step.name == StepName::CsiDriver).map(csi_driver::images).unwrap_or_default(),
    );
    Ok(plan.with_id())
}

fn without_steps(purpose: Purpose, snapshot: &Snapshot, spec: &MigrationSpec, audit: &Audit) -> Plan {
    let noteworthy = audit.findings.iter().filter(|finding| finding.waived || finding.severity == Severity::Warning);
    Plan {
        purpose,
        cluster: snapshot.cluster.clone(),
        topology: topology::of(snapshot, spec),
        unseen: audit.unknown.clone(),
        spec: spec.clone(),
        notes: audit.unused_waivers.iter().map(|waiver| format!("--allow {waiver} matches no finding.")).collect(),
        findings: noteworthy.cloned().collect(),
        ..Plan::default()
    }
}
