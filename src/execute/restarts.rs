//! Watches the pods of restarted kubelets for longer than their operations last. A container that a kubelet stops can run
//! on for its whole grace period, so one look proves little.

use std::time::Duration;

use futures::future::join_all;
use tokio::time::{Instant, sleep};

use super::operation::OperationRun;
use crate::execute::departures::has_departed;
use crate::execute::gates::pods::grace_period;
use crate::model::{Event, Gate, Operation, OperationError};

/// For the kubelet to learn its pods, and begin to stop one.
const MARGIN: Duration = Duration::from_secs(5);
/// A pod that is rejected shows that in its status long before.
const LONGEST_GRACE: Duration = Duration::from_secs(120);
pub const TYPICAL: Duration = Duration::from_secs(35);
const POLL: Duration = Duration::from_secs(3);

pub fn gate(operation: &Operation) -> Option<&Gate> {
    operation.stages.iter().flat_map(|stage| &stage.gates).find(|gate| matches!(gate, Gate::PodsSurvived { .. }))
}

/// Operations that are done, each with the end of its watch.
#[derive(Default)]
pub struct Restarts<'a>(Vec<(OperationRun<'a>, Instant)>);

impl<'a> Restarts<'a> {
    pub fn add(&mut self, run: OperationRun<'a>) {
        if gate(run.context.operation).is_some()
            && !run.context.operation.node().is_some_and(|node| has_departed(&run.context, node))
        {
            let ends = Instant::now() + grace_period(&run.context).min(LONGEST_GRACE) + MARGIN;
            self.0.push((run, ends));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Looks at each again, once or until its watch ends. Returns the operations that have failed after all.
    pub async fn check(&mut self, to_the_end: bool) -> Vec<(OperationRun<'a>, OperationError)> {
        let results = join_all(self.0.iter().map(|(run, ends)| watch(run, *ends, to_the_end))).await;
        let mut failed = Vec::new();
        for ((run, ends), result) in std::mem::take(&mut self.0).into_iter().zip(results) {
            match result {
                Ok(true) => {}
                Ok(false) => self.0.push((run, ends)),
                Err(error) => failed.push((run, error)),
            }
        }
        failed
    }
}

/// True once there is nothing left to watch.
async fn watch(run: &OperationRun<'_>, ends: Instant, to_the_end: bool) -> Result<bool, OperationError> {
    let Some(gate) = gate(run.context.operation) else { return Ok(true) };
    let has_announced = to_the_end && Instant::now() < ends;
    if has_announced {
        let seen = "no pod is lost so far; watching through their grace period".into();
        run.emit(Event::Waiting { unit: run.id.clone(), gate: gate.to_string(), seen });
    }
    loop {
        let is_over = Instant::now() >= ends;
        if let Err(error) = run.await_gate(gate).await {
            return run.fail(error).await.map(|()| true);
        } else if is_over || !to_the_end {
            if has_announced {
                run.emit(Event::GatePassed { unit: run.id.clone(), gate: gate.to_string() });
            }
            return Ok(is_over);
        }
        sleep(POLL.min(ends.saturating_duration_since(Instant::now()))).await;
    }
}
