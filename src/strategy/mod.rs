//! Which kind of migration this is: its steps, what each does to a component, and who does it.
//! The audit and the plan both go by this.

mod csi_driver;
mod driver_update;
mod refused;
mod rollback;
mod steps;
mod update;
mod workloads;

pub use self::csi_driver::DriverWork;
pub use self::driver_update::DriverUpdate;
pub use self::rollback::Rollback;
pub use self::update::Update;
pub use self::workloads::{SecretChange, Side, TemplateChange, Workloads};
use crate::flags::{self, Flags, Instance};
use crate::installer::{self, Installer, Rollout};
use crate::model::{
    CORDONED, Component, Controller, CredentialSetup, EditPhase, Failure, FlagEdit, MigrationSpec, Minor, Mode, Node,
    Snapshot, StepKind,
};
use crate::provider::{self, CcmSpec, CsiDriver, RegistryLogin};
use crate::release::{VOLUME_PLUGINS, VolumePlugin};

pub struct Strategy<'a> {
    snapshot: &'a Snapshot,
    spec: &'a MigrationSpec,
    pub installer: Option<&'static Installer>,
    /// The installer, and not ccmctl, changes the hosts.
    pub rollout: Option<&'static Rollout>,
    /// The operator, and not ccmctl, changes the CCM's objects.
    pub is_ccm_delegated: bool,
    /// Volumes keep the in-tree provider, and so do the kubelets.
    pub is_halfway: bool,
    /// With `--install-csi-driver`, those that the cluster's volumes need.
    pub drivers: Vec<&'static CsiDriver>,
    /// Those that are in use, and whose CSI driver is there, or will be, to take over.
    pub plugins: Vec<&'static VolumePlugin>,
    pub login: Option<&'static RegistryLogin>,
}

impl<'a> Strategy<'a> {
    pub fn of(snapshot: &'a Snapshot, spec: &'a MigrationSpec) -> Self {
        let installer = installer::recognise(snapshot, spec);
        let rollout = installer.and_then(Installer::rollout);
        let provider = provider::of_cluster(snapshot, spec);
        let installs = spec.choices.lasting.install_csi_driver && !installer.is_some_and(Installer::is_managed);
        let drivers = provider
            .filter(|_| installs)
            .map(|provider| provider::drivers_in_use(provider, snapshot))
            .unwrap_or_default();
        let can_move = |plugin: &&VolumePlugin| {
            drivers.iter().any(|driver| driver.name == plugin.csi_driver)
                || (snapshot.uses_plugin(plugin.name) && has_driver(snapshot, plugin))
        };
        Self {
            snapshot,
            spec,
            installer,
            rollout,
            is_ccm_delegated: spec.choices.lasting.gitops || rollout.is_some_and(|rollout| rollout.own_ccm.is_some()),
            is_halfway: spec.choices.keep_in_tree_volumes
                && flags::instances(snapshot).iter().any(|instance| instance.flags.is_in_tree()),
            plugins: VOLUME_PLUGINS.iter().filter(can_move).collect(),
            drivers,
            login: provider.and_then(|provider| provider.info().registry_login),
        }
    }

    pub fn is_managed(&self) -> bool {
        self.installer.is_some_and(Installer::is_managed)
    }

