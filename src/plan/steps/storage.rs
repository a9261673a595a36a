use crate::flags::Instance;
use crate::model::{
    CORDONED, Change, Component, Difference, EVICTED, EditPhase, Failure, Gate, Node, Operation, Pace, Stage, Step,
    StepName, Subject,
};
use crate::plan::builders::component::{self, edit_kubeadm_config, interim_changes, leader_last};
use crate::plan::builders::fast_path::FastPath;
use crate::plan::builders::{drain, kubelet, manual, restore, scratch};
use crate::plan::planner::{Planned, Planner, RollbackPlanner};
use crate::release::VolumePlugin;

const JOIN_NOTE: &str = "A node that joins from now on needs the same gates: `ccmctl generate installer --from FILE` adds them, given --context.";

/// A kubelet may use CSI only once the control plane does.
pub fn forward(planner: &mut Planner) -> Planned {
    let mut operations = Vec::new();
    for component in [Component::ControllerManager, Component::Scheduler] {
        for pod in component::pending(planner, EditPhase::Storage, component) {
            operations.push(component::switch(planner, EditPhase::Storage, pod, FastPath::default())?);
        }
        operations.extend(edit_kubeadm_config(planner, EditPhase::Storage, component)?);
    }
    let has_drivers = |node: &&Node| {
        planner.strategy.plugins.iter().any(|plugin| planner.strategy.expects_driver(node, plugin.csi_driver))
    };
    let canary = planner.nodes.iter().copied().filter(has_drivers).find(|node| !planner.spec.is_manual(node));
    let mut nodes = planner.nodes.clone();
    nodes.retain(|node| planner.strategy.is_pending(EditPhase::Storage, &planner.kubelet(node)));
    let is_awaited =
        |node: &&&Node| node.annotations.contains_key(EVICTED) && nodes.iter().all(|other| other.name != node.name);
    operations.extend(planner.nodes.iter().filter(is_awaited).map(|node| Operation {
        target: Subject::instance(Component::Kubelet, &node.name),
        afterwards: drain::await_replacements(node),
        ..Operation::default()
    }));
    for plugin in planner.strategy.plugins.iter().filter(|plugin| plugin.registration.is_some() && !nodes.is_empty()) {
        let stages = vec![Stage::new([], [Gate::VolumesRegistered { plugin: plugin.name.into() }])];
        operations.push(Operation::new(plugin.driver(), stages));
    }
    // One that an earlier run left cordoned goes first, and the operator is asked last.
    nodes.sort_by_key(|node| (!node.annotations.contains_key(CORDONED), planner.spec.is_manual(node)));
    for node in &nodes {
        let kubelet = planner.kubelet(node);
        let is_canary = canary.is_some_and(|canary| canary.name == node.name);
        match planner.spec.is_manual(node) || planner.strategy.lagging(&kubelet).is_empty() {
            true => operations.extend(operations_without_edit(planner, node, &kubelet)),
            false => operations.push(operation(planner, node, &kubelet, is_canary)?),
        }
    }
    let summary = "Turn CSI migration on: in the control plane, then on each Node, which is drained for it";
    let notes = (!nodes.is_empty()).then(|| JOIN_NOTE.into()).into_iter().collect();
    Ok(Step::of(StepName::Storage, summary, operations).map(|step| Step { notes, ..step }))
}

fn operation(planner: &mut Planner, node: &Node, kubelet: &Instance, is_canary: bool) -> Result<Operation, Failure> {
    let (snapshot, host, plugins) = (planner.snapshot, planner.host(&node.name), planner.strategy.lagging(kubelet));
    let edit = interim_changes(planner, EditPhase::Storage, kubelet)?;
    let mut stages = vec![drain::stage(planner.spec, node, &plugins, false)];
    let gates =
        [drain::migration_is(true, &planner.strategy, node, &plugins), Gate::PodsSurvived { host: host.clone() }];
    stages.extend(kubelet::restart(&host, edit.changes, &edit.args, gates));
    let mut undo = vec![drain::stage(planner.spec, node, &plugins, true)];
    let is_off = drain::migration_is(false, &planner.strategy, node, &plugins);
    undo.extend(kubelet::restart(&host, edit.undo, &edit.before, [is_off]));
    let mut side_effects = drain::evictions(snapshot, node);
    let proofs: Vec<_> = plugins
        .iter()
        .filter(|_| is_canary && !planner.spec.choices.no_scratch_volume)
        .filter_map(|plugin| scratch::mount_on(planner, node, plugin))
        .collect();
    if !proofs.is_empty() {
        // A run that was cut off may have left one.
        stages.insert(0, scratch::remove(&plugins));
        undo.insert(0, scratch::remove(&plugins));
        stages.extend(proofs.into_iter().chain([scratch::remove(&plugins)]));
        side_effects.push(Difference::new("a scratch volume of 1 GiB", "none", "made in the cloud, and deleted again"));
    }
    // No pod may land while the host's timer could still turn the gates off under it.
    stages.extend(edit.confirm.into_iter().chain([drain::uncordon(node)]));
    undo.extend(edit.disarm.into_iter().chain([drain::uncordon(node)]));
    let target = kubelet.subject();
    let alone_or_in_wave =
        if is_canary { Operation::new(target, stages) } else { kubelet::on_node(snapshot, node, target, stages) };
    Ok(Operation {
        preconditions: kubelet::may_restart(node),
        undo,
        afterwards: drain::await_replacements(node),
        side_effects,
        irreversible: vec![EVICTIONS.into()],
        ..alone_or_in_wave
    })
}

