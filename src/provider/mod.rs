//! What differs from cloud to cloud, as data. Nothing outside this module matches on a cloud's name.

mod aws;
mod conversion;
mod design;
mod openstack;
mod rbac;
#[cfg(test)]
mod tests;
mod workload;

pub use conversion::{Conversion, Fate, KeyFate, Source};
pub use design::{CONFIG_KEY, Design, DesignOptions, SECURE_PORT, object_names};
pub use workload::CONTAINER;

use self::conversion::Key;
use crate::flags::{self, CLOUD_PROVIDER, Flags};
use crate::model::{Component, HOSTNAME_LABEL, LoadBalancer, Minor, Mode, Node, NodeIdentity, Snapshot};
use crate::syntax::SyntaxError;
use crate::syntax::gcfg::Document;

pub const PROVIDERS: [&dyn Provider; 2] = [&aws::Aws, &openstack::OpenStack];

pub trait Provider: Sync {
    /// The value of `--cloud-provider`.
    fn name(&self) -> &'static str;

    /// Every key that the in-tree provider or any of its CCMs knows.
    fn keys(&self) -> &'static [Key];

    /// Converts the in-tree config, keeping its behaviour. It works on masked and on real text alike.
    fn convert(&self, source: &Source) -> Result<Conversion, SyntaxError>;

    /// The newest published image for a minor.
    fn image(&self, minor: Minor) -> Option<String>;

    /// The program's path, where the image has no entry point.
    fn command(&self) -> Option<&'static str> {
        None
    }

    /// The start of the names of the environment variables that its SDK reads.
    fn env_prefix(&self) -> &'static str;

    /// What a providerID of its CCM looks like.
    fn id_pattern(&self) -> &'static str;

    /// `None` while `migrate` cannot foresee what this cloud's CCM does to Nodes and load balancers.
    fn switchover(&self) -> Option<&dyn Switchover> {
        None
    }
}

/// What a CCM does when it takes a cluster over.
pub trait Switchover {
    /// The Node once the CCM has initialised it.
    fn predict(&self, node: &Node) -> NodeIdentity;

    /// Whether the CCM can find the machine of a Node that has no providerID.
    fn finds_by_name(&self, node: &Node) -> bool;

    /// Whether the service controller, and not some other one, looks after this balancer.
    fn manages(&self, balancer: &LoadBalancer) -> bool;

    /// How the keys start of the labels and annotations that only this cloud's CCM writes.
    fn own_keys(&self) -> &'static [&'static str];

    /// What only the operator can change in the cloud's account.
    fn account_notes(&self) -> &'static [&'static str];
}

pub fn named(name: &str) -> Option<&'static dyn Provider> {
    PROVIDERS.into_iter().find(|provider| provider.name() == name)
}

pub fn names() -> Vec<&'static str> {
    PROVIDERS.iter().map(|provider| provider.name()).collect()
}

/// The cloud that a cluster uses, whether or not ccmctl knows it.
pub fn cloud_of(snapshot: &Snapshot) -> Option<String> {
    let instances = flags::instances(snapshot);
    let provider_of =
        |args: &[String]| Flags::of(args).get(CLOUD_PROVIDER).filter(|name| *name != "external").map(String::from);
    let running = instances.iter().find_map(|instance| provider_of(instance.args));
    let of_ccm = || provider_of(&snapshot.ccm()?.args);
    let stored =
        || provider_of(&flags::kubeadm::args(snapshot.kubeadm_config.value()?, Component::ControllerManager).ok()?);
    // A providerID alone proves nothing: some installers set one with no cloud at all.
    let of_nodes = || {
        instances.iter().find(|instance| instance.flags.mode() == Mode::External)?;
        snapshot.nodes.items().iter().find_map(|node| Some(node.provider_id.as_ref()?.split_once("://")?.0.into()))
    };
    let of_config = || Some(of_config(&Document::parse(snapshot.cloud_config.value()?).ok()?)?.name().into());
    running.or_else(of_ccm).or_else(stored).or_else(of_nodes).or_else(of_config)
}

/// The one provider that knows most of a config's keys.
pub fn of_config(config: &Document) -> Option<&'static dyn Provider> {
    let known = |provider: &&dyn Provider| {
        config.entries().iter().filter(|entry| Key::find(provider.keys(), entry).is_some()).count()
    };
    let best = PROVIDERS.iter().map(known).max().filter(|best| best * 2 > config.entries().len())?;
    let mut leaders = PROVIDERS.into_iter().filter(|provider| known(provider) == best);
    leaders.next().filter(|_| leaders.next().is_none())
}

/// Only the values of keys that some provider knows to be public are shown.
pub fn mask_config(config: &Document) -> String {
    config.masked(|entry| {
        PROVIDERS.iter().filter_map(|provider| Key::find(provider.keys(), entry)).any(|key| !key.secret)
    })
}

/// A Node once the CCM has initialised it and its kubelet is external. Pinning the name sets the hostname label too.
pub fn final_identity(switchover: Option<&dyn Switchover>, node: &Node) -> NodeIdentity {
    let mut identity = switchover.map_or_else(|| node.identity(), |switchover| switchover.predict(node));
    if node.kubelet_args.value().is_none_or(|args| Flags::of(args).mode() != Mode::External) {
        identity.labels.insert(HOSTNAME_LABEL.into(), node.name.clone());
    }
    identity
}
