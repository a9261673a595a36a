use super::{Check, Findings, Procedure, Rule};
use crate::audit::context::Context;
use crate::model::RuleId;

pub const RULE: Rule = Rule {
    id: RuleId::Autoscaler,
    waivable: true,
    consequence: "A Node that it adds stops the run before `lifecycle`.",
    reason: "A Node that joins during a migration is in no plan, and starts from the old template. It must be planned \
        and proven before the CCM may delete Nodes. A Node that leaves is skipped.",
    procedure: Procedure {
        finds: "A cluster-autoscaler or Karpenter that is not scaled to zero.",
        see: &["kubectl get deployments -A -o wide | grep -E 'cluster-autoscaler|karpenter'"],
        fix: "Scale its Deployment to zero replicas for the window. Change the template of new nodes to external \
            before you scale it up again.",
        waiver: "If you accept that a new Node stops the run, which you then start again.",
    },
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    for workload in context.snapshot.autoscalers.iter().filter(|_| context.migrating) {
        findings.warn(workload, "adds and removes Nodes", "scale it to zero for the window");
    }
}
