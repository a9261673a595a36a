use std::collections::BTreeMap;

use secrecy::{ExposeSecret, SecretString};

use super::ObjectRef;

/// Real values for what snapshots and plans hold only masked. It cannot be serialised, and prints no value.
#[derive(Clone, Debug, Default)]
pub struct Secrets(BTreeMap<String, SecretString>);

impl Secrets {
    /// The name of a value that is for this Secret alone.
    pub fn key_in(secret: &ObjectRef, key: &str) -> String {
        format!("{}/{key}", secret.name)
    }

    pub fn insert(&mut self, name: impl Into<String>, value: impl Into<String>) {
        self.0.insert(name.into(), SecretString::from(value.into()));
    }

    pub fn expose(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(ExposeSecret::expose_secret)
    }

    pub fn expose_all(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.expose_secret()))
    }
}
