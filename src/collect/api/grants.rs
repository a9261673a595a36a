//! What RBAC allows a CCM. It is worked out from the roles, as an access review is no GET and a file has none.

use serde_json::json;

use super::Collected;
use crate::cluster::api::{self, Rbac};
use crate::cluster::{Cluster, Query};
use crate::model::{Grant, Kind, SYSTEM_NAMESPACE, Unknown};

pub const KINDS: [Kind; 4] = [Kind::ClusterRole, Kind::ClusterRoleBinding, Kind::Role, Kind::RoleBinding];
/// The API server makes it, so no manifest has it.
const READER: &str = "extension-apiserver-authentication-reader";

pub async fn add(cluster: &dyn Cluster, collected: &mut Collected) {
    let mut rbac = Vec::new();
    if collected.snapshot.ccm().is_none() {
        return;
    }
    for kind in KINDS {
        match cluster.collect(&Query::all(kind), |object| Ok(Some((kind, api::read(object))))).await {
            Ok(objects) => rbac.extend(objects),
            Err(error) => {
                return collected
                    .snapshot
                    .unread
                    .push(Unknown { subject: "roles and bindings".into(), reason: error.cause() });
            }
        }
    }
    add_grants(collected, &rbac, false);
}

fn binds(binding: &Rbac, account: &str) -> bool {
    let (namespace, name) = account.split_once('/').unwrap_or_default();
    let others = [
        format!("system:serviceaccount:{namespace}:{name}"),
        format!("system:serviceaccounts:{namespace}"),
        "system:serviceaccounts".into(),
        "system:authenticated".into(),
    ];
    binding.subjects.iter().any(|subject| match subject.kind.as_str() {
        "ServiceAccount" => {
            subject.name == name
                && subject.namespace.as_deref().or(binding.metadata.namespace.as_deref()) == Some(namespace)
        }
        _ => others.contains(&subject.name),
    })
}

/// Among files, a role or a binding that is not there may only not have been given.
pub fn add_grants(collected: &mut Collected, rbac: &[(Kind, Rbac)], is_partial: bool) {
    let accounts =
        collected.snapshot.ccms.items().iter().filter_map(|ccm| Some(ccm.placement.as_ref()?.account.clone()));
    let second = collected.provider().and_then(|provider| provider.info().second_account);
    for account in accounts.chain(second.map(|name| format!("{SYSTEM_NAMESPACE}/{name}"))).collect::<Vec<_>>() {
        let of_binding = |(kind, binding): &(Kind, Rbac)| {
            let (reference, namespace) =
                (&binding.role_ref, binding.metadata.namespace.as_deref().filter(|_| *kind == Kind::RoleBinding));
            let is_it = |(kind, role): &&(Kind, Rbac)| {
                Kind::of(reference) == Some(*kind)
                    && reference["name"] == role.metadata.name
                    && (*kind == Kind::ClusterRole || role.metadata.namespace.as_deref() == namespace)
            };
            let rules = match rbac.iter().find(is_it) {
                Some((_, role)) => role.rules.clone(),
                None if reference["name"] == READER => {
                    vec![json!({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]})]
                }
                None => (!is_partial).then(Vec::new)?,
            };
            let grants = rules.into_iter().filter_map(|rule| serde_json::from_value(rule).ok());
            Some(grants.map(|grant| Grant { namespace: namespace.map(String::from), ..grant }).collect::<Vec<_>>())
        };
        let grants: Option<Vec<_>> =
            rbac.iter().filter(|(_, binding)| binds(binding, &account)).map(of_binding).collect();
        let has_any = |grants: &Vec<_>| !grants.is_empty() || !is_partial || !collected.snapshot.grants.is_empty();
        if let Some(grants) = grants.filter(has_any) {
            collected.snapshot.grants.insert(account, grants.concat());
        }
    }
}
