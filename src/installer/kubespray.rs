//! Kubespray. Its kubelet reads /etc/kubernetes/kubelet.env, which each playbook run writes again.

use serde_json::Value;

use super::detection::runs;
use super::{Goal, Handling, Installer, Rewriter};
use crate::flags::extra_args::{self, Form};
use crate::flags::{self, CLOUD_CONFIG};
use crate::model::{Component, FlagEdit, Snapshot};
use crate::release;
use crate::syntax::SyntaxError;

pub const KUBESPRAY: Installer = Installer {
    id: "kubespray",
    name: "Kubespray",
    handling: Handling::ConfirmedHostEdits("the inventory's group_vars"),
    upgrade: &[
        "ansible-playbook -b -i \"${INVENTORY:?}\" upgrade-cluster.yml -e \"kube_version=v${VERSION:?}\"    # without the v from Kubespray 2.28",
    ],
    recognises: |signs| recognises(signs),
    rewrites,
};

/// It leaves no mark of its own in the API, but its paths and the names of its add-ons are its own.
fn recognises(snapshot: &Snapshot) -> bool {
    let mut hosts = snapshot.hosts.values().filter_map(|host| host.value());
    let has_its_config = || {
        flags::instances(snapshot).iter().any(|one| one.flags.get(CLOUD_CONFIG) == Some("/etc/kubernetes/cloud_config"))
    };
    let has_its_add_ons =
        snapshot.kubeadm_config.value().is_some() && runs(snapshot, "nodelocaldns") && runs(snapshot, "dns-autoscaler");
    hosts.any(|host| host.files.contains_key("/etc/kubernetes/kubelet.env")) || has_its_add_ons || has_its_config()
}

/// The list that replaces `kube_feature_gates` for a component, unless it is empty.
pub fn gate_variable(component: Component) -> &'static str {
    match component {
        Component::ApiServer => "kube_apiserver_feature_gates",
        Component::ControllerManager => "kube_controller_feature_gates",
        Component::Scheduler => "kube_scheduler_feature_gates",
        Component::Kubelet => "kubelet_feature_gates",
    }
}

/// Other playbooks have a `cloud_provider` too. Only the files around one tell, so the goal must name Kubespray.
fn rewrites(documents: &mut Vec<Value>, rewriter: &mut Rewriter) -> Result<bool, SyntaxError> {
    let is_its = rewriter.goal.installer == Some(KUBESPRAY.id);
    Ok(documents.iter_mut().filter(|_| is_its).fold(false, |any, variables| group(variables, rewriter) | any))
}

/// The variables may be a file of their own, or lie anywhere in an inventory.
fn group(variables: &mut Value, rewriter: &mut Rewriter) -> bool {
    let Value::Object(fields) = variables else { return false };
    let has_groups = fields.values_mut().fold(false, |any, below| group(below, rewriter) | any);
    let is_its = |(name, value): (&String, &Value)| {
        (name.starts_with("kube") && name.contains('_') && !value.is_object())
            || name.ends_with("_extra_args")
            || name == "cloud_provider"
    };
    if !fields.iter().any(is_its) {
        return has_groups;
    }
    rewriter.learn_version(&variables["kube_version"]);
    let provider = variables["cloud_provider"].as_str().map(String::from);
    if rewriter.learn_cloud(provider.as_deref().filter(|name| release::was_in_tree(name))) {
        variables["cloud_provider"] = "external".into();
        variables["external_cloud_provider"] = "manual".into();
        rewriter.note(
            "`manual` keeps Kubespray from deploying a second CCM. v2.27.0 alone refuses it; use v2.27.1 or later.",
        );
        rewriter.note(
            "Before the next playbook run, set kube_override_hostname to its Node's name for each host whose inventory \
             name differs. Otherwise that run renames the Node, which kills its containers.",
        );
    }
    edit_gates(variables, "kube_feature_gates", provider.is_some(), rewriter);
    for component in [Component::ControllerManager, Component::Scheduler, Component::Kubelet, Component::ApiServer] {
        edit_gates(variables, gate_variable(component), false, rewriter);
    }
    // The gates are in the lists above, and the plugin's flags go beside the provider.
    let switched = provider.as_deref().filter(|name| *name == "external" || release::was_in_tree(name));
    let goal = rewriter.goal.clone();
    rewriter.goal.csi_migration = false;
    rewriter.goal.credentials.take_if(|_| provider.is_none() && variables["kubelet_custom_flags"].is_null());
    for (key, component, form) in [
        ("kube_kubeadm_apiserver_extra_args", Component::ApiServer, Form::Map),
        ("kube_kubeadm_controller_extra_args", Component::ControllerManager, Form::Map),
        ("kubelet_custom_flags", Component::Kubelet, Form::Flags),
    ] {
        let edits = rewriter.edits_under(switched, component, &extra_args::words(&variables[key]));
        extra_args::edit(variables, key, form, &edits);
    }
    rewriter.goal = Goal { cloud: rewriter.goal.cloud.take(), ..goal };
    rewriter.note_plugin_files();
    true
}

fn edit_gates(variables: &mut Value, key: &str, may_create: bool, rewriter: &mut Rewriter) {
    let words = extra_args::words(&variables[key]);
    let mut edits = Vec::new();
    for (gate, wanted) in rewriter.migration_gates() {
        match (wanted, flags::Flags::of(&words).switch(gate)) {
            (Some(_), _) if may_create || !words.is_empty() => edits.push(FlagEdit::set(gate, "true")),
            (None, Some(is_on)) if rewriter.may_drop_gate(gate, is_on) => edits.push(FlagEdit::remove(gate)),
            _ => {}
        }
    }
    extra_args::edit(variables, key, Form::Words, &edits);
    // Without the key, a list from elsewhere would count again.
    if !words.is_empty() && variables[key].is_null() {
        variables[key] = Value::Array(Vec::new());
    }
}
