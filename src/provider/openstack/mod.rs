mod config;

use super::Provider;
use super::conversion::{Conversion, Key, Source};
use crate::model::Minor;
use crate::syntax::SyntaxError;

pub struct OpenStack;

/// Each is the tag that upstream's own manifest for that minor names.
const TAGS: [&str; 17] = [
    "v1.20.0", "v1.21.0", "v1.22.0", "v1.23.0", "v1.24.6", "v1.25.6", "v1.26.4", "v1.27.3", "v1.28.3", "v1.29.1",
    "v1.30.3", "v1.31.4", "v1.32.1", "v1.33.1", "v1.34.1", "v1.35.0", "v1.36.0",
];

impl Provider for OpenStack {
    fn name(&self) -> &'static str {
        "openstack"
    }

    fn keys(&self) -> &'static [Key] {
        config::KEYS
    }

    fn convert(&self, source: &Source) -> Result<Conversion, SyntaxError> {
        config::convert(source)
    }

    fn image(&self, minor: Minor) -> Option<String> {
        let registry = if minor >= Minor(25) { "registry.k8s.io/provider-os" } else { "docker.io/k8scloudprovider" };
        let tag = TAGS.iter().find(|tag| tag.parse() == Ok(minor))?;
        Some(format!("{registry}/openstack-cloud-controller-manager:{tag}"))
    }

    fn command(&self) -> Option<&'static str> {
        Some("/bin/openstack-cloud-controller-manager")
    }

    fn env_prefix(&self) -> &'static str {
        "OS_"
    }

    fn id_pattern(&self) -> &'static str {
        r"^openstack://[^/]*/[^/]+$"
    }
}
