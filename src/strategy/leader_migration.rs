//! `--handover leader-migration`: the CCM is ready with its controllers before any kube-controller-manager stops them.

use crate::flags::Flags;
use crate::model::StepKind::{self, *};
use crate::model::{Component, Controller, EditPhase};
use crate::provider::CcmSpec;

pub const PHASES: &[EditPhase] = &[EditPhase::Storage, EditPhase::LeaderMigration, EditPhase::Provider];

pub const STEPS: &[StepKind] =
    &[Prepare, StartCcm, ProveNodes, Storage, EnableLeaderMigration, LeaderHandover, Kubelets, Apiserver, Lifecycle];

/// Whether anything is left to hand over this way. The rest of a migration is direct.
pub fn has_work(ccm_spec: &CcmSpec) -> bool {
    let mut managers = ccm_spec.snapshot.control_plane(Component::ControllerManager);
    let is_due =
        |controller: &Controller| ccm_spec.gets(*controller) && !ccm_spec.running_controllers().contains(controller);
    managers.any(|pod| Flags::of(&pod.args).is_in_tree()) && Controller::HANDED_OVER.iter().any(is_due)
}
