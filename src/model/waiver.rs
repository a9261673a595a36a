use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{RuleId, Subject};

/// `--allow RULE[:SUBJECT]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waiver {
    pub rule: RuleId,
    pub subject: Option<String>,
}

impl Waiver {
    /// The operator may write a subject whole (`node/a`) or without its kind (`a`).
    pub fn covers(&self, rule: RuleId, subject: &Subject) -> bool {
        let name = subject.split_once('/').map(|(_, name)| name);
        self.rule == rule && self.subject.as_deref().is_none_or(|given| *subject == given || Some(given) == name)
    }
}

impl FromStr for Waiver {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (rule, subject) = match text.split_once(':') {
            Some((_, "")) => return Err("expected RULE or RULE:SUBJECT"),
            Some((rule, subject)) => (rule, Some(subject.into())),
            None => (text, None),
        };
        let rule =
            clap::ValueEnum::from_str(rule, false).or(Err("there is no such rule; `ccmctl explain` lists them"))?;
        Ok(Self { rule, subject })
    }
}

impl fmt::Display for Waiver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.rule.fmt(f)?;
        self.subject.iter().try_for_each(|subject| write!(f, ":{subject}"))
    }
}
