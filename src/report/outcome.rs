//! How a command ended.

use std::time::Duration;

use super::command::Again;
use super::findings;
use super::page::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED, YELLOW, duration, some_of};
use crate::audit::verify::{Check, Outcome};
use crate::model::{
    Change, Failure, Finding, Host, OperationError, Pause, PendingUpdate, Plan, Purpose, StepName, Stop,
};
use crate::provider::{Fate, KeyFate};

const UNMANAGED: &str = "nothing may be managing load balancers. They keep carrying traffic.";

const LIFECYCLE_GAP: &str = "This is no safe stop: until the step lifecycle, a machine that is gone keeps its Node, \
                             and its StatefulSet pods are not replaced. `ccmctl migrate` goes on from here.";

pub fn failure(failure: &Failure) -> String {
    let mut page = Page::new();
    page.hanging(0, RED.bold(), "error: ", PLAIN, &failure.message);
    failure.details.iter().take(10).for_each(|detail| page.hanging(2, DIM, "- ", PLAIN, detail));
    if failure.details.len() > 10 {
        page.wrapped(2, PLAIN, &format!("and {} more", failure.details.len() - 10));
    }
    failure.hints.iter().for_each(|hint| page.hanging(0, CYAN, "hint: ", PLAIN, hint));
    page.finish()
}

fn operation_error(page: &mut Page, heading: &str, error: &OperationError) {
    page.gap();
    page.wrapped(0, RED.bold(), &format!("{heading}: {}", error.unit.target));
    page.labelled(2, DIM, "expected", &error.expected);
    page.labelled(2, DIM, "saw", &error.seen);
    error.log.iter().for_each(|line| page.labelled(2, DIM, "log", line));
}

fn pause(pause: &Pause, plan: &Plan, again: &Again) -> String {
    let mut page = Page::new();
    let time = |seconds: &u64| duration(Duration::from_secs(*seconds));
    let (heading, next) = match pause {
        Pause::Interrupted { before } => {
            (format!("Interrupted before {}, {}.", before.step, before.target), Some(before.step))
        }
        Pause::WindowClosing { before, seconds_needed, seconds_left } => {
            let (needed, left) = (time(seconds_needed), time(seconds_left));
            let why = format!("doing and undoing it could take {needed}, and {left} of the window are left");
            (format!("Stopped before {}, {}: {why}.", before.step, before.target), Some(before.step))
        }
        Pause::Waiting { before } => {
            (format!("Waiting for you in {}, {}.", before.step, before.target), Some(before.step))
        }
        Pause::LockLost { cause } => (format!("Stopped at once: {cause}."), None),
    };
    page.gap();
    page.wrapped(0, YELLOW.bold(), &heading);
    let is_waiting = matches!(pause, Pause::Waiting { .. });
    if next == Some(StepName::Handover) && is_waiting {
        page.labelled(0, YELLOW, "beware", &format!("Until the handover is done, {UNMANAGED}"));
    } else if next.is_some_and(StepName::is_in_handover) && !is_waiting {
        page.labelled(0, YELLOW, "beware", &format!("If an earlier run stopped in the handover, {UNMANAGED}"));
    }
    if next.is_some_and(|step| plan.has_lifecycle_gap && (StepName::Kubelets..=StepName::Lifecycle).contains(&step)) {
        page.labelled(0, YELLOW, "beware", LIFECYCLE_GAP);
    }
    match next {
        Some(_) if is_waiting => {
            run_again(&mut page, "Do what is asked above. This then checks it, and goes on:", again)
        }
        Some(_) => run_again(&mut page, "This goes on from here:", again),
        None => page.labelled(
            0,
            CYAN,
            "next",
            "Another run took the lock, and `ccmctl status` shows it. It will check this run's unconfirmed edits; if \
             it does not, each host reverts them.",
        ),
    }
    page.finish()
}

fn run_again(page: &mut Page, advice: &str, again: &Again) {
    page.labelled(0, CYAN, "next", advice);
    page.line(10, BOLD, &again.command);
    if !again.withheld.is_empty() {
        page.wrapped(10, PLAIN, &format!("Add your {} again.", again.withheld.join(" and ")));
    }
}

