use super::{Check, Context, Findings, Procedure, Rule};
use crate::model::{REGION_LABELS, RuleId};

pub const RULE: Rule = Rule {
    id: RuleId::ConfigScope,
    waivable: true,
    consequence: "The CCM takes a machine that it cannot see for a deleted one.",
    reason: "A CCM that looks in the wrong region is told, without any error, that a machine does not exist. All \
        looks well until a Node is not Ready, and is deleted.",
    procedure: Procedure {
        finds: "A Node outside the config's region or zone; where the CCM looks for machines.",
        see: &["kubectl get nodes -L topology.kubernetes.io/region,topology.kubernetes.io/zone", Procedure::CONVERSION],
        fix: "Correct the region, zone or datacenter with --set, or in a copy of the config that you pass with \
            --cloud-config.",
        waiver: "If the Node's label is what is wrong, and you have found its machine where the config looks.",
    },
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    let Some(region) = context.new_ccm().and_then(|ccm_spec| ccm_spec.conversion.needs.region.as_deref()) else {
        return;
    };
    for node in context.nodes_at_stake() {
        if let Some(other) = node.twin_label(REGION_LABELS).filter(|other| *other != region) {
            findings.block(
                node.subject(),
                format!("is in {other}, and the cloud config covers only {region}"),
                "correct the region in the config",
            );
        }
    }
}
