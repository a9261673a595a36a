use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::LabelUse;

/// A PersistentVolume, a pod's own volume or a StorageClass that needs an in-tree plugin.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct VolumeUse {
    pub subject: String,
    /// As in `kubernetes.io/aws-ebs`.
    pub plugin: String,
    /// A class's parameters, or what of a volume decides whether its CSI driver can take it.
    #[serde(default)]
    pub settings: BTreeMap<String, String>,
}

impl VolumeUse {
    pub fn has(&self, key: &str, value: &str) -> bool {
        self.settings.get(key).is_some_and(|own| own == value)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Volumes {
    pub in_tree: BTreeSet<VolumeUse>,
    /// `NAMESPACE/NAME` of the claims on those.
    pub claims: BTreeSet<String>,
    pub label_uses: BTreeSet<LabelUse>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CsiNode {
    pub name: String,
    pub drivers: Vec<String>,
    pub migrated_plugins: Vec<String>,
}

/// What an in-tree StorageClass says beside its parameters.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ClassOptions {
    pub name: String,
    pub is_default: bool,
    pub reclaim_policy: Option<String>,
    pub binding_mode: Option<String>,
    pub allows_expansion: Option<bool>,
    /// Masked.
    pub mount_options: Vec<String>,
    /// Each term has the values that it allows, by label.
    pub allowed_topologies: Vec<BTreeMap<String, Vec<String>>>,
}
