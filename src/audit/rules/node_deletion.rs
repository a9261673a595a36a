use super::{Check, Context, Findings, Procedure, Rule};
use crate::model::{Controller, RuleId, StepName};

pub const RULE: Rule = Rule {
    id: RuleId::NodeDeletion,
    waivable: true,
    consequence: "A CCM that cannot find a machine deletes its Node as soon as that is not Ready.",
    reason: "A CCM with the wrong region, account or role looks healthy, and takes every machine for gone. ccmctl \
        lets it delete Nodes only once it has initialised each of them, which shows that it finds their machines. \
        That cannot be shown first where a node manager initialises the Nodes, or where the CCM deletes Nodes \
        from its start.",
    procedure: Procedure {
        finds: "A CCM that will delete Nodes without having been seen to find their machines: Azure's from 1.27, \
            and Alibaba Cloud's.",
        see: &["kubectl get nodes -o 'custom-columns=NAME:.metadata.name,ID:.spec.providerID'"],
        fix: "Log in to the cloud's own command-line tool with the CCM's credentials. Look up the machine of \
            each providerID. Then pass the waiver.",
        waiver: "Once those credentials have found every Node's machine, in the region and account of the cloud \
            config.",
    },
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    let Some(ccm_spec) = context.migrating_ccm() else { return };
    let (lifecycle, running) = (Controller::CloudNodeLifecycle, ccm_spec.running_controllers());
    let message = if ccm_spec.profile.deletes_nodes_from_the_start && !running.contains(&Controller::CloudNode) {
        "can delete Nodes from its start, before it has been seen to find any machine"
    } else if ccm_spec.gets(lifecycle)
        && ccm_spec.gained_in(lifecycle) == StepName::Lifecycle
        && !running.contains(&lifecycle)
    {
        "will be able to delete Nodes, and as a node manager initialises them, it is never seen to find a machine"
    } else {
        return;
    };
    let fix = "check with the cloud's own tools that its credentials can list every Node's machine, then pass \
        --allow node-deletion";
    findings.block(ccm_spec.workload(), message, fix);
}
