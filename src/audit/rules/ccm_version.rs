use super::{Check, Context, Findings, Rule};
use crate::model::RuleId;

pub const RULE: Rule = Rule {
    id: RuleId::CcmVersion,
    waivable: true,
    consequence: "An old CCM has faults that are long fixed, and some delete Nodes after a failed login. A newer CCM \
        may need an API that the cluster lacks.",
    reason: "Most CCMs have a release for each Kubernetes minor, and may be one minor behind the API server.",
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    let Some(ccm_spec) = &context.ccm_spec else { return };
    findings.list.extend(match context.snapshot.ccm() {
        Some(ccm) => ccm_spec.version_skew(&ccm.workload, &ccm.image),
        None => ccm_spec.chosen_image_skew(),
    });
}
