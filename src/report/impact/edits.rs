//! What changes on Nodes, Services and other objects.

use std::collections::BTreeSet;

use super::has_rollout;
use crate::model::{Change, Difference, Eviction, Kind, ObjectRef, Operation, Plan};
use crate::report::page::{counted, distinct, grouped, some_of};

/// ccmctl's own annotations tell only of its progress.
fn is_bookkeeping(key: &str) -> bool {
    key.starts_with("ccmctl/")
}

fn is_of_node(effect: &Difference) -> bool {
    effect.field.starts_with("label ") || ["addresses", "providerID"].contains(&effect.field.as_str())
}

fn is_of_service(effect: &Difference) -> bool {
    effect.field.starts_with("service/")
}

/// Each kind of change, with the names of all that it is made on.
fn by_change<'a>(pairs: impl Iterator<Item = (String, &'a str)>) -> impl Iterator<Item = (String, Vec<&'a str>)> {
    grouped(pairs).into_iter().map(|(change, names)| (change, Vec::from_iter(BTreeSet::from_iter(names))))
}

pub fn nodes(plan: &Plan) -> Vec<String> {
    let of_change = |operation: &Operation, change: &Change| match change {
        Change::Taint { .. } if operation.stages.iter().all(|stage| stage.gates.is_empty()) => {
            vec!["closed to new pods until a CCM runs, by a taint".into()]
        }
        Change::Taint { .. } => vec!["closed to new pods for a moment, by a taint".into()],
        Change::Untaint { .. } => vec!["untainted".into()],
        Change::Cordon { .. } => vec!["cordoned for the drain".into()],
        Change::SetLabels { labels, .. } => labels.keys().map(|key| format!("label {key} changed")).collect(),
        Change::Annotate { object, key, .. } if object.kind == Kind::Node && !is_bookkeeping(key) => {
            vec![format!("annotation {key} changed")]
        }
        Change::RestoreNetwork { .. } => vec!["marked NetworkUnavailable by the CCM, until ccmctl clears that".into()],
        Change::InstallPlugin { .. } => vec!["registry plugin installed".into()],
        Change::RemovePlugin { .. } => vec!["registry plugin removed".into()],
        Change::RemoveBackups { .. } => vec!["backups removed".into()],
        _ => Vec::new(),
    };
    let pairs = plan.operations().flat_map(|operation| {
        let effects = operation.side_effects.iter().filter(|effect| is_of_node(effect));
        let effects = effects.map(|effect| format!("{} changed", effect.field));
        let name = operation.target.node.as_deref().unwrap_or(&operation.target);
        operation
            .changes()
            .flat_map(move |change| of_change(operation, change))
            .chain(effects)
            .map(move |what| (what, name))
    });
    let parts: Vec<_> =
        by_change(pairs).map(|(change, names)| format!("{change} ({})", counted(names.len(), "Node"))).collect();
    let by_installer = has_rollout(plan).then(|| "whatever the installer changes".into());
    (!parts.is_empty()).then(|| parts.join("; ")).into_iter().chain(by_installer).collect()
}

pub fn services(plan: &Plan) -> Vec<String> {
    let changes = plan.changes().filter_map(|change| match change {
        Change::PinAddress { service, .. } => Some(("loadBalancerIP is set".into(), service)),
        Change::Annotate { object, key, .. } if !is_bookkeeping(key) => {
            Some((format!("annotation {key} changes"), object))
        }
        Change::ResyncBalancer { service } => Some(("its balancer is ensured again in the cloud".into(), service)),
        Change::RemoveFinalizer { object, .. } => Some(("the CCM's finalizer is removed".into(), object)),
        _ => None,
    });
    let changes =
        changes.filter(|(_, object)| object.kind == Kind::Service).map(|(what, object)| (what, object.to_string()));
    let effects =
        plan.operations().flat_map(|operation| &operation.side_effects).filter(|effect| is_of_service(effect));
    let effects = effects.map(|effect| {
        let (service, field) = effect.field.split_once(", ").unwrap_or((&effect.field, "its balancer"));
        (format!("{field} -> {}", effect.after), service.to_string())
    });
    let pairs: Vec<_> = changes.chain(effects).collect();
    let lines = by_change(pairs.iter().map(|(what, service)| (what.clone(), service.as_str())));
    lines.map(|(change, services)| format!("{}: {change}", some_of(&services))).collect()
}

/// What the run both creates and deletes is left out.
pub fn objects(plan: &Plan) -> Vec<String> {
    let [mut created, mut changed, mut deleted] = [(); 3].map(|()| BTreeSet::<&ObjectRef>::new());
    for change in plan.changes() {
        match change {
            Change::PutObject { manifest, before: None } => _ = created.insert(&manifest.object),
            Change::PutObject { manifest, .. } => _ = changed.insert(&manifest.object),
            Change::EditConfigMap { object, .. } | Change::RestoreConfigMap { object, .. } => {
                _ = changed.insert(object)
            }
            Change::DeleteObject { object } => _ = deleted.insert(object),
            _ => {}
        }
    }
    let (created, changed, deleted) = (&created - &deleted, &changed - &deleted, &(&deleted - &created) - &changed);
    // Of many objects, the workloads say most.
    let part = |verb: &str, objects: BTreeSet<&ObjectRef>| {
        let is_named =
            |object: &&&ObjectRef| objects.len() <= 2 || matches!(object.kind, Kind::DaemonSet | Kind::Deployment);
        let named: Vec<_> = objects.iter().filter(is_named).map(ToString::to_string).collect();
        match (named.len(), objects.len()) {
            (_, 0) => None,
            (0, all) => Some(format!("{verb} {}", counted(all, "object"))),
            (some, all) if some == all => Some(format!("{verb} {}", named.join(", "))),
            (some, all) => Some(format!("{verb} {} and {} more", named.join(", "), all - some)),
        }
    };
    let parts: Vec<_> =
        [part("creates", created), part("changes", changed), part("deletes", deleted)].into_iter().flatten().collect();
    Vec::from_iter((!parts.is_empty()).then(|| parts.join("; ")))
}

/// Side effects that no other row has, and a time in which dead machines keep their Nodes.
pub fn others(plan: &Plan) -> Vec<String> {
    let effects = plan
        .operations_with_steps()
        .flat_map(|(step, operation)| operation.side_effects.iter().map(move |effect| (step, effect)));
    let effects =
        effects.filter(|(_, effect)| !is_of_node(effect) && !is_of_service(effect) && Eviction::of(effect).is_none());
    let effects = distinct(effects.map(|(step, effect)| format!("in step {step}, {}: {}", effect.field, effect.after)));
    let has_gap = plan.steps.iter().any(|step| plan.is_in_lifecycle_gap(step.name));
    let gap = has_gap.then(|| "between handover and lifecycle, a machine that is gone keeps its Node".into());
    let drivers = plan.changes().filter(|change| matches!(change, Change::DeregisterDriver { .. }));
    effects.into_iter().chain(drivers.map(ToString::to_string)).chain(gap).collect()
}
