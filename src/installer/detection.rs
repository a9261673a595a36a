//! What installers leave on a cluster. A providerID names the cloud, and never the installer.

use crate::model::Snapshot;

pub fn version_has(snapshot: &Snapshot, sign: &str) -> bool {
    let of_kubelets = snapshot.nodes.items().iter().map(|node| &node.kubelet_version);
    snapshot.version.value().into_iter().chain(of_kubelets).any(|version| version.contains(sign))
}

/// Whether a label or annotation of some Node starts like this.
pub fn node_has(snapshot: &Snapshot, prefix: &str) -> bool {
    let mut keys = snapshot.nodes.items().iter().flat_map(|node| node.labels.keys().chain(node.annotations.keys()));
    keys.any(|key| key.starts_with(prefix))
}

pub fn server_has(snapshot: &Snapshot, sign: &str) -> bool {
    snapshot.cluster.server.as_ref().is_some_and(|server| server.contains(sign))
}

pub fn runs(snapshot: &Snapshot, workload: &str) -> bool {
    snapshot.system_workloads.contains(workload)
}
