//! A plan or an audit, as a change board needs it.

use std::fmt::Write;

use super::findings::{Group, groups};
use super::inert::inert;
use super::page::{duration, grouped, listed, some_of};
use super::plan::{diff_in_step, is_safe_stop, new_objects, phrases, remarks, size, task_in_step, title};
use super::{audit, dedup, diff, impact};
use crate::audit::Audit;
use crate::execute::{Limits, estimate};
use crate::model::{Operation, Plan, Purpose};

/// Text from a cluster stays text: no link, no HTML, no table cell of its own.
pub(super) fn escaped(text: &str) -> String {
    inert(text).split(' ').map(escaped_word).collect::<Vec<_>>().join(" ")
}

fn escaped_word(word: &str) -> String {
    // A forge makes links of these with no markup at all, but not in code.
    if ["://", "www.", "@"].iter().any(|mark| word.contains(mark)) && !word.contains(['`', '|']) {
        let name = word.trim_start_matches('(').trim_end_matches([',', '.', ':', ';', ')']);
        return word.replacen(name, &format!("`{name}`"), 1);
    }
    let word: String =
        word.chars().flat_map(|c| "\\`*_[]<>|#~&!$".contains(c).then_some('\\').into_iter().chain([c])).collect();
    word.replace("://", ":\u{200b}//").replace("www.", "www\u{200b}.").replace('@', "@\u{200b}")
}

pub(super) fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat((longest + 1).max(3));
    format!("\n{fence}{language}\n{}{fence}\n\n", text.lines().map(|line| inert(line) + "\n").collect::<String>())
}

pub(super) fn item(label: &str, text: &str) -> String {
    format!("- **{label}:** {}\n", escaped(text))
}

pub(super) fn section(heading: &str, items: impl IntoIterator<Item = String>) -> String {
    let list: String = items.into_iter().map(|text| format!("- {}\n", escaped(&text))).collect();
    format!("\n## {heading}\n\n{}", if list.is_empty() { "None.\n" } else { &list })
}

pub fn audit(audit: &Audit) -> String {
    let mut text = format!("# Cloud provider audit\n\n**{}**\n", audit::verdict(audit).1);
    text.extend(audit::deadline(audit).map(|deadline| format!("{deadline}\n")));
    text += "\n";
    text.extend(audit::facts(audit).iter().map(|(label, value)| item(label, value)));
    let _ = writeln!(text, "\n| {} |\n|---|---|---|---|---|", audit::COMPONENT_COLUMNS.join(" | "));
    text.extend(
        audit::component_rows(audit).map(|row| format!("| {} |\n", row.map(|cell| escaped(&cell)).join(" | "))),
    );
    text.extend(
        (!audit.groups.is_empty())
            .then(|| section("How the files were grouped", audit::group_lines(audit, usize::MAX))),
    );
    text.extend((!audit.skipped.is_empty()).then(|| section("Skipped", audit::skipped_lines(audit))));
    text.extend((!audit.flags.is_empty()).then(|| section("Where the flags are", audit::flag_places(audit))));
    text += if audit.findings.is_empty() { "\n## Findings\n\nNone.\n" } else { "\n## Findings\n" };
    for Group { first, variants, more, fix, .. } in groups(&audit.findings) {
        let _ =
            write!(text, "\n### {}{}: {}\n\n", first.severity, if first.waived { ", waived" } else { "" }, first.rule);
        for variant in variants {
            text += &(item("Where", &listed(&variant.subjects).join(", ")) + &item("Seen", variant.message));
            text.extend(variant.fix.map(|fix| item("Fix", fix)));
        }
        text.extend((more > 0).then(|| item("Where", &format!("{more} more; see -o json"))));
        text += &item("Risk", &first.consequence);
        text.extend(fix.map(|fix| item("Fix", fix)));
    }
    for step in &audit.upgrade {
        text += &section(&format!("Upgrade to {}", step.version), audit::upgrade_lines(step));
        text.extend((!step.commands.is_empty()).then(|| fenced("sh", &step.commands.join("\n"))));
    }
    let unknown = grouped(audit.unknown.iter().map(|unknown| (&unknown.reason, &unknown.subject)));
    let unknown = unknown.into_iter().map(|(reason, subjects)| format!("{}: {reason}", some_of(&subjects)));
    text + &section("Not known", unknown)
}

