//! What each command does, in order: collect, audit, plan, execute. It prints nothing.

pub mod cleanup;
pub mod credential_provider;
mod effects;
pub mod files;
#[cfg(test)]
mod format_tests;
pub mod generate;
pub mod generate_driver;
pub mod helm;
mod helper_pods;
pub mod installer;
#[cfg(test)]
mod installer_tests;
mod job;
pub mod joining;
pub mod migrate;
mod proposal;
pub mod rollback;
mod running_ccm;
mod saved;
mod session;
mod stage;
pub mod status;
pub mod taint;
pub mod upgrade;
pub mod verify;

pub use job::{Job, Operator};
pub use proposal::{PlanContext, Proposal};
pub use session::{Access, HostAccess, Session, Sources};

use crate::audit::{self, Audit};
use crate::collect::Collected;
use crate::model::{Exit, Failure, MigrationSpec, Severity, Snapshot};

pub struct Audited {
    pub collected: Collected,
    pub audit: Audit,
}

impl Audited {
    /// With `--from` the files are the whole scope, so what they lack was not asked for. A snapshot of a live
    /// cluster lacks only what could not be read there.
    pub fn new(collected: Collected, from_files: bool) -> Result<Self, Failure> {
        let mut audit = audit::audit(&collected.snapshot, &collected.spec)?;
        let is_of_live_cluster = !from_files || collected.snapshot.cluster.server.is_some();
        audit.incomplete = (audit.incomplete && is_of_live_cluster) || !collected.snapshot.unread_files.is_empty();
        Ok(Self { collected, audit })
    }

    pub fn exit(&self, fail_on: Severity) -> Exit {
        exit_of(&self.audit, fail_on)
    }
}

pub fn exit_of(audit: &Audit, fail_on: Severity) -> Exit {
    match audit.at_least(fail_on).next() {
        Some(_) => Exit::Blocked,
        None if audit.incomplete => Exit::Unknown,
        None => Exit::Done,
    }
}

/// For a command that would leave the cloud controllers as they are, and call that done.
fn require_safe_state(snapshot: &Snapshot, spec: &MigrationSpec) -> Result<(), Failure> {
    audit::unsafe_state(snapshot, spec)?.map_or(Ok(()), |problem| {
        Err(Failure::blocked(format!("nothing was changed: {problem}, and this command would leave it so"))
            .hint("go on with `ccmctl migrate`, or go back with `ccmctl rollback --to storage`"))
    })
}
