use super::{Planned, Planner};
use crate::model::{Change, Controller, Gate, Kind, PlannedAddresses, Stage, Step, StepName, Unit};

pub fn step(planner: &mut Planner) -> Planned {
    let workload = planner.design.workload();
    let (mut stage, undo) = if planner.snapshot.ccm().is_none() {
        let manifests = planner
            .design
            .manifests(StepName::StartCcm)?
            .into_iter()
            .filter(|manifest| manifest.object.kind == Kind::DaemonSet);
        let create = manifests.map(|manifest| Change::PutObject { manifest, before: None });
        let gone = planner.ccm_released(&[Controller::CloudNode].into());
        (
            Stage::new(create, planner.ccm_works()),
            Stage::new([Change::DeleteObject { object: workload.clone() }], [gone]),
        )
    } else {
        let Some(gain) = planner.gain(&[Controller::CloudNode]) else { return Ok(None) };
        (gain.stage, gain.undo)
    };
    stage.gates.push(addresses_held(planner));
    let unit = Unit { target: workload.to_string(), stages: vec![stage], undo: vec![undo], ..Unit::default() };
    Ok(Step::of(
        StepName::StartCcm,
        "Start the CCM with cloud-node, the one controller that kube-controller-manager never runs",
        vec![unit],
    ))
}

/// `cloud-node` rewrites every Node's addresses as it starts, and an in-tree kubelet repairs them within
/// seconds. A sample would miss that.
pub fn addresses_held(planner: &Planner) -> Gate {
    let nodes = planner.nodes.iter().map(|node| PlannedAddresses {
        node: node.name.clone(),
        before: planner.in_tree_addresses(node),
        after: planner.switchover.predict(node).addresses,
    });
    Gate::AddressesHeld { nodes: nodes.collect() }
}
