//! The names of the objects and images that ccmctl uses for a provider.

use super::{Provider, rbac};
use crate::model::{Kind, Minor, ObjectRef, PREFLIGHT, Version};
use crate::release;

pub fn base_name(provider: &dyn Provider) -> String {
    format!("{}-cloud-controller-manager", provider.name())
}

/// The first object that a migration creates, and the last that a rollback deletes.
pub fn account(provider: &dyn Provider) -> ObjectRef {
    Kind::ServiceAccount.in_system(&base_name(provider))
}

/// The CCM's.
pub fn secret(provider: &dyn Provider) -> ObjectRef {
    Kind::Secret.in_system(&base_name(provider))
}

/// Every object that ccmctl may create for a provider.
pub fn object_names(provider: &dyn Provider, minor: Option<Minor>) -> Vec<ObjectRef> {
    [named_after(&base_name(provider)), node_manager_names(provider, minor), vec![secret(provider).next_secret()]]
        .concat()
}

pub fn preflight_names(provider: &dyn Provider) -> Vec<ObjectRef> {
    named_after(&format!("{}{PREFLIGHT}", base_name(provider)))
}

pub fn node_manager_name(provider: &dyn Provider) -> String {
    format!("{}-cloud-node-manager", provider.name())
}

pub fn node_manager_names(provider: &dyn Provider, minor: Option<Minor>) -> Vec<ObjectRef> {
    let (name, profile) = (node_manager_name(provider), provider.profile(minor_for(provider, minor)));
    let names = [
        Kind::ServiceAccount.in_system(&name),
        Kind::ClusterRole.named(&name),
        Kind::ClusterRoleBinding.named(&name),
        Kind::DaemonSet.in_system(&name),
    ];
    profile.node_manager.map_or(Vec::new(), |_| names.into())
}

pub fn named_after(name: &str) -> Vec<ObjectRef> {
    let namespaced = [Kind::ServiceAccount, Kind::Role, Kind::RoleBinding, Kind::Secret, Kind::DaemonSet]
        .map(|kind| kind.in_system(name));
    let others = [Kind::ClusterRole.named(name), Kind::ClusterRoleBinding.named(name), rbac::reader_binding(name)];
    namespaced.into_iter().chain(others).collect()
}

/// With no known version, the last minor that has the in-tree provider.
pub fn minor_for(provider: &dyn Provider, known: Option<Minor>) -> Minor {
    known.unwrap_or(Minor(release::provider_stops_in(provider.name(), true).0 - 1))
}

/// From a tag such as `v1.28.2`, or `v28.2.1`, whose other numbers are no patch of Kubernetes.
pub fn version_of(image: &str) -> Option<Version> {
    let (_, tag) = image.split('@').next()?.rsplit('/').next()?.split_once(':')?;
    let major = || tag.strip_prefix('v')?.split_once('.')?.0.parse().ok().filter(|major| *major >= 13);
    tag.parse().ok().or_else(|| major().map(|major| Minor(major).into()))
}

/// The release of the image that ccmctl names for a minor.
pub fn default_release(provider: &dyn Provider, minor: Minor) -> Version {
    let release = provider.image(minor).and_then(|image| version_of(&image));
    release.filter(|release| release.minor == minor).unwrap_or(minor.into())
}
