mod config;
mod pd;
mod permissions;
#[cfg(test)]
mod tests;

use super::ccm_profile::CcmProfile;
use super::info::ProviderInfo;
use super::switchover::{Takeover, initialised};
use super::{CcmSpec, CloudPermissions, Conversion, CsiDriver, Proof, Provider, RegistryLogin, Source, Switchover};
use crate::model::{
    Address, Controller, Difference, Finding, LoadBalancer, Minor, Node, NodeIdentity, REMOVED, RuleId, Severity,
    ZONE_LABELS,
};
use crate::syntax::SyntaxError;
use crate::workload::rbac::Rule;

pub struct Gce;

const INTERNAL_DNS: &str = "InternalDNS";
const OWN_FINALIZER: &str = "gke.networking.io/l4-netlb-v1";
/// Later CCMs do not know the two of the source ranges.
const CARRIED_FLAGS: &[&str] = &[
    "allow-untagged-cloud",
    "cloud-provider-gce-lb-src-cidrs",
    "cloud-provider-gce-l7lb-src-cidrs",
    "concurrent-service-syncs",
    "node-monitor-period",
    "route-reconciliation-period",
];

static INFO: ProviderInfo = ProviderInfo {
    name: "gce",
    aliases: &["gcp"],
    proof: Proof::Conformance,
    keys: config::KEYS,
    csi_drivers: &[pd::DRIVER],
    id_pattern: r"^gce://[^/]+/[^/]+/[^/]+$",
    registry_login: Some(&RegistryLogin {
        registry: "GCR or Artifact Registry",
        program: "auth-provider-gcp",
        hosts: &["gcr.io", "*.gcr.io", "container.cloud.google.com", "*.pkg.dev"],
        args: &["get-credentials"],
        config_file: None,
        cache: "1m",
        ends_in: Minor(29),
        speaks_v1_from: "v26.0.2",
    }),
    second_account: Some("cloud-provider"),
    env_prefixes: &["GOOGLE_", "GCE_"],
    internal_annotation: Some(("cloud.google.com/load-balancer-type", "Internal")),
    // The in-tree provider would never remove it, so the Service could not be deleted.
    own_keys: &[OWN_FINALIZER],
    chart: Err("upstream has no chart of this CCM"),
    ..ProviderInfo::DEFAULT
};

impl Provider for Gce {
    fn info(&self) -> &'static ProviderInfo {
        &INFO
    }

    fn convert(&self, source: &Source) -> Result<Conversion, SyntaxError> {
        config::convert(source)
    }

    fn cloud_permissions(&self, _: &CcmSpec, drivers: &[&CsiDriver]) -> Result<CloudPermissions, SyntaxError> {
        if drivers.is_empty() { Ok(CloudPermissions::default()) } else { permissions::role_of_driver() }
    }

    /// Only tags that are known to be published. There is no v31.
    fn image(&self, minor: Minor) -> Option<String> {
        let tag = match minor.0 {
            26 => "v26.2.4",
            27 => "v27.1.6",
            28 => "v28.2.1",
            29 => "v29.0.0",
            30 => "v30.0.0",
            31 | 32 => "v32.2.4",
            33 => "v33.1.1",
            34 => "v34.2.0",
            35 | 36 => "v35.0.0",
            _ => return None,
        };
        Some(format!("registry.k8s.io/cloud-provider-gcp/cloud-controller-manager:{tag}"))
    }

    fn profile(&self, minor: Minor) -> CcmProfile {
        let stock = CcmProfile::default();
        CcmProfile {
            controllers: &Controller::ALL,
            rules: vec![
                Rule::on("nodes/status", &["update"]),
                Rule::on("services", &["get", "update"]),
                // The cluster's ID, after which shared health checks and firewall rules are named.
                // The CCM lists it with no selector, so a role cannot name it.
                Rule::on("configmaps", &["create", "list", "watch"]).in_system(),
                Rule::on("configmaps", &["get"]).named("ingress-uid"),
            ],
            carried_flags: if minor <= Minor(30) { CARRIED_FLAGS } else { stock.carried_flags },
            exits_on_idle_ipam: true,
            // Before v26.4.0 it exits on --node-cidr-mask-size, even with one IP family.
            needs_mask_family: minor <= Minor(26),
            ..stock
        }
    }

    /// From v28 the images have an entry point, and those up to v32.2.4 lack this path. v32.2.5 alone has none.
    fn command(&self, image: &str, minor: Minor) -> Option<&'static str> {
        let tag = image.split('@').next().and_then(|name| name.rsplit('/').next()?.split_once(':'));
        let tag = tag.map_or("", |(_, tag)| tag.trim_start_matches('v'));
        let release = tag.split('.').next().and_then(|major| major.parse().ok()).filter(|major| *major >= 20);
        (release.unwrap_or(minor.0) <= 27 || tag == "32.2.5").then_some("/cloud-controller-manager")
    }
}

