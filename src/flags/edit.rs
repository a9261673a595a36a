use super::{CLOUD_CONFIG, CLOUD_PROVIDER, CONTROLLERS, Flags, HOSTNAME_OVERRIDE};
use crate::model::{Component, Controller, FlagEdit, Mode};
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
        Component::ControllerManager => {
            // An external KCM that keeps leader migration on can win that Lease and run nothing.
            let unwanted = ["external-cloud-volume-plugin", "enable-leader-migration", "leader-migration-config"];
            let switch = flags.is_in_tree().then_some(external);
            switch
                .into_iter()
                .chain(without_cloud_allocator(&flags))
                .chain([config])
                .chain(unwanted.map(FlagEdit::remove))
                .collect()
        }
        // Never `external`: from 1.33 the flag itself is unknown here.
        Component::ApiServer => {
            let plugin =
                FlagEdit::RemoveItem { name: "enable-admission-plugins".into(), item: "PersistentVolumeLabel".into() };
            vec![FlagEdit::remove(CLOUD_PROVIDER), config, plugin]
        }
    };
    edits.into_iter().filter(|edit| !word_edits(args, std::slice::from_ref(edit)).is_empty()).collect()
}

/// With no provider that allocator is fatal. Its flags stay: they tell a later run what the CCM is to inherit.
fn without_cloud_allocator(flags: &Flags) -> Option<FlagEdit> {
    let mut items = if flags.has(CONTROLLERS) { flags.list(CONTROLLERS) } else { vec!["*"] };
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
        if let FlagEdit::Set { name, value } = edit
            && !flags.has(name)
        {
            let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
            let beside_provider = flags.uses(CLOUD_PROVIDER).last().map(|flag| flag.words.end);
            result.push(WordEdit::Insert(beside_provider.unwrap_or(end), format!("--{name}={value}")));
        }
        for flag in flags.uses(edit.name()) {
            match new_value(edit, flag.value.as_deref()) {
                None => result.extend(flag.words.clone().map(WordEdit::Delete)),
                Some(value) if value != flag.value.clone().unwrap_or_default() => {
                    result.push(replacement(words, flag, &value))
                }
                Some(_) => {}
            }
        }
    }
    result
}

/// `None` removes the flag.
pub(super) fn new_value(edit: &FlagEdit, old: Option<&str>) -> Option<String> {
    match edit {
        FlagEdit::Set { value, .. } => Some(value.clone()),
        FlagEdit::Remove { .. } | FlagEdit::RemoveWithMount { .. } => None,
        FlagEdit::RemoveItem { item, .. } => {
            let kept: Vec<_> = old.unwrap_or_default().split(',').filter(|listed| listed != item).collect();
            (!kept.is_empty()).then(|| kept.join(","))
        }
    }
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
    let (before, after) = (Flags::of(args), Flags::of(&edited(args, edits)));
    let files = edits
        .iter()
        .filter(|edit| matches!(edit, FlagEdit::RemoveWithMount { .. }))
        .filter_map(|edit| before.get(edit.name()));
    files.filter(|file| after.values().all(|value| value != *file)).map(String::from).collect()
}
