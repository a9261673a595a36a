//! Its CCM has no config file. What ccmctl reads as its config is a JSON or YAML mapping of its variables.

#[cfg(test)]
mod tests;

use core::net::{IpAddr, Ipv4Addr};

use super::ccm_profile::{CcmProfile, WITHOUT_ROUTES};
use super::families::Families;
use super::info::ProviderInfo;
use super::key::{Key, Variable};
use super::switchover::{Takeover, adopted};
use super::{CcmSpec, Config, Conversion, Proof, Provider, Source, Switchover};
use crate::model::{
    Controller, Difference, Finding, LoadBalancer, Minor, Node, NodeIdentity, RuleId, Severity, ZONE_LABELS,
};
use crate::syntax::SyntaxError;

pub struct DigitalOcean;

const TOKEN: &str = "DO_ACCESS_TOKEN";
const KEYS: &[Key] = &[
    Key::secret("", TOKEN),
    Key::text("", "REGION DO_CLUSTER_VPC_ID DO_CLUSTER_ID DEFAULT_LB_TYPE DO_OVERRIDE_URL DO_API_RATE_LIMIT_QPS"),
    Key::text("", "PUBLIC_ACCESS_FIREWALL_NAME PUBLIC_ACCESS_FIREWALL_TAGS"),
];
const VARIABLES: &[Variable] = &[("", TOKEN, &[TOKEN, "DIGITALOCEAN_ACCESS_TOKEN"])];
/// From 1.22 on, the tag that was built with each minor's libraries. The later one of 1.31 cannot find a droplet by name.
const PATCHES: [u16; 15] = [36, 37, 39, 41, 42, 44, 45, 49, 55, 56, 59, 63, 64, 66, 68];

const BALANCER_TYPE: &str = "service.beta.kubernetes.io/do-loadbalancer-type";
const NETWORK_BALANCERS: Minor = Minor(33);

/// From 1.28 it knows no others: unlike the stock program, it has no aliases for the old ones.
const NEW_NAMES: &[(Controller, &str)] = &[
    (Controller::CloudNode, "cloud-node-controller"),
    (Controller::Service, "service-lb-controller"),
    (Controller::CloudNodeLifecycle, "cloud-node-lifecycle-controller"),
];

/// The other two ranges are for carriers and for benchmarks, and are never routed.
fn is_on_the_internet(ip: Ipv4Addr) -> bool {
    !ip.is_private() && !matches!(ip.octets(), [100, 64..=127, ..] | [198, 18 | 19, ..])
}

static INFO: ProviderInfo = ProviderInfo {
    name: "digitalocean",
    was_in_tree: false,
    proof: Proof::Conformance,
    keys: KEYS,
    variables: VARIABLES,
    id_pattern: r"^digitalocean://[0-9]+$",
    own_keys: &["kubernetes.digitalocean.com/load-balancer-id", BALANCER_TYPE],
    account_notes: &[
        "Droplet names do not resolve: keep InternalIP first in the API server's --kubelet-preferred-address-types.",
    ],
    ..ProviderInfo::DEFAULT
};

impl Provider for DigitalOcean {
    fn info(&self) -> &'static ProviderInfo {
        &INFO
    }

    fn empty_config(&self) -> Config {
        Config::json(Default::default())
    }

    fn convert(&self, source: &Source) -> Result<Conversion, SyntaxError> {
        let mut conversion = Conversion::of_tree(source, KEYS)?;
        conversion.move_to_env(KEYS);
        conversion.needs.region = conversion.needs.env.get("REGION").cloned();
        if !conversion.needs.env.contains_key(TOKEN) {
            conversion.lack(&[TOKEN], VARIABLES);
        }
        if !conversion.needs.env.contains_key("DO_CLUSTER_VPC_ID") {
            conversion.report(
                RuleId::LoadBalancer,
                Severity::Warning,
                "",
                "load balancers are made in the region's default VPC, and fail if the droplets are in another",
                "pass --set DO_CLUSTER_VPC_ID=ID",
            );
        }
        Ok(conversion.ending_in(Config::default()))
    }

    fn image(&self, minor: Minor) -> Option<String> {
        let patch = PATCHES.get(usize::from(minor.0.checked_sub(22)?))?;
        Some(format!("docker.io/digitalocean/digitalocean-cloud-controller-manager:v0.1.{patch}"))
    }

    fn profile(&self, minor: Minor) -> CcmProfile {
        CcmProfile {
            has_leader_migration: false,
            names: if minor >= Minor(28) { NEW_NAMES } else { &[] },
            command: Some("/bin/digitalocean-cloud-controller-manager"),
            controllers: WITHOUT_ROUTES,
            // Unset, it would be port 80 of the host.
            env: &[("METRICS_ADDR", "127.0.0.1:0")],
            ..CcmProfile::default()
        }
    }
}

impl Switchover for DigitalOcean {
    fn families(&self, _: &Config) -> Families {
        Families::IPV4
    }

    /// It has no zones.
    fn predict(&self, node: &Node) -> NodeIdentity {
        let mut identity = adopted(node);
        identity.labels.retain(|key, _| !ZONE_LABELS.contains(&key.as_str()));
        identity
    }

    fn finds_by_name(&self, node: &Node, minor: Minor) -> bool {
        minor < Minor(32) || (minor > Minor(32) && node.name.parse::<IpAddr>().is_err())
    }

    fn take_over(&self, balancer: &LoadBalancer, minor: Minor) -> Takeover {
        let id = Difference::new("annotation load-balancer-id", "none", "the balancer's ID");
        let kind = (minor >= NETWORK_BALANCERS && balancer.annotation(BALANCER_TYPE).is_none())
            .then(|| Difference::new("type of a new balancer", "none", "REGIONAL_NETWORK, or that of DEFAULT_LB_TYPE"));
        Takeover { effects: [id].into_iter().chain(kind).collect(), ..Takeover::default() }
    }

    /// A kubelet with no provider reports a droplet's public address as its InternalIP.
    fn hazards(&self, ccm_spec: &CcmSpec) -> Vec<Finding> {
        let is_public =
            |node: &&Node| node.internal_ip().and_then(|ip| ip.parse().ok()).is_some_and(is_on_the_internet);
        let finding = |node: &Node| {
            let message = "its primary address is public, and the CCM would put the droplet's private one in its place";
            Finding::new(RuleId::NodeAddresses, Severity::Blocker, node.subject(), message)
                .fix("first give its kubelet --node-ip with the private address, and see that the cluster works")
        };
        ccm_spec.snapshot.nodes.items().iter().filter(is_public).map(finding).collect()
    }
}
