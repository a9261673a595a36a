use serde::{Deserialize, Serialize};

/// One of the edits that a migration can make to the same file, in their order. Each has a backup of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EditPhase {
    /// kube-controller-manager keeps its provider for volumes alone.
    Halfway,
    /// The gates of CSI migration.
    Storage,
    /// kube-controller-manager shares a Lease with the CCM.
    #[serde(rename = "turns")]
    LeaderMigration,
    #[default]
    Provider,
    /// What the next minor refuses. It is no part of a migration: its backups go by that minor, and to a rollback
    /// it is a later change like any other.
    Upgrade,
}

impl EditPhase {
    pub const ALL: [Self; 5] = [Self::Halfway, Self::Storage, Self::LeaderMigration, Self::Upgrade, Self::Provider];

    fn suffix(self) -> &'static str {
        match self {
            Self::Halfway => "+halfway",
            Self::Storage => "+storage",
            Self::LeaderMigration => "+turns",
            Self::Provider => "",
            Self::Upgrade => "+upgrade",
        }
    }

    /// What a host files this phase's backups under.
    pub fn label(self, migration: &str) -> String {
        format!("{migration}{}", self.suffix())
    }

    /// The migration and the phase.
    pub fn of_label(label: &str) -> (&str, Self) {
        Self::ALL
            .into_iter()
            .find_map(|phase| Some((label.strip_suffix(phase.suffix())?, phase)))
            .unwrap_or((label, Self::Provider))
    }
}
