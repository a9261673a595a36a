use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Component, Minor};

/// A component's flags as a file has them. Nothing says that it runs anywhere.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Declaration {
    pub component: Component,
    /// Stands where a running one has its Node's name.
    pub place: String,
    /// Masked. Settings that an installer turns into flags are flags here.
    pub args: Vec<String>,
    pub minor: Option<Minor>,
    pub scope: Scope,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// What new machines start from.
    Template,
    /// One host's unit or environment file.
    Host,
    /// It adds to others, and has no say in the provider.
    Part,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
}

/// Where something is written, by the name of a flag or gate. The empty name is for the whole.
pub type Origins = BTreeMap<String, Location>;

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        self.line.iter().try_for_each(|line| write!(f, ":{line}"))
    }
}
