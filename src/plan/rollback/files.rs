//! Host files and `kubeadm-config` come back.

use super::{Planned, Planner, tasks};
use crate::audit::{Audit, Options, Rollback};
use crate::flags::Flags;
use crate::flags::backups::Restoration;
use crate::installer::kubeadm;
use crate::model::{
    Backup, Change, Component, Content, CredentialSetup, Failure, Gate, HostRef, Layer, Node, Pace, Plan, Purpose,
    Rewrite, Snapshot, Stage, Step, StepName, TextKind, Unit,
};
use crate::plan::ccm::ccm_released;
use crate::plan::component::{leader_last, others_ready, restart};
use crate::plan::{kubelets, without_steps};

pub fn apiserver(planner: &mut Planner) -> Planned {
    let config = kubeadm_config(planner, Layer::Provider, Component::ApiServer);
    let units = component_units(planner, Layer::Provider, Component::ApiServer)?
        .into_iter()
        .map(|(_, unit)| unit)
        .chain(config)
        .collect();
    Ok(Step::of(
        StepName::Apiserver,
        "Restore the API server's manifest, one at a time. The API is down while a sole one restarts",
        units,
    ))
}

pub fn controller_manager(planner: &mut Planner, layer: Layer) -> Planned {
    let (snapshot, component) = (planner.rollback.snapshot, Component::ControllerManager);
    let restored = component_units(planner, layer, component)?;
    // A controller that may have started already will not ensure the balancers again for this run to see.
    let starts_afresh = snapshot.control_plane(component).all(|pod| !Flags::of(&pod.args).is_in_tree())
        && snapshot.control_plane(component).count() == restored.len()
        && restored.iter().all(|(restoration, _)| {
            restoration.files().next().is_some()
                && !restoration.is_armed()
                && restoration.args.as_ref().is_ok_and(|args| Flags::of(args).is_in_tree())
        });
    let mut units = Vec::new();
    for (restoration, mut unit) in restored {
        let args = old_args(restoration)?;
        let (flags, regained) = (Flags::of(&args), Flags::of(&args).in_tree_controllers());
        if !regained.is_empty() && !flags.takes_turns_with(&Flags::of(&planner.ccm_args)) {
            unit.preconditions.push(ccm_released(&planner.design, &planner.nodes, &regained));
        }
        if !restoration.is_armed() {
            unit.pace = leader_last(snapshot, component, restoration.node, &args);
        }
        units.push(unit);
    }
    let has_restored = !units.is_empty();
    units.extend(kubeadm_config(planner, layer, component));
    if layer == Layer::Turns {
        return Ok(Step::of(
            StepName::ControllerManager,
            "Turn leader migration off in kube-controller-manager",
            units,
        ));
    }
    units.extend(tasks::of_installer(planner, component)?);
    let rollback = planner.rollback;
    // A run that was cut off, or that failed here, may have left nothing to do but this.
    let is_owed = snapshot.recorded_balancers.is_some() && !rollback.follows_finished_rollback;
    if (has_restored || is_owed) && (layer == Layer::Halfway) == rollback.is_by_halfway() {
        units.extend(balancers_ensured(planner, starts_afresh && has_restored));
    }
    let summary = "Give kube-controller-manager its provider back, once no CCM process has its controllers";
    Ok(Step::of(StepName::ControllerManager, summary, units))
}

fn balancers_ensured(planner: &Planner, starts_afresh: bool) -> Option<Unit> {
    let services = Some(planner.balancers()).filter(|services| !services.is_empty())?;
    let resyncs = services.iter().filter(|_| !starts_afresh);
    let resyncs: Vec<_> =
        resyncs.map(|balancer| Change::ResyncBalancer { service: balancer.service.clone() }).collect();
    Some(Unit {
        target: "load balancers".into(),
        stages: vec![Stage::new(resyncs, [Gate::LoadBalancersEnsured { services }])],
        irreversible: vec![
            "whatever the in-tree provider changes in the cloud: it ensures every load balancer at once".into(),
        ],
        ..Unit::default()
    })
}

