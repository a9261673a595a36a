use std::collections::BTreeSet;

use super::{Check, Context, Findings, Procedure, Rule};
use crate::flags::Instance;
use crate::model::{Component, CredentialSetup, Minor, RuleId, Scope, Severity};
use crate::provider::RegistryLogin;
use crate::release::{self, DISABLE_LOGINS_GATE};

pub const RULE: Rule = Rule {
    id: RuleId::RegistryCredentials,
    waivable: true,
    consequence: "The next image pull fails.",
    reason: "Kubelets had a login to ECR, ACR and GCR built in. Once that is gone, images on a node go on running, \
             and the next pull fails: on a new node, at a scale-up, or at a CronJob's next run.",
    procedure: Procedure {
        finds: "A workload that pulls with the kubelet's built-in ECR, ACR or GCR login; a `--credential-plugin` \
            that does not fit a Node.",
        see: &[
            "kubectl get pods -A -o 'custom-columns=NAME:.metadata.name,IMAGES:.spec.containers[*].image,SECRETS:.spec.imagePullSecrets[*].name'",
            Procedure::KUBELET_FLAGS,
        ],
        fix: "Get the plugin that the finding names, and pass it with --credential-plugin to `ccmctl migrate` or \
            `ccmctl upgrade`. Or give the workload a pull secret.",
        waiver: "If the image is public, or the nodes log in to the registry in another way.",
    },
    check: Check::Cluster(check),
};

/// The kubelets that log in by themselves, each with the minor in which that ends.
fn relying<'a>(context: &'a Context, login: &RegistryLogin) -> Vec<(Minor, &'a Instance<'a>)> {
    let ends_in = |kubelet: &Instance| match context.feature_gates(kubelet).get(DISABLE_LOGINS_GATE) {
        Some(false) => release::provider_stops_in(context.cloud.as_deref().unwrap_or_default(), true),
        _ => login.ends_in,
    };
    let kubelets = context.kubelets().filter(|one| one.declaration.is_none_or(|found| found.scope != Scope::Part));
    let without_plugin = kubelets.filter(|kubelet| !kubelet.flags.has(CredentialSetup::CONFIG_FLAG));
    without_plugin
        .map(|kubelet| (ends_in(kubelet), kubelet))
        .filter(|(end, kubelet)| context.minor_of(kubelet).is_none_or(|minor| minor < *end))
        .collect()
}

/// The minor from which some workload cannot pull its image without the plugin.
pub fn is_needed_from(context: &Context) -> Option<Minor> {
    let login = context.strategy.login?;
    context.snapshot.image_uses.value()?.iter().find(|found| login.serves(&found.image) && !found.has_pull_secret)?;
    relying(context, login).into_iter().map(|(end, _)| end).min()
}

fn check(context: &Context, findings: &mut Findings) {
    let (snapshot, strategy) = (context.snapshot, &context.strategy);
    check_given_plugin(context, findings);
    let Some(login) = strategy.login.filter(|_| !strategy.is_managed()) else { return };
    let (ends, relying): (Vec<_>, Vec<_>) = relying(context, login).into_iter().unzip();
    let Some(end) = ends.into_iter().min() else { return };
    let command = if context.spec.upgrade.is_some() { "upgrade" } else { "migrate" };
    let minor = relying.iter().filter_map(|kubelet| context.minor_of(kubelet)).min().unwrap_or(Minor(end.0 - 1));
    let plugin = login.builds_for(minor);
    let (severity, fix) = match () {
        () if relying.iter().all(|kubelet| strategy.credentials(kubelet).is_some()) => {
            (Severity::Action, format!("`ccmctl {command}` installs {}", login.program))
        }
        () if strategy.rollout.is_some() => {
            (Severity::Warning, format!("add {plugin} with `ccmctl generate installer --credential-provider`"))
        }
        () if relying.iter().all(|kubelet| context.edits(kubelet)) => {
            (Severity::Warning, format!("give `ccmctl {command}` {plugin} with --credential-plugin"))
        }
        () if relying.iter().all(|kubelet| strategy.edits_host_of(kubelet) && kubelet.declaration.is_none()) => (
            Severity::Warning,
            format!("give {plugin} to `ccmctl upgrade` with --credential-plugin, on the way to {end} or earlier"),
        ),
        () => (
            Severity::Warning,
            format!("install {plugin} on each node; `ccmctl generate credential-provider` says how"),
        ),
    };
    let is_installed_now = severity == Severity::Action && context.spec.upgrade.is_some();
    let severity = if context.spec.target_minor().is_some_and(|target| target >= end) && !is_installed_now {
        Severity::Blocker
    } else {
        severity
    };
    for kubelet in
        relying.iter().filter(|kubelet| snapshot.image_uses.value().is_none() && context.is_from_file(kubelet))
    {
        let message = format!(
            "has no credential plugin. If pods pull from {} with no secret, that ends in {end}",
            login.registry
        );
        findings.add(
            Severity::Info,
            kubelet.subject(),
            message,
            "add a dump of the workloads with --from, to see which do",
        );
    }
    let uses = snapshot.image_uses.value().into_iter().flatten().filter(|found| login.serves(&found.image));
    for (subject, has_secret) in uses.map(|found| (&found.subject, found.has_pull_secret)).collect::<BTreeSet<_>>() {
        let registry = login.registry;
        if !has_secret {
            let message = format!("pulls from {registry} with the kubelet's own login, which ends in {end}");
            findings.add(severity, subject, message, &fix);
        } else if severity != Severity::Action {
            let message = format!(
                "pulls from {registry}. Unless its pull secret is for that, it uses the kubelet's own login, which ends in {end}"
            );
            let milder = if severity == Severity::Blocker { Severity::Warning } else { Severity::Info };
            findings.add(milder, subject, message, &fix);
        }
    }
}

fn check_given_plugin(context: &Context, findings: &mut Findings) {
    const FLAG: &str = "--credential-plugin";
    let (choices, strategy) = (&context.spec.choices, &context.strategy);
    if choices.credential_plugins.is_empty() || !(context.migrating || context.spec.upgrade.is_some()) {
        let is_due = choices.lasting.has_credential_plugin
            && context.spec.upgrade.is_none()
            && context.pending_kubelets().any(|(kubelet, ..)| strategy.edits_host_of(kubelet));
        let message = "this migration began with one, and the other kubelets would be switched without it";
        if is_due {
            findings.block(FLAG, message, "give it again");
        }
        return;
    } else if strategy.login.is_none() || strategy.rollout.is_some() || strategy.is_halfway {
        return findings.block(
            FLAG,
            "ccmctl edits no kubelet here that has a built-in registry login",
            "leave the flag out",
        );
    }
    let is_due = |kubelet: &&Instance| {
        strategy.edits_host_of(kubelet)
            && (strategy.is_pending(strategy.last_phase(), kubelet)
                || (context.spec.upgrade.is_some() && !kubelet.flags.has(CredentialSetup::CONFIG_FLAG)))
    };
    for (kubelet, node) in context
        .of(Component::Kubelet)
        .filter(is_due)
        .filter_map(|kubelet| Some((kubelet, context.snapshot.node(kubelet.node)?)))
    {
        if choices.plugin_for(&node.architecture).is_none() {
            findings.block(
                node.subject(),
                format!("no plugin was given for {}", node.architecture),
                format!("repeat {FLAG} with that build"),
            );
        } else if let Some(Err(failure)) = strategy.credentials(kubelet) {
            findings.block(node.subject(), failure.message, failure.hints.join("; "));
        }
    }
}
