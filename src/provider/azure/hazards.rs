use super::probes;
use crate::model::{EXCLUDE_BALANCERS_LABEL, Finding, LoadBalancer, Minor, Node, RuleId, Severity};
use crate::provider::conversion::field;
use crate::provider::{CcmSpec, Config};

pub fn all(ccm_spec: &CcmSpec) -> Vec<Finding> {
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
    .flat_map(|find| find(ccm_spec))
    .collect()
}

fn changed_probes(ccm_spec: &CcmSpec) -> Vec<Finding> {
    let is_changed = |balancer: &&LoadBalancer| !probes::take_over(balancer, ccm_spec.minor).changes.is_empty();
    let finding = |balancer: &LoadBalancer| {
        let message = "the CCM would change its health probes, which can take every Node out or keep a dead one in";
        Finding::new(RuleId::LoadBalancer, Severity::Action, &balancer.service, message)
            .fix("`ccmctl migrate` first annotates it, so that its ports are probed as before")
    };
    ccm_spec.balancers_to_hand_over().filter(is_changed).map(finding).collect()
}

fn unpinnable_probes(ccm_spec: &CcmSpec) -> Vec<Finding> {
    let finding = |balancer: &LoadBalancer| {
        let port = probes::unpinnable_port(balancer, ccm_spec.minor)?.port;
        let message = format!("this CCM would probe port {port} by its appProtocol, which can take every Node out");
        let finding = Finding::new(RuleId::LoadBalancer, Severity::Blocker, &balancer.service, message);
        Some(finding.fix("remove that port's appProtocol, or upgrade to 1.24 first"))
    };
    ccm_spec.balancers_to_hand_over().filter_map(finding).collect()
}

fn ipv6_primaries(ccm_spec: &CcmSpec) -> Vec<Finding> {
    let is_at_risk = |node: &&Node| ccm_spec.has_node_manager() && node.is_ipv6_primary() == Some(true);
    let finding = |node: &Node| {
        let message = "its primary address is IPv6, and the node manager can put the machine's IPv4 address first";
        Finding::new(RuleId::NodeAddresses, Severity::Blocker, node.subject(), message)
            .fix("first give its kubelet the IPv4 address as --node-ip, and see that the cluster works")
    };
    ccm_spec.snapshot.nodes.items().iter().filter(is_at_risk).map(finding).collect()
}

/// Whether there is a node manager goes by the cluster's minor.
fn idle_node_controller(ccm_spec: &CcmSpec) -> Vec<Finding> {
    let is_idle =
        ccm_spec.provider.profile(ccm_spec.ccm_version.minor).needs_node_manager() && !ccm_spec.has_node_manager();
    let message = format!(
        "the CCM {} initialises no Node by itself, and this cluster gets no node manager",
        ccm_spec.ccm_version
    );
    let finding = Finding::new(RuleId::Unsupported, Severity::Blocker, ccm_spec.workload(), message);
    is_idle.then(|| finding.fix(format!("use its image for {}", ccm_spec.minor))).into_iter().collect()
}

fn weak_proof(ccm_spec: &CcmSpec) -> Vec<Finding> {
    let message = "only its node manager initialises Nodes, with no credentials, so `prove-nodes` does \
        not show that the CCM can find their machines";
    let fix = "see that it may read them as kube-controller-manager does, and run `lifecycle` only \
        while every Node is Ready";
    let finding = Finding::new(RuleId::ConfigScope, Severity::Warning, ccm_spec.workload(), message).fix(fix);
    ccm_spec.profile.needs_node_manager().then_some(finding).into_iter().collect()
}

fn control_plane_in_pool(ccm_spec: &CcmSpec) -> Vec<Finding> {
    let Config::Tree { fields, .. } = &ccm_spec.conversion.config else { return Vec::new() };
    let sku = field(fields, "loadBalancerSku").and_then(|sku| sku.as_str());
    let pool = field(fields, "loadBalancerBackendPoolConfigurationType").and_then(|kind| kind.as_str());
    let is_by_address = ccm_spec.minor >= Minor(24) && pool.is_some_and(|kind| kind.eq_ignore_ascii_case("nodeIP"));
    let is_excluded = sku.is_some_and(|sku| sku.eq_ignore_ascii_case("standard"))
        && (is_by_address || field(fields, "excludeMasterFromStandardLB").is_none_or(|excludes| excludes != false))
        && ccm_spec.balancers_to_hand_over().next().is_some();
    let is_in_pool = |node: &&Node| {
        node.labels.get("kubernetes.io/role").is_none_or(|role| role != "master")
            && !node.labels.contains_key(EXCLUDE_BALANCERS_LABEL)
    };
    let finding = |node: &Node| {
        let (message, fix) = match is_by_address {
            true => (
                "the CCM takes this control-plane Node out of a nodeIP pool, and with that goes any outbound access \
                 that the pool gave it",
                "give the machine another way out",
            ),
            false => (
                "the CCM adds no control-plane Node to the balancer's pool, so a machine that replaces this Node \
                 lacks any outbound access that the pool gives",
                "to have it added, pass --set excludeMasterFromStandardLB=false",
            ),
        };
        Finding::new(RuleId::LoadBalancer, Severity::Warning, node.subject(), message).fix(fix)
    };
    ccm_spec.nodes().into_iter().filter(|node| is_excluded && is_in_pool(node)).map(finding).collect()
}

fn foreign_machines(ccm_spec: &CcmSpec) -> Vec<Finding> {
    let is_foreign = |node: &&Node| node.labels.get("kubernetes.azure.com/managed").is_some_and(|is| is == "false");
    let finding = |node: &Node| {
        Finding::new(
            RuleId::ProviderId,
            Severity::Blocker,
            node.subject(),
            "is not an Azure machine, so the CCM cannot prove it",
        )
        .fix("take it out of the cluster for the migration")
    };
    ccm_spec.snapshot.nodes.items().iter().filter(is_foreign).map(finding).collect()
}
