mod balancers;
#[cfg(test)]
mod tests;

use super::key::{Key, Variable};
use super::program::{Program, WITHOUT_ROUTES};
use super::rbac::Rule;
use super::switchover::{Takeover, initialised};
use super::{Config, Conversion, Design, Proof, Provider, Source, Switchover};
use crate::flags::Flags;
use crate::model::{
    Address, Component, Finding, INSTANCE_TYPE_LABELS, LoadBalancer, Minor, Node, NodeIdentity, REGION_LABELS,
    Severity, ZONE_LABELS,
};
use crate::syntax::SyntaxError;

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
fn hypervisor_names(design: &Design) -> impl Iterator<Item = Finding> {
    design.snapshot.control_plane(Component::ApiServer).filter_map(|server| {
        let flags = Flags::of(&server.args);
        let kinds = flags.list("kubelet-preferred-address-types");
        let first = kinds.iter().find(|kind| [Address::INTERNAL_IP, Address::HOSTNAME].contains(kind));
        let message =
            "it reaches kubelets by their Node's Hostname address, which the CCM sets to the hypervisor's name";
        let finding = Finding::new("node-addresses", Severity::Blocker, server.subject(), message);
        (kinds.is_empty() || first == Some(&Address::HOSTNAME))
            .then(|| finding.fix("put InternalIP first in its --kubelet-preferred-address-types"))
    })
}

impl Provider for CloudStack {
    fn name(&self) -> &'static str {
        "cloudstack"
    }

    fn aliases(&self) -> &'static [&'static str] {
        &[CCM_NAME]
    }

    fn proof(&self) -> Proof {
        Proof::Conformance
    }

    fn keys(&self) -> &'static [Key] {
        KEYS
    }

    fn variables(&self) -> &'static [Variable] {
        VARIABLES
    }

    fn convert(&self, source: &Source) -> Result<Conversion, SyntaxError> {
        let (mut conversion, old) = Conversion::of_ini(source, KEYS)?;
        conversion.require(GLOBAL, "api-url api-key secret-key", VARIABLES);
        if old.value(GLOBAL, "api-url").is_some_and(|url| url.to_lowercase().starts_with("http://")) {
            conversion.report(
                "config-credentials",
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
            "config-credentials",
            Severity::Warning,
            "api-key",
            "the CCM exits unless this account may call listManagementServersMetrics, which CloudStack has from 4.17",
            "check its version, and grant that call to the account's role: by default only root admins have it",
        );
        conversion.report(
            "provider-id",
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

    fn program(&self, _: Minor) -> Program {
        Program {
            takes_turns: false,
            cloud: Some(CCM_NAME),
            controllers: WITHOUT_ROUTES,
            rules: vec![Rule::on("services", &["get"])],
            ..Program::default()
        }
    }
}

impl Switchover for CloudStack {
    fn id_pattern(&self) -> &'static str {
        r"^(cloudstack://.+|external-cloudstack(://.+)?)$"
    }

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

    fn hazards(&self, design: &Design) -> Vec<Finding> {
        let long_names = design.snapshot.nodes.items().iter().filter(|node| node.name.contains('.')).map(|node| {
            Finding::new(
                "provider-id",
                Severity::Warning,
                node.subject(),
                "the CCM looks for a machine with this whole name, domain included",
            )
            .fix("if there is none, `prove-nodes` stops before any host is touched")
        });
        design
            .balancers_to_hand_over()
            .flat_map(balancers::hazards)
            .chain(long_names)
            .chain(hypervisor_names(design))
            .collect()
    }

    fn own_keys(&self) -> &'static [&'static str] {
        &["service.beta.kubernetes.io/cloudstack-load-balancer-ip-associated-by-controller"]
    }

    fn account_notes(&self) -> &'static [&'static str] {
        &["Deleting a Service whose address is pinned does not release that address. Release it in CloudStack."]
    }
}
