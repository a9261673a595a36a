//! A controller-runtime program: it shares only some flags with the stock CCM, and exits on the others.

#[cfg(test)]
mod tests;

use serde_json::{Value, json};

use super::ccm_profile::CcmProfile;
use super::config::Fields;
use super::conversion::field;
use super::families::Families;
use super::info::ProviderInfo;
use super::key::{Key, Variable};
use super::switchover::adopted;
use super::{CcmSpec, Config, Conversion, Proof, Provider, Source, Switchover, pinned_ip};
use crate::model::{
    Address, Controller, FROM_THE_CLOUD, Finding, LoadBalancer, Minor, Node, NodeIdentity, RuleId, Severity,
};
use crate::syntax::SyntaxError;
use crate::workload::rbac::{READ, Rule};

pub struct Alibaba;

const GLOBAL: &str = "Global";
const KEYS: &[Key] = &[
    // In the file they must be in base64. In the environment they are plain.
    Key::secret("", "ACCESS_KEY_ID ACCESS_KEY_SECRET"),
    Key::secret(GLOBAL, "accessKeyID accessKeySecret"),
    Key::text(GLOBAL, "clusterID uid region zoneid vpcid vswitchid routeTableIDs resourceGroupID kubernetesClusterTag"),
    Key::text(GLOBAL, "serviceBackendType featureGates privateZoneId"),
    Key::boolean(GLOBAL, "disablePublicSLB"),
    Key::number(GLOBAL, "serviceMaxConcurrentReconciles nodeMaxConcurrentReconciles routeMaxConcurrentReconciles"),
    Key::number(GLOBAL, "nodeMonitorPeriod nodeAddrSyncPeriod privateZoneRecordTTL"),
];
const VARIABLES: &[Variable] = &[
    ("", "ACCESS_KEY_ID", &["ALIBABA_CLOUD_ACCESS_KEY_ID", "ACCESS_KEY_ID"]),
    ("", "ACCESS_KEY_SECRET", &["ALIBABA_CLOUD_ACCESS_KEY_SECRET", "ACCESS_KEY_SECRET"]),
];

/// The CCM compares the whole flag with each address.
fn pinned_address(node: &Node) -> Option<Finding> {
    let (severity, message) = match pinned_ip(node)?.contains(',') {
        true => (Severity::Blocker, "the CCM skips a Node whose --node-ip has two addresses, so its taint would stay"),
        false => (
            if node.is_dual_stack() { Severity::Blocker } else { Severity::Warning },
            "with --node-ip, the CCM keeps only that address: no other InternalIP, no ExternalIP and no Hostname",
        ),
    };
    let fix = "first remove its kubelet's --node-ip";
    Some(Finding::new(RuleId::NodeAddresses, severity, node.subject(), message).fix(fix))
}

fn exclusion(node: &Node) -> Option<Finding> {
    let labels = ["service.alibabacloud.com/exclude-node", "service.beta.kubernetes.io/exclude-node"];
    let label = labels.into_iter().find(|label| node.labels.contains_key(*label))?;
    let message = format!("the CCM does not look again at a Node with the label {label}, so its taint would stay");
    let fix = "remove that label for the migration";
    Some(Finding::new(RuleId::ProviderId, Severity::Blocker, node.subject(), message).fix(fix))
}

static INFO: ProviderInfo = ProviderInfo {
    name: "alibabacloud",
    aliases: &["alibaba", "alicloud", "acs"],
    was_in_tree: false,
    proof: Proof::Conformance,
    keys: KEYS,
    scope_keys: &["clusterID"],
    variables: VARIABLES,
    id_pattern: r"^(alicloud://)?[a-z0-9-]+\.i-[a-z0-9]+$",
    internal_annotation: Some(("service.beta.kubernetes.io/alibaba-cloud-loadbalancer-address-type", "intranet")),
    own_keys: &["service.k8s.alibaba/", "node.alibabacloud.com/"],
    account_notes: &[
        "Give the kubelet of each new node --provider-id=REGION.INSTANCE-ID: the CCM skips a Node that has none.",
    ],
    ..ProviderInfo::DEFAULT
};

