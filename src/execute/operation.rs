//! One operation's way through its stages, forwards or back.

use std::cell::RefCell;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::changes::hosts::is_in_place;
use super::context::{ChangeError, Context, Scope};
use super::departures::has_left;
use super::diagnosis::{diagnose, scrub_known};
use super::gates::{self, Unmet, WaitState, note_state};
use super::{Executor, POLL, POLLED_WAVE, changes};
use crate::model::{Change, Event, Gate, Kind, Operation, OperationError, OperationId, Purpose, Stage};
use crate::state::Record;
use crate::state::lock::LockError;

/// For how long a change is tried again through an outage.
const PATIENCE: Duration = Duration::from_secs(120);
const LONGEST_PAUSE_POLLS: usize = 10;

pub struct OperationRun<'a> {
    pub id: OperationId,
    pub context: Context<'a>,
    /// The changes that were, or may have been, made.
    attempted: RefCell<Vec<&'a Change>>,
}

impl<'a> OperationRun<'a> {
    pub fn new(executor: &'a Executor<'a>, scope: Scope<'a>, operation: &'a Operation) -> Self {
        let id = scope.step.id_of(Some(operation));
        let (cluster, hosts, state) = (executor.cluster, executor.hosts, RefCell::default());
        Self {
            id,
            context: Context { cluster, hosts, executor, scope, operation, state },
            attempted: RefCell::default(),
        }
    }

    pub async fn forward(&self) -> Result<(), OperationError> {
        let result = async {
            self.pass(&self.context.operation.preconditions).await?;
            self.retry("the state before the change can be read", self.patience(None), || async {
                self.adopt_edits().await.and(note_state(&self.context).await)
            })
            .await?;
            self.run(&self.context.operation.stages, true).await?;
            self.run(&self.context.operation.afterwards, true)
                .await
                .inspect_err(|_| self.attempted.borrow_mut().clear())?;
            self.write_down(Record::UnitDone { unit: self.id.clone() })
        };
        match result.await {
            Ok(()) => self.emit(Event::UnitDone { unit: self.id.clone() }),
            Err(error) => self.fail(error).await?,
        }
        Ok(())
    }

    /// It is no failure after all if the operation's worker has left the cluster.
    pub async fn fail(&self, error: OperationError) -> Result<(), OperationError> {
        if has_left(&self.context).await {
            self.emit(Event::UnitSkipped { unit: self.id.clone() });
            return Ok(());
        }
        self.emit(Event::UnitFailed { unit: self.id.clone(), seen: error.seen.clone() });
        // The operator must hear of the first failure, not of one in recording it.
        let _ = self.write_down(Record::UnitFailed { setback: error.clone() });
        Err(error)
    }

    /// What an earlier run has left in place is this one's to undo, even if it fails before it gets that far.
    async fn adopt_edits(&self) -> Result<(), ChangeError> {
        for change in self.context.operation.changes() {
            if let Change::EditFile { host, path, rewrite, .. } = change
                && is_in_place(self.context.hosts, host, path, rewrite).await?
            {
                self.context.state.borrow_mut().found_edit_in_place = true;
                self.attempted.borrow_mut().push(change);
            }
        }
        Ok(())
    }

    /// A rollback's operation with no undo has nothing better to go back to.
    pub fn needs_undo(&self) -> bool {
        !self.attempted.borrow().is_empty()
            && (self.context.scope.purpose == Purpose::Migrate || !self.context.operation.undo.is_empty())
    }

    pub async fn backward(&self) -> Result<(), OperationError> {
        self.emit(Event::Undoing { unit: self.id.clone() });
        if self.context.operation.undo.is_empty() {
            return Err(self.error("it is undone", "this run has no undo for it"));
        }
        self.run(&self.context.operation.undo, false).await?;
        let _ = self.write_down(Record::UnitUndone { unit: self.id.clone() });
        self.emit(Event::Undone { unit: self.id.clone() });
        Ok(())
    }

