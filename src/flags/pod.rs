//! Flags in a container, whose command line is `command` followed by `args`.

use serde_json::{Value, json};

use super::edit::{folder_of, unmounted, word_edits};
use crate::model::{Component, FlagEdit};
use crate::syntax::SyntaxError;
use crate::syntax::argv::{self, WordEdit};
use crate::syntax::redact::MASK;
use crate::syntax::yaml::{self, Edit};

/// None, if it is no list.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn strings(list: &Value) -> Vec<String> {
    items(list).iter().map(|item| item.as_str().map_or_else(|| item.to_string(), String::from)).collect()
}

fn find<'a>(spec: &'a Value, container: &str) -> Result<(usize, &'a Value), SyntaxError> {
    let found = items(&spec["containers"]).iter().enumerate().find(|(_, found)| found["name"] == container);
    found.ok_or_else(|| SyntaxError::new(format!("it has no container {container}")))
}

pub fn command_line(container: &Value) -> Vec<String> {
    [strings(&container["command"]), strings(&container["args"])].concat()
}

/// A container's arguments, without the program's name.
pub fn args(spec: &Value, container: &str) -> Result<Vec<String>, SyntaxError> {
    Ok(argv::of_container(&command_line(find(spec, container)?.1), |program| program == container).0)
}

pub fn manifest_args(manifest: &str, container: &str) -> Result<Vec<String>, SyntaxError> {
    args(&yaml::document(manifest)?["spec"], container)
}

pub(super) fn runs(container: &Value, component: Component) -> bool {
    container["name"] == component.program()
        || command_line(container).first().and_then(|word| word.rsplit('/').next()) == Some(component.program())
}

/// For when no mirror pod says which container runs the component.
pub fn component_args(manifest: &str, component: Component) -> Result<Vec<String>, SyntaxError> {
    let spec = &yaml::document(manifest)?["spec"];
    args(spec, container_of(spec, component)?.1["name"].as_str().unwrap_or_default())
}

/// The container that runs a component, with its index.
pub(super) fn container_of(spec: &Value, component: Component) -> Result<(usize, &Value), SyntaxError> {
    let container = items(&spec["containers"]).iter().find(|container| runs(container, component));
    let name = container.and_then(|container| container["name"].as_str());
    find(spec, name.unwrap_or(component.program()))
}

/// Makes flag edits in a pod or a pod template, with the files that go with them.
pub fn edit(pod: &mut Value, container: &str, flags: &[FlagEdit]) -> Result<(), SyntaxError> {
    let edits = spec_edits(&pod["spec"], container, flags)?;
    yaml::apply(pod, &edits)?;
    let (index, _) = find(&pod["spec"], container)?;
    for edit in flags {
        let (name, key) = (edit.name(), format!("ccmctl/{}", edit.name()));
        let (annotation, volume, mount) = match edit {
            FlagEdit::SetFile { content, .. } => {
                let item = json!({"path": "file", "fieldRef": {"fieldPath": format!("metadata.annotations['{key}']")}});
                let mount = json!({"name": name, "mountPath": folder_of(name), "readOnly": true});
                (Some(content), Some(json!({"name": name, "downwardAPI": {"items": [item]}})), Some(mount))
            }
            FlagEdit::Remove { .. } if pod["metadata"]["annotations"][&key].is_string() => (None, None, None),
            _ => continue,
        };
        json_patch::merge(pod, &json!({"metadata": {"annotations": {key: annotation}}}));
        if pod["metadata"]["annotations"] == json!({}) {
            json_patch::merge(pod, &json!({"metadata": {"annotations": null}}));
        }
        replace_item(&mut pod["spec"], "volumes", name, volume);
        replace_item(&mut pod["spec"]["containers"][index], "volumeMounts", name, mount);
    }
    Ok(())
}

fn replace_item(holder: &mut Value, list: &str, name: &str, new: Option<Value>) {
    let kept: Vec<_> = items(&holder[list]).iter().filter(|item| item["name"] != name).cloned().chain(new).collect();
    json_patch::merge(holder, &json!({list: Some(kept).filter(|kept| !kept.is_empty())}));
}

