mod balancers;
mod config;
#[cfg(test)]
mod tests;

use super::key::{Key, Variable};
use super::program::Program;
use super::switchover::{Families, Takeover, initialised};
use super::{Config, Conversion, Design, Proof, Provider, Source, Switchover, tag_for};
use crate::model::{
    Address, BALANCER_FINALIZER, Finding, INSTANCE_TYPE_LABELS, LoadBalancer, Minor, Node, NodeIdentity, ObjectRef,
    Severity,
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
    let finding = Finding::new("provider-id", Severity::Blocker, node.subject(), message);
    (!id.starts_with('/')).then(|| finding.fix(format!("upgrade to {READS_REGIONS} first")))
}

/// A snapshot has the names of kube-controller-manager's variables, and not their values.
fn unread_secret(design: &Design) -> Option<Finding> {
    let has = |name: &&str| design.controller_manager().is_some_and(|pod| pod.env.iter().any(|own| own == name));
    let config = Config::parse(design.snapshot.cloud_config.value()?).ok()?;
    let is_unread = design.snapshot.ccm().is_none() && OpenStack.secret_reference(&config).is_none();
    (is_unread && ["SECRET_NAME", "SECRET_NAMESPACE"].iter().all(has)).then(|| {
        let message = "kube-controller-manager's SECRET_NAME and SECRET_NAMESPACE name a Secret with credentials, \
            which the CCM would not get";
        Finding::new("config-credentials", Severity::Blocker, design.workload(), message)
            .fix("pass their values with --set secret-name=NAME --set secret-namespace=NAMESPACE")
    })
}

impl Provider for OpenStack {
    fn name(&self) -> &'static str {
        "openstack"
    }

    fn proof(&self) -> Proof {
        Proof::Lab
    }

    fn keys(&self) -> &'static [Key] {
        config::KEYS
    }

    fn variables(&self) -> &'static [Variable] {
        config::VARIABLES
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

    fn program(&self, _: Minor) -> Program {
        Program { command: Some("/bin/openstack-cloud-controller-manager"), ..Program::default() }
    }

    fn env_prefixes(&self) -> &'static [&'static str] {
        &["OS_"]
    }
}

impl Switchover for OpenStack {
    fn families(&self, config: &Config) -> Families {
        if config.ini().is_none_or(config::reports_ipv6) { Families::Any } else { Families::IPV4 }
    }

    fn family_setting(&self, _: &Node) -> Option<String> {
        Some("pass --set Networking.ipv6-support-disabled=false".into())
    }

    fn internal_annotation(&self) -> Option<(&'static str, &'static str)> {
        Some(("service.beta.kubernetes.io/openstack-internal-load-balancer", "true"))
    }

    fn id_pattern(&self) -> &'static str {
        r"^openstack://[^/]*/[^/]+$"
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

    fn hazards(&self, design: &Design) -> Vec<Finding> {
        let nodes = design.snapshot.nodes.items().iter().filter(|_| design.ccm_version.minor < READS_REGIONS);
        balancers::hazards(design)
            .into_iter()
            .chain(unread_secret(design))
            .chain(nodes.filter_map(regional_id))
            .collect()
    }

    /// A stale ID would block the Service for good in a later migration.
    fn own_keys(&self) -> &'static [&'static str] {
        &["loadbalancer.openstack.org/load-balancer-id", "loadbalancer.openstack.org/load-balancer-address"]
    }

    fn account_notes(&self) -> &'static [&'static str] {
        &["Once you no longer want to go back, rename each adopted balancer to \
            kube_service_CLUSTER_NAMESPACE_SERVICE. Until then, deleting its Service leaves it \
            behind. Its floating IP stays either way, so release that yourself."]
    }
}
