use super::{Check, Context, Findings, Procedure, Rule};
use crate::model::RuleId;

pub const RULE: Rule = Rule {
    id: RuleId::CcmVersion,
    waivable: true,
    consequence: "An old CCM has faults that are long fixed, and some delete Nodes after a failed login. A newer CCM \
        may need an API that the cluster lacks.",
    reason: "Most CCMs have a release for each Kubernetes minor, and may be one minor behind the API server.",
    procedure: Procedure {
        finds: "A CCM, or an `--image`, that is more than one minor from the API server.",
        see: &["kubectl version", r#"kubectl -n kube-system get "$CCM" -o wide"#],
        fix: "Use the CCM of the cluster's minor. Leave --image out, or move a running CCM with `ccmctl upgrade \
            --image IMAGE`.",
        waiver: "If the image is a build of your own whose tag does not tell its release.",
    },
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    let Some(ccm_spec) = &context.ccm_spec else { return };
    findings.list.extend(match context.snapshot.ccm() {
        Some(ccm) => ccm_spec.version_skew(&ccm.workload, &ccm.image),
        None => ccm_spec.chosen_image_skew(),
    });
}
