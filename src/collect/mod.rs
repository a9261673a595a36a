//! Facts in: from the API server, from hosts, or from files.

mod api;
mod config;
pub mod files;
mod hosts;
mod input;

pub use api::record::add_record;
pub use api::workloads::add_workloads;
pub use api::{add_existing_objects, from_cluster, least_role, lists, sync_states, version};
pub use config::ConfigOverrides;
pub use config::in_tree::{is_in_tree, may_be_in_tree};
pub use files::{from_files, from_nothing};
pub use hosts::systemd_units::check_leader;
pub use hosts::{SshAddress, add_hosts, lost_nodes, without_api};
pub use input::Input;

use crate::model::{Failure, MigrationSpec, Secrets, Snapshot, Unknown};
use crate::provider::{self, Provider};

#[derive(Clone, Default)]
pub struct Collected {
    pub snapshot: Snapshot,
    /// The real cloud config and kube-controller-manager's real environment, where they were read.
    pub secrets: Secrets,
    /// With what it inherits from earlier commands.
    pub spec: MigrationSpec,
}

impl Collected {
    fn new(spec: &MigrationSpec) -> Self {
        Self { spec: spec.clone(), ..Self::default() }
    }

    pub fn provider(&self) -> Option<&'static dyn Provider> {
        provider::of_cluster(&self.snapshot, &self.spec)
    }

    /// A plan, or a CCM's config, must not rest on a file that could not be read.
    pub fn require_all_files(&self) -> Result<(), Failure> {
        self.snapshot.unread_files.first().map_or(Ok(()), |Unknown { subject, reason }| {
            Err(Failure::new(format!("{subject}: {reason}")).hint("correct that file, or leave it out"))
        })
    }
}
