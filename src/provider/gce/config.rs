//! No key was renamed and no default changed.

use crate::model::{RuleId, Severity};
use crate::provider::conversion::{Conversion, Source};
use crate::provider::key::Key;
use crate::syntax::SyntaxError;
use crate::syntax::gcfg::Document;

const GLOBAL: &str = "global";

pub const KEYS: &[Key] = &[
    Key::secret(GLOBAL, "token-body"),
    Key::text(GLOBAL, "token-url project-id network-project-id network-name subnetwork-name secondary-range-name"),
    Key::text(
        GLOBAL,
        "node-tags node-instance-prefix api-endpoint container-api-endpoint local-zone alpha-features stack-type",
    ),
    Key::boolean(GLOBAL, "regional multizone"),
];

pub fn has_one_zone(config: &Document) -> bool {
    !config.is_on(GLOBAL, "multizone") && !config.is_on(GLOBAL, "regional")
}

pub fn convert(source: &Source) -> Result<Conversion, SyntaxError> {
    let (mut conversion, old) = Conversion::of_ini(source, KEYS)?;
    conversion.needs.supports_routes = true;
    conversion.needs.region = old.value(GLOBAL, "local-zone").and_then(|zone| Some(zone.rsplit_once('-')?.0.into()));
    if has_one_zone(&old) {
        conversion.report(
            RuleId::ConfigScope,
            Severity::Info,
            "multizone",
            "multizone is off, so the CCM looks for a new Node's machine only in its own zone",
            "if the cluster spans zones, or will, pass --set multizone=true",
        );
    }
    if old.value(GLOBAL, "token-url") == Some("nil") {
        conversion.report(
            RuleId::ConfigCredentials,
            Severity::Info,
            "token-url",
            "token-url = nil selects Application Default Credentials",
            "the CCM gets kube-controller-manager's GOOGLE_APPLICATION_CREDENTIALS and its mount, if it has them",
        );
    }
    if old.value(GLOBAL, "token-body").is_some() {
        conversion.report(
            RuleId::ConfigCredentials,
            Severity::Warning,
            "token-body",
            "the CCM writes token-body to its log as it starts, as the in-tree provider does",
            "limit who may read that log",
        );
    }
    Ok(conversion.finish())
}
