//! RKE1. Flags are arguments of Docker containers, which `rke up` makes anew.

use core::net::IpAddr;

use serde_json::Value;

use super::detection::node_has;
use super::tree::edit_at;
use super::{Handling, Installer, Rewriter, Rollout};
use crate::flags::extra_args::{self, Form};
use crate::flags::pod::items;
use crate::model::{Component, CredentialSetup, Version};
use crate::release;
use crate::syntax::{SyntaxError, template};

pub const RKE1: Installer = Installer {
    id: "rke1",
    name: "RKE1",
    handling: Handling::Handover(&Rollout {
        config: "cluster.yml",
        sample: "nodes: []\ncloud_provider:\n  name: CLOUD\n  CLOUDCloudProvider: {}\n",
        control_plane: &["rke up"],
        workers: &["rke up"],
        own_ccm: None,
        replaces_nodes: false,
        has_shell: true,
    }),
    upgrade: &["rke up    # with that release in kubernetes_version"],
    recognises: |snapshot| {
        node_has(snapshot, "rke.cattle.io/internal-ip") || node_has(snapshot, "rke.cattle.io/external-ip")
    },
    rewrites,
};

pub const SERVICES: [(&str, Component); 4] = [
    ("kube-api", Component::ApiServer),
    ("kube-controller", Component::ControllerManager),
    ("scheduler", Component::Scheduler),
    ("kubelet", Component::Kubelet),
];

const RENAME_NOTE: &str = "Before `rke up`, see that each node's hostname_override, or under Rancher its --node-name, is \
    the name that its Node has now. A kubelet under another name kills every container.";

/// Where a document has RKE's settings. Other tools have a `cloud_provider` too, so one that was not given by name
/// needs a second sign.
pub fn config_path(document: &Value, is_named: bool) -> Option<&'static str> {
    const UNDER_RANCHER: &str = "/rancher_kubernetes_engine_config";
    let has_services = SERVICES.iter().any(|(name, _)| document["services"][name]["extra_args"].is_object());
    let has_block =
        document["cloud_provider"].as_object().is_some_and(|it| it.keys().any(|key| key.ends_with("CloudProvider")));
    let has_sign = is_named
        || has_block
        || ["nodes", "services", "kubernetes_version"].iter().any(|key| document.get(key).is_some());
    let is_config = (document["cloud_provider"].is_object() && has_sign) || has_services;
    document.pointer(UNDER_RANCHER).map(|_| UNDER_RANCHER).or(is_config.then_some(""))
}

/// Of a `cloud_provider`. A name beats a provider's block, but for AWS's, which sets the name.
pub fn provider_of(settings: &Value) -> Option<&str> {
    let mut blocks = settings.as_object()?.iter().filter(|(_, block)| block.is_object());
    let of_block = blocks.find_map(|(key, _)| key.strip_suffix("CloudProvider"));
    let name = settings["name"].as_str().filter(|name| !name.is_empty());
    let provider = of_block.filter(|cloud| release::has_own_mode_in_rke(cloud)).or(name).or(of_block)?;
    Some(if provider.starts_with("external") || provider == "harvester" { "external" } else { provider })
}

fn rewrites(documents: &mut Vec<Value>, rewriter: &mut Rewriter) -> Result<bool, SyntaxError> {
    let mut is_its = false;
    for document in documents {
        let config = config_path(document, true).and_then(|path| document.pointer_mut(path));
        if let Some(config) = config.filter(|config| config["cloud_provider"].is_object()) {
            is_its = true;
            cluster(config, rewriter)?;
        }
    }
    Ok(is_its)
}

/// With `useInstanceMetadataHostname`, RKE leaves the kubelet's name to rke-tools, which asks the cloud for it only
/// from v0.1.95. These are the first releases that pin such a one.
pub fn can_ask_for_names(version: Version) -> bool {
    match version.minor.0 {
        25 => version.patch >= Some(14),
        26 => version.patch >= Some(9),
        minor => minor > 26,
    }
}

