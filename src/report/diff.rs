use similar::TextDiff;

use super::page::{BOLD, CYAN, GREEN, PLAIN, Page, RED};
use crate::model::{Change, PROVEN_BY, UNINITIALIZED_TAINT};
use crate::syntax::yaml;

/// A change as (name, text before, text after). A Node goes unnamed, so that many show as one.
fn texts(change: &Change) -> Option<(String, String, String)> {
    let as_yaml = |value| yaml::write(value).unwrap_or_else(|error| format!("({error})\n"));
    let lines = |args: &[String]| args.iter().map(|arg| format!("{arg}\n")).collect::<String>();
    let on_node = |context: &str, line: String, added: bool| {
        let (without, with) = (context.to_string(), format!("{context}{line}\n"));
        Some(if added { ("the Node".into(), without, with) } else { ("the Node".into(), with, without) })
    };
    let taint = format!("  - {{key: {UNINITIALIZED_TAINT}, value: \"true\", effect: NoSchedule}}");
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
        Change::DeleteObject { .. } | Change::RestartKubelet { .. } | Change::SetLabels { .. } => None,
    }
}

pub fn unified(page: &mut Page, indent: usize, change: &Change) {
    let Some((name, before, after)) = texts(change) else { return };
    let old_name = if before.is_empty() { "/dev/null" } else { &name };
    let diff = TextDiff::from_lines(&before, &after).unified_diff().header(old_name, &name).to_string();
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
