//! The plans of `ccmctl upgrade`.

use std::collections::BTreeSet;

use super::builders::gates;
use super::steps::{cloud_flags, delegated_update, update_ccm, update_driver};
use super::{Planner, without_steps};
use crate::audit::Audit;
use crate::flags::template;
use crate::model::{Failure, Gate, Operation, Plan, Purpose, Stage, Step, StepName};
use crate::provider::CcmSpec;
use crate::strategy::Update;

const OLD_CONFIG_NOTE: &str = "The in-tree config on the hosts is not changed, and a rollback goes back to it. Before \
                               you revoke its credential, put the new one there too.";

const LATER_CONFIG_NOTE: &str =
    "The CCM keeps its config and its credentials until the run after the upgrade. Give that run the same flags.";

/// `has_migration` says whether there is one that could be rolled back.
pub fn plan(update: &Update, audit: &Audit, has_migration: bool) -> Result<Plan, Failure> {
    let (snapshot, spec) = (update.new.snapshot, update.new.spec);
    let ccm_spec = CcmSpec::for_minor(update.new.provider, snapshot, spec, update.new.minor, false)?;
    let mut planner = Planner::new(CcmSpec { ccm_version: update.new.ccm_version, ..ccm_spec });
    let mut plan = Plan { images: images(update), ..without_steps(Purpose::Upgrade, snapshot, spec, audit) };
    if let Some(minor) = spec.upgrade {
        plan.steps.extend(cloud_flags::forward(&mut planner, minor)?);
    }
    match spec.upgrade.filter(|minor| snapshot.control_plane_minor() < Some(*minor)) {
        Some(minor) => plan.steps.extend(
            cloud_flags::kubernetes(&planner, minor, &std::mem::take(&mut plan.images), has_migration).map(|step| {
                Step { notes: Vec::from_iter(update.has_new_config().then(|| LATER_CONFIG_NOTE.into())), ..step }
            }),
        ),
        None => plan.steps.extend(steps(&planner, update, has_migration)),
    }
    Ok(plan)
}

fn steps(planner: &Planner, update: &Update, has_migration: bool) -> Vec<Step> {
    let is_own = !update.is_delegated;
    // The driver first: a run that is cut off in between finds the CCM's old config, and so the whole change, again.
    let commits = update_driver::commit(update).chain(update_ccm::commit(planner, update).filter(|_| is_own));
    let summary = match update.has_change() {
        true => "Keep what is proven: the config goes into the lasting Secret, and the CCM gets every controller back",
        false => "An earlier update is not finished. Go back to the pod template and the config that were last proven",
    };
    let steps = [
        update_ccm::forward(planner, update).filter(|_| is_own),
        update_driver::forward(planner, update),
        Step::of(StepName::Commit, summary, commits.collect()),
        delegated_update::forward(planner, update).filter(|_| !is_own),
    ];
    let mut steps: Vec<_> = steps.into_iter().flatten().collect();
    let (mut operations, mut notes) = update_driver::others(planner, update);
    if !steps.is_empty() || !operations.is_empty() {
        let kept = Gate::LoadBalancersKept { services: planner.balancers_to_prove() };
        let gates = planner.ccm_works().into_iter().chain([gates::nodes_exist(planner), kept]);
        operations.push(Operation::new("cluster", [Stage::new([], gates)]));
        let keeps_old_config = has_migration && update.has_new_config() && update.new.provider.info().was_in_tree;
        notes.extend(keeps_old_config.then(|| OLD_CONFIG_NOTE.into()));
        steps.extend(
            Step::of(StepName::Finish, "See that nothing was lost", operations).map(|step| Step { notes, ..step }),
        );
    }
    steps
}

/// Those that no pod has so far.
fn images(update: &Update) -> Vec<String> {
    let of = |template| BTreeSet::from_iter(template::images(template).into_values());
    let templates = update.all().flat_map(|workloads| &workloads.templates);
    Vec::from_iter(templates.flat_map(|change| &of(&change.after) - &of(&change.before)).collect::<BTreeSet<_>>())
}