/// Or a variable, which may be one.
pub fn is_ec2_name(name: &str) -> bool {
    (name.contains('.') && (name.starts_with("ip-") || name.starts_with("i-"))) || template::has_placeholder(name)
}

/// The key whose value RKE passes as `--hostname-override`.
pub fn name_key(node: &Value) -> &'static str {
    let has_override = node["hostname_override"].as_str().is_some_and(|name| !name.is_empty());
    if has_override { "hostname_override" } else { "address" }
}

fn keep_server_names(config: &Value, rewriter: &mut Rewriter) -> Result<(), SyntaxError> {
    let mut names = items(&config["nodes"]).iter().filter_map(|node| node[name_key(node)].as_str());
    if let Some(address) = names.find_map(|name| name.parse::<IpAddr>().ok()) {
        return Err(SyntaxError::new(format!(
            "the Node of {address} would be renamed after that address. Set its hostname_override to the Node's name"
        )));
    }
    rewriter.note(RENAME_NOTE);
    Ok(())
}

fn keep_ec2_names(config: &mut Value, rewriter: &mut Rewriter) -> Result<(), SyntaxError> {
    rewriter.note("external-aws needs RKE 1.4.15 or later.");
    let written = config["kubernetes_version"].as_str().and_then(|version| version.parse().ok());
    if written.or(rewriter.goal.minor.map(Version::from)).is_none_or(can_ask_for_names) {
        config["cloud_provider"]["useInstanceMetadataHostname"] = true.into();
        rewriter.note(
            "With useInstanceMetadataHostname, Nodes keep their EC2 names, from Kubernetes 1.25.14 and 1.26.9. Under \
             Rancher, take that key out if nodes were registered with --node-name.",
        );
        return Ok(());
    }
    if items(&config["nodes"]).iter().any(|node| !node["hostname_override"].as_str().is_some_and(is_ec2_name)) {
        return Err(SyntaxError::new(
            "a node's hostname_override is not its EC2 name, so its Node would be renamed. Set it to the Node's name, \
             or first upgrade to Kubernetes 1.25.14, 1.26.9 or later",
        ));
    }
    rewriter.note(RENAME_NOTE);
    Ok(())
}

fn cluster(config: &mut Value, rewriter: &mut Rewriter) -> Result<(), SyntaxError> {
    rewriter.learn_version(&config["kubernetes_version"]);
    let provider = &mut config["cloud_provider"];
    let name = provider_of(provider).map(String::from);
    if rewriter.learn_cloud(name.as_deref()) {
        // A provider's block would set the name back.
        provider.as_object_mut().into_iter().for_each(|fields| fields.retain(|key, _| !key.ends_with("CloudProvider")));
        let has_own_mode = name.as_deref().is_some_and(release::has_own_mode_in_rke);
        provider["name"] = if has_own_mode { "external-aws" } else { "external" }.into();
        if has_own_mode {
            keep_ec2_names(config, rewriter)?;
        } else if name.as_deref().is_some_and(release::names_nodes) {
            keep_server_names(config, rewriter)?;
        }
        rewriter.note(
            "The provider's settings leave this file, and the CCM needs them. Save the output of \
             `ccmctl generate manifests --stage finish` first, while the hosts still have /etc/kubernetes/cloud-config.",
        );
    }
    for (service, component) in SERVICES {
        edit_at(config, &["services", service], |settings| {
            let edits = rewriter.edits_under(name.as_deref(), component, &extra_args::words(&settings["extra_args"]));
            extra_args::edit(settings, "extra_args", Form::Map, &edits);
        });
    }
    if rewriter.goal.credentials.is_some() {
        let bind = Value::from(format!("{0}:{0}", CredentialSetup::HOME));
        edit_at(config, &["services", "kubelet", "extra_binds"], |binds| {
            *binds = items(binds).iter().filter(|other| **other != bind).chain([&bind]).cloned().collect();
        });
        rewriter.note_plugin_files();
    }
    Ok(())
}
