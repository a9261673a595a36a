//! A file of several documents, which may be a template.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::syntax::redact::pattern;
use crate::syntax::{SyntaxError, text};

const STAND_IN: &str = "ccmctlplaceholder";

/// Jinja and Go statements on lines of their own; then expressions of Jinja, Go, envsubst, Terraform and the shell.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?m)(?<statement>\{%.*%\}|%\{.*\}|\{\{-? *(?:if|else|end|range|with|/\*).*\}\})[ \t]*\r?$",
        r"|\{\{.*?\}\}|\$\{(?:[^{}\n]|\{[^{}\n]*\})*\}|\$\((?:[^()\n]|\([^()\n]*\))*\)",
    ))
});

/// Whether a value that `rewrite` handed out is, in part, a placeholder.
pub fn is_templated(value: &str) -> bool {
    value.contains(STAND_IN)
}

/// Has `edit` change the documents, and writes that back with the fewest changes.
///
/// Placeholders are plain words meanwhile. A document that `edit` adds must follow the one that it is a copy of,
/// and have another `metadata`.
pub fn rewrite(
    file: &str,
    edit: impl FnOnce(&mut Vec<Value>) -> Result<(), SyntaxError>,
) -> Result<String, SyntaxError> {
    let mut placeholders = Vec::new();
    // An embedded file's were replaced with those of the file around it.
    let plain = if is_templated(file) { file.into() } else { hide(file, &mut placeholders) };
    let parts = split(&plain)?;
    let mut documents: Vec<_> = parts.iter().filter_map(|(_, document)| document.clone()).collect();
    edit(&mut documents)?;

    let is_same = |a: &Value, b: &Value| a["kind"] == b["kind"] && a["metadata"]["name"] == b["metadata"]["name"];
    let (mut edited, mut result) = (documents.iter().peekable(), String::new());
    for (index, (part, old)) in parts.iter().enumerate() {
        let Some(new) = old.as_ref().and_then(|_| edited.next()) else {
            result += part;
            continue;
        };
        result += &super::reconcile(part, new)?;
        let next = parts[index + 1..].iter().find_map(|(_, document)| document.as_ref());
        while let Some(copy) = edited.next_if(|new| !next.is_some_and(|next| is_same(new, next))) {
            let newline = text::line_ending(file);
            result += if result.ends_with('\n') { "" } else { newline };
            result += &if part.starts_with("---") { String::new() } else { format!("---{newline}") };
            result += &super::reconcile(part, copy)?;
        }
    }
    Ok(placeholders.iter().fold(result, |text, (stand_in, placeholder)| text.replace(stand_in, placeholder)))
}

/// The same placeholder always gets the same word, so that objects still refer to each other by name.
fn hide(file: &str, placeholders: &mut Vec<(String, String)>) -> String {
    let hidden = PLACEHOLDER.replace_all(file, |found: &Captures| {
        let span = found.get(0).map_or(0..0, |whole| whole.range());
        let lead = file[..span.start].rsplit('\n').next().unwrap_or_default();
        let (placeholder, ending) = found[0].split_at(found[0].trim_end().len());
        let stand_in = if found.name("statement").is_some() && lead.trim().is_empty() {
            // A comment, as deep as the line that follows, so that it ends no block scalar.
            let padding = " ".repeat(next_indent(&file[span.end..]).saturating_sub(lead.len()));
            format!("{padding}#{STAND_IN}{}x", placeholders.len())
        } else {
            let known = placeholders.iter().position(|(word, known)| known == placeholder && !word.contains('#'));
            format!("{STAND_IN}{}x", known.unwrap_or(placeholders.len()))
        };
        if !placeholders.iter().any(|(known, _)| *known == stand_in) {
            placeholders.push((stand_in.clone(), placeholder.into()));
        }
        stand_in + ending
    });
    hidden.into_owned()
}

fn next_indent(rest: &str) -> usize {
    let is_statement = |line: &str| PLACEHOLDER.captures(line).is_some_and(|found| found.name("statement").is_some());
    let next = rest.lines().find(|line| !line.trim().is_empty() && !is_statement(line)).unwrap_or_default();
    next.len() - next.trim_start().len()
}

/// Each part starts with its `---`, if it has one.
fn split(file: &str) -> Result<Vec<(&str, Option<Value>)>, SyntaxError> {
    static START: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^---(?:\s|$)"));
    let mut starts: Vec<_> =
        [0].into_iter().chain(START.find_iter(file).map(|found| found.start())).chain([file.len()]).collect();
    starts.dedup();
    let part = |range: &[usize]| {
        let (part, lines_before) = (&file[range[0]..range[1]], text::line_of(file, range[0]) - 1);
        let documents = super::documents(part)
            .map_err(|error| SyntaxError { line: error.line.map(|line| line + lines_before), ..error })?;
        match documents.len() {
            0 | 1 => Ok((part, documents.into_iter().next())),
            _ => Err(SyntaxError::at(file, range[0], "its documents are not separated by ---")),
        }
    };
    starts.windows(2).map(part).collect()
}
