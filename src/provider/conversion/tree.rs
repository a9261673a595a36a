//! Edits of a JSON or YAML config. Go matches its keys in any letter case.

use serde_json::Value;

use super::{Conversion, Fate, Source};
use crate::provider::config::{Config, Fields, visit};
use crate::provider::key::{Holds, Key};
use crate::syntax::SyntaxError;

/// The value that counts, unless it is empty.
pub fn field<'a>(fields: &'a Fields, name: &str) -> Option<&'a Value> {
    let (_, value) = fields.iter().rfind(|(key, _)| key.eq_ignore_ascii_case(name))?;
    Some(value).filter(|value| !value.is_null() && *value != "")
}

/// Go's YAML is 1.1, in which these words are booleans.
fn as_boolean(value: &Value) -> Option<bool> {
    value.as_bool().or_else(|| match value.as_str()?.to_lowercase().as_str() {
        "y" | "yes" | "on" => Some(true),
        "n" | "no" | "off" => Some(false),
        _ => None,
    })
}

/// What is wrong with a value. A boolean is put in its JSON form.
fn fault(key: &Key, value: &mut Value) -> Option<&'static str> {
    match key.holds {
        _ if value.is_null() => None,
        Holds::Boolean => {
            as_boolean(value).map(|boolean| *value = boolean.into()).is_none().then_some("must be true or false")
        }
        Holds::Number => (!value.is_number()).then_some("must be a number"),
        // Read as a number, it may not be written as it was.
        _ => (key.is_secret() && (value.is_number() || value.is_boolean())).then_some("must be in quotes"),
    }
}

impl Conversion<Fields> {
    /// Starts with every known key kept.
    pub(in crate::provider) fn of_tree(source: &Source, keys: &[Key]) -> Result<Self, SyntaxError> {
        let mut conversion = Self { name: source.name.into(), ..Self::default() };
        conversion.overlay(source.text, keys, None)?;
        Ok(conversion)
    }

    /// Takes a document's keys in. With a `reason`, they count as written over the old config.
    pub(in crate::provider) fn overlay(
        &mut self,
        text: &str,
        keys: &[Key],
        reason: Option<&str>,
    ) -> Result<(), SyntaxError> {
        let mut fields = match Config::parse(text)? {
            Config::Tree { fields, .. } => fields,
            config if config.is_empty() => Fields::new(),
            Config::Ini(_) => return Err(SyntaxError::new("this provider's config is JSON or YAML, not INI")),
        };
        let mut faults = Vec::new();
        visit(&mut fields, &mut |path, name, value| {
            let label = [path, &[name]].concat().join(".");
            let key = keys.iter().find(|key| key.is(path.first().unwrap_or(&""), name));
            faults.extend(key.and_then(|key| fault(key, value)).map(|fault| format!("{label} {fault}")));
            match reason.filter(|_| key.is_some()) {
                Some(reason) => self.record_write(label, reason),
                None => self.admit(label, None, name, key, keys),
            }
            key.is_some()
        });
        fields.into_iter().for_each(|(name, value)| self.put(&name, value));
        faults.into_iter().next().map_or(Ok(()), |fault| Err(SyntaxError::new(fault)))
    }

    fn put(&mut self, name: &str, value: Value) {
        self.config.retain(|key, _| key == name || !key.eq_ignore_ascii_case(name));
        self.config.insert(name.into(), value);
    }

    /// A config that needs no change keeps its text, comments included.
    pub(in crate::provider) fn finish(self, source: &Source, write: fn(Fields) -> Config) -> Conversion {
        let config = match Config::parse(source.text) {
            Ok(Config::Tree { fields, text }) if fields == self.config => Config::Tree { fields, text },
            _ => write(self.config.clone()),
        };
        self.ending_in(config)
    }

    pub(in crate::provider) fn text(&self, name: &str) -> Option<&str> {
        field(&self.config, name)?.as_str()
    }

    pub(in crate::provider) fn is_on(&self, name: &str) -> bool {
        field(&self.config, name).is_some_and(|value| value == true)
    }

    pub(in crate::provider) fn write(&mut self, name: &str, value: impl Into<Value>, reason: &str) {
        self.record_write(name.into(), reason);
        self.put(name, value.into());
    }

    pub(in crate::provider) fn take_out(&mut self, name: &str, fate: Fate) -> Option<Value> {
        let value = field(&self.config, name).cloned();
        self.record(name, &fate);
        self.config.retain(|key, _| !key.eq_ignore_ascii_case(name));
        value
    }

    /// Top-level keys that the CCM takes as variables of the same name.
    pub(in crate::provider) fn move_to_env(&mut self, keys: &[Key]) {
        for name in keys.iter().filter(|key| key.section.is_empty()).flat_map(|key| key.names.split_whitespace()) {
            if let Some(value) = self.take_out(name, Fate::Moved("the CCM's environment".into())) {
                self.needs.env.insert(name.into(), value.as_str().map_or_else(|| value.to_string(), String::from));
            }
        }
    }
}
