//! Kubespray. Its kubelet reads /etc/kubernetes/kubelet.env, which each playbook run writes again.

use serde_json::Value;

use super::marks::runs;
use super::{Handling, Installer, Rewriter};
use crate::flags::extra_args::{self, Form};
use crate::flags::{self, CLOUD_CONFIG};
use crate::model::{Component, Scope, Snapshot};
use crate::syntax::SyntaxError;

pub const KUBESPRAY: Installer = Installer {
    id: "kubespray",
    name: "Kubespray",
    handling: Handling::ConfirmedHostEdits("the inventory's group_vars"),
    recognises,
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

fn rewrites(documents: &mut Vec<Value>, rewriter: &mut Rewriter) -> Result<bool, SyntaxError> {
    let mut is_its = false;
    for variables in documents {
        is_its |= group(variables, rewriter);
    }
    Ok(is_its)
}

/// The variables may be a file of their own, or lie anywhere in an inventory.
fn group(variables: &mut Value, rewriter: &mut Rewriter) -> bool {
    let Some(provider) = variables["cloud_provider"].as_str().map(String::from) else {
        let groups = variables.as_object_mut().into_iter().flat_map(|groups| groups.values_mut());
        return groups.filter(|below| below.is_object()).fold(false, |any, below| group(below, rewriter) | any);
    };
    rewriter.learn_version(&variables["kube_version"]);
    rewriter.provider = Some(provider.clone());
    rewriter.declare_everywhere();
    let gates = extra_args::words(&variables["kube_feature_gates"])
        .into_iter()
        .map(|gate| gate.replacen("--", "--feature-gates=", 1));
    let args: Vec<_> = gates.chain(extra_args::words(&variables["kubelet_custom_flags"])).collect();
    rewriter.declare(Component::Kubelet, ("", &Value::Null), Scope::Template, &args);
    if rewriter.learn_cloud(Some(&provider)) {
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
    for (gate, _) in rewriter.migration_gates().into_iter().filter(|(_, wanted)| wanted.is_some()) {
        extra_args::edit(variables, "kube_feature_gates", Form::Words, &[crate::model::FlagEdit::set(gate, "true")]);
    }
    let custom = extra_args::words(&variables["kubelet_custom_flags"]);
    let csi_migration = std::mem::take(&mut rewriter.goal.csi_migration);
    extra_args::edit(variables, "kubelet_custom_flags", Form::Flags, &rewriter.edits(Component::Kubelet, &custom));
    rewriter.goal.csi_migration = csi_migration;
    rewriter.note_plugin_files();
    true
}
