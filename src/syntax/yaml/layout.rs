//! One change to a text, written as the text around it is.

use std::ops::Range;

use granit_parser::ScalarStyle;
use serde_json::{Value, json};

use super::tree::{Node, Shape};
use crate::syntax::text::{line_ending, lines_at};

pub type Splice = (Range<usize>, String);

/// The entries of a mapping, or the items of a list.
pub struct Members<'a> {
    text: &'a str,
    node: &'a Node,
    is_flow: bool,
    /// Each from its key or its dash.
    spans: Vec<Range<usize>>,
}

fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |newline| newline + 1)
}

/// Before the line break.
fn line_end(text: &str, at: usize) -> usize {
    text[at..].find(['\r', '\n']).map_or(text.len(), |length| at + length)
}

fn column(text: &str, at: usize) -> usize {
    text[line_start(text, at)..at].chars().count()
}

/// The first dash from here that is in no comment and in no anchor's name.
fn dash_after(text: &str, from: usize) -> Option<usize> {
    let (start, line) = lines_at(&text[from..]).find(|(_, line)| line.trim_start().starts_with('-'))?;
    Some(from + start + line.find('-')?)
}

/// The dash of an item that starts here. The parser starts a list that is not indented only after its dash.
fn dash_before(text: &str, item: usize) -> Option<usize> {
    let is_dash = |at: &usize| {
        text[at + 1..].starts_with(char::is_whitespace)
            && text[line_start(text, *at)..*at].chars().all(|c| " -".contains(c))
    };
    text[..item].rmatch_indices('-').map(|(at, _)| at).find(is_dash)
}

impl<'a> Members<'a> {
    pub fn of(text: &'a str, node: &'a Node) -> Option<Self> {
        let (is_flow, spans) = match &node.shape {
            Shape::Map { is_flow, entries } => {
                (*is_flow, entries.iter().map(|(key, value)| key.span.start..value.span.end).collect())
            }
            Shape::List { is_flow: true, items } => (true, items.iter().map(|item| item.span.clone()).collect()),
            Shape::List { items, .. } => {
                let first = dash_before(text, items.first()?.span.start)?;
                let starts = items.iter().map(|item| dash_after(text, item.span.end));
                let spans = [Some(first)].into_iter().chain(starts).zip(items);
                (false, spans.map(|(start, item)| Some(start?..item.span.end)).collect::<Option<_>>()?)
            }
            _ => return None,
        };
        Some(Self { text, node, is_flow, spans })
    }

    /// In a block, a comment on the member's own lines goes with it, and those above it stay.
    pub fn remove(&self, index: usize) -> Option<Splice> {
        let (text, span) = (self.text, self.spans.get(index)?);
        let (previous, next) = (index.checked_sub(1).map(|at| &self.spans[at]), self.spans.get(index + 1));
        let (start, end) = (line_start(text, span.start), line_end(text, span.end));
        let range = match (previous, next) {
            (None, None) if !self.is_flow => return None,
            _ if !self.is_flow && text[start..span.start].trim().is_empty() => match text[end..].find('\n') {
                Some(length) => start..end + length + 1,
                None => text[..start].trim_end_matches(['\r', '\n']).len()..end,
            },
            (_, Some(next)) => span.start..next.start,
            (Some(previous), None) => previous.end..span.end,
            (None, None) => self.node.span.start + 1..self.node.span.end - 1,
        };
        Some((range, String::new()))
    }

    /// Puts an entry, or with no key an item, before the member at `index`.
    pub fn insert(&self, index: usize, key: Option<&str>, value: &Value) -> Option<Splice> {
        let (text, previous) = (self.text, index.checked_sub(1).and_then(|at| self.spans.get(at)));
        let neighbour = previous.or(self.spans.first());
        let model = neighbour.map_or("", |span| text[span.clone()].trim_start_matches("- ").trim_start());
        let model = if key.is_some() && !model.starts_with('"') { "" } else { model };
        if self.is_flow {
            let key = key.map(|key| format!("{}: ", scalar(model, key, true))).unwrap_or_default();
            let member = key + &inline(model, value, true);
            return Some(match (previous, neighbour) {
                (Some(previous), _) => (previous.end..previous.end, format!(", {member}")),
                (None, Some(first)) => (first.start..first.start, format!("{member}, ")),
                (None, None) => (self.node.span.start + 1..self.node.span.start + 1, member),
            });
        }
        let member = match (key, value) {
            (None, Value::String(item)) => format!("- {}", scalar(model, item, false)),
            (None, _) => super::write(&json!([value])).ok()?,
            (Some(key), _) => super::write(&json!({key: value})).ok()?,
        };
        let joint = format!("{}{}", line_ending(text), " ".repeat(column(text, neighbour?.start)));
        let member = member.lines().collect::<Vec<_>>().join(&joint);
        Some(match previous.map(|previous| line_end(text, previous.end)) {
            Some(end) => (end..end, joint + &member),
            None => (neighbour?.start..neighbour?.start, member + &joint),
        })
    }
}

