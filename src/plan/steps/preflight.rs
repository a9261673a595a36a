//! A CCM that proves the credentials and the Nodes, and goes again before the installer brings its own.

use std::borrow::Cow;

use super::{prepare, prove_nodes, start_ccm};
use crate::flags::Flags;
use crate::model::{
    Ccm, Change, Component, Controller, Fact, Failure, Gate, Kind, ObjectRef, Operation, PROVEN_BY, Snapshot, Stage,
    Step, StepName,
};
use crate::plan::builders::ccm::ccm_released;
use crate::plan::planner::Planner;
use crate::provider::{self, CcmSpec};

/// The cluster as it is once the preflight CCM is over.
pub fn left_out(snapshot: &Snapshot) -> Cow<'_, Snapshot> {
    let mut snapshot = Cow::Borrowed(snapshot);
    if snapshot.ccms.items().iter().any(Ccm::is_preflight)
        && let Fact::Known { value: ccms, .. } = &mut snapshot.to_mut().ccms
    {
        ccms.retain(|ccm| !ccm.is_preflight());
    }
    snapshot
}

/// `snapshot` has what is left of an earlier preflight CCM.
pub fn forward(ccm_spec: &CcmSpec, snapshot: &Snapshot) -> Result<Vec<Step>, Failure> {
    let (provider, minor) = (ccm_spec.provider, ccm_spec.minor);
    let mut planner = Planner::new(CcmSpec::for_minor(provider, snapshot, ccm_spec.spec, minor, true)?);
    let has_other = snapshot.ccms.items().iter().any(|ccm| !ccm.is_preflight());
    let is_due = !has_other
        && snapshot.control_plane(Component::ControllerManager).any(|pod| Flags::of(&pod.args).is_in_tree())
        && planner.nodes.iter().any(|node| !node.annotations.contains_key(PROVEN_BY) || node.is_uninitialized());
    // Saved plans have it under this name.
    let removal = Operation::new("the trial CCM", removal(&planner, has_other));
    if !is_due {
        let names = provider::preflight_names(provider);
        let is_named = |object| Kind::of(object).is_some_and(|kind| names.contains(&ObjectRef::of(kind, object)));
        let is_left = snapshot.ccms.items().iter().any(Ccm::is_preflight)
            || snapshot.existing_objects.items().iter().any(is_named);
        let step = if has_other { StepName::Prepare } else { StepName::ProveNodes };
        let operations = Vec::from_iter(is_left.then_some(removal));
        return Ok(Vec::from_iter(Step::of(step, "Remove what is left of the preflight CCM", operations)));
    }
    let start = [prepare::forward(&mut planner)?, start_ccm::forward(&mut planner)?];
    // Whatever the operator does after a failure, the installer's CCM will not meet this one.
    let mut operations = prove_nodes::operations(&planner, &removal.stages);
    operations.push(removal);
    let proof = Step::of(StepName::ProveNodes, format!("{}. Then remove that CCM", prove_nodes::SUMMARY), operations);
    Ok(start.into_iter().chain([proof]).flatten().collect())
}

/// Another CCM's processes and node manager cannot be told from the preflight CCM's, and are left alone.
fn removal(planner: &Planner, has_other: bool) -> Vec<Stage> {
    let provider = planner.ccm_spec.provider;
    let mut names = provider::preflight_names(provider);
    names.extend(provider::node_manager_names(provider, planner.snapshot.minor()).into_iter().filter(|_| !has_other));
    let (workloads, others): (Vec<_>, Vec<_>) = names.into_iter().partition(|object| object.kind == Kind::DaemonSet);
    let gone = match has_other {
        true => Gate::ObjectsGone { objects: workloads.clone() },
        false => ccm_released(&planner.ccm_spec, &planner.nodes, &[Controller::CloudNode].into()),
    };
    let delete = |objects: Vec<ObjectRef>| objects.into_iter().rev().map(|object| Change::DeleteObject { object });
    vec![Stage::new(delete(workloads), [gone]), Stage::new(delete(others), [])]
}
