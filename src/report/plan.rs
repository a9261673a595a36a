//! The dry run.

use super::dedup::{self, Group};
use super::page::{BOLD, CYAN, DIM, PLAIN, Page, RED, YELLOW, counted, distinct, duration, listed};
use super::{diff, findings, impact, unknowns};
use crate::execute::{Limits, estimate, waves};
use crate::model::{Change, Operation, Plan, Purpose, ShownEdit, Stage, Step, StepName, Task};

pub fn title(plan: &Plan) -> String {
    let what = match plan.purpose {
        Purpose::Migrate | Purpose::Taint | Purpose::Untaint | Purpose::Probe => "Plan",
        Purpose::Rollback => "Rollback plan",
        Purpose::Cleanup => "Cleanup plan",
        Purpose::Upgrade => "Upgrade plan",
        Purpose::Eject => "Eject plan",
    };
    format!("{what} {} for {}", plan.approved_id(), plan.cluster.context.as_deref().unwrap_or("the files given"))
}

pub fn size(plan: &Plan, limits: &Limits) -> String {
    let time = duration(plan.steps.iter().map(|step| estimate(step, limits)).sum());
    format!("{}, {}, about {time}", counted(plan.steps.len(), "step"), counted(plan.operations().count(), "operation"))
}

pub fn is_safe_stop(plan: &Plan, step: &Step) -> bool {
    match plan.purpose {
        Purpose::Migrate => step.name != StepName::ControllerManager && !plan.is_in_lifecycle_gap(step.name),
        Purpose::Upgrade | Purpose::Eject => {
            let mut later = plan.steps.iter().skip_while(|other| other.name != step.name).skip(1);
            !step.name.is_all_or_nothing() || later.all(|other| other.name != StepName::Commit)
        }
        _ if plan.has_lifecycle_gap => !(StepName::Handover..=StepName::Lifecycle).contains(&step.name),
        _ => step.name != StepName::Handover,
    }
}

fn overview(page: &mut Page, plan: &Plan, limits: &Limits) {
    for step in &plan.steps {
        let (operations, time) = (counted(step.operations.len(), "operation"), duration(estimate(step, limits)));
        let caution = if is_safe_stop(plan, step) { "" } else { "  no safe stop after it" };
        page.line(2, PLAIN, &format!("{:18}  {operations:>10}  {time:>6}{caution}", step.name));
    }
}

fn timer(plan: &Plan, limits: &Limits) -> Option<String> {
    let is_edit = |change: &Change| matches!(change, Change::EditFile { .. } | Change::EditUnseenFile { .. });
    let all = plan.steps.iter().flat_map(|step| waves(step, limits));
    let largest = all
        .filter(|wave| wave.iter().any(|operation| operation.changes().any(is_edit)))
        .map(|wave| wave.len())
        .max()?;
    let [least, most] = [1, largest].map(|wave| duration(limits.revert_after(wave)));
    let rest = if least == most { String::new() } else { format!(", or {most} in the largest wave") };
    Some(format!("A host reverts an edit by itself unless the run confirms it within {least}{rest}."))
}

/// What holds for the run as a whole.
pub fn remarks(plan: &Plan, limits: &Limits) -> Vec<String> {
    let records = match plan.ends_migration() {
        true => {
            "At its end, the run deletes the Lease kube-system/ccmctl and the ConfigMap kube-system/ccmctl-migration."
        }
        false if !plan.purpose.is_recorded() => "The run holds the Lease kube-system/ccmctl.",
        false => {
            "The run holds the Lease kube-system/ccmctl, and keeps its baseline and progress in the \
             ConfigMap kube-system/ccmctl-migration."
        }
    };
    let operation = "An operation is one target's changes, which are done whole or undone.".into();

    plan.notes.iter().cloned().chain([operation]).chain(timer(plan, limits)).chain([records.into()]).collect()
}

fn heading(plan: &Plan, limits: &Limits) -> Page {
    let mut page = Page::new();
    page.wrapped(0, BOLD, &format!("{}: {}", title(plan), size(plan, limits)));
    page.gap();
    impact::show(&mut page, plan, limits);
    page.gap();
    page
}

/// For the confirmation, as the plan's first lines have long scrolled away by then.
pub fn recap(plan: &Plan, limits: &Limits) -> String {
    heading(plan, limits).finish()
}

/// The impact and the steps.
pub fn summary(plan: &Plan, limits: &Limits) -> String {
    let mut page = heading(plan, limits);
    overview(&mut page, plan, limits);
    page.finish()
}

