use super::{Check, Context, Findings, Rule};
use crate::model::{Component, Fact, RuleId};
use crate::release::{VOLUME_PLUGINS, VolumePlugin};
use crate::strategy::has_driver;

pub const RULE: Rule = Rule {
    id: RuleId::CsiDriverMissing,
    waivable: true,
    consequence: "Volumes fail when a pod next moves.",
    reason: "A CCM has no volume code. In-tree volumes work afterwards only through a CSI driver. Mounted volumes \
             keep working without it, so the fault shows only when a pod moves.",
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    let (snapshot, strategy) = (context.snapshot, &context.strategy);
    for plugin in
        VOLUME_PLUGINS.iter().filter(|_| snapshot.csi_drivers.value().is_some() || snapshot.cluster.server.is_none())
    {
        let mut managers = context.of(Component::ControllerManager);
        let stays_in_tree = strategy.is_managed()
            || (strategy.is_halfway && managers.all(|manager| !strategy.gates_for(plugin, manager).is_empty()));
        if !stays_in_tree && snapshot.volume_uses().any(|volume| volume.plugin == plugin.name) {
            check_plugin(context, plugin, findings);
        }
    }
}

fn check_plugin(context: &Context, plugin: &VolumePlugin, findings: &mut Findings) {
    let (snapshot, driver) = (context.snapshot, plugin.csi_driver);
    let is_installed = has_driver(snapshot, plugin);
    let version = snapshot.minor().map(|minor| format!(" ({})", plugin.driver_version(minor))).unwrap_or_default();
    for volume in snapshot.volume_uses().filter(|volume| volume.plugin == plugin.name) {
        if let Some(refusal) = plugin.refusal(&volume.settings) {
            findings.block(&volume.subject, refusal, "replace it with a volume or class that the driver takes");
        } else if !is_installed && snapshot.csi_drivers.value().is_none() {
            let message =
                format!("uses {}, and the files do not show whether its CSI driver {driver} is installed", plugin.name);
            findings.warn(&volume.subject, message, format!("audit the live cluster, or install {driver}{version}"));
        } else if !is_installed {
            let fix = format!("install {driver}{version}, with {}", plugin.driver_config);
            findings.block(
                &volume.subject,
                format!("uses {}, and the CSI driver {driver} is not installed", plugin.name),
                fix,
            );
        }
    }
    if !is_installed {
        return;
    }
    if let Some(Fact::Known { value: false, origin }) = snapshot.csi_switches.get(plugin.name) {
        let fix = format!(
            "set csi-migration to \"true\" in the ConfigMap {origin}, give the driver{version} {}, and restart it",
            plugin.driver_config
        );
        findings.block(plugin.driver(), "has its own migration switch off, and refuses in-tree volumes", fix);
    }
    for node in context.nodes_at_stake().filter(|_| snapshot.csi_nodes.value().is_some()) {
        if !snapshot.csi_node(&node.name).is_some_and(|csi| csi.drivers.iter().any(|name| name == driver)) {
            let fix = "let the driver's DaemonSet run here, or waive this if no such volume can";
            findings.block(node.subject(), format!("the CSI driver {driver} does not run here"), fix);
        }
    }
}
