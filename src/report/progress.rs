//! Progress, drawn from events on standard error: bars on a terminal, timestamped lines otherwise.

use std::cell::RefCell;
use std::io::{IsTerminal, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use jiff::Timestamp;

use super::Page;
use super::inert::inert;
use crate::model::{Event, OperationId};

pub struct Progress {
    /// False for operations that are no part of a migration.
    names_steps: bool,
    verbose: bool,
    bar: RefCell<Option<ProgressBar>>,
}

impl Progress {
    pub fn new(names_steps: bool, verbose: bool) -> Self {
        Self { names_steps, verbose, bar: RefCell::default() }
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
            Event::Waiting { unit: operation, gate, seen } => of(
                operation,
                &format!("waiting: {seen}{}", if self.verbose { format!(" (gate: {gate})") } else { String::new() }),
            ),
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
            let template = "{prefix:22.bold} [{bar:12.green}] {pos}/{len} {elapsed:>3} {wide_msg}";
            let style = ProgressStyle::with_template(template)
                .unwrap_or_else(|_| ProgressStyle::default_bar())
                .progress_chars("=> ");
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
            // A narrow terminal has room for what happens, or for where, but not for both.
            Event::Changing { change: what, .. } | Event::Waiting { seen: what, .. } => bar.set_message(inert(what)),
            _ => {}
        }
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
