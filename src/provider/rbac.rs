//! The least that a CCM needs when all its controllers share one ServiceAccount.

use serde_json::{Value, json};

use super::design::manifest;
use crate::flags::CCM_LOCK;
use crate::model::{Kind, Manifest, Minor, ObjectRef, Permission, SYSTEM_NAMESPACE};
use crate::release::LEASE_LOCKS;

const GROUP: &str = "rbac.authorization.k8s.io";

struct Rule {
    group: &'static str,
    resource: &'static str,
    verbs: &'static [&'static str],
    name: Option<&'static str>,
}

const fn core(resource: &'static str, verbs: &'static [&'static str]) -> Rule {
    Rule { group: "", resource, verbs, name: None }
}

const CLUSTER_RULES: [Rule; 5] = [
    core("nodes", &["get", "list", "watch", "patch", "update", "delete"]),
    core("nodes/status", &["patch"]),
    core("services", &["list", "watch", "patch"]),
    core("services/status", &["patch"]),
    core("events", &["create", "patch", "update"]),
];

/// RBAC cannot limit `create` to a name.
fn lock_rules(minor: Minor) -> Vec<Rule> {
    let kinds =
        [("coordination.k8s.io", "leases")].into_iter().chain((minor < LEASE_LOCKS).then_some(("", "endpoints")));
    let rules = |(group, resource)| {
        [
            Rule { group, resource, verbs: &["create"], name: None },
            Rule { group, resource, verbs: &["get", "update"], name: Some(CCM_LOCK) },
        ]
    };
    kinds.flat_map(rules).collect()
}

pub fn permissions(minor: Minor) -> Vec<Permission> {
    let reader = Rule { name: Some("extension-apiserver-authentication"), ..core("configmaps", &["get"]) };
    let in_system = lock_rules(minor).into_iter().chain([reader]).map(|rule| (rule, Some(SYSTEM_NAMESPACE)));
    let each_verb = |(rule, namespace): (Rule, Option<&'static str>)| {
        rule.verbs.iter().map(move |verb| Permission {
            verb: verb.to_string(),
            group: rule.group.into(),
            resource: rule.resource.into(),
            namespace: namespace.map(String::from),
            name: rule.name.map(String::from),
        })
    };
    CLUSTER_RULES.into_iter().map(|rule| (rule, None)).chain(in_system).flat_map(each_verb).collect()
}

pub fn reader_binding(name: &str) -> ObjectRef {
    Kind::RoleBinding.in_system(&format!("{name}:authentication-reader"))
}

pub fn manifests(name: &str, minor: Minor) -> Vec<Manifest> {
    let binding = |kind: Kind, role: &str| {
        json!({
            "roleRef": {"apiGroup": GROUP, "kind": kind, "name": role},
            "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": SYSTEM_NAMESPACE}],
        })
    };
    vec![
        manifest(Kind::ServiceAccount.in_system(name), json!({})),
        manifest(Kind::ClusterRole.named(name), role(&CLUSTER_RULES)),
        manifest(Kind::ClusterRoleBinding.named(name), binding(Kind::ClusterRole, name)),
        manifest(Kind::Role.in_system(name), role(&lock_rules(minor))),
        manifest(Kind::RoleBinding.in_system(name), binding(Kind::Role, name)),
        // Its HTTPS server does not start without the cluster's client CA.
        manifest(reader_binding(name), binding(Kind::Role, "extension-apiserver-authentication-reader")),
    ]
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
