use super::{Check, Context, Findings, Procedure, Rule};
use crate::model::{Component, EditPhase, MigrationSpec, Node, RuleId, Severity, Snapshot, Subject};
use crate::release::{VOLUME_PLUGINS, VolumePlugin};
use crate::strategy::Rollback;

pub const RULE: Rule = Rule {
    id: RuleId::Drain,
    waivable: false,
    consequence: "Data or a pod is lost, or the drain never ends.",
    reason: "CSI migration needs each Node drained. That loses the data in an emptyDir, and a pod that no controller \
             would make again. It cannot end while a budget forbids an eviction, or a pod that stays holds a volume.",
    procedure: Procedure {
        finds: "What a drain would lose without its flag; a pod that stays and holds an in-tree volume. As a \
            warning, a budget that can never allow an eviction, and pods that have no other Node to go to. As \
            a note, each Node that will be drained, and the pods that move.",
        see: &[r#"kubectl get pods -A --field-selector "spec.nodeName=$NODE""#, "kubectl get poddisruptionbudgets -A"],
        fix: "Move the pod yourself, or accept its loss with --delete-emptydir-data or --delete-unmanaged-pods. \
            Stop a DaemonSet pod that holds an in-tree volume. Relax a budget that allows no eviction, or add \
            a replica.",
        waiver: "Each loss has a flag of its own.",
    },
    check: Check::Both(check, check_rollback),
};

/// The operator must learn of the drains before the window, so a driver that is still missing counts as there.
fn check(context: &Context, findings: &mut Findings) {
    let (snapshot, strategy) = (context.snapshot, &context.strategy);
    let is_waived =
        |subject: &str| context.spec.waivers.iter().any(|one| one.covers(RuleId::CsiDriverMissing, &subject.into()));
    let is_used = |plugin: &&VolumePlugin| {
        snapshot.volume_uses().any(|found| found.plugin == plugin.name && !is_waived(&found.subject))
    };
    let used: Vec<_> = VOLUME_PLUGINS.iter().filter(is_used).collect();
    let has_drains = context.migrating && strategy.rollout.is_none() && !strategy.is_halfway;
    for kubelet in context.of(Component::Kubelet).filter(|_| has_drains) {
        let (is_certain, first) = (!strategy.missing_gates(kubelet).is_empty(), findings.list.len());
        if is_certain || used.iter().any(|plugin| !strategy.gates_for(plugin, kubelet).is_empty()) {
            announce(snapshot, kubelet.node, findings);
            check_node(snapshot, context.spec, kubelet.node, findings);
        }
        // The missing driver is the blocker, and --keep-in-tree-volumes is a way around both.
        for finding in findings.list[first..].iter_mut().filter(|_| !is_certain) {
            finding.severity = finding.severity.max(Severity::Warning);
        }
    }
}

fn announce(snapshot: &Snapshot, node: &str, findings: &mut Findings) {
    let moved = snapshot.drains.value().map(|drains| {
        drains.on(node).filter(|found| !found.stays).map(|found| found.pod.to_string()).collect::<Vec<_>>()
    });
    let pods = match moved {
        None => "its pods were not read".into(),
        Some(moved) if moved.is_empty() => "no pod moves".into(),
        Some(moved) => format!("these pods move: {}", moved.join(", ")),
    };
    let message = format!("will be drained to turn CSI migration on, and {pods}");
    findings.add(
        Severity::Info,
        Subject::node(node),
        message,
        "plan the window for it; `ccmctl migrate --dry-run` estimates the time",
    );
}

fn check_rollback(rollback: &Rollback, findings: &mut Findings) {
    let manual = rollback.manual(EditPhase::Storage).into_iter().map(|(node, _)| node.name.as_str());
    for node in rollback.of(EditPhase::Storage, Component::Kubelet).map(|found| found.node).chain(manual) {
        if !rollback.turns_off(Component::Kubelet, node).is_empty() {
            check_node(rollback.snapshot, rollback.spec, node, findings);
        }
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
