//! What is handed over to an installer that would undo an edit on a host.

use crate::flags;
use crate::model::{Component, EditPhase, Step, StepName, Task};
use crate::plan::builders::delegation::{manifests_command, rewrite_command};
use crate::plan::builders::installer;
use crate::plan::planner::{Planned, Planner};

pub fn control_plane(planner: &mut Planner) -> Planned {
    let (snapshot, strategy, ccm_spec) = (planner.snapshot, &planner.strategy, &planner.ccm_spec);
    let Some((installer, rollout)) = strategy.installer.zip(strategy.rollout) else { return Ok(None) };
    let is_pending = flags::instances(snapshot)
        .iter()
        .any(|one| one.component != Component::Kubelet && strategy.is_pending(EditPhase::Provider, one));
    if !is_pending && snapshot.ccm().is_some() {
        return Ok(None);
    }
    let deploy = match planner.spec.choices.lasting.gitops {
        true => "--save ccm    # commit that folder, and have it synced",
        false => "| kubectl apply -f -",
    };
    let deploy = (snapshot.ccm().is_none() && rollout.own_ccm.is_none())
        .then(|| format!("{} {deploy}", manifests_command(ccm_spec, StepName::StartCcm)));
    let commands = [rewrite_command(strategy, StepName::StartCcm)]
        .into_iter()
        .chain(rollout.control_plane.iter().map(ToString::to_string));
    let (edit, notes) = installer::sample_edit(strategy, ccm_spec)?;
    let cautions = [
        "The CCM must have cloud-node and no other controller. The next run gives it the rest, once no in-tree kube-controller-manager is left.",
        "From then until that run, nothing manages load balancers. They keep carrying traffic.",
    ];
    let driven = installer
        .is_driven_by_cluster_api(snapshot)
        .then(|| "Cluster API owns these machines, so make the change in its objects.".into());
    let task = Task {
        what: format!(
            "Set CONFIG_FILE to the path of {}, change it, and have {} roll it out to the control plane",
            rollout.config, installer.name
        ),
        edits: vec![edit.clone(), installer::reversed(edit)],
        commands: deploy.into_iter().chain(commands).collect(),
        cautions: cautions.map(String::from).into_iter().chain(driven).chain(notes).collect(),
        done_when: Vec::new(),
    };
    let summary = format!("{} takes the provider from the control plane", installer.name);
    Ok(Step::of(StepName::ControllerManager, summary, vec![installer::operation(strategy, task)]))
}

pub fn workers(planner: &mut Planner) -> Planned {
    let strategy = &planner.strategy;
    let Some((installer, rollout)) = strategy.installer.zip(strategy.rollout) else { return Ok(None) };
    let task = Task {
        what: format!("Have {} roll the same change out to every node that does not have it yet", installer.name),
        commands: rollout.workers.iter().map(ToString::to_string).collect(),
        cautions: (!installer.replaces_nodes(planner.snapshot))
            .then(|| "A kubelet that restarts under another name kills every container. Do one node first.".into())
            .into_iter()
            .collect(),
        ..Task::default()
    };
    let is_pending = planner.nodes.iter().any(|node| strategy.is_pending(EditPhase::Provider, &planner.kubelet(node)));
    let operations = is_pending.then(|| installer::operation(strategy, task)).into_iter().collect();
    Ok(Step::of(StepName::Kubelets, format!("{} makes each kubelet external", installer.name), operations))
}

/// Those of ccmctl's that are the installer's to keep here, or that it does not keep.
pub fn promises(planner: &Planner) -> Vec<String> {
    let Some(installer) = planner.strategy.installer else { return Vec::new() };
    let nodes = match installer.replaces_nodes(planner.snapshot) {
        true => "It replaces every Node, so names, UIDs and addresses change, and every pod moves.",
        false => "Whether Nodes keep their names, and pods keep running, is up to its config.",
    };
    vec![format!(
        "{} changes the hosts. {nodes} ccmctl has no backup of that and no timer, and the way back is the reverse change. \
         Load balancers keep their addresses, and no controller has two owners, if each task is done only when it is asked for.",
        installer.name
    )]
}
