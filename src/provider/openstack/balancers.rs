//! The CCM finds an in-tree balancer by its old name, and then takes it for one that it merely shares.

use super::config;
use crate::model::{Controller, Difference, Finding, LoadBalancer, Minor, RuleId, Severity};
use crate::provider::CcmSpec;
use crate::provider::switchover::Takeover;

const SHARES_BALANCERS: Minor = Minor(23);
const HTTP_MONITORS: Minor = Minor(23);
const GROUPS_ON_NODES: Minor = Minor(24);
const OPENS_MONITOR_PORT: Minor = Minor(26);
const SKIPS_IDLE_CONTROLLER: Minor = Minor(27);
const NO_INTERNAL_SHARING: Minor = Minor(27);
const OWNS_SECURITY_GROUPS: Minor = Minor(28);
const TAGS_LISTENERS_LATE: Minor = Minor(29);
const PREFIX: &str = "loadbalancer.openstack.org/";
const READ_IN_TREE: [&str; 2] = ["floating-network-id", "subnet-id"];

pub fn take_over(balancer: &LoadBalancer, minor: Minor) -> Takeover {
    let effects = [
        Some(("listener timeouts", "the cloud's", "50 s for data and 5 s to connect, unless annotated")),
        (minor >= SHARES_BALANCERS).then_some((
            "annotation load-balancer-id",
            "none",
            "the balancer's ID, with Octavia",
        )),
        (balancer.local_traffic && minor >= HTTP_MONITORS).then_some((
            "health monitors, if any",
            "TCP",
            "HTTP, with Octavia",
        )),
        (!balancer.source_ranges.is_empty()).then_some((
            "source ranges",
            "in a security group",
            "on the listeners, from Octavia API 2.12",
        )),
        (minor >= GROUPS_ON_NODES).then_some((
            "security group, if any",
            "on its port",
            if minor >= OWNS_SECURITY_GROUPS {
                "on the Nodes' ports, or deleted without manage-security-groups"
            } else {
                "on the Nodes' ports"
            },
        )),
    ];
    let effects = effects.into_iter().flatten().map(|(field, before, after)| Difference::new(field, before, after));
    Takeover { effects: effects.collect(), ..Takeover::default() }
}

