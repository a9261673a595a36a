use super::{Check, Context, Findings, Procedure, Rule};
use crate::flags::{self, CLOUD_PROVIDER, Instance, VOLUME_PLUGIN};
use crate::model::{AWAITS_PROOF, Component, EditPhase, Minor, Mode, RuleId, Scope, Severity};
use crate::provider;
use crate::release::{self, DISABLE_LOGINS_GATE, DISABLE_PROVIDERS_GATE, PROVIDERS_OFF_BY_DEFAULT};

pub const RULE: Rule = Rule {
    id: RuleId::InTreeProvider,
    waivable: true,
    consequence: "It does not start after that upgrade.",
    reason: "Kubernetes removed its built-in cloud providers between 1.16 and 1.31. A component that names one \
             does not start on a release that lacks it.",
    procedure: Procedure {
        finds: "A component on an in-tree provider, or with cloud flags left over; a template that gives kubelets \
            no provider.",
        see: &[
            "kubectl -n kube-system get pods -l tier=control-plane -o yaml | grep -E '^    name: |--cloud-'",
            Procedure::KUBELET_FLAGS,
        ],
        fix: "Run `ccmctl migrate` before the upgrade that the finding names. For a config or a template, \
            `ccmctl generate installer --from FILE` shows the change.",
        waiver: "For a file that no cluster uses any more. A waiver does not make a component start on that \
            release.",
    },
    check: Check::Cluster(check),
};

pub fn stops_in(context: &Context, instance: &Instance) -> Option<Minor> {
    let gates = context.feature_gates(instance);
    let is_off = |gate| gates.get(gate) == Some(&false);
    match (instance.flags.mode(), instance.component) {
        // It checks the name only from 1.29.
        (Mode::InTree(name), Component::ApiServer) => Some(
            release::provider_stops_in(&name, is_off(DISABLE_PROVIDERS_GATE) && is_off(DISABLE_LOGINS_GATE))
                .max(PROVIDERS_OFF_BY_DEFAULT),
        ),
        (Mode::InTree(name), _) => Some(release::provider_stops_in(&name, is_off(DISABLE_PROVIDERS_GATE))),
        // No gate applies to this one.
        (Mode::External, _) => instance.flags.get(VOLUME_PLUGIN).map(|name| release::provider_stops_in(name, true)),
        (Mode::NoProvider, _) => None,
    }
}

fn check(context: &Context, findings: &mut Findings) {
    let has_provider = context.all().any(|instance| instance.flags.mode() != Mode::NoProvider);
    for instance in context.all() {
        let scope = instance.declaration.map(|found| found.scope);
        if let Some(minor) = stops_in(context, instance) {
            in_tree(context, instance, minor, findings);
        } else if scope == Some(Scope::Template)
            && instance.component == Component::Kubelet
            && instance.flags.mode() == Mode::NoProvider
            && has_provider
        {
            let message = "gives new kubelets no provider, so no CCM initialises their Nodes";
            findings.warn(instance.subject(), message, "set its cloud-provider to external");
        } else if scope.is_none() && context.migrating && context.strategy.is_pending(EditPhase::Provider, instance) {
            let edits: Vec<_> =
                flags::switchover(instance.component, instance.args, "NAME").iter().map(ToString::to_string).collect();
            let fix = format!("`ccmctl migrate` will {}", edits.join(", "));
            findings.action(instance.subject(), "is not in-tree, but its cloud flags are not final", fix);
        }
    }
    for node in context.snapshot.nodes.items().iter().filter(|node| node.annotations.contains_key(AWAITS_PROOF)) {
        let message = "its kubelet is yours to edit, and the result is not proven yet";
        findings.action(node.subject(), message, "make the edit, and run `ccmctl migrate`");
    }
}

fn in_tree(context: &Context, instance: &Instance, minor: Minor, findings: &mut Findings) {
    let (flag, part) = if instance.flags.is_in_tree() { (CLOUD_PROVIDER, "") } else { (VOLUME_PLUGIN, " for volumes") };
    let name = instance.flags.get(flag).unwrap_or_default();
    let (severity, fix) = match &context.strategy {
        strategy if strategy.is_managed() => (Severity::Warning, "the vendor changes that, with its upgrades"),
        _ if instance.declaration.is_some() => (
            Severity::Action,
            "`ccmctl generate installer --from FILE` shows the change. Roll it out only as `ccmctl migrate` says",
        ),
        strategy if strategy.is_halfway && !strategy.is_pending(EditPhase::Halfway, instance) => {
            (Severity::Warning, "install the CSI driver, and run `ccmctl migrate` without --keep-in-tree-volumes")
        }
        _ => (Severity::Action, "run `ccmctl migrate` before that upgrade"),
    };
    let is_kept_alive = minor > PROVIDERS_OFF_BY_DEFAULT && instance.flags.is_in_tree();
    let crutch = if is_kept_alive {
        format!(", and in {PROVIDERS_OFF_BY_DEFAULT} without {DISABLE_PROVIDERS_GATE}=false")
    } else {
        String::new()
    };
    let too_late = context.written_for(instance).filter(|own| *own >= minor);
    let own = too_late.map(|own| format!(". This file is for {own}")).unwrap_or_default();
    findings.add(
        if context.spec.target_minor().max(too_late) >= Some(minor) { Severity::Blocker } else { severity },
        instance.subject(),
        match instance.component {
            Component::ApiServer => {
                format!("names the in-tree provider {name}, and refuses that name from {minor}{crutch}{own}")
            }
            _ => format!("runs the in-tree provider {name}{part}, which stops working in {minor}{crutch}{own}"),
        },
        provider::advice(&name.to_lowercase()).unwrap_or(fix.into()),
    );
    findings.at(context.locate(instance, flag));
}
