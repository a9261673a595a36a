use crate::flags::Flags;
use crate::installer::kubeadm;
use crate::model::{Component, Controller, Gate, NodeUid, Operation, Stage, Step, StepName};
use crate::plan::builders::ccm::ccm_works;
use crate::plan::planner::{Planner, RollbackPlanner};
use crate::strategy::Rollback;

const OLD_CONFIG_NOTE: &str = "Keep the old cloud config and its credentials for as long as you may want to go back. \
    After that, remove them from the hosts.";

const HALFWAY_NOTE: &str = "Kubelets, the API server and the volume controllers still use the in-tree provider, so the \
    cluster cannot be upgraded past it. To go on, run `ccmctl migrate --install-csi-driver`.";

pub fn forward(planner: &Planner) -> Step {
    let (strategy, provider) = (&planner.strategy, planner.ccm_spec.provider);
    let mut gates = vec![Gate::AuditClean];
    // The installer may have done more than it was asked, and unwatched.
    if strategy.rollout.is_some() {
        gates.extend(planner.ccm_works().into_iter().skip(1));
    }
    let services = planner.balancers_to_prove();
    gates.extend((!services.is_empty()).then_some(Gate::LoadBalancersKept { services }));
    let notes = [
        (strategy.is_halfway, HALFWAY_NOTE),
        (!strategy.is_halfway && strategy.rollout.is_none(), kubeadm::JOIN_NOTE),
        (!strategy.is_halfway && provider.info().was_in_tree, OLD_CONFIG_NOTE),
    ];
    let notes = notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note);
    Step {
        name: StepName::Finish,
        summary: "Audit again".into(),
        operations: vec![Operation::new("cluster", [Stage::new([], gates)])],
        notes: notes.chain(provider.info().account_notes.iter().copied()).map(String::from).collect(),
    }
}

pub fn reverse(planner: &RollbackPlanner) -> Step {
    let rollback = planner.rollback;
    let nodes = planner.nodes.iter().map(|node| NodeUid::of(rollback.snapshot, node)).collect();
    let mut gates = vec![Gate::NodesExist { nodes }, Gate::LoadBalancersKept { services: planner.balancers() }];
    gates.extend(planner.no_external_newcomer());
    let component = Component::ControllerManager;
    if rollback.covers(component) {
        let was_in_tree = rollback.baseline.control_plane(component).any(|pod| Flags::of(&pod.args).is_in_tree());
        gates.extend(was_in_tree.then_some(Gate::ControllerManagersInTree));
    } else if rollback.snapshot.ccm().is_some_and(|ccm| ccm.ready_pods > 0) {
        gates.extend(ccm_works(&planner.ccm_spec, &planner.ccm_args));
    }
    let operation = Operation { irreversible: lasting(rollback), ..Operation::new("cluster", [Stage::new([], gates)]) };
    let edits_hosts = rollback.strategy.rollout.is_none();
    let notes = [
        (
            edits_hosts && rollback.covers(Component::Kubelet),
            "If you have changed join configs, user-data or machine images for the CCM, change them back.",
        ),
        (edits_hosts && rollback.to.is_none(), "The backups stay on the hosts. `ccmctl cleanup` removes them."),
    ];
    let notes = notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.into()).collect();
    Step { name: StepName::Finish, summary: "See that nothing was lost".into(), operations: vec![operation], notes }
}

/// What the migration did for good.
fn lasting(rollback: &Rollback) -> Vec<String> {
    let mut found: Vec<_> = rollback.left_alone.iter().map(|node| format!("node/{node} is left as it is")).collect();
    let is_replaced = rollback.strategy.installer.is_some_and(|installer| installer.replaces_nodes(rollback.snapshot));
    for old in rollback.baseline.nodes.items().iter().filter(|_| !is_replaced) {
        match rollback.snapshot.node(&old.name).filter(|node| node.uid == old.uid) {
            None => found.push(format!("{} is gone", old.subject())),
            Some(node) if old.provider_id != node.provider_id => {
                found.push(format!("{} keeps its new providerID", old.subject()))
            }
            Some(_) => {}
        }
    }
    let (before, after) = (rollback.baseline.load_balancers.items(), rollback.snapshot.load_balancers.items());
    for old in before.iter().filter(|old| old.is_healthy()) {
        let moved = after.iter().find(|now| now.uid == old.uid && now.ingress != old.ingress);
        found.extend(moved.map(|now| {
            format!("{} has moved from {} to {}", old.service, old.ingress.join(", "), now.ingress.join(", "))
        }));
    }
    for now in after.iter().filter(|now| now.pinned_address.is_some()) {
        let was_free = before.iter().any(|old| old.uid == now.uid && old.pinned_address.is_none());
        found.extend(was_free.then(|| format!("{} keeps its loadBalancerIP", now.service)));
    }
    for (driver, need) in rollback.new_drivers() {
        found.extend(need.map(|need| format!("the CSI driver {} stays installed: {need}", driver.name)));
    }
    if rollback.has_gained(Controller::Service) && rollback.undoes(StepName::Handover) {
        found.push("whatever the CCM has changed in the cloud, unless the in-tree provider changes it back".into());
    }
    found
}
