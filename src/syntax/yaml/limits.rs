//! What a few bytes of YAML can be made to cost, refused before the real parser pays it.

use std::collections::BTreeMap;

use granit_parser::{Event, Parser};

use crate::syntax::SyntaxError;

const DEEPEST: usize = 100;
/// What aliases may add, in bytes. A node counts as what it takes in memory.
const MOST_ALIASED: usize = 64 << 20;
const NODE_BYTES: usize = 64;
/// A shorter text with no alias can cost nothing.
const HARMLESS_BYTES: usize = 4096;

/// Other errors are the real parser's to report.
pub fn check(text: &str) -> Result<(), SyntaxError> {
    if text.len() < HARMLESS_BYTES && !text.contains('&') {
        return Ok(());
    }
    let too_deep =
        |line| SyntaxError { line: Some(line), cause: format!("it is nested more than {DEEPEST} levels deep") };
    let (mut open, mut anchors, mut total, mut aliased) = (Vec::new(), BTreeMap::new(), 0usize, 0usize);
    for event in Parser::new_from_str(text) {
        let (event, span) = match event {
            Ok(found) => found,
            Err(error) if error.to_string().contains("recursion") => return Err(too_deep(error.marker().line())),
            Err(_) => break,
        };
        match event {
            Event::MappingStart(_, anchor, _) | Event::SequenceStart(_, anchor, _) => {
                open.push((anchor, total));
                total += NODE_BYTES;
            }
            Event::MappingEnd | Event::SequenceEnd => {
                anchors.extend(open.pop().map(|(anchor, start)| (anchor, total - start)))
            }
            Event::Scalar(value, _, anchor, _) => {
                anchors.insert(anchor, NODE_BYTES + value.len());
                total += NODE_BYTES + value.len();
            }
            Event::Alias(anchor) => {
                let size = anchors.get(&anchor).copied().unwrap_or_default();
                (total, aliased) = (total + size, aliased + size);
            }
            _ => {}
        }
        if open.len() > DEEPEST {
            return Err(too_deep(span.start.line()));
        } else if aliased > MOST_ALIASED {
            let cause = format!("its aliases expand to more than {} MiB", MOST_ALIASED >> 20);
            return Err(SyntaxError { line: Some(span.start.line()), cause });
        }
    }
    Ok(())
}
