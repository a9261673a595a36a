//! Waiting for the operator.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::gates::WaitState;
use super::operation::OperationRun;
use crate::execute::gates;
use crate::model::{Event, Pause, Task};

const POLL: Duration = Duration::from_secs(2);

impl OperationRun<'_> {
    /// Nothing is undone for a task that is not done: the operator may be at it.
    pub async fn await_operator(&self) -> Result<(), Pause> {
        let Some(task) = &self.context.operation.task else { return Ok(()) };
        if self.is_done(task).await {
            return Ok(());
        }
        self.emit(Event::Asking { unit: self.id.clone(), task: task.clone() });
        let (began, executor) = (Instant::now(), self.context.executor);
        let may_wait = || {
            !task.done_when.is_empty()
                && began.elapsed() < executor.limits.wait
                && executor.limits.window_closes.is_none_or(|closes| Instant::now() < closes)
                && !executor.supervisor.is_some_and(|supervisor| supervisor.is_interrupted())
        };
        while may_wait() {
            sleep(POLL).await;
            if self.is_done(task).await {
                return Ok(());
            }
        }
        Err(Pause::Waiting { before: self.id.clone() })
    }

    async fn is_done(&self, task: &Task) -> bool {
        for gate in &task.done_when {
            if gates::check(&self.context, gate, &mut WaitState::new()).await.is_err() {
                return false;
            }
        }
        !task.done_when.is_empty()
    }
}
