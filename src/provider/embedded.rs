//! Cloud configs that are not the cluster's own file: a second one among many, or settings in an installer's config.

use serde_json::Value;

use super::{CcmSpec, Config, Provider};
use crate::model::{Fact, Failure, Finding, MigrationSpec, Minor, Snapshot};
use crate::syntax::gcfg::Document;

/// What converting a masked config finds, with nothing else known of its cluster.
pub fn findings_of(
    provider: &'static dyn Provider,
    name: &str,
    masked: &str,
    minor: Option<Minor>,
) -> Result<Vec<Finding>, Failure> {
    let version = minor.map_or(Fact::Absent, |minor| Fact::known(minor.to_string(), name));
    let snapshot = Snapshot { cloud_config: Fact::known(masked.into(), name), version, ..Snapshot::default() };
    Ok(CcmSpec::new(provider, &snapshot, &MigrationSpec::default())?.conversion.findings)
}

/// RKE writes the config from a tree whose keys have their own spelling. Those that the provider lacks are left out.
pub fn config_from(provider: &dyn Provider, settings: &Value) -> Option<Config> {
    let plain = |name: &str| name.to_lowercase().replace(['-', '_'], "");
    let key = |section: &str, name: &str| {
        let mut keys = provider.info().keys.iter().filter(|key| plain(key.section) == plain(section));
        keys.find_map(|key| Some((key.section, key.names.split_whitespace().find(|own| plain(own) == plain(name))?)))
    };
    let fields = |value| Value::as_object(value).into_iter().flatten();
    match (settings, provider.empty_config()) {
        (Value::String(text), _) => Config::parse(text).ok(),
        (_, Config::Tree { .. }) => Some(Config::json(
            fields(settings).filter_map(|(name, value)| Some((key("", name)?.1.into(), value.clone()))).collect(),
        )),
        (_, Config::Ini(_)) => {
            let mut document = Document::default();
            for (section, entries) in fields(settings) {
                let nested = fields(entries)
                    .flat_map(|(sub, inner)| fields(inner).map(move |entry| (Some(sub.as_str()), entry)));
                for (subsection, (name, value)) in fields(entries).map(|entry| (None, entry)).chain(nested) {
                    if let Some((section, name)) =
                        key(section, name).filter(|_| !value.is_object() && !value.is_null() && value != "")
                    {
                        document
                            .set(
                                section,
                                subsection,
                                name,
                                &value.as_str().map_or_else(|| value.to_string(), String::from),
                            )
                            .ok()?;
                    }
                }
            }
            Some(Config::Ini(document))
        }
    }
}
