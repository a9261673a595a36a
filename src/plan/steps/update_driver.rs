//! A CSI driver gets its new images and config, and is proven with a scratch volume.

use super::{csi_driver, delegated_update};
use crate::model::{BalancerAddresses, Gate, Manifest, Node, Operation, Stage, Step, StepName, Task};
use crate::plan::builders::scratch;
use crate::plan::builders::template::{Rollout, changed_keys, roll_out};
use crate::plan::planner::Planner;
use crate::provider::CsiDriver;
use crate::strategy::{DriverUpdate, Update};

fn own(update: &DriverUpdate) -> Option<Rollout<'_>> {
    Some(Rollout { workloads: update.workloads.as_ref().filter(|_| update.is_own())?, driver: Some(update.driver) })
}

/// Workers first.
fn nodes_with<'a>(planner: &Planner<'a>, driver: &CsiDriver) -> Vec<&'a Node> {
    planner.nodes.iter().copied().filter(|node| planner.snapshot.lists_driver(&node.name, driver.name)).collect()
}

/// On every Node that has it now.
fn registered(planner: &Planner, driver: &CsiDriver) -> Gate {
    let snapshot = planner.snapshot;
    let without =
        snapshot.nodes.items().iter().filter(|node| !snapshot.lists_driver(&node.name, driver.name) || !node.ready);
    Gate::DriverRegistered { driver: driver.name.into(), except: without.map(|node| node.name.clone()).collect() }
}

fn scratch_node<'a>(planner: &Planner<'a>, driver: &CsiDriver) -> Option<&'a Node> {
    let mut nodes = nodes_with(planner, driver).into_iter().filter(|_| !planner.spec.choices.no_scratch_volume);
    nodes.find(|node| node.ready && node.os != "windows")
}

/// After an upgrade of Kubernetes an in-tree volume is tried too, as the new release passes it to the driver.
fn proofs(planner: &Planner, driver: &CsiDriver) -> Vec<Operation> {
    let Some(node) = scratch_node(planner, driver) else { return Vec::new() };
    let is_migrated = planner.strategy.gates_for(driver.plugin, &planner.kubelet(node)).is_empty();
    let in_tree = scratch::mount_on(planner, node, driver.plugin)
        .filter(|_| is_migrated && planner.spec.upgrade.is_some())
        .map(|mount| {
            let remove = scratch::remove(&[driver.plugin]);
            Operation {
                undo: vec![remove.clone()],
                ..Operation::new(format!("scratch volume of {}", driver.plugin.name), [remove.clone(), mount, remove])
            }
        });
    [csi_driver::prove(planner, driver, node)].into_iter().chain(in_tree).collect()
}

fn unproven(planner: &Planner, driver: &CsiDriver) -> Option<String> {
    scratch_node(planner, driver)
        .is_none()
        .then(|| format!("With no scratch volume, nothing shows that {} can reach the cloud.", driver.name))
}

/// As a merge patch.
fn removal(switches: &Manifest) -> Manifest {
    let mut removal = switches.clone();
    removal.content["data"]
        .as_object_mut()
        .into_iter()
        .flatten()
        .for_each(|(_, value)| *value = serde_json::Value::Null);
    removal
}

pub fn forward(planner: &Planner, update: &Update) -> Option<Step> {
    let (mut operations, mut notes) = (Vec::new(), Vec::new());
    for driver in &update.drivers {
        let Some(rollout) = own(driver).filter(|rollout| rollout.workloads.has_change()) else { continue };
        let workloads = rollout.workloads;
        let first = driver
            .switches
            .iter()
            .map(|switches| rollout.put(switches.clone(), Some(serde_json::json!({}))))
            .chain(rollout.stage_secret());
        let changes = workloads.changed().map(|change| {
            roll_out(&change.workload, &change.before, workloads.staged(change), BalancerAddresses::new())
        });
        let gates =
            workloads.changed().map(|change| rollout.rolled_out(change)).chain([registered(planner, driver.driver)]);
        let mut undo = rollout.undo(true);
        // The old pods read them as they start.
        undo[0].changes.splice(
            0..0,
            driver.switches.iter().map(|switches| rollout.put(removal(switches), Some(switches.content.clone()))),
        );
        operations.push(Operation {
            undo,
            ..Operation::new(driver.driver.plugin.driver(), [Stage::new(first.chain(changes), gates)])
        });
        operations.extend(proofs(planner, driver.driver));
        notes.extend(changed_keys(&workloads.secret).into_iter().chain(unproven(planner, driver.driver)));
    }
    let summary = "Roll the CSI driver out, and prove it. Mounted volumes keep working, and no Node is drained";
    Step::of(StepName::UpdateDriver, summary, operations).map(|step| Step { notes, ..step })
}

pub fn commit(update: &Update) -> impl Iterator<Item = Operation> {
    let rollouts = update.drivers.iter().filter_map(own);
    rollouts.filter_map(|rollout| rollout.commit(|change| rollout.workloads.staged(change), Vec::new()))
}

/// For the drivers that this run has not changed: the operator's tasks, the proofs, and the notes.
pub fn others(planner: &Planner, update: &Update) -> (Vec<Operation>, Vec<String>) {
    let (mut operations, mut notes) = (Vec::new(), Vec::new());
    for one in &update.drivers {
        let driver = one.driver;
        notes.extend(one.notes.iter().cloned());
        if own(one).is_some_and(|rollout| rollout.workloads.has_change()) {
            continue;
        }
        notes.extend((!one.is_own() && update.has_new_config()).then(|| {
            format!(
                "{} is not ccmctl's to change. If it has the same settings or credentials, give it the new ones \
                 yourself.",
                driver.name
            )
        }));
        let changes = one
            .workloads
            .iter()
            .flat_map(|workloads| &workloads.templates)
            .filter(|change| change.before != change.after);
        let changes: Vec<_> = changes.filter(|_| one.is_delegated).collect();
        operations.extend((!changes.is_empty()).then(|| {
            let task = Task {
                what: format!(
                    "Make this change in the CSI driver {} at its source, and have it rolled out",
                    driver.name
                ),
                edits: changes.iter().filter_map(|change| delegated_update::shown(change, &change.after)).collect(),
                done_when: delegated_update::images_declared(changes.iter().copied()),
                ..Task::default()
            };
            Operation { task: Some(task), ..Operation::new(format!("source of {}", driver.name), []) }
        }));
        let is_named = one.is_delegated && !planner.spec.csi_images.is_empty();
        if planner.spec.upgrade.is_some() || is_named || !changes.is_empty() {
            let templates = one.workloads.iter().flat_map(|workloads| &workloads.templates);
            let running = templates
                .map(|change| Gate::RolledOut { workload: change.workload.clone(), driver: Some(driver.name.into()) });
            let running = running.filter(|_| planner.free_to_go.is_empty()).chain([registered(planner, driver)]);
            operations.push(Operation::new(driver.plugin.driver(), [Stage::new([], running)]));
            operations.extend(proofs(planner, driver));
            notes.extend(unproven(planner, driver));
        }
    }
    (operations, notes)
}
