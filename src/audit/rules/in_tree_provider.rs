use super::{Check, Context, Findings, Rule};
use crate::flags::Instance;
use crate::model::{AWAITS_PROOF, Layer, Minor, Mode, Severity};
use crate::provider;
use crate::release::{self, DISABLE_PROVIDERS_GATE};

pub const RULE: Rule = Rule {
    id: "in-tree-provider",
    waivable: true,
    reason: "Kubernetes removed its built-in cloud providers between 1.16 and 1.31. A component that names one \
        does not start on a release that lacks it.",
    check: Check::Cluster(check),
};

pub fn stops_in(context: &Context, instance: &Instance) -> Option<Minor> {
    let Mode::InTree(provider) = instance.flags.mode() else { return None };
    Some(release::provider_stops_in(
        &provider,
        context.feature_gates(instance).get(DISABLE_PROVIDERS_GATE) == Some(&false),
    ))
}

fn check(context: &Context, findings: &mut Findings) {
    for instance in &context.instances {
        if let (Mode::InTree(provider), Some(minor)) = (instance.flags.mode(), stops_in(context, instance)) {
            let is_fatal = context.options.target.is_some_and(|target| target >= minor);
            let (severity, fix) = match &context.course {
                course if course.is_managed() => (Severity::Warning, "the vendor changes that, with its upgrades"),
                course if course.is_halfway && !course.is_pending(Layer::Halfway, instance) => (
                    Severity::Warning,
                    "install the CSI driver, and run `ccmctl migrate` without --keep-in-tree-volumes",
                ),
                _ => (Severity::Action, "run `ccmctl migrate` before that upgrade"),
            };
            findings.add(
                if is_fatal { Severity::Blocker } else { severity },
                instance.subject(),
                format!("runs the in-tree provider {provider}, which stops working in {minor}"),
                provider::advice(&provider).unwrap_or(fix.into()),
            );
        } else if context.migrating && context.course.is_pending(Layer::Provider, instance) {
            let edits: Vec<_> = crate::flags::switchover(instance.component, instance.args, "NAME")
                .iter()
                .map(ToString::to_string)
                .collect();
            findings.add(
                Severity::Action,
                instance.subject(),
                "is not in-tree, but its cloud flags are not final",
                format!("`ccmctl migrate` will {}", edits.join(", ")),
            );
        }
    }
    for node in context.snapshot.nodes.items().iter().filter(|node| node.annotations.contains_key(AWAITS_PROOF)) {
        findings.add(
            Severity::Action,
            node.subject(),
            "its kubelet is yours to edit, and the result is not proven yet",
            "make the edit, and run `ccmctl migrate`",
        );
    }
}
