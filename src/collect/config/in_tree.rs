//! Finds and reads the config of the in-tree provider.

use std::collections::BTreeSet;

use super::{Collected, Input};
use crate::flags::{self, CLOUD_CONFIG, Flags};
use crate::host::Hosts;
use crate::model::{Component, Fact, Failure, Snapshot};
use crate::provider::{CONFIG_KEY, Config};

/// (Node, path on the host) of the copies that kube-controller-manager reads. If that is external already,
/// of one that a kubelet reads.
fn locations(Collected { snapshot, spec, .. }: &Collected) -> Vec<(String, String)> {
    let managers = || snapshot.control_plane(Component::ControllerManager);
    let of_managers = managers().filter_map(|pod| {
        let path = Flags::of(&pod.args).get(CLOUD_CONFIG)?.to_string();
        Some((pod.node.clone(), pod.host_path(&path).unwrap_or(path)))
    });
    let mut found: Vec<_> = of_managers.collect();
    if found.is_empty() && !is_in_tree(snapshot) {
        let kubelets = flags::instances(snapshot)
            .into_iter()
            .filter(|instance| instance.component == Component::Kubelet && instance.flags.is_in_tree())
            .filter(|kubelet| !snapshot.node(kubelet.node).is_some_and(|node| spec.is_manual(node)));
        found.extend(
            kubelets.filter_map(|kubelet| Some((kubelet.node.into(), kubelet.flags.get(CLOUD_CONFIG)?.into()))).take(1),
        );
    }
    found
}

/// Whether any kube-controller-manager still reads the in-tree config.
pub fn is_in_tree(snapshot: &Snapshot) -> bool {
    snapshot.control_plane(Component::ControllerManager).any(|pod| Flags::of(&pod.args).is_in_tree())
}

/// The same, or none was seen.
pub fn may_be_in_tree(snapshot: &Snapshot) -> bool {
    is_in_tree(snapshot) || snapshot.control_plane(Component::ControllerManager).next().is_none()
}

pub fn without_hosts(collected: &mut Collected) {
    let is_seen = collected.snapshot.control_plane(Component::ControllerManager).next().is_some();
    collected.snapshot.cloud_config = match locations(collected).first() {
        Some((_, path)) => Fact::unknown(format!("{path} is on the hosts, and needs host access or --cloud-config")),
        None if is_seen => Fact::Absent,
        None => Fact::unknown("the flags of kube-controller-manager are not known"),
    };
}

pub async fn from_hosts(hosts: &dyn Hosts, collected: &mut Collected) {
    match read_copies(hosts, &collected.snapshot, locations(collected)).await {
        Ok(read) => read.iter().for_each(|(config, path)| collected.keep_cloud_config(config, path)),
        Err(reason) => collected.snapshot.cloud_config = Fact::unknown(reason),
    }
}

/// The first copy and its path, if all agree.
pub async fn read_copies(
    hosts: &dyn Hosts,
    snapshot: &Snapshot,
    locations: Vec<(String, String)>,
) -> Result<Option<(Config, String)>, String> {
    let mut meanings = BTreeSet::new();
    let mut first = None;
    for (name, path) in locations {
        if let Some(reason) = snapshot.hosts.get(&name).and_then(Fact::unknown_reason) {
            return Err(reason.into());
        }
        let text = hosts.read_text(&snapshot.host_named(&name), &path).await.map_err(|error| error.to_string())?;
        let config = Config::parse(&text.ok_or_else(|| format!("{path} is missing on {name}"))?)
            .map_err(|error| format!("{path}: {error}"))?;
        meanings.insert(config.meaning());
        if meanings.len() > 1 {
            return Err(format!(
                "{path} differs between the control-plane hosts; give the right copy with --cloud-config"
            ));
        }
        first.get_or_insert((config, path));
    }
    Ok(first)
}

impl Collected {
    pub fn use_cloud_config(&mut self, input: &Input) -> Result<(), Failure> {
        Config::parse(&input.text)
            .map(|config| self.keep_cloud_config(&config, &input.name))
            .map_err(|error| input.invalid(&error))
    }

    pub fn keep_cloud_config(&mut self, config: &Config, name: &str) {
        self.snapshot.cloud_config = Fact::known(config.masked(), name);
        self.secrets.insert(CONFIG_KEY, config.text());
    }
}
