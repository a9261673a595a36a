use super::{Check, Context, Findings, Rule};
use crate::flags::Flags;
use crate::model::{Controller, Severity};

pub const RULE: Rule = Rule {
    id: "load-balancer",
    waivable: true,
    reason: "A CCM that takes over ensures every load balancer at once. If it cannot find one, it builds another \
        at a new address. Only a balancer that was healthy can be proven afterwards.",
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    let Some(design) = context
        .design
        .as_ref()
        .filter(|design| context.migrating && !design.running_controllers().contains(&Controller::Service))
    else {
        return;
    };
    let inherited = design.inherited_flags();
    if let Some(ccm) = context.snapshot.ccm().filter(|ccm| {
        design.controller_manager().is_some() && Flags::of(&ccm.args).cluster_name() != inherited.cluster_name()
    }) {
        let fix = format!("set --cluster-name={} on it", inherited.cluster_name());
        findings.block(&ccm.workload, "its --cluster-name is not that of kube-controller-manager", fix);
    }
    let is_managed = |balancer: &&_| context.switchover().is_some_and(|switchover| switchover.manages(balancer));
    for balancer in
        context.snapshot.load_balancers.items().iter().filter(is_managed).filter(|balancer| !balancer.is_healthy())
    {
        let problem =
            balancer.sync_error.as_ref().map_or("has no address".into(), |error| format!("fails to sync ({error})"));
        findings.add(
            Severity::Warning,
            &balancer.service,
            format!("{problem}, so the handover does not wait for it"),
            "repair it first, so that it is proven too",
        );
    }
}
