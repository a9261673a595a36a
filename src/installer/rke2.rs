//! RKE2. It writes its static pods, and starts its kubelet, from config.yaml at each start.

use serde_json::Value;

use super::detection::{node_has, version_has};
use super::tree::{items_at, remove_at};
use super::{Handling, Installer, Rewriter, Rollout};
use crate::flags::extra_args::{self, Form};
use crate::flags::{COMPONENTS, Flags};
use crate::model::{Component, CredentialSetup, Mode};
use crate::syntax::SyntaxError;

pub const RKE2: Installer = Installer {
    id: "rke2",
    name: "RKE2",
    handling: Handling::Handover(&Rollout {
        config: "/etc/rancher/rke2/config.yaml on each node, or under Rancher the provisioning Cluster",
        sample: "cloud-provider-name: CLOUD\ncloud-provider-config: /etc/rancher/rke2/cloud.conf\n",
        control_plane: &["systemctl restart rke2-server    # on each server, one at a time"],
        workers: &["systemctl restart rke2-agent    # on each agent, one at a time"],
        own_ccm: None,
        replaces_nodes: false,
        has_shell: true,
    }),
    upgrade: &[
        "systemctl restart rke2-server    # on each server in turn, with that release installed; then rke2-agent on each agent",
    ],
    recognises: |snapshot| version_has(snapshot, "+rke2") || node_has(snapshot, "rke2.io/node-args"),
    rewrites,
};

pub const NAME: &str = "cloud-provider-name";

/// Two of its names stand for an external provider, with a chart of its own.
pub fn provider_of(name: &str) -> &str {
    if ["rancher-vsphere", "harvester"].contains(&name) { "external" } else { name }
}

/// Whether a component's own arguments make it external on all of its machines. Rancher's manual does so for AWS,
/// and keeps the provider's name, which names the Nodes. Machines that have only etcd are left aside.
pub fn is_overridden(document: &Value, component: Component) -> bool {
    let sets_it =
        |config: &Value| Flags::of(&extra_args::words(&config[format!("{component}-arg")])).mode() == Mode::External;
    let (rke, roles) =
        (&document["spec"]["rkeConfig"], ["rke.cattle.io/control-plane-role", "rke.cattle.io/worker-role"]);
    let is_covered = |role: &&str| {
        let configs = rke["machineSelectorConfig"].as_array().into_iter().flatten();
        let mut selectors = configs.filter(|item| sets_it(&item["config"])).map(|item| &item["machineLabelSelector"]);
        selectors.any(|selector| selector.is_null() || selector.to_string().contains(role))
    };
    let roles = if component == Component::Kubelet { &roles[..] } else { &roles[..1] };
    sets_it(document) || sets_it(&rke["machineGlobalConfig"]) || roles.iter().all(is_covered)
}

fn rewrites(documents: &mut Vec<Value>, rewriter: &mut Rewriter) -> Result<bool, SyntaxError> {
    let mut is_its = false;
    for document in documents {
        rewriter.learn_version(&document["spec"]["kubernetesVersion"]);
        if [Component::ControllerManager, Component::Kubelet].into_iter().all(|one| is_overridden(document, one)) {
            is_its = true;
            continue;
        }
        is_its |= node(document, rewriter);
        is_its |=
            document.pointer_mut("/spec/rkeConfig/machineGlobalConfig").is_some_and(|config| node(config, rewriter));
        let selectors = items_at(document, "/spec/rkeConfig/machineSelectorConfig");
        for selected in selectors.filter_map(|item| item.get_mut("config")) {
            is_its |= node(selected, rewriter);
        }
    }
    Ok(is_its)
}

fn node(config: &mut Value, rewriter: &mut Rewriter) -> bool {
    let Some(name) = config[NAME].as_str().map(String::from) else { return false };
    if rewriter.learn_cloud(Some(provider_of(&name))) {
        config[NAME] = "external".into();
        remove_at(config, &["cloud-provider-config"]);
        // Plain `external` would leave the built-in CCM on. Agents pass over the key.
        config["disable-cloud-controller"] = true.into();
        if config["node-name"].is_null() {
            rewriter.note(
                "The provider no longer picks the Node's name. Before the restart, set node-name on each node whose \
                 host name differs: a kubelet under another name kills every container.",
            );
        }
    }
    component_args(config, rewriter);
    true
}

/// k3s has the same keys.
pub(super) fn component_args(config: &mut Value, rewriter: &mut Rewriter) {
    // They have keys of their own for the plugin.
    let credentials = rewriter.goal.credentials.take();
    let provider = config[NAME].as_str().is_some_and(|name| provider_of(name) == "external").then_some("external");
    for component in COMPONENTS {
        let key = format!("{component}-arg");
        let mut edits = rewriter.edits_under(provider, component, &extra_args::words(&config[&key]));
        let gate = credentials.as_ref().and_then(|setup| setup.gate).filter(|_| component == Component::Kubelet);
        edits.extend(gate.map(|gate| crate::model::FlagEdit::gates_on([gate])));
        extra_args::edit(config, &key, Form::Words, &edits);
    }
    if credentials.is_some() {
        config[CredentialSetup::CONFIG_FLAG] = CredentialSetup::CONFIG_PATH.into();
        config[CredentialSetup::FOLDER_FLAG] = CredentialSetup::FOLDER.into();
    }
    rewriter.goal.credentials = credentials;
    rewriter.note_plugin_files();
}
