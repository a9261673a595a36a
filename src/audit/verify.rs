//! Whether a cluster is migrated, and is still the cluster that it was.

use serde::Serialize;

use super::Audit;
use crate::flags;
use crate::installer;
use crate::model::{MigrationSpec, Severity, Snapshot, Subject};

pub const SYNC: &str = "load balancers sync";
pub const NODE_PROBE: &str = "the CCM can initialise a Node";
pub const VOLUME_PROBE: &str = "a new volume mounts";
pub const BALANCER_PROBE: &str = "a new Service gets a load balancer";

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Passed,
    Failed,
    Unknown,
    Skipped,
}

#[derive(Clone, Debug, Serialize)]
pub struct Check {
    pub check: &'static str,
    pub outcome: Outcome,
    pub details: Vec<String>,
}

impl Check {
    pub fn of(check: &'static str, faults: Vec<String>) -> Self {
        Self { check, outcome: if faults.is_empty() { Outcome::Passed } else { Outcome::Failed }, details: faults }
    }

    pub fn with(check: &'static str, outcome: Outcome, detail: impl Into<String>) -> Self {
        Self { check, outcome, details: vec![detail.into()] }
    }

    fn unless_unknown(self, reason: Option<&str>) -> Self {
        reason.map_or(self.clone(), |reason| Self { outcome: Outcome::Unknown, details: vec![reason.into()], ..self })
    }
}

/// Blockers and actions that stand, but for those of Nodes that are free to go.
pub fn objections(snapshot: &Snapshot, spec: &MigrationSpec, audit: &Audit) -> Vec<String> {
    let is_let_go = |subject: &Subject| {
        let node = subject.node.as_ref().and_then(|name| snapshot.node(name));
        node.is_some_and(|node| snapshot.is_free_to_go(node, &spec.waivers))
    };
    let standing = audit.at_least(Severity::Action).filter(|finding| !is_let_go(&finding.subject));
    standing.map(|finding| format!("{}: {}", finding.subject, finding.message)).collect()
}

pub fn checks(snapshot: &Snapshot, spec: &MigrationSpec, audit: &Audit, baseline: Option<&Snapshot>) -> Vec<Check> {
    let mut clean = Check::of("the audit finds no blocker, and nothing to migrate", objections(snapshot, spec, audit));
    if clean.outcome == Outcome::Passed && audit.incomplete {
        clean = clean.unless_unknown(Some("not everything could be read; `ccmctl audit` lists what"));
    }
    let has_ccm = flags::node_initialiser(snapshot).is_some();
    let nodes = snapshot.nodes.items().iter().filter(|node| !snapshot.is_free_to_go(node, &spec.waivers));
    let node_faults = nodes.filter_map(|node| {
        let faults = [
            (!node.ready, "is not Ready"),
            (node.is_uninitialized(), "is uninitialized"),
            (node.provider_id.is_none(), "has no providerID"),
        ];
        faults.iter().find(|(applies, _)| *applies).map(|(_, fault)| format!("{} {fault}", node.subject()))
    });
    let against_baseline = |check, faults: &dyn Fn(&Snapshot) -> Vec<String>, unknown| match baseline {
        Some(baseline) => Check::of(check, faults(baseline)).unless_unknown(unknown),
        None => Check::with(check, Outcome::Skipped, "there is no baseline to compare with"),
    };
    const NODES_KEPT: &str = "Nodes have their old UID, providerID and primary address";
    let nodes_kept = match installer::recognise(snapshot, spec).filter(|installer| installer.replaces_nodes(snapshot)) {
        Some(installer) => Check::with(NODES_KEPT, Outcome::Skipped, format!("{} replaces them", installer.name)),
        None => {
            against_baseline(NODES_KEPT, &|baseline| changed_nodes(snapshot, baseline), snapshot.nodes.unknown_reason())
        }
    };
    vec![
        clean,
        Check::of("a CCM runs", Vec::from_iter((!has_ccm).then(|| "none with cloud-node has a ready pod".into())))
            .unless_unknown(snapshot.ccms.unknown_reason()),
        Check::of("every Node is Ready and initialised", node_faults.collect())
            .unless_unknown(snapshot.nodes.unknown_reason()),
        nodes_kept,
        against_baseline(
            "load balancers have their old address",
            &|baseline| moved_balancers(snapshot, baseline, spec),
            snapshot.load_balancers.unknown_reason(),
        ),
    ]
}

fn changed_nodes(snapshot: &Snapshot, baseline: &Snapshot) -> Vec<String> {
    let faults = baseline.nodes.items().iter().filter_map(|old| {
        let fault = match snapshot.node(&old.name) {
            None => "is gone",
            Some(new) if new.uid != old.uid => "has registered again",
            Some(new) if old.provider_id.is_some() && new.provider_id != old.provider_id => "has another providerID",
            Some(new) if new.internal_ip() != old.internal_ip() => "has another primary address",
            Some(_) => return None,
        };
        Some(format!("node/{} {fault}", old.name))
    });
    faults.collect()
}

fn moved_balancers(snapshot: &Snapshot, baseline: &Snapshot, spec: &MigrationSpec) -> Vec<String> {
    let balancers = snapshot.load_balancers.items().iter().filter(|now| !now.is_excused_by(&spec.waivers));
    let faults = balancers.filter_map(|now| {
        let old = match snapshot.recorded_balancers {
            Some(_) => snapshot.recorded_address(now)?,
            None => &baseline.load_balancers.items().iter().find(|old| old.uid == now.uid && old.is_healthy())?.ingress,
        };
        (*old != now.ingress)
            .then(|| format!("{} moved from {} to {}", now.service, old.join(", "), now.ingress.join(", ")))
    });
    faults.collect()
}
