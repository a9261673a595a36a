//! Control-plane components that no pod shows: systemd units, on Nodes or on other hosts, and RKE1's containers.

use std::collections::BTreeMap;

use crate::cluster::Cluster;
use crate::flags;
use crate::host::{HostError, Hosts};
use crate::model::{Component, ControlPlanePod, Fact, Host, HostRef, Snapshot};

/// With the real values of its variables.
pub type Found = (ControlPlanePod, BTreeMap<String, String>);

/// A unit that is stopped counts too: it could be started, and win the election, at any time.
pub async fn on_host(
    hosts: &dyn Hosts,
    target: &HostRef,
    snapshot: &Snapshot,
    is_named: bool,
    host: &mut Host,
) -> Result<Vec<Found>, HostError> {
    let has_no_pod = |component: &Component| {
        !host.static_pods.contains_key(component.program())
            && snapshot.control_plane(*component).all(|pod| pod.node != target.name)
    };
    let mut components: Vec<_> = Component::WITH_SCHEDULER.into_iter().filter(has_no_pod).collect();
    components.retain(|component| is_named || host.machine.services.contains_key(component));
    let processes = if components.is_empty() { Vec::new() } else { hosts.processes(target).await? };
    let mut found = Vec::new();
    for component in components {
        let process = processes.iter().find(|process| process.program == component.program());
        let unit = host.machine.unit(component).to_vec();
        host.files.extend(hosts.unit_files(target, &unit).await?);
        let (args, env) = match process {
            Some(process) if component == Component::ControllerManager => {
                (process.args.clone(), hosts.environment(target, process.id).await?)
            }
            Some(process) => (process.args.clone(), BTreeMap::new()),
            None if unit.is_empty() => continue,
            None => (flags::service::args_on_disk(component, &unit, &host.files).unwrap_or_default(), BTreeMap::new()),
        };
        let service = ControlPlanePod {
            component,
            name: format!("{component}.service"),
            node: target.name.clone(),
            container: component.program().into(),
            image: String::new(),
            args,
            shell_wrapped: false,
            is_static: false,
            is_service: !unit.is_empty(),
            ready: process.is_some(),
            host_ip: snapshot.node(&target.name).and_then(|node| node.internal_ip()).map(String::from),
            env: env.keys().cloned().collect(),
            env_files: Default::default(),
            mounts: Vec::new(),
        };
        found.push((service, env));
    }
    Ok(found)
}

/// Nothing lists the hosts of kube-controller-manager, but its leader at least must be among those seen.
pub async fn check_leader(snapshot: &mut Snapshot, cluster: &dyn Cluster) {
    let (snapshot, component) = (snapshot, Component::ControllerManager);
    let Some(service) = snapshot.control_plane(component).find(|pod| pod.is_service) else { return };
    let lock =
        cluster.leader_lock(&flags::Flags::of(&service.args).lease(component.program())).await.unwrap_or_default();
    let Some(leader) = lock.holder_host() else {
        return;
    };
    if !snapshot.hosts.values().any(|host| host.value().is_none_or(|host| host.machine.hostname == leader)) {
        let reason =
            "it leads kube-controller-manager, and is not a Node; name every such host with --control-plane-host";
        snapshot.hosts.insert(leader.into(), Fact::unknown(reason));
    }
}
