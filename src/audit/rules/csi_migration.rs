use super::{Check, Context, Findings, Procedure, Rule};
use crate::flags::Instance;
use crate::model::{CORDONED, Component, EditPhase, Minor, Mode, RuleId};

pub const RULE: Rule = Rule {
    id: RuleId::CsiMigration,
    waivable: false,
    consequence: "Volumes fail when a pod next moves, or stay attached for good.",
    reason: "Without a provider, in-tree volumes work only where CSI migration is on. One implementation must attach, \
             mount, unmount and detach a volume, so a kubelet's gate may change only while its Node is drained.",
    procedure: Procedure {
        finds: "A component with CSI migration off. It blocks where the gate is alpha or an installer's to set, \
            and where a migrated Node still has an in-tree attachment.",
        see: &[
            r#"kubectl get csinode "$NODE" -o yaml"#,
            r#"kubectl get node "$NODE" -o jsonpath='{.status.volumesAttached}'"#,
        ],
        fix: "`ccmctl migrate` turns it on, and drains each Node for that. Where the gate is alpha, upgrade \
            first, or pass --keep-in-tree-volumes. Drain a migrated Node that still has an in-tree attachment.",
        waiver: "A volume could be left attached for good.",
    },
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    let strategy = &context.strategy;
    if strategy.is_halfway {
        return halfway(context, findings);
    }
    for instance in context.pending_in(EditPhase::Storage) {
        let (gates, subject) = (strategy.missing_gates(instance).join(" and "), instance.subject());
        let is_alpha = |beta| strategy.minor_of(instance).is_some_and(|minor| minor < beta);
        let beta = strategy.lagging(instance).iter().map(|plugin| plugin.beta).max().filter(|beta| is_alpha(*beta));
        let message = format!("has {gates} off, and would serve no in-tree volume without its provider");
        match (beta, strategy.installer.filter(|_| strategy.rollout.is_some())) {
            _ if gates.is_empty() => findings.action(
                subject,
                format!("is cordoned, with the annotation {CORDONED}"),
                "`ccmctl migrate` uncordons it",
            ),
            (Some(beta), _) => findings.block(
                subject,
                message,
                format!("upgrade to {beta} first, as that gate is alpha here; or pass --keep-in-tree-volumes"),
            ),
            (None, Some(installer)) => {
                let fix = format!(
                    "first have {} turn that on, control plane first, and on drained nodes only",
                    installer.name
                );
                findings.block(subject, message, fix)
            }
            (None, None) => {
                findings.action(subject, message, "`ccmctl migrate` turns it on, and drains each Node for that")
            }
        }
    }
    let is_old = context.snapshot.minor().is_some_and(|minor| minor <= Minor(20));
    if is_old
        && !strategy.plugins.is_empty()
        && context.pending().any(|instance| instance.component == Component::ControllerManager)
    {
        let message = "some releases up to 1.20 detach a migrated volume that is in use when this restarts, as it must";
        findings.warn(Component::ControllerManager, message, "be on your minor's last patch, or on 1.21, first");
    }
    for kubelet in context.of(Component::Kubelet).filter(|_| context.migrating) {
        left_attached(context, kubelet, findings);
    }
}

fn left_attached(context: &Context, kubelet: &Instance, findings: &mut Findings) {
    let Some(node) = context.snapshot.node(kubelet.node) else { return };
    for plugin in
        context.strategy.plugins.iter().filter(|plugin| context.strategy.gates_for(plugin, kubelet).is_empty())
    {
        if let Some(volume) = node.volumes.iter().find(|volume| volume.starts_with(plugin.name)) {
            let message = format!("has CSI migration on, and {volume} is still attached by the in-tree plugin");
            findings.block(
                node.subject(),
                message,
                "drain it, and see that volume detached while the provider can still do that",
            );
        }
    }
}

fn halfway(context: &Context, findings: &mut Findings) {
    const FLAG: &str = "--keep-in-tree-volumes";
    let mut backups = context.snapshot.hosts.values().filter_map(|host| host.value()).flat_map(|host| &host.backups);
    if let Some(installer) = context.strategy.installer.filter(|_| context.strategy.rollout.is_some()) {
        findings.block(
            FLAG,
            format!("{} switches the control plane and the kubelets together", installer.name),
            "leave the flag out",
        );
    } else if backups.any(|backup| backup.phase != EditPhase::Halfway && backup.is_in_effect()) {
        findings.block(
            FLAG,
            "this migration has gone past the halfway state",
            "leave the flag out, or roll back --to prove-nodes first",
        );
    } else if context
        .of(Component::ControllerManager)
        .any(|manager| manager.flags.mode() == Mode::External && !manager.flags.has(crate::flags::VOLUME_PLUGIN))
    {
        findings.block(FLAG, "kube-controller-manager has lost its provider already", "leave the flag out");
    }
}
