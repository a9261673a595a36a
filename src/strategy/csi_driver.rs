//! What `--install-csi-driver` has to do, and what a rollback may take back of it.

use super::{Rollback, Strategy, has_driver};
use crate::flags::Flags;
use crate::model::{Component, Creator, DriverProof, Node, RuleId, StepName};
use crate::provider::{self, CsiDriver};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DriverWork {
    /// ccmctl creates its objects, or writes them again, and proves it.
    Install,
    /// The operator commits its objects, and ccmctl proves it.
    Commit,
    /// It is someone else's, and is only proven.
    Prove,
}

impl Strategy<'_> {
    /// What the step `csi-driver` has left to do for each driver.
    pub fn driver_work(&self) -> Vec<(&'static CsiDriver, DriverWork)> {
        let snapshot = self.snapshot;
        let is_unproven = snapshot.csi_proof != Some(DriverProof::Passed);
        let work = |driver: &&'static CsiDriver| {
            let is_missing = !has_driver(snapshot, driver.plugin);
            let work = match snapshot.creator_of(&driver.plugin.driver()) {
                Some(Creator::Migrate) => DriverWork::Install,
                _ if !is_missing => DriverWork::Prove,
                _ if self.spec.choices.lasting.gitops => DriverWork::Commit,
                _ => DriverWork::Install,
            };
            (is_missing || is_unproven).then_some((*driver, work))
        };
        self.drivers.iter().filter_map(work).collect()
    }

    /// Whether the operator has waived the drivers on this very Node.
    pub fn is_excused(&self, node: &Node) -> bool {
        let mut waivers = self.spec.waivers.iter().filter(|waiver| waiver.subject.is_some());
        waivers.any(|waiver| waiver.covers(RuleId::CsiDriverMissing, &node.subject()))
    }

    /// Whether a Node is to have this driver, or has it.
    pub fn expects_driver(&self, node: &Node, driver: &str) -> bool {
        let is_excused =
            self.is_excused(node) || node.os == "windows" || self.snapshot.is_free_to_go(node, &self.spec.waivers);
        match self.drivers.iter().any(|own| own.name == driver) {
            true => !is_excused,
            false => self.snapshot.lists_driver(&node.name, driver),
        }
    }
}

impl Rollback<'_> {
    /// The drivers that came with this migration, each with the reason why it must stay, if there is one.
    pub fn new_drivers(&self) -> Vec<(&'static CsiDriver, Option<String>)> {
        let (snapshot, lasting) = (self.snapshot, &self.spec.choices.lasting);
        let provider = provider::of_cluster(self.baseline, &self.baseline.recorded.to_spec());
        let drivers =
            provider.filter(|_| self.undoes(StepName::CsiDriver)).map_or(&[][..], |one| one.info().csi_drivers);
        let is_new = |driver: &&CsiDriver| {
            let was_there = self.baseline.csi_drivers.value().map(|old| old.iter().any(|name| name == driver.name));
            let was_asked_for = lasting.gitops && snapshot.csi_proof.is_some() && was_there == Some(false);
            match snapshot.creator_of(&driver.plugin.driver()) {
                Some(Creator::Migrate) => was_there != Some(true),
                Some(Creator::Generate) => was_asked_for,
                Some(Creator::Other) => false,
                // It is on its way in, or out.
                None => was_asked_for && snapshot.uses_plugin(driver.plugin.name),
            }
        };
        drivers.iter().filter(is_new).map(|driver| (driver, self.need_for(driver))).collect()
    }

    fn need_for(&self, driver: &CsiDriver) -> Option<String> {
        let (snapshot, plugin) = (self.snapshot, driver.plugin);
        if !has_driver(snapshot, plugin) {
            return None;
        } else if !snapshot.has_read_volumes() {
            return Some("the cluster's volumes could not be read".into());
        } else if let Some(user) = snapshot.csi_users.get(driver.name) {
            return Some(format!("{user} needs it"));
        }
        let volume = snapshot.in_tree_volumes().find(|volume| volume.plugin == plugin.name)?;
        self.keeps_csi_migration(driver).then(|| format!("CSI migration stays on, so {} needs it", volume.subject))
    }

    /// Whether in-tree volumes still go through the driver after the rollback.
    pub fn keeps_csi_migration(&self, driver: &CsiDriver) -> bool {
        let was_on = |minor| {
            let mut managers = self.baseline.control_plane(Component::ControllerManager);
            managers.all(|pod| driver.plugin.missing_gates(minor, &Flags::of(&pod.args).feature_gates()).is_empty())
        };
        self.snapshot.minor().is_none_or(was_on) || !self.left_alone.is_empty()
    }
}
