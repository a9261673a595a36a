//! Edits of an INI config. All other bytes stay as they were.

use super::{Conversion, Fate, Source};
use crate::model::{RuleId, Severity};
use crate::provider::config::{Config, may_be_wrapped};
use crate::provider::key::{Holds, Key, Variable};
use crate::syntax::SyntaxError;
use crate::syntax::gcfg::{Document, Entry};

fn label(section: &str, subsection: Option<&str>, key: &str) -> String {
    format!("[{section}{}] {key}", subsection.map(|name| format!(" \"{name}\"")).unwrap_or_default())
}

fn label_of(entry: &Entry) -> String {
    label(&entry.section, entry.subsection.as_deref(), &entry.key)
}

impl Conversion<Document> {
    /// Starts with every known key kept. Also returns the old config, whose entries have their old lines.
    pub(in crate::provider) fn of_ini(source: &Source, keys: &[Key]) -> Result<(Self, Document), SyntaxError> {
        let old = Document::parse(source.text)?;
        let mut conversion = Self { config: old.clone(), name: source.name.into(), ..Self::default() };
        for (index, entry) in old.entries().iter().enumerate() {
            let key = Key::find(keys, entry);
            if may_be_wrapped(old.entries(), index) {
                let (message, fix) =
                    ("this line has no key, and is left out", "if it is the rest of a value, join the two lines");
                conversion.report_at(RuleId::ConfigUnknownKey, Severity::Warning, Some(entry.line), message, fix);
                continue;
            }
            conversion.admit(label_of(entry), Some(entry.line), &entry.key, key, keys);
            let Some(key) = key else { continue };
            let fault = match (key.holds, entry.value.as_deref()) {
                (Holds::Boolean, _) => entry.as_bool().is_none().then_some("must be true or false"),
                (_, None) => Some("needs = and a value"),
                (Holds::Number, Some(value)) => {
                    (!value.is_empty() && value.parse::<u32>().is_err()).then_some("must be a whole number")
                }
                _ => None,
            };
            if let Some(fault) = fault {
                return Err(SyntaxError { line: Some(entry.line), cause: format!("{} {fault}", entry.key) });
            }
            conversion.check_value(entry)?;
        }
        conversion.config.remove(|entry| Key::find(keys, entry).is_none())?;
        Ok((conversion, old))
    }

    /// The value is kept as the in-tree provider read it. A longer one is never guessed.
    fn check_value(&mut self, entry: &Entry) -> Result<(), SyntaxError> {
        let problem = match (entry.cut_by_comment, entry.false_quote().is_some()) {
            (true, _) => "is probably cut short: outside double quotes, # and ; start a comment",
            (_, true) => "has its quotes as part of its value: only double quotes quote",
            _ => return Ok(()),
        };
        let (message, fix) =
            (format!("{} {problem}", label_of(entry)), "if that is not meant, put the whole value in double quotes");
        self.report_at(RuleId::ConfigTruncatedValue, Severity::Warning, Some(entry.line), &message, fix);
        let uses =
            self.config.entries().iter().filter(|other| label_of(other).eq_ignore_ascii_case(&label_of(entry))).count();
        if entry.cut_by_comment && uses == 1 {
            // Written afresh, without the comment that made it look longer than it is.
            self.config.remove(|other| label_of(other) == label_of(entry))?;
            let value = entry.value.as_deref().unwrap_or_default();
            self.config.set(&entry.section, entry.subsection.as_deref(), &entry.key, value)?;
        }
        Ok(())
    }

    pub(in crate::provider) fn finish(self) -> Conversion {
        let config = Config::Ini(self.config.clone());
        self.ending_in(config)
    }

    /// Gives each known key its fate.
    pub(in crate::provider) fn account_for_all(&mut self, fate: impl Fn(&Entry) -> Fate) {
        let fates = self.config.entries().iter().map(|entry| (label_of(entry).to_lowercase(), fate(entry)));
        let fates: std::collections::HashMap<_, _> = fates.collect();
        for known in self.keys.iter_mut().filter(|known| known.fate != Fate::Unknown) {
            fates.get(&known.key.to_lowercase()).into_iter().for_each(|fate| known.fate = fate.clone());
        }
    }

    pub(in crate::provider) fn take_out(&mut self, section: &str, key: &str, fate: Fate) -> Result<(), SyntaxError> {
        self.record(&label(section, None, key), &fate);
        self.config.remove(|entry| entry.is(section, key))
    }

    pub(in crate::provider) fn write(
        &mut self,
        section: &str,
        subsection: Option<&str>,
        key: &str,
        value: &str,
        reason: &str,
    ) -> Result<(), SyntaxError> {
        self.record_write(label(section, subsection, key), reason);
        self.config.set(section, subsection, key, value)
    }

    /// `keys` are separated by spaces.
    pub(in crate::provider) fn require(&mut self, section: &str, keys: &str, variables: &[Variable]) {
        let missing: Vec<_> = keys.split_whitespace().filter(|key| self.config.value(section, key).is_none()).collect();
        self.lack(&missing, variables);
    }
}
