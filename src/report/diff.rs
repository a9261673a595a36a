use similar::TextDiff;

use super::page::{BOLD, CYAN, GREEN, PLAIN, Page, RED};
use crate::model::{Change, CredentialSetup, Kind, POD_TEMPLATE_SUFFIX, PROVEN_BY, ShownEdit, UNINITIALIZED_TAINT};
use crate::syntax::yaml;

/// A change as (name, text before, text after). A Node goes unnamed, so that many show as one.
pub fn texts(change: &Change) -> Option<(String, String, String)> {
    let as_yaml = |value| yaml::write(value).unwrap_or_else(|error| format!("({error})\n"));
    let lines = |args: &[String]| args.iter().map(|arg| format!("  {arg}\n")).collect::<String>();
    let on_node = |context: &str, line: String, added: bool| {
        let (without, with) = (context.to_string(), format!("{context}{line}\n"));
        Some(if added { ("the Node".into(), without, with) } else { ("the Node".into(), with, without) })
    };
    let taint = format!("  - key: {UNINITIALIZED_TAINT}\n    value: \"true\"\n    effect: NoSchedule");
    let proof = format!("    {PROVEN_BY}: (the UID of the CCM's workload)");
    match change {
        Change::PutObject { manifest, before } => Some((
            manifest.object.to_string(),
            before.as_ref().map(as_yaml).unwrap_or_default(),
            as_yaml(&manifest.content),
        )),
        Change::EditArgs { workload, before, after, .. } => {
            Some((format!("{workload} (arguments)"), lines(before), lines(after)))
        }
        Change::RollOut { workload, before, after, .. } | Change::SaveTemplate { workload, before, after } => {
            Some((format!("{workload}{POD_TEMPLATE_SUFFIX}"), as_yaml(before), as_yaml(after)))
        }
        Change::EditConfigMap { object, key, rewrite } => {
            Some((format!("{object} ({key})"), rewrite.before.clone(), rewrite.after.clone()))
        }
        Change::RestoreConfigMap { object, key, rewrite } => {
            Some((format!("{object} ({key})"), rewrite.after.clone(), rewrite.before.clone()))
        }
        Change::EditFile { path, rewrite, .. } => Some((path.clone(), rewrite.before.clone(), rewrite.after.clone())),
        Change::RestoreFile { path, rewrite, .. } => {
            Some((path.clone(), rewrite.after.clone(), rewrite.before.clone()))
        }
        Change::EditUnseenFile { component, before, after, .. } => {
            Some((format!("{component} (flags)"), lines(before), lines(after)))
        }
        Change::Taint { .. } => on_node("spec:\n  taints:\n", taint, true),
        Change::Untaint { .. } => on_node("spec:\n  taints:\n", taint, false),
        Change::MarkProven { .. } => on_node("metadata:\n  annotations:\n", proof, true),
        Change::UnmarkProven { .. } => on_node("metadata:\n  annotations:\n", proof, false),
        Change::SetLabels { labels, before, .. } => {
            let after = labels.iter().filter_map(|(key, value)| Some((key, value.as_ref()?)));
            Some(("the Node".into(), metadata("labels", before), metadata("labels", after)))
        }
        Change::Annotate { object, key, before, value } => {
            let name = if object.kind == Kind::Node { "the Node".into() } else { object.to_string() };
            let [before, after] =
                [before, value].map(|value| metadata("annotations", value.iter().map(|value| (key, value))));
            Some((name, before, after))
        }
        Change::RemoveFinalizer { object, name } => Some((
            object.to_string(),
            format!("metadata:\n  finalizers:\n  - {name}\n"),
            "metadata:\n  finalizers:\n".into(),
        )),
        Change::PinAddress { service, address } => {
            Some((service.to_string(), "spec:\n".into(), format!("spec:\n  loadBalancerIP: {address}\n")))
        }
        Change::RestoreNetwork { .. } => {
            let [before, after] = ["True", "False"].map(|status| {
                format!("status:\n  conditions:\n  - {{type: NetworkUnavailable, status: \"{status}\"}}\n")
            });
            Some(("the Node".into(), before, after))
        }
        Change::InstallPlugin { config, .. } => {
            Some((CredentialSetup::CONFIG_PATH.into(), String::new(), config.clone()))
        }
        Change::Cordon { .. } => on_node("spec:\n", "  unschedulable: true".into(), true),
        Change::Uncordon { .. } => on_node("spec:\n", "  unschedulable: true".into(), false),
        Change::Drain { .. }
        | Change::Disown { .. }
        | Change::RestoreTemplate { .. }
        | Change::DeregisterDriver { .. }
        | Change::ResyncBalancer { .. }
        | Change::RemovePlugin { .. }
        | Change::RestartService { .. }
        | Change::DeleteObject { .. }
        | Change::ReplacePods { .. }
        | Change::ReleaseLease { .. }
        | Change::PromptKubelet { .. }
        | Change::RestartPods { .. }
        | Change::RestartKubelet { .. }
        | Change::Confirm { .. }
        | Change::RedoFile { .. }
        | Change::Disarm { .. }
        | Change::RemoveBackups { .. } => None,
    }
}

fn metadata<'a>(field: &str, entries: impl IntoIterator<Item = (&'a String, &'a String)>) -> String {
    entries
        .into_iter()
        .fold(format!("metadata:\n  {field}:\n"), |text, (key, value)| format!("{text}    {key}: {value}\n"))
}

/// Empty for a change that has no text.
pub fn plain(change: &Change) -> String {
    texts(change).map(|(name, before, after)| of_edit(&ShownEdit { name, before, after })).unwrap_or_default()
}

pub fn of_edit(ShownEdit { name, before, after }: &ShownEdit) -> String {
    let old_name = if before.is_empty() { "/dev/null" } else { name };
    TextDiff::from_lines(before, after).unified_diff().header(old_name, name).to_string()
}

pub fn coloured(page: &mut Page, indent: usize, diff: &str) {
    for (index, line) in diff.lines().enumerate() {
        let style = match line.chars().next() {
            _ if index < 2 => BOLD,
            Some('+') => GREEN,
            Some('-') => RED,
            Some('@') => CYAN,
            _ => PLAIN,
        };
        page.line(indent, style, line);
    }
}
