//! systemd units and environment files, read as systemd reads them.

mod env_file;
mod service;
mod spanned;
#[cfg(test)]
mod tests;
mod unit;

pub use service::{Argument, Service, Slot};

use self::spanned::Spanned;
use super::argv::{self, WordEdit};
use super::redact::{MASK, scrub};
use super::{SyntaxError, text};

/// `NAME=value`, from either kind of file.
struct Assignment {
    name: String,
    value: Spanned,
    /// The value can gain a space without being split off.
    holds_spaces: bool,
}

/// The words that a slot of a file holds.
pub fn words(file: &str, slot: &Slot) -> Result<Vec<String>, SyntaxError> {
    Ok(find(file, slot)?.0.words().into_iter().map(|word| word.value.text).collect())
}

pub fn edit_words(file: &str, slot: &Slot, edits: &[WordEdit]) -> Result<String, SyntaxError> {
    let (value, holds_spaces) = find(file, slot)?;
    let old = value.words();
    let expected = argv::apply(&words(file, slot)?, edits);
    let is_deleted = |index: usize| edits.contains(&WordEdit::Delete(index));
    let last_kept = (0..old.len()).rfind(|index| !is_deleted(*index));
    let mut replacements = Vec::new();
    for edit in edits {
        replacements.push(match edit {
            WordEdit::Replace(index, new) => (old[*index].raw.clone(), new.clone()),
            // A word goes with the gap after it; past the last kept word, with the gap before it,
            // so that no continuation is left hanging.
            WordEdit::Delete(index) => match (last_kept, old.get(index + 1)) {
                (Some(last), _) if last < *index => (old[index - 1].raw.end..old[*index].raw.end, String::new()),
                (_, Some(next)) => (old[*index].raw.start..next.raw.start, String::new()),
                (_, None) => (old[*index].raw.clone(), String::new()),
            },
            WordEdit::Insert(index, new) => match (0..*index).rfind(|index| !is_deleted(*index)) {
                Some(before) => (old[before].raw.end..old[before].raw.end, format!(" {new}")),
                None => (value.start..value.start, if last_kept.is_some() { format!("{new} ") } else { new.clone() }),
            },
        });
    }
    if !holds_spaces && expected.len() > 1 {
        let name = if let Slot::UnitVariable(name) = slot { name.len() + 1 } else { 0 };
        let (start, end) = (value.start - name, value.raw(0..value.text.len()).end);
        replacements.insert(0, (start..start, "\"".into()));
        replacements.push((end..end, "\"".into()));
    }
    let edited = text::splice(file, replacements);
    match words(&edited, slot) {
        Ok(words) if words == expected => Ok(edited),
        _ => Err(SyntaxError::unsafe_edit()),
    }
}

fn find(file: &str, slot: &Slot) -> Result<(Spanned, bool), SyntaxError> {
    let last = |assignments: Vec<Assignment>, name: &str| {
        assignments.into_iter().rfind(|found| found.name == name).map(|found| (found.value, found.holds_spaces))
    };
    let found = match slot {
        Slot::FileVariable(name) => last(env_file::assignments(file), name),
        Slot::UnitVariable(name) => last(unit::assignments(file), name),
        Slot::ExecStart => {
            unit::directives(file).into_iter().rfind(|line| line.key == "ExecStart").map(|line| (line.value, true))
        }
    };
    found.ok_or_else(|| SyntaxError::new("the flags are no longer where they were"))
}

pub fn mask_unit(file: &str) -> String {
    mask(file, unit::assignments(file))
}

pub fn mask_env_file(file: &str) -> String {
    mask(file, env_file::assignments(file))
}

/// A variable that holds no flags may hold anything, so its value is masked whatever its name,
/// unless that name says that it is a part of the kubelet's command line.
fn mask(file: &str, assignments: Vec<Assignment>) -> String {
    let is_shown = |found: &Assignment| {
        let value = found.value.text.trim_start().trim_start_matches(['"', '\'']);
        value.is_empty()
            || value.starts_with('-')
            || found.name.starts_with("KUBELET_")
            || found.name.starts_with("NODE_")
    };
    let hidden = assignments.iter().filter(|found| !is_shown(found));
    scrub(&text::splice(file, hidden.map(|found| (found.value.raw(0..found.value.text.len()), MASK.into())).collect()))
}