impl Switchover for Gce {
    /// Two zones can each have an instance of one name.
    fn machine(&self, id: &str) -> Option<String> {
        Some(id.into())
    }

    /// The CCM reports only IP addresses, and the node controller keeps the old Hostname. Among them is a network
    /// card's IPv6 address, which the in-tree provider left out.
    fn predict(&self, node: &Node) -> NodeIdentity {
        let mut identity = initialised(node, &[], &[]);
        if node.internal_ip().is_some() && !node.is_dual_stack() {
            identity.addresses.push(Address::new(Address::INTERNAL_IP, "(also IPv6, if the machine has it)"));
        }
        identity.addresses.retain(|address| address.kind != INTERNAL_DNS);
        identity.addresses.push(Address::new(INTERNAL_DNS, REMOVED));
        identity
    }

    fn cuts_network(&self, minor: Minor) -> bool {
        minor <= Minor(30)
    }

    /// Those of the other kind belong to GKE's own controller.
    fn manages(&self, balancer: &LoadBalancer) -> bool {
        let is_gkes = |name: &String| {
            name.starts_with("gke.networking.io/l4-") && (name.ends_with("-v2") || name.ends_with("-v3"))
        };
        balancer.class.is_none() && !balancer.finalizers.iter().any(is_gkes)
    }

    fn take_over(&self, _: &LoadBalancer, minor: Minor) -> Takeover {
        let finalizer =
            (minor >= Minor(33)).then(|| Difference::new("finalizer, if it is external", "none", OWN_FINALIZER));
        Takeover { effects: finalizer.into_iter().collect(), ..Takeover::default() }
    }

    fn hazards(&self, ccm_spec: &CcmSpec) -> Vec<Finding> {
        let nodes = ccm_spec.snapshot.nodes.items();
        let mut findings = Vec::new();
        let zones: std::collections::BTreeSet<_> =
            nodes.iter().filter_map(|node| node.twin_label(ZONE_LABELS)).collect();
        let is_known = ccm_spec.snapshot.ccm().is_none() && ccm_spec.snapshot.cloud_config.unknown_reason().is_none();
        if is_known && zones.len() > 1 && ccm_spec.conversion.config.ini().is_some_and(config::has_one_zone) {
            let message = format!(
                "Nodes are in {}, and the CCM looks for a new Node's machine only in its own zone",
                Vec::from_iter(zones).join(", ")
            );
            findings.push(
                Finding::new(RuleId::ConfigScope, Severity::Blocker, ccm_spec.workload(), message)
                    .fix("pass --set multizone=true"),
            );
        }
        for node in nodes.iter().filter(|node| node.addresses.iter().any(|address| address.kind == INTERNAL_DNS)) {
            findings.push(
                Finding::new(RuleId::NodeAddresses, Severity::Warning, node.subject(), "loses its InternalDNS address")
                    .fix("see that no client or serving certificate relies on it"),
            );
        }
        let has_tags =
            ccm_spec.conversion.config.ini().is_some_and(|config| config.value("global", "node-tags").is_some());
        if is_known && !has_tags && ccm_spec.balancers_to_hand_over().next().is_some() {
            let message = "the config has no node-tags, so firewall rules depend on each instance having a network tag that starts its name";
            findings.push(
                Finding::new(RuleId::LoadBalancer, Severity::Warning, ccm_spec.workload(), message)
                    .fix("pass --set node-tags=TAG"),
            );
        }
        if ccm_spec.gets(Controller::NodeIpam) {
            let message =
                "its allocator gives no pod CIDR to a new machine that has several network cards or alias ranges";
            let fix = "give new machines one of each. Its log's \"forbidden\" for networking.gke.io does no harm";
            findings.push(Finding::new(RuleId::Routes, Severity::Warning, ccm_spec.workload(), message).fix(fix));
        }
        if self.cuts_network(ccm_spec.minor) {
            findings.push(
                Finding::new(
                    RuleId::Routes,
                    Severity::Info,
                    ccm_spec.workload(),
                    "this CCM marks the network of each Node that it initialises as unavailable, which \
                     keeps new pods off",
                )
                .fix(
                    "ccmctl clears that condition after each taint; on Nodes that join later, routes or your \
                     network plugin must",
                ),
            );
        }
        findings
    }
}
