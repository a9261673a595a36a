//! The record of a migration that the cluster keeps. It outranks a journal, which knows only its own machine's runs.

use super::persist;
use crate::cluster::{self, Cluster, Query};
use crate::journal::{Journals, Open, mirror};
use crate::model::{Checkpoint, Failure, Kind, LastingChoices, Migration, ObjectRef, SYSTEM_NAMESPACE, Snapshot};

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
