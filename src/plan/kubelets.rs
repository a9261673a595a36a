use super::component::{FileChanges, file_changes};
use super::{Planned, Planner};
use crate::flags::{Flags, Instance};
use crate::model::{Change, Component, Failure, Gate, Node, Pace, Stage, Step, StepName, Unit, same_addresses};
use crate::provider;

pub fn step(planner: &mut Planner) -> Planned {
    let mut units = Vec::new();
    for node in &planner.nodes {
        // A kubelet whose flags are unknown is not taken for a finished one.
        let args = node.kubelet_args.value().map_or(&[][..], Vec::as_slice);
        let kubelet = Instance { component: Component::Kubelet, node: &node.name, args, flags: Flags::of(args) };
        if kubelet.is_pending() {
            units.push(unit(planner, node, &kubelet, node.name == planner.nodes[0].name)?);
        }
    }
    let summary = "Restart each kubelet as external, with its Node's name pinned: a canary, then waves, \
        the control plane last. Containers keep running";
    Ok(Step::of(StepName::Kubelets, summary, units))
}

fn unit(planner: &Planner, node: &Node, kubelet: &Instance, is_canary: bool) -> Result<Unit, Failure> {
    let host = || planner.snapshot.host_ref(node);
    let name = || node.name.clone();
    let FileChanges { changes, undo, args, confirm, disarm } = file_changes(planner, kubelet)?;
    let planned = provider::final_identity(Some(planner.design.provider), node);
    let as_planned = |old_addresses| Gate::NodeAsPlanned {
        planned: planned.clone(),
        old_addresses,
        id_pattern: planner.id_pattern(),
    };
    // The old kubelet may have had the last word on its addresses. The CCM would correct that only within five minutes.
    let old_addresses = planner.in_tree_addresses(node);
    let addresses_change = !same_addresses(&old_addresses, &planned.addresses);
    let restart = || [Change::RestartKubelet { host: host() }];

    let mut stages = vec![
        Stage::new(changes, [Gate::KubeletConfigured { host: host(), args: args.clone() }]),
        Stage::new(
            restart(),
            [
                Gate::KubeletRunning { host: host(), args },
                as_planned(addresses_change.then_some(old_addresses)),
                Gate::PodsSurvived { host: host() },
            ],
        ),
    ];
    let is_someone_elses_edit = undo.is_empty();
    let old_args = || kubelet.args.to_vec();
    let mut undo = vec![
        Stage::new(undo, [Gate::KubeletConfigured { host: host(), args: old_args() }]),
        Stage::new(restart(), [Gate::KubeletRunning { host: host(), args: old_args() }]),
    ];
    // A CCM that only polls is no quicker for a taint, and the host's timer would not wait for it.
    if (is_canary || addresses_change) && planner.design.program.taint_poll_seconds.is_none() {
        stages.push(Stage::new([Change::Taint { node: name() }], [planner.taint_cleared(node), as_planned(None)]));
        stages.extend(planner.after_taint(node).map(|change| Stage::new([change], [])));
        undo.push(Stage::new([Change::Untaint { node: name() }].into_iter().chain(planner.after_taint(node)), []));
    }
    stages.extend(confirm);
    undo.extend(disarm);
    Ok(Unit {
        target: kubelet.subject(),
        pace: if planner.snapshot.is_control_plane(node) { Pace::Alone } else { Pace::Waves },
        preconditions: vec![Gate::NodeReady { node: name() }],
        stages,
        undo: if is_someone_elses_edit { Vec::new() } else { undo },
        irreversible: is_someone_elses_edit
            .then(|| "the restart: this run does not edit its files, so it has none to put back".into())
            .into_iter()
            .collect(),
        side_effects: planner.design.provider.predict(node).differences(&planned),
    })
}
