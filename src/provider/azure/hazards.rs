use super::probes;
use crate::model::{Finding, LoadBalancer, Minor, Node, Severity};
use crate::provider::conversion::field;
use crate::provider::{Config, Design};

pub fn all(design: &Design) -> Vec<Finding> {
    [
        changed_probes,
        unpinnable_probes,
        idle_node_controller,
        weak_proof,
        ipv6_primaries,
        control_plane_in_pool,
        foreign_machines,
    ]
    .iter()
    .flat_map(|find| find(design))
    .collect()
}

fn changed_probes(design: &Design) -> Vec<Finding> {
    let is_changed = |balancer: &&LoadBalancer| !probes::take_over(balancer, design.minor).changes.is_empty();
    let finding = |balancer: &LoadBalancer| {
        let message = "the CCM would change its health probes, which can take every Node out or keep a dead one in";
        Finding::new("load-balancer", Severity::Action, &balancer.service, message)
            .fix("`ccmctl migrate` first annotates it, so that its ports are probed as before")
    };
    design.balancers_to_hand_over().filter(is_changed).map(finding).collect()
}

fn unpinnable_probes(design: &Design) -> Vec<Finding> {
    let finding = |balancer: &LoadBalancer| {
        let port = probes::unpinnable_port(balancer, design.minor)?.port;
        let message = format!("this CCM would probe port {port} by its appProtocol, which can take every Node out");
        let finding = Finding::new("load-balancer", Severity::Blocker, &balancer.service, message);
        Some(finding.fix("remove that port's appProtocol, or upgrade to 1.24 first"))
    };
    design.balancers_to_hand_over().filter_map(finding).collect()
}

fn ipv6_primaries(design: &Design) -> Vec<Finding> {
    let is_at_risk = |node: &&Node| design.has_node_manager() && node.is_ipv6_primary() == Some(true);
    let finding = |node: &Node| {
        let message = "its primary address is IPv6, and the node manager can put the machine's IPv4 address first";
        Finding::new("node-addresses", Severity::Blocker, node.subject(), message)
            .fix("first give its kubelet the IPv4 address as --node-ip, and see that the cluster works")
    };
    design.snapshot.nodes.items().iter().filter(is_at_risk).map(finding).collect()
}

/// Whether there is a node manager goes by the cluster's minor.
fn idle_node_controller(design: &Design) -> Vec<Finding> {
    let is_idle = design.provider.program(design.ccm_version.minor).needs_node_manager() && !design.has_node_manager();
    let message =
        format!("the CCM {} initialises no Node by itself, and this cluster gets no node manager", design.ccm_version);
    let finding = Finding::new("unsupported", Severity::Blocker, design.workload(), message);
    is_idle.then(|| finding.fix(format!("use its image for {}", design.minor))).into_iter().collect()
}

fn weak_proof(design: &Design) -> Vec<Finding> {
    let message = "only its node manager initialises Nodes, with no credentials, so `prove-nodes` does \
        not show that the CCM can find their machines";
    let fix = "see that it may read them as kube-controller-manager does, and run `lifecycle` only \
        while every Node is Ready";
    let finding = Finding::new("config-scope", Severity::Warning, design.workload(), message).fix(fix);
    design.program.needs_node_manager().then_some(finding).into_iter().collect()
}

fn control_plane_in_pool(design: &Design) -> Vec<Finding> {
    let Config::Tree { fields, .. } = &design.conversion.config else { return Vec::new() };
    let sku = field(fields, "loadBalancerSku").and_then(|sku| sku.as_str());
    let pool = field(fields, "loadBalancerBackendPoolConfigurationType").and_then(|kind| kind.as_str());
    let is_by_address = design.minor >= Minor(24) && pool.is_some_and(|kind| kind.eq_ignore_ascii_case("nodeIP"));
    let is_excluded = sku.is_some_and(|sku| sku.eq_ignore_ascii_case("standard"))
        && (is_by_address || field(fields, "excludeMasterFromStandardLB").is_none_or(|excludes| excludes != false))
        && design.balancers_to_hand_over().next().is_some();
    let is_in_pool = |node: &&Node| {
        node.labels.get("kubernetes.io/role").is_none_or(|role| role != "master")
            && !node.labels.contains_key("node.kubernetes.io/exclude-from-external-load-balancers")
    };
    let finding = |node: &Node| {
        let (message, fix) = match is_by_address {
            true => (
                "the CCM takes this control-plane Node out of a nodeIP pool, and with that goes any outbound access \
                 that the pool gave it",
                "give the machine another way out",
            ),
            false => (
                "the CCM adds no control-plane Node to the balancer's pool, so a machine that replaces this one \
                 lacks any outbound access that the pool gives",
                "to have it added, pass --set excludeMasterFromStandardLB=false",
            ),
        };
        Finding::new("load-balancer", Severity::Warning, node.subject(), message).fix(fix)
    };
    design.nodes().into_iter().filter(|node| is_excluded && is_in_pool(node)).map(finding).collect()
}

fn foreign_machines(design: &Design) -> Vec<Finding> {
    let is_foreign = |node: &&Node| node.labels.get("kubernetes.azure.com/managed").is_some_and(|is| is == "false");
    let finding = |node: &Node| {
        Finding::new(
            "provider-id",
            Severity::Blocker,
            node.subject(),
            "is not an Azure machine, so the CCM cannot prove it",
        )
        .fix("take it out of the cluster for the migration")
    };
    design.snapshot.nodes.items().iter().filter(is_foreign).map(finding).collect()
}
