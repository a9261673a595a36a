use super::{Check, Context, Findings, Rule};
use crate::installer::kubeadm;
use crate::model::{Component, Severity};

pub const RULE: Rule = Rule {
    id: "installer-drift",
    waivable: true,
    reason: "kubeadm upgrade writes the static pods again from kubeadm-config. Cloud flags that are left there \
        come back, and an in-tree kube-controller-manager then runs beside the CCM.",
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    let stale = Component::WITH_SCHEDULER
        .into_iter()
        .filter(|component| context.migrating && context.course.is_stored_pending(*component));
    let stale: Vec<_> = stale.map(Component::program).collect();
    if !stale.is_empty() {
        let message =
            format!("has the old cloud flags for {}, which `kubeadm upgrade` would write back", stale.join(" and "));
        findings.add(
            Severity::Action,
            kubeadm::config_map(),
            message,
            "`ccmctl migrate` changes it with each component",
        );
    }
}
