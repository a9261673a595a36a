//! A kustomization, whose patches must reach a template's copy too.

use regex::Regex;
use serde_json::Value;

use super::Rewriter;
use super::cluster_api::CLUSTER_API;
use super::templates::{SUFFIX, Template};
use super::tree::items_at;
use crate::syntax::SyntaxError;

const SOURCES: [&str; 5] = ["resources", "bases", "components", "transformers", "replacements"];
const PATCHES: [&str; 3] = ["patchesStrategicMerge", "patches", "patchesJson6902"];

pub(super) struct Include {
    pub path: String,
    pub is_patch: bool,
    pub has_target: bool,
}

pub(super) fn is_kustomization(document: &Value) -> bool {
    document["kind"].as_str().is_none_or(|kind| ["Kustomization", "Component"].contains(&kind))
        && (SOURCES[..3].iter().any(|key| document[key][0].is_string())
            || PATCHES.iter().any(|key| document[key].is_array()))
}

pub(super) fn includes(document: &Value) -> Vec<Include> {
    let lists = SOURCES.iter().chain(&PATCHES).filter(|_| is_kustomization(document));
    let entries = lists.flat_map(|key| document[key].as_array().into_iter().flatten().map(move |entry| (key, entry)));
    let include = |(key, entry): (&&str, &Value)| {
        let path = entry.as_str().or(entry["path"].as_str()).filter(|path| !path.contains('\n'))?;
        Some(Include { path: path.into(), is_patch: PATCHES.contains(key), has_target: entry["target"].is_object() })
    };
    entries.filter_map(include).collect()
}

pub(super) fn rewrite(kustomization: &mut Value, rewriter: &mut Rewriter) -> Result<(), SyntaxError> {
    let old = kustomization.clone();
    if !rewriter.goal.followed.is_empty() && kustomization["nameSuffix"].is_string() {
        return Err(SyntaxError::new("with its nameSuffix, patches that go by a template's new name cannot be told"));
    }
    for key in PATCHES {
        for entry in items_at(kustomization, &format!("/{key}")) {
            let has_target = entry["target"].is_object();
            let patch = if entry.is_object() { entry.get_mut("patch") } else { Some(entry) };
            let Some(Value::String(patch)) = patch else { continue };
            let outer = std::mem::replace(&mut rewriter.goal.is_targeted_patch, has_target);
            *patch = rewriter.embedded(patch)?;
            rewriter.goal.is_targeted_patch = outer;
        }
        kustomization.get_mut(key).into_iter().try_for_each(|entries| select_copies(entries, "target", rewriter))?;
    }
    for targets in items_at(kustomization, "/replacements").filter_map(|replacement| replacement.get_mut("targets")) {
        select_copies(targets, "select", rewriter)?;
    }
    if !rewriter.goal.followed.is_empty() && items_at(kustomization, "/patches").any(|entry| entry["target"].is_null())
    {
        rewriter.note("Under `patches`, a patch with a template and its copy needs kustomize 5.2 or later.");
    }
    if *kustomization != old {
        rewriter.installer = Some(CLUSTER_API.name);
    }
    Ok(())
}

/// kustomize takes a selector's kind and name as whole patterns.
fn matches(pattern: &Value, text: &str) -> bool {
    let Some(pattern) = pattern.as_str() else { return true };
    pattern == text || Regex::new(&format!("^(?:{pattern})$")).is_ok_and(|it| it.is_match(text))
}

/// After a base's `namePrefix`, a template goes by a longer name too.
pub(super) fn selects(selector: &Value, template: &Template) -> bool {
    let is_prefixed = selector["name"].as_str().is_some_and(|name| name.ends_with(&template.name));
    matches(&selector["kind"], template.kind) && (is_prefixed || matches(&selector["name"], &template.name))
}

fn misses_copy(selector: &Value, template: &Template) -> bool {
    selects(selector, template) && !selects(selector, &template.copy())
}

/// The selectors that `rewrite` does not follow: those of transformers, of Flux, and a replacement's source and exceptions.
pub(super) fn other_selectors(document: &Value) -> Vec<Value> {
    fn below(value: &Value, keys: &[&str], found: &mut Vec<Value>) {
        let fields = value.as_object().into_iter().flatten().map(|(key, field)| (key.as_str(), field));
        for (key, field) in fields.chain(value.as_array().into_iter().flatten().map(|item| ("", item))) {
            let selectors = field.as_array().map_or(std::slice::from_ref(field), Vec::as_slice).iter();
            let is_named = |selector: &&Value| {
                selector["name"].is_string() && selector["kind"].as_str().is_none_or(|kind| kind.contains("Kubeadm"))
            };
            found.extend(selectors.filter(|_| keys.contains(&key)).filter(is_named).cloned());
            below(field, keys, found);
        }
    }
    let (keys, mut found) = (["source", "reject", "objref", "target", "select"], Vec::new());
    below(document, &keys[..if is_kustomization(document) { 3 } else { 5 }], &mut found);
    found
}

/// An entry that selects a template, and not its copy, gets a twin that does.
fn select_copies(entries: &mut Value, selector: &str, rewriter: &Rewriter) -> Result<(), SyntaxError> {
    let Value::Array(entries) = entries else { return Ok(()) };
    for index in (0..entries.len()).rev() {
        let mut twin = entries[index].clone();
        let Some(name) = twin[selector]["name"].as_str() else { continue };
        if !rewriter.goal.followed.iter().any(|template| misses_copy(&twin[selector], template)) {
            continue;
        } else if twin.to_string().contains("metadata/name\\") || twin.to_string().contains("metadata/name\"") {
            return Err(SyntaxError::new("a patch renames a template, and would give its copy the same name"));
        }
        let names: Vec<_> = name.split('|').map(|name| name.trim_start_matches('^').trim_end_matches('$')).collect();
        twin[selector]["name"] = match names.as_slice() {
            [name] => format!("{name}{SUFFIX}").into(),
            _ => format!("({}){SUFFIX}", names.join("|")).into(),
        };
        if !entries.contains(&twin) {
            entries.insert(index + 1, twin);
        }
    }
    Ok(())
}
