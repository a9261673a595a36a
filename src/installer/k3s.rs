//! k3s. It has no in-tree provider, but a CCM of its own that a cloud's must replace.

use serde_json::Value;

use super::detection::{node_has, version_has};
use super::{Handling, Installer, Rewriter, Rollout, rke2};
use crate::flags::CLOUD_PROVIDER;
use crate::flags::extra_args::{self, Form};
use crate::model::FlagEdit;
use crate::syntax::SyntaxError;

pub const K3S: Installer = Installer {
    id: "k3s",
    name: "k3s",
    handling: Handling::Handover(&Rollout {
        config: "/etc/rancher/k3s/config.yaml on each node",
        sample: "cluster-init: true\n",
        control_plane: &["systemctl restart k3s    # on each server, one at a time"],
        workers: &["systemctl restart k3s-agent    # on each agent, one at a time"],
        own_ccm: None,
        replaces_nodes: false,
        has_shell: true,
    }),
    upgrade: &[
        "systemctl restart k3s    # on each server in turn, with the binary of that release; then k3s-agent on each agent",
    ],
    recognises: |snapshot| version_has(snapshot, "+k3s") || node_has(snapshot, "k3s.io/node-args"),
    rewrites,
};

/// Nothing in its config tells it from any other YAML, so it takes `--installer`.
fn rewrites(documents: &mut Vec<Value>, rewriter: &mut Rewriter) -> Result<bool, SyntaxError> {
    let is_chosen = rewriter.goal.installer == Some("k3s");
    let config = documents.first_mut().filter(|config| is_chosen && config.is_object() && config["kind"].is_null());
    let Some(config) = config else { return Ok(false) };
    config["disable-cloud-controller"] = true.into();
    let old = &config["disable"];
    let mut disabled = old.as_array().cloned().unwrap_or_else(|| old.as_str().map(Value::from).into_iter().collect());
    if !disabled.iter().filter_map(Value::as_str).any(|names| names.split(',').any(|name| name == "servicelb")) {
        disabled.push("servicelb".into());
        config["disable"] = disabled.into();
    }
    // k3s stops adding it once its own CCM is off.
    extra_args::edit(config, "kubelet-arg", Form::Words, &[FlagEdit::set(CLOUD_PROVIDER, "external")]);
    rke2::component_args(config, rewriter);
    rewriter
        .note("A Node keeps its providerID k3s://NAME for good. Drain and delete each, so that it registers again.");
    Ok(true)
}
