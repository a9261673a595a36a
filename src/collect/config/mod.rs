//! What the command line says of the cloud, and the Secret that the resulting config refers to.

mod ccm;
pub mod in_tree;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::Value;

use super::{Collected, Input};
use crate::cluster::Cluster;
use crate::flags::{CLOUD_CONFIG, Flags};
use crate::model::{CcmConfig, Component, ConfigChange, Fact, Failure, Kind, ObjectRef, Secrets};
use crate::provider::{self, CONFIG_KEY, Config, Provider, Setting, deployed_key};
use crate::syntax::redact::MASK;

#[derive(Default)]
pub struct ConfigOverrides {
    /// Stands in for the one on the hosts.
    pub cloud_config: Option<Input>,

    pub settings: Vec<Setting>,
    /// The operator's environment, if it is to be read.
    pub env: Option<Secrets>,
}

impl ConfigOverrides {
    pub fn has_settings(&self) -> bool {
        !self.settings.is_empty() || self.env.is_some()
    }
}

impl Collected {
    /// Call it before the hosts are read.
    pub fn begin_with(&mut self, overrides: &ConfigOverrides) -> Result<(), Failure> {
        overrides.cloud_config.iter().try_for_each(|input| self.use_cloud_config(input))
    }

    /// Call it once the old config has been looked for.
    pub fn apply_settings(&mut self, overrides: &ConfigOverrides) -> Result<(), Failure> {
        let has_settings = overrides.has_settings();
        let Some(provider) = self.spec.provider.as_deref().and_then(provider::named).or(self.provider()) else {
            let failure = Failure::new("--set and --from-env need to know the cloud").hint("name it with --provider");
            return if has_settings { Err(failure) } else { Ok(()) };
        };
        self.note_unread_ccm_config();
        self.change_ccm_config(provider, overrides)?;
        let snapshot = &mut self.snapshot;
        let is_unseen = snapshot.control_plane(Component::ControllerManager).next().is_none();
        if snapshot.cloud_config.unknown_reason().is_some()
            && is_unseen
            && (has_settings || !provider.info().was_in_tree)
        {
            snapshot.cloud_config = Fact::Absent;
        }
        // Settings alone must not pass for a config that could not be read.
        if !has_settings || snapshot.cloud_config.unknown_reason().is_some() {
            return Ok(());
        }
        let name = snapshot.cloud_config.origin().unwrap_or("the config from --set and --from-env").to_string();
        let old = self.secrets.expose(CONFIG_KEY).or(snapshot.cloud_config.value().map(String::as_str));
        let old = old.and_then(|text| Config::parse(text).ok()).filter(|old| !old.is_empty());
        let env = overrides.env.clone().unwrap_or_default();
        let config =
            provider::with_settings(provider, old.unwrap_or(provider.empty_config()), &overrides.settings, &env)?;
        self.keep_cloud_config(&config, &name);
        Ok(())
    }

    /// Until it is read, a CCM's config must not pass for none.
    fn note_unread_ccm_config(&mut self) {
        let snapshot = &self.snapshot;
        let is_only_copy = snapshot.ccm_config.is_none() && snapshot.cloud_config.value().is_none();
        if let Some(ccm) =
            snapshot.ccm().filter(|ccm| is_only_copy && !ccm.is_preflight() && Flags::of(&ccm.args).has(CLOUD_CONFIG))
        {
            let text = Fact::unknown(format!("the config of {} is not in the files given", ccm.workload));
            self.snapshot.ccm_config = Some(CcmConfig { source: ccm.workload.to_string(), text, ..Default::default() });
        }
    }

    /// Settings go on top of the CCM's own config, so that a rotated credential stays unless it is named.
    pub fn change_ccm_config(&mut self, provider: &dyn Provider, overrides: &ConfigOverrides) -> Result<(), Failure> {
        self.spec.config_change = ConfigChange::Kept;
        let Some(own) = &mut self.snapshot.ccm_config else { return Ok(()) };
        // Some CCMs log in by variables alone.
        for name in provider::env_names(provider, own).filter(|name| own.env.contains(*name)) {
            let value = overrides.env.as_ref().and_then(|env| env.expose(name)).filter(|value| !value.is_empty());
            value.into_iter().for_each(|value| self.secrets.insert(deployed_key(name), value));
        }
        let real = self.secrets.expose(&deployed_key(CONFIG_KEY));
        // A real config among the files outranks a snapshot's masked one.
        if overrides.cloud_config.is_some() || (real.is_none() && self.secrets.expose(CONFIG_KEY).is_some()) {
            self.spec.config_change = ConfigChange::Replaced;
        } else if overrides.has_settings() && own.text.unknown_reason().is_none() {
            let old = real.or(own.text.value().map(String::as_str)).and_then(|text| Config::parse(text).ok());
            let old = old.filter(|old| !old.is_empty()).unwrap_or(provider.empty_config());
            let env = overrides.env.clone().unwrap_or_default();
            let old = provider::without_keys_of(provider, old, &env)?;
            let config = provider::with_settings(provider, old, &overrides.settings, &env)?;
            own.text = Fact::known(config.masked(), format!("the config from {}", own.source));
            self.spec.config_change = ConfigChange::Amended;
            self.secrets.insert(deployed_key(CONFIG_KEY), config.text());
        }
        Ok(())
    }

    fn reference(&self) -> Option<ObjectRef> {
        provider::referenced_secret(self.provider()?, &self.snapshot)
    }

    pub async fn follow_reference(&mut self, cluster: &dyn Cluster) {
        let Some(secret) = self.reference() else { return };
        match cluster.get(&secret).await {
            Ok(Some(found)) => self.keep_referenced(&found),
            Ok(None) => self.snapshot.config_secret = Fact::Absent,
            Err(error) => self.snapshot.config_secret = Fact::unknown(error.cause()),
        }
    }

    /// The same among the Secrets that the files held.
    pub fn follow_reference_in_files(&mut self, dumped: &[Value]) {
        let secret = self.reference();
        dumped
            .iter()
            .filter(|found| Some(ObjectRef::of(Kind::Secret, found)) == secret)
            .for_each(|found| self.keep_referenced(found));
    }

    fn keep_referenced(&mut self, secret: &Value) {
        let fields = |name: &str| {
            secret[name].as_object().into_iter().flatten().filter_map(|(key, value)| Some((key, value.as_str()?)))
        };
        let encoded =
            fields("data").filter_map(|(key, value)| Some((key, String::from_utf8(BASE64.decode(value).ok()?).ok()?)));
        let mut masked = std::collections::BTreeMap::new();
        for (key, value) in encoded.chain(fields("stringData").map(|(key, value)| (key, value.into()))) {
            // A password can happen to parse as a config, whose keys would then show.
            let config = Config::parse(&value)
                .ok()
                .filter(|_| key.contains("conf") && !key.ends_with(".password") && !key.ends_with(".username"));
            masked.insert(key.clone(), config.map_or(MASK.into(), |config| config.masked()));
            self.secrets.insert(provider::referenced_key(key), value);
        }
        self.snapshot.config_secret = Fact::known(masked, ObjectRef::of(Kind::Secret, secret).to_string());
    }
}
