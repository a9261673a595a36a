//! Whether what is left to do is still a part of a saved plan. The plan's own progress takes operations and changes
//! away, so only what is new or different counts.

use std::collections::BTreeMap;
use std::mem::discriminant;

use serde::Serialize;
use serde_json::{Value, json};
use similar::{ChangeTag, TextDiff};

use crate::flags;
use crate::model::{Change, Gate, HOSTNAME_LABEL, ObjectRef, Operation, Plan, StepName};

const LINES_SHOWN: usize = 4;

/// One sentence for each way in which `fresh` does something that `saved` does not.
pub fn departures(saved: &Plan, fresh: &Plan) -> Vec<String> {
    let operations = saved.operations_with_steps().map(|(step, operation)| ((step, &*operation.target), operation));
    let saved_operations: BTreeMap<_, _> = operations.collect();
    let mut found = Vec::new();
    // The CCM's Secret is made from it, and may be in place already.
    let configs = saved.cloud_config.as_ref().zip(fresh.cloud_config.as_ref());
    if let Some((old, new)) = configs
        .filter(|(old, new)| old != new && fresh.steps.first().is_some_and(|step| step.name <= StepName::Handover))
    {
        found.push(format!("the cloud config has changed: {}", lines(old, new)));
    }
    for step in &fresh.steps {
        for operation in &step.operations {
            let departure = match saved_operations.get(&(step.name, &*operation.target)) {
                Some(old) => of_operation(old, operation),
                None => Some("it is not in the saved plan".into()),
            };
            found.extend(departure.map(|departure| format!("{}, {}: {departure}", step.name, operation.target)));
        }
    }
    found
}

fn gates(operation: &Operation) -> impl Iterator<Item = &Gate> {
    operation.preconditions.iter().chain(operation.stages.iter().flat_map(|stage| &stage.gates))
}

fn of_operation(old: &Operation, new: &Operation) -> Option<String> {
    // The plan has created that workload, and a run that resumes it starts the pods afresh.
    let is_own_restart = |change: &Change| {
        let puts = |workload: &ObjectRef| {
            old.changes().any(|put| matches!(put, Change::PutObject { manifest, .. } if manifest.object == *workload))
        };
        matches!(change, Change::RestartPods { workload } if puts(workload))
    };
    // It only takes the plan's own rollout back, or finishes it.
    let is_own_restoration = |change: &Change| {
        matches!(change, Change::RestoreTemplate { .. } | Change::Annotate { value: None, .. })
            && old.changes().any(|own| matches!(own, Change::SaveTemplate { .. }))
    };
    let of_changes =
        new.changes().filter(|change| !is_own_restart(change) && !is_own_restoration(change)).find_map(|change| {
            let twins: Vec<_> = old
                .changes()
                .filter(|twin| twin.to_string() == change.to_string() || is_same_put(twin, change))
                .collect();
            match twins.first() {
                _ if twins.iter().any(|twin| is_same(twin, change)) => None,
                Some(twin) => Some(format!("the change \"{change}\" differs: {}", lines(&text(twin), &text(change)))),
                None => Some(format!("the change \"{change}\" is new")),
            }
        });
    let of_undo = || {
        let loss = new.irreversible.iter().find(|loss| !old.irreversible.contains(loss))?;
        Some(format!("this could no longer be undone: {loss}"))
    };
    of_changes.or_else(of_undo).or_else(|| {
        gates(new).filter(|gate| !is_only_a_check(gate)).find_map(|gate| {
            let twins = gates(old).filter(|twin| discriminant(*twin) == discriminant(gate));
            // One twin that fits is enough, and `None` sorts first.
            twins.map(|twin| of_gate(twin, gate)).min().unwrap_or_else(|| Some(format!("the gate \"{gate}\" is new")))
        })
    })
}

/// No approval is needed for it, whatever it looks at.
fn is_only_a_check(gate: &Gate) -> bool {
    matches!(
        gate,
        Gate::LoadBalancersKept { .. }
            | Gate::PodsAdmissible { .. }
            | Gate::ApiServersInRotation { .. }
            | Gate::BalancerHasAddress { .. }
            | Gate::DriverControllerReady { .. }
            | Gate::RolledOut { .. }
    )
}

fn is_same_put(a: &Change, b: &Change) -> bool {
    matches!((a, b), (Change::PutObject { manifest: a, .. }, Change::PutObject { manifest: b, .. }) if a.object == b.object)
}

