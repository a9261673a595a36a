//! An in-tree provider's config. Many other programs have a `[global]` too, so only its keys tell.

use serde_json::Value;

use crate::collect::files::part::Part;
use crate::collect::files::reader::Reader;
use crate::collect::files::reading::CloudConfig;
use crate::collect::input::LARGEST_CONFIG;
use crate::provider::{self, Config};
use crate::syntax::kind::{self, Kind};
use crate::syntax::{SyntaxError, template};

pub fn read(reader: &mut Reader, part: &Part) {
    let (input, is_ini) = (reader.input, kind::of(part.text) == Kind::Ini);
    // A password must be taken byte for byte.
    let text = if part.depth == 0 { &input.text } else { part.text };
    let may_be_meant = || !is_ini || text.to_lowercase().contains("[global]") || reader.provider.is_some();
    let is_named = reader.is_named && part.depth == 0 && may_be_meant();
    let config = match text.len() > LARGEST_CONFIG {
        true => Err(SyntaxError::new(format!("a config may have at most {} MiB", LARGEST_CONFIG >> 20))),
        false => Config::parse(text),
    };
    let is_template =
        template::has_statement(text) || text.contains("{{") || (!is_named && template::has_placeholder(text));
    let config = match config {
        Ok(config) if !is_template || is_named => config,
        Err(error) if part.depth == 0 && is_ini => {
            return reader.fail(input.invalid(&error), !is_template && provider::has_known_keys(text));
        }
        _ => return,
    };
    let chosen = reader.provider.and_then(provider::named).filter(|_| is_named && is_ini);
    let (provider, candidates) = (chosen.or(provider::of_config(&config)), provider::candidates(&config));
    // A key or two, such as `region`, can be any program's.
    let has_its_name = input.name.rsplit('/').next().is_some_and(|name| name.contains("cloud"));
    let is_certain = !candidates.is_empty() && (config.len() > 2 || has_its_name);
    if !is_certain && !(is_named && (provider.is_some() || is_ini)) {
        return;
    }
    let origin = match part.depth {
        0 => input.name.clone(),
        _ => format!("the config from {}", reader.location(part.line_at(0))),
    };
    let checked =
        provider.map_or(Ok(Vec::new()), |provider| provider::findings_of(provider, &origin, &config.masked(), None));
    match checked.and_then(|_| input.require_whole()) {
        Err(failure) if part.depth == 0 => return reader.fail(failure, true),
        Err(_) => return,
        Ok(()) if is_ini => reader.report_mark(part, "the in-tree provider"),
        Ok(()) => {}
    }
    reader.reading.config.get_or_insert(CloudConfig { config, origin, is_embedded: part.depth > 0 });
}

/// For an installer's config that holds the provider's: as its text, or as a tree of its settings.
pub fn read_settings(reader: &mut Reader, cloud: &str, settings: &Value) {
    let provider = provider::named(cloud).filter(|_| !settings.is_null());
    let config = provider.and_then(|provider| provider::config_from(provider, settings));
    let origin = format!("the config from {}", reader.input.name);
    reader.reading.config = config.map(|config| CloudConfig { config, origin, is_embedded: true });
}
