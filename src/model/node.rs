use core::net::IpAddr;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Fact, Subject};

pub const UNINITIALIZED_TAINT: &str = "node.cloudprovider.kubernetes.io/uninitialized";
pub const HOSTNAME_LABEL: &str = "kubernetes.io/hostname";
pub const EXCLUDE_BALANCERS_LABEL: &str = "node.kubernetes.io/exclude-from-external-load-balancers";
pub const PROVIDED_NODE_IP: &str = "alpha.kubernetes.io/provided-node-ip";
/// Holds the UID of the CCM workload that initialised the Node. A new CCM must prove it again.
pub const PROVEN_BY: &str = "ccmctl/proven-by";
/// In a prediction, a label's value or the addresses of one kind that only the cloud knows. Anything matches it.
pub const FROM_THE_CLOUD: &str = "(as the cloud says)";
/// Stands for an address that the CCM removes, and that a kubelet puts back for as long as it is in-tree.
pub const REMOVED: &str = "(removed)";
/// Only their presence counts: their values differ from installer to installer.
pub const ROLE_LABELS: [&str; 3] =
    ["node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master", "node-role.kubernetes.io/controlplane"];

/// Where the control plane has no Nodes, the operator gives it to those that are to run the CCM.
pub const CCM_ROLE_LABEL: &str = "node-role.kubernetes.io/cloud-controller-manager";

/// The six labels that a CCM overwrites when it initialises a Node, as (beta, stable) twins.
pub const INSTANCE_TYPE_LABELS: [&str; 2] = ["beta.kubernetes.io/instance-type", "node.kubernetes.io/instance-type"];
pub const REGION_LABELS: [&str; 2] = ["failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"];
pub const ZONE_LABELS: [&str; 2] = ["failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone"];
pub const CLOUD_LABELS: [[&str; 2]; 3] = [INSTANCE_TYPE_LABELS, REGION_LABELS, ZONE_LABELS];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Node {
    pub name: String,
    pub uid: String,
    #[serde(rename = "providerID")]
    pub provider_id: Option<String>,
    pub labels: BTreeMap<String, String>,
    /// Every key. Values are kept only where a rule needs them: others can hold an installer's secrets.
    pub annotations: BTreeMap<String, String>,
    pub taints: Vec<Taint>,
    pub addresses: Vec<Address>,
    pub ready: bool,
    pub network_unavailable: bool,
    #[serde(default)]
    pub unschedulable: bool,
    pub kubelet_version: String,
    pub os: String,
    #[serde(default)]
    pub os_image: String,
    #[serde(default)]
    pub architecture: String,
    #[serde(rename = "bootID")]
    pub boot_id: String,
    #[serde(rename = "machineID")]
    pub machine_id: String,
    #[serde(default, rename = "systemUUID", skip_serializing_if = "String::is_empty")]
    pub system_uuid: String,
    /// Unique names of the volumes that are attached or in use.
    pub volumes: BTreeSet<String>,
    /// The running kubelet's arguments, without the program's name.
    pub kubelet_args: Fact<Vec<String>>,
    /// Feature gates of the running kubelet, from flags and its config file alike.
    pub kubelet_gates: Fact<BTreeMap<String, bool>>,
    /// Its config has `serverTLSBootstrap`.
    #[serde(default)]
    pub requests_serving_certificate: bool,
    /// Requests for one that no one has approved or denied.
    #[serde(default)]
    pub pending_certificates: usize,
    /// Its Lease is minutes older than those of the others.
    #[serde(default)]
    pub is_lease_stale: bool,
}

impl Node {
    pub fn subject(&self) -> Subject {
        Subject::node(&self.name)
    }

    pub fn internal_ip(&self) -> Option<&str> {
        primary_address(&self.addresses)
    }

    /// Whether the primary InternalIP is IPv6. None if the Node has no InternalIP.
    pub fn is_ipv6_primary(&self) -> Option<bool> {
        self.internal_ip().map(|ip| ip.contains(':'))
    }

