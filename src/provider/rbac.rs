//! The least that a CCM needs when all its controllers share one ServiceAccount.

use super::ccm_profile::CcmProfile;
use crate::flags::{CCM_LOCK, leader_migration};
use crate::model::{Controller, Kind, Manifest, Minor, ObjectRef, Permission};
use crate::release::LEASE_LOCKS;
use crate::workload::rbac::{self, Rule};

fn rules(profile: &CcmProfile, minor: Minor) -> Vec<Rule> {
    let mut rules = vec![
        Rule::on("nodes", &["get", "list", "watch", "patch", "update", "delete"]),
        Rule::on("nodes/status", &["patch"]),
    ];
    if profile.has(Controller::Service) {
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
    [rules, profile.rules.clone()].concat()
}

pub fn permissions(profile: &CcmProfile, minor: Minor) -> Vec<Permission> {
    let reader = Rule::on("configmaps", &["get"]).named("extension-apiserver-authentication");
    rbac::permissions(rules(profile, minor).into_iter().chain([reader]))
}

pub fn reader_binding(name: &str) -> ObjectRef {
    Kind::RoleBinding.in_system(&format!("{name}:authentication-reader"))
}

pub fn manifests(name: &str, profile: &CcmProfile, minor: Minor) -> Vec<Manifest> {
    let (in_system, everywhere): (Vec<_>, Vec<_>) = rules(profile, minor).into_iter().partition(|rule| rule.in_system);
    let mut manifests = rbac::cluster_wide(name, &everywhere);
    manifests.extend([
        rbac::role(Kind::Role.in_system(name), &in_system),
        rbac::binding(Kind::RoleBinding.in_system(name), name, vec![rbac::account(name)]),
        // Its HTTPS server does not start without the cluster's client CA.
        rbac::binding(reader_binding(name), "extension-apiserver-authentication-reader", vec![rbac::account(name)]),
    ]);
    manifests
}

/// kube-controller-manager's own role covers only its own Lease.
pub fn leader_migration_access(users: &[String]) -> ([Manifest; 2], Vec<Permission>) {
    let [role, binding] = leader_migration::access();
    let rules = [Rule::lease(&["create"]), Rule::lease(&["get", "update"]).named(leader_migration::LEASE)];
    let binding = rbac::binding(binding, &role.name, users.iter().map(|name| rbac::user(name)).collect());
    ([rbac::role(role, &rules), binding], rbac::permissions(rules.into_iter().skip(1)))
}
