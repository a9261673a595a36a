//! A workload's pod template: what shows of it, and how a change of it keeps all that the change is not about.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::pod::{command_line, items};
use super::{Flags, edited};
use crate::model::FlagEdit;
use crate::syntax::redact::{MASK, scrub, scrub_args};

const POD_FIELDS: [&str; 9] = [
    "affinity",
    "dnsPolicy",
    "hostNetwork",
    "imagePullSecrets",
    "nodeSelector",
    "priorityClassName",
    "securityContext",
    "serviceAccountName",
    "tolerations",
];
/// Only their presence shows.
pub const HIDDEN_FIELDS: [&str; 3] = ["dnsConfig", "hostAliases", "initContainers"];
const CONTAINER_FIELDS: [&str; 6] = ["envFrom", "image", "name", "resources", "securityContext", "volumeMounts"];
const VOLUME_FIELDS: [&str; 6] = ["configMap", "emptyDir", "hostPath", "name", "projected", "secret"];
/// Those that ccmctl or upstream's charts set to a plain value.
const PUBLIC_VARIABLES: [&str; 11] = [
    "AWS_CONFIG_FILE",
    "AWS_DEFAULT_REGION",
    "AWS_EC2_ENDPOINT",
    "AWS_REGION",
    "AWS_SDK_LOAD_CONFIG",
    "AZURE_CREDENTIAL_FILE",
    "CLOUD_CONFIG",
    "CLUSTER_NAME",
    "CSI_ENDPOINT",
    "KUBERNETES_SERVICE_HOST",
    "KUBERNETES_SERVICE_PORT",
];

/// Those of the drivers that Helm's values express.
const PUBLIC_FLAGS: [&str; 4] = ["--cluster", "--endpoint", "--k8s-tag-cluster-id", "--nodeid"];

fn fields_of(object: &Value, names: &[&str]) -> Value {
    Value::Object(names.iter().filter_map(|name| Some((name.to_string(), object.get(name)?.clone()))).collect())
}

fn strings(list: &Value) -> Vec<String> {
    command_line(&json!({"args": list}))
}

/// Keeps what is known to be public. Masking it again changes nothing.
pub fn mask(template: &Value) -> Value {
    let real = &template["spec"];
    let mut spec = fields_of(real, &POD_FIELDS);
    HIDDEN_FIELDS.into_iter().filter(|name| !real[name].is_null()).for_each(|name| spec[name] = MASK.into());
    spec["containers"] = items(&real["containers"]).iter().map(mask_container).collect();
    if let Some(volumes) = real["volumes"].as_array() {
        let mask_volume = |volume: &Value| {
            let field = |(name, value): (&String, &Value)| {
                (name.clone(), if VOLUME_FIELDS.contains(&name.as_str()) { value.clone() } else { MASK.into() })
            };
            Value::Object(volume.as_object().into_iter().flatten().map(field).collect())
        };
        spec["volumes"] = volumes.iter().map(mask_volume).collect();
    }
    let mut masked = json!({"spec": spec});
    masked.sort_all_objects();
    masked
}

fn mask_container(real: &Value) -> Value {
    let mut container = fields_of(real, &CONTAINER_FIELDS);
    for list in ["command", "args"].into_iter().filter(|list| real[list].is_array()) {
        // A word with a space in it may be a script, which can hold anything.
        let real = strings(&real[list]);
        let words = scrub_args(&real).into_iter().zip(&real).map(|(masked, word)| match word.split_once('=') {
            Some((name, value)) if PUBLIC_FLAGS.contains(&name) => format!("{name}={}", scrub(value)),
            _ => masked,
        });
        container[list] = words
            .map(|word| if word.contains(char::is_whitespace) && !word.starts_with("--") { MASK.into() } else { word })
            .collect();
    }
    if let Some(env) = real["env"].as_array() {
        let mask_variable = |variable: &Value| match variable["value"].as_str() {
            Some(value) => {
                let is_public = PUBLIC_VARIABLES.iter().any(|name| variable["name"] == *name);
                json!({"name": variable["name"], "value": if is_public { scrub(value) } else { MASK.into() }})
            }
            None => variable.clone(),
        };
        container["env"] = env.iter().map(mask_variable).collect();
    }
    if let Some(request) = real["livenessProbe"].get("httpGet") {
        container["livenessProbe"] = json!({"httpGet": fields_of(request, &["host", "port", "scheme"])});
    }
    container
}

