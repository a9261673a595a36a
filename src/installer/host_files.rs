//! One host's own files: units, environment files and static pod manifests.

use serde_json::Value;

use super::rewriter::Rewriter;
use crate::flags::mentions::{Program, in_context};
use crate::flags::{self, CLOUD_PROVIDER, COMPONENTS, Flags, HOSTNAME_OVERRIDE};
use crate::model::{Component, FlagEdit, TextEdit};
use crate::syntax::systemd::{self, FlagSlot, Slot};
use crate::syntax::{SyntaxError, shell, template, yaml};

const NAME: &str = "a host's file";

/// By the program that a unit runs, or else by the name of the variable or, in `context`, of the file.
/// Most such files are the kubelet's.
pub fn slots_by_component(file: &str, context: &str) -> Vec<(Component, FlagSlot)> {
    let command = systemd::words(file, &Slot::ExecStart).unwrap_or_default();
    let programs = command.iter().filter(|word| !word.contains([':', '=', ' ']));
    let runs = |one: &Component| programs.clone().any(|word| word.rsplit('/').next() == Some(one.program()));
    let by_name = |text: &str| match in_context(text) {
        None if text.contains("SCHEDULER") => Some(Program::Component(Component::Scheduler)),
        None if text.contains("CONTROLLER") => Some(Program::Component(Component::ControllerManager)),
        program => program,
    };
    let (of_command, of_context, of_file) =
        (COMPONENTS.into_iter().find(runs), by_name(context), std::cell::LazyCell::new(|| by_name(file)));
    let component = |found: &FlagSlot| {
        let (Slot::UnitVariable(name) | Slot::FileVariable(name)) = &found.slot else { return of_command };
        let has_provider = || Flags::of(&found.words).has(CLOUD_PROVIDER);
        let unnamed = || of_context.or(Some(Program::Component(Component::Kubelet))).filter(|_| has_provider());
        match by_name(name).or_else(|| name.starts_with("KUBE").then(|| *of_file)?).or_else(unnamed) {
            _ if !command.is_empty() => of_command,
            Some(Program::Component(component)) => Some(component),
            _ => None,
        }
    };
    systemd::flag_slots(file).into_iter().filter_map(|found| Some((component(&found)?, found))).collect()
}

/// A template's conditions and a shell's commands are beyond systemd's grammar. Such a file stays as it is.
pub(super) fn rewrite(file: &str, rewriter: &mut Rewriter) -> String {
    let hidden = template::hide(file);
    let edited = (!template::has_control(file) && !file.contains('`')).then(|| edit(&hidden.text, rewriter));
    let is_same_script = |new: &String| systemd::is_unit(file) || shell::outline(new) == shell::outline(file);
    edited.and_then(|edited| hidden.restore(&edited.ok()?).ok()).filter(is_same_script).unwrap_or(file.into())
}

fn edit(file: &str, rewriter: &mut Rewriter) -> Result<String, SyntaxError> {
    let slots = slots_by_component(file, "").into_iter().filter(|(_, found)| !found.is_overridden);
    let slots: Vec<_> = slots.map(|(component, found)| (component, found.slot, found.words)).collect();
    // A file inside user-data serves many machines.
    let is_one_hosts = rewriter.depth == 0;
    let has_name = slots.iter().any(|(.., words)| Flags::of(words).has(HOSTNAME_OVERRIDE));
    let mut edits = Vec::new();
    for (component, slot, words) in &slots {
        let flags = Flags::of(words);
        let mut wanted = rewriter.edits(*component, words);
        // New flags go beside the provider.
        wanted.retain(|edit| flags.has(edit.name()) || flags.has(CLOUD_PROVIDER));
        if *component == Component::Kubelet && flags.has(if has_name { HOSTNAME_OVERRIDE } else { CLOUD_PROVIDER }) {
            wanted.extend(rewriter.goal.node_name.as_ref().map(|name| FlagEdit::set(HOSTNAME_OVERRIDE, name)));
        }
        if is_one_hosts && *component == Component::Kubelet && flags.is_in_tree() && rewriter.goal.node_name.is_none() {
            rewriter.note("The Node's name is not pinned, and under another name the kubelet kills every container. Pass --node-name.");
        }
        let wanted = flags::effective(words, wanted);
        edits.extend((!wanted.is_empty()).then(|| TextEdit { place: flags::service::place(slot), flags: wanted }));
        rewriter.installer.get_or_insert(NAME);
    }
    if edits.is_empty() { Ok(file.into()) } else { Ok(flags::rewrite(file, edits)?.after) }
}

/// Returns whether it is the manifest of a control-plane component.
pub(super) fn rewrite_manifest(pod: &mut Value, rewriter: &mut Rewriter) -> Result<bool, SyntaxError> {
    let mut containers = pod["spec"]["containers"].as_array().filter(|_| pod["kind"] == "Pod").into_iter().flatten();
    let found = containers.find_map(|container| {
        Some((COMPONENTS.into_iter().find(|one| container["name"] == one.program())?, container["image"].clone()))
    });
    let Some((component, image)) = found else { return Ok(false) };
    rewriter.learn_version(&image.as_str().and_then(|image| image.rsplit(':').next()).into());
    let wanted = rewriter.edits(component, &flags::pod::args(&pod["spec"], component.program())?);
    let by_hand = |error: SyntaxError| {
        let edits: Vec<_> = wanted.iter().map(ToString::to_string).collect();
        SyntaxError::new(format!("{}, which is not safe to edit. By hand: {}", error.cause, edits.join(", ")))
    };
    if !wanted.is_empty() {
        let edits = flags::pod::spec_edits(&pod["spec"], component.program(), &wanted).map_err(by_hand)?;
        yaml::apply(pod, &edits)?;
    }
    Ok(true)
}
