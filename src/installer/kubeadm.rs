//! kubeadm, whose documents other installers embed too.

use serde_json::Value;

use super::tree::{edit_at, is_of};
use super::{Handling, Installer, Rewriter};
use crate::flags::extra_args::{self, Form};
use crate::flags::{self, Flags, HOSTNAME_OVERRIDE};
use crate::model::{Component, Kind, Minor, ObjectRef};
use crate::syntax::SyntaxError;

pub const KUBEADM: Installer = Installer {
    id: "kubeadm",
    name: "kubeadm",
    handling: Handling::HostEdits,
    upgrade: &[
        "kubeadm upgrade apply \"v${VERSION:?}\"    # on the first control-plane node, with that release of kubeadm",
        "kubeadm upgrade node    # on each other node; then drain each node, and upgrade its kubelet",
    ],
    recognises: |snapshot| snapshot.kubeadm_config.value().is_some(),
    rewrites,
};

/// The key in `kubeadm-config` from which `kubeadm upgrade` writes the static pods again.
pub const CONFIG_KEY: &str = "ClusterConfiguration";

pub fn config_map() -> ObjectRef {
    Kind::ConfigMap.in_system("kubeadm-config")
}

/// The ConfigMaps that hold the config of the kubelets and of kube-proxy, each with its key. Before 1.24 the name of
/// the first ends in the minor.
pub fn component_configs(minor: Option<Minor>) -> Vec<(ObjectRef, &'static str)> {
    let versioned = minor.map(|minor| (format!("kubelet-config-{minor}"), "kubelet"));
    let names =
        [("kubelet-config".into(), "kubelet"), ("kube-proxy".into(), "config.conf")].into_iter().chain(versioned);
    names.map(|(name, key): (String, _)| (Kind::ConfigMap.in_system(&name), key)).collect()
}

/// Where kubeadm writes a component's flags. With host access ccmctl finds the real place instead.
pub fn usual_path(component: Component) -> String {
    match component {
        Component::Kubelet => "/var/lib/kubelet/kubeadm-flags.env".into(),
        _ => format!("/etc/kubernetes/manifests/{component}.yaml"),
    }
}

pub const JOIN_NOTE: &str = "In every join config, user-data and machine image, set the kubelet's cloud-provider to external, \
    drop cloud-config, and keep the Node's name with hostname-override. kubeadm does not store these, and new nodes start from them. \
    `ccmctl generate installer --from FILE` shows the change; given --context, it adds this cluster's gates and registry plugin.";

pub const GROUP: &str = "kubeadm.k8s.io/";

fn rewrites(documents: &mut Vec<Value>, rewriter: &mut Rewriter) -> Result<bool, SyntaxError> {
    let mut is_its = false;
    for document in documents.iter() {
        learn(document, rewriter);
    }
    for document in documents {
        let form = flags::kubeadm::form(document);
        if is_of(document, GROUP, "ClusterConfiguration") {
            control_plane(document, form, rewriter);
        } else if is_of(document, GROUP, "InitConfiguration") || is_of(document, GROUP, "JoinConfiguration") {
            kubelet(document, form, rewriter);
            rewriter.note_plugin_files();
        } else if is_of(document, "kubelet.config.k8s.io/", "KubeletConfiguration") {
            rewriter.edit_gate_map(document, None);
        } else if !super::host_files::rewrite_manifest(document, rewriter)? {
            continue;
        }
        is_its = true;
    }
    Ok(is_its)
}

pub(super) fn learn(config: &Value, rewriter: &mut Rewriter) {
    rewriter.learn_version(&config["kubernetesVersion"]);
    for args in [&config["controllerManager"]["extraArgs"], &config["nodeRegistration"]["kubeletExtraArgs"]] {
        rewriter.learn_cloud(Flags::of(&extra_args::words(args)).get(flags::CLOUD_PROVIDER));
    }
}

/// Rewrites a ClusterConfiguration.
pub(super) fn control_plane(config: &mut Value, form: Form, rewriter: &mut Rewriter) {
    for component in Component::WITH_SCHEDULER {
        let section = flags::kubeadm::section(component);
        let args = flags::kubeadm::with_defaults(extra_args::words(&config[section]["extraArgs"]));
        extra_args::edit_section(config, section, form, &rewriter.edits(component, &args));
    }
}

/// Rewrites an InitConfiguration or a JoinConfiguration.
pub(super) fn kubelet(config: &mut Value, form: Form, rewriter: &mut Rewriter) {
    edit_at(config, &["nodeRegistration"], |node| {
        let args = extra_args::words(&node["kubeletExtraArgs"]);
        let flags = Flags::of(&args);
        if flags.is_in_tree() && node["name"].is_null() && !flags.has(HOSTNAME_OVERRIDE) {
            rewriter.note(
                "A new Node will be named after its host, and no longer by the provider. If the CCM cannot find \
                 the machine by that name, set nodeRegistration.name, or the kubelet's provider-id.",
            );
        }
        extra_args::edit(node, "kubeletExtraArgs", form, &rewriter.edits(Component::Kubelet, &args));
    });
}
