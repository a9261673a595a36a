//! The stage whose manifests are safe to apply to a cluster as it is now.

use crate::collect::Collected;
use crate::flags::{self, Instance};
use crate::model::{Component, Controller, Mode, Node, StepName};
use crate::provider;

/// With the reason. It gives the CCM no controller that kube-controller-manager may still run, and where that is
/// not known, takes none from it.
pub fn safe_now(Collected { snapshot, spec, .. }: &Collected) -> (StepName, &'static str) {
    let instances: Vec<_> = flags::instances(snapshot).into_iter().chain(flags::declared(snapshot)).collect();
    let of = |component| instances.iter().filter(move |instance| instance.component == component);
    if of(Component::ControllerManager).any(|manager| manager.flags.is_in_tree()) {
        return (StepName::StartCcm, "kube-controller-manager is in-tree, and still runs the other controllers");
    }
    let ccm = snapshot.ccm().filter(|ccm| !ccm.is_preflight() && !ccm.is_only_declared());
    let running = ccm.map(|ccm| flags::served_controllers(snapshot, &ccm.args)).unwrap_or_default();
    let reached = match running.iter().any(|controller| *controller != Controller::CloudNode) {
        _ if running.contains(&Controller::CloudNodeLifecycle) => StepName::Lifecycle,
        true => StepName::Handover,
        false => StepName::StartCcm,
    };
    let nodes = snapshot.nodes.items();
    let is_seen = |node: &Node| {
        snapshot.host(&node.name).is_some() || of(Component::ControllerManager).any(|manager| manager.node == node.name)
    };
    let sees_managers = of(Component::ControllerManager).next().is_some()
        && nodes.iter().filter(|node| snapshot.is_control_plane(node)).all(is_seen);
    let was_in_tree = provider::of_cluster(snapshot, spec).is_none_or(|provider| provider.info().was_in_tree);
    let is_external = |instance: &Instance| instance.flags.mode() == Mode::External;
    let are_kubelets_done = of(Component::Kubelet).next().is_some()
        && of(Component::Kubelet).all(is_external)
        && (reached == StepName::Lifecycle || nodes.iter().all(|node| node.kubelet_args.value().is_some()));
    match (reached, are_kubelets_done) {
        (StepName::Lifecycle, true) => (StepName::Finish, "the CCM has its controllers, and the kubelets are external"),
        _ if was_in_tree && !sees_managers => (reached, "a kube-controller-manager that was not seen may be in-tree"),
        (_, true) => (StepName::Finish, "no kube-controller-manager or kubelet is in-tree"),
        _ if of(Component::ControllerManager).any(is_external) => (
            reached.max(StepName::Handover),
            "kube-controller-manager is external, and not every kubelet is known to be",
        ),
        _ => (reached, "not every kubelet is known to be external"),
    }
}