/// The first page: all that a change board needs.
pub fn summary(plan: &Plan, limits: &Limits) -> String {
    let mut text = format!("# {}\n\n", escaped(&title(plan)));
    let known = |value: &Option<String>| value.clone().unwrap_or_else(|| "not known".into());
    text += &item("Cluster", &format!("{}, kube-system UID {}", known(&plan.cluster.server), known(&plan.cluster.uid)));
    text += &item("Left to do", &size(plan, limits));
    if plan.part_of.is_some() {
        text += &item("Checked", "planned again just now; all that is left to do is in the saved plan");
    }

    text += "\n## Impact\n\n| | |\n|---|---|\n";
    for row in impact::rows(plan, limits) {
        for (index, line) in row.lines.iter().enumerate() {
            let label = if index == 0 { format!("**{}**", row.label) } else { String::new() };
            let _ = writeln!(text, "| {label} | {} |", escaped(line));
        }
    }
    text += "\n## Steps\n\n| Step | Operations | Estimated time | Safe stop after it |\n|---|---|---|---|\n";
    for step in &plan.steps {
        let is_safe = if is_safe_stop(plan, step) { "yes" } else { "no" };
        let time = duration(estimate(step, limits));
        let _ = writeln!(text, "| {} | {} | {time} | {is_safe} |", step.name, step.operations.len());
    }
    text
}

/// It shows as one line until it is opened. `heading` must be ccmctl's own words.
fn folded(heading: &str, content: &str) -> String {
    format!("\n<details>\n<summary>{heading}</summary>\n{content}\n</details>\n")
}

pub fn plan(plan: &Plan, limits: &Limits) -> String {
    let mut text = summary(plan, limits);
    if plan.purpose == Purpose::Migrate {
        text += "\n## Back-out\n\nAn operation that fails is undone at once. `ccmctl rollback` takes back all that was done, and \
            `ccmctl rollback --to STEP` all that came after that step. Each operation's own back-out is listed below.\n";
    }

    let findings =
        grouped(plan.findings.iter().map(|found| ((found.waived, &found.rule, &found.message), &found.subject)));
    let findings = findings.into_iter().map(|((waived, rule, message), subjects)| {
        format!("{} {rule}, {}: {message}", if waived { "waived:" } else { "warning:" }, some_of(&subjects))
    });
    let unseen = grouped(plan.unseen.iter().map(|unknown| (&unknown.reason, &unknown.subject)));
    let unseen = unseen.into_iter().map(|(reason, subjects)| format!("unknown: {}: {reason}", some_of(&subjects)));
    text += &section("Warnings and waivers", findings.chain(unseen));

    text += &section("Images to mirror", plan.images.iter().cloned());
    let notes = plan.steps.iter().flat_map(|step| step.notes.iter().map(|note| format!("{}: {note}", step.name)));
    text += &section("Notes", remarks(plan, limits).into_iter().chain(notes));
    text += "\n## Every change\n";
    for (index, step) in plan.steps.iter().enumerate() {
        let mut content = format!("\n{}.\n", escaped(&step.summary));
        for dedup::Group { targets, body, is_general } in dedup::groups(&step.operations, body) {
            let body = if is_general { item("Names", dedup::LEGEND) + &body } else { body };
            let _ = write!(content, "\n### {}\n\n{body}", escaped(&some_of(&targets)));
        }
        text += &folded(&format!("{}. {}", index + 1, step.name), &content);
    }
    let new: String = new_objects(plan).iter().map(|diff| fenced("diff", diff)).collect();
    text.extend((!new.is_empty()).then(|| folded("New objects, in full", &new)));
    text
}

fn body(operation: &Operation) -> String {
    let mut text = String::new();
    if let Some(task) = &operation.task.as_ref().map(task_in_step) {
        text += &item("You", &task.what);
        text.extend(task.edits.iter().map(|edit| fenced("diff", &diff::of_edit(edit))));
        text.extend((!task.commands.is_empty()).then(|| fenced("sh", &task.commands.join("\n"))));
        text.extend(task.cautions.iter().map(|caution| item("Beware", caution)));
        text += &item("Then", &super::task::ending(task));
    }
    text.extend(operation.preconditions.iter().map(|gate| item("Needs", &gate.to_string())));
    for stage in operation.stages.iter().chain(&operation.afterwards) {
        for change in &stage.changes {
            text += &item("Change", &change.to_string());
            text.extend(Some(diff_in_step(change)).filter(|diff| !diff.is_empty()).map(|diff| fenced("diff", &diff)));
        }
        text.extend(stage.gates.iter().map(|gate| item("Gate", &gate.to_string())));
    }
    text.extend(operation.side_effects.iter().map(|effect| item("Expect", &effect.to_string())));
    let undo: Vec<_> = operation.undo.iter().flat_map(phrases).collect();
    text.extend((!undo.is_empty()).then(|| item("Back-out", &undo.join("; "))));
    text.extend(operation.irreversible.iter().map(|loss| item("No undo", loss)));
    text
}
