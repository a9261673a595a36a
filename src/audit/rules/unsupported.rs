use super::{Check, Context, Findings, Rule};
use crate::flags::Flags;
use crate::installer::Handling;
use crate::model::{Component, Controller, Fact, Mode, StepName};
use crate::provider::{self, Design};
use crate::release::LEASES;

pub const RULE: Rule = Rule {
    id: "unsupported",
    waivable: false,
    reason: "migrate refuses whatever it cannot foresee and prove. It needs a provider whose CCM it can predict, \
        a kubeadm cluster of Linux nodes, flags that it can edit in place, and no volume that still needs \
        the in-tree provider.",
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    let snapshot = context.snapshot;
    let Some(cloud) = context.cloud.as_ref().filter(|_| context.migrating) else { return };
    provider(context, cloud, findings);
    match &context.installer {
        Fact::Known { value: installer, .. } => {
            let subject = format!("installer/{}", installer.name);
            match installer.handling {
                Handling::HostEdits => {}
                Handling::OwnConfig(place) => findings.block(
                    subject,
                    "this installer would undo edits on the hosts",
                    format!("make the change in {place}"),
                ),
                Handling::Managed => findings.block(
                    subject,
                    "the vendor owns this control plane and its CCM",
                    "upgrade the vendor's way",
                ),
            }
        }
        Fact::Absent => findings.block(
            "installer",
            "there is no kubeadm-config, so it is not known what would undo an edit",
            "migrate by hand",
        ),
        Fact::Unknown { .. } => {}
    }
    if let Some(minor) = snapshot.minor().filter(|minor| *minor < LEASES) {
        findings.block(
            format!("version/{minor}"),
            "before 1.14 there are no Leases, which the gates watch",
            "upgrade to 1.14 first",
        );
    }
    for node in snapshot.nodes.items().iter().filter(|node| node.os == "windows") {
        findings.block(node.subject(), "ccmctl cannot edit a Windows node", "migrate by hand");
    }
    for pod in Component::CONTROL_PLANE.into_iter().flat_map(|component| snapshot.control_plane(component)) {
        let is_pending = context.pending().any(|instance| instance.subject() == pod.subject());
        if is_pending && pod.shell_wrapped {
            findings.block(
                pod.subject(),
                "its flags are inside a shell string, which is not safe to edit",
                "write them as a list in the manifest",
            );
        } else if is_pending && !pod.is_static && snapshot.cluster.server.is_some() {
            findings.block(pod.subject(), "it is not a static pod", "change its flags by hand");
        }
    }
    if let Some((design, ccm)) = context.design.as_ref().zip(snapshot.ccm()) {
        let needs_edit = !design.controllers_after(StepName::Finish).is_subset(&design.running_controllers());
        let obstacle = match &ccm.owner {
            Some(owner) if needs_edit => Some(format!("{owner} would undo an edit of its controllers")),
            _ if needs_edit && (ccm.shell_wrapped || ccm.workload.kind == crate::model::Kind::Pod) => {
                Some("ccmctl cannot edit its controllers".into())
            }
            _ => (Flags::of(&ccm.args).switch("leader-elect") == Some(false))
                .then(|| "it takes no Lease, so its work cannot be proven".into()),
        };
        obstacle.into_iter().for_each(|obstacle| {
            findings.block(&ccm.workload, obstacle, "finish its setup by hand, or remove it and let ccmctl deploy one")
        });
    }
    volumes(context, findings);
}

fn provider(context: &Context, cloud: &str, findings: &mut Findings) {
    let (snapshot, subject) = (context.snapshot, format!("provider/{cloud}"));
    let has_in_tree = context.instances.iter().any(|instance| instance.flags.is_in_tree());
    if let Some(advice) = provider::advice(cloud).filter(|_| context.design.is_none() || has_in_tree) {
        return findings.block(subject, "ccmctl cannot migrate this provider", advice);
    }
    if let Some(chosen) = snapshot.chosen_provider.as_ref().filter(|chosen| *chosen != cloud) {
        findings.block(&subject, format!("this is the cluster's provider, not {chosen}"), "leave --provider out");
    }
    let Some(design) = &context.design else { return };
    let has_none =
        context.instances.iter().all(|instance| instance.flags.mode() == Mode::NoProvider) && snapshot.ccm().is_none();
    if design.provider.was_in_tree() && has_none && context.of(Component::Kubelet).next().is_some() {
        let message =
            "the cluster has no provider, and ccmctl foresees this CCM only as the successor of the in-tree one";
        findings.block(&subject, message, "`ccmctl generate manifests` writes the CCM, for an adoption by hand");
    }
    node_managers(design, findings);
}

fn node_managers(design: &Design, findings: &mut Findings) {
    let (managers, ccm) = (&design.snapshot.node_managers, design.snapshot.ccm());
    if design.running_controllers().contains(&Controller::CloudNodeLifecycle) {
        return;
    }
    if !design.program.needs_node_manager() {
        for manager in managers {
            let message = "clears the taint with no credentials, so no Node could prove those of the CCM";
            findings.block(manager, message, "remove it until the migration is done");
        }
    } else if let Some(ccm) = ccm {
        if managers.is_empty() {
            let fix = "deploy cloud-node-manager, or remove this CCM and let ccmctl deploy both";
            findings.block(&ccm.workload, "initialises no Node by itself, and has no node manager", fix);
        }
    } else {
        let own = provider::object_names(design.provider, Some(design.minor));
        for manager in managers.iter().filter(|manager| !own.contains(manager)) {
            findings.block(manager, "would run beside the node manager that comes with the CCM", "remove it");
        }
    }
}

/// In-tree volumes go on working only where CSI migration has taken them over on every Node.
fn volumes(context: &Context, findings: &mut Findings) {
    let snapshot = context.snapshot;
    let plugins: std::collections::BTreeSet<_> =
        snapshot.in_tree_volumes().chain(snapshot.storage_classes.items()).map(|volume| &volume.plugin).collect();
    for plugin in plugins.into_iter().filter(|_| snapshot.csi_nodes.value().is_some()) {
        let migrated: std::collections::BTreeSet<_> = snapshot
            .csi_nodes
            .items()
            .iter()
            .filter(|node| node.migrated_plugins.contains(plugin))
            .map(|node| &node.name)
            .collect();
        for node in snapshot.nodes.items() {
            if !migrated.contains(&node.name) || node.volumes.iter().any(|volume| volume.starts_with(plugin.as_str())) {
                findings.block(
                    node.subject(),
                    format!("{plugin} volumes still go through the in-tree provider here, and would no longer attach"),
                    "turn CSI migration on, in the control plane first and then on each drained node",
                );
            }
        }
    }
}
