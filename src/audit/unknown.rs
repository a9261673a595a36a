//! What could not be read. Rules pass over it in silence, so all of it must be listed here.

use super::Context;
use crate::model::{Component, ConfigChange, EditPhase, Fact, Node, Snapshot, Unknown};
use crate::provider;
use crate::release::LAST_KNOWN;

/// Control-plane Nodes on which no pod of the component shows. One could be there all the same.
pub fn nodes_without(snapshot: &Snapshot, component: Component) -> Vec<String> {
    let nodes = snapshot.nodes.items().iter().filter(|node| snapshot.is_control_plane(node));
    // A login has looked for its unit, its process and its manifest.
    let is_ruled_out =
        |node: &Node| snapshot.host(&node.name).is_some_and(|host| !host.static_pods.contains_key(component.program()));
    nodes
        .filter(|node| snapshot.control_plane(component).all(|pod| pod.node != node.name) && !is_ruled_out(node))
        .map(|node| node.name.clone())
        .collect()
}

pub fn of<T>(subject: impl ToString, fact: &Fact<T>) -> Option<Unknown> {
    fact.unknown_reason().map(|reason| Unknown { subject: subject.to_string(), reason: reason.into() })
}

fn of_host(snapshot: &Snapshot, name: &str) -> Vec<Unknown> {
    let Some(Fact::Known { value: host, .. }) = snapshot.hosts.get(name) else {
        return snapshot.hosts.get(name).and_then(|host| of(format!("host/{name}"), host)).into_iter().collect();
    };
    let files = host.files.iter().filter_map(|(path, file)| of(format!("{name}:{path}"), file));
    files.chain(of(format!("identity of kubelet/{name}"), &host.kubelet_identity)).collect()
}

/// First what was asked for, then what only host access could have told.
pub fn list(context: &Context) -> (Vec<Unknown>, Vec<Unknown>) {
    let snapshot = context.snapshot;
    let uses_volumes = snapshot.volume_uses().next().is_some();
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
        of("pods to drain", &snapshot.drains).filter(|_| context.pending_in(EditPhase::Storage).next().is_some()),
    ];
    let mut asked: Vec<_> = snapshot.unread_files.iter().cloned().chain(lists.into_iter().flatten()).collect();
    let mut unasked: Vec<_> = snapshot.unread.to_vec();
    for kubelet in context.declared.iter().filter(|one| one.component == Component::Kubelet && one.flags.is_in_tree()) {
        unasked.push(Unknown {
            subject: format!("name of {}", kubelet.subject()),
            reason: "whether it keeps its Node's name cannot be verified without that Node".into(),
        });
    }
    let limits = [("releases", LAST_KNOWN[0]), ("what is not about clouds", LAST_KNOWN[1])];
    if let Some((what, last)) = limits.into_iter().find(|(_, last)| context.spec.target_minor() > Some(*last)) {
        unasked.push(Unknown {
            subject: "target version".into(),
            reason: format!("ccmctl knows {what} only up to {last}"),
        });
    }
    for (plugin, switch) in &snapshot.csi_switches {
        asked.extend(of(format!("migration switch of the driver for {plugin}"), switch));
    }
    // They show inline volumes and the images of a cloud's registry, also where they have no pod now.
    asked.extend(of("workloads", &snapshot.image_uses).filter(|_| context.cloud.is_some()));
    asked.extend(
        snapshot.hosts.keys().filter(|name| snapshot.node(name).is_none()).flat_map(|name| of_host(snapshot, name)),
    );

    let should_show = snapshot.pods.value().is_some() && !context.strategy.is_managed();
    for component in Component::CONTROL_PLANE.into_iter().filter(|_| should_show) {
        let mut subjects: Vec<_> =
            nodes_without(snapshot, component).iter().map(|node| format!("{component}/{node}")).collect();
        if subjects.is_empty() && snapshot.control_plane(component).next().is_none() {
            subjects.push(component.to_string());
        }
        asked.extend(subjects.into_iter().map(|subject| Unknown {
            subject,
            reason: "no pod in kube-system shows its flags; a systemd unit or a container needs host access".into(),
        }));
    }

    for node in snapshot.nodes.items() {
        let kubelet = format!("kubelet/{}", node.name);
        let mut of_node: Vec<_> = of(&kubelet, &node.kubelet_args).into_iter().collect();
        // Gates in its config file matter only for an upgrade.
        let gates = of(format!("feature gates of {kubelet}"), &node.kubelet_gates).filter(|_| of_node.is_empty());
        if context.spec.target.is_some() {
            of_node.extend(gates)
        } else {
            unasked.extend(gates)
        }
        of_node.extend(of_host(snapshot, &node.name));
        if snapshot.is_free_to_go(node, &context.spec.waivers) {
            unasked.extend(of_node)
        } else {
            asked.extend(of_node)
        }
    }

    asked.extend(unread_config(context));
    let config = of("cloud config", &snapshot.cloud_config)
        .filter(|_| context.new_ccm().is_some() && !context.strategy.is_managed());
    let reference = context.new_ccm().and_then(|ccm_spec| provider::referenced_secret(ccm_spec.provider, snapshot));
    asked.extend(reference.and_then(|secret| of(secret, &snapshot.config_secret)));
    if snapshot.hosts.is_empty() {
        unasked.extend(config);
        let reason = "unit files, manifests and client certificates need host access".into();
        if context.instances.iter().any(|instance| context.edits(instance)) {
            unasked.push(Unknown { subject: "hosts".into(), reason });
        }
    } else {
        asked.extend(config);
    }
    (asked, unasked)
}

/// Without the CCM's config, what an upgrade does to that config cannot be told.
fn unread_config(context: &Context) -> Option<Unknown> {
    let own = context.snapshot.ccm_config.as_ref().filter(|_| context.spec.config_change != ConfigChange::Replaced)?;
    context.spec.target.and_then(|_| of("config of the CCM", &own.text))
}
