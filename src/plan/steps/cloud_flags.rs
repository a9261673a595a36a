//! The two steps of `upgrade --to` that come before Kubernetes is upgraded.

use super::kubelets::with_balancer_effect;
use crate::flags::{self, Instance};

use crate::model::{
    Change, Component, EditPhase, Failure, Gate, MANUAL_KUBELETS, Minor, Node, Operation, ShownEdit, Stage, Step,
    StepName, Task,
};
use crate::plan::builders::component::{self, edit_kubeadm_config, file_changes};
use crate::plan::builders::fast_path::FastPath;
use crate::plan::builders::{credentials, installer, kubelet, manual};
use crate::plan::planner::{Planned, Planner};
use crate::release;

const PHASE: EditPhase = EditPhase::Upgrade;

pub fn forward(planner: &mut Planner, minor: Minor) -> Planned {
    let mut operations = match planner.strategy.rollout {
        Some(_) => Vec::from_iter(by_installer(planner)),
        None => on_hosts(planner)?,
    };
    let has_kubelets = operations.iter().any(|operation| operation.target.component == Some(Component::Kubelet));
    operations
        .extend((!operations.is_empty()).then(|| Operation::new("cluster", [Stage::new([], [Gate::AuditClean])])));
    let plugin =
        if planner.spec.choices.credential_plugins.is_empty() { "" } else { ", and install the registry plugin" };
    let summary = format!(
        "Remove the cloud flags, gates and admission plugins that {minor} refuses{plugin}. Each component that has one restarts, and the API is down while a sole API server does"
    );
    let summary = if has_kubelets { with_balancer_effect(planner.snapshot, &summary) } else { summary };
    let note = format!(
        "New nodes need the same flags: `ccmctl generate installer --from FILE --kubernetes-version {minor}` shows the change, given --context."
    );
    let notes = Vec::from_iter(has_kubelets.then_some(note));
    Ok(Step::of(StepName::CloudFlags, summary, operations).map(|step| Step { notes, ..step }))
}

fn on_hosts(planner: &mut Planner) -> Result<Vec<Operation>, Failure> {
    let mut operations = Vec::new();
    for component in Component::WITH_SCHEDULER {
        for pod in component::pending(planner, PHASE, component) {
            operations.push(component::switch(planner, PHASE, pod, FastPath::default())?);
        }
        operations.extend(edit_kubeadm_config(planner, PHASE, component)?);
    }
    operations.extend(stored_configs(planner)?);
    let pending =
        planner.nodes.iter().copied().filter(|node| planner.strategy.is_pending(PHASE, &planner.kubelet(node)));
    let (by_hand, own): (Vec<_>, Vec<_>) = pending.partition(|node| planner.spec.is_manual(node));
    for node in own {
        operations.push(edit_kubelet(planner, node)?);
    }
    operations.extend((!by_hand.is_empty()).then(|| manual_kubelets(planner, &by_hand)));
    Ok(operations)
}

/// `kubeadm upgrade` writes each kubelet's config file again from these, and restarts kube-proxy. Both have the same gates.
fn stored_configs(planner: &Planner) -> Result<Vec<Operation>, Failure> {
    let mut operations = Vec::new();
    for ((object, key), text) in &planner.snapshot.component_configs {
        let rewrite = planner.strategy.config_rewrite(&Instance::new(Component::Kubelet, "", &[]), text);
        let rewrite = rewrite.map_err(|error| {
            Failure::new(format!("cannot edit {object}: {error}")).hint("write its featureGates plainly")
        })?;
        let Some(rewrite) = rewrite else { continue };
        let key = key.to_string();
        let undo = Change::RestoreConfigMap { object: object.clone(), key: key.clone(), rewrite: rewrite.clone() };
        let stage = Stage::new([Change::EditConfigMap { object: object.clone(), key, rewrite }], []);
        operations.push(Operation { undo: vec![Stage::new([undo], [])], ..Operation::new(object, [stage]) });
    }
    Ok(operations)
}

fn edit_kubelet(planner: &Planner, node: &Node) -> Result<Operation, Failure> {
    let (host, instance) = (planner.host(&node.name), planner.kubelet(node));
    let (edit, plugin) =
        (file_changes(planner, PHASE, &instance)?, credentials::installation(planner, node, &instance)?);
    let restart = kubelet::restart(&host, edit.changes, &edit.args, [Gate::PodsSurvived { host: host.clone() }]);
    let stages: Vec<_> = plugin.iter().cloned().chain(restart).chain(edit.confirm).collect();
    // With no edit of its own, the run has no files to put back.
    let undo = edit.disarm.map(|disarm| {
        let removal = plugin.map(|_| Stage::new([Change::RemovePlugin { host: host.clone() }], []));
        kubelet::restart(&host, edit.undo, &edit.before, []).into_iter().chain([disarm]).chain(removal).collect()
    });
    Ok(Operation {
        preconditions: kubelet::may_restart(node),
        undo: undo.unwrap_or_default(),
        ..kubelet::on_node(planner.snapshot, node, instance.subject(), stages)
    })
}

