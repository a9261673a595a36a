//! From a snapshot to findings. One rule a file, in `rules`.

mod context;
mod groups;
mod itinerary;
mod ownership;
mod rollback;
#[cfg(test)]
mod rule_tests;
mod rules;
mod summary;
#[cfg(test)]
mod tests;
mod unknown;
mod update;
pub mod verify;

use rayon::prelude::*;
use serde::Serialize;

use self::context::Context;
pub use self::groups::GroupSummary;
pub use self::itinerary::UpgradeStep;
pub use self::ownership::{controller_owners, unsafe_state};
pub use self::rollback::for_rollback;
pub use self::rules::{Procedure, RULES, Rule};
pub use self::summary::{ComponentGroup, FlagOrigin, Summary};
pub use self::update::{for_upgrade, left_for_upgrade};
use crate::model::{
    Failure, Finding, MigrationSpec, Node, RuleId, Severity, SkippedFile, Snapshot, Unknown, Version, Waiver,
};

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Audit {
    schema_version: u32,
    pub cluster: Summary,
    pub components: Vec<ComponentGroup>,
    pub flags: Vec<FlagOrigin>,
    /// With a target version.
    pub upgrade: Vec<UpgradeStep>,
    #[serde(skip)]
    pub target: Option<Version>,
    /// With a target version: how many blockers there are without it. Those stop `migrate`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub migration_blockers: Option<usize>,
    pub findings: Vec<Finding>,
    pub unknown: Vec<Unknown>,
    /// For a folder, or the files of several clusters.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<GroupSummary>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<SkippedFile>,
    /// Those that match nothing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unused_waivers: Vec<Waiver>,
    /// Some of `unknown` was asked for. The rest would need host access, which was not.
    #[serde(skip)]
    pub incomplete: bool,
}

impl Audit {
    /// Of what could not be read, first comes what was asked for.
    fn new(context: &Context, mut findings: Vec<Finding>, (asked, unasked): (Vec<Unknown>, Vec<Unknown>)) -> Self {
        for finding in findings.iter_mut().filter(|finding| finding.location.is_none()) {
            finding.location =
                context.snapshot.origins.get(&*finding.subject).and_then(|origins| origins.get("")).cloned();
        }
        waive(&mut findings, &context.spec.waivers);
        findings.sort_by_key(|finding| finding.severity);
        let balancers = context.snapshot.load_balancers.items();
        let is_used = |waiver: &Waiver| {
            findings.iter().any(|finding| waiver.covers(finding.rule, &finding.subject))
                || balancers.iter().any(|one| one.is_excused_by(std::slice::from_ref(waiver)))
        };
        let unused_waivers = context.spec.waivers.iter().filter(|waiver| !is_used(waiver)).cloned().collect();
        Self {
            schema_version: 1,
            cluster: summary::of_cluster(context),
            components: summary::of_components(context),
            flags: summary::of_flags(context),
            upgrade: itinerary::steps(context),
            target: context.spec.target,
            migration_blockers: None,
            findings,
            groups: Vec::new(),
            skipped: Vec::new(),
            unused_waivers,
            incomplete: !asked.is_empty(),
            unknown: [asked, unasked].concat(),
        }
    }

    pub fn has_unseen_component(&self) -> bool {
        self.components.iter().any(|group| group.state == "unknown")
    }

    pub fn at_least(&self, severity: Severity) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| finding.reaches(severity))
    }
}

pub fn audit(snapshot: &Snapshot, spec: &MigrationSpec) -> Result<Audit, Failure> {
    let context = Context::new(snapshot, spec, None)?;
    let findings = RULES.par_iter().with_max_len(1).flat_map_iter(|rule| rule.findings(&context)).collect();
    let mut found = Audit::new(&context, findings, unknown::list(&context));
    if spec.target.is_some() {
        let today = audit(snapshot, &MigrationSpec { target: None, ..spec.clone() })?;
        // `migrate` is what puts that right.
        found.migration_blockers =
            Some(today.at_least(Severity::Blocker).filter(|one| one.rule != RuleId::ControllerMissing).count());
    }
    Ok(found)
}

/// What stands in the way of having the CCM initialise these Nodes: the rules that guard `prove-nodes`.
pub fn for_taint(snapshot: &Snapshot, spec: &MigrationSpec, nodes: &[&Node]) -> Result<Audit, Failure> {
    const GUARDS: [RuleId; 4] = [RuleId::NodeNotReady, RuleId::ProviderId, RuleId::NodeAddresses, RuleId::NodeLabels];
    let context = Context::new(snapshot, spec, Some(nodes.iter().map(|node| node.name.clone()).collect()))?;
    let mut findings: Vec<_> =
        RULES.iter().filter(|rule| GUARDS.contains(&rule.id)).flat_map(|rule| rule.findings(&context)).collect();
    findings.retain(|finding| {
        let node = finding.subject.node.as_ref().and_then(|name| snapshot.node(name));
        node.is_none_or(|node| context.is_at_stake(node))
    });
    let lists = [
        unknown::of("nodes", &snapshot.nodes),
        unknown::of("pods", &snapshot.pods),
        unknown::of("persistentvolumes", &snapshot.persistent_volumes),
    ];
    Ok(Audit::new(&context, findings, (lists.into_iter().flatten().collect(), Vec::new())))
}

pub fn waive(findings: &mut [Finding], waivers: &[Waiver]) {
    for finding in findings {
        let may_be_waived = RULES.iter().any(|rule| rule.id == finding.rule && rule.waivable);
        finding.waived = may_be_waived && waivers.iter().any(|waiver| waiver.covers(finding.rule, &finding.subject));
    }
}
