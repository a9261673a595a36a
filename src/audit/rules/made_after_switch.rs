use super::{Check, Findings, Procedure, Rule};
use crate::flags::Flags;
use crate::model::{Component, Controller, RuleId, StepName};
use crate::strategy::Rollback;

pub const RULE: Rule = Rule {
    id: RuleId::MadeAfterSwitch,
    waivable: true,
    consequence: "The rollback cannot take it back to in-tree.",
    reason: "A Node that joined as external has no in-tree files to go back to, and without a CCM nothing keeps its \
        addresses. The in-tree provider may build a load balancer that the CCM built anew, at \
        another address.",
    procedure: Procedure {
        finds: "A Node that joined as external, or a LoadBalancer Service that is newer than the handover.",
        see: &[
            "kubectl get nodes --sort-by .metadata.creationTimestamp",
            "kubectl get services -A --sort-by .metadata.creationTimestamp",
        ],
        fix: "Drain and remove a Node that joined as external, or replace it with an in-tree node afterwards. \
            Delete a new LoadBalancer Service, and create it again after the rollback.",
        waiver: "For a Node that you replace soon, or a Service whose address may change. Name each, as in --allow \
            made-after-switch:NAME.",
    },
    check: Check::Rollback(check),
};

fn check(rollback: &Rollback, findings: &mut Findings) {
    let snapshot = rollback.snapshot;
    for node in snapshot.nodes.items().iter().filter(|node| {
        rollback.covers(Component::Kubelet) && rollback.strategy.rollout.is_none() && rollback.old_node(node).is_none()
    }) {
        let is_in_tree = node.kubelet_args.value().is_some_and(|args| Flags::of(args).is_in_tree());
        if !is_in_tree && !rollback.restorations.iter().any(|found| found.node == node.name) {
            findings.block(
                node.subject(),
                "joined after the migration began, and stays as it is",
                "replace it with an in-tree node afterwards, and accept it with --allow made-after-switch:SUBJECT",
            );
        }
    }
    let changes_hands = rollback.undoes(StepName::Handover) && rollback.has_gained(Controller::Service);
    for balancer in snapshot.load_balancers.items().iter().filter(|_| changes_hands) {
        if snapshot.recorded_address(balancer).is_none()
            && rollback.baseline.load_balancers.items().iter().all(|old| old.uid != balancer.uid)
        {
            findings.block(
                &balancer.service,
                "was made after the migration began, so the in-tree provider may never have seen it",
                "delete it, or accept with --allow made-after-switch:SUBJECT that its address may change",
            );
        }
    }
}