/// `live`, with the change from `before` to `after`. What that change adds is added, and what it alters is altered
/// where `live` still has it.
pub fn merge(live: &Value, before: &Value, after: &Value) -> Value {
    merge_field("", live, before, after)
}

fn merge_field(name: &str, live: &Value, before: &Value, after: &Value) -> Value {
    let key = match name {
        "containers" | "env" | "imagePullSecrets" | "volumes" => Some("name"),
        "volumeMounts" => Some("mountPath"),
        "items" => Some("key"),
        _ => None,
    };
    match (key, live, after) {
        _ if before == after => live.clone(),
        _ if name == "args" => json!(edited(&strings(live), &flag_edits(&strings(before), &strings(after)))),
        (Some(key), ..) => {
            let find = |list, item: &Value| items(list).iter().find(|other| other[key] == item[key]);
            let kept = items(live).iter().filter_map(|item| match (find(before, item), find(after, item)) {
                (Some(old), Some(new)) => Some(merge(item, old, new)),
                (Some(_), None) => None,
                (None, new) => Some(new.unwrap_or(item).clone()),
            });
            let added = items(after).iter().filter(|item| find(before, item).or(find(live, item)).is_none());
            let list: Vec<_> = kept.chain(added.cloned()).collect();
            if list.is_empty() { Value::Null } else { list.into() }
        }
        (_, Value::Null, Value::Object(_)) if before.is_object() => Value::Null,
        (_, Value::Object(fields), Value::Object(_)) => {
            let mut merged = fields.clone();
            for name in [before, after].into_iter().filter_map(Value::as_object).flat_map(Map::keys) {
                match merge_field(name, &live[name], &before[name], &after[name]) {
                    Value::Null => _ = merged.shift_remove(name),
                    value => _ = merged.insert(name.clone(), value),
                }
            }
            merged.into()
        }
        _ => after.clone(),
    }
}

fn flag_edits(before: &[String], after: &[String]) -> Vec<FlagEdit> {
    let [before, after] = [before, after].map(Flags::of);
    let value = |flags: &Flags, name| flags.has(name).then(|| flags.get(name).unwrap_or("true").to_string());
    let names = &before.names() | &after.names();
    let changed =
        names.into_iter().filter(|name| before.list(name) != after.list(name) || before.has(name) != after.has(name));
    changed
        .map(|name| value(&after, name).map_or(FlagEdit::remove(name), |value| FlagEdit::set(name, &value)))
        .collect()
}

/// The merge patch after which `live` is exactly `wanted`.
pub fn replacement(live: &Value, wanted: &Value) -> Value {
    match (live, wanted) {
        (Value::Object(old), Value::Object(new)) => Value::Object(
            old.keys().chain(new.keys()).map(|name| (name.clone(), replacement(&live[name], &wanted[name]))).collect(),
        ),
        _ => wanted.clone(),
    }
}

pub fn containers(template: &Value) -> &[Value] {
    items(&template["spec"]["containers"])
}

pub fn container<'a>(template: &'a Value, name: &str) -> &'a Value {
    containers(template).iter().find(|found| found["name"] == name).unwrap_or(&Value::Null)
}

pub fn container_mut<'a>(template: &'a mut Value, name: &str) -> Option<&'a mut Value> {
    template.pointer_mut("/spec/containers")?.as_array_mut()?.iter_mut().find(|found| found["name"] == name)
}

/// With these edits of one container's `args`.
pub fn with_flags(template: &Value, container: &str, edits: &[FlagEdit]) -> Value {
    let mut template = template.clone();
    if let Some(container) = container_mut(&mut template, container).filter(|_| !edits.is_empty()) {
        container["args"] = json!(edited(&strings(&container["args"]), edits));
    }
    template
}

pub fn with_images(template: &Value, images: &BTreeMap<String, String>) -> Value {
    let mut template = template.clone();
    for (name, image) in images {
        container_mut(&mut template, name).into_iter().for_each(|container| container["image"] = json!(image));
    }
    template
}

