use super::{Check, Context, Findings, Rule};
use crate::release::VOLUME_PLUGINS;
use std::collections::BTreeSet;

pub const RULE: Rule = Rule {
    id: "csi-driver-missing",
    waivable: true,
    reason: "A CCM has no volume code. In-tree volumes work afterwards only through a CSI driver. Mounted ones \
        keep working without it, so the fault shows only when a pod moves.",
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    let snapshot = context.snapshot;
    let Some(drivers) = snapshot.csi_drivers.value() else { return };
    for plugin in &VOLUME_PLUGINS {
        let driver = plugin.csi_driver.to_string();
        let uses: Vec<_> = snapshot
            .in_tree_volumes()
            .chain(snapshot.storage_classes.items())
            .filter(|volume| volume.plugin == plugin.name)
            .collect();
        if !drivers.contains(&driver) {
            for volume in uses {
                findings.block(
                    &volume.subject,
                    format!("uses {}, and the CSI driver {driver} is not installed", plugin.name),
                    "install the driver",
                );
            }
        } else if !uses.is_empty() && snapshot.csi_nodes.value().is_some() {
            let served: BTreeSet<_> = snapshot
                .csi_nodes
                .items()
                .iter()
                .filter(|node| node.drivers.contains(&driver))
                .map(|node| &node.name)
                .collect();
            for node in context.nodes_at_stake().filter(|node| !served.contains(&node.name)) {
                findings.block(
                    node.subject(),
                    format!("the CSI driver {driver} does not run here"),
                    "let the driver's DaemonSet run here, or waive this if no such volume can",
                );
            }
        }
    }
}
