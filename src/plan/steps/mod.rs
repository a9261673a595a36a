//! One step a file, forward and reverse together. A strategy lists them.

mod apiserver;
pub mod cloud_flags;
mod controller_manager;
pub mod csi_driver;
pub mod delegated_update;
pub mod finish;
mod handover;
pub mod helm;
mod kubelets;
mod leader_migration;
pub mod lifecycle;
pub mod preflight;
mod prepare;
pub mod prove_nodes;
pub mod rollout;
mod start_ccm;
mod storage;
pub mod update_ccm;
pub mod update_driver;

use super::planner::{Planned, Planner, RollbackPlanner};
use crate::model::{EditPhase, Failure, Snapshot, Step, StepKind, StepName};

/// `observed` also has a preflight CCM, which the planner's snapshot leaves out.
pub fn forward(step: StepKind, planner: &mut Planner, observed: &Snapshot) -> Result<Vec<Step>, Failure> {
    let forward = match step {
        StepKind::Preflight => return preflight::forward(&planner.ccm_spec, observed),
        StepKind::Prepare => prepare::forward,
        StepKind::StartCcm => start_ccm::forward,
        StepKind::ProveNodes => prove_nodes::forward,
        StepKind::CsiDriver => csi_driver::forward,
        StepKind::Storage => storage::forward,
        StepKind::ControllerManager | StepKind::KeepVolumes => controller_manager::forward,
        StepKind::EnableLeaderMigration => leader_migration::enable,
        StepKind::InstallerControlPlane => rollout::control_plane,
        StepKind::Handover => handover::forward,
        StepKind::LeaderHandover => leader_migration::hand_over,
        StepKind::Kubelets => kubelets::forward,
        StepKind::InstallerWorkers => rollout::workers,
        StepKind::Apiserver => apiserver::forward,
        StepKind::Lifecycle => lifecycle::forward,
    };
    Ok(forward(planner)?.into_iter().collect())
}

/// Nothing for a step that `--to` keeps.
pub fn reverse(step: StepKind, planner: &mut RollbackPlanner) -> Planned {
    use self::controller_manager::reverse as restore;

    let (name, reverse): (_, fn(&mut RollbackPlanner) -> Planned) = match step {
        StepKind::Prepare | StepKind::Preflight => (StepName::Prepare, prepare::reverse),
        StepKind::StartCcm => (StepName::StartCcm, start_ccm::reverse),
        StepKind::ProveNodes => (StepName::ProveNodes, prove_nodes::reverse),
        StepKind::CsiDriver => (StepName::CsiDriver, csi_driver::reverse),
        StepKind::Storage => (StepName::Storage, storage::reverse),
        StepKind::ControllerManager | StepKind::InstallerControlPlane => {
            (StepName::ControllerManager, |planner| restore(planner, EditPhase::Provider))
        }
        StepKind::KeepVolumes => (StepName::ControllerManager, |planner| restore(planner, EditPhase::Halfway)),
        StepKind::EnableLeaderMigration => {
            (StepName::ControllerManager, |planner| restore(planner, EditPhase::LeaderMigration))
        }
        StepKind::Handover | StepKind::LeaderHandover => (StepName::Handover, handover::reverse),
        StepKind::Kubelets | StepKind::InstallerWorkers => (StepName::Kubelets, kubelets::reverse),
        StepKind::Apiserver => (StepName::Apiserver, apiserver::reverse),
        StepKind::Lifecycle => (StepName::Lifecycle, lifecycle::reverse),
    };
    if planner.rollback.undoes(name) { reverse(planner) } else { Ok(None) }
}
