//! Changes that only spare a wait. Whatever comes of them, the gates that follow are the same, so none can fail.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::json;
use tokio::time::{sleep, timeout};

use super::objects::patch_as_of;
use crate::cluster::{Cluster, api, objects};
use crate::execute::POLL;
use crate::execute::ccm_pods::{is_ccm, pods_of_workload};
use crate::execute::context::{ChangeError, Context, Holder};
use crate::flags::{Flags, leader_migration};
use crate::host::Hosts;
use crate::model::{Change, Component, HostRef, Kind, ObjectRef, Process};

/// After this there is nothing left to gain.
const PATIENCE: Duration = Duration::from_secs(25);
/// An API server may need all 30 s of its pod's grace period to exit.
const PROMPT_PATIENCE: Duration = Duration::from_secs(40);
const PROMPT: &str = "ccmctl/prompt";

/// How long a change can put off the gate that finds a failure.
pub fn longest_delay(change: &Change) -> Duration {
    match change {
        Change::ReleaseLease { .. } | Change::ReplacePods { .. } => PATIENCE,
        Change::PromptKubelet { .. } => PROMPT_PATIENCE,
        _ => Duration::ZERO,
    }
}

/// Tries until it works, or until it no longer matters.
async fn for_a_while(
    patience: Duration,
    attempt: impl AsyncFn() -> Result<bool, ChangeError>,
) -> Result<(), ChangeError> {
    let attempts = async {
        while matches!(attempt().await, Ok(false) | Err(ChangeError::Transient(_))) {
            sleep(POLL / 2).await;
        }
    };
    _ = timeout(patience, attempts).await;
    Ok(())
}

/// The Lease is read first, so its holder cannot have started after the processes were listed.
pub async fn holder(
    cluster: &dyn Cluster,
    hosts: &dyn Hosts,
    lease: &ObjectRef,
    targets: &BTreeMap<String, HostRef>,
    cloud: Option<&str>,
) -> Option<Holder> {
    let spec = cluster.lease(lease).await.ok()??;
    let (host, identity) = (targets.get(spec.holder_host()?)?.clone(), spec.holder_identity);
    // Either may hold the Lease of leader migration, and its identity does not say which. Their own Leases do.
    if *lease == leader_migration::lease()
        && cluster.lease(&Kind::Lease.in_system(Component::ControllerManager.program())).await.ok()??.holder_identity
            != identity
    {
        return None;
    }
    let is_one = |process: &&Process| {
        cloud.map_or(process.program == Component::ControllerManager.program(), |cloud| is_ccm(process, cloud))
    };
    let processes: BTreeSet<_> =
        hosts.processes(&host).await.ok()?.iter().filter(is_one).map(|process| process.id).collect();
    // A holder that does not show there is not known to be gone either.
    (!processes.is_empty()).then_some(Holder { identity, host, processes })
}

pub async fn release_lease(context: &Context<'_>, lease: &ObjectRef) -> Result<(), ChangeError> {
    let holder =
        context.state.borrow().holders.get(lease).cloned().filter(|_| !context.state.borrow().found_edit_in_place);
    let Some(Holder { identity, host, processes }) = holder else { return Ok(()) };
    for_a_while(PATIENCE, async || {
        if context.hosts.processes(&host).await?.iter().any(|process| processes.contains(&process.id)) {
            return Ok(false);
        }
        let live = context.cluster.require(lease).await?;
        if live["spec"]["holderIdentity"] == identity {
            patch_as_of(context.cluster, lease, &live, json!({"spec": {"holderIdentity": ""}})).await?;
        }
        Ok(true)
    })
    .await
}

/// A kubelet that finds the old pod still there puts the new one off for 10 to 15 s, or until it hears of a change
/// to the mirror pod. Once the old process has exited, it has read the manifest, so the change wakes the new pod.
pub async fn prompt_kubelet(
    cluster: &dyn Cluster,
    hosts: &dyn Hosts,
    host: &HostRef,
    component: Component,
    mirror: &ObjectRef,
    args: &[String],
) -> Result<(), ChangeError> {
    let is_new = |found: &[String]| Flags::of(found).differences(&Flags::of(args)).is_empty();
    for_a_while(PROMPT_PATIENCE, async || {
        let processes = hosts.processes(host).await?;
        if let Some(process) = processes.iter().find(|process| process.program == component.program()) {
            return Ok(is_new(&process.args));
        }
        let live = cluster.require(mirror).await?;
        if objects::control_plane_pod(&live)?.is_none_or(|pod| is_new(&pod.args)) {
            return Ok(true);
        }
        // The kubelet may still be clearing up after the old pod, so once is not enough.
        let annotations = json!({PROMPT: live["metadata"]["resourceVersion"]});
        patch_as_of(cluster, mirror, &live, json!({"metadata": {"annotations": annotations}})).await?;
        Ok(false)
    })
    .await
}

/// Not before the workload's controller has seen the change, or it would make the old pods again.
pub async fn replace_pods(cluster: &dyn Cluster, workload: &ObjectRef) -> Result<(), ChangeError> {
    for_a_while(PATIENCE, async || {
        let live = cluster.require(workload).await?;
        if !api::read::<api::Workload>(&live).is_observed() {
            return Ok(false);
        }
        let wanted = objects::ccm(workload.kind, &live)?.map(|ccm| ccm.args);
        for pod in pods_of_workload(cluster, &live).await? {
            if objects::ccm(Kind::Pod, &pod)?.map(|ccm| ccm.args) != wanted {
                cluster.delete(&ObjectRef::of(Kind::Pod, &pod)).await?;
            }
        }
        Ok(true)
    })
    .await
}
