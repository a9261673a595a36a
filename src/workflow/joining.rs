//! What a node that joins needs in order to match the migrated ones.

use std::collections::BTreeSet;

use super::installer::RewriteOptions;
use crate::collect::Collected;
use crate::flags::{self, Flags, Instance};
use crate::model::{Component, CredentialSetup, Failure, FlagEdit};
use crate::release::{PLUGINS_GATE, VOLUME_PLUGINS, VolumePlugin};
use crate::strategy::Strategy;

/// Fills in what the command line leaves open. Returns what the operator is to know of that.
pub fn follow_cluster(collected: &Collected, options: &mut RewriteOptions) -> Result<String, Failure> {
    let Collected { snapshot, spec, .. } = collected;
    let (strategy, instances, goal) = (Strategy::of(snapshot, spec), flags::instances(snapshot), &mut options.goal);
    let is_linux = |one: &&Instance| snapshot.node(one.node).is_some_and(|node| node.os != "windows");
    let kubelets: Vec<_> =
        instances.iter().filter(|one| one.component == Component::Kubelet).filter(is_linux).collect();
    let (Some(provider), false) = (collected.provider(), kubelets.is_empty()) else {
        let failure = Failure::unknown("the cluster's provider or its kubelets' flags could not be read");
        return Err(failure
            .hint("`ccmctl audit` says why; or leave --context and --kubeconfig out, and give the flags yourself"));
    };
    if let Some(named) = goal.cloud.as_ref().filter(|named| *named != provider.name()) {
        return Err(Failure::usage(format!("--provider names {named}, and the cluster is on {}", provider.name()))
            .hint("check --context"));
    }
    (goal.cloud, goal.minor) = (Some(provider.name().into()), goal.minor.or(snapshot.oldest_minor()));

    // A kubelet may use CSI only once the control plane does.
    let is_on = |plugin: &&VolumePlugin| {
        let has_it = |one: &Instance| strategy.gates_for(plugin, one).is_empty();
        let mut managers = instances.iter().filter(|one| one.component == Component::ControllerManager);
        plugin.cloud == provider.name() && managers.all(has_it) && kubelets.iter().any(|kubelet| has_it(kubelet))
    };
    let migrated: Vec<_> = VOLUME_PLUGINS.iter().filter(is_on).collect();
    let mut found = Vec::from_iter((!migrated.is_empty()).then(|| "CSI migration on".to_string()));
    if !goal.csi_migration && !migrated.is_empty() {
        (goal.csi_migration, goal.plugins) = (true, Some(migrated));
    }

    let paths = |flags: &Flags| {
        flags
            .get(CredentialSetup::CONFIG_FLAG)
            .zip(flags.get(CredentialSetup::FOLDER_FLAG))
            .map(|(config, folder)| [config.to_string(), folder.into()])
    };
    let plugins: BTreeSet<_> = kubelets.iter().filter_map(|kubelet| paths(&kubelet.flags)).collect();
    match Vec::from_iter(plugins).as_slice() {
        [] => {}
        [own] if *own == [CredentialSetup::CONFIG_PATH, CredentialSetup::FOLDER] => {
            options.with_credentials = true;
            found.push("the registry plugin".into());
        }
        [[config, folder]] => {
            goal.kubelet_edits = vec![
                FlagEdit::set(CredentialSetup::CONFIG_FLAG, config),
                FlagEdit::set(CredentialSetup::FOLDER_FLAG, folder),
            ];
            let gate = kubelets.iter().any(|kubelet| kubelet.flags.feature_gates().get(PLUGINS_GATE) == Some(&true));
            goal.kubelet_edits.extend(gate.then(|| FlagEdit::gates_on([PLUGINS_GATE])));
            found.push(format!(
                "a registry plugin, without whose files ({config} and {folder}) a kubelet does not start"
            ));
        }
        [[first, _], [second, _], ..] => {
            let failure = Failure::new(format!(
                "the kubelets have different registry plugins, with the configs {first} and {second}"
            ));
            return Err(failure.hint("leave --context and --kubeconfig out, and give the flags yourself"));
        }
    }
    let (context, minor) =
        (snapshot.cluster.context.as_deref().unwrap_or_default(), goal.minor.map(String::from).unwrap_or_default());
    let found: String = found.iter().map(|what| format!(", {what}")).collect();
    Ok(format!(
        "This follows the cluster of the context {context}: {}{found}. It is for kubelets of {minor}.",
        provider.name()
    ))
}
