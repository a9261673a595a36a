//! The seam to the machines. Only this module knows shell.

#[cfg(test)]
pub mod fake;
mod local;
mod pod;
mod session;
mod shell;
mod ssh;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
pub use local::run_locally;
pub use pod::{PodExec, ThroughPods};
pub use shell::ShellHosts;
pub use ssh::{Ssh, SshOptions};

use crate::model::{Component, Fact, HostRef, Machine, Process, TextKind};
use crate::syntax::systemd::{self, Service};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum HostError {
    /// The command may or may not have run.
    #[error("{0}")]
    Unreachable(String),
    #[error("{0}")]
    Failed(String),
}

pub type Result<T> = std::result::Result<T, HostError>;

/// How many hosts are at work for ccmctl at once.
pub const MOST_LOGINS: usize = 64;

/// Container IDs, by pod UID.
pub type Containers = BTreeMap<String, BTreeSet<String>>;

/// The run that writes.
#[derive(Clone, Copy, Default)]
pub struct Writer<'a> {
    pub migration: &'a str,
    /// The cluster lock's. A host refuses one that is older than the newest that it has seen.
    /// There is none while the API is down.
    pub epoch: Option<u64>,
    /// How long the host waits for a confirmation.
    pub revert_after: Duration,
}

/// Each may be repeated after a lost answer.
#[derive(Clone, Copy, Debug)]
pub enum Write<'a> {
    /// Backs the file up, arms the timer and replaces the file in one move, if it still holds `expected`.
    Replace {
        path: &'a str,
        component: Component,
        kind: TextKind,
        expected: &'a [u8],
        content: &'a [u8],
    },
    /// Arms the timer and puts the backup back, if the file holds `expected`. Unless that is ccmctl's own edit, the
    /// backup is first replaced with `rebased`.
    Restore {
        path: &'a str,
        expected: &'a [u8],
        rebased: Option<&'a [u8]>,
    },
    /// Arms the timer and puts back what `Restore` replaced.
    Redo {
        path: &'a str,
    },
    /// Stops the timer, if each of these files is as edited.
    Confirm {
        paths: &'a [String],
    },
    /// Puts a file into the folder of credential plugins, unless that is someone else's.
    Install {
        path: &'a str,
        content: &'a [u8],
    },
    /// Removes that folder, if it is ccmctl's.
    RemovePlugin,
    RemoveBackups,
}

/// What a host keeps of an edit, unmasked.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredBackup {
    pub migration: String,
    pub path: String,
    pub component: Component,
    pub kind: TextKind,
    pub armed: bool,
    pub reverted: bool,
    pub original: Vec<u8>,
    pub edited: Vec<u8>,
}

/// Everything runs as root.
#[async_trait(?Send)]
pub trait Hosts {
    async fn machine(&self, host: &HostRef) -> Result<Machine>;

    /// Sets a timer as for a revert, and removes it. Returns why that failed.
    async fn try_timer(&self, host: &HostRef) -> Result<Option<String>>;

    /// `None` for a file that does not exist.
    async fn read(&self, host: &HostRef, path: &str) -> Result<Option<Vec<u8>>>;

    /// The files in a folder whose names do not start with a dot.
    async fn list(&self, host: &HostRef, folder: &str) -> Result<Vec<String>>;

    /// Bytes that can be written at this path, which need not exist yet.
    async fn free_space(&self, host: &HostRef, path: &str) -> Result<u64>;

    /// Kubernetes components, and whatever else has a cloud provider flag. Arguments are masked.
    async fn processes(&self, host: &HostRef) -> Result<Vec<Process>>;

    /// The containers that have a process, sandboxes included.
    async fn containers(&self, host: &HostRef) -> Result<Containers>;

    /// In the order of the edits.
    async fn backups(&self, host: &HostRef) -> Result<Vec<StoredBackup>>;

    async fn write(&self, host: &HostRef, writer: Writer<'_>, write: Write<'_>) -> Result<()>;

    /// Returns the host's time at a moment when the old process was gone.
    async fn restart(&self, host: &HostRef, writer: Writer<'_>, component: Component) -> Result<Timestamp>;

    /// The variables that a process was started with, unmasked.
    async fn environment(&self, host: &HostRef, process: u32) -> Result<BTreeMap<String, String>>;

    /// Runs a credential plugin as the kubelet would. The login that it gives stays on the host.
    async fn try_plugin(&self, host: &HostRef, command: &[String], request: &str) -> Result<()>;

    /// Whether this URL answers well on the host. Not if the host has no curl.
    async fn is_healthy(&self, host: &HostRef, url: &str) -> Result<bool>;

    /// The end of a component's log, unmasked.
    async fn log(&self, host: &HostRef, component: Component) -> Result<String>;
}

impl dyn Hosts + '_ {
    pub async fn read_text(&self, host: &HostRef, path: &str) -> Result<Option<String>> {
        let text = self.read(host, path).await?.map(String::from_utf8).transpose();
        text.map_err(|_| HostError::Failed(format!("{path} is not UTF-8 text")))
    }

    /// A unit's files and the environment files that they name, masked.
    pub async fn unit_files(&self, host: &HostRef, unit: &[String]) -> Result<BTreeMap<String, Fact<String>>> {
        let mut files = BTreeMap::new();
        for path in unit {
            files.insert(path.clone(), self.read_masked(host, path, systemd::mask_unit).await?);
        }
        let service =
            Service::merge(unit.iter().filter_map(|path| Some((path.as_str(), files.get(path)?.value()?.as_str()))));
        for path in service.environment_files() {
            files.insert(path.into(), self.read_masked(host, path, systemd::mask_env_file).await?);
        }
        Ok(files)
    }

    async fn read_masked(&self, host: &HostRef, path: &str, mask: fn(&str) -> String) -> Result<Fact<String>> {
        match self.read_text(host, path).await {
            Err(error @ HostError::Unreachable(_)) => Err(error),
            read => Ok(Fact::from_read(read.map(|text| text.as_deref().map(mask)), path)),
        }
    }
}
