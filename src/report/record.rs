//! What was done, for the change ticket.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::dedup::{self, Names};
use super::markdown::{escaped, fenced, item, section};
use super::page::{duration, grouped, some_of};
use super::{audit, diff};
use crate::audit::Audit;
use crate::model::{Checkpoint, HOSTNAME_LABEL, Migration, RunState, Snapshot};
use crate::state::{Entry, Record};

/// A cluster at one time.
pub struct State<'a> {
    pub snapshot: &'a Snapshot,
    pub audit: &'a Audit,
}

/// `title` says what `migration` is the beginning of.
pub fn markdown(title: &str, migration: &Migration, entries: &[Entry], before: &State, after: &State) -> String {
    let cluster = &migration.cluster;
    let known = |value: &Option<String>| value.clone().unwrap_or_else(|| "not known".into());
    let runs: Vec<_> = entries.chunk_by(|_, next| !matches!(next.record, Record::RunStarted { .. })).collect();
    let head = format!("# {title} {} of {}\n\n", escaped(&migration.id), escaped(&known(&cluster.context)));
    let facts = [
        item("Cluster", &format!("{}, kube-system UID {}", known(&cluster.server), known(&cluster.uid))),
        item("Now", &audit::verdict(after.audit).1),
        item(
            "Source",
            "the journal of the machine that wrote this; runs from other machines are in their own journals",
        ),
    ];
    let runs = runs.iter().filter_map(|entries| run(entries)).collect::<String>();
    head + &facts.concat() + &runs + &comparison(before, after) + &changes(&migration.baseline, entries)
}

fn table(head: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let row = |cells: Vec<String>| {
        format!("| {} |\n", cells.iter().map(|cell| escaped(cell)).collect::<Vec<_>>().join(" | "))
    };
    let rows: String = rows.into_iter().map(row).collect();
    format!("\n| {} |\n|{}\n{rows}", head.join(" | "), "---|".repeat(head.len()))
}

/// A step lasts until the next checkpoint or, in a run that was cut off, until its last record.
fn run(entries: &[Entry]) -> Option<String> {
    let checkpoints = entries.iter().filter_map(|entry| match &entry.record {
        Record::Checkpoint { checkpoint } => Some(checkpoint),
        _ => None,
    });
    let (checkpoints, began, ended): (Vec<&Checkpoint>, _, _) =
        (checkpoints.collect(), entries.first()?.time, entries.last()?.time);
    let last = checkpoints.last()?;
    let between = |from: Timestamp, to: Timestamp| duration(to.duration_since(from).unsigned_abs());
    let ending = match last.state {
        RunState::Running => "it was cut off, or is still running",
        RunState::Done => "done",
        RunState::Paused => "it stopped at a safe stop, or for the operator",
        RunState::Failed => "it failed",
    };
    let mut text = format!("\n## {}, {began:.0}\n\n", last.purpose.command());
    text += &[
        item("Who", &last.by),
        item("Plan", &last.plan),
        item("Ended", &format!("{ended:.0}, after {}: {ending}", between(began, ended))),
    ]
    .concat();
    for entry in entries {
        match &entry.record {
            Record::RunStarted { waivers } => {
                text.extend(waivers.iter().map(|waiver| item("Waived", &waiver.to_string())))
            }
            Record::UnitFailed { setback } => {
                text += &item("Failed", &format!("{}: {}", setback.unit.target, setback.seen))
            }
            Record::UnitUndone { unit: operation } => text += &item("Undone", &operation.target),
            _ => {}
        }
    }
    let ends = checkpoints.iter().skip(1).map(|next| next.time).chain([ended]);
    let steps = checkpoints.iter().zip(ends).filter(|(begun, _)| begun.state == RunState::Running);
    let rows = steps.filter_map(|(begun, end)| {
        Some(vec![begun.step?.to_string(), format!("{:.0}", begun.time), between(begun.time, end)])
    });
    Some(text + &table(&["Step", "Began", "Took"], rows))
}

fn comparison(before: &State, after: &State) -> String {
    let components: BTreeSet<_> =
        [before, after].iter().flat_map(|state| &state.audit.components).map(|group| group.component).collect();
    let row = |name: String, of: &dyn Fn(&State) -> Vec<String>| {
        let [old, new] =
            [before, after].map(of).map(|list| if list.is_empty() { "none".into() } else { list.join(", ") });
        vec![name, old, new]
    };
    let mut rows = Vec::new();
    for component in components {
        let states = |state: &State| {
            let groups = state.audit.components.iter().filter(|group| group.component == component);
            groups
                .map(|group| format!("{} {}", group.nodes.len(), group.provider.as_deref().unwrap_or(group.state)))
                .collect()
        };
        rows.push(row(component.to_string(), &states));
    }
    rows.push(row("CCM".into(), &|state| state.snapshot.ccms.items().iter().map(|ccm| ccm.image.clone()).collect()));
    for old in before.snapshot.load_balancers.items() {
        let addresses = |state: &State| {
            let balancers = state.snapshot.load_balancers.items().iter();
            balancers.filter(|new| new.uid == old.uid).flat_map(|new| new.ingress.clone()).collect()
        };
        rows.push(row(old.service.to_string(), &addresses));
    }
    let changed = before.snapshot.nodes.items().iter().flat_map(|old| {
        let differences = after.snapshot.node(&old.name).map(|new| old.identity().differences(&new.identity()));
        let fields = differences.map_or(vec!["gone".into()], |found| found.into_iter().map(|one| one.field).collect());
        fields.into_iter().map(|field| (field, &old.name))
    });
    let changed = grouped(changed).into_iter().map(|(field, nodes)| format!("{field}: {}", some_of(&nodes)));
    let table = table(&["What", "Before", "After"], rows);
    format!("\n## Before and after\n{table}{}", section("What changed in Nodes", changed))
}

fn changes(baseline: &Snapshot, entries: &[Entry]) -> String {
    let names = |target: &str| {
        let node = target.split_once('/').and_then(|(_, name)| baseline.node(name));
        node.map(|node| Names::new(&node.name, node.labels.get(HOSTNAME_LABEL).map(String::as_str), &node.addresses))
            .unwrap_or_default()
    };
    let intents = entries.iter().filter_map(|entry| match &entry.record {
        Record::Intent { unit: operation, change } => Some((
            (operation.step, names(&operation.target).hidden_in(&dedup::essence_of(change))),
            (&operation.target, change),
        )),
        _ => None,
    });
    let mut text = "\n## Changes\n\nEach is listed once it was begun, undos too. Where Nodes share a change, NODE, HOST and ADDRESS stand for each Node's own name and address.\n\n".to_string();
    for ((step, _), same_kind) in grouped(intents) {
        let (targets, (first, change)) =
            (Vec::from_iter(same_kind.iter().map(|(target, _)| *target).collect::<BTreeSet<_>>()), same_kind[0]);
        let names = if targets.len() > 1 { names(first) } else { Names::default() };
        text += &item(&step.to_string(), &format!("{}: {}", some_of(&targets), names.hidden_in(&change.to_string())));
        let diff = names.hidden_in(&diff::plain(change));
        text.extend((!diff.is_empty()).then(|| fenced("diff", &diff)));
    }
    text
}
