//! Talos. It has no shell, and renders every flag from the machine configuration.

use serde_json::Value;

use super::config::{edit_at, set_at};
use super::marks::node_has;
use super::{Handling, Installer, Rewriter, Rollout};
use crate::flags::extra_args::{self, Form};
use crate::flags::{self, CLOUD_PROVIDER};
use crate::model::{Component, FlagEdit, Scope};
use crate::syntax::SyntaxError;

pub const TALOS: Installer = Installer {
    id: "talos",
    name: "Talos",
    handling: Handling::Handover(&Rollout {
        config: "each node's machine configuration",
        sample: include_str!("samples/talos.yaml"),
        control_plane: &["talosctl apply-config --nodes NODE --file controlplane.yaml    # one at a time"],
        workers: &["talosctl apply-config --nodes NODE --file worker.yaml    # one at a time"],
        own_ccm: None,
        replaces_nodes: false,
        has_shell: false,
    }),
    recognises: |snapshot| {
        node_has(snapshot, "talos.dev/") || snapshot.nodes.items().iter().any(|node| node.os_image.starts_with("Talos"))
    },
    rewrites,
};

fn rewrites(documents: &mut Vec<Value>, rewriter: &mut Rewriter) -> Result<bool, SyntaxError> {
    let is_its = |config: &&mut Value| {
        config["kind"].is_null() && (config["machine"].is_object() || config["cluster"]["apiServer"].is_object())
    };
    let configs: Vec<_> = documents.iter_mut().filter(is_its).collect();
    let has_any = !configs.is_empty();
    configs.into_iter().for_each(|config| machine(config, rewriter));
    Ok(has_any)
}

fn machine(config: &mut Value, rewriter: &mut Rewriter) {
    let tag = config["machine"]["kubelet"]["image"].as_str().and_then(|image| image.rsplit(':').next());
    rewriter.learn_version(&tag.into());
    rewriter.provider = (config["cluster"]["externalCloudProvider"]["enabled"] == true).then(|| "external".into());
    for component in Component::WITH_SCHEDULER.into_iter().chain([Component::Kubelet]) {
        let (holder, key) = if component == Component::Kubelet {
            ("machine", "kubelet")
        } else {
            ("cluster", flags::kubeadm::section(component))
        };
        rewriter.declare(
            component,
            (key, &config[holder][key]),
            Scope::Template,
            &extra_args::words(&config[holder][key]["extraArgs"]),
        );
    }
    set_at(config, &["cluster", "externalCloudProvider", "enabled"], true.into());
    // Talos sets the plugin's flags, and the provider, by itself.
    let credentials = rewriter.goal.credentials.take();
    let mut edits = |component, settings: &Value| {
        let mut edits = rewriter.edits(component, &extra_args::words(&settings["extraArgs"]));
        edits.retain(|edit| edit.name() != CLOUD_PROVIDER);
        edits.into_iter().chain([FlagEdit::remove(CLOUD_PROVIDER)]).collect::<Vec<_>>()
    };
    edit_at(config, &["machine", "kubelet"], |kubelet| {
        let edits = edits(Component::Kubelet, kubelet);
        extra_args::edit(kubelet, "extraArgs", Form::Map, &edits);
    });
    if config["machine"]["type"] != "worker" {
        for component in Component::WITH_SCHEDULER {
            let section = flags::kubeadm::section(component);
            let edits = edits(component, &config["cluster"][section]);
            edit_at(config, &["cluster"], |cluster| extra_args::edit_section(cluster, section, Form::Map, &edits));
        }
    }
    if let Some(setup) = &credentials {
        set_at(config, &["machine", "kubelet", "credentialProviderConfig"], setup.config.clone());
        rewriter.note(format!("This needs Talos 1.6 or later, with a system extension that has {}.", setup.program));
    }
    rewriter.goal.credentials = credentials;
}
