use std::collections::BTreeMap;

use super::ccm_profile::CcmProfile;
use super::families::Families;
use super::names::{base_name, default_release, minor_for};
use super::{Config, Conversion, Provider, Source, deployed_key, rbac};
use crate::flags::Flags;
use crate::model::{
    CCM_ROLE_LABEL, CcmConfig, Component, ConfigChange, ControlPlanePod, Fact, Failure, Finding, Kind, MigrationSpec,
    Minor, Node, ObjectRef, PREFLIGHT, Permission, ROLE_LABELS, SYSTEM_NAMESPACE, Secrets, Snapshot, Version,
};
use crate::syntax::redact::MASK;

/// The config's key, in the CCM's Secret and in [`Secrets`]. Environment variables go by their names.
pub const CONFIG_KEY: &str = "cloud.conf";
pub const SECURE_PORT: u16 = 10258;
/// What Go's HTTP client and TLS stack read, in either letter case.
const NETWORK_ENV: [&str; 5] = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"];

/// The CCM that suits one cluster. It inherits from kube-controller-manager whatever that gave its provider:
/// config, environment, files, flags and nodes.
pub struct CcmSpec<'a> {
    pub provider: &'static dyn Provider,
    pub profile: CcmProfile,
    pub snapshot: &'a Snapshot,
    pub spec: &'a MigrationSpec,
    /// It only proves the credentials and the Nodes, under names that the installer's own CCM will not take.
    pub is_preflight: bool,
    pub minor: Minor,
    /// Of the masked config. Where that could not be read, of an empty one.
    pub conversion: Conversion,
    /// The CCM's own config needs no change for this minor, and is taken byte for byte.
    pub is_verbatim: bool,
    /// That of the CCM that runs, or else of the one that will.
    pub ccm_version: Version,
    /// Of the addresses that the CCM reports, as far as the config is known.
    pub families: Families,
}

/// Where [`Secrets`] holds a key of the Secret that the in-tree config refers to.
pub fn referenced_key(key: &str) -> String {
    format!("referenced/{key}")
}

fn only_masked(name: &str) -> Failure {
    masked_unless(name, "read the live cluster, or give the real file with --cloud-config")
}

fn masked_unless(name: &str, remedy: &str) -> Failure {
    Failure::new(format!("the value of {name} is not known: a snapshot holds it only masked"))
        .hint(remedy)
        .hint("or, for manifests, name a Secret of your own with --existing-secret")
}

impl<'a> CcmSpec<'a> {
    pub fn new(
        provider: &'static dyn Provider,
        snapshot: &'a Snapshot,
        spec: &'a MigrationSpec,
    ) -> Result<Self, Failure> {
        Self::for_minor(provider, snapshot, spec, minor_for(provider, snapshot.minor()), false)
    }

    pub fn for_minor(
        provider: &'static dyn Provider,
        snapshot: &'a Snapshot,
        spec: &'a MigrationSpec,
        minor: Minor,
        is_preflight: bool,
    ) -> Result<Self, Failure> {
        let profile = provider.profile(minor);
        let conversion = Conversion::default();
        let (is_verbatim, ccm_version, families) = (false, minor.into(), Families::Any);
        let mut ccm_spec = Self {
            provider,
            profile,
            snapshot,
            spec,
            is_preflight,
            minor,
            conversion,
            is_verbatim,
            ccm_version,
            families,
        };
        let image = snapshot.ccm().map(|ccm| ccm.image.clone()).or_else(|| ccm_spec.image().ok());
        ccm_spec.ccm_version = image.and_then(|image| ccm_spec.version_of_image(&image)).unwrap_or(ccm_version);
        ccm_spec.conversion = ccm_spec.convert_for(minor, ccm_spec.chosen_release(), &Secrets::default())?;
        ccm_spec.is_verbatim = ccm_spec.needs_no_conversion();
        if ccm_spec.is_verbatim {
            ccm_spec.conversion = ccm_spec.convert(&Secrets::default())?;
        }
        if ccm_spec.is_verbatim || ccm_spec.source_config().unknown_reason().is_some() {
            ccm_spec.conversion.findings.clear();
        }
        if ccm_spec.source_config().unknown_reason().is_none() {
            ccm_spec.families = provider.families(&ccm_spec.conversion.config);
        }
        Ok(ccm_spec)
    }

