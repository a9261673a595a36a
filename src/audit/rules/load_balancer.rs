use super::{Check, Context, Findings, Procedure, Rule};
use crate::flags::Flags;
use crate::model::{Component, Controller, Mode, RuleId};

pub const RULE: Rule = Rule {
    id: RuleId::LoadBalancer,
    waivable: true,
    consequence: "A balancer can fail, or be built anew at another address.",
    reason: "A CCM that takes over ensures every load balancer at once. If it cannot find one, it builds another \
        at a new address. Each balancer that is healthy when the handover first begins must be proven at that \
        address, in every later run and in a rollback. Only a waiver with its name excuses it.",
    procedure: Procedure {
        finds: "A balancer that is unhealthy, that has moved since the handover first began, or that the CCM would \
            not find, not own or change; a CCM with another `--cluster-name`.",
        see: &[
            r#"kubectl -n "$NAMESPACE" describe service "$SERVICE""#,
            "kubectl get events -A --field-selector involvedObject.kind=Service",
        ],
        fix: "Repair a balancer that fails to sync while kube-controller-manager still has it. Where the CCM \
            would not find a balancer, or would change it, make the change that the finding names, in the \
            Service or in the cloud.",
        waiver: "For a Service that may lose its address. A waiver with its name, as in --allow \
            load-balancer:NAMESPACE/NAME, also excuses it from every gate.",
    },
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    let Some(ccm_spec) = context.migrating_ccm() else { return };
    if ccm_spec.running_controllers().contains(&Controller::Service) {
        return;
    }
    let inherited = ccm_spec.inherited_flags();
    if let Some(ccm) = context.snapshot.ccm().filter(|ccm| {
        ccm_spec.controller_manager().is_some()
            && ccm_spec.gets(Controller::Service)
            && Flags::of(&ccm.args).cluster_name() != inherited.cluster_name()
    }) {
        let fix = format!("set --cluster-name={} on it", inherited.cluster_name());
        findings.block(&ccm.workload, "its --cluster-name is not that of kube-controller-manager", fix);
    }
    let is_adoption = ccm_spec.controller_manager().is_some() && inherited.mode() == Mode::NoProvider;
    let is_in_tree = context.of(Component::ControllerManager).all(|manager| manager.flags.is_in_tree())
        && context.snapshot.ccm().is_none_or(|ccm| ccm.unproven_since.is_none())
        && !context.snapshot.backups().any(|backup| backup.switches_controller_manager() && backup.is_in_effect());
    for balancer in ccm_spec.balancers_to_hand_over() {
        if let Some(recorded) = context.snapshot.recorded_address(balancer) {
            // In the middle of a handover the gate must find this, so that the handover is undone.
            if *recorded != balancer.ingress && is_in_tree {
                findings.block(
                    &balancer.service,
                    format!("no longer has {}, its address when the handover first began", recorded.join(", ")),
                    format!("wait for it to come back, or accept that with --allow load-balancer:{}", balancer.service),
                );
            }
        } else if is_adoption && !balancer.ingress.is_empty() {
            findings.block(
                &balancer.service,
                "has its address from some other controller, and the CCM would build it a balancer at a new address",
                "create it again with that controller's loadBalancerClass, or as another type",
            );
        } else if is_adoption {
            findings.warn(
                &balancer.service,
                "gets a new balancer in the cloud, which a rollback does not delete",
                "delete it first, if it is not meant to have one",
            );
        } else if !balancer.is_healthy() {
            let problem = balancer
                .sync_error
                .as_ref()
                .map_or("has no address".into(), |error| format!("fails to sync ({error})"));
            findings.warn(
                &balancer.service,
                format!("{problem}, so the handover does not wait for it"),
                "repair it first, so that it is proven too",
            );
        }
    }
}
