//! The way back for `kubeadm-config`, which has no backup but the baseline.

use std::ops::Range;

use super::edit::{effective, gate_edit, halfway, switchover};
use super::kubeadm::{edit, mask, section, stored_args};
use super::rebase::{Rebased, rebase};
use super::{Flags, VOLUME_PLUGIN};
use crate::model::{Component, EditPhase, TextKind};
use crate::syntax::{SyntaxError, yaml};

/// One phase of a component's section in the stored config, and the way back from it.
pub struct Restored {
    pub component: Component,
    pub phase: EditPhase,
    /// A config that has the section as it was before.
    earlier: String,
    /// The same with this phase's edit.
    edited: String,
}

/// The phases that the current config shows, the latest first. Only backups tell of a halfway state that is over.
pub fn restored(current: &str, baseline: &str, component: Component, was_halfway: bool) -> Vec<Restored> {
    // An earlier release may have masked less.
    let mut text = mask(baseline).unwrap_or(baseline.into());
    let (now, mut found) = (stored_args(current, component), Vec::new());
    let is_switched = switchover(component, &now, "").is_empty();
    for phase in EditPhase::ALL {
        let args = stored_args(&text, component);
        let flags = match phase {
            EditPhase::Halfway if Flags::of(&now).has(VOLUME_PLUGIN) || (was_halfway && is_switched) => {
                halfway(component, &args)
            }
            EditPhase::Storage => {
                let on = Flags::of(&now).migration_gates().into_iter().filter(|(_, is_on)| *is_on);
                effective(&args, gate_edit(on.map(|(name, _)| (name, Some(true)))))
            }
            EditPhase::Provider if is_switched => switchover(component, &args, ""),
            _ => Vec::new(),
        };
        if let Some(edited) = edit(&text, component, &flags).ok().filter(|_| !flags.is_empty()) {
            let earlier = std::mem::replace(&mut text, edited.clone());
            found.insert(0, Restored { component, phase, earlier, edited });
        }
    }
    found
}

impl Restored {
    /// No one has changed its section since.
    pub fn is_as_edited(&self, current: &str) -> bool {
        let value = |config: &str| yaml::document(config).ok().map(|config| config[section(self.component)].clone());
        value(current) == value(&self.edited)
    }

    /// All else stays as it is now: an upgrade changes it.
    pub fn applied_to(&self, current: &str) -> Result<Rebased, SyntaxError> {
        if !self.is_as_edited(current) {
            return rebase(TextKind::KubeadmConfig, self.component, [&self.earlier, &self.edited, current]);
        }
        let (name, earlier) = (section(self.component), &self.earlier);
        let old = block(earlier, name).unwrap_or(0..0);
        // A section that the edit emptied goes back in front of whatever followed it.
        let place = block(current, name).unwrap_or_else(|| {
            let next = earlier[old.end..].split(':').next().and_then(|next| block(current, next));
            next.map_or(current.len()..current.len(), |next| next.start..next.start)
        });
        let text = [&current[..place.start], &earlier[old], &current[place.end..]].concat();
        Ok(Rebased { text, conflicts: Vec::new() })
    }
}

/// The lines of a top-level key.
fn block(config: &str, key: &str) -> Option<Range<usize>> {
    let starts = config.match_indices('\n').map(|(at, _)| at + 1);
    let mut keys = [0].into_iter().chain(starts).filter(|at| config[*at..].starts_with(char::is_alphabetic));
    let start = keys.find(|at| config[*at..].strip_prefix(key).is_some_and(|rest| rest.starts_with(':')))?;
    Some(start..keys.next().unwrap_or(config.len()))
}
