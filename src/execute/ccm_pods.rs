//! A CCM's pods and processes.

use crate::cluster::objects;
use serde_json::Value;

use crate::cluster::objects::text;
use crate::cluster::{self, Cluster, Query};
use crate::flags::{CONTROLLERS, Flags};
use crate::model::{Component, Kind, Mode, Process};

pub fn is_ccm(process: &Process, cloud: &str) -> bool {
    let flags = Flags::of(&process.args);
    process.program != Component::ControllerManager.program()
        && flags.mode() == Mode::InTree(cloud.into())
        && (flags.has(CONTROLLERS) || process.program.contains("controller-manager"))
}

pub async fn pods_of_workload(cluster: &dyn Cluster, workload: &Value) -> cluster::Result<Vec<Value>> {
    let labels = workload["spec"]["selector"]["matchLabels"].as_object().into_iter().flatten();
    let selector: Vec<_> = labels.map(|(key, value)| format!("{key}={}", text(value))).collect();
    let query = Query::all(Kind::Pod).within(workload["metadata"]["namespace"].as_str()).labels(selector.join(","));
    // With no label to go by, the list is that of the whole namespace.
    let is_ccm = |pod: &Value| Ok(objects::ccm(Kind::Pod, pod)?.map(|_| pod.clone()));
    cluster.collect(&query, is_ccm).await
}
