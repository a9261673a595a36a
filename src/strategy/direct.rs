//! Every kube-controller-manager stops its cloud controllers, and then the CCM starts them.

use crate::model::EditPhase;
use crate::model::StepKind::{self, *};

pub const PHASES: &[EditPhase] = &[EditPhase::Storage, EditPhase::Provider];

/// The likeliest failures (image, scheduling, credentials, region) come before any host is touched.
pub const STEPS: &[StepKind] =
    &[Prepare, StartCcm, ProveNodes, Storage, ControllerManager, Handover, Kubelets, Apiserver, Lifecycle];

/// It goes by what the hosts' backups hold, so it also serves a leader migration and an installer's rollout.
pub const ROLLBACK: &[StepKind] = &[
    Lifecycle,
    Apiserver,
    Kubelets,
    Handover,
    ControllerManager,
    EnableLeaderMigration,
    Storage,
    ProveNodes,
    StartCcm,
    Prepare,
];
