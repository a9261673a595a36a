//! RKE1. Flags are arguments of Docker containers, which `rke up` makes anew.

use serde_json::Value;

use super::config::edit_at;
use super::marks::node_has;
use super::{Handling, Installer, Rewriter, Rollout};
use crate::flags::extra_args::{self, Form};
use crate::model::{Component, CredentialSetup};
use crate::syntax::SyntaxError;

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
    recognises: |snapshot| {
        node_has(snapshot, "rke.cattle.io/internal-ip") || node_has(snapshot, "rke.cattle.io/external-ip")
    },
    rewrites,
};

const SERVICES: [(&str, Component); 4] = [
    ("kube-api", Component::ApiServer),
    ("kube-controller", Component::ControllerManager),
    ("scheduler", Component::Scheduler),
    ("kubelet", Component::Kubelet),
];

fn rewrites(documents: &mut Vec<Value>, rewriter: &mut Rewriter) -> Result<bool, SyntaxError> {
    let mut is_its = false;
    for document in documents {
        let under_rancher = "/rancher_kubernetes_engine_config";
        let pointer = if document.pointer(under_rancher).is_some() { under_rancher } else { "" };
        if let Some(config) = document.pointer_mut(pointer).filter(|config| config["cloud_provider"].is_object()) {
            is_its = true;
            cluster(config, rewriter);
        }
    }
    Ok(is_its)
}

fn cluster(config: &mut Value, rewriter: &mut Rewriter) {
    rewriter.learn_version(&config["kubernetes_version"]);
    let provider = &mut config["cloud_provider"];
    let is_block = |key: &str| key.ends_with("CloudProvider");
    let of_block = provider
        .as_object()
        .and_then(|fields| fields.keys().find(|key| is_block(key)))
        .map(|key| key.replace("CloudProvider", ""));
    let name = provider["name"].as_str().map(String::from).filter(|name| !name.starts_with("external")).or(of_block);
    if rewriter.learn_cloud(name.as_deref()) {
        // A provider's block would set the name back.
        provider.as_object_mut().into_iter().for_each(|fields| fields.retain(|key, _| !is_block(key)));
        // Only EC2's in-tree provider chose Nodes' names, and only it has a name of its own for keeping them.
        let keeps_names = name.is_some_and(|name| format!("external-{name}") == "external-aws");
        provider["name"] = if keeps_names { "external-aws" } else { "external" }.into();
        if keeps_names {
            provider["useInstanceMetadataHostname"] = true.into();
            rewriter.note(
                "external-aws needs RKE 1.4.15 or later. With useInstanceMetadataHostname, Nodes keep their EC2 names.",
            );
        }
        rewriter.note(
            "The provider's settings leave this file, and the CCM needs them. Run `ccmctl generate manifests` first, \
             while the hosts still have /etc/kubernetes/cloud-config.",
        );
    }
    for (service, component) in SERVICES {
        edit_at(config, &["services", service], |settings| {
            let edits = rewriter.edits(component, &extra_args::words(&settings["extra_args"]));
            extra_args::edit(settings, "extra_args", Form::Map, &edits);
        });
    }
    if rewriter.goal.credentials.is_some() {
        let bind = Value::from(format!("{0}:{0}", CredentialSetup::HOME));
        edit_at(config, &["services", "kubelet", "extra_binds"], |binds| {
            *binds = binds
                .as_array()
                .into_iter()
                .flatten()
                .filter(|other| **other != bind)
                .chain([&bind])
                .cloned()
                .collect();
        });
        rewriter.note_plugin_files();
    }
}
