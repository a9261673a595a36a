use super::{Check, Findings, Procedure, Rule};
use crate::audit::context::Context;
use crate::flags::{CCM_LOCK, Flags, leader_migration};
use crate::model::{Component, Controller, RuleId};

pub const RULE: Rule = Rule {
    id: RuleId::LeaderMigration,
    waivable: false,
    consequence: "kube-controller-manager and the CCM would both run a controller, or neither would.",
    reason: "With leader migration the CCM gets its controllers while kube-controller-manager still has them. Only a \
        Lease that every one of them honours keeps the two apart, and nothing shows when one does not.",
    procedure: Procedure {
        finds: "What `--handover leader-migration` cannot work with.",
        see: &[
            "kubectl -n kube-system get pods -l tier=control-plane -o yaml | grep -E '^    name: |--leader-elect|--enable-leader'",
        ],
        fix: "Pass --handover direct. Load balancers are then unmanaged for a little longer, and keep carrying \
            traffic.",
        waiver: "Nothing else would keep the two owners apart.",
    },
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    let (snapshot, strategy) = (context.snapshot, &context.strategy);
    let is_due = context.spec.choices.has_leader_migration()
        && context.of(Component::ControllerManager).any(|manager| manager.flags.is_in_tree());
    let Some(ccm_spec) = context.ccm_spec.as_ref().filter(|_| is_due) else { return };
    let managers: Vec<_> = snapshot.control_plane(Component::ControllerManager).collect();
    let has_own_lock = |args: &[String], name: &str| {
        let flags = Flags::of(args);
        flags.switch("leader-elect") == Some(false) || flags.lease(name) != Flags::of(&[]).lease(name)
    };
    let obstacles = [
        (!ccm_spec.profile.has_leader_migration, format!("the CCM of {} ignores the flag", ccm_spec.provider.name())),
        (ccm_spec.minor < leader_migration::SINCE, format!("it needs Kubernetes {} or later", leader_migration::SINCE)),
        (managers.len() < 2, "with one kube-controller-manager it spares nothing".into()),
        (managers.iter().any(|pod| !pod.is_static), "a kube-controller-manager is no static pod".into()),
        (
            managers.iter().any(|pod| has_own_lock(&pod.args, pod.component.program())),
            "a kube-controller-manager has leader election off, or does not use the default Lease".into(),
        ),
        (strategy.rollout.is_some() || strategy.is_halfway, "ccmctl does not make this cluster's whole switch".into()),
        (
            strategy.is_ccm_delegated
                || snapshot.ccm().is_some_and(|ccm| !ccm.managed || has_own_lock(&ccm.args, CCM_LOCK)),
            "the CCM is not ccmctl's own".into(),
        ),
        (ccm_spec.gets(Controller::NodeIpam), "it does not cover node IPAM, which moves too".into()),
        (
            !ccm_spec.gets(Controller::Service) && !ccm_spec.gets(Controller::Route),
            "there is no controller to hand over".into(),
        ),
    ];
    for (_, message) in obstacles.into_iter().filter(|(applies, _)| *applies) {
        findings.block("--handover leader-migration", message, "pass --handover direct");
    }
}
