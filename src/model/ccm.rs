use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Fact, ObjectRef, Placement};

/// What a CCM is given in the cluster. After a migration it is the only copy, and its credentials are the newest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct CcmConfig {
    /// The CCM's workload, or the Secret that it has left.
    pub source: String,
    /// Masked, with the keys that the CCM takes as variables or files put back. Unknown if any part was not read.
    pub text: Fact<String>,
    /// The names of its other variables.
    pub env: BTreeSet<String>,
    /// The names of the other files beside its config.
    pub files: BTreeSet<String>,
}

/// On a CCM's workload, or on the migration's record where the CCM is someone else's to edit, from just before a change until its gates have passed. It holds the `--controllers` of before,
/// or [`NEW_CCM`].
pub const UNPROVEN: &str = "ccmctl/unproven-since";

pub const NEW_CCM: &str = "its creation";

/// Ends the names of the objects of a CCM that goes again before the installer brings its own.
pub const PREFLIGHT: &str = "-trial";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ccm {
    /// A DaemonSet, a Deployment, or a pod that neither owns.
    pub workload: ObjectRef,
    pub uid: String,
    pub container: String,
    pub image: String,
    /// Masked, and without the program's name.
    pub args: Vec<String>,
    pub shell_wrapped: bool,
    /// What would undo an edit of it: Helm, Argo CD or Flux.
    pub owner: Option<String>,
    /// ccmctl created it.
    pub managed: bool,
    pub ready_pods: u64,
    /// The value of [`UNPROVEN`].
    pub unproven_since: Option<String>,

    pub placement: Option<Placement>,
}

impl Ccm {
    pub fn is_only_declared(&self) -> bool {
        self.placement.as_ref().is_some_and(|pods| pods.is_only_declared)
    }

    /// It has a ready pod. One that only a file declares is taken at its word.
    pub fn is_running(&self) -> bool {
        self.ready_pods > 0 || self.is_only_declared()
    }

    /// ccmctl started it only to prove the credentials and the Nodes.
    pub fn is_preflight(&self) -> bool {
        self.managed && self.workload.name.ends_with(PREFLIGHT)
    }
}
