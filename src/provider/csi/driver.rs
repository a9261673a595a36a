//! What is fixed of a CSI driver. Names and selectors are those of upstream's chart, or else of its manifests.

use std::collections::BTreeMap;

use super::roles::DriverRole;
use super::sidecars::Sidecar;
use crate::model::{Failure, Finding, Kind, Minor, ObjectRef};
use crate::provider::ccm_spec::CcmSpec;
use crate::provider::chart::DriverChart;
use crate::release::VolumePlugin;

/// Before it, the drivers' migration code is alpha or missing.
pub const OLDEST_FOR_DRIVERS: Minor = Minor(19);

pub struct CsiDriver {
    pub name: &'static str,
    pub plugin: &'static VolumePlugin,
    /// From the oldest minor to the newest.
    pub releases: &'static [Release],
    pub controller: DriverWorkload,
    pub node: DriverWorkload,
    pub roles: &'static [DriverRole],
    pub secret: &'static str,
    /// The ConfigMap that `Setup::switches` fills.
    pub config_map: Option<&'static str>,
    pub config: DriverConfig,
    /// Its node pods call the cloud too.
    pub node_needs_config: bool,
    /// Folders of the host that its node pods need, beside the kubelet's own.
    pub host_folders: &'static [&'static str],
    pub registrar: &'static str,
    /// False for a network file system.
    pub attaches: bool,
    /// The CSIDriver's `podInfoOnMount`, and its `Ephemeral` mode.
    pub has_inline_volumes: bool,
    pub fs_group_policy: Option<&'static str>,
    /// The longest that a sidecar waits for the driver, in seconds.
    pub timeout: u16,
    /// Lower-case names of a class's parameter, of which the first is written, and the in-tree plugin's default.
    pub class_defaults: &'static [(&'static [&'static str], &'static str)],
    /// The first minor on which Nodes get the driver's own zone label. Before it they have the beta label.
    pub own_topology_from: Minor,
    /// Upstream's chart, or why none can express it.
    pub chart: Result<DriverChart, &'static str>,
    /// All that depends on the cluster.
    pub setup: fn(&CcmSpec) -> Result<Setup, Failure>,
}

pub struct Release {
    /// The first minor that it is the one for.
    pub from: Minor,
    pub repository: &'static str,
    pub tag: &'static str,
    /// False if upstream has deleted the image.
    pub is_published: bool,
}

impl Release {
    pub const fn new(from: u16, repository: &'static str, tag: &'static str) -> Self {
        Self { from: Minor(from), repository, tag, is_published: true }
    }

    /// `name` takes the place of the last part of its repository.
    pub fn image(&self, name: Option<&str>) -> String {
        let (folder, own) = self.repository.rsplit_once('/').unwrap_or_default();
        format!("{folder}/{}:{}", name.unwrap_or(own), self.tag)
    }

    pub const fn deleted(self) -> Self {
        Self { is_published: false, ..self }
    }
}

pub struct DriverWorkload {
    pub name: &'static str,
    pub account: &'static str,
    pub selector: &'static [(&'static str, &'static str)],
    /// The driver's container.
    pub container: &'static str,
    /// The program's path, where the image has no entry point.
    pub command: Option<&'static str>,
    pub args: &'static [&'static str],
    /// A second container of the driver, with the last part of its image's name and its arguments.
    pub companion: Option<(&'static str, &'static str, &'static [&'static str])>,
}

/// The config file in its Secret, with the key.
#[derive(Clone, Copy)]
pub enum DriverConfig {
    None,
    LikeCcm(&'static str),
    /// That of `generate cloud-conf --csi`.
    Own(&'static str),
}

/// What a driver takes from one cluster. None of it is secret.
#[derive(Default)]
pub struct Setup {
    pub controller_args: Vec<String>,
    pub node_args: Vec<String>,
    pub controller_env: Vec<(&'static str, String)>,
    pub node_env: Vec<(&'static str, String)>,
    pub controller_on_pod_network: bool,
    /// The variable that tells each pod its Node.
    pub node_name_variable: Option<&'static str>,
    pub provisioner_args: Vec<&'static str>,
    /// In place of the usual release.
    pub provisioner_tag: Option<&'static str>,
    /// Files beside the config.
    pub files: BTreeMap<&'static str, String>,
    pub switches: BTreeMap<String, String>,
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
}

impl Setup {
    /// Where the pods see a key of the driver's Secret.
    pub fn path_of(key: &str) -> String {
        format!("{}/{key}", Self::FOLDER)
    }

    pub const FOLDER: &str = "/etc/csi-driver";
}

impl CsiDriver {
    pub fn controller(&self) -> ObjectRef {
        Kind::Deployment.in_system(self.controller.name)
    }

    pub fn secret(&self) -> ObjectRef {
        Kind::Secret.in_system(self.secret)
    }

    pub fn accounts(&self) -> [&'static str; 2] {
        [self.controller.account, self.node.account]
    }

    /// Every object that ccmctl may create for it, but the DaemonSets for further kubelet root folders.
    pub fn object_names(&self) -> Vec<ObjectRef> {
        let mut names = vec![self.plugin.driver(), self.secret(), self.controller()];
        names.push(Kind::DaemonSet.in_system(self.node.name));
        names.extend(self.accounts().map(|name| Kind::ServiceAccount.in_system(name)));
        names.extend(self.roles.iter().flat_map(DriverRole::objects));
        names.extend(self.config_map.map(|name| Kind::ConfigMap.in_system(name)));
        names
    }

    pub(super) fn controller_sidecars(&self) -> Vec<Sidecar> {
        let attacher = self.attaches.then_some(Sidecar::Attacher);
        [Some(Sidecar::Provisioner), attacher, Some(Sidecar::Resizer)].into_iter().flatten().collect()
    }

    /// The names that `--csi-image` takes.
    pub fn containers(&self) -> Vec<&'static str> {
        let mut names = vec![self.controller.container, self.node.container, self.registrar];
        names.extend(self.controller.companion.map(|(name, ..)| name));
        names.extend(self.controller_sidecars().into_iter().map(Sidecar::name));
        names
    }

    pub fn release(&self, minor: Minor) -> Option<&'static Release> {
        self.releases.iter().rfind(|release| release.from <= minor)
    }
}
