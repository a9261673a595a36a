use super::{Check, Context, Findings, Procedure, Rule};
use crate::flags::{self, Flags};
use crate::installer::kubeadm;
use crate::model::{Component, RuleId, Severity};

pub const RULE: Rule = Rule {
    id: RuleId::InstallerDrift,
    waivable: true,
    consequence: "The installer's next run takes the change back.",
    reason: "kubeadm upgrade writes the static pods again from kubeadm-config. Cloud flags that are left there \
        come back, and an in-tree kube-controller-manager then runs beside the CCM.",
    procedure: Procedure {
        finds: "Cloud flags in `kubeadm-config`, or in a static pod and not there; an installer that writes the \
            hosts' flags.",
        see: &["kubectl -n kube-system get configmap kubeadm-config -o yaml"],
        fix: "`ccmctl migrate` changes kubeadm-config with each component. With another installer, change its \
            config and edit no host.",
        waiver: "If you never run kubeadm upgrade or kubeadm join on this cluster.",
    },
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    hand_edits(context, findings);
    let stale = Component::WITH_SCHEDULER
        .into_iter()
        .filter(|component| context.migrating && context.strategy.is_stored_pending(*component));
    let stale: Vec<_> = stale.map(Component::program).collect();
    if !stale.is_empty() {
        let message =
            format!("has the old cloud flags for {}, which `kubeadm upgrade` would write back", stale.join(" and "));
        findings.action(
            kubeadm::config_map(),
            message,
            "`ccmctl migrate` changes it with each component, and each node's own flags too",
        );
    }
}
/// Edits on a host that the installer knows nothing of.
fn hand_edits(context: &Context, findings: &mut Findings) {
    let (strategy, is_in_tree) = (&context.strategy, context.all().any(|instance| instance.flags.is_in_tree()));
    if let Some((installer, rollout)) = strategy.installer.zip(strategy.rollout).filter(|_| is_in_tree) {
        let ccm = if rollout.own_ccm.is_some() { ". It deploys the CCM too, so add no second one" } else { "" };
        let fix = format!("change {}, and edit no host", rollout.config);
        findings.add(
            Severity::Info,
            format!("installer/{}", installer.id),
            format!("{} writes the hosts' flags{ccm}", installer.name),
            fix,
        );
    }
    let Some(config) = context.snapshot.kubeadm_config.value() else { return };
    let args = flags::kubeadm::stored_args(config, Component::ControllerManager);
    let stored = Flags::of(&args);
    if let Some(manager) = context
        .of(Component::ControllerManager)
        .find(|manager| manager.flags.is_in_tree() && stored.mode() != manager.flags.mode())
    {
        let message = "has an in-tree provider that kubeadm-config does not, so `kubeadm upgrade` would take it away with no CCM in place";
        findings.warn(manager.subject(), message, "migrate before any upgrade");
    }
}