    pub fn steps(&self, ccm_spec: &CcmSpec) -> &'static [StepKind] {
        match () {
            () if self.rollout.is_some() && ccm_spec.snapshot.ccm().is_some() => steps::ROLLOUT_WITH_CCM,
            () if self.rollout.is_some() => steps::ROLLOUT,
            () if self.is_halfway => steps::KEEP_VOLUMES,
            () if self.spec.choices.has_leader_migration() && has_controllers_to_hand_over(ccm_spec) => {
                steps::LEADER_MIGRATION
            }
            () => steps::DIRECT,
        }
    }

    pub fn phases(&self) -> &'static [EditPhase] {
        match () {
            () if self.spec.upgrade.is_some() => &[EditPhase::Upgrade],
            () if self.is_halfway => &[EditPhase::Halfway],
            () if self.spec.choices.has_leader_migration() => {
                &[EditPhase::Storage, EditPhase::LeaderMigration, EditPhase::Provider]
            }
            () => &[EditPhase::Storage, EditPhase::Provider],
        }
    }

    /// In a migration, the phase in which components leave the provider, as far as they do.
    pub fn last_phase(&self) -> EditPhase {
        self.phases().last().copied().unwrap_or_default()
    }

    /// What a phase changes in `args`, which are the instance's own or those in its files.
    pub fn edits(&self, phase: EditPhase, instance: &Instance, args: &[String]) -> Vec<FlagEdit> {
        let plugin = || self.credentials(instance).into_iter().flatten().flat_map(|setup| setup.flags());
        match phase {
            EditPhase::Halfway => flags::halfway(instance.component, args),
            EditPhase::Storage => gates_on(args, self.missing_gates(instance)),
            EditPhase::LeaderMigration => {
                let is_due = instance.component == Component::ControllerManager && Flags::of(args).is_in_tree();
                flags::effective(
                    args,
                    self.snapshot.minor().filter(|_| is_due).into_iter().flat_map(flags::leader_migration::on),
                )
            }
            // What else an installer passes is its own business.
            EditPhase::Provider if self.rollout.is_some() && !has_old_provider(instance) => Vec::new(),
            EditPhase::Provider => flags::effective(
                args,
                flags::switchover(instance.component, args, instance.node).into_iter().chain(plugin()),
            ),
            EditPhase::Upgrade => flags::effective(args, self.refused(instance, args).into_iter().chain(plugin())),
        }
    }

    /// `args` once every phase is done.
    pub fn in_the_end(&self, instance: &Instance, args: &[String]) -> Vec<String> {
        self.phases()
            .iter()
            .fold(args.to_vec(), |args, phase| flags::edited(&args, &self.edits(*phase, instance, &args)))
    }

    pub fn is_pending(&self, phase: EditPhase, instance: &Instance) -> bool {
        let is_cordoned = || self.node_of(instance).is_some_and(|node| node.annotations.contains_key(CORDONED));
        match phase {
            _ if !self.phases().contains(&phase) => false,
            EditPhase::Storage => !self.missing_gates(instance).is_empty() || is_cordoned(),
            EditPhase::Upgrade if self.refused_in_config(instance).is_some() => true,
            _ => !self.edits(phase, instance, instance.args).is_empty(),
        }
    }

    /// Whether ccmctl is the one to edit its files.
    pub fn edits_host_of(&self, instance: &Instance) -> bool {
        self.rollout.is_none() && !self.node_of(instance).is_some_and(|node| self.spec.is_manual(node))
    }

    /// The same for `kubeadm-config`.
    pub fn stored_edits(&self, phase: EditPhase, config: &str, component: Component) -> Vec<FlagEdit> {
        let args = flags::kubeadm::stored_args(config, component);
        // Leader migration lasts only from one safe stop to the next.
        match self.rollout.is_none() && phase != EditPhase::LeaderMigration && self.phases().contains(&phase) {
            true => self.edits(phase, &Instance::new(component, "", &args), &args),
            false => Vec::new(),
        }
    }

    pub fn is_stored_pending(&self, component: Component) -> bool {
        let is_pending = |config: &String| {
            EditPhase::ALL.iter().any(|phase| !self.stored_edits(*phase, config, component).is_empty())
        };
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
            .any(|backup| backup.armed && backup.phase == EditPhase::Storage && backup.component == Component::Kubelet);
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

    /// The credential plugin that a kubelet gets with its switch or before an upgrade, if the operator has given one.
    pub fn credentials(&self, kubelet: &Instance) -> Option<Result<CredentialSetup, Failure>> {
        let (choices, flags) = (&self.spec.choices, &kubelet.flags);
        let is_edited = flags.mode() != Mode::External || self.spec.upgrade.is_some();
        let is_due = is_edited && !flags.has(CredentialSetup::CONFIG_FLAG) && !self.is_halfway;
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

/// Once there are none, the rest of a leader migration is direct.
fn has_controllers_to_hand_over(ccm_spec: &CcmSpec) -> bool {
    let mut managers = ccm_spec.snapshot.control_plane(Component::ControllerManager);
    let is_due =
        |controller: &Controller| ccm_spec.gets(*controller) && !ccm_spec.running_controllers().contains(controller);
    managers.any(|pod| Flags::of(&pod.args).is_in_tree()) && Controller::HANDED_OVER.iter().any(is_due)
}
