mod charts;
mod config;
mod ebs;
mod permissions;
#[cfg(test)]
mod tests;

use super::families::Families;
use super::info::ProviderInfo;
use super::switchover::initialised;
use super::{
    CcmSpec, CloudPermissions, Config, Conversion, CsiDriver, Proof, Provider, RegistryLogin, Source, Switchover,
    pinned_ip, tag_for,
};
use crate::model::{Address, Finding, LoadBalancer, Minor, Node, NodeIdentity, RuleId, Severity, VolumeUse};
use crate::release::VolumePlugin;
use crate::syntax::SyntaxError;

pub struct Aws;

/// The newest tag of each minor in the registry's promotion list. Those of 1.29 to 1.31 sync no classic load balancer
/// (cloud-provider-aws#1222), so there it is the last one on version 1 of the SDK.
const TAGS: &str = "v1.20.3 v1.21.3 v1.22.8 v1.23.20 v1.24.19 v1.25.15 v1.26.14 v1.27.10 v1.28.11 v1.29.8 v1.30.9 \
                    v1.31.8 v1.32.8 v1.33.4 v1.34.3 v1.35.2";

fn has_private_dns_name(node: &Node) -> bool {
    node.name.contains('.') && (node.name.starts_with("ip-") || node.name.starts_with("i-"))
}

/// The driver's usual policies may delete only what has one of the driver's own tags (eksctl#7451).
fn undeletable_volumes(ccm_spec: &CcmSpec) -> Option<Finding> {
    let plugin = VolumePlugin::of_cloud(Aws.name())?;
    let is_deleted_later = |volume: &&VolumeUse| volume.has("reclaimPolicy", "Delete") && volume.plugin == plugin.name;
    ccm_spec.snapshot.in_tree_volumes().find(is_deleted_later)?;
    let message =
        "volumes that the in-tree plugin made lack the driver's tags, so its IAM policy may not let it delete them";
    let fix = "allow its role ec2:DeleteVolume where the tag kubernetes.io/created-for/pvc/name exists";
    Some(Finding::new(RuleId::Permissions, Severity::Warning, plugin.driver(), message).fix(fix))
}

static INFO: ProviderInfo = ProviderInfo {
    name: "aws",
    // Spot's products manage ordinary EC2 instances, and have no provider of their own.
    aliases: &["spotinst"],
    proof: Proof::Lab,
    keys: config::KEYS,
    scope_keys: &["KubernetesClusterID", "KubernetesClusterTag", "VPC"],
    csi_drivers: &[ebs::DRIVER],
    chart: Ok(charts::CCM),
    // The zone, and the whole prefix, are optional.
    id_pattern: r"^(aws:///([a-z0-9-]*/)?)?i-[0-9a-f]+$",
    registry_login: Some(&RegistryLogin {
        registry: "ECR",
        program: "ecr-credential-provider",
        hosts: &[
            "*.dkr.ecr.*.amazonaws.com",
            "*.dkr.ecr.*.amazonaws.com.cn",
            "*.dkr.ecr-fips.*.amazonaws.com",
            "*.dkr.ecr.us-iso-east-1.c2s.ic.gov",
            "*.dkr.ecr.us-isob-east-1.sc2s.sgov.gov",
        ],
        args: &[],
        config_file: None,
        cache: "12h",
        ends_in: Minor(27),
        speaks_v1_from: "v1.27.1",
    }),
    env_prefixes: &["AWS_"],
    internal_annotation: Some(("service.beta.kubernetes.io/aws-load-balancer-internal", "true")),
    own_keys: &["topology.k8s.aws/"],
    account_notes: &[
        "Before 1.26, allow ec2:DescribeAvailabilityZones in the control plane's IAM role: later CCMs need it.",
    ],
    ..ProviderInfo::DEFAULT
};

impl Provider for Aws {
    fn info(&self) -> &'static ProviderInfo {
        &INFO
    }

    fn convert(&self, source: &Source) -> Result<Conversion, SyntaxError> {
        config::convert(source)
    }

    fn cloud_permissions(&self, ccm_spec: &CcmSpec, drivers: &[&CsiDriver]) -> Result<CloudPermissions, SyntaxError> {
        Ok(permissions::policy(ccm_spec, !drivers.is_empty()))
    }

    fn image(&self, minor: Minor) -> Option<String> {
        let tag = tag_for(TAGS, minor)?;
        Some(format!("registry.k8s.io/provider-aws/cloud-controller-manager:{tag}"))
    }
}

impl Switchover for Aws {
    fn families(&self, config: &Config) -> Families {
        let entries = config.ini().into_iter().flat_map(|config| config.entries());
        let named = entries.filter(|entry| entry.is("Global", config::FAMILIES));
        Families::listed(&named.filter_map(|entry| entry.value.as_deref()).collect::<String>())
    }

    fn family_setting(&self, _: &Node) -> Option<String> {
        Some(
            "from 1.22, give --cloud-config a file with one NodeIPFamilies line for each family, the primary first"
                .into(),
        )
    }

    /// In-tree, the kubelet takes names from instance metadata or its own flag. The CCM uses the instance's
    /// private DNS name, which is what the in-tree provider named the Node.
    fn predict(&self, node: &Node) -> NodeIdentity {
        const NAMES: [&str; 2] = ["InternalDNS", "Hostname"];
        let mut identity = initialised(node, &[], &[]);
        if has_private_dns_name(node) {
            identity.addresses.retain(|address| !NAMES.contains(&address.kind.as_str()));
            identity.addresses.extend(NAMES.map(|kind| Address::new(kind, &node.name)));
        }
        identity
    }

    fn finds_by_name(&self, node: &Node, _: Minor) -> bool {
        has_private_dns_name(node)
    }

    /// The other two types belong to the AWS Load Balancer Controller.
    fn manages(&self, balancer: &LoadBalancer) -> bool {
        let kind = balancer.annotations.get("service.beta.kubernetes.io/aws-load-balancer-type");
        balancer.class.is_none() && !kind.is_some_and(|kind| kind == "external" || kind == "nlb-ip")
    }

    fn hazards(&self, ccm_spec: &CcmSpec) -> Vec<Finding> {
        let has_vpc_cni = ccm_spec.snapshot.system_workloads.contains("aws-node");
        let (message, fix) = match ccm_spec.obeys_node_ip() {
            true => (
                "has no --node-ip, and the VPC CNI gives its instance the pods' addresses, which the CCM reports as the Node's",
                "set --node-ip, which hides the others",
            ),
            false => (
                "the VPC CNI gives its instance the pods' addresses, and this CCM reports them as the Node's, whatever \
                 --node-ip says",
                "upgrade to 1.24 first, and set --node-ip",
            ),
        };
        let is_pinned = |node: &Node| pinned_ip(node).is_some() && ccm_spec.obeys_node_ip();
        let is_affected = |node: &&Node| has_vpc_cni && node.kubelet_args.value().is_some() && !is_pinned(node);
        let finding =
            |node: &Node| Finding::new(RuleId::NodeAddresses, Severity::Warning, node.subject(), message).fix(fix);
        let of_nodes = ccm_spec.snapshot.nodes.items().iter().filter(is_affected).map(finding);
        of_nodes.chain(undeletable_volumes(ccm_spec)).collect()
    }
}
