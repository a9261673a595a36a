use std::ops::Range;

/// Unescaped text that remembers where in the file each byte came from, so that it can be edited there.
#[derive(Clone, Debug, Default)]
pub struct Spanned {
    pub text: String,
    /// Where the text starts in the file, even when it is empty.
    pub start: usize,
    /// It is a directive's value, in which systemd reads C's escapes and `%%`.
    pub is_directive: bool,
    runs: Vec<Run>,
}

/// A part of the text: either one escaped character, or any number that stand in the file as they are.
#[derive(Clone, Debug)]
struct Run {
    text: Range<usize>,
    raw: Range<usize>,
}

impl Run {
    fn is_verbatim(&self) -> bool {
        self.text.len() == self.raw.len()
    }

    /// The part of it that is in this range of the text.
    fn clipped(&self, range: &Range<usize>) -> Self {
        let text = self.text.start.max(range.start)..self.text.end.min(range.end);
        let in_file = |at: usize| self.raw.start + at - self.text.start;
        let raw = if self.is_verbatim() { in_file(text.start)..in_file(text.end) } else { self.raw.clone() };
        Self { text, raw }
    }
}

pub struct Word {
    pub value: Spanned,
    /// Its place in the file, with its quotes.
    pub raw: Range<usize>,
    pub quoted: bool,
    /// It has an open quote, or a backslash that is no escape.
    pub is_malformed: bool,
}

impl Spanned {
    pub fn at(start: usize) -> Self {
        Self { start, ..Self::default() }
    }

    pub fn push(&mut self, c: char, origin: Range<usize>) {
        self.push_text(c.encode_utf8(&mut [0; 4]), origin);
    }

    /// Several characters must stand in the file as they are.
    pub fn push_text(&mut self, text: &str, origin: Range<usize>) {
        if self.text.is_empty() {
            self.start = origin.start;
        }
        let new = Run { text: self.text.len()..self.text.len() + text.len(), raw: origin };
        self.text.push_str(text);
        match self.runs.last_mut() {
            Some(last) if last.raw.end == new.raw.start && last.is_verbatim() && new.is_verbatim() => {
                (last.text.end, last.raw.end) = (new.text.end, new.raw.end);
            }
            _ => self.runs.push(new),
        }
    }

    fn runs_in(&self, range: Range<usize>) -> impl DoubleEndedIterator<Item = Run> {
        let first = self.runs.partition_point(|run| run.text.end <= range.start);
        let end = if range.is_empty() { first } else { self.runs.partition_point(|run| run.text.start < range.end) };
        self.runs[first..end].iter().map(move |run| run.clipped(&range))
    }

    /// Where a range of the text is in the file.
    pub fn raw(&self, range: Range<usize>) -> Range<usize> {
        let end = self.runs_in(0..range.end).next_back().map_or(self.start, |run| run.raw.end);
        self.runs_in(range).next().map_or(end, |run| run.raw.start)..end
    }

    pub fn whole(&self) -> Range<usize> {
        self.raw(0..self.text.len())
    }

    pub fn slice(&self, range: Range<usize>) -> Self {
        let moved = |run: Run| Run { text: run.text.start - range.start..run.text.end - range.start, ..run };
        Self {
            text: self.text[range.clone()].into(),
            start: self.raw(range.clone()).start,
            runs: self.runs_in(range.clone()).map(moved).collect(),
            is_directive: self.is_directive,
        }
    }

    pub fn trimmed(&self) -> Self {
        let end = self.text.trim_end().len();
        self.slice((self.text.len() - self.text.trim_start().len()).min(end)..end)
    }

    /// Only whitespace parts its words, so they can be found without reading each character.
    fn is_plain(&self) -> bool {
        !self.text.bytes().any(|byte| matches!(byte, b'"' | b'\'' | b'\\' | b'%'))
    }

    /// What each of its `words` says.
    pub fn texts(&self) -> Vec<String> {
        match self.is_plain() {
            true => self.text.split_ascii_whitespace().map(String::from).collect(),
            false => self.words().into_iter().map(|word| word.value.text).collect(),
        }
    }

    /// Where each of its `words` is in the file.
    pub fn places(&self) -> Vec<Range<usize>> {
        let place = |word: &str| {
            let start = word.as_ptr().addr() - self.text.as_ptr().addr();
            self.raw(start..start + word.len())
        };
        match self.is_plain() {
            true => self.text.split_ascii_whitespace().map(place).collect(),
            false => self.words().into_iter().map(|word| word.raw).collect(),
        }
    }

    /// Splits at whitespace, honouring and removing quotes and backslashes.
    pub fn words(&self) -> Vec<Word> {
        let mut words = Vec::new();
        let mut chars = self.text.char_indices().peekable();
        loop {
            while chars.next_if(|(_, c)| c.is_ascii_whitespace()).is_some() {}
            let Some(&(start, first)) = chars.peek() else { return words };
            let mut value = Self::at(self.raw(start..start + first.len_utf8()).start);
            let (mut quote, mut quoted) = (None, false);
            let mut is_malformed = false;
            while let Some((at, c)) = chars.next_if(|(_, c)| quote.is_some() || !c.is_ascii_whitespace()) {
                match c {
                    '"' | '\'' if quote.is_none() => (quote, quoted) = (Some(c), true),
                    _ if quote == Some(c) => quote = None,
                    '%' if self.is_directive && chars.next_if(|(_, next)| *next == '%').is_some() => {
                        value.push(c, self.raw(at..at + 2))
                    }
                    '\\' if self.is_directive => match c_escape(&self.text[at + 1..]) {
                        Some((meant, length)) => {
                            chars.nth(length - 1);
                            value.push(meant, self.raw(at..at + 1 + length));
                        }
                        None => {
                            is_malformed = true;
                            value.push(c, self.raw(at..at + 1));
                            if let Some((next, c)) = chars.next() {
                                value.push(c, self.raw(next..next + c.len_utf8()));
                            }
                        }
                    },
                    '\\' => {
                        let (next, c) = chars.next().unwrap_or((at, c));
                        value.push(c, self.raw(at..next + c.len_utf8()));
                    }
                    _ => value.push(c, self.raw(at..at + c.len_utf8())),
                }
            }
            let end = chars.peek().map_or(self.text.len(), |(at, _)| *at);
            is_malformed |= quote.is_some();
            words.push(Word { value, raw: self.raw(start..end), quoted, is_malformed });
        }
    }
}

/// What the text after a backslash stands for, and how long that escape is. Bytes above ASCII are not read.
fn c_escape(rest: &str) -> Option<(char, usize)> {
    let number = |from: usize, to: usize, radix, most| {
        let digits = rest.get(from..to).filter(|digits| digits.chars().all(|c| c.is_digit(radix)))?;
        let code = u32::from_str_radix(digits, radix).ok().filter(|code| (1..=most).contains(code))?;
        Some((char::from_u32(code)?, to))
    };
    match rest.chars().next()? {
        'x' => number(1, 3, 16, 0x7F),
        'u' => number(1, 5, 16, u32::MAX),
        'U' => number(1, 9, 16, u32::MAX),
        '0'..='7' => number(0, 3, 8, 0x7F),
        letter => {
            let at = "abfnrtvs\\\"'".find(letter)?;
            Some(("\x07\x08\x0c\n\r\t\x0b \\\"'".chars().nth(at)?, 1))
        }
    }
}
