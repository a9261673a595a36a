use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::digest::{digest_of, short_digest};
use super::{
    Change, ClusterRef, Component, Difference, Failure, Finding, Format, Gate, HostRef, MigrationSpec, ObjectRef,
    OperationId, StepName, Subject, Task, Topology, Unknown,
};

/// What is left to do. The dry run prints this value, and the real run executes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    /// A digest of the cluster's UID, the waivers and the steps. They hold no secret.
    pub id: String,
    /// The ID of the saved plan of which this is what remains.
    pub part_of: Option<String>,
    pub purpose: Purpose,
    pub cluster: ClusterRef,
    /// `--until`, or for a rollback `--to`.
    pub limit: Option<StepName>,
    /// From `handover` until `lifecycle`, nothing deletes the Node of a machine that is gone.
    #[serde(default)]
    pub has_lifecycle_gap: bool,
    #[serde(default)]
    pub topology: Topology,
    #[serde(flatten)]
    pub spec: MigrationSpec,
    /// Every image that the run makes a node pull.
    pub images: Vec<String>,
    /// The in-tree config that it was made from, masked. For `upgrade`, the config that the command line asks for.
    pub cloud_config: Option<String>,
    /// For the operator, about the run as a whole.
    pub notes: Vec<String>,
    /// The files that could not be seen. Only a plan without any can be run.
    pub unseen: Vec<Unknown>,

    /// Warnings, and the findings that were waived.
    pub findings: Vec<Finding>,
    pub steps: Vec<Step>,
}

impl Format for Plan {
    const KIND: &'static str = "ccmctl plan";
    const VERSION: u64 = 2;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    #[default]
    Migrate,
    Rollback,
    Cleanup,
    Taint,
    Untaint,
    /// `verify --probe`.
    Probe,
    Upgrade,
    Eject,
}

impl Purpose {
    pub fn command(self) -> &'static str {
        match self {
            Self::Migrate => "migrate",
            Self::Rollback => "rollback",
            Self::Cleanup => "cleanup",
            Self::Taint => "taint",
            Self::Untaint => "untaint",
            Self::Probe => "verify",
            Self::Upgrade => "upgrade",
            Self::Eject => "eject",
        }
    }

    /// A failure also undoes what cannot stand without it. A rollback is often a flight from the CCM, so it never
    /// hands the controllers back to that.
    pub fn undoes_earlier_operations(self) -> bool {
        matches!(self, Self::Migrate | Self::Upgrade | Self::Eject)
    }

    /// Its runs are checkpoints in the migration's record.
    pub fn is_recorded(self) -> bool {
        matches!(self, Self::Migrate | Self::Rollback | Self::Cleanup)
    }
}

impl Plan {
    /// A field that is added to an operation must be left out at its default, or saved plans would lose their IDs.
    pub fn with_id(self) -> Self {
        // Each operation has a digest of its own, so that thousands are spread over the cores.
        let digests = |step: &Step| step.operations.par_iter().map(digest_of).collect::<Vec<_>>();
        let steps =
            Vec::from_iter(self.steps.iter().map(|step| (step.name, &step.summary, &step.notes, digests(step))));
        Self { id: short_digest(&(&self.cluster.uid, &self.spec.waivers, steps)), ..self }
    }

    /// Opens a saved plan, if it is still the one that its ID stands for.
    pub fn open_saved(document: Value, name: &str, purpose: Purpose) -> Result<Self, Failure> {
        let mut content = json!([document["cluster"]["uid"], document["waivers"], document["steps"]]);
        content.sort_all_objects();
        let plan = Self::open(&document.to_string(), name)?;
        // Format version 1 has the digest of the document, with sorted keys.
        let is_unchanged = plan.id == plan.clone().with_id().id || plan.id == short_digest(&content);
        let command = purpose.command();
        let problem = match (plan.purpose == purpose, is_unchanged) {
            (true, true) => return Ok(plan),
            (true, false) => "was changed after it was saved: its ID no longer fits".into(),
            (false, _) => format!("is a plan of `ccmctl {}`, not of `ccmctl {command}`", plan.purpose.command()),
        };
        Err(Failure::new(format!("{name} {problem}"))
            .hint(format!("save a plan with `ccmctl {command} --dry-run --save-plan FILE`")))
    }

