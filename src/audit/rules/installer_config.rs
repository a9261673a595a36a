use super::{Check, Context, Findings, Rule};
use crate::installer::Handling;

pub const RULE: Rule = Rule {
    id: "installer-config",
    waivable: true,
    reason: "Kubespray and KubeOne write the hosts' flags again at their next run. Unless their own config has \
             changed too, that brings an in-tree kube-controller-manager back, beside the CCM.",
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    let installer =
        context.course.installer.filter(|_| context.instances.iter().any(|instance| context.edits(instance)));
    if let Some((installer, Handling::ConfirmedHostEdits(config))) =
        installer.map(|installer| (installer, &installer.handling))
    {
        findings.block(
            format!("installer/{}", installer.id),
            format!("the next run of {} would undo the edits, unless {config} has changed too", installer.name),
            "change it with `ccmctl generate installer --from FILE --write`, do not roll that out yet, and confirm with --allow installer-config",
        );
    }
}
