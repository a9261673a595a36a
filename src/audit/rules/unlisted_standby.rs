use super::{Check, Context, Findings, Procedure, Rule};
use crate::flags::Flags;
use crate::model::{Component, RuleId};

pub const RULE: Rule = Rule {
    id: RuleId::UnlistedStandby,
    waivable: true,
    consequence: "A standby that stays in-tree can win the election later, and run the cloud controllers beside the CCM.",
    reason: "Where kube-controller-manager is no pod, nothing in the cluster lists its hosts: only its leader shows, \
        in the Lease. ccmctl looks on the Nodes and on the API servers' hosts, and cannot see a standby elsewhere.",
    procedure: Procedure {
        finds: "A kube-controller-manager that is a systemd unit, unless `--control-plane-host` names its hosts.",
        see: &["kubectl -n kube-system get lease kube-controller-manager", "kubectl get endpoints kubernetes"],
        fix: "Find every host that runs kube-controller-manager.service in your inventory. Name each that is no \
            Node with --control-plane-host.",
        waiver: "If you have checked that no host but those in the finding has that unit, running or stopped.",
    },
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    let (snapshot, component) = (context.snapshot, Component::ControllerManager);
    let units: Vec<_> = snapshot.control_plane(component).filter(|pod| pod.is_service).collect();
    let is_due = context.migrating
        && context.strategy.rollout.is_none()
        && units.iter().any(|pod| Flags::of(&pod.args).is_in_tree());
    if is_due && context.spec.choices.lasting.control_plane_hosts.is_empty() {
        let hosts: Vec<_> = units.iter().map(|pod| pod.node.as_str()).collect();
        findings.block(
            component,
            format!("is a systemd unit on {}, and nothing shows whether other hosts run it too", hosts.join(", ")),
            "name each host that is no Node with --control-plane-host; if there is no other host, pass --allow unlisted-standby",
        );
    }
}
