use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use super::inert::inert;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

const LABEL_WIDTH: usize = 10;
const NAMES_SHOWN: usize = 5;
const MOST_LISTED: usize = 24;

/// Text that is wrapped to the terminal, if there is one. All that goes in is stripped of control characters,
/// so that text from a cluster stays text.
pub struct Page {
    text: String,
    width: usize,
}

impl Page {
    pub fn new() -> Self {
        let of_terminal = || terminal_size::terminal_size_of(std::io::stdout()).map(|(width, _)| usize::from(width.0));
        let asked = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
        let columns = asked.or_else(of_terminal).map(|columns| columns.clamp(40, 1000));
        Self { text: String::new(), width: columns.unwrap_or(usize::MAX / 2) }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// One empty line, however often it is asked for.
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// Takes back a gap that nothing has followed.
    pub fn trim(&mut self) {
        if self.text.ends_with("\n\n") {
            self.text.pop();
        }
    }

    /// A line that is never wrapped.
    pub fn line(&mut self, indent: usize, style: Style, text: &str) {
        let _ = writeln!(self.text, "{:indent$}{style}{}{style:#}", "", inert(text));
    }

    pub fn wrapped(&mut self, indent: usize, style: Style, text: &str) {
        self.hanging(indent, PLAIN, "", style, text);
    }

    /// A label, with its text in a column beside it.
    pub fn labelled(&mut self, indent: usize, label_style: Style, label: &str, text: &str) {
        self.hanging(indent, label_style, &format!("{label:<0$} ", LABEL_WIDTH - 1), PLAIN, text);
    }

    /// Lines in one column, with the label beside the first.
    pub fn list(&mut self, label_style: Style, label: &str, lines: &[String]) {
        for (index, line) in lines.iter().enumerate() {
            self.labelled(0, label_style, if index == 0 { label } else { "" }, line);
        }
    }

    /// A label with its text, which is never wrapped.
    pub fn command(&mut self, label_style: Style, label: &str, command: &str) {
        let _ = writeln!(self.text, "{label_style}{label:<LABEL_WIDTH$}{label_style:#}{}", inert(command));
    }

    pub fn hanging(&mut self, indent: usize, label_style: Style, label: &str, style: Style, text: &str) {
        let room = self.width.saturating_sub(indent + label.len()).max(20);
        // Flags, paths and names stay whole, so that they can be copied.
        let options =
            textwrap::Options::new(room).break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
        // So do commands. No text has this character once it is inert.
        const JOINER: &str = "\0";
        for (index, line) in
            textwrap::wrap(&super::command::completed_in(&inert(text), JOINER), options).iter().enumerate()
        {
            let line = line.replace(JOINER, " ");
            let lead =
                if index == 0 { format!("{label_style}{label}{label_style:#}") } else { " ".repeat(label.len()) };
            let _ = writeln!(self.text, "{:indent$}{lead}{style}{line}{style:#}", "");
        }
    }

    pub fn append(&mut self, text: &str) {
        self.text.push_str(text);
    }

    pub fn finish(self) -> String {
        self.text
    }
}

pub fn paragraph(text: &str) -> String {
    let mut page = Page::new();
    page.wrapped(0, PLAIN, text);
    page.finish()
}

/// So that thousands of Nodes read as one line.
pub fn some_of<T: AsRef<str>>(names: &[T]) -> String {
    let shown = names.iter().take(NAMES_SHOWN).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(NAMES_SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// One subject a line, and of each kind the first few, so that thousands of kubelets hide no other component.
pub fn listed<T: AsRef<str>>(subjects: &[T]) -> Vec<String> {
    let kinds =
        subjects.iter().map(AsRef::as_ref).map(|subject| (subject.split_once('/').map(|(kind, _)| kind), subject));
    fn of_kind<'a>((_, subjects): (Option<&str>, Vec<&'a str>)) -> impl Iterator<Item = String> + use<'a> {
        let more = subjects.len().checked_sub(NAMES_SHOWN).filter(|more| *more > 0);
        let more = more.map(|more| format!("and {more} more; see -o json"));
        subjects.into_iter().take(NAMES_SHOWN).map(String::from).chain(more)
    }
    // Paths have no kind, and any number of first folders.
    let mut lines: Vec<_> = grouped(kinds).into_iter().flat_map(of_kind).collect();
    if lines.len() > MOST_LISTED {
        lines.truncate(MOST_LISTED);
        lines.push(format!("and more, {} in all; see -o json", subjects.len()));
    }
    lines
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Seconds up to two minutes, and whole minutes, rounded up, from there.
pub fn duration(time: std::time::Duration) -> String {
    match time.as_secs() {
        seconds @ 0..120 => format!("{seconds} s"),
        seconds => format!("{} min", seconds.div_ceil(60)),
    }
}

/// Each value once, in the order in which they first appear.
pub fn distinct<T: Ord + Clone>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    grouped(values.into_iter().map(|value| (value, ()))).into_iter().map(|(value, _)| value).collect()
}

/// Groups values by key, in the order in which the keys first appear.
pub fn grouped<K: Ord + Clone, V>(pairs: impl IntoIterator<Item = (K, V)>) -> Vec<(K, Vec<V>)> {
    let (mut groups, mut places) = (Vec::new(), std::collections::BTreeMap::new());
    for (key, value) in pairs {
        let place = *places.entry(key.clone()).or_insert_with(|| {
            groups.push((key, Vec::new()));
            groups.len() - 1
        });
        groups[place].1.push(value);
    }
    groups
}
