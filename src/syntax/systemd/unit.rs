use std::ops::Range;

use super::spanned::Word;
use super::{Assignment, Spanned};
use crate::syntax::text;

pub struct Directive {
    pub key: String,
    pub value: Spanned,
}

/// The lines of the `[Service]` sections.
pub fn directives(file: &str) -> Vec<Directive> {
    let directive = |(line, in_service): (Spanned, bool)| {
        let (key, _) = line.text.split_once('=').filter(|_| in_service)?;
        Some(Directive { key: key.trim().into(), value: value_of(&line, key) })
    };
    lines(file).into_iter().filter_map(directive).collect()
}

/// Every line but comments and section headers, and whether it is in a `[Service]` section.
pub fn lines(file: &str) -> Vec<(Spanned, bool)> {
    let (mut lines, mut in_service) = (Vec::new(), false);
    for line in logical_lines(file).iter().map(Spanned::trimmed).filter(|line| !line.text.is_empty()) {
        match line.text.starts_with('[') {
            true => in_service = line.text == "[Service]",
            false => lines.push((line, in_service)),
        }
    }
    lines
}

/// `key` is all that the line has before its `=`.
pub fn value_of(line: &Spanned, key: &str) -> Spanned {
    let mut value = line.slice(key.len() + 1..line.text.len()).trimmed();
    value.is_directive = true;
    value
}

/// Each from its `#` or `;`.
pub fn comments(file: &str) -> Vec<Range<usize>> {
    let mut comments = Vec::new();
    for (start, line) in text::lines_at(file) {
        let end = start + line.len();
        let content = line.trim_start_matches('\u{feff}').trim_start();
        comments.extend(content.starts_with(['#', ';']).then(|| end - content.len()..end));
    }
    comments
}

/// Every `Environment=` assignment, also those that a later empty one cancels.
pub fn assignments(file: &str) -> Vec<Assignment> {
    directives(file).iter().filter(|line| line.key == "Environment").flat_map(Directive::assignments).collect()
}

pub fn assignment(word: &Word) -> Option<Assignment> {
    let (name, _) = word.value.text.split_once('=')?;
    let value = word.value.slice(name.len() + 1..word.value.text.len());
    Some(Assignment { name: name.into(), value, written: word.raw.clone(), holds_spaces: word.quoted })
}

impl Directive {
    pub(super) fn assignments(&self) -> Vec<Assignment> {
        // systemd gives the rest of the line up.
        self.value.words().iter().take_while(|word| !word.is_malformed).filter_map(assignment).collect()
    }
}

/// A final backslash joins lines with a space. Comment lines are skipped, even between joined lines.
fn logical_lines(file: &str) -> Vec<Spanned> {
    let (mut lines, mut current) = (Vec::new(), Spanned::default());
    for (offset, whole) in text::lines_at(file) {
        let line = whole.trim_start_matches('\u{feff}');
        let start = offset + whole.len() - line.len();
        let line = line.trim_end_matches(['\n', '\r']);
        if line.trim_start().starts_with(['#', ';']) {
            continue;
        }
        let continues = (line.len() - line.trim_end_matches('\\').len()) % 2 == 1;
        for (at, c) in line.char_indices() {
            let is_joint = continues && at + 1 == line.len();
            current.push(if is_joint { ' ' } else { c }, start + at..start + at + c.len_utf8());
        }
        if !continues {
            lines.push(std::mem::take(&mut current));
        }
    }
    lines.push(current);
    lines
}
