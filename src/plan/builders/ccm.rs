//! What the steps that change the CCM have in common.

use std::collections::BTreeSet;

use crate::flags::{CCM_LOCK, Flags};
use crate::model::{Change, Controller, Gate, Kind, Migration, Node, ObjectRef, PREFLIGHT, Stage, UNPROVEN};
use crate::provider::CcmSpec;
use crate::strategy::Rollback;

/// Pod readiness proves little: standbys are ready too, and so is a CCM whose controllers failed to start.
pub fn ccm_works(ccm_spec: &CcmSpec, args: &[String]) -> Vec<Gate> {
    let flags = Flags::of(args);
    vec![
        Gate::CcmRunning { workload: ccm_spec.workload(), controllers: flags.ccm_controllers().into_iter().collect() },
        Gate::LeaseRenewing { lease: flags.lease(CCM_LOCK) },
    ]
}

pub fn ccm_released(ccm_spec: &CcmSpec, nodes: &[&Node], controllers: &BTreeSet<Controller>) -> Gate {
    let snapshot = ccm_spec.snapshot;
    // ccmctl's own CCM runs on the control plane. Another's could be anywhere.
    let is_anywhere = snapshot.ccm().is_some_and(|ccm| !ccm.managed);
    let nodes = nodes.iter().filter(|node| is_anywhere || node.may_run_ccm() || snapshot.is_control_plane(node));
    let nodes = nodes.filter(|node| snapshot.host(&node.name).is_some());
    Gate::CcmReleased {
        workload: ccm_spec.workload(),
        cloud: ccm_spec.cloud().into(),
        hosts: nodes.map(|node| snapshot.host_ref(node)).collect(),
        controllers: controllers.iter().copied().collect(),
    }
}

/// The items of a `--controllers` list that do not mention these controllers.
pub fn without<'a>(items: &[&'a str], controllers: &BTreeSet<Controller>) -> impl Iterator<Item = &'a str> {
    items.iter().copied().filter(|item| !controllers.iter().any(|one| one.is_mentioned_by(item)))
}

/// Where a change of the CCM is marked as unproven. Someone else's object is never patched.
pub fn mark_holder(workload: &ObjectRef, is_delegated: bool) -> ObjectRef {
    if is_delegated { Migration::record() } else { workload.clone() }
}

pub fn mark_unproven(workload: &ObjectRef, since: &str) -> Change {
    Change::Annotate { object: workload.clone(), key: UNPROVEN.into(), before: None, value: Some(since.into()) }
}

/// The last stage of an operation that changes the CCM.
pub fn settle(workload: &ObjectRef, since: &str) -> Stage {
    let before = Some(since.into());
    Stage::new([Change::Annotate { object: workload.clone(), key: UNPROVEN.into(), before, value: None }], [])
}

/// What is committed has ccmctl's label too.
pub fn own_objects(rollback: &Rollback) -> Vec<ObjectRef> {
    let is_own = |object: &ObjectRef| {
        !rollback.strategy.is_ccm_delegated || object.kind == Kind::Secret || object.name.contains(PREFLIGHT)
    };
    rollback.snapshot.created_since(rollback.baseline).filter(is_own).collect()
}
