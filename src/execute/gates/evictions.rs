//! The replacements of evicted pods. The Node keeps the account, so that a resumed run waits for them too.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Verdict, WaitState, expect};
use crate::cluster::objects::text;
use crate::cluster::{self, Cluster, Query, api};
use crate::execute::changes::objects::annotate;
use crate::execute::context::ChangeError;
use crate::model::{EVICTED, Kind};

/// For a controller to create the pods that it lacks.
const CREATION: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
struct Workload {
    namespace: String,
    uid: String,
    /// Where its `replicas` can be read, if it is of a kind that Kubernetes has.
    path: Option<String>,
    /// They only narrow the list.
    labels: String,
    /// Before the drain.
    ready: usize,
}

/// By subject.
fn recorded(node: &Value) -> BTreeMap<String, Workload> {
    serde_json::from_str(&text(&node["metadata"]["annotations"][EVICTED])).unwrap_or_default()
}

/// How many of its pods are ready, and how many are not yet.
async fn count(cluster: &dyn Cluster, workload: &Workload) -> cluster::Result<(usize, usize)> {
    let state = |pod: &Value| {
        let pod: api::Pod = api::read(pod);
        let is_its = pod.metadata.controller().is_some_and(|owner| owner.uid == workload.uid);
        Ok((is_its && !pod.has_ended() && !pod.metadata.is_deleted()).then(|| pod.is_ready()))
    };
    let query = Query::all(Kind::Pod).within(Some(&workload.namespace)).labels(&workload.labels);
    let states = cluster.collect(&query, state).await?;
    let ready = states.iter().filter(|is_ready| **is_ready).count();
    Ok((ready, states.len() - ready))
}

/// A quota or a webhook can keep a controller from creating the pods that it wants.
async fn replicas(cluster: &dyn Cluster, workload: &Workload) -> cluster::Result<u64> {
    let Some(path) = &workload.path else { return Ok(0) };
    match cluster.read(path).await {
        Err(error) if error.is(404) => Ok(0),
        answer => {
            Ok(api::read::<api::Workload>(&answer?.parse().unwrap_or_default()).spec.replicas.unwrap_or_default())
        }
    }
}

/// Call it before the first eviction.
pub async fn record_evictions(cluster: &dyn Cluster, node: &str) -> Result<(), ChangeError> {
    let object = Kind::Node.named(node);
    let workload_of = |pod: &Value| {
        let pod: api::Pod = api::read(pod);
        let is_kept = |owner: &&api::Reference| !["DaemonSet", "Node", "Job"].contains(&owner.kind.as_str());
        let Some(owner) = pod.metadata.controller().filter(is_kept).filter(|_| pod.is_ready()) else { return Ok(None) };
        let (namespace, kind) = (pod.metadata.namespace.clone().unwrap_or_default(), owner.kind.to_lowercase());
        let subject = format!("{kind}/{namespace}/{}", owner.name);
        let hash = pod.metadata.label("pod-template-hash");
        let labels = hash.map(|hash| format!("pod-template-hash={hash}")).unwrap_or_default();
        let path = (owner.api_version == "apps/v1")
            .then(|| format!("/apis/apps/v1/namespaces/{namespace}/{kind}s/{}", owner.name));
        Ok(Some((subject, Workload { namespace, path, uid: owner.uid.clone(), labels, ready: 0 })))
    };
    let found = cluster.collect(&Query::pods_on(node), workload_of).await?;
    let mut workloads = recorded(&cluster.require(&object).await?);
    let known = workloads.len();
    for (subject, workload) in found {
        if let Entry::Vacant(entry) = workloads.entry(subject) {
            entry.insert(Workload { ready: count(cluster, &workload).await?.0, ..workload });
        }
    }
    if workloads.len() > known {
        annotate(cluster, &object, EVICTED, Some(&json!(workloads).to_string())).await?;
    }
    Ok(())
}

pub async fn pods_replaced(cluster: &dyn Cluster, node: &str, wait: &WaitState) -> Verdict {
    let node = cluster.get(&Kind::Node.named(node)).await?.unwrap_or_default();
    for (subject, workload) in recorded(&node) {
        let (ready, waiting) = count(cluster, &workload).await?;
        // It may have been scaled down, or replaced by a rollout.
        let wants_no_more = ready < workload.ready
            && waiting == 0
            && wait.started.elapsed() >= CREATION
            && replicas(cluster, &workload).await? <= ready as u64;
        expect(ready >= workload.ready || wants_no_more, || {
            format!("{subject} has {ready} ready pods, and had {} before the drain", workload.ready)
        })?;
    }
    Ok(())
}
