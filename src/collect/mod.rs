//! Facts in: from the API server, from hosts, or from files.

mod absorb;
mod backups;
mod cloud_config;
mod files;
mod given;
mod hosts;
mod images;
mod live;
mod record;
mod services;
mod storage;

pub use files::{Input, from_files, from_nothing};
pub use given::Given;
pub use hosts::{SshAddress, add_hosts, without_api};
pub use live::{add_existing_objects, from_cluster, lists, version};
pub use record::add_record;

use crate::model::{Secrets, Snapshot, Unknown};

#[derive(Default)]
pub struct Collected {
    pub snapshot: Snapshot,
    /// The real cloud config and kube-controller-manager's real environment, where they were read.
    pub secrets: Secrets,
    /// Files in a folder that could not be used.
    pub skipped: Vec<Unknown>,
    /// A pod that some workload owns runs a CCM.
    has_ccm_pod: bool,
    /// Secrets in the files given, until it is known which one the config refers to.
    dumped_secrets: Vec<serde_json::Value>,
}
