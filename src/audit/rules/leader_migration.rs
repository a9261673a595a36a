use super::{Check, Findings, Rule};
use crate::audit::context::Context;
use crate::flags::{CCM_LOCK, Flags, turns};
use crate::model::{Component, Controller};

pub const RULE: Rule = Rule {
    id: "leader-migration",
    waivable: false,
    consequence: "Two managers would run one controller at once, or neither would.",
    reason: "With leader migration the CCM gets its controllers while kube-controller-manager still has them. Only a \
        Lease that every one of them honours keeps the two apart, and nothing shows when one does not.",
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    let (snapshot, course) = (context.snapshot, &context.course);
    let is_due = snapshot.choices.takes_turns()
        && context.of(Component::ControllerManager).any(|manager| manager.flags.is_in_tree());
    let Some(design) = context.design.as_ref().filter(|_| is_due) else { return };
    let managers: Vec<_> = snapshot.control_plane(Component::ControllerManager).collect();
    let has_own_lock = |args: &[String], name: &str| {
        let flags = Flags::of(args);
        flags.switch("leader-elect") == Some(false) || flags.lease(name) != Flags::of(&[]).lease(name)
    };
    let obstacles = [
        (!design.program.takes_turns, format!("the CCM of {} ignores the flag", design.provider.name())),
        (design.minor < turns::SINCE, format!("it needs Kubernetes {} or later", turns::SINCE)),
        (managers.len() < 2, "with one kube-controller-manager it spares nothing".into()),
        (managers.iter().any(|pod| !pod.is_static), "a kube-controller-manager is no static pod".into()),
        (
            managers.iter().any(|pod| has_own_lock(&pod.args, pod.component.program())),
            "a kube-controller-manager has no lock, or not the usual one".into(),
        ),
        (course.rollout.is_some() || course.is_halfway, "ccmctl does not make this cluster's whole switch".into()),
        (
            course.is_ccm_delegated
                || snapshot.ccm().is_some_and(|ccm| !ccm.managed || has_own_lock(&ccm.args, CCM_LOCK)),
            "the CCM is not ccmctl's own".into(),
        ),
        (design.gets(Controller::NodeIpam), "it does not cover node IPAM, which moves too".into()),
        (
            !design.gets(Controller::Service) && !design.gets(Controller::Route),
            "there is no controller to hand over".into(),
        ),
    ];
    for (_, message) in obstacles.into_iter().filter(|(applies, _)| *applies) {
        findings.block("--handover leader-migration", message, "pass --handover direct");
    }
}
