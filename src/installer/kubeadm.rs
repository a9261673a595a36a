use super::{Handling, Installer};
use crate::model::{Component, Kind, ObjectRef};

pub const KUBEADM: Installer = Installer {
    name: "kubeadm",
    handling: Handling::HostEdits,
    recognises: |snapshot| snapshot.kubeadm_config.value().is_some(),
};

/// The key in `kubeadm-config` from which `kubeadm upgrade` writes the static pods again.
pub const CONFIG_KEY: &str = "ClusterConfiguration";

pub fn config_map() -> ObjectRef {
    Kind::ConfigMap.in_system("kubeadm-config")
}

/// Where kubeadm writes a component's flags. With host access ccmctl finds the real place instead.
pub fn usual_path(component: Component) -> String {
    match component {
        Component::Kubelet => "/var/lib/kubelet/kubeadm-flags.env".into(),
        _ => format!("/etc/kubernetes/manifests/{component}.yaml"),
    }
}

pub const JOIN_NOTE: &str = "In every join config, user-data and machine image, set the kubelet's cloud-provider to external, \
    drop cloud-config, and keep the Node's name with hostname-override. kubeadm does not store these, and new nodes start from them.";
