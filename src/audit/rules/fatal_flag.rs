use super::{Check, Context, Findings, Rule};
use crate::flags::{self, Instance};
use crate::model::{Component, Controller, Minor, Severity};
use crate::release::{REMOVALS, Setting};

pub const RULE: Rule = Rule {
    id: "fatal-flag",
    waivable: true,
    reason: "A component exits at start on a flag, feature gate or admission plugin that its release has \
        dropped, whatever the value.",
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    for instance in &context.instances {
        let gates = context.feature_gates(instance);
        let migrated = flags::Flags::of(&context.course.in_the_end(instance, instance.args));
        for (setting, minor) in REMOVALS {
            let is_set = |flags: &flags::Flags| match *setting {
                Setting::Provider(_) => None,
                Setting::Flag(component, name) => {
                    (component == instance.component && flags.has(name)).then(|| format!("--{name}"))
                }
                Setting::FeatureGate(name) => gates.contains_key(name).then(|| format!("the feature gate {name}")),
                Setting::AdmissionPlugin(name) => {
                    let is_named = ["enable-admission-plugins", "disable-admission-plugins"]
                        .iter()
                        .any(|flag| flags.list(flag).contains(&name));
                    is_named.then(|| format!("the admission plugin {name}"))
                }
            };
            let Some(what) = is_set(&instance.flags) else { continue };
            let migrate_removes_it = context.migrating && is_set(&migrated).is_none();
            let severity = match context.options.target {
                Some(target) if target >= Minor(*minor) => Severity::Blocker,
                _ if migrate_removes_it => continue,
                _ => Severity::Warning,
            };
            let fix = if migrate_removes_it { "`ccmctl migrate` removes it" } else { "remove it before that upgrade" };
            findings.add(severity, instance.subject(), format!("{what} is fatal from {}", Minor(*minor)), fix);
        }
        cloud_allocator(context, instance, findings);
    }
}

fn cloud_allocator(context: &Context, instance: &Instance, findings: &mut Findings) {
    let flags = &instance.flags;
    if instance.component == Component::ControllerManager
        && flags.allocates_from_cloud()
        && flags.selects(Controller::NodeIpam)
    {
        let can_move =
            flags.is_in_tree() && context.design.as_ref().is_some_and(|design| design.gets(Controller::NodeIpam));
        let (severity, fix) = match can_move {
            true => (Severity::Action, "`ccmctl migrate` moves node IPAM to the CCM"),
            false => (Severity::Blocker, "move node IPAM to a CCM that has it"),
        };
        findings.add(
            severity,
            instance.subject(),
            "--cidr-allocator-type=CloudAllocator is fatal once the provider is external",
            fix,
        );
    }
}
