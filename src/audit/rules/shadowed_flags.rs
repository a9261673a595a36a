use super::{Check, Context, Findings, Rule};
use crate::flags::{self, Flags};

pub const RULE: Rule = Rule {
    id: "shadowed-flags",
    waivable: true,
    reason: "A restart applies whatever is on disk. If that is not what runs now, the migration would bring in \
        changes that nobody has tried, or its own edit would not take effect.",
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    let (snapshot, course) = (context.snapshot, &context.course);
    for instance in
        context.instances.iter().filter(|instance| context.cloud.is_some() && course.edits_host_of(instance))
    {
        let Some(Ok(on_disk)) = snapshot.host(instance.node).map(|host| flags::on_disk(snapshot, host, instance))
        else {
            continue;
        };
        // A migration's own edit may be on disk already, from a run that was cut off before the restart.
        let [written, running] = [&on_disk, instance.args].map(|args| Flags::of(&course.in_the_end(instance, args)));
        let differences = written.differences(&running);
        let layer = course.last_layer();
        let would_relapse = !course.is_pending(layer, instance) && !course.edits(layer, instance, &on_disk).is_empty();
        let restart =
            if snapshot.host(instance.node).is_some_and(|host| !host.machine.unit(instance.component).is_empty()) {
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
        } else if context.edits(instance) && !differences.is_empty() {
            findings.block(
                instance.subject(),
                format!("its files differ from what runs, in {}", differences.join(", ")),
                restart,
            );
        }
    }
}
