//! What is observed of a CSI driver that ccmctl installs or proves.

use serde::{Deserialize, Serialize};

use super::ObjectRef;

/// On each object that `migrate` has created for a driver, with the driver's name. A rollback deletes no others.
pub const INSTALLED_FOR: &str = "ccmctl/installed-for";
/// A label of a generated driver's pods, with the driver's name.
pub const DRIVER_LABEL: &str = "ccmctl/csi-driver";
/// On the migration's record, with a [`DriverProof`].
pub const DRIVER_PROOF: &str = "ccmctl/csi-driver-proof";
/// How the names of a scratch volume's class, claim and pods start.
pub const SCRATCH: &str = "ccmctl-scratch-";

/// How far the step `csi-driver` has got.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DriverProof {
    Pending,
    Passed,
}

impl DriverProof {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Passed => "passed",
        }
    }
}

/// An object that has one of a driver's names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DriverObject {
    pub driver: String,
    pub object: ObjectRef,
    pub creator: Creator,
    /// Those of a workload's pods.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Creator {
    Migrate,
    /// The operator has applied or committed what `generate csi-driver` wrote.
    Generate,
    Other,
}
