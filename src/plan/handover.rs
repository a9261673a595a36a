use super::{Planned, Planner};
use crate::installer::kubeadm;
use crate::model::Component::ControllerManager;
use crate::model::{Controller, Gate, HostFile, Step, StepName, Unit};

pub fn step(planner: &mut Planner) -> Planned {
    let Some(mut gain) = planner.gain(&[Controller::Service, Controller::Route]) else { return Ok(None) };
    gain.stage.gates.extend(planner.balancers_ensured());
    if gain.controllers.contains(&Controller::Route) {
        let routed = planner.nodes.iter().filter(|node| !node.network_unavailable);
        gain.stage.gates.push(Gate::RoutesHealthy { nodes: routed.map(|node| node.name.clone()).collect() });
    }
    let summary = format!("The CCM gains {}", Controller::list(gain.controllers.clone()));
    let unit = Unit {
        preconditions: vec![no_in_tree_controller_manager(planner)],

        irreversible: vec!["whatever the CCM changes in the cloud: it ensures every load balancer at once".into()],
        ..gain.into_unit(&planner.design.workload())
    };
    Ok(Step::of(StepName::Handover, summary, vec![unit]))
}

/// One forgotten standby could win the election months later.
pub fn no_in_tree_controller_manager(planner: &Planner) -> Gate {
    let manifests = planner.snapshot.control_plane(ControllerManager).map(|pod| HostFile {
        host: planner.host(&pod.node),
        path: planner.snapshot.manifest_path(pod).cloned().unwrap_or_else(|| kubeadm::usual_path(ControllerManager)),
    });
    Gate::NoInTreeControllerManager { manifests: manifests.collect() }
}