pub fn text(plan: &Plan, limits: &Limits) -> String {
    let mut page = heading(plan, limits);
    overview(&mut page, plan, limits);
    page.gap();
    remarks(plan, limits).iter().for_each(|remark| page.wrapped(0, PLAIN, remark));
    if !plan.spec.waivers.is_empty() {
        page.gap();
        let waivers: Vec<_> = plan.spec.waivers.iter().map(ToString::to_string).collect();
        page.labelled(0, YELLOW, "waivers", &waivers.join(", "));
    }
    findings(&mut page, &plan.findings);
    unknowns(&mut page, &plan.unseen);
    if !plan.is_exact() {
        page.gap();
        let advice = "Host files were not seen, so their diffs show only flags. --host-access ssh gives exact diffs, and checks every host.";
        page.wrapped(0, YELLOW, advice);
    }
    for (index, step) in plan.steps.iter().enumerate() {
        page.gap();
        page.line(0, CYAN.bold(), &format!("{}. {}", index + 1, step.name));
        page.wrapped(3, PLAIN, &format!("{}.", step.summary));
        operations(&mut page, &step.operations);
        for note in &step.notes {
            page.labelled(5, YELLOW, "for you", note);
        }
    }
    for (index, object) in new_objects(plan).iter().enumerate() {
        page.gap();
        if index == 0 {
            page.line(0, CYAN.bold(), "New objects, in full");
            page.gap();
        }
        diff::coloured(&mut page, 3, object);
    }
    page.finish()
}

/// Its text comes at the end of the plan, after all changes to what exists.
fn is_creation(change: &Change) -> bool {
    matches!(change, Change::PutObject { before: None, .. })
}

/// Empty for a change that has no text, or that creates an object.
pub fn diff_in_step(change: &Change) -> String {
    if is_creation(change) { String::new() } else { diff::plain(change) }
}

/// A task without the text of the objects that it asks for.
pub fn task_in_step(task: &Task) -> Task {
    let (new, edits): (Vec<_>, Vec<_>) = task.edits.iter().cloned().partition(|edit| edit.before.is_empty());
    let names: Vec<_> = new.iter().map(|edit| edit.name.as_str()).collect();
    let what =
        if new.is_empty() { task.what.clone() } else { format!("{}. These are new: {}", task.what, names.join(", ")) };
    Task { what, edits, ..task.clone() }
}

/// Each as a diff, once.
pub fn new_objects(plan: &Plan) -> Vec<String> {
    let diffs = plan.operations().flat_map(|operation| {
        let asked =
            operation.task.iter().flat_map(|task| &task.edits).filter(|edit: &&ShownEdit| edit.before.is_empty());
        asked.map(diff::of_edit).chain(operation.changes().filter(|change| is_creation(change)).map(diff::plain))
    });
    distinct(diffs)
}

pub fn operations_text(list: &[Operation]) -> String {
    let mut page = Page::new();
    operations(&mut page, list);
    page.finish()
}

/// Operations that read the same are shown once.
fn operations(page: &mut Page, operations: &[Operation]) {
    for Group { targets, body, is_general } in dedup::groups(operations, body) {
        page.gap();
        if targets.len() > 1 {
            page.line(3, BOLD, &format!("each of {}:", targets.len()));
        }
        listed(&targets).iter().for_each(|target| page.line(3, BOLD, target));
        if is_general {
            page.labelled(5, DIM, "names", dedup::LEGEND);
        }
        page.append(&body);
    }
}

fn body(operation: &Operation) -> String {
    let mut page = Page::new();
    operation.task.iter().for_each(|task| super::task::show(&mut page, 5, &task_in_step(task)));
    operation.preconditions.iter().for_each(|gate| page.labelled(5, DIM, "needs", &gate.to_string()));
    for stage in operation.stages.iter().chain(&operation.afterwards) {
        for change in &stage.changes {
            page.labelled(5, DIM, "change", &change.to_string());
            diff::coloured(&mut page, 7, &diff_in_step(change));
        }
        let mut gates: Vec<_> = stage.gates.iter().map(ToString::to_string).collect();
        gates.dedup();
        gates.iter().for_each(|gate| page.labelled(5, DIM, "gate", gate));
    }
    operation.side_effects.iter().for_each(|effect| page.labelled(5, YELLOW, "expect", &effect.to_string()));
    let undo: Vec<_> = operation.undo.iter().flat_map(phrases).collect();
    if !undo.is_empty() {
        page.labelled(5, DIM, "undo", &undo.join("; "));
    }
    operation.irreversible.iter().take(10).for_each(|loss| page.labelled(5, RED, "no undo", loss));
    if operation.irreversible.len() > 10 {
        page.labelled(5, RED, "no undo", &format!("and {} more; see -o json", operation.irreversible.len() - 10));
    }
    page.finish()
}

pub fn phrases(stage: &Stage) -> impl Iterator<Item = String> {
    stage.changes.iter().map(ToString::to_string).chain(stage.gates.iter().map(|gate| format!("wait until {gate}")))
}
