use std::collections::BTreeMap;

use serde::Serialize;

use crate::model::{Finding, LoadBalancer, Minor, Severity};
use crate::syntax::SyntaxError;
use crate::syntax::gcfg::{Document, Entry};

/// Keys of one section that are treated alike.
pub struct Key {
    pub section: &'static str,
    /// Separated by spaces.
    pub names: &'static str,
    pub secret: bool,
    pub boolean: bool,
}

impl Key {
    pub const fn text(section: &'static str, names: &'static str) -> Self {
        Self { section, names, secret: false, boolean: false }
    }

    pub const fn secret(section: &'static str, names: &'static str) -> Self {
        Self { secret: true, ..Self::text(section, names) }
    }

    pub const fn boolean(section: &'static str, names: &'static str) -> Self {
        Self { boolean: true, ..Self::text(section, names) }
    }

    pub fn find<'a>(keys: &'a [Self], entry: &Entry) -> Option<&'a Self> {
        keys.iter().find(|key| key.names.split_whitespace().any(|name| entry.is(key.section, name)))
    }
}

/// What the in-tree provider ran with.
pub struct Source<'a> {
    /// Empty when it had no config file.
    pub text: &'a str,
    /// The file's name, for findings.
    pub name: &'a str,
    pub env: BTreeMap<&'a str, &'a str>,
    pub minor: Minor,
    /// `None` when the cluster's Services are not known.
    pub load_balancers: Option<&'a [LoadBalancer]>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "fate", content = "reason", rename_all = "camelCase")]
pub enum Fate {
    Kept,
    Changed(String),
    Added(String),
    Dropped(String),
    /// Left out: some releases of the CCM refuse to start with a key that they do not know.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct KeyFate {
    pub key: String,
    pub line: Option<usize>,
    #[serde(flatten)]
    pub fate: Fate,
}

/// The CCM's config, with an account of every key of the old one.
#[derive(Clone, Debug, Default)]
pub struct Conversion {
    pub config: Document,
    pub keys: Vec<KeyFate>,
    pub findings: Vec<Finding>,
    /// Files that the config names, which the CCM needs mounted.
    pub files: Vec<String>,
    /// The region that the CCM will look in, where the config fixes one.
    pub region: Option<String>,
    pub supports_routes: bool,
    name: String,
}

fn label(section: &str, subsection: Option<&str>, key: &str) -> String {
    format!("[{section}{}] {key}", subsection.map(|name| format!(" \"{name}\"")).unwrap_or_default())
}

fn label_of(entry: &Entry) -> String {
    label(&entry.section, entry.subsection.as_deref(), &entry.key)
}

impl Conversion {
    /// Starts with every known key kept. Also returns the old config, whose entries have their old lines.
    pub(super) fn begin(source: &Source, keys: &[Key]) -> Result<(Self, Document), SyntaxError> {
        let old = Document::parse(source.text)?;
        let mut conversion = Self { config: old.clone(), name: source.name.into(), ..Self::default() };
        for entry in old.entries() {
            let key = Key::find(keys, entry);
            let fate = if key.is_some() { Fate::Kept } else { Fate::Unknown };
            conversion.keys.push(KeyFate { key: label_of(entry), line: Some(entry.line), fate });
            match key {
                None => conversion.report(
                    Finding::new(
                        "config-unknown-key",
                        Severity::Warning,
                        conversion.subject(Some(entry)),
                        format!("{} is not a key of this provider, and is left out", label_of(entry)),
                    )
                    .fix("check its spelling and its section"),
                ),
                Some(key) if key.boolean && entry.as_bool().is_none() => {
                    return Err(SyntaxError {
                        line: Some(entry.line),
                        cause: format!("{} must be true or false", entry.key),
                    });
                }
                Some(key) if !key.boolean && entry.value.is_none() => {
                    return Err(SyntaxError {
                        line: Some(entry.line),
                        cause: format!("{} needs = and a value", entry.key),
                    });
                }
                Some(_) => conversion.check_value(entry)?,
            }
        }
        conversion.config.remove(|entry| Key::find(keys, entry).is_none())?;
        Ok((conversion, old))
    }

    /// The value is kept as the in-tree provider read it. A longer one is never guessed.
    fn check_value(&mut self, entry: &Entry) -> Result<(), SyntaxError> {
        let value = entry.value.as_deref().unwrap_or_default();
        let has_false_quotes =
            value.len() > 1 && ['\'', '`'].iter().any(|quote| value.starts_with(*quote) && value.ends_with(*quote));
        let problem = match (entry.cut_by_comment, has_false_quotes) {
            (true, _) => "is probably cut short: outside double quotes, # and ; start a comment",
            (_, true) => "has its quotes as part of its value: only double quotes quote",
            _ => return Ok(()),
        };
        let finding = Finding::new(
            "config-truncated-value",
            Severity::Warning,
            self.subject(Some(entry)),
            format!("{} {problem}", label_of(entry)),
        );
        self.report(finding.fix("if that is not meant, put the whole value in double quotes"));
        let uses =
            self.config.entries().iter().filter(|other| label_of(other).eq_ignore_ascii_case(&label_of(entry))).count();
        if entry.cut_by_comment && uses == 1 {
            // Written afresh, without the comment that made it look longer than it is.
            self.config.remove(|other| label_of(other) == label_of(entry))?;
            self.config.set(&entry.section, entry.subsection.as_deref(), &entry.key, value)?;
        }
        Ok(())
    }

    pub(super) fn subject(&self, entry: Option<&Entry>) -> String {
        entry.map_or_else(|| self.name.clone(), |entry| format!("{}:{}", self.name, entry.line))
    }

    pub(super) fn report(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    pub(super) fn drop_key(&mut self, section: &str, key: &str, reason: &str) -> Result<(), SyntaxError> {
        self.record(&label(section, None, key), &Fate::Dropped(reason.into()));
        self.config.remove(|entry| entry.is(section, key))
    }

    pub(super) fn write(
        &mut self,
        section: &str,
        subsection: Option<&str>,
        key: &str,
        value: &str,
        reason: &str,
    ) -> Result<(), SyntaxError> {
        let label = label(section, subsection, key);
        if !self.record(&label, &Fate::Changed(reason.into())) {
            self.keys.push(KeyFate { key: label, line: None, fate: Fate::Added(reason.into()) });
        }
        self.config.set(section, subsection, key, value)
    }

    /// Returns whether the old config had the key.
    fn record(&mut self, label: &str, fate: &Fate) -> bool {
        let known = self.keys.iter_mut().filter(|known| known.key.eq_ignore_ascii_case(label));
        known.map(|known| known.fate = fate.clone()).count() > 0
    }
}
