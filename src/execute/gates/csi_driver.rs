//! The gates of a CSI driver's installation, proof and removal.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Unmet, Verdict, expect, insist, nodes};
use crate::cluster::objects::{self, csi};
use crate::cluster::{self, Cluster, Query, api};
use crate::execute::ccm_pods::pods_of_workload;
use crate::model::{DRIVER_LABEL, Kind, ObjectRef, SYSTEM_NAMESPACE};
use crate::release::VolumePlugin;

/// Only those of a driver that ccmctl has generated.
pub async fn driver_pods(cluster: &dyn Cluster, driver: &str) -> cluster::Result<Vec<api::Pod>> {
    let query = Query::all(Kind::Pod).within(Some(SYSTEM_NAMESPACE)).labels(format!("{DRIVER_LABEL}={driver}"));
    cluster.list_of(&query).await
}

/// What keeps the first of a pod's containers from being ready.
fn obstacle(pod: &Value) -> Option<String> {
    api::read::<api::Pod>(pod).spec.containers.iter().find_map(|container| {
        let state = objects::container_state(pod, &container.name).err()?;
        Some(format!("container {} of {} {state}", container.name, ObjectRef::of(Kind::Pod, pod)))
    })
}

/// By UID, as an earlier attempt has left events under the same name.
async fn latest_warning(cluster: &dyn Cluster, object: &api::Metadata) -> cluster::Result<Option<String>> {
    let query = Query::all(Kind::Event).within(object.namespace.as_deref());
    let query = query.fields(format!("involvedObject.uid={},type=Warning", object.uid));
    let warnings: Vec<api::Event> = cluster.list_of(&query).await?;
    // A kubelet's timeout repeats, and would hide the driver's own error.
    let rank = |event: api::Event| (!event.message.contains("timed out waiting"), event.last_timestamp, event.message);
    Ok(warnings.into_iter().map(rank).max().map(|(.., message)| message))
}

pub async fn controller_ready(cluster: &dyn Cluster, workload: &ObjectRef) -> Verdict {
    let live = cluster.require(workload).await?;
    let state: api::Workload = api::read(&live);
    expect(state.is_observed(), || "its rollout has not begun".into())?;
    let refusal = state.status.conditions.iter().find(|found| found.kind == "ReplicaFailure");
    refusal.map_or(Ok(()), |refusal| Err(Unmet::NotYet(refusal.message.clone())))?;
    let mut pods = pods_of_workload(cluster, &live).await?;
    // One driver's controller and node pods share their selector.
    pods.retain(|pod| {
        let pod: api::Pod = api::read(pod);
        !pod.metadata.is_deleted() && pod.workload().is_none_or(|owner| owner.kind != "DaemonSet")
    });
    pods.iter().find_map(obstacle).map_or(Ok(()), |obstacle| Err(Unmet::NotYet(obstacle)))?;
    let (wanted, status) = (state.spec.replicas, &state.status);
    let counts = [status.replicas, status.updated_replicas, status.ready_replicas];
    // The status lags behind pods that were just deleted.
    expect(wanted > Some(0) && counts == [wanted; 3] && !pods.is_empty(), || {
        format!("{} of {} pods are ready", status.ready_replicas.unwrap_or_default(), wanted.unwrap_or_default())
    })
}

pub async fn registered(cluster: &dyn Cluster, driver: &str, except: &[String]) -> Verdict {
    let has_it = |found: &Value| {
        let node = objects::csi_node(found);
        Ok(node.drivers.iter().any(|name| name == driver).then_some(node.name))
    };
    let listed = BTreeSet::from_iter(cluster.collect(&Query::all(Kind::CSINode), has_it).await?);
    let mut nodes = nodes::nodes(cluster).await?;
    nodes.retain(|node| !listed.contains(&node.name) && !except.contains(&node.name));
    let Some(first) = nodes.first() else { return Ok(()) };
    let query = Query::pods_on(&first.name).labels(format!("{DRIVER_LABEL}={driver}"));
    let cause = cluster.collect(&query, |pod| Ok(obstacle(pod))).await?.pop().map(|cause| format!(": {cause}"));
    let others = (nodes.len() > 1).then(|| format!(" and {} more", nodes.len() - 1));
    let [others, cause] = [others, cause].map(Option::unwrap_or_default);
    Err(Unmet::NotYet(format!("it is missing on {}{others}{cause}", first.name)))
}

