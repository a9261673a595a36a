use std::collections::{BTreeMap, BTreeSet};

use super::builders::ccm::ccm_works;
use crate::flags::{self, Flags, Instance};
use crate::model::{
    Address, Change, Component, ControlPlanePod, Controller, Failure, Gate, Host, HostRef, LoadBalancer, MigrationSpec,
    Node, Operation, Snapshot, Step, StepKind, StepName,
};
use crate::provider::CcmSpec;
use crate::strategy::{Rollback, Strategy};

/// What the steps share, and what one step leaves changed for the next.
pub struct Planner<'a> {
    pub snapshot: &'a Snapshot,
    pub ccm_spec: CcmSpec<'a>,
    pub strategy: Strategy<'a>,

    /// The Nodes to migrate, workers first.
    pub nodes: Vec<&'a Node>,
    pub free_to_go: Vec<String>,
    pub spec: &'a MigrationSpec,
    pub ccm_args: Vec<String>,
    /// This plan hands over by leader migration.
    pub has_leader_migration: bool,
    /// A step so far changes the CCM, and so settles what an earlier run left unproven.
    pub has_gain: bool,
    /// The operation that then ends `handover`.
    pub leader_migration_proof: Option<Operation>,
    /// kube-controller-managers that have passed by their health endpoint, and are yet to pass their probe.
    pub unprobed: Vec<Gate>,
    pub kubeadm_config: Option<String>,
    /// Hosts and arguments, as `storage` leaves them.
    pub edited_hosts: BTreeMap<String, Host>,
    pub edited_args: BTreeMap<(Component, String), Vec<String>>,
}

impl<'a> Planner<'a> {
    pub fn new(ccm_spec: CcmSpec<'a>) -> Self {
        let (snapshot, spec) = (ccm_spec.snapshot, ccm_spec.spec);
        let strategy = Strategy::of(snapshot, spec);
        let (free, mut nodes): (Vec<_>, Vec<_>) =
            snapshot.nodes.items().iter().partition(|node| snapshot.is_free_to_go(node, &spec.waivers));
        nodes.sort_by_cached_key(|node| snapshot.is_control_plane(node));
        Self {
            snapshot,
            nodes,
            free_to_go: free.iter().map(|node| node.name.clone()).collect(),
            spec,
            ccm_args: snapshot.ccm().map_or_else(|| ccm_spec.args(StepName::StartCcm), |ccm| ccm.args.clone()),
            kubeadm_config: snapshot.kubeadm_config.value().cloned(),
            has_leader_migration: strategy.steps(&ccm_spec).contains(&StepKind::LeaderHandover),
            strategy,
            unprobed: Vec::new(),
            leader_migration_proof: None,
            has_gain: false,

            edited_hosts: BTreeMap::new(),
            edited_args: BTreeMap::new(),
            ccm_spec,
        }
    }

    pub fn host(&self, name: &str) -> HostRef {
        self.snapshot.host_named(name)
    }

