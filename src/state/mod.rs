//! What outlasts a run: the journal on the operator's machine, and the record and the lock in the cluster.

mod file;
mod journal;
pub mod lock;
pub mod mirror;
pub mod record;

pub use self::file::StateFolder;
pub use self::journal::{Entry, Journal, Journals, MemoryJournal, Open, Record};
