use std::collections::BTreeMap;

use super::{CLOUD_CONFIG, CLOUD_PROVIDER, CONTROLLERS, Flags, HOSTNAME_OVERRIDE, VOLUME_PLUGIN, leader_migration};
use crate::model::{Component, Controller, EditPhase, FlagEdit, Mode};
use crate::syntax::argv::{self, Flag, WordEdit};

/// The edits that take a component off the in-tree provider. None, if it is off it already.
pub fn switchover(component: Component, args: &[String], node: &str) -> Vec<FlagEdit> {
    let flags = Flags::of(args);
    let external = FlagEdit::set(CLOUD_PROVIDER, "external");
    let config = FlagEdit::RemoveWithMount { name: CLOUD_CONFIG.into() };
    let edits = match component {
        // A kubelet with no provider is switched too: it would go on overwriting the CCM's addresses.
        Component::Kubelet if flags.mode() != Mode::External => {
            vec![external, FlagEdit::remove(CLOUD_CONFIG), FlagEdit::set(HOSTNAME_OVERRIDE, node)]
        }
        Component::Kubelet => vec![FlagEdit::remove(CLOUD_CONFIG)],
        Component::Scheduler => Vec::new(),
        Component::ControllerManager => {
            // An external KCM that keeps leader migration on can win that Lease and run nothing.
            let unwanted = [VOLUME_PLUGIN, leader_migration::SWITCH, leader_migration::CONFIG];
            let switch = flags.is_in_tree().then_some(external);
            let first = [switch, without_cloud_allocator(&flags), Some(config)];
            first.into_iter().flatten().chain(unwanted.map(FlagEdit::remove)).collect()
        }
        // Never `external`: from 1.33 the flag itself is unknown here.
        Component::ApiServer => {
            let plugin =
                FlagEdit::RemoveItem { name: "enable-admission-plugins".into(), item: "PersistentVolumeLabel".into() };
            vec![FlagEdit::remove(CLOUD_PROVIDER), config, plugin]
        }
    };
    // They only keep the provider going, and are fatal from 1.31. A kubelet's second one keeps its registry login.
    let crutches = ["DisableCloudProviders", "DisableKubeletCloudCredentialProviders"];
    let crutches = crutches.into_iter().take(if component == Component::Kubelet { 1 } else { 2 });
    let off = crutches.filter(|name| flags.is_in_tree() && flags.feature_gates().get(*name) == Some(&false));
    effective(args, edits.into_iter().chain(gate_edit(off.map(|name| (name.into(), None)))))
}

/// `None` if there are no gates to edit.
pub fn gate_edit(gates: impl Iterator<Item = (String, Option<bool>)>) -> Option<FlagEdit> {
    let gates: BTreeMap<_, _> = gates.collect();
    (!gates.is_empty()).then_some(FlagEdit::Gates { gates })
}

/// The edits after which kube-controller-manager has its provider for volumes alone.
pub fn halfway(component: Component, args: &[String]) -> Vec<FlagEdit> {
    let (Component::ControllerManager, Mode::InTree(provider)) = (component, Flags::of(args).mode()) else {
        return Vec::new();
    };
    let mut edits = switchover(component, args, "");
    edits.retain(|edit| ![CLOUD_CONFIG, VOLUME_PLUGIN].contains(&edit.name()));
    effective(args, edits.into_iter().chain([FlagEdit::set(VOLUME_PLUGIN, &provider)]))
}

/// The edits that take a phase back, for a component of which ccmctl has no backup.
pub fn reverse(phase: EditPhase, old: &[String], now: &[String]) -> Vec<FlagEdit> {
    let (before, after) = (Flags::of(old), Flags::of(now));
    let as_before = |name: &str| before.get(name).map_or(FlagEdit::remove(name), |value| FlagEdit::set(name, value));
    let edits = match phase {
        EditPhase::Storage => {
            let (names, old_gates) = (after.migration_gates().into_keys(), before.feature_gates());
            gate_edit(names.map(|name| (name.clone(), old_gates.get(&name).copied()))).into_iter().collect()
        }
        _ if before.mode() == after.mode() => Vec::new(),
        // The pinned name does no harm, and a credential plugin takes nothing from the built-in login.
        _ => [CLOUD_PROVIDER, CLOUD_CONFIG].map(as_before).to_vec(),
    };
    effective(now, edits)
}

