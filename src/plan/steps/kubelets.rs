use rayon::prelude::*;

use crate::flags::{Flags, Instance};
use crate::model::{
    AWAITS_PROOF, Address, Change, Component, CredentialSetup, Difference, EditPhase, Failure, Gate, HOSTNAME_LABEL,
    MANUAL_KUBELETS, Node, Operation, Pace, Snapshot, Stage, Step, StepName, same_addresses,
};
use crate::plan::builders::component::file_changes;
use crate::plan::builders::{credentials, installer, kubelet, manual, restore};
use crate::plan::planner::{Planned, Planner, RollbackPlanner};
use crate::provider;
use crate::strategy::Rollback;

pub fn forward(planner: &mut Planner) -> Planned {
    let (manual, own): (Vec<_>, Vec<_>) = planner.nodes.iter().copied().partition(|node| planner.spec.is_manual(node));
    let operation_of = |(index, node)| {
        let kubelet = planner.kubelet(node);
        let is_pending = planner.strategy.is_pending(EditPhase::Provider, &kubelet);
        is_pending.then(|| operation(planner, node, &kubelet, index == 0))
    };
    // Collected first, so that the failure is the first Node's and not the quickest thread's.
    let operations: Vec<_> = own.into_par_iter().enumerate().filter_map(operation_of).collect();
    let mut operations = operations.into_iter().collect::<Result<Vec<_>, _>>()?;
    operations.extend(manual_operations(planner, &manual));
    let summary = "Restart each kubelet as external, with its Node's name pinned: a canary, then waves, \
                   the control plane last. Containers keep running; a container with a readiness probe is not ready until its next probe";
    Ok(Step::of(StepName::Kubelets, with_balancer_effect(planner.snapshot, summary), operations))
}

/// A kubelet that starts reports NotReady until it has seen its runtime (kubernetes#100277).
pub fn with_balancer_effect(snapshot: &Snapshot, summary: &str) -> String {
    const EFFECT: &str = ". A Node can be NotReady for about 10 s, and is out of its load balancers for that long";
    let workers = snapshot.nodes.items().iter().filter(|node| !snapshot.is_control_plane(node));
    match (snapshot.load_balancers.items().is_empty(), workers.count()) {
        (true, _) => summary.into(),
        (false, 0 | 1) => format!("{summary}{EFFECT}. With no second worker, they may have no backend meanwhile"),
        (false, _) => format!("{summary}{EFFECT}"),
    }
}

fn as_planned(planner: &Planner, node: &Node, old_addresses: Option<Vec<Address>>) -> Gate {
    let planned = provider::final_identity(Some(&planner.ccm_spec), node);
    Gate::NodeAsPlanned { planned, old_addresses, id_pattern: planner.id_pattern() }
}

/// Has the CCM initialise the Node again. A CCM that only polls is no quicker for a taint, and a host's timer
/// would not wait for it.
fn retaint(planner: &Planner, node: &Node) -> Option<(Vec<Stage>, Stage)> {
    let name = || node.name.clone();
    let taint =
        Stage::new([Change::Taint { node: name() }], [planner.taint_cleared(node), as_planned(planner, node, None)]);
    let stages = [taint].into_iter().chain(planner.after_taint(node).map(|change| Stage::new([change], [])));
    let undo = Stage::new([Change::Untaint { node: name() }].into_iter().chain(planner.after_taint(node)), []);
    planner.ccm_spec.profile.taint_poll_seconds.is_none().then(|| (stages.collect(), undo))
}

fn operation(planner: &Planner, node: &Node, kubelet: &Instance, is_canary: bool) -> Result<Operation, Failure> {
    let host = planner.host(&node.name);
    let edit = file_changes(planner, EditPhase::Provider, kubelet)?;
    let plugin = credentials::installation(planner, node, kubelet)?;
    let planned = provider::final_identity(Some(&planner.ccm_spec), node);
    // The old kubelet may have had the last word on its addresses. The CCM would correct that only within five minutes.
    let old_addresses = planner.in_tree_addresses(node);
    let addresses_change = !same_addresses(&old_addresses, &planned.addresses);
    let proofs = [
        as_planned(planner, node, addresses_change.then_some(old_addresses)),
        Gate::PodsSurvived { host: host.clone() },
    ];
    let is_someone_elses_edit = edit.undo.is_empty();
    let mut stages: Vec<_> =
        plugin.iter().cloned().chain(kubelet::restart(&host, edit.changes, &edit.args, proofs)).collect();
    let mut undo = kubelet::restart(&host, edit.undo, &edit.before, []).to_vec();
    if let Some((more, back)) = retaint(planner, node).filter(|_| is_canary || addresses_change) {
        stages.extend(more);
        undo.push(back);
    }
    stages.extend(edit.confirm);
    undo.extend(edit.disarm.into_iter().chain(plugin.map(|_| Stage::new([Change::RemovePlugin { host }], []))));
    let loss = "the restart: this run does not edit its files, so it has none to put back";
    Ok(Operation {
        preconditions: kubelet::may_restart(node),
        undo: if is_someone_elses_edit { Vec::new() } else { undo },
        irreversible: Vec::from_iter(is_someone_elses_edit.then(|| loss.into())),
        side_effects: planner.ccm_spec.predict(node).differences(&planned),
        ..kubelet::on_node(planner.snapshot, node, kubelet.subject(), stages)
    })
}

