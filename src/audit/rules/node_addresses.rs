use super::{Check, Context, Findings, Procedure, Rule};
use crate::model::{Minor, Mode, PROVIDED_NODE_IP, RuleId, Severity, same_addresses};

pub const RULE: Rule = Rule {
    id: RuleId::NodeAddresses,
    waivable: true,
    consequence: "Logs, exec and balancers can lose their way to the Node.",
    reason: "A CCM rewrites every Node's addresses as it starts. It honours the kubelet's --node-ip only through \
        an annotation, which in-tree kubelets write from about 1.24.",
    procedure: Procedure {
        finds: "Addresses that will change; a `--node-ip` that the CCM cannot see; several InternalIPs.",
        see: &[r#"kubectl get node "$NODE" -o jsonpath='{.status.addresses}'"#, Procedure::KUBELET_FLAGS],
        fix: "Where the kubelet has --node-ip, give its Node the annotation that the finding prints. Where the \
            CCM would drop an address or an IP family, change the setting that the finding names.",
        waiver: "If nothing uses the address that changes: no certificate, firewall rule, monitor or balancer.",
    },
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    for kubelet in context.kubelets().filter(|one| one.flags.is_in_tree() && context.is_from_file(one)) {
        let is_old = kubelet.declaration.is_some() && context.minor_of(kubelet).is_none_or(|minor| minor <= Minor(24));
        if !kubelet.flags.has("node-ip") {
            let fix = "on a machine with several addresses, set --node-ip to the present address";
            findings.add(
                Severity::Info,
                kubelet.subject(),
                "has no --node-ip, so the CCM picks the Node's addresses",
                fix,
            );
        } else if is_old {
            let message =
                "up to 1.24 an in-tree kubelet may not tell the CCM of its --node-ip, and the addresses then flap";
            findings.warn(
                kubelet.subject(),
                message,
                format!("see that its Node has the annotation {PROVIDED_NODE_IP} before the CCM starts"),
            );
            findings.at(context.locate(kubelet, "node-ip"));
        }
    }
    for (kubelet, node, _) in context.pending_kubelets() {
        let node_ip = kubelet.flags.node_ip();
        let unseen = node_ip.filter(|_| !node.annotations.contains_key(PROVIDED_NODE_IP));
        // A kubelet with no provider deletes the annotation.
        if unseen.is_some() && kubelet.flags.mode() == Mode::NoProvider {
            let message = "until its kubelet is external, the CCM cannot see its --node-ip";
            let fix = "check that it is the machine's primary private address, which the CCM reports";
            findings.warn(node.subject(), message, fix);
        } else if let Some(ip) = unseen {
            let fix = format!("kubectl annotate node {} {PROVIDED_NODE_IP}={ip}", node.name);
            findings.block(
                node.subject(),
                "the CCM cannot see its kubelet's --node-ip, so the two would overwrite each other's addresses",
                fix,
            );
        } else if node_ip.is_none() && node.has_secondary_ips() {
            let message =
                "has several InternalIPs and no --node-ip; the gates hold only the first of each IP family fixed";
            let fix = match context.ccm_spec.as_ref().filter(|ccm_spec| !ccm_spec.obeys_node_ip()) {
                Some(_) => "check which the cloud lists first; --node-ip has no say with this CCM",
                None => "to pin it, set --node-ip, which hides the others",
            };
            findings.warn(node.subject(), message, fix);
        }
    }
    for (node, outcome) in
        context.outcomes().filter(|(node, outcome)| !same_addresses(&node.addresses, &outcome.addresses))
    {
        let change =
            node.identity().differences(&outcome).into_iter().find(|difference| difference.field == "addresses");
        let message = change.map(|change| format!("the CCM changes {} to {}", change.before, change.after));
        findings.action(
            node.subject(),
            message.unwrap_or_default(),
            "check that nothing relies on the old address; the gates hold the first InternalIP of each IP family fixed",
        );
    }
}
