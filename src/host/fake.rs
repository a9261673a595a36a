//! Hosts in memory: files, backups, a revert timer and a process table, but nothing that runs.

use std::cell::{RefCell, RefMut};
use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use jiff::Timestamp;

use super::{Containers, HostError, Hosts, Result, StoredBackup, Write, Writer};
use crate::model::{Component, CredentialSetup, HostRef, Machine, Process, TextKind};

#[derive(Clone, Debug, Default)]
pub struct FakeHost {
    pub machine: Machine,
    pub files: BTreeMap<String, String>,
    pub processes: Vec<Process>,
    pub containers: Containers,
    pub log: String,
    pub clock: Timestamp,
    pub restarts_requested: BTreeSet<Component>,
    pub backups: Vec<StoredBackup>,
    /// When the timer fires.
    pub revert_at: Option<Timestamp>,
    pub epoch: u64,
    pub reverted_epoch: Option<u64>,
}

fn fail<T>(cause: &str) -> Result<T> {
    Err(HostError::Failed(cause.into()))
}

/// The protocol of `edits.sh`. The tests of that script hold both to the same results.
impl FakeHost {
    pub fn fire_timer(&mut self) {
        if self.revert_at.is_none() {
            return;
        }
        self.reverted_epoch = Some(self.epoch);
        for backup in self.backups.iter_mut().rev().filter(|backup| backup.armed) {
            let file = self.files.get_mut(&backup.path).unwrap();
            if file.as_bytes() == backup.edited {
                (*file, backup.reverted) = (text(&backup.original), true);
            } else if file.as_bytes() != backup.original {
                break;
            }
            self.restarts_requested.extend((backup.kind != TextKind::Manifest).then_some(backup.component));
        }
        self.disarm();
    }

    fn disarm(&mut self) {
        self.revert_at = None;
        self.backups.iter_mut().for_each(|backup| backup.armed = false);
    }

    fn admit(&mut self, writer: Writer) -> Result<()> {
        match writer.epoch {
            Some(epoch) if epoch < self.epoch => return fail("this one has lost the lock"),
            Some(epoch) => self.epoch = epoch,
            None => {}
        }
        Ok(())
    }

    fn backup(&self, writer: Writer, path: &str) -> Option<usize> {
        self.backups.iter().position(|backup| backup.migration == writer.migration && backup.path == path)
    }

    fn arm_and_put(&mut self, writer: Writer, at: usize, content: fn(&StoredBackup) -> &[u8]) {
        self.revert_at = Some(self.clock + writer.revert_after);
        self.backups[at].armed = true;
        self.files.insert(self.backups[at].path.clone(), text(content(&self.backups[at])));
    }

    fn write(&mut self, writer: Writer, write: Write) -> Result<()> {
        self.admit(writer)?;
        match write {
            Write::Replace { path, component, kind, expected, content } => {
                let (known, file) = (self.backup(writer, path), self.files[path].as_bytes());
                if writer.epoch.is_some() && self.reverted_epoch == writer.epoch {
                    return fail("the host's timer has reverted the edit");
                } else if file == content {
                    let armed = known.filter(|at| self.backups[*at].armed);
                    armed.into_iter().for_each(|at| self.arm_and_put(writer, at, |backup| &backup.edited));
                    return Ok(());
                } else if file != expected {
                    return fail("it changed after it was read");
                }
                let (migration, path) = (writer.migration.into(), path.into());
                let (original, edited) = (expected.into(), content.into());
                let backup =
                    StoredBackup { migration, path, component, kind, armed: true, reverted: false, original, edited };
                let at = known.unwrap_or(self.backups.len());
                self.backups.splice(at..known.map_or(at, |at| at + 1), [backup]);
                self.arm_and_put(writer, at, |backup| &backup.edited);
            }
            Write::Restore { path, expected, rebased } => {
                let Some(at) = self.backup(writer, path) else { return fail("there is no backup") };
                let (backup, file) = (&mut self.backups[at], self.files[path].as_bytes());
                if file == backup.original {
                    return Ok(());
                } else if file != expected || (file != backup.edited && rebased.is_none()) {
                    return fail("it changed after ccmctl edited it");
                }
                if let Some(rebased) = rebased.filter(|_| file != backup.edited) {
                    backup.original = rebased.into();
                }
                backup.edited = file.into();
                self.arm_and_put(writer, at, |backup| &backup.original);
            }
            Write::Redo { path } => {
                let Some(at) = self.backup(writer, path) else { return fail("there is no backup") };
                if self.files[path].as_bytes() == self.backups[at].original {
                    self.arm_and_put(writer, at, |backup| &backup.edited);
                } else if self.files[path].as_bytes() != self.backups[at].edited {
                    return fail("it changed after ccmctl restored it");
                }
            }
            Write::Confirm { paths } => {
                for backup in paths.iter().filter_map(|path| self.backup(writer, path)).map(|at| &self.backups[at]) {
                    if backup.reverted {
                        return fail("the host's timer has reverted the edit");
                    } else if self.files[&backup.path].as_bytes() != backup.edited {
                        return fail("it changed after ccmctl edited it");
                    }
                }
                self.disarm();
            }
            Write::Install { path, content } => {
                self.machine.has_own_plugin = true;
                self.files.insert(path.into(), text(content));
            }
            Write::RemovePlugin if std::mem::take(&mut self.machine.has_own_plugin) => {
                self.files.retain(|path, _| !path.starts_with(CredentialSetup::HOME))
            }
            Write::RemovePlugin => {}
            Write::RemoveBackups if self.revert_at.is_some() => return fail("an edit there is not confirmed yet"),
            Write::RemoveBackups => (self.backups, self.epoch, self.reverted_epoch) = (Vec::new(), 0, None),
        }
        Ok(())
    }
}

