//! A cloud config, in either of its two syntaxes.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::PROVIDERS;
use super::key::{Holds, Key};
use crate::syntax::gcfg::{Document, Entry};
use crate::syntax::redact::{MASK, scrub};
use crate::syntax::{SyntaxError, yaml};

pub type Fields = Map<String, Value>;

#[derive(Clone, Debug)]
pub enum Config {
    Ini(Document),
    /// JSON or YAML.
    Tree {
        fields: Fields,
        text: String,
    },
}

impl Default for Config {
    fn default() -> Self {
        Self::Ini(Document::default())
    }
}

fn known<'a>(section: &'a str, name: &'a str) -> impl Iterator<Item = &'static Key> + 'a {
    PROVIDERS.into_iter().flat_map(|provider| provider.info().keys).filter(move |key| key.is(section, name))
}

/// A value is shown only if some provider knows its key, and none takes it for a secret.
fn is_public(section: &str, name: &str) -> bool {
    known(section, name).next().is_some() && !known(section, name).any(Key::is_secret)
}

/// An editor or a paste can put a password, or its end, on a line of its own. It then parses as a key.
pub(super) fn may_be_wrapped(entries: &[Entry], index: usize) -> bool {
    let (entry, is_empty) = (&entries[index], |entry: &Entry| {
        entry.value.as_deref().is_none_or(|value| value.trim_matches('=').is_empty())
    });
    let above = entries[..index].last().filter(|above| !is_public(&above.section, &above.key));
    let is_a_key =
        PROVIDERS.into_iter().flat_map(|provider| provider.info().keys).any(|key| key.spelling(&entry.key).is_some());
    let is_odd = entry.key == MASK || entry.key.contains(|c: char| c.is_ascii_digit());
    !is_a_key && (is_empty(entry) || above.is_some_and(|above| is_empty(above) || is_odd))
}

impl Config {
    pub fn parse(text: &str) -> Result<Self, SyntaxError> {
        // To the real parser that is one line, and after a comment sign an empty config.
        if !text.trim_end().contains('\n') && text.trim_end().contains('\r') {
            return Err(SyntaxError::new("its lines end in a carriage return alone; save it with Unix line ends"));
        }
        let first = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with(['#', ';']));
        let is_tree = first.is_some_and(|line| {
            line.starts_with(['{', '-'])
                || (!line.starts_with('[') && line.split('=').next().is_some_and(|key| key.contains(':')))
        });
        if !is_tree {
            return Document::parse(text).map(Self::Ini);
        }
        match yaml::document(text)? {
            Value::Object(fields) => Ok(Self::Tree { fields, text: text.into() }),
            _ => Err(SyntaxError::new("expected keys and their values")),
        }
    }

    /// The CCMs read JSON with a YAML parser, which refuses or folds some characters that JSON leaves bare.
    pub(super) fn json(fields: Fields) -> Self {
        let escaped = |c: char| match c {
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                format!("\\u{:04x}", u32::from(c))
            }
            _ => c.to_string(),
        };
        Self::Tree { text: format!("{:#}\n", Value::Object(fields.clone())).chars().map(escaped).collect(), fields }
    }

    /// JSON is YAML too, so it stands in where a value would not come back as it was.
    pub(super) fn yaml(fields: Fields) -> Self {
        let comes_back = |text: &String| yaml::document(text).is_ok_and(|read| read.as_object() == Some(&fields));
        match yaml::write(&fields).ok().filter(comes_back) {
            Some(text) => Self::Tree { fields, text },
            None => Self::json(fields),
        }
    }

    pub fn text(&self) -> &str {
        match self {
            Self::Ini(document) => document.text(),
            Self::Tree { text, .. } => text,
        }
    }

    pub(super) fn ini(&self) -> Option<&Document> {
        match self {
            Self::Ini(document) => Some(document),
            Self::Tree { .. } => None,
        }
    }

    /// Section, subsection, key and value of each entry.
    pub(super) fn entries(&self) -> Vec<[String; 4]> {
        let mut entries = Vec::new();
        match self {
            Self::Ini(document) => entries.extend(document.entries().iter().cloned().map(|entry| {
                [entry.section, entry.subsection.unwrap_or_default(), entry.key, entry.value.unwrap_or_default()]
            })),
            Self::Tree { fields, .. } => visit(&mut fields.clone(), &mut |path, name, value| {
                let (section, rest) = path.split_first().unwrap_or((&"", &[]));
                entries.push([section.to_string(), rest.join("."), name.into(), value.to_string()]);
                true
            }),
        }
        entries
    }

    pub fn len(&self) -> usize {
        self.entries().len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries().is_empty()
    }

    /// What two hosts' copies must agree on.
    pub fn meaning(&self) -> BTreeSet<[String; 4]> {
        let is_shared =
            |[section, _, name, _]: &[String; 4]| known(section, name).all(|key| key.holds != Holds::PerHost);
        let entries = self.entries().into_iter().filter(is_shared);
        entries.map(|[section, sub, name, value]| [section.to_lowercase(), sub, name.to_lowercase(), value]).collect()
    }

    /// The first key whose value is known only masked.
    pub(super) fn masked_key(&self) -> Option<String> {
        self.entries().into_iter().find(|[.., value]| value.contains(MASK)).map(|[_, _, name, _]| name)
    }

    pub fn masked(&self) -> String {
        match self {
            Self::Ini(document) => document.masked(
                |index| may_be_wrapped(document.entries(), index),
                |entry| {
                    let value = entry.value.as_deref().unwrap_or_default();
                    let is_account = known(&entry.section, &entry.key).any(|key| key.holds == Holds::Account);
                    match value.chars().find(|c| is_account && matches!(c, '\\' | '@')) {
                        _ if is_public(&entry.section, &entry.key)
                            && scrub(value) == value
                            && !(entry.cut_by_comment && value.contains("://")) =>
                        {
                            None
                        }
                        Some(separator) => Some(format!("{MASK}{separator}{MASK}")),
                        None => Some(MASK.into()),
                    }
                },
            ),
            Self::Tree { fields, text } => {
                let mut fields = fields.clone();
                visit(&mut fields, &mut |path, name, value| {
                    let shown = value.to_string();
                    let is_empty = value.is_null() || value == "";
                    if !is_empty && (!is_public(path.first().unwrap_or(&""), name) || scrub(&shown) != shown) {
                        *value = MASK.into();
                    }
                    true
                });
                let write = if text.trim_start().starts_with('{') { Self::json } else { Self::yaml };
                write(fields).text().into()
            }
        }
    }
}

type Visitor<'a> = dyn FnMut(&[&str], &str, &mut Value) -> bool + 'a;

/// Calls `keep` with the path, name and value of each entry. A mapping is one entry if it is a known key's value.
pub(super) fn visit(fields: &mut Fields, keep: &mut Visitor) {
    fn below(path: &[&str], fields: &mut Fields, keep: &mut Visitor) {
        fields.retain(|name, value| match value {
            Value::Object(inner) if known(path.first().unwrap_or(&""), name).next().is_none() => {
                below(&[path, &[name.as_str()]].concat(), inner, keep);
                !inner.is_empty()
            }
            _ => keep(path, name, value),
        });
    }
    below(&[], fields, keep);
}