pub fn hazards(ccm_spec: &CcmSpec) -> Vec<Finding> {
    // An unread config is taken for one with Octavia.
    let known = ccm_spec.conversion.config.ini().filter(|_| ccm_spec.snapshot.cloud_config.value().is_some());
    if known.is_some_and(config::turns_running_balancers_off) && ccm_spec.balancers_to_hand_over().next().is_some() {
        let message =
            "the config has enabled = false, which only the CCM reads, so nothing would update the load balancers";
        let finding = Finding::new(RuleId::LoadBalancer, Severity::Blocker, ccm_spec.workload(), message);
        return vec![finding.fix("pass --set LoadBalancer.enabled=true")];
    } else if known.is_some_and(|known| !config::has_balancers(known)) {
        return balancers_of_others(ccm_spec);
    }
    let has_octavia = !known.is_some_and(config::uses_neutron);
    let monitors_a_closed_port = has_octavia
        && known.is_none_or(config::creates_monitors)
        && ccm_spec.minor >= HTTP_MONITORS
        && (ccm_spec.minor < OPENS_MONITOR_PORT || !known.is_some_and(config::manages_groups));
    let mut findings = Vec::new();
    for balancer in ccm_spec.balancers_to_hand_over() {
        let mut add = |severity, message: &str, fix: &str| {
            findings.push(Finding::new(RuleId::LoadBalancer, severity, &balancer.service, message).fix(fix));
        };
        let name = format!(
            "kube_service_{}_{}_{}",
            ccm_spec.inherited_flags().cluster_name(),
            balancer.service.namespace.as_deref().unwrap_or_default(),
            balancer.service.name
        );
        let is_internal =
            balancer.annotation("service.beta.kubernetes.io/openstack-internal-load-balancer") == Some("true");
        if known.is_some_and(config::makes_all_internal) && !is_internal {
            add(
                Severity::Blocker,
                "the config has internal-lb = true, which only the CCM reads, so its address would become the private one",
                "pass --set LoadBalancer.internal-lb=false",
            );
        }
        if monitors_a_closed_port && balancer.local_traffic {
            add(
                Severity::Blocker,
                "its monitors move to its healthCheckNodePort, which this CCM does not open, so every member may fail",
                "let the balancer's subnet reach that port on the Nodes, and say so with --allow load-balancer:SUBJECT",
            );
        }
        if has_octavia && ccm_spec.minor >= SHARES_BALANCERS {
            let (harm, severity) = match is_internal {
                true if ccm_spec.minor >= NO_INTERNAL_SHARING => ("every later sync of it fails", Severity::Blocker),
                true => {
                    ("deleting the Service leaves it behind, and from 1.27 every sync of it fails", Severity::Warning)
                }
                false => ("deleting the Service leaves it and its floating IP behind", Severity::Warning),
            };
            // The CCM releases only a floating IP that has its own description.
            let release =
                if is_internal { "" } else { "; when you delete the Service, release its floating IP yourself" };
            add(
                severity,
                &format!("the CCM adopts its balancer without owning it, so {harm}"),
                &format!("once you no longer want to go back, rename the balancer to {name}{release}"),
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
                "it names a balancer by ID, which the CCM would use instead of the present balancer",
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
    if has_octavia && ccm_spec.minor >= SHARES_BALANCERS && ccm_spec.balancers_to_hand_over().next().is_some() {
        let message = "if Octavia's API is older than 2.5, every sync of an adopted balancer after the first fails";
        let fix =
            "check its version; if it is older, rename each balancer right after the handover, which ends the way back";
        findings.push(Finding::new(RuleId::LoadBalancer, Severity::Warning, ccm_spec.workload(), message).fix(fix));
    }
    if has_octavia && ccm_spec.minor >= TAGS_LISTENERS_LATE && ccm_spec.balancers_to_hand_over().next().is_some() {
        let message =
            "if a balancer's first sync breaks off, each later one fails with \"the listener port already exists\"";
        let fix = format!("in that case, remove the annotation {PREFIX}load-balancer-id from its Service");
        findings.push(Finding::new(RuleId::LoadBalancer, Severity::Info, ccm_spec.workload(), message).fix(fix));
    }
    if ccm_spec.inherited_flags().cluster_name() == "kubernetes" && ccm_spec.balancers_to_hand_over().next().is_some() {
        let message = "the CCM names balancers after --cluster-name, which is the default: a cluster of that \
            name in the same project would share them";
        findings.push(
            Finding::new(RuleId::LoadBalancer, Severity::Warning, ccm_spec.workload(), message)
                .fix("if there is another, give kube-controller-manager a --cluster-name of its own first"),
        );
    }
    findings
}

/// With balancers off, an older CCM still starts its service controller. That puts its finalizer on other
/// controllers' Services, or builds them balancers.
fn balancers_of_others(ccm_spec: &CcmSpec) -> Vec<Finding> {
    let is_due = ccm_spec.gets(Controller::Service) && !ccm_spec.running_controllers().contains(&Controller::Service);
    let services = ccm_spec.snapshot.load_balancers.items().iter().filter(|balancer| balancer.class.is_none());
    let finding = |balancer: &LoadBalancer| {
        let message = "the config turns balancers off, but this CCM would still lay claim to it";
        Finding::new(RuleId::LoadBalancer, Severity::Blocker, &balancer.service, message).fix(
            "add -service to kube-controller-manager's --controllers: it is idle there, and the CCM \
             then does not get it",
        )
    };
    services.filter(|_| is_due && ccm_spec.minor < SKIPS_IDLE_CONTROLLER).map(finding).collect()
}
