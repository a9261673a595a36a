//! Units, drop-ins and environment files, each by itself.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::read_text;
use crate::collect::Input;
use crate::collect::files::part::Part;
use crate::collect::files::reader::{Reader, Section, Word};
use crate::collect::files::reading::Source;
use crate::collect::input::LARGEST_CONFIG;
use crate::flags::{CLOUD_PROVIDER, Flags};
use crate::installer::host_files::slots_by_component;
use crate::model::Scope;
use crate::syntax::redact::pattern;
use crate::syntax::{systemd, template};

/// Every offset stays.
fn with_right_spelling(text: &str) -> String {
    const SPELLINGS: [&str; 5] = ["[Service]", "[Unit]", "ExecStart=", "Environment=", "EnvironmentFile="];
    static KEY: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?im-u)^(?:\[(?:service|unit)\]|(?:execstart|environment(?:file)?)=)"));
    let right = |found: &Captures| {
        SPELLINGS.into_iter().find(|right| right.eq_ignore_ascii_case(&found[0])).unwrap_or_default()
    };
    KEY.replace_all(text, right).into_owned()
}

pub fn read(reader: &mut Reader, written: &Part) {
    static EXPORT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^export +"));
    if written.text.len() > LARGEST_CONFIG {
        return read_text(reader, written);
    }
    let unit = template::hide_rendered(&with_right_spelling(written.text)).text;
    // A shell may be what reads it.
    let text = EXPORT.replace_all(&unit, "");
    let (part, has_choices) = (&written.section(0, &text), template::has_control(written.text));
    let mut by_component = BTreeMap::<_, Vec<_>>::new();
    for (component, slot) in slots_by_component(&text, &part.context) {
        let providers = slot.words.iter().filter(|word| word.contains(CLOUD_PROVIDER)).count();
        // The search finds each of the providers that a template chooses among, and those inside one word.
        if has_choices && (slot.is_overridden || providers > 1) {
            continue;
        }
        let words = slot.words.into_iter().zip(slot.places).filter(|(word, _)| !word.contains(" --"));
        let words: Vec<_> = words.map(|(text, place)| (Word { text, offset: place.start }, place)).collect();
        let flags = words.iter().filter(|(word, _)| word.text.starts_with("--"));
        reader.claimed.extend(flags.map(|(_, place)| place.clone()));
        let words = words.into_iter().map(|(word, _)| word).skip_while(|word| !word.text.starts_with("--"));
        by_component.entry(component).or_default().extend(words.filter(|_| !slot.is_overridden));
    }
    let is_a_components = !by_component.is_empty() || (part.depth == 0 && text.to_lowercase().contains("kubelet"));
    for (component, words) in by_component {
        let args: Vec<_> = words.iter().map(|word| word.text.clone()).collect();
        let scope = match part.depth {
            _ if !Flags::of(&args).has(CLOUD_PROVIDER) => Scope::Part,
            0 => Scope::Host,
            _ => Scope::Template,
        };
        let source = if part.depth == 0 { Source::Unit } else { Source::Text };
        reader.declare_from(source, part, Section { component, offset: None, scope, words });
    }
    if is_a_components && part.depth == 0 {
        note_form(reader, written, &text, &unit);
        reader.reading.unit =
            (!has_choices).then(|| Input { text: unit.clone(), name: reader.input.name.clone(), ..Input::default() });
    }
    read_text(reader, part);
}

fn note_form(reader: &mut Reader, written: &Part, meant: &str, unit: &str) {
    // systemd takes a byte order mark in a unit, and in no other file.
    if !systemd::is_unit(meant) || reader.input.mark != Some("UTF-8") {
        reader.report_mark(written, "systemd");
    }
    let spelt = with_right_spelling(written.text);
    let lines = written.text.lines().zip(spelt.lines()).zip(unit.lines().zip(meant.lines()));
    if let Some((_, line)) = lines.zip(1..).find(|(((old, new), (with, without)), _)| old != new || with != without) {
        let problem = "has an `export`, or a key in another letter case, which systemd passes over";
        reader.report_form(line, problem, "write it as systemd's manual does");
    }
}