pub fn kubelets(planner: &mut Planner) -> Planned {
    let rollback = planner.rollback;
    let mut units = Vec::new();
    for restoration in rollback.of(Layer::Provider, Component::Kubelet) {
        let Some(node) = rollback.snapshot.node(restoration.node) else { continue };
        let unit = kubelet_unit(planner, node, restoration, None)?;
        units.push(Unit { side_effects: super::marks::of_kubelet(rollback, node), ..unit });
    }
    units.sort_by_key(|unit| unit.pace == Pace::Alone);
    units.extend(planner.nodes.iter().filter_map(|node| unused_plugin(rollback, node)));
    units.extend(tasks::of_manual_nodes(planner));
    units.extend(tasks::of_installer(planner, Component::Kubelet)?);
    let summary = "Restore each kubelet's files and restart it: a canary, then waves, the control plane \
        last. Containers keep running";
    Ok(Step::of(StepName::Kubelets, kubelets::with_balancer_effect(rollback.snapshot, summary), units))
}

pub fn kubelet_unit(
    planner: &Planner,
    node: &Node,
    restoration: &Restoration,
    proof: Option<Gate>,
) -> Result<Unit, Failure> {
    let snapshot = planner.rollback.snapshot;
    let host = snapshot.host_ref(node);
    let stages = |changes, args: &[String], proofs: Vec<Gate>| {
        kubelets::restart(&host, changes, args, proofs)
            .into_iter()
            .chain([Stage::new([Change::Disarm { host: host.clone() }], [])])
            .collect()
    };
    Ok(Unit {
        target: restoration.subject(),
        pace: if snapshot.is_control_plane(node) { Pace::Alone } else { Pace::Waves },
        preconditions: node.ready.then(|| Gate::PodsAdmissible { node: node.name.clone() }).into_iter().collect(),
        stages: stages(
            restores(restoration, &host),
            &old_args(restoration)?,
            proof.into_iter().chain([Gate::PodsSurvived { host: host.clone() }]).collect(),
        ),
        undo: redo(restoration, &host).map(|(changes, args)| stages(changes, args, Vec::new())).unwrap_or_default(),
        ..Unit::default()
    })
}

/// A unit of its own, as the kubelet's undo would need the plugin again.
fn unused_plugin(rollback: &Rollback, node: &Node) -> Option<Unit> {
    let restored = rollback.of(Layer::Provider, Component::Kubelet).find(|found| found.node == node.name);
    let args = restored.map_or(node.kubelet_args.value(), |found| found.args.as_ref().ok())?;
    let is_unused = rollback.snapshot.host(&node.name)?.machine.has_own_plugin
        && !Flags::of(args).has(CredentialSetup::CONFIG_FLAG);
    let stages = vec![Stage::new([Change::RemovePlugin { host: rollback.snapshot.host_ref(node) }], [])];
    is_unused.then(|| Unit { target: format!("host/{}", node.name), pace: Pace::Waves, stages, ..Unit::default() })
}

/// With the API down nothing can be proven and no CCM can be seen, so only what may have brought it down is
/// restored. The timers stay armed until a rollback that can prove it has done so.
pub fn rescue(rollback: &Rollback, options: &Options, audit: &Audit) -> Plan {
    let snapshot = rollback.snapshot;
    // A confirmed kubelet may have been upgraded past its provider since. An API server's manifest would show that.
    let is_suspect = |found: &&Restoration| match found.component {
        _ if found.files().next().is_none() => false,
        Component::ApiServer => found.is_armed() || found.running.is_none(),
        // Its Node may have volumes mounted, and its timer sees to it.
        Component::Kubelet => found.is_armed() && found.layer != Layer::Storage,
        Component::ControllerManager | Component::Scheduler => false,
    };
    let unit = |restoration: &Restoration| {
        let host = host_of(snapshot, restoration);
        let restart = match restoration.component {
            Component::Kubelet => Some(Change::RestartKubelet { host: host.clone() }),
            component => restoration.is_unit().then(|| Change::RestartService { host: host.clone(), component }),
        };
        let stages = vec![Stage::new(restores(restoration, &host).into_iter().chain(restart), [])];
        Unit { target: restoration.subject(), stages, ..Unit::default() }
    };
    let mut units: Vec<_> = rollback.restorations.iter().filter(is_suspect).map(unit).collect();
    if !units.is_empty() {
        units.push(Unit {
            target: "cluster".into(),
            stages: vec![Stage::new([], [Gate::ApiAnswers])],
            ..Unit::default()
        });
    }
    let summary =
        "The API server does not answer. Restore what may have brought it down; the rest is planned once it answers";
    let steps = Step::of(StepName::Apiserver, summary, units).into_iter().collect();
    Plan { steps, limit: Some(StepName::Kubelets), ..without_steps(Purpose::Rollback, snapshot, options, audit) }
        .with_id()
}

