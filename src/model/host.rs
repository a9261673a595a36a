use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Fact;

/// A machine to log in to.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct HostRef {
    /// The Node's name, where the host is a Node.
    pub name: String,
    /// What ssh is given as its destination.
    pub address: String,
}

/// What a login tells of a machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Machine {
    pub hostname: String,
    #[serde(rename = "bootID")]
    pub boot_id: String,
    #[serde(rename = "machineID")]
    pub machine_id: String,
    /// The kubelet's unit file and drop-ins, in the order in which systemd applies them.
    pub kubelet_unit: Vec<String>,
    /// Unit files changed on disk after systemd last read them.
    pub needs_daemon_reload: bool,
    /// The running kubelet's program has been replaced on disk.
    #[serde(default)]
    pub kubelet_replaced: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Host {
    pub address: String,
    pub machine: Machine,
    /// Unit files, environment files and static pod manifests, masked.
    pub files: BTreeMap<String, Fact<String>>,
    /// The files in the kubelet's static pod folder that it loads, by the name of the pod that each defines.
    pub static_pods: BTreeMap<String, Vec<String>>,
    /// The common name in the kubelet's client certificate.
    pub kubelet_identity: Fact<String>,
    /// Bytes that root can still write, at each file and at the backup folder. Read-only counts as none.
    pub free_space: BTreeMap<String, u64>,
}

impl Host {
    /// Never the static pod folder, where the kubelet would load a backup.
    pub const BACKUP_FOLDER: &str = "/var/lib/ccmctl";
}

/// A running program on a host.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Process {
    /// Its base name.
    pub program: String,
    /// Without the program's name.
    pub args: Vec<String>,
    pub container_id: Option<String>,
}

impl Process {
    /// The host's own kubelet, and not one that a pod runs.
    pub fn is_kubelet(&self) -> bool {
        self.program == "kubelet" && self.container_id.is_none()
    }
}