/// Those that the operator has done are proven first, so that a mistake shows before it is made again.
fn manual_operations<'a>(planner: &Planner<'a>, nodes: &[&'a Node]) -> Vec<Operation> {
    let edits = |node| {
        let kubelet = planner.kubelet(node);
        if planner.strategy.is_halfway {
            Vec::new()
        } else {
            planner.strategy.edits(EditPhase::Provider, &kubelet, kubelet.args)
        }
    };
    let (done, open): (Vec<_>, Vec<_>) =
        nodes.iter().map(|node| (*node, edits(*node))).partition(|(_, edits)| edits.is_empty());
    let proof = |(node, _): &(&'a Node, _)| {
        let (taint, undo) = retaint(planner, node).unzip();
        let stages = [Stage::new([], manual::is_alive(node))].into_iter().chain(taint.into_iter().flatten());
        let stages = stages.chain([Stage::new([manual::mark(node, false)], [])]);
        let planned = provider::final_identity(Some(&planner.ccm_spec), node);
        Operation {
            undo: undo.into_iter().collect(),
            side_effects: planner.ccm_spec.predict(node).differences(&planned),
            ..kubelet::on_node(planner.snapshot, node, planner.kubelet(node).subject(), stages)
        }
    };
    let mut operations: Vec<_> =
        done.iter().filter(|(node, _)| node.annotations.contains_key(AWAITS_PROOF)).map(proof).collect();
    if !open.is_empty() {
        let marks = |is_set| vec![Stage::new(open.iter().map(|(node, _)| manual::mark(node, is_set)), [])];
        operations.push(Operation { undo: marks(false), ..Operation::new("manual nodes", marks(true)) });
        operations.push(Operation { task: Some(manual::task(&open)), ..Operation::new(MANUAL_KUBELETS, []) });
        operations.extend(open.iter().map(proof));
    }
    operations
}

pub fn reverse(planner: &mut RollbackPlanner) -> Planned {
    let rollback = planner.rollback;
    let mut operations = Vec::new();
    for restoration in rollback.of(EditPhase::Provider, Component::Kubelet) {
        let Some(node) = rollback.snapshot.node(restoration.node) else { continue };
        let operation = restore::kubelet(planner, node, restoration, None)?;
        operations.push(Operation { side_effects: restored_by_kubelet(rollback, node), ..operation });
    }
    operations.sort_by_key(|operation| operation.pace == Pace::Alone);
    operations.extend(planner.nodes.iter().filter_map(|node| unused_plugin(rollback, node)));
    operations.extend(manual_reversals(planner));
    operations.extend(installer::reversal(planner, Component::Kubelet)?);
    let summary = "Restore each kubelet's files and restart it: a canary, then waves, the control plane \
        last. Containers keep running";
    Ok(Step::of(StepName::Kubelets, with_balancer_effect(rollback.snapshot, summary), operations))
}

/// An operation of its own, as the kubelet's undo would need the plugin again.
fn unused_plugin(rollback: &Rollback, node: &Node) -> Option<Operation> {
    let restored = rollback.of(EditPhase::Provider, Component::Kubelet).find(|found| found.node == node.name);
    let args = restored.map_or(node.kubelet_args.value(), |found| found.args.as_ref().ok())?;
    let is_unused = rollback.snapshot.host(&node.name)?.machine.has_own_plugin
        && !Flags::of(args).has(CredentialSetup::CONFIG_FLAG);
    let stages = vec![Stage::new([Change::RemovePlugin { host: rollback.snapshot.host_ref(node) }], [])];
    is_unused.then(|| Operation { pace: Pace::Waves, ..Operation::new(format!("host/{}", node.name), stages) })
}

fn manual_reversals(planner: &RollbackPlanner) -> Vec<Operation> {
    let nodes = planner.rollback.manual(EditPhase::Provider);
    let marked =
        planner.rollback.snapshot.nodes.items().iter().filter(|node| node.annotations.contains_key(AWAITS_PROOF));
    let marks: Vec<_> = marked.map(|node| manual::mark(node, false)).collect();
    let unmark = (!marks.is_empty()).then(|| Operation::new("manual nodes", [Stage::new(marks, [])]));
    let alive = Stage::new([], nodes.iter().flat_map(|(node, _)| manual::is_alive(node)));
    let edit = (!nodes.is_empty())
        .then(|| Operation { task: Some(manual::task(&nodes)), ..Operation::new(MANUAL_KUBELETS, [alive]) });
    unmark.into_iter().chain(edit).collect()
}

/// What an in-tree kubelet puts back by itself.
fn restored_by_kubelet(rollback: &Rollback, node: &Node) -> Vec<Difference> {
    let Some(old) = rollback.old_node(node) else { return Vec::new() };
    let differences = node.identity().differences(&old.identity()).into_iter();
    differences.filter(|found| found.field == "addresses" || found.field.ends_with(HOSTNAME_LABEL)).collect()
}
