//! Commands that can be pasted: each has this run's way to the cluster and its hosts, and is quoted for a shell.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::inert::inert;

static GLOBAL_FLAGS: OnceLock<Vec<String>> = OnceLock::new();
static DRY_RUN_FLAGS: OnceLock<Vec<String>> = OnceLock::new();

/// How to run the same command again.
pub struct Again {
    pub command: String,
    /// Flags that are left out, as their values can hold a secret.
    pub withheld: Vec<String>,
}

/// Each as `--NAME=VALUE` or `--NAME`, as everywhere here.
pub fn set_global_flags(flags: Vec<String>) {
    _ = GLOBAL_FLAGS.set(flags);
}

/// What an audit was given, and the dry run that it advises needs too.
pub fn set_dry_run_flags(flags: Vec<String>) {
    _ = DRY_RUN_FLAGS.set(flags);
}

fn name_of(flag: &str) -> Option<&str> {
    flag.strip_prefix("--")?.split('=').next()
}

pub fn without(flags: &[String], names: &[&str]) -> Vec<String> {
    flags.iter().filter(|flag| name_of(flag).is_none_or(|name| !names.contains(&name))).cloned().collect()
}

fn quoted(word: &str) -> String {
    let quote = |text| shlex::try_quote(text).unwrap_or(Cow::Borrowed("''"));
    match word.split_once('=').filter(|(flag, value)| flag.starts_with("--") && !value.starts_with('-')) {
        Some((flag, value)) => format!("{} {}", quote(flag), quote(value)),
        None => quote(word).into(),
    }
}

/// `subcommand` is shell text already.
pub fn line(subcommand: &str, flags: &[String]) -> String {
    let global = GLOBAL_FLAGS.get().into_iter().flatten();
    let subcommand = match global.clone().any(|flag| name_of(flag) == Some("host-access")) {
        true => subcommand.replace(" --host-access ssh", ""),
        false => subcommand.into(),
    };
    let global = global.filter(|flag| !flags.contains(flag)).map(|flag| quoted(flag));
    let words =
        ["ccmctl".into()].into_iter().chain(global).chain([subcommand]).chain(flags.iter().map(|flag| quoted(flag)));
    words.collect::<Vec<_>>().join(" ")
}

/// A command of ccmctl's gets the global flags, and one of Helm's the same cluster. Any other stays as it is.
pub fn completed(command: &str) -> String {
    if command.starts_with("helm ") {
        let names = [("kubeconfig", "kubeconfig"), ("context", "kube-context"), ("as", "kube-as-user")];
        let of_helm = |flag: &String| {
            names
                .iter()
                .find_map(|(own, its)| Some(quoted(&format!("--{its}={}", flag.strip_prefix(&format!("--{own}="))?))))
        };
        return GLOBAL_FLAGS
            .get()
            .into_iter()
            .flatten()
            .filter_map(of_helm)
            .fold(command.into(), |line, flag| format!("{line} {flag}"));
    }
    let subcommand =
        command.strip_prefix("ccmctl ").filter(|rest| !rest.starts_with(['-']) && !rest.starts_with("explain"));
    let flags = DRY_RUN_FLAGS.get().filter(|_| subcommand == Some("migrate --dry-run"));
    subcommand.map_or(command.into(), |subcommand| line(subcommand, flags.map_or(&[], Vec::as_slice)))
}

/// The same for each command between backticks, whose spaces become `space`.
pub(super) fn completed_in(text: &str, space: &str) -> String {
    let part = |(index, part): (usize, &str)| match index % 2 == 1 && part.starts_with("ccmctl ") {
        true => inert(&completed(part)).replace(' ', space),
        false => part.into(),
    };
    text.split('`').enumerate().map(part).collect::<Vec<_>>().join("`")
}
