//! The workloads of a CCM and of its CSI drivers, as `upgrade` and `eject` change them.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{BalancerAddresses, Kind, ObjectRef};

/// Holds a [`PendingUpdate`], from just before a workload's first change until the last has been proven.
pub const PENDING_UPDATE: &str = "ccmctl/unproven-update";
/// Ends the name of the Secret that holds a new config until that is proven.
pub const NEXT_SECRET: &str = "-next";

/// A DaemonSet or a Deployment. With an unproven update it is as it was before that.
#[derive(Clone, Debug, PartialEq)]
pub struct Workload {
    pub object: ObjectRef,
    /// Its pod template, masked.
    pub template: Value,
    /// ccmctl created it, and no other tool would undo an edit of it.
    pub is_own: bool,
    pub has_pending_update: bool,
    /// What the operator has added to it or to its account, and the masked template does not show.
    pub additions: Vec<String>,
}

/// What a run on any machine needs to undo an update, or to prove it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PendingUpdate {
    /// The last pod template that was proven. It is real, and so is kept only on the workload itself.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub template: Value,
    /// Of a CCM that is the operator's to edit: the `--controllers` that it is to get back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub controllers: Option<String>,
    /// As they were before the update.
    pub balancers: BalancerAddresses,
}

impl PendingUpdate {
    /// The ConfigMap that has the annotation in the place of someone else's workload.
    pub fn record() -> ObjectRef {
        Kind::ConfigMap.in_system("ccmctl-upgrade")
    }

    pub fn of(object: &Value) -> Option<Self> {
        serde_json::from_str(object["metadata"]["annotations"][PENDING_UPDATE].as_str()?).ok()
    }
}

impl ObjectRef {
    pub fn next_secret(&self) -> Self {
        Self { name: format!("{}{NEXT_SECRET}", self.name), ..self.clone() }
    }
}