    /// One whose flags are unknown is not taken for a finished one.
    pub fn kubelet(&self, node: &'a Node) -> Instance<'a> {
        Instance::new(Component::Kubelet, &node.name, node.kubelet_args.value().map_or(&[], Vec::as_slice))
    }

    /// A component's arguments, once the steps so far are done.
    pub fn args_of(&self, instance: &Instance) -> Vec<String> {
        self.edited_args.get(&(instance.component, instance.node.into())).map_or(instance.args, Vec::as_slice).to_vec()
    }

    /// The operator commits the CCM's changes, or has the installer make them.
    pub fn is_ccm_delegated(&self) -> bool {
        self.strategy.is_ccm_delegated && !self.ccm_spec.is_preflight
    }

    /// The addresses that an in-tree kubelet reports. They alternate with the CCM's, so the Node may not show them now.
    pub fn in_tree_addresses(&self, node: &Node) -> Vec<Address> {
        let flags = Flags::of(node.kubelet_args.value().map_or(&[], Vec::as_slice));
        let mut addresses = node.addresses.clone();
        if let Some(name) = flags.external_node_name(None).filter(|_| flags.is_in_tree()) {
            for address in addresses.iter_mut().filter(|address| address.kind == Address::HOSTNAME) {
                address.address = name.clone();
            }
        }
        addresses
    }

    pub fn id_pattern(&self) -> String {
        self.ccm_spec.provider.info().id_pattern.into()
    }

    pub fn taint_cleared(&self, node: &Node) -> Gate {
        Gate::TaintCleared { node: node.name.clone(), poll_seconds: self.ccm_spec.profile.taint_poll_seconds }
    }

    /// What must follow each time that the CCM has initialised a Node.
    pub fn after_taint(&self, node: &Node) -> Option<Change> {
        // A node manager that waits for routes does the same.
        let has_route =
            Flags::of(&self.ccm_args).ccm_controllers().contains(&Controller::Route) && !node.network_unavailable;
        let is_cut_off =
            self.ccm_spec.provider.cuts_network(self.ccm_spec.minor) || (has_route && self.ccm_spec.has_node_manager());
        is_cut_off.then(|| Change::RestoreNetwork { node: node.name.clone() })
    }

    pub fn ccm_works(&self) -> Vec<Gate> {
        ccm_works(&self.ccm_spec, &self.ccm_args)
    }

    /// The controllers that the CCM is yet to gain in a step.
    pub fn due_in(&self, step: StepName) -> BTreeSet<Controller> {
        let mut due =
            &self.ccm_spec.controllers_after(step) - &flags::served_controllers(self.snapshot, &self.ccm_args);
        due.retain(|controller| self.ccm_spec.gained_in(*controller) == step);
        due
    }

    /// Every start of the service controller ensures every balancer.
    pub fn balancers_ensured(&self) -> Option<Gate> {
        let has_controller = self.ccm_spec.gets(Controller::Service)
            && Flags::of(&self.ccm_args).ccm_controllers().contains(&Controller::Service);
        has_controller.then(|| Gate::LoadBalancersEnsured { services: self.balancers_to_prove() })
    }

    /// None unless the CCM has the service controller by now.
    pub fn balancers_to_prove(&self) -> Vec<LoadBalancer> {
        let (provider, has_controller) =
            (self.ccm_spec.provider, Flags::of(&self.ccm_args).ccm_controllers().contains(&Controller::Service));
        let balancers = self.snapshot.balancers_to_prove(&self.spec.waivers);
        let mut services: Vec<_> = balancers.filter(|balancer| has_controller && provider.manages(balancer)).collect();
        // The migration itself writes these, which must not make a saved plan stale.
        services.iter_mut().for_each(|balancer| balancer.annotations.retain(|key, _| !provider.info().is_own_key(key)));
        services
    }
}

/// What the steps share, and the two things that one step leaves changed for the next.
pub struct RollbackPlanner<'a> {
    pub rollback: &'a Rollback<'a>,
    pub ccm_spec: CcmSpec<'a>,
    /// All but those whose hosts could not be reached.
    pub nodes: Vec<&'a Node>,
    pub ccm_args: Vec<String>,
    pub kubeadm_config: Option<String>,
}

impl RollbackPlanner<'_> {
    /// `made-after-switch` has seen only the Nodes that were there when the plan was made.
    pub fn no_external_newcomer(&self) -> Option<Gate> {
        let known = self.rollback.snapshot.nodes.items().iter().map(|node| node.name.clone()).collect();
        let is_due = self.ccm_spec.provider.info().was_in_tree && self.rollback.undoes(StepName::StartCcm);
        is_due.then_some(Gate::NewKubeletsInTree { known })
    }

    /// Those that the in-tree provider had in order, whatever has become of them under the CCM.
    pub fn balancers(&self) -> Vec<LoadBalancer> {
        let (snapshot, baseline) = (self.rollback.snapshot, self.rollback.baseline);
        let had_controller =
            |pod: &ControlPlanePod| Flags::of(&pod.args).in_tree_controllers().contains(&Controller::Service);
        let was_managed = baseline.control_plane(Component::ControllerManager).any(had_controller);
        let is_due = |balancer: &LoadBalancer| {
            was_managed
                && self.ccm_spec.provider.manages(balancer)
                && (snapshot.recorded_balancers.is_none() || snapshot.recorded_address(balancer).is_some())
        };
        snapshot.balancers_to_prove(&self.rollback.spec.waivers).filter(is_due).collect()
    }
}

pub type Planned = Result<Option<Step>, Failure>;
