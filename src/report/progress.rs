//! Progress, drawn from events on standard error: bars on a terminal, timestamped lines otherwise.

use std::cell::RefCell;
use std::io::{IsTerminal, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use jiff::Timestamp;

use super::Page;
use super::inert::inert;
use super::page::PLAIN;
use crate::model::{Event, OperationId};

/// Lines of a label and its text.
type Activity = Vec<(&'static str, String)>;

pub struct Progress {
    /// False for operations that are no part of a migration.
    names_steps: bool,
    verbose: bool,
    bar: RefCell<Option<ProgressBar>>,
    /// By target, what each running operation does or waits for. The oldest comes first.
    activities: RefCell<Vec<(String, Activity)>>,
}

impl Progress {
    pub fn new(names_steps: bool, verbose: bool) -> Self {
        Self { names_steps, verbose, bar: RefCell::default(), activities: RefCell::default() }
    }

    pub fn show(&self, event: &Event) {
        if let Event::Asking { task, .. } = event {
            let mut page = Page::new();
            super::task::show(&mut page, 0, task);
            let print = || drop(write!(anstream::stderr(), "\n{}", page.finish()));
            return match self.bar.borrow().as_ref() {
                Some(bar) => bar.suspend(print),
                None => print(),
            };
        }
        let is_before_any_step = self.bar.borrow().is_none() && matches!(event, Event::Notice { .. });
        if std::io::stderr().is_terminal() && !self.verbose && !is_before_any_step {
            self.draw(event);
        } else if let Some(line) = self.line(event) {
            // A closed pipe must not end a migration half-way.
            let _ = writeln!(std::io::stderr(), "{} {line}", Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ"));
        }
    }

    fn line(&self, event: &Event) -> Option<String> {
        let of = |operation: &OperationId, what: &str| Some(format!("{}: {what}", operation.target));
        let line = match event {
            Event::Notice { message } => Some(message.clone()),
            Event::StepStarted { step, number, steps, .. } => {
                self.names_steps.then(|| format!("step {number}/{steps} {step}"))
            }
            Event::StepDone { step } => self.names_steps.then(|| format!("step {step} is done")),
            Event::Asking { .. } => None,
            Event::Changing { unit: operation, change } => of(operation, change),
            Event::Waiting { unit: operation, gate, seen } => {
                of(operation, &format!("waiting: {seen} (expected: {gate})"))
            }
            Event::GatePassed { unit: operation, gate } => of(operation, &format!("passed: {gate}")),
            Event::UnitDone { unit: operation } => of(operation, "done"),
            Event::UnitSkipped { unit: operation } => of(operation, "skipped: its Node has left the cluster"),
            Event::UnitFailed { unit: operation, seen } => of(operation, &format!("FAILED: {seen}")),
            Event::Undoing { unit: operation } => of(operation, "undoing"),
            Event::Undone { unit: operation } => of(operation, "undone"),
        };
        line.as_deref().map(inert)
    }

    fn draw(&self, event: &Event) {
        let mut current = self.bar.borrow_mut();
        if let Event::StepStarted { step, number, steps, units: operations } = event {
            let template = "{prefix:22.bold} [{bar:12.green}] {pos}/{len} {elapsed:>3} {msg}";
            let style = ProgressStyle::with_template(template)
                .unwrap_or_else(|_| ProgressStyle::default_bar())
                .progress_chars("=> ");
            self.activities.borrow_mut().clear();
            let prefix = if self.names_steps { format!("{number}/{steps} {step}") } else { "Nodes".into() };
            current
                .insert(ProgressBar::new(*operations as u64).with_style(style).with_prefix(prefix))
                .enable_steady_tick(Duration::from_millis(500));
        }
        let Some(bar) = current.as_ref() else { return };
        match event {
            Event::UnitDone { .. } => bar.inc(1),
            Event::UnitSkipped { .. } => {
                bar.println(self.line(event).unwrap_or_default());
                bar.inc(1)
            }
            Event::StepDone { .. } => bar.finish_with_message("done"),
            Event::Notice { .. } | Event::UnitFailed { .. } | Event::Undone { .. } => {
                bar.println(self.line(event).unwrap_or_default())
            }
            _ => {}
        }
        if !bar.is_finished() {
            self.note(event);
            bar.set_message(self.activity());
        }
    }

    fn note(&self, event: &Event) {
        let (operation, activity) = match event {
            Event::Changing { unit, change } => (unit, Some(vec![("doing", change.clone())])),
            Event::Waiting { unit, gate, seen } => {
                (unit, Some(vec![("expected", gate.clone()), ("so far", seen.clone())]))
            }
            Event::GatePassed { unit, .. }
            | Event::UnitDone { unit }
            | Event::UnitSkipped { unit }
            | Event::UnitFailed { unit, .. }
            | Event::Undone { unit } => (unit, None),
            _ => return,
        };
        let mut activities = self.activities.borrow_mut();
        match (activities.iter().position(|(target, _)| *target == operation.target), activity) {
            (Some(at), Some(activity)) => activities[at].1 = activity,
            (Some(at), None) => drop(activities.remove(at)),
            (None, activity) => activities.extend(activity.map(|activity| (operation.target.clone(), activity))),
        }
    }

    /// The lines below the bar: the operation that has waited longest, and for what.
    fn activity(&self) -> String {
        let activities = self.activities.borrow();
        let Some((target, lines)) = activities.first() else { return String::new() };
        let others = if activities.len() > 1 { format!(", and {} more", activities.len() - 1) } else { String::new() };
        let mut page = Page::new();
        page.wrapped(2, PLAIN, &format!("{target}{others}"));
        lines.iter().for_each(|(label, text)| page.labelled(4, PLAIN, label, text));
        format!("\n{}", page.finish().trim_end())
    }

    /// Leaves the terminal to whatever is printed next.
    pub fn end(&self) {
        if let Some(bar) = self.bar.take() {
            if !bar.is_finished() {
                bar.abandon_with_message("stopped");
            }
            let _ = writeln!(std::io::stderr());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.end();
    }
}
