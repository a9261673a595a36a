use super::{Check, Context, Findings, Rollback, Rule};
use crate::model::{Component, FROM_THE_CLOUD, HOSTNAME_LABEL, Layer, PROVEN_BY, Severity, Snapshot};

pub const RULE: Rule = Rule {
    id: "node-labels",
    waivable: true,
    consequence: "Pods and volumes that select the old value no longer fit.",
    reason: "Pinning a Node's name rewrites its kubernetes.io/hostname label, and a CCM overwrites the zone, \
        region and instance type labels. A restarted kubelet evicts pods whose selector no longer matches, \
        and a volume's affinity cannot be edited.",
    check: Check::Both(check, check_rollback),
};

fn check(context: &Context, findings: &mut Findings) {
    for (node, outcome) in context.outcomes() {
        for (key, new) in &outcome.labels {
            let has_changed = new == FROM_THE_CLOUD && node.annotations.contains_key(PROVEN_BY);
            let Some(old) = node.labels.get(key).filter(|old| *old != new && !has_changed) else { continue };
            findings.add(
                Severity::Action,
                node.subject(),
                format!("its label {key} changes from {old} to {new}"),
                "check workloads that are scaled to zero",
            );
            block_selectors(context.snapshot, key, [old, new], findings);
        }
    }
}

/// An in-tree kubelet puts its old hostname label back.
fn check_rollback(rollback: &Rollback, findings: &mut Findings) {
    let kubelets = rollback.of(Layer::Provider, Component::Kubelet);
    for node in kubelets.filter_map(|found| rollback.snapshot.node(found.node)) {
        let old = rollback.old_node(node).and_then(|old| old.labels.get(HOSTNAME_LABEL));
        if let Some((now, old)) = node.labels.get(HOSTNAME_LABEL).zip(old) {
            block_selectors(rollback.snapshot, HOSTNAME_LABEL, [now, old], findings);
        }
    }
}

fn block_selectors(snapshot: &Snapshot, key: &str, [now, then]: [&String; 2], findings: &mut Findings) {
    let uses = snapshot
        .label_uses()
        .filter(|found| found.key == key && found.values.contains(now) != found.values.contains(then));
    for found in uses {
        findings.block(
            &found.subject,
            format!("selects {key}={now}, which becomes {then}"),
            "make it accept both values, or select by a label of your own",
        );
    }
}
