//! What an installer's config says, for the audit. It is found on the way of a rewrite whose result is dropped.

use serde_json::Value;

use super::config::{Goal, Rewriter};
use crate::flags::{CLOUD_PROVIDER, Flags};
use crate::model::{Component, Finding, Minor, Scope, Severity};
use crate::syntax::redact::scrub_args;
use crate::syntax::{SyntaxError, yaml};

/// Each part has a key, by which to find its line.
#[derive(Default)]
pub struct Reading {
    /// Its ID.
    pub installer: Option<&'static str>,
    pub minor: Option<Minor>,
    pub cloud: Option<String>,
    pub components: Vec<Declared>,
    /// Their subjects are those keys.
    pub findings: Vec<Finding>,
    /// Keys, with why they tell nothing.
    pub unknown: Vec<(String, String)>,
    /// Keys that give nodes a login to a registry: to this one, or else to the cloud's own.
    pub registries: Vec<(String, Option<String>)>,
    /// The in-tree provider's config: its text, or its settings as a tree.
    pub cloud_config: Option<Value>,
    /// A key that was in another letter case.
    pub misspelt: Option<&'static str>,
}

pub struct Declared {
    pub component: Component,
    /// Empty where the config has no section for it.
    pub key: String,
    pub args: Vec<String>,
    pub scope: Scope,
}

/// `None` for a file that is no installer's.
pub fn read(file: &str, installer: Option<&'static str>) -> Result<Option<Reading>, SyntaxError> {
    let mut rewriter = Rewriter::new(Goal { installer, ..Goal::default() });
    rewriter.reading = Some(Reading::default());
    rewriter.file(file)?;
    let Some((name, reading)) = rewriter.installer.zip(rewriter.reading) else { return Ok(None) };
    let installer = super::all().find(|installer| installer.name == name).map(|installer| installer.id);
    Ok(Some(Reading { installer, minor: rewriter.goal.minor, cloud: rewriter.goal.cloud, ..reading }))
}

impl Rewriter {
    /// `key` is that of its section, unless `section` is missing.
    pub(super) fn declare(
        &mut self,
        component: Component,
        (key, section): (&str, &Value),
        scope: Scope,
        args: &[String],
    ) {
        let Some(reading) = &mut self.reading else { return };
        // An installer knows by itself that an API server takes no `external`.
        let is_passed = |name: &&String| {
            component != Component::Scheduler && (component != Component::ApiServer || *name != "external")
        };
        let implied = self.provider.iter().filter(is_passed).map(|name| format!("--{CLOUD_PROVIDER}={name}"));
        let mut args: Vec<_> = implied.chain(args.iter().cloned()).collect();
        let is_hidden = Flags::of(&args).get(CLOUD_PROVIDER).is_some_and(yaml::is_templated);
        if is_hidden {
            reading
                .unknown
                .push((CLOUD_PROVIDER.into(), "the provider's name is a placeholder; audit the rendered file".into()));
        }
        args.retain(|word| !yaml::is_templated(word));
        if !args.is_empty() || (component == Component::Kubelet && scope == Scope::Template) {
            let (key, scope) =
                (if section.is_null() { "" } else { key }.into(), if is_hidden { Scope::Part } else { scope });
            reading.components.push(Declared { component, key, args: scrub_args(&args), scope });
        }
    }

    /// For an installer with one setting that gives every component its provider.
    pub(super) fn declare_everywhere(&mut self) {
        for component in [Component::ApiServer, Component::ControllerManager] {
            self.declare(component, ("", &Value::Null), Scope::Template, &[]);
        }
    }

    pub(super) fn report(&mut self, rule: &str, severity: Severity, key: &str, message: impl Into<String>, fix: &str) {
        self.with_reading(|reading| reading.findings.push(Finding::new(rule, severity, key, message).fix(fix)));
    }

    pub(super) fn with_reading(&mut self, add: impl FnOnce(&mut Reading)) {
        if let Some(reading) = &mut self.reading {
            add(reading);
        }
    }
}
