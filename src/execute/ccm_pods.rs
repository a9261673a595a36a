//! A CCM's pods and processes.

use serde_json::Value;

use crate::cluster::{self, Cluster, Query, api, objects};
use crate::flags::{CONTROLLERS, Flags};
use crate::model::{Component, Kind, Mode, Process, is_managed};

pub fn is_ccm(process: &Process, cloud: &str) -> bool {
    let flags = Flags::of(&process.args);
    process.program != Component::ControllerManager.program()
        && flags.mode() == Mode::InTree(cloud.into())
        && (flags.has(CONTROLLERS) || process.program.contains("controller-manager"))
}

/// Of a CCM, or of a CSI driver that ccmctl has generated.
pub async fn pods_of_workload(cluster: &dyn Cluster, workload: &Value) -> cluster::Result<Vec<Value>> {
    let api::Workload { metadata, spec, .. } = api::read(workload);
    let selector: Vec<_> = spec.selector.match_labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
    let query = Query::all(Kind::Pod).within(metadata.namespace.as_deref()).labels(selector.join(","));
    // With no label to go by, the list is that of the whole namespace.
    let is_its = |pod: &Value| Ok((is_managed(pod) || objects::ccm(Kind::Pod, pod)?.is_some()).then(|| pod.clone()));
    cluster.collect(&query, is_its).await
}
