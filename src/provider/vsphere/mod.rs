mod config;
mod csi;
mod driver;
mod permissions;
#[cfg(test)]
mod tests;
mod vcenter;

use super::ccm_profile::CcmProfile;
use super::families::Families;
use super::info::ProviderInfo;
use super::switchover::initialised;
use super::{CcmSpec, CloudPermissions, Config, Conversion, CsiDriver, Proof, Provider, Source, Switchover, tag_for};
use crate::flags::Flags;
use crate::model::{
    Address, Controller, Finding, INSTANCE_TYPE_LABELS, LoadBalancer, Minor, Node, NodeIdentity, ObjectRef,
    REGION_LABELS, RuleId, Severity, ZONE_LABELS,
};
use crate::syntax::SyntaxError;
use crate::workload::rbac::Rule;

pub struct VSphere;

/// Those in the registry's promotion list. The registry of the older ones was deleted.
const TAGS: &str = "v1.28.1 v1.29.0 v1.30.2 v1.31.1 v1.32.3 v1.33.1 v1.34.0 v1.35.1 v1.36.0";

fn has_section(config: &Config, name: &str) -> bool {
    config.entries().iter().any(|[section, ..]| section == name)
}

static INFO: ProviderInfo = ProviderInfo {
    name: "vsphere",
    proof: Proof::Lab,
    keys: config::KEYS,
    csi_drivers: &[driver::DRIVER],
    variables: config::VARIABLES,
    id_pattern: r"^vsphere://[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$",
    account_notes: &[
        "Keep VMware Tools running on every node, and in machine images: the CCM has no other source of addresses.",
    ],
    chart: Err("the chart vsphere-cpi always mounts a ConfigMap as its config, and this CCM's config is in a Secret"),
    ..ProviderInfo::DEFAULT
};

impl Provider for VSphere {
    fn info(&self) -> &'static ProviderInfo {
        &INFO
    }

    fn secret_reference(&self, config: &Config) -> Option<ObjectRef> {
        vcenter::secret_reference(config.ini()?)
    }

    fn convert(&self, source: &Source) -> Result<Conversion, SyntaxError> {
        config::convert(source)
    }

    fn cloud_permissions(&self, _: &CcmSpec, drivers: &[&CsiDriver]) -> Result<CloudPermissions, SyntaxError> {
        Ok(permissions::privileges(!drivers.is_empty()))
    }

    fn image(&self, minor: Minor) -> Option<String> {
        Some(format!("registry.k8s.io/cloud-pv-vsphere/cloud-provider-vsphere:{}", tag_for(TAGS, minor)?))
    }

    fn profile(&self, minor: Minor) -> CcmProfile {
        CcmProfile {
            // Or it lists the Nodes to whoever asks on port 43001.
            env: if minor < Minor(23) { &[("VSPHERE_API_DISABLE", "true")] } else { &[] },
            // It has balancers and routes only with NSX-T, which the in-tree provider never had.
            controllers: &[Controller::CloudNode, Controller::CloudNodeLifecycle],
            // It watches every Secret, whether or not its config names one.
            rules: vec![Rule::on("secrets", &["list", "watch"])],
            ..CcmProfile::default()
        }
    }
}

/// The CCM initialises a Node by its name if the providerID finds nothing, and then deletes it by that providerID.
/// The in-tree provider took such an ID for an error. The guest may show the first three fields byte by byte reversed.
fn stray_id(node: &Node) -> Option<Finding> {
    let (id, own) =
        (node.provider_id.as_ref()?.strip_prefix("vsphere://")?.to_lowercase(), node.system_uuid.to_lowercase());
    let field = |(index, digits): (usize, &str)| match index {
        0..3 => digits.as_bytes().rchunks(2).map(String::from_utf8_lossy).collect(),
        _ => digits.to_string(),
    };
    let swapped = own.split('-').enumerate().map(field).collect::<Vec<_>>().join("-");
    (!own.is_empty() && id != own && id != swapped).then(|| {
        Finding::new(
            RuleId::ProviderId,
            Severity::Blocker,
            node.subject(),
            format!("its providerID is not its machine's UUID, {own}"),
        )
        .fix("drain the node, delete its Node, and restart the kubelet, so that it registers again")
    })
}