const EVICTIONS: &str = "the evictions: pods do not come back to this Node by themselves";

/// The operator makes the edit, or it is made already.
fn operations_without_edit(planner: &Planner, node: &Node, kubelet: &Instance) -> Vec<Operation> {
    let (snapshot, plugins) = (planner.snapshot, planner.strategy.lagging(kubelet));
    let edits = planner.strategy.edits(EditPhase::Storage, kubelet, kubelet.args);
    let drain = (!plugins.is_empty()).then(|| Operation {
        undo: vec![drain::uncordon(node)],
        side_effects: drain::evictions(snapshot, node),
        irreversible: vec![EVICTIONS.into()],
        ..Operation::new(node.subject(), [drain::stage(planner.spec, node, &plugins, false)])
    });
    let proof = Operation {
        target: kubelet.subject(),
        task: (!edits.is_empty()).then(|| manual::task(&[(node, edits)])),
        stages: vec![
            Stage::new([], [drain::migration_is(true, &planner.strategy, node, &planner.strategy.plugins)]),
            drain::uncordon(node),
        ],
        afterwards: drain::await_replacements(node),
        ..Operation::default()
    };
    drain.into_iter().chain([proof]).collect()
}

pub fn reverse(planner: &mut RollbackPlanner) -> Planned {
    let (rollback, snapshot) = (planner.rollback, planner.rollback.snapshot);
    let is_off = |node: &Node, plugins: &[&VolumePlugin]| drain::migration_is(false, &rollback.strategy, node, plugins);
    let mut operations = Vec::new();
    for restoration in rollback.of(EditPhase::Storage, Component::Kubelet) {
        let Some(node) = snapshot.node(restoration.node) else { continue };
        let plugins = rollback.turns_off(Component::Kubelet, &node.name);
        if plugins.is_empty() {
            // The release has CSI migration on without the gate, so no volume changes hands.
            let mut operation = restore::kubelet(planner, node, restoration, None)?;
            operation.stages.push(drain::uncordon(node));
            operations.push(operation);
            continue;
        }
        let mut operation = restore::kubelet(planner, node, restoration, Some(is_off(node, &plugins)))?;
        operation.stages.insert(0, drain::stage(rollback.spec, node, &plugins, true));
        operation.stages.push(drain::uncordon(node));
        operation.undo.extend((!operation.undo.is_empty()).then(|| drain::uncordon(node)));
        operations.push(Operation { side_effects: drain::evictions(snapshot, node), ..operation });
    }
    operations.sort_by_key(|operation| operation.pace == Pace::Alone);
    let manual_nodes = rollback.manual(EditPhase::Storage);
    for (node, edits) in manual_nodes.iter().cloned() {
        let plugins = rollback.turns_off(Component::Kubelet, &node.name);
        operations.extend((!plugins.is_empty()).then(|| Operation {
            undo: vec![drain::uncordon(node)],
            side_effects: drain::evictions(snapshot, node),
            ..Operation::new(node.subject(), [drain::stage(rollback.spec, node, &plugins, true)])
        }));
        let stages = vec![Stage::new([], [is_off(node, &plugins)]), drain::uncordon(node)];
        operations.push(Operation {
            task: Some(manual::task(&[(node, edits)])),
            ..Operation::new(Subject::instance(Component::Kubelet, &node.name), stages)
        });
    }
    let has_operation = |node: &Node| {
        rollback.of(EditPhase::Storage, Component::Kubelet).any(|found| found.node == node.name)
            || manual_nodes.iter().any(|(other, _)| other.name == node.name)
    };
    let left_cordoned =
        snapshot.nodes.items().iter().filter(|node| node.annotations.contains_key(CORDONED) && !has_operation(node));
    operations.splice(0..0, left_cordoned.map(|node| Operation::new(node.subject(), [drain::uncordon(node)])));
    let drained = snapshot.nodes.items().iter().filter(|node| node.annotations.contains_key(EVICTED));
    let stages: Vec<_> = drained.map(drain::forget_evictions).collect();
    operations.extend((!stages.is_empty()).then(|| Operation::new("drained Nodes", stages)));
    if !rollback.turned_on.is_empty() {
        operations.insert(0, Operation::new("scratch volume", [scratch::remove(&rollback.turned_on)]));
    }
    // A kubelet that uses CSI under a control plane that does not can attach nothing. One may have joined that way.
    let joined: Vec<_> = planner.nodes.iter().filter(|node| rollback.old_node(node).is_none()).cloned().collect();

    for component in [Component::Scheduler, Component::ControllerManager] {
        for (restoration, mut operation) in restore::components(planner, EditPhase::Storage, component)? {
            let plugins = rollback.turns_off(component, restoration.node);
            operation
                .preconditions
                .extend(joined.iter().filter(|_| !plugins.is_empty()).map(|node| is_off(node, &plugins)));
            if let Some(args) = restoration.running.as_ref().filter(|_| !restoration.is_armed()) {
                operation.pace = leader_last(snapshot, component, restoration.node, args);
            }
            operations.push(operation);
        }
        operations.extend(restore::kubeadm_config(planner, EditPhase::Storage, component));
    }
    let summary =
        match operations.iter().flat_map(Operation::changes).any(|change| matches!(change, Change::Drain { .. })) {
            true => "Turn CSI migration off: on each Node, which is drained for it, then in the control plane",
            false => "Take the gates of CSI migration back. No Node is drained",
        };
    Ok(Step::of(StepName::Storage, summary, operations))
}
