#[cfg(test)]
mod tests;

use super::ccm_profile::{CcmProfile, WITHOUT_ROUTES};
use super::conversion::Fate;
use super::families::Families;
use super::info::ProviderInfo;
use super::key::{Key, Variable};
use super::manifests::CONFIG_FOLDER;
use super::switchover::adopted;
use super::{CcmSpec, Config, Conversion, Provider, Source, Switchover};
use crate::model::{Finding, Minor, Node, NodeIdentity, RuleId, Severity};
use crate::syntax::SyntaxError;
use crate::syntax::gcfg::Document;
use crate::workload::rbac::{READ, Rule};

pub struct Ibm;

const PROVIDER: &str = "provider";
/// Not a key of the CCM, which reads the API key from a file. It goes into the Secret under this name.
const API_KEY: &str = "api-key";
const PER_NODE: &str = "providerID internalIP externalIP zone instanceType";
const KEYS: &[Key] = &[
    Key::text("global", "version"),
    Key::text("kubernetes", "config-file cniProvider calico-datastore"),
    Key::boolean("kubernetes", "set-network-unavailable"),
    Key::secret(PROVIDER, API_KEY),
    Key::text(
        PROVIDER,
        "accountID clusterID cluster-default-provider region g2VpcName g2ResourceGroupName g2VpcSubnetNames",
    ),
    Key::text(
        PROVIDER,
        "g2Credentials g2workerServiceAccountID g2EndpointOverride iamEndpointOverride rmEndpointOverride",
    ),
    Key::text(PROVIDER, "iksPrivateEndpointHostname cloudCredentials"),
    Key::text(PROVIDER, PER_NODE),
    Key::text("load-balancer-deployment", "image application vlan-ip-config-map"),
];
const VARIABLES: &[Variable] = &[(PROVIDER, API_KEY, &["IBMCLOUD_API_KEY", "IC_API_KEY"])];
const VPC_LOOKUP: Minor = Minor(23);
const BUILT_IN_BALANCERS: Minor = Minor(24);
const NODE_LABELS: [&str; 5] = ["internal-ip", "worker-id", "machine-type", "zone", "region"];

fn is_vpc(config: &Document) -> bool {
    config.value(PROVIDER, "cluster-default-provider") == Some("g2")
}

static INFO: ProviderInfo = ProviderInfo {
    name: "ibm",
    was_in_tree: false,
    keys: KEYS,
    scope_keys: &["clusterID"],
    variables: VARIABLES,
    id_pattern: r"^ibm://[^/]*/[^/]*/[^/]*/[^/]+/[^/]+$",
    account_notes: &[
        "This CCM never removes the Node of a deleted machine.",
        "It starts even with a bad VPC config, and reaches load balancers through IBM's private endpoints. Prove \
             them with a test Service.",
    ],
    ..ProviderInfo::DEFAULT
};

