use super::{Check, Context, Findings, Procedure, Rule};
use crate::flags::{self, Flags, Instance};
use crate::model::{Component, Host, Location, RuleId, Severity};

pub const RULE: Rule = Rule {
    id: RuleId::ShadowedFlags,
    waivable: true,
    consequence: "The next restart runs other flags than you expect.",
    reason: "A restart applies whatever is on disk. If that is not what runs now, the migration would bring in \
        changes that nobody has tried, or its own edit would not take effect.",
    procedure: Procedure {
        finds: "Flags or gates on disk that differ from those that run, which needs host access; a cloud flag in \
            `Environment=` that never takes effect. An `ExecStartPre=` script that rewrites the kubelet's \
            flags blocks if its command line names the file. Otherwise the canary's gate finds that the \
            kubelet runs with other flags, and undoes it.",
        see: &[
            Procedure::KUBELET_FLAGS,
            r#"ssh "$NODE" systemctl cat kubelet | grep -E '^# /|^ExecStart|^EnvironmentFile|KUBELET_'"#,
        ],
        fix: "Make the files and the running component agree before the window: take the edit back, or drain the \
            node and restart the component.",
        waiver: "If you know each difference, and want it to take effect with ccmctl's restart. The flags that the \
            finding names must not be cloud flags.",
    },
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    let (snapshot, strategy) = (context.snapshot, &context.strategy);
    for instance in context.instances.iter().filter(|instance| strategy.edits_host_of(instance)) {
        let Some(host) = snapshot.host(instance.node) else { continue };
        let Ok(on_disk) = flags::on_disk(snapshot, host, instance) else { continue };
        let unit = flags::service::merged(host.machine.unit(instance.component), &host.files);
        for lost in flags::service::cancelled(&unit, &on_disk) {
            findings.warn(instance.subject(), flags::service::CANCELLED, "set it in that environment file");
            findings.at(Some(Location { file: lost.path, line: None }));
        }
        // A migration's own edit may be on disk already, from a run that was cut off before the restart.
        let [written, running] = [&on_disk, instance.args].map(|args| strategy.in_the_end(instance, args));
        let mut differences = Flags::of(&written).differences(&Flags::of(&running));
        differences.extend(gates_that_differ(context, host, instance));
        let is_untouched = context.cloud.is_none() && Flags::of(&on_disk).mode() != instance.flags.mode();
        differences.extend(is_untouched.then(|| "--cloud-provider".into()));
        let phase = strategy.last_phase();
        let would_relapse = context.cloud.is_some()
            && !strategy.is_pending(phase, instance)
            && !strategy.edits(phase, instance, &on_disk).is_empty();
        let restart = if !host.machine.unit(instance.component).is_empty() {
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
        } else if let Some(first) = differences.first() {
            let severity = if context.edits(instance) { Severity::Blocker } else { Severity::Warning };
            findings.add(
                severity,
                instance.subject(),
                format!("its files differ from what runs, in {}", differences.join(", ")),
                restart,
            );
            findings.at(context.locate(instance, first));
        }
    }
}

/// Those of the kubelet's config file that no flag overrules.
fn gates_that_differ(context: &Context, host: &Host, instance: &Instance) -> Vec<String> {
    let node = context.snapshot.node(instance.node).filter(|_| instance.component == Component::Kubelet);
    let running = node.and_then(|node| node.kubelet_gates.value());
    let (Some(running), Some(config)) = (running, &host.kubelet_config) else { return Vec::new() };
    let of_flags = Flags::of(&context.strategy.in_the_end(instance, instance.args)).feature_gates();
    let gates =
        config.gates.iter().filter(|(name, on)| !of_flags.contains_key(*name) && running.get(*name) != Some(on));
    gates.map(|(name, _)| name.clone()).collect()
}
