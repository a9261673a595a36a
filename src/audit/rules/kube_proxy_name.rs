use super::{Check, Context, Findings, Procedure, Rule};
use crate::model::{RuleId, Severity, Subject};

pub const RULE: Rule = Rule {
    id: RuleId::KubeProxyName,
    waivable: true,
    consequence: "Balancers with local traffic fail their health checks.",
    reason: "kube-proxy finds local endpoints by its own name. If that is not the Node's name, Services with \
        externalTrafficPolicy: Local fail their health checks.",
    procedure: Procedure {
        finds: "A kube-proxy whose name is not its Node's. It blocks if a load balancer has \
            `externalTrafficPolicy: Local`.",
        see: &[
            "kubectl -n kube-system get daemonset kube-proxy -o jsonpath='{.spec.template.spec.containers[0].command}'",
        ],
        fix: "In kube-proxy's DaemonSet, set a variable NODE_NAME from the field spec.nodeName, and add \
            --hostname-override=$(NODE_NAME).",
        waiver: "If kube-proxy has no --hostname-override, and has the Node's name from its config file. Or if no \
            Service has an externalTrafficPolicy or internalTrafficPolicy of Local.",
    },
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    let snapshot = context.snapshot;
    let has_local_traffic = snapshot.load_balancers.items().iter().any(|balancer| balancer.local_traffic);
    for proxy in snapshot.pods.value().filter(|_| context.migrating).into_iter().flat_map(|pods| &pods.kube_proxies) {
        let name = proxy.hostname_override.as_ref().or(snapshot.host(&proxy.node).map(|host| &host.machine.hostname));
        if let Some(name) = name.filter(|name| !name.eq_ignore_ascii_case(&proxy.node) && !name.contains("$(")) {
            findings.add(
                if has_local_traffic { Severity::Blocker } else { Severity::Warning },
                Subject::node(&proxy.node),
                format!("its kube-proxy calls itself {name}"),
                "give kube-proxy --hostname-override from spec.nodeName",
            );
        }
    }
}
