use super::page::{BOLD, CYAN, DIM, PLAIN, Page, RED, YELLOW};
use super::unknowns;
use crate::model::{Checkpoint, ControllerOwner, NodeCounts, Owner, RunState, Status};

pub fn text(status: &Status) -> String {
    let mut page = Page::new();
    let is_alarming = status.controllers.iter().any(|found| matches!(found.owner, Owner::Nothing | Owner::Both));
    page.line(0, if is_alarming { RED.bold() } else { BOLD }, &status.condition);
    for ControllerOwner { controller, owner } in &status.controllers {
        let owner = match owner {
            Owner::ControllerManager => "kube-controller-manager",
            Owner::Ccm => "the CCM",
            Owner::Kubelets => "each kubelet, for its own Node",
            Owner::Both => "BOTH kube-controller-manager and the CCM",
            Owner::Nothing => "NOTHING",
            Owner::Unknown => "unknown",
        };
        page.line(2, PLAIN, &format!("{:22}{owner}", controller.name()));
    }
    page.gap();
    let cluster = &status.cluster;
    let context = cluster.context.as_deref().unwrap_or("no context");
    let place = format!("{context} ({})", cluster.server.as_deref().unwrap_or_default());
    page.labelled(0, DIM, "Cluster", &place);
    page.labelled(0, DIM, "Migration", status.migration.as_deref().unwrap_or("none on record"));
    let is_held = status.lock.as_ref().is_some_and(|lock| !lock.expired);
    status.last_run.iter().for_each(|run| page.labelled(0, DIM, "Last run", &last_run(run, is_held)));
    let steps: Vec<_> = status.remaining.iter().map(ToString::to_string).collect();
    let step = match steps.split_first() {
        _ if !status.unknown.is_empty() => "unknown".into(),
        None => "none is left".into(),
        Some((next, [])) => next.clone(),
        Some((next, rest)) => format!("{next}, then {}", rest.join(", ")),
    };
    page.labelled(0, DIM, "Step", &step);
    page.labelled(0, DIM, "Nodes", &status.nodes.as_ref().map_or("unknown".into(), counts));
    let lock = status
        .lock
        .as_ref()
        .map(|lock| format!("{} {}", if lock.expired { "expired; last held by" } else { "held by" }, lock.holder));
    page.labelled(0, DIM, "Lock", lock.as_deref().unwrap_or("free"));
    status.unconfirmed.iter().for_each(|edit| page.labelled(0, YELLOW, "Beware", edit));
    page.command(CYAN, "Next", status.next_command.as_deref().unwrap_or("nothing"));
    unknowns(&mut page, &status.unknown);
    page.finish()
}

fn counts(nodes: &NodeCounts) -> String {
    let unknown = if nodes.unknown > 0 { format!(", {} unknown", nodes.unknown) } else { String::new() };
    format!(
        "{}: {} Ready, {} uninitialized, {} proven; kubelets: {} in-tree, {} external{unknown}",
        nodes.total, nodes.ready, nodes.uninitialized, nodes.proven, nodes.in_tree, nodes.external
    )
}

fn last_run(run: &Checkpoint, is_held: bool) -> String {
    let state = match run.state {
        RunState::Running if is_held => "running",
        RunState::Running => "cut off",
        RunState::Paused => "paused",
        RunState::Failed => "failed",
        RunState::Done => "done",
    };
    let step = run.step.map(|step| format!(" at {step}")).unwrap_or_default();
    format!("{} of plan {}, {state}{step}, {:.0}, by {}", run.purpose.command(), run.plan, run.time, run.by)
}
