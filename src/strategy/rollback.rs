//! What a rollback has to do.

use super::{Strategy, steps};
use crate::flags::backups::{Restoration, restorations};
use crate::flags::kubeadm_restore::Restored;
use crate::flags::{self, Flags, Instance, Rebased};
use crate::model::{
    Ccm, Component, Controller, EditPhase, FlagEdit, Migration, MigrationSpec, Node, Snapshot, StepKind, StepName,
};
use crate::release::{VOLUME_PLUGINS, VolumePlugin};
use crate::syntax::SyntaxError;

/// A migration, as far as a rollback takes it back.
pub struct Rollback<'a> {
    pub snapshot: &'a Snapshot,
    pub baseline: &'a Snapshot,
    /// The last step to keep.
    pub to: Option<StepName>,
    pub restorations: Vec<Restoration<'a>>,
    /// The same for `kubeadm-config`.
    pub stored: Vec<Restored>,
    pub strategy: Strategy<'a>,
    /// A phase of the halfway state is on the hosts.
    pub was_halfway: bool,
    /// Workers that are not Ready, and that the operator has given up.
    pub left_alone: Vec<&'a str>,
    pub spec: &'a MigrationSpec,
    /// The last run was a rollback, and has proven all that it did.
    pub follows_finished_rollback: bool,
    /// The plugins whose gates this migration has set.
    pub turned_on: Vec<&'static VolumePlugin>,
}

fn step_of(phase: EditPhase, component: Component) -> StepName {
    match component {
        _ if phase == EditPhase::Storage => StepName::Storage,
        Component::ApiServer => StepName::Apiserver,
        Component::ControllerManager | Component::Scheduler => StepName::ControllerManager,
        Component::Kubelet => StepName::Kubelets,
    }
}

impl<'a> Rollback<'a> {
    pub fn new(
        snapshot: &'a Snapshot,
        migration: &'a Migration,
        to: Option<StepName>,
        spec: &'a MigrationSpec,
    ) -> Self {
        let left_alone = snapshot.nodes.items().iter().filter(|node| snapshot.is_free_to_go(node, &spec.waivers));
        let left_alone: Vec<_> = left_alone.map(|node| node.name.as_str()).collect();
        let mut restorations = restorations(snapshot, &migration.id);
        let was_halfway = restorations.iter().any(|found| found.phase == EditPhase::Halfway);
        restorations
            .retain(|found| step_of(found.phase, found.component).is_after(to) && !left_alone.contains(&found.node));
        let (baseline, strategy) = (&migration.baseline, Strategy::of(snapshot, spec));
        let configs =
            snapshot.kubeadm_config.value().zip(baseline.kubeadm_config.value()).filter(|_| strategy.rollout.is_none());
        let of_config = |(now, old): (&'a String, &'a String)| {
            Component::WITH_SCHEDULER.map(|one| flags::kubeadm_restore::restored(now, old, one, was_halfway))
        };
        let stored = configs
            .into_iter()
            .flat_map(of_config)
            .flatten()
            .filter(|found| step_of(found.phase, found.component).is_after(to))
            .collect();
        let rollback = Self {
            snapshot,
            baseline,
            to,
            restorations,
            stored,
            strategy,
            was_halfway,
            left_alone,
            spec,
            follows_finished_rollback: false,
            turned_on: Vec::new(),
        };
        Self { turned_on: rollback.with_gates_set(), ..rollback }
    }

