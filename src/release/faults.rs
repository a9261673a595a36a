//! Faults of single upstream releases. The rule `known-fault` reads this table; a new fault is a row and a test case.

use crate::model::Severity::{self, Blocker, Warning};
use crate::model::{LoadBalancer, Minor, Node, PROVIDED_NODE_IP, Version, VolumeUse};

pub struct KnownFault {
    pub program: Program,
    /// Ranges of `FIRST..MENDED`. If the last has no end, no release mends it.
    releases: &'static str,
    pub condition: Condition,
    pub severity: Severity,
    pub effect: &'static str,
    /// What helps in every release.
    pub workaround: Option<&'static str>,
    /// Upstream's issue, or its commit.
    pub report: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Program {
    Kubernetes,
    /// The same, once CSI migration is on: the migration itself brings it about.
    CsiMigration,
    /// With no name, that of every cloud.
    Ccm(Option<&'static str>),
}

/// What in a cluster the fault strikes.
pub enum Condition {
    /// Volumes of an in-tree plugin.
    Volumes(&'static str, fn(&VolumeUse) -> bool),
    /// API servers with this admission plugin, where one of these volume plugins is in use.
    Admission(&'static str, &'static [&'static str]),
    Balancers(fn(&LoadBalancer) -> bool),
    /// Nodes whose addresses the CCM writes, and not a node manager.
    Nodes(fn(&Node) -> bool),
    /// The same for dual-stack Nodes, which lose their second IP family. A plan expects that, so a waiver works.
    SecondFamily(fn(&Node) -> bool),
    /// What selects a beta cloud label, where a node manager lacks this flag.
    BetaLabelsWithout(&'static str),
    /// A CCM with a flag whose name starts so.
    CcmFlag(&'static str),
    CcmOnPodNetwork,
}

/// How a fault bears on one version.
#[derive(Debug, PartialEq)]
pub struct Affected {
    /// False if the patch was not named, and only some patches have it.
    pub is_certain: bool,
    pub mended_in: Option<Version>,
}

impl KnownFault {
    pub fn affects(&self, version: Version) -> Option<Affected> {
        let number = |version: Version| (version.minor, version.patch.unwrap_or_default());
        let (low, high) = (number(version), (version.minor, version.patch.unwrap_or(u16::MAX)));
        let is_lasting = self.ranges().any(|(_, mended)| mended.is_none());
        self.ranges().find_map(|(first, end)| {
            let mended_in = end.filter(|_| !is_lasting);
            let (first, end) = (number(first), end.map_or((Minor(u16::MAX), 0), number));
            (first <= high && low < end).then_some(Affected { is_certain: first <= low && high < end, mended_in })
        })
    }

    fn ranges(&self) -> impl Iterator<Item = (Version, Option<Version>)> {
        let ranges = self.releases.split(' ').filter_map(|range| range.split_once(".."));
        ranges.filter_map(|(first, mended)| Some((first.parse().ok()?, mended.parse().ok())))
    }
}

/// Whether this release of a cloud's CCM takes a Node's second IP family away.
pub fn drops_second_family(cloud: &str, ccm: Version, node: &Node) -> bool {
    KNOWN_FAULTS.iter().any(|fault| match (fault.program, &fault.condition) {
        (Program::Ccm(its), Condition::SecondFamily(applies)) => {
            its.is_none_or(|its| its == cloud) && applies(node) && fault.affects(ccm).is_some()
        }
        _ => false,
    })
}

const AZURE_DISK: &str = "kubernetes.io/azure-disk";
const AZURE_FILE: &str = "kubernetes.io/azure-file";
const VSPHERE: &str = "kubernetes.io/vsphere-volume";
const DROP_LABEL_PLUGIN: Option<&str> = Some("take PersistentVolumeLabel out of --enable-admission-plugins");

fn has_ranges_twice(balancer: &LoadBalancer, annotation: &str) -> bool {
    !balancer.source_ranges.is_empty()
        && balancer
            .annotation(&format!("service.beta.kubernetes.io/{annotation}"))
            .is_some_and(|value| !value.is_empty())
}

fn is_network_on_aws(balancer: &LoadBalancer) -> bool {
    balancer.annotation("service.beta.kubernetes.io/aws-load-balancer-type") == Some("nlb")
}

/// Whether it has one of these annotations of AWS, and is a network load balancer or is not.
fn has_on_aws(balancer: &LoadBalancer, is_network: bool, names: &[&str]) -> bool {
    let has =
        |name: &&str| balancer.annotation(&format!("service.beta.kubernetes.io/aws-load-balancer-{name}")).is_some();
    is_network_on_aws(balancer) == is_network && names.iter().any(has)
}

const TARGET_GROUP_ATTRIBUTES: &str = "1.32.6..1.33.0 1.33.3..1.34.1 1.34.2..";

pub static KNOWN_FAULTS: &[KnownFault] = &[
    KnownFault {
        program: Program::CsiMigration,
        releases: "1.19.0..1.21.13 1.22.0..1.22.10 1.23.0..1.23.7",
        condition: Condition::Volumes(AZURE_FILE, |volume| {
            let is_elsewhere = volume.settings.get("claimNamespace").is_some_and(|namespace| namespace != "default");
            is_elsewhere && !volume.settings.contains_key("secretNamespace")
        }),
        severity: Blocker,
        effect: "with no secretNamespace, its Secret is looked for in the namespace default, and the mount fails",
        workaround: Some("copy its Secret into the namespace default, and waive this"),
        report: "kubernetes#108000",
    },
    KnownFault {
        program: Program::Kubernetes,
        releases: "1.29.0..1.29.1",
        condition: Condition::Volumes(VSPHERE, |_| true),
        severity: Blocker,
        effect: "in-tree vSphere volumes neither attach nor mount",
        workaround: None,
        report: "kubernetes#122340",
    },
    KnownFault {
        program: Program::Kubernetes,
        releases: "1.32.0..1.32.2",
        condition: Condition::Volumes(AZURE_FILE, |_| true),
        severity: Blocker,
        effect: "in-tree azureFile volumes do not mount if their driver asks for service account tokens",
        workaround: None,
        report: "kubernetes#129935",
    },
    KnownFault {
        program: Program::Kubernetes,
        // Where it began is not known.
        releases: "1.27.0..1.27.14 1.28.0..1.28.10 1.29.0..1.29.6",
        condition: Condition::Admission("PersistentVolumeLabel", &[AZURE_DISK]),
        severity: Blocker,
        effect: "an API server with no cloud config gives new Azure disks an empty region, and their pods fit no Node",
        workaround: DROP_LABEL_PLUGIN,
        report: "kubernetes#124525",
    },
    KnownFault {
        program: Program::Kubernetes,
        releases: "1.30.0..1.30.1",
        condition: Condition::Admission("PersistentVolumeLabel", &[AZURE_DISK, VSPHERE]),
        severity: Blocker,
        effect: "the API server refuses new in-tree Azure and vSphere volumes",
        workaround: DROP_LABEL_PLUGIN,
        report: "kubernetes#124504",
    },
    KnownFault {
        program: Program::Kubernetes,
        releases: "1.29.0..",
        condition: Condition::CcmOnPodNetwork,
        severity: Warning,
        effect: "a new Node with no --node-ip has no address until the CCM acts, and the pod network that this CCM \
            needs may wait for that address",
        workaround: Some("set hostNetwork: true"),
        report: "kubernetes#125348",
    },
    KnownFault {
        program: Program::Ccm(None),
        releases: "1.24.0..",
        condition: Condition::SecondFamily(|node| {
            node.annotations.get(PROVIDED_NODE_IP).is_some_and(|ip| !ip.contains(','))
        }),
        severity: Blocker,
        effect: "with one address in --node-ip, the Node loses its InternalIP of the other IP family",
        workaround: Some("remove its kubelet's --node-ip, or from 1.29 give it an address of each family"),
        report: "kubernetes#111695",
    },
    KnownFault {
        program: Program::Ccm(Some("aws")),
        releases: "1.25.0..1.25.1 1.26.0..1.27.8 1.28.0..1.28.5",
        condition: Condition::Balancers(|balancer| balancer.local_traffic),
        severity: Warning,
        effect: "a new Node may never be added to a load balancer with local traffic",
        workaround: None,
        report: "cloud-provider-aws#824",
    },
    KnownFault {
        program: Program::Ccm(Some("aws")),
        releases: "1.13.0..1.26.12 1.27.0..1.27.7 1.28.0..1.28.6 1.29.0..1.29.3 1.30.0..1.30.1",
        condition: Condition::Nodes(Node::has_secondary_ips),
        severity: Warning,
        effect: "network interfaces are not sorted, so another InternalIP can become the Node's first",
        workaround: Some("from 1.24, set its kubelet's --node-ip"),
        report: "cloud-provider-aws, commit e6377089",
    },
    KnownFault {
        program: Program::Ccm(Some("aws")),
        releases: "1.29.9..1.30.0 1.30.10..1.31.0 1.31.9..1.32.0 1.32.4..1.32.5 1.33.1..1.33.2",
        condition: Condition::Balancers(|balancer| !is_network_on_aws(balancer)),
        severity: Blocker,
        effect: "every sync of a classic load balancer fails, as the rules of its security group are added again",
        workaround: Some("before 1.32, go back to v1.29.8, v1.30.9 or v1.31.8"),
        report: "cloud-provider-aws#1222",
    },
    KnownFault {
        program: Program::Ccm(Some("aws")),
        releases: "1.35.0..",
        condition: Condition::Balancers(|balancer| {
            has_on_aws(balancer, true, &["security-groups", "extra-security-groups"])
        }),
        severity: Blocker,
        effect: "a network load balancer with an annotation for security groups is never synced",
        workaround: Some("remove that annotation, which has had no effect"),
        report: "cloud-provider-aws, commit 2f6df288",
    },
    KnownFault {
        program: Program::Ccm(Some("aws")),
        releases: TARGET_GROUP_ATTRIBUTES,
        condition: Condition::Balancers(|balancer| has_on_aws(balancer, false, &["target-group-attributes"])),
        severity: Blocker,
        effect: "a classic load balancer with the annotation aws-load-balancer-target-group-attributes is never synced",
        workaround: Some("remove that annotation, which has had no effect"),
        report: "cloud-provider-aws, commit 32347f71",
    },
    KnownFault {
        program: Program::Ccm(Some("aws")),
        releases: TARGET_GROUP_ATTRIBUTES,
        condition: Condition::Balancers(|balancer| has_on_aws(balancer, true, &["target-group-attributes"])),
        severity: Blocker,
        effect: "the annotation aws-load-balancer-target-group-attributes takes effect: it can turn the proxy protocol \
            on, and a key other than that and client IP preservation stops every sync",
        workaround: Some(
            "remove it; or allow elasticloadbalancing:DescribeTargetGroupAttributes and ModifyTargetGroupAttributes, \
             and waive this",
        ),
        report: "cloud-provider-aws, commit 32347f71",
    },
    KnownFault {
        program: Program::Ccm(Some("azure")),
        releases: "1.13.0..",
        condition: Condition::SecondFamily(|_| true),
        severity: Blocker,
        effect: "only one InternalIP is reported for a machine other than the CCM's own, so the Node loses an IP family",
        workaround: Some("upgrade Kubernetes to 1.27 first, from which a node manager writes the addresses"),
        report: "cloud-provider-azure, pkg/provider/azure_instances.go",
    },
    KnownFault {
        program: Program::Ccm(Some("azure")),
        releases: "1.26.0..",
        condition: Condition::BetaLabelsWithout("enable-deprecated-beta-topology-labels"),
        severity: Blocker,
        effect: "new Nodes lack the beta label that this selects",
        workaround: Some("give the node manager --enable-deprecated-beta-topology-labels=true as you move it to 1.26"),
        report: "Azure/AKS#3563",
    },
    KnownFault {
        program: Program::Ccm(Some("azure")),
        releases: "1.27.17..1.28.0 1.28.9..1.29.0 1.29.4..",
        condition: Condition::Balancers(|balancer| has_ranges_twice(balancer, "load-balancer-source-ranges")),
        severity: Blocker,
        effect: "a Service with source ranges in both its spec and an annotation is never synced",
        workaround: Some("remove the annotation load-balancer-source-ranges"),
        report: "cloud-provider-azure#6492",
    },
    KnownFault {
        program: Program::Ccm(Some("azure")),
        releases: "1.26.19..1.27.0 1.27.13..1.28.0 1.28.5..",
        condition: Condition::Balancers(|balancer| has_ranges_twice(balancer, "azure-allowed-ip-ranges")),
        severity: Blocker,
        effect: "a Service with source ranges in both its spec and azure-allowed-ip-ranges is never synced",
        workaround: Some("remove one of the two"),
        report: "cloud-provider-azure#6492",
    },
    KnownFault {
        program: Program::Ccm(Some("gce")),
        releases: "1.31.0..",
        condition: Condition::CcmFlag("cloud-provider-gce-l"),
        severity: Blocker,
        effect: "the CCM exits on --cloud-provider-gce-lb-src-cidrs and its l7lb twin",
        workaround: Some("remove them with that image, and keep those ranges open in a firewall rule of your own"),
        report: "cloud-provider, commit 097b93b",
    },
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_range_can_be_read() {
        for fault in KNOWN_FAULTS {
            let written = |(first, mended): (Version, Option<Version>)| {
                format!("{first}..{}", mended.map(|mended| mended.to_string()).unwrap_or_default())
            };
            assert_eq!(fault.ranges().map(written).collect::<Vec<_>>().join(" "), fault.releases);
        }
    }

    #[test]
    fn a_minor_is_certain_only_if_all_its_patches_are_affected() {
        let is_certain = |version: &str| KNOWN_FAULTS[0].affects(version.parse().unwrap()).map(|it| it.is_certain);
        let versions = ["1.18", "1.20", "1.21", "1.21.12", "1.21.13", "1.22.0", "1.24"];
        assert_eq!(versions.map(is_certain), [None, Some(true), Some(false), Some(true), None, Some(true), None]);
    }
}