/// Without the variables of these names, in any container.
pub fn without_variables(template: &Value, names: &[String]) -> Value {
    let mut template = template.clone();
    for container in template.pointer_mut("/spec/containers").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(Value::Array(env)) = container.get_mut("env") {
            env.retain(|variable| names.iter().all(|name| variable["name"] != *name));
        }
    }
    template
}

/// By container.
pub fn images(template: &Value) -> BTreeMap<String, String> {
    let image = |one: &Value| Some((one["name"].as_str()?.into(), one["image"].as_str()?.into()));
    containers(template).iter().filter_map(image).collect()
}

fn each_secret_name(value: &mut Value, visit: &mut dyn FnMut(&mut String)) {
    match value {
        Value::Array(list) => list.iter_mut().for_each(|item| each_secret_name(item, visit)),
        Value::Object(fields) => {
            for (field, value) in fields {
                let name = match field.as_str() {
                    "secret" if value.get("secretName").is_some() => value.get_mut("secretName"),
                    "secret" | "secretKeyRef" | "secretRef" => value.get_mut("name"),
                    _ => None,
                };
                match name {
                    Some(Value::String(name)) => visit(name),
                    _ => each_secret_name(value, visit),
                }
            }
        }
        _ => {}
    }
}

/// Those that its volumes and variables come from.
pub fn secrets(template: &Value) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    each_secret_name(&mut template.clone(), &mut |name| _ = names.insert(name.clone()));
    names
}

pub fn with_secret(template: &Value, from: &str, to: &str) -> Value {
    let mut template = template.clone();
    each_secret_name(&mut template, &mut |name| {
        if name == from {
            *name = to.into();
        }
    });
    template
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pod(container: Value) -> Value {
        json!({"spec": {"containers": [container]}})
    }

    #[test]
    fn a_change_keeps_what_the_operator_has_added_or_removed() {
        let probe = |scheme| json!({"httpGet": {"scheme": scheme}});
        let before =
            pod(json!({"name": "a", "image": "a:1", "args": ["--old=1", "--v=2"], "livenessProbe": probe("HTTP")}));
        let env = json!({"name": "NEW", "value": "1"});
        let after = pod(
            json!({"name": "a", "image": "a:2", "args": ["--new=1", "--v=2"], "livenessProbe": probe("HTTPS"), "env": [env]}),
        );
        let own = json!({"name": "OWN", "value": "x"});
        let live =
            pod(json!({"name": "a", "image": "a:1", "args": ["--old", "1", "--v=4"], "env": [own], "tty": true}));
        let wanted =
            pod(json!({"name": "a", "image": "a:2", "args": ["--v=4", "--new=1"], "env": [own, env], "tty": true}));
        assert_eq!(merge(&live, &before, &after), wanted);
        assert_eq!(merge(&wanted, &before, &after), wanted);
    }

    #[test]
    fn nothing_shows_that_is_not_known_to_be_public() {
        let mut real = pod(json!({
            "name": "a", "command": ["sh", "-c", "login planted"], "args": ["--odd=planted", "--v=2"],
            "env": [{"name": "ODD", "value": "planted"}, {"name": "AWS_REGION", "value": "eu-west-1"}],
            "livenessProbe": {"httpGet": {"path": "/?planted", "httpHeaders": [{"value": "planted"}]}},
            "lifecycle": {"preStop": {"exec": {"command": ["planted"]}}},
        }));
        real["metadata"] = json!({"annotations": {"a": "planted"}});
        real["spec"]["initContainers"] = json!([{"args": ["planted"]}]);
        real["spec"]["volumes"] = json!([{"name": "a", "flexVolume": {"options": {"key": "planted"}}}]);
        let masked = mask(&real);
        assert!(!masked.to_string().contains("planted") && masked.to_string().contains("eu-west-1"), "{masked}");
        assert_eq!(mask(&masked), masked);
    }

    #[test]
    fn a_replacement_also_takes_fields_away() {
        let (mut live, wanted) = (json!({"a": {"b": 1, "c": 2}, "d": [1]}), json!({"a": {"b": 3}}));
        let patch = replacement(&live, &wanted);
        json_patch::merge(&mut live, &patch);
        assert_eq!(live, wanted);
    }
}
