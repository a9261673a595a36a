use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Component, EditPhase, Fact, TextKind};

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
    pub kubelet_replaced: bool,
    /// The files of units that are named after control-plane components.
    #[serde(default)]
    pub services: BTreeMap<Component, Vec<String>>,
    /// The folder of credential plugins is of ccmctl's making.
    #[serde(default)]
    pub has_own_plugin: bool,
    /// Why systemd refused a timer like the one that reverts an edit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timer_error: Option<String>,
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
    /// The files that ccmctl has edited here, in the order of the edits.
    #[serde(default)]
    pub backups: Vec<Backup>,
    /// The kubelet's config file, and the gates in it.
    pub kubelet_config: Option<KubeletConfig>,
}

impl Host {
    /// Never the static pod folder, where the kubelet would load a backup.
    pub const BACKUP_FOLDER: &str = "/var/lib/ccmctl";
    /// Holds the revert timer that outlasts a reboot, while an edit is unconfirmed.
    pub const UNIT_FOLDER: &str = "/etc/systemd/system";
}

/// A file that ccmctl edited, as its host remembers it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Backup {
    pub migration: String,
    #[serde(rename = "layer")]
    pub phase: EditPhase,
    pub path: String,
    pub component: Component,
    pub kind: TextKind,
    /// The host's timer will put the original back, unless a run confirms what the file holds.
    pub armed: bool,
    /// The timer has done so.
    pub reverted: bool,
    pub holds: Content,
    /// Masked, like `current`.
    pub original: String,
    pub current: String,
    /// What ccmctl wrote, where that is not `current`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edited: Option<String>,
    /// The cloud config that the original names, if that is no longer on the host.
    pub missing_config: Option<String>,
    /// The backup of a later phase holds exactly this edit.
    pub is_under_next: bool,
}

/// Told from the real bytes: masked texts can be the same where a secret is not.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Content {
    Original,
    Edited,
    Foreign,
}

impl Backup {
    /// The edit is a part of the handover.
    pub fn switches_controller_manager(&self) -> bool {
        self.component == Component::ControllerManager && !matches!(self.phase, EditPhase::Storage | EditPhase::Upgrade)
    }

    pub fn edited(&self) -> &str {
        self.edited.as_ref().unwrap_or(&self.current)
    }

    pub fn is_in_effect(&self) -> bool {
        self.armed || self.holds == Content::Edited
    }
}

/// A running program on a host.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Process {
    pub id: u32,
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
impl Machine {
    pub fn unit(&self, component: Component) -> &[String] {
        match component {
            Component::Kubelet => &self.kubelet_unit,
            _ => self.services.get(&component).map_or(&[], Vec::as_slice),
        }
    }
}
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct KubeletConfig {
    pub path: String,
    pub gates: BTreeMap<String, bool>,
    pub requests_serving_certificate: bool,
}

impl KubeletConfig {
    pub fn of(path: &str, config: &serde_json::Value) -> Self {
        let gates = config["featureGates"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, on)| (name.clone(), on == true || on == "true"));
        Self {
            path: path.into(),
            gates: gates.collect(),
            requests_serving_certificate: config["serverTLSBootstrap"] == true,
        }
    }
}
