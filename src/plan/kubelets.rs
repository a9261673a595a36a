use rayon::prelude::*;

use super::component::file_changes;
use super::planner::Planner;
use super::{Planned, credentials, manual};
use crate::flags::Instance;
use crate::model::{
    AWAITS_PROOF, Address, Change, Failure, Gate, HostRef, Layer, Node, Pace, Snapshot, Stage, Step, StepName, Unit,
    same_addresses,
};
use crate::provider;

pub fn step(planner: &mut Planner) -> Planned {
    let (manual, own): (Vec<_>, Vec<_>) =
        planner.nodes.iter().copied().partition(|node| planner.snapshot.is_manual(node));
    let unit_of = |(index, node)| {
        let kubelet = planner.kubelet(node);
        planner.course.is_pending(Layer::Provider, &kubelet).then(|| unit(planner, node, &kubelet, index == 0))
    };
    // Collected first, so that the failure is the first Node's and not the quickest thread's.
    let units: Vec<_> = own.into_par_iter().enumerate().filter_map(unit_of).collect();
    let mut units = units.into_iter().collect::<Result<Vec<_>, _>>()?;
    units.extend(manual_units(planner, &manual));
    let summary = "Restart each kubelet as external, with its Node's name pinned: a canary, then waves, \
                   the control plane last. Containers keep running; one with a readiness probe is not ready until its next";
    Ok(Step::of(StepName::Kubelets, with_balancer_effect(planner.snapshot, summary), units))
}

/// A kubelet that starts reports NotReady until it has seen its runtime (kubernetes#100277).
pub fn with_balancer_effect(snapshot: &Snapshot, summary: &str) -> String {
    const EFFECT: &str = ". A Node can be NotReady for about 10 s, and is out of its load balancers for that long";
    let workers = snapshot.nodes.items().iter().filter(|node| !snapshot.is_control_plane(node));
    match (snapshot.load_balancers.items().is_empty(), workers.count()) {
        (true, _) => summary.into(),
        (false, 0 | 1) => format!("{summary}{EFFECT}. With no second worker, they may have no backend meanwhile"),
        (false, _) => format!("{summary}{EFFECT}"),
    }
}

/// Changes a kubelet's files, checks them, restarts it, and proves that.
pub fn restart(
    host: &HostRef,
    changes: Vec<Change>,
    args: &[String],
    proofs: impl IntoIterator<Item = Gate>,
) -> [Stage; 2] {
    let running = Gate::KubeletRunning { host: host.clone(), args: args.into() };
    [
        Stage::new(changes, [Gate::KubeletConfigured { host: host.clone(), args: args.into() }]),
        Stage::new([Change::RestartKubelet { host: host.clone() }], [running].into_iter().chain(proofs)),
    ]
}

fn as_planned(planner: &Planner, node: &Node, old_addresses: Option<Vec<Address>>) -> Gate {
    let planned = provider::final_identity(Some(&planner.design), node);
    Gate::NodeAsPlanned { planned, old_addresses, id_pattern: planner.id_pattern() }
}

/// Has the CCM initialise the Node again. A CCM that only polls is no quicker for a taint, and a host's timer
/// would not wait for it.
fn retaint(planner: &Planner, node: &Node) -> Option<(Vec<Stage>, Stage)> {
    let name = || node.name.clone();
    let taint =
        Stage::new([Change::Taint { node: name() }], [planner.taint_cleared(node), as_planned(planner, node, None)]);
    let stages = [taint].into_iter().chain(planner.after_taint(node).map(|change| Stage::new([change], [])));
    let undo = Stage::new([Change::Untaint { node: name() }].into_iter().chain(planner.after_taint(node)), []);
    planner.design.program.taint_poll_seconds.is_none().then(|| (stages.collect(), undo))
}

fn unit(planner: &Planner, node: &Node, kubelet: &Instance, is_canary: bool) -> Result<Unit, Failure> {
    let host = planner.host(&node.name);
    let edit = file_changes(planner, Layer::Provider, kubelet)?;
    let plugin = credentials::installation(planner, node, kubelet)?;
    let planned = provider::final_identity(Some(&planner.design), node);
    // The old kubelet may have had the last word on its addresses. The CCM would correct that only within five minutes.
    let old_addresses = planner.in_tree_addresses(node);
    let addresses_change = !same_addresses(&old_addresses, &planned.addresses);
    let proofs = [
        as_planned(planner, node, addresses_change.then_some(old_addresses)),
        Gate::PodsSurvived { host: host.clone() },
    ];
    let is_someone_elses_edit = edit.undo.is_empty();
    let mut stages: Vec<_> = plugin.iter().cloned().chain(restart(&host, edit.changes, &edit.args, proofs)).collect();
    let mut undo = restart(&host, edit.undo, &edit.before, []).to_vec();
    if let Some((more, back)) = retaint(planner, node).filter(|_| is_canary || addresses_change) {
        stages.extend(more);
        undo.push(back);
    }
    stages.extend(edit.confirm);
    undo.extend(edit.disarm.into_iter().chain(plugin.map(|_| Stage::new([Change::RemovePlugin { host }], []))));
    Ok(Unit {
        target: kubelet.subject(),
        pace: if planner.snapshot.is_control_plane(node) { Pace::Alone } else { Pace::Waves },
        preconditions: vec![
            Gate::NodeReady { node: node.name.clone() },
            Gate::PodsAdmissible { node: node.name.clone() },
        ],
        stages,
        undo: if is_someone_elses_edit { Vec::new() } else { undo },
        irreversible: is_someone_elses_edit
            .then(|| "the restart: this run does not edit its files, so it has none to put back".into())
            .into_iter()
            .collect(),
        side_effects: planner.design.predict(node).differences(&planned),
        ..Unit::default()
    })
}

/// Those that the operator has done are proven first, so that a mistake shows before it is made again.
fn manual_units<'a>(planner: &Planner<'a>, nodes: &[&'a Node]) -> Vec<Unit> {
    let edits = |node| {
        let kubelet = planner.kubelet(node);
        if planner.course.is_halfway {
            Vec::new()
        } else {
            planner.course.edits(Layer::Provider, &kubelet, kubelet.args)
        }
    };
    let (done, open): (Vec<_>, Vec<_>) =
        nodes.iter().map(|node| (*node, edits(*node))).partition(|(_, edits)| edits.is_empty());
    let proof = |(node, _): &(&Node, _)| {
        let (taint, undo) = retaint(planner, node).unzip();
        let stages = [Stage::new([], manual::is_alive(node))].into_iter().chain(taint.into_iter().flatten());
        Unit {
            target: format!("kubelet/{}", node.name),
            pace: Pace::Waves,
            stages: stages.chain([Stage::new([manual::mark(node, false)], [])]).collect(),
            undo: undo.into_iter().collect(),
            side_effects: planner
                .design
                .predict(node)
                .differences(&provider::final_identity(Some(&planner.design), node)),
            ..Unit::default()
        }
    };
    let mut units: Vec<_> =
        done.iter().filter(|(node, _)| node.annotations.contains_key(AWAITS_PROOF)).map(proof).collect();
    if !open.is_empty() {
        let marks = |is_set| vec![Stage::new(open.iter().map(|(node, _)| manual::mark(node, is_set)), [])];
        units.push(Unit { target: "manual nodes".into(), stages: marks(true), undo: marks(false), ..Unit::default() });
        units.push(Unit { target: "manual kubelets".into(), task: Some(manual::task(&open)), ..Unit::default() });
        units.extend(open.iter().map(proof));
    }
    units
}
