//! What `migrate` is to do to each component, and who does it. The audit and the plan both go by this.

use crate::flags::{self, Flags, Instance};
use crate::installer::{self, Installer, Rollout};
use crate::model::{CORDONED, Component, CredentialSetup, Failure, FlagEdit, Layer, Minor, Mode, Node, Snapshot};
use crate::provider::{self, RegistryLogin};
use crate::release::{VOLUME_PLUGINS, VolumePlugin};

pub struct Course<'a> {
    snapshot: &'a Snapshot,
    pub installer: Option<&'static Installer>,
    /// The installer, and not ccmctl, changes the hosts.
    pub rollout: Option<&'static Rollout>,
    /// The operator, and not ccmctl, changes the CCM's objects.
    pub is_ccm_delegated: bool,
    /// Volumes keep the in-tree provider, and so do the kubelets.
    pub is_halfway: bool,
    /// Those that are in use, and whose CSI driver is there to take over.
    pub plugins: Vec<&'static VolumePlugin>,
    pub login: Option<&'static RegistryLogin>,
}

impl<'a> Course<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        let installer = installer::recognise(snapshot).value().copied();
        let rollout = installer.and_then(Installer::rollout);
        let can_move = |plugin: &&VolumePlugin| {
            snapshot.volume_uses().any(|found| found.plugin == plugin.name) && has_driver(snapshot, plugin)
        };
        Self {
            snapshot,
            installer,
            rollout,
            is_ccm_delegated: snapshot.choices.lasting.gitops
                || rollout.is_some_and(|rollout| rollout.own_ccm.is_some()),
            is_halfway: snapshot.choices.keep_in_tree_volumes
                && flags::instances(snapshot).iter().any(|instance| instance.flags.is_in_tree()),
            plugins: VOLUME_PLUGINS.iter().filter(can_move).collect(),
            login: provider::of_cluster(snapshot).and_then(|provider| provider.registry_login()),
        }
    }

    pub fn is_managed(&self) -> bool {
        self.installer.is_some_and(Installer::is_managed)
    }

    pub fn layers(&self) -> &'static [Layer] {
        match () {
            () if self.is_halfway => &[Layer::Halfway],
            () if self.snapshot.choices.takes_turns() => &[Layer::Storage, Layer::Turns, Layer::Provider],
            () => &[Layer::Storage, Layer::Provider],
        }
    }

    /// The layer in which components leave the provider, as far as they do.
    pub fn last_layer(&self) -> Layer {
        if self.is_halfway { Layer::Halfway } else { Layer::Provider }
    }

    /// What a layer changes in `args`, which are the instance's own or those in its files.
    pub fn edits(&self, layer: Layer, instance: &Instance, args: &[String]) -> Vec<FlagEdit> {
        match layer {
            Layer::Halfway => flags::halfway(instance.component, args),
            Layer::Storage => gates_on(args, self.missing_gates(instance)),
            Layer::Turns => {
                let is_due = instance.component == Component::ControllerManager && Flags::of(args).is_in_tree();
                flags::effective(args, self.snapshot.minor().filter(|_| is_due).into_iter().flat_map(flags::turns::on))
            }
            // What else an installer passes is its own business.
            Layer::Provider if self.rollout.is_some() && !has_old_provider(instance) => Vec::new(),
            Layer::Provider => {
                let plugin = self.credentials(instance).into_iter().flatten().flat_map(|setup| setup.flags());
                flags::effective(
                    args,
                    flags::switchover(instance.component, args, instance.node).into_iter().chain(plugin),
                )
            }
        }
    }

    /// `args` once every layer is done.
    pub fn in_the_end(&self, instance: &Instance, args: &[String]) -> Vec<String> {
        self.layers()
            .iter()
            .fold(args.to_vec(), |args, layer| flags::edited(&args, &self.edits(*layer, instance, &args)))
    }

    pub fn is_pending(&self, layer: Layer, instance: &Instance) -> bool {
        let is_cordoned = || self.node_of(instance).is_some_and(|node| node.annotations.contains_key(CORDONED));
        match layer {
            _ if !self.layers().contains(&layer) => false,
            Layer::Storage => !self.missing_gates(instance).is_empty() || is_cordoned(),
            _ => !self.edits(layer, instance, instance.args).is_empty(),
        }
    }

    /// Whether ccmctl is the one to edit its files.
    pub fn edits_host_of(&self, instance: &Instance) -> bool {
        self.rollout.is_none() && !self.node_of(instance).is_some_and(|node| self.snapshot.is_manual(node))
    }

    /// The same for `kubeadm-config`.
    pub fn stored_edits(&self, layer: Layer, config: &str, component: Component) -> Vec<FlagEdit> {
        let args = flags::kubeadm::stored_args(config, component);
        // Leader migration lasts only from one safe stop to the next.
        match self.rollout.is_none() && layer != Layer::Turns && self.layers().contains(&layer) {
            true => self.edits(layer, &Instance::new(component, "", &args), &args),
            false => Vec::new(),
        }
    }

    pub fn is_stored_pending(&self, component: Component) -> bool {
        let is_pending =
            |config: &String| Layer::ALL.iter().any(|layer| !self.stored_edits(*layer, config, component).is_empty());
        self.snapshot.kubeadm_config.value().is_some_and(is_pending)
    }

    /// The plugins whose volumes a component still handles in-tree.
    pub fn lagging(&self, instance: &Instance) -> Vec<&'static VolumePlugin> {
        self.plugins.iter().copied().filter(|plugin| !self.gates_for(plugin, instance).is_empty()).collect()
    }

    pub fn missing_gates(&self, instance: &Instance) -> Vec<&'static str> {
        self.plugins.iter().flat_map(|plugin| self.gates_for(plugin, instance)).collect()
    }

    pub fn gates_for(&self, plugin: &VolumePlugin, instance: &Instance) -> Vec<&'static str> {
        let Some(minor) = self.minor_of(instance).filter(|_| instance.component != Component::ApiServer) else {
            return Vec::new();
        };
        let Some(node) = self.node_of(instance) else {
            return plugin.missing_gates(minor, &instance.flags.feature_gates());
        };
        let mut gates = node.kubelet_gates.value().cloned().unwrap_or_default();
        gates.extend(instance.flags.feature_gates());
        // A CSINode shows gates wherever they are set. It also shows an unconfirmed edit, and lags a restart.
        let mut backups = self.snapshot.host(&node.name).into_iter().flat_map(|host| &host.backups);
        let is_armed = backups
            .any(|backup| backup.armed && backup.layer == Layer::Storage && backup.component == Component::Kubelet);
        let is_listed = self
            .snapshot
            .csi_node(&node.name)
            .is_some_and(|csi| csi.migrated_plugins.iter().any(|name| name == plugin.name));
        if is_armed || !is_listed {
            gates.insert(plugin.gate.into(), false);
        } else if node.kubelet_gates.value().is_none() {
            return Vec::new();
        }
        plugin.missing_gates(minor, &gates)
    }

    /// The credential plugin that a kubelet gets with its switch, if the operator has given one.
    pub fn credentials(&self, kubelet: &Instance) -> Option<Result<CredentialSetup, Failure>> {
        let (choices, flags) = (&self.snapshot.choices, &kubelet.flags);
        let is_due = flags.mode() != Mode::External && !flags.has(CredentialSetup::CONFIG_FLAG) && !self.is_halfway;
        let node = self.node_of(kubelet).filter(|_| is_due && self.edits_host_of(kubelet))?;
        choices.plugin_for(&node.architecture)?;
        Some(self.login?.setup(self.minor_of(kubelet)?, flags, choices.credential_plugin_api.as_deref()))
    }

    fn node_of(&self, instance: &Instance) -> Option<&'a Node> {
        self.snapshot.node(instance.node).filter(|_| instance.component == Component::Kubelet)
    }

    pub fn minor_of(&self, instance: &Instance) -> Option<Minor> {
        self.node_of(instance).and_then(|node| node.kubelet_version.parse().ok()).or(self.snapshot.minor())
    }
}

/// Old drivers have no CSIDriver object.
pub fn has_driver(snapshot: &Snapshot, plugin: &VolumePlugin) -> bool {
    let on_nodes = snapshot.csi_nodes.items().iter().flat_map(|node| &node.drivers);
    snapshot.csi_drivers.items().iter().chain(on_nodes).any(|name| name == plugin.csi_driver)
}

fn has_old_provider(instance: &Instance) -> bool {
    instance.flags.is_in_tree() || (instance.component == Component::Kubelet && instance.flags.mode() != Mode::External)
}

fn gates_on(args: &[String], gates: Vec<&str>) -> Vec<FlagEdit> {
    flags::effective(args, (!gates.is_empty()).then(|| FlagEdit::gates_on(gates)))
}
