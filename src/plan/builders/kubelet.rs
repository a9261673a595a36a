//! What the operations on Nodes have in common.

use crate::model::{Change, Gate, HostRef, Node, NodeUid, Operation, Pace, Snapshot, Stage, Subject, ZONE_LABELS};

/// Changes a kubelet's files, checks them, restarts it, and proves that.
pub fn restart(
    host: &HostRef,
    changes: Vec<Change>,
    args: &[String],
    proofs: impl IntoIterator<Item = Gate>,
) -> [Stage; 2] {
    let running = Gate::KubeletRunning { host: host.clone(), args: args.into() };
    [
        Stage::new(changes, [Gate::KubeletConfigured { host: host.clone(), args: args.into() }]),
        Stage::new([Change::RestartKubelet { host: host.clone() }], [running].into_iter().chain(proofs)),
    ]
}

pub fn may_restart(node: &Node) -> Vec<Gate> {
    vec![Gate::NodeReady { node: node.name.clone() }, Gate::PodsAdmissible { node: node.name.clone() }]
}

/// A worker goes in a wave, which stays in one zone. The control plane goes one Node at a time.
pub fn on_node(
    snapshot: &Snapshot,
    node: &Node,
    target: Subject,
    stages: impl IntoIterator<Item = Stage>,
) -> Operation {
    let operation = Operation::new(target, stages);
    if snapshot.is_control_plane(node) {
        return operation;
    }
    let (zone, host) = (node.twin_label(ZONE_LABELS).map(String::from), NodeUid::of(snapshot, node).host);
    Operation { pace: Pace::Waves, zone, host, ..operation }
}