/// The edits, with pointers below `at`, that make these edits of a container's command line.
pub(super) fn command_line_edits(
    found: &Value,
    at: &str,
    mut word_edits: Vec<WordEdit>,
) -> Result<Vec<Edit>, SyntaxError> {
    if argv::of_container(&command_line(found), |_| true).1 {
        return Err(SyntaxError::new("its flags are inside a shell string"));
    }
    let in_command = items(&found["command"]).len();
    // A word that is inserted at the border joins the list of the word before it.
    let pointer = |word: usize, neighbour: usize| match neighbour < in_command {
        true => format!("{at}/command/{word}"),
        false => format!("{at}/args/{}", word - in_command),
    };

    // From the back, so that no edit moves the place of a later one.
    word_edits.sort_by_key(|edit| match edit {
        WordEdit::Replace(word, _) | WordEdit::Delete(word) => (*word, 1),
        WordEdit::Insert(word, _) => (*word, 0),
    });
    let edits = word_edits.into_iter().rev().map(|edit| match edit {
        WordEdit::Replace(word, new) => Edit::Set(pointer(word, word), new),
        WordEdit::Delete(word) => Edit::Remove(pointer(word, word)),
        WordEdit::Insert(word, new) => Edit::Insert(pointer(word, word.saturating_sub(1)), new.into()),
    });
    Ok(edits.collect())
}

/// The edits of a pod that make these flag edits in its spec.
pub fn spec_edits(spec: &Value, container: &str, flags: &[FlagEdit]) -> Result<Vec<Edit>, SyntaxError> {
    let (index, found) = find(spec, container)?;
    let (words, at) = (command_line(found), format!("/spec/containers/{index}"));
    let mut edits = command_line_edits(found, &at, word_edits(&words, flags))?;
    let all_containers = items(&spec["containers"]).iter().chain(items(&spec["initContainers"]));
    let all_mounts: Vec<_> = all_containers.flat_map(|container| items(&container["volumeMounts"])).collect();
    for file in unmounted(&words, flags) {
        let mounts = items(&found["volumeMounts"]);
        let Some(mount) = mounts.iter().position(|mount| mount["mountPath"] == *file) else { continue };
        edits.push(remove_item(&format!("{at}/volumeMounts"), mounts, mount));
        let (name, volumes) = (&mounts[mount]["name"], items(&spec["volumes"]));
        if all_mounts.iter().filter(|other| other["name"] == *name).count() == 1 {
            let volume = volumes.iter().position(|volume| volume["name"] == *name);
            edits.extend(volume.map(|volume| remove_item("/spec/volumes", volumes, volume)));
        }
    }
    Ok(edits)
}

/// The last item takes its list with it.
pub(super) fn remove_item(pointer: &str, list: &[Value], index: usize) -> Edit {
    Edit::Remove(if list.len() == 1 { pointer.into() } else { format!("{pointer}/{index}") })
}

pub(super) fn mask_env(env: &Value, pointer: &str) -> Vec<Edit> {
    let with_value = items(env).iter().enumerate().filter(|(_, variable)| !variable["value"].is_null());
    with_value.map(|(index, _)| Edit::Set(format!("{pointer}/{index}/value"), MASK.into())).collect()
}

/// What the kubelet asks before it calls a container ready, if that can be asked from the host.
pub fn health_url(manifest: &str, container: &str) -> Option<String> {
    let spec = &yaml::document(manifest).ok()?["spec"];
    let (_, found) = find(spec, container).ok().filter(|_| spec["hostNetwork"] == true)?;
    let probe = ["readinessProbe", "startupProbe", "livenessProbe"].into_iter().find_map(|name| found.get(name))?;
    let (request, scheme) = (&probe["httpGet"], probe["httpGet"]["scheme"].as_str().unwrap_or("http").to_lowercase());
    let host = request["host"].as_str().unwrap_or("127.0.0.1");
    let host = if host.contains(':') { format!("[{host}]") } else { host.into() };
    let path = request["path"].as_str().filter(|path| !path.contains(MASK))?;
    Some(format!("{scheme}://{host}:{}{path}", request["port"].as_u64()?))
}
