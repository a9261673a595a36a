//! What a plan does to the cluster, in the few lines that it opens with. All is read off its operations.

mod edits;
mod outages;

use std::collections::BTreeSet;

use anstyle::Style;

use super::page::{BOLD, PLAIN, Page, RED, YELLOW, counted, duration, grouped, some_of};
use crate::execute::{Limits, least_window};
use crate::model::{Change, Component, Eviction, INSTALLER_PREFIX, Operation, Plan, Purpose, StepName};
use crate::plan::NODE_DELETION;

const LOSSES_SHOWN: usize = 8;

/// A label, and one sentence or several.
pub struct Row {
    pub label: &'static str,
    pub style: Style,
    pub lines: Vec<String>,
}

pub fn rows(plan: &Plan, limits: &Limits) -> Vec<Row> {
    // A migration can be planned from a part of the cluster. "None" is said only where all that it rests on was read.
    let topology = &plan.topology;
    let lacks = |subject: &str| plan.unseen.iter().any(|unknown| unknown.subject.starts_with(subject));
    let has_servers = topology.api_servers > 0 && !lacks(Component::ApiServer.program());
    let always = |label: &'static str, style, is_read: bool, lines: Vec<String>| match lines.is_empty() {
        true if plan.purpose != Purpose::Migrate || (is_read && topology.backends.is_some()) => Row {
            label,
            style: BOLD,
            lines: vec![if ["Nodes", "Services"].contains(&label) { "no change" } else { "none" }.into()],
        },
        true => Row { label, style: YELLOW.bold(), lines: vec!["not known, as not all was read".into()] },
        false => Row { label, style, lines },
    };
    let if_any = |label, style, lines| Row { label, style, lines };
    let mut rows = vec![
        if_any("Goal", BOLD, Vec::from_iter(goal(plan))),
        always("Restarts", BOLD, has_servers && !lacks("kube"), outages::restarts(plan)),
        always("Drains", YELLOW.bold(), topology.has_volumes, drains(plan)),
        always("API down", YELLOW.bold(), has_servers, outages::api(plan)),
        if_any("Balancers", BOLD, outages::balancers(plan, limits)),
        always("Nodes", BOLD, true, edits::nodes(plan)),
        always("Services", BOLD, topology.load_balancers.is_some(), edits::services(plan)),
        if_any("Objects", BOLD, edits::objects(plan)),
        if_any("Also", BOLD, edits::others(plan)),
        always("No undo", RED.bold(), true, losses(plan)),
        if_any("Your part", YELLOW.bold(), tasks(plan)),
        if_any("Warnings", YELLOW.bold(), warnings(plan)),
        if_any("Not seen", YELLOW.bold(), unseen(plan)),
        if_any("Window", BOLD, vec![window(plan, limits)]),
    ];
    rows.retain(|row| !row.lines.is_empty());
    rows
}

pub fn show(page: &mut Page, plan: &Plan, limits: &Limits) {
    for Row { label, style, lines } in rows(plan, limits) {
        for (index, line) in lines.iter().enumerate() {
            let bullet = if lines.len() > 1 { "- " } else { "" };
            page.hanging(0, style, &format!("{:10}{bullet}", if index == 0 { label } else { "" }), PLAIN, line);
        }
    }
}

/// The title of any other plan says it.
fn goal(plan: &Plan) -> Option<String> {
    let limit = plan.limit.map(|step| format!(", up to step {step}")).unwrap_or_default();
    (plan.purpose == Purpose::Migrate).then(|| format!("move to an external cloud-controller-manager (CCM){limit}"))
}

fn has_change(operation: &Operation, is_it: impl Fn(&Change) -> bool) -> bool {
    operation.changes().any(is_it)
}

/// A task in which an installer, and not ccmctl, changes the hosts.
fn is_rollout(step: StepName, operation: &Operation) -> bool {
    operation.task.is_some() && (step == StepName::Kubernetes || operation.target.starts_with(INSTALLER_PREFIX))
}

fn has_rollout(plan: &Plan) -> bool {
    plan.operations_with_steps().any(|(step, operation)| is_rollout(step, operation))
}

fn evicted(plan: &Plan, is_it: impl Fn(Eviction) -> bool) -> Vec<&str> {
    let effects = plan.operations().flat_map(|operation| &operation.side_effects);
    let pods = effects.filter(|effect| Eviction::of(effect).is_some_and(&is_it)).map(|effect| effect.field.as_str());
    Vec::from_iter(pods.collect::<BTreeSet<_>>())
}