    async fn run(&self, stages: &'a [Stage], forward: bool) -> Result<(), OperationError> {
        for stage in stages {
            for change in stage.changes.iter().filter(|change| forward || self.needs_undoing(change)) {
                let recorded =
                    self.write_down(Record::Intent { unit: self.id.clone(), change: Box::new(change.clone()) });
                // A full disk under the journal stops a change, but never the undoing of one.
                if forward {
                    recorded?;
                }
                self.emit(Event::Changing { unit: self.id.clone(), change: change.to_string() });
                self.retry(&format!("to {change}"), self.patience(Some(change)), || self.attempt(change, forward))
                    .await?;
            }
            self.pass(stage.gates.iter().filter(|gate| forward || self.needs_proving(gate))).await?;
            // What the operator's check finds wrong may be the very reason for an undo.
            if forward && !stage.gates.is_empty() && self.context.executor.supervisor.is_some_and(|one| one.has_check())
            {
                self.pass([&Gate::OperatorCheck]).await?;
            }
        }
        Ok(())
    }

    /// A file that this run never wrote may be someone else's work. A kubelet that it never restarted is healthy,
    /// and a restart would bring in whatever made the run stop.
    fn needs_undoing(&self, undo: &Change) -> bool {
        match undo {
            Change::RestoreFile { path, .. } => {
                self.has_attempted(|change| matches!(change, Change::EditFile { path: edited, .. } if edited == path))
            }
            Change::RedoFile { path, .. } => self.has_attempted(
                |change| matches!(change, Change::RestoreFile { path: restored, .. } if restored == path),
            ),
            Change::RestartKubelet { .. }
            | Change::RestartService { .. }
            | Change::Cordon { .. }
            | Change::Drain { .. } => self.has_restarted(),
            _ => true,
        }
    }

    fn needs_proving(&self, undo: &Gate) -> bool {
        let follows_restart = matches!(
            undo,
            Gate::KubeletConfigured { .. }
                | Gate::KubeletRunning { .. }
                | Gate::VolumesDetached { .. }
                | Gate::CsiMigration { .. }
        );
        !follows_restart || self.has_restarted()
    }

    /// Or the run that left an edit behind may have.
    fn has_restarted(&self) -> bool {
        self.context.state.borrow().found_edit_in_place
            || self
                .has_attempted(|change| matches!(change, Change::RestartKubelet { .. } | Change::RestartService { .. }))
    }

    fn has_attempted(&self, is_it: impl Fn(&Change) -> bool) -> bool {
        self.attempted.borrow().iter().any(|change| is_it(change))
    }

    async fn attempt(&self, change: &'a Change, forward: bool) -> Result<(), ChangeError> {
        if let Some(supervisor) = self.context.executor.supervisor {
            match supervisor.hold_lock().await {
                Err(LockError::Lost(cause)) => return Err(ChangeError::Refused(cause)),
                // With the API down nothing new starts, but an undo must: it may be what brings the API back.
                Err(LockError::Unreachable(cause)) if forward => return Err(ChangeError::Transient(cause)),
                _ => {}
            }
        }
        let result = changes::apply(&self.context, change, forward).await;
        if result.is_err() && self.is_moot(change).await {
            return Ok(());
        }
        if !matches!(result, Err(ChangeError::Refused(_))) {
            self.attempted.borrow_mut().push(change);
        }
        result
    }

    /// A Node that is gone has nothing left to take back. Whether it may be gone is for a gate to say.
    async fn is_moot(&self, change: &Change) -> bool {
        let (Change::Untaint { node }
        | Change::SetLabels { node, .. }
        | Change::Uncordon { node }
        | Change::RestoreNetwork { node }) = change
        else {
            return false;
        };
        self.context.scope.purpose == Purpose::Rollback
            && matches!(self.context.cluster.get(&Kind::Node.named(node)).await, Ok(None))
    }

    fn patience(&self, change: Option<&Change>) -> Duration {
        match change {
            Some(Change::Drain { .. }) => self.context.executor.limits.drain_timeout(),
            _ => self.context.executor.limits.gate_timeout.unwrap_or(PATIENCE),
        }
    }

