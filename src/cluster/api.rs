//! The fields of API objects that ccmctl reads. A field has its default if it is missing, or if it has another
//! form, as on an older server or in a template.

use std::collections::BTreeMap;
use std::ops::Deref;

use jiff::Timestamp;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::model;

pub fn read<T: DeserializeOwned + Default>(object: &Value) -> T {
    T::deserialize(object).unwrap_or_default()
}

/// Only for a tree: in a stream, an error would leave the parser in the middle of the field.
fn or_default<'de, T: Deserialize<'de> + Default, D: Deserializer<'de>>(field: D) -> Result<T, D::Error> {
    Ok(T::deserialize(field).unwrap_or_default())
}

macro_rules! structs {
    ($($name:ident { $($field:ident $(as $key:literal)?: $type:ty),* $(,)? })*) => {$(
        #[derive(Clone, Default, Deserialize)]
        #[serde(default, rename_all = "camelCase", remote = "Self")]
        pub struct $name { $(#[serde(deserialize_with = "or_default" $(, rename = $key)?)] pub $field: $type),* }

        /// An item of another form must not take the rest of its list with it.
        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(item: D) -> Result<Self, D::Error> {
                Ok(Self::deserialize(item).unwrap_or_default())
            }
        }
    )*};
}

/// A string in a list or a map that people write. Any other value is empty.
#[derive(Clone, Default, Deserialize)]
pub struct Text(#[serde(deserialize_with = "or_default")] pub String);

pub fn strings(list: &[Text]) -> Vec<String> {
    list.iter().map(|text| text.0.clone()).collect()
}

/// A value that is no string must not take the other entries with it.
#[derive(Clone, Default, Deserialize)]
#[serde(from = "BTreeMap<String, Text>")]
pub struct Map(pub BTreeMap<String, String>);

impl From<BTreeMap<String, Text>> for Map {
    fn from(entries: BTreeMap<String, Text>) -> Self {
        Self(entries.into_iter().map(|(key, value)| (key, value.0)).collect())
    }
}

impl Deref for Map {
    type Target = BTreeMap<String, String>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

structs! {
    Object { metadata: Metadata }
    Metadata {
        name: String, namespace: Option<String>, uid: String, resource_version: String, generation: Option<u64>,
        creation_timestamp: Timestamp, deletion_timestamp: Option<IgnoredAny>, labels: BTreeMap<String, Text>,
        annotations: Map, owner_references: Vec<Reference>, finalizers: Vec<String>,
    }
    Reference { api_version: String, kind: String, name: String, namespace: Option<String>, uid: String, controller: bool }
    Condition { kind as "type": String, status: String, reason: String, message: String, last_heartbeat_time: Option<Timestamp> }

    Pod { metadata: Metadata, spec: PodSpec, status: PodStatus }
    PodSpec {
        node_name: Option<String>, restart_policy: String, termination_grace_period_seconds: Option<u64>,
        volumes: Vec<Volume>, containers: Vec<Container>, init_containers: Vec<Container>, host_network: bool,
        node_selector: Option<BTreeMap<String, Text>>, affinity: Affinity, image_pull_secrets: Vec<Reference>,
        service_account_name: Option<String>, service_account: Option<String>, dns_policy: String,
    }
    Volume { empty_dir: Option<IgnoredAny>, persistent_volume_claim: Claim, csi: CsiSource }
    CsiSource { driver: String }
    Claim { claim_name: String }
    Container { name: String, image: String, command: Vec<Text>, args: Vec<Text>, ports: Vec<Port>, resources: Resources }
    Port { host_port: Option<u16> }
    Resources { limits: BTreeMap<String, Text> }
    Affinity { node_affinity: NodeAffinity }
    NodeAffinity { required as "requiredDuringSchedulingIgnoredDuringExecution": Option<NodeSelector> }
    NodeSelector { terms as "nodeSelectorTerms": Vec<Term> }
    Term { match_expressions: Vec<Requirement>, match_fields: Vec<Requirement> }
    Requirement { key: String, operator: String, values: Vec<Text> }
    PodStatus {
        phase: String, reason: Option<String>, message: String, conditions: Vec<Condition>,
        container_statuses: Vec<ContainerStatus>, init_container_statuses: Vec<ContainerStatus>,
        ephemeral_container_statuses: Vec<ContainerStatus>,
    }
    ContainerStatus {
        name: String, id as "containerID": Option<String>, ready: bool, restart_count: Option<u64>, state: States,
        last_state: States,
    }
    States { waiting: Option<State>, running: Option<State>, terminated: Option<State> }
    State {
        reason: String, message: String, started_at: Option<Timestamp>, exit_code: i64,
        id as "containerID": Option<String>,
    }

    Workload { metadata: Metadata, spec: WorkloadSpec, status: WorkloadStatus }
    WorkloadSpec { replicas: Option<u64>, selector: Selector }
    Selector { match_labels: Map }
    WorkloadStatus {
        observed_generation: Option<u64>, desired_number_scheduled: Option<u64>,
    updated_number_scheduled: Option<u64>, number_ready: Option<u64>,
        ready_replicas: Option<u64>, updated_replicas: Option<u64>, replicas: Option<u64>,
        conditions: Vec<Condition>,
    }

    // Apart from `PodSpec`, so that an audit does not copy every pod's variables.
    PodInputs { node_name: Option<String>, containers: Vec<ContainerInputs>, volumes: Vec<DataVolume> }
    ContainerInputs { name: String, env: Vec<Variable>, env_from: Vec<EnvFrom>, volume_mounts: Vec<Mount> }
    Variable { name: String, value: Option<String>, value_from: DataSource }
    EnvFrom { prefix: String, secret_ref: Option<Data>, config_map_ref: Option<Data> }
    DataSource { secret_key_ref: Option<Data>, config_map_key_ref: Option<Data> }
    Mount { name: String, mount_path: Option<String>, sub_path: String }
    DataVolume { name: String, host_path: HostPath, secret: Option<Data>, config_map: Option<Data>, projected: Projected }
    HostPath { path: Option<String> }
    Projected { sources: Vec<DataVolume> }
    Data { name: Option<String>, secret_name: Option<String>, optional: bool, key: String, items: Vec<KeyToPath> }
    KeyToPath { key: String, path: String }

    Node { metadata: Metadata, spec: NodeSpec, status: Status }
    NodeSpec { unschedulable: bool }
    Status { conditions: Vec<Condition> }
    CsiNode { metadata: Metadata, spec: CsiNodeSpec }
    CsiNodeSpec { drivers: Vec<Reference> }
    SigningRequest { spec: SigningRequestSpec, status: Status }
    SigningRequestSpec { username: String, usages: Vec<String> }
    StorageClass {
        metadata: Metadata, provisioner: String, parameters: BTreeMap<String, Value>, reclaim_policy: Option<String>,
        volume_binding_mode: Option<String>, allow_volume_expansion: Option<bool>, mount_options: Vec<Text>,
        allowed_topologies: Vec<Topology>,
    }
    Topology { match_label_expressions: Vec<Requirement> }
    PersistentVolume { metadata: Metadata, spec: VolumeSpec, status: Phase }
    VolumeSpec { storage_class_name: String, csi: CsiSource, node_affinity: VolumeAffinity }
    VolumeAffinity { required: NodeSelector }
    PersistentVolumeClaim { metadata: Metadata, status: Phase }
    Phase { phase: String }
    VolumeAttachment { metadata: Metadata, spec: AttachmentSpec }
    AttachmentSpec { attacher: String, node_name: String }

    Lease { metadata: Metadata, spec: LeaseSpec }
    LeaseSpec { holder_identity: String, acquire_time: String, renew_time: String, lease_transitions: u64 }
    Event {
        metadata: Metadata, involved_object: Reference, reason: String, message: String, count: u64,
        last_timestamp: Option<Timestamp>,
    }
    Account { metadata: Metadata, image_pull_secrets: Vec<Reference> }
    Rbac { metadata: Metadata, subjects: Vec<Reference>, role_ref: Value, rules: Vec<Value> }
    Budget { api_version: String, spec: BudgetSpec, status: BudgetStatus }
    BudgetSpec { max_unavailable: Value, min_available: Value, selector: Value }
    BudgetStatus { expected_pods: u64, desired_healthy: u64 }
    Endpoints { subsets: Vec<Subset> }
    Subset { addresses: Vec<Endpoint> }
    Endpoint { ip: String }
}

impl Metadata {
    pub fn is_deleted(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(|value| value.0.as_str())
    }

    pub fn controller(&self) -> Option<&Reference> {
        self.owner_references.iter().find(|owner| owner.controller)
    }
}

impl PodSpec {
    /// Those of its required node affinity.
    pub fn terms(&self) -> &[Term] {
        self.affinity.node_affinity.required.as_ref().map_or(&[], |required| &required.terms)
    }
}

impl Container {
    pub fn program(&self) -> &str {
        self.command.first().map_or("", |word| &word.0)
    }
}

impl Requirement {
    pub fn selector(&self) -> model::Selector {
        model::Selector::expression(&self.key, &self.operator, strings(&self.values))
    }
}

impl Pod {
    /// A mirror pod's controller is its Node.
    pub fn workload(&self) -> Option<&Reference> {
        self.metadata.owner_references.iter().find(|owner| owner.controller && owner.kind != "Node")
    }

    pub fn has_ended(&self) -> bool {
        self.status.phase == "Succeeded" || self.status.phase == "Failed"
    }

    /// The UID of the static pod that it mirrors.
    pub fn mirrored(&self) -> Option<&String> {
        self.metadata.annotations.get("kubernetes.io/config.mirror")
    }

    pub fn is_ready(&self) -> bool {
        self.status.conditions.iter().any(|found| found.kind == "Ready" && found.status == "True")
    }
}

impl Workload {
    /// Its controller has seen its latest change.
    pub fn is_observed(&self) -> bool {
        self.status.observed_generation == self.metadata.generation
    }
}

impl LeaseSpec {
    /// A controller manager's identity starts with its host's name.
    pub fn holder_host(&self) -> Option<&str> {
        self.holder_identity.rsplit_once('_').map(|(host, _)| host)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_of_another_form_spoils_nothing_beside_it() {
        let metadata = json!({"labels": {"app": "web", "version": 2}, "creationTimestamp": null});
        let containers = json!(["{{ sidecar }}", {"name": 1, "image": "web:1", "command": ["sleep", 5]}]);
        let pod: Pod = read(&json!({"metadata": metadata, "spec": {"containers": containers}}));
        assert_eq!(pod.metadata.label("app"), Some("web"));
        assert_eq!((pod.spec.containers[1].image.as_str(), pod.spec.containers[1].program()), ("web:1", "sleep"));
    }
}