/// `key` is the node's, where it is a value in a block mapping.
pub fn replace(text: &str, node: &Node, key: Option<&Node>, value: &Value) -> Option<Splice> {
    let (span, newline) = (node.span.clone(), line_ending(text));
    let indented = |lines: &str, indent: usize| {
        let line = |line: &str| if line.is_empty() { String::new() } else { format!("{}{line}", " ".repeat(indent)) };
        lines.lines().map(line).collect::<Vec<_>>().join(newline)
    };
    let is_block = match &node.shape {
        Shape::Scalar { style: ScalarStyle::Literal, text: old } if value.is_string() => {
            let new = value.as_str()?;
            let is_framed_alike = !old.starts_with(char::is_whitespace) && old.ends_with('\n') == new.ends_with('\n');
            if is_framed_alike && !old.is_empty() {
                return Some((span.clone(), indented(new, column(text, span.start)).trim().into()));
            }
            true
        }
        Shape::Scalar { style, .. } => matches!(style, ScalarStyle::Literal | ScalarStyle::Folded),
        Shape::Map { is_flow, .. } | Shape::List { is_flow, .. } => !is_flow,
        Shape::Alias(_) => false,
    };
    let has_members =
        value.as_object().is_some_and(|map| !map.is_empty()) || value.as_array().is_some_and(|list| !list.is_empty());
    let after_colon = |key: &Node| Some(key.span.end + text[key.span.end..].find(':')? + 1);
    Some(match key {
        Some(key) if has_members => {
            let block = indented(&super::write(value).ok()?, column(text, key.span.start) + 2);
            let (start, end) = (after_colon(key)?, line_end(text, span.end.max(after_colon(key)?)));
            (start..end, format!("{}{newline}{block}", &text[span.end.max(start)..end]))
        }
        Some(key) if is_block || span.is_empty() => {
            let start = after_colon(key)?;
            (start..span.end.max(start), format!(" {}", inline("", value, false)))
        }
        None if is_block && node.text().is_some() => {
            (text[..span.start].rfind(['|', '>'])?..span.end, inline("", value, false))
        }
        _ => (span.clone(), inline(&text[span], value, key.is_none())),
    })
}

/// On one line.
pub fn inline(model: &str, value: &Value, in_flow: bool) -> String {
    match value {
        Value::String(text) => scalar(model, text, in_flow),
        _ if model.starts_with('"') || model.starts_with("{\"") => value.to_string(),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(|item| inline("", item, true)).collect::<Vec<_>>().join(", "))
        }
        Value::Object(map) => {
            let entries =
                map.iter().map(|(key, value)| format!("{}: {}", scalar("", key, true), inline("", value, true)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
        _ => value.to_string(),
    }
}

/// Writes a string in the quoting style of `model`, where that style can hold it.
fn scalar(model: &str, value: &str, in_flow: bool) -> String {
    // YAML 1.1 reads these as booleans and nulls.
    const RESERVED: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let is_word = value.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=".contains(c) || (c == ',' && !in_flow));
    let is_plain = is_word
        && !RESERVED.contains(&value.to_lowercase().as_str())
        && (value.starts_with(|c: char| c.is_alphabetic() || c == '/') || (value.starts_with("--") && value.len() > 3));
    match model.chars().next() {
        Some('\'') if !value.contains(['\'', '\n']) => format!("'{value}'"),
        _ if is_plain && !model.starts_with('"') => value.into(),
        _ => Value::from(value).to_string(),
    }
}
