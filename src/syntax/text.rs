//! Bytes to text, and edits of text by position.

use std::ops::Range;

use super::SyntaxError;

/// UTF-8, or what a byte order mark says. The error tells of bytes that the text has lost.
pub fn decode_lossy(bytes: &[u8]) -> (String, Option<SyntaxError>) {
    let (text, encoding, has_errors) = encoding_rs::UTF_8.decode(bytes);
    let cause = format!("it is not valid {}", encoding.name());
    let error = has_errors.then(|| SyntaxError::at(&text, text.find('\u{fffd}').unwrap_or_default(), cause));
    (text.into_owned(), error)
}

pub fn decode(bytes: &[u8]) -> Result<String, SyntaxError> {
    let (text, error) = decode_lossy(bytes);
    error.map_or(Ok(text), Err)
}

/// The encoding that a byte order mark names.
pub fn byte_order_mark(bytes: &[u8]) -> Option<&'static str> {
    encoding_rs::Encoding::for_bom(bytes).map(|(encoding, _)| encoding.name())
}

/// A space from a web page or a word processor. It looks like any other, and parts no words.
pub fn is_odd_space(c: char) -> bool {
    !c.is_ascii() && (c.is_whitespace() || c == '\u{200b}')
}

/// The first of them on a line that has `mark` and is no comment, with where that line starts.
pub fn find_odd_space(text: &str, mark: &str) -> Option<(usize, char)> {
    // To look at each line of a large snapshot took longer than to parse it.
    if text.is_ascii() {
        return None;
    }
    let mut lines = lines_at(text).filter(|(_, line)| line.contains(mark) && !line.trim_start().starts_with('#'));
    lines.find_map(|(start, line)| Some((start, line.chars().find(|c| is_odd_space(*c))?)))
}

/// Old Macs end a line with a carriage return alone. Every offset stays.
pub fn with_line_feeds(text: &str) -> String {
    let lone = text.match_indices('\r').filter(|(at, _)| !text[at + 1..].starts_with('\n'));
    splice(text, lone.map(|(at, _)| (at..at + 1, "\n".into())).collect())
}

/// Where each line of a text starts.
pub struct Lines(Vec<usize>);

impl Lines {
    pub fn of(text: &str) -> Self {
        Self([0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect())
    }

    /// Counted from 0.
    pub fn index_at(&self, offset: usize) -> usize {
        self.0.partition_point(|start| *start <= offset) - 1
    }
}

/// Each line with its line break, and where it starts.
pub fn lines_at(text: &str) -> impl Iterator<Item = (usize, &str)> + Clone {
    text.split_inclusive('\n').scan(0, |at, line| Some((std::mem::replace(at, *at + line.len()), line)))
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
        ] {
            assert_eq!(decode(&bytes), Ok(text.into()));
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
