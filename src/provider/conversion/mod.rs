//! From an in-tree config to a CCM's, with an account of every key.

mod ini;
mod tree;

use std::collections::BTreeMap;

use serde::Serialize;

pub use self::tree::field;
use super::config::Config;
use super::key::{Key, Variable};
use crate::model::{Fact, Finding, LoadBalancer, Location, Minor, ObjectRef, RuleId, Severity, Version};
use crate::syntax::gcfg::Document;

/// What the in-tree provider ran with.
pub struct Source<'a> {
    /// Empty when it had no config file.
    pub text: &'a str,
    /// The file's name, for findings.
    pub name: &'a str,
    pub env: BTreeMap<&'a str, &'a str>,
    /// The data of the Secret that the config refers to.
    pub secret: Fact<BTreeMap<String, String>>,
    pub minor: Minor,
    /// The release of the CCM that will read the result.
    pub release: Version,
    /// A CCM runs with this config already, so a key that it lacks has the CCM's default.
    pub is_of_ccm: bool,
    pub cluster_uid: Option<&'a str>,
    /// `None` when the cluster's Services are not known.
    pub load_balancers: Option<&'a [LoadBalancer]>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "fate", content = "reason", rename_all = "camelCase")]
pub enum Fate {
    Kept,
    Changed(String),
    Added(String),
    /// With its new name.
    Renamed(String),
    /// With its new place: the CSI driver's config, a variable or a file of its own.
    Moved(String),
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

/// The CCM's config, and all else that follows from the old one. `C` is the syntax that it is being edited in.
#[derive(Clone, Debug, Default)]
pub struct Conversion<C = Config> {
    pub config: C,
    pub keys: Vec<KeyFate>,
    pub findings: Vec<Finding>,
    /// The one of the findings that is there because a Secret was not read.
    pub unread_secret: Option<Finding>,
    pub needs: Needs,
    pub csi: Option<CsiConfig>,
    name: String,
}

/// What a config means for the CCM's workload and reach.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    /// Host files that the config names.
    pub host_files: Vec<String>,
    /// Files beside the config in the CCM's Secret, with their content.
    pub secret_files: BTreeMap<String, String>,
    /// The CCM's own variables. They go through its Secret.
    pub env: BTreeMap<String, String>,
    /// The region that the CCM will look in, where the config fixes one.
    pub region: Option<String>,
    pub supports_routes: bool,
    /// With this config the service controller could only fail.
    pub lacks_balancers: bool,
}

#[derive(Clone, Debug)]
pub struct CsiConfig {
    pub config: Document,
    /// On vSphere, where a volume goes whose class names no place.
    pub datastore_url: Option<String>,
    /// For an operator who installs the driver.
    pub placement: Vec<String>,
    /// What the config lacks, whoever installs it.
    pub notes: Vec<String>,
}

impl<C> Conversion<C> {
    /// The same account, for the config in its final form.
    pub(in crate::provider) fn ending_in(self, config: Config) -> Conversion {
        let Self { keys, findings, unread_secret, needs, csi, name, .. } = self;
        Conversion { config, keys, findings, unread_secret, needs, csi, name }
    }

    /// A finding on the line of the old config that has this key, or else on the whole file.
    pub(in crate::provider) fn report(
        &mut self,
        rule: RuleId,
        severity: Severity,
        key: &str,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) {
        let is_it = |known: &&KeyFate| known.key.rsplit(' ').next().is_some_and(|name| name.eq_ignore_ascii_case(key));
        let line = self.keys.iter().filter(is_it).filter_map(|known| known.line).next_back();
        self.report_at(rule, severity, line, &message.into(), &fix.into());
    }

    /// Other origins are described in words.
    fn is_file(&self) -> bool {
        !self.name.starts_with("the config from") && self.name != "cloud config"
    }

    fn report_at(&mut self, rule: RuleId, severity: Severity, line: Option<usize>, message: &str, fix: &str) {
        let subject = line.map_or_else(|| self.name.clone(), |line| format!("{}:{line}", self.name));
        let location = self.is_file().then(|| Location { file: self.name.clone(), line });
        self.findings.push(Finding::new(rule, severity, subject, message).fix(fix).at(location));
    }

    /// Blocks, and says how to supply each of the keys.
    pub(in crate::provider) fn lack(&mut self, missing: &[&str], variables: &[Variable]) {
        let way = |key: &&str| match variables.iter().find(|(_, name, _)| name == key) {
            Some((.., names)) => format!("{} with --from-env", names[0]),
            None => format!("--set {key}=VALUE"),
        };
        if !missing.is_empty() {
            let ways: Vec<_> = missing.iter().map(way).collect();
            let fix = format!("add to a copy of the config, or give {}", ways.join(", "));
            let message = format!("it has no {}", missing.join(", "));
            self.report(RuleId::ConfigCredentials, Severity::Blocker, "", message, fix);
        }
    }

    pub(in crate::provider) fn lack_secret(
        &mut self,
        severity: Severity,
        key: &str,
        secret: &ObjectRef,
        source: &Source,
    ) {
        let why = match &source.secret {
            Fact::Known { .. } => "does not hold them",
            Fact::Absent => "does not exist",
            Fact::Unknown { .. } => "was not read",
        };
        let message = format!(
            "the in-tree provider takes credentials from {secret}, which {why}; the CCM's config cannot refer to it"
        );
        let fix = "read the live cluster, or add that Secret's dump with --from";
        self.report(RuleId::ConfigCredentials, severity, key, message, fix);
        self.unread_secret = self.findings.last().filter(|_| source.secret.unknown_reason().is_some()).cloned();
    }

    pub(in crate::provider) fn mount(&mut self, key: &str, path: &str) {
        self.needs.host_files.push(path.into());
        let message = format!("{key} needs {path} mounted in the CCM's pods");
        let fix = "the generated workload mounts it from the host, and runs as root to read it";
        self.report(RuleId::ConfigCredentials, Severity::Info, key, message, fix);
    }

    pub(in crate::provider) fn warn_of_unchecked_tls(&mut self, key: &str) {
        let message = format!("{key} is on, so the CCM sends its credentials to whoever answers");
        let fix = "have the CCM trust the cloud's CA, and turn it off";
        self.report(RuleId::ConfigCredentials, Severity::Warning, key, message, fix);
    }

    fn admit(&mut self, label: String, line: Option<usize>, name: &str, key: Option<&Key>, keys: &[Key]) {
        if key.is_none() {
            let home = keys.iter().find(|key| !key.section.is_empty() && key.spelling(name).is_some());
            let (problem, fix) = match home {
                Some(home) => ("is misplaced", format!("it belongs in the section {}", home.section)),
                None => ("is not a key of this provider", "check its spelling".into()),
            };
            let message = format!("{label} {problem}, and is left out");
            self.report_at(RuleId::ConfigUnknownKey, Severity::Warning, line, &message, &fix);
        }
        self.keys.push(KeyFate { key: label, line, fate: if key.is_some() { Fate::Kept } else { Fate::Unknown } });
    }

    /// Returns whether the old config had the key.
    fn record(&mut self, label: &str, fate: &Fate) -> bool {
        let known =
            self.keys.iter_mut().filter(|known| known.key.eq_ignore_ascii_case(label) && known.fate != Fate::Unknown);
        known.map(|known| known.fate = fate.clone()).count() > 0
    }

    fn record_write(&mut self, label: String, reason: &str) {
        if !self.record(&label, &Fate::Changed(reason.into())) {
            self.keys.push(KeyFate { key: label, line: None, fate: Fate::Added(reason.into()) });
        }
    }
}