    async fn retry<F: Future<Output = Result<(), ChangeError>>>(
        &self,
        goal: &str,
        patience: Duration,
        attempt: impl Fn() -> F,
    ) -> Result<(), OperationError> {
        let (started, mut last_cause) = (Instant::now(), String::new());
        loop {
            match attempt().await {
                Ok(()) => return Ok(()),
                Err(ChangeError::Transient(cause)) if started.elapsed() < patience => {
                    self.announce_wait(goal, cause, &mut last_cause);
                }
                Err(ChangeError::Transient(cause) | ChangeError::Failed(cause) | ChangeError::Refused(cause)) => {
                    return Err(self.error(goal, &cause));
                }
            }
            self.pause(self.watched()).await;
        }
    }

    async fn pass(&self, gates: impl IntoIterator<Item = &Gate>) -> Result<(), OperationError> {
        for gate in gates {
            self.await_gate(gate).await?;
            self.emit(Event::GatePassed { unit: self.id.clone(), gate: gate.to_string() });
        }
        Ok(())
    }

    pub async fn await_gate(&self, gate: &Gate) -> Result<(), OperationError> {
        let Err(seen) = self.wait(gate).await else { return Ok(()) };
        Err(OperationError { log: diagnose(&self.context, gate).await, ..self.error(&gate.to_string(), &seen) })
    }

    async fn wait(&self, gate: &Gate) -> Result<(), String> {
        let deadline = self.context.executor.limits.deadline(gate, self.context.scope.wave);
        let (mut wait, mut last_seen) = (WaitState::new(), String::new());
        loop {
            let watched = self.watched();
            match gates::check(&self.context, gate, &mut wait).await {
                Ok(()) => return Ok(()),
                Err(Unmet::Broken(seen)) => return Err(seen),
                Err(Unmet::NotYet(_)) if self.is_given_up(gate) => return Err("it was interrupted".into()),
                Err(Unmet::NotYet(seen)) if wait.progressed.elapsed() >= deadline => {
                    return Err(format!("after {} s, {seen}", deadline.as_secs()));
                }
                Err(Unmet::NotYet(seen)) => self.announce_wait(&gate.to_string(), seen, &mut last_seen),
            }
            self.pause(watched).await;
        }
    }

    /// A probe is not worth waiting for after Ctrl-C. Its removal is, and so is a Node's initialisation.
    fn is_given_up(&self, gate: &Gate) -> bool {
        self.context.scope.purpose == Purpose::Probe
            && matches!(
                gate,
                Gate::VolumeMounted { .. } | Gate::BalancerHasAddress { .. } | Gate::LoadBalancersEnsured { .. }
            )
            && self.context.executor.supervisor.is_some_and(|supervisor| supervisor.is_interrupted())
    }

    /// In a large wave: its Node, and how often that has changed so far.
    fn watched(&self) -> Option<(&str, u64)> {
        let node = self.context.operation.node().filter(|_| self.context.scope.wave > POLLED_WAVE)?;
        Some((node, self.context.scope.watch.changes_of(node)))
    }

    /// The watch only says when to look. A gate never goes by it, as it lags.
    async fn pause(&self, watched: Option<(&str, u64)>) {
        for _ in 0..LONGEST_PAUSE_POLLS {
            sleep(POLL).await;
            if watched.is_none_or(|(node, changes)| self.context.scope.watch.changes_of(node) != changes) {
                return;
            }
        }
    }

    fn announce_wait(&self, goal: &str, seen: String, last_seen: &mut String) {
        if seen != *last_seen {
            self.emit(Event::Waiting {
                unit: self.id.clone(),
                gate: goal.into(),
                seen: scrub_known(self.context.executor.secrets, &seen),
            });
            *last_seen = seen;
        }
    }

    fn write_down(&self, record: Record) -> Result<(), OperationError> {
        self.context
            .executor
            .journal
            .append(record)
            .map_err(|error| self.error("to write the journal", &error.to_string()))
    }

    fn error(&self, expected: &str, seen: &str) -> OperationError {
        OperationError {
            unit: self.id.clone(),
            expected: expected.into(),
            seen: scrub_known(self.context.executor.secrets, seen),
            log: Vec::new(),
        }
    }

    pub fn emit(&self, event: Event) {
        (self.context.executor.events)(event);
    }
}