    /// The ID that a change board knows it by.
    pub fn approved_id(&self) -> &str {
        self.part_of.as_ref().unwrap_or(&self.id)
    }

    /// Whether the cluster lacks `cloud-node-lifecycle` if it is left with this step done, and no later one.
    pub fn is_in_lifecycle_gap(&self, step: StepName) -> bool {
        self.has_lifecycle_gap && (StepName::Handover..StepName::Lifecycle).contains(&step)
    }

    pub fn is_exact(&self) -> bool {
        !self.changes().any(|change| matches!(change, Change::EditUnseenFile { .. }))
    }

    pub fn require_exact(&self, name: &str) -> Result<(), Failure> {
        let failure = Failure::blocked(format!("{name} was made without host access, so it has no exact diffs to run"));
        self.is_exact().then_some(()).ok_or(failure.hint("save it again with --host-access ssh"))
    }

    /// Whether there is nothing to resume or roll back once it has run.
    pub fn ends_migration(&self) -> bool {
        matches!(self.purpose, Purpose::Rollback | Purpose::Cleanup) && self.limit.is_none()
    }

    pub fn operations(&self) -> impl Iterator<Item = &Operation> {
        self.steps.iter().flat_map(|step| &step.operations)
    }

    pub fn operations_with_steps(&self) -> impl Iterator<Item = (StepName, &Operation)> {
        self.steps.iter().flat_map(|step| step.operations.iter().map(|operation| (step.name, operation)))
    }

    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.operations().flat_map(Operation::changes)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub name: StepName,
    pub summary: String,
    #[serde(rename = "units")]
    pub operations: Vec<Operation>,
    /// For the operator: what only they can do.
    pub notes: Vec<String>,
}

impl Step {
    /// A step with no operation is no step.
    pub fn of(name: StepName, summary: impl Into<String>, operations: Vec<Operation>) -> Option<Self> {
        (!operations.is_empty()).then(|| Self { name, summary: summary.into(), operations, notes: Vec::new() })
    }

    pub fn id_of(&self, operation: Option<&Operation>) -> OperationId {
        OperationId {
            step: self.name,
            target: operation.map(|operation| operation.target.to_string()).unwrap_or_default(),
        }
    }

    pub fn gates(&self) -> impl Iterator<Item = &Gate> {
        self.operations.iter().flat_map(Operation::gates)
    }
}

/// One target's share of a step: done whole, or undone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Operation {
    /// Unique within its step.
    pub target: Subject,
    pub pace: Pace,
    /// A wave stays within one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
    /// Of a worker, where ccmctl has logged in. It tells whether a Node that goes has lost its machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<HostRef>,
    /// It comes before all else.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<Task>,
    pub preconditions: Vec<Gate>,
    pub stages: Vec<Stage>,
    pub undo: Vec<Stage>,
    /// They follow `stages`. A failure here stops the run, and undoes nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub afterwards: Vec<Stage>,
    /// What others will change as a result: a label, a secondary address.
    pub side_effects: Vec<Difference>,
    /// What `undo` cannot bring back.
    pub irreversible: Vec<String>,
}

impl Operation {
    pub fn new(target: impl Into<Subject>, stages: impl IntoIterator<Item = Stage>) -> Self {
        Self { target: target.into(), stages: stages.into_iter().collect(), ..Self::default() }
    }

    /// The Node that it is about, and nothing else.
    pub fn node(&self) -> Option<&str> {
        self.target.node.as_deref().filter(|_| matches!(self.target.component, None | Some(Component::Kubelet)))
    }

    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.stages.iter().flat_map(|stage| &stage.changes)
    }

    /// The gates of both directions.
    pub fn gates(&self) -> impl Iterator<Item = &Gate> {
        let first = self.task.iter().flat_map(|task| &task.done_when).chain(&self.preconditions);
        first.chain(self.stages.iter().chain(&self.afterwards).chain(&self.undo).flat_map(|stage| &stage.gates))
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

/// When an operation runs among its neighbours of the same kind. It is applied to live state, so that a plan
/// does not depend on who leads.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Pace {
    #[default]
    Alone,
    /// One canary, then waves that double, zone by zone.
    Waves,
    /// One at a time; the operation whose host holds the Lease goes last.
    LeaderLast { lease: ObjectRef, hostname: String },
}
