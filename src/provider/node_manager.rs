//! A DaemonSet that initialises each Node from its own machine's metadata, with no credentials.

use k8s_openapi::api::core::v1::{Container, PodSpec};

use super::api_address;
use super::ccm_profile::NodeManager;
use super::ccm_spec::CcmSpec;
use super::names::node_manager_name;
use crate::model::{Controller, Failure, Manifest, StepName};
use crate::workload::pod;
use crate::workload::rbac::{self, Rule};

const RULES: [Rule; 2] =
    [Rule::on("nodes", &["get", "list", "watch", "patch", "update"]), Rule::on("nodes/status", &["patch"])];

pub fn manifests(ccm_spec: &CcmSpec, manager: &NodeManager, step: StepName) -> Result<Vec<Manifest>, Failure> {
    let (name, [of_ccm, own]) = (node_manager_name(ccm_spec.provider), manager.image_names);
    let image = ccm_spec.image()?;
    // A digest is that of the CCM's image alone.
    let tagged = image.split('@').next().unwrap_or_default();
    let has_tag = tagged.rsplit('/').next().is_some_and(|name| name.contains(':'));
    if !image.contains(of_ccm) || (tagged != image && !has_tag) {
        return Err(Failure::new(format!("cannot tell the node manager's image from {image}"))
            .hint(format!("name an image called {of_ccm}, with its tag, and keep {own} beside it")));
    }
    let route_args =
        if ccm_spec.gets(Controller::Route) && step == StepName::Finish { manager.route_args } else { &[] };
    let args = [&["--node-name=$(NODE_NAME)"], manager.args, route_args].concat();
    let container = Container {
        command: Some(vec![manager.command.into()]),
        args: Some(args.into_iter().map(String::from).collect()),
        env: Some(
            [vec![pod::env_from_field("NODE_NAME", "spec.nodeName")], api_address::of_cluster(ccm_spec)].concat(),
        ),
        ..pod::container("cloud-node-manager", tagged.replace(of_ccm, own), ["50m", "50Mi"], None)
    };
    let spec = PodSpec {
        node_selector: Some([("kubernetes.io/os".into(), "linux".into())].into()),
        tolerations: Some(vec![pod::toleration(None)]),
        containers: vec![container],
        ..Default::default()
    };
    let mut manifests = rbac::cluster_wide(&name, &RULES);
    if step >= StepName::StartCcm {
        manifests.push(pod::daemon_set(&name, &ccm_spec.spec.pull_secrets, spec));
    }
    Ok(manifests)
}
