//! Installers that ccmctl recognises, so that it never edits a host behind their back.

use super::Handling::{Managed, OwnConfig};
use super::Installer;
use crate::flags::{self, CLOUD_CONFIG};
use crate::model::Snapshot;

pub const INSTALLERS: &[Installer] = &[
    Installer { name: "EKS", handling: Managed, recognises: |s| version_has(s, "-eks") },
    Installer { name: "GKE", handling: Managed, recognises: |s| version_has(s, "-gke") },
    Installer { name: "AKS", handling: Managed, recognises: |s| marked(s, "kubernetes.azure.com/cluster") },
    Installer { name: "IKS", handling: Managed, recognises: |s| version_has(s, "IKS") },
    Installer { name: "ACK", handling: Managed, recognises: |s| version_has(s, "-aliyun") },
    Installer { name: "DOKS", handling: Managed, recognises: |s| marked(s, "doks.digitalocean.com/") },
    Installer { name: "OpenShift", handling: Managed, recognises: |s| marked(s, "node.openshift.io/") },
    Installer {
        name: "Talos",
        handling: OwnConfig("the machine configuration"),
        recognises: |s| marked(s, "talos.dev/"),
    },
    Installer { name: "RKE2", handling: OwnConfig("its config.yaml"), recognises: |s| version_has(s, "+rke2") },
    Installer { name: "k3s", handling: OwnConfig("its config.yaml"), recognises: |s| version_has(s, "+k3s") },
    Installer { name: "RKE1", handling: OwnConfig("cluster.yml"), recognises: |s| marked(s, "rke.cattle.io/") },
    Installer { name: "kOps", handling: OwnConfig("the cluster spec"), recognises: |s| marked(s, "kops.k8s.io/") },
    Installer {
        name: "Cluster API",
        handling: OwnConfig("the control plane and its templates"),
        recognises: |s| marked(s, "cluster.x-k8s.io/machine"),
    },
    Installer {
        name: "KubeOne",
        handling: OwnConfig("the KubeOneCluster manifest"),
        recognises: |s| marked(s, "v1.kubeone.io/"),
    },
    Installer { name: "Kubespray", handling: OwnConfig("the inventory's group_vars"), recognises: is_kubespray },
];

fn version_has(snapshot: &Snapshot, mark: &str) -> bool {
    let of_kubelets = snapshot.nodes.items().iter().map(|node| &node.kubelet_version);
    snapshot.version.value().into_iter().chain(of_kubelets).any(|version| version.contains(mark))
}

fn marked(snapshot: &Snapshot, prefix: &str) -> bool {
    let mut keys = snapshot.nodes.items().iter().flat_map(|node| node.labels.keys().chain(node.annotations.keys()));
    keys.any(|key| key.starts_with(prefix))
}

/// It leaves no mark in the API, but its paths are its own.
fn is_kubespray(snapshot: &Snapshot) -> bool {
    let on_host = snapshot
        .hosts
        .values()
        .filter_map(|host| host.value())
        .any(|host| host.files.contains_key("/etc/kubernetes/kubelet.env"));
    on_host
        || flags::instances(snapshot)
            .iter()
            .any(|instance| instance.flags.get(CLOUD_CONFIG) == Some("/etc/kubernetes/cloud_config"))
}
