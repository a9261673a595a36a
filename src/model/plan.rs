use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Change, ClusterRef, Difference, Finding, Format, Gate, ObjectRef, Unknown, Waiver};

/// What is left to do. The dry run prints this value, and the real run executes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    pub cluster: ClusterRef,
    /// The files that could not be seen. Only a plan without any can be run.
    pub unseen: Vec<Unknown>,
    pub waivers: Vec<Waiver>,
    /// Warnings, and the findings that were waived.
    pub findings: Vec<Finding>,
    pub steps: Vec<Step>,
}

impl Format for Plan {
    const KIND: &'static str = "ccmctl plan";
    const VERSION: u64 = 1;
}

impl Plan {
    pub fn units(&self) -> impl Iterator<Item = &Unit> {
        self.steps.iter().flat_map(|step| &step.units)
    }
}

/// The steps, in order. Their names are a public contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum StepName {
    Prepare,
    StartCcm,
    ProveNodes,
    ControllerManager,
    Handover,
    Kubelets,
    Apiserver,
    Lifecycle,
    Finish,
}

impl StepName {
    /// Between `controller-manager` and the end of `handover` nothing manages load balancers,
    /// so the two stand or fall together.
    pub fn is_in_handover(self) -> bool {
        matches!(self, Self::ControllerManager | Self::Handover)
    }
}

impl fmt::Display for StepName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        clap::ValueEnum::to_possible_value(self).map_or(Ok(()), |value| f.pad(value.get_name()))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub name: StepName,
    pub summary: String,
    pub units: Vec<Unit>,
    /// For the operator: what only they can do.
    pub notes: Vec<String>,
}

impl Step {
    /// A step with no unit is no step.
    pub fn of(name: StepName, summary: impl Into<String>, units: Vec<Unit>) -> Option<Self> {
        (!units.is_empty()).then(|| Self { name, summary: summary.into(), units, notes: Vec::new() })
    }
}

/// One target's share of a step: done whole, or undone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Unit {
    /// Unique within its step.
    pub target: String,
    pub pace: Pace,
    pub preconditions: Vec<Gate>,
    pub stages: Vec<Stage>,
    pub undo: Vec<Stage>,
    /// What others will change as a result: a label, a secondary address.
    pub side_effects: Vec<Difference>,
    /// What `undo` cannot bring back.
    pub irreversible: Vec<String>,
}

impl Unit {
    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.stages.iter().flat_map(|stage| &stage.changes)
    }

    /// The gates of both directions.
    pub fn gates(&self) -> impl Iterator<Item = &Gate> {
        self.preconditions.iter().chain(self.stages.iter().chain(&self.undo).flat_map(|stage| &stage.gates))
    }
}

/// Changes, then the gates that prove them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stage {
    pub changes: Vec<Change>,
    pub gates: Vec<Gate>,
}

impl Stage {
    pub fn new(changes: impl IntoIterator<Item = Change>, gates: impl IntoIterator<Item = Gate>) -> Self {
        Self { changes: changes.into_iter().collect(), gates: gates.into_iter().collect() }
    }
}

/// When a unit runs among its neighbours of the same kind. It is applied to live state, so that a plan
/// does not depend on who leads.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Pace {
    #[default]
    Alone,
    /// One canary, then waves that double.
    Waves,
    /// One at a time; the unit whose host holds the Lease goes last.
    LeaderLast { lease: ObjectRef, hostname: String },
}
