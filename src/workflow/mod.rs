//! What each command does, in order: collect, audit, plan, execute. It prints nothing.

pub mod generate;
pub mod migrate;
mod session;
#[cfg(test)]
mod simulation;
pub mod taint;
pub mod verify;

pub use session::{Access, Session, Sources};

use crate::audit::{self, Audit, Options};
use crate::collect::Collected;
use crate::model::{Exit, Failure, Severity};

pub struct Audited {
    pub collected: Collected,
    pub audit: Audit,
    /// With `--from` the files are the whole scope, so what they lack was not asked for.
    pub from_files: bool,
}

impl Audited {
    pub fn new(collected: Collected, options: &Options, from_files: bool) -> Result<Self, Failure> {
        let mut audit = audit::audit(&collected.snapshot, options)?;
        audit.incomplete = if from_files { !collected.skipped.is_empty() } else { audit.incomplete };
        audit.unknown.extend(collected.skipped.iter().cloned());
        Ok(Self { collected, audit, from_files })
    }

    pub fn exit(&self, fail_on: Severity) -> Exit {
        match self.audit.at_least(fail_on).next() {
            Some(_) => Exit::Blocked,
            None if self.audit.incomplete => Exit::Unknown,
            None => Exit::Done,
        }
    }
}
