//! The way to a target version, one minor at a time.

use std::collections::BTreeSet;

use serde::Serialize;

use super::context::Context;
use super::rules::{fatal_flag, in_tree_provider, registry_credentials};
use crate::model::{Minor, Severity};
use crate::provider::{self, CcmSpec, Fate};
use crate::release::{self, LAST_KNOWN};
use crate::strategy::has_driver;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct UpgradeStep {
    pub version: Minor,
    /// `upgrade` moves the CCM to it once the control plane is there.
    pub ccm_image: Option<String>,
    /// What this cluster has that stops a component from here on.
    pub fatal: BTreeSet<String>,
    /// What this CCM does otherwise than the one before, with this cluster's config and Services.
    pub ccm_changes: BTreeSet<String>,
    /// From here on there is no in-tree provider to go back to.
    pub ends_rollback: bool,
    /// To be run in this order.
    pub commands: Vec<String>,
}

pub fn steps(context: &Context) -> Vec<UpgradeStep> {
    let Some((now, target)) = context.snapshot.minor().zip(context.spec.target_minor()) else { return Vec::new() };
    let mut fatal = BTreeSet::new();
    for instance in context.all() {
        let stop = in_tree_provider::stops_in(context, instance);
        fatal.extend(stop.map(|minor| (minor, format!("the in-tree provider of {}", instance.component))));
        let uses = fatal_flag::uses(context, instance).into_iter().filter(|found| found.setting.is_about_clouds);
        fatal.extend(uses.filter_map(|found| {
            let minor = found.setting.fatal_from(found.value)?.certain;
            Some((minor, format!("{} of {}", found.describe(), instance.component)))
        }));
    }
    let provider = context.provider();
    let step = |version: Minor| UpgradeStep {
        version,
        commands: commands(context, now, version),
        ccm_image: provider.and_then(|provider| provider.image(version)),
        fatal: fatal.iter().filter(|(minor, _)| *minor == version).map(|(_, what)| what.clone()).collect(),
        ccm_changes: &traits(context, version) - &traits(context, Minor(version.0 - 1)),
        ends_rollback: provider.is_some_and(|provider| {
            provider.info().was_in_tree && release::provider_stops_in(provider.name(), false) == version
        }),
    };
    (now.0.saturating_add(1)..=target.min(LAST_KNOWN[0]).0).map(Minor).map(step).collect()
}

fn commands(context: &Context, now: Minor, minor: Minor) -> Vec<String> {
    let (snapshot, strategy) = (context.snapshot, &context.strategy);
    let version = context.spec.target.filter(|target| target.minor == minor).unwrap_or(minor.into());
    let of_installer = strategy
        .installer
        .filter(|installer| !installer.upgrade.is_empty())
        .map(|installer| installer.upgrade_commands(version));
    let of_installer = of_installer.unwrap_or_else(|| vec![format!("# upgrade Kubernetes to {version}")]);
    if context.provider().is_none() || strategy.is_managed() {
        return of_installer;
    }
    let is_in_tree = context.migrating || context.all().any(|instance| instance.flags.is_in_tree());
    let driver = provider::csi_drivers()
        .any(|driver| snapshot.uses_plugin(driver.plugin.name) && !has_driver(snapshot, driver.plugin));
    let migrate = format!("ccmctl migrate{}", if driver { " --install-csi-driver" } else { "" });
    let needs_plugin = strategy.rollout.is_none() && registry_credentials::is_needed_from(context) == Some(minor);
    let upgrade = format!("ccmctl upgrade --to {minor}");
    let before = format!("{upgrade}{}", if needs_plugin { " --credential-plugin \"${PLUGIN:?}\"" } else { "" });
    let first = (is_in_tree && minor.0 == now.0 + 1).then_some(migrate);
    first.into_iter().chain([before]).chain(of_installer).chain([upgrade]).collect()
}

/// All that can be said of a minor's CCM in this cluster. What the next one adds to it is what changes.
fn traits(context: &Context, minor: Minor) -> BTreeSet<String> {
    let ccm_spec = context
        .provider()
        .and_then(|provider| CcmSpec::for_minor(provider, context.snapshot, context.spec, minor, false).ok());
    let Some(ccm_spec) = ccm_spec else { return BTreeSet::new() };
    // With the old config out of sight, what holds for every config is still worth saying.
    let findings = ccm_spec.config_findings(minor).into_iter().filter(|finding| finding.severity <= Severity::Warning);
    let mut traits: BTreeSet<_> = findings.map(|finding| format!("{}; {}", finding.message, finding.fix)).collect();
    traits.extend(ccm_spec.conversion.keys.iter().filter_map(|key| match &key.fate {
        Fate::Changed(reason) | Fate::Added(reason) | Fate::Dropped(reason) => {
            Some(format!("its config's {} changes: {reason}", key.key))
        }
        Fate::Renamed(name) => Some(format!("its config's {} becomes {name}", key.key)),
        _ => None,
    }));
    traits.extend(ccm_spec.permissions().iter().map(|permission| format!("it needs to {permission}")));
    traits.extend(
        ccm_spec.profile.needs_node_manager().then(|| "it initialises no Node without its node manager".into()),
    );
    for balancer in
        context.snapshot.load_balancers.items().iter().filter(|balancer| ccm_spec.provider.manages(balancer))
    {
        let takeover = ccm_spec.provider.take_over(balancer, minor);
        let changes = takeover.changes.iter().map(|change| format!("first {change}"));
        let effects = takeover.effects.iter().map(ToString::to_string);
        traits.extend(changes.chain(effects).map(|what| format!("{}: {what}", balancer.service)));
    }
    traits
}
