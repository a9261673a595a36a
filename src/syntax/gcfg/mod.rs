//! The INI dialect of Go's gcfg 1.2.3, which in-tree providers and most CCMs read their config with.

#[cfg(test)]
mod go_tests;
mod parser;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::OnceLock;

use super::redact::MASK;
use super::{SyntaxError, text};

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub section: String,
    pub subsection: Option<String>,
    pub key: String,
    /// `None` for a key with no `=`.
    pub value: Option<String>,
    pub line: usize,
    /// A comment starts right at the end of the value, so it is probably the rest of it.
    pub cut_by_comment: bool,
    value_span: Range<usize>,
    /// From the key to the end of its line, without the line break.
    span: Range<usize>,
}

/// Section, subsection, key and value, without what gcfg ignores.
type Meaning = (String, Option<String>, String, Option<String>);
/// The same without the value.
type Name = (String, Option<String>, String);

impl Entry {
    pub fn is(&self, section: &str, key: &str) -> bool {
        self.section.eq_ignore_ascii_case(section) && self.key.eq_ignore_ascii_case(key)
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.value.as_deref().map(str::to_lowercase).as_deref() {
            None | Some("true" | "yes" | "on" | "1") => Some(true),
            Some("false" | "no" | "off" | "0") => Some(false),
            Some(_) => None,
        }
    }

    /// The ' or ` around its value, which gcfg does not take for a quote.
    pub fn false_quote(&self) -> Option<char> {
        let value = self.value.as_deref().filter(|value| value.len() > 1)?;
        value.chars().next().filter(|c| matches!(c, '\'' | '`') && value.ends_with(*c))
    }

