//! Which controllers a CCM gets, and when.

use std::collections::BTreeSet;

use super::names::minor_for;
use super::{CcmSpec, Provider, of_cluster};
use crate::flags::{self, CLOUD_ROUTES, Flags};
use crate::model::{Controller, LoadBalancer, MigrationSpec, Minor, Mode, Snapshot, StepName};

/// The step in which a cluster's CCM gains a controller.
pub fn gained_in(snapshot: &Snapshot, spec: &MigrationSpec, controller: Controller) -> StepName {
    gained_with(of_cluster(snapshot, spec), snapshot, controller)
}

fn gained_with(provider: Option<&dyn Provider>, snapshot: &Snapshot, controller: Controller) -> StepName {
    let needs_one = provider.is_some_and(|provider| needs_node_manager(provider, snapshot.minor()));
    controller.gained_in(needs_one || !snapshot.node_managers.is_empty())
}

pub fn needs_node_manager(provider: &dyn Provider, minor: Option<Minor>) -> bool {
    provider.profile(minor_for(provider, minor)).needs_node_manager()
}

impl CcmSpec<'_> {
    /// Whether the CCM is to have a controller in the end: only if kube-controller-manager did that work.
    pub fn gets(&self, controller: Controller) -> bool {
        let (flags, ccm) = (self.inherited_flags(), self.snapshot.ccm().map(|ccm| Flags::of(&ccm.args)));
        let is_called_for = match controller {
            // The old config may be out of sight by now, so a running CCM's own word counts first.
            Controller::Route => {
                let can = ccm.and_then(|ccm| ccm.switch(CLOUD_ROUTES)).unwrap_or(self.conversion.needs.supports_routes);
                can && flags.wants_routes() && flags.mode() != Mode::NoProvider
            }
            Controller::Service => !self.conversion.needs.lacks_balancers || self.source_config().value().is_none(),
            Controller::NodeIpam => flags.allocates_from_cloud() && ccm.is_none_or(|ccm| ccm.allocates_from_cloud()),
            _ => true,
        };
        let chosen = self.spec.controllers.as_ref().map(|chosen| chosen.contains(&controller));
        self.profile.has(controller) && chosen.unwrap_or(is_called_for && !self.is_turned_off(controller))
    }

    /// The balancers that the CCM is yet to take over.
    pub fn balancers_to_hand_over(&self) -> impl Iterator<Item = &LoadBalancer> {
        let is_due = self.gets(Controller::Service) && !self.running_controllers().contains(&Controller::Service);
        self.snapshot.load_balancers.items().iter().filter(move |balancer| is_due && self.provider.manages(balancer))
    }

    /// The operator has turned it off in kube-controller-manager, so something else may be doing its work.
    pub fn is_turned_off(&self, controller: Controller) -> bool {
        let flags = self.inherited_flags();
        let is_operators_doing = match controller {
            Controller::CloudNode => false,
            // The switch to external turns it off too.
            Controller::NodeIpam => flags.is_in_tree(),
            _ => true,
        };
        is_operators_doing && !flags.selects(controller)
    }

    pub fn gained_in(&self, controller: Controller) -> StepName {
        gained_with(Some(self.provider), self.snapshot, controller)
    }

    /// kube-controller-manager loses `cloud-node-lifecycle` some steps before the CCM gains it.
    pub fn has_lifecycle_gap(&self) -> bool {
        let lifecycle = Controller::CloudNodeLifecycle;
        self.provider.info().was_in_tree && self.gets(lifecycle) && self.gained_in(lifecycle) == StepName::Lifecycle
    }

    /// The controllers that the CCM has once a step is done.
    pub fn controllers_after(&self, step: StepName) -> BTreeSet<Controller> {
        Controller::ALL
            .into_iter()
            .filter(|controller| step >= self.gained_in(*controller) && self.gets(*controller))
            .collect()
    }

    /// Whether the CCM is yet to gain a controller.
    pub fn is_unfinished(&self) -> bool {
        !self.controllers_after(StepName::Finish).is_subset(&self.running_controllers())
    }

    /// The controllers that the cluster's CCM has now. A node manager counts as its `cloud-node`.
    pub fn running_controllers(&self) -> BTreeSet<Controller> {
        self.snapshot.ccm().map(|ccm| flags::served_controllers(self.snapshot, &ccm.args)).unwrap_or_default()
    }

    /// A node manager clears the taint with no credentials, and so proves little. It comes only after the last step,
    /// unless the CCM cannot do without.
    pub fn has_node_manager_after(&self, step: StepName) -> bool {
        let is_declined = self.spec.controllers.as_ref().is_some_and(|chosen| chosen.contains(&Controller::CloudNode));
        self.profile.needs_node_manager()
            || (self.profile.node_manager.is_some() && step == StepName::Finish && !is_declined)
    }
}
