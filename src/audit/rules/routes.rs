use super::{Check, Context, Findings, Procedure, Rule};
use crate::flags::{CLOUD_ROUTES, Flags};
use crate::model::{Controller, Minor, RuleId};

pub const RULE: Rule = Rule {
    id: RuleId::Routes,
    waivable: true,
    consequence: "Pods on some Nodes cannot be reached.",
    reason: "Where kube-controller-manager manages cloud routes, the CCM must take them over with the same CIDR. \
        Otherwise pods on new Nodes cannot be reached, or routes in use are deleted.",
    procedure: Procedure {
        finds: "A CCM whose flags cannot take over kube-controller-manager's cloud routes, that has routes on and \
            no CIDR, that has node IPAM on and may not allocate, or that marks Nodes' networks as unavailable.",
        see: &[
            "kubectl -n kube-system get pods -l tier=control-plane -o yaml | grep -E '^    name: |--configure-cloud-routes|--cluster-cidr|--allocate-node-cidrs'",
            Procedure::CCM_FLAGS,
        ],
        fix: "Give the CCM the --cluster-cidr and --configure-cloud-routes of kube-controller-manager. Leave \
            route and nodeipam out of its --controllers until the handover.",
        waiver: "If pod traffic does not use the cloud's routes, as with an overlay network. Never where the \
            finding says that the CCM exits.",
    },
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    let Some((ccm_spec, ccm)) = context.ccm_spec.as_ref().zip(context.snapshot.ccm()) else { return };
    let (inherited, flags) = (ccm_spec.inherited_flags(), Flags::of(&ccm.args));
    let has_routes =
        inherited.in_tree_controllers().contains(&Controller::Route) && ccm_spec.conversion.needs.supports_routes;
    let cidr = inherited.get("cluster-cidr");
    let is_unproven = ccm.ready_pods == 0 || ccm.is_only_declared();
    let starts_routes =
        ccm_spec.conversion.needs.supports_routes && flags.ccm_controllers().contains(&Controller::Route);
    // Up to 1.20 a CCM also asks for that flag of kube-controller-manager's.
    let is_old = ccm_spec.minor_of_image(&ccm.image).is_some_and(|minor| minor <= Minor(20));
    if is_unproven && starts_routes && (!is_old || flags.allocates_cidrs()) && flags.get("cluster-cidr").is_none() {
        findings.block(
            &ccm.workload,
            "has routes on and no --cluster-cidr, so it exits as it starts",
            format!("set --{CLOUD_ROUTES}=false, or give it the CIDR"),
        );
    }
    if ccm_spec.profile.exits_on_idle_ipam && flags.selects(Controller::NodeIpam) && !flags.allocates_cidrs() {
        findings.block(
            &ccm.workload,
            "has nodeipam among its controllers and --allocate-node-cidrs off, so it exits once it leads",
            "take nodeipam out of its --controllers, as in --controllers=*,-nodeipam",
        );
    }
    if has_routes && (flags.switch(CLOUD_ROUTES) == Some(false) || flags.get("cluster-cidr") != cidr) {
        let fix = format!(
            "set --{CLOUD_ROUTES}=true and --cluster-cidr={} on it, with route left out of its --controllers",
            cidr.unwrap_or_default()
        );
        findings.block(&ccm.workload, "could not take over the routes of kube-controller-manager", fix);
    }
}
