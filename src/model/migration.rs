use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{ClusterRef, Format, Kind, MigrationSpec, ObjectRef, Purpose, Snapshot, StepName};

/// One attempt to move a cluster, over however many runs. It ends with a whole rollback, or with `cleanup`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Migration {
    /// Names its backups on the hosts. It is the time at which it began, so later ones sort last.
    #[serde(rename = "migration")]
    pub id: String,
    pub cluster: ClusterRef,
    /// The cluster before the first change. It is never taken again.
    pub baseline: Snapshot,
}

/// It is a journal's first line.
impl Format for Migration {
    const KIND: &'static str = "ccmctl journal";
    const VERSION: u64 = 2;
}

impl Migration {
    /// The ConfigMap that stands for it in the cluster.
    pub fn record() -> ObjectRef {
        Kind::ConfigMap.in_system("ccmctl-migration")
    }

    pub fn begin(now: Timestamp, snapshot: &Snapshot, spec: &MigrationSpec) -> Self {
        let id = now.strftime("%Y%m%dT%H%M%S%.3fZ").to_string();
        Self { id, cluster: snapshot.cluster.clone(), baseline: snapshot.baseline(spec) }
    }

    /// Whether the cluster still shows any of its work.
    pub fn has_traces_in(&self, snapshot: &Snapshot) -> bool {
        let mut backups = snapshot.backups();
        let ccm = |snapshot: &Snapshot| snapshot.ccm().map(|ccm| (ccm.uid.clone(), ccm.args.clone()));
        backups.any(|backup| backup.migration == self.id && backup.is_in_effect())
            || ccm(snapshot) != ccm(&self.baseline)
            || snapshot.created_since(&self.baseline).next().is_some()
            || snapshot.csi_proof.is_some()
    }
}

/// How far the latest run got.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Checkpoint {
    pub purpose: Purpose,
    pub plan: String,
    pub is_saved_plan: bool,
    /// What another run needs to go on, each as `--NAME=VALUE` or `--NAME`. None can hold a secret.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<String>,
    /// `--until` or `--to`.
    pub limit: Option<StepName>,
    /// Who ran it, as the cluster lock names them.
    pub by: String,
    pub time: Timestamp,
    pub step: Option<StepName>,
    pub state: RunState,
}

impl Checkpoint {
    pub fn has_finished_migration(&self) -> bool {
        (self.purpose, self.step, self.state) == (Purpose::Migrate, Some(StepName::Finish), RunState::Done)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunState {
    /// Or else it was killed.
    Running,
    Paused,
    Failed,
    Done,
}
