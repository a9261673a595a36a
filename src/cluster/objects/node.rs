use jiff::Timestamp;
use k8s_openapi::api::core::v1 as core;
use serde_json::Value;

use super::{Result, typed};
use crate::cluster::api;
use crate::model::{Address, CsiNode, Fact, Node, PROVEN_BY, PROVIDED_NODE_IP, Taint};
use crate::syntax::redact::scrub_args;

pub fn node(object: &Value) -> Result<Node> {
    let core::Node { metadata, spec, status } = typed(object, "Node")?;
    let (spec, status) = (spec.unwrap_or_default(), status.unwrap_or_default());
    let info = status.node_info.unwrap_or_default();
    let is_true =
        |kind: &str| status.conditions.iter().flatten().any(|found| found.type_ == kind && found.status == "True");
    let annotations = metadata.annotations.into_iter().flatten().map(|(key, value)| {
        let value = if [PROVIDED_NODE_IP, PROVEN_BY].contains(&key.as_str()) { value } else { String::new() };
        (key, value)
    });
    let attached = status.volumes_attached.into_iter().flatten().map(|volume| volume.name);
    Ok(Node {
        name: metadata.name.unwrap_or_default(),
        uid: metadata.uid.unwrap_or_default(),
        provider_id: spec.provider_id.filter(|id| !id.is_empty()),
        labels: metadata.labels.unwrap_or_default(),
        annotations: annotations.collect(),
        taints: spec
            .taints
            .into_iter()
            .flatten()
            .map(|taint| Taint { key: taint.key, value: taint.value.unwrap_or_default(), effect: taint.effect })
            .collect(),
        addresses: status.addresses.iter().flatten().map(|found| Address::new(&found.type_, &found.address)).collect(),
        ready: is_true("Ready"),
        network_unavailable: is_true("NetworkUnavailable"),
        unschedulable: spec.unschedulable == Some(true),
        kubelet_version: info.kubelet_version,
        os: info.operating_system,
        os_image: info.os_image,
        architecture: info.architecture,
        boot_id: info.boot_id,
        machine_id: info.machine_id,
        system_uuid: info.system_uuid,
        volumes: attached.chain(status.volumes_in_use.into_iter().flatten()).collect(),
        kubelet_args: Fact::default(),
        kubelet_gates: Fact::default(),
        requests_serving_certificate: false,
        pending_certificates: 0,
        is_lease_stale: false,
    })
}

/// When the kubelet last reported the Node's readiness, by the host's clock.
pub fn heartbeat(node: &Value) -> Option<Timestamp> {
    api::read::<api::Node>(node).status.conditions.iter().find(|found| found.kind == "Ready")?.last_heartbeat_time
}

/// Reads the answer of a kubelet's `debug/pprof/cmdline`. Anything without a flag in it is not that answer.
pub fn kubelet_args(cmdline: &str) -> Option<Vec<String>> {
    let args: Vec<_> =
        cmdline.split('\0').skip(1).skip_while(|word| !word.starts_with('-')).map(String::from).collect();
    (!args.is_empty()).then(|| scrub_args(&args))
}

pub fn csi_node(object: &Value) -> CsiNode {
    let api::CsiNode { mut metadata, spec } = api::read(object);
    let migrated = metadata.annotations.0.remove("storage.alpha.kubernetes.io/migrated-plugins").unwrap_or_default();
    CsiNode {
        name: metadata.name,
        drivers: spec.drivers.into_iter().map(|driver| driver.name).collect(),
        migrated_plugins: migrated.split_terminator(',').map(String::from).collect(),
    }
}
