//! Pods that depend on nothing that waits for a CCM: no pod network, cluster DNS or Service IP.

use std::collections::BTreeMap;

use k8s_openapi::api::apps::v1::{DaemonSet, DaemonSetSpec};
use k8s_openapi::api::core::v1::*;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};

use super::{manifest, non_empty};
use crate::model::{HostMount, Kind, Manifest};

/// It runs under the ServiceAccount of the same name.
pub fn daemon_set(name: &str, pull_secrets: &[String], pod: PodSpec) -> Manifest {
    let labels = BTreeMap::from([("app.kubernetes.io/name".into(), name.into())]);
    let selector = LabelSelector { match_labels: Some(labels.clone()), match_expressions: None };
    let pod = PodSpec { priority_class_name: Some("system-node-critical".into()), ..pod };
    let spec =
        Some(DaemonSetSpec { selector, template: template(name, pull_secrets, labels, pod), ..Default::default() });
    manifest(Kind::DaemonSet.in_system(name), DaemonSet { spec, ..Default::default() })
}

pub fn template(account: &str, secrets: &[String], labels: BTreeMap<String, String>, pod: PodSpec) -> PodTemplateSpec {
    let pod = PodSpec {
        service_account_name: Some(account.into()),
        host_network: Some(true),
        dns_policy: Some("Default".into()),
        image_pull_secrets: pull_secrets(secrets),
        ..pod
    };
    PodTemplateSpec { metadata: Some(ObjectMeta { labels: Some(labels), ..Default::default() }), spec: Some(pod) }
}

pub fn pull_secrets(names: &[String]) -> Option<Vec<LocalObjectReference>> {
    non_empty(names.iter().map(|name| LocalObjectReference { name: name.clone() }).collect())
}

/// It has no privilege, and requests this much CPU and memory.
pub fn container(name: &str, image: String, [cpu, memory]: [&str; 2], run_as_user: Option<i64>) -> Container {
    let requests = [("cpu", cpu), ("memory", memory)].map(|(key, amount)| (key.into(), Quantity(amount.into())));
    Container {
        name: name.into(),
        image: Some(image),
        resources: Some(ResourceRequirements { requests: Some(requests.into()), ..Default::default() }),
        security_context: Some(SecurityContext {
            allow_privilege_escalation: Some(false),
            read_only_root_filesystem: Some(true),
            capabilities: Some(Capabilities { add: None, drop: Some(vec!["ALL".into()]) }),
            run_as_user,
            ..Default::default()
        }),
        ..Default::default()
    }
}

pub fn env(name: &str, value: &str) -> EnvVar {
    EnvVar { name: name.into(), value: Some(value.into()), value_from: None }
}

pub fn env_from_field(name: &str, path: &str) -> EnvVar {
    let field_ref = Some(ObjectFieldSelector { field_path: path.into(), api_version: None });
    EnvVar { name: name.into(), value: None, value_from: Some(EnvVarSource { field_ref, ..Default::default() }) }
}

pub fn env_from_secret(name: &str, secret: &str) -> EnvVar {
    let secret_key_ref = Some(SecretKeySelector { name: secret.into(), key: name.into(), optional: None });
    EnvVar { name: name.into(), value: None, value_from: Some(EnvVarSource { secret_key_ref, ..Default::default() }) }
}

/// With no key, of every taint.
pub fn toleration(key: Option<&str>) -> Toleration {
    Toleration { key: key.map(String::from), operator: Some("Exists".into()), ..Default::default() }
}

/// For the Nodes that have any of these labels.
pub fn affinity(labels: &[&str]) -> Affinity {
    let term = |key: &&str| {
        let exists = NodeSelectorRequirement { key: key.to_string(), operator: "Exists".into(), values: None };
        NodeSelectorTerm { match_expressions: Some(vec![exists]), match_fields: None }
    };
    node_affinity(labels.iter().map(term).collect())
}

/// For the Nodes that match any of these terms.
pub fn node_affinity(node_selector_terms: Vec<NodeSelectorTerm>) -> Affinity {
    let required = Some(NodeSelector { node_selector_terms });
    let affinity = NodeAffinity { required_during_scheduling_ignored_during_execution: required, ..Default::default() };
    Affinity { node_affinity: Some(affinity), ..Default::default() }
}

pub fn secret_volume<'a>(name: &str, secret: &str, keys: impl Iterator<Item = &'a str>) -> Volume {
    let items = Some(keys.map(|key| KeyToPath { key: key.into(), path: key.into(), mode: None }).collect());
    let secret = Some(SecretVolumeSource { secret_name: Some(secret.into()), items, ..Default::default() });
    Volume { name: name.into(), secret, ..Default::default() }
}

pub fn host_volume(name: &str, path: &str, kind: &str) -> Volume {
    let host_path = Some(HostPathVolumeSource { path: path.into(), type_: Some(kind.into()) });
    Volume { name: name.into(), host_path, ..Default::default() }
}

pub fn mount(volume: Volume, path: &str) -> (VolumeMount, Volume) {
    (VolumeMount { name: volume.name.clone(), mount_path: path.into(), ..Default::default() }, volume)
}

pub fn read_only_mount(volume: Volume, path: &str) -> (VolumeMount, Volume) {
    let (mount, volume) = mount(volume, path);
    (VolumeMount { read_only: Some(true), ..mount }, volume)
}

/// Each is read-only.
pub fn host_mounts(mounts: Vec<HostMount>) -> impl Iterator<Item = (VolumeMount, Volume)> {
    mounts.into_iter().zip(1..).map(|(mount, number)| {
        let volume = host_volume(&format!("host-{number}"), &mount.host_path, &mount.path_type.unwrap_or_default());
        read_only_mount(volume, &mount.mount_path)
    })
}
