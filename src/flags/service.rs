//! The flags that systemd would start a component with, and the file edits that change them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::{CLOUD_PROVIDER, Flags, edited, rewrite};
use crate::model::{Component, Fact, FlagEdit, Place, Rewrite, TextEdit};
use crate::syntax::SyntaxError;
use crate::syntax::redact::MASK;
use crate::syntax::systemd::{Argument, Service, Slot};

type Files = BTreeMap<String, Fact<String>>;

/// A unit, with the paths and texts that it was merged from.
type Merged = (Vec<String>, Rc<Service>);

/// Thousands of hosts have the same unit files, and each is asked about many times, so the last answer is kept.
pub fn merged(unit: &[String], files: &Files) -> Rc<Service> {
    thread_local!(static LAST: RefCell<Merged> = RefCell::default());
    let texts = || unit.iter().filter_map(|path| Some((path.as_str(), files.get(path)?.value()?.as_str())));
    let key = || texts().flat_map(|(path, text)| [path, text]);
    LAST.with_borrow_mut(|(seen, service)| {
        if !key().eq(seen.iter()) {
            *seen = key().map(String::from).collect();
            *service = Rc::new(Service::merge(texts()));
        }
        Rc::clone(service)
    })
}

/// `unit` lists the unit file and its drop-ins.
pub(super) fn arguments(component: Component, unit: &[String], files: &Files) -> Result<Vec<Argument>, SyntaxError> {
    let unreadable =
        |path: &str| files.get(path)?.unknown_reason().map(|why| SyntaxError::new(format!("{path}: {why}")));
    let text = |path: &str| files.get(path)?.value().map(String::as_str);
    let service = merged(unit, files);
    if let Some(error) = unit.iter().map(String::as_str).chain(service.environment_files()).find_map(unreadable) {
        return Err(error);
    }
    let mut arguments = service.command_line(text)?;
    // Either could hide a --hostname-override that beats the pinned one.
    if let Some(masked) = arguments.iter().find(|argument| argument.word.starts_with(MASK)) {
        let cause = format!("{}: a variable that does not start with a flag is on the command line", masked.path);
        return Err(SyntaxError::new(cause));
    }
    let is_written = |path: &&str| service.pre_start_commands.iter().any(|command| command.contains(*path));
    if let Some(path) = service.environment_files().find(is_written) {
        return Err(SyntaxError::new(format!("ExecStartPre= may write {path} anew at each start")));
    }
    match arguments.first() {
        Some(program) if program.word.rsplit('/').next() == Some(component.program()) => Ok(arguments.split_off(1)),
        _ => Err(SyntaxError::new(format!("ExecStart= runs a wrapper, not {component} itself"))),
    }
}

pub fn args_on_disk(component: Component, unit: &[String], files: &Files) -> Result<Vec<String>, SyntaxError> {
    Ok(arguments(component, unit, files)?.into_iter().map(|argument| argument.word).collect())
}

/// Edits each flag in the files where it really takes effect, and checks the outcome.
///
/// The file that sets the provider comes last. A kubelet that restarts by itself between two of the writes
/// then never runs as external without its name.
pub fn rewrites(
    component: Component,
    unit: &[String],
    files: &Files,
    edits: &[FlagEdit],
) -> Result<Vec<(String, Rewrite)>, SyntaxError> {
    let arguments = arguments(component, unit, files)?;
    let before: Vec<_> = arguments.iter().map(|argument| argument.word.clone()).collect();
    let flags = Flags::of(&before);
    let provider = flags.uses(CLOUD_PROVIDER).last().map(|flag| &arguments[flag.words.start]);
    // A file that is the node's own is a better home for a new flag than one that a package owns.
    let in_env_file = arguments.iter().find(|argument| matches!(argument.slot, Slot::FileVariable(_)));
    let home = provider.or(in_env_file).or(arguments.last());
    let home = home.ok_or_else(|| SyntaxError::new(format!("{component} has no flags")))?;

    let mut by_file: BTreeMap<(bool, &str), BTreeMap<Place, Vec<FlagEdit>>> = BTreeMap::new();
    for edit in edits {
        let uses = flags.uses(edit.name()).map(|flag| &arguments[flag.words.start]);
        let is_new = !flags.has(edit.name()) && super::edit::new_value(edit, None).is_some();
        for argument in uses.chain(is_new.then_some(home)) {
            let file = by_file.entry((argument.path == home.path, &argument.path)).or_default();
            let planned = file.entry(place(&argument.slot)).or_default();
            planned.extend((!planned.contains(edit)).then(|| edit.clone()));
        }
    }

    let (mut rewrites, mut after) = (Vec::new(), files.clone());
    for ((_, path), places) in by_file {
        let text = files.get(path).and_then(Fact::value).map_or("", String::as_str);
        let edits = places.into_iter().map(|(place, flags)| TextEdit { place, flags }).collect();
        let rewrite = rewrite(text, edits).map_err(|error| SyntaxError::new(format!("{path}: {error}")))?;
        after.insert(path.into(), Fact::known(rewrite.after.clone(), path));
        rewrites.extend((rewrite.before != rewrite.after).then(|| (path.to_string(), rewrite)));
    }
    let (written, wanted) = (args_on_disk(component, unit, &after)?, edited(&before, edits));
    let is_as_wanted = Flags::of(&written).differences(&Flags::of(&wanted)).is_empty();
    is_as_wanted.then_some(rewrites).ok_or_else(SyntaxError::unsafe_edit)
}

pub fn place(slot: &Slot) -> Place {
    match slot {
        Slot::ExecStart => Place::ExecStart,
        Slot::UnitVariable(name) => Place::UnitVariable { name: name.clone() },
        Slot::FileVariable(name) => Place::FileVariable { name: name.clone() },
    }
}
pub const CANCELLED: &str = "a cloud flag in Environment= has no effect: an environment file sets that variable too, or ExecStart= does not use it";

/// Cloud flags of `Environment=` that never reach the command line: an environment file sets that variable too.
pub fn cancelled(service: &Service, args: &[String]) -> Vec<Argument> {
    let flags = Flags::of(args);
    let is_lost = |argument: &Argument| {
        let own = Flags::of(std::slice::from_ref(&argument.word));
        [CLOUD_PROVIDER, super::CLOUD_CONFIG].iter().any(|name| own.has(name) && !flags.has(name))
    };
    service.unit_variables().into_iter().filter(is_lost).collect()
}
