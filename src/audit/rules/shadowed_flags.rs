use super::{Check, Context, Findings, Rule};
use crate::flags::{self, Flags, Instance};
use crate::model::Component;

pub const RULE: Rule = Rule {
    id: "shadowed-flags",
    waivable: true,
    reason: "A restart applies whatever is on disk. If that is not what runs now, the migration would bring in \
        changes that nobody has tried, or its own edit would not take effect.",
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    for instance in context.instances.iter().filter(|_| context.cloud.is_some()) {
        let Some(Ok(on_disk)) = flags::on_disk(context.snapshot, instance) else { continue };
        let differences =
            Flags::of(&migrated(instance, &on_disk)).differences(&Flags::of(&migrated(instance, instance.args)));
        let would_relapse =
            !instance.is_pending() && !flags::switchover(instance.component, &on_disk, instance.node).is_empty();
        let restart = if instance.component == Component::Kubelet {
            "restart it, or take the edit back"
        } else {
            "find out why the kubelet has not applied the manifest"
        };
        if would_relapse {
            findings.block(
                instance.subject(),
                "its files still have the old cloud flags, which its next restart would bring back",
                "make its files match what runs",
            );
        } else if instance.is_pending() && !differences.is_empty() {
            findings.block(
                instance.subject(),
                format!("its files differ from what runs, in {}", differences.join(", ")),
                restart,
            );
        }
    }
}

/// A migration's own edit may be on disk already, from a run that was cut off before the restart.
fn migrated(instance: &Instance, args: &[String]) -> Vec<String> {
    flags::edited(args, &flags::switchover(instance.component, args, instance.node))
}
