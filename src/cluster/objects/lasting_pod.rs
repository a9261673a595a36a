//! A pod, as the restart of its kubelet must leave it.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::{items, text};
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

fn container_id(holder: &Value) -> Option<String> {
    Some(holder["containerID"].as_str()?.rsplit('/').next()?.into())
}

pub fn lasting(pod: &Value) -> Option<LastingPod> {
    let (metadata, status) = (&pod["metadata"], &pod["status"]);
    // A pod that the kubelet itself rejects has a reason.
    let rejection =
        status["reason"].as_str().filter(|reason| status["phase"] == "Failed" && *reason != "DeadlineExceeded");
    let restarts_always = pod["spec"]["restartPolicy"] == "Always";
    if !metadata["deletionTimestamp"].is_null()
        || (status["phase"] != "Running" && !restarts_always && rejection.is_none())
    {
        return None;
    }
    let mirrored = metadata["annotations"]["kubernetes.io/config.mirror"].as_str();
    let is_steady = |one: &&Value| {
        let started = text(&one["state"]["running"]["startedAt"]).parse::<Timestamp>();
        let is_old = started.is_ok_and(|started| Timestamp::now().duration_since(started) > STEADY);
        restarts_always && one["ready"] == true && (one["restartCount"] == 0 || is_old)
    };
    let lists = ["containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses"];
    let states = lists.iter().flat_map(|list| items(&status[list]));
    let states = states.flat_map(|one| [one, &one["state"]["terminated"], &one["lastState"]["terminated"]]);
    Some(LastingPod {
        name: ObjectRef::of(Kind::Pod, pod),
        uid: mirrored.or(metadata["uid"].as_str())?.into(),
        is_running: status["phase"] == "Running",
        is_static: mirrored.is_some(),
        rejection: rejection.map(|reason| format!("{reason} {}", text(&status["message"])).trim_end().into()),
        restarts_always,
        grace: pod["spec"]["terminationGracePeriodSeconds"].as_u64().map_or(USUAL_GRACE, Duration::from_secs),
        steady: items(&status["containerStatuses"]).iter().filter(is_steady).filter_map(container_id).collect(),
        containers: states.clone().filter_map(container_id).collect(),
        out_of_memory: states.filter(|state| state["reason"] == "OOMKilled").filter_map(container_id).collect(),
    })
}
