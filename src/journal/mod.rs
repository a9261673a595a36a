//! The seam to the write-ahead journal: what is about to be done is on disk before it is done.

mod file;

use std::io;

pub use file::FileJournal;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{Baseline, Change, ClusterRef, Format, Setback, UnitId, Waiver};

/// A journal's first line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// Names the migration's backups on the hosts.
    pub migration: String,
    pub cluster: ClusterRef,
    /// Taken once, before the first change, and never again.
    pub baseline: Baseline,
}

impl Format for Header {
    const KIND: &'static str = "ccmctl journal";
    const VERSION: u64 = 1;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Record {
    RunStarted { waivers: Vec<Waiver> },
    Intent { unit: UnitId, change: Box<Change> },
    UnitDone { unit: UnitId },
    UnitFailed { setback: Setback },
    UnitUndone { unit: UnitId },
    RunFinished,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub time: Timestamp,
    #[serde(flatten)]
    pub record: Record,
}

pub trait Journal {
    /// Returns once the record would survive a power cut.
    fn append(&self, record: Record) -> io::Result<()>;
}

/// For runs that need no record of their own, and for tests.
#[derive(Default)]
pub struct MemoryJournal(pub std::cell::RefCell<Vec<Record>>);

impl Journal for MemoryJournal {
    fn append(&self, record: Record) -> io::Result<()> {
        self.0.borrow_mut().push(record);
        Ok(())
    }
}
