//! The seam to the write-ahead journal: what is about to be done is on disk before it is done.

use std::cell::RefCell;
use std::io;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{Change, Checkpoint, ClusterRef, Failure, Migration, OperationError, OperationId, Waiver};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Record {
    RunStarted {
        waivers: Vec<Waiver>,
    },
    Checkpoint {
        checkpoint: Checkpoint,
    },
    Intent {
        unit: OperationId,
        change: Box<Change>,
    },
    UnitDone {
        unit: OperationId,
    },
    UnitFailed {
        setback: OperationError,
    },
    UnitUndone {
        unit: OperationId,
    },
    /// The migration was rolled back, or its backups were removed.
    Closed,
}

/// A record, with when it was written.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub time: Timestamp,
    #[serde(flatten)]
    pub record: Record,
}

pub trait Journal {
    /// Returns once the record would survive a power cut.
    fn append(&self, record: Record) -> io::Result<()>;
}

/// A migration that is not over, and how far its latest run got.
#[derive(Clone, Debug, PartialEq)]
pub struct Open {
    pub migration: Migration,
    pub checkpoint: Option<Checkpoint>,
}

impl Open {
    /// `None` if the records say that it is over.
    pub fn of(migration: Migration, records: &[Record]) -> Option<Self> {
        let checkpoint = records.iter().rev().find_map(|record| match record {
            Record::Checkpoint { checkpoint } => Some(checkpoint.clone()),
            _ => None,
        });
        (records.last() != Some(&Record::Closed)).then_some(Self { migration, checkpoint })
    }
}

/// All the journals on the operator's machine.
pub trait Journals {
    /// The cluster's newest migration, unless that is over. With no UID, the cluster is told by its address.
    fn latest(&self, cluster: &ClusterRef) -> Result<Option<Open>, Failure>;

    /// Starts the migration's journal, or goes on with it.
    fn open(&self, migration: &Migration) -> Result<Box<dyn Journal + '_>, Failure>;

    /// Starts the journal of one run of `upgrade` or `eject`. No later run goes by it.
    fn open_upgrade(&self, start: &Migration) -> Result<Box<dyn Journal + '_>, Failure>;
}

/// For runs that need no record of their own, and for tests.
#[derive(Default)]
pub struct MemoryJournal(pub RefCell<Vec<Record>>);

impl Journal for MemoryJournal {
    fn append(&self, record: Record) -> io::Result<()> {
        self.0.borrow_mut().push(record);
        Ok(())
    }
}
