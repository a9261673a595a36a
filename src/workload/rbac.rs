//! Accounts, roles and bindings.

use k8s_openapi::api::core::v1::ServiceAccount;
use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding, PolicyRule, Role, RoleBinding, RoleRef, Subject};

use super::manifest;
use crate::model::{Kind, Manifest, ObjectRef, Permission, SYSTEM_NAMESPACE};

const GROUP: &str = "rbac.authorization.k8s.io";

pub const READ: &[&str] = &["get", "list", "watch"];

#[derive(Clone)]
pub struct Rule {
    group: &'static str,
    resource: &'static str,
    verbs: &'static [&'static str],
    name: Option<&'static str>,
    pub in_system: bool,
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

pub fn permissions(rules: impl IntoIterator<Item = Rule>) -> Vec<Permission> {
    let each_verb = |rule: Rule| {
        rule.verbs.iter().map(move |verb| Permission {
            verb: verb.to_string(),
            group: rule.group.into(),
            resource: rule.resource.into(),
            namespace: rule.in_system.then(|| SYSTEM_NAMESPACE.into()),
            name: rule.name.map(String::from),
        })
    };
    rules.into_iter().flat_map(each_verb).collect()
}

pub fn account(name: &str) -> Subject {
    let namespace = Some(SYSTEM_NAMESPACE.into());
    Subject { kind: "ServiceAccount".into(), name: name.into(), namespace, api_group: None }
}

pub fn user(name: &str) -> Subject {
    Subject { kind: "User".into(), name: name.into(), namespace: None, api_group: Some(GROUP.into()) }
}

/// A Role or a ClusterRole.
pub fn role(object: ObjectRef, rules: &[Rule]) -> Manifest {
    let typed = |rule: &Rule| PolicyRule {
        api_groups: Some(vec![rule.group.into()]),
        resources: Some(vec![rule.resource.into()]),
        verbs: rule.verbs.iter().map(ToString::to_string).collect(),
        resource_names: rule.name.map(|name| vec![name.into()]),
        non_resource_urls: None,
    };
    let rules = Some(rules.iter().map(typed).collect());
    match object.kind {
        Kind::Role => manifest(object, Role { rules, ..Default::default() }),
        _ => manifest(object, ClusterRole { rules, ..Default::default() }),
    }
}

/// A RoleBinding to a Role, or a ClusterRoleBinding to a ClusterRole.
pub fn binding(object: ObjectRef, role: &str, subjects: Vec<Subject>) -> Manifest {
    let to = |kind: &str| RoleRef { api_group: GROUP.into(), kind: kind.into(), name: role.into() };
    let (subjects, metadata) = (Some(subjects), Default::default());
    match object.kind {
        Kind::RoleBinding => manifest(object, RoleBinding { role_ref: to("Role"), subjects, metadata }),
        _ => manifest(object, ClusterRoleBinding { role_ref: to("ClusterRole"), subjects, metadata }),
    }
}

/// An account that has these rules in every namespace.
pub fn cluster_wide(name: &str, rules: &[Rule]) -> Vec<Manifest> {
    vec![
        manifest(Kind::ServiceAccount.in_system(name), ServiceAccount::default()),
        role(Kind::ClusterRole.named(name), rules),
        binding(Kind::ClusterRoleBinding.named(name), name, vec![account(name)]),
    ]
}
