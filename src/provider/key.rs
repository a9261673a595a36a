//! What is known of a config's keys.

use crate::syntax::gcfg::Entry;

/// Keys of one section that are treated alike.
pub struct Key {
    /// Empty for the top level of a JSON or YAML document.
    pub section: &'static str,
    /// Separated by spaces.
    pub names: &'static str,
    pub holds: Holds,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Holds {
    Text,
    Boolean,
    Number,
    Secret,
    /// A secret user name, whose form (`name@domain` or `DOMAIN\name`) rules may see.
    Account,
    /// Text that differs from host to host, and that no CCM reads.
    PerHost,
}

impl Key {
    pub const fn of(holds: Holds, section: &'static str, names: &'static str) -> Self {
        Self { section, names, holds }
    }

    pub const fn text(section: &'static str, names: &'static str) -> Self {
        Self::of(Holds::Text, section, names)
    }

    pub const fn secret(section: &'static str, names: &'static str) -> Self {
        Self::of(Holds::Secret, section, names)
    }

    pub const fn boolean(section: &'static str, names: &'static str) -> Self {
        Self::of(Holds::Boolean, section, names)
    }

    pub const fn number(section: &'static str, names: &'static str) -> Self {
        Self::of(Holds::Number, section, names)
    }

    pub fn is_secret(&self) -> bool {
        matches!(self.holds, Holds::Secret | Holds::Account)
    }

    /// Its own spelling of a name that it has.
    pub fn spelling(&self, name: &str) -> Option<&'static str> {
        self.names.split_whitespace().find(|own| own.eq_ignore_ascii_case(name))
    }

    pub fn is(&self, section: &str, name: &str) -> bool {
        self.section.eq_ignore_ascii_case(section) && self.spelling(name).is_some()
    }

    pub fn find<'a>(keys: &'a [Self], entry: &Entry) -> Option<&'a Self> {
        keys.iter().find(|key| key.is(&entry.section, &entry.key))
    }
}

/// Section, key, and the environment variables that a cloud's own tools take its value from, best first.
pub type Variable = (&'static str, &'static str, &'static [&'static str]);
