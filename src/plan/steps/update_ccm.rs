//! ccmctl's own CCM gets its new image and config, and its controllers one after another, as in a migration.

use serde_json::Value;

use super::{handover, prove_nodes};
use crate::flags::{CCM_LOCK, CONTROLLERS, Flags, template};
use crate::model::{BalancerAddresses, Change, Controller, FlagEdit, Gate, Kind, Operation, Stage, Step, StepName};
use crate::plan::builders::roles::{self, Access};
use crate::plan::builders::template::{Rollout, changed_keys, roll_out};
use crate::plan::builders::{ccm, gates};
use crate::plan::planner::Planner;
use crate::strategy::{TemplateChange, Update};

/// `--controllers` for the proof of the Nodes. With a node manager there is none: the CCM initialises no Node.
pub fn node_controllers(update: &Update) -> Option<String> {
    let initialises = Flags::of(&update.ccm.args).selects(Controller::CloudNode) && !update.new.has_node_manager();
    initialises.then(|| update.new.profile.name_of(Controller::CloudNode).into())
}

/// All that it has, but `cloud-node-lifecycle`.
pub fn safe_controllers(update: &Update) -> String {
    let (flags, lifecycle) = (Flags::of(&update.ccm.args), Controller::CloudNodeLifecycle);
    let items = flags.controller_items();
    let mut kept: Vec<_> = ccm::without(&items, &[lifecycle].into()).map(String::from).collect();
    // An empty list would mean all of them.
    if (items.contains(&"*") && update.new.profile.has(lifecycle)) || kept.is_empty() {
        kept.push(format!("-{}", update.new.profile.name_of(lifecycle)));
    }
    kept.join(",")
}

/// Only the CCM's own workload has controllers.
fn with_controllers(update: &Update, change: &TemplateChange, controllers: &str) -> Value {
    let edit = (change.workload == update.ccm.workload).then(|| FlagEdit::set(CONTROLLERS, controllers));
    template::with_flags(&update.workloads.staged(change), &update.ccm.container, edit.as_slice())
}

pub fn lease_renewing(update: &Update) -> Gate {
    Gate::LeaseRenewing { lease: Flags::of(&update.ccm.args).lease(CCM_LOCK) }
}

pub fn balancers(planner: &Planner) -> BalancerAddresses {
    planner.balancers_to_prove().into_iter().map(|balancer| (balancer.uid, balancer.ingress)).collect()
}

/// What the Services need before the new release syncs them.
pub fn preparations(update: &Update) -> Vec<Operation> {
    update.preparations().into_iter().filter_map(|(service, changes)| handover::preparation(service, changes)).collect()
}

/// That the CCM's account may do what the new release needs beyond the old.
pub fn access(update: &Update) -> Option<Gate> {
    let (old, mut permissions) = (update.old.permissions(), update.new.permissions());
    permissions.retain(|permission| !old.contains(permission));
    let account = update.ccm.placement.as_ref().filter(|_| !permissions.is_empty())?.account.replace('/', ":");
    Some(Gate::AccessAllowed { user: format!("system:serviceaccount:{account}"), permissions })
}

/// The CCM initialises Nodes, and no Node's addresses change but as planned.
pub fn node_proofs(planner: &Planner, update: &Update) -> Vec<Operation> {
    let proofs = update.nodes().into_iter().map(|node| prove_nodes::operation(planner, node, false));
    proofs.chain([Operation::new("all Nodes", [Stage::new([], [gates::addresses_held(planner)])])]).collect()
}

/// That the controllers which have just started, or been prompted, do their work.
pub fn cloud_proofs(planner: &Planner) -> Vec<Gate> {
    let routed = planner.nodes.iter().filter(|node| !node.network_unavailable).map(|node| node.name.clone());
    let has_routes = Flags::of(&planner.ccm_args).ccm_controllers().contains(&Controller::Route);
    planner
        .balancers_ensured()
        .into_iter()
        .chain(has_routes.then(|| Gate::RoutesHealthy { nodes: routed.collect() }))
        .collect()
}

