//! KubeOne. Its hosts have kubeadm's layout, and its next run writes their flags again.

use serde_json::Value;

use super::detection::node_has;
use super::tree::{is_of, set_at};
use super::{Handling, Installer, Rewriter};
use crate::syntax::SyntaxError;

pub const KUBEONE: Installer = Installer {
    id: "kubeone",
    name: "KubeOne",
    handling: Handling::ConfirmedHostEdits("the KubeOneCluster manifest"),
    upgrade: &[
        "kubeone apply -m kubeone.yaml --upgrade-machine-deployments    # with that release in versions.kubernetes; add -t tf.json with Terraform",
    ],
    recognises: |snapshot| node_has(snapshot, "v1.kubeone.io/"),
    rewrites,
};

/// Of a `cloudProvider`, which had a `name` before it had a block for each cloud.
pub fn cloud_of(settings: &Value) -> Option<&str> {
    let mut fields = settings.as_object()?.iter();
    fields.find(|(_, block)| block.is_object()).map(|(name, _)| name.as_str()).or(settings["name"].as_str())
}

fn rewrites(documents: &mut Vec<Value>, rewriter: &mut Rewriter) -> Result<bool, SyntaxError> {
    let mut is_its = false;
    for cluster in documents.iter_mut().filter(|document| is_of(document, "kubeone.", "KubeOneCluster")) {
        is_its = true;
        if cluster["cloudProvider"].get("none").is_some() {
            continue;
        }
        rewriter.learn_cloud(cloud_of(&cluster["cloudProvider"]));
        rewriter.learn_version(&cluster["versions"]["kubernetes"]);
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
        if rewriter.migration_gates().iter().any(|(_, wanted)| wanted.is_some()) {
            rewriter.note(
                "This manifest has no place for the gate of CSI migration. `ccmctl migrate` sets it on the hosts, and \
                 KubeOne keeps it once kube-controller-manager has it on.",
            );
        }
        if rewriter.goal.credentials.is_some() {
            rewriter
                .note("This manifest has no place for the kubelet's credential plugin, so KubeOne may drop its flags.");
        }
    }
    Ok(is_its)
}