    pub fn steps(&self) -> &'static [StepKind] {
        if self.is_by_halfway() { steps::KEEP_VOLUMES_ROLLBACK } else { steps::ROLLBACK }
    }

    pub fn is_by_halfway(&self) -> bool {
        self.was_halfway || self.stored.iter().any(|found| found.phase == EditPhase::Halfway)
    }

    pub fn of(&self, phase: EditPhase, component: Component) -> impl Iterator<Item = &Restoration<'a>> {
        self.restorations.iter().filter(move |found| found.phase == phase && found.component == component)
    }

    /// The kubelets that the operator has edited in a phase, each with the way back.
    pub fn manual(&self, phase: EditPhase) -> Vec<(&'a Node, Vec<FlagEdit>)> {
        let is_due = self.undoes(step_of(phase, Component::Kubelet)) && self.strategy.rollout.is_none();
        let nodes = self
            .snapshot
            .nodes
            .items()
            .iter()
            .filter(|node| is_due && self.spec.is_manual(node) && !self.left_alone.contains(&node.name.as_str()));
        let edits = |node: &'a Node| {
            Some((node, flags::reverse(phase, self.old_node(node)?.kubelet_args.value()?, node.kubelet_args.value()?)))
        };
        nodes.filter_map(edits).filter(|(_, edits)| !edits.is_empty()).collect()
    }

    /// What becomes of `kubeadm-config`, phase by phase.
    pub fn stored_restorations(&self) -> Vec<(Component, Result<Rebased, SyntaxError>)> {
        let mut config = self.snapshot.kubeadm_config.value().cloned().unwrap_or_default();
        let restore = |found: &Restored| {
            (found.component, found.applied_to(&config).inspect(|restored| config.clone_from(&restored.text)))
        };
        self.stored.iter().map(restore).collect()
    }

    pub fn undoes(&self, step: StepName) -> bool {
        step.is_after(self.to)
    }

    pub fn covers(&self, component: Component) -> bool {
        self.undoes(step_of(EditPhase::Provider, component))
    }

    /// Whether a Node's kubelet has got a plugin's gate since the baseline.
    pub fn has_moved(&self, node: &Node, plugin: &VolumePlugin) -> bool {
        let has = |node: &Node| {
            node.kubelet_args.value().map(|args| Flags::of(args).feature_gates().get(plugin.gate) == Some(&true))
        };
        has(node) == Some(true) && self.old_node(node).and_then(has) != Some(true)
    }

    /// The plugins whose volumes a component handles in-tree once it has these arguments. After an upgrade, CSI
    /// migration can be on without its gate.
    pub fn in_tree_with(&self, component: Component, node: &str, args: &[String]) -> Vec<&'static VolumePlugin> {
        let instance = Instance::new(component, node, args);
        let config = self
            .snapshot
            .host(node)
            .and_then(|host| host.kubelet_config.as_ref())
            .filter(|_| component == Component::Kubelet);
        let mut gates = config.map(|config| config.gates.clone()).unwrap_or_default();
        gates.extend(instance.flags.feature_gates());
        let minor = self.strategy.minor_of(&instance);
        VOLUME_PLUGINS
            .iter()
            .filter(|plugin| minor.is_none_or(|minor| !plugin.missing_gates(minor, &gates).is_empty()))
            .collect()
    }

    /// The plugins whose volumes go back to the in-tree code when a component gets its gates of before.
    pub fn turns_off(&self, component: Component, node: &str) -> Vec<&'static VolumePlugin> {
        let restored = self
            .of(EditPhase::Storage, component)
            .find(|found| found.node == node)
            .and_then(|found| found.args.as_ref().ok());
        let of_baseline = || self.old_node(self.snapshot.node(node)?)?.kubelet_args.value();
        let mut plugins = self.in_tree_with(component, node, restored.or_else(of_baseline).map_or(&[], Vec::as_slice));
        plugins.retain(|plugin| self.turned_on.contains(plugin));
        plugins
    }

    fn with_gates_set(&self) -> Vec<&'static VolumePlugin> {
        let is_on = |plugin: &&VolumePlugin| {
            let has = |args: &Vec<String>| Flags::of(args).feature_gates().get(plugin.gate) == Some(&true);
            let mut restorations = self.restorations.iter().filter(|found| found.phase == EditPhase::Storage);
            let is_in_files = |found: &Restoration| {
                found.files().any(|file| file.current.contains(plugin.gate)) || found.running.as_ref().is_some_and(has)
            };
            restorations.any(|found| is_in_files(found) && !found.args.as_ref().is_ok_and(has))
                || self.manual(EditPhase::Storage).iter().any(|(node, _)| self.has_moved(node, plugin))
        };
        VOLUME_PLUGINS.iter().filter(is_on).collect()
    }

    /// The Node as it was, unless this is another one of that name.
    pub fn old_node(&self, node: &Node) -> Option<&'a Node> {
        self.baseline.node(&node.name).filter(|old| old.uid == node.uid)
    }

    /// The running CCM as it was, if it was there before the migration.
    pub fn old_ccm(&self) -> Option<&'a Ccm> {
        self.baseline.ccm().filter(|old| self.snapshot.ccm().is_some_and(|ccm| ccm.uid == old.uid))
    }

    /// Whether the CCM has gained this controller since the baseline.
    pub fn has_gained(&self, controller: Controller) -> bool {
        let has =
            |ccm: Option<&Ccm>| ccm.is_some_and(|ccm| Flags::of(&ccm.args).ccm_controllers().contains(&controller));
        has(self.snapshot.ccm()) && !has(self.old_ccm())
    }
}
