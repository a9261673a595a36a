//! The CCM gains controllers, or in a rollback loses them.

use std::collections::BTreeSet;

use super::ccm::settle;
use super::ccm::{ccm_released, mark_holder, mark_unproven, without};
use super::{delegation, fast_path};
use crate::flags::{self, CONTROLLERS, Flags, leader_migration};
use crate::model::{Change, Controller, FlagEdit, NEW_CCM, ObjectRef, Operation, Stage, StepName};
use crate::plan::planner::{Planner, RollbackPlanner};
use crate::provider;

pub struct Gain {
    pub controllers: BTreeSet<Controller>,
    pub stage: Stage,
    pub undo: Stage,
    /// Follows either.
    pub settle: Stage,
}

impl Gain {
    pub fn into_operation(self, workload: &ObjectRef) -> Operation {
        Operation { undo: vec![self.undo, self.settle.clone()], ..Operation::new(workload, [self.stage, self.settle]) }
    }
}

/// Gives the CCM what is due in a step. Other entries of its `--controllers` are kept.
pub fn gain(planner: &mut Planner, step: StepName) -> Option<Gain> {
    let (before, controllers) = (planner.ccm_args.clone(), planner.due_in(step));
    let (flags, ccm) = (Flags::of(&before), planner.snapshot.ccm());
    let has_leader_migration = planner.has_leader_migration && step > StepName::StartCcm;
    let is_own = ccm.is_none_or(|ccm| ccm.managed);
    let is_unproven =
        !planner.has_gain && ccm.and_then(|ccm| ccm.unproven_since.as_ref()).is_some_and(|since| since != NEW_CCM);
    let needs_restart = step == StepName::Lifecycle && (is_unproven || (is_own && flags.has_leader_migration()));
    if controllers.is_empty() && !needs_restart {
        return None;
    }
    planner.has_gain = true;
    let old = flags.list(CONTROLLERS);
    let new: Vec<_> = without(&old, &controllers)
        .chain(controllers.iter().map(|gained| planner.ccm_spec.profile.name_of(*gained)))
        .collect();
    let since = old.join(",");
    let [mut edits, mut reversed] = [new, old].map(|items| vec![FlagEdit::set(CONTROLLERS, &items.join(","))]);
    // Its own CCM has leader migration on only from the handover until its next restart.
    if is_own && (flags.has_leader_migration() || has_leader_migration) {
        let is_handover = controllers.iter().any(|one| Controller::HANDED_OVER.contains(one));
        edits.extend(if !is_handover {
            leader_migration::off()
        } else if has_leader_migration {
            leader_migration::on(planner.ccm_spec.minor)
        } else {
            Vec::new()
        });
        reversed.extend(leader_migration::off());
    }
    let (workload, after) = (planner.ccm_spec.workload(), flags::edited(&before, &edits));
    let container = ccm.map_or(provider::CONTAINER, |ccm| &ccm.container).to_string();
    let restored = flags::edited(&after, &reversed);
    let undo = Change::EditArgs {
        workload: workload.clone(),
        container: container.clone(),
        edits: reversed,
        before: after.clone(),
        after: restored,
    };
    let released = ccm_released(&planner.ccm_spec, &planner.nodes, &controllers);
    // That its pods cannot start may be the very failure, so the undo does not wait for new ones.
    let undo = Stage::new([undo, Change::RestartPods { workload: workload.clone() }], [released]);
    planner.ccm_args = after.clone();
    let holder = mark_holder(&workload, planner.is_ccm_delegated());
    let (mark, settle) = (mark_unproven(&holder, &since), settle(&holder, &since));
    let is_fast = is_own && step > StepName::StartCcm && !planner.is_ccm_delegated();
    let fast_path = is_fast.then(|| fast_path::replace_ccm(planner, &after)).into_iter().flatten();
    let changes = [mark, Change::EditArgs { workload, container, edits, before, after }].into_iter().chain(fast_path);
    let stage = Stage::new(changes, planner.ccm_works());
    Some(Gain { controllers, stage, undo, settle })
}

/// Takes away the controllers that the CCM gained in a step.
pub fn lose(planner: &mut RollbackPlanner, step: StepName) -> Option<Operation> {
    let rollback = planner.rollback;
    let ccm = rollback.snapshot.ccm()?;
    let lost: BTreeSet<_> = Controller::ALL
        .into_iter()
        .filter(|one| planner.ccm_spec.gained_in(*one) == step && rollback.has_gained(*one))
        .collect();
    // A run that was cut off in this step may have left only its mark, or processes that are still ending.
    let is_marked = |since: &&String| {
        let had = Flags::of(&flags::edited(&ccm.args, &[FlagEdit::set(CONTROLLERS, since)])).ccm_controllers();
        let next = planner.ccm_spec.controllers_after(StepName::Finish).into_iter().find(|one| !had.contains(one));
        *since != NEW_CCM && next.map_or(StepName::Lifecycle, |next| planner.ccm_spec.gained_in(next)) == step
    };
    let holder = mark_holder(&ccm.workload, rollback.strategy.is_ccm_delegated);
    let settle = ccm.unproven_since.as_ref().filter(is_marked).map(|since| settle(&holder, since));
    let (mut stages, mut task) = (Vec::new(), None);
    let ends_leader_migration =
        step == StepName::Handover && ccm.managed && Flags::of(&planner.ccm_args).has_leader_migration();
    if !lost.is_empty() || ends_leader_migration {
        let before = planner.ccm_args.clone();
        let mut edits = vec![FlagEdit::set(CONTROLLERS, &shorter_list(planner, &lost))];
        edits.extend(ends_leader_migration.then(flags::leader_migration::off).into_iter().flatten());
        planner.ccm_args = flags::edited(&before, &edits);
        let (workload, container) = (ccm.workload.clone(), ccm.container.clone());
        let edit =
            Change::EditArgs { workload: workload.clone(), container, edits, before, after: planner.ccm_args.clone() };
        let mut changes = vec![edit];
        if rollback.strategy.is_ccm_delegated {
            let kept = if step == StepName::Lifecycle { StepName::Handover } else { StepName::StartCcm };
            let controllers = Flags::of(&planner.ccm_args).ccm_controllers().into_iter().collect();
            let edits = std::mem::take(&mut changes);
            task = Some(delegation::task(&rollback.strategy, &planner.ccm_spec, Some(kept), &edits, controllers));
        }
        changes.push(Change::RestartPods { workload });
        stages.push(Stage::new(changes, [ccm_released(&planner.ccm_spec, &planner.nodes, &lost)]));
    }
    stages.extend(settle);
    (!stages.is_empty()).then(|| Operation { task, ..Operation::new(&ccm.workload, stages) })
}

/// `--controllers` without these. Once that is all that was gained, it is the old list word for word.
fn shorter_list(planner: &RollbackPlanner, lost: &BTreeSet<Controller>) -> String {
    let flags = Flags::of(&planner.ccm_args);
    let old = planner.rollback.old_ccm().map(|old| Flags::of(&old.args));
    if let Some(old) = old.filter(|old| old.ccm_controllers() == &flags.ccm_controllers() - lost) {
        return old.list(CONTROLLERS).join(",");
    }
    let items = flags.controller_items();
    let exclusions =
        lost.iter().filter(|_| items.contains(&"*")).map(|one| format!("-{}", planner.ccm_spec.profile.name_of(*one)));
    without(&items, lost).map(String::from).chain(exclusions).collect::<Vec<_>>().join(",")
}
