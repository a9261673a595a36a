use std::iter::Peekable;
use std::ops::Range;
use std::str::CharIndices;
use std::sync::LazyLock;

use regex::Regex;

use super::{Document, Entry, Header, SyntaxError};
use crate::syntax::redact::pattern;

/// Go's letters and digits. Rust's `is_alphanumeric` also takes such characters as ² and Ⅷ.
static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\p{L}[\p{L}\p{Nd}-]*"));

pub fn parse(text: &str) -> Result<Document, SyntaxError> {
    if let Some(at) = text.find('\0') {
        return Err(SyntaxError::at(text, at, "a NUL character is not allowed"));
    }
    let document = Document { text: text.into(), ..Document::default() };
    Parser { text, chars: text.char_indices().peekable(), line: 1, document }.document()
}

struct Parser<'a> {
    text: &'a str,
    chars: Peekable<CharIndices<'a>>,
    line: usize,
    document: Document,
}

impl Parser<'_> {
    fn document(mut self) -> Result<Document, SyntaxError> {
        loop {
            self.skip_blanks();
            match self.peek() {
                None => return Ok(self.document),
                Some('[') => self.header()?,
                Some(c) if c.is_alphabetic() => self.entry()?,
                Some('\n' | '#' | ';') => drop(self.rest_of_line()?),
                Some(_) => return Err(self.error("expected a [section], a key or a comment")),
            }
            self.take('\n');
        }
    }

    fn header(&mut self) -> Result<(), SyntaxError> {
        let start = self.offset();
        self.take('[');
        self.skip_blanks();
        let section = self.name()?;
        self.skip_blanks();
        let subsection = self.take('"').then(|| self.quoted(false)).transpose()?;
        if subsection.as_deref() == Some("") {
            return Err(self.error("a subsection's name may not be empty"));
        }
        self.skip_blanks();
        if !self.take(']') {
            return Err(self.error("expected ], or a subsection's name in double quotes"));
        }
        let span = start..self.rest_of_line()?;
        self.document.headers.push(Header { section, subsection, span });
        Ok(())
    }

    fn entry(&mut self) -> Result<(), SyntaxError> {
        let (start, line) = (self.offset(), self.line);
        let Some(Header { section, subsection, .. }) = self.document.headers.last().cloned() else {
            return Err(self.error("a key comes before the first [section]"));
        };
        let key = self.name()?;
        let mut value_span = self.offset()..self.offset();
        self.skip_blanks();
        let mut value = None;
        if self.take('=') {
            self.skip_blanks();
            let (text, span) = self.value()?;
            (value, value_span) = (Some(text), span);
        } else if !matches!(self.peek(), None | Some('\n' | '#' | ';')) {
            return Err(self.error("expected = after the key"));
        }
        let is_glued =
            value.is_some() && self.offset() == value_span.end && !self.text[..value_span.end].ends_with('"');
        let cut_by_comment = is_glued && matches!(self.peek(), Some('#' | ';'));
        let span = start..self.rest_of_line()?;
        self.document.entries.push(Entry { section, subsection, key, value, line, cut_by_comment, value_span, span });
        Ok(())
    }

    fn name(&mut self) -> Result<String, SyntaxError> {
        let start = self.offset();
        let name = NAME.find(&self.text[start..]).ok_or_else(|| self.error("a name must start with a letter"))?;
        while self.chars.next_if(|(at, _)| *at < start + name.end()).is_some() {}
        match self.peek() {
            Some('_' | '.') => Err(self.error("a name may hold only letters, digits and -")),
            _ => Ok(name.as_str().into()),
        }
    }

    fn value(&mut self) -> Result<(String, Range<usize>), SyntaxError> {
        let start = self.offset();
        let (mut value, mut kept, mut end) = (String::new(), 0, start);
        while let Some((_, c)) = self.chars.next_if(|(_, c)| !matches!(c, '\n' | '#' | ';')) {
            match c {
                '\r' => continue,
                ' ' | '\t' => {
                    value.push(c);
                    continue;
                }
                '"' => value.push_str(&self.quoted(true)?),
                '\\' => {
                    self.take('\r');
                    if self.take('"') {
                        value.push('"');
                    } else if !self.take('\n') {
                        return Err(self.error("a backslash must be inside double quotes, and doubled"));
                    }
                }
                _ => value.push(c),
            }
            (kept, end) = (value.len(), self.offset());
        }
        value.truncate(kept);
        Ok((value, start..end))
    }

    /// Reads up to the closing quote.
    fn quoted(&mut self, is_value: bool) -> Result<String, SyntaxError> {
        let mut value = String::new();
        loop {
            match self.chars.next().map(|(_, c)| c) {
                None | Some('\n') => return Err(self.error("a double quote is not closed")),
                Some('"') => return Ok(value),
                Some('\r') if is_value => {}
                Some('\\') => value.push(match self.chars.next().map(|(_, c)| c) {
                    Some(c @ ('\\' | '"')) => c,
                    Some('n') if is_value => '\n',
                    Some('t') if is_value => '\t',
                    _ => return Err(self.error("unknown escape in double quotes; double the backslash")),
                }),
                Some(c) => value.push(c),
            }
        }
    }

    /// Passes blanks and a comment, and returns where the line's text ends.
    fn rest_of_line(&mut self) -> Result<usize, SyntaxError> {
        self.skip_blanks();
        let comment = (self.take('#') || self.take(';')).then(|| self.offset());
        while comment.is_some() && self.chars.next_if(|(_, c)| *c != '\n').is_some() {}
        if !matches!(self.peek(), None | Some('\n')) {
            return Err(self.error("only a comment may follow a [section]"));
        }
        let end = self.offset();
        let end = end - usize::from(self.text[..end].ends_with('\r'));
        self.document.comments.extend(comment.map(|start| start..end.max(start)));
        Ok(end)
    }

    fn skip_blanks(&mut self) {
        while self.chars.next_if(|(_, c)| matches!(c, ' ' | '\t' | '\r')).is_some() {}
    }

    fn take(&mut self, wanted: char) -> bool {
        let taken = self.chars.next_if(|(_, c)| *c == wanted).is_some();
        self.line += usize::from(taken && wanted == '\n');
        taken
    }

    fn peek(&mut self) -> Option<char> {
        self.chars.peek().map(|(_, c)| *c)
    }

    fn offset(&mut self) -> usize {
        self.chars.peek().map_or(self.text.len(), |(at, _)| *at)
    }

    fn error(&self, cause: &str) -> SyntaxError {
        SyntaxError { line: Some(self.line), cause: cause.into() }
    }
}