/// For a CCM that started before this run began to watch.
pub fn resync(planner: &Planner) -> Operation {
    let services = planner.balancers_to_prove().into_iter();
    let stage = Stage::new(
        services.map(|balancer| Change::ResyncBalancer { service: balancer.service }),
        cloud_proofs(planner),
    );
    Operation { undo: vec![Stage::default()], ..Operation::new("load balancers", [stage]) }
}

fn access_in_trial(update: &Update) -> Access {
    if update.new.profile.deletes_nodes_from_the_start { Access::BothWithoutDeletion } else { Access::Both }
}

pub fn forward(planner: &Planner, update: &Update) -> Option<Step> {
    let (workloads, workload) = (&update.workloads, &update.ccm.workload);
    if !workloads.has_change() {
        let operations = update.proves_ccm().then(|| [node_proofs(planner, update), vec![resync(planner)]].concat());
        return Step::of(
            StepName::UpdateCcm,
            "The CCM needs no change. Prove a Node and every load balancer again",
            operations?,
        );
    }
    let rollout = Rollout { workloads, driver: None };
    let roll = |controllers: &str| {
        let changes = workloads.changed().map(|change| {
            roll_out(
                &change.workload,
                &change.before,
                with_controllers(update, change, controllers),
                balancers(planner),
            )
        });
        Stage::new(
            changes,
            workloads.changed().map(|change| rollout.rolled_out(change)).chain([lease_renewing(update)]),
        )
    };
    let (for_nodes, safe, granted) = (node_controllers(update), safe_controllers(update), access_in_trial(update));
    let created = || roles::new_objects(update);
    let puts = created().map(|manifest| rollout.put(manifest.clone(), None));
    let grants = Stage::new(
        roles::change(update, None, granted).into_iter().chain(puts).chain(rollout.stage_secret()),
        access(update),
    );
    let mut first = roll(for_nodes.as_ref().unwrap_or(&safe));
    let started = created().filter(|manifest| manifest.object.kind == Kind::DaemonSet);
    first.gates.extend(started.map(|manifest| Gate::RolledOut { workload: manifest.object.clone(), driver: None }));
    first.gates.extend(for_nodes.is_none().then(|| cloud_proofs(planner)).into_iter().flatten());

    let mut undo = rollout.undo(update.ccm.ready_pods > 0 || update.pending.is_some());
    undo[0].changes.extend(created().rev().map(|manifest| Change::DeleteObject { object: manifest.object.clone() }));
    // The deletion comes back only once the new pods are gone, and before the mark goes.
    undo.insert(1, Stage::new(roles::change(update, Some(granted), Access::Both), []));
    let mut operations = preparations(update);
    operations.push(Operation { undo, ..Operation::new(workload, [grants, first]) });
    operations.extend(node_proofs(planner, update));
    let loss = "whatever the new CCM changes in the cloud: it ensures every load balancer at once";
    if for_nodes.is_some_and(|list| list != safe) {
        let mut second = roll(&safe);
        second.gates.extend(cloud_proofs(planner));
        // The undo of the first rollout follows.
        operations.push(Operation {
            undo: vec![Stage::default()],
            ..Operation::new(format!("{workload} (load balancers)"), [second])
        });
    }
    operations.last_mut()?.irreversible.push(loss.into());
    let summary = "Roll the CCM out without cloud-node-lifecycle, so that it can delete no Node. It proves the Nodes \
                   first, and then the load balancers, which nothing manages until then; they keep carrying traffic";
    let step = Step::of(StepName::UpdateCcm, summary, operations)?;
    Some(Step { notes: Vec::from_iter(changed_keys(&workloads.secret)), ..step })
}

/// With nothing new, it takes an earlier run's update back, or finishes it if that was proven.
pub fn commit(planner: &Planner, update: &Update) -> Option<Operation> {
    let (workloads, safe) = (&update.workloads, safe_controllers(update));
    let rollout = Rollout { workloads, driver: None };
    let mut operation =
        rollout.commit(|change| with_controllers(update, change, &safe), vec![lease_renewing(update)])?;
    let granted = workloads.has_change().then(|| access_in_trial(update));
    operation.stages.push(Stage::new(roles::change(update, granted, Access::New), [gates::nodes_exist(planner)]));
    Some(operation)
}