fn drains(plan: &Plan) -> Vec<String> {
    let drained = plan.changes().filter_map(|change| match change {
        Change::Drain { node, .. } => Some(node),
        _ => None,
    });
    let (nodes, pods) = (Vec::from_iter(drained), evicted(plan, |_| true));
    let mut lines = Vec::new();
    if !nodes.is_empty() {
        lines.push(format!("{}: {}", counted(nodes.len(), "Node"), some_of(&nodes)));
        let again = if nodes.len() > 1 { ", and again from any Node that is drained later" } else { "" };
        lines.push(match pods.len() {
            _ if !plan.topology.has_drain_pods => {
                "their pods were not read: all move but DaemonSet and static pods".into()
            }
            0 => "no pod that runs there now has to move".into(),
            1 => format!("{} is evicted{again}", pods[0]),
            count => format!("{count} pods are evicted{again}: {}", some_of(&pods)),
        });
    }
    lines.extend(has_rollout(plan).then(|| match plan.topology.installer_replaces_nodes {
        true => "the installer replaces the Nodes, so every pod on them moves".into(),
        false => "whichever Nodes you or the installer drain".into(),
    }));
    lines
}

/// The loss of data comes first.
fn losses(plan: &Plan) -> Vec<String> {
    let of_pods = [
        (Eviction::Final, "the deletion of pods that have no controller"),
        (Eviction::LosesEmptyDir, "the loss of emptyDir data"),
    ];
    let of_pods = of_pods.into_iter().filter_map(|(kind, loss)| {
        let pods = evicted(plan, |eviction| eviction == kind);
        (!pods.is_empty()).then(|| format!("{loss}: {}", some_of(&pods)))
    });
    let marked =
        plan.operations().flat_map(|operation| operation.irreversible.iter().map(move |loss| (loss, operation)));
    let is_single = |operations: &[&Operation]| matches!(operations, [one] if one.target.node.is_some() || one.target.starts_with("service/"));
    // There can be any number of those on a single Node or Service, and they must not push the rest off the list.
    let mut marked = grouped(marked);
    marked.sort_by_key(|(_, operations)| is_single(operations));
    let marked = marked.into_iter().map(|(loss, operations)| match operations.len() {
        _ if loss == NODE_DELETION => format!("a risk, and not planned: {loss}"),
        _ if is_single(&operations) => format!("{loss} ({})", operations[0].target),
        1 => loss.clone(),
        count if operations.iter().all(|one| one.target.node.is_some()) => format!("on each of {count} Nodes, {loss}"),
        count => format!("{loss} ({count} times)"),
    });
    let record = (plan.purpose == Purpose::Cleanup)
        .then(|| "the deletion of the migration's record, which a rollback needs".into());
    let replaced = (has_rollout(plan) && plan.topology.installer_replaces_nodes)
        .then(|| "the replacement of the Nodes: their names, addresses and local data are gone".into());
    let mut lines: Vec<_> = of_pods.chain(replaced).chain(record).chain(marked).collect();
    if lines.len() > LOSSES_SHOWN {
        let more = lines.drain(LOSSES_SHOWN..).count();
        lines.push(format!("and {more} more, which the whole plan lists"));
    }
    lines
}

fn tasks(plan: &Plan) -> Vec<String> {
    let tasks =
        plan.operations_with_steps().filter_map(|(step, operation)| Some(((step, &operation.task.as_ref()?.what), ())));
    let line = |((step, what), times): (_, Vec<()>)| match times.len() {
        1 => format!("{step}: {what}"),
        count => format!("{step}, {count} times: {what}"),
    };
    grouped(tasks).into_iter().map(line).collect()
}

fn warnings(plan: &Plan) -> Vec<String> {
    let rules = |waived: bool| {
        let rules = plan.findings.iter().filter(|finding| finding.waived == waived).map(|finding| (finding.rule, ()));
        let rules = grouped(rules).into_iter().map(|(rule, found)| format!("{rule} ({})", found.len()));
        Some(rules.collect::<Vec<_>>().join(", ")).filter(|list| !list.is_empty())
    };
    rules(false)
        .map(|rules| format!("{rules}; these do not block"))
        .into_iter()
        .chain(rules(true).map(|rules| format!("waived: {rules}")))
        .collect()
}

fn unseen(plan: &Plan) -> Vec<String> {
    let subjects: Vec<_> = plan.unseen.iter().map(|unknown| &unknown.subject).collect();
    let unread = (!subjects.is_empty()).then(|| format!("{}. So the real impact may be larger", some_of(&subjects)));
    let inexact = (!plan.is_exact()).then(|| "the hosts' files, so this plan cannot be run as it is".into());
    unread.into_iter().chain(inexact).collect()
}

fn window(plan: &Plan, limits: &Limits) -> String {
    let has_task = plan.operations().any(|operation| operation.task.is_some());
    let tasks = if has_task { ", plus the time for your part" } else { "" };
    match least_window(&plan.steps, limits) {
        time if time.is_zero() && has_task => "the time for your part".into(),
        time if plan.purpose == Purpose::Cleanup => duration(time),
        time => format!("{}, with time for a failure and its undo{tasks}", duration(time)),
    }
}
