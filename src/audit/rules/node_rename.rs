use super::{Check, Context, Findings, Procedure, Rule};
use crate::flags::HOSTNAME_OVERRIDE;
use crate::model::{Component, HOSTNAME_LABEL, Mode, RuleId, Severity};

pub const RULE: Rule = Rule {
    id: RuleId::NodeRename,
    waivable: false,
    consequence: "A kubelet under another name kills every container on its node.",
    reason: "In-tree, the provider picks a Node's name. An external kubelet takes --hostname-override, or else \
        the host's name. If that is another name, it kills every container on the node, and no undo brings \
        them back.",
    procedure: Procedure {
        finds: "A kubelet that would take another name; a client certificate for another Node.",
        see: &[
            r"kubectl get nodes -o 'custom-columns=NAME:.metadata.name,HOSTNAME:.metadata.labels.kubernetes\.io/hostname'",
            r#"ssh "$NODE" hostname"#,
        ],
        fix: "`ccmctl migrate` pins the name with --hostname-override, in the same edit. Where you or an \
            installer make the edit, pin it there first. If the kubelet's certificate is for another Node, \
            issue a new certificate.",
        waiver: "No undo brings the containers back.",
    },
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    for kubelet in context.declared.iter().filter(|one| one.component == Component::Kubelet && one.flags.is_in_tree()) {
        if let Some(name) = kubelet.flags.external_node_name(None) {
            let message = format!(
                "as external it would call itself {name}, which an in-tree provider may be overruling. This is not verified"
            );
            findings.warn(
                kubelet.subject(),
                message,
                "add the Node's dump with --from; --hostname-override must be its name",
            );
            findings.at(context.locate(kubelet, HOSTNAME_OVERRIDE));
        }
    }
    for (kubelet, node, host) in context.pending_kubelets() {
        // With no login, the hostname label is the hint: the kubelet sets it from the host's name.
        let hostname = host.map(|host| &host.machine.hostname).or(node.labels.get(HOSTNAME_LABEL));
        let future_name = kubelet.flags.external_node_name(hostname.map(String::as_str));
        if let Some(name) = future_name.filter(|name| *name != node.name && kubelet.flags.mode() != Mode::External) {
            let message = format!("as external, its kubelet would call itself {name}");
            let (severity, fix) = match context.strategy.installer.filter(|installer| installer.rollout().is_some()) {
                Some(installer) if installer.replaces_nodes(context.snapshot) => continue,
                Some(_) => {
                    (Severity::Warning, "see that the installer's config pins the Node's name before you roll it out")
                }
                None if context.spec.is_manual(node) => {
                    (Severity::Action, "pin the name with --hostname-override, in the same edit")
                }
                None => (Severity::Action, "`ccmctl migrate` pins the name with --hostname-override, in the same edit"),
            };
            findings.add(severity, node.subject(), message, fix);
            findings.at(context.locate(kubelet, HOSTNAME_OVERRIDE));
        }
        let identity = host.and_then(|host| host.kubelet_identity.value()?.strip_prefix("system:node:"));
        if let Some(other) = identity.filter(|name| *name != node.name) {
            findings.block(
                node.subject(),
                format!("its kubelet's client certificate is for the Node {other}"),
                "issue a certificate for this Node's name",
            );
        }
    }
}
