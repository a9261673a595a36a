use serde::{Deserialize, Serialize};

use super::{Node, Permission, Selector, Taint};

/// What decides where a CCM's pods can run, and what they can reach.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Placement {
    /// `NAMESPACE/NAME`.
    pub account: String,
    pub host_network: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pull_secrets: Vec<String>,
    pub dns_policy: String,
    pub tolerations: Vec<Toleration>,
    /// A Node must match one selector of each list.
    pub selectors: Vec<Vec<Selector>>,
    /// It is a manifest, with no status.
    pub is_only_declared: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Toleration {
    pub key: String,
    pub operator: String,
    pub value: String,
    pub effect: String,
}

impl Placement {
    /// The only field that a term can match. `selectors` have it as if it were a label.
    pub const NAME_FIELD: &str = "metadata.name";

    pub fn tolerates(&self, taint: &Taint) -> bool {
        self.tolerations.iter().filter(|one| one.effect.is_empty() || one.effect == taint.effect).any(|one| {
            match one.operator.as_str() {
                "Exists" => one.key.is_empty() || one.key == taint.key,
                _ => one.key == taint.key && one.value == taint.value,
            }
        })
    }

    /// Taints that come and go are left out.
    pub fn fits(&self, node: &Node) -> bool {
        let is_lasting =
            |taint: &&Taint| taint.effect != "PreferNoSchedule" && !taint.key.starts_with("node.kubernetes.io/");
        let label = |key: &str| {
            if key == Self::NAME_FIELD { Some(node.name.as_str()) } else { node.labels.get(key).map(String::as_str) }
        };
        self.selectors.iter().all(|list| list.iter().any(|selector| selector.matches(label)))
            && node.taints.iter().filter(is_lasting).all(|taint| self.tolerates(taint))
    }
}

/// A rule of a role that an account is bound to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Grant {
    pub api_groups: Vec<String>,
    pub resources: Vec<String>,
    pub resource_names: Vec<String>,
    pub verbs: Vec<String>,
    /// The binding's.
    pub namespace: Option<String>,
}

impl Grant {
    pub fn allows(&self, wanted: &Permission) -> bool {
        let has = |list: &[String], item: &str| list.iter().any(|listed| listed == item || listed == "*");
        has(&self.api_groups, &wanted.group)
            && has(&self.resources, &wanted.resource)
            && has(&self.verbs, &wanted.verb)
            && (self.namespace.is_none() || self.namespace == wanted.namespace)
            && (self.resource_names.is_empty()
                || wanted.name.as_ref().is_some_and(|name| self.resource_names.contains(name)))
    }
}

/// A pod or volume that picks Nodes by the value of a label that a migration can change.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LabelUse {
    pub subject: String,
    pub key: String,
    pub values: Vec<String>,
}
