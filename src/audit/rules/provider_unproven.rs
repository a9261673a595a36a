use super::{Check, Context, Findings, Procedure, Rule};
use crate::model::RuleId;
use crate::provider::Proof;

pub const RULE: Rule = Rule {
    id: RuleId::ProviderUnproven,
    waivable: true,
    consequence: "A first run may meet what no test has.",
    reason: "What ccmctl foresees of some CCMs comes from their source, or from a run against a stand-in for the \
             cloud. The gates still hold each step to the plan, but a first run may meet what no test has.",
    procedure: Procedure {
        finds: "A provider whose migration has not run in the lab.",
        see: &["kubectl get nodes -o 'custom-columns=NAME:.metadata.name,ID:.spec.providerID'"],
        fix: "Rehearse the migration and its rollback on a cluster that you can lose, with the same cloud \
            account and config.",
        waiver: "After that rehearsal. It is only a warning.",
    },
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    let Some(provider) = context.provider().filter(|_| context.migrating) else { return };
    let message = match provider.info().proof {
        Proof::Lab => return,
        Proof::Conformance => "its real CCM has run with ccmctl's manifests, but no whole migration has",
        Proof::Source => "ccmctl knows its CCM only from the source, and has never run it",
    };
    findings.warn(format!("provider/{}", provider.name()), message, "rehearse on a cluster that you can lose");
}
