//! Which cloud a cluster or a config is for.

use super::{Config, PROVIDERS, Provider, named, others};
use crate::flags::{self, CLOUD_PROVIDER, Flags};
use crate::model::{Component, Fact, MigrationSpec, Mode, ObjectRef, Snapshot};
use crate::release::VolumePlugin;

pub fn of_cluster(snapshot: &Snapshot, spec: &MigrationSpec) -> Option<&'static dyn Provider> {
    named(&cloud_of(snapshot, spec)?)
}

/// The Secret that the in-tree provider reads beside its config.
pub fn referenced_secret(provider: &dyn Provider, snapshot: &Snapshot) -> Option<ObjectRef> {
    provider.secret_reference(&match &snapshot.cloud_config {
        Fact::Known { value, .. } => Config::parse(value).ok()?,
        Fact::Absent => provider.empty_config(),
        Fact::Unknown { .. } => return None,
    })
}

/// The cloud that a cluster uses, whether or not ccmctl knows it.
pub fn cloud_of(snapshot: &Snapshot, spec: &MigrationSpec) -> Option<String> {
    let instances = || flags::each_instance(snapshot);
    let provider_of =
        |args: &[String]| Flags::of(args).get(CLOUD_PROVIDER).filter(|name| *name != "external").map(String::from);

    let running = instances().chain(flags::declared(snapshot)).find_map(|instance| provider_of(instance.args));
    let of_ccm = || provider_of(&snapshot.ccm()?.args).or_else(|| of_image(&snapshot.ccm()?.image));
    let stored =
        || provider_of(&flags::kubeadm::args(snapshot.kubeadm_config.value()?, Component::ControllerManager).ok()?);
    // A providerID alone proves nothing: some installers set one with no cloud at all.
    let of_nodes = || {
        instances().find(|instance| instance.flags.mode() == Mode::External)?;
        snapshot.nodes.items().iter().find_map(|node| Some(node.provider_id.as_ref()?.split_once("://")?.0.into()))
    };
    let of_config = || Some(of_config(&Config::parse(snapshot.cloud_config.value()?).ok()?)?.name().into());
    let found = running
        .or_else(of_ccm)
        .or_else(stored)
        .or(spec.provider.clone())
        .or_else(of_nodes)
        .or_else(of_config)
        .or_else(|| (instances().next().is_none() && snapshot.pods.value().is_none()).then(|| of_objects(snapshot))?)?
        .to_lowercase();
    Some(named(&found).map(|provider| provider.name()).or(others::name(&found)).map_or(found, String::from))
}

/// Where no component's flags are known, the providerIDs and the in-tree volumes tell.
fn of_objects(snapshot: &Snapshot) -> Option<String> {
    let schemes =
        snapshot.nodes.items().iter().filter_map(|node| Some(node.provider_id.as_ref()?.split_once("://")?.0));
    let of_volumes = snapshot.volume_uses().filter_map(|volume| Some(VolumePlugin::named(&volume.plugin)?.cloud));
    schemes.chain(of_volumes).find(|name| named(name).is_some()).map(String::from)
}

/// Several CCMs have their cloud's name compiled in. A mirror changes an image's host, but seldom its path.
fn of_image(image: &str) -> Option<String> {
    let path = image.split_once('/').map_or(image, |(_, path)| path);
    path.split(['/', '-', ':']).find(|word| named(word).is_some() || others::name(word).is_some()).map(String::from)
}

/// The one provider that knows most of a config's keys. Their spelling breaks a tie.
pub fn of_config(config: &Config) -> Option<&'static dyn Provider> {
    let entries = config.entries();
    let score = |provider: &&dyn Provider| {
        let own = entries.iter().filter_map(|[section, _, name, _]| {
            Some(provider.info().keys.iter().find(|key| key.is(section, name))?.spelling(name)? == name)
        });
        own.fold((0, 0), |(known, exact), is_exact| (known + 1, exact + usize::from(is_exact)))
    };
    let best = PROVIDERS.iter().map(score).max().filter(|(known, _)| known * 2 > entries.len())?;
    let mut leaders = PROVIDERS.into_iter().filter(|provider| score(provider) == best);
    leaders.next().filter(|_| leaders.next().is_none())
}

/// The providers that know most of a config's keys.
pub fn candidates(config: &Config) -> Vec<&'static dyn Provider> {
    let entries = config.entries();
    let knows_most = |provider: &&dyn Provider| {
        let is_known =
            |[section, _, name, _]: &&[String; 4]| provider.info().keys.iter().any(|key| key.is(section, name));
        entries.iter().filter(is_known).count() * 2 > entries.len()
    };
    PROVIDERS.into_iter().filter(knows_most).collect()
}

/// The same question for an INI file that cannot be parsed.
pub fn has_known_keys(text: &str) -> bool {
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';']));
    let names: Vec<_> = lines.filter_map(|line| Some(line.split_once('=')?.0.trim())).take(100).collect();
    let knows_most = |provider: &dyn Provider| {
        let is_known = |name: &&&str| {
            provider.info().keys.iter().any(|key| !key.section.is_empty() && key.spelling(name).is_some())
        };
        names.iter().filter(is_known).count() * 2 > names.len()
    };
    PROVIDERS.into_iter().any(knows_most)
}
