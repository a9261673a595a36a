//! The audits of several clusters, as one.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Audit, Summary};

/// The files that were taken for one cluster's.
#[derive(Clone, Debug, Serialize)]
pub struct GroupSummary {
    pub name: String,
    /// What parts them from other files.
    pub reason: String,
    pub files: Vec<String>,
    pub cluster: Summary,
}

impl Audit {
    /// Its summary has only what all of them agree on.
    pub fn of_all(audits: Vec<Self>) -> Option<Self> {
        let has_several = audits.len() > 1;
        let mut all = audits.into_iter().reduce(Self::with)?;
        if has_several {
            all.findings.sort_by_key(|finding| finding.severity);
            all.upgrade.sort_by_key(|step| step.version);
            let mut seen = BTreeSet::new();
            all.unknown.retain(|unknown| seen.insert((unknown.subject.clone(), unknown.reason.clone())));
            all.components.sort_by_key(|one| (one.component, one.state, one.provider.clone(), one.version.clone()));
            all.components.dedup_by(|later, one| {
                let is_same = (one.component, one.state, &one.provider, &one.version)
                    == (later.component, later.state, &later.provider, &later.version);
                is_same.then(|| one.nodes.append(&mut later.nodes)).is_some()
            });
        }
        Some(all)
    }

    fn with(mut self, mut other: Self) -> Self {
        let (ours, theirs) = (self.cluster, other.cluster);
        self.cluster = Summary {
            context: None,
            server: None,
            version: ours.version.filter(|version| Some(version) == theirs.version.as_ref()),
            provider: ours.provider.filter(|provider| Some(provider) == theirs.provider.as_ref()),
            installer: ours.installer.filter(|installer| Some(*installer) == theirs.installer),
            nodes: ours.nodes.zip(theirs.nodes).map(|(ours, theirs)| ours + theirs),
            stops_working_in: ours.stops_working_in.into_iter().chain(theirs.stops_working_in).min(),
            ccm: None,
        };
        for mut step in other.upgrade {
            match self.upgrade.iter_mut().find(|known| known.version == step.version) {
                Some(known) => {
                    known.ccm_image.take_if(|image| Some(&*image) != step.ccm_image.as_ref());
                    known.fatal.append(&mut step.fatal);
                    known.commands.retain(|command| step.commands.contains(command));
                    known.ccm_changes.append(&mut step.ccm_changes);
                    known.ends_rollback |= step.ends_rollback;
                }
                None => self.upgrade.push(step),
            }
        }
        self.unused_waivers.retain(|waiver| other.unused_waivers.contains(waiver));
        self.incomplete |= other.incomplete;
        self.migration_blockers =
            self.migration_blockers.zip(other.migration_blockers).map(|(ours, theirs)| ours + theirs);
        self.components.append(&mut other.components);
        self.flags.append(&mut other.flags);
        self.findings.append(&mut other.findings);
        self.unknown.append(&mut other.unknown);
        self.groups.append(&mut other.groups);
        self
    }
}
