use std::iter::Peekable;
use std::str::CharIndices;

use super::{Assignment, Spanned};

type Chars<'a> = Peekable<CharIndices<'a>>;

/// Every assignment, in order. There is no `$` expansion, and `export A=b` sets a name that nothing can use.
pub fn assignments(file: &str) -> Vec<Assignment> {
    let mut chars = file.char_indices().peekable();
    let mut assignments = Vec::new();
    loop {
        while chars.next_if(|(_, c)| c.is_ascii_whitespace()).is_some() {}
        match chars.peek() {
            None => return assignments,
            Some((_, '#' | ';')) => while chars.next_if(|(_, c)| !is_line_end(*c)).is_some() {},
            Some(&(start, _)) => {
                while chars.next_if(|(_, c)| *c != '=' && !is_line_end(*c)).is_some() {}
                if let Some((equals, _)) = chars.next_if(|(_, c)| *c == '=') {
                    let value = value(&mut chars, equals + 1);
                    assignments.push(Assignment {
                        name: file[start..equals].trim_end().into(),
                        value,
                        holds_spaces: true,
                    });
                }
            }
        }
    }
}

fn is_line_end(c: char) -> bool {
    c == '\n' || c == '\r'
}

/// Quoted parts are glued together without the blanks between them. After the first unquoted character,
/// quotes are ordinary characters.
fn value(chars: &mut Chars, start: usize) -> Spanned {
    let mut value = Spanned::at(start);
    loop {
        while chars.next_if(|(_, c)| matches!(c, ' ' | '\t')).is_some() {}
        let Some((opened, quote)) = chars.next_if(|(_, c)| matches!(c, '"' | '\'')) else { break };
        if value.text.is_empty() {
            value.start = opened + 1;
        }
        while let Some((at, c)) = chars.next().filter(|(_, c)| *c != quote) {
            let escaped = chars.next_if(|(_, next)| c == '\\' && quote == '"' && "\"\\`$\n".contains(*next));
            match escaped {
                Some((_, '\n')) => {}
                Some((next, escaped)) => value.push(escaped, at..next + 1),
                None => value.push(c, at..at + c.len_utf8()),
            }
        }
    }
    let mut kept = value.text.len();
    while let Some((at, c)) = chars.next_if(|(_, c)| !is_line_end(*c)) {
        match chars.next_if(|_| c == '\\') {
            Some((_, escaped)) if is_line_end(escaped) => {}
            Some((next, escaped)) => value.push(escaped, at..next + escaped.len_utf8()),
            None => value.push(c, at..at + c.len_utf8()),
        }
        if !matches!(c, ' ' | '\t') {
            kept = value.text.len();
        }
    }
    value.slice(0..kept)
}
