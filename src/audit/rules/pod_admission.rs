use std::collections::BTreeSet;

use super::{Check, Context, Findings, Procedure, Rule};
use crate::model::{AffinityMismatch, Component, DeviceUse, EditPhase, RuleId, Snapshot};
use crate::release;
use crate::strategy::Rollback;

pub const RULE: Rule = Rule {
    id: RuleId::PodAdmission,
    waivable: false,
    consequence: "The kubelet fails that pod when it restarts, and stops its containers.",
    reason: "A pod keeps running when its Node loses a label that it selects. But a kubelet that restarts admits \
        every pod again, and rejects that pod.",
    procedure: Procedure {
        finds: "A running pod that selects a label that its Node has lost, where the kubelet is to restart.",
        see: &[
            r#"kubectl -n "$NAMESPACE" get pod "$POD" -o jsonpath='{.spec.nodeSelector} {.spec.affinity.nodeAffinity}'"#,
            r#"kubectl get node "$NODE" --show-labels"#,
        ],
        fix: "Give the Node that label back, or evict the pod yourself at a time that suits you.",
        waiver: "The kubelet's restart would stop the pod.",
    },
    check: Check::Both(
        |context, findings| check_labels(context.snapshot, || restarted_by_migration(context), findings),
        |rollback, findings| check_labels(rollback.snapshot, || restarted_by_rollback(rollback), findings),
    ),
};

pub const DEVICES: Rule = Rule {
    id: RuleId::PodDevices,
    waivable: true,
    consequence: "The kubelet can fail that pod when it restarts, and stop its containers.",
    reason: "Some releases of the kubelet admit their pods again before the device plugins have registered, and reject pods that have a device, such as a GPU. A canary without devices does not show that.",
    procedure: Procedure {
        finds: "A running pod with a device, such as a GPU, under a kubelet that can reject it when it restarts: \
            1.25.10 to 1.25.13, 1.26.5 to 1.26.8 and 1.27.2 to 1.27.5, and for an init container's device, \
            later ones too.",
        see: &[
            r#"kubectl -n "$NAMESPACE" get pod "$POD" -o jsonpath='{.spec.containers[*].resources.limits} {.spec.initContainers[*].resources.limits}'"#,
        ],
        fix: "Evict the pod yourself before the run, or first move the kubelet to a patch that is not affected.",
        waiver: "If no device plugin gives that resource, or if you accept that the pod may be stopped.",
    },
    check: Check::Both(
        |context, findings| check_devices(context.snapshot, || restarted_by_migration(context), findings),
        |rollback, findings| check_devices(rollback.snapshot, || restarted_by_rollback(rollback), findings),
    ),
};

fn restarted_by_migration<'a>(context: &Context<'a>) -> BTreeSet<&'a str> {
    let are_replaced = context.strategy.installer.is_some_and(|installer| installer.replaces_nodes(context.snapshot));
    let pending = EditPhase::ALL.into_iter().filter(|_| !are_replaced).flat_map(|phase| context.pending_in(phase));
    pending.filter(|instance| instance.component == Component::Kubelet).map(|kubelet| kubelet.node).collect()
}

fn restarted_by_rollback<'a>(rollback: &Rollback<'a>) -> BTreeSet<&'a str> {
    let own = rollback.restorations.iter().filter(|found| found.component == Component::Kubelet);
    let manual =
        EditPhase::ALL.into_iter().flat_map(|phase| rollback.manual(phase)).map(|(node, _)| node.name.as_str());
    own.map(|found| found.node).chain(manual).collect()
}

fn check_labels<'a>(snapshot: &Snapshot, restarted: impl FnOnce() -> BTreeSet<&'a str>, findings: &mut Findings) {
    let Some(pods) = snapshot.pods.value().filter(|pods| !pods.mismatches.is_empty()) else { return };
    let restarted = restarted();
    for AffinityMismatch { node, pod, requirement } in &pods.mismatches {
        if restarted.contains(node.as_str()) && snapshot.node(node).is_some_and(|node| node.ready) {
            findings.block(
                pod,
                format!("runs on {node}, which no longer matches its {requirement}"),
                "give the Node that label back, or evict the pod yourself",
            );
        }
    }
}

fn check_devices<'a>(snapshot: &Snapshot, restarted: impl FnOnce() -> BTreeSet<&'a str>, findings: &mut Findings) {
    let Some(pods) = snapshot.pods.value().filter(|pods| !pods.device_uses.is_empty()) else { return };
    let restarted = restarted();
    for DeviceUse { node, pod, resource, is_of_init_container } in &pods.device_uses {
        let node = snapshot.node(node).filter(|node| restarted.contains(node.name.as_str()));
        if let Some(node) =
            node.filter(|node| release::rejects_device_pods(&node.kubelet_version, *is_of_init_container))
        {
            findings.block(
                pod,
                format!(
                    "has {resource}, and the kubelet {} of {} can reject such a pod",
                    node.kubelet_version, node.name
                ),
                "evict it yourself first; or, if no device plugin gives that resource, waive this",
            );
        }
    }
}
