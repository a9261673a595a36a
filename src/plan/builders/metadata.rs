//! Labels, annotations and finalizers come back. Only the keys that ccmctl or a CCM writes are restored: the others
//! are the operator's, whenever they were set.

use std::collections::{BTreeMap, BTreeSet};

use super::kubelet;
use crate::flags::Flags;
use crate::model::{
    BALANCER_FINALIZER, CLOUD_LABELS, Change, Controller, Kind, Node, ObjectRef, Operation, PROVIDED_NODE_IP, Pace,
    Snapshot, Stage,
};
use crate::plan::planner::RollbackPlanner;
use crate::syntax::redact::MASK;

type Map = BTreeMap<String, String>;

/// The old value, or none, of each key that matters and differs.
fn differences(old: &Map, now: &Map, matters: impl Fn(&str) -> bool) -> BTreeMap<String, Option<String>> {
    let keys: BTreeSet<_> =
        old.keys().chain(now.keys()).filter(|key| matters(key) && old.get(*key) != now.get(*key)).collect();
    keys.into_iter().map(|key| (key.clone(), old.get(key).cloned())).collect()
}

/// A baseline holds some values masked, and most of a Node's not at all.
fn annotations(object: &ObjectRef, old: &Map, now: &Map, matters: impl Fn(&str) -> bool) -> Vec<Change> {
    let known = differences(old, now, matters)
        .into_iter()
        .filter(|(_, value)| value.as_ref().is_none_or(|value| !value.is_empty() && !value.contains(MASK)));
    known
        .map(|(key, value)| Change::Annotate { object: object.clone(), before: now.get(&key).cloned(), key, value })
        .collect()
}

fn labels(old: &Node, node: &Node, matters: impl Fn(&str) -> bool) -> Option<Change> {
    let labels = differences(&old.labels, &node.labels, matters);
    let mut before = node.labels.clone();
    before.retain(|key, _| labels.contains_key(key));
    (!labels.is_empty()).then(|| Change::SetLabels { node: node.name.clone(), labels, before })
}

/// A kubelet never takes a CSI driver's labels off again.
pub fn labels_of_nodes(planner: &RollbackPlanner, keys: &[&str]) -> Vec<Operation> {
    let (rollback, snapshot) = (planner.rollback, planner.rollback.snapshot);
    let of_node =
        |node: &Node| on_node(snapshot, node, vec![labels(rollback.old_node(node)?, node, |key| keys.contains(&key))?]);
    snapshot.nodes.items().iter().filter_map(of_node).collect()
}

pub fn on_node(snapshot: &Snapshot, node: &Node, changes: Vec<Change>) -> Option<Operation> {
    (!changes.is_empty()).then(|| kubelet::on_node(snapshot, node, node.subject(), [Stage::new(changes, [])]))
}

pub fn of_nodes(planner: &RollbackPlanner) -> Vec<Operation> {
    let of_node = |node: &Node| {
        let old = planner.rollback.old_node(node)?;
        let is_cloud_label =
            |key: &str| CLOUD_LABELS.as_flattened().contains(&key) || planner.ccm_spec.provider.info().is_own_key(key);

        let matters = |key: &str| key == PROVIDED_NODE_IP || planner.ccm_spec.provider.info().is_own_key(key);
        let mut changes = annotations(&Kind::Node.named(&node.name), &old.annotations, &node.annotations, matters);
        changes.extend(labels(old, node, is_cloud_label));
        on_node(planner.rollback.snapshot, node, changes)
    };
    planner.rollback.snapshot.nodes.items().iter().filter_map(of_node).collect()
}

pub fn of_services(planner: &RollbackPlanner) -> Vec<Operation> {
    let rollback = planner.rollback;

    let loses_it =
        rollback.old_ccm().is_none_or(|old| !Flags::of(&old.args).ccm_controllers().contains(&Controller::Service));
    let balancers = rollback.snapshot.load_balancers.items().iter().filter(|_| loses_it);
    let operations = balancers.filter_map(|now| {
        let old = rollback.baseline.load_balancers.items().iter().find(|old| old.uid == now.uid)?;
        let mut changes = annotations(&now.service, &old.annotations, &now.annotations, |key| {
            planner.ccm_spec.provider.info().is_own_key(key)
        });
        // On a balancer that was yet to be built, the usual one may be the in-tree provider's own.
        let is_ccms = |name: &str| {
            let provider = planner.ccm_spec.provider;
            provider.info().is_own_key(name)
                || (name == BALANCER_FINALIZER && (old.is_healthy() || !provider.info().was_in_tree))
        };
        // A CCM that is still waiting for its turn can add the usual one after this plan is made.
        let expected = rollback.has_gained(Controller::Service).then(|| BALANCER_FINALIZER.to_string());
        let finalizers: BTreeSet<_> = now.finalizers.iter().chain(&expected).collect();
        let added = finalizers.into_iter().filter(|name| is_ccms(name) && !old.finalizers.contains(name));
        changes.extend(added.map(|name| Change::RemoveFinalizer { object: now.service.clone(), name: name.clone() }));
        (!changes.is_empty())
            .then(|| Operation { pace: Pace::Waves, ..Operation::new(&now.service, [Stage::new(changes, [])]) })
    });
    operations.collect()
}
