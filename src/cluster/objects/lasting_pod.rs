//! A pod, as the restart of its kubelet must leave it.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::cluster::api;
use crate::model::{Kind, ObjectRef};

/// Longer than the longest back-off of a container that keeps crashing.
const STEADY: SignedDuration = SignedDuration::from_mins(10);

const USUAL_GRACE: Duration = Duration::from_secs(30);

/// The reasons with which a kubelet rejects a pod, or how they start.
const REJECTIONS: [&str; 11] = [
    "TaintToleration",
    "InvalidNodeInfo",
    "NodeAffinity",
    "MatchNodeSelector",
    "OutOf",
    "UnexpectedAdmissionError",
    "TopologyAffinityError",
    "SMTAlignmentError",
    "NodePorts",
    "SysctlForbidden",
    "PodOS",
];

/// A pod that is not being deleted, and has not ended by itself.
#[derive(Clone)]
pub struct LastingPod {
    pub name: ObjectRef,
    /// The UID that the kubelet knows it by. A static pod's is not its mirror's.
    pub uid: String,
    pub is_running: bool,
    pub is_static: bool,
    /// Why the kubelet has failed it.
    pub rejection: Option<String>,
    pub restarts_always: bool,
    pub grace: Duration,
    /// Containers that are ready, and have not restarted lately.
    pub steady: BTreeSet<String>,
    /// Every container that its status names.
    pub containers: BTreeSet<String>,
    pub out_of_memory: BTreeSet<String>,
}

pub fn is_of_admission(reason: &str) -> bool {
    REJECTIONS.iter().any(|start| reason.starts_with(start))
}

fn container_id(id: &Option<String>) -> Option<String> {
    Some(id.as_ref()?.rsplit('/').next()?.into())
}

pub fn lasting(object: &Value) -> Option<LastingPod> {
    let pod: api::Pod = api::read(object);
    let (status, restarts_always) = (&pod.status, pod.spec.restart_policy == "Always");
    // A pod that the kubelet itself rejects has a reason.
    let rejection = status.reason.as_ref().filter(|reason| status.phase == "Failed" && *reason != "DeadlineExceeded");
    if pod.metadata.is_deleted() || (status.phase != "Running" && !restarts_always && rejection.is_none()) {
        return None;
    }
    let is_steady = |one: &&api::ContainerStatus| {
        let started = one.state.running.as_ref().and_then(|running| running.started_at);
        let is_old = started.is_some_and(|started| Timestamp::now().duration_since(started) > STEADY);
        restarts_always && one.ready && (one.restart_count == Some(0) || is_old)
    };
    let lists = [&status.container_statuses, &status.init_container_statuses, &status.ephemeral_container_statuses];
    let all = lists.into_iter().flatten();
    let ended = all.clone().flat_map(|one| one.state.terminated.iter().chain(&one.last_state.terminated));
    Some(LastingPod {
        name: ObjectRef::of(Kind::Pod, object),
        uid: pod.mirrored().unwrap_or(&pod.metadata.uid).clone(),
        is_running: status.phase == "Running",
        is_static: pod.mirrored().is_some(),
        rejection: rejection.map(|reason| format!("{reason} {}", status.message).trim_end().into()),
        restarts_always,
        grace: pod.spec.termination_grace_period_seconds.map_or(USUAL_GRACE, Duration::from_secs),
        steady: status.container_statuses.iter().filter(is_steady).filter_map(|one| container_id(&one.id)).collect(),
        containers: all.map(|one| &one.id).chain(ended.clone().map(|one| &one.id)).filter_map(container_id).collect(),
        out_of_memory: ended.filter(|one| one.reason == "OOMKilled").filter_map(|one| container_id(&one.id)).collect(),
    })
}
