use super::{Check, Context, Findings, Procedure, Rule};
use crate::installer::kubeadm;
use crate::model::{Component, ObjectRef, RuleId};

pub const RULE: Rule = Rule {
    id: RuleId::OwnedObject,
    waivable: true,
    consequence: "The next sync takes the change back.",
    reason: "Argo CD, Flux and Helm put back what they own, at once or at some later sync. A CCM would then lose its \
             controllers, or a Service the setting that keeps its address.",
    procedure: Procedure {
        finds: "A CCM, a Service or `kubeadm-config` that `migrate` would patch, and that Argo CD, Flux or Helm \
            owns.",
        see: &[r#"kubectl -n "$NAMESPACE" get service "$SERVICE" -o yaml --show-managed-fields"#],
        fix: "For the CCM, pass --gitops, and commit each stage when it is asked for. For any other object, make \
            the change that the finding gives at its source.",
        waiver: "If that tool no longer manages the object, or its sync is paused until its source has the same \
            change.",
    },
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    let (snapshot, strategy) = (context.snapshot, &context.strategy);
    let Some(ccm_spec) = context.migrating_ccm() else { return };
    if let Some((ccm, owner)) = snapshot.ccm().and_then(|ccm| Some((ccm, ccm.owner.as_ref()?)))
        && ccm_spec.is_unfinished()
        && !strategy.is_ccm_delegated
    {
        findings.block(
            &ccm.workload,
            format!("{owner} would undo an edit of its controllers"),
            "pass --gitops, and commit each stage when asked",
        );
    }
    let mut block = |object: &ObjectRef, edits: Vec<String>| {
        if let Some(owner) = snapshot.owners.get(&object.to_string()).filter(|_| !edits.is_empty()) {
            findings.block(
                object,
                format!("{owner} would undo an edit of it"),
                format!("make this change at its source: {}", edits.join(", ")),
            );
        }
    };
    for balancer in ccm_spec.balancers_to_hand_over() {
        let changes = ccm_spec.provider.take_over(balancer, ccm_spec.minor).changes;
        block(&balancer.service, changes.iter().map(ToString::to_string).collect());
    }
    if Component::WITH_SCHEDULER.into_iter().any(|component| strategy.is_stored_pending(component)) {
        block(&kubeadm::config_map(), vec!["what `ccmctl generate installer` prints, with its sync paused".into()]);
    }
}
