use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use super::{Component, Location, ObjectRef};

/// What a finding or an operation is about. It is stored as its text alone: a saved plan is compared, and never run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Subject {
    text: String,
    /// The Node that it is, or that it runs on.
    #[serde(skip)]
    pub node: Option<String>,
    #[serde(skip)]
    pub component: Option<Component>,
}

impl Subject {
    pub fn node(name: &str) -> Self {
        Self { text: format!("node/{name}"), node: Some(name.into()), component: None }
    }

    pub fn instance(component: Component, node: &str) -> Self {
        Self { text: format!("{component}/{node}"), node: Some(node.into()), component: Some(component) }
    }
}

/// Subjects that are on no Node.
macro_rules! from_display {
    ($($source:ty),*) => {$(
        impl From<$source> for Subject {
            fn from(source: $source) -> Self {
                Self { text: source.to_string(), ..Self::default() }
            }
        }
    )*};
}
from_display!(&str, String, &String, ObjectRef, &ObjectRef, Component, &Location);

impl Deref for Subject {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl AsRef<str> for Subject {
    fn as_ref(&self) -> &str {
        self
    }
}

impl<T: AsRef<str>> PartialEq<T> for Subject {
    fn eq(&self, other: &T) -> bool {
        self.text == other.as_ref()
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}
