//! Makes a plan's changes and waits on its gates. It decides nothing, and has no dry-run branch.

mod ccm_pods;
mod changes;
mod context;
mod departures;
mod diagnosis;
mod gates;
mod node_watch;
mod operation;
mod pace;
mod restarts;
mod task;
mod window;

use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::join_all;
pub use pace::MaxUnavailable;
use tokio::time::Instant;
pub use window::{admits_step, estimate, estimate_operation, least_window, waves};

use self::context::{Scope, StepState};
use self::operation::OperationRun;
use crate::cluster::Cluster;
use crate::host::Hosts;
use crate::model::{Event, Gate, LoadBalancer, Operation, OperationError, Pause, Plan, Secrets, Step, Stop};
use crate::state::Journal;
use crate::state::lock::LockError;

/// How often a condition is looked at. Nothing waits for a fixed time.
const POLL: Duration = Duration::from_millis(500);

/// In a larger wave an operation looks again only when the watch has seen its Node change, or after a long pause.
const POLLED_WAVE: usize = 8;
/// What each further operation of a wave adds to its deadlines. A CCM initialises only a few Nodes a second.
const PER_OPERATION: Duration = Duration::from_millis(500);
const DRAIN_TIMEOUT: Duration = Duration::from_secs(600);
/// Longer than the longest deadline of a gate that follows an edit.
const REVERT_AFTER: Duration = Duration::from_secs(360);

/// What a run answers to, beside its plan.
#[async_trait(?Send)]
pub trait Supervisor {
    /// The cluster lock's epoch, which every host write carries.
    fn epoch(&self) -> u64;

    /// Succeeds if the API server has confirmed, just now, that the run holds the lock.
    async fn hold_lock(&self) -> Result<(), LockError>;

    /// Fails if what the step must prove cannot be recorded.
    async fn step_begins(&self, step: &Step) -> Result<(), String>;

    /// Those that were created after the plan was made, and were healthy as the handover began.
    fn late_balancers(&self) -> Vec<LoadBalancer>;

    /// The operator has asked for a clean stop.
    fn is_interrupted(&self) -> bool;

    fn has_check(&self) -> bool;

    /// The operator's own health check.
    async fn check(&self) -> Result<(), String>;

    /// Audits the cluster afresh, and returns what stands in the way of calling it migrated.
    async fn objections(&self) -> Vec<String>;
}

#[derive(Clone, Debug, Default)]
pub struct Limits {
    pub max_unavailable: MaxUnavailable,
    /// Replaces every gate's own deadline.
    pub gate_timeout: Option<Duration>,
    pub revert_after: Option<Duration>,
    pub window_closes: Option<Instant>,
    pub drain_timeout: Option<Duration>,
    pub api_balancer_delay: Option<Duration>,
    /// For how long to wait for an operator's task.
    pub wait: Duration,
}

fn allowance(wave: usize) -> Duration {
    PER_OPERATION * wave.saturating_sub(1) as u32
}

impl Limits {
    /// `wave` is the number of operations that run together.
    pub fn deadline(&self, gate: &Gate, wave: usize) -> Duration {
        self.gate_timeout.unwrap_or(gate.deadline() + allowance(wave))
    }

    pub fn drain_timeout(&self) -> Duration {
        self.drain_timeout.unwrap_or(DRAIN_TIMEOUT)
    }

    /// How long a host waits for an edit to be confirmed.
    pub fn revert_after(&self, wave: usize) -> Duration {
        let after_gate = self.gate_timeout.unwrap_or_default().saturating_add(Duration::from_secs(60));
        self.revert_after.unwrap_or((REVERT_AFTER + allowance(wave)).max(after_gate))
    }
}

pub struct Executor<'a> {
    pub cluster: &'a dyn Cluster,
    pub hosts: &'a dyn Hosts,
    /// They are not reached through their Nodes.
    pub has_own_logins: bool,
    pub journal: &'a dyn Journal,
    /// None for a run that is no part of a migration, or that cannot reach the API server.
    pub supervisor: Option<&'a dyn Supervisor>,
    pub events: &'a dyn Fn(Event),
    /// The real values of the Secret in the plan.
    pub secrets: &'a Secrets,
    /// The credential plugins in the plan, by their SHA-256.
    pub programs: &'a BTreeMap<String, Vec<u8>>,
    /// Names the backups on the hosts: the migration's ID, or the minor of an upgrade.
    pub migration: String,
    pub limits: Limits,
}

