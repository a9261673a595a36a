//! Talos. It has no shell, and renders every flag from the machine configuration.

use serde_json::Value;

use super::detection::node_has;
use super::tree::{edit_at, set_at};
use super::{Handling, Installer, Rewriter, Rollout};
use crate::flags::extra_args::{self, Form};
use crate::flags::{self, CLOUD_PROVIDER};
use crate::model::{Component, FlagEdit};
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
    upgrade: &["talosctl --nodes \"${NODE:?}\" upgrade-k8s --to \"${VERSION:?}\""],
    recognises: |snapshot| {
        node_has(snapshot, "talos.dev/") || snapshot.nodes.items().iter().any(|node| node.os_image.starts_with("Talos"))
    },
    rewrites,
};

/// Whole, or as a patch. Other tools have a `machine` too.
pub fn is_config(document: &Value) -> bool {
    let sections = [
        "/machine/kubelet",
        "/cluster/apiServer",
        "/cluster/controllerManager/extraArgs",
        "/cluster/externalCloudProvider",
    ];
    let has_type = ["init", "controlplane", "worker"].iter().any(|name| document["machine"]["type"] == *name);
    document["kind"].is_null()
        && (has_type || sections.iter().any(|at| document.pointer(at).is_some_and(Value::is_object)))
}

fn rewrites(documents: &mut Vec<Value>, rewriter: &mut Rewriter) -> Result<bool, SyntaxError> {
    let configs: Vec<_> = documents.iter_mut().filter(|document| is_config(document)).collect();
    let has_any = !configs.is_empty();
    configs.into_iter().for_each(|config| machine(config, rewriter));
    Ok(has_any)
}

fn machine(config: &mut Value, rewriter: &mut Rewriter) {
    let tag = config["machine"]["kubelet"]["image"].as_str().and_then(|image| image.rsplit(':').next());
    rewriter.learn_version(&tag.into());
    set_at(config, &["cluster", "externalCloudProvider", "enabled"], true.into());
    // Talos sets the plugin's flags, and the provider, by itself.
    let credentials = rewriter.goal.credentials.take();
    let mut edits = |component, settings: &Value| {
        let mut edits = rewriter.edits_under(Some("external"), component, &extra_args::words(&settings["extraArgs"]));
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
