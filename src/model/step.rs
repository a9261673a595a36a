//! The names of the steps.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The steps, in order. Their names are a public contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum StepName {
    Prepare,
    StartCcm,
    ProveNodes,
    CsiDriver,
    Storage,
    ControllerManager,
    Handover,
    Kubelets,
    Apiserver,
    Lifecycle,
    Finish,
}

impl StepName {
    /// Between `controller-manager` and the end of `handover` nothing manages load balancers,
    /// so the two stand or fall together.
    pub fn is_in_handover(self) -> bool {
        matches!(self, Self::ControllerManager | Self::Handover)
    }

    /// Its Nodes do not depend on each other, so the cluster is as safe between two waves as after the last.
    pub fn may_be_left_half_done(self) -> bool {
        matches!(self, Self::ProveNodes | Self::Storage | Self::Kubelets)
    }

    /// Whether `rollback --to` undoes it.
    pub fn is_after(self, kept: Option<Self>) -> bool {
        kept.is_none_or(|kept| self > kept)
    }
}

impl fmt::Display for StepName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        clap::ValueEnum::to_possible_value(self).map_or(Ok(()), |value| f.pad(value.get_name()))
    }
}

/// Which operation something happened to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct OperationId {
    pub step: StepName,
    pub target: String,
}

/// What a strategy lists. Each has a file in `plan/steps`, and several can show under one [`StepName`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StepKind {
    Preflight,
    Prepare,
    StartCcm,
    ProveNodes,
    CsiDriver,
    Storage,
    ControllerManager,
    KeepVolumes,
    EnableLeaderMigration,
    InstallerControlPlane,
    Handover,
    LeaderHandover,
    Kubelets,
    InstallerWorkers,
    Apiserver,
    Lifecycle,
}