    pub fn is_dual_stack(&self) -> bool {
        primary_addresses(&self.addresses).iter().all(Option::is_some)
    }

    /// In one IP family.
    pub fn has_secondary_ips(&self) -> bool {
        [false, true].into_iter().any(|is_v6| internal_ips(&self.addresses, is_v6).nth(1).is_some())
    }

    pub fn has_control_plane_role(&self) -> bool {
        ROLE_LABELS.iter().any(|label| self.labels.contains_key(*label))
    }

    pub fn may_run_ccm(&self) -> bool {
        self.has_control_plane_role() || self.labels.contains_key(CCM_ROLE_LABEL)
    }

    pub fn is_uninitialized(&self) -> bool {
        self.taints.iter().any(|taint| taint.key == UNINITIALIZED_TAINT)
    }

    /// The value of a label that has a beta and a stable key. CCMs take the beta one as the truth.
    pub fn twin_label(&self, twins: [&str; 2]) -> Option<&str> {
        twins.iter().find_map(|key| self.labels.get(*key)).map(String::as_str)
    }

    pub fn is_proven_by(&self, ccm_uid: &str) -> bool {
        self.annotations.get(PROVEN_BY).is_some_and(|uid| uid == ccm_uid)
    }

    pub fn identity(&self) -> NodeIdentity {
        let tracked = CLOUD_LABELS.as_flattened().iter().chain([&HOSTNAME_LABEL]);
        NodeIdentity {
            name: self.name.clone(),
            uid: self.uid.clone(),
            provider_id: self.provider_id.clone(),
            addresses: self.addresses.clone(),
            labels: tracked.filter_map(|key| Some((key.to_string(), self.labels.get(*key)?.clone()))).collect(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Taint {
    pub key: String,
    #[serde(default)]
    pub value: String,
    pub effect: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Address {
    #[serde(rename = "type")]
    pub kind: String,
    pub address: String,
}

impl Address {
    pub const INTERNAL_IP: &str = "InternalIP";
    pub const EXTERNAL_IP: &str = "ExternalIP";
    pub const HOSTNAME: &str = "Hostname";

    pub fn new(kind: &str, address: &str) -> Self {
        Self { kind: kind.into(), address: address.into() }
    }

    pub fn list(addresses: &[Self]) -> String {
        addresses.iter().map(Self::to_string).collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.address)
    }
}

pub fn primary_address(addresses: &[Address]) -> Option<&str> {
    addresses.iter().find(|address| address.kind == Address::INTERNAL_IP).map(|address| address.address.as_str())
}

/// The first InternalIP of each IP family: IPv4, then IPv6.
pub fn primary_addresses(addresses: &[Address]) -> [Option<&str>; 2] {
    [false, true].map(|is_v6| internal_ips(addresses, is_v6).next())
}

/// Of one IP family.
pub fn internal_ips(addresses: &[Address], is_v6: bool) -> impl Iterator<Item = &str> {
    let internal = addresses.iter().filter(|found| found.kind == Address::INTERNAL_IP).map(|found| &*found.address);
    internal.filter(move |ip| ip.parse::<IpAddr>().is_ok_and(|ip| ip.is_ipv6() == is_v6))
}

/// Whether `seen` is the `planned` list. Only the first address of each IP family has a fixed place. A Node with
/// several InternalIPs gains and loses secondary ones as its network plugin pleases, so those are not compared.
pub fn same_addresses(planned: &[Address], seen: &[Address]) -> bool {
    let mut families = primary_addresses(planned).into_iter().zip(primary_addresses(seen));
    let keeps_families = families.all(|(planned, seen)| planned.is_none() || planned == seen);
    let has_secondaries = planned.iter().filter(|address| address.kind == Address::INTERNAL_IP).count() > 1;
    let is_free = |kind: &str| {
        (has_secondaries && kind == Address::INTERNAL_IP)
            || [FROM_THE_CLOUD, REMOVED].iter().any(|mark| planned.contains(&Address::new(kind, mark)))
    };
    let compared = |list: &[Address]| -> BTreeSet<Address> {
        list.iter().filter(|address| !is_free(&address.kind)).cloned().collect()
    };
    keeps_families && primary_address(planned) == primary_address(seen) && compared(planned) == compared(seen)
}

/// What a migration must keep of a Node, or change only as planned.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeIdentity {
    pub name: String,
    pub uid: String,
    #[serde(rename = "providerID")]
    pub provider_id: Option<String>,
    pub addresses: Vec<Address>,
    /// The cloud labels and the hostname label.
    pub labels: BTreeMap<String, String>,
}

impl NodeIdentity {
    /// Each way in which `other` is not this Node. A providerID or label that this one lacks is not compared.
    pub fn differences(&self, other: &Self) -> Vec<Difference> {
        let mut found = Vec::new();
        let mut compare = |field: &str, before: &str, after: Option<&str>| {
            if Some(before) != after && before != FROM_THE_CLOUD {
                found.push(Difference::new(field, before, after.unwrap_or("none")));
            }
        };
        compare("UID", &self.uid, Some(&other.uid));
        if let Some(id) = &self.provider_id {
            compare("providerID", id, other.provider_id.as_deref());
        }
        for (key, value) in &self.labels {
            compare(&format!("label {key}"), value, other.labels.get(key).map(String::as_str));
        }
        if !same_addresses(&self.addresses, &other.addresses) {
            let only = |a: &[Address], b: &[Address]| a.iter().filter(|x| !b.contains(x)).cloned().collect::<Vec<_>>();
            let (lost, gained) = (only(&self.addresses, &other.addresses), only(&other.addresses, &self.addresses));
            let (before, after) = match lost.is_empty() || gained.is_empty() {
                true => (&self.addresses, &other.addresses),
                false => (&lost, &gained),
            };
            found.push(Difference::new("addresses", &Address::list(before), &Address::list(after)));
        }
        found
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    pub field: String,
    pub before: String,
    pub after: String,
}

impl Difference {
    pub fn new(field: &str, before: &str, after: &str) -> Self {
        Self { field: field.into(), before: before.into(), after: after.into() }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} -> {}", self.field, self.before, self.after)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(entries: &[(&str, &str)]) -> Vec<Address> {
        entries.iter().map(|(kind, address)| Address::new(kind, address)).collect()
    }

    #[test]
    fn order_matters_only_for_the_primary_address() {
        let planned = list(&[("InternalIP", "10.0.0.1"), ("Hostname", "a"), ("InternalDNS", "a")]);
        assert!(same_addresses(
            &planned,
            &list(&[("InternalIP", "10.0.0.1"), ("InternalDNS", "a"), ("Hostname", "a")])
        ));
        assert!(!same_addresses(&planned, &list(&[("InternalIP", "10.0.0.1"), ("Hostname", "a")])));

        let several = list(&[("InternalIP", "10.0.0.1"), ("InternalIP", "10.0.0.2")]);
        assert!(same_addresses(&several, &list(&[("InternalIP", "10.0.0.1"), ("InternalIP", "10.0.0.9")])));
        assert!(!same_addresses(&several, &list(&[("InternalIP", "10.0.0.2"), ("InternalIP", "10.0.0.1")])));
    }

    #[test]
    fn each_ip_family_keeps_its_first_address() {
        let of = |ips: &str| ips.split(' ').map(|ip| Address::new("InternalIP", ip)).collect::<Vec<_>>();
        let seen = ["10.0.0.1 10.0.0.2 fd00::1", "10.0.0.1", "10.0.0.1 fd00::2 fd00::1", "fd00::1 10.0.0.1"];
        assert_eq!(seen.map(|seen| same_addresses(&of("10.0.0.1 fd00::1"), &of(seen))), [true, false, false, false]);
    }

    #[test]
    fn a_node_with_one_address_may_not_gain_another() {
        let one = list(&[("InternalIP", "10.0.0.1")]);
        assert!(!same_addresses(&one, &list(&[("InternalIP", "10.0.0.1"), ("InternalIP", "10.0.0.2")])));
    }
}
