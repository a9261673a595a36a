//! The plans of `ccmctl taint` and `ccmctl untaint`.

use crate::flags::{CCM_LOCK, Flags};
use crate::model::{Ccm, Change, Gate, Node, Pace, Stage, Unit};

/// With a CCM, each unit waits for it to clear the taint, and takes the taint back if it does not.
pub fn taint(nodes: &[&Node], ccm: Option<&Ccm>, cuts_network: bool, poll_seconds: Option<u16>) -> Vec<Unit> {
    let unit = |node: &&Node| {
        let name = || node.name.clone();
        let is_new = !node.is_uninitialized();
        let restore = (cuts_network && is_new && !node.network_unavailable)
            .then(|| Stage::new([Change::RestoreNetwork { node: name() }], []));
        let (stage, undo) = (
            Stage::new(
                is_new.then(|| Change::Taint { node: name() }),
                ccm.map(|_| Gate::TaintCleared { node: name(), poll_seconds }),
            ),
            Stage::new(is_new.then(|| Change::Untaint { node: name() }), []),
        );
        Unit {
            target: node.subject(),
            pace: Pace::Waves,
            stages: [stage].into_iter().chain(restore.clone()).collect(),
            undo: [undo].into_iter().chain(restore).collect(),
            ..Unit::default()
        }
    };
    let mut units: Vec<_> = nodes.iter().filter(|node| ccm.is_some() || !node.is_uninitialized()).map(unit).collect();
    if let Some((canary, ccm)) = units.first_mut().zip(ccm) {
        canary.preconditions.push(Gate::LeaseRenewing { lease: Flags::of(&ccm.args).lease(CCM_LOCK) });
    }
    units
}

pub fn untaint(nodes: &[&Node]) -> Vec<Unit> {
    let unit = |node: &&Node| Unit {
        target: node.subject(),
        stages: vec![Stage::new([Change::Untaint { node: node.name.clone() }], [])],
        ..Unit::default()
    };
    nodes.iter().filter(|node| node.is_uninitialized()).map(unit).collect()
}
