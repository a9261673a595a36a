//! What a CCM does when it takes a cluster over.

use super::families::Families;
use super::{CcmSpec, Config};
use crate::flags::Flags;
use crate::model::{
    Address, CLOUD_LABELS, Change, Difference, FROM_THE_CLOUD, Finding, HOSTNAME_LABEL, LoadBalancer, Minor, Mode,
    Node, NodeIdentity, primary_addresses,
};

pub trait Switchover {
    /// The part of a providerID that no two machines share, if it has one.
    fn machine(&self, id: &str) -> Option<String> {
        id.rsplit('/').next().map(str::to_lowercase)
    }

    /// The Node once the CCM has initialised it.
    fn predict(&self, node: &Node) -> NodeIdentity;

    /// The IP families of the addresses that the CCM gives Nodes, with this converted config.
    fn families(&self, _config: &Config) -> Families {
        Families::Any
    }

    /// How to have the CCM report each IP family of this Node, if it can.
    fn family_setting(&self, _node: &Node) -> Option<String> {
        None
    }

    /// Cloud labels whose values the in-tree provider took from this config, and the CCM does not.
    fn labels_from_cloud(&self, _config: &Config) -> &'static [[&'static str; 2]] {
        &[]
    }

    /// Cloud labels that this config has the CCM give to Nodes that lack them.
    fn labels_from_config(&self, _config: &Config) -> &'static [[&'static str; 2]] {
        &[]
    }

    /// Whether the CCM can find the machine of a Node that has no providerID.
    fn finds_by_name(&self, _node: &Node, _minor: Minor) -> bool {
        true
    }

    /// Whether the CCM marks the network of each Node that it initialises as unavailable, even of a healthy one.
    fn cuts_network(&self, _minor: Minor) -> bool {
        false
    }

    /// Whether the service controller, and not some other one, looks after this balancer.
    fn manages(&self, balancer: &LoadBalancer) -> bool {
        balancer.class.is_none()
    }

    fn take_over(&self, _balancer: &LoadBalancer, _minor: Minor) -> Takeover {
        Takeover::default()
    }

    /// What only this cloud can get wrong in this cluster. Each finding has the ID of a rule.
    fn hazards(&self, _ccm_spec: &CcmSpec) -> Vec<Finding> {
        Vec::new()
    }
}

/// How one balancer changes hands.
#[derive(Default)]
pub struct Takeover {
    /// Changes to the Service that must come first.
    pub changes: Vec<Change>,
    /// What the CCM then changes.
    pub effects: Vec<Difference>,
}

/// The Node with each cloud label under both of its keys, as a CCM writes them. Only the cloud knows the values of
/// these `labels`, and the addresses of these `kinds` beside the first InternalIP of each IP family.
pub(super) fn initialised(node: &Node, labels: &[[&str; 2]], kinds: &[&str]) -> NodeIdentity {
    let mut identity = node.identity();
    for twins in CLOUD_LABELS {
        let value = if labels.contains(&twins) { Some(FROM_THE_CLOUD) } else { node.twin_label(twins) };
        identity.labels.extend(value.into_iter().flat_map(|value| twins.map(|key| (key.into(), value.into()))));
    }
    let primaries = primary_addresses(&node.addresses);
    let is_primary = |found: &Address| found.kind == Address::INTERNAL_IP && primaries.contains(&Some(&found.address));
    identity.addresses.retain(|address| !kinds.contains(&address.kind.as_str()) || is_primary(address));
    identity.addresses.extend(kinds.iter().map(|kind| Address::new(kind, FROM_THE_CLOUD)));
    identity
}

/// A Node that has never had a provider: all but its primary addresses are up to the cloud.
pub(super) fn adopted(node: &Node) -> NodeIdentity {
    initialised(node, &CLOUD_LABELS, &[Address::INTERNAL_IP, Address::EXTERNAL_IP, Address::HOSTNAME])
}

/// A Node once the CCM has initialised it and its kubelet is external. Pinning the name sets the hostname label too.
pub fn final_identity(ccm_spec: Option<&CcmSpec>, node: &Node) -> NodeIdentity {
    let mut identity = ccm_spec.map_or_else(|| node.identity(), |ccm_spec| ccm_spec.predict(node));
    if node.kubelet_args.value().is_none_or(|args| Flags::of(args).mode() != Mode::External) {
        identity.labels.insert(HOSTNAME_LABEL.into(), node.name.clone());
    }
    identity
}
