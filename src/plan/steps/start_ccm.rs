use crate::model::{
    Change, Controller, Failure, Kind, Manifest, Migration, NEW_CCM, Operation, Stage, Step, StepName, UNPROVEN,
};
use crate::plan::builders::ccm::{ccm_released, mark_unproven, own_objects, settle};
use crate::plan::builders::{delegation, gain, gates, metadata};
use crate::plan::planner::{Planned, Planner, RollbackPlanner};

pub fn forward(planner: &mut Planner) -> Planned {
    let workload = planner.ccm_spec.workload();
    let mut operation = match planner.snapshot.ccm() {
        None => create(planner)?,
        // It was committed when an earlier run asked for it.
        Some(ccm) if ccm.unproven_since.as_deref() == Some(NEW_CCM) => committed(planner, Vec::new()),
        Some(_) => {
            let Some(gain) = gain::gain(planner, StepName::StartCcm) else { return Ok(None) };
            gain.into_operation(&workload)
        }
    };
    operation.stages[0].gates.push(gates::addresses_held(planner));
    if planner.ccm_spec.profile.deletes_nodes_from_the_start {
        operation.stages[0].gates.push(gates::nodes_exist(planner));
        operation.irreversible.push(gates::DELETION.into());
    }
    let summary = "Start the CCM with cloud-node, the one controller that kube-controller-manager never runs";
    Ok(Step::of(StepName::StartCcm, summary, delegation::operations(planner, StepName::StartCcm, operation)))
}

fn create(planner: &Planner) -> Result<Operation, Failure> {
    let workload = planner.ccm_spec.workload();
    let mut manifests = planner.ccm_spec.manifests(StepName::StartCcm)?;
    if planner.is_ccm_delegated() {
        manifests.retain(|manifest| manifest.object.kind != Kind::Secret);
        return Ok(committed(planner, manifests));
    }
    manifests.retain(|manifest| manifest.object.kind == Kind::DaemonSet);
    let delete: Vec<_> =
        manifests.iter().map(|manifest| Change::DeleteObject { object: manifest.object.clone() }).collect();
    // The CCM comes last, so that a run that is cut off never leaves it without its node manager.
    let create = manifests.into_iter().rev().map(|mut manifest| {
        if manifest.object == workload {
            manifest.content["metadata"]["annotations"][UNPROVEN] = NEW_CCM.into();
            manifest.content.sort_all_objects();
        }
        Change::PutObject { manifest, before: None }
    });
    let gone = ccm_released(&planner.ccm_spec, &planner.nodes, &[Controller::CloudNode].into());
    let stages = [Stage::new(create, planner.ccm_works()), settle(&workload, NEW_CCM)];
    Ok(Operation { undo: vec![Stage::new(delete, [gone])], ..Operation::new(&workload, stages) })
}

fn committed(planner: &Planner, manifests: Vec<Manifest>) -> Operation {
    let puts = manifests.into_iter().map(|manifest| Change::PutObject { manifest, before: None });
    let changes = puts.chain([mark_unproven(&Migration::record(), NEW_CCM)]);
    let stages = vec![Stage::new(changes, planner.ccm_works()), settle(&Migration::record(), NEW_CCM)];
    Operation::new(planner.ccm_spec.workload(), stages)
}

/// Labels are restored afterwards, as a running `cloud-node` would write them again.
pub fn reverse(planner: &mut RollbackPlanner) -> Planned {
    let rollback = planner.rollback;
    let mut operations = Vec::new();
    let ours = own_objects(rollback);
    if rollback.old_ccm().is_some() {
        operations.extend(gain::lose(planner, StepName::StartCcm));
    } else if rollback.snapshot.ccm().is_none_or(|ccm| ours.contains(&ccm.workload)) && !ours.is_empty() {
        // With the workload gone already, its processes may not be.
        let workload = planner.ccm_spec.workload();
        let daemon_sets = ours.into_iter().filter(|object| object.kind == Kind::DaemonSet);
        let delete = daemon_sets.map(|object| Change::DeleteObject { object });
        let gone = ccm_released(&planner.ccm_spec, &planner.nodes, &Controller::ALL.into());
        operations.push(Operation {
            preconditions: planner.no_external_newcomer().into_iter().collect(),
            ..Operation::new(&workload, [Stage::new(delete, [gone])])
        });
    }
    if rollback.strategy.is_ccm_delegated
        && rollback.old_ccm().is_none()
        && rollback.snapshot.ccm().is_some_and(|ccm| !ccm.is_preflight())
    {
        let task = Some(delegation::task(&rollback.strategy, &planner.ccm_spec, None, &[], Vec::new()));
        let stages = vec![Stage::new([], [ccm_released(&planner.ccm_spec, &planner.nodes, &Controller::ALL.into())])];
        operations.push(Operation { task, ..Operation::new(planner.ccm_spec.workload(), stages) });
    }
    operations.extend(metadata::of_nodes(planner));
    Ok(Step::of(StepName::StartCcm, "Stop the CCM, then give each Node its old labels and annotations", operations))
}
