use std::collections::HashMap;

use super::{Check, Context, Findings, Procedure, Rule};
use crate::model::{Component, EditPhase, FROM_THE_CLOUD, HOSTNAME_LABEL, LabelUse, PROVEN_BY, RuleId, Snapshot};
use crate::strategy::Rollback;

pub const RULE: Rule = Rule {
    id: RuleId::NodeLabels,
    waivable: true,
    consequence: "Pods and volumes that select the old value no longer fit.",
    reason: "Pinning a Node's name rewrites its kubernetes.io/hostname label, and a CCM overwrites the zone, \
        region and instance type labels. A restarted kubelet evicts pods whose selector no longer matches, \
        and a volume's affinity cannot be edited.",
    procedure: Procedure {
        finds: "Labels that will change, and pods, volumes, CronJobs or workloads scaled to zero that select them.",
        see: &[
            r#"kubectl get node "$NODE" --show-labels"#,
            "kubectl get persistentvolumes -o 'custom-columns=NAME:.metadata.name,AFFINITY:.spec.nodeAffinity'",
        ],
        fix: "Make each pod template accept the old value and the new value, or select by a label of your own. A \
            PersistentVolume's affinity cannot be edited. First set that volume's reclaim policy to Retain, \
            and check it: with Delete, the next step destroys the disk. Only then stop its pods, delete the \
            claim and the volume, and create both again.",
        waiver: "For a workload or a volume that is no longer needed on that Node. A running pod that no longer \
            fits is stopped.",
    },
    check: Check::Both(check, check_rollback),
};

fn check(context: &Context, findings: &mut Findings) {
    let selectors = Selectors::of(context.snapshot);
    for (node, outcome) in context.outcomes() {
        for (key, new) in &outcome.labels {
            let has_changed = new == FROM_THE_CLOUD && node.annotations.contains_key(PROVEN_BY);
            let Some(old) = node.labels.get(key).filter(|old| *old != new && !has_changed) else { continue };
            findings.action(
                node.subject(),
                format!("its label {key} changes from {old} to {new}"),
                "check workloads that are scaled to zero",
            );
            selectors.block(key, [old, new], findings);
        }
    }
}

/// An in-tree kubelet puts its old hostname label back.
fn check_rollback(rollback: &Rollback, findings: &mut Findings) {
    let (kubelets, selectors) =
        (rollback.of(EditPhase::Provider, Component::Kubelet), Selectors::of(rollback.snapshot));
    for node in kubelets.filter_map(|found| rollback.snapshot.node(found.node)) {
        let old = rollback.old_node(node).and_then(|old| old.labels.get(HOSTNAME_LABEL));
        if let Some((now, old)) = node.labels.get(HOSTNAME_LABEL).zip(old) {
            selectors.block(HOSTNAME_LABEL, [now, old], findings);
        }
    }
}

/// By key and value.
struct Selectors<'a>(HashMap<(&'a str, &'a str), Vec<&'a LabelUse>>);

impl<'a> Selectors<'a> {
    fn of(snapshot: &'a Snapshot) -> Self {
        let mut selectors = HashMap::<_, Vec<_>>::new();
        for found in snapshot.label_uses() {
            for value in &found.values {
                selectors.entry((found.key.as_str(), value.as_str())).or_default().push(found);
            }
        }
        Self(selectors)
    }

    fn block(&self, key: &str, [now, then]: [&String; 2], findings: &mut Findings) {
        let uses = [now, then].into_iter().flat_map(|value| self.0.get(&(key, value.as_str())).into_iter().flatten());
        for found in uses.filter(|found| found.values.contains(now) != found.values.contains(then)) {
            findings.block(
                &found.subject,
                format!("selects {key}={now}, which becomes {then}"),
                "make it accept both values, or select by a label of your own",
            );
        }
    }
}
