//! The replacements of evicted pods. The Node keeps the account, so that a resumed run waits for them too.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Verdict, WaitState, expect};
use crate::cluster::objects::{items, text};
use crate::cluster::{self, Cluster, Query};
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

fn controller(pod: &Value) -> Option<&Value> {
    items(&pod["metadata"]["ownerReferences"]).iter().find(|owner| owner["controller"] == true)
}

fn is_ready(pod: &Value) -> bool {
    items(&pod["status"]["conditions"]).iter().any(|found| found["type"] == "Ready" && found["status"] == "True")
}

/// How many of its pods are ready, and how many are not yet.
async fn count(cluster: &dyn Cluster, workload: &Workload) -> cluster::Result<(usize, usize)> {
    let state = |pod: &Value| {
        let has_ended = ["Succeeded", "Failed"].contains(&text(&pod["status"]["phase"]).as_str());
        let is_its = controller(pod).is_some_and(|owner| owner["uid"] == workload.uid);
        Ok((is_its && !has_ended && pod["metadata"]["deletionTimestamp"].is_null()).then(|| is_ready(pod)))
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
        answer => Ok(serde_json::from_str::<Value>(&answer?).unwrap_or_default()["spec"]["replicas"]
            .as_u64()
            .unwrap_or_default()),
    }
}

/// Call it before the first eviction.
pub async fn record_evictions(cluster: &dyn Cluster, node: &str) -> Result<(), ChangeError> {
    let object = Kind::Node.named(node);
    let workload_of = |pod: &Value| {
        let is_kept = |owner: &&Value| !["DaemonSet", "Node", "Job"].contains(&text(&owner["kind"]).as_str());
        let Some(owner) = controller(pod).filter(is_kept).filter(|_| is_ready(pod)) else { return Ok(None) };
        let namespace = text(&pod["metadata"]["namespace"]);
        let subject = format!("{}/{namespace}/{}", text(&owner["kind"]).to_lowercase(), text(&owner["name"]));
        let hash = pod["metadata"]["labels"]["pod-template-hash"].as_str();
        let labels = hash.map(|hash| format!("pod-template-hash={hash}")).unwrap_or_default();
        let resource = text(&owner["kind"]).to_lowercase();
        let path = (owner["apiVersion"] == "apps/v1")
            .then(|| format!("/apis/apps/v1/namespaces/{namespace}/{resource}s/{}", text(&owner["name"])));
        Ok(Some((subject, Workload { namespace, path, uid: text(&owner["uid"]), labels, ready: 0 })))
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
