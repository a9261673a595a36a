use std::time::Duration;

use jiff::Timestamp;

use super::pods::{kubelet_knows, lasting_pods};
use super::{Unmet, Verdict, expect, insist, nodes};
use crate::cluster::{Cluster, api, objects};
use crate::execute::context::Context;
use crate::flags::{self, Flags};
use crate::host::{HostError, Hosts};
use crate::model::{Component, FlagEdit, HostRef, Kind};

const POD_LIST_DELAY: Duration = Duration::from_secs(5);

/// The last check before a restart that no undo could make good.
pub async fn kubelet_configured(hosts: &dyn Hosts, host: &HostRef, args: &[String]) -> Verdict {
    let machine = hosts.machine(host).await?;
    insist(!machine.needs_daemon_reload, || "systemd has not read the unit files since they changed".into())?;
    let files = hosts.unit_files(host, &machine.kubelet_unit).await?;
    let on_disk = flags::service::args_on_disk(Component::Kubelet, &machine.kubelet_unit, &files)?;
    let flags = Flags::of(&on_disk);
    let name = flags.external_node_name(Some(&machine.hostname)).unwrap_or_default();
    insist(flags.is_in_tree() || name == host.name, || format!("the kubelet would call itself {name}"))?;
    let differences = flags.differences(&Flags::of(args));
    insist(differences.is_empty(), || format!("they differ in {}", differences.join(", ")))
}

/// A Node goes on showing Ready for 40 s after its kubelet is lost. Both times here are from the host's clock.
pub async fn kubelet_running(context: &Context<'_>, host: &HostRef, args: &[String]) -> Verdict {
    let restarted = context.state.borrow().restarted.ok_or_else(|| Unmet::Broken("it was not restarted".into()))?;
    let processes = context.hosts.processes(host).await?;
    let kubelet =
        processes.iter().find(|process| process.is_kubelet()).ok_or_else(|| Unmet::NotYet("no kubelet runs".into()))?;
    let differences = Flags::of(&kubelet.args).differences(&Flags::of(args));
    expect(differences.is_empty(), || format!("it differs in {}", differences.join(", ")))?;

    let cluster = context.cluster;
    let lease = cluster.require(&Kind::Lease.within("kube-node-lease", &host.name)).await?;
    let renewed = api::read::<api::Lease>(&lease).spec.renew_time.parse::<Timestamp>();
    expect(renewed.is_ok_and(|renewed| renewed > restarted), || "it has not renewed its Lease".into())?;
    let node = cluster.require(&Kind::Node.named(&host.name)).await?;
    let is_fresh = objects::heartbeat(&node).is_some_and(|heartbeat| heartbeat.as_second() >= restarted.as_second());
    expect(is_fresh && objects::node(&node)?.ready, || "it has not reported Ready".into())?;
    match processes.iter().any(|process| Component::WITH_SCHEDULER.iter().any(|one| one.program() == process.program)) {
        true => kubelet_has_its_list(context.cluster, host).await,
        false => Ok(()),
    }
}

/// A kubelet reports Ready up to a second before the API server has sent it its pods. If a manifest changes in
/// that time it does not stop the old static pod, and 1.22 never does later.
async fn kubelet_has_its_list(cluster: &dyn Cluster, host: &HostRef) -> Verdict {
    let pods: Vec<_> = lasting_pods(cluster, &host.name).await?.into_iter().filter(|pod| !pod.is_static).collect();
    if !kubelet_knows(cluster, host, &pods).await? {
        tokio::time::sleep(POD_LIST_DELAY).await;
    }
    Ok(())
}

pub async fn kubelet_reports(cluster: &dyn Cluster, node: &str, edits: &[FlagEdit]) -> Verdict {
    let answer = cluster.read_kubelet(node, "debug/pprof/cmdline").await?;
    let args = objects::kubelet_args(&answer).ok_or_else(|| Unmet::NotYet("its answer could not be read".into()))?;
    let missing = flags::effective(&args, edits.iter().cloned());
    missing.first().map_or(Ok(()), |edit| Err(Unmet::NotYet(format!("you have yet to {edit}"))))
}

pub async fn new_kubelets_in_tree(cluster: &dyn Cluster, known: &[String]) -> Verdict {
    for node in nodes::nodes(cluster).await?.iter().filter(|node| known.binary_search(&node.name).is_err()) {
        let answer = cluster.read_kubelet(&node.name, "debug/pprof/cmdline").await.unwrap_or_default();
        let is_in_tree = objects::kubelet_args(&answer).is_some_and(|args| Flags::of(&args).is_in_tree());
        expect(is_in_tree, || format!("{} has joined, and its kubelet is not seen to be in-tree", node.name))?;
    }
    Ok(())
}

pub async fn plugin_answers(hosts: &dyn Hosts, host: &HostRef, command: &[String], request: &str) -> Verdict {
    match hosts.try_plugin(host, command, request).await {
        Err(HostError::Failed(cause)) => Err(Unmet::Broken(cause)),
        result => Ok(result?),
    }
}
