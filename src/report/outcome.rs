//! How a command ended.

use super::findings;
use super::page::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED, YELLOW, some_of};
use crate::audit::verify::{Check, Outcome};
use crate::model::{Failure, Finding, Host, Plan, Setback, StepName, Stop};
use crate::provider::{Fate, KeyFate};

pub fn failure(failure: &Failure) -> String {
    let mut page = Page::new();
    page.hanging(0, RED.bold(), "error: ", PLAIN, &failure.message);
    failure.hints.iter().for_each(|hint| page.hanging(0, CYAN, "hint: ", PLAIN, hint));
    page.finish()
}

fn setback(page: &mut Page, heading: &str, setback: &Setback) {
    page.gap();
    page.wrapped(0, RED.bold(), &format!("{heading}: {}", setback.unit.target));
    page.labelled(2, DIM, "expected", &setback.expected);
    page.labelled(2, DIM, "saw", &setback.seen);
    setback.log.iter().for_each(|line| page.labelled(2, DIM, "log", line));
}

/// `command` is the one that was run: `migrate`, `taint` or `untaint`.
pub fn stop(stop: &Stop, command: &str) -> String {
    let mut page = Page::new();
    let step = stop.failed.first().map(|failed| failed.unit.step).filter(|_| command == "migrate");
    let heading = step.map_or("Stopped".into(), |step| format!("Stopped in {step}"));
    stop.failed.iter().for_each(|failed| setback(&mut page, &heading, failed));
    let undone: Vec<_> = stop.undone.iter().map(|unit| &unit.target).collect();
    if !undone.is_empty() {
        page.labelled(2, DIM, "undone", &some_of(&undone));
    } else if stop.undo_failed.is_empty() {
        page.labelled(2, DIM, "undone", "nothing, as this unit had changed nothing");
    }
    stop.undo_failed.iter().for_each(|failed| setback(&mut page, "Could not undo", failed));
    page.gap();
    if !stop.undo_failed.is_empty() && step.is_some() {
        page.labelled(
            0,
            YELLOW,
            "beware",
            &format!("That unit may be half done. The old files are in {} on its host.", Host::BACKUP_FOLDER),
        );
    }
    // An earlier run may have switched a kube-controller-manager, which this run then could not take back.
    if step.is_some_and(StepName::is_in_handover) {
        page.labelled(0, YELLOW, "beware", "Unless `ccmctl audit` shows every kube-controller-manager in-tree, nothing may be managing load balancers. They keep carrying traffic.");
    }
    if step == Some(StepName::ProveNodes) {
        page.labelled(0, CYAN, "hint", "No host was touched. To give the CCM another config, delete its DaemonSet and pass the corrected file with --cloud-config.");
    }
    page.labelled(
        0,
        CYAN,
        "next",
        &format!("Put the cause right, then run `ccmctl {command}` again: it plans only what is left."),
    );
    page.finish()
}

pub fn finished(plan: &Plan) -> String {
    let mut page = Page::new();
    match plan.steps.last() {
        Some(last) if last.name != StepName::Finish => page.wrapped(
            0,
            GREEN.bold(),
            &format!("Done up to {}, which is a safe stop. `ccmctl migrate` goes on from here.", last.name),
        ),
        _ => page.wrapped(0, GREEN.bold(), "Migrated. `ccmctl verify` checks it again at any time."),
    }
    plan.steps.iter().flat_map(|step| &step.notes).for_each(|note| page.labelled(0, YELLOW, "for you", note));
    page.finish()
}

pub fn checks(checks: &[Check]) -> String {
    let mut page = Page::new();
    for check in checks {
        let (style, label) = match check.outcome {
            Outcome::Passed => (GREEN, "passed"),
            Outcome::Failed => (RED.bold(), "failed"),
            Outcome::Unknown => (YELLOW, "unknown"),
            Outcome::Skipped => (DIM, "skipped"),
        };
        page.labelled(0, style, label, check.check);
        check.details.iter().take(10).for_each(|detail| page.wrapped(12, PLAIN, detail));
        if check.details.len() > 10 {
            page.wrapped(12, PLAIN, &format!("and {} more; see -o json", check.details.len() - 10));
        }
    }
    page.finish()
}

/// An account of every key, without any value.
pub fn conversion(keys: &[KeyFate], found: &[Finding], notes: &[String]) -> String {
    let mut page = Page::new();
    let kept: Vec<_> = keys.iter().filter(|key| key.fate == Fate::Kept).map(|key| key.key.as_str()).collect();
    if !kept.is_empty() {
        page.labelled(0, DIM, "kept", &kept.join(", "));
    }
    for KeyFate { key, fate, .. } in keys {
        match fate {
            Fate::Kept | Fate::Unknown => {}
            Fate::Changed(reason) => page.labelled(0, YELLOW, "changed", &format!("{key}: {reason}")),
            Fate::Added(reason) => page.labelled(0, GREEN, "added", &format!("{key}: {reason}")),
            Fate::Dropped(reason) => page.labelled(0, RED, "dropped", &format!("{key}: {reason}")),
        }
    }
    findings(&mut page, found);
    for note in notes {
        page.gap();
        page.labelled(0, BOLD, "note", note);
    }
    page.finish()
}
