//! KubeOne. Its hosts have kubeadm's layout, and its next run writes their flags again.

use serde_json::Value;

use super::config::{is_of, set_at};
use super::marks::node_has;
use super::{Handling, Installer, Rewriter};
use crate::model::{Component, Scope};
use crate::syntax::SyntaxError;

pub const KUBEONE: Installer = Installer {
    id: "kubeone",
    name: "KubeOne",
    handling: Handling::ConfirmedHostEdits("the KubeOneCluster manifest"),
    recognises: |snapshot| node_has(snapshot, "v1.kubeone.io/"),
    rewrites,
};

fn rewrites(documents: &mut Vec<Value>, rewriter: &mut Rewriter) -> Result<bool, SyntaxError> {
    let mut is_its = false;
    for cluster in documents.iter_mut().filter(|document| is_of(document, "kubeone.", "KubeOneCluster")) {
        is_its = true;
        if cluster["cloudProvider"].get("none").is_some() {
            continue;
        }
        let settings = &cluster["cloudProvider"];
        let cloud = settings
            .as_object()
            .into_iter()
            .flatten()
            .find(|(_, block)| block.is_object())
            .map(|(name, _)| name.clone());
        rewriter.provider = if settings["external"] == true {
            Some("external".into())
        } else {
            cloud.or(settings["name"].as_str().map(String::from))
        };
        rewriter.learn_cloud(rewriter.provider.clone().as_deref());
        rewriter.learn_version(&cluster["versions"]["kubernetes"]);
        rewriter.declare_everywhere();
        rewriter.declare(Component::Kubelet, ("", &Value::Null), Scope::Template, &[]);
        rewriter.with_reading(|reading| reading.cloud_config = settings.get("cloudConfig").cloned());
        set_at(cluster, &["cloudProvider", "external"], true.into());
        rewriter.note(
            "Do not run `kubeone apply` until `ccmctl migrate` is done. It then deploys a CCM of its own: see that it \
             replaces ccmctl's DaemonSet, and delete that if both are there.",
        );
        rewriter
            .note("Workers of machine-controller come back from their MachineDeployment, so set external there too.");
        let has_driver_config = crate::release::VOLUME_PLUGINS
            .iter()
            .any(|plugin| plugin.switch.is_some() && cluster["cloudProvider"].get(plugin.cloud).is_some());
        if has_driver_config && cluster["cloudProvider"]["csiConfig"].is_null() {
            rewriter.note("KubeOne needs cloudProvider.csiConfig here. `ccmctl generate cloud-conf --csi` writes it.");
        }
        if rewriter.goal.credentials.is_some() {
            rewriter
                .note("This manifest has no place for the kubelet's credential plugin, so KubeOne may drop its flags.");
        }
    }
    Ok(is_its)
}
