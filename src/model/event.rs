use serde::{Deserialize, Serialize};

use super::{OperationId, StepName, Task};

/// Progress of a run, for whoever draws it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "camelCase")]
pub enum Event {
    /// Something about the run as a whole, such as a wait for the lock.
    Notice {
        message: String,
    },
    StepStarted {
        step: StepName,
        number: usize,
        steps: usize,
        units: usize,
    },
    Changing {
        unit: OperationId,
        change: String,
    },
    /// The run needs the operator.
    Asking {
        unit: OperationId,
        task: Task,
    },
    /// Sent again whenever what is seen changes.
    Waiting {
        unit: OperationId,
        gate: String,
        seen: String,
    },
    GatePassed {
        unit: OperationId,
        gate: String,
    },
    UnitDone {
        unit: OperationId,
    },
    /// Its Node has left the cluster.
    UnitSkipped {
        unit: OperationId,
    },
    UnitFailed {
        unit: OperationId,
        seen: String,
    },
    Undoing {
        unit: OperationId,
    },
    Undone {
        unit: OperationId,
    },
    StepDone {
        step: StepName,
    },
}

/// Why an operation did not get through.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OperationError {
    pub unit: OperationId,
    pub expected: String,
    pub seen: String,
    /// The component's own words, scrubbed of secrets.
    pub log: Vec<String>,
}

/// A run that ended part-way.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Stop {
    pub failed: Vec<OperationError>,
    pub undone: Vec<OperationId>,
    pub undo_failed: Vec<OperationError>,
    /// It ended with no operation failing.
    pub pause: Option<Pause>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "reason", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Pause {
    Interrupted {
        before: OperationId,
    },
    WindowClosing {
        before: OperationId,
        seconds_needed: u64,
        seconds_left: u64,
    },
    LockLost {
        cause: String,
    },
    /// For the operator's task.
    Waiting {
        before: OperationId,
    },
}

impl Pause {
    /// The operation that did not start.
    pub fn before(&self) -> Option<&OperationId> {
        match self {
            Self::Interrupted { before } | Self::WindowClosing { before, .. } | Self::Waiting { before } => {
                Some(before)
            }
            Self::LockLost { .. } => None,
        }
    }
}

impl From<Pause> for Stop {
    fn from(pause: Pause) -> Self {
        Self { pause: Some(pause), ..Self::default() }
    }
}