pub async fn scratch_pod_succeeded(cluster: &dyn Cluster, pod: &ObjectRef, claim: &ObjectRef) -> Verdict {
    let live: api::PersistentVolumeClaim = api::read(&cluster.require(claim).await?);
    if live.status.phase != "Bound" {
        let cause = latest_warning(cluster, &live.metadata).await?;
        return Err(Unmet::NotYet(cause.unwrap_or("no provisioner has made the volume".into())));
    }
    let api::Pod { metadata, status, .. } = api::read(&cluster.require(pod).await?);
    let ended = status.container_statuses.iter().find_map(|container| container.state.terminated.as_ref());
    let message = ended.map_or(&status.message, |ended| &ended.message);
    insist(status.phase != "Failed", || format!("the pod has failed: {}", message.trim()))?;
    if status.phase == "Succeeded" {
        return Ok(());
    }
    let waiting = status.container_statuses.iter().find_map(|container| container.state.waiting.as_ref());
    let cause = match waiting.filter(|waiting| waiting.reason.contains("Image")) {
        Some(waiting) => {
            Some(format!("{} {}; --csi-image scratch=REF names another image", waiting.reason, waiting.message))
        }
        None => latest_warning(cluster, &metadata).await?,
    };
    Err(Unmet::NotYet(cause.unwrap_or("the volume is not mounted yet".into())))
}

pub async fn scratch_volume_deleted(cluster: &dyn Cluster, class: &str) -> Verdict {
    let of_class = |found: &Value| {
        Ok(Some(api::read::<api::PersistentVolume>(found)).filter(|volume| volume.spec.storage_class_name == class))
    };
    let Some(left) = cluster.collect(&Query::all(Kind::PersistentVolume), of_class).await?.pop() else { return Ok(()) };
    let cause = latest_warning(cluster, &left.metadata).await?.map(|cause| format!(": {cause}")).unwrap_or_default();
    Err(Unmet::NotYet(format!("{} is still there{cause}", Kind::PersistentVolume.named(&left.metadata.name))))
}

pub async fn unused(cluster: &dyn Cluster, driver: &str, serves_in_tree: bool) -> Verdict {
    let plugin = VolumePlugin::of_driver(driver);
    let keys = plugin.map_or(&[][..], |plugin| plugin.topology_keys);
    let needs_it = |found: &Value| {
        let is_migrated = serves_in_tree && plugin.is_some_and(|plugin| found["spec"][plugin.field].is_object());
        Ok((is_migrated || csi::needs_driver(&api::read(found), driver, keys))
            .then(|| ObjectRef::of(Kind::PersistentVolume, found)))
    };
    let volumes = cluster.collect(&Query::all(Kind::PersistentVolume), needs_it).await?;
    expect(volumes.is_empty(), || format!("{} needs it", volumes[0]))?;
    let attachments: Vec<api::VolumeAttachment> = cluster.list_of(&Query::all(Kind::VolumeAttachment)).await?;
    if let Some(found) = attachments.iter().find(|found| found.spec.attacher == driver) {
        return Err(Unmet::NotYet(format!("it has a volume attached to {}", found.spec.node_name)));
    }
    let prefix = [format!("kubernetes.io/csi/{driver}^")];
    nodes::nodes(cluster).await?.iter().try_for_each(|node| super::storage::detached(node, &prefix))
}

/// The pods of a Node that is down stay until it is back, or is deleted.
pub async fn pods_gone(cluster: &dyn Cluster, driver: &str) -> Verdict {
    let nodes = nodes::nodes(cluster).await?;
    let ready: BTreeSet<_> = nodes.iter().filter(|node| node.ready).map(|node| &node.name).collect();
    let mut pods = driver_pods(cluster, driver).await?;
    pods.retain(|pod| pod.spec.node_name.as_ref().is_none_or(|node| ready.contains(node)));
    expect(pods.is_empty(), || format!("{} is still there", Kind::Pod.in_system(&pods[0].metadata.name)))
}
