//! What the sidecars ask of the API server, and the roles that a driver gives that in.

use crate::model::{Kind, Manifest, ObjectRef};
use crate::workload::rbac::{self, READ, Rule};

const STORAGE: &str = "storage.k8s.io";
const EVENTS: Rule = Rule::on("events", &["list", "watch", "create", "update", "patch"]);

pub const PROVISIONER: &[Rule] = &[
    Rule::on("persistentvolumes", &["get", "list", "watch", "create", "patch", "delete"]),
    Rule::on("persistentvolumeclaims", &["get", "list", "watch", "update"]),
    Rule::on("nodes", READ),
    Rule::on("storageclasses", READ).of_group(STORAGE),
    Rule::on("csinodes", READ).of_group(STORAGE),
    Rule::on("volumeattachments", READ).of_group(STORAGE),
    EVENTS,
];

pub const ATTACHER: &[Rule] = &[
    Rule::on("persistentvolumes", &["get", "list", "watch", "patch"]),
    Rule::on("csinodes", READ).of_group(STORAGE),
    Rule::on("volumeattachments", &["get", "list", "watch", "patch"]).of_group(STORAGE),
    Rule::on("volumeattachments/status", &["patch"]).of_group(STORAGE),
];

pub const RESIZER: &[Rule] = &[
    Rule::on("persistentvolumes", &["get", "list", "watch", "patch"]),
    Rule::on("persistentvolumeclaims", READ),
    Rule::on("persistentvolumeclaims/status", &["patch"]),
    EVENTS,
];

pub const LEASES: &[Rule] = &[Rule::lease(&["get", "create", "update"])];

/// A Role if its rules are for kube-system alone, and else a ClusterRole.
pub struct DriverRole {
    name: &'static str,
    binding: &'static str,
    account: &'static str,
    rules: &'static [&'static [Rule]],
}

impl DriverRole {
    pub const fn new(
        [name, binding]: [&'static str; 2],
        account: &'static str,
        rules: &'static [&'static [Rule]],
    ) -> Self {
        Self { name, binding, account, rules }
    }

    pub fn objects(&self) -> [ObjectRef; 2] {
        match self.rules.iter().copied().flatten().all(|rule| rule.in_system) {
            true => [Kind::Role.in_system(self.name), Kind::RoleBinding.in_system(self.binding)],
            false => [Kind::ClusterRole.named(self.name), Kind::ClusterRoleBinding.named(self.binding)],
        }
    }

    pub fn manifests(&self) -> [Manifest; 2] {
        let [role, binding] = self.objects();
        [rbac::role(role, &self.rules.concat()), rbac::binding(binding, self.name, vec![rbac::account(self.account)])]
    }
}
