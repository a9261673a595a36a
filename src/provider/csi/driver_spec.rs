//! The CSI driver that suits one cluster.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{ConfigMap, Secret, ServiceAccount};
use k8s_openapi::api::storage::v1::{CSIDriver, CSIDriverSpec};

use super::driver::{CsiDriver, DriverConfig, OLDEST_FOR_DRIVERS, Release, Setup};
use super::pods::Pods;
use crate::flags::Flags;
use crate::model::{Failure, Finding, Kind, Manifest, MigrationSpec, Minor, Secrets, Snapshot};
use crate::provider::ccm_spec::{CONFIG_KEY, CcmSpec};
use crate::provider::config::Config;
use crate::workload::{manifest, non_empty};

pub struct DriverSpec<'a> {
    pub driver: &'static CsiDriver,
    /// The driver inherits from kube-controller-manager what a CCM does.
    pub ccm_spec: CcmSpec<'a>,
    release: &'static Release,
    setup: Setup,
}

impl<'a> DriverSpec<'a> {
    pub fn new(driver: &'static CsiDriver, snapshot: &'a Snapshot, spec: &'a MigrationSpec) -> Result<Self, Failure> {
        let name = driver.name;
        let provider = crate::provider::named(driver.plugin.cloud)
            .ok_or_else(|| Failure::new(format!("{name} belongs to no provider")))?;
        let minor = snapshot.minor().ok_or_else(|| {
            Failure::new(format!("the cluster's version is not known, and the release of {name} depends on it"))
                .hint("read the live cluster, or for `generate` name it with --kubernetes-version")
        })?;
        let release = driver.release(minor).ok_or_else(|| {
            Failure::new(format!("ccmctl knows no release of {name} for Kubernetes {minor}"))
                .hint(format!("install the driver yourself, or first upgrade to {OLDEST_FOR_DRIVERS}"))
        })?;
        // The in-tree config alone has the settings for volumes, so it counts for as long as it can be read.
        let mut ccm_spec = CcmSpec::for_minor(provider, snapshot, spec, minor, true)?;
        if snapshot.cloud_config.value().is_none() && !Flags::is_in_tree(&ccm_spec.inherited_flags()) {
            ccm_spec = CcmSpec::new(provider, snapshot, spec)?;
        }
        Ok(Self { driver, release, setup: (driver.setup)(&ccm_spec)?, ccm_spec })
    }

    pub fn version(&self) -> &'static str {
        self.release.tag
    }

    pub fn findings(&self) -> Vec<Finding> {
        self.setup.findings.clone()
    }

    pub fn notes(&self) -> Vec<String> {
        let on_nodes = self.driver.node_needs_config.then(|| {
            format!("The pods of {} on every Node get its config, with the cloud credentials.", self.driver.name)
        });
        let secret_data = self.secret_data().unwrap_or_default();
        self.setup.notes.iter().cloned().chain(on_nodes).chain(self.pods(&secret_data).notes()).collect()
    }

    /// In the order in which to create them. The CSIDriver is first, as it tells whose the driver is.
    pub fn manifests(&self) -> Result<Vec<Manifest>, Failure> {
        let (driver, data) = (self.driver, self.secret_data()?);
        let spec = CSIDriverSpec {
            attach_required: Some(driver.attaches),
            pod_info_on_mount: Some(driver.has_inline_volumes),
            volume_lifecycle_modes: driver.has_inline_volumes.then(|| vec!["Persistent".into(), "Ephemeral".into()]),
            // 1.19 drops the field.
            fs_group_policy: driver.fs_group_policy.filter(|_| self.ccm_spec.minor >= Minor(20)).map(String::from),
            ..Default::default()
        };
        let mut manifests = vec![manifest(driver.plugin.driver(), CSIDriver { spec, ..Default::default() })];
        let account = |name| manifest(Kind::ServiceAccount.in_system(name), ServiceAccount::default());
        manifests.extend(driver.accounts().map(account));
        manifests.extend(driver.roles.iter().flat_map(|role| role.manifests()));
        if let Some(data) = non_empty(data.clone()).filter(|_| self.ccm_spec.spec.csi_secret.is_none()) {
            let secret = Secret { type_: Some("Opaque".into()), string_data: Some(data), ..Default::default() };
            manifests.push(manifest(driver.secret(), secret));
        }
        if let Some(name) = driver.config_map {
            let content = ConfigMap { data: non_empty(self.setup.switches.clone()), ..Default::default() };
            manifests.push(manifest(Kind::ConfigMap.in_system(name), content));
        }
        manifests.extend(self.pods(&data).daemon_sets()?);
        manifests.push(self.pods(&data).deployment()?);
        Ok(manifests)
    }

    fn pods<'s>(&'s self, secret_data: &'s BTreeMap<String, String>) -> Pods<'s> {
        let Self { driver, ccm_spec, release, setup } = self;
        let variables: Vec<_> = self.secret_env().into_iter().map(|(name, _)| name).collect();
        let files = secret_data.keys().map(String::as_str).filter(|key| !variables.contains(key)).collect();
        Pods { driver, ccm_spec, release, setup, variables, files }
    }

    fn secret_env(&self) -> Vec<(&str, &str)> {
        let mut variables = self.ccm_spec.secret_env();
        variables.retain(|(name, _)| self.setup.controller_env.iter().all(|(own, _)| own != name));
        variables
    }

    /// The keys of its Secret, with their masked values.
    pub fn secret_data(&self) -> Result<BTreeMap<String, String>, Failure> {
        let of_ccm = self.ccm_spec.secret_data().remove(CONFIG_KEY);
        let config = match (self.driver.config, &self.ccm_spec.conversion.csi) {
            (DriverConfig::None, _) => None,
            (DriverConfig::Own(key), Some(own)) if self.ccm_spec.source_config().value().is_some() => {
                Some((key, Config::Ini(own.config.clone()).masked()))
            }
            (DriverConfig::Own(key), _) if self.ccm_spec.source_config().unknown_reason().is_some() => {
                of_ccm.map(|unseen| (key, unseen))
            }
            (DriverConfig::Own(_), _) => {
                let message =
                    format!("the config of {} is made from the in-tree config, and none was found", self.driver.name);
                return Err(Failure::new(message).hint("give a copy of the in-tree config with --cloud-config"));
            }
            (DriverConfig::LikeCcm(key), _) => of_ccm.map(|text| (key, text)),
        };
        let variables = self.secret_env().into_iter().map(|(name, value)| (name, value.to_string()));
        let data = config.into_iter().chain(self.setup.files.clone()).chain(variables);
        Ok(data.map(|(key, value)| (key.into(), value)).collect())
    }

    /// The real values of its Secret.
    pub fn secret_values(&self, sources: &Secrets) -> Result<Secrets, Failure> {
        let mut values = Secrets::default();
        match self.driver.config {
            DriverConfig::None => {}
            DriverConfig::LikeCcm(key) => values.insert(key, self.ccm_spec.config_text(sources)?),
            DriverConfig::Own(key) => values.insert(key, self.ccm_spec.csi_config_text(sources)?),
        }
        self.setup.files.iter().for_each(|(key, text)| values.insert(*key, text));
        let of_ccm = self.ccm_spec.secret_values(sources)?;
        for (name, _) in self.secret_env() {
            values.insert(name, of_ccm.expose(name).unwrap_or_default());
        }
        Ok(values)
    }
}
