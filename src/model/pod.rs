//! What a snapshot keeps of pods.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Component, LabelUse, ObjectRef, Subject, VolumeUse};

/// What is kept of the cluster's pods.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Pods {
    pub control_plane: Vec<ControlPlanePod>,
    pub kube_proxies: Vec<KubeProxy>,
    pub label_uses: BTreeSet<LabelUse>,
    pub inline_volumes: BTreeSet<VolumeUse>,
    pub mismatches: BTreeSet<AffinityMismatch>,
    pub device_uses: BTreeSet<DeviceUse>,
    /// Host ports that pods declare, by Node, with one pod that holds each.
    pub host_ports: BTreeMap<String, BTreeMap<u16, String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ControlPlanePod {
    pub component: Component,
    pub name: String,
    pub node: String,
    pub container: String,
    pub image: String,
    /// Masked, and without the program's name.
    pub args: Vec<String>,
    /// The flags are inside a shell string, which ccmctl reads but does not edit.
    pub shell_wrapped: bool,
    /// It mirrors a manifest on the host.
    pub is_static: bool,
    /// It is no pod, but a process that a systemd unit of its program's name runs.
    #[serde(default)]
    pub is_service: bool,
    pub ready: bool,
    #[serde(rename = "hostIP")]
    pub host_ip: Option<String>,
    /// Names of environment variables. Their values count as secrets.
    pub env: Vec<String>,
    /// The paths that some of them hold, by their names.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env_files: BTreeMap<String, String>,
    pub mounts: Vec<HostMount>,
}

impl ControlPlanePod {
    pub fn subject(&self) -> Subject {
        Subject::instance(self.component, &self.node)
    }

    /// The name in its manifest: the kubelet appends the Node's name to a mirror pod's.
    pub fn static_name(&self) -> &str {
        self.name.strip_suffix(&format!("-{}", self.node)).unwrap_or(&self.name)
    }

    pub fn tag(&self) -> Option<&str> {
        Some(self.image.split('@').next()?.rsplit('/').next()?.split_once(':')?.1)
    }

    /// Where a path in the container is on the host.
    pub fn host_path(&self, path: &str) -> Option<String> {
        let mount = self.mounts.iter().filter(|mount| mount.holds(path)).max_by_key(|mount| mount.mount_path.len())?;
        Some(format!("{}{}", mount.host_path, &path[mount.mount_path.len()..]))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HostMount {
    /// Both paths are without a final slash.
    pub host_path: String,
    pub mount_path: String,
    pub read_only: bool,
    pub path_type: Option<String>,
}

impl HostMount {
    pub fn holds(&self, path: &str) -> bool {
        path.strip_prefix(&self.mount_path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct KubeProxy {
    pub node: String,
    pub hostname_override: Option<String>,
}

/// A running pod that selects what its Node no longer has.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct AffinityMismatch {
    pub node: String,
    pub pod: ObjectRef,
    pub requirement: String,
}

/// A running pod that has a resource from a device plugin.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DeviceUse {
    pub node: String,
    pub pod: ObjectRef,
    pub resource: String,
    pub is_of_init_container: bool,
}

/// A workload that pulls from a cloud's registry.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ImageUse {
    pub subject: String,
    pub image: String,
    /// `NAMESPACE/NAME` of its ServiceAccount.
    pub account: String,
    /// It or that account has one, for whichever registry.
    #[serde(default)]
    pub has_pull_secret: bool,
}
