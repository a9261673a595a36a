use super::{Check, Context, Findings, Procedure, Rule};
use crate::audit::ownership;
use crate::flags::Flags;
use crate::model::{Component, Controller, Mode, RuleId, StepName};
use crate::strategy::Rollback;

pub const RULE: Rule = Rule {
    id: RuleId::ControllerMissing,
    waivable: true,
    consequence: "The cluster and its cloud drift apart, and nothing reports it.",
    reason: "An external kube-controller-manager or kubelet leaves its cloud work to a CCM. Where no running CCM has \
        that controller, all looks well until a Node or a Service changes. `migrate` is not blocked by this, as it \
        puts it right.",
    procedure: Procedure {
        finds: "A cloud controller that an external component has given up, and that no ready CCM has. It blocks \
            every command but `migrate`, which puts it right, and a rollback to before the handover.",
        see: &[Procedure::CCM_FLAGS, "kubectl -n kube-system get leases"],
        fix: "Run `ccmctl migrate`, which gives the controller to the CCM. If the CCM has it and is not ready, \
            read the CCM's log and repair that.",
        waiver: "If something else does that work, such as another load balancer controller, or the cluster does \
            not need it.",
    },
    check: Check::Both(check, check_rollback),
};

fn check(context: &Context, findings: &mut Findings) {
    for controller in ownership::missing(context) {
        findings.block(
            format!("controller/{}", controller.name()),
            format!("nothing runs it, so {}", controller.loss()),
            "`ccmctl migrate` gives it to the CCM; if the CCM has it and is not ready, repair that",
        );
    }
}

/// The cluster was in that state when the migration began.
fn check_rollback(rollback: &Rollback, findings: &mut Findings) {
    let component = Component::ControllerManager;
    let was_external =
        rollback.baseline.control_plane(component).any(|pod| Flags::of(&pod.args).mode() == Mode::External);
    let had_ccm = rollback.baseline.ccm().is_some_and(|ccm| {
        Flags::of(&ccm.args).ccm_controllers().iter().any(|controller| *controller != Controller::CloudNode)
    });
    if was_external && !had_ccm && rollback.undoes(StepName::Handover) {
        findings.block(
            component,
            "was external before the migration began, so nothing would run the cloud controllers after the rollback",
            "go on with `ccmctl migrate`, or accept that with --allow controller-missing",
        );
    }
}
