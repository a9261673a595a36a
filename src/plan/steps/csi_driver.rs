use std::collections::BTreeSet;

use serde_json::json;

use crate::model::{
    Change, ConfigChange, Creator, DRIVER_PROOF, Difference, DriverProof, Gate, INSTALLED_FOR, Kind, Manifest,
    Migration, Node, ObjectRef, Operation, Stage, Step, StepName, Task,
};
use crate::plan::builders::{delegation, metadata, scratch};
use crate::plan::planner::{Planned, Planner, RollbackPlanner};
use crate::provider::{CsiDriver, DriverSpec};
use crate::strategy::DriverWork;
use crate::workload;

/// A driver that fails its proof stays: where CSI migration is on, it may have attached a volume already.
pub fn forward(planner: &mut Planner) -> Planned {
    let work = planner.strategy.driver_work();
    if work.is_empty() {
        return Ok(None);
    }
    let (mut operations, mut notes) = (vec![record("the step's start", Some(DriverProof::Pending))], Vec::new());
    for (driver, work) in work {
        let (with_driver, without): (Vec<&Node>, Vec<_>) =
            planner.snapshot.nodes.items().iter().partition(|node| planner.strategy.expects_driver(node, driver.name));
        let except = without.iter().map(|node| node.name.clone()).collect();
        let registered = Gate::DriverRegistered { driver: driver.name.into(), except };
        if work == DriverWork::Prove {
            let is_seen = planner.snapshot.creator_of(&driver.controller()).is_some();
            let gates = is_seen.then(|| controller_ready(driver)).into_iter().chain([registered]);
            operations.push(Operation::new(driver.plugin.driver(), [Stage::new([], gates)]));
        } else {
            let driver_spec = DriverSpec::new(driver, planner.snapshot, planner.spec)?;
            let (manifests, proof) = (driver_spec.manifests()?, Stage::new([], [controller_ready(driver), registered]));
            notes.extend(driver_spec.notes());
            match work {
                DriverWork::Commit => operations.extend(commit(planner, driver, manifests, proof)),
                _ => operations.push(Operation { afterwards: vec![proof], ..create(planner, driver, manifests) }),
            }
        }
        // Workers first.
        let node = with_driver.into_iter().min_by_key(|node| (!node.ready, planner.snapshot.is_control_plane(node)));
        match node.filter(|_| !planner.spec.choices.no_scratch_volume) {
            Some(node) => operations.push(prove(planner, driver, node)),
            None => {
                notes.push(format!("With no scratch volume, nothing shows that {} can reach the cloud.", driver.name))
            }
        }
    }
    operations.push(record("the step's end", Some(DriverProof::Passed)));
    let summary = "Install the CSI driver, unless it is there, and prove it before any Node is drained";
    Ok(Step::of(StepName::CsiDriver, summary, operations).map(|step| Step { notes, ..step }))
}

/// Those that the step makes a Node pull.
pub fn images(step: &Step) -> BTreeSet<String> {
    let puts = step.operations.iter().flat_map(Operation::changes).filter_map(|change| match change {
        Change::PutObject { manifest, .. } => Some(&manifest.content),
        _ => None,
    });
    puts.flat_map(workload::images).collect()
}

fn record(moment: &str, proof: Option<DriverProof>) -> Operation {
    let (object, value) = (Migration::record(), proof.map(|proof| proof.name().into()));
    let change = Change::Annotate { object, key: DRIVER_PROOF.into(), before: None, value };
    Operation {
        undo: vec![Stage::default()],
        ..Operation::new(format!("record of {moment}"), [Stage::new([change], [])])
    }
}

fn controller_ready(driver: &CsiDriver) -> Gate {
    Gate::DriverControllerReady { workload: driver.controller(), driver: driver.name.into() }
}

fn is_workload(object: &ObjectRef) -> bool {
    matches!(object.kind, Kind::DaemonSet | Kind::Deployment)
}

/// The controller is the last of `manifests`, so nothing can have been attached when the undo runs.
fn create(planner: &Planner, driver: &CsiDriver, manifests: Vec<Manifest>) -> Operation {
    let existing: Vec<_> = planner.snapshot.installed_for(driver.name).collect();
    let is_wanted = |object: &ObjectRef| manifests.iter().any(|manifest| manifest.object == *object);
    let obsolete = existing.iter().filter(|object| is_workload(object) && !is_wanted(object));
    let mut changes: Vec<_> = obsolete.map(|object| Change::DeleteObject { object: (*object).clone() }).collect();
    let mut undo = Vec::new();
    for mut manifest in manifests {
        let (object, exists) = (manifest.object.clone(), existing.contains(&&manifest.object));
        manifest.content["metadata"]["annotations"][INSTALLED_FOR] = driver.name.into();
        manifest.content.sort_all_objects();
        changes.push(Change::PutObject { manifest, before: exists.then(|| json!({})) });
        // Its pods read the Secret only as they start, and may be backing off after an earlier failure.
        changes.extend((exists && is_workload(&object)).then(|| Change::RestartPods { workload: object.clone() }));
        undo.extend(existing.is_empty().then_some(Change::DeleteObject { object }));
    }
    undo.reverse();
    Operation { undo: vec![Stage::new(undo, [])], ..Operation::new(driver.plugin.driver(), [Stage::new(changes, [])]) }
}

