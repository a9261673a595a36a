//! Gates that several steps have.

use crate::model::Component::ControllerManager;
use crate::model::{Controller, Gate, HostFile, NodeUid, Operation, PlannedAddresses, StepName};
use crate::plan::planner::Planner;

pub const DELETION: &str = "the deletion of a Node that is not Ready and that the CCM cannot find in the cloud";

pub fn nodes_proven(planner: &Planner) -> Gate {
    Gate::NodesProven {
        ccm: planner.ccm_spec.workload(),
        id_pattern: planner.id_pattern(),
        free_to_go: planner.free_to_go.clone(),
        // A CCM that has found a Node's machine once deletes that Node only when the machine is gone.
        may_be_down: planner.ccm_spec.gained_in(Controller::CloudNodeLifecycle) == StepName::Handover,
    }
}

pub fn nodes_exist(planner: &Planner) -> Gate {
    Gate::NodesExist { nodes: planner.nodes.iter().map(|node| NodeUid::of(planner.snapshot, node)).collect() }
}

/// One forgotten standby could win the election months later.
pub fn no_in_tree_controller_manager(planner: &Planner) -> Gate {
    no_rival(planner, false)
}

pub fn no_rival(planner: &Planner, allows_leader_migration: bool) -> Gate {
    let (mut manifests, mut other_hosts) = (Vec::new(), Vec::new());
    for pod in planner.snapshot.control_plane(ControllerManager) {
        let host = planner.host(&pod.node);
        match planner.snapshot.manifest_path(pod) {
            Some(path) => manifests.push(HostFile { host, path: path.clone() }),
            None => other_hosts.extend(planner.snapshot.host(&pod.node).map(|_| host)),
        }
    }
    Gate::NoInTreeControllerManager { manifests, other_hosts, allows_leader_migration }
}

/// `cloud-node` rewrites every Node's addresses as it starts, and an in-tree kubelet repairs them within
/// seconds. A sample would miss that.
pub fn addresses_held(planner: &Planner) -> Gate {
    let nodes = planner.nodes.iter().map(|node| PlannedAddresses {
        node: node.name.clone(),
        before: planner.in_tree_addresses(node),
        after: planner.ccm_spec.predict(node).addresses,
    });
    Gate::AddressesHeld { nodes: nodes.collect() }
}

/// What must hold before kube-controller-manager loses its provider.
pub fn volumes_migrated(planner: &Planner) -> Option<Gate> {
    let strategy = &planner.strategy;
    let open = strategy.plugins.iter().filter(|plugin| {
        !strategy.is_halfway && planner.snapshot.oldest_minor().is_none_or(|minor| minor < plugin.locked)
    });
    let plugins: Vec<_> = open.map(|plugin| plugin.name.into()).collect();
    (!plugins.is_empty()).then(|| Gate::VolumesMigrated { plugins, free_to_go: planner.free_to_go.clone() })
}

/// Finds a Node that has joined since `prove-nodes` before any kube-controller-manager is touched.
pub fn node_check(planner: &Planner) -> Option<Operation> {
    planner.due_in(StepName::Handover).contains(&Controller::CloudNodeLifecycle).then(|| Operation {
        target: "all Nodes".into(),
        preconditions: vec![nodes_proven(planner)],
        ..Operation::default()
    })
}
