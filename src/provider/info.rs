//! What is fixed of a cloud, whatever the cluster and the release.

use super::chart::CcmChart;
use super::csi::CsiDriver;
use super::key::{Key, Variable};
use super::registry::RegistryLogin;

pub struct ProviderInfo {
    /// The value of `--provider`, and of an in-tree `--cloud-provider`.
    pub name: &'static str,
    /// Other names that stand for it on a command line or in a providerID.
    pub aliases: &'static [&'static str],
    /// False for a cloud that Kubernetes never had built in: a cluster with no provider adopts its CCM.
    pub was_in_tree: bool,
    pub proof: Proof,
    /// Every key that the in-tree provider or any of its CCMs knows.
    pub keys: &'static [Key],
    /// Those that say which of the cloud's resources are this cluster's.
    pub scope_keys: &'static [&'static str],
    /// What `--from-env` reads.
    pub variables: &'static [Variable],
    /// What a providerID that its CCM can read looks like.
    pub id_pattern: &'static str,
    pub registry_login: Option<&'static RegistryLogin>,
    pub csi_drivers: &'static [CsiDriver],
    /// Upstream's chart of its CCM, or why none can take ccmctl's over.
    pub chart: Result<CcmChart, &'static str>,
    /// An account in kube-system that its own code acts as, under `--use-service-account-credentials`.
    pub second_account: Option<&'static str>,
    /// How the names start of kube-controller-manager's variables that its SDK reads.
    pub env_prefixes: &'static [&'static str],
    /// The annotation that keeps a balancer off the internet.
    pub internal_annotation: Option<(&'static str, &'static str)>,
    /// How the labels, annotations and finalizers start that only this cloud's CCM, or ccmctl for it, writes.
    pub own_keys: &'static [&'static str],
    /// What only the operator can do afterwards.
    pub account_notes: &'static [&'static str],
}

impl ProviderInfo {
    pub const DEFAULT: Self = Self {
        name: "",
        aliases: &[],
        was_in_tree: true,
        proof: Proof::Source,
        keys: &[],
        scope_keys: &[],
        variables: &[],
        id_pattern: "",
        registry_login: None,
        csi_drivers: &[],
        chart: Err("ccmctl knows no chart of this CCM"),
        second_account: None,
        env_prefixes: &[],
        internal_annotation: None,
        own_keys: &[],
        account_notes: &[],
    };

    pub fn is_own_key(&self, key: &str) -> bool {
        self.own_keys.iter().any(|start| key.starts_with(start))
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
