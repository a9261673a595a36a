mod config;
mod probes;
#[cfg(test)]
mod tests;

use super::key::{Key, Variable};
use super::program::{NodeManager, Program};
use super::rbac::Rule;
use super::switchover::{Takeover, initialised};
use super::{Config, Conversion, Design, Proof, Provider, Source, Switchover, tag_for};
use crate::model::{Address, Controller, Finding, LoadBalancer, Minor, Node, NodeIdentity, ObjectRef, Severity};
use crate::syntax::SyntaxError;

pub struct Azure;

/// Those that upstream's chart pins.
const TAGS: &str = "v1.23.30 v1.24.22 v1.25.24 v1.26.22 v1.27.21 v1.28.14 v1.29.15 v1.30.15 v1.31.12 v1.32.17 v1.33.12 \
                    v1.34.9 v1.35.4 v1.36.0";
/// From here on its `cloud-node` starts with no workers, and no flag gives it any.
const NO_NODE_WORKERS: Minor = Minor(27);
const IMAGE: &str = "azure-cloud-controller-manager";

impl Provider for Azure {
    fn name(&self) -> &'static str {
        "azure"
    }

    fn proof(&self) -> Proof {
        Proof::Conformance
    }

    fn keys(&self) -> &'static [Key] {
        config::KEYS
    }

    fn variables(&self) -> &'static [Variable] {
        config::VARIABLES
    }

    fn empty_config(&self) -> Config {
        Config::json(Default::default())
    }

    fn secret_reference(&self, config: &Config) -> Option<ObjectRef> {
        let Config::Tree { fields, .. } = config else { return None };
        config::secret_reference(fields)
    }

    fn convert(&self, source: &Source) -> Result<Conversion, SyntaxError> {
        config::convert(source)
    }

    fn image(&self, minor: Minor) -> Option<String> {
        let tag = match minor {
            Minor(21) => "v1.0.23",
            Minor(22) => "v1.1.27",
            _ => tag_for(TAGS, minor)?,
        };
        let folder = if minor >= Minor(32) { "oss/v2" } else { "oss" };
        Some(format!("mcr.microsoft.com/{folder}/kubernetes/{IMAGE}:{tag}"))
    }

    fn program(&self, minor: Minor) -> Program {
        let locker = Rule::lease(&["get", "update"]).named("aks-managed-resource-locker");
        Program {
            command: Some("cloud-controller-manager"),
            controllers: &Controller::ALL,
            names: &[(Controller::NodeIpam, "node-ipam")],
            // Any --concurrent-service-syncs but 1 is fatal: all Services share one balancer.
            carried_flags: &["node-monitor-period", "route-reconciliation-period"],
            rules: if minor >= Minor(28) {
                vec![Rule::ENDPOINT_SLICES, locker, Rule::on("namespaces", &["get"])]
            } else {
                Vec::new()
            },
            needs_mask_family: minor >= Minor(22),
            node_manager: Some(NodeManager {
                is_required: minor >= NO_NODE_WORKERS,
                command: "cloud-node-manager",
                image_names: [IMAGE, "azure-cloud-node-manager"],
                // Old volumes' affinities name the beta labels.
                args: if minor >= Minor(26) { &["--enable-deprecated-beta-topology-labels=true"] } else { &[] },
                route_args: &["--wait-routes=true"],
            }),
            ..Program::default()
        }
    }

    /// The CCM would also let AZURE_CLIENT_ID and its like override the file. The in-tree provider did not.
    fn env_prefixes(&self) -> &'static [&'static str] {
        &["AZURE_ENVIRONMENT_"]
    }
}

impl Switchover for Azure {
    fn id_pattern(&self) -> &'static str {
        r"(?i)^azure:///subscriptions/[^/]+/resourceGroups/[^/]+/providers/Microsoft\.Compute/(virtualMachineScaleSets/[^/]+/)?virtualMachines/[^/]+$"
    }

    /// Every scale set counts its machines from 0.
    fn machine(&self, id: &str) -> Option<String> {
        Some(id.to_lowercase())
    }

    /// Instance metadata can give the balancer's address as the machine's. The CCM asks for the interface's own.
    fn predict(&self, node: &Node) -> NodeIdentity {
        initialised(node, &[], &[Address::EXTERNAL_IP])
    }

    fn take_over(&self, balancer: &LoadBalancer, minor: Minor) -> Takeover {
        probes::take_over(balancer, minor)
    }

    fn hazards(&self, design: &Design) -> Vec<Finding> {
        let probed = design
            .balancers_to_hand_over()
            .filter(|balancer| !self.take_over(balancer, design.minor).changes.is_empty());
        let mut findings: Vec<_> = probed
            .map(|balancer| {
                Finding::new(
                    "load-balancer",
                    Severity::Action,
                    &balancer.service,
                    "the CCM would change its health probes to ask for /, and take every Node out if that fails",
                )
                .fix("`ccmctl migrate` first annotates its ports, so that they are probed as before")
            })
            .collect();
        if design.program.needs_node_manager() {
            let message = "only its node manager initialises Nodes, with no credentials, so `prove-nodes` does not show that the CCM can find their machines";
            let fix = "see that it may read them as kube-controller-manager does, and run `lifecycle` only while every Node is Ready";
            findings.push(Finding::new("config-scope", Severity::Warning, design.workload(), message).fix(fix));
        }
        let value = |name: &str| {
            design
                .conversion
                .config
                .entries()
                .into_iter()
                .find(|[_, _, key, _]| key.eq_ignore_ascii_case(name))
                .map(|[.., value]| value.to_lowercase())
        };
        let excludes = value("loadBalancerSku").as_deref() == Some("\"standard\"")
            && value("excludeMasterFromStandardLB").as_deref() != Some("false");
        let is_in_pool = |node: &&Node| {
            node.labels.get("kubernetes.io/role").is_none_or(|role| role != "master")
                && !node.labels.contains_key("node.kubernetes.io/exclude-from-external-load-balancers")
        };
        for node in design
            .nodes()
            .into_iter()
            .filter(is_in_pool)
            .filter(|_| excludes && design.balancers_to_hand_over().next().is_some())
        {
            findings.push(Finding::new("load-balancer", Severity::Warning, node.subject(), "the CCM takes this control-plane Node out of the balancer's pool, and with that goes any outbound access that the pool gave it").fix("to keep it in, pass --set excludeMasterFromStandardLB=false"));
        }
        for node in
            design.snapshot.nodes.items().iter().filter(|node| {
                node.labels.get("kubernetes.azure.com/managed").is_some_and(|managed| managed == "false")
            })
        {
            findings.push(
                Finding::new(
                    "provider-id",
                    Severity::Blocker,
                    node.subject(),
                    "is not an Azure machine, so the CCM cannot prove it",
                )
                .fix("take it out of the cluster for the migration"),
            );
        }
        findings
    }

    fn own_keys(&self) -> &'static [&'static str] {
        &[probes::PORT_PREFIX, "topology.kubernetes.azure.com/"]
    }

    fn account_notes(&self) -> &'static [&'static str] {
        &[
            "To end as upstream does, with cloud-node-manager and no cloud-node, apply the output of `ccmctl generate manifests --cloud-config FILE`.",
            "Before 1.29, install acr-credential-provider on nodes that pull from ACR, and keep azure.json there for it.",
        ]
    }
}
