//! Ctrl-C and SIGTERM.

use std::cell::Cell;

use tokio::signal::unix::{SignalKind, signal};

use super::output;
use crate::model::{Exit, Failure};
use crate::report;

#[derive(Default)]
pub struct Interrupts {
    /// A plan is running, which can stop cleanly.
    pub can_wait: Cell<bool>,
    pub is_requested: Cell<bool>,
}

impl Interrupts {
    /// Returns when the command is to end at once. Dropping it then still removes its helper pods.
    pub async fn fatal(&self) -> Failure {
        let (Ok(mut interrupt), Ok(mut terminate)) = (signal(SignalKind::interrupt()), signal(SignalKind::terminate()))
        else {
            return std::future::pending().await;
        };
        loop {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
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
                    "Stopping after the unit in hand, or after the handover if that has begun. Press Ctrl-C \
                     again to stop at once."
                )
            ));
        }
    }
}
