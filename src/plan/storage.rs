use serde_json::json;

use super::component::{component_units, interim_changes, kubeadm_config_unit, leader_last};
use super::planner::Planner;
use super::{Planned, drain, kubelets, manual};
use crate::flags::Instance;
use crate::model::{
    CORDONED, Change, Component, Difference, EVICTED, Failure, Gate, Layer, Manifest, Node, Pace, Stage, Step,
    StepName, Unit,
};
use crate::provider::manifest;
use crate::release::VolumePlugin;

const JOIN_NOTE: &str =
    "A node that joins from now on needs the same gates: see `ccmctl generate installer --csi-migration`.";

/// A kubelet may use CSI only once the control plane does.
pub fn step(planner: &mut Planner) -> Planned {
    let mut units = Vec::new();
    for component in [Component::ControllerManager, Component::Scheduler] {
        for (pod, unit) in component_units(planner, Layer::Storage, component)? {
            units.push(Unit { pace: leader_last(planner.snapshot, component, &pod.node, &pod.args), ..unit });
        }
        let config = kubeadm_config_unit(planner, Layer::Storage, component)?;
        units.extend(config.map(|unit| Unit { target: format!("{} ({component})", unit.target), ..unit }));
    }
    let has_drivers = |node: &&Node| planner.snapshot.csi_node(&node.name).is_some_and(|csi| !csi.drivers.is_empty());
    let canary = planner.nodes.iter().copied().filter(has_drivers).find(|node| !planner.snapshot.is_manual(node));
    let mut nodes = planner.nodes.clone();
    nodes.retain(|node| planner.course.is_pending(Layer::Storage, &planner.kubelet(node)));
    let is_awaited =
        |node: &&&Node| node.annotations.contains_key(EVICTED) && nodes.iter().all(|other| other.name != node.name);
    units.extend(planner.nodes.iter().filter(is_awaited).map(|node| Unit {
        target: format!("kubelet/{}", node.name),
        afterwards: drain::await_replacements(node),
        ..Unit::default()
    }));
    for plugin in planner.course.plugins.iter().filter(|plugin| plugin.registration.is_some() && !nodes.is_empty()) {
        let stages = vec![Stage::new([], [Gate::VolumesRegistered { plugin: plugin.name.into() }])];
        units.push(Unit { target: plugin.driver().to_string(), stages, ..Unit::default() });
    }
    // One that an earlier run left cordoned goes first, and the operator is asked last.
    nodes.sort_by_key(|node| (!node.annotations.contains_key(CORDONED), planner.snapshot.is_manual(node)));
    for node in &nodes {
        let kubelet = planner.kubelet(node);
        match planner.snapshot.is_manual(node) || planner.course.lagging(&kubelet).is_empty() {
            true => units.extend(units_without_edit(planner, node, &kubelet)),
            false => units.push(unit(planner, node, &kubelet, canary.is_some_and(|canary| canary.name == node.name))?),
        }
    }
    let summary = "Turn CSI migration on: in the control plane, then on each Node, which is drained for it";
    let notes = (!nodes.is_empty()).then(|| JOIN_NOTE.into()).into_iter().collect();
    Ok(Step::of(StepName::Storage, summary, units).map(|step| Step { notes, ..step }))
}

fn unit(planner: &mut Planner, node: &Node, kubelet: &Instance, is_canary: bool) -> Result<Unit, Failure> {
    let (snapshot, host, plugins) = (planner.snapshot, planner.host(&node.name), planner.course.lagging(kubelet));
    let edit = interim_changes(planner, Layer::Storage, kubelet)?;
    let mut stages = vec![drain::stage(snapshot, node, &plugins, false)];
    stages.extend(kubelets::restart(
        &host,
        edit.changes,
        &edit.args,
        [drain::migration_is(true, snapshot, node, &plugins), Gate::PodsSurvived { host: host.clone() }],
    ));
    let mut undo = vec![drain::stage(snapshot, node, &plugins, true)];
    undo.extend(kubelets::restart(
        &host,
        edit.undo,
        &edit.before,
        [drain::migration_is(false, snapshot, node, &plugins)],
    ));
    let mut side_effects = drain::evictions(snapshot, node);
    let trials: Vec<_> = plugins
        .iter()
        .filter(|_| is_canary && !snapshot.choices.no_scratch_volume)
        .filter_map(|plugin| scratch(planner, node, plugin))
        .collect();
    if !trials.is_empty() {
        // A run that was cut off may have left one.
        stages.insert(0, drain::remove_scratch(&plugins));
        undo.insert(0, drain::remove_scratch(&plugins));
        stages.extend(trials.into_iter().chain([drain::remove_scratch(&plugins)]));
        side_effects.push(Difference::new("a scratch volume of 1 GiB", "none", "made in the cloud, and deleted again"));
    }
    // No pod may land while the host's timer could still turn the gates off under it.
    stages.extend(edit.confirm.into_iter().chain([drain::uncordon(node)]));
    undo.extend(edit.disarm.into_iter().chain([drain::uncordon(node)]));
    Ok(Unit {
        target: kubelet.subject(),
        pace: if snapshot.is_control_plane(node) || is_canary { Pace::Alone } else { Pace::Waves },
        preconditions: vec![
            Gate::NodeReady { node: node.name.clone() },
            Gate::PodsAdmissible { node: node.name.clone() },
        ],
        stages,
        undo,
        afterwards: drain::await_replacements(node),
        side_effects,
        irreversible: vec![EVICTIONS.into()],
        ..Unit::default()
    })
}

