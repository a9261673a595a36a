//! What installers leave on a cluster. A providerID names the cloud, and never the installer.

use std::collections::HashSet;
use std::ops::Deref;

use crate::model::Snapshot;

/// A snapshot with what its Nodes have, each once: some twenty signs are looked for in thousands of Nodes.
pub struct Signs<'a> {
    snapshot: &'a Snapshot,
    keys: HashSet<&'a str>,
    versions: HashSet<&'a str>,
}

impl<'a> Signs<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        let nodes = || snapshot.nodes.items().iter();
        let keys = nodes().flat_map(|node| node.labels.keys().chain(node.annotations.keys()));
        let versions = nodes().map(|node| &node.kubelet_version).chain(snapshot.version.value());
        Self { snapshot, keys: keys.map(String::as_str).collect(), versions: versions.map(String::as_str).collect() }
    }
}

impl Deref for Signs<'_> {
    type Target = Snapshot;

    fn deref(&self) -> &Snapshot {
        self.snapshot
    }
}

pub fn version_has(signs: &Signs, sign: &str) -> bool {
    signs.versions.iter().any(|version| version.contains(sign))
}

/// Whether a label or annotation of some Node starts like this.
pub fn node_has(signs: &Signs, prefix: &str) -> bool {
    signs.keys.iter().any(|key| key.starts_with(prefix))
}

pub fn server_has(snapshot: &Snapshot, sign: &str) -> bool {
    snapshot.cluster.server.as_ref().is_some_and(|server| server.contains(sign))
}

pub fn runs(snapshot: &Snapshot, workload: &str) -> bool {
    snapshot.system_workloads.contains(workload)
}
