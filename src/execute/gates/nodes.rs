use std::collections::BTreeMap;

use futures::future::join_all;
use regex::Regex;

use super::{Unmet, Verdict, WaitState, expect, insist};
use crate::cluster::objects::{self, text};
use crate::cluster::{self, Cluster, Query};
use crate::execute::context::Context;
use crate::execute::departures::{has_departed, is_machine_gone};
use crate::model::{
    ADDRESS_ROUND, Address, Kind, Node, NodeIdentity, NodeUid, ObjectRef, PlannedAddresses, same_addresses,
};

fn has_id(node: &Node, format: Option<&Regex>) -> bool {
    node.provider_id.as_ref().zip(format).is_some_and(|(id, format)| format.is_match(id))
}

pub async fn node(cluster: &dyn Cluster, name: &str) -> Result<Node, Unmet> {
    let node = cluster.get(&Kind::Node.named(name)).await?;
    Ok(objects::node(&node.ok_or_else(|| Unmet::Broken(format!("the Node {name} is gone")))?)?)
}

pub async fn nodes(cluster: &dyn Cluster) -> cluster::Result<Vec<Node>> {
    cluster.collect(&Query::all(Kind::Node), |node| objects::node(node).map(Some)).await
}

pub fn addresses_held(context: &Context<'_>, nodes: &[PlannedAddresses], wait: &WaitState) -> Verdict {
    let seen = context.scope.watch.0.borrow();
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
    if let Some(error) = &seen.failure {
        return Err(Unmet::Broken(format!("the watch of Nodes broke off: {error}")));
    }
    let is_whole = |since| seen.complete_until.is_some_and(|until| until >= since + ADDRESS_ROUND);
    expect(seen.gap_ended.is_none_or(is_whole), || "the watch had a gap, and waits for the CCM's next round".into())?;
    expect(seen.complete_until.is_some_and(|until| until >= wait.started), || "the watch has not caught up".into())
}

pub async fn node_as_planned(
    cluster: &dyn Cluster,
    planned: &NodeIdentity,
    old_addresses: Option<&[Address]>,
    id_pattern: &str,
) -> Verdict {
    let node = node(cluster, &planned.name).await?;
    insist(node.uid == planned.uid, || "the Node was deleted, and has registered again".into())?;
    insist(has_id(&node, Regex::new(id_pattern).ok().as_ref()), || {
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

pub async fn nodes_proven(
    cluster: &dyn Cluster,
    ccm: &ObjectRef,
    id_pattern: &str,
    free_to_go: &[String],
    may_be_down: bool,
) -> Verdict {
    let ccm_uid = text(&cluster.require(ccm).await?["metadata"]["uid"]);
    let format = Regex::new(id_pattern).ok();
    for node in nodes(cluster).await?.iter().filter(|node| !free_to_go.contains(&node.name)) {
        insist(node.is_proven_by(&ccm_uid) && has_id(node, format.as_ref()), || {
            format!("{} is not proven; it may have joined since the plan was made", node.name)
        })?;
        expect(may_be_down || node.ready && !node.is_uninitialized(), || format!("{} is not Ready", node.name))?;
    }
    Ok(())
}

pub async fn nodes_exist(context: &Context<'_>, nodes: &[NodeUid]) -> Verdict {
    let live: BTreeMap<_, _> =
        self::nodes(context.cluster).await?.into_iter().map(|node| (node.name, node.uid)).collect();
    for node in nodes.iter().filter(|node| live.get(&node.name).is_some_and(|uid| *uid != node.uid)) {
        insist(has_departed(context, &node.name), || format!("{} was deleted, and has registered again", node.name))?;
    }
    let missing: Vec<_> = nodes.iter().filter(|node| !live.contains_key(&node.name)).collect();
    let are_gone = join_all(missing.iter().map(|node| is_machine_gone(context, &node.name, node.host.as_ref()))).await;
    // An autoscaler can delete a Node while its machine is still shutting down, so this is waited for.
    missing.iter().zip(are_gone).try_for_each(|(node, is_gone)| {
        expect(is_gone, || format!("{} was deleted, and its machine is not seen to be gone", node.name))
    })
}
