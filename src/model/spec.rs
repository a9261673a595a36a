use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Controller, Minor, Node, Selector, Version, Waiver};

/// The flags that make a CCM's config. Once it runs, only `upgrade` takes them.
pub const CONFIG_FLAGS: [&str; 3] = ["cloud-config", "set", "from-env"];

/// All that the operator has asked for. The flags that can hold a secret are apart, in `collect::ConfigOverrides`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct MigrationSpec {
    /// `--provider`. It counts where the cluster itself names none.
    pub provider: Option<String>,
    pub image: Option<String>,
    /// Takes the place of the host in the image's name.
    pub image_registry: Option<String>,
    pub pull_secrets: Vec<String>,
    /// For a CSI driver's pods, by container.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub csi_images: BTreeMap<String, String>,
    /// `generate csi-driver --existing-secret`.
    #[serde(skip)]
    pub csi_secret: Option<String>,
    pub choices: Choices,
    pub waivers: Vec<Waiver>,
    /// The CCM's, instead of those that kube-controller-manager's flags call for.
    #[serde(skip)]
    pub controllers: Option<BTreeSet<Controller>>,
    /// `--target-version`. Whatever is fatal in that release is a blocker.
    #[serde(skip)]
    pub target: Option<Version>,
    /// `upgrade --to`. The hosts' edits are then those for that minor, and not a migration's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upgrade: Option<Minor>,
    /// `--kubernetes-version`.
    #[serde(skip)]
    pub kubernetes_version: Option<Minor>,
    #[serde(skip)]
    pub config_change: ConfigChange,
}

/// The part of a spec that a saved snapshot and a migration's record pass on to later commands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RecordedSpec {
    #[serde(rename = "chosenProvider")]
    pub provider: Option<String>,
    pub choices: Choices,
}

impl RecordedSpec {
    pub fn to_spec(&self) -> MigrationSpec {
        MigrationSpec { provider: self.provider.clone(), choices: self.choices.clone(), ..MigrationSpec::default() }
    }
}

impl MigrationSpec {
    pub fn to_record(&self) -> RecordedSpec {
        RecordedSpec { provider: self.provider.clone(), choices: self.choices.clone() }
    }

    /// Takes what it leaves open from an earlier command.
    pub fn inherit(&mut self, recorded: &RecordedSpec) {
        let has_plugin = !self.choices.credential_plugins.is_empty();
        let (now, earlier) = (&mut self.choices.lasting, recorded.choices.lasting.clone());
        self.provider = self.provider.take().or(recorded.provider.clone());
        now.installer = now.installer.take().or(earlier.installer);
        now.manual_nodes = now.manual_nodes.take().or(earlier.manual_nodes);
        now.existing_secret = now.existing_secret.take().or(earlier.existing_secret);
        now.handover = now.handover.or(earlier.handover);
        now.gitops |= earlier.gitops;
        now.install_csi_driver |= earlier.install_csi_driver;
        now.has_credential_plugin = has_plugin || earlier.has_credential_plugin;
        if now.control_plane_hosts.is_empty() {
            now.control_plane_hosts = earlier.control_plane_hosts;
        }
    }

    /// The image as `--image-registry` has it.
    pub fn mirrored(&self, image: &str) -> String {
        match (&self.image_registry, image.split_once('/')) {
            (Some(registry), Some((_, path))) => format!("{}/{path}", registry.trim_end_matches('/')),
            _ => image.into(),
        }
    }

    pub fn target_minor(&self) -> Option<Minor> {
        self.target.map(|target| target.minor)
    }

    /// The operator edits this Node's kubelet.
    pub fn is_manual(&self, node: &Node) -> bool {
        let selects = |selector: &Selector| selector.matches(|key| node.labels.get(key).map(String::as_str));
        node.os == "windows" || self.choices.lasting.manual_nodes.as_ref().is_some_and(selects)
    }
}

/// What the operator has said about how this cluster is to be migrated.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Choices {
    #[serde(flatten)]
    pub lasting: LastingChoices,
    pub keep_in_tree_volumes: bool,
    pub no_scratch_volume: bool,
    pub losses: Losses,
    /// One build for each architecture.
    pub credential_plugins: Vec<PluginBuild>,
    pub credential_plugin_api: Option<String>,
}

/// Those that hold for a whole migration. Its record keeps them, so that no later command can forget one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct LastingChoices {
    pub installer: Option<String>,
    pub manual_nodes: Option<Selector>,
    pub gitops: bool,
    pub existing_secret: Option<String>,
    pub control_plane_hosts: Vec<String>,
    /// The file itself must be given each time.
    pub has_credential_plugin: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handover: Option<Handover>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub install_csi_driver: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Handover {
    /// Every kube-controller-manager stops its cloud controllers, and then the CCM starts them
    Direct,
    /// The two share a Lease, which passes to the CCM as the leader is switched
    LeaderMigration,
}

/// What a drain may destroy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Losses {
    pub empty_dir_data: bool,
    pub unmanaged_pods: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PluginBuild {
    /// As Nodes report it. A script has none, and runs on all.
    pub architecture: Option<String>,
    pub sha256: String,
    pub bytes: u64,
}

impl Choices {
    pub fn has_leader_migration(&self) -> bool {
        self.lasting.handover == Some(Handover::LeaderMigration)
    }

    pub fn plugin_for(&self, architecture: &str) -> Option<&PluginBuild> {
        self.credential_plugins.iter().find(|build| build.architecture.as_ref().is_none_or(|its| its == architecture))
    }
}

/// What the command line does to the config of a CCM that has one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ConfigChange {
    #[default]
    Kept,
    /// By `--set` or `--from-env`.
    Amended,
    /// By `--cloud-config`. Its variables and files stay.
    Replaced,
}
