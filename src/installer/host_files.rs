//! One host's own files: units, environment files and static pod manifests.

use serde_json::Value;

use super::config::Rewriter;
use crate::flags::{self, CLOUD_PROVIDER, Flags, HOSTNAME_OVERRIDE};
use crate::model::{Component, FlagEdit, TextEdit};
use crate::syntax::systemd::{self, Slot};
use crate::syntax::{SyntaxError, yaml};

const NAME: &str = "a host's file";
const ALL: [Component; 4] =
    [Component::ApiServer, Component::ControllerManager, Component::Scheduler, Component::Kubelet];

/// By the program that a unit runs, or else by the variable's name. Most such files are the kubelet's.
pub fn component_of(file: &str, slot: &Slot) -> Option<Component> {
    let command = systemd::words(file, &Slot::ExecStart).unwrap_or_default();
    let is_run =
        |component: &Component| command.iter().any(|word| word.rsplit('/').next() == Some(component.program()));
    if !command.is_empty() {
        return ALL.into_iter().find(is_run);
    }
    let (Slot::UnitVariable(name) | Slot::FileVariable(name)) = slot else { return None };
    let marks = [
        ("KUBELET", Component::Kubelet),
        ("DAEMON_ARGS", Component::Kubelet),
        ("CONTROLLER", Component::ControllerManager),
        ("SCHEDULER", Component::Scheduler),
        ("KUBE_API", Component::ApiServer),
        ("APISERVER", Component::ApiServer),
    ];
    let by_name = |text: &str| {
        marks.into_iter().find(|(mark, _)| text.to_uppercase().contains(mark)).map(|(_, component)| component)
    };
    let has_provider = || systemd::words(file, slot).is_ok_and(|words| Flags::of(&words).has(CLOUD_PROVIDER));
    by_name(name)
        .or_else(|| by_name(file).filter(|_| name.starts_with("KUBE")))
        .or_else(|| has_provider().then_some(Component::Kubelet))
}

pub(super) fn rewrite(file: &str, rewriter: &mut Rewriter) -> Result<String, SyntaxError> {
    let slots: Vec<_> = systemd::flag_slots(file)
        .into_iter()
        .filter_map(|(slot, words)| Some((component_of(file, &slot)?, slot, words)))
        .collect();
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
        if *component == Component::Kubelet && flags.is_in_tree() && rewriter.goal.node_name.is_none() {
            rewriter.note("The Node's name is not pinned, and under another name the kubelet kills every container. Pass --node-name.");
        }
        let wanted = flags::effective(words, wanted);
        edits.extend((!wanted.is_empty()).then(|| TextEdit { place: flags::service::place(slot), flags: wanted }));
        rewriter.installer = Some(NAME);
    }
    if edits.is_empty() { Ok(file.into()) } else { Ok(flags::rewrite(file, edits)?.after) }
}

/// Returns whether it is the manifest of a control-plane component.
pub(super) fn rewrite_manifest(pod: &mut Value, rewriter: &mut Rewriter) -> Result<bool, SyntaxError> {
    let containers = pod["spec"]["containers"]
        .as_array()
        .filter(|_| pod["kind"] == "Pod" && rewriter.reading.is_none())
        .into_iter()
        .flatten();
    let found = containers
        .filter_map(|container| {
            Some((ALL.into_iter().find(|one| container["name"] == one.program())?, container["image"].clone()))
        })
        .next();
    let Some((component, image)) = found else { return Ok(false) };
    rewriter.learn_version(&image.as_str().and_then(|image| image.rsplit(':').next()).into());
    let wanted = rewriter.edits(component, &flags::pod::args(&pod["spec"], component.program())?);
    let by_hand = |error: SyntaxError| {
        let edits: Vec<_> = wanted.iter().map(ToString::to_string).collect();
        SyntaxError::new(format!("{}, which is not safe to edit. By hand: {}", error.cause, edits.join(", ")))
    };
    if !wanted.is_empty() {
        for edit in flags::pod::spec_edits(&pod["spec"], "/spec", component.program(), &wanted).map_err(by_hand)? {
            yaml::edit_value(pod, &edit).ok_or_else(SyntaxError::unsafe_edit)?;
        }
    }
    Ok(true)
}