impl Provider for Ibm {
    fn info(&self) -> &'static ProviderInfo {
        &INFO
    }

    fn convert(&self, source: &Source) -> Result<Conversion, SyntaxError> {
        let (mut conversion, old) = Conversion::of_ini(source, KEYS)?;
        if old.value("global", "version").is_none() {
            conversion.write("global", None, "version", "1.1.0", "the CCM needs it")?;
        }
        for key in PER_NODE.split_whitespace() {
            conversion.take_out(PROVIDER, key, Fate::Dropped("the CCM takes it from each Node's labels".into()))?;
        }
        conversion.take_out(
            "kubernetes",
            "config-file",
            Fate::Dropped("the CCM uses its own ServiceAccount".into()),
        )?;
        conversion.take_out(
            "kubernetes",
            "set-network-unavailable",
            Fate::Dropped("it would close each running Node to new pods".into()),
        )?;
        conversion.take_out(PROVIDER, API_KEY, Fate::Moved("a file of its own in the CCM's Secret".into()))?;
        if let Some(key) = old.value(PROVIDER, API_KEY) {
            conversion.needs.secret_files.insert(API_KEY.into(), key.trim().into());
            conversion.write(
                PROVIDER,
                None,
                "g2Credentials",
                &format!("{CONFIG_FOLDER}/{API_KEY}"),
                "it names that file",
            )?;
        } else if let Some(path) = old.value(PROVIDER, "g2Credentials").filter(|path| !path.starts_with(CONFIG_FOLDER))
        {
            conversion.mount("g2Credentials", path);
        } else if is_vpc(&old) {
            conversion.lack(&[API_KEY], VARIABLES);
        }
        old.value(PROVIDER, "cloudCredentials").into_iter().for_each(|path| conversion.mount("cloudCredentials", path));
        if !is_vpc(&old) {
            conversion.needs.lacks_balancers = true;
            conversion.require(PROVIDER, "accountID clusterID", VARIABLES);
            conversion.report(
                RuleId::LoadBalancer,
                Severity::Warning,
                "cluster-default-provider",
                "this selects classic infrastructure, for which ccmctl sets up no load balancers",
                "in a VPC, pass --set cluster-default-provider=g2",
            );
            return Ok(conversion.finish());
        }
        conversion.require(
            PROVIDER,
            "accountID clusterID region g2VpcName g2ResourceGroupName g2VpcSubnetNames",
            VARIABLES,
        );
        if let Some(account) =
            old.value(PROVIDER, "accountID").filter(|_| old.value(PROVIDER, "g2workerServiceAccountID").is_none())
        {
            conversion.write(
                PROVIDER,
                None,
                "g2workerServiceAccountID",
                account,
                "without it, the CCM does not look machines up",
            )?;
        }
        if source.minor < BUILT_IN_BALANCERS {
            let message = "this CCM builds load balancers with a program of its own, vpcctl, whose needs are not known";
            let fix = format!("upgrade to {BUILT_IN_BALANCERS} first, or prove them with a test Service");
            conversion.report(RuleId::LoadBalancer, Severity::Warning, "cluster-default-provider", message, fix);
        }
        conversion.needs.region = old.value(PROVIDER, "region").map(String::from);
        Ok(conversion.finish())
    }

    /// No image is known that anyone may pull.
    fn image(&self, _: Minor) -> Option<String> {
        None
    }

    fn profile(&self, _: Minor) -> CcmProfile {
        CcmProfile {
            has_leader_migration: false,
            controllers: WITHOUT_ROUTES,
            rules: vec![Rule::on("services", &["get", "update"]), Rule::on("endpoints", READ)],
            ..CcmProfile::default()
        }
    }
}

impl Switchover for Ibm {
    fn families(&self, _: &Config) -> Families {
        Families::IPV4
    }

    fn predict(&self, node: &Node) -> NodeIdentity {
        adopted(node)
    }

    fn hazards(&self, ccm_spec: &CcmSpec) -> Vec<Finding> {
        let is_classic =
            ccm_spec.snapshot.cloud_config.value().is_some() && !ccm_spec.conversion.config.ini().is_some_and(is_vpc);
        let is_unlabelled = |node: &&Node| {
            !NODE_LABELS.iter().all(|key| node.labels.contains_key(&format!("ibm-cloud.kubernetes.io/{key}")))
        };
        let needs_labels = is_classic || ccm_spec.minor < VPC_LOOKUP;
        let labels = format!("label it with each of {}, below ibm-cloud.kubernetes.io/", NODE_LABELS.join(", "));
        let finding = |node: &Node| {
            let finding = |severity, message| Finding::new(RuleId::ProviderId, severity, node.subject(), message);
            if needs_labels {
                let message = "outside a VPC, and before 1.23, the CCM knows a Node only by its labels";
                return Some(finding(Severity::Blocker, message).fix(&labels));
            }
            let message = "the CCM looks for an instance with this whole name, whatever its providerID";
            node.name
                .contains('.')
                .then(|| finding(Severity::Warning, message).fix(format!("if there is none, {labels}")))
        };
        ccm_spec.snapshot.nodes.items().iter().filter(is_unlabelled).filter_map(finding).collect()
    }
}
