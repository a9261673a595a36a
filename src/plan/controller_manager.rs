use super::component::{kubeadm_config_unit, static_pod_units};
use super::{Planned, Planner};
use crate::flags::Flags;
use crate::model::Component::ControllerManager;
use crate::model::{Pace, Stage, Step, StepName};

pub fn step(planner: &mut Planner) -> Planned {
    let mut units = Vec::new();
    for (pod, mut unit) in static_pod_units(planner, ControllerManager)? {
        let flags = Flags::of(&pod.args);
        let hostname = planner.snapshot.host(&pod.node).map_or(&pod.node, |host| &host.machine.hostname).clone();
        unit.pace = Pace::LeaderLast { lease: flags.lease(ControllerManager.program()), hostname };
        let regained = flags.in_tree_controllers();
        if !regained.is_empty() && !flags.takes_turns_with(&Flags::of(&planner.ccm_args)) && !unit.undo.is_empty() {
            unit.undo.insert(0, Stage::new([], [planner.ccm_released(&regained)]));
        }
        units.push(unit);
    }
    units.extend(kubeadm_config_unit(planner, ControllerManager)?);
    let summary = "Take the provider from kube-controller-manager, leader last. Nothing manages load balancers until the handover; they keep carrying traffic";
    Ok(Step::of(StepName::ControllerManager, summary, units))
}
