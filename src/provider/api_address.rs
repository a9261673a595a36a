//! The variables by which a pod finds the API server without its Service, which needs kube-proxy.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::EnvVar;

use super::ccm_spec::CcmSpec;
use crate::flags::Flags;
use crate::model::{Component, ControlPlanePod};
use crate::syntax::yaml;
use crate::workload::pod;

const HOST: &str = "KUBERNETES_SERVICE_HOST";
const PORT: &str = "KUBERNETES_SERVICE_PORT";

fn secure_port(pod: &ControlPlanePod) -> String {
    Flags::of(&pod.args).get("secure-port").unwrap_or("6443").into()
}

/// The API server on the pod's own host, where each has one.
pub fn local(ccm_spec: &CcmSpec) -> Vec<EnvVar> {
    let is_local = |pod: &&ControlPlanePod| {
        pod.host_ip.is_some() && Flags::of(&pod.args).get("advertise-address") == pod.host_ip.as_deref()
    };
    let servers = || ccm_spec.snapshot.control_plane(Component::ApiServer);
    let local_port = |node: &str| servers().filter(is_local).find(|pod| pod.node == node).map(secure_port);
    let local_ports: BTreeSet<_> = ccm_spec.nodes().iter().map(|node| local_port(&node.name)).collect();
    match (local_ports.first(), local_ports.len()) {
        (Some(Some(port)), 1) => vec![pod::env_from_field(HOST, "status.hostIP"), pod::env(PORT, port)],
        _ => of_cluster(ccm_spec),
    }
}

/// The cluster's endpoint; else an API server's address; else nothing, which means the Service IP.
pub fn of_cluster(ccm_spec: &CcmSpec) -> Vec<EnvVar> {
    let mut servers = ccm_spec.snapshot.control_plane(Component::ApiServer);
    let first_server =
        || servers.find_map(|pod| Some((Flags::of(&pod.args).get("advertise-address")?.to_string(), secure_port(pod))));
    let address = control_plane_endpoint(ccm_spec).or_else(first_server);
    address.map(|(host, port)| vec![pod::env(HOST, &host), pod::env(PORT, &port)]).unwrap_or_default()
}

fn control_plane_endpoint(ccm_spec: &CcmSpec) -> Option<(String, String)> {
    let config = yaml::document(ccm_spec.snapshot.kubeadm_config.value()?).ok()?;
    let endpoint = config["controlPlaneEndpoint"].as_str().filter(|endpoint| !endpoint.is_empty())?;
    let with_port = endpoint.rsplit_once(':').filter(|(host, _)| !host.contains(':') || host.ends_with(']'));
    let (host, port) = with_port.unwrap_or((endpoint, "6443"));
    Some((host.trim_matches(['[', ']']).into(), port.into()))
}
