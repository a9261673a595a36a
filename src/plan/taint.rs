//! The plans of `ccmctl taint` and `ccmctl untaint`.

use super::Planner;
use super::builders::{gates, kubelet};
use super::steps::prove_nodes;
use crate::flags::{self, CCM_LOCK, Flags};
use crate::model::{
    Change, Failure, Gate, MigrationSpec, Node, Operation, Plan, Purpose, Snapshot, Stage, Step, StepName,
};
use crate::provider::{self, CcmSpec};

/// With a CCM, each operation waits for it to clear the taint, and takes the taint back if it does not.
pub fn taint(snapshot: &Snapshot, spec: &MigrationSpec, nodes: &[&Node]) -> Result<Plan, Failure> {
    let ccm = flags::node_initialiser(snapshot);
    let mut operations = match provider::of_cluster(snapshot, spec).filter(|_| ccm.is_some()) {
        Some(provider) => {
            let mut planner = Planner::new(CcmSpec::new(provider, snapshot, spec)?);
            planner.nodes.retain(|node| nodes.binary_search_by_key(&&node.name, |chosen| &chosen.name).is_ok());
            let mut operations: Vec<_> =
                planner.nodes.iter().map(|node| prove_nodes::operation(&planner, node, false)).collect();
            let stages = vec![Stage::new([], [gates::addresses_held(&planner)])];
            operations.extend((!operations.is_empty()).then(|| Operation::new("the selected Nodes", stages)));
            operations
        }
        None => nodes.iter().filter_map(|node| without_prediction(snapshot, node, ccm.is_some())).collect(),
    };
    if let Some((canary, ccm)) = operations.first_mut().zip(ccm) {
        canary.preconditions.push(Gate::LeaseRenewing { lease: Flags::of(&ccm.args).lease(CCM_LOCK) });
    }
    Ok(of_operations(Purpose::Taint, snapshot, operations))
}

/// For a cloud that ccmctl does not know, or with no CCM at all.
fn without_prediction(snapshot: &Snapshot, node: &Node, has_ccm: bool) -> Option<Operation> {
    let (name, is_new) = (|| node.name.clone(), !node.is_uninitialized());
    let cleared = has_ccm.then(|| Gate::TaintCleared { node: name(), poll_seconds: None });
    let kept = Gate::NodeAsPlanned { planned: node.identity(), old_addresses: None, id_pattern: ".".into() };
    (has_ccm || is_new).then(|| Operation {
        stages: vec![Stage::new(
            is_new.then(|| Change::Taint { node: name() }),
            cleared.into_iter().chain((has_ccm && is_new).then_some(kept)),
        )],
        undo: vec![Stage::new(is_new.then(|| Change::Untaint { node: name() }), [])],
        ..kubelet::on_node(snapshot, node, node.subject(), [])
    })
}

pub fn untaint(snapshot: &Snapshot, nodes: &[&Node]) -> Plan {
    let operation =
        |node: &&Node| Operation::new(node.subject(), [Stage::new([Change::Untaint { node: node.name.clone() }], [])]);
    let operations = nodes.iter().filter(|node| node.is_uninitialized()).map(operation).collect();
    of_operations(Purpose::Untaint, snapshot, operations)
}

/// A plan that is no part of a migration.
pub fn of_operations(purpose: Purpose, snapshot: &Snapshot, operations: Vec<Operation>) -> Plan {
    let steps = Step::of(StepName::ProveNodes, "", operations).into_iter().collect();

    Plan {
        purpose,
        cluster: snapshot.cluster.clone(),
        topology: super::topology::of(snapshot, &MigrationSpec::default()),
        steps,
        ..Plan::default()
    }
}
