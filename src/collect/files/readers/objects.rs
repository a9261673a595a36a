//! Kubernetes objects, from a dump or as manifests.

use serde_json::Value;

use super::workloads;
use crate::cluster::objects;
use crate::collect::api::grants;
use crate::collect::api::storage::{in_tree_class, in_tree_source};
use crate::collect::files::part::Part;
use crate::collect::files::reader::Reader;
use crate::collect::files::reading::{Object, Source};
use crate::model::{Kind, ObjectRef, sha256};
use crate::syntax::template::{self, Hidden};
use crate::syntax::yaml::Field;

/// Returns whether it is one. `hidden` is there for a template.
pub fn read(reader: &mut Reader, part: &Part, object: Field, listed: Option<Kind>, hidden: Option<&Hidden>) -> bool {
    let value = object.value;
    if value["kind"].is_string() || listed.is_some() {
        // `last-applied-configuration` has the flags of an earlier day.
        reader.claim(object.get("status"));
        reader.claim(object.at("metadata/annotations").get("kubectl.kubernetes.io/last-applied-configuration"));
    }
    let kind =
        Kind::of(value).or(listed).filter(|_| listed.is_some() || reader.is_named || value["metadata"].is_object());
    let is_live = value["metadata"]["uid"].is_string() || kind == Some(Kind::Node);
    // What a template or a patch lacks may well be there in the end. Only its volumes are certain.
    let is_whole = part.depth == 0 && hidden.is_none() && !kind.is_some_and(|kind| is_patch(reader, kind, value));
    let pod = (kind == Some(Kind::Pod) && is_whole).then(|| objects::control_plane_pod(value).ok().flatten()).flatten();
    let pod = pod.filter(|pod| !workloads::has_variable_provider(&pod.args));
    let known = reader.reading.declared.len();
    let has_component = workloads::read(reader, part, object, pod.as_ref().map_or(Source::Config, |_| Source::Pod));
    for declared in &mut reader.reading.declared[known..] {
        declared.node = value["spec"]["nodeName"].as_str().unwrap_or(&reader.input.name).into();
        // The objects have one component of a pod.
        if pod.as_ref().is_none_or(|pod| pod.component != declared.component) {
            declared.source = Source::Config;
        }
    }
    let Some(kind) = kind else { return has_component };
    let has_volume = has_in_tree_volume(kind, value);
    if (is_whole && (pod.is_some() || !has_component || is_live && kind != Kind::Pod)) || (has_volume && !has_component)
    {
        reader.reading.is_dump |= is_live && part.depth == 0;
        keep(reader, kind, value, part.line_at(object.offset), pod.is_some() || has_volume, hidden);
    }
    if kind == Kind::Node {
        reader.claim(object);
    }
    true
}

/// In a folder, a workload with no selector or no image is a piece for kustomize.
fn is_patch(reader: &Reader, kind: Kind, object: &Value) -> bool {
    let lacks_image =
        objects::items(&objects::pod_spec(kind, object)["containers"]).iter().any(|one| one["image"].is_null());
    let is_workload = matches!(kind, Kind::DaemonSet | Kind::Deployment);
    !reader.is_named && !reader.reading.is_dump && is_workload && (lacks_image || object["spec"]["selector"].is_null())
}

fn has_in_tree_volume(kind: Kind, object: &Value) -> bool {
    let volumes = objects::items(&objects::pod_spec(kind, object)["volumes"]).iter();
    match kind {
        Kind::StorageClass => in_tree_class("", &crate::cluster::api::read(object)).is_some(),
        Kind::PersistentVolume => in_tree_source("", &object["spec"]).is_some(),
        _ => volumes.into_iter().any(|volume| in_tree_source("", volume).is_some()),
    }
}

fn keep(reader: &mut Reader, kind: Kind, value: &Value, line: usize, is_audited: bool, hidden: Option<&Hidden>) {
    let mut value = std::borrow::Cow::Borrowed(value);
    if kind == Kind::Pod && is_audited && value["spec"]["nodeName"].is_null() {
        // A manifest has no Node, so its file's name stands in for one.
        value.to_mut()["spec"]["nodeName"] = reader.input.name.as_str().into();
    }
    for field in ["name", "namespace"] {
        if let Some(name) = value["metadata"][field].as_str().filter(|name| template::has_placeholder(name)) {
            let name = crate::syntax::line_mask::name(&hidden.map_or(name.into(), |hidden| hidden.reveal(name)));
            value.to_mut()["metadata"][field] = name.into();
        }
    }
    let (subject, json) = (ObjectRef::of(kind, &value).to_string(), value.to_string());
    let is_ccm = objects::ccm(kind, &value).is_ok_and(|ccm| ccm.is_some());
    // Two objects of one name are the same if they have one UID, or else one content.
    let is_one_of_a_kind =
        is_ccm || kind == Kind::Node || grants::KINDS.contains(&kind) || value["spec"]["type"] == "LoadBalancer";
    if is_audited || is_one_of_a_kind {
        let identity = value["metadata"]["uid"].as_str().map_or_else(|| sha256(json.as_bytes()), String::from);
        let node = value["spec"]["nodeName"].as_str().filter(|node| *node != reader.input.name);
        let what = node.map_or(subject.clone(), |node| format!("{subject} on {node}"));
        reader.reading.identity.insert(what, identity);
    }
    reader.reading.has_ccm |= is_ccm;
    if is_ccm && !reader.is_named && !reader.reading.is_dump {
        let owner = format!("{subject} in {}", reader.input.name);
        reader.reading.identity.insert("owner of the cloud controllers".into(), owner);
    }
    reader.reading.objects.push(Object { kind, json, subject, line });
}