/// Those of the edits that change something. Edits of feature gates become one.
pub fn effective(args: &[String], edits: impl IntoIterator<Item = FlagEdit>) -> Vec<FlagEdit> {
    let mut merged: Vec<FlagEdit> = Vec::new();
    for edit in edits {
        match (merged.iter_mut().find(|earlier| earlier.name() == edit.name()), edit) {
            (Some(FlagEdit::Gates { gates }), FlagEdit::Gates { gates: more }) => gates.extend(more),
            (_, edit) => merged.push(edit),
        }
    }
    if !merged.is_empty() {
        let flags = Flags::of(args);
        merged.retain(|edit| changes_something(&flags, edit));
    }
    merged
}

fn changes_something(flags: &Flags, edit: &FlagEdit) -> bool {
    let differs = |flag: &Flag| new_value(edit, flag.value).is_none_or(|value| value != flag.value.unwrap_or_default());
    if flags.has(edit.name()) { flags.uses(edit.name()).any(differs) } else { new_value(edit, None).is_some() }
}

/// With no provider that allocator is fatal. Its flags stay: they tell a later run what the CCM is to inherit.
fn without_cloud_allocator(flags: &Flags) -> Option<FlagEdit> {
    let mut items = flags.controller_items();
    items.retain(|item| !Controller::NodeIpam.is_mentioned_by(item));
    items.push("-nodeipam");
    flags.in_tree_controllers().contains(&Controller::NodeIpam).then(|| FlagEdit::set(CONTROLLERS, &items.join(",")))
}

pub fn edited(args: &[String], edits: &[FlagEdit]) -> Vec<String> {
    argv::apply(args, &word_edits(args, edits))
}

/// Every use of a flag is edited, as the last one wins. Each keeps its form: `--a=b` or `--a b`.
pub(super) fn word_edits(words: &[String], edits: &[FlagEdit]) -> Vec<WordEdit> {
    let flags = Flags::of(words);
    let mut result = Vec::new();
    for edit in edits {
        let name = edit.name();
        if let Some(value) = new_value(edit, None).filter(|_| !flags.has(name)) {
            let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
            let beside_provider = flags.uses(CLOUD_PROVIDER).last().map(|flag| flag.words.end);
            result.push(WordEdit::Insert(beside_provider.unwrap_or(end), format!("--{name}={value}")));
        }
        for flag in flags.uses(edit.name()) {
            match new_value(edit, flag.value) {
                None => result.extend(flag.words.clone().map(WordEdit::Delete)),
                Some(value) if value != flag.value.unwrap_or_default() => result.push(replacement(words, flag, &value)),
                Some(_) => {}
            }
        }
    }
    result
}

/// `None` removes the flag.
pub(super) fn new_value(edit: &FlagEdit, old: Option<&str>) -> Option<String> {
    let items = || old.unwrap_or_default().split(',').filter(|item| !item.is_empty());
    match edit {
        FlagEdit::Set { value, .. } => Some(value.clone()),
        FlagEdit::SetFile { name, .. } => Some(format!("{}/file", folder_of(name))),
        FlagEdit::Remove { .. } | FlagEdit::RemoveWithMount { .. } => None,
        FlagEdit::RemoveItem { item, .. } => joined(items().filter(|listed| listed != item).map(String::from)),
        FlagEdit::Gates { gates } => {
            let name_of = |item: &str| item.split('=').next().unwrap_or_default().trim().to_string();
            let written = |name: &str| Some(format!("{name}={}", (*gates.get(name)?)?));
            let kept = items().filter_map(|item| match gates.contains_key(&name_of(item)) {
                true => written(&name_of(item)),
                false => Some(item.into()),
            });
            let added = gates.keys().filter(|name| items().all(|item| name_of(item) != **name));
            joined(kept.chain(added.filter_map(|name| written(name))))
        }
    }
}

fn joined(items: impl Iterator<Item = String>) -> Option<String> {
    Some(items.collect::<Vec<_>>().join(",")).filter(|list| !list.is_empty())
}

fn replacement(words: &[String], flag: &Flag, value: &str) -> WordEdit {
    let at = flag.words.end - 1;
    match flag.words.len() {
        1 => WordEdit::Replace(at, format!("{}={value}", words[at].split('=').next().unwrap_or_default())),
        _ => WordEdit::Replace(at, value.into()),
    }
}

/// The files whose mounts these edits take away: those that no remaining flag names.
pub(super) fn unmounted(args: &[String], edits: &[FlagEdit]) -> Vec<String> {
    let remaining = edited(args, edits);
    let (before, after) = (Flags::of(args), Flags::of(&remaining));
    let with_mount = edits.iter().filter(|edit| matches!(edit, FlagEdit::RemoveWithMount { .. }));
    let files = with_mount.filter_map(|edit| before.get(edit.name()));
    files.filter(|file| after.values().all(|value| value != *file)).map(String::from).collect()
}

pub(super) fn folder_of(flag: &str) -> String {
    format!("/etc/ccmctl/{flag}")
}
