//! The layout of the cluster, as far as it decides what a restart means.

use crate::flags;
use crate::installer;
use crate::model::{ApiEndpoint, Component, EXCLUDE_BALANCERS_LABEL, MigrationSpec, Node, Snapshot, Topology};
use crate::syntax::yaml;

const EXCLUSIONS: [&str; 2] = [EXCLUDE_BALANCERS_LABEL, "alpha.service-controller.kubernetes.io/exclude-balancer"];

pub fn of(snapshot: &Snapshot, spec: &MigrationSpec) -> Topology {
    let is_backend = |node: &&Node| {
        node.ready
            && !snapshot.is_control_plane(node)
            && !EXCLUSIONS.iter().any(|label| node.labels.contains_key(*label))
    };
    let endpoint = api_endpoint(snapshot);
    let is_at = |node: &&Node| {
        let mut names = node.addresses.iter().map(|address| &address.address).chain([&node.name]);
        names.any(|name| endpoint.as_ref().is_some_and(|host| host.eq_ignore_ascii_case(name)))
    };
    Topology {
        backends: snapshot.nodes.value().map(|nodes| nodes.iter().filter(is_backend).count()),
        api_servers: snapshot.control_plane(Component::ApiServer).count(),
        api_endpoint: match snapshot.nodes.items().iter().find(is_at) {
            Some(node) => ApiEndpoint::Node(node.name.clone()),
            None if endpoint.as_deref() == Some("") => ApiEndpoint::Missing,
            None => ApiEndpoint::Other,
        },
        load_balancers: snapshot.load_balancers.value().map(Vec::len),
        classed_balancers: snapshot.load_balancers.items().iter().filter(|balancer| balancer.class.is_some()).count(),
        leaves_service_off: false,
        has_local_traffic: snapshot.load_balancers.items().iter().any(|balancer| balancer.local_traffic),
        service_controller: flags::service_controller(snapshot),
        has_volumes: snapshot.persistent_volumes.value().is_some(),
        has_drain_pods: snapshot.drains.value().is_some(),
        installer_replaces_nodes: installer::recognise(snapshot, spec).is_some_and(|one| one.replaces_nodes(snapshot)),
    }
}

/// Only kubeadm says where kubelets are sent. It is empty where kubeadm was given no endpoint.
fn api_endpoint(snapshot: &Snapshot) -> Option<String> {
    let config = yaml::document(snapshot.kubeadm_config.value()?).ok()?;
    let endpoint = config["controlPlaneEndpoint"].as_str().unwrap_or_default();
    Some(endpoint.rsplit_once(':').map_or(endpoint, |(host, _)| host).trim_matches(['[', ']']).into())
}

/// A name, or an address that is no Node's InternalIP, is taken for a balancer: either can move.
pub fn may_have_api_balancer(snapshot: &Snapshot) -> bool {
    let is_own = |host: &str| snapshot.nodes.items().iter().any(|node| node.internal_ip() == Some(host));
    api_endpoint(snapshot).is_none_or(|host| !host.is_empty() && !is_own(&host))
}