fn is_same(saved: &Change, fresh: &Change) -> bool {
    let mut saved = saved.clone();
    if let (Change::EditFile { rewrite: old, .. }, Change::EditFile { rewrite: new, .. }) = (&mut saved, fresh)
        && flags::is_same_rewrite(old, new)
    {
        old.clone_from(new);
    }
    essence(&saved) == essence(fresh)
}

fn essence(change: &Change) -> Value {
    match change {
        Change::PutObject { manifest, .. } => json!(manifest),
        // Each balancer has a gate of its own.
        Change::RollOut { before, after, .. } => json!([before, after]),
        _ => without_addresses(change),
    }
}

/// What the change starts from, where that is what can differ.
fn text(change: &Change) -> String {
    match change {
        // A plan of an earlier release may show what is hidden now.
        Change::EditFile { rewrite, .. } => flags::mask(&rewrite.before, rewrite.kind),
        Change::EditConfigMap { rewrite, .. } => rewrite.before.clone(),
        Change::EditArgs { before, .. } => before.join("\n") + "\n",
        _ => {
            // An earlier release had the keys in another order.
            let mut essence = essence(change);
            essence.sort_all_objects();
            format!("{essence:#}\n").replace("\\n", "\n")
        }
    }
}

fn of_gate(old: &Gate, new: &Gate) -> Option<String> {
    match (old, new) {
        (Gate::NodeAsPlanned { planned: old, .. }, Gate::NodeAsPlanned { planned: new, .. }) => {
            // The plan itself changes the hostname label.
            let mut differences =
                old.differences(new).into_iter().filter(|found| !found.field.ends_with(HOSTNAME_LABEL));
            differences.next().map(|difference| format!("the Node has changed, in {difference}"))
        }
        // Each Node has a `NodeAsPlanned` of its own, in which a change shows.
        (Gate::AddressesHeld { .. }, _) | (Gate::RoutesHealthy { .. }, _) => None,
        // Which image it is asked for depends on pod churn.
        (Gate::PluginAnswers { .. }, _) => None,
        (Gate::NodesProven { free_to_go: old, .. }, Gate::NodesProven { free_to_go: new, .. }) => new
            .iter()
            .find(|node| !old.contains(node))
            .map(|node| format!("the Node {node} is not Ready, and would be let go")),
        (Gate::NodesExist { nodes: old }, Gate::NodesExist { nodes: new }) => {
            let old: BTreeMap<_, _> = old.iter().map(|node| (&node.name, &node.uid)).collect();
            new.iter()
                .find(|node| old.get(&node.name) != Some(&&node.uid))
                .map(|node| format!("the Node {} is new", node.name))
        }
        (Gate::LoadBalancersEnsured { services: old }, Gate::LoadBalancersEnsured { services: new }) => {
            new.iter().find_map(|new| match old.iter().find(|old| old.uid == new.uid) {
                None => Some(format!("{} is new", new.service)),
                Some(old) if old.ingress != new.ingress => Some(format!("{} has another address", new.service)),
                Some(old) => {
                    (old.annotations != new.annotations).then(|| format!("{} has other annotations", new.service))
                }
            })
        }
        _ => {
            let [old_text, new_text] = [old, new].map(|gate| format!("{:#}\n", without_addresses(gate)));
            (old_text != new_text).then(|| format!("the gate \"{new}\" differs: {}", lines(&old_text, &new_text)))
        }
    }
}

/// The way to a host is no part of what is done there.
fn without_addresses(part: &impl Serialize) -> Value {
    fn strip(value: &mut Value) {
        match value {
            Value::Object(fields) => {
                if fields.len() == 2 && fields.contains_key("name") {
                    fields.shift_remove("address");
                }
                fields.values_mut().for_each(strip);
            }
            Value::Array(items) => items.iter_mut().for_each(strip),
            _ => {}
        }
    }
    let mut value = json!(part);
    strip(&mut value);
    value
}

fn lines(old: &str, new: &str) -> String {
    let diff = TextDiff::from_lines(old, new);
    let changed = diff.iter_all_changes().filter_map(|line| match line.tag() {
        ChangeTag::Delete => Some(format!("was `{}`", line.value().trim())),
        ChangeTag::Insert => Some(format!("now `{}`", line.value().trim())),
        ChangeTag::Equal => None,
    });
    changed.take(LINES_SHOWN).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Kind, Manifest};

    #[test]
    fn the_order_of_keys_is_no_difference() {
        let manifest = |content| Manifest { object: Kind::Secret.in_system("a"), content };
        let shown = |content| text(&Change::PutObject { manifest: manifest(content), before: None });
        assert_eq!(shown(json!({"name": 1, "labels": 2})), shown(json!({"labels": 2, "name": 1})));
    }
}