fn host_of(snapshot: &Snapshot, restoration: &Restoration) -> HostRef {
    let address = snapshot.host(restoration.node).map(|host| host.address.clone()).unwrap_or_default();
    HostRef { name: restoration.node.into(), address }
}

fn old_args(restoration: &Restoration) -> Result<Vec<String>, Failure> {
    let args = restoration.args.clone();
    args.map_err(|error| Failure::new(format!("cannot work out the old flags of {}: {error}", restoration.subject())))
}

/// The audit has refused unless every conflict may be overwritten.
fn restores(restoration: &Restoration, host: &HostRef) -> Vec<Change> {
    let restore = |backup: &Backup| Change::RestoreFile {
        host: host.clone(),
        path: backup.path.clone(),
        layer: backup.layer,
        rewrite: Rewrite {
            kind: backup.kind,
            edits: Vec::new(),
            before: backup.original.clone(),
            after: backup.current.clone(),
        },
        overwrite: backup.holds == Content::Foreign,
    };
    restoration.files().map(restore).collect()
}

/// Only an edit that was confirmed, and that runs, is worth going back to if the original fails.
fn redo<'a>(restoration: &'a Restoration, host: &HostRef) -> Option<(Vec<Change>, &'a [String])> {
    let changes: Vec<_> = restoration
        .files()
        .rev()
        .map(|backup| Change::RedoFile { host: host.clone(), path: backup.path.clone(), layer: backup.layer })
        .collect();
    restoration
        .running
        .as_deref()
        .filter(|_| !restoration.is_armed() && !changes.is_empty())
        .map(|args| (changes, args))
}

/// One that is not ready goes first, and waits for no other.
pub fn component_units<'a>(
    planner: &Planner<'a>,
    layer: Layer,
    component: Component,
) -> Result<Vec<(&'a Restoration<'a>, Unit)>, Failure> {
    let snapshot = planner.rollback.snapshot;
    let is_sound = |found: &Restoration| {
        !found.is_armed() && snapshot.control_plane(component).any(|pod| pod.node == found.node && pod.ready)
    };
    let mut units = Vec::new();
    for restoration in planner.rollback.of(layer, component) {
        let host = host_of(snapshot, restoration);
        let stages = |changes, args: &[String]| {
            vec![
                restart(&host, component, restoration.is_unit(), changes, args),
                Stage::new([Change::Disarm { host: host.clone() }], []),
            ]
        };
        let unit = Unit {
            target: restoration.subject(),
            preconditions: if is_sound(restoration) {
                others_ready(snapshot, component, restoration.node)
            } else {
                Vec::new()
            },
            stages: stages(restores(restoration, &host), &old_args(restoration)?),
            undo: redo(restoration, &host).map(|(changes, args)| stages(changes, args)).unwrap_or_default(),
            ..Unit::default()
        };
        units.push((restoration, unit));
    }
    units.sort_by_key(|(restoration, _)| is_sound(restoration));
    Ok(units)
}

pub fn kubeadm_config(planner: &mut Planner, layer: Layer, component: Component) -> Option<Unit> {
    let current = planner.kubeadm_config.clone()?;
    let restored = planner
        .rollback
        .stored
        .iter()
        .find(|found| (found.layer, found.component) == (layer, component))?
        .applied_to(&current)
        .ok()?
        .text;
    planner.kubeadm_config = Some(restored.clone());
    let (object, key) = (kubeadm::config_map(), kubeadm::CONFIG_KEY.into());
    let rewrite = Rewrite { kind: TextKind::KubeadmConfig, edits: Vec::new(), before: restored, after: current };
    Some(Unit {
        target: object.to_string(),
        stages: vec![Stage::new([Change::RestoreConfigMap { object, key, rewrite }], [])],
        ..Unit::default()
    })
}
