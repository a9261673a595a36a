//! From what a CCM is given in the cluster back to one config.

use super::config::visit;
use super::settings::with_value;
use super::{Config, Provider};
use crate::model::{CcmConfig, Failure, Secrets};
use crate::syntax::redact::is_secret_name;

/// Where [`Secrets`] holds a CCM's config, variable or file, as the cluster has it.
pub fn deployed_key(name: &str) -> String {
    format!("deployed/{name}")
}

/// The config with a variable or file put back that a conversion has moved out of it. `None` for any other.
pub fn with_moved_key(provider: &dyn Provider, config: &Config, name: &str, value: &str) -> Option<Config> {
    // Only those that were never in-tree have any.
    let key =
        provider.info().keys.iter().find(|key| !provider.info().was_in_tree && key.spelling(name) == Some(name))?;
    with_value(config.clone(), key, name, value).ok()
}

/// The variables that `--from-env` reads for a CCM: those that stand for a key of its config, and those that it logs
/// in with. A path on the operator's machine means nothing in a pod.
pub fn env_names<'a>(provider: &dyn Provider, own: &'a CcmConfig) -> impl Iterator<Item = &'a str> + use<'a> {
    let info = provider.info();
    let is_login = |name: &&str| {
        info.env_prefixes.iter().any(|prefix| name.starts_with(prefix))
            && (is_secret_name(name) || name.ends_with("_ID"))
            && !name.ends_with("_FILE")
    };
    info.variables
        .iter()
        .flat_map(|(.., names)| names.iter().copied())
        .chain(own.env.iter().map(String::as_str).filter(is_login))
}

/// Makes room for `--from-env`, which only fills gaps.
pub fn without_keys_of(provider: &dyn Provider, mut config: Config, env: &Secrets) -> Result<Config, Failure> {
    let is_given = |variable: &&str| env.expose(variable).is_some_and(|value| !value.is_empty());
    for (section, name, _) in provider.info().variables.iter().filter(|(.., variables)| variables.iter().any(is_given))
    {
        match &mut config {
            Config::Ini(document) => document.remove(|entry| entry.is(section, name)).map_err(|error| {
                Failure::new(format!("cannot set {name}: {error}")).hint("give a whole config with --cloud-config")
            })?,
            Config::Tree { fields, .. } => visit(fields, &mut |path, own, _| {
                !(path.first().unwrap_or(&"").eq_ignore_ascii_case(section) && own.eq_ignore_ascii_case(name))
            }),
        }
    }
    Ok(config)
}
