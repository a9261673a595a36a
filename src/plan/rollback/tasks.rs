//! What others have changed, they are asked to change back.

use super::Planner;
use crate::flags::{self, Instance};
use crate::model::{AWAITS_PROOF, Component, Controller, Failure, Layer, Stage, Task, Unit};
use crate::plan::ccm::ccm_released;
use crate::plan::{manual, rollout};

/// One change of its config takes every component back, so it is asked for in the last step that is undone.
pub fn of_installer(planner: &Planner, step_of: Component) -> Result<Vec<Unit>, Failure> {
    let (rollback, course) = (planner.rollback, &planner.rollback.course);
    let is_last = rollback.covers(Component::ControllerManager) == (step_of == Component::ControllerManager);
    let old = flags::instances(rollback.baseline);
    let was_in_tree = |component| old.iter().any(|old| old.component == component && old.flags.is_in_tree());
    let is_switched =
        |now: &Instance| rollback.covers(now.component) && !now.flags.is_in_tree() && was_in_tree(now.component);
    let is_due = is_last && flags::instances(rollback.snapshot).iter().any(is_switched);
    let Some((installer, how)) = course.installer.zip(course.rollout).filter(|_| is_due) else { return Ok(Vec::new()) };
    let has_control_plane = step_of == Component::ControllerManager;
    let commands = how.control_plane.iter().filter(|_| has_control_plane).chain(how.workers);
    let mut commands: Vec<_> = commands.map(ToString::to_string).collect();
    commands.dedup();
    let part = if has_control_plane { "" } else { ", for the kubelets alone" };
    let task = Task {
        what: format!("Put the old {} back{part}, and have {} roll it out", how.config, installer.name),
        edits: vec![rollout::reversed(rollout::sample_edit(course, &planner.design)?.0)],
        commands,
        cautions: vec!["`ccmctl generate installer --write` kept the old file as FILE.in-tree.".into()],
        done_when: Vec::new(),
    };
    let regained = Controller::ALL.into_iter().filter(|one| *one != Controller::CloudNode).collect();
    let released = has_control_plane.then(|| Unit {
        target: planner.design.workload().to_string(),
        preconditions: vec![ccm_released(&planner.design, &planner.nodes, &regained)],
        ..Unit::default()
    });
    Ok(released.into_iter().chain([rollout::unit(course, task)]).collect())
}

pub fn of_manual_nodes(planner: &Planner) -> Vec<Unit> {
    let nodes = planner.rollback.manual(Layer::Provider);
    let marked =
        planner.rollback.snapshot.nodes.items().iter().filter(|node| node.annotations.contains_key(AWAITS_PROOF));
    let marks: Vec<_> = marked.map(|node| manual::mark(node, false)).collect();
    let unmark = (!marks.is_empty()).then(|| Unit {
        target: "manual nodes".into(),
        stages: vec![Stage::new(marks, [])],
        ..Unit::default()
    });
    let edit = (!nodes.is_empty()).then(|| Unit {
        target: "manual kubelets".into(),
        task: Some(manual::task(&nodes)),
        stages: vec![Stage::new([], nodes.iter().flat_map(|(node, _)| manual::is_alive(node)))],
        ..Unit::default()
    });
    unmark.into_iter().chain(edit).collect()
}
