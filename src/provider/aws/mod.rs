mod config;

use super::conversion::{Conversion, Key, Source};
use super::{Provider, Switchover};
use crate::model::{Address, CLOUD_LABELS, LoadBalancer, Minor, Node, NodeIdentity};
use crate::syntax::SyntaxError;

pub struct Aws;

/// The newest tag of each minor in the registry's promotion list.
const TAGS: [&str; 16] = [
    "v1.20.3", "v1.21.3", "v1.22.8", "v1.23.20", "v1.24.19", "v1.25.15", "v1.26.14", "v1.27.10", "v1.28.11",
    "v1.29.10", "v1.30.10", "v1.31.9", "v1.32.8", "v1.33.4", "v1.34.3", "v1.35.2",
];

impl Provider for Aws {
    fn name(&self) -> &'static str {
        "aws"
    }

    fn keys(&self) -> &'static [Key] {
        config::KEYS
    }

    fn convert(&self, source: &Source) -> Result<Conversion, SyntaxError> {
        config::convert(source)
    }

    fn image(&self, minor: Minor) -> Option<String> {
        let tag = TAGS.iter().find(|tag| tag.parse() == Ok(minor))?;
        Some(format!("registry.k8s.io/provider-aws/cloud-controller-manager:{tag}"))
    }

    fn env_prefix(&self) -> &'static str {
        "AWS_"
    }

    /// The zone, and the whole prefix, are optional.
    fn id_pattern(&self) -> &'static str {
        r"^(aws:///([a-z0-9-]*/)?)?i-[0-9a-f]+$"
    }

    fn switchover(&self) -> Option<&dyn Switchover> {
        Some(self)
    }
}

impl Switchover for Aws {
    /// In-tree, the kubelet takes names from instance metadata or its own flag. The CCM uses the instance's
    /// private DNS name, which is what the in-tree provider named the Node.
    fn predict(&self, node: &Node) -> NodeIdentity {
        const NAMES: [&str; 2] = ["InternalDNS", "Hostname"];
        let mut identity = node.identity();
        if self.finds_by_name(node) {
            identity.addresses.retain(|address| !NAMES.contains(&address.kind.as_str()));
            identity.addresses.extend(NAMES.map(|kind| Address::new(kind, &node.name)));
        }
        for twins in CLOUD_LABELS {
            identity.labels.extend(
                node.twin_label(twins).into_iter().flat_map(|value| twins.map(|key| (key.into(), value.into()))),
            );
        }
        identity
    }

    fn finds_by_name(&self, node: &Node) -> bool {
        node.name.contains('.') && (node.name.starts_with("ip-") || node.name.starts_with("i-"))
    }

    /// The other two types belong to the AWS Load Balancer Controller.
    fn manages(&self, balancer: &LoadBalancer) -> bool {
        let kind = balancer.annotations.get("service.beta.kubernetes.io/aws-load-balancer-type");
        balancer.class.is_none() && !kind.is_some_and(|kind| kind == "external" || kind == "nlb-ip")
    }

    fn own_keys(&self) -> &'static [&'static str] {
        &["topology.k8s.aws/"]
    }

    fn account_notes(&self) -> &'static [&'static str] {
        &[
            "Before 1.26, allow ec2:DescribeAvailabilityZones in the control plane's IAM role: later CCMs need it.",
            "Before 1.27, install ecr-credential-provider on nodes that pull from ECR: the kubelet's own login ends there.",
        ]
    }
}
