//! The objects of any component that ccmctl deploys, from k8s-openapi's types. It knows no cloud and no CCM.

use k8s_openapi::Metadata;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Serialize;
use serde_json::json;

use crate::model::{MANAGED_BY, Manifest, ObjectRef};

pub mod pod;
pub mod rbac;

/// With its name and ccmctl's label.
pub fn manifest<K: Metadata<Ty = ObjectMeta> + Serialize>(object: ObjectRef, mut typed: K) -> Manifest {
    let metadata = typed.metadata_mut();
    (metadata.name, metadata.namespace) = (Some(object.name.clone()), object.namespace.clone());
    metadata.labels = Some([(MANAGED_BY.0.into(), MANAGED_BY.1.into())].into());
    // A plan's ID must not depend on the order in which a tool such as jq has written the keys.
    let mut content = json!(typed);
    content.sort_all_objects();
    Manifest { object, content }
}

/// Go leaves an empty list or map out, so the API server's copy would differ from one that has it.
pub fn non_empty<T: Default + PartialEq>(items: T) -> Option<T> {
    (items != T::default()).then_some(items)
}

/// Those of a pod, or of a workload's pods.
pub fn images(content: &serde_json::Value) -> Vec<String> {
    let containers = content.pointer("/spec/template/spec/containers").or(content.pointer("/spec/containers"));
    let containers = containers.and_then(|list| list.as_array()).into_iter().flatten();
    containers.filter_map(|container| container["image"].as_str().map(String::from)).collect()
}
