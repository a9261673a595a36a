use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use tokio::time::Instant;

use super::{Unmet, Verdict, WaitState, expect, insist};
use crate::cluster::{self, Cluster, Query, api, objects};
use crate::execute::context::Context;
use crate::flags::{self, Flags};
use crate::host::{Hosts, StoredBackup};
use crate::model::{
    API_BALANCER_DELAY, Component, ControlPlanePod, EditPhase, HostFile, HostRef, Kind, Process, SYSTEM_NAMESPACE,
};
use crate::syntax::yaml;

/// Longer than the 15 s for which an API server that is gone stays in its Endpoints.
const STEADY: Duration = Duration::from_secs(20);
/// A component serves its health endpoint before it has met all that could make it exit.
const HEALTHY_FOR: Duration = Duration::from_secs(3);

/// Far more than this machine's clock and a host's differ, and than an API server takes to become ready.
const CLOCK_SKEW: Duration = Duration::from_secs(600);

async fn pods_of(cluster: &dyn Cluster, component: Component) -> cluster::Result<Vec<(ControlPlanePod, Value)>> {
    let trim = |pod: &Value| {
        Ok(objects::control_plane_pod(pod)?
            .filter(|found| found.component == component)
            .map(|found| (found, pod.clone())))
    };
    cluster.collect(&Query::all(Kind::Pod).within(Some(SYSTEM_NAMESPACE)), trim).await
}

async fn processes_of(hosts: &dyn Hosts, host: &HostRef, component: Component) -> Result<Vec<Process>, Unmet> {
    Ok(hosts.processes(host).await?.into_iter().filter(|process| process.program == component.program()).collect())
}

/// One that has passed by its health endpoint is asked there again. A balancer in front of the API servers may
/// not have it back yet, so another must be ready by its probe.
pub async fn component_ready(context: &Context<'_>, component: Component, nodes: &[String]) -> Verdict {
    let pods = pods_of(context.cluster, component).await?;
    let is_ready = |node: &String| pods.iter().any(|(pod, _)| pod.node == *node && pod.ready);
    let may_ask = component != Component::ApiServer || nodes.iter().any(is_ready);
    for node in nodes.iter().filter(|node| !is_ready(node)) {
        let known = context
            .scope
            .state
            .healthy
            .borrow()
            .get(node)
            .filter(|_| may_ask && context.operation.changes().next().is_some())
            .cloned();
        let is_healthy = match known {
            Some((host, url)) => context.hosts.is_healthy(&host, &url).await?,
            None => false,
        };
        expect(is_healthy, || format!("{component} on {node} is not ready"))?;
    }
    Ok(())
}

/// Nothing can ask the balancer which servers it uses, and an earlier run may have restarted one just now.
pub async fn api_servers_in_rotation(context: &Context<'_>, nodes: &[String], wait: &mut WaitState) -> Verdict {
    let delay = context.executor.limits.api_balancer_delay.unwrap_or(API_BALANCER_DELAY);
    let (pods, mut containers) = (pods_of(context.cluster, Component::ApiServer).await?, Vec::new());
    let mut are_old = !nodes.is_empty();
    for (pod, object) in pods.iter().filter(|(pod, _)| nodes.contains(&pod.node)) {
        let state = objects::container_state(object, &pod.container).inspect_err(|_| wait.containers = None);
        containers.push(state.map_err(|state| Unmet::NotYet(format!("the API server on {} {state}", pod.node)))?);
        are_old &= api::read::<api::Pod>(object).status.container_statuses.into_iter().all(|status| {
            let started = status.state.running.and_then(|running| running.started_at);
            started.is_some_and(|started| started < Timestamp::now() - (delay + CLOCK_SKEW))
        });
    }
    expect(containers.len() == nodes.len(), || "an API server has no pod".into())?;
    let earlier = wait.containers.take().filter(|(seen, _)| *seen == containers);
    let (_, since) = wait.containers.insert(earlier.unwrap_or((containers, Instant::now())));
    // A server that restarts again and again must not keep the gate open for ever.
    if wait.started.elapsed() <= delay * 2 {
        wait.progressed = Instant::now();
    }
    expect(are_old || since.elapsed() >= delay, || format!("they are ready, and get {} s for that", delay.as_secs()))
}

