//! systemd units and environment files, read as systemd reads them.

mod env_file;
mod mask;
mod service;
mod spanned;
#[cfg(test)]
mod tests;
mod unit;

use std::collections::BTreeMap;
use std::ops::Range;

pub use mask::{mask_env_file, mask_unit};
pub use service::{Argument, Service, Slot};

use self::spanned::Spanned;
use super::argv::{self, WordEdit};
use super::{SyntaxError, text};

/// `NAME=value`, from either kind of file.
struct Assignment {
    name: String,
    value: Spanned,
    /// Its place in the file, with its name and its quotes.
    written: Range<usize>,
    /// The value can gain a space without being split off.
    holds_spaces: bool,
}

/// The words that a slot of a file holds.
pub fn words(file: &str, slot: &Slot) -> Result<Vec<String>, SyntaxError> {
    Ok(find(file, slot)?.0.texts())
}

pub fn is_unit(file: &str) -> bool {
    first_line(file).is_some_and(|line| ["[unit]", "[service]", "[install]"].contains(&line.to_lowercase().as_str()))
}

pub fn is_env_file(file: &str) -> bool {
    let name = first_line(file).and_then(|line| Some(line.trim_start_matches("export ").split_once('=')?.0.trim_end()));
    !file.starts_with("#!")
        && name.is_some_and(|name| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
}

fn first_line(file: &str) -> Option<&str> {
    file.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with(['#', ';']))
}

/// Whether systemd would pass over none of its lines. A script that starts with an assignment has others.
pub fn has_only_assignments(file: &str) -> bool {
    let is_name = |name: &str| !name.trim_start_matches("export ").trim_start().contains([' ', '\t', '(']);
    env_file::lines(file).into_iter().all(|line| match line {
        env_file::Line::Assignment(found) => is_name(&found.name),
        env_file::Line::Comment(_) => true,
        env_file::Line::Stray(range) => super::template::is_statement(&file[range]),
    })
}

/// The words of a slot that holds flags.
pub struct FlagSlot {
    pub slot: Slot,
    pub words: Vec<String>,
    /// Where each word is in the file.
    pub places: Vec<Range<usize>>,
    /// A later line sets the same slot.
    pub is_overridden: bool,
}

/// Of a unit or an environment file.
pub fn flag_slots(file: &str) -> Vec<FlagSlot> {
    let values: Vec<_> = match is_unit(file) {
        true => {
            let commands = unit::directives(file).into_iter().filter(|line| line.key == "ExecStart");
            let variables = unit::assignments(file).into_iter().map(|set| (Slot::UnitVariable(set.name), set.value));
            variables.chain(commands.map(|line| (Slot::ExecStart, line.value))).collect()
        }
        false => env_file::assignments(file).into_iter().map(|set| (Slot::FileVariable(set.name), set.value)).collect(),
    };
    let last: BTreeMap<_, _> = values.iter().enumerate().map(|(index, (slot, _))| (slot.clone(), index)).collect();
    let slots = values.into_iter().enumerate().map(|(index, (slot, value))| FlagSlot {
        is_overridden: last[&slot] != index,
        slot,
        words: value.texts(),
        places: value.places(),
    });
    slots.filter(|found| found.words.iter().any(|word| word.starts_with("--"))).collect()
}

pub fn edit_words(file: &str, slot: &Slot, edits: &[WordEdit]) -> Result<String, SyntaxError> {
    let (value, holds_spaces) = find(file, slot)?;
    let old = value.places();
    let expected = argv::apply(&value.texts(), edits);
    let is_deleted = |index: usize| edits.contains(&WordEdit::Delete(index));
    let last_kept = (0..old.len()).rfind(|index| !is_deleted(*index));
    let mut replacements = Vec::new();
    for edit in edits {
        replacements.push(match edit {
            WordEdit::Replace(index, new) => (old[*index].clone(), new.clone()),
            // A word goes with the gap after it; past the last kept word, with the gap before it,
            // so that no continuation is left hanging.
            WordEdit::Delete(index) => match (last_kept, old.get(index + 1)) {
                (Some(last), _) if last < *index => (old[index - 1].end..old[*index].end, String::new()),
                (_, Some(next)) => (old[*index].start..next.start, String::new()),
                (_, None) => (old[*index].clone(), String::new()),
            },
            WordEdit::Insert(index, new) => match (0..*index).rfind(|index| !is_deleted(*index)) {
                Some(before) => (old[before].end..old[before].end, format!(" {new}")),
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