    /// What the CCM is given in the cluster, where that could be read. A preflight CCM starts afresh.
    pub fn deployed(&self) -> Option<&'a CcmConfig> {
        self.snapshot.ccm_config.as_ref().filter(|own| !self.is_preflight && own.text.unknown_reason().is_none())
    }

    fn deployed_config(&self) -> Option<&'a Fact<String>> {
        self.deployed().filter(|_| self.spec.config_change != ConfigChange::Replaced).map(|own| &own.text)
    }

    /// The masked config to start from: the CCM's own, or else the in-tree provider's.
    pub fn source_config(&self) -> &'a Fact<String> {
        self.deployed_config().unwrap_or(&self.snapshot.cloud_config)
    }

    pub fn keeps_secret(&self) -> bool {
        self.deployed().is_some_and(|_| self.spec.config_change == ConfigChange::Kept)
    }

    /// A conversion drops keys that ccmctl does not know and writes in-tree defaults out. Neither may happen to a
    /// config that a CCM runs with, unless this minor's CCM needs it changed.
    fn needs_no_conversion(&self) -> bool {
        let needs = &self.conversion.needs;
        let release = self.snapshot.ccm().and_then(|ccm| self.version_of_image(&ccm.image));
        let running = release.map_or(self.minor, |release| release.minor);
        let is_same = |now: Conversion| now.config.text() == self.conversion.config.text();
        self.keeps_secret()
            && needs.env.is_empty()
            && needs.secret_files.is_empty()
            && self.convert_for(running, release, &Secrets::default()).is_ok_and(is_same)
    }

    fn source_text<'s>(&'s self, sources: &'s Secrets) -> &'s str {
        let key = self.deployed_config().map_or(CONFIG_KEY.into(), |_| deployed_key(CONFIG_KEY));
        sources.expose(&key).or(self.source_config().value().map(String::as_str)).unwrap_or_default()
    }

    /// The real value of a variable or a file. The CCM's own is newer than kube-controller-manager's.
    fn value_of<'s>(&self, name: &str, sources: &'s Secrets) -> Option<&'s str> {
        match self.deployed().is_some_and(|own| own.env.contains(name) || own.files.contains(name)) {
            true => sources.expose(&deployed_key(name)),
            false => sources.expose(name),
        }
    }

    fn chosen_release(&self) -> Option<Version> {
        self.version_of_image(self.spec.image.as_ref()?)
    }

    fn convert(&self, sources: &Secrets) -> Result<Conversion, Failure> {
        let mut conversion = self.convert_for(self.minor, self.chosen_release(), sources)?;
        if let Some(config) = self.is_verbatim.then(|| Config::parse(self.source_text(sources)).ok()).flatten() {
            conversion.config = config;
        }
        Ok(conversion)
    }

    /// What `sources` lacks is taken masked from the snapshot.
    fn convert_for(&self, minor: Minor, release: Option<Version>, sources: &Secrets) -> Result<Conversion, Failure> {
        let (snapshot, config) = (self.snapshot, self.source_config());
        // The Secret that the in-tree config refers to is merged into the CCM's config already, and may be older.
        let mut secret = self.deployed_config().map_or_else(|| snapshot.config_secret.clone(), |_| Fact::Absent);
        if let Fact::Known { value: data, .. } = &mut secret {
            for (key, value) in data {
                *value = sources.expose(&referenced_key(key)).unwrap_or(value).into();
            }
        }
        let source = Source {
            text: self.source_text(sources),
            name: config.origin().unwrap_or("cloud config"),
            env: self
                .inherited_env()
                .into_iter()
                .map(|name| (name, self.value_of(name, sources).unwrap_or(MASK)))
                .collect(),
            secret,
            minor,
            release: release.unwrap_or_else(|| default_release(self.provider, minor)),
            is_of_ccm: self.deployed_config().is_some(),
            cluster_uid: snapshot.cluster.uid.as_deref(),
            load_balancers: snapshot.load_balancers.value().map(Vec::as_slice),
        };
        self.provider.convert(&source).map_err(|error| {
            Failure::new(format!("{}: {error}", source.name))
                .hint("correct the file, and check that it is this provider's")
        })
    }

    /// What there is to say of the config to a minor's CCM.
    pub fn config_findings(&self, minor: Minor) -> Vec<Finding> {
        self.convert_for(minor, None, &Secrets::default()).map(|conversion| conversion.findings).unwrap_or_default()
    }

    /// The CCM's real config, from the real config and environment in `sources`.
    pub fn config_text(&self, sources: &Secrets) -> Result<String, Failure> {
        real_text(&self.convert(sources)?.config)
    }

    pub fn csi_config_text(&self, sources: &Secrets) -> Result<String, Failure> {
        let config = self.convert(sources)?.csi.map(|csi| csi.config).ok_or_else(|| {
            Failure::new(format!("this config gives the CSI driver of {} none of its own", self.provider.name()))
                .hint("give the in-tree config of a cloud whose driver has one; the providers' pages say which")
        })?;
        real_text(&Config::Ini(config))
    }

    /// The real values of the CCM's Secret.
    pub fn secret_values(&self, sources: &Secrets) -> Result<Secrets, Failure> {
        let mut values = Secrets::default();
        values.insert(CONFIG_KEY, self.config_text(sources)?);
        for name in self.inherited_env().into_iter().chain(self.deployed_files()) {
            let value =
                self.value_of(name, sources).ok_or_else(|| match sources.expose(&deployed_key(CONFIG_KEY)) {
                    Some(_) => Failure::new(format!("the CCM's {name} is not text, so ccmctl cannot copy it"))
                        .hint("keep the Secret as it is, and name it with --existing-secret"),
                    None => masked_unless(name, "read the live cluster"),
                })?;
            values.insert(name, value);
        }
        let needs = self.convert(sources)?.needs;
        for (name, value) in needs.env.into_iter().chain(needs.secret_files) {
            if value.contains(MASK) {
                return Err(only_masked(&name));
            }
            values.insert(name, value);
        }
        Ok(values)
    }

    pub fn name(&self) -> String {
        base_name(self.provider) + if self.is_preflight { PREFLIGHT } else { "" }
    }

    pub fn existing_secret(&self) -> Option<&'a String> {
        self.spec.choices.lasting.existing_secret.as_ref()
    }

    /// The CCM's `--cloud-provider`.
    pub fn cloud(&self) -> &'static str {
        self.profile.cloud.unwrap_or(self.provider.name())
    }

    pub fn image(&self) -> Result<String, Failure> {
        let mirrored = |image: String| self.spec.mirrored(&image);
        self.spec.image.clone().or_else(|| self.provider.image(self.minor).map(mirrored)).ok_or_else(|| {
            Failure::new(format!("ccmctl knows no {} CCM image for Kubernetes {}", self.provider.name(), self.minor))
                .hint("name an image with --image")
        })
    }

    /// The workload that runs the CCM now, or the one that will.
    pub fn workload(&self) -> ObjectRef {
        self.snapshot.ccm().map_or_else(|| Kind::DaemonSet.in_system(&self.name()), |ccm| ccm.workload.clone())
    }

    pub fn user(&self) -> String {
        format!("system:serviceaccount:{SYSTEM_NAMESPACE}:{}", self.name())
    }

    pub fn permissions(&self) -> Vec<Permission> {
        rbac::permissions(&self.profile, self.minor)
    }

    /// The one to inherit from: an in-tree one, while any is left.
    pub fn controller_manager(&self) -> Option<&'a ControlPlanePod> {
        self.snapshot.control_plane(Component::ControllerManager).min_by_key(|pod| !Flags::of(&pod.args).is_in_tree())
    }

    pub fn inherited_flags(&self) -> Flags<'a> {
        Flags::of(self.inherited_args().map_or(&[], Vec::as_slice))
    }

    /// Those that run, or else those that a file declares.
    pub fn inherited_args(&self) -> Option<&'a Vec<String>> {
        let declared =
            || self.snapshot.declarations.iter().find(|found| found.component == Component::ControllerManager);
        self.controller_manager().map(|pod| &pod.args).or_else(|| Some(&declared()?.args))
    }

    fn inherited_env(&self) -> Vec<&'a str> {
        let is_needed = |name: &&str| {
            self.provider.info().env_prefixes.iter().any(|prefix| name.starts_with(prefix))
                || NETWORK_ENV.contains(&name.to_uppercase().as_str())
        };
        let of_manager = self.controller_manager().into_iter().flat_map(|pod| &pod.env).map(String::as_str);
        let mut names: Vec<_> = of_manager.filter(is_needed).collect();
        if let Some(own) = self.deployed() {
            names.retain(|name| self.spec.config_change == ConfigChange::Replaced || own.env.contains(*name));
            let is_other = |name: &&str| !names.contains(name) && self.profile.env.iter().all(|(set, _)| set != name);
            let others: Vec<_> = own.env.iter().map(String::as_str).filter(is_other).collect();
            names.extend(others);
        }
        names
    }

    fn deployed_files(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.deployed().into_iter().flat_map(|own| &own.files).map(String::as_str)
    }

    /// The files beside the config in the CCM's Secret, with their masked content.
    pub fn secret_files(&self) -> BTreeMap<&str, &str> {
        self.deployed_files().map(|name| (name, MASK)).chain(as_pairs(&self.conversion.needs.secret_files)).collect()
    }

    /// The variables that go through the CCM's Secret, with their masked values.
    pub fn secret_env(&self) -> Vec<(&str, &str)> {
        let own = &self.conversion.needs.env;
        let inherited = self.inherited_env().into_iter().filter(|name| !own.contains_key(*name));
        inherited.map(|name| (name, MASK)).chain(as_pairs(own)).collect()
    }

    pub fn has_config(&self) -> bool {
        !self.conversion.config.is_empty() || self.source_config().unknown_reason().is_some()
    }

    /// Role labels that the control plane's Nodes have, or get with the upgrade to 1.24, which takes `master` away.
    pub(super) fn role_labels(&self) -> Vec<&'static str> {
        let has = |label: &str| self.snapshot.nodes.items().iter().any(|node| node.labels.contains_key(label));
        let in_use = |label: &&str| has(label) || (*label == ROLE_LABELS[0] && has(ROLE_LABELS[1]));
        let used: Vec<_> = ROLE_LABELS.into_iter().chain([CCM_ROLE_LABEL]).filter(in_use).collect();
        if used.is_empty() { ROLE_LABELS.into() } else { used }
    }

    /// The Nodes that the generated workload runs on.
    pub fn nodes(&self) -> Vec<&'a Node> {
        self.snapshot.nodes.items().iter().filter(|node| node.may_run_ccm()).collect()
    }

    /// The keys of the CCM's Secret, with their masked values.
    pub fn secret_data(&self) -> BTreeMap<String, String> {
        let config = match self.source_config().unknown_reason() {
            Some(_) => "(the converted cloud config, which was not seen)".into(),
            None => self.conversion.config.masked(),
        };
        let config = self.has_config().then_some((CONFIG_KEY, config.as_str()));
        let data = config.into_iter().chain(self.secret_files()).chain(self.secret_env());
        data.map(|(key, value)| (key.into(), value.into())).collect()
    }
}

fn real_text(config: &Config) -> Result<String, Failure> {
    config.masked_key().map_or_else(|| Ok(config.text().into()), |key| Err(only_masked(&key)))
}

fn as_pairs(map: &BTreeMap<String, String>) -> impl Iterator<Item = (&str, &str)> {
    map.iter().map(|(key, value)| (key.as_str(), value.as_str()))
}
