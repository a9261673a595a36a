//! What a CSI driver leaves behind. Its sidecars clear some of that themselves, but not in every release.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::objects::{patch_as_of, remove_finalizer};
use crate::cluster::objects::items;
use crate::cluster::{Cluster, Query, api};
use crate::execute::context::ChangeError;
use crate::model::{Kind, ObjectRef};

/// A JSON object with a Node's ID for each driver.
const NODE_IDS: &str = "csi.volume.kubernetes.io/nodeid";

pub async fn deregister(cluster: &dyn Cluster, driver: &str) -> Result<(), ChangeError> {
    // With it, an in-tree volume could never be deleted.
    let finalizer = format!("external-attacher/{}", driver.replace('.', "-"));
    let has_finalizer = |volume: &Value| {
        let has_it = api::read::<api::Object>(volume).metadata.finalizers.contains(&finalizer);
        Ok(has_it.then(|| ObjectRef::of(Kind::PersistentVolume, volume)))
    };
    for volume in cluster.collect(&Query::all(Kind::PersistentVolume), has_finalizer).await? {
        remove_finalizer(cluster, &volume, &finalizer).await?;
    }
    let without_driver = |node: &Value| {
        let (its, others): (Vec<_>, Vec<_>) =
            items(&node["spec"]["drivers"]).iter().partition(|one| one["name"] == driver);
        Ok((!its.is_empty()).then(|| (node.clone(), json!({"spec": {"drivers": others}}))))
    };
    let without_id = |node: &Value| {
        let ids = node["metadata"]["annotations"][NODE_IDS].as_str().and_then(|ids| serde_json::from_str(ids).ok());
        let mut ids: BTreeMap<String, String> = ids.unwrap_or_default();
        Ok(ids.remove(driver).map(|_| {
            let others = (!ids.is_empty()).then(|| json!(ids).to_string());
            (node.clone(), json!({"metadata": {"annotations": {NODE_IDS: others}}}))
        }))
    };
    for (live, patch) in cluster.collect(&Query::all(Kind::CSINode), without_driver).await? {
        patch_as_of(cluster, &ObjectRef::of(Kind::CSINode, &live), &live, patch).await?;
    }
    for (live, patch) in cluster.collect(&Query::all(Kind::Node), without_id).await? {
        patch_as_of(cluster, &ObjectRef::of(Kind::Node, &live), &live, patch).await?;
    }
    Ok(())
}
