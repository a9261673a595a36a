//! Leader migration: kube-controller-manager and the CCM share one more Lease.

use std::collections::BTreeSet;

use serde_json::json;

use super::Flags;
use crate::model::{Controller, FlagEdit, Kind, Minor, ObjectRef};

pub const LEASE: &str = "cloud-provider-extraction-migration";
pub const SWITCH: &str = "enable-leader-migration";
pub const CONFIG: &str = "leader-migration-config";
/// In 1.21 it is behind a gate, and a controller cannot be given to both.
pub const SINCE: Minor = Minor(22);
const STABLE: Minor = Minor(24);
const RENAMED: Minor = Minor(28);
/// The libraries renamed them in 1.28, and compare names exactly. A name that matches nothing is passed over.
const CONTROLLERS: [&str; 6] = [
    "service",
    "route",
    "cloud-node-lifecycle",
    "service-lb-controller",
    "node-route-controller",
    "cloud-node-lifecycle-controller",
];

pub fn lease() -> ObjectRef {
    Kind::Lease.in_system(LEASE)
}

/// The controllers that the Lease keeps to one of the two. `minor` is the newer one's. A config is taken to name all.
pub fn controllers(manager: &Flags, ccm: &Flags, minor: Option<Minor>) -> BTreeSet<Controller> {
    if !manager.shares_migration_lease(ccm) {
        BTreeSet::new()
    } else if (manager.has(CONFIG) && ccm.has(CONFIG)) || minor.is_some_and(|minor| minor < RENAMED) {
        [Controller::Service, Controller::Route, Controller::CloudNodeLifecycle].into()
    } else {
        // Since the renaming, the default config has `service-controller` and `route-controller`, which match nothing.
        [Controller::CloudNodeLifecycle].into()
    }
}

/// The Role that lets both take it, and its binding.
pub fn access() -> [ObjectRef; 2] {
    [Kind::Role, Kind::RoleBinding].map(|kind| kind.in_system("ccmctl-leader-migration"))
}

pub fn on(minor: Minor) -> Vec<FlagEdit> {
    let mut config = json!({
        "apiVersion": format!("controllermanager.config.k8s.io/{}", if minor < STABLE { "v1beta1" } else { "v1" }),
        "kind": "LeaderMigrationConfiguration",
        "leaderName": lease().name,
        "controllerLeaders": CONTROLLERS.map(|name| json!({"name": name, "component": "*"})),
    });
    if minor < STABLE {
        config["resourceLock"] = "leases".into();
    }
    vec![FlagEdit::set(SWITCH, "true"), FlagEdit::SetFile { name: CONFIG.into(), content: config.to_string() }]
}

/// Whoever keeps it on can hold the Lease and run nothing, which starves the other.
pub fn off() -> Vec<FlagEdit> {
    [SWITCH, CONFIG].map(FlagEdit::remove).into()
}
