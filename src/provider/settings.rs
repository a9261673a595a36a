//! Builds or completes a config from `--set` and the operator's environment.

use std::str::FromStr;

use serde_json::Value;

use super::Provider;
use super::config::Config;
use super::key::{Holds, Key};
use crate::model::{Failure, Secrets};

/// `--set [SECTION.]KEY=VALUE`.
#[derive(Clone, Debug)]
pub struct Setting {
    section: Option<String>,
    key: String,
    value: String,
}

impl FromStr for Setting {
    type Err = Failure;

    fn from_str(text: &str) -> Result<Self, Failure> {
        let (name, value) = text
            .split_once('=')
            .ok_or_else(|| Failure::new("--set needs KEY=VALUE").hint("as in --set region=fra1"))?;
        let (section, key) = name.split_once('.').map_or((None, name), |(section, key)| (Some(section.into()), key));
        Ok(Self { section, key: key.into(), value: value.into() })
    }
}

/// A setting replaces a value. A variable only fills a gap.
pub fn with_settings(
    provider: &dyn Provider,
    mut config: Config,
    settings: &[Setting],
    env: &Secrets,
) -> Result<Config, Failure> {
    let find = |section: Option<&str>, name: &str| {
        let mut keys = provider
            .info()
            .keys
            .iter()
            .filter(|key| section.is_none_or(|section| key.section.eq_ignore_ascii_case(section)));
        keys.find_map(|key| Some((key, key.spelling(name)?)))
    };
    for Setting { section, key: name, value } in settings {
        let (key, name) = find(section.as_deref(), name).ok_or_else(|| {
            Failure::new(format!("{name} is not a key of the provider {}", provider.name()))
                .hint("check its spelling and its section")
        })?;
        if key.is_secret() {
            let variable = provider.info().variables.iter().find(|(_, own, _)| *own == name);
            let hint = variable.map_or("put it in a config file".into(), |(.., names)| {
                format!("export {}, and pass --from-env", names[0])
            });
            return Err(Failure::new(format!("{name} is a secret, and others can read a command line")).hint(hint));
        }
        config = with_value(config, key, name, value)?;
    }
    for (section, name, variables) in provider.info().variables {
        let is_set = config.entries().iter().any(|[own_section, _, own, value]| {
            own_section.eq_ignore_ascii_case(section)
                && own.eq_ignore_ascii_case(name)
                && !["", "\"\"", "null"].contains(&value.as_str())
        });
        let value = variables.iter().find_map(|variable| env.expose(variable).filter(|value| !value.is_empty()));
        if let Some(((key, name), value)) = find(Some(section), name).zip(value).filter(|_| !is_set) {
            config = with_value(config, key, name, value)?;
        }
    }
    Ok(config)
}

pub(super) fn with_value(config: Config, key: &Key, name: &str, value: &str) -> Result<Config, Failure> {
    let refusal = |cause: String| Failure::new(format!("cannot set {name}: {cause}")).hint("correct its value");
    match config {
        Config::Ini(mut document) => {
            document.set(key.section, None, name, value).map_err(|error| refusal(error.cause))?;
            Ok(Config::Ini(document))
        }
        Config::Tree { mut fields, .. } => {
            let typed =
                matches!(key.holds, Holds::Boolean | Holds::Number).then(|| value.parse::<Value>().ok()).flatten();
            let section = fields
                .keys()
                .find(|own| own.eq_ignore_ascii_case(key.section))
                .map_or(key.section, String::as_str)
                .to_string();
            let within = match key.section {
                "" => Some(&mut fields),
                _ => fields.entry(section).or_insert(Value::Object(Default::default())).as_object_mut(),
            };
            let within = within.ok_or_else(|| refusal(format!("{} is not a section", key.section)))?;
            within.retain(|own, _| own == name || !own.eq_ignore_ascii_case(name));
            within.insert(name.into(), typed.unwrap_or(value.into()));
            Ok(Config::json(fields))
        }
    }
}
