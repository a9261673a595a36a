//! What makes a migration's steps quicker, once they are planned. Undos and rollbacks take the slow, plain way.

use std::collections::BTreeMap;

use super::planner::Planner;
use crate::flags::{self, CCM_LOCK, Flags, turns};
use crate::model::{Change, Component, Gate, HostRef, Kind, Stage, Step, StepName, Unit};
use crate::release::{LEASE_LOCKS, STATIC_PODS_QUEUE};

pub fn add(planner: &Planner, steps: &mut [Step]) {
    for step in steps.iter_mut() {
        match step.name {
            StepName::ControllerManager | StepName::Handover | StepName::Lifecycle => {
                for unit in &mut step.units {
                    release_managers_lease(planner, unit);
                    prompt_kubelet(planner, unit);
                    // The run ends at the operator's task, and the next would refuse a pod that is not yet probed.
                    if !planner.is_ccm_delegated() {
                        ask_health(planner, unit);
                    }
                    replace_ccm(planner, unit);
                }
            }
            StepName::Apiserver if planner.snapshot.control_plane(Component::ApiServer).count() > 2 => {
                step.units.iter_mut().for_each(|unit| prompt_kubelet(planner, unit));
                // The last waits for its probe, by when the others have had theirs.
                let servers = step
                    .units
                    .iter_mut()
                    .filter(|unit| unit.gates().any(|gate| matches!(gate, Gate::StaticPodRunning { .. })));
                servers.rev().skip(1).for_each(|unit| ask_health(planner, unit));
            }
            _ => {}
        }
    }
    await_probes(steps);
}

fn ask_health(planner: &Planner, unit: &mut Unit) {
    for gate in unit.stages.iter_mut().flat_map(|stage| &mut stage.gates) {
        if let Gate::StaticPodRunning { host, component, health, .. } = gate {
            *health = planner.snapshot.control_plane(*component).find(|pod| pod.node == host.name).and_then(|pod| {
                let manifest =
                    planner.snapshot.host(&pod.node)?.files.get(planner.snapshot.manifest_path(pod)?)?.value()?;
                flags::pod::health_url(manifest, &pod.container)
            });
        }
    }
}

fn prompt_kubelet(planner: &Planner, unit: &mut Unit) {
    let is_due = |stage: &&mut Stage| !stage.changes.is_empty() && planner.design.minor >= STATIC_PODS_QUEUE;
    if let Some(Stage { changes, gates }) = unit.stages.first_mut().filter(is_due)
        && let Some(Gate::StaticPodRunning { host, component, args, .. }) = gates.first().cloned()
        && let Some(pod) = planner.snapshot.control_plane(component).find(|pod| pod.node == host.name)
    {
        changes.push(Change::PromptKubelet { host, component, mirror: Kind::Pod.in_system(&pod.name), args });
    }
}

/// No gate is lost: each kube-controller-manager must still pass its probe before the handover counts as done.
fn await_probes(steps: &mut [Step]) {
    let unprobed = |gate: &Gate| match gate {
        Gate::StaticPodRunning { host, component: component @ Component::ControllerManager, args, health: Some(_) }
            if !Flags::of(args).takes_turns() =>
        {
            Some(Gate::StaticPodRunning { host: host.clone(), component: *component, args: args.clone(), health: None })
        }
        _ => None,
    };
    let gates: Vec<_> = steps.iter().flat_map(Step::gates).filter_map(unprobed).collect();
    if let Some(last) = steps.iter_mut().rfind(|step| step.name.is_in_handover()).filter(|_| !gates.is_empty()) {
        last.units.push(Unit {
            target: "every kube-controller-manager".into(),
            stages: vec![Stage::new([], gates)],
            ..Unit::default()
        });
    }
}

/// By host name. None unless those tell all hosts apart, and the lock is a Lease alone.
fn contenders<'a>(
    planner: &Planner,
    flags: &Flags,
    nodes: impl Iterator<Item = &'a str>,
) -> Option<BTreeMap<String, HostRef>> {
    let is_lease = planner.design.minor >= LEASE_LOCKS
        && flags.get("leader-elect-resource-lock").is_none_or(|lock| lock == "leases");
    let hosts: Vec<_> = nodes
        .map(|node| Some((planner.snapshot.host(node)?.machine.hostname.clone(), planner.host(node))))
        .collect::<Option<_>>()?;
    Some(BTreeMap::from_iter(hosts.clone())).filter(|named| is_lease && named.len() == hosts.len())
}

fn release_managers_lease(planner: &Planner, unit: &mut Unit) {
    let component = Component::ControllerManager;
    let Some(Stage { changes, gates }) = unit.stages.first_mut().filter(|stage| !stage.changes.is_empty()) else {
        return;
    };
    let Some(Gate::StaticPodRunning { host, args, .. } | Gate::ServiceRunning { host, args, .. }) = gates.first()
    else {
        return;
    };
    let (flags, nodes) = (Flags::of(args), planner.snapshot.control_plane(component).map(|pod| pod.node.as_str()));
    if let Some(mut hosts) = contenders(planner, &flags, nodes) {
        hosts.retain(|_, other| other == host);
        let leases = [flags.lease(component.program())]
            .into_iter()
            .chain((planner.takes_turns && !flags.takes_turns()).then(turns::lease));
        changes.extend(leases.map(|lease| Change::ReleaseLease { lease, hosts: hosts.clone(), cloud: None }));
    }
}

/// Only ccmctl's own CCM, of which it knows where it runs.
fn replace_ccm(planner: &Planner, unit: &mut Unit) {
    let Some(stage) = unit.stages.first_mut().filter(|_| planner.snapshot.ccm().is_none_or(|ccm| ccm.managed)) else {
        return;
    };
    let Some(Change::EditArgs { workload, after, .. }) = stage.changes.last().cloned() else { return };
    let (flags, cloud) = (Flags::of(&after), Some(planner.design.cloud().into()));
    stage.changes.push(Change::ReplacePods { workload });
    let hosts = contenders(planner, &flags, planner.design.nodes().into_iter().map(|node| node.name.as_str()));
    stage.changes.extend(hosts.map(|hosts| Change::ReleaseLease { lease: flags.lease(CCM_LOCK), hosts, cloud }));
}
