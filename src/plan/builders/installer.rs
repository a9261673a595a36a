//! Tasks for an installer that changes the hosts.

use super::ccm::ccm_released;
use crate::flags::{self, Instance};
use crate::installer::{self, Goal};
use crate::model::{Component, Controller, Failure, INSTALLER_PREFIX, Operation, ShownEdit, Task};
use crate::plan::planner::RollbackPlanner;
use crate::provider::CcmSpec;
use crate::strategy::Strategy;

pub fn operation(strategy: &Strategy, task: Task) -> Operation {
    let target = format!("{INSTALLER_PREFIX}{}", strategy.installer.map_or("", |installer| installer.id));
    Operation { task: Some(task), ..Operation::new(target, []) }
}

/// ccmctl cannot read the config from here, so it shows what it would do to a typical one.
pub fn sample_edit(strategy: &Strategy, ccm_spec: &CcmSpec) -> Result<(ShownEdit, Vec<String>), Failure> {
    let before = strategy.rollout.map_or("", |rollout| rollout.sample).replace("CLOUD", ccm_spec.provider.name());
    let goal = Goal {
        installer: strategy.installer.map(|installer| installer.id),
        minor: ccm_spec.snapshot.minor(),
        controllers: Some(vec![Controller::CloudNode.name()]),
        ..Goal::default()
    };
    let rewritten = installer::rewrite(&before, goal).ok().flatten();
    let (after, rewriter) =
        rewritten.ok_or_else(|| Failure::new("cannot work out the change to the installer's config"))?;
    let edit = ShownEdit { name: "the change, in a typical config".into(), before, after };
    Ok((edit, rewriter.notes.into_iter().collect()))
}

pub fn reversed(edit: ShownEdit) -> ShownEdit {
    ShownEdit { name: "the way back".into(), before: edit.after, after: edit.before }
}

/// One change of its config takes every component back, so it is asked for in the last step that is undone.
pub fn reversal(planner: &RollbackPlanner, step_of: Component) -> Result<Vec<Operation>, Failure> {
    let (rollback, strategy) = (planner.rollback, &planner.rollback.strategy);
    let is_last = rollback.covers(Component::ControllerManager) == (step_of == Component::ControllerManager);
    let old = flags::instances(rollback.baseline);
    let was_in_tree = |component| old.iter().any(|old| old.component == component && old.flags.is_in_tree());
    let is_switched =
        |now: &Instance| rollback.covers(now.component) && !now.flags.is_in_tree() && was_in_tree(now.component);
    let is_due = is_last && flags::instances(rollback.snapshot).iter().any(is_switched);
    let Some((installer, how)) = strategy.installer.zip(strategy.rollout).filter(|_| is_due) else {
        return Ok(Vec::new());
    };
    let has_control_plane = step_of == Component::ControllerManager;
    let commands = how.control_plane.iter().filter(|_| has_control_plane).chain(how.workers);
    let mut commands: Vec<_> = commands.map(ToString::to_string).collect();
    commands.dedup();
    let part = if has_control_plane { "" } else { ", for the kubelets alone" };
    let task = Task {
        what: format!("Put the old {} back{part}, and have {} roll it out", how.config, installer.name),
        edits: vec![reversed(sample_edit(strategy, &planner.ccm_spec)?.0)],
        commands,
        cautions: vec!["`ccmctl generate installer --write` kept the old file as FILE.in-tree.".into()],
        done_when: Vec::new(),
    };
    let regained = Controller::ALL.into_iter().filter(|one| *one != Controller::CloudNode).collect();
    let released = has_control_plane.then(|| Operation {
        target: planner.ccm_spec.workload().into(),
        preconditions: vec![ccm_released(&planner.ccm_spec, &planner.nodes, &regained)],
        ..Operation::default()
    });
    Ok(released.into_iter().chain([operation(strategy, task)]).collect())
}