/// The old mirror pod goes on showing Ready for seconds after its manifest has changed. So the host says
/// which container runs the new flags, and the API server must call that very container ready.
pub async fn static_pod_running(
    context: &Context<'_>,
    host: &HostRef,
    component: Component,
    args: &[String],
    health: Option<&str>,
    wait: &mut WaitState,
) -> Verdict {
    let wanted = Flags::of(args);
    let processes = processes_of(context.hosts, host, component).await?;
    let differences: Vec<_> =
        processes.iter().flat_map(|process| Flags::of(&process.args).differences(&wanted)).collect();
    expect(differences.is_empty(), || format!("a process still differs in {}", differences.join(", ")))?;
    let [process] = processes.as_slice() else {
        return Err(Unmet::NotYet(format!("{} processes of it run", processes.len())));
    };

    if let Some(url) = health {
        if !context.hosts.is_healthy(host, url).await? {
            wait.process = None;
        } else if wait.age_of(process.id) >= HEALTHY_FOR {
            context.scope.state.healthy.borrow_mut().insert(host.name.clone(), (host.clone(), url.into()));
            return Ok(());
        }
    }
    let pods = pods_of(context.cluster, component).await?;
    let mirror =
        pods.iter().find(|(pod, _)| pod.node == host.name && Flags::of(&pod.args).differences(&wanted).is_empty());
    let (mirror, object) = mirror.ok_or_else(|| Unmet::NotYet("its mirror pod does not show the new flags".into()))?;
    let ready = objects::container_state(object, &mirror.container)
        .map_err(|state| Unmet::NotYet(format!("its container {state}")))?;
    expect(process.container_id.as_ref() == Some(&ready), || "its mirror pod still shows another container".into())
}

/// Nothing probes a unit. A component that cannot work exits, and systemd starts it again under another ID.
pub async fn service_running(
    cluster: &dyn Cluster,
    hosts: &dyn Hosts,
    host: &HostRef,
    component: Component,
    args: &[String],
    wait: &mut WaitState,
) -> Verdict {
    let processes = processes_of(hosts, host, component).await?;
    let [process] = processes.as_slice() else {
        return Err(Unmet::NotYet(format!("{} processes of it run", processes.len())));
    };
    let flags = Flags::of(&process.args);
    let differences = flags.differences(&Flags::of(args));
    expect(differences.is_empty(), || format!("it differs in {}", differences.join(", ")))?;
    expect(wait.age_of(process.id) >= STEADY, || "it has only just started".into())?;
    if component != Component::ApiServer {
        return Ok(());
    }
    let listed = cluster.api_addresses().await?;
    let own = flags.get("advertise-address").filter(|_| flags.get("endpoint-reconciler-type") != Some("none"));
    expect(own.is_none_or(|own| listed.iter().any(|address| address == own)), || {
        "it is not in the kubernetes Endpoints".into()
    })
}

pub async fn controller_managers_in_tree(cluster: &dyn Cluster) -> Verdict {
    pods_of(cluster, Component::ControllerManager).await?.iter().try_for_each(|(pod, _)| {
        expect(Flags::of(&pod.args).is_in_tree(), || format!("the pod on {} is not", pod.node))
    })
}

pub async fn no_in_tree_controller_manager(
    cluster: &dyn Cluster,
    hosts: &dyn Hosts,
    manifests: &[HostFile],
    other_hosts: &[HostRef],
    allows_leader_migration: bool,
) -> Verdict {
    let component = Component::ControllerManager;
    let is_rival = |args: &[String]| {
        Flags::of(args).is_in_tree() && !(allows_leader_migration && Flags::of(args).has_leader_migration())
    };
    for (pod, _) in pods_of(cluster, component).await? {
        expect(!is_rival(&pod.args), || format!("the pod on {} is in-tree", pod.node))?;
    }
    for host in manifests.iter().map(|manifest| &manifest.host).chain(other_hosts) {
        let is_in_tree = processes_of(hosts, host, component).await?.iter().any(|process| is_rival(&process.args));
        expect(!is_in_tree, || format!("a process on {} is in-tree", host.name))?;
        let backups = hosts.backups(host).await?;
        // Reverting the switch itself gives a host one that has leader migration on again.
        let is_switch = |backup: &StoredBackup| EditPhase::of_label(&backup.migration).1 == EditPhase::Provider;
        let is_armed = backups.iter().any(|backup| {
            backup.armed && backup.component == component && !(allows_leader_migration && is_switch(backup))
        });
        insist(!is_armed, || format!("the edit on {} is not confirmed, so its timer could revert it", host.name))?;
    }
    for host in other_hosts {
        let machine = hosts.machine(host).await?;
        if let unit @ [first, ..] = machine.unit(component) {
            let args = flags::service::args_on_disk(component, unit, &hosts.unit_files(host, unit).await?)?;
            insist(!is_rival(&args), || format!("{first} on {} is in-tree", host.name))?;
        }
    }
    for HostFile { host, path } in manifests {
        let manifest = hosts
            .read_text(host, path)
            .await?
            .ok_or_else(|| Unmet::Broken(format!("{path} is gone from {}", host.name)))?;
        let spec = &yaml::document(&manifest)?["spec"];
        for container in objects::items(&spec["containers"]) {
            let args = flags::pod::args(spec, &objects::text(&container["name"]))?;
            insist(!is_rival(&args), || format!("{path} on {} is in-tree", host.name))?;
        }
    }
    Ok(())
}
