//! Bytes to text, and edits of text by position.

use std::ops::Range;

use super::SyntaxError;

/// Decodes a file as editors and shells save it: UTF-8 or UTF-16, with or without a byte order mark.
pub fn decode(bytes: &[u8]) -> Result<String, SyntaxError> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = bytes.as_chunks::<2>();
        let text = String::from_utf16(&pairs.iter().copied().map(unit).collect::<Vec<_>>());
        text.ok().filter(|_| odd.is_empty()).ok_or_else(|| SyntaxError::new("it is not valid UTF-16"))
    };
    let utf8 = |bytes: &[u8]| {
        str::from_utf8(bytes).map(String::from).map_err(|error| SyntaxError {
            line: Some(1 + bytes[..error.valid_up_to()].iter().filter(|byte| **byte == b'\n').count()),
            cause: "it is not valid UTF-8".into(),
        })
    };
    match bytes {
        [0xEF, 0xBB, 0xBF, rest @ ..] => utf8(rest),
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [1..=255, 0, 1..=255, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0, 1..=255, 0, 1..=255, ..] => utf16(bytes, u16::from_be_bytes),
        _ => utf8(bytes),
    }
}

/// The text in the encoding of `model`, which is what `decode` was given.
pub fn encode_like(model: &[u8], text: &str) -> Vec<u8> {
    let utf16 = |mark: &str, bytes: fn(u16) -> [u8; 2]| {
        mark.encode_utf16().chain(text.encode_utf16()).flat_map(bytes).collect()
    };
    match model {
        [0xEF, 0xBB, 0xBF, ..] => format!("\u{feff}{text}").into(),
        [0xFF, 0xFE, ..] => utf16("\u{feff}", u16::to_le_bytes),
        [0xFE, 0xFF, ..] => utf16("\u{feff}", u16::to_be_bytes),
        [1..=255, 0, 1..=255, 0, ..] => utf16("", u16::to_le_bytes),
        [0, 1..=255, 0, 1..=255, ..] => utf16("", u16::to_be_bytes),
        _ => text.into(),
    }
}

pub fn line_of(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}

pub fn line_ending(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

/// Replaces ranges that do not overlap. Insertions at one place keep their order.
pub fn splice(text: &str, mut replacements: Vec<(Range<usize>, String)>) -> String {
    replacements.sort_by_key(|(range, _)| (range.start, range.end));
    let mut result = String::with_capacity(text.len());
    let mut copied = 0;
    for (range, new) in replacements {
        result.push_str(&text[copied..range.start.max(copied)]);
        result.push_str(&new);
        copied = range.end.max(copied);
    }
    result + &text[copied..]
}

/// How a file was saved, unless that is plain UTF-8. `start` is its first bytes.
pub fn odd_encoding(start: &[u8]) -> Option<&'static str> {
    match start {
        [0xEF, 0xBB, 0xBF, ..] => Some("starts with a byte order mark"),
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [_, 0, ..] | [0, ..] => Some("is saved as UTF-16"),
        _ => None,
    }
}

/// The lines, counted from 1, that have a name outside a comment. Letter case, `-` and `_` make no difference.
pub fn lines_with(text: &str, name: &str) -> Vec<usize> {
    const JOINERS: [char; 2] = ['-', '_'];
    fn words(text: &str) -> impl Iterator<Item = &str> + Clone {
        let pieces = text.split(|c: char| !c.is_alphanumeric() && !JOINERS.contains(&c));
        pieces.filter(|piece| piece.contains(char::is_alphanumeric))
    }
    fn letters(word: &str) -> impl Iterator<Item = char> {
        word.chars().filter(|c| !JOINERS.contains(c)).map(|c| c.to_ascii_lowercase())
    }
    let wanted: Vec<_> = words(name).collect();
    let Some((first, rest)) = wanted.split_first() else { return Vec::new() };
    let is_same = |one: &str, other: &str| letters(one).eq(letters(other));
    let has_it = |line: &str| {
        let line = line.split(" #").next().filter(|line| !line.trim_start().starts_with(['#', ';']));
        let mut found = words(line.unwrap_or_default());
        while found.any(|word| is_same(word, first)) {
            let mut following = found.clone();
            if rest.iter().all(|next| following.next().is_some_and(|word| is_same(word, next))) {
                return true;
            }
        }
        false
    };
    text.lines().zip(1..).filter(|(line, _)| has_it(line)).map(|(_, number)| number).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        let text = "[Global]\nzone = é\n";
        let utf16 = |bom: &str, bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
            format!("{bom}{text}").encode_utf16().flat_map(bytes).collect()
        };
        assert_eq!(decode(text.as_bytes()), Ok(text.into()));
        for bytes in [
            format!("\u{feff}{text}").into_bytes(),
            utf16("\u{feff}", u16::to_le_bytes),
            utf16("\u{feff}", u16::to_be_bytes),
            utf16("", u16::to_le_bytes),
            utf16("", u16::to_be_bytes),
        ] {
            assert_eq!(decode(&bytes), Ok(text.into()));
            assert_eq!(encode_like(&bytes, text), bytes);
        }
    }

    #[test]
    fn a_name_is_found_whole_in_any_spelling_and_not_in_a_comment() {
        let text =
            "a --cloud-provider=x\n# cloud-provider\nCloudProvider: y\nb # cloud_provider\ncloud-provider-name\n";
        assert_eq!(lines_with(text, "cloud-provider"), [1, 3]);
        assert_eq!(lines_with("a.a.b/c\na.c\na - b c", "a.b/c"), [1, 3]);
        assert_eq!(lines_with(text, "--"), [0; 0]);
    }

    #[test]
    fn a_bad_byte_is_reported_by_line() {
        assert_eq!(decode(b"a\nb\xe9\n").unwrap_err().to_string(), "line 2: it is not valid UTF-8");
    }
}
