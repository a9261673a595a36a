use std::collections::BTreeSet;

use super::{Check, Context, Findings, Procedure, Rule};
use crate::audit::ownership;
use crate::flags::{Flags, leader_migration};
use crate::model::{Component, Controller, RuleId, StepName};

pub const RULE: Rule = Rule {
    id: RuleId::MixedState,
    waivable: true,
    consequence: "Load balancers and routes are changed by two controllers, or by none.",
    reason: "kube-controller-manager and a CCM hold different locks, so nothing stops both from running one \
        controller. They then fight over load balancers and routes. Where neither runs it, nothing repairs \
        them.",
    procedure: Procedure {
        finds: "A controller that both kube-controller-manager and a CCM run, or that a CCM is yet to get; an \
            external kube-controller-manager that still has leader migration on; a CCM with no ready pod; \
            kube-controller-managers that disagree; a controller that is off in kube-controller-manager, and \
            so stays off; a taint that no CCM clears.",
        see: &[
            "kubectl -n kube-system get pods -l tier=control-plane -o yaml | grep -E '^    name: |--cloud-provider|--controllers'",
            Procedure::CCM_FLAGS,
        ],
        fix: "Give each controller one owner. While kube-controller-manager is in-tree, set the CCM's \
            --controllers=cloud-node, and see that its old pods have ended. Repair or delete a CCM that has no \
            ready pod. `ccmctl status` shows who runs what.",
        waiver: "Never for a controller with two owners. For a controller that is off on purpose, it is safe.",
    },
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    let snapshot = context.snapshot;
    let managers: Vec<_> = context.of(Component::ControllerManager).collect();
    for ccm in snapshot.ccms.items() {
        let ccm_flags = Flags::of(&ccm.args);
        for manager in &managers {
            let under_lease = match &context.ccm_spec {
                Some(ccm_spec) => ccm_spec.under_migration_lease(&manager.flags, &ccm_flags),
                None => leader_migration::controllers(&manager.flags, &ccm_flags, snapshot.minor()),
            };
            let shared = &(&manager.flags.in_tree_controllers() & &ccm_flags.ccm_controllers()) - &under_lease;
            if !shared.is_empty() {
                let message = format!("runs {}, and so does {}", Controller::list(shared.clone()), ccm.workload);
                findings.block(manager.subject(), message, "set --controllers=cloud-node on the CCM");
            }
            let allocates = |flags: &Flags| flags.allocates_cidrs() && flags.selects(Controller::NodeIpam);
            let has_ipam = context.ccm_spec.as_ref().is_some_and(|ccm_spec| ccm_spec.profile.has(Controller::NodeIpam));
            if has_ipam && allocates(&manager.flags) && allocates(&ccm_flags) && !shared.contains(&Controller::NodeIpam)
            {
                let message = format!("gives Nodes their pod CIDRs, and so does {}", ccm.workload);
                let fix = "take node IPAM out of the CCM's --controllers, or out of kube-controller-manager's";
                findings.block(manager.subject(), message, fix);
            }
            if manager.flags.starves(&ccm_flags) {
                findings.action(
                    manager.subject(),
                    "is external and still has leader migration on. While it holds the migration Lease, nothing runs \
                     load balancers, routes or node lifecycle",
                    "remove --enable-leader-migration from it, as `ccmctl migrate` does",
                );
            }
        }
        if !ccm.is_running() {
            findings.block(
                &ccm.workload,
                "none of its pods is ready",
                "repair it, or delete it and run `ccmctl migrate`",
            );
        }
    }
    for node in snapshot.nodes.items().iter().filter(|node| !context.migrating && node.is_uninitialized()) {
        findings.warn(
            node.subject(),
            "has the uninitialized taint, and no CCM has cleared it",
            "unless it has only just joined, read the CCM's log",
        );
    }
    let settings: BTreeSet<_> = managers
        .iter()
        .map(|manager| (manager.flags.cluster_name(), manager.flags.wants_routes(), manager.flags.get("cluster-cidr")))
        .collect();
    if context.migrating && settings.len() > 1 {
        let message = "its instances disagree on the cluster's name, CIDR or routes, which the CCM inherits";
        findings.block(Component::ControllerManager, message, "give them the same flags");
    }
    let Some(ccm_spec) = context.migrating_ccm().filter(|_| snapshot.ccms.value().is_some()) else {
        return;
    };
    let unowned = [Controller::Service, Controller::CloudNodeLifecycle].into_iter();
    let unowned: Vec<_> = unowned
        .filter(|one| {
            ccm_spec.profile.has(*one) && ccm_spec.is_turned_off(*one) && !ccm_spec.running_controllers().contains(one)
        })
        .collect();
    if !unowned.is_empty() {
        let message = format!("has {} turned off, so the CCM does not get that either", Controller::list(unowned));
        findings.warn(
            Component::ControllerManager,
            message,
            "if the CCM is to run it, add it to the CCM's --controllers afterwards",
        );
    }
    let mut missing = &ccm_spec.controllers_after(StepName::Finish) - &ccm_spec.running_controllers();
    // While kube-controller-manager is in-tree, `in-tree-provider` has said it all.
    missing
        .retain(|_| context.all().all(|one| one.component != Component::ControllerManager || !one.flags.is_in_tree()));
    // Nothing can be said of a kube-controller-manager that was not read. `controller-missing` has the worse cases.
    let is_unread = snapshot.cluster.server.is_some() && managers.is_empty();
    let blockers = ownership::missing(context);
    missing.retain(|controller| !is_unread && !blockers.contains(controller));
    if !missing.is_empty() {
        findings.action(
            ccm_spec.workload(),
            format!("nothing runs {}", Controller::list(missing)),
            "`ccmctl migrate` gives it to the CCM",
        );
    }
    for node in snapshot.nodes.items().iter().filter(|node| node.is_uninitialized()) {
        findings.action(
            node.subject(),
            "has the uninitialized taint, so no new pod lands on it",
            "`ccmctl migrate` has the CCM initialise it",
        );
    }
}
