use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::{Entry, Journal, Journals, Open, Record};
use crate::model::{ClusterRef, Failure, Format, Migration};

const UPGRADES: &str = "upgrades";

/// Holds `CLUSTER-UID/MIGRATION.jsonl`: one JSON document a line, first the migration and then its entries.
/// `CLUSTER-UID/upgrades/` has such a file for each run of `upgrade` and `eject`.
pub struct StateFolder(pub PathBuf);

/// It is locked while it is open.
struct FileJournal(File);

impl StateFolder {
    fn of(&self, cluster: &ClusterRef) -> PathBuf {
        self.0.join(cluster.uid.as_deref().unwrap_or_default().replace(['/', '.'], "_"))
    }
}

fn entries_of(folder: &Path) -> Result<Vec<PathBuf>, Failure> {
    match fs::read_dir(folder) {
        Err(error) if [io::ErrorKind::NotFound, io::ErrorKind::NotADirectory].contains(&error.kind()) => Ok(Vec::new()),
        listed => listed
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
            .map_err(|error| unusable(folder, &error)),
    }
}

/// A last line that a crash cut short is left out. `None` if that was the first.
fn read(path: &Path) -> Result<Option<(Migration, Vec<Entry>)>, Failure> {
    let bytes = fs::read(path).map_err(|error| unusable(path, &error))?;
    let damaged = |line: usize| {
        Failure::new(format!("line {line} of {} is damaged", path.display()))
            .hint("move the file away: the cluster has a copy of all that a run needs")
    };
    let mut lines = bytes[..whole_lines(&bytes)].split_inclusive(|byte| *byte == b'\n').zip(1..);
    let Some((header, _)) = lines.next() else { return Ok(None) };
    let header = Migration::open(
        &serde_json::from_slice::<Value>(header).map_err(|_| damaged(1))?.to_string(),
        &path.display().to_string(),
    )?;
    let records = lines.map(|(line, number)| serde_json::from_slice(line).map_err(|_| damaged(number)));
    Ok(Some((header, records.collect::<Result<_, Failure>>()?)))
}

impl StateFolder {
    /// The oldest first.
    pub fn upgrades(&self, cluster: &ClusterRef) -> Result<Vec<(Migration, Vec<Entry>)>, Failure> {
        let mut paths = entries_of(&self.of(cluster).join(UPGRADES))?;
        paths.retain(|path| path.extension().is_some_and(|end| end == "jsonl"));
        paths.sort();
        paths.iter().filter_map(|path| read(path).transpose()).collect()
    }

    /// The cluster's newest journal, whether or not its migration is over.
    pub fn newest(&self, cluster: &ClusterRef) -> Result<Option<(Migration, Vec<Entry>)>, Failure> {
        let folders = if cluster.uid.is_some() { vec![self.of(cluster)] } else { entries_of(&self.0)? };
        let mut found = Vec::new();
        for folder in folders {
            let journals =
                entries_of(&folder)?.into_iter().filter(|path| path.extension().is_some_and(|end| end == "jsonl"));
            found.extend(journals.max().as_deref().map(read).transpose()?.flatten());
        }
        found.retain(|(migration, _)| cluster.uid.is_some() || migration.cluster.server == cluster.server);
        Ok(found.into_iter().max_by(|(a, _), (b, _)| a.id.cmp(&b.id)))
    }
}

impl Journals for StateFolder {
    fn latest(&self, cluster: &ClusterRef) -> Result<Option<Open>, Failure> {
        let records = |entries: Vec<Entry>| entries.into_iter().map(|entry| entry.record).collect::<Vec<_>>();
        Ok(self.newest(cluster)?.and_then(|(migration, entries)| Open::of(migration, &records(entries))))
    }

    fn open(&self, migration: &Migration) -> Result<Box<dyn Journal + '_>, Failure> {
        Ok(Box::new(FileJournal::open(&self.of(&migration.cluster), migration)?))
    }

    fn open_upgrade(&self, start: &Migration) -> Result<Box<dyn Journal + '_>, Failure> {
        Ok(Box::new(FileJournal::open(&self.of(&start.cluster).join(UPGRADES), start)?))
    }
}

impl FileJournal {
    fn open(folder: &Path, migration: &Migration) -> Result<Self, Failure> {
        let path = folder.join(format!("{}.jsonl", migration.id.replace('/', "_")));
        let failed = |error: io::Error| unusable(&path, &error);
        fs::DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(failed)?;
        let file = File::options().append(true).create(true).mode(0o600).open(&path).map_err(failed)?;
        file.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => {
                Failure::new("another ccmctl on this machine is changing this cluster").hint("wait for it to end")
            }
            TryLockError::Error(error) => failed(error),
        })?;
        let is_new = read(&path)?.is_none();
        file.set_len(whole_lines(&fs::read(&path).map_err(failed)?) as u64).map_err(failed)?;
        if is_new {
            write_line(&file, &migration.labelled()).and_then(|()| File::open(folder)?.sync_all()).map_err(failed)?;
        }
        Ok(Self(file))
    }
}

/// Closing is not enough: a child that is between fork and exec shares the lock.
impl Drop for FileJournal {
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}

impl Journal for FileJournal {
    fn append(&self, record: Record) -> io::Result<()> {
        write_line(&self.0, &Entry { time: Timestamp::now(), record })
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

    fn migration(id: &str) -> Migration {
        let cluster = ClusterRef { context: None, server: Some("https://a".into()), uid: Some("uid".into()) };
        Migration { id: id.into(), cluster, ..Migration::default() }
    }

    #[test]
    fn survives_being_cut_off_at_any_byte() {
        let folder = tempfile::tempdir().unwrap();
        let (state, path) = (StateFolder(folder.path().into()), folder.path().join("uid/1.jsonl"));
        let record = Record::RunStarted { waivers: Vec::new() };
        state.open(&migration("1")).unwrap().append(record.clone()).unwrap();
        let whole = fs::read(&path).unwrap();
        for length in (0..whole.len()).step_by(7) {
            fs::write(&path, &whole[..length]).unwrap();
            state.open(&migration("1")).unwrap().append(record.clone()).unwrap();
            assert_eq!(
                read(&path)
                    .unwrap()
                    .map(|(migration, entries)| (migration, entries.into_iter().map(|entry| entry.record).collect())),
                Some((migration("1"), vec![record.clone()]))
            );
        }
    }

    #[test]
    fn finds_the_newest_open_migration_by_uid_or_by_address() {
        let folder = tempfile::tempdir().unwrap();
        let (state, by_uid) = (StateFolder(folder.path().into()), migration("").cluster);
        ["1", "2"].into_iter().for_each(|id| drop(state.open(&migration(id)).unwrap()));
        let by_address = ClusterRef { uid: None, ..by_uid.clone() };
        let another = ClusterRef { server: Some("https://b".into()), ..by_address.clone() };
        let latest = |cluster| state.latest(cluster).unwrap().map(|open| open.migration.id);
        assert_eq!([&by_uid, &by_address, &another].map(latest), [Some("2".into()), Some("2".into()), None]);
        state.open(&migration("2")).unwrap().append(Record::Closed).unwrap();
        assert_eq!(latest(&by_uid), None);
    }

    #[test]
    fn only_one_run_holds_it() {
        let folder = tempfile::tempdir().unwrap();
        let state = StateFolder(folder.path().into());
        let _held = state.open(&migration("a")).unwrap();
        assert!(state.open(&migration("a")).is_err_and(|failure| failure.message.contains("another ccmctl")));
    }
}
