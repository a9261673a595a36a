//! kOps. Its nodeup writes every file again at each boot, and it deploys the CCM itself.

use serde_json::{Value, json};

use super::detection::{node_has, runs};
use super::tree::{edit_at, is_of, remove_at, set_at};
use super::{Handling, Installer, Rewriter, Rollout};
use crate::model::{Component, Minor};
use crate::release::{self, VOLUME_PLUGINS};
use crate::syntax::SyntaxError;

const UPDATE: &str = "kops update cluster --yes";

pub const KOPS: Installer = Installer {
    id: "kops",
    name: "kOps",
    handling: Handling::Handover(&Rollout {
        config: "the cluster spec (`kops edit cluster`, with kOps 1.24 or later)",
        sample: include_str!("samples/kops.yaml"),
        // Every release takes the role's old name.
        control_plane: &[UPDATE, "kops rolling-update cluster --instance-group-roles=master --yes"],
        workers: &["kops rolling-update cluster --yes"],
        own_ccm: Some(&[UPDATE]),
        replaces_nodes: true,
        has_shell: true,
    }),
    upgrade: &[
        "kops edit cluster --set \"spec.kubernetesVersion=${VERSION:?}\"    # before kOps 1.25, with KOPS_FEATURE_FLAGS=SpecOverrideFlag",
        "kops update cluster --yes    # from 1.31, `kops reconcile cluster --yes` instead of this and the next",
        "kops rolling-update cluster --yes",
    ],
    recognises: |snapshot| node_has(snapshot, "kops.k8s.io/") || runs(snapshot, "kops-controller"),
    rewrites,
};

pub const GROUP: &str = "kops";
/// Every Cluster has the first four, whether or not its spec does.
pub const COMPONENTS: [(&str, Component); 6] = [
    ("kubeAPIServer", Component::ApiServer),
    ("kubeControllerManager", Component::ControllerManager),
    ("kubeScheduler", Component::Scheduler),
    ("kubelet", Component::Kubelet),
    ("masterKubelet", Component::Kubelet),
    ("controlPlaneKubelet", Component::Kubelet),
];

/// From v1alpha3 it is a mapping with one key.
pub fn cloud_of(spec: &Value) -> Option<&str> {
    spec["cloudProvider"].as_str().or_else(|| Some(spec["cloudProvider"].as_object()?.keys().next()?))
}

pub fn is_in_tree(spec: &Value, minor: Option<Minor>) -> bool {
    !spec["cloudControllerManager"].is_object()
        && cloud_of(spec).is_some_and(|cloud| release::is_in_tree_under_kops(cloud, minor))
}

fn rewrites(documents: &mut Vec<Value>, rewriter: &mut Rewriter) -> Result<bool, SyntaxError> {
    let mut is_its = false;
    let clusters = documents.iter_mut().filter(|document| is_of(document, GROUP, "Cluster"));
    for spec in clusters.filter_map(|cluster| cluster.get_mut("spec")) {
        cluster(spec, rewriter);
    }
    let has_components = |one: &Value| is_of(one, GROUP, "Cluster") || is_of(one, GROUP, "InstanceGroup");
    for document in documents.iter_mut().filter(|one| has_components(one)) {
        is_its = true;
        for (component, _) in COMPONENTS {
            edit_at(document, &["spec", component], |settings| component_settings(settings, rewriter));
        }
    }
    Ok(is_its)
}

/// `spec.cloudProvider` stays: it names the cloud, and not the kind of provider.
fn cluster(spec: &mut Value, rewriter: &mut Rewriter) {
    rewriter.learn_version(&spec["kubernetesVersion"]);
    rewriter.learn_cloud(cloud_of(spec));
    // A CCM that kOps deploys unasked has all its controllers already.
    let is_new = is_in_tree(spec, spec["kubernetesVersion"].as_str().and_then(|version| version.parse().ok()));
    if is_new {
        set_at(spec, &["cloudControllerManager"], json!({}));
    }
    let ccm = spec.get_mut("cloudControllerManager").filter(|_| is_new || rewriter.goal.is_staged);
    match (&rewriter.goal.controllers, ccm) {
        (Some(controllers), Some(ccm)) => ccm["controllers"] = json!(controllers),
        (None, Some(ccm)) => _ = remove_at(ccm, &["controllers"]),
        _ => {}
    }
    let plugin = VOLUME_PLUGINS.iter().find(|plugin| Some(plugin.cloud) == rewriter.goal.cloud.as_deref());
    // kOps refuses its CCM on AWS without the driver.
    let driver = match plugin.map(|plugin| (plugin.field, plugin.cloud)) {
        Some(("awsElasticBlockStore", cloud)) => Some(("awsEBSCSIDriver", cloud, "ebsCSIDriver")),
        Some(("gcePersistentDisk", cloud)) => Some(("gcpPDCSIDriver", cloud, "pdCSIDriver")),
        _ => None,
    };
    match driver {
        Some((_, cloud, key)) if spec["cloudProvider"].is_object() => {
            set_at(spec, &["cloudProvider", cloud, key, "enabled"], true.into())
        }
        Some((key, ..)) => set_at(spec, &["cloudConfig", key, "enabled"], true.into()),
        None => {}
    }
    for (gate, _) in rewriter.migration_gates().into_iter().filter(|(_, wanted)| wanted.is_some()) {
        for component in ["kubeControllerManager", "kubeScheduler", "kubelet"] {
            set_at(spec, &[component, "featureGates", gate], "true".into());
        }
    }
    rewriter.note("kops-controller knows a Node only by its providerID. A new Node has no role labels until the CCM has set that.");
    rewriter.note("kOps replaces every node. On AWS the new Nodes are named after their instance IDs.");
    if rewriter.goal.controllers.is_some() {
        rewriter.note(
            "kOps starts the CCM before it rolls the control plane, so the CCM gets its controllers in stages. \
             `ccmctl migrate` says when the next is due.",
        );
    }
    if rewriter.goal.credentials.is_some() {
        rewriter
            .note("kOps installs the credential plugin by itself, on AWS from Kubernetes 1.27 and on GCE from 1.29.");
    }
}

/// With the EBS driver on, kOps sets that migration's gate itself. Since it replaces nodes, none flips under a volume.
fn component_settings(settings: &mut Value, rewriter: &mut Rewriter) {
    for plugin in rewriter.volume_plugins() {
        let is_on_by_default = rewriter.goal.minor.is_some_and(|minor| minor >= plugin.on_by_default);
        if plugin.field == "awsElasticBlockStore" || is_on_by_default {
            remove_at(settings, &["featureGates", plugin.gate]);
        }
    }
    if rewriter.learn_cloud(settings["cloudProvider"].as_str()) {
        remove_at(settings, &["cloudProvider"]);
    }
    // `@aws` and its like have nodeup ask for the name that the in-tree provider used.
    if settings["hostnameOverride"].as_str().is_some_and(|name| name.starts_with('@')) {
        rewriter.note("A kubelet has a hostnameOverride. From kOps 1.23 on, check that new Nodes register under a name that the CCM finds.");
    }
}
