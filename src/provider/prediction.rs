//! What one release of a CCM, with one config, makes of a Node.

use super::CcmSpec;
use super::families::Families;
use crate::flags::Flags;
use crate::model::{
    Address, FROM_THE_CLOUD, Finding, Node, NodeIdentity, PROVIDED_NODE_IP, REMOVED, RuleId, Severity, internal_ips,
    primary_addresses,
};
use crate::release::{NODE_IP_FILTERS, faults};

impl CcmSpec<'_> {
    /// The Node once the CCM has initialised it.
    pub fn predict(&self, node: &Node) -> NodeIdentity {
        let (mut identity, others) = (self.provider.predict(node), Address::new(Address::INTERNAL_IP, FROM_THE_CLOUD));
        let labels = self.provider.labels_from_cloud(&self.conversion.config).as_flattened();
        identity.labels.extend(labels.iter().map(|key| (key.to_string(), FROM_THE_CLOUD.into())));
        // An in-tree kubelet hides the addresses beside its --node-ip.
        if pinned_ip(node).is_some() && !self.obeys_node_ip() && !identity.addresses.contains(&others) {
            identity.addresses.push(others);
        }
        if let Some(is_v6) = self.lost_family(node) {
            let lost: Vec<_> = internal_ips(&node.addresses, is_v6).collect();
            identity.addresses.retain(|found| found.kind != Address::INTERNAL_IP || !lost.contains(&&*found.address));
            identity.addresses.push(Address::new(Address::INTERNAL_IP, REMOVED));
        }
        identity
    }

    /// Whether a node manager writes the Nodes' addresses, now or once the CCM starts.
    pub fn has_node_manager(&self) -> bool {
        self.profile.needs_node_manager() || !self.snapshot.node_managers.is_empty()
    }

    /// An old CCM, and a node manager, only check that the machine has that address.
    pub fn obeys_node_ip(&self) -> bool {
        self.ccm_version.minor >= NODE_IP_FILTERS && !self.has_node_manager()
    }

    /// Where the CCM takes a dual-stack Node's second IP family away: whether that is IPv6.
    fn lost_family(&self, node: &Node) -> Option<bool> {
        let is_v6 = !node.is_ipv6_primary()?;
        let is_lost = node.is_dual_stack()
            && !self.has_node_manager()
            && (self.families.lacks(is_v6)
                || faults::drops_second_family(self.provider.name(), self.ccm_version, node));
        is_lost.then_some(is_v6)
    }

    /// What the CCM can get wrong in this cluster.
    pub fn hazards(&self) -> Vec<Finding> {
        let nodes = self.snapshot.nodes.items().iter().filter(|_| self.snapshot.ccm().is_none());
        self.provider.hazards(self).into_iter().chain(nodes.filter_map(|node| self.family_hazard(node))).collect()
    }

    fn family_hazard(&self, node: &Node) -> Option<Finding> {
        let ips = primary_addresses(&node.addresses);
        let is_v6 = node.is_ipv6_primary()?;
        let message = match self.families {
            Families::Only { is_v6 } => {
                format!("would lose {}, as the CCM reports no InternalIP of that IP family", ips[usize::from(!is_v6)]?)
            }
            Families::Both { is_v6_first }
                if is_v6_first != is_v6 && !(pinned_ip(node).is_some() && self.obeys_node_ip()) =>
            {
                format!(
                    "{} would become its primary address, as the CCM lists that IP family first",
                    ips[usize::from(is_v6_first)]?
                )
            }
            _ => return None,
        };
        let fix = self.provider.family_setting(node);
        let fix = fix.unwrap_or_else(|| "no setting changes that; waive this if nothing uses that address".into());
        Some(Finding::new(RuleId::NodeAddresses, Severity::Blocker, node.subject(), message).fix(fix))
    }
}

/// Its kubelet's `--node-ip`, from the flags where they are known, or else from the annotation.
pub fn pinned_ip(node: &Node) -> Option<&str> {
    let of_flags = node.kubelet_args.value().and_then(|args| Flags::of(args).node_ip());
    of_flags.or(node.annotations.get(PROVIDED_NODE_IP).map(String::as_str))
}
