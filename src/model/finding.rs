use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Location, RuleId, Subject};

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The operator must act; `migrate` refuses
    Blocker,
    /// `migrate` will do it
    Action,
    Warning,
    Info,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Blocker => "blocker",
            Self::Action => "action",
            Self::Warning => "warning",
            Self::Info => "info",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub rule: RuleId,
    pub severity: Severity,
    pub subject: Subject,
    #[serde(default, flatten, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// Among the files of a folder, the name of its cluster's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// The evidence.
    pub message: String,
    /// What follows if it is left as it is.
    pub consequence: String,
    pub fix: String,
    /// The operator accepted it with `--allow`.
    pub waived: bool,
}

impl Finding {
    pub fn new(rule: RuleId, severity: Severity, subject: impl Into<Subject>, message: impl Into<String>) -> Self {
        let (subject, message) = (subject.into(), message.into());
        Self {
            rule,
            severity,
            subject,
            location: None,
            group: None,
            message,
            consequence: String::new(),
            fix: String::new(),
            waived: false,
        }
    }

    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: fix.into(), ..self }
    }

    pub fn at(self, location: Option<Location>) -> Self {
        Self { location, ..self }
    }

    /// Whether it stands, at `severity` or worse.
    pub fn reaches(&self, severity: Severity) -> bool {
        !self.waived && self.severity <= severity
    }
}

/// Something that could not be read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unknown {
    pub subject: String,
    pub reason: String,
}

/// A file that the audit did not need.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SkippedFile {
    pub file: String,
    pub reason: &'static str,
}

impl SkippedFile {
    pub fn new(file: impl ToString, reason: &'static str) -> Self {
        Self { file: file.to_string(), reason }
    }
}
