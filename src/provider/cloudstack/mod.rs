mod balancers;
#[cfg(test)]
mod tests;

use super::ccm_profile::{CcmProfile, WITHOUT_ROUTES};
use super::info::ProviderInfo;
use super::key::{Key, Variable};
use super::switchover::{Takeover, initialised};
use super::{CcmSpec, Config, Conversion, Proof, Provider, Source, Switchover};
use crate::flags::Flags;
use crate::model::{
    Address, Component, Finding, INSTANCE_TYPE_LABELS, LoadBalancer, Minor, Node, NodeIdentity, REGION_LABELS, RuleId,
    Severity, ZONE_LABELS,
};
use crate::syntax::SyntaxError;
use crate::workload::rbac::Rule;

pub struct CloudStack;

const CCM_NAME: &str = "external-cloudstack";
const GLOBAL: &str = "Global";
const KEYS: &[Key] = &[
    Key::secret(GLOBAL, "api-key secret-key"),
    Key::text(GLOBAL, "api-url project-id zone region"),
    Key::boolean(GLOBAL, "ssl-no-verify"),
];
const VARIABLES: &[Variable] = &[
    (GLOBAL, "api-url", &["CLOUDSTACK_API_URL"]),
    (GLOBAL, "api-key", &["CLOUDSTACK_API_KEY"]),
    (GLOBAL, "secret-key", &["CLOUDSTACK_SECRET_KEY"]),
];

/// The API server's default is to reach a kubelet by its Node's Hostname address.
fn hypervisor_names(ccm_spec: &CcmSpec) -> impl Iterator<Item = Finding> {
    ccm_spec.snapshot.control_plane(Component::ApiServer).filter_map(|server| {
        let flags = Flags::of(&server.args);
        let kinds = flags.list("kubelet-preferred-address-types");
        let first = kinds.iter().find(|kind| [Address::INTERNAL_IP, Address::HOSTNAME].contains(kind));
        let message =
            "it reaches kubelets by their Node's Hostname address, which the CCM sets to the hypervisor's name";
        let finding = Finding::new(RuleId::NodeAddresses, Severity::Blocker, server.subject(), message);
        (kinds.is_empty() || first == Some(&Address::HOSTNAME))
            .then(|| finding.fix("put InternalIP first in its --kubelet-preferred-address-types"))
    })
}

static INFO: ProviderInfo = ProviderInfo {
    name: "cloudstack",
    aliases: &[CCM_NAME],
    proof: Proof::Conformance,
    keys: KEYS,
    variables: VARIABLES,
    id_pattern: r"^(cloudstack://.+|external-cloudstack(://.+)?)$",
    own_keys: &["service.beta.kubernetes.io/cloudstack-load-balancer-ip-associated-by-controller"],
    account_notes: &[
        "Deleting a Service whose address is pinned does not release that address. Release it in CloudStack.",
    ],
    ..ProviderInfo::DEFAULT
};

impl Provider for CloudStack {
    fn info(&self) -> &'static ProviderInfo {
        &INFO
    }

    fn convert(&self, source: &Source) -> Result<Conversion, SyntaxError> {
        let (mut conversion, old) = Conversion::of_ini(source, KEYS)?;
        conversion.require(GLOBAL, "api-url api-key secret-key", VARIABLES);
        if old.value(GLOBAL, "api-url").is_some_and(|url| url.to_lowercase().starts_with("http://")) {
            conversion.report(
                RuleId::ConfigCredentials,
                Severity::Warning,
                "api-url",
                "api-url is plain HTTP, so others on the way can read and replay the CCM's requests",
                "use the HTTPS endpoint",
            );
        }
        if old.is_on(GLOBAL, "ssl-no-verify") {
            conversion.warn_of_unchecked_tls("ssl-no-verify");
        }
        conversion.report(
            RuleId::ConfigCredentials,
            Severity::Warning,
            "api-key",
            "the CCM exits unless this account may call listManagementServersMetrics, which CloudStack has from 4.17",
            "check its version, and grant that call to the account's role: by default only root admins have it",
        );
        conversion.report(
            RuleId::ProviderId,
            Severity::Info,
            "",
            "Nodes keep their in-tree providerID, which the CCM v1.0.0 takes for a deleted machine",
            "keep to v1.1.0 or later, which finds machines by the Node's name",
        );
        Ok(conversion.finish())
    }

    /// Its tags do not follow Kubernetes. v1.0.0 can delete migrated Nodes, and v1.1 gives all new ones one providerID.
    fn image(&self, _: Minor) -> Option<String> {
        Some("docker.io/apache/cloudstack-kubernetes-provider:v1.2.0".into())
    }

    fn profile(&self, _: Minor) -> CcmProfile {
        CcmProfile {
            has_leader_migration: false,
            cloud: Some(CCM_NAME),
            controllers: WITHOUT_ROUTES,
            rules: vec![Rule::on("services", &["get"])],
            ..CcmProfile::default()
        }
    }
}

impl Switchover for CloudStack {
    fn machine(&self, id: &str) -> Option<String> {
        Some(id.rsplit_once('/')?.1.into())
    }

    /// The CCM strips the offering's name of all but letters and digits. It has an ExternalIP only with static NAT.
    fn predict(&self, node: &Node) -> NodeIdentity {
        initialised(node, &[INSTANCE_TYPE_LABELS], &[Address::EXTERNAL_IP, Address::HOSTNAME])
    }

    /// In-tree, `zone` is both labels' value. The CCM takes the machine's zone, and `region`.
    fn labels_from_cloud(&self, config: &Config) -> &'static [[&'static str; 2]] {
        let has = |key: &&str| config.ini().is_some_and(|config| config.value(GLOBAL, key).is_some());
        if ["zone", "region"].iter().any(has) { &[REGION_LABELS, ZONE_LABELS] } else { &[] }
    }

    fn take_over(&self, balancer: &LoadBalancer, _: Minor) -> Takeover {
        balancers::take_over(balancer)
    }

    fn hazards(&self, ccm_spec: &CcmSpec) -> Vec<Finding> {
        let long_names = ccm_spec.snapshot.nodes.items().iter().filter(|node| node.name.contains('.')).map(|node| {
            Finding::new(
                RuleId::ProviderId,
                Severity::Warning,
                node.subject(),
                "the CCM looks for a machine with this whole name, domain included",
            )
            .fix("if there is none, `prove-nodes` stops before any host is touched")
        });
        ccm_spec
            .balancers_to_hand_over()
            .flat_map(balancers::hazards)
            .chain(long_names)
            .chain(hypervisor_names(ccm_spec))
            .collect()
    }
}
