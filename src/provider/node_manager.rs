//! A DaemonSet that initialises each Node from its own machine's metadata, with no credentials.

use serde_json::json;

use super::design::{Design, manifest};
use super::program::NodeManager;
use super::rbac::{self, Rule};
use super::{Provider, workload};
use crate::model::{Failure, Kind, Manifest, ObjectRef, StepName};

const RULES: [Rule; 2] =
    [Rule::on("nodes", &["get", "list", "watch", "patch", "update"]), Rule::on("nodes/status", &["patch"])];

fn name(provider: &dyn Provider) -> String {
    format!("{}-cloud-node-manager", provider.name())
}

pub fn object_names(provider: &dyn Provider) -> [ObjectRef; 4] {
    let name = name(provider);
    [
        Kind::ServiceAccount.in_system(&name),
        Kind::ClusterRole.named(&name),
        Kind::ClusterRoleBinding.named(&name),
        Kind::DaemonSet.in_system(&name),
    ]
}

pub fn manifests(design: &Design, manager: &NodeManager, step: StepName) -> Result<Vec<Manifest>, Failure> {
    let (name, [of_ccm, own]) = (name(design.provider), manager.image_names);
    let image = design.image()?;
    // A digest is that of the CCM's image alone.
    let tagged = image.split('@').next().unwrap_or_default();
    let has_tag = tagged.rsplit('/').next().is_some_and(|name| name.contains(':'));
    if !image.contains(of_ccm) || (tagged != image && !has_tag) {
        return Err(Failure::new(format!("cannot tell the node manager's image from {image}"))
            .hint(format!("name an image called {of_ccm}, with its tag, and keep {own} beside it")));
    }
    let route_args = if design.manages_routes() && step == StepName::Finish { manager.route_args } else { &[] };
    let node_name = json!({"name": "NODE_NAME", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}});
    let container = json!({
        "name": "cloud-node-manager",
        "image": tagged.replace(of_ccm, own),
        "command": [manager.command],
        "args": ([&["--node-name=$(NODE_NAME)"], manager.args, route_args].concat()),
        "env": ([vec![node_name], workload::cluster_api_address(design)].concat()),
        "resources": {"requests": {"cpu": "50m", "memory": "50Mi"}},
        "securityContext": workload::security_context(None),
    });
    let pod = json!({
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "tolerations": [{"operator": "Exists"}],
        "containers": [container],
    });
    let mut manifests = rbac::cluster_wide(&name, &RULES);
    if step >= StepName::StartCcm {
        manifests.push(manifest(Kind::DaemonSet.in_system(&name), workload::daemon_set_of(design, &name, &pod)));
    }
    Ok(manifests)
}
