//! Changes of the CCM that are the operator's to commit, or the installer's to make.

use crate::flags::Flags;
use crate::model::{
    Change, Controller, Gate, Migration, MigrationSpec, ObjectRef, Operation, ShownEdit, Stage, StepName, Task,
};
use crate::plan::planner::Planner;
use crate::provider::{CcmSpec, CsiDriver};
use crate::strategy::Strategy;
use crate::syntax::yaml;

/// `operation` as it is, or else an operation that marks its change as unproven, and one that waits for it and proves it.
/// Neither has an undo: once the operator has been asked, kube-controller-manager must not get its provider back.
pub fn operations(planner: &Planner, step: StepName, mut operation: Operation) -> Vec<Operation> {
    let Some(first) = operation.stages.first_mut().filter(|_| planner.is_ccm_delegated()) else {
        return vec![operation];
    };
    let (marks, edits): (Vec<_>, Vec<_>) =
        first.changes.drain(..).partition(|change| matches!(change, Change::Annotate { .. }));
    // It may have done its work before this run began to watch.
    let is_gain = edits.iter().any(|change| matches!(change, Change::EditArgs { .. }));
    first.changes.extend(is_gain.then(|| Change::RestartPods { workload: planner.ccm_spec.workload() }));
    let mark = Operation {
        preconditions: std::mem::take(&mut operation.preconditions),
        ..Operation::new(Migration::record(), [Stage::new(marks, [])])
    };
    let controllers = Flags::of(&planner.ccm_args).ccm_controllers().into_iter().collect();
    operation.irreversible.push("your own change, by this run; `ccmctl rollback` asks you to take it back".into());
    let task = task(&planner.strategy, &planner.ccm_spec, Some(step), &edits, controllers);
    vec![mark, Operation { task: Some(task), undo: Vec::new(), ..operation }]
}

/// Asks for the CCM as it is after a step. With none, it is to go.
pub fn task(
    strategy: &Strategy,
    ccm_spec: &CcmSpec,
    step: Option<StepName>,
    changes: &[Change],
    controllers: Vec<Controller>,
) -> Task {
    let done_when = vec![Gate::CcmDeclared { workload: ccm_spec.workload(), controllers: controllers.clone() }];
    let own_ccm = strategy.rollout.and_then(|rollout| Some((rollout.config, rollout.own_ccm?)));
    let list = Controller::list(controllers);
    match (step, own_ccm) {
        (None, _) => Task {
            what: format!("Remove {} at its source, and then from the cluster", ccm_spec.workload()),
            done_when,
            ..Task::default()
        },
        (Some(step), Some((config, commands))) => Task {
            what: format!("Set CONFIG_FILE to the path of {config}, and in it give the CCM {list}, and no more"),
            commands: [rewrite_command(strategy, step)]
                .into_iter()
                .chain(commands.iter().map(ToString::to_string))
                .collect(),
            done_when,
            ..Task::default()
        },
        (Some(step), None) => Task {
            what: format!("Commit the CCM with {list}, and no more, and have it synced"),
            edits: changes.iter().filter_map(shown).collect(),
            commands: vec![format!("{} --save ccm", manifests_command(ccm_spec, step))],
            done_when,
            ..Task::default()
        },
    }
}

pub fn manifests_command(ccm_spec: &CcmSpec, step: StepName) -> String {
    let (spec, is_gitops) = (ccm_spec.spec, ccm_spec.spec.choices.lasting.gitops);
    let secret = ccm_spec.existing_secret().cloned().or_else(|| is_gitops.then(|| ccm_spec.name()));
    let flags = [("existing-secret", &secret), ("image", &spec.image), ("image-registry", &spec.image_registry)];
    let flags = flags.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
    let flags = flags.chain(spec.pull_secrets.iter().map(|name| ("image-pull-secret", name)));
    // The first stage is made from the config on the hosts, and later ones from the migration's record.
    let access = if step == StepName::StartCcm && secret.is_none() { " --host-access ssh" } else { "" };
    flags.fold(format!("ccmctl generate manifests --stage {step}{access}"), |command, (name, value)| {
        format!("{command} --{name} {value}")
    })
}

pub fn shown(change: &Change) -> Option<ShownEdit> {
    match change {
        Change::EditArgs { workload, before, after, .. } => {
            Some(ShownEdit::of_args(format!("{workload} (arguments)"), before, after))
        }
        Change::PutObject { manifest, .. } => Some(ShownEdit {
            name: manifest.object.to_string(),
            before: String::new(),
            after: yaml::write(&manifest.content).ok()?,
        }),
        _ => None,
    }
}

pub fn driver_command(spec: &MigrationSpec, driver: &CsiDriver, secret: Option<&ObjectRef>) -> String {
    let images = spec.csi_images.iter().filter(|(container, _)| driver.containers().contains(&container.as_str()));
    let flags = (secret.map(|secret| format!(" --existing-secret {}", secret.name)).into_iter())
        .chain(spec.image_registry.iter().map(|registry| format!(" --image-registry {registry}")))
        .chain(images.map(|(container, image)| format!(" --csi-image {container}={image}")))
        .chain(spec.pull_secrets.iter().map(|name| format!(" --image-pull-secret {name}")));
    format!(
        "ccmctl generate csi-driver --driver {0} --host-access ssh{1} --save {0}",
        driver.name,
        flags.collect::<String>()
    )
}

pub fn rewrite_command(strategy: &Strategy, step: StepName) -> String {
    let stage =
        strategy.rollout.and_then(|rollout| rollout.own_ccm).map(|_| format!(" --stage {step}")).unwrap_or_default();
    format!(
        "ccmctl generate installer --installer {} --from \"${{CONFIG_FILE:?}}\"{stage} --write",
        strategy.installer.map_or("", |installer| installer.id)
    )
}
