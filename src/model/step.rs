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
    // The rest are those of `upgrade` and `eject`, which no flag names.
    #[value(skip)]
    CloudFlags,
    #[value(skip)]
    Kubernetes,
    #[value(skip)]
    UpdateCcm,
    #[value(skip)]
    UpdateDriver,
    #[value(skip)]
    Commit,
    #[value(skip)]
    Helm,
}

impl StepName {
    /// Between `controller-manager` and the end of `handover` nothing manages load balancers,
    /// so the two stand or fall together.
    pub fn is_in_handover(self) -> bool {
        matches!(self, Self::ControllerManager | Self::Handover)
    }

    /// If one of its operations fails, all are undone, and so are those of the step of this kind before it.
    pub fn is_all_or_nothing(self) -> bool {
        self.is_in_handover() || matches!(self, Self::UpdateCcm | Self::UpdateDriver | Self::Helm)
    }

    /// Until its end the CCM lacks a controller, so neither Ctrl-C nor a window stops a run before it or in it.
    pub fn is_uninterruptible(self) -> bool {
        self == Self::Commit
    }

    /// Its Nodes do not depend on each other, so the cluster is as safe between two waves as after the last.
    pub fn may_be_left_half_done(self) -> bool {
        matches!(self, Self::ProveNodes | Self::Storage | Self::Kubelets | Self::CloudFlags)
    }

    /// Whether `rollback --to` undoes it.
    pub fn is_after(self, kept: Option<Self>) -> bool {
        kept.is_none_or(|kept| self > kept)
    }
}

impl fmt::Display for StepName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(serde_json::json!(self).as_str().unwrap_or_default())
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
