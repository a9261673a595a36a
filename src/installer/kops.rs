//! kOps. Its nodeup writes every file again at each boot, and it deploys the CCM itself.

use serde_json::{Value, json};

use super::config::{edit_at, is_of, remove_at, set_at};
use super::marks::{node_has, runs};
use super::{Handling, Installer, Rewriter, Rollout};
use crate::model::{Component, KubeletConfig, Minor, Scope, Severity};
use crate::release::VOLUME_PLUGINS;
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
    recognises: |snapshot| node_has(snapshot, "kops.k8s.io/") || runs(snapshot, "kops-controller"),
    rewrites,
};

const GROUP: &str = "kops";
const COMPONENTS: [&str; 6] =
    ["kubeAPIServer", "kubeControllerManager", "kubeScheduler", "kubelet", "masterKubelet", "controlPlaneKubelet"];

fn rewrites(documents: &mut Vec<Value>, rewriter: &mut Rewriter) -> Result<bool, SyntaxError> {
    let mut is_its = false;
    documents.iter().for_each(|document| read(document, rewriter));
    for spec in documents
        .iter_mut()
        .filter(|document| is_of(document, GROUP, "Cluster"))
        .filter_map(|cluster| cluster.get_mut("spec"))
    {
        cluster(spec, rewriter);
    }
    for document in
        documents.iter_mut().filter(|one| is_of(one, GROUP, "Cluster") || is_of(one, GROUP, "InstanceGroup"))
    {
        is_its = true;
        for component in COMPONENTS {
            edit_at(document, &["spec", component], |settings| component_settings(settings, rewriter));
        }
    }
    Ok(is_its)
}

/// `spec.cloudProvider` stays: it names the cloud, and not the kind of provider.
fn cluster(spec: &mut Value, rewriter: &mut Rewriter) {
    rewriter.learn_version(&spec["kubernetesVersion"]);
    rewriter.learn_cloud(spec["cloudProvider"].as_str());
    let is_new = !spec["cloudControllerManager"].is_object();
    if is_new {
        set_at(spec, &["cloudControllerManager"], json!({}));
    }
    match (
        &rewriter.goal.controllers,
        spec.get_mut("cloudControllerManager").filter(|_| is_new || rewriter.goal.is_staged),
    ) {
        (Some(controllers), Some(ccm)) => ccm["controllers"] = json!(controllers),
        (None, Some(ccm)) => _ = remove_at(ccm, &["controllers"]),
        _ => {}
    }
    let plugin = VOLUME_PLUGINS.iter().find(|plugin| Some(plugin.cloud) == rewriter.goal.cloud.as_deref());
    // kOps refuses its CCM on AWS without the driver.
    let driver = match plugin.map(|plugin| plugin.field) {
        Some("awsElasticBlockStore") => Some("awsEBSCSIDriver"),
        Some("gcePersistentDisk") => Some("gcpPDCSIDriver"),
        _ => None,
    };
    driver.into_iter().for_each(|driver| set_at(spec, &["cloudConfig", driver, "enabled"], true.into()));
    for (gate, _) in rewriter.migration_gates().into_iter().filter(|(_, wanted)| wanted.is_some()) {
        for component in ["kubeControllerManager", "kubeScheduler", "kubelet"] {
            set_at(spec, &[component, "featureGates", gate], "true".into());
        }
    }
    rewriter.note("kops-controller knows a Node only by its providerID. A new Node has no role labels until the CCM has set that.");
    rewriter.note("kOps replaces every node. On AWS the new ones are named after their instance IDs.");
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
    for plugin in
        VOLUME_PLUGINS.iter().filter(|plugin| rewriter.goal.cloud.as_deref().is_none_or(|cloud| cloud == plugin.cloud))
    {
        if plugin.field == "awsElasticBlockStore"
            || rewriter.goal.minor.is_some_and(|minor| minor >= plugin.on_by_default)
        {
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
fn read(document: &Value, rewriter: &mut Rewriter) {
    let (spec, is_cluster) = (&document["spec"], is_of(document, GROUP, "Cluster"));
    if !is_cluster && !is_of(document, GROUP, "InstanceGroup") {
        return;
    }
    let minor = spec["kubernetesVersion"].as_str().and_then(|version| version.parse::<Minor>().ok());
    // From 1.24 kOps deploys a CCM unasked. It then picks the flags that each release takes.
    let is_in_tree =
        is_cluster && !spec["cloudControllerManager"].is_object() && minor.is_none_or(|minor| minor < Minor(24));
    rewriter.provider = spec["cloudProvider"].as_str().filter(|_| is_in_tree).map(String::from);
    let components = [Component::ApiServer, Component::ControllerManager, Component::Scheduler]
        .into_iter()
        .chain([Component::Kubelet; 3]);
    for (index, (component, key)) in components
        .zip(COMPONENTS)
        .enumerate()
        .filter(|(index, (_, key))| !spec[key].is_null() || (is_cluster && *index < 4))
    {
        let mut args = KubeletConfig::of("", &spec[key]).args();
        args.extend(spec[key]["cloudProvider"].as_str().map(|name| format!("--cloud-provider={name}")));
        let scope = if is_in_tree && index < 4 { Scope::Template } else { Scope::Part };
        rewriter.declare(component, (key, &spec[key]), scope, &args);
    }
    if spec["iam"]["allowContainerRegistry"] == true && minor.is_none_or(|minor| minor < Minor(27)) {
        rewriter.with_reading(|reading| reading.registries.push(("allowContainerRegistry".into(), None)));
    }
    if spec["cloudConfig"]["awsEBSCSIDriver"]["enabled"] == false {
        let fix = "enable it, and roll the cluster; kOps refuses its CCM without it";
        rewriter.report("csi-driver-missing", Severity::Blocker, "awsEBSCSIDriver", "the EBS CSI driver is off", fix);
    }
    if is_in_tree && spec["kubelet"]["hostnameOverride"].as_str().is_some_and(|name| name.starts_with('@')) {
        let message = "Nodes take their names from the cloud's metadata, and with the CCM kOps names new ones after their instances";
        rewriter.report(
            "node-rename",
            Severity::Warning,
            "hostnameOverride",
            message,
            "remove it, let kOps replace the nodes, and see that nothing relies on their names",
        );
    }
    if is_in_tree && spec["networking"].get("amazonvpc").is_some() {
        let message = "the VPC CNI gives instances their pods' addresses, which the CCM can report as the Nodes' own";
        rewriter.report(
            "node-addresses",
            Severity::Warning,
            "amazonvpc",
            message,
            "see that each kubelet has --node-ip",
        );
    }
}
