//! The installer changes the hosts, as it would undo an edit on them.

use crate::model::StepKind::{self, *};
use crate::provider::CcmSpec;

const BEFORE_CCM: &[StepKind] = &[Preflight, InstallerControlPlane, Handover, InstallerWorkers, Lifecycle];

/// The CCM that the rollout has brought is proven afresh.
const WITH_CCM: &[StepKind] =
    &[Preflight, StartCcm, ProveNodes, InstallerControlPlane, Handover, InstallerWorkers, Lifecycle];

pub fn steps(ccm_spec: &CcmSpec) -> &'static [StepKind] {
    if ccm_spec.snapshot.ccm().is_some() { WITH_CCM } else { BEFORE_CCM }
}
