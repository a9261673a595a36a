//! The least that a CCM needs when all its controllers share one ServiceAccount.

use serde_json::{Value, json};

use super::design::manifest;
use super::program::Program;
use crate::flags::{CCM_LOCK, turns};
use crate::model::{Controller, Kind, Manifest, Minor, ObjectRef, Permission, SYSTEM_NAMESPACE};
use crate::release::LEASE_LOCKS;

const GROUP: &str = "rbac.authorization.k8s.io";
pub const READ: &[&str] = &["get", "list", "watch"];

#[derive(Clone)]
pub struct Rule {
    group: &'static str,
    resource: &'static str,
    verbs: &'static [&'static str],
    name: Option<&'static str>,
    in_system: bool,
}

impl Rule {
    pub const fn on(resource: &'static str, verbs: &'static [&'static str]) -> Self {
        Self { group: "", resource, verbs, name: None, in_system: false }
    }

    pub const fn of_group(self, group: &'static str) -> Self {
        Self { group, ..self }
    }

    pub const fn in_system(self) -> Self {
        Self { in_system: true, ..self }
    }

    /// RBAC cannot limit `create` to a name.
    pub const fn named(self, name: &'static str) -> Self {
        Self { name: Some(name), ..self.in_system() }
    }

    pub const fn lease(verbs: &'static [&'static str]) -> Self {
        Self::on("leases", verbs).of_group("coordination.k8s.io").in_system()
    }

    pub const ENDPOINT_SLICES: Self = Self::on("endpointslices", READ).of_group("discovery.k8s.io");
}

fn rules(program: &Program, minor: Minor) -> Vec<Rule> {
    let mut rules = vec![
        Rule::on("nodes", &["get", "list", "watch", "patch", "update", "delete"]),
        Rule::on("nodes/status", &["patch"]),
    ];
    if program.has(Controller::Service) {
        rules.extend([Rule::on("services", &["list", "watch", "patch"]), Rule::on("services/status", &["patch"])]);
    }
    rules.extend([
        Rule::on("events", &["create", "patch", "update"]),
        Rule::lease(&["create"]),
        Rule::lease(&["get", "update"]).named(CCM_LOCK),
    ]);
    if minor < LEASE_LOCKS {
        rules.extend([
            Rule::on("endpoints", &["create"]).in_system(),
            Rule::on("endpoints", &["get", "update"]).named(CCM_LOCK),
        ]);
    }
    [rules, program.rules.clone()].concat()
}

pub fn permissions(program: &Program, minor: Minor) -> Vec<Permission> {
    let reader = Rule::on("configmaps", &["get"]).named("extension-apiserver-authentication");
    let each_verb = |rule: Rule| {
        rule.verbs.iter().map(move |verb| Permission {
            verb: verb.to_string(),
            group: rule.group.into(),
            resource: rule.resource.into(),
            namespace: rule.in_system.then(|| SYSTEM_NAMESPACE.into()),
            name: rule.name.map(String::from),
        })
    };
    rules(program, minor).into_iter().chain([reader]).flat_map(each_verb).collect()
}

pub fn reader_binding(name: &str) -> ObjectRef {
    Kind::RoleBinding.in_system(&format!("{name}:authentication-reader"))
}

fn binding(account: &str, kind: Kind, role: &str) -> Value {
    json!({
        "roleRef": {"apiGroup": GROUP, "kind": kind, "name": role},
        "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": SYSTEM_NAMESPACE}],
    })
}

/// An account that has these rules in every namespace.
pub fn cluster_wide(name: &str, rules: &[Rule]) -> Vec<Manifest> {
    vec![
        manifest(Kind::ServiceAccount.in_system(name), json!({})),
        manifest(Kind::ClusterRole.named(name), role(rules)),
        manifest(Kind::ClusterRoleBinding.named(name), binding(name, Kind::ClusterRole, name)),
    ]
}

pub fn manifests(name: &str, program: &Program, minor: Minor) -> Vec<Manifest> {
    let (in_system, everywhere): (Vec<_>, Vec<_>) = rules(program, minor).into_iter().partition(|rule| rule.in_system);
    let mut manifests = cluster_wide(name, &everywhere);
    manifests.extend([
        manifest(Kind::Role.in_system(name), role(&in_system)),
        manifest(Kind::RoleBinding.in_system(name), binding(name, Kind::Role, name)),
        // Its HTTPS server does not start without the cluster's client CA.
        manifest(reader_binding(name), binding(name, Kind::Role, "extension-apiserver-authentication-reader")),
    ]);
    manifests
}

fn role(rules: &[Rule]) -> Value {
    let rule = |rule: &Rule| {
        let mut written = json!({"apiGroups": [rule.group], "resources": [rule.resource], "verbs": rule.verbs});
        if let Some(name) = rule.name {
            written["resourceNames"] = json!([name]);
        }
        written
    };
    json!({"rules": rules.iter().map(rule).collect::<Vec<_>>()})
}
/// kube-controller-manager's own role covers only its own Lease.
pub fn turns_access(users: &[String]) -> ([Manifest; 2], Vec<Permission>) {
    let (lease, [role, binding]) = (turns::lease(), turns::access());
    let rules = json!({"rules": [
        {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["create"]},
        {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["get", "update"], "resourceNames": [lease.name]},
    ]});
    let subjects: Vec<_> = users.iter().map(|name| json!({"apiGroup": GROUP, "kind": "User", "name": name})).collect();
    let bound = json!({"roleRef": {"apiGroup": GROUP, "kind": role.kind, "name": role.name}, "subjects": subjects});
    let needs = ["get", "update"].map(|verb| Permission {
        name: Some(lease.name.clone()),
        ..Permission::on(verb, lease.kind, Some(SYSTEM_NAMESPACE))
    });
    ([manifest(role, rules), manifest(binding, bound)], needs.into())
}