impl Executor<'_> {
    /// Stops at the first operation that fails, and undoes it.
    pub async fn run(&self, plan: &Plan) -> Result<(), Stop> {
        let state: Vec<_> = plan.steps.iter().map(|_| StepState::default()).collect();
        let watch = node_watch::NodeWatch::default();
        let mut since_safe_stop = Vec::new();
        for (index, (step, state)) in plan.steps.iter().zip(&state).enumerate() {
            if !step.name.is_all_or_nothing() {
                since_safe_stop.clear();
            }
            if since_safe_stop.is_empty() && !step.name.is_uninterruptible() {
                self.may_start(step, step.operations.first())?;
                window::admits_step(&plan.steps[index..], &self.limits)?;
            }
            (self.events)(Event::StepStarted {
                step: step.name,
                number: index + 1,
                steps: plan.steps.len(),
                units: step.operations.len(),
            });
            // Once the handover has begun, all is on record, and nothing may stop it here.
            if let Some(supervisor) = self.supervisor
                && let Err(seen) = supervisor.step_begins(step).await
                && since_safe_stop.is_empty()
            {
                let expected = "to record the load balancers in the cluster".into();
                let error =
                    OperationError { unit: step.id_of(step.operations.first()), expected, seen, log: Vec::new() };
                return Err(Stop { failed: vec![error], ..Stop::default() });
            }
            let holds_addresses = step.gates().any(|gate| matches!(gate, Gate::AddressesHeld { .. }));
            let watches = holds_addresses || step.operations.iter().filter_map(Operation::node).count() > POLLED_WAVE;
            if watches {
                watch.start(self.cluster, holds_addresses).await;
            }
            let scope = Scope { step, purpose: plan.purpose, watch: &watch, state, wave: 1 };
            tokio::select! {
                biased;
                result = self.run_step(scope, &mut since_safe_stop) => result?,
                never = watch.follow(self.cluster), if watches => match never {},
            }
            (self.events)(Event::StepDone { step: step.name });
        }
        Ok(())
    }

    /// Asked only where the cluster may be left as it is.
    fn may_start(&self, step: &Step, operation: Option<&Operation>) -> Result<(), Pause> {
        match self.supervisor.is_some_and(Supervisor::is_interrupted) {
            true => Err(Pause::Interrupted { before: step.id_of(operation) }),
            false => Ok(()),
        }
    }

    async fn run_step<'r>(&'r self, scope: Scope<'r>, since_safe_stop: &mut Vec<OperationRun<'r>>) -> Result<(), Stop> {
        let step = scope.step;
        let mut queue = pace::Queue::new(&step.operations, self.limits.max_unavailable);
        let (mut restarts, mut has_canary_passed) = (restarts::Restarts::default(), false);
        while let Some(batch) = queue.next(self.cluster).await {
            if since_safe_stop.is_empty() && !step.name.is_uninterruptible() {
                self.may_start(step, batch.first().copied())?;
                window::admits_wave(step, &batch, &self.limits)?;
            }
            let scope = Scope { wave: batch.len(), ..scope };
            let runs: Vec<_> = batch.into_iter().map(|operation| OperationRun::new(self, scope, operation)).collect();
            for run in &runs {
                run.await_operator().await?;
            }
            let results = join_all(runs.iter().map(OperationRun::forward)).await;
            let (mut stop, mut failed) = (Stop::default(), Vec::new());
            for (run, result) in runs.into_iter().zip(results) {
                match result {
                    // A Node that has passed is as it was, and thousands of undos would hold the CCM's own up.
                    Ok(()) if step.name.is_all_or_nothing() && run.context.operation.node().is_some() => {}
                    Ok(()) if step.name.is_all_or_nothing() => since_safe_stop.push(run),
                    Ok(()) => restarts.add(run),
                    Err(error) => {
                        stop.failed.push(error);
                        failed.push(run);
                    }
                }
            }
            if failed.is_empty() && !restarts.is_empty() {
                // The canary's pods are watched to the end before any other kubelet restarts, and all are
                // before a stop, or any other kind of change.
                let is_last = queue.peek().and_then(restarts::gate).is_none() || self.may_start(step, None).is_err();
                (failed, stop.failed) = restarts.check(!has_canary_passed || is_last).await.into_iter().unzip();
                has_canary_passed = true;
                // A Node that has pods again must not be put back under another volume plugin.
                failed.retain(|_| scope.purpose.undoes_earlier_operations());
            }
            if !stop.failed.is_empty() {
                let earlier = if scope.purpose.undoes_earlier_operations() { since_safe_stop.as_slice() } else { &[] };
                undo(&failed, earlier, &mut stop).await;
                return Err(stop);
            }
        }
        Ok(())
    }
}

/// Undoes the failed operations, and then, newest first, those that cannot stand without them. It goes no further
/// than an undo that fails: giving kube-controller-manager its controllers back is safe only after the CCM's.
async fn undo<'a>(failed: &[OperationRun<'a>], earlier: &[OperationRun<'a>], stop: &mut Stop) {
    let batches = [failed].into_iter().chain(earlier.chunks(1).rev());
    for batch in batches {
        let touched: Vec<_> = batch.iter().filter(|run| run.needs_undo()).collect();
        for (run, result) in touched.iter().zip(join_all(touched.iter().map(|run| run.backward())).await) {
            match result {
                Ok(()) => stop.undone.push(run.id.clone()),
                Err(error) => stop.undo_failed.push(error),
            }
        }
        if !stop.undo_failed.is_empty() {
            return;
        }
    }
}
