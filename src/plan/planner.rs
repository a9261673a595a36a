use std::collections::BTreeSet;

use crate::flags::{self, CCM_LOCK, CLOUD_ROUTES, CONTROLLERS, Flags};
use crate::model::{Change, Controller, FlagEdit, Gate, HostRef, Node, Snapshot, Stage, StepName, Waiver};
use crate::provider::{self, Design, Switchover};

/// What the steps share, and the two things that one step leaves changed for the next.
pub struct Planner<'a> {
    pub snapshot: &'a Snapshot,
    pub design: Design<'a>,
    pub switchover: &'static dyn Switchover,
    /// The Nodes to migrate, workers first.
    pub nodes: Vec<&'a Node>,
    pub free_to_go: Vec<String>,
    pub ccm_args: Vec<String>,
    pub kubeadm_config: Option<String>,
}

/// The CCM gains controllers.
pub struct Gain {
    pub controllers: BTreeSet<Controller>,
    pub stage: Stage,
    pub undo: Stage,
}

impl<'a> Planner<'a> {
    pub fn new(design: Design<'a>, switchover: &'static dyn Switchover, waivers: &[Waiver]) -> Self {
        let snapshot = design.snapshot;
        let (free, mut nodes): (Vec<_>, Vec<_>) =
            snapshot.nodes.items().iter().partition(|node| snapshot.is_free_to_go(node, waivers));
        nodes.sort_by_cached_key(|node| snapshot.is_control_plane(node));
        Self {
            snapshot,
            switchover,
            nodes,
            free_to_go: free.iter().map(|node| node.name.clone()).collect(),
            ccm_args: snapshot.ccm().map_or_else(|| design.args(StepName::StartCcm), |ccm| ccm.args.clone()),
            kubeadm_config: snapshot.kubeadm_config.value().cloned(),
            design,
        }
    }

    pub fn host(&self, node: &str) -> HostRef {
        self.snapshot
            .node(node)
            .map_or_else(|| HostRef { name: node.into(), address: node.into() }, |node| self.snapshot.host_ref(node))
    }

    pub fn id_pattern(&self) -> String {
        self.design.provider.id_pattern().into()
    }

    /// Pod readiness proves little: standbys are ready too, and so is a CCM whose controllers failed to start.
    pub fn ccm_works(&self) -> Vec<Gate> {
        let flags = Flags::of(&self.ccm_args);
        vec![
            Gate::CcmRunning {
                workload: self.design.workload(),
                controllers: flags.ccm_controllers().into_iter().collect(),
            },
            Gate::LeaseRenewing { lease: flags.lease(CCM_LOCK) },
        ]
    }

    pub fn ccm_released(&self, controllers: &BTreeSet<Controller>) -> Gate {
        // ccmctl's own CCM runs on the control plane. Another's could be anywhere.
        let is_anywhere = self.snapshot.ccm().is_some_and(|ccm| !ccm.managed);
        let nodes = self.nodes.iter().filter(|node| is_anywhere || self.snapshot.is_control_plane(node));
        Gate::CcmReleased {
            cloud: self.design.provider.name().into(),
            hosts: nodes.map(|node| self.snapshot.host_ref(node)).collect(),
            controllers: controllers.iter().copied().collect(),
        }
    }

    /// Gives the CCM those of `wanted` that it lacks and that the cluster needs. Other entries of its
    /// `--controllers` are kept.
    pub fn gain(&mut self, wanted: &[Controller]) -> Option<Gain> {
        let (before, flags) = (self.ccm_args.clone(), Flags::of(&self.ccm_args));
        let missing = &self.design.controllers_after(StepName::Finish) - &flags.ccm_controllers();
        let controllers: BTreeSet<_> =
            wanted.iter().copied().filter(|controller| missing.contains(controller)).collect();
        if controllers.is_empty() {
            return None;
        }
        let mut edits = Vec::new();
        if flags.has(CONTROLLERS) {
            let is_gained = |item: &str| {
                controllers
                    .iter()
                    .any(|gained| [gained.name(), gained.long_name()].contains(&item.trim_start_matches('-')))
            };
            let kept = flags.list(CONTROLLERS).into_iter().filter(|item| !is_gained(item));
            edits.push(FlagEdit::set(
                CONTROLLERS,
                &kept.chain(controllers.iter().map(|gained| gained.name())).collect::<Vec<_>>().join(","),
            ));
        }
        if controllers.contains(&Controller::Route) {
            let cidr =
                self.design.inherited_flags().get("cluster-cidr").map(|cidr| FlagEdit::set("cluster-cidr", cidr));
            let needed = [FlagEdit::set(CLOUD_ROUTES, "true")].into_iter().chain(cidr);
            edits.extend(needed.filter(|edit| flags::edited(&before, std::slice::from_ref(edit)) != before));
        }
        let reverse = |edit: &FlagEdit| match flags.list(edit.name()).join(",") {
            old if old.is_empty() => FlagEdit::remove(edit.name()),
            old => FlagEdit::set(edit.name(), &old),
        };
        let reversed: Vec<_> = edits.iter().map(reverse).collect();
        let (workload, after) = (self.design.workload(), flags::edited(&before, &edits));
        let container = self.snapshot.ccm().map_or(provider::CONTAINER, |ccm| &ccm.container).to_string();
        let restored = flags::edited(&after, &reversed);
        let undo = Change::EditArgs {
            workload: workload.clone(),
            container: container.clone(),
            edits: reversed,
            before: after.clone(),
            after: restored,
        };
        let undo = Stage::new([undo], self.ccm_works().into_iter().take(1).chain([self.ccm_released(&controllers)]));
        self.ccm_args = after.clone();
        let stage = Stage::new([Change::EditArgs { workload, container, edits, before, after }], self.ccm_works());
        Some(Gain { controllers, stage, undo })
    }

    /// Every start of the service controller ensures every balancer.
    pub fn balancers_ensured(&self) -> Option<Gate> {
        let balancers = self.snapshot.load_balancers.items().iter();
        let services: Vec<_> =
            balancers.filter(|balancer| self.switchover.manages(balancer) && balancer.is_healthy()).cloned().collect();
        (!services.is_empty()).then_some(Gate::LoadBalancersEnsured { services })
    }
}
