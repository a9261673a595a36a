//! Flags as installers' configs hold them, under a key such as `extraArgs`.

use serde_json::{Value, json};

use super::edit::{new_value, unmounted};
use crate::model::FlagEdit;

/// How a list that does not exist yet is written.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// `name: value`
    Map,
    /// `- {name: ..., value: ...}`
    Pairs,
    /// `- name=value`
    Words,
    /// `- --name=value`
    Flags,
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| if value.is_null() { String::new() } else { value.to_string() }, String::from)
}

fn of_item(item: &Value) -> (String, String) {
    let Some(word) = item.as_str() else { return (text(&item["name"]), text(&item["value"])) };
    let word = word.trim_start_matches('-');
    word.split_once('=').map_or((word.into(), "true".into()), |(name, value)| (name.into(), value.into()))
}

/// The flag that an entry of a mapping, or with no key an item of a list, stands for.
pub fn word(key: Option<&str>, value: &Value) -> String {
    let (name, value) = key.map_or_else(|| of_item(value), |key| (key.into(), text(value)));
    format!("--{name}={value}")
}

/// The command line that they stand for.
pub fn words(args: &Value) -> Vec<String> {
    match args {
        Value::Object(map) => map.iter().map(|(name, value)| word(Some(name), value)).collect(),
        Value::Array(items) => items.iter().map(|item| word(None, item)).collect(),
        Value::String(_) => vec![word(None, args)],
        _ => Vec::new(),
    }
}

/// Edits the flags under `key`. A list that is left empty goes, as some schemas refuse one.
pub fn edit(holder: &mut Value, key: &str, form: Form, edits: &[FlagEdit]) {
    let edits = super::effective(&words(&holder[key]), edits.iter().cloned());
    if edits.is_empty() || !(holder.is_object() || holder.is_null()) {
        return;
    }
    let args = &mut holder[key];
    match args {
        Value::Object(_) | Value::Array(_) => {}
        Value::String(word) => *args = json!([word]),
        _ => *args = if form == Form::Map { json!({}) } else { json!([]) },
    }
    edits.iter().for_each(|edit| edit_one(args, form, edit));
    if words(args).is_empty() {
        remove(holder, key);
    }
}

fn edit_one(args: &mut Value, form: Form, edit: &FlagEdit) {
    let is_it = |name: &str| name.replace('_', "-") == edit.name();
    let added = new_value(edit, None).filter(|_| !super::Flags::of(&words(args)).has(edit.name()));
    match args {
        Value::Object(map) => {
            map.retain(|name, value| {
                !is_it(name) || new_value(edit, Some(&text(value))).map(|new| *value = new.into()).is_some()
            });
            map.extend(added.map(|value| (edit.name().into(), value.into())));
        }
        Value::Array(items) => {
            let item = |model: Option<&Value>, value: String| match (model.map(Value::as_str), form) {
                (Some(None), _) | (None, Form::Map | Form::Pairs) => json!({"name": edit.name(), "value": value}),
                (Some(Some(word)), _) if word.starts_with("--") => format!("--{}={value}", edit.name()).into(),
                (None, Form::Flags) => format!("--{}={value}", edit.name()).into(),
                _ => format!("{}={value}", edit.name()).into(),
            };
            let added = added.map(|value| item(items.first(), value));
            items.retain_mut(|old| {
                let (name, value) = of_item(old);
                !is_it(&name) || new_value(edit, Some(&value)).map(|new| *old = item(Some(old), new)).is_some()
            });
            items.extend(added);
        }
        _ => {}
    }
}

/// Edits a control-plane component's `extraArgs`, and the `extraVolumes` that only they needed.
/// A section that is left empty goes.
pub fn edit_section(config: &mut Value, section: &str, form: Form, edits: &[FlagEdit]) {
    let mut edited = config[section].clone();
    let files = unmounted(&words(&edited["extraArgs"]), edits);
    edit(&mut edited, "extraArgs", form, edits);
    if let Some(Value::Array(volumes)) = edited.get_mut("extraVolumes").filter(|_| !files.is_empty()) {
        volumes.retain(|volume| !files.iter().any(|file| volume["mountPath"] == *file));
        if volumes.is_empty() {
            remove(&mut edited, "extraVolumes");
        }
    }
    match edited {
        _ if edited == config[section] || !config.is_object() => {}
        Value::Object(fields) if fields.is_empty() => _ = remove(config, section),
        _ => config[section] = edited,
    }
}

pub fn remove(holder: &mut Value, key: &str) -> Option<Value> {
    holder.as_object_mut()?.shift_remove(key)
}
