use rayon::prelude::*;

use crate::flags::Flags;
use crate::model::{
    CLOUD_LABELS, Change, Controller, Difference, FROM_THE_CLOUD, Gate, Mode, Node, NodeIdentity, Operation, PROVEN_BY,
    Stage, Step, StepName,
};
use crate::plan::builders::{gates, kubelet, metadata};
use crate::plan::planner::{Planned, Planner, RollbackPlanner};

pub const SUMMARY: &str = "Have the CCM initialise each Node: a canary, then waves. No running pod is disturbed";

/// A CCM with the wrong region or credentials looks healthy. Only a Node that it initialises proves otherwise.
pub fn forward(planner: &mut Planner) -> Planned {
    Ok(Step::of(StepName::ProveNodes, SUMMARY, operations(planner, &[])))
}

/// The undo of each ends with `last_undo`.
pub fn operations(planner: &Planner, last_undo: &[Stage]) -> Vec<Operation> {
    let can_delete_nodes = planner.ccm_spec.running_controllers().contains(&Controller::CloudNodeLifecycle);
    let needs_proof = |node: &&&Node| {
        let is_proven = planner.snapshot.ccm().is_some_and(|ccm| node.is_proven_by(&ccm.uid));
        node.is_uninitialized()
            || node.provider_id.is_none()
            || (!is_proven && (!can_delete_nodes || !is_external(node)))
    };
    let mut operations: Vec<_> =
        planner.nodes.par_iter().filter(needs_proof).map(|node| operation(planner, node, true)).collect();
    operations.iter_mut().for_each(|operation| operation.undo.extend_from_slice(last_undo));
    if !operations.is_empty() {
        let stages = vec![Stage::new([], [gates::addresses_held(planner)])];
        operations.push(Operation::new("all Nodes", stages));
    }
    operations
}

fn is_external(node: &Node) -> bool {
    node.kubelet_args.value().is_some_and(|args| Flags::of(args).mode() == Mode::External)
}

/// Only a migration records the proof.
pub fn operation(planner: &Planner, node: &Node, is_recorded: bool) -> Operation {
    let name = || node.name.clone();
    let planned = planner.ccm_spec.predict(node);
    let mut side_effects =
        NodeIdentity { addresses: planner.in_tree_addresses(node), ..node.identity() }.differences(&planned);
    let mut added = planned.labels.clone();
    for key in planner.ccm_spec.provider.labels_from_config(&planner.ccm_spec.conversion.config).as_flattened() {
        added.entry(key.to_string()).or_insert(FROM_THE_CLOUD.into());
    }
    let added = added.iter().filter(|(key, _)| !node.labels.contains_key(*key));
    side_effects.extend(added.map(|(key, value)| Difference::new(&format!("label {key}"), "none", value)));
    let old_addresses = (!is_external(node)).then(|| planner.in_tree_addresses(node));
    let labels =
        CLOUD_LABELS.as_flattened().iter().map(|key| (key.to_string(), node.labels.get(*key).cloned())).collect();
    let untaint = (!node.is_uninitialized()).then(|| Change::Untaint { node: name() });
    let relabel = Change::SetLabels { node: name(), labels, before: Default::default() };
    let as_planned = Gate::NodeAsPlanned { planned, old_addresses, id_pattern: planner.id_pattern() };
    let mark = is_recorded.then(|| Change::MarkProven { node: name(), ccm: planner.ccm_spec.workload() });
    let loss = "the CCM sets the Node's providerID, which can never change again";
    Operation {
        preconditions: vec![Gate::NodeReady { node: name() }],
        stages: vec![
            Stage::new([Change::Taint { node: name() }], [planner.taint_cleared(node), as_planned]),
            Stage::new(planner.after_taint(node).into_iter().chain(mark), []),
        ],
        undo: vec![Stage::new(untaint.into_iter().chain(planner.after_taint(node)).chain([relabel]), [])],
        side_effects,
        irreversible: Vec::from_iter(node.provider_id.is_none().then(|| loss.into())),
        ..kubelet::on_node(planner.snapshot, node, node.subject(), [])
    }
}

pub fn reverse(planner: &mut RollbackPlanner) -> Planned {
    let rollback = planner.rollback;
    let of_node = |node: &Node| {
        let (name, old) = (|| node.name.clone(), rollback.old_node(node));
        let is_tainted = node.is_uninitialized() && !old.is_some_and(Node::is_uninitialized);
        let is_marked =
            node.annotations.get(PROVEN_BY).is_some_and(|uid| !old.is_some_and(|old| old.is_proven_by(uid)));
        let is_cut_off = planner.ccm_spec.provider.cuts_network(planner.ccm_spec.minor)
            && node.network_unavailable
            && old.is_some_and(|old| !old.network_unavailable);
        let changes = [
            is_tainted.then(|| Change::Untaint { node: name() }),
            is_cut_off.then(|| Change::RestoreNetwork { node: name() }),
            is_marked.then(|| Change::UnmarkProven { node: name() }),
        ];
        metadata::on_node(rollback.snapshot, node, changes.into_iter().flatten().collect())
    };
    let operations = rollback.snapshot.nodes.items().iter().filter_map(of_node).collect();
    Ok(Step::of(StepName::ProveNodes, "Take the taint and the record of its proof from each Node", operations))
}
