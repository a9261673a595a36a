//! The CSI driver that suits one cluster.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{ConfigMap, Secret, ServiceAccount};
use k8s_openapi::api::storage::v1::{CSIDriver, CSIDriverSpec};

use super::driver::{CsiDriver, DriverConfig, OLDEST_FOR_DRIVERS, Release, Setup};
use super::pods::Pods;
use super::sidecars::Sidecar;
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

        // The in-tree config alone has the settings for volumes, so it counts for as long as it can be read.
        let mut ccm_spec = CcmSpec::for_minor(provider, snapshot, spec, minor, true)?;
        if snapshot.cloud_config.value().is_none() && !Flags::is_in_tree(&ccm_spec.inherited_flags()) {
            ccm_spec = CcmSpec::new(provider, snapshot, spec)?;
        }
        Self::beside(driver, ccm_spec)
    }

    /// For that CCM's minor, and from its config.
    pub fn beside(driver: &'static CsiDriver, ccm_spec: CcmSpec<'a>) -> Result<Self, Failure> {
        let release = driver.release(ccm_spec.minor).ok_or_else(|| {
            Failure::new(format!("ccmctl knows no release of {} for Kubernetes {}", driver.name, ccm_spec.minor))
                .hint(format!("install the driver yourself, or first upgrade to {OLDEST_FOR_DRIVERS}"))
        })?;
        Ok(Self { driver, release, setup: (driver.setup)(&ccm_spec)?, ccm_spec })
    }

    /// By container, whether or not upstream still serves them.
    pub fn default_images(&self) -> BTreeMap<String, String> {
        let (driver, release) = (self.driver, self.release);
        let own = [driver.controller.container, driver.node.container].map(|name| (name, release.image(None)));
        let companion = driver.controller.companion.map(|(name, image, _)| (name, self.release.image(Some(image))));
        let sidecars = driver.controller_sidecars().into_iter().map(|sidecar| (sidecar.name(), sidecar));
        let sidecars = sidecars
            .chain([(driver.registrar, Sidecar::Registrar)])
            .map(|(name, sidecar)| (name, sidecar.default_image(self.ccm_spec.minor, self.setup.provisioner_tag)));
        own.into_iter().chain(companion).chain(sidecars).map(|(name, image)| (name.into(), image)).collect()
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

        self.setup.notes.iter().cloned().chain(on_nodes).chain(self.pods().notes()).collect()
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
        if let Some(data) = non_empty(data).filter(|_| self.ccm_spec.spec.csi_secret.is_none()) {
            let secret = Secret { type_: Some("Opaque".into()), string_data: Some(data), ..Default::default() };
            manifests.push(manifest(driver.secret(), secret));
        }
        Ok([manifests, self.workloads()?].concat())
    }

    /// With the ConfigMap of its switches. The controller is the last.
    pub fn workloads(&self) -> Result<Vec<Manifest>, Failure> {
        let content = || ConfigMap { data: non_empty(self.setup.switches.clone()), ..Default::default() };
        let switches = self.driver.config_map.map(|name| manifest(Kind::ConfigMap.in_system(name), content()));
        Ok(switches.into_iter().chain(self.pods().daemon_sets()?).chain([self.pods().deployment()?]).collect())
    }

    fn pods(&self) -> Pods<'_> {
        let Self { driver, ccm_spec, release, setup } = self;
        let variables: Vec<_> = self.secret_env().into_iter().map(|(name, _)| name).collect();
        let config = match driver.config {
            DriverConfig::Own(key) => Some(key),
            DriverConfig::LikeCcm(key) => ccm_spec.has_config().then_some(key),
            DriverConfig::None => None,
        };
        let mut files: Vec<_> = config.into_iter().chain(setup.files.keys().copied()).collect();
        files.sort_unstable();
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
