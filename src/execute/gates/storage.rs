use std::collections::BTreeSet;

use super::{Unmet, Verdict, expect, insist};
use crate::cluster::Query;
use crate::cluster::objects::{self, items, text};
use crate::execute::unit::UnitRun;
use crate::model::{CsiNode, Kind, Node, ObjectRef};

pub fn detached(node: &Node, prefixes: &[String]) -> Verdict {
    let left = node.volumes.iter().find(|volume| prefixes.iter().any(|prefix| volume.starts_with(prefix)));
    left.map_or(Ok(()), |volume| Err(Unmet::NotYet(format!("{volume} is still attached to {}", node.name))))
}

impl UnitRun<'_> {
    pub(super) async fn csi_migration(
        &self,
        node: &str,
        plugins: &[String],
        is_on: bool,
        drivers: &[String],
    ) -> Verdict {
        let live = objects::csi_node(&self.executor.cluster.get(&Kind::CSINode.named(node)).await?.unwrap_or_default());
        for plugin in plugins {
            expect(live.migrated_plugins.contains(plugin) == is_on, || {
                format!("migration of {plugin} is {} on {node}", if is_on { "off" } else { "on" })
            })?;
        }
        drivers
            .iter()
            .try_for_each(|driver| expect(live.drivers.contains(driver), || format!("{driver} has not registered")))
    }

    pub(super) async fn volumes_migrated(&self, plugins: &[String], free_to_go: &[String]) -> Verdict {
        let csi_nodes = self
            .executor
            .cluster
            .collect(&Query::all(Kind::CSINode), |found| Ok(Some(objects::csi_node(found))))
            .await?;
        let is_migrated = |found: &&CsiNode| plugins.iter().all(|plugin| found.migrated_plugins.contains(plugin));
        let migrated: BTreeSet<_> = csi_nodes.iter().filter(is_migrated).map(|found| &found.name).collect();
        for node in self.nodes().await?.iter().filter(|node| !free_to_go.contains(&node.name)) {
            expect(migrated.contains(&node.name), || {
                format!("CSI migration is off on {}, which may have joined since the plan was made", node.name)
            })?;
            detached(node, plugins)?;
        }
        Ok(())
    }

    /// The pod's image does not exist. A kubelet looks for it only once every volume is mounted.
    pub(super) async fn volume_mounted(&self, pod: &ObjectRef, node: &str, driver: &str) -> Verdict {
        let live = self.executor.cluster.require(pod).await?;
        insist(live["status"]["phase"] != "Failed", || {
            format!("the kubelet refused the pod: {}", text(&live["status"]["message"]))
        })?;
        if !items(&live["status"]["containerStatuses"])
            .iter()
            .any(|status| text(&status["state"]["waiting"]["reason"]).contains("Image"))
        {
            let query = Query::all(Kind::Event)
                .within(pod.namespace.as_deref())
                .fields(format!("involvedObject.name={},type=Warning", pod.name));
            let warnings = self
                .executor
                .cluster
                .collect(&query, |event| Ok(Some((text(&event["lastTimestamp"]), text(&event["message"])))))
                .await?;
            return Err(Unmet::NotYet(
                warnings.into_iter().max().map_or("it is not mounted".into(), |(_, message)| message),
            ));
        }
        let prefix = format!("kubernetes.io/csi/{driver}^");
        let is_in_tree = |volume: &String| !volume.starts_with("kubernetes.io/csi/");
        let volumes = self.node(node).await?.volumes;
        expect(volumes.iter().any(|volume| volume.starts_with(&prefix)) || !volumes.iter().any(is_in_tree), || {
            "it was attached in-tree".into()
        })
    }

    pub(super) async fn objects_gone(&self, objects: &[ObjectRef]) -> Verdict {
        for object in objects {
            expect(self.executor.cluster.get(object).await?.is_none(), || format!("{object} is still there"))?;
        }
        Ok(())
    }
}