/// Nothing here shows a kubelet's config file, so the next run finds out whether that was changed.
fn in_config(planner: &Planner, kubelet: &Instance) -> Option<String> {
    planner
        .strategy
        .refused_in_config(kubelet)
        .map(|edit| format!("In the kubelet's config file too: {edit}.").replace("--feature-gates", "featureGates"))
}

fn manual_kubelets(planner: &Planner, nodes: &[&Node]) -> Operation {
    let edits = |node: &Node| {
        let instance = planner.kubelet(node);
        planner.strategy.edits(PHASE, &instance, instance.args)
    };
    let mut task = manual::task(&Vec::from_iter(nodes.iter().map(|node| (*node, edits(node)))));
    if let Some(caution) = nodes.iter().find_map(|node| in_config(planner, &planner.kubelet(node))) {
        (task.cautions, task.done_when) = (vec![caution], Vec::new());
    }
    let alive = Stage::new([], nodes.iter().flat_map(|node| manual::is_alive(node)));
    Operation { task: Some(task), ..Operation::new(MANUAL_KUBELETS, [alive]) }
}

fn by_installer(planner: &Planner) -> Option<Operation> {
    let strategy = &planner.strategy;
    let (installer, rollout) = strategy.installer.zip(strategy.rollout)?;
    let mut pending = flags::instances(planner.snapshot);
    pending.retain(|instance| strategy.is_pending(PHASE, instance));
    pending.dedup_by_key(|instance| (instance.component, strategy.edits(PHASE, instance, instance.args)));
    let shown = |instance: &Instance| {
        ShownEdit::of_args(
            format!("the flags of {}", instance.subject()),
            instance.args,
            &strategy.in_the_end(instance, instance.args),
        )
    };
    let mut commands: Vec<_> = rollout.control_plane.iter().chain(rollout.workers).map(ToString::to_string).collect();
    commands.dedup();
    let task = Task {
        what: format!("Make these changes in {}, and have {} roll them out", rollout.config, installer.name),
        edits: pending.iter().map(shown).collect(),
        commands,
        cautions: Vec::from_iter(pending.iter().find_map(|instance| in_config(planner, instance))),
        done_when: Vec::new(),
    };
    (!pending.is_empty()).then(|| installer::operation(strategy, task))
}

/// `images` are those that the run after the upgrade will pull.
pub fn kubernetes(planner: &Planner, minor: Minor, images: &[String], has_migration: bool) -> Option<Step> {
    let (installer, provider) = (planner.strategy.installer, planner.ccm_spec.provider);
    let ends = release::provider_stops_in(provider.name(), false);
    let rollback = match () {
        () if !has_migration || !provider.info().was_in_tree || minor > ends => None,
        () if minor == ends => {
            Some(format!("Rollback ends with this upgrade: the in-tree provider does not start in {ends}."))
        }
        () => Some(format!("`ccmctl rollback` still works after this upgrade. It ends with the upgrade to {ends}.")),
    };
    let pulls = (!images.is_empty()).then(|| format!("The run after the upgrade pulls {}.", images.join(", ")));
    let how = installer.map_or("with whatever installed it".into(), |installer| format!("with {}", installer.name));
    let commands = installer.map(|installer| installer.upgrade_commands(minor.into())).unwrap_or_default();
    let variable = format!("PATCH_1_{}", minor.0);
    let patch = commands
        .iter()
        .any(|command| command.contains(&variable))
        .then(|| format!(". Set {variable} to the number of the patch release first"));
    let task = Task {
        what: format!("Upgrade Kubernetes to {minor} {how}{}", patch.unwrap_or_default()),
        commands,
        cautions: rollback.into_iter().chain(pulls).collect(),
        ..Task::default()
    };
    let ends_rollback = has_migration && provider.info().was_in_tree && minor == ends;
    let loss =
        if ends_rollback { ", and with it the migration: `ccmctl rollback` no longer works afterwards" } else { "" };
    let irreversible = vec![format!("your upgrade of Kubernetes to {minor}{loss}")];
    let operation = Operation { task: Some(task), irreversible, ..Operation::new(format!("version/{minor}"), []) };
    Step::of(
        StepName::Kubernetes,
        "You upgrade Kubernetes. The same command then moves the CCM and the CSI driver",
        vec![operation],
    )
}
