//! Makes a plan's changes and waits on its gates. It decides nothing, and has no dry-run branch.

mod address_watch;
mod diagnosis;
mod gates;
mod host_changes;
mod object_changes;
mod pace;
mod unit;

use std::time::Duration;

use async_trait::async_trait;
use futures::future::join_all;
pub use pace::MaxUnavailable;

use self::address_watch::AddressWatch;
use self::unit::UnitRun;
use crate::cluster::Cluster;
use crate::host::Hosts;
use crate::journal::Journal;
use crate::model::{Event, Gate, Plan, Secrets, Step, Stop};

/// How often a condition is looked at. Nothing waits for a fixed time.
const POLL: Duration = Duration::from_millis(500);

/// Audits the cluster afresh, and returns what stands in the way of calling it migrated.
#[async_trait(?Send)]
pub trait Auditor {
    async fn objections(&self) -> Vec<String>;
}

#[derive(Clone, Debug, Default)]
pub struct Limits {
    pub max_unavailable: MaxUnavailable,
    /// Replaces every gate's own deadline.
    pub gate_timeout: Option<Duration>,
}

pub struct Executor<'a> {
    pub cluster: &'a dyn Cluster,
    pub hosts: &'a dyn Hosts,
    pub journal: &'a dyn Journal,
    pub auditor: Option<&'a dyn Auditor>,
    pub events: &'a dyn Fn(Event),
    /// The real values of the Secret in the plan.
    pub secrets: &'a Secrets,
    /// Names the backups on the hosts.
    pub migration: &'a str,
    pub limits: Limits,
}

impl Executor<'_> {
    /// Stops at the first unit that fails, and undoes it.
    pub async fn run(&self, plan: &Plan) -> Result<(), Stop> {
        let watch = AddressWatch::default();
        let mut since_safe_stop = Vec::new();
        for (index, step) in plan.steps.iter().enumerate() {
            (self.events)(Event::StepStarted {
                step: step.name,
                number: index + 1,
                steps: plan.steps.len(),
                units: step.units.len(),
            });
            if !step.name.is_in_handover() {
                since_safe_stop.clear();
            }
            let watches =
                step.units.iter().flat_map(|unit| unit.gates()).any(|gate| matches!(gate, Gate::AddressesHeld { .. }));
            if watches {
                watch.start(self.cluster).await;
            }
            tokio::select! {
                biased;
                result = self.run_step(step, &watch, &mut since_safe_stop) => result?,
                never = watch.follow(self.cluster), if watches => match never {},
            }
            (self.events)(Event::StepDone { step: step.name });
        }
        Ok(())
    }

    async fn run_step<'r>(
        &'r self,
        step: &'r Step,
        watch: &'r AddressWatch,
        since_safe_stop: &mut Vec<UnitRun<'r>>,
    ) -> Result<(), Stop> {
        let mut queue = pace::Queue::new(&step.units, self.limits.max_unavailable);
        while let Some(batch) = queue.next(self.cluster).await {
            let runs: Vec<_> = batch.into_iter().map(|unit| UnitRun::new(self, step.name, unit, watch)).collect();
            let results = join_all(runs.iter().map(UnitRun::forward)).await;
            let (mut stop, mut failed) = (Stop::default(), Vec::new());
            for (run, result) in runs.into_iter().zip(results) {
                match result {
                    Ok(()) if step.name.is_in_handover() => since_safe_stop.push(run),
                    Ok(()) => {}
                    Err(setback) => {
                        stop.failed.push(setback);
                        failed.push(run);
                    }
                }
            }
            if !failed.is_empty() {
                undo(&failed, since_safe_stop, &mut stop).await;
                return Err(stop);
            }
        }
        Ok(())
    }
}

/// Undoes the failed units, and then, newest first, those that cannot stand without them. It goes no further
/// than an undo that fails: giving kube-controller-manager its controllers back is safe only after the CCM's.
async fn undo<'a>(failed: &[UnitRun<'a>], earlier: &[UnitRun<'a>], stop: &mut Stop) {
    let batches = [failed].into_iter().chain(earlier.chunks(1).rev());
    for batch in batches {
        let touched: Vec<_> = batch.iter().filter(|run| run.has_changed_anything()).collect();
        for (run, result) in touched.iter().zip(join_all(touched.iter().map(|run| run.backward())).await) {
            match result {
                Ok(()) => stop.undone.push(run.id.clone()),
                Err(setback) => stop.undo_failed.push(setback),
            }
        }
        if !stop.undo_failed.is_empty() {
            return;
        }
    }
}
