//! What differs from cloud to cloud, as data. Beside it, only `release` matches on a cloud's name.

mod alibaba;
mod aws;
mod azure;
mod cloudstack;
mod config;
mod controllers;
mod conversion;
mod deployed;
mod design;
mod digitalocean;
mod embedded;
mod gce;
mod ibm;
mod key;
#[cfg(test)]
mod manifest_tests;
mod node_manager;
mod openstack;
mod others;
mod prediction;
mod program;
mod rbac;
mod recognition;
mod registry;
#[cfg(test)]
pub mod samples;
mod settings;
mod skew;
mod switchover;
#[cfg(test)]
mod tests;
mod vsphere;
mod workload;

pub use config::Config;
pub use controllers::{gained_in, needs_node_manager};
pub use conversion::{Conversion, Fate, KeyFate, Source};
pub use deployed::{deployed_key, with_moved_key, without_keys_of};
pub use design::{
    CONFIG_KEY, Design, DesignOptions, SECURE_PORT, account, manifest, node_manager_names, object_names,
    referenced_key, trial_names,
};
pub use embedded::{config_from, findings_of};
pub use others::advice;
pub use rbac::turns_access;
pub use recognition::{candidates, cloud_of, has_known_keys, named, names, of_cluster, of_config, referenced_secret};
pub use registry::{RegistryLogin, is_cloud_image};
pub use settings::{Setting, with_settings};
pub use switchover::{Switchover, final_identity};
pub use workload::CONTAINER;

use self::key::{Key, Variable};
use self::prediction::pinned_ip;
use self::program::Program;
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
    /// The value of `--provider`, and of an in-tree `--cloud-provider`.
    fn name(&self) -> &'static str;

    /// Other names that stand for it on a command line or in a providerID.
    fn aliases(&self) -> &'static [&'static str] {
        &[]
    }

    /// False for a cloud that Kubernetes never had built in: a cluster with no provider adopts its CCM.
    fn was_in_tree(&self) -> bool {
        true
    }

    fn proof(&self) -> Proof {
        Proof::Source
    }

    /// Every key that the in-tree provider or any of its CCMs knows.
    fn keys(&self) -> &'static [Key];

    /// What `--from-env` reads.
    fn variables(&self) -> &'static [Variable] {
        &[]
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
    fn program(&self, _minor: Minor) -> Program {
        Program::default()
    }

    /// The program's path, where this image has no entry point.
    fn command(&self, _image: &str, minor: Minor) -> Option<&'static str> {
        self.program(minor).command
    }

    fn registry_login(&self) -> Option<&'static RegistryLogin> {
        None
    }

    /// An account in kube-system that its own code acts as, under `--use-service-account-credentials`.
    fn second_account(&self) -> Option<&'static str> {
        None
    }

    /// How the names start of kube-controller-manager's variables that its SDK reads.
    fn env_prefixes(&self) -> &'static [&'static str] {
        &[]
    }
}

/// How far ccmctl's work for a provider was proven.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Proof {
    /// A real cluster was migrated and rolled back.
    Lab,
    /// The real CCM ran with the generated objects.
    Conformance,
    Source,
}

/// The one of these `v1.N.x` tags that is for a minor.
fn tag_for(tags: &'static str, minor: Minor) -> Option<&'static str> {
    tags.split_whitespace().find(|tag| tag.parse() == Ok(minor))
}
