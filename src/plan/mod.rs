//! From a snapshot to what is left to do. One step a file.

mod apiserver;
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
mod start_ccm;
pub mod taint;
#[cfg(test)]
mod tests;

pub use permissions::permissions;

use self::planner::Planner;
use crate::audit::{Audit, Options};
use crate::model::{Failure, Plan, Severity, Snapshot, Step};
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

/// Plans for a snapshot whose audit has no blocker. The same snapshot always gives the same plan.
pub fn plan(snapshot: &Snapshot, options: &Options, audit: &Audit) -> Result<Plan, Failure> {
    let noteworthy = audit.findings.iter().filter(|finding| finding.waived || finding.severity == Severity::Warning);
    let mut plan = Plan {
        cluster: snapshot.cluster.clone(),
        unseen: audit.unknown.clone(),
        waivers: options.waivers.clone(),
        findings: noteworthy.cloned().collect(),
        steps: Vec::new(),
    };
    let provider = provider::cloud_of(snapshot).and_then(|cloud| provider::named(&cloud));
    let Some((provider, switchover)) = provider.and_then(|provider| Some((provider, provider.switchover()?))) else {
        return Ok(plan);
    };

    let mut planner = Planner::new(Design::new(provider, snapshot, &options.design)?, switchover, &options.waivers);
    for step in STEPS {
        plan.steps.extend(step(&mut planner)?);
    }
    if !plan.steps.is_empty() {
        plan.steps.push(finish::step(&planner));
    }
    Ok(plan)
}
