use super::{Check, Context, Findings, Rule};
use crate::model::Severity;

pub const RULE: Rule = Rule {
    id: "node-labels",
    waivable: true,
    reason: "Pinning a Node's name rewrites its kubernetes.io/hostname label, and a CCM overwrites the zone, \
        region and instance type labels. A restarted kubelet evicts pods whose selector no longer matches, \
        and a volume's affinity cannot be edited.",
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    for (node, outcome) in context.outcomes() {
        for (key, new) in &outcome.labels {
            let Some(old) = node.labels.get(key).filter(|old| *old != new) else { continue };
            findings.add(
                Severity::Action,
                node.subject(),
                format!("its label {key} changes from {old} to {new}"),
                "check workloads that are scaled to zero",
            );
            let uses = context
                .snapshot
                .label_uses()
                .filter(|found| found.key == *key && found.values.contains(old) != found.values.contains(new));
            for found in uses {
                findings.block(
                    &found.subject,
                    format!("selects {key}={old}, which becomes {new}"),
                    "make it accept both values, or select by a label of your own",
                );
            }
        }
    }
}
