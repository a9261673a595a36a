//! Ctrl-C, SIGTERM and SIGHUP.

use std::cell::Cell;

use tokio::signal::unix::{SignalKind, signal};

use super::output;
use crate::model::{Exit, Failure};
use crate::report;

#[derive(Default)]
pub struct Interrupts {
    /// A plan is running, which can stop cleanly.
    can_wait: Cell<bool>,
    pub is_requested: Cell<bool>,
}

impl Interrupts {
    /// While this runs, the first signal only asks for a clean stop.
    pub async fn deferred<T>(&self, run: impl Future<Output = T>) -> T {
        self.can_wait.set(true);
        let result = run.await;
        self.can_wait.set(false);
        result
    }

    /// Returns when the command is to end at once. Dropping it then still removes its helper pods.
    pub async fn fatal(&self) -> Failure {
        let (Ok(mut interrupt), Ok(mut terminate)) = (signal(SignalKind::interrupt()), signal(SignalKind::terminate()))
        else {
            return std::future::pending().await;
        };
        let mut hangup = (!ignores_hangup()).then(|| signal(SignalKind::hangup()).ok()).flatten();
        loop {
            let is_hangup = tokio::select! {
                _ = interrupt.recv() => false,
                _ = terminate.recv() => false,
                Some(()) = async { hangup.as_mut()?.recv().await } => true,
            };
            // A terminal that closes sends it twice, by the shell and by the kernel, and no one is there to insist.
            if is_hangup && self.is_requested.get() {
                continue;
            }
            if !self.can_wait.get() {
                return Failure::new("interrupted").exit(Exit::Stopped).hint("run it again to go on");
            } else if self.is_requested.replace(true) {
                let failure = Failure::new("interrupted at once; a host with an unconfirmed edit reverts it by itself");
                return failure
                    .exit(Exit::Stopped)
                    .hint("run the command again to go on, or `ccmctl rollback` to go back");
            }
            output::note(&format!(
                "\n{}",
                report::paragraph(
                    "Stopping after the current operation, or after a handover or an update that has begun. Press Ctrl-C \
                     again to stop at once."
                )
            ));
        }
    }
}

/// As under `nohup`, which asks for the run to go on. A handler would undo that.
fn ignores_hangup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask & 1 == 1)
}
