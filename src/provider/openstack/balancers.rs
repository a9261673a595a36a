//! The CCM finds an in-tree balancer by its old name, and then takes it for one that it merely shares.

use crate::model::{Difference, Finding, LoadBalancer, Minor, Severity};
use crate::provider::Design;
use crate::provider::switchover::Takeover;

const SHARES_BALANCERS: Minor = Minor(23);
const NO_INTERNAL_SHARING: Minor = Minor(27);
const OWNS_SECURITY_GROUPS: Minor = Minor(28);
const PREFIX: &str = "loadbalancer.openstack.org/";
const READ_IN_TREE: [&str; 2] = ["floating-network-id", "subnet-id"];

pub fn take_over(balancer: &LoadBalancer, minor: Minor) -> Takeover {
    let effects = [
        Some(("listener timeouts", "the cloud's", "50 s for data and 5 s to connect, unless annotated")),
        (minor >= SHARES_BALANCERS).then_some(("annotation load-balancer-id", "none", "the balancer's ID")),
        balancer.local_traffic.then_some(("health monitors, if any", "TCP", "HTTP")),
        (!balancer.source_ranges.is_empty()).then_some((
            "source ranges",
            "in a security group",
            "on the listeners, from Octavia API 2.12",
        )),
        (minor >= OWNS_SECURITY_GROUPS).then_some((
            "security group, if any",
            "on its port",
            "on the Nodes' ports, or deleted without manage-security-groups",
        )),
    ];
    let effects = effects.into_iter().flatten().map(|(field, before, after)| Difference::new(field, before, after));
    Takeover { effects: effects.collect(), ..Takeover::default() }
}

pub fn hazards(design: &Design) -> Vec<Finding> {
    let mut findings = Vec::new();
    for balancer in design.balancers_to_hand_over() {
        let mut add = |severity, message: &str, fix: &str| {
            findings.push(Finding::new("load-balancer", severity, &balancer.service, message).fix(fix));
        };
        let name = format!(
            "kube_service_{}_{}_{}",
            design.inherited_flags().cluster_name(),
            balancer.service.namespace.as_deref().unwrap_or_default(),
            balancer.service.name
        );
        let is_internal =
            balancer.annotation("service.beta.kubernetes.io/openstack-internal-load-balancer") == Some("true");
        if design.minor >= SHARES_BALANCERS {
            let (harm, severity) = match is_internal {
                true if design.minor >= NO_INTERNAL_SHARING => ("every later sync of it fails", Severity::Blocker),
                true => {
                    ("deleting the Service leaves it behind, and from 1.27 every sync of it fails", Severity::Warning)
                }
                false => ("deleting the Service leaves it and its floating IP behind", Severity::Warning),
            };
            add(
                severity,
                &format!("the CCM adopts its balancer without owning it, so {harm}"),
                &format!("once you no longer want to go back, rename the balancer to {name}"),
            );
        }
        let dormant = balancer
            .annotations
            .keys()
            .filter_map(|key| key.strip_prefix(PREFIX))
            .filter(|key| !READ_IN_TREE.contains(key));
        let dormant: Vec<_> = dormant.collect();
        if dormant.contains(&"load-balancer-id") {
            add(
                Severity::Blocker,
                "it names a balancer by ID, which the CCM would use instead of the present one",
                &format!("remove the annotation {PREFIX}load-balancer-id"),
            );
        } else if !dormant.is_empty() {
            add(
                Severity::Warning,
                &format!("annotations that the in-tree provider ignores take effect: {}", dormant.join(", ")),
                "remove those that are not meant",
            );
        }
    }
    if design.inherited_flags().cluster_name() == "kubernetes" && design.balancers_to_hand_over().next().is_some() {
        let message = "the CCM names balancers after --cluster-name, which is the default: a cluster of that name in the same project would share them";
        findings.push(
            Finding::new("load-balancer", Severity::Warning, design.workload(), message)
                .fix("if there is another, give kube-controller-manager a --cluster-name of its own first"),
        );
    }
    findings
}
