mod balancers;
mod charts;
mod cinder;
mod config;
#[cfg(test)]
mod tests;

use super::ccm_profile::CcmProfile;
use super::families::Families;
use super::info::ProviderInfo;
use super::switchover::{Takeover, initialised};
use super::{CcmSpec, Config, Conversion, Proof, Provider, Source, Switchover, tag_for};
use crate::model::{
    Address, BALANCER_FINALIZER, Finding, INSTANCE_TYPE_LABELS, LoadBalancer, Minor, Node, NodeIdentity, ObjectRef,
    RuleId, Severity,
};
use crate::syntax::SyntaxError;

pub struct OpenStack;

/// Each is the tag that upstream's own manifest for that minor names, but for two: v1.20.0 exits on an empty
/// `lb-provider`, and v1.23.0 loses monitor ports.
const TAGS: &str = "v1.20.3 v1.21.0 v1.22.0 v1.23.4 v1.24.6 v1.25.6 v1.26.4 v1.27.3 v1.28.3 v1.29.1 v1.30.3 v1.31.4 \
                    v1.32.1 v1.33.1 v1.34.1 v1.35.0 v1.36.0";

const READS_REGIONS: Minor = Minor(25);

fn regional_id(node: &Node) -> Option<Finding> {
    let id = node.provider_id.as_ref()?.strip_prefix("openstack://")?;
    let message = format!("its providerID names a region, which no CCM before {READS_REGIONS} can read");
    let finding = Finding::new(RuleId::ProviderId, Severity::Blocker, node.subject(), message);
    (!id.starts_with('/')).then(|| finding.fix(format!("upgrade to {READS_REGIONS} first")))
}

/// A snapshot has the names of kube-controller-manager's variables, and not their values.
fn unread_secret(ccm_spec: &CcmSpec) -> Option<Finding> {
    let has = |name: &&str| ccm_spec.controller_manager().is_some_and(|pod| pod.env.iter().any(|own| own == name));
    let config = Config::parse(ccm_spec.snapshot.cloud_config.value()?).ok()?;
    let is_unread = ccm_spec.snapshot.ccm().is_none() && OpenStack.secret_reference(&config).is_none();
    (is_unread && ["SECRET_NAME", "SECRET_NAMESPACE"].iter().all(has)).then(|| {
        let message = "kube-controller-manager's SECRET_NAME and SECRET_NAMESPACE name a Secret with credentials, \
            which the CCM would not get";
        Finding::new(RuleId::ConfigCredentials, Severity::Blocker, ccm_spec.workload(), message)
            .fix("pass their values with --set secret-name=NAME --set secret-namespace=NAMESPACE")
    })
}

static INFO: ProviderInfo = ProviderInfo {
    name: "openstack",
    proof: Proof::Lab,
    keys: config::KEYS,
    csi_drivers: &[cinder::DRIVER],
    chart: Ok(charts::CCM),
    variables: config::VARIABLES,
    id_pattern: r"^openstack://[^/]*/[^/]+$",
    env_prefixes: &["OS_"],
    internal_annotation: Some(("service.beta.kubernetes.io/openstack-internal-load-balancer", "true")),
    // A stale ID would block the Service for good in a later migration.
    own_keys: &["loadbalancer.openstack.org/load-balancer-id", "loadbalancer.openstack.org/load-balancer-address"],
    account_notes: &["Once you no longer want to go back, rename each adopted balancer to \
            kube_service_CLUSTER_NAMESPACE_SERVICE. Until then, deleting its Service leaves it \
            behind. Its floating IP stays either way, so release that yourself."],
    ..ProviderInfo::DEFAULT
};

impl Provider for OpenStack {
    fn info(&self) -> &'static ProviderInfo {
        &INFO
    }

    fn secret_reference(&self, config: &Config) -> Option<ObjectRef> {
        config::secret_reference(config.ini()?)
    }

    fn convert(&self, source: &Source) -> Result<Conversion, SyntaxError> {
        config::convert(source)
    }

    fn image(&self, minor: Minor) -> Option<String> {
        let registry = if minor >= Minor(25) { "registry.k8s.io/provider-os" } else { "docker.io/k8scloudprovider" };
        Some(format!("{registry}/openstack-cloud-controller-manager:{}", tag_for(TAGS, minor)?))
    }

    fn profile(&self, _: Minor) -> CcmProfile {
        CcmProfile { command: Some(charts::PROGRAM), ..CcmProfile::default() }
    }
}

impl Switchover for OpenStack {
    fn families(&self, config: &Config) -> Families {
        if config.ini().is_none_or(config::reports_ipv6) { Families::Any } else { Families::IPV4 }
    }

    fn family_setting(&self, _: &Node) -> Option<String> {
        Some("pass --set Networking.ipv6-support-disabled=false".into())
    }

    /// The instance type goes from the flavor's ID to its name. The Hostname address is there only if the server's
    /// metadata or the kubelet gives one.
    fn predict(&self, node: &Node) -> NodeIdentity {
        initialised(node, &[INSTANCE_TYPE_LABELS], &[Address::HOSTNAME])
    }

    /// The config can turn balancers off, and another controller then serves them. The finalizer tells.
    fn manages(&self, balancer: &LoadBalancer) -> bool {
        balancer.class.is_none() && balancer.finalizers.iter().any(|name| name == BALANCER_FINALIZER)
    }

    fn take_over(&self, balancer: &LoadBalancer, minor: Minor) -> Takeover {
        balancers::take_over(balancer, minor)
    }

    fn hazards(&self, ccm_spec: &CcmSpec) -> Vec<Finding> {
        let nodes = ccm_spec.snapshot.nodes.items().iter().filter(|_| ccm_spec.ccm_version.minor < READS_REGIONS);
        balancers::hazards(ccm_spec)
            .into_iter()
            .chain(unread_secret(ccm_spec))
            .chain(nodes.filter_map(regional_id))
            .collect()
    }
}
