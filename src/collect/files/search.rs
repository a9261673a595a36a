//! Beneath the readers: any line that sets a provider, and that no reader has accounted for.

use super::part::Part;
use super::reader::{FROM_A_VARIABLE, Reader, Section, Word};
use super::reading::Source;
use crate::flags::mentions::{self, Mention};
use crate::flags::{CLOUD_PROVIDER, VOLUME_PLUGIN};
use crate::model::{Component, Scope};
use crate::provider;
use crate::release;
use crate::syntax::{comments, shell};

pub fn read(reader: &mut Reader, part: &Part, is_claimed: impl Fn(usize) -> bool) {
    let mut last_command = None;
    for mention in mentions::find(part.text, &part.context).into_iter().filter(|found| !is_claimed(found.offset)) {
        let (line, name) = (part.line_at(mention.offset), mention.provider.as_deref().map(str::to_lowercase));
        let is_in_tree = name.as_deref().is_some_and(release::was_in_tree);
        // A vendor's build can have a provider that upstream's never had.
        let is_provider = name.as_deref().is_some_and(|name| name == "external" || provider::named(name).is_some());
        match (mention.component, &mention.provider) {
            (Some(_), None) => reader.gap(line, FROM_A_VARIABLE, true),
            (Some(component), Some(provider)) if is_in_tree || is_provider => {
                let is_new_command = std::mem::replace(&mut last_command, mention.command.clone()) != mention.command;
                let mut words = if is_new_command { other_flags(part, &mention, component) } else { Vec::new() };
                words.extend(
                    (mention.flag == VOLUME_PLUGIN).then(|| Word::flag(CLOUD_PROVIDER, "external", mention.offset)),
                );
                words.push(Word::flag(mention.flag, provider, mention.offset));
                let section = Section { component, offset: Some(mention.offset), scope: Scope::Template, words };
                reader.declare_from(Source::Text, part, section);
            }
            (None, _) if is_in_tree => {
                reader.gap(line, "it names an in-tree provider, and nothing shows which program gets that flag", true)
            }
            _ => {}
        }
    }
}

/// Those of its command that the audit asks about. A script's line can have other programs' flags too.
fn other_flags(part: &Part, mention: &Mention, component: Component) -> Vec<Word> {
    let Some(span) = &mention.command else { return Vec::new() };
    let command = comments::blank(&part.text[span.clone()]);
    let flags = shell::flag_words(&command).into_iter().filter(|flag| {
        let name = flag.name.as_str();
        ![CLOUD_PROVIDER, VOLUME_PLUGIN].contains(&name)
            && (name.ends_with("-gates") || name.ends_with("-plugins") || release::is_audited(component, name))
    });
    let word = |flag: shell::FlagWord| {
        Some(Word::flag(&flag.name, &command[flag.value?].replace(['"', '\'', '\\'], ""), span.start + flag.start))
    };
    flags.filter_map(word).collect()
}
