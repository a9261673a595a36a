use super::handover::no_in_tree_controller_manager;
use super::{Planned, Planner, delegation};
use crate::model::{Controller, Gate, NodeUid, Step, StepName, Unit};

pub const DELETION: &str = "the deletion of a Node that is not Ready and that the CCM cannot find in the cloud";

pub fn step(planner: &mut Planner) -> Planned {
    let Some(mut gain) = planner.gain(&[Controller::CloudNodeLifecycle]) else { return Ok(None) };

    gain.stage.gates.extend(planner.balancers_ensured());
    gain.stage.gates.push(nodes_exist(planner));
    let proven = Gate::NodesProven {
        ccm: planner.design.workload(),
        id_pattern: planner.id_pattern(),
        free_to_go: planner.free_to_go.clone(),
    };
    let unit = Unit {
        preconditions: vec![no_in_tree_controller_manager(planner), proven],

        irreversible: vec![DELETION.into()],
        ..gain.into_unit(&planner.design.workload())
    };
    Ok(Step::of(
        StepName::Lifecycle,
        "The CCM gains cloud-node-lifecycle, which can delete Nodes",
        delegation::units(planner, StepName::Lifecycle, unit),
    ))
}

pub fn nodes_exist(planner: &Planner) -> Gate {
    let nodes = planner.nodes.iter().map(|node| NodeUid { name: node.name.clone(), uid: node.uid.clone() });
    Gate::NodesExist { nodes: nodes.collect() }
}