impl Provider for Alibaba {
    fn info(&self) -> &'static ProviderInfo {
        &INFO
    }

    fn empty_config(&self) -> Config {
        Config::json(Fields::new())
    }

    fn convert(&self, source: &Source) -> Result<Conversion, SyntaxError> {
        let mut conversion = Conversion::of_tree(source, KEYS)?;
        conversion.move_to_env(KEYS);
        let mut global = field(&conversion.config, GLOBAL).and_then(Value::as_object).cloned().unwrap_or_default();
        conversion.needs.region = field(&global, "region").and_then(Value::as_str).map(String::from);
        if conversion.needs.env.is_empty() && field(&global, "accessKeyID").is_none() {
            conversion.report(
                RuleId::ConfigCredentials,
                Severity::Info,
                "",
                "with no access key, the CCM uses the RAM role of the control plane's machines",
                "for a key, export ALIBABA_CLOUD_ACCESS_KEY_ID and ALIBABA_CLOUD_ACCESS_KEY_SECRET, and \
                 pass --from-env",
            );
        }
        match (field(&global, "clusterID"), source.cluster_uid) {
            (Some(_), _) => {}
            (None, Some(uid)) => {
                global.insert("clusterID".into(), json!(uid));
                conversion.write(
                    GLOBAL,
                    global,
                    "clusterID is the UID of kube-system: by default all clusters tag their resources alike",
                );
            }
            (None, None) => conversion.lack(&["clusterID"], VARIABLES),
        }
        Ok(conversion.finish(source, Config::json))
    }

    /// Its tags do not follow Kubernetes. This one watches `discovery.k8s.io/v1`, which 1.21 brought.
    fn image(&self, minor: Minor) -> Option<String> {
        (minor >= Minor(21))
            .then(|| "registry-cn-hangzhou.ack.aliyuncs.com/acs/cloud-controller-manager:v2.13.0".into())
    }

    fn profile(&self, _: Minor) -> CcmProfile {
        CcmProfile {
            has_leader_migration: false,
            command: Some("/cloud-controller-manager"),
            controllers: &[Controller::CloudNode, Controller::Service, Controller::Route],
            names: &[(Controller::CloudNode, "node")],
            listen_args: &["--health-probe-bind-addr=127.0.0.1:10258", "--metrics-bind-addr=0", "--pprof-bind-addr=0"],
            health_scheme: "HTTP",
            extra_args: &[
                "--leader-elect-resource-name=cloud-controller-manager",
                "--skip-disable-source-dest-check=true",
            ],
            carried_flags: &[],
            taint_poll_seconds: Some(300),
            deletes_nodes_from_the_start: true,
            rules: vec![
                Rule::on("nodes/status", &["update"]),
                Rule::on("services", &["get", "update"]),
                Rule::on("services/status", &["update"]),
                Rule::on("endpoints", READ),
                Rule::ENDPOINT_SLICES,
                Rule::on("pods", READ),
                Rule::on("pods/status", &["patch", "update"]),
            ],
            ..CcmProfile::default()
        }
    }
}

impl Switchover for Alibaba {
    fn families(&self, config: &Config) -> Families {
        let is_gate = |[.., key, value]: &[String; 4]| {
            key.eq_ignore_ascii_case("featureGates") && value.replace(' ', "").contains("IPv6DualStack=true")
        };
        if config.entries().iter().any(is_gate) { Families::Both { is_v6_first: false } } else { Families::IPV4 }
    }

    fn family_setting(&self, node: &Node) -> Option<String> {
        let fix = "pass --set Global.featureGates=IPv6DualStack=true, with any gates that the config has already";
        (!node.is_ipv6_primary()?).then(|| fix.into())
    }

    /// With a `--node-ip`, the CCM reports that address alone.
    fn predict(&self, node: &Node) -> NodeIdentity {
        let mut identity = adopted(node);
        if let Some(ip) = pinned_ip(node).filter(|ip| node.internal_ip() == Some(ip)) {
            identity
                .addresses
                .retain(|found| found.kind != Address::INTERNAL_IP || [ip, FROM_THE_CLOUD].contains(&&*found.address));
        }
        identity
    }

    fn finds_by_name(&self, _: &Node, _: Minor) -> bool {
        false
    }

    fn manages(&self, balancer: &LoadBalancer) -> bool {
        balancer.class.is_none() && balancer.annotation("service.beta.kubernetes.io/class").is_none()
    }

    fn hazards(&self, ccm_spec: &CcmSpec) -> Vec<Finding> {
        let message = "its one node controller also deletes Nodes that stop reporting and that it cannot \
            find, so it can do that before any is proven";
        let finding = Finding::new(RuleId::ConfigScope, Severity::Warning, ccm_spec.workload(), message);
        let finding = finding.fix(
            "check its credentials' account and each providerID's region, and stop no node until \
             `prove-nodes` has passed",
        );
        let nodes = ccm_spec.snapshot.nodes.items().iter();
        [finding].into_iter().chain(nodes.flat_map(|node| [pinned_address(node), exclusion(node)]).flatten()).collect()
    }
}
