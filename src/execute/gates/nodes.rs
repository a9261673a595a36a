use std::collections::BTreeMap;

use super::{Memory, Unmet, Verdict, expect, insist};
use crate::cluster::objects::{self, text};
use crate::cluster::{self, Query};
use crate::execute::unit::UnitRun;
use crate::model::{Address, Kind, Node, NodeIdentity, NodeUid, ObjectRef, PlannedAddresses, same_addresses};

fn has_id(node: &Node, pattern: &str) -> bool {
    let format = regex::Regex::new(pattern).ok();
    node.provider_id.as_ref().zip(format).is_some_and(|(id, format)| format.is_match(id))
}

impl UnitRun<'_> {
    pub(super) async fn node(&self, name: &str) -> Result<Node, Unmet> {
        let node = self.executor.cluster.get(&Kind::Node.named(name)).await?;
        Ok(objects::node(&node.ok_or_else(|| Unmet::Broken(format!("the Node {name} is gone")))?)?)
    }

    pub(super) async fn nodes(&self) -> cluster::Result<Vec<Node>> {
        self.executor.cluster.collect(&Query::all(Kind::Node), |node| objects::node(node).map(Some)).await
    }

    pub(super) fn addresses_held(&self, nodes: &[PlannedAddresses], memory: &Memory) -> Verdict {
        let seen = self.scope.watch.0.borrow();
        for PlannedAddresses { node, before, after } in nodes {
            let mut lists = seen.addresses.get(node).into_iter().flatten();
            if let Some(list) = lists.find(|list| !same_addresses(before, list) && !same_addresses(after, list)) {
                return Err(Unmet::Broken(format!(
                    "{node} had {}, and the plan says {}",
                    Address::list(list),
                    Address::list(after)
                )));
            }
        }
        if let Some(error) = &seen.gap {
            return Err(Unmet::Broken(format!("the watch of Nodes broke off: {error}")));
        }
        expect(seen.complete_until.is_some_and(|until| until >= memory.started), || {
            "the watch has not caught up".into()
        })
    }

    pub(super) async fn node_as_planned(
        &self,
        planned: &NodeIdentity,
        old_addresses: Option<&[Address]>,
        id_pattern: &str,
    ) -> Verdict {
        let node = self.node(&planned.name).await?;
        insist(node.uid == planned.uid, || "the Node was deleted, and has registered again".into())?;
        insist(has_id(&node, id_pattern), || {
            format!("its providerID is {}", node.provider_id.as_deref().unwrap_or("empty"))
        })?;
        let mut seen = node.identity();
        if old_addresses.is_some_and(|old| same_addresses(old, &seen.addresses)) {
            seen.addresses = planned.addresses.clone();
        }
        let differences = planned
            .differences(&seen)
            .into_iter()
            .map(|found| format!("{} is {}, not {}", found.field, found.after, found.before));
        let differences: Vec<_> = differences.collect();
        expect(differences.is_empty(), || differences.join("; "))
    }

    pub(super) async fn nodes_proven(&self, ccm: &ObjectRef, id_pattern: &str, free_to_go: &[String]) -> Verdict {
        let ccm_uid = text(&self.executor.cluster.require(ccm).await?["metadata"]["uid"]);
        for node in self.nodes().await?.iter().filter(|node| !free_to_go.contains(&node.name)) {
            insist(node.is_proven_by(&ccm_uid) && has_id(node, id_pattern), || {
                format!("{} is not proven; it may have joined since the plan was made", node.name)
            })?;
            expect(node.ready && !node.is_uninitialized(), || format!("{} is not Ready", node.name))?;
        }
        Ok(())
    }

    pub(super) async fn nodes_exist(&self, nodes: &[NodeUid]) -> Verdict {
        let live: BTreeMap<_, _> = self.nodes().await?.into_iter().map(|node| (node.name, node.uid)).collect();
        nodes.iter().try_for_each(|node| {
            insist(live.get(&node.name) == Some(&node.uid), || format!("{} was deleted", node.name))
        })
    }
}