pub fn stop(stop: &Stop, plan: &Plan, again: &Again) -> String {
    let command = plan.purpose.command();
    if let Some(paused) = &stop.pause {
        return pause(paused, plan, again);
    }
    let mut page = Page::new();
    let step = stop
        .failed
        .first()
        .map(|failed| failed.unit.step)
        .filter(|_| ["migrate", "rollback", "upgrade", "eject"].contains(&command));
    let heading = step.map_or("Stopped".into(), |step| format!("Stopped in {step}"));
    stop.failed.iter().for_each(|failed| operation_error(&mut page, &heading, failed));
    let undone: Vec<_> = stop.undone.iter().map(|operation| &operation.target).collect();
    if !undone.is_empty() {
        page.labelled(2, DIM, "undone", &some_of(&undone));
    } else if stop.undo_failed.is_empty() {
        page.labelled(2, DIM, "undone", "nothing, as there was nothing to go back to");
    }
    stop.undo_failed.iter().for_each(|failed| operation_error(&mut page, "Could not undo", failed));
    page.gap();
    let edits_hosts = matches!(
        step,
        Some(
            StepName::CloudFlags
                | StepName::Storage
                | StepName::ControllerManager
                | StepName::Kubelets
                | StepName::Apiserver
        )
    );
    if !stop.undo_failed.is_empty() && edits_hosts {
        let timer = format!(
            "A host with an unconfirmed edit restores the old files by itself, from {}, when its timer fires.",
            Host::BACKUP_FOLDER
        );
        page.labelled(0, YELLOW, "beware", &timer);
    }
    // An earlier run may have switched a kube-controller-manager, which this run then could not take back.
    if step.is_some_and(StepName::is_in_handover) {
        let gap =
            format!("Unless `ccmctl status` shows who runs each controller, {UNMANAGED} No timer puts that right.");
        page.labelled(0, YELLOW, "beware", &gap);
    }
    if step == Some(StepName::ProveNodes) && command == "migrate" {
        page.labelled(
            0,
            CYAN,
            "hint",
            "No host was touched. To give the CCM another config, run `ccmctl rollback`, then pass the corrected file \
             with --cloud-config.",
        );
    }
    if step == Some(StepName::CsiDriver) && command == "migrate" {
        let hint = "This step drains no Node. A driver that ccmctl has installed stays, and the next run writes its \
                    objects again: correct its cloud permissions (`ccmctl generate permissions`), or pass \
                    --cloud-config or --csi-image.";
        page.labelled(0, CYAN, "hint", hint);
    }
    if step == Some(StepName::Kubelets) && command == "rollback" {
        page.labelled(
            0,
            CYAN,
            "hint",
            "A worker that stays not Ready can be left as it is with --allow node-not-ready:NAME.",
        );
    }
    if stop.failed.iter().any(|failed| failed.seen.contains("service/")) && step.is_some() {
        let hint = "A load balancer that you give up on can be excused with --allow load-balancer:NAMESPACE/NAME; \
                    with --plan, save the plan again with that.";
        page.labelled(0, CYAN, "hint", hint);
    }
    run_again(&mut page, "Put the cause right, then run this. It plans only what is left:", again);
    match plan.purpose {
        Purpose::Migrate => page.labelled(0, CYAN, "or", "Go back with `ccmctl rollback`."),
        Purpose::Rollback => page.labelled(0, CYAN, "or", "Go forward with `ccmctl migrate`."),
        Purpose::Upgrade if !stop.undo_failed.is_empty() || step == Some(StepName::Commit) => page.labelled(
            0,
            CYAN,
            "or",
            "`ccmctl upgrade` alone goes back to what was last proven. Until then the CCM may lack a controller.",
        ),
        Purpose::Upgrade
            if plan.changes().any(|change| *change == Change::DeleteObject { object: PendingUpdate::record() })
                && step == Some(StepName::UpdateCcm) =>
        {
            page.labelled(
                0,
                CYAN,
                "or",
                "ccmctl cannot undo your change of the CCM. Take it back yourself; `ccmctl upgrade` alone then proves \
                 the CCM.",
            )
        }
        Purpose::Eject if step == Some(StepName::Helm) => page.labelled(
            0,
            CYAN,
            "hint",
            "To correct the chart's CCM, give `helm upgrade` the output of `ccmctl generate helm-values`. ccmctl's \
             own CCM is kept until then.",
        ),
        _ => {}
    }
    page.finish()
}

pub fn finished(plan: &Plan) -> String {
    let mut page = Page::new();
    let verdict = match (plan.purpose, plan.limit.filter(|step| *step != StepName::Finish)) {
        (Purpose::Migrate, Some(step)) if plan.is_in_lifecycle_gap(step) => {
            format!("Done up to {step}. {LIFECYCLE_GAP}")
        }
        (Purpose::Rollback, Some(step)) if plan.is_in_lifecycle_gap(step) => {
            format!("Rolled back to {step}. {LIFECYCLE_GAP}")
        }
        (Purpose::Migrate, Some(step)) => {
            format!("Done up to {step}, which is a safe stop. `ccmctl migrate` goes on from here.")
        }
        (Purpose::Migrate, None) if plan.spec.choices.keep_in_tree_volumes => {
            "Stopped at the halfway state, which is safe.".into()
        }
        (Purpose::Migrate, None) => "Migrated. `ccmctl verify` checks it again, `ccmctl report` writes its record, \
                                     and `ccmctl rollback` takes it back."
            .into(),
        (Purpose::Rollback, Some(step)) => format!("Rolled back to {step}, which is a safe stop."),
        (Purpose::Rollback, None) => "Rolled back.".into(),
        (Purpose::Taint | Purpose::Untaint | Purpose::Probe, _) => "Done.".into(),
        (Purpose::Upgrade, _) => match (plan.spec.upgrade, plan.steps.iter().any(|step| step.name.is_all_or_nothing()))
        {
            (Some(minor), _) => format!("The CCM is proven on Kubernetes {minor}."),
            (None, true) => "The update is proven.".into(),
            (None, false) => "No update is left unproven. What runs now is what was last proven.".into(),
        },
        (Purpose::Eject, _) => "The chart's CCM is proven, and ccmctl's own is gone.".into(),
        (Purpose::Cleanup, _) => "Cleaned up. This migration can no longer be rolled back.".into(),
    };
    let is_safe = !plan.limit.is_some_and(|step| plan.is_in_lifecycle_gap(step));
    page.wrapped(0, if is_safe { GREEN } else { YELLOW }.bold(), &verdict);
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
            Fate::Renamed(name) => page.labelled(0, DIM, "renamed", &format!("{key}: now {name}")),
            Fate::Moved(place) => page.labelled(0, YELLOW, "moved", &format!("{key}: to {place}")),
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
