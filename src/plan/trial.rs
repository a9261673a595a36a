//! A CCM that proves the credentials and the Nodes, and goes again before the installer brings its own.

use std::borrow::Cow;

use super::ccm::ccm_released;
use super::planner::Planner;
use super::{prepare, prove_nodes, start_ccm};
use crate::audit::Options;
use crate::flags::Flags;
use crate::model::{
    Ccm, Change, Component, Controller, Fact, Failure, Gate, Kind, ObjectRef, PROVEN_BY, Snapshot, Stage, Step,
    StepName, Unit,
};
use crate::provider::{self, Design, DesignOptions, Provider};

/// The cluster as it is once the trial is over.
pub fn left_out(snapshot: &Snapshot) -> Cow<'_, Snapshot> {
    let mut snapshot = Cow::Borrowed(snapshot);
    if snapshot.ccms.items().iter().any(Ccm::is_trial)
        && let Fact::Known { value: ccms, .. } = &mut snapshot.to_mut().ccms
    {
        ccms.retain(|ccm| !ccm.is_trial());
    }
    snapshot
}

pub fn steps(provider: &'static dyn Provider, snapshot: &Snapshot, options: &Options) -> Result<Vec<Step>, Failure> {
    let design = DesignOptions { is_trial: true, ..options.design.clone() };
    let mut planner = Planner::new(Design::new(provider, snapshot, &design)?, &options.waivers);
    let has_other = snapshot.ccms.items().iter().any(|ccm| !ccm.is_trial());
    let is_due = !has_other
        && snapshot.control_plane(Component::ControllerManager).any(|pod| Flags::of(&pod.args).is_in_tree())
        && planner.nodes.iter().any(|node| !node.annotations.contains_key(PROVEN_BY) || node.is_uninitialized());
    let removal = Unit { target: "the trial CCM".into(), stages: removal(&planner, has_other), ..Unit::default() };
    if !is_due {
        let names = provider::trial_names(provider);
        let is_left = snapshot.ccms.items().iter().any(Ccm::is_trial)
            || snapshot
                .existing_objects
                .items()
                .iter()
                .any(|object| Kind::of(object).is_some_and(|kind| names.contains(&ObjectRef::of(kind, object))));
        let step = if has_other { StepName::Prepare } else { StepName::ProveNodes };
        return Ok(Step::of(
            step,
            "Remove what is left of the trial CCM",
            is_left.then_some(removal).into_iter().collect(),
        )
        .into_iter()
        .collect());
    }
    let mut steps = Vec::new();
    for step in [prepare::step, start_ccm::step, prove_nodes::step] {
        steps.extend(step(&mut planner)?);
    }
    if let Some(proof) = steps.last_mut() {
        // Whatever the operator does after a failure, the installer's CCM will not meet this one.
        proof
            .units
            .iter_mut()
            .filter(|unit| !unit.undo.is_empty())
            .for_each(|unit| unit.undo.extend(removal.stages.clone()));
        proof.units.push(removal);
        proof.summary += ". Then remove that CCM";
    }
    Ok(steps)
}

/// Another CCM's processes and node manager cannot be told from the trial's, and are left alone.
fn removal(planner: &Planner, has_other: bool) -> Vec<Stage> {
    let provider = planner.design.provider;
    let mut names = provider::trial_names(provider);
    names.extend(provider::node_manager_names(provider, planner.snapshot.minor()).into_iter().filter(|_| !has_other));
    let (workloads, others): (Vec<_>, Vec<_>) = names.into_iter().partition(|object| object.kind == Kind::DaemonSet);
    let gone = match has_other {
        true => Gate::ObjectsGone { objects: workloads.clone() },
        false => ccm_released(&planner.design, &planner.nodes, &[Controller::CloudNode].into()),
    };
    let delete = |objects: Vec<ObjectRef>| objects.into_iter().rev().map(|object| Change::DeleteObject { object });
    vec![Stage::new(delete(workloads), [gone]), Stage::new(delete(others), [])]
}
