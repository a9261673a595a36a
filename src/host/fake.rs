//! Hosts in memory: files, backups and a process table, but nothing that runs.

use std::cell::{RefCell, RefMut};
use std::collections::BTreeMap;

use async_trait::async_trait;
use jiff::Timestamp;

use super::{Containers, HostError, Hosts, Result, Target};
use crate::model::{Component, HostRef, Machine, Process};

#[derive(Clone, Debug, Default)]
pub struct FakeHost {
    pub machine: Machine,
    pub files: BTreeMap<String, String>,
    pub processes: Vec<Process>,
    pub containers: Containers,
    pub log: String,
    pub clock: Timestamp,
    pub restart_requested: bool,
    /// (original, edited), by path.
    pub backups: BTreeMap<String, (String, String)>,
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

    async fn replace(&self, file: Target<'_>, expected: &[u8], content: &[u8]) -> Result<()> {
        let mut host = self.host(&file.host.name);
        if host.files[file.path] == text(content) {
            return Ok(());
        }
        if host.files[file.path] != text(expected) {
            return Err(HostError::Failed("it changed after it was read".into()));
        }
        host.backups.insert(file.path.into(), (text(expected), text(content)));
        host.files.insert(file.path.into(), text(content));
        Ok(())
    }

    async fn restore(&self, file: Target<'_>) -> Result<()> {
        let mut host = self.host(&file.host.name);
        let (original, edited) =
            host.backups.get(file.path).cloned().ok_or(HostError::Failed("there is no backup".into()))?;
        if ![&original, &edited].contains(&&host.files[file.path]) {
            return Err(HostError::Failed("it changed after ccmctl edited it".into()));
        }
        host.files.insert(file.path.into(), original);
        Ok(())
    }

    async fn restart_kubelet(&self, host: &HostRef) -> Result<Timestamp> {
        let mut host = self.host(&host.name);
        host.restart_requested = true;
        Ok(host.clock)
    }

    async fn log(&self, host: &HostRef, _: Component) -> Result<String> {
        Ok(self.host(&host.name).log.clone())
    }
}
