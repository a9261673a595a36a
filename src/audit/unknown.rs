//! What could not be read. Rules pass over it in silence, so all of it must be listed here.

use super::Context;
use crate::model::{Component, Fact, Snapshot, Unknown};
use crate::provider;

/// Control-plane Nodes on which no pod of the component shows. One could be there all the same.
pub fn nodes_without(snapshot: &Snapshot, component: Component) -> Vec<String> {
    let nodes = snapshot.nodes.items().iter().filter(|node| snapshot.is_control_plane(node));
    nodes
        .filter(|node| snapshot.control_plane(component).all(|pod| pod.node != node.name))
        .map(|node| node.name.clone())
        .collect()
}

pub fn of<T>(subject: impl ToString, fact: &Fact<T>) -> Option<Unknown> {
    fact.unknown_reason().map(|reason| Unknown { subject: subject.to_string(), reason: reason.into() })
}

/// First what was asked for, then what only host access could have told.
pub fn list(context: &Context) -> (Vec<Unknown>, Vec<Unknown>) {
    let snapshot = context.snapshot;
    let uses_volumes = snapshot.in_tree_volumes().chain(snapshot.storage_classes.items()).next().is_some();
    let lists = [
        of("version", &snapshot.version),
        of("nodes", &snapshot.nodes),
        of("pods", &snapshot.pods),
        of("cloud-controller-manager", &snapshot.ccms),
        of("services", &snapshot.load_balancers),
        of("persistentvolumes", &snapshot.persistent_volumes),
        of("storageclasses", &snapshot.storage_classes),
        of("csidrivers", &snapshot.csi_drivers).filter(|_| uses_volumes),
        of("csinodes", &snapshot.csi_nodes).filter(|_| uses_volumes),
        of("kubeadm-config", &snapshot.kubeadm_config),
    ];
    let mut asked: Vec<_> = lists.into_iter().flatten().collect();
    let mut unasked = Vec::new();

    for component in Component::CONTROL_PLANE.into_iter().filter(|_| snapshot.pods.value().is_some()) {
        let mut subjects: Vec<_> =
            nodes_without(snapshot, component).iter().map(|node| format!("{component}/{node}")).collect();
        if subjects.is_empty() && snapshot.control_plane(component).next().is_none() {
            subjects.push(component.to_string());
        }
        asked.extend(
            subjects
                .into_iter()
                .map(|subject| Unknown { subject, reason: "no pod in kube-system shows its flags".into() }),
        );
    }

    for node in snapshot.nodes.items() {
        let kubelet = format!("kubelet/{}", node.name);
        let mut of_node: Vec<_> = of(&kubelet, &node.kubelet_args).into_iter().collect();
        // Gates in its config file matter only for an upgrade.
        let gates = of(format!("feature gates of {kubelet}"), &node.kubelet_gates).filter(|_| of_node.is_empty());
        if context.options.target.is_some() {
            of_node.extend(gates)
        } else {
            unasked.extend(gates)
        }
        if let Some(host) = snapshot.hosts.get(&node.name) {
            of_node.extend(of(format!("host/{}", node.name), host));
            let files = host.value().into_iter().flat_map(|host| &host.files);
            of_node.extend(files.filter_map(|(path, file)| of(format!("{}:{path}", node.name), file)));
            of_node.extend(host.value().and_then(|host| of(format!("identity of {kubelet}"), &host.kubelet_identity)));
        }
        if snapshot.is_free_to_go(node, &context.options.waivers) {
            unasked.extend(of_node)
        } else {
            asked.extend(of_node)
        }
    }

    let config = of("cloud config", &snapshot.cloud_config).filter(|_| context.new_ccm().is_some());
    let reference = context.new_ccm().and_then(|design| provider::referenced_secret(design.provider, snapshot));
    asked.extend(reference.and_then(|secret| of(secret, &snapshot.config_secret)));
    if snapshot.hosts.is_empty() {
        unasked.extend(config);
        let reason = "unit files, manifests and client certificates need host access".into();
        unasked.extend(context.pending().next().map(|_| Unknown { subject: "hosts".into(), reason }));
    } else {
        asked.extend(config);
    }
    (asked, unasked)
}
