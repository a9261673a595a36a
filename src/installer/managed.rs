//! Services whose vendor runs the control plane and the CCM, and replaces the nodes.

use super::detection::{Signs, node_has, server_has, version_has};
use super::{Handling, Installer};
use crate::model::Snapshot;

const fn service(id: &'static str, name: &'static str, recognises: fn(&Signs) -> bool) -> Installer {
    Installer { id, name, handling: Handling::Managed, upgrade: &[], recognises, rewrites: |_, _| Ok(false) }
}

pub static SERVICES: [Installer; 7] = [
    service("eks", "EKS", |s| {
        version_has(s, "-eks") && !is_eks_distro(s) || node_has(s, "eks.amazonaws.com/nodegroup")
    }),
    service("gke", "GKE", |s| version_has(s, "-gke") || node_has(s, "cloud.google.com/gke-nodepool")),
    service("aks", "AKS", |s| node_has(s, "kubernetes.azure.com/cluster") || server_has(s, ".azmk8s.io")),
    service("iks", "IKS", |s| version_has(s, "IKS") || node_has(s, "ibm-cloud.kubernetes.io/worker-pool-id")),
    service("ack", "ACK", |s| version_has(s, "-aliyun") || node_has(s, "node.alibabacloud.com/nodepool-id")),
    service("doks", "DOKS", |s| node_has(s, "doks.digitalocean.com/") || server_has(s, ".k8s.ondigitalocean.com")),
    service("openshift", "OpenShift", |s| node_has(s, "node.openshift.io/")),
];

/// Amazon's builds also run in clusters that their owners install, whose control plane shows.
fn is_eks_distro(snapshot: &Snapshot) -> bool {
    snapshot.nodes.items().iter().any(|node| snapshot.is_control_plane(node))
}
