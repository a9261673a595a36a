//! Each strategy's steps, in order. They share a file so that a new step is weighed for every one of them.

use crate::model::StepKind::{self, *};

/// Every kube-controller-manager stops its cloud controllers, and then the CCM starts them.
/// The likeliest failures (image, scheduling, credentials, region) come before any host is touched.
pub const DIRECT: &[StepKind] =
    &[Prepare, StartCcm, ProveNodes, CsiDriver, Storage, ControllerManager, Handover, Kubelets, Apiserver, Lifecycle];

/// `--handover leader-migration`: the CCM is ready with its controllers before any kube-controller-manager stops them.
pub const LEADER_MIGRATION: &[StepKind] = &[
    Prepare,
    StartCcm,
    ProveNodes,
    CsiDriver,
    Storage,
    EnableLeaderMigration,
    LeaderHandover,
    Kubelets,
    Apiserver,
    Lifecycle,
];

/// `--keep-in-tree-volumes`: the CCM takes the cloud controllers, and volumes and kubelets keep the in-tree provider.
/// `storage` changes no gate here. It only waits for the pods that an earlier run has evicted.
pub const KEEP_VOLUMES: &[StepKind] =
    &[Prepare, StartCcm, ProveNodes, CsiDriver, Storage, KeepVolumes, Handover, Kubelets, Lifecycle];

/// The installer changes the hosts, as it would undo an edit on them.
pub const ROLLOUT: &[StepKind] = &[Preflight, CsiDriver, InstallerControlPlane, Handover, InstallerWorkers, Lifecycle];

/// The CCM that the rollout has brought is proven afresh.
pub const ROLLOUT_WITH_CCM: &[StepKind] =
    &[Preflight, StartCcm, ProveNodes, CsiDriver, InstallerControlPlane, Handover, InstallerWorkers, Lifecycle];

/// It goes by what the hosts' backups hold, so it also serves a leader migration and an installer's rollout.
/// The CSI driver goes last, so that a volume that still needs it holds nothing else up.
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
    CsiDriver,
];

/// A later run may have finished the migration. Its `storage` then came after the handover.
pub const KEEP_VOLUMES_ROLLBACK: &[StepKind] = &[
    Lifecycle,
    Apiserver,
    Kubelets,
    ControllerManager,
    Storage,
    Handover,
    KeepVolumes,
    ProveNodes,
    StartCcm,
    Prepare,
    CsiDriver,
];
