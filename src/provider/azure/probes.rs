//! In-tree, a health probe ignores `appProtocol` and asks for `/healthz`. From 1.24 the CCM follows `appProtocol`
//! and asks for `/`, which many backends, ingress-nginx among them, do not answer with 200. Before 1.24 it turns
//! an HTTP probe with no path into a TCP one, and follows `appProtocol` once there is a path.

use crate::model::{Change, Difference, LoadBalancer, Minor, Port};
use crate::provider::switchover::Takeover;

const FOLLOWS_APP_PROTOCOL: Minor = Minor(24);
const MERGES_SECURITY_RULES: Minor = Minor(29);
pub const PORT_PREFIX: &str = "service.beta.kubernetes.io/port_";
const PROTOCOL: &str = "service.beta.kubernetes.io/azure-load-balancer-health-probe-protocol";
const PATH: &str = "service.beta.kubernetes.io/azure-load-balancer-health-probe-request-path";

fn is_http(protocol: &str) -> bool {
    ["http", "https"].contains(&protocol.trim().to_lowercase().as_str())
}

fn in_tree_protocol(balancer: &LoadBalancer) -> &str {
    balancer.annotation(PROTOCOL).filter(|protocol| is_http(protocol)).unwrap_or("tcp")
}

fn has_other_protocol(port: &Port, old: &str) -> bool {
    let new = port.app_protocol.as_deref().map(|new| if is_http(new) { new } else { "tcp" });
    new.is_some_and(|new| !new.eq_ignore_ascii_case(old))
}

/// A port whose probe changes whatever ccmctl annotates: before 1.24 no annotation outranks `appProtocol`.
pub fn unpinnable_port(balancer: &LoadBalancer, minor: Minor) -> Option<&Port> {
    let old = in_tree_protocol(balancer);
    let has_path = |port: &Port| {
        let own = format!("{PORT_PREFIX}{}_health-probe_request-path", port.port);
        is_http(old) || balancer.annotation(PATH).or(balancer.annotation(&own)).is_some()
    };
    let mut ports = balancer.ports.iter().filter(|_| minor < FOLLOWS_APP_PROTOCOL && !balancer.local_traffic);
    ports.find(|port| port.protocol == "TCP" && has_path(port) && has_other_protocol(port, old))
}

pub fn take_over(balancer: &LoadBalancer, minor: Minor) -> Takeover {
    let mut takeover = Takeover::default();
    let old = in_tree_protocol(balancer);
    // With local traffic, both probe kube-proxy's own port.
    let is_affected = minor >= FOLLOWS_APP_PROTOCOL && !balancer.local_traffic;
    for port in balancer.ports.iter().filter(|port| is_affected && port.protocol == "TCP") {
        let key = |setting: &str| format!("{PORT_PREFIX}{}_health-probe_{setting}", port.port);
        let mut keep = |setting: &str, value: &str| {
            let (object, value) = (balancer.service.clone(), Some(value.into()));
            takeover.changes.push(Change::Annotate { object, key: key(setting), before: None, value });
        };
        if has_other_protocol(port, old) && balancer.annotation(&key("protocol")).is_none() {
            keep("protocol", old);
        }
        if is_http(old) && balancer.annotation(PATH).or(balancer.annotation(&key("request-path"))).is_none() {
            keep("request-path", "/healthz");
        }
    }
    let turns_to_tcp = minor < FOLLOWS_APP_PROTOCOL && !balancer.local_traffic && is_http(old);
    if turns_to_tcp && balancer.annotation(PATH).is_none() {
        let (object, value) = (balancer.service.clone(), Some("/healthz".into()));
        takeover.changes.push(Change::Annotate { object, key: PATH.into(), before: None, value });
    }
    takeover.effects.push(Difference::new("tags of its public IP, if any", "service", "k8s-azure-service"));
    takeover.effects.extend((minor >= MERGES_SECURITY_RULES).then(|| {
        Difference::new(
            "security rules",
            "one for each port and source",
            "merged k8s-azure-lb_ rules, which a rollback leaves behind",
        )
    }));
    takeover
}
