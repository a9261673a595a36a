//! The record of a migration that the cluster keeps. It outranks a journal, which knows only its own machine's runs.

use serde_json::{Value, json};

use super::{Journals, Open, mirror};
use crate::cluster::{self, Cluster, Query, persist};
use crate::flags::Flags;
use crate::model::{
    BalancerAddresses, Checkpoint, Component, Failure, Kind, LastingChoices, Migration, ObjectRef, RESYNC,
    SYSTEM_NAMESPACE, Snapshot,
};

/// The migration that the cluster is in. A journal stands in for a record that someone has deleted, as long as
/// the cluster shows its work: otherwise a colleague has rolled it back.
pub async fn find(
    cluster: &dyn Cluster,
    snapshot: &Snapshot,
    journals: &dyn Journals,
) -> Result<Option<Open>, Failure> {
    match read(cluster).await? {
        None => Ok(journals.latest(&snapshot.cluster)?.filter(|open| open.migration.has_traces_in(snapshot))),
        found => Ok(found),
    }
}

pub async fn read(cluster: &dyn Cluster) -> Result<Option<Open>, Failure> {
    let read = async |number| {
        cluster.get(&mirror::part(number)).await.map_err(|error| error.prevents("read the record of the migration"))
    };
    let Some(first) = read(1).await? else { return Ok(None) };
    let (count, mut parts) = (mirror::count(&first), vec![first]);
    for number in 2..=count {
        let Some(part) = read(number).await? else { break };
        parts.push(part);
    }
    mirror::open(&parts).map(Some)
}

pub async fn publish(cluster: &dyn Cluster, migration: &Migration) -> Result<(), Failure> {
    let objects =
        mirror::objects(migration).map_err(|error| Failure::new(format!("cannot pack the baseline: {error}")))?;
    let write = async || {
        if cluster.get(&mirror::part(1)).await?.is_none() {
            remove(cluster).await?;
            for (object, content) in &objects {
                cluster.create(object, content).await?;
            }
        }
        Ok(())
    };
    persist(write).await.map_err(|error| error.prevents("record the baseline in the cluster"))
}

/// Fixes which load balancers must be proven from now on, and at which addresses.
pub async fn keep_balancers(cluster: &dyn Cluster, balancers: &BalancerAddresses) -> cluster::Result<()> {
    persist(async || cluster.patch(&mirror::part(1), &mirror::balancers_patch(balancers)).await).await
}

/// A run that was cut off in the middle of a resync has left its annotation. That does no harm, so this may fail.
pub async fn remove_resync_marks(cluster: &dyn Cluster) {
    let marked = |service: &Value| {
        Ok(service["metadata"]["annotations"][RESYNC].is_string().then(|| ObjectRef::of(Kind::Service, service)))
    };
    for service in cluster.collect(&Query::all(Kind::Service), marked).await.unwrap_or_default() {
        let _ = cluster.patch(&service, &json!({"metadata": {"annotations": {RESYNC: null}}})).await;
    }
}

/// Where a handover has begun and no load balancers are on record, those of the baseline stand in. A record of format
/// version 1 has none, nor has one that was written anew from a journal.
pub fn recall_balancers(snapshot: &mut Snapshot, migration: &Migration) {
    let in_tree = |snapshot: &Snapshot| {
        snapshot.control_plane(Component::ControllerManager).all(|pod| Flags::of(&pod.args).is_in_tree())
    };

    let has_begun = (in_tree(&migration.baseline) && !in_tree(snapshot))
        || snapshot.backups().any(|backup| backup.migration == migration.id && backup.switches_controller_manager());
    if has_begun && snapshot.recorded_balancers.is_none() {
        let healthy = migration.baseline.load_balancers.items().iter().filter(|balancer| balancer.is_healthy());
        snapshot.recorded_balancers = Some(healthy.map(|old| (old.uid.clone(), old.ingress.clone())).collect());
    }
}

/// No plan depends on a checkpoint, so one that cannot be written stops nothing.
pub async fn checkpoint(cluster: &dyn Cluster, checkpoint: &Checkpoint, choices: &LastingChoices) {
    let _ = cluster.patch(&mirror::part(1), &mirror::checkpoint_patch(checkpoint, choices)).await;
}

pub async fn remove(cluster: &dyn Cluster) -> cluster::Result<()> {
    let query = Query::all(Kind::ConfigMap).within(Some(SYSTEM_NAMESPACE)).labels(format!(
        "{}={}",
        mirror::LABEL.0,
        mirror::LABEL.1
    ));
    let mut parts = cluster.collect(&query, |part| Ok(Some(ObjectRef::of(Kind::ConfigMap, part)))).await?;
    parts.sort();
    for part in parts {
        cluster.delete(&part).await?;
    }
    Ok(())
}
