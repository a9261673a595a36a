use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;

use super::{Entry, Header, Journal, Record};
use crate::model::{Failure, Format};

/// One JSON document a line: the header, then the entries. It is locked while it is open.
pub struct FileJournal {
    file: File,
    pub header: Header,
}

impl FileJournal {
    pub fn path(state_folder: &Path, cluster_uid: &str) -> PathBuf {
        state_folder.join(cluster_uid.replace(['/', '.'], "_")).join("journal.jsonl")
    }

    /// The header and entries, if there is a journal. A last line that a crash cut short is left out.
    pub fn read(path: &Path) -> Result<Option<(Header, Vec<Entry>)>, Failure> {
        let bytes = match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read.map_err(|error| unusable(path, &error))?,
        };
        let damaged = |line: usize| {
            Failure::new(format!("line {line} of {} is damaged", path.display()))
                .hint("restore the journal from a copy, or move it away to start one from the cluster as it is now")
        };
        let mut lines = bytes[..whole_lines(&bytes)].split_inclusive(|byte| *byte == b'\n').zip(1..);
        let Some((header, _)) = lines.next() else { return Ok(None) };
        let header =
            Header::open(serde_json::from_slice(header).map_err(|_| damaged(1))?, &path.display().to_string())?;
        let entries = lines.map(|(line, number)| serde_json::from_slice(line).map_err(|_| damaged(number)));
        Ok(Some((header, entries.collect::<Result<_, _>>()?)))
    }

    /// Opens the journal to write. `header` is used only if there is none yet.
    pub fn open(path: &Path, header: Header) -> Result<Self, Failure> {
        let failed = |error: io::Error| unusable(path, &error);
        let folder = path.parent().unwrap_or(path);
        fs::DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(failed)?;
        let file = File::options().append(true).create(true).mode(0o600).open(path).map_err(failed)?;
        file.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => {
                Failure::new("another ccmctl on this machine is migrating this cluster").hint("wait for it to end")
            }
            TryLockError::Error(error) => failed(error),
        })?;
        let existing = Self::read(path)?;
        file.set_len(whole_lines(&fs::read(path).map_err(failed)?) as u64).map_err(failed)?;
        if existing.is_none() {
            write_line(&file, &header.labelled()).and_then(|()| File::open(folder)?.sync_all()).map_err(failed)?;
        }
        Ok(Self { file, header: existing.map_or(header, |(header, _)| header) })
    }
}

impl Journal for FileJournal {
    fn append(&self, record: Record) -> io::Result<()> {
        write_line(&self.file, &Entry { time: Timestamp::now(), record })
    }
}

fn write_line(mut file: &File, value: &impl Serialize) -> io::Result<()> {
    let length = file.metadata()?.len();
    let written =
        file.write_all(format!("{}\n", serde_json::to_string(value)?).as_bytes()).and_then(|()| file.sync_data());
    // Half a line, left by a full disk, would damage the next one.
    written.inspect_err(|_| drop(file.set_len(length)))
}

fn whole_lines(bytes: &[u8]) -> usize {
    bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1)
}

fn unusable(path: &Path, error: &io::Error) -> Failure {
    Failure::new(format!("cannot use the journal {}: {error}", path.display()))
        .hint("name a folder that you can write with --state-dir")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn header(migration: &str) -> Header {
        Header { migration: migration.into(), cluster: Default::default(), baseline: Default::default() }
    }

    #[test]
    fn keeps_the_first_header_and_survives_a_torn_last_line() {
        let folder = tempfile::tempdir().unwrap();
        let path = FileJournal::path(folder.path(), "uid");
        FileJournal::open(&path, header("first")).unwrap().append(Record::RunFinished).unwrap();
        File::options().append(true).open(&path).unwrap().write_all(b"{\"time\":\"20").unwrap();

        let journal = FileJournal::open(&path, header("second")).unwrap();
        journal.append(Record::RunFinished).unwrap();
        let (header, entries) = FileJournal::read(&path).unwrap().unwrap();
        assert_eq!(
            (journal.header.migration.as_str(), header.migration.as_str(), entries.len()),
            ("first", "first", 2)
        );
    }

    #[test]
    fn only_one_run_holds_it() {
        let folder = tempfile::tempdir().unwrap();
        let path = FileJournal::path(folder.path(), "uid");
        let _held = FileJournal::open(&path, header("a")).unwrap();
        assert!(FileJournal::open(&path, header("b")).is_err_and(|failure| failure.message.contains("another ccmctl")));
    }
}