    fn meaning(&self) -> Meaning {
        (self.section.to_lowercase(), self.subsection.clone(), self.key.to_lowercase(), self.value.clone())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Document {
    text: String,
    entries: Vec<Entry>,
    headers: Vec<Header>,
    /// Each without its `#` or `;`.
    comments: Vec<Range<usize>>,
    /// The last entry of each section, subsection and key.
    index: OnceLock<HashMap<Name, usize>>,
}

#[derive(Clone, Debug)]
struct Header {
    section: String,
    subsection: Option<String>,
    span: Range<usize>,
}

impl Document {
    pub fn parse(text: &str) -> Result<Self, SyntaxError> {
        parser::parse(text)
    }

    /// From each entry's section, subsection, key and value. Those of one section must follow each other.
    pub fn of(entries: &[(&str, Option<&str>, &str, &str)]) -> Result<Self, SyntaxError> {
        let mut sections = Vec::new();
        for entries in entries.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let (section, subsection, ..) = entries[0];
            let subsection = subsection.map(quote).transpose()?.map(|name| format!(" {name}")).unwrap_or_default();
            let lines = entries.iter().map(|(.., key, value)| Ok(format!("{key} = {}\n", quote(value)?)));
            sections.push(format!("[{section}{subsection}]\n{}", lines.collect::<Result<String, SyntaxError>>()?));
        }
        Self::parse(&sections.join("\n"))
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The entry that counts: the last one.
    pub fn get(&self, section: &str, key: &str) -> Option<&Entry> {
        self.get_within(section, None, key)
    }

    fn get_within(&self, section: &str, subsection: Option<&str>, key: &str) -> Option<&Entry> {
        let name = |section: &str, subsection: Option<&str>, key: &str| {
            (section.to_ascii_lowercase(), subsection.map(String::from), key.to_ascii_lowercase())
        };
        let index = self.index.get_or_init(|| {
            let names = self.entries.iter().map(|entry| name(&entry.section, entry.subsection.as_deref(), &entry.key));
            names.zip(0..).collect()
        });
        self.entries.get(*index.get(&name(section, subsection, key))?)
    }

    /// The value that counts, unless it is empty.
    pub fn value(&self, section: &str, key: &str) -> Option<&str> {
        self.value_within(section, None, key)
    }

    pub fn value_within(&self, section: &str, subsection: Option<&str>, key: &str) -> Option<&str> {
        self.get_within(section, subsection, key)?.value.as_deref().filter(|value| !value.is_empty())
    }

    pub fn is_on(&self, section: &str, key: &str) -> bool {
        self.get(section, key).is_some_and(|entry| entry.as_bool() == Some(true))
    }

    /// Sorted, each once, with those that have no key.
    pub fn subsections(&self, section: &str) -> BTreeSet<&str> {
        let headers = self.headers.iter().filter(|header| header.section.eq_ignore_ascii_case(section));
        headers.filter_map(|header| header.subsection.as_deref()).collect()
    }

    /// Removes entries, and the header of each section that this empties.
    pub fn remove(&mut self, unwanted: impl Fn(&Entry) -> bool) -> Result<(), SyntaxError> {
        let (gone, kept): (Vec<_>, Vec<_>) = self.entries.iter().partition(|entry| unwanted(entry));
        let section = |entry: &&Entry| (entry.section.to_ascii_lowercase(), entry.subsection.clone());
        let emptied = &gone.iter().map(section).collect::<BTreeSet<_>>() - &kept.iter().map(section).collect();
        let is_emptied = |it: &&Header| emptied.contains(&(it.section.to_ascii_lowercase(), it.subsection.clone()));
        let headers = self.headers.iter().filter(is_emptied);
        let spans = gone.iter().map(|entry| &entry.span).chain(headers.map(|header| &header.span));
        let replacements = spans.map(|span| (self.whole_lines(span), String::new())).collect();
        self.edit(replacements, kept.into_iter().map(Entry::meaning).collect())
    }

    /// Gives a key this value, in place if it is there, or else at the end of its section.
    pub fn set(&mut self, section: &str, subsection: Option<&str>, key: &str, value: &str) -> Result<(), SyntaxError> {
        let in_section =
            |entry: &Entry| entry.section.eq_ignore_ascii_case(section) && entry.subsection.as_deref() == subsection;
        let (quoted, newline) = (quote(value)?, text::line_ending(&self.text));
        let mut expected: Vec<_> = self.entries.iter().map(Entry::meaning).collect();
        if let Some(at) = self.entries.iter().rposition(|entry| in_section(entry) && entry.is(section, key)) {
            let entry = &self.entries[at];
            expected[at].3 = Some(value.into());
            let new = if entry.value.is_some() { quoted } else { format!(" = {quoted}") };
            return self.edit(vec![(entry.value_span.clone(), new)], expected);
        }
        let last_entry = self.entries.iter().rfind(|entry| in_section(entry)).map(|entry| entry.span.end);
        let header =
            self.headers.iter().rfind(|header| header.opens(section, subsection)).map(|header| header.span.end);
        let (at, new) = match last_entry.or(header) {
            Some(end) => (end, format!("{newline}{key} = {quoted}")),
            None => {
                let gap = newline.repeat(match self.text.as_str() {
                    "" => 0,
                    text if text.ends_with("\n\n") || text.ends_with("\n\r\n") => 0,
                    text if text.ends_with('\n') => 1,
                    _ => 2,
                });
                let subsection = subsection.map(quote).transpose()?.map(|name| format!(" {name}")).unwrap_or_default();
                (self.text.len(), format!("{gap}[{section}{subsection}]{newline}{key} = {quoted}{newline}"))
            }
        };
        let position = self.entries.iter().filter(|entry| entry.span.start < at).count();
        let added = (section.to_lowercase(), subsection.map(String::from), key.to_lowercase(), Some(value.into()));
        expected.insert(position, added);
        self.edit(vec![(at..at, new)], expected)
    }

    /// The text with each value that `mask` has a stand-in for replaced. Comments are emptied: one can hold an old
    /// password, or the rest of one that was cut at a `#`. Every entry keeps its line.
    pub fn masked(&self, hides_key: impl Fn(usize) -> bool, mask: impl Fn(&Entry) -> Option<String>) -> String {
        let values = self.entries.iter().filter_map(|entry| {
            entry.value.as_deref().filter(|value| !value.is_empty())?;
            let mask = mask(entry)?;
            let continued = "\\\n".repeat(self.text[entry.value_span.clone()].matches('\n').count());
            let shown = match entry.false_quote() {
                _ if mask.contains('\\') => quote(&mask).unwrap_or_default(),
                // It tells the audit of quotes that gcfg does not take for quotes.
                Some(quote) => format!("{quote}{mask}{quote}"),
                None => mask,
            };
            Some((entry.value_span.clone(), format!("{continued}{shown}")))
        });
        let keys = self.entries.iter().enumerate().filter(|(index, _)| hides_key(*index));
        let keys = keys.map(|(_, entry)| (entry.span.start..entry.span.start + entry.key.len(), MASK.into()));
        let comments = self.comments.iter().map(|span| (span.clone(), String::new()));
        text::splice(&self.text, values.chain(comments).chain(keys).collect())
    }

    fn whole_lines(&self, span: &Range<usize>) -> Range<usize> {
        let start = self.text[..span.start].rfind('\n').map_or(0, |at| at + 1);
        start..self.text[span.end..].find('\n').map_or(self.text.len(), |at| span.end + at + 1)
    }

    fn edit(&mut self, replacements: Vec<(Range<usize>, String)>, expected: Vec<Meaning>) -> Result<(), SyntaxError> {
        let edited = Self::parse(&text::splice(&self.text, replacements)).ok();
        let checked = edited.filter(|edited| edited.entries.iter().map(Entry::meaning).eq(expected));
        *self = checked.ok_or_else(SyntaxError::unsafe_edit)?;
        Ok(())
    }
}

impl Header {
    fn opens(&self, section: &str, subsection: Option<&str>) -> bool {
        self.section.eq_ignore_ascii_case(section) && self.subsection.as_deref() == subsection
    }
}

fn quote(value: &str) -> Result<String, SyntaxError> {
    if value.contains(['\r', '\0']) {
        return Err(SyntaxError::new("gcfg cannot hold a value with a carriage return or a NUL"));
    }
    let escaped = value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\t', "\\t");
    Ok(format!("\"{escaped}\""))
}
