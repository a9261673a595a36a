//! This run's flags, for the commands that ccmctl prints.

use clap::parser::ValueSource;
use clap::{ArgMatches, Command};

use crate::model::{CONFIG_FLAGS, Purpose};
use crate::report::command::{self, Again};

/// They can hold a secret.
const NEVER_SHOWN: [&str; 2] = ["check-cmd", "set"];
/// They say how one run goes, and not what the migration is.
const NOT_RECORDED: [&str; 4] = ["yes", "output", "window", "dry-run"];
/// A command may be pasted in another folder.
const PATHS: [&str; 6] = ["kubeconfig", "ssh-config", "state-dir", "plan", "cloud-config", "credential-plugin"];

const NO_HOSTS: &str = "--host-access=none";

/// Each flag as `--NAME=VALUE` or `--NAME`.
#[derive(Default)]
pub struct Invocation {
    pub global: Vec<String>,
    own: Vec<String>,
    withheld: Vec<&'static str>,
}

fn given(command: &Command, matches: &ArgMatches) -> Vec<String> {
    let mut words = Vec::new();
    for arg in command.get_arguments() {
        let id = arg.get_id().as_str();
        if matches.value_source(id) != Some(ValueSource::CommandLine) {
            continue;
        }
        for value in matches.get_raw(id).into_iter().flatten() {
            let is_path = arg.get_long().is_some_and(|name| PATHS.contains(&name)) && value != "-";
            let path = std::path::absolute(value).ok().filter(|_| is_path);
            let value = path.as_ref().map_or(value, |path| path.as_os_str()).to_string_lossy();
            words.push(match arg.get_long() {
                Some(name) if arg.get_action().takes_values() => format!("--{name}={value}"),
                Some(name) => format!("--{name}"),
                None => value.into(),
            });
        }
    }
    words
}

impl Invocation {
    /// `command` must not be built yet, which would give each subcommand the global flags too.
    pub fn of(command: &Command, matches: &ArgMatches) -> Self {
        let subcommand =
            matches.subcommand().and_then(|(name, matches)| Some(given(command.find_subcommand(name)?, matches)));
        let own = subcommand.unwrap_or_default();
        let withheld =
            NEVER_SHOWN.into_iter().filter(|name| command::without(&own, &[name]).len() < own.len()).collect();
        let mut global = command::without(&given(command, matches), &["color", "verbose"]);
        // That a look needs no host says nothing of the command that it advises.
        let is_run =
            matches.subcommand_name().is_some_and(|name| ["migrate", "rollback", "cleanup", "upgrade"].contains(&name));
        global.retain(|flag| is_run || flag != NO_HOSTS);
        Self { global, own: command::without(&own, &NEVER_SHOWN), withheld }
    }

    /// For `status`, which may run on another machine, with its own way to the cluster.
    pub fn to_record(&self) -> Vec<String> {
        let waivers = self.global.iter().filter(|word| word.starts_with("--allow=") || *word == NO_HOSTS);
        command::without(&self.own, &NOT_RECORDED).into_iter().chain(waivers.cloned()).collect()
    }

    /// The dry run that an audit with these flags leads to.
    pub fn dry_run(&self) -> Vec<String> {
        command::without(&self.own, &["output", "fail-on", "target-version"])
    }

    /// This command once more. A CCM that is running keeps its config.
    pub fn again(&self, purpose: Purpose, has_ccm: bool) -> Again {
        let spent: &[_] = if has_ccm { &CONFIG_FLAGS } else { &[] };
        let command = command::line(purpose.command(), &command::without(&self.own, spent));
        let withheld = self.withheld.iter().filter(|name| !spent.contains(name));
        Again { command, withheld: withheld.map(|name| format!("--{name}")).collect() }
    }
}
