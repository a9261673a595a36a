//! The CCM names a balancer's rules anew, and creates the new rule before it deletes the old one. CloudStack refuses
//! two rules on one address and port, and ccmctl has no access to the cloud, so the operator must step in.

use crate::model::{Change, Difference, Finding, LoadBalancer, RuleId, Severity};
use crate::provider::switchover::Takeover;

/// The old and the new name of each port's rule.
fn rule_names(balancer: &LoadBalancer) -> Vec<(String, String)> {
    let base: String = "a".chars().chain(balancer.uid.chars().filter(|c| *c != '-')).take(32).collect();
    let is_proxied =
        balancer.annotation("service.beta.kubernetes.io/cloudstack-load-balancer-proxy-protocol") == Some("true");
    let names = balancer.ports.iter().map(|port| {
        let protocol =
            if is_proxied && port.protocol == "TCP" { "tcp-proxy".into() } else { port.protocol.to_lowercase() };
        (format!("{base}-{}", port.port), format!("{base}-{protocol}-{}", port.port))
    });
    names.collect()
}

fn sources(balancer: &LoadBalancer) -> String {
    if balancer.source_ranges.is_empty() { "0.0.0.0/0".into() } else { balancer.source_ranges.join(", ") }
}

/// With no rule left to find it by, the CCM would take a new address.
pub fn take_over(balancer: &LoadBalancer) -> Takeover {
    let address = balancer.ingress.first().filter(|_| balancer.pinned_address.is_none());
    let pin = address.map(|address| Change::PinAddress { service: balancer.service.clone(), address: address.clone() });
    let firewall =
        Difference::new("firewall rules of its ports", "as made by hand", &format!("only {}", sources(balancer)));
    let members =
        Difference::new("members", "no master", "every Node without the label exclude-from-external-load-balancers");
    let acl = Difference::new(
        "in a VPC with a custom ACL, a port with no rule of its own",
        "as the ACL has it",
        "open to 0.0.0.0/0",
    );
    Takeover { changes: pin.into_iter().collect(), effects: vec![firewall, acl, members] }
}

pub fn hazards(balancer: &LoadBalancer) -> Vec<Finding> {
    let finding = |severity, message: &str| Finding::new(RuleId::LoadBalancer, severity, &balancer.service, message);
    let renames: Vec<_> = rule_names(balancer).iter().map(|(old, new)| format!("{old} to {new}")).collect();
    let clash = finding(Severity::Blocker, "the CCM cannot create its rules while the old rules hold the same ports")
        .fix(format!(
            "just before the handover rename {} in CloudStack, and say so with --allow \
             load-balancer:SUBJECT. Rename them back before a rollback",
            renames.join(", ")
        ));
    let firewall = finding(
        Severity::Warning,
        &format!(
            "the CCM replaces the firewall rules of exactly its ports, and allows {}. In a VPC's \
             custom ACL it allows everyone, unless there is a rule for exactly that protocol and port",
            sources(balancer)
        ),
    )
    .fix(
        "first copy any restriction that was made by hand into spec.loadBalancerSourceRanges; in a VPC, \
         give each port an ACL rule of its own",
    );
    vec![clash, firewall]
}
