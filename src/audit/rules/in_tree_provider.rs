use super::{Check, Context, Findings, Rule};
use crate::flags::Instance;
use crate::model::{Minor, Mode, Severity};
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
            findings.add(
                if is_fatal { Severity::Blocker } else { Severity::Action },
                instance.subject(),
                format!("runs the in-tree provider {provider}, which stops working in {minor}"),
                provider::advice(&provider).unwrap_or("run `ccmctl migrate` before that upgrade".into()),
            );
        } else if context.migrating && instance.is_pending() {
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
}
