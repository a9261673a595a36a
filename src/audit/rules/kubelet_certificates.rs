use super::{Check, Context, Findings, Procedure, Rule};
use crate::model::{Mode, RuleId};

pub const RULE: Rule = Rule {
    id: RuleId::KubeletCertificates,
    waivable: true,
    consequence: "Logs, exec and metrics of that Node fail until a request is approved.",
    reason: "A kubelet with serverTLSBootstrap asks for a new serving certificate whenever its Node's addresses change, \
             and as external it has none until the CCM gives it some. Nothing built in approves those requests.",
    procedure: Procedure {
        finds: "A kubelet that will ask for a new serving certificate; such a request that no one has approved.",
        see: &["kubectl get certificatesigningrequests"],
        fix: "Have an approver running for the window. Or check that each new request has only its Node's names \
            and addresses, and approve it with kubectl.",
        waiver: "If an approver runs. It is only a warning.",
    },
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    let is_in_tree = context.all().any(|instance| instance.flags.is_in_tree());
    for kubelet in context.kubelets().filter(|kubelet| kubelet.flags.mode() != Mode::External) {
        let node = context.snapshot.node(kubelet.node);
        let asks =
            kubelet.flags.requests_serving_certificate() || node.is_some_and(|node| node.requests_serving_certificate);
        if asks && (is_in_tree || context.migrating) {
            let fix = "have an approver running, or check and approve each request in `kubectl get csr`";
            findings.warn(kubelet.subject(), "has serverTLSBootstrap, and will request a new serving certificate", fix);
            findings.at(context.locate(kubelet, "rotate-server-certificates"));
        }
    }
    for node in
        context.snapshot.nodes.items().iter().filter(|node| node.pending_certificates > 0 && context.cloud.is_some())
    {
        let fix = "see that its names and addresses are the Node's, then `kubectl certificate approve`";
        findings.warn(node.subject(), "has a request for a serving certificate that no one has approved", fix);
    }
}
