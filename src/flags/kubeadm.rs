//! Flags in kubeadm's ClusterConfiguration: `extraArgs` is a map up to v1beta3, and a list from v1beta4.

use std::ops::Range;

use serde_json::{Value, json};

use super::edit::{new_value, switchover, unmounted};
use super::pod::{items, mask_env, remove_item};
use super::{Flags, rewrite};
use crate::model::{Component, FlagEdit, Place, Snapshot, TextEdit};
use crate::syntax::SyntaxError;
use crate::syntax::redact::{MASK, is_secret_name, scrub};
use crate::syntax::yaml::{self, Edit};

struct ExtraArg {
    name: String,
    value: String,
    pointer: String,
    value_pointer: String,
}

fn section(component: Component) -> &'static str {
    match component {
        Component::ApiServer => "apiServer",
        Component::ControllerManager => "controllerManager",
        Component::Kubelet => "nodeRegistration",
    }
}

fn extra_args(config: &Value, section: &str) -> Vec<ExtraArg> {
    let at = format!("/{section}/extraArgs");
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    match config.pointer(&at) {
        Some(Value::Object(map)) => (map.iter())
            .map(|(name, value)| {
                let pointer = format!("{at}/{name}");
                ExtraArg { name: name.clone(), value: text(value), value_pointer: pointer.clone(), pointer }
            })
            .collect(),
        Some(Value::Array(list)) => (list.iter().enumerate())
            .map(|(index, item)| {
                let pointer = format!("{at}/{index}");
                ExtraArg {
                    name: text(&item["name"]),
                    value: text(&item["value"]),
                    value_pointer: format!("{pointer}/value"),
                    pointer,
                }
            })
            .collect(),
        _ => Vec::new(),
    }
}

fn as_words(args: &[ExtraArg]) -> Vec<String> {
    args.iter().map(|arg| format!("--{}={}", arg.name, arg.value)).collect()
}

/// The flags that kubeadm would add to a component.
pub fn args(config: &str, component: Component) -> Result<Vec<String>, SyntaxError> {
    Ok(as_words(&extra_args(&yaml::document(config)?, section(component))))
}

/// The switchover's edits for `extraArgs`, which stand in front of kubeadm's own defaults.
fn needed_edits(config: &str, component: Component) -> Vec<FlagEdit> {
    const DEFAULTS: [(&str, &str); 2] =
        [("allocate-node-cidrs", "true"), ("controllers", "*,bootstrapsigner,tokencleaner")];
    let mut words = args(config, component).unwrap_or_default();
    let flags = Flags::of(&words);
    words.extend(DEFAULTS.iter().filter(|(name, _)| !flags.has(name)).map(|(name, value)| format!("--{name}={value}")));
    switchover(component, &words, "")
}

pub(super) fn edits(config: &Value, component: Component, flags: &[FlagEdit]) -> Vec<Edit> {
    let section = section(component);
    let args = extra_args(config, section);
    let mut edits = Vec::new();
    for arg in args.iter().rev() {
        if let Some(edit) = flags.iter().find(|edit| edit.name() == arg.name.replace('_', "-")) {
            edits.push(match new_value(edit, Some(&arg.value)) {
                Some(value) => Edit::Set(arg.value_pointer.clone(), value),
                None => Edit::Remove(arg.pointer.clone()),
            });
        }
    }
    for edit in flags.iter().filter(|edit| args.iter().all(|arg| arg.name.replace('_', "-") != edit.name())) {
        let FlagEdit::Set { name, value } = edit else { continue };
        edits.push(match config[section]["extraArgs"].is_array() {
            true => Edit::Insert(format!("/{section}/extraArgs/0"), json!({"name": name, "value": value})),
            false => Edit::Set(format!("/{section}/extraArgs/{name}"), value.clone()),
        });
    }
    let emptied = !args.is_empty() && edits.iter().filter(|edit| matches!(edit, Edit::Remove(_))).count() == args.len();
    if emptied {
        edits = vec![Edit::Remove(format!("/{section}/extraArgs"))];
    }
    let volumes = items(&config[section]["extraVolumes"]);
    for file in unmounted(&as_words(&args), flags) {
        let volume = volumes.iter().position(|volume| volume["mountPath"] == *file);
        edits.extend(volume.map(|volume| remove_item(&format!("/{section}/extraVolumes"), volumes, volume)));
    }
    let removed_fields =
        edits.iter().filter(|edit| matches!(edit, Edit::Remove(at) if at.matches('/').count() == 2)).count();
    if config[section].as_object().is_some_and(|fields| fields.len() == removed_fields && removed_fields > 0) {
        edits = vec![Edit::Remove(format!("/{section}"))];
    }
    edits
}

pub fn mask(config: &str) -> Result<String, SyntaxError> {
    let document = yaml::document(config)?;
    let mut edits = Vec::new();
    for section in ["apiServer", "controllerManager", "scheduler", "etcd/local"] {
        let is_secret = |arg: &ExtraArg| is_secret_name(&arg.name) && !["true", "false"].contains(&arg.value.as_str());
        edits.extend(
            extra_args(&document, section)
                .into_iter()
                .filter(is_secret)
                .map(|arg| Edit::Set(arg.value_pointer, MASK.into())),
        );
        let env = format!("/{section}/extraEnvs");
        edits.extend(document.pointer(&env).into_iter().flat_map(|list| mask_env(list, &env)));
    }
    Ok(scrub(&yaml::edit(config, &edits)?))
}

/// The edits that the stored config needs for a component.
pub fn pending(snapshot: &Snapshot, component: Component) -> Vec<FlagEdit> {
    needed_edits(snapshot.kubeadm_config.value().map_or("", String::as_str), component)
}

/// A stored config with one component's section put back as it was.
pub struct Restored {
    pub text: String,
    /// Someone changed that section after the migration did, and their change goes too.
    pub overwrites: bool,
}

/// `None` if the component's cloud flags are as they were. Other sections stay as they are now: an upgrade
/// changes them.
pub fn restored(current: &str, baseline: &str, component: Component) -> Option<Restored> {
    let edits = |config: &str| needed_edits(config, component);
    if edits(baseline).is_empty() || !edits(current).is_empty() {
        return None;
    }
    let edit = TextEdit { place: Place::KubeadmArgs { component }, flags: edits(baseline) };
    let migrated = rewrite(baseline, vec![edit]).ok()?.after;
    let name = section(component);
    let old = block(baseline, name)?;
    // A section that the edit emptied goes back in front of whatever followed it.
    let place = block(current, name).unwrap_or_else(|| {
        let next = baseline[old.end..].split(':').next().and_then(|next| block(current, next));
        next.map_or(current.len()..current.len(), |next| next.start..next.start)
    });
    let value = |config: &str| yaml::document(config).ok().map(|config| config[name].clone());
    Some(Restored {
        text: [&current[..place.start], &baseline[old], &current[place.end..]].concat(),
        overwrites: value(current) != value(&migrated),
    })
}

/// The lines of a top-level key.
fn block(config: &str, key: &str) -> Option<Range<usize>> {
    let starts = config.match_indices('\n').map(|(at, _)| at + 1);
    let mut keys = [0].into_iter().chain(starts).filter(|at| config[*at..].starts_with(char::is_alphabetic));
    let start = keys.find(|at| config[*at..].strip_prefix(key).is_some_and(|rest| rest.starts_with(':')))?;
    Some(start..keys.next().unwrap_or(config.len()))
}
