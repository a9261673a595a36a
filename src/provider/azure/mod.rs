mod config;
mod csi;
mod hazards;
mod permissions;
mod probes;
#[cfg(test)]
mod tests;

use super::ccm_profile::{CcmProfile, NodeManager};
use super::info::ProviderInfo;
use super::switchover::{Takeover, initialised};
use super::{
    CcmSpec, CloudPermissions, Config, Conversion, CsiDriver, Proof, Provider, RegistryLogin, Source, Switchover,
    tag_for,
};
use crate::model::{Address, Controller, Finding, LoadBalancer, Minor, Node, NodeIdentity, ObjectRef};
use crate::syntax::SyntaxError;
use crate::workload::rbac::Rule;

pub struct Azure;

/// Those that upstream's chart pins.
const TAGS: &str = "v1.23.30 v1.24.22 v1.25.24 v1.26.22 v1.27.21 v1.28.14 v1.29.15 v1.30.15 v1.31.12 v1.32.17 v1.33.12 \
                    v1.34.9 v1.35.4 v1.36.0";
/// From here on its `cloud-node` starts with no workers, and no flag gives it any.
const NO_NODE_WORKERS: Minor = Minor(27);
const IMAGE: &str = "azure-cloud-controller-manager";

static INFO: ProviderInfo = ProviderInfo {
    name: "azure",
    proof: Proof::Conformance,
    keys: config::KEYS,
    scope_keys: &["subscriptionId", "resourceGroup", "loadBalancerName", "loadBalancerResourceGroup"],
    csi_drivers: &[csi::DISK, csi::FILE],
    variables: config::VARIABLES,
    id_pattern: r"(?i)^azure:///subscriptions/[^/]+/resourceGroups/[^/]+/providers/Microsoft\.Compute/(virtualMachineScaleSets/[^/]+/)?virtualMachines/[^/]+$",
    registry_login: Some(&RegistryLogin {
        registry: "ACR",
        program: "acr-credential-provider",
        hosts: &["*.azurecr.io", "*.azurecr.cn", "*.azurecr.de", "*.azurecr.us"],
        args: &[],
        config_file: Some(("azure-container-registry-config", "/etc/kubernetes/azure.json")),
        cache: "10m",
        ends_in: Minor(29),
        speaks_v1_from: "v1.26.19",
    }),
    // The CCM would also let AZURE_CLIENT_ID and its like override the file. The in-tree provider did not.
    env_prefixes: &["AZURE_ENVIRONMENT_"],
    internal_annotation: Some(("service.beta.kubernetes.io/azure-load-balancer-internal", "true")),
    own_keys: &[probes::PORT_PREFIX, "topology.kubernetes.azure.com/"],
    account_notes: &[
        "To end as upstream does, with cloud-node-manager and no cloud-node, apply the output \
             of `ccmctl generate manifests --stage finish`.",
        "Keep azure.json on nodes that pull from ACR: acr-credential-provider reads it.",
    ],
    chart: Err("the chart cloud-provider-azure has a fixed list of controllers"),
    ..ProviderInfo::DEFAULT
};

impl Provider for Azure {
    fn info(&self) -> &'static ProviderInfo {
        &INFO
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

    fn cloud_permissions(&self, ccm_spec: &CcmSpec, drivers: &[&CsiDriver]) -> Result<CloudPermissions, SyntaxError> {
        Ok(permissions::role(ccm_spec, drivers))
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

    fn profile(&self, minor: Minor) -> CcmProfile {
        let locker = Rule::lease(&["get", "update"]).named("aks-managed-resource-locker");
        CcmProfile {
            has_leader_migration: false,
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
            has_default_mask: minor == Minor(21),
            node_manager: Some(NodeManager {
                is_required: minor >= NO_NODE_WORKERS,
                command: "cloud-node-manager",
                image_names: [IMAGE, "azure-cloud-node-manager"],
                // Old volumes' affinities name the beta labels.
                args: if minor >= Minor(26) { &["--enable-deprecated-beta-topology-labels=true"] } else { &[] },
                route_args: &["--wait-routes=true"],
            }),
            ..CcmProfile::default()
        }
    }
}

impl Switchover for Azure {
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

    fn hazards(&self, ccm_spec: &CcmSpec) -> Vec<Finding> {
        hazards::all(ccm_spec)
    }
}
