use super::{Check, Context, Findings, Rule};
use crate::model::{Minor, Severity};

pub const RULE: Rule = Rule {
    id: "ccm-version",
    waivable: true,
    consequence: "It has faults that are long fixed. Some old CCMs delete Nodes after a failed login.",
    reason: "Most CCMs have a release for each Kubernetes minor, and may be one minor behind the API server.",
    check: Check::Cluster(check),
};

fn minor_of(image: &str) -> Option<Minor> {
    image.split('@').next()?.rsplit_once(':')?.1.parse().ok()
}

fn check(context: &Context, findings: &mut Findings) {
    let snapshot = context.snapshot;
    let Some(((ccm, minor), provider)) = snapshot.ccm().zip(snapshot.minor()).zip(context.provider()) else { return };
    let follows_kubernetes = provider.image(minor).is_none_or(|image| minor_of(&image) == Some(minor));
    if let Some(own) = minor_of(&ccm.image).filter(|own| follows_kubernetes && own.0 + 1 < minor.0) {
        let image = provider.image(minor).unwrap_or_else(|| format!("its release for {minor}"));
        findings.add(
            Severity::Warning,
            &ccm.workload,
            format!("is the release for {own}, on a cluster of {minor}"),
            format!("move it to {image}"),
        );
    }
}
