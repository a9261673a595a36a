//! The fields of a pod that an audit reads, from protobuf. To encode 15,000 pods as JSON takes an API server four
//! times as long. The tags are those of `k8s.io/api`, which never change.

use std::collections::BTreeMap;

use jiff::Timestamp;
use prost::Message;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::objects;
use crate::model::{Kind, ObjectRef};

pub const MEDIA_TYPES: &str = "application/vnd.kubernetes.protobuf, application/json";
const MAGIC: &[u8] = b"k8s\0";

/// Protobuf has the empty values that JSON leaves out.
fn is_empty<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

macro_rules! messages {
    ($($name:ident { $($tag:literal $field:ident: $type:ty = ($($kind:tt)*)),* $(,)? })*) => {$(
        #[derive(Clone, PartialEq, Message, Serialize)]
        #[serde(rename_all = "camelCase")]
        struct $name {
            $(#[prost($($kind)*, tag = $tag)] #[serde(skip_serializing_if = "is_empty")] $field: $type),*
        }
    )*};
}

messages! {
    Envelope { 2 raw: Option<PodList> = (message, optional) }
    PodList { 1 metadata: Option<ListMeta> = (message, optional), 2 items: Vec<Pod> = (message, repeated) }
    ListMeta { 2 resource_version: String = (string), 3 r#continue: String = (string) }
    Pod {
        1 metadata: Option<Metadata> = (message, optional),
        2 spec: Option<Spec> = (message, optional),
        3 status: Option<Status> = (message, optional),
    }
    Metadata {
        1 name: String = (string),
        3 namespace: String = (string),
        9 deletion_timestamp: Option<Time> = (message, optional),
        11 labels: BTreeMap<String, String> = (btree_map = "string, string"),
        12 annotations: BTreeMap<String, String> = (btree_map = "string, string"),
        13 owner_references: Vec<Owner> = (message, repeated),
    }
    Owner { 1 kind: String = (string), 3 name: String = (string), 6 controller: bool = (bool) }
    Status { 1 phase: String = (string) }
    Spec {
        1 volumes: Vec<Volume> = (message, repeated),
        2 containers: Vec<Container> = (message, repeated),
        7 node_selector: BTreeMap<String, String> = (btree_map = "string, string"),
        8 service_account_name: String = (string),
        10 node_name: String = (string),
        15 image_pull_secrets: Vec<Named> = (message, repeated),
        18 affinity: Option<Affinity> = (message, optional),
        20 init_containers: Vec<Container> = (message, repeated),
    }
    Named { 1 name: String = (string) }
    Container {
        1 name: String = (string),
        2 image: String = (string),
        3 command: Vec<String> = (string, repeated),
        4 args: Vec<String> = (string, repeated),
        6 ports: Vec<Port> = (message, repeated),
        7 env: Vec<Variable> = (message, repeated),
        8 resources: Option<Resources> = (message, optional),
    }
    Port { 2 host_port: i32 = (int32) }
    Variable { 1 name: String = (string), 3 value_from: Option<VariableSource> = (message, optional) }
    VariableSource { 1 field_ref: Option<FieldRef> = (message, optional) }
    FieldRef { 2 field_path: String = (string) }
    Resources { 1 limits: BTreeMap<String, Quantity> = (btree_map = "string, message") }
    Affinity { 1 node_affinity: Option<NodeAffinity> = (message, optional) }
    NodeAffinity { 1 required_during_scheduling_ignored_during_execution: Option<Terms> = (message, optional) }
    Terms { 1 node_selector_terms: Vec<Term> = (message, repeated) }
    Term { 1 match_expressions: Vec<Requirement> = (message, repeated), 2 match_fields: Vec<Requirement> = (message, repeated) }
    Requirement { 1 key: String = (string), 2 operator: String = (string), 3 values: Vec<String> = (string, repeated) }
    Volume { 2 source: Option<PlainSource> = (message, optional) }
    // Those that have nothing to do with a cloud.
    PlainSource {
        1 host_path: Option<Present> = (message, optional),
        2 empty_dir: Option<Present> = (message, optional),
        6 secret: Option<Present> = (message, optional),
        7 nfs: Option<Present> = (message, optional),
        10 persistent_volume_claim: Option<Present> = (message, optional),
        16 downward_api: Option<Present> = (message, optional),
        19 config_map: Option<Present> = (message, optional),
        26 projected: Option<Present> = (message, optional),
        29 ephemeral: Option<Present> = (message, optional),
    }
    Present {}
}

#[derive(Clone, PartialEq, Message, Serialize)]
#[serde(transparent)]
struct Quantity {
    #[prost(string, tag = 1)]
    text: String,
}

#[derive(Clone, PartialEq, Message)]
struct Time {
    #[prost(int64, tag = 1)]
    seconds: i64,
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Timestamp::from_second(self.seconds).unwrap_or_default().serialize(serializer)
    }
}

/// One page of a list.
pub struct Page(PodList);

/// A pod as JSON would give it, less what no audit reads; or else the name of one that must be read whole.
pub type Item = Result<Value, ObjectRef>;

pub fn is_protobuf(body: &[u8]) -> bool {
    body.starts_with(MAGIC)
}

impl Page {
    pub fn decode(body: &[u8]) -> Option<Self> {
        Envelope::decode(body.strip_prefix(MAGIC)?).ok()?.raw.map(Self)
    }

    pub fn metadata(&self) -> Value {
        serde_json::json!(self.0.metadata)
    }

    pub fn items(self) -> impl Iterator<Item = Item> {
        self.0.items.into_iter().map(outline)
    }
}

fn outline(mut pod: Pod) -> Item {
    let spec = pod.spec.get_or_insert_default();
    let has_other_volume =
        std::mem::take(&mut spec.volumes).iter().any(|volume| volume.source.as_ref().is_none_or(is_empty));
    for container in spec.containers.iter_mut().chain(&mut spec.init_containers) {
        container.env.retain(|variable| variable.value_from.is_some());
    }
    let pod = serde_json::json!(pod);
    if has_other_volume || objects::is_read_whole(&pod) { Err(ObjectRef::of(Kind::Pod, &pod)) } else { Ok(pod) }
}
