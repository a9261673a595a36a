use super::{Check, Context, Findings, Procedure, Rule};
use crate::flags::{Flags, Instance};
use crate::model::{
    CCM_ROLE_LABEL, Ccm, Component, Controller, Kind, Minor, ObjectRef, ROLE_LABELS, RuleId, SYSTEM_NAMESPACE,
    Severity, Taint, UNINITIALIZED_TAINT, is_managed,
};
use crate::provider::{CcmSpec, SECURE_PORT};

pub const RULE: Rule = Rule {
    id: RuleId::CcmPlacement,
    waivable: true,
    consequence: "Tainted Nodes stay closed to new pods.",
    reason: "A CCM that has no Node to run on, or whose port, lock or name is taken, initialises nothing, and \
        every tainted Node stays closed to new pods.",
    procedure: Procedure {
        finds: "No Node or no known image for the CCM; its port or one of its names is taken; a Pod Security label \
            or PodSecurityPolicy admission that may refuse it; a second CCM; a preflight CCM that is left. In \
            a CCM that is there: a missing toleration, a selector that fits no Node, a need for the pod \
            network or the cluster's DNS; before `upgrade --to 1.24`, a need for the label `master`.",
        see: &[
            "kubectl get nodes -l node-role.kubernetes.io/control-plane",
            "kubectl get namespace kube-system --show-labels",
            r#"kubectl -n kube-system describe "$CCM""#,
        ],
        fix: "Label the Nodes that are to run the CCM, free its port and its names, and let admission allow its \
            pods. Give a CCM that is there the toleration or the host network that the finding names.",
        waiver: "If admission does allow the pod, by an exemption or by a policy that you have granted. start-ccm \
            tries it before any host is touched.",
    },
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    let snapshot = context.snapshot;
    for second in snapshot.ccms.items().iter().skip(1).filter(|ccm| context.migrating && !ccm.is_preflight()) {
        findings.block(&second.workload, "is a second CCM", "remove all but one");
    }
    snapshot.ccms.items().iter().for_each(|ccm| check_pods(context, ccm, findings));
    for preflight in snapshot.ccms.items().iter().filter(|ccm| ccm.is_preflight()) {
        findings.action(
            &preflight.workload,
            "is there only to prove the Nodes, and must not meet the installer's CCM",
            "`ccmctl migrate` removes it",
        );
    }
    let Some(ccm_spec) = context.new_ccm().filter(|_| context.migrating) else { return };
    if let Some(failure) = ccm_spec.image().err().filter(|_| snapshot.minor().is_some()) {
        findings.warn(
            ccm_spec.workload(),
            failure.message,
            "find or build one before the window, and name it with --image",
        );
    }
    if snapshot.nodes.value().is_some() && ccm_spec.nodes().is_empty() {
        findings.block(
            ccm_spec.workload(),
            "no Node has a control-plane role label, so the CCM has nowhere to run",
            format!(
                "label the control plane's Nodes {}, or if it has none, the Nodes that are to run the CCM {CCM_ROLE_LABEL}",
                ROLE_LABELS[0]
            ),
        );
    }
    check_admission(context, ccm_spec, findings);
    for node in ccm_spec.nodes() {
        if let Some(holder) = snapshot.pods.value().and_then(|pods| pods.host_ports.get(&node.name)?.get(&SECURE_PORT))
        {
            findings.block(
                node.subject(),
                format!("{holder} holds the CCM's port {SECURE_PORT}"),
                "move that pod to another port",
            );
        }
    }
    let existing = snapshot.existing_objects.items().iter();
    for object in existing.filter(|object| !is_managed(object) && !context.strategy.is_ccm_delegated) {
        if let Some(kind) =
            Kind::of(object).filter(|kind| *kind != Kind::Secret || ccm_spec.existing_secret().is_none())
        {
            findings.block(
                ObjectRef::of(kind, object),
                "has a name that the CCM needs, and ccmctl did not create it",
                "delete it, if it is left from an earlier attempt",
            );
        }
    }
}

/// The CCM is on the host's network. Static pods run whatever admission says, so the control plane shows nothing.
fn check_admission(context: &Context, ccm_spec: &CcmSpec, findings: &mut Findings) {
    if let Some(level) = context.snapshot.pod_security.as_ref().filter(|level| *level != "privileged") {
        // Before 1.23 it takes a feature gate or a webhook to enforce the label.
        let is_gated = |server: &Instance| server.flags.feature_gates().get("PodSecurity") == Some(&true);
        let is_certain = ccm_spec.minor >= Minor(23) || context.of(Component::ApiServer).any(is_gated);
        findings.add(
            if is_certain { Severity::Blocker } else { Severity::Warning },
            Kind::Namespace.named(SYSTEM_NAMESPACE),
            format!("enforces the Pod Security level {level}, which refuses the CCM's pods"),
            "label it pod-security.kubernetes.io/enforce=privileged; or waive this, if the API server exempts it",
        );
    }
    let has_policies = |server: &Instance| server.flags.list("enable-admission-plugins").contains(&"PodSecurityPolicy");
    if context.of(Component::ApiServer).any(has_policies) {
        findings.block(
            ccm_spec.workload(),
            "PodSecurityPolicy admission is on, and ccmctl gives the CCM no policy",
            format!("let {} use a policy that allows hostNetwork, hostPath and root; then waive this", ccm_spec.user()),
        );
    }
}

/// One that works today may still deadlock when it next has to start on a Node that waits for it.
fn check_pods(context: &Context, ccm: &Ccm, findings: &mut Findings) {
    let Some(pods) = &ccm.placement else { return };
    let taint = |key: &str, value: &str| Taint { key: key.into(), value: value.into(), effect: "NoSchedule".into() };
    let (is_at_stake, nodes) = (context.migrating || pods.is_only_declared, context.snapshot.nodes.items());
    // On Azure a node manager clears the taint, and no Node waits for the CCM.
    let initialises_nodes = Flags::of(&ccm.args).selects(Controller::CloudNode);
    if initialises_nodes && !pods.tolerates(&taint(UNINITIALIZED_TAINT, "true")) {
        let severity = match (ccm.workload.kind, pods.is_only_declared) {
            // It may be a static pod's manifest, which no taint holds back.
            (Kind::Pod, true) => Severity::Info,
            _ if is_at_stake => Severity::Blocker,
            _ => Severity::Warning,
        };
        findings.add(
            severity,
            &ccm.workload,
            "does not tolerate the taint that only it can clear",
            format!("tolerate {UNINITIALIZED_TAINT} with operator Exists"),
        );
    } else if !nodes.is_empty() && !nodes.iter().any(|node| pods.fits(node)) {
        findings.block(
            &ccm.workload,
            "fits no Node, by its selector or its tolerations",
            "select roles by key, and tolerate taints with operator Exists",
        );
    }
    let cycles = [
        (
            !pods.tolerates(&taint("node.kubernetes.io/not-ready", "")),
            "does not tolerate a Node that is not Ready, and a network plugin may wait for it",
            "tolerate node.kubernetes.io/not-ready",
        ),
        (!pods.host_network, "needs the pod network, which may wait for it", "set hostNetwork: true"),
        (
            pods.host_network && pods.dns_policy == "ClusterFirstWithHostNet",
            "needs the cluster's DNS, which waits for it",
            "set dnsPolicy: Default",
        ),
    ];
    for (_, message, fix) in cycles.into_iter().filter(|(applies, ..)| *applies && initialises_nodes) {
        findings.add(if context.migrating { Severity::Warning } else { Severity::Info }, &ccm.workload, message, fix);
    }
}
