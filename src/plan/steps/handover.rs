use std::collections::BTreeSet;

use crate::model::{Change, Controller, Difference, Gate, ObjectRef, Operation, Pace, Stage, Step, StepName};
use crate::plan::builders::{delegation, fast_path, gain, gates, metadata};
use crate::plan::planner::{Planned, Planner, RollbackPlanner};

pub fn forward(planner: &mut Planner) -> Planned {
    let Some(mut gain) = gain::gain(planner, StepName::Handover) else { return Ok(None) };
    gain.stage.gates.extend(proofs(planner, &gain.controllers));
    let summary = format!("The CCM gains {}", Controller::list(gain.controllers.clone()));
    let (controllers, no_rival) = (gain.controllers.clone(), gates::no_in_tree_controller_manager(planner));
    let operation = gain.into_operation(&planner.ccm_spec.workload());
    let mut operations = gain_operations(planner, no_rival, &controllers, operation);
    operations.extend(fast_path::await_probes(planner));
    Ok(Step::of(StepName::Handover, summary, operations))
}

pub fn proofs(planner: &Planner, controllers: &BTreeSet<Controller>) -> Vec<Gate> {
    let routed = planner.nodes.iter().filter(|node| !node.network_unavailable).map(|node| node.name.clone());
    let routes = controllers.contains(&Controller::Route).then(|| Gate::RoutesHealthy { nodes: routed.collect() });
    // No provider has ever had these, so the CCM must build them.
    let new = planner.ccm_spec.balancers_to_hand_over().filter(|balancer| {
        !planner.ccm_spec.provider.info().was_in_tree && !balancer.is_excused_by(&planner.spec.waivers)
    });
    let built = new.map(|balancer| Gate::BalancerHasAddress { service: balancer.service.clone() });
    planner.balancers_ensured().into_iter().chain(built).chain(routes).collect()
}

/// What each Service needs first, and then the CCM's own operation.
pub fn gain_operations(
    planner: &Planner,
    precondition: Gate,
    controllers: &BTreeSet<Controller>,
    operation: Operation,
) -> Vec<Operation> {
    let (mut operations, mut side_effects) = (Vec::new(), Vec::new());
    for balancer in planner.ccm_spec.balancers_to_hand_over() {
        let takeover = planner.ccm_spec.provider.take_over(balancer, planner.ccm_spec.minor);
        operations.extend(preparation(&balancer.service, takeover.changes));
        let named =
            |effect: Difference| Difference { field: format!("{}, {}", balancer.service, effect.field), ..effect };
        side_effects.extend(takeover.effects.into_iter().map(named));
    }
    let mut operation = Operation { side_effects, preconditions: vec![precondition], ..operation };
    if planner.ccm_spec.gets(Controller::Service) {
        operation
            .irreversible
            .push("whatever the CCM changes in the cloud: it ensures every load balancer at once".into());
    }
    if controllers.contains(&Controller::CloudNodeLifecycle) {
        operation.preconditions.push(gates::nodes_proven(planner));
        operation.irreversible.push(gates::DELETION.into());
    }
    operations.extend(delegation::operations(planner, StepName::Handover, operation));
    operations
}

/// A pinned address stays pinned: whichever controller has the Service next could lose it otherwise.
pub fn preparation(service: &ObjectRef, changes: Vec<Change>) -> Option<Operation> {
    let reverse = |change: &Change| match change.clone() {
        Change::Annotate { object, key, before, value } => {
            Some(Change::Annotate { object, key, before: value, value: before })
        }
        _ => None,
    };
    let undo: Vec<_> = changes.iter().filter_map(reverse).collect();
    let lasting = changes.iter().filter(|change| reverse(change).is_none());
    let irreversible = lasting.map(|change| format!("this stays, also after a rollback: {change}")).collect();
    (!changes.is_empty()).then(|| Operation {
        pace: Pace::Waves,
        irreversible,
        undo: (!undo.is_empty()).then(|| Stage::new(undo, [])).into_iter().collect(),
        ..Operation::new(service, [Stage::new(changes, [])])
    })
}

pub fn reverse(planner: &mut RollbackPlanner) -> Planned {
    let operations =
        gain::lose(planner, StepName::Handover).into_iter().chain(metadata::of_services(planner)).collect();
    let summary = "The CCM gives up every controller but cloud-node. Nothing manages load balancers until \
        kube-controller-manager has its provider back; they keep carrying traffic";
    Ok(Step::of(StepName::Handover, summary, operations))
}
