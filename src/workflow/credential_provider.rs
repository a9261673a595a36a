//! `generate credential-provider`.

use super::generate::{Generated, settle};
use crate::collect::Collected;
use crate::flags::{self, Flags};
use crate::model::{Component, CredentialSetup, Failure, Minor};
use crate::provider::Provider;
use crate::syntax::yaml;

pub(super) fn setup(
    provider: &dyn Provider,
    minor: Minor,
    kubelet: &Flags,
    api: Option<&str>,
) -> Result<CredentialSetup, Failure> {
    let login = provider.info().registry_login.ok_or_else(|| {
        Failure::new(format!("the kubelet never had a registry login for {}", provider.name()))
            .hint("there is nothing to replace")
    })?;
    login.setup(minor, kubelet, api)
}

pub fn config(mut collected: Collected, api: Option<&str>) -> Result<Generated<String>, Failure> {
    let provider = settle(&mut collected)?;
    let snapshot = &collected.snapshot;
    let of_kubelets = snapshot.nodes.items().iter().filter_map(|node| node.kubelet_version.parse().ok()).min();
    let minor = collected.spec.kubernetes_version.or(of_kubelets).or(snapshot.minor());
    let minor = minor
        .ok_or_else(|| Failure::new("the kubelet's version is not known").hint("name it with --kubernetes-version"))?;
    let kubelet = flags::instances(snapshot).into_iter().find(|instance| instance.component == Component::Kubelet);
    let setup = setup(provider, minor, &Flags::of(kubelet.map_or(&[], |kubelet| kubelet.args)), api)?;
    let edits: Vec<_> = setup.flags().iter().map(ToString::to_string).collect();
    let builds = provider
        .info()
        .registry_login
        .filter(|_| api.is_none())
        .map_or(setup.program.into(), |login| login.builds_for(minor));
    let notes = vec![
        format!(
            "On each node, save this as {}, and {builds} as {}.",
            CredentialSetup::CONFIG_PATH,
            setup.program_path()
        ),
        format!("Then, for the kubelet: {}.", edits.join(", ")),
    ];
    let text = yaml::write(&setup.config).map_err(|error| Failure::new(error.to_string()))?;
    Ok(Generated { product: Some(text), keys: Vec::new(), findings: Vec::new(), notes })
}
