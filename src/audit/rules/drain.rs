use super::{Check, Context, Findings, Rule};
use crate::model::{Component, EditPhase, MigrationSpec, Node, RuleId, Snapshot, Subject};
use crate::strategy::Rollback;

pub const RULE: Rule = Rule {
    id: RuleId::Drain,
    waivable: false,
    consequence: "Data or a pod is lost, or the drain never ends.",
    reason: "CSI migration needs each Node drained. That loses the data in an emptyDir, and a pod that no controller \
             would make again. It cannot end while a budget forbids an eviction, or a pod that stays holds a volume.",
    check: Check::Both(check, check_rollback),
};

fn check(context: &Context, findings: &mut Findings) {
    let kubelets = context.pending_in(EditPhase::Storage).filter(|instance| instance.component == Component::Kubelet);
    for kubelet in kubelets
        .filter(|kubelet| context.strategy.rollout.is_none() && !context.strategy.missing_gates(kubelet).is_empty())
    {
        check_node(context.snapshot, context.spec, kubelet.node, findings);
    }
}

fn check_rollback(rollback: &Rollback, findings: &mut Findings) {
    let manual = rollback.manual(EditPhase::Storage).into_iter().map(|(node, _)| node.name.as_str());
    for node in rollback.of(EditPhase::Storage, Component::Kubelet).map(|found| found.node).chain(manual) {
        check_node(rollback.snapshot, rollback.spec, node, findings);
    }
}

fn check_node(snapshot: &Snapshot, spec: &MigrationSpec, node: &str, findings: &mut Findings) {
    let Some(drains) = snapshot.drains.value() else { return };
    let takes_pods = |other: &Node| {
        other.name != node
            && other.ready
            && !other.unschedulable
            && other.taints.iter().all(|taint| taint.effect == "PreferNoSchedule")
    };
    if drains.on(node).any(|drain_pod| !drain_pod.stays) && !snapshot.nodes.items().iter().any(takes_pods) {
        findings.warn(
            Subject::node(node),
            "every other Node is cordoned, tainted or not Ready, so its pods stay Pending while it is drained",
            "uncordon or add a worker first",
        );
    }
    for drain_pod in drains.on(node) {
        if let Some((loss, flag)) = drain_pod.loss(spec.choices.losses) {
            findings.block(
                &drain_pod.pod,
                format!("must be evicted, and {loss}"),
                format!("move it yourself, or pass {flag}"),
            );
        }
        if drain_pod.stays && drain_pod.has_in_tree_volume {
            findings.block(
                &drain_pod.pod,
                "is not evicted by a drain, so its in-tree volume would never detach",
                "stop it for the migration",
            );
        } else if let Some(impasse) = drains.impasse(drain_pod).filter(|_| !drain_pod.stays) {
            findings.warn(
                &drain_pod.pod,
                format!("the drain will stop at it: {impasse}"),
                "relax the budget, or add replicas, before the run",
            );
        }
    }
}
