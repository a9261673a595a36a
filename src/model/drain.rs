use serde::{Deserialize, Serialize};

use super::{Difference, Losses, ObjectRef};

/// On a Node for as long as its cordon is ccmctl's own. One that was cordoned before never gets it.
pub const CORDONED: &str = "ccmctl/cordoned";

/// On a drained Node until the pods that were evicted from it run again. It lists their workloads.
pub const EVICTED: &str = "ccmctl/evicted";

/// What draining the Nodes would meet with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Drains {
    /// Sorted by Node.
    #[serde(rename = "residents")]
    pub pods: Vec<DrainPod>,
    pub budgets: Vec<Budget>,
}

/// A pod that has not ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DrainPod {
    pub pod: ObjectRef,
    pub node: String,
    /// A DaemonSet's pod, a mirror pod, or one of ccmctl's own.
    pub stays: bool,
    pub has_controller: bool,
    pub has_empty_dir: bool,
    pub has_in_tree_volume: bool,
    pub budgets: Vec<ObjectRef>,
}

/// What a drain does to a pod.
#[derive(Clone, Copy, PartialEq)]
pub enum Eviction {
    Moves,
    LosesEmptyDir,
    Final,
}

impl Eviction {
    fn words(self) -> &'static str {
        match self {
            Self::Moves => "evicted",
            Self::LosesEmptyDir => "evicted, and its emptyDir data is lost",
            Self::Final => "evicted, and no controller makes it again",
        }
    }

    /// The eviction that a plan's side effect stands for.
    pub fn of(effect: &Difference) -> Option<Self> {
        [Self::Moves, Self::LosesEmptyDir, Self::Final].into_iter().find(|eviction| eviction.words() == effect.after)
    }
}

/// A PodDisruptionBudget.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Budget {
    pub object: ObjectRef,
    /// Even with every pod healthy.
    pub allows_none: bool,
}

impl Drains {
    pub fn on<'a>(&'a self, node: &'a str) -> impl Iterator<Item = &'a DrainPod> {
        let first = self.pods.partition_point(|drain_pod| drain_pod.node.as_str() < node);
        self.pods[first..].iter().take_while(move |drain_pod| drain_pod.node == node)
    }

    /// Why no wait can get a pod evicted.
    pub fn impasse(&self, drain_pod: &DrainPod) -> Option<String> {
        match drain_pod.budgets.as_slice() {
            [only] => self
                .budgets
                .iter()
                .any(|budget| budget.object == *only && budget.allows_none)
                .then(|| format!("{only} can never allow an eviction")),
            [first, second, ..] => {
                Some(format!("both {first} and {second} cover it, and the API server evicts no such pod"))
            }
            [] => None,
        }
    }
}

impl DrainPod {
    /// As a side effect in a plan. `None` for a pod that stays.
    pub fn eviction(&self) -> Option<Difference> {
        let eviction = match self {
            Self { stays: true, .. } => return None,
            Self { has_controller: false, .. } => Eviction::Final,
            Self { has_empty_dir: true, .. } => Eviction::LosesEmptyDir,
            _ => Eviction::Moves,
        };
        Some(Difference::new(&self.pod.to_string(), "here", eviction.words()))
    }

    /// What evicting it would lose beyond what is allowed, and the flag that allows that.
    pub fn loss(&self, allowed: Losses) -> Option<(&'static str, &'static str)> {
        match self {
            Self { stays: true, .. } => None,
            Self { has_controller: false, .. } if !allowed.unmanaged_pods => {
                Some(("has no controller that would make it again", "--delete-unmanaged-pods"))
            }
            Self { has_empty_dir: true, .. } if !allowed.empty_dir_data => {
                Some(("has an emptyDir, whose data would be lost", "--delete-emptydir-data"))
            }
            _ => None,
        }
    }
}
