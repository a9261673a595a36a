use super::{Check, Context, Findings, Procedure, Rule};
use crate::flags::{Flags, Instance};
use crate::model::{Component, Controller, Kind, Mode, RuleId, Severity};
use crate::provider::{self, CcmSpec};
use crate::release::LEASES;

pub const RULE: Rule = Rule {
    id: RuleId::Unsupported,
    waivable: false,
    consequence: "ccmctl cannot make this change safely.",
    reason: "migrate refuses whatever it cannot foresee and prove. It needs a provider whose CCM it can predict, \
             a control plane that is the operator's own, and flags that it or the installer can change.",
    procedure: Procedure {
        finds: "What `migrate` cannot do safely: another provider, Kubernetes before 1.14, an Azure node manager \
            too many or too few, flags in a shell string. As `info`, a managed service.",
        see: &[
            "kubectl version",
            "kubectl -n kube-system get pods -l tier=control-plane -o 'custom-columns=NAME:.metadata.name,PROGRAM:.spec.containers[0].command[0]'",
        ],
        fix: "Remove the obstacle that the finding names: upgrade to 1.14, write a static pod's flags as a list, \
            or remove a CCM that ccmctl cannot edit. A managed service is migrated by its vendor.",
        waiver: "The gates could not prove such a change.",
    },
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    let snapshot = context.snapshot;
    if let Some(vendor) = context.strategy.installer.filter(|installer| installer.is_managed()) {
        let message = "the vendor owns this control plane and its CCM, and moves them with its upgrades";
        findings.add(Severity::Info, format!("installer/{}", vendor.id), message, "upgrade the vendor's way");
    }
    let Some(cloud) = context.cloud.as_ref().filter(|_| context.migrating) else { return };
    provider(context, cloud, findings);
    let has_own_ccm = context.strategy.rollout.is_some_and(|rollout| rollout.own_ccm.is_some());
    if has_own_ccm && context.ccm_spec.as_ref().is_some_and(|ccm_spec| ccm_spec.gets(Controller::NodeIpam)) {
        let message =
            "takes pod CIDRs from the cloud, so the Nodes that the installer rolls would get none until the handover";
        findings.block(
            Component::ControllerManager,
            message,
            "use the installer's own migration, with leader migration",
        );
    }
    if let Some(minor) = snapshot.minor().filter(|minor| *minor < LEASES) {
        findings.block(
            format!("version/{minor}"),
            "before 1.14 there are no Leases, which the gates watch",
            "upgrade to 1.14 first",
        );
    }
    for pod in Component::WITH_SCHEDULER.into_iter().flat_map(|component| snapshot.control_plane(component)) {
        let is_pending = context.edits(&Instance::new(pod.component, &pod.node, &pod.args));
        if is_pending && pod.shell_wrapped {
            findings.block(
                pod.subject(),
                "its flags are inside a shell string, which is not safe to edit",
                "write them as a list in the manifest",
            );
        } else if is_pending && !pod.is_static && !pod.is_service && snapshot.cluster.server.is_some() {
            findings.block(
                pod.subject(),
                "it is neither a static pod nor a systemd unit of its own name",
                "change its flags by hand",
            );
        }
    }
    if let Some((ccm_spec, ccm)) = context.ccm_spec.as_ref().zip(snapshot.ccm()) {
        let obstacle = match ccm.workload.kind == Kind::Pod || (ccm.shell_wrapped && !context.strategy.is_ccm_delegated)
        {
            true if ccm_spec.is_unfinished() => Some("ccmctl cannot edit its controllers"),
            _ => (Flags::of(&ccm.args).switch("leader-elect") == Some(false))
                .then_some("it takes no Lease, so its work cannot be proven"),
        };
        obstacle.into_iter().for_each(|obstacle| {
            findings.block(&ccm.workload, obstacle, "finish its setup by hand, or remove it and let ccmctl deploy one")
        });
    }
}

fn provider(context: &Context, cloud: &str, findings: &mut Findings) {
    let (snapshot, subject) = (context.snapshot, format!("provider/{cloud}"));
    let has_in_tree = context.instances.iter().any(|instance| instance.flags.is_in_tree());
    if let Some(advice) = provider::advice(cloud).filter(|_| context.ccm_spec.is_none() || has_in_tree) {
        return findings.block(subject, "ccmctl cannot migrate this provider", advice);
    }
    if let Some(chosen) = context.spec.provider.as_ref().filter(|chosen| *chosen != cloud) {
        findings.block(&subject, format!("this is the cluster's provider, not {chosen}"), "leave --provider out");
    }
    let Some(ccm_spec) = &context.ccm_spec else { return };
    let has_none =
        context.instances.iter().all(|instance| instance.flags.mode() == Mode::NoProvider) && snapshot.ccm().is_none();
    if ccm_spec.provider.info().was_in_tree && has_none && context.of(Component::Kubelet).next().is_some() {
        let message =
            "the cluster has no provider, and ccmctl foresees this CCM only as the successor of the in-tree one";
        findings.block(&subject, message, "`ccmctl generate manifests` writes the CCM, for an adoption by hand");
    }
    node_managers(ccm_spec, findings);
}

fn node_managers(ccm_spec: &CcmSpec, findings: &mut Findings) {
    let (managers, ccm) = (&ccm_spec.snapshot.node_managers, ccm_spec.snapshot.ccm());
    if ccm_spec.running_controllers().contains(&Controller::CloudNodeLifecycle) {
        return;
    }
    if !ccm_spec.profile.needs_node_manager() {
        for manager in managers {
            let message = "clears the taint with no credentials, so no Node could prove the CCM's credentials";
            findings.block(manager, message, "remove it until the migration is done");
        }
    } else if let Some(ccm) = ccm {
        if managers.is_empty() {
            let fix = "deploy cloud-node-manager, or remove this CCM and let ccmctl deploy both";
            findings.block(&ccm.workload, "initialises no Node by itself, and has no node manager", fix);
        }
    } else {
        let own = provider::object_names(ccm_spec.provider, Some(ccm_spec.minor));
        for manager in managers.iter().filter(|manager| !own.contains(manager)) {
            findings.block(manager, "would run beside the node manager that comes with the CCM", "remove it");
        }
    }
}
