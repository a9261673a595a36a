use crate::model::{Operation, Stage, Step, StepName};
use crate::plan::builders::{delegation, gain, gates};
use crate::plan::planner::{Planned, Planner, RollbackPlanner};

/// Only where the CCM has a change left. Otherwise the step is a `check`.
pub fn forward(planner: &mut Planner) -> Planned {
    let Some(mut gain) = gain::gain(planner, StepName::Lifecycle) else { return Ok(None) };
    let gains_deletion = !gain.controllers.is_empty();
    gain.stage.gates.extend(planner.balancers_ensured().into_iter().chain([gates::nodes_exist(planner)]));
    let mut operation = gain.into_operation(&planner.ccm_spec.workload());
    operation.preconditions.push(gates::no_in_tree_controller_manager(planner));
    let summary = if gains_deletion {
        operation.preconditions.push(gates::nodes_proven(planner));
        operation.irreversible.push(gates::DELETION.into());
        "The CCM gains cloud-node-lifecycle, which can delete Nodes"
    } else {
        // It has its controllers either way, so there is nothing better to go back to.
        operation.undo.clear();
        "Restart the CCM without leader migration, and see that it has deleted no Node that is alive"
    };
    Ok(Step::of(StepName::Lifecycle, summary, delegation::operations(planner, StepName::Lifecycle, operation)))
}

pub fn check(planner: &Planner) -> Option<Step> {
    let gates = planner.ccm_works().into_iter().chain([gates::nodes_exist(planner)]);
    let operation = Operation::new(planner.ccm_spec.workload(), [Stage::new([], gates)]);
    let summary = "See that the CCM still works, and has deleted no Node that is alive";
    Step::of(StepName::Lifecycle, summary, vec![operation])
}

pub fn reverse(planner: &mut RollbackPlanner) -> Planned {
    let operations = gain::lose(planner, StepName::Lifecycle).into_iter().collect();
    Ok(Step::of(StepName::Lifecycle, "The CCM loses cloud-node-lifecycle, so that it can delete no Node", operations))
}
