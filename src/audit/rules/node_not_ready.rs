use super::{Check, Context, Findings, Procedure, Rule};
use crate::model::{Component, RuleId};

pub const RULE: Rule = Rule {
    id: RuleId::NodeNotReady,
    waivable: true,
    consequence: "A CCM deletes a Node that is not Ready and that it cannot find.",
    reason: "A CCM deletes, at once, a Node that is not Ready and that it cannot find in the cloud. Such a Node \
        cannot be proven or switched either. A waiver leaves a worker alone, and lets the CCM delete it.",
    procedure: Procedure {
        finds: "A Node or control-plane pod that is not ready. As a warning, a Ready Node with a stale Lease.",
        see: &[
            "kubectl get nodes",
            r#"kubectl describe node "$NODE""#,
            r#"kubectl -n kube-node-lease get lease "$NODE" -o yaml"#,
        ],
        fix: "Repair the node. If its machine is gone, delete the Node. The control plane must be whole.",
        waiver: "For a worker whose Node you can afford to lose: ccmctl leaves it alone, and the CCM may delete it. \
            Name it, as in --allow node-not-ready:NAME.",
    },
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    for node in context.nodes_at_stake().filter(|node| !node.ready) {
        let fix = match context.snapshot.is_control_plane(node) {
            true => "repair it",
            false => "repair or delete it, or let it go with --allow node-not-ready:NAME",
        };
        findings.block(node.subject(), "is not Ready", fix);
    }
    let nodes = context.snapshot.nodes.items();
    for node in nodes.iter().filter(|node| node.ready && node.is_lease_stale && context.cloud.is_some()) {
        let fix = "if its machine is gone, delete the Node; if not, check its kubelet and its clock";
        findings.warn(node.subject(), "shows Ready, and has not renewed its Lease for over ten minutes", fix);
    }
    let pods = Component::CONTROL_PLANE.into_iter().flat_map(|component| context.snapshot.control_plane(component));
    for pod in pods.filter(|pod| {
        context.migrating && !pod.ready && context.snapshot.node(&pod.node).is_some_and(|node| node.ready)
    }) {
        findings.block(
            pod.subject(),
            "is not ready, and the control plane must be whole before any of it restarts",
            "wait for it, or repair it",
        );
    }
}
