use std::collections::BTreeSet;

use serde_json::Value;

use super::{Unmet, Verdict, expect, insist, nodes};
use crate::cluster::objects::{self, items};
use crate::cluster::{ApiError, Cluster, Query, api};
use crate::model::{CsiNode, Kind, Node, ObjectRef};
use crate::release::VolumePlugin;

pub fn detached(node: &Node, prefixes: &[String]) -> Verdict {
    let left = node.volumes.iter().find(|volume| prefixes.iter().any(|prefix| volume.starts_with(prefix)));
    left.map_or(Ok(()), |volume| Err(Unmet::NotYet(format!("{volume} is still attached to {}", node.name))))
}

pub async fn csi_migration(
    cluster: &dyn Cluster,
    node: &str,
    plugins: &[String],
    is_on: bool,
    drivers: &[String],
) -> Verdict {
    let live = objects::csi_node(&cluster.get(&Kind::CSINode.named(node)).await?.unwrap_or_default());
    for plugin in plugins {
        expect(live.migrated_plugins.contains(plugin) == is_on, || {
            format!("migration of {plugin} is {} on {node}", if is_on { "off" } else { "on" })
        })?;
    }
    drivers
        .iter()
        .try_for_each(|driver| expect(live.drivers.contains(driver), || format!("{driver} has not registered")))
}

pub async fn volumes_migrated(cluster: &dyn Cluster, plugins: &[String], free_to_go: &[String]) -> Verdict {
    let csi_nodes = cluster.collect(&Query::all(Kind::CSINode), |found| Ok(Some(objects::csi_node(found)))).await?;
    let is_migrated = |found: &&CsiNode| plugins.iter().all(|plugin| found.migrated_plugins.contains(plugin));
    let migrated: BTreeSet<_> = csi_nodes.iter().filter(is_migrated).map(|found| &found.name).collect();
    for node in nodes::nodes(cluster).await?.iter().filter(|node| !free_to_go.contains(&node.name)) {
        expect(migrated.contains(&node.name), || {
            format!("CSI migration is off on {}, which may have joined since the plan was made", node.name)
        })?;
        detached(node, plugins)?;
    }
    Ok(())
}

pub async fn volumes_registered(cluster: &dyn Cluster, plugin: &str) -> Verdict {
    let registration = VolumePlugin::named(plugin).and_then(|plugin| plugin.registration.as_ref());
    let registration =
        registration.ok_or_else(|| Unmet::Broken(format!("no driver registers the volumes of {plugin}")))?;
    // The driver defines this kind itself, as it starts with its migration switch on.
    let list = match cluster.read(&registration.list_path()).await {
        Err(error) if error.is(404) => Value::Null,
        list => list?.parse().map_err(|_| ApiError::Malformed(registration.resource.into()))?,
    };
    let recorded: BTreeSet<_> = items(&list["items"]).iter().filter_map(|one| registration.recorded(one)).collect();
    let unregistered = |volume: &Value| {
        let path = registration.awaited(volume).filter(|path| !recorded.contains(path));
        Ok(path.map(|_| ObjectRef::of(Kind::PersistentVolume, volume)))
    };
    let left = cluster.collect(&Query::all(Kind::PersistentVolume), unregistered).await?;
    expect(left.is_empty(), || {
        let (count, first, resource) = (left.len(), &left[0], registration.resource);
        format!("{resource} lacks {count} of them, such as {first}; see the log of the driver's syncer")
    })
}

/// The pod's image does not exist. A kubelet looks for it only once every volume is mounted.
pub async fn volume_mounted(cluster: &dyn Cluster, pod: &ObjectRef, node: &str, driver: &str) -> Verdict {
    let status = api::read::<api::Pod>(&cluster.require(pod).await?).status;
    insist(status.phase != "Failed", || format!("the kubelet refused the pod: {}", status.message))?;
    let mut waits = status.container_statuses.iter().filter_map(|status| status.state.waiting.as_ref());
    if !waits.any(|waiting| waiting.reason.contains("Image")) {
        let query = Query::all(Kind::Event)
            .within(pod.namespace.as_deref())
            .fields(format!("involvedObject.name={},type=Warning", pod.name));
        let warnings: Vec<api::Event> = cluster.list_of(&query).await?;
        let latest = warnings.into_iter().map(|event| (event.last_timestamp, event.message)).max();
        return Err(Unmet::NotYet(latest.map_or("it is not mounted".into(), |(_, message)| message)));
    }
    let prefix = format!("kubernetes.io/csi/{driver}^");
    let is_in_tree = |volume: &String| !volume.starts_with("kubernetes.io/csi/");
    let volumes = nodes::node(cluster, node).await?.volumes;
    expect(volumes.iter().any(|volume| volume.starts_with(&prefix)) || !volumes.iter().any(is_in_tree), || {
        "it was attached in-tree".into()
    })
}

pub async fn objects_gone(cluster: &dyn Cluster, objects: &[ObjectRef]) -> Verdict {
    for object in objects {
        expect(cluster.get(object).await?.is_none(), || format!("{object} is still there"))?;
    }
    Ok(())
}

pub async fn objects_exist(cluster: &dyn Cluster, objects: &[ObjectRef]) -> Verdict {
    for object in objects {
        cluster.require(object).await?;
    }
    Ok(())
}
