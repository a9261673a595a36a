//! What differs from cloud to cloud, as data. Beside it, only `release` matches on a cloud's name.

mod alibaba;
mod api_address;
mod aws;
mod azure;
mod ccm_profile;
mod ccm_spec;
pub mod chart;
mod cloud_permissions;
mod cloudstack;
mod config;
mod config_merge;
mod controllers;
mod conversion;
mod csi;
mod deployed;
mod digitalocean;
mod embedded;
mod families;
mod gce;
mod ibm;
mod info;
mod key;
#[cfg(test)]
mod manifest_tests;
mod manifests;
mod migration_lease;
mod names;
mod node_manager;
mod openstack;
mod others;
mod prediction;
mod rbac;
mod recognition;
mod registry;
#[cfg(test)]
pub mod samples;
mod settings;
mod skew;
mod successor;
mod switchover;
#[cfg(test)]
mod tests;
mod vsphere;

pub use ccm_spec::{CONFIG_KEY, CcmSpec, SECURE_PORT, referenced_key};
pub use cloud_permissions::CloudPermissions;
pub use config::Config;
pub use config_merge::{changed_scope, merged, say_the_same};
pub use controllers::{gained_in, needs_node_manager};
pub use conversion::{Conversion, Fate, KeyFate, Source};
pub use csi::{
    CsiDriver, DriverConfig, DriverSpec, OLDEST_FOR_DRIVERS, SCRATCH_CONTAINER, check_csi_images, csi_driver,
    csi_drivers, drivers_in_use, scratch_image,
};
pub use deployed::{deployed_key, env_names, with_moved_key, without_keys_of};
pub use embedded::{config_from, findings_of};
pub use info::{Proof, ProviderInfo};
pub use manifests::{CONFIG_FOLDER, CONTAINER};
pub use names::{account, node_manager_names, object_names, preflight_names, secret};
pub use others::advice;
pub use rbac::leader_migration_access;
pub use recognition::{candidates, cloud_of, has_known_keys, of_cluster, of_config, referenced_secret};
pub use registry::{RegistryLogin, is_cloud_image};
pub use settings::{Setting, with_settings};
pub use successor::successor;
pub use switchover::{Switchover, final_identity};

use self::ccm_profile::CcmProfile;
use self::prediction::pinned_ip;
use crate::model::{Minor, ObjectRef};
use crate::syntax::SyntaxError;

pub const PROVIDERS: [&dyn Provider; 9] = [
    &aws::Aws,
    &openstack::OpenStack,
    &vsphere::VSphere,
    &azure::Azure,
    &gce::Gce,
    &cloudstack::CloudStack,
    &ibm::Ibm,
    &alibaba::Alibaba,
    &digitalocean::DigitalOcean,
];

pub trait Provider: Switchover + Sync {
    fn info(&self) -> &'static ProviderInfo;

    fn name(&self) -> &'static str {
        self.info().name
    }

    /// What a config that is built from settings starts as.
    fn empty_config(&self) -> Config {
        Config::default()
    }

    /// The Secret that the in-tree provider reads beside this config.
    fn secret_reference(&self, _config: &Config) -> Option<ObjectRef> {
        None
    }

    /// Converts the in-tree config, keeping its behaviour. It works on masked and on real text alike.
    fn convert(&self, source: &Source) -> Result<Conversion, SyntaxError>;

    /// The newest published image for a minor that has no grave fault.
    fn image(&self, minor: Minor) -> Option<String>;

    /// How its CCM for a minor differs from the stock one.
    fn profile(&self, _minor: Minor) -> CcmProfile {
        CcmProfile::default()
    }

    /// What its CCM and these drivers need in the cloud, beyond what the in-tree provider did.
    fn cloud_permissions(&self, _ccm_spec: &CcmSpec, _drivers: &[&CsiDriver]) -> Result<CloudPermissions, SyntaxError> {
        Ok(CloudPermissions::default())
    }

    /// The program's path, where this image has no entry point.
    fn command(&self, _image: &str, minor: Minor) -> Option<&'static str> {
        self.profile(minor).command
    }
}

/// The one of these `v1.N.x` tags that is for a minor.
fn tag_for(tags: &'static str, minor: Minor) -> Option<&'static str> {
    tags.split_whitespace().find(|tag| tag.parse() == Ok(minor))
}

pub fn named(name: &str) -> Option<&'static dyn Provider> {
    PROVIDERS.into_iter().find(|provider| provider.name() == name || provider.info().aliases.contains(&name))
}

/// Every name that `--provider` takes.
pub fn names() -> Vec<&'static str> {
    PROVIDERS.iter().map(|provider| provider.name()).collect()
}
