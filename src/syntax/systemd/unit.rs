use std::ops::Range;

use super::{Assignment, Spanned};

pub struct Directive {
    pub key: String,
    pub value: Spanned,
}

/// The lines of the `[Service]` sections.
pub fn directives(file: &str) -> Vec<Directive> {
    let mut in_service = false;
    let mut directives = Vec::new();
    for line in logical_lines(file).iter().map(Spanned::trimmed) {
        if line.text.starts_with('[') {
            in_service = line.text == "[Service]";
        } else if in_service && let Some((key, _)) = line.text.split_once('=') {
            let mut value = line.slice(key.len() + 1..line.text.len()).trimmed();
            value.is_directive = true;
            directives.push(Directive { key: key.trim().into(), value });
        }
    }
    directives
}

/// Every `Environment=` assignment, also those that a later empty one cancels.
pub fn assignments(file: &str) -> Vec<Assignment> {
    directives(file).iter().filter(|line| line.key == "Environment").flat_map(Directive::assignments).collect()
}

/// The ends of `Environment=` lines, from the word on at which systemd gives up.
pub fn malformed_parts(file: &str) -> Vec<Range<usize>> {
    let part = |line: Directive| {
        let words = line.value.words();
        Some(words.iter().find(|word| word.is_malformed)?.raw.start..words.last()?.raw.end)
    };
    directives(file).into_iter().filter(|line| line.key == "Environment").filter_map(part).collect()
}

impl Directive {
    pub(super) fn assignments(&self) -> Vec<Assignment> {
        let assignment = |word: super::spanned::Word| {
            let (name, _) = word.value.text.split_once('=')?;
            let value = word.value.slice(name.len() + 1..word.value.text.len());
            Some(Assignment { name: name.into(), value, holds_spaces: word.quoted })
        };
        // systemd gives the rest of the line up.
        self.value.words().into_iter().take_while(|word| !word.is_malformed).filter_map(assignment).collect()
    }
}

/// A final backslash joins lines with a space. Comment lines are skipped, even between joined lines.
fn logical_lines(file: &str) -> Vec<Spanned> {
    let (mut lines, mut current, mut offset) = (Vec::new(), Spanned::default(), 0);
    for whole in file.split_inclusive('\n') {
        let line = whole.trim_start_matches('\u{feff}');
        let start = offset + whole.len() - line.len();
        offset += whole.len();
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
