use serde::{Deserialize, Serialize};

use super::Gate;

/// On a Node whose kubelet the operator was asked to edit, until the result is proven.
pub const AWAITS_PROOF: &str = "ccmctl/awaits-proof";

// A plan's impact tells tasks apart by these names.
/// The target of a task in which the operator edits kubelets.
pub const MANUAL_KUBELETS: &str = "manual kubelets";
/// How the target of an installer's task starts.
pub const INSTALLER_PREFIX: &str = "installer/";
/// How the name of an edit to a workload's pod template ends.
pub const POD_TEMPLATE_SUFFIX: &str = " (pod template)";

/// Work that only the operator can do. The run waits for it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub what: String,
    pub edits: Vec<ShownEdit>,
    pub commands: Vec<String>,
    pub cautions: Vec<String>,
    /// With none, the run ends here: what follows depends on what the operator's work leaves.
    pub done_when: Vec<Gate>,
}

/// Both texts are masked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShownEdit {
    pub name: String,
    pub before: String,
    pub after: String,
}

impl ShownEdit {
    pub fn of_args(name: String, before: &[String], after: &[String]) -> Self {
        let [before, after] = [before, after].map(|args| args.iter().map(|arg| format!("{arg}\n")).collect());
        Self { name, before, after }
    }
}