/// By Node name.
#[derive(Default)]
pub struct FakeHosts(pub RefCell<BTreeMap<String, FakeHost>>);

impl FakeHosts {
    pub fn host(&self, name: &str) -> RefMut<'_, FakeHost> {
        RefMut::map(self.0.borrow_mut(), |hosts| hosts.get_mut(name).unwrap())
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8(bytes.into()).unwrap()
}

#[async_trait(?Send)]
impl Hosts for FakeHosts {
    async fn machine(&self, host: &HostRef) -> Result<Machine> {
        Ok(self.host(&host.name).machine.clone())
    }

    async fn try_timer(&self, host: &HostRef) -> Result<Option<String>> {
        Ok(self.host(&host.name).machine.timer_error.clone())
    }

    async fn read(&self, host: &HostRef, path: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.host(&host.name).files.get(path).map(|text| text.clone().into()))
    }

    async fn list(&self, host: &HostRef, folder: &str) -> Result<Vec<String>> {
        Ok(self.host(&host.name).files.keys().filter(|path| path.starts_with(folder)).cloned().collect())
    }

    async fn free_space(&self, _: &HostRef, _: &str) -> Result<u64> {
        Ok(u64::MAX)
    }

    async fn processes(&self, host: &HostRef) -> Result<Vec<Process>> {
        Ok(self.host(&host.name).processes.clone())
    }

    async fn containers(&self, host: &HostRef) -> Result<Containers> {
        Ok(self.host(&host.name).containers.clone())
    }

    async fn backups(&self, host: &HostRef) -> Result<Vec<StoredBackup>> {
        Ok(self.host(&host.name).backups.clone())
    }

    async fn write(&self, host: &HostRef, writer: Writer<'_>, write: Write<'_>) -> Result<()> {
        self.host(&host.name).write(writer, write)
    }

    async fn restart(&self, host: &HostRef, writer: Writer<'_>, component: Component) -> Result<Timestamp> {
        let mut host = self.host(&host.name);
        host.admit(writer)?;
        host.restarts_requested.insert(component);
        Ok(host.clock)
    }

    async fn environment(&self, _: &HostRef, _: u32) -> Result<BTreeMap<String, String>> {
        Ok(BTreeMap::new())
    }

    async fn try_plugin(&self, host: &HostRef, command: &[String], _: &str) -> Result<()> {
        match self.host(&host.name).files.get(&command[0]) {
            Some(program) if program.contains("auth") => Ok(()),
            _ => fail("its answer has no login"),
        }
    }

    /// The URL ends in the program's name.
    async fn is_healthy(&self, host: &HostRef, url: &str) -> Result<bool> {
        Ok(self.host(&host.name).processes.iter().any(|process| url.ends_with(&process.program)))
    }

    async fn log(&self, host: &HostRef, _: Component) -> Result<String> {
        Ok(self.host(&host.name).log.clone())
    }
}
