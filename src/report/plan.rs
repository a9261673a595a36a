//! The dry run.

use super::page::{BOLD, CYAN, DIM, PLAIN, Page, RED, YELLOW, counted, grouped, some_of};
use super::{diff, findings, unknowns};
use crate::model::{Change, Plan, Stage, Unit};

pub fn text(plan: &Plan) -> String {
    let mut page = Page::new();
    let context = plan.cluster.context.as_deref().unwrap_or("the files given");
    page.wrapped(
        0,
        BOLD,
        &format!(
            "Plan for {context}: {}, {}",
            counted(plan.steps.len(), "step"),
            counted(plan.units().count(), "unit")
        ),
    );
    for (index, step) in plan.steps.iter().enumerate() {
        page.gap();
        page.line(0, CYAN.bold(), &format!("{}. {}", index + 1, step.name));
        page.wrapped(3, PLAIN, &format!("{}.", step.summary));
        units(&mut page, &step.units);
        for note in &step.notes {
            page.labelled(5, YELLOW, "for you", note);
        }
    }
    if !plan.waivers.is_empty() {
        page.gap();
        page.labelled(
            0,
            YELLOW,
            "waivers",
            &plan.waivers.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "),
        );
    }
    findings(&mut page, &plan.findings);
    unknowns(&mut page, &plan.unseen);
    if plan.units().flat_map(Unit::changes).any(|change| matches!(change, Change::EditUnseenFile { .. })) {
        page.gap();
        page.wrapped(0, YELLOW, "Host files were not seen, so their diffs show only flags. --host-access ssh gives exact diffs, and checks every host.");
    }
    page.finish()
}

pub fn units_text(list: &[Unit]) -> String {
    let mut page = Page::new();
    units(&mut page, list);
    page.finish()
}

/// Units that read the same are shown once.
fn units(page: &mut Page, units: &[Unit]) {
    for (body, targets) in grouped(units.iter().map(|unit| (body(unit), &unit.target))) {
        page.gap();
        let each = if targets.len() > 1 { format!("each of {}: ", targets.len()) } else { String::new() };
        page.wrapped(3, BOLD, &format!("{each}{}", some_of(&targets)));
        page.append(&body);
    }
}

fn body(unit: &Unit) -> String {
    let mut page = Page::new();
    unit.preconditions.iter().for_each(|gate| page.labelled(5, DIM, "needs", &gate.to_string()));
    for stage in &unit.stages {
        for change in &stage.changes {
            page.labelled(5, DIM, "change", &change.to_string());
            diff::unified(&mut page, 7, change);
        }
        stage.gates.iter().for_each(|gate| page.labelled(5, DIM, "gate", &gate.to_string()));
    }
    unit.side_effects.iter().for_each(|effect| page.labelled(5, YELLOW, "expect", &effect.to_string()));
    let undo: Vec<_> = unit.undo.iter().flat_map(phrases).collect();
    if !undo.is_empty() {
        page.labelled(5, DIM, "undo", &undo.join("; "));
    }
    unit.irreversible.iter().for_each(|loss| page.labelled(5, RED, "no undo", &format!("cannot be undone: {loss}")));
    page.finish()
}

fn phrases(stage: &Stage) -> impl Iterator<Item = String> {
    stage.changes.iter().map(ToString::to_string).chain(stage.gates.iter().map(|gate| format!("wait until {gate}")))
}
