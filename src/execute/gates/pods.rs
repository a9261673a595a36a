//! The pods of a Node whose kubelet restarts.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use super::{Unmet, Verdict, expect, insist, nodes};
use crate::cluster::objects::{LastingPod, NodeAffinity, is_of_admission, items, lasting};
use crate::cluster::{self, Cluster, Query, api};
use crate::execute::context::{ChangeError, Context, NotedPod};
use crate::model::{HostRef, Kind, ObjectRef};

async fn pods_on<T>(cluster: &dyn Cluster, node: &str, trim: impl Fn(&Value) -> Option<T>) -> cluster::Result<Vec<T>> {
    cluster.collect(&Query::pods_on(node), |pod| Ok(trim(pod))).await
}

pub async fn lasting_pods(cluster: &dyn Cluster, node: &str) -> cluster::Result<Vec<LastingPod>> {
    pods_on(cluster, node, lasting).await
}

pub async fn pods_admissible(cluster: &dyn Cluster, name: &str) -> Verdict {
    let node = nodes::node(cluster, name).await?;
    let mismatch = |pod: &Value| {
        Some((ObjectRef::of(Kind::Pod, pod), NodeAffinity::of_running(&api::read(pod))?.unmet_by(&node)?))
    };
    pods_on(cluster, name, mismatch).await?.first().map_or(Ok(()), |(pod, requirement)| {
        Err(Unmet::Broken(format!("{pod} would be rejected, as the Node no longer matches its {requirement}")))
    })
}

pub async fn note_pods(context: &Context<'_>, host: &HostRef) -> Result<(), ChangeError> {
    // The host first: a container that starts in between is then in the status, and is not taken for a sandbox.
    let mut on_host = context.hosts.containers(host).await?;
    let mut pods = lasting_pods(context.cluster, &host.name).await?;
    // A run that was cut off may have restarted this kubelet, and seen nothing of what followed.
    let is_resumed = context.state.borrow().found_edit_in_place;
    let is_rejected = |pod: &LastingPod| pod.rejection.as_deref().is_some_and(is_of_admission);
    pods.retain(|pod| pod.is_running || (is_resumed && is_rejected(pod)));
    if on_host.is_empty() && pods.iter().any(|pod| !pod.steady.is_empty()) {
        return Err(ChangeError::Transient(
            "no process on the host belongs to a pod, so their survival could not be proven".into(),
        ));
    }
    let mark = |mut pod: LastingPod| {
        let running = on_host.remove(&pod.uid).unwrap_or_default();
        pod.steady.retain(|id| running.contains(id));
        NotedPod { sandboxes: &running - &pod.containers, pod }
    };
    context.state.borrow_mut().pods = pods.into_iter().map(mark).collect();
    Ok(())
}

/// For how long a container that the kubelet has begun to stop may go on running.
pub fn grace_period(context: &Context<'_>) -> Duration {
    context.state.borrow().pods.iter().map(|noted| noted.pod.grace).max().unwrap_or_default()
}

/// A watch cache that lags can still show a deleted pod as running, so only a consistent list may fail the gate.
pub async fn pods_survived(context: &Context<'_>, host: &HostRef) -> Verdict {
    let query = Query::pods_on(&host.name);
    match pods_survived_in(context, host, &query).await {
        Err(Unmet::Broken(_)) => pods_survived_in(context, host, &Query { is_cached: false, ..query }).await,
        verdict => verdict,
    }
}

async fn pods_survived_in(context: &Context<'_>, host: &HostRef, query: &Query) -> Verdict {
    let noted = context.state.borrow().pods.clone();
    // The host first: a pod that is deleted in between is then not taken for one that was killed.
    let on_host = context.hosts.containers(host).await?;
    let mut pods = context.cluster.collect(query, |pod| Ok(lasting(pod))).await?;
    pods.retain(|pod| noted.iter().any(|before| before.pod.uid == pod.uid));
    let by_uid: BTreeMap<_, _> = pods.iter().map(|pod| (&pod.uid, pod)).collect();
    let mut unready = None;
    for NotedPod { pod: before, sandboxes } in &noted {
        let (name, now) = (&before.name, by_uid.get(&before.uid));
        let rejection = match now {
            Some(now) if now.rejection.is_some() || !now.containers.is_empty() => now.rejection.clone(),
            _ => rejection_event(context.cluster, before).await?,
        };
        if let Some(rejection) = rejection {
            return Err(Unmet::Broken(format!("the kubelet has failed {name}: {rejection}")));
        }
        // A Job's pod may end at any moment, and takes its sandbox along.
        let Some(now) = now.filter(|_| before.restarts_always) else { continue };
        let running = on_host.get(&before.uid).cloned().unwrap_or_default();
        let sandboxes = sandboxes - &now.containers;
        insist(sandboxes.is_empty() || !sandboxes.is_disjoint(&running), || format!("{name} lost its sandbox"))?;
        let is_stopped = before.steady.difference(&running).any(|id| !now.out_of_memory.contains(id));
        insist(!is_stopped, || format!("a container of {name} was stopped"))?;
        unready =
            unready.or(before.steady.iter().any(|id| running.contains(id) && !now.steady.contains(id)).then_some(name));
    }
    // A restarted kubelet calls a container with a readiness probe not ready until it has probed it again.
    unready.map_or(Ok(()), |name| Err(Unmet::NotYet(format!("{name} is not ready again"))))?;
    // A kubelet kills the pods that it does not know, a moment after it has learnt its list.
    kubelet_knows(context.cluster, host, &pods).await.map(drop)
}

/// The controller of a DaemonSet or StatefulSet deletes a failed pod at once, which leaves only the event. Nor
/// does a status always tell: one can stay `Running`, with no container.
async fn rejection_event(cluster: &dyn Cluster, pod: &LastingPod) -> cluster::Result<Option<String>> {
    let query = Query::all(Kind::Event).within(pod.name.namespace.as_deref());
    let query = query.fields(format!("involvedObject.uid={},type=Warning", pod.uid));
    let events: Vec<api::Event> = cluster.list_of(&query).await?;
    Ok(events.into_iter().map(|event| event.reason).rfind(|reason| is_of_admission(reason)))
}

/// False if that shows nothing: no such pod runs, or the kubelet may not be asked.
pub async fn kubelet_knows(cluster: &dyn Cluster, host: &HostRef, pods: &[LastingPod]) -> Result<bool, Unmet> {
    let known: Value = match cluster.read_kubelet(&host.name, "pods").await {
        Err(error) if error.is(403) => return Ok(false),
        answer => serde_json::from_str(&answer?).unwrap_or_default(),
    };
    for pod in pods.iter().filter(|pod| pod.is_running && pod.restarts_always) {
        let is_known = items(&known["items"]).iter().any(|known| known["metadata"]["uid"] == pod.uid);
        expect(is_known, || format!("the kubelet does not know {}", pod.name))?;
    }
    Ok(pods.iter().any(|pod| pod.is_running && pod.restarts_always))
}
