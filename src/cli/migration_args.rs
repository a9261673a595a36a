//! Flags that say how a cluster is to be migrated.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::options::{CsiImages, PluginApi};
use super::values::object_name;
use crate::model::{Choices, Failure, Handover, Losses, MigrationSpec, PluginBuild, Selector, sha256};

#[derive(clap::Args)]
#[command(next_help_heading = "How to migrate")]
pub struct MigrationArgs {
    /// How load balancers and routes pass to the CCM [default: direct]
    #[arg(long, value_name = "WAY")]
    handover: Option<Handover>,
    /// Nodes whose kubelet you edit yourself, as on Windows
    #[arg(long, value_name = "SELECTOR")]
    manual_nodes: Option<Selector>,
    /// Wait for the CCM's objects to be committed and synced, instead of applying them
    #[arg(long)]
    gitops: bool,
    /// Have the CCM use this Secret in kube-system, and create none
    #[arg(long, value_name = "NAME", value_parser = object_name)]
    existing_secret: Option<String>,
    /// Install the CSI driver that in-tree volumes need, unless it is there, and prove it before any Node is drained
    #[arg(long)]
    install_csi_driver: bool,
    #[command(flatten)]
    csi_images: CsiImages,
    /// Stop at the halfway state, in which volumes and kubelets keep the in-tree provider
    #[arg(long)]
    keep_in_tree_volumes: bool,
    /// Do not prove the CSI driver and CSI migration with a volume of their own
    #[arg(long)]
    no_scratch_volume: bool,
    #[command(flatten)]
    drain: Drain,
    /// The cloud's registry credential plugin, to install with each kubelet's edit; one for each architecture
    #[arg(long, value_name = "FILE")]
    credential_plugin: Vec<PathBuf>,
    #[command(flatten)]
    plugin: PluginApi,
}

#[derive(clap::Args)]
pub struct Drain {
    /// Let a drain evict pods that have an emptyDir
    #[arg(long)]
    delete_emptydir_data: bool,
    /// Let a drain evict pods that no controller would make again
    #[arg(long)]
    delete_unmanaged_pods: bool,
}

impl Drain {
    pub fn losses(&self) -> Losses {
        Losses { empty_dir_data: self.delete_emptydir_data, unmanaged_pods: self.delete_unmanaged_pods }
    }
}

impl MigrationArgs {
    /// Returns the plugins' files, by their SHA-256.
    pub fn add_to(&self, spec: &mut MigrationSpec) -> Result<BTreeMap<String, Vec<u8>>, Failure> {
        spec.csi_images = self.csi_images.by_container();
        let choices = &mut spec.choices;
        let lasting = &mut choices.lasting;
        lasting.install_csi_driver = self.install_csi_driver;
        lasting.handover = self.handover;
        (lasting.manual_nodes, lasting.gitops, lasting.existing_secret) =
            (self.manual_nodes.clone(), self.gitops, self.existing_secret.clone());
        (choices.keep_in_tree_volumes, choices.no_scratch_volume) = (self.keep_in_tree_volumes, self.no_scratch_volume);
        (choices.losses, choices.credential_plugin_api) =
            (self.drain.losses(), self.plugin.credential_plugin_api.clone());
        read_plugins(&self.credential_plugin, choices)
    }
}

/// Returns the plugins' files, by their SHA-256.
pub fn read_plugins(paths: &[PathBuf], choices: &mut Choices) -> Result<BTreeMap<String, Vec<u8>>, Failure> {
    let mut programs = BTreeMap::new();
    for path in paths {
        let unusable = |cause: String| {
            Failure::new(format!("{}: {cause}", path.display())).hint("give the plugin's Linux binary, unpacked")
        };
        let content = std::fs::read(path).map_err(|error| unusable(error.to_string()))?;
        let architecture = architecture(&content).map_err(|cause| unusable(cause.into()))?.map(String::from);
        let build = PluginBuild { architecture, sha256: sha256(&content), bytes: content.len() as u64 };
        programs.insert(build.sha256.clone(), content);
        choices.credential_plugins.push(build);
    }
    Ok(programs)
}

/// From an ELF header's `e_machine`. A script has none.
fn architecture(program: &[u8]) -> Result<Option<&'static str>, &'static str> {
    match program.get(18..20) {
        _ if program.starts_with(b"#!") => Ok(None),
        _ if !program.starts_with(b"\x7fELF") => Err("it is not a Linux program"),
        Some([62, 0]) => Ok(Some("amd64")),
        Some([183, 0]) => Ok(Some("arm64")),
        Some([40, 0]) => Ok(Some("arm")),
        Some([21, 0]) => Ok(Some("ppc64le")),
        Some([0, 22]) => Ok(Some("s390x")),
        _ => Err("no kubelet runs on its architecture"),
    }
}
