use super::ccm::ccm_released;
use super::component::{kubeadm_config_unit, leader_last, static_pod_units};
use super::{Planned, Planner};
use crate::flags::Flags;
use crate::model::Component::ControllerManager;
use crate::model::{Stage, Step, StepName};

pub fn step(planner: &mut Planner) -> Planned {
    let mut units = Vec::new();
    for (pod, mut unit) in static_pod_units(planner, ControllerManager)? {
        let flags = Flags::of(&pod.args);
        unit.pace = leader_last(planner.snapshot, &pod.node, &pod.args);
        let regained = flags.in_tree_controllers();
        if !regained.is_empty() && !flags.takes_turns_with(&Flags::of(&planner.ccm_args)) && !unit.undo.is_empty() {
            unit.undo.insert(0, Stage::new([], [ccm_released(&planner.design, &planner.nodes, &regained)]));
        }
        units.push(unit);
    }
    units.extend(kubeadm_config_unit(planner, ControllerManager)?);
    let summary = "Take the provider from kube-controller-manager, leader last. Nothing manages load \
        balancers until the handover; they keep carrying traffic";
    Ok(Step::of(StepName::ControllerManager, summary, units))
}
