//! `--keep-in-tree-volumes`: the CCM takes the cloud controllers, and volumes and kubelets keep the in-tree provider.

use crate::model::EditPhase;
use crate::model::StepKind::{self, *};

pub const PHASES: &[EditPhase] = &[EditPhase::Halfway];

/// `storage` changes no gate here. It only waits for the pods that an earlier run has evicted.
pub const STEPS: &[StepKind] = &[Prepare, StartCcm, ProveNodes, Storage, KeepVolumes, Handover, Kubelets, Lifecycle];

/// A later run may have finished the migration. Its `storage` then came after the handover.
pub const ROLLBACK: &[StepKind] =
    &[Lifecycle, Apiserver, Kubelets, ControllerManager, Storage, Handover, KeepVolumes, ProveNodes, StartCcm, Prepare];
