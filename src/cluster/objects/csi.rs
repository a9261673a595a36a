//! What ties an object to a CSI driver.

use serde_json::Value;

use crate::cluster::api::{self, PersistentVolume};
use crate::model::{ClassOptions, Creator, INSTALLED_FOR, SCRATCH, is_managed};
use crate::syntax::redact::{MASK, scrub};

pub fn creator(object: &Value, driver: &str) -> Creator {
    match api::read::<api::Object>(object).metadata.annotations.get(INSTALLED_FOR) {
        _ if !is_managed(object) => Creator::Other,
        Some(name) if name == driver => Creator::Migrate,
        _ => Creator::Generate,
    }
}

/// Old provisioners give an in-tree volume the driver's own zone label, which goes with the driver.
pub fn needs_driver(volume: &PersistentVolume, driver: &str, topology_keys: &[&str]) -> bool {
    let mut required = volume.spec.node_affinity.required.terms.iter().flat_map(|term| &term.match_expressions);
    volume.spec.csi.driver == driver || required.any(|found| topology_keys.contains(&found.key.as_str()))
}

/// A rollback deletes its claim, and so the volume.
pub fn is_bound_scratch(volume: &PersistentVolume) -> bool {
    volume.spec.storage_class_name.starts_with(SCRATCH) && volume.status.phase == "Bound"
}

/// CIFS takes a password as `pass=`, and after a `%` in the user's name.
fn masked_option(option: &str) -> String {
    if option.contains('%') || option.to_lowercase().contains("pass") { MASK.into() } else { scrub(option) }
}

pub fn class_options(class: &api::StorageClass) -> ClassOptions {
    let term = |term: &api::Topology| {
        term.match_label_expressions.iter().map(|found| (found.key.clone(), api::strings(&found.values))).collect()
    };
    let mut annotations = class.metadata.annotations.iter();
    ClassOptions {
        name: class.metadata.name.clone(),
        is_default: annotations.any(|(key, value)| key.ends_with("kubernetes.io/is-default-class") && value == "true"),
        reclaim_policy: class.reclaim_policy.clone(),
        binding_mode: class.volume_binding_mode.clone(),
        allows_expansion: class.allow_volume_expansion,
        mount_options: class.mount_options.iter().map(|option| masked_option(&option.0)).collect(),
        allowed_topologies: class.allowed_topologies.iter().map(term).collect(),
    }
}
