//! A file of several documents, which may be a template.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use similar::TextDiff;

use crate::syntax::redact::pattern;
use crate::syntax::template::{self, Hidden};
use crate::syntax::{SyntaxError, text};

/// Has `edit` change the documents, and writes that back with the fewest changes.
///
/// Placeholders are plain words meanwhile. A document that `edit` adds must follow the one that it is a copy of,
/// and have another `metadata`.
pub fn rewrite(
    file: &str,
    edit: impl FnOnce(&mut Vec<Value>) -> Result<(), SyntaxError>,
) -> Result<String, SyntaxError> {
    let hidden = template::hide(file);
    let parts = parsed(&hidden.text)?;
    let mut documents: Vec<_> = parts.iter().filter_map(|(_, document)| document.clone()).collect();
    edit(&mut documents)?;

    let is_same = |a: &Value, b: &Value| a["kind"] == b["kind"] && a["metadata"]["name"] == b["metadata"]["name"];
    let (mut edited, mut result) = (documents.iter().peekable(), String::new());
    for (index, (part, old)) in parts.iter().enumerate() {
        let Some(new) = old.as_ref().and_then(|_| edited.next()) else {
            result += part;
            continue;
        };
        result += &edited_part(part, new, &hidden)?;
        let next = parts[index + 1..].iter().find_map(|(_, document)| document.as_ref());
        while let Some(copy) = edited.next_if(|new| !next.is_some_and(|next| is_same(new, next))) {
            let name = hidden.reveal(copy["metadata"]["name"].as_str().unwrap_or_default());
            if template::has_control(part) || name.contains(['|', '"', '(']) {
                return Err(SyntaxError::new(
                    "a document needs a copy, and has a template's statements or a computed name",
                ));
            }
            let newline = text::line_ending(file);
            result += if result.ends_with('\n') { "" } else { newline };
            result += &if part.starts_with("---") { String::new() } else { format!("---{newline}") };
            result += &super::reconcile(part, copy)?;
        }
    }
    hidden.restore(&result)
}

/// A key must stay if a statement below it may fill it, however empty it looks here.
fn edited_part(part: &str, wanted: &Value, hidden: &Hidden) -> Result<String, SyntaxError> {
    static CLOSES: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\W*(?:end|else|elif)"));
    let edited = super::reconcile(part, wanted)?;
    if edited == part || !template::has_statement(part) {
        return Ok(edited);
    }
    let (lines, indent) = (Vec::from_iter(part.lines()), |line: &str| line.len() - line.trim_start().len());
    let may_be_filled = |at: usize| {
        let is_inside =
            |line: &&&str| template::is_statement(line) || line.trim().is_empty() || indent(line) > indent(lines[at]);
        let mut statements = lines[at + 1..].iter().take_while(is_inside).filter(|line| template::is_statement(line));
        lines[at].trim_end().ends_with(':') && statements.any(|line| !CLOSES.is_match(&hidden.reveal(line)))
    };
    let diff = TextDiff::from_lines(part, &edited);
    let mut removed =
        diff.iter_all_changes().filter(|change| change.new_index().is_none()).filter_map(|change| change.old_index());
    match removed.any(may_be_filled) {
        true => Err(SyntaxError::new("the edit would remove a key that a statement of the template may fill")),
        false => Ok(edited.clone()),
    }
}

/// The text of each document, from its `---` if it has one, with the number of lines before it.
pub fn split(file: &str) -> Vec<(usize, &str)> {
    static START: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^---(?:\s|$)"));
    let mut starts: Vec<_> =
        [0].into_iter().chain(START.find_iter(file).map(|found| found.start())).chain([file.len()]).collect();
    starts.dedup();
    let parts = starts.windows(2).map(|ends| &file[ends[0]..ends[1]]);
    parts.scan(0, |lines, part| Some((std::mem::replace(lines, *lines + part.matches('\n').count()), part))).collect()
}

fn parsed(file: &str) -> Result<Vec<(&str, Option<Value>)>, SyntaxError> {
    let part = |(lines_before, part)| {
        super::optional_document(part, Some(1)).map(|found| (part, found)).map_err(|error| error.below(lines_before))
    };
    split(file).into_iter().map(part).collect()
}
