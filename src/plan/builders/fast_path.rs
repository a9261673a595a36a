//! Changes that only spare a wait. Undos and rollbacks do without them.

use std::collections::BTreeMap;

use crate::flags::{self, CCM_LOCK, Flags, leader_migration};
use crate::model::{Change, ControlPlanePod, HostRef, Kind, Operation, Snapshot, Stage};
use crate::plan::planner::Planner;
use crate::release::{LEASE_LOCKS, STATIC_PODS_QUEUE};

/// What a step may do to have a control-plane component back sooner.
#[derive(Clone, Copy, Default)]
pub struct FastPath {
    pub releases_leases: bool,
    pub prompts_kubelet: bool,
    /// The component's health endpoint counts, long before the kubelet probes it.
    pub asks_health: bool,
}

impl FastPath {
    /// They follow the edit that gives the component these arguments.
    pub fn changes(self, planner: &Planner, pod: &ControlPlanePod, args: &[String]) -> Vec<Change> {
        let (host, component, flags) = (planner.host(&pod.node), pod.component, Flags::of(args));
        let mut changes = Vec::new();
        let nodes = planner.snapshot.control_plane(component).map(|pod| pod.node.as_str());
        if let Some(mut hosts) = contenders(planner, &flags, nodes).filter(|_| self.releases_leases) {
            hosts.retain(|_, other| *other == host);
            let shared = (planner.has_leader_migration && !flags.has_leader_migration()).then(leader_migration::lease);
            let leases = [flags.lease(component.program())].into_iter().chain(shared);
            changes.extend(leases.map(|lease| Change::ReleaseLease { lease, hosts: hosts.clone(), cloud: None }));
        }
        if self.prompts_kubelet && !pod.is_service && planner.ccm_spec.minor >= STATIC_PODS_QUEUE {
            let mirror = Kind::Pod.in_system(&pod.name);
            changes.push(Change::PromptKubelet { host, component, mirror, args: args.into() });
        }
        changes
    }

    pub fn health_url(self, snapshot: &Snapshot, pod: &ControlPlanePod) -> Option<String> {
        let manifest = snapshot.host(&pod.node)?.files.get(snapshot.manifest_path(pod)?)?.value()?;
        flags::pod::health_url(manifest, &pod.container).filter(|_| self.asks_health && !pod.is_service)
    }
}

/// No gate is lost: each kube-controller-manager must still pass its probe before the handover counts as done.
pub fn await_probes(planner: &mut Planner) -> Option<Operation> {
    let gates = std::mem::take(&mut planner.unprobed);
    (!gates.is_empty()).then(|| Operation::new("every kube-controller-manager", [Stage::new([], gates)]))
}

/// Only for ccmctl's own CCM, of which it knows where it runs.
pub fn replace_ccm(planner: &Planner, args: &[String]) -> Vec<Change> {
    let (flags, cloud) = (Flags::of(args), Some(planner.ccm_spec.cloud().into()));
    let hosts = contenders(planner, &flags, planner.ccm_spec.nodes().into_iter().map(|node| node.name.as_str()));
    let release = hosts.map(|hosts| Change::ReleaseLease { lease: flags.lease(CCM_LOCK), hosts, cloud });
    [Change::ReplacePods { workload: planner.ccm_spec.workload() }].into_iter().chain(release).collect()
}

/// By host name. None unless those tell all hosts apart, and the lock is a Lease alone.
fn contenders<'a>(
    planner: &Planner,
    flags: &Flags,
    nodes: impl Iterator<Item = &'a str>,
) -> Option<BTreeMap<String, HostRef>> {
    let is_lease = planner.ccm_spec.minor >= LEASE_LOCKS
        && flags.get("leader-elect-resource-lock").is_none_or(|lock| lock == "leases");
    let hosts: Vec<_> = nodes
        .map(|node| Some((planner.snapshot.host(node)?.machine.hostname.clone(), planner.host(node))))
        .collect::<Option<_>>()?;
    Some(BTreeMap::from_iter(hosts.clone())).filter(|named| is_lease && named.len() == hosts.len())
}
