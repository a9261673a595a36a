//! What stands in the way of a rollback.

use super::{Audit, Context, RULES, unknown};
use crate::flags::Flags;
use crate::model::{Component, EditPhase, Failure, Unknown};
use crate::strategy::Rollback;

pub fn for_rollback(rollback: &Rollback) -> Result<Audit, Failure> {
    let snapshot = rollback.snapshot;
    let context = Context::new(snapshot, rollback.spec, None)?;
    let findings = RULES.iter().flat_map(|rule| rule.rollback_findings(rollback)).collect();
    let lists = [
        unknown::of("version", &snapshot.version),
        unknown::of("nodes", &snapshot.nodes),
        unknown::of("pods", &snapshot.pods),
        unknown::of("cloud-controller-manager", &snapshot.ccms),
        unknown::of("services", &snapshot.load_balancers),
        unknown::of("kubeadm-config", &snapshot.kubeadm_config),
        unknown::of("objects with the CCM's names", &snapshot.existing_objects),
    ];
    let (mut asked, mut unasked): (Vec<Unknown>, _) = (lists.into_iter().flatten().collect(), Vec::new());
    for node in snapshot.nodes.items() {
        let host = snapshot.hosts.get(&node.name).and_then(|host| unknown::of(format!("host/{}", node.name), host));
        let is_moved = rollback.strategy.plugins.iter().any(|plugin| rollback.has_moved(node, plugin));
        // A worker that is in-tree, volumes and all, has nothing to restore, and a new one has no backup.
        let is_in_tree = node.kubelet_args.value().is_some_and(|args| Flags::of(args).is_in_tree());
        let is_untouched = (is_in_tree && !is_moved)
            || !rollback.covers(Component::Kubelet)
            || (rollback.old_node(node).is_none() && !node.ready);
        match rollback.left_alone.contains(&node.name.as_str()) || (is_untouched && !snapshot.is_control_plane(node)) {
            true => unasked.extend(host),
            false => asked.extend(host),
        }
    }
    let others = snapshot.hosts.iter().filter(|(name, _)| snapshot.node(name).is_none());
    asked.extend(others.filter_map(|(name, host)| unknown::of(format!("host/{name}"), host)));
    if rollback.of(EditPhase::Storage, Component::Kubelet).next().is_some() {
        asked.extend(unknown::of("pods to drain", &snapshot.drains));
    }
    Ok(Audit::new(&context, findings, (asked, unasked)))
}