/// With only the internal one, a Node loses its ExternalIP.
const NAME_THE_SUBNET: &str = "name the Nodes' subnet with --set Nodes.internal-network-subnet-cidr=CIDR and \
    --set Nodes.external-network-subnet-cidr=CIDR";

impl Switchover for VSphere {
    fn families(&self, config: &Config) -> Families {
        let is_setting = |key: &str| key.replace('-', "").eq_ignore_ascii_case("ipFamily");
        let named: String =
            config.entries().into_iter().filter(|[.., key, _]| is_setting(key)).map(|[.., value]| value).collect();
        Families::listed(&named)
    }

    fn family_setting(&self, node: &Node) -> Option<String> {
        let families = match (node.is_dual_stack(), node.is_ipv6_primary()?) {
            (true, false) => "ipv4,ipv6",
            (true, true) => "ipv6,ipv4",
            (false, false) => "ipv4",
            (false, true) => "ipv6",
        };
        Some(format!("pass --set Global.ip-family={families}"))
    }

    /// In-tree lists every address of the machine as both internal and external. The CCM picks one of each from what
    /// VMware Tools reports, and adds an instance type.
    fn predict(&self, node: &Node) -> NodeIdentity {
        initialised(node, &[INSTANCE_TYPE_LABELS], &[Address::INTERNAL_IP, Address::EXTERNAL_IP, Address::HOSTNAME])
    }

    /// In-tree, only a kubelet that has the config knows its zone.
    fn labels_from_config(&self, config: &Config) -> &'static [[&'static str; 2]] {
        if has_section(config, "labels") { &[REGION_LABELS, ZONE_LABELS] } else { &[] }
    }

    fn manages(&self, _: &LoadBalancer) -> bool {
        false
    }

    fn hazards(&self, ccm_spec: &CcmSpec) -> Vec<Finding> {
        let strays = ccm_spec.snapshot.nodes.items().iter().filter_map(stray_id).chain(csi::hazards(ccm_spec));
        if ccm_spec.snapshot.ccm().is_some() {
            return strays.collect();
        }
        let warning = |rule, message| Finding::new(rule, Severity::Warning, ccm_spec.workload(), message);
        let mut findings = vec![
            warning(RuleId::ConfigCredentials, "this CCM watches every Secret, so its account may list them all")
                .fix("keep its ServiceAccount's token as safe as an administrator's"),
        ];
        findings.extend(ccm_spec.snapshot.nodes.items().iter().filter(|node| node.provider_id.is_none()).map(|node| {
            let message = "the CCM looks for its machine by the guest's host name, and binds it for good to the first that it finds";
            Finding::new(RuleId::ProviderId, Severity::Blocker, node.subject(), message)
                .fix("set spec.providerID to vsphere://UUID first, from the machine's BIOS UUID")
        }));
        findings.extend(strays);
        let chooses_network = has_section(&ccm_spec.conversion.config, "nodes");
        for node in ccm_spec.snapshot.nodes.items().iter().filter(|_| !chooses_network) {
            let is_pinned = node.kubelet_args.value().is_some_and(|args| Flags::of(args).node_ip().is_some());
            if node.has_secondary_ips() {
                let finding = Finding::new(
                    RuleId::NodeAddresses,
                    Severity::Blocker,
                    node.subject(),
                    "the CCM keeps only the first address of an IP family that VMware Tools reports, which may not be \
                     its primary one",
                );
                findings.push(finding.fix(NAME_THE_SUBNET));
            } else if is_pinned {
                let finding = Finding::new(
                    RuleId::NodeAddresses,
                    Severity::Warning,
                    node.subject(),
                    "if its machine has several addresses, the CCM may pick an address that --node-ip rules out, \
                     and the taint then stays",
                );
                findings.push(finding.fix(NAME_THE_SUBNET));
            }
        }
        findings
    }
}
