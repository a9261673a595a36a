//! Operations that differ only in their Node's names and addresses, shown as one.

use std::fmt::Write;

use rayon::prelude::*;

use super::diff;
use super::page::grouped;
use crate::model::{Address, Change, Gate, HOSTNAME_LABEL, Operation};

/// Up to this many are each shown word for word.
const FEW: usize = 10;
pub const LEGEND: &str = "NODE, HOST and ADDRESS stand for each target's own name and address; -o json has them all";

/// What is one Node's own, and the word that stands for it.
#[derive(Default)]
pub struct Names<'a>(Vec<(&'a str, &'static str)>);

impl<'a> Names<'a> {
    pub fn new(node: &'a str, host: Option<&'a str>, addresses: impl IntoIterator<Item = &'a Address>) -> Self {
        let kind = |address: &Address| if address.kind == Address::HOSTNAME { "HOST" } else { "ADDRESS" };
        let addresses = addresses.into_iter().map(|address| (address.address.as_str(), kind(address)));
        let names = [(node, "NODE")].into_iter().chain(host.map(|host| (host, "HOST"))).chain(addresses);
        Self(names.filter(|(name, _)| !name.is_empty()).collect())
    }

    fn of(operation: &'a Operation) -> Self {
        let host = operation.side_effects.iter().find(|effect| effect.field.ends_with(HOSTNAME_LABEL));
        let addresses = operation.gates().find_map(|gate| match gate {
            Gate::NodeAsPlanned { planned, old_addresses, .. } => {
                Some(planned.addresses.iter().chain(old_addresses.iter().flatten()))
            }
            _ => None,
        });
        let host = host.map(|effect| effect.before.as_str());
        Self::new(operation.node().unwrap_or_default(), host, addresses.into_iter().flatten())
    }

    pub fn hidden_in(&self, text: &str) -> String {
        let is_gap = |c: char| !c.is_ascii_alphanumeric() && c != '.' && c != '-';
        let mut hidden = String::with_capacity(text.len());
        for piece in text.split_inclusive(is_gap) {
            let word = piece.strip_suffix(is_gap).unwrap_or(piece);
            hidden += self.0.iter().find(|(name, _)| *name == word).map_or(word, |(_, stand_in)| stand_in);
            hidden += &piece[word.len()..];
        }
        hidden
    }
}

/// All that is shown of a change, without the cost of a diff.
pub fn essence_of(change: &Change) -> String {
    let (name, before, after) = diff::texts(change).unwrap_or_default();
    format!("{change}\n{name}\n{before}\n{after}\n")
}

fn essence(operation: &Operation) -> String {
    let mut text = format!("{:?} {}\n", operation.task, operation.irreversible.join("\n"));
    text.extend(operation.changes().map(essence_of));
    operation.undo.iter().flat_map(|stage| &stage.changes).for_each(|change| _ = writeln!(text, "{change}"));
    operation.gates().for_each(|gate| _ = writeln!(text, "{gate}"));
    operation.side_effects.iter().for_each(|effect| _ = writeln!(text, "{effect}"));
    text
}

pub struct Group<'a> {
    pub targets: Vec<&'a str>,
    pub body: String,
    /// The body has words that stand for each target's own name and address.
    pub is_general: bool,
}

pub fn groups<'a>(operations: &'a [Operation], body: impl Fn(&Operation) -> String) -> Vec<Group<'a>> {
    let names = |operation| if operations.len() > FEW { Names::of(operation) } else { Names::default() };
    let group = |(_, same_kind): (_, Vec<&'a Operation>)| {
        let exact = body(same_kind[0]);
        let body = if same_kind.len() > 1 { names(same_kind[0]).hidden_in(&exact) } else { exact.clone() };
        let targets = same_kind.iter().map(|operation| &*operation.target).collect();
        Group { targets, is_general: body != exact, body }
    };
    let keyed = |operation: &'a Operation| (names(operation).hidden_in(&essence(operation)), operation);
    // In batches, as a key is some kB long.
    let pairs = operations.chunks(128).flat_map(|batch| batch.par_iter().map(keyed).collect::<Vec<_>>());
    grouped(pairs).into_iter().map(group).collect()
}