/// A Secret is never committed.
fn commit(planner: &Planner, driver: &CsiDriver, manifests: Vec<Manifest>, proof: Stage) -> Vec<Operation> {
    let (secrets, others): (Vec<_>, Vec<_>) = manifests.into_iter().partition(|one| one.object.kind == Kind::Secret);
    let secret = secrets.first().map(|secret| secret.object.clone());
    let puts: Vec<_> = others.into_iter().map(|manifest| Change::PutObject { manifest, before: None }).collect();
    let flags = match planner.spec.config_change {
        ConfigChange::Kept => "",
        _ => ". Give the command the --cloud-config, --set and --from-env flags of this run too",
    };
    let task = Task {
        what: format!("Commit the CSI driver {}, and have it synced{flags}", driver.name),
        edits: puts.iter().filter_map(delegation::shown).collect(),
        commands: vec![delegation::driver_command(planner.spec, driver, secret.as_ref())],
        done_when: vec![Gate::ObjectsExist { objects: vec![driver.plugin.driver(), driver.controller()] }],
        ..Task::default()
    };
    let create = secret.map(|secret| Operation { target: secret.into(), ..create(planner, driver, secrets) });
    let prove = Operation { task: Some(task), ..Operation::new(driver.plugin.driver(), [proof]) };
    create.into_iter().chain([prove]).collect()
}

pub fn prove(planner: &Planner, driver: &CsiDriver, node: &Node) -> Operation {
    // A run that was cut off may have left one.
    let remove = [scratch::remove_native(driver), scratch::await_deletion(driver)];
    Operation {
        undo: vec![scratch::remove_native(driver)],
        side_effects: vec![Difference::new("a small scratch volume", "none", "made in the cloud, and deleted again")],
        ..Operation::new(
            scratch_target(driver),
            [&remove[..], &scratch::write_and_read(planner, node, driver), &remove].concat(),
        )
    }
}

fn scratch_target(driver: &CsiDriver) -> String {
    format!("scratch volume of {}", driver.name)
}

pub fn reverse(planner: &mut RollbackPlanner) -> Planned {
    let (rollback, snapshot) = (planner.rollback, planner.rollback.snapshot);
    let proven = rollback.strategy.drivers.iter().filter(|_| snapshot.csi_proof == Some(DriverProof::Pending));
    let mut operations: Vec<_> =
        proven.map(|driver| Operation::new(scratch_target(driver), [scratch::remove_native(driver)])).collect();
    let unneeded: Vec<_> = rollback.new_drivers().into_iter().filter(|(_, need)| need.is_none()).collect();
    // If this run is cut off and `migrate` follows, that must make the driver whole again.
    operations.extend((!unneeded.is_empty()).then(|| record("the step's start", Some(DriverProof::Pending))));
    for (driver, _) in &unneeded {
        operations.extend(remove(planner, driver));
    }
    operations.extend(snapshot.csi_proof.map(|_| record("the step's end", None)));
    let summary = "Remove the CSI driver that came with the migration, if no volume needs it";
    Ok(Step::of(StepName::CsiDriver, summary, operations))
}

/// The CSIDriver object goes last, as it tells whose the driver is.
fn remove(planner: &RollbackPlanner, driver: &CsiDriver) -> Vec<Operation> {
    let (snapshot, name, object) = (planner.rollback.snapshot, || driver.name.to_string(), driver.plugin.driver());
    let (workloads, mut others): (Vec<_>, Vec<_>) = snapshot.installed_for(driver.name).cloned().partition(is_workload);
    others.sort_by_key(|other| *other == object);
    let delete = |objects: Vec<ObjectRef>| objects.into_iter().map(|object| Change::DeleteObject { object });
    let task = (snapshot.creator_of(&object) == Some(Creator::Generate)).then(|| Task {
        what: format!("Remove the CSI driver {} at its source, and then from the cluster", driver.name),
        done_when: vec![Gate::ObjectsGone { objects: vec![object.clone(), driver.controller()] }],
        ..Task::default()
    });
    let stop = [
        Stage::new(delete(workloads), [Gate::DriverPodsGone { driver: name() }]),
        Stage::new([Change::DeregisterDriver { driver: name() }], []),
    ];
    let unused = Gate::DriverUnused { driver: name(), serves_in_tree: planner.rollback.keeps_csi_migration(driver) };
    let mut operations = vec![
        Operation::new(format!("volumes of {}", driver.name), [Stage::new([], [unused])]),
        Operation { task, ..Operation::new(format!("pods of {}", driver.name), stop) },
    ];
    operations.extend(metadata::labels_of_nodes(planner, driver.plugin.topology_keys));
    operations.extend((!others.is_empty()).then(|| Operation::new(&object, [Stage::new(delete(others), [])])));
    operations
}
