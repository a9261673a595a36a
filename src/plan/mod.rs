//! From a snapshot to what is left to do. One step a file.

mod apiserver;
mod ccm;
pub mod cleanup;
mod component;
mod controller_manager;
mod finish;
mod handover;
mod kubelets;
mod lifecycle;
mod permissions;
mod planner;
mod prepare;
mod prove_nodes;
pub mod rollback;
mod staleness;
mod start_ccm;
pub mod taint;
#[cfg(test)]
mod tests;

pub use permissions::permissions;
pub use staleness::departures;

use self::planner::Planner;
use crate::audit::{Audit, Options};
use crate::model::{Failure, Plan, Purpose, Severity, Snapshot, Step, StepName};
use crate::provider::{self, Design};

type Planned = Result<Option<Step>, Failure>;

/// The likeliest failures (image, scheduling, credentials, region) come before any host is touched,
/// and the controller that can delete Nodes comes last.
const STEPS: [fn(&mut Planner) -> Planned; 8] = [
    prepare::step,
    start_ccm::step,
    prove_nodes::step,
    controller_manager::step,
    handover::step,
    kubelets::step,
    apiserver::step,
    lifecycle::step,
];

#[derive(Clone, Copy, Default)]
pub struct Extent {
    /// It includes the step it names, and the handover if that is `controller-manager`.
    pub until: Option<StepName>,
    /// `finish` changes nothing, so only a checkpoint tells that a run ended before it.
    pub owes_finish: bool,
}

/// Plans for a snapshot whose audit has no blocker. The same snapshot always gives the same plan.
pub fn plan(snapshot: &Snapshot, options: &Options, audit: &Audit, extent: Extent) -> Result<Plan, Failure> {
    let mut plan = Plan {
        limit: extent.until.map(|step| if step.is_in_handover() { StepName::Handover } else { step }),
        provider: snapshot.chosen_provider.clone(),
        image: options.design.image.clone(),
        image_registry: options.design.registry.clone(),
        pull_secrets: options.design.pull_secrets.clone(),
        cloud_config: snapshot.cloud_config.value().cloned(),
        ..without_steps(Purpose::Migrate, snapshot, options, audit)
    };
    let Some(provider) = provider::of_cluster(snapshot) else { return Ok(plan.with_id()) };
    let mut planner = Planner::new(Design::new(provider, snapshot, &options.design)?, &options.waivers);
    for step in STEPS {
        plan.steps.extend(step(&mut planner)?);
    }
    if !plan.steps.is_empty() || extent.owes_finish {
        plan.steps.push(finish::step(&planner));
    }
    plan.steps.retain(|step| plan.limit.is_none_or(|last| step.name <= last));
    if snapshot.ccm().is_none() && plan.steps.iter().any(|step| step.name == StepName::StartCcm) {
        plan.images = planner.design.images(StepName::StartCcm)?;
    }
    Ok(plan.with_id())
}

fn without_steps(purpose: Purpose, snapshot: &Snapshot, options: &Options, audit: &Audit) -> Plan {
    let noteworthy = audit.findings.iter().filter(|finding| finding.waived || finding.severity == Severity::Warning);
    Plan {
        purpose,
        cluster: snapshot.cluster.clone(),
        unseen: audit.unknown.clone(),
        waivers: options.waivers.clone(),
        findings: noteworthy.cloned().collect(),
        ..Plan::default()
    }
}