const EVICTIONS: &str = "the evictions: pods do not come back to this Node by themselves";

/// The operator makes the edit, or it is made already.
fn units_without_edit(planner: &Planner, node: &Node, kubelet: &Instance) -> Vec<Unit> {
    let (snapshot, plugins) = (planner.snapshot, planner.course.lagging(kubelet));
    let edits = planner.course.edits(Layer::Storage, kubelet, kubelet.args);
    let drain = (!plugins.is_empty()).then(|| Unit {
        target: node.subject(),
        stages: vec![drain::stage(snapshot, node, &plugins, false)],
        undo: vec![drain::uncordon(node)],
        side_effects: drain::evictions(snapshot, node),
        irreversible: vec![EVICTIONS.into()],
        ..Unit::default()
    });
    let proof = Unit {
        target: kubelet.subject(),
        task: (!edits.is_empty()).then(|| manual::task(&[(node, edits)])),
        stages: vec![
            Stage::new([], [drain::migration_is(true, snapshot, node, &planner.course.plugins)]),
            drain::uncordon(node),
        ],
        afterwards: drain::await_replacements(node),
        ..Unit::default()
    };
    drain.into_iter().chain([proof]).collect()
}

/// An in-tree volume, provisioned as one of the cluster's own classes would, but in this Node's zone.
pub fn scratch(planner: &Planner, node: &Node, plugin: &VolumePlugin) -> Option<Stage> {
    let model = planner.snapshot.storage_classes.items().iter().find(|class| class.plugin == plugin.name)?;
    let [class, claim, pod] = drain::scratch_names(plugin);
    let mounted = Gate::VolumeMounted { pod: pod.clone(), node: node.name.clone(), driver: plugin.csi_driver.into() };
    let (name, mut parameters) = (class.name.clone(), model.settings.clone());
    parameters.retain(|key, _| !["zone", "zones", "availability"].contains(&key.to_lowercase().as_str()));
    // No volume of these types is as small as the scratch one.
    if parameters.values().any(|value| ["io1", "io2", "st1", "sc1"].contains(&value.as_str())) {
        parameters.retain(|key, _| !["type", "iops", "iopspergb"].contains(&key.to_lowercase().as_str()));
    }
    let manifests: [Manifest; 3] = [
        manifest(
            class,
            json!({"provisioner": plugin.name, "parameters": (!parameters.is_empty()).then_some(parameters), "volumeBindingMode": "WaitForFirstConsumer"}),
        ),
        manifest(
            claim,
            json!({
                "metadata": {"annotations": {"volume.kubernetes.io/selected-node": node.name}},
                "spec": {"storageClassName": name, "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
            }),
        ),
        manifest(
            pod,
            json!({"spec": {
                "nodeName": node.name, "hostNetwork": true, "automountServiceAccountToken": false,
                "terminationGracePeriodSeconds": 1, "tolerations": [{"operator": "Exists"}],
                "containers": [{"name": "never-starts", "image": "ccmctl.invalid/none", "imagePullPolicy": "Never", "volumeMounts": [{"name": "scratch", "mountPath": "/scratch"}]}],
                "volumes": [{"name": "scratch", "persistentVolumeClaim": {"claimName": name}}],
            }}),
        ),
    ];
    Some(Stage::new(manifests.map(|manifest| Change::PutObject { manifest, before: None }), [mounted]))
}

/// What must hold before kube-controller-manager loses its provider.
pub fn is_done(planner: &Planner) -> Option<Gate> {
    let course = &planner.course;
    let open = course.plugins.iter().filter(|plugin| {
        !course.is_halfway && planner.snapshot.oldest_minor().is_none_or(|minor| minor < plugin.locked)
    });
    let plugins: Vec<_> = open.map(|plugin| plugin.name.into()).collect();
    (!plugins.is_empty()).then(|| Gate::VolumesMigrated { plugins, free_to_go: planner.free_to_go.clone() })
}
