//! Reads what a CCM is given in the cluster: through its workload, or from the Secret that it has left.
//! A plain audit does without, so that it needs no access to Secrets.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::{Collected, ConfigOverrides, in_tree};
use crate::cluster::api::{self, ContainerInputs, PodInputs};
use crate::cluster::objects;
use crate::cluster::objects::inputs::{self, DataRef, EnvSource, FileSource};
use crate::cluster::{Cluster, Query};
use crate::flags::{CLOUD_CONFIG, Flags};
use crate::host::Hosts;
use crate::model::{
    Ccm, CcmConfig, Fact, Failure, Kind, Node, ObjectRef, PendingUpdate, SYSTEM_NAMESPACE, Snapshot, is_managed,
};
use crate::provider::{self, CONFIG_KEY, Config, Provider, deployed_key};
use crate::syntax::text;

type Data = BTreeMap<String, Vec<u8>>;

/// With its real values.
#[derive(Default)]
struct Found {
    config: Option<Vec<u8>>,
    env: Data,
    files: Data,
}

impl Collected {
    /// `hosts` is `None` without host access.
    pub async fn add_running_config(
        &mut self,
        cluster: &dyn Cluster,
        hosts: Option<&dyn Hosts>,
        ccm: &Ccm,
        overrides: &ConfigOverrides,
    ) -> Result<(), Failure> {
        let reader =
            Reader { cluster, hosts, snapshot: &self.snapshot, ccm, is_replaced: overrides.cloud_config.is_some() };
        let found = reader.read().await;
        self.keep_ccm_config(&ccm.workload, found, overrides)
    }

    /// Someone else's Secret counts only if `--existing-secret` names it, and nothing else tells of a config.
    pub async fn add_left_secret(&mut self, cluster: &dyn Cluster, overrides: &ConfigOverrides) -> Result<(), Failure> {
        self.snapshot.ccm_config = None;
        let Some(provider) = self.provider() else { return Ok(()) };
        let theirs = self.spec.choices.lasting.existing_secret.as_ref();
        let has_other_source = in_tree::may_be_in_tree(&self.snapshot)
            || overrides.cloud_config.is_some()
            || (overrides.has_settings() && !provider.info().was_in_tree);
        if theirs.is_some() && has_other_source {
            return Ok(());
        }
        let secret = theirs.map_or(provider::secret(provider), |name| Kind::Secret.in_system(name));
        let found = match cluster.get(&secret).await {
            Ok(Some(object)) if theirs.is_some() || is_managed(&object) => {
                let mut data = data_of(Kind::Secret, &object);
                let config = data.remove(CONFIG_KEY);
                let (env, files) = data.into_iter().partition(|(key, _)| is_variable(key));
                Ok(Found { config, env, files })
            }
            Ok(_) => return Ok(()),
            Err(error) => Err(format!("{secret}: {}", error.cause())),
        };
        self.keep_ccm_config(&secret, found, overrides)
    }

    fn keep_ccm_config(
        &mut self,
        source: &ObjectRef,
        found: Result<Found, String>,
        overrides: &ConfigOverrides,
    ) -> Result<(), Failure> {
        let Some(provider) = self.provider() else { return Ok(()) };
        let mut kept = CcmConfig { source: source.to_string(), ..CcmConfig::default() };
        let config = found.and_then(|mut found| {
            found.config.take_if(|_| overrides.cloud_config.is_some());
            self.take_in(provider, found, &mut kept)
        });
        self.secrets.insert(deployed_key(CONFIG_KEY), config.as_ref().map_or("", Config::text));
        let masked = config.map(|config| (!config.is_empty()).then(|| config.masked()));
        kept.text = Fact::from_read(masked, format!("the config from {source}"));
        self.snapshot.ccm_config = Some(kept);
        self.change_ccm_config(provider, overrides)
    }

    fn take_in(
        &mut self,
        provider: &'static dyn Provider,
        found: Found,
        kept: &mut CcmConfig,
    ) -> Result<Config, String> {
        let parsed = found.config.map(|bytes| Config::parse(&text::decode(&bytes)?)).transpose();
        let name = format!("the config of {}", kept.source);
        let invalid = |cause: String| format!("{cause}; correct that config, or replace it with --cloud-config");
        let parsed = parsed.map_err(|error| invalid(format!("{name}: {error}")))?;
        let mut config = parsed.filter(|config| !config.is_empty()).unwrap_or(provider.empty_config());
        for (data, names) in [(found.env, &mut kept.env), (found.files, &mut kept.files)] {
            for (name, value) in data {
                // What is no text is known only by its name.
                let value = String::from_utf8(value).ok();
                match value.as_ref().and_then(|value| provider::with_moved_key(provider, &config, &name, value)) {
                    Some(whole) => config = whole,
                    None => {
                        value.into_iter().for_each(|value| self.secrets.insert(deployed_key(&name), value));
                        names.insert(name);
                    }
                }
            }
        }
        let checked = provider::findings_of(provider, &name, &config.masked(), self.snapshot.minor());
        checked.map(|_| config).map_err(|failure| invalid(failure.message))
    }
}

fn is_variable(key: &str) -> bool {
    key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn data_of(kind: Kind, object: &Value) -> Data {
    let entry = |(key, value): (&String, &Value)| {
        let value = value.as_str()?;
        Some((key.clone(), if kind == Kind::Secret { BASE64_STANDARD.decode(value).ok()? } else { value.into() }))
    };
    object["data"].as_object().into_iter().flatten().filter_map(entry).collect()
}

struct Reader<'a> {
    cluster: &'a dyn Cluster,
    hosts: Option<&'a dyn Hosts>,
    snapshot: &'a Snapshot,
    ccm: &'a Ccm,
    /// By `--cloud-config`, so the CCM's own config need not be there.
    is_replaced: bool,
}

impl Reader<'_> {
    async fn read(&self) -> Result<Found, String> {
        let (workload, spec) = (&self.ccm.workload, self.pod_spec().await?);
        let namespace = workload.namespace.as_deref().unwrap_or(SYSTEM_NAMESPACE);
        let container = spec.containers.iter().find(|found| found.name == self.ccm.container);
        let container = container.ok_or_else(|| format!("{workload} changed while it was read"))?;
        let mut found = Found { env: self.env(container, namespace).await?, ..Found::default() };
        let Some(path) = Flags::of(&self.ccm.args).get(CLOUD_CONFIG) else { return Ok(found) };
        let mut path = path.to_string();
        // A variable that only names the file has done its work.
        found.env.retain(|name, value| {
            let expanded = path.replace(&format!("$({name})"), &String::from_utf8_lossy(value));
            std::mem::replace(&mut path, expanded) == path
        });
        let unread = |why: &str| format!("{workload} reads {path}, {why}");
        match inputs::file_source(&spec, container, namespace, &path) {
            Some(FileSource::Volume(name, sources)) => {
                for (from, listed) in &sources {
                    let data = self.data(from).await?;
                    let renamed = listed.iter().filter_map(|(key, path)| Some((path.clone(), data.get(key)?.clone())));
                    found.files.extend(if listed.is_empty() { data.clone() } else { renamed.collect() });
                }
                found.config = found.files.remove(&name);
                // Each is to be a key of one Secret, beside the config and the variables.
                found
                    .files
                    .retain(|name, _| !name.contains('/') && name != CONFIG_KEY && !found.env.contains_key(name));
                if found.config.is_none() && !self.is_replaced {
                    return Err(unread(&format!("which {} does not hold", sources[0].0.object)));
                }
            }
            _ if self.is_replaced => {}
            Some(FileSource::Host(path)) => found.config = Some(self.host_file(&spec, &path).await?.into()),
            None => return Err(unread("which is in no Secret, ConfigMap or host file")),
        }
        Ok(found)
    }

    /// By a list, which is all that an audit's role allows.
    async fn pod_spec(&self) -> Result<PodInputs, String> {
        let workload = &self.ccm.workload;
        let query = Query::all(workload.kind).within(workload.namespace.as_deref());
        let query = query.fields(format!("metadata.name={}", workload.name));
        // A config that is not proven yet must not be taken for the CCM's own.
        let proven = |found: &Value| match PendingUpdate::of(found) {
            Some(update) => api::read(&update.template["spec"]),
            None => api::read(objects::pod_spec(workload.kind, found)),
        };
        let specs = self.cluster.collect(&query, |found| Ok(Some(proven(found)))).await;
        Ok(specs.map_err(|error| format!("{workload}: {}", error.cause()))?.pop().unwrap_or_default())
    }

    async fn data(&self, DataRef { object, is_optional }: &DataRef) -> Result<Data, String> {
        match self.cluster.get(object).await.map_err(|error| format!("{object}: {}", error.cause()))? {
            Some(found) => Ok(data_of(object.kind, &found)),
            None if *is_optional || self.is_replaced => Ok(Data::new()),
            None => Err(format!("{} refers to {object}, which does not exist", self.ccm.workload)),
        }
    }

    /// Without the API server's address, which every generated workload has.
    async fn env(&self, container: &ContainerInputs, namespace: &str) -> Result<Data, String> {
        let mut env = Data::new();
        for source in inputs::env_sources(container, namespace) {
            match source {
                EnvSource::Literal { name, value } => _ = env.insert(name, value.into()),
                EnvSource::EveryKey { prefix, from } => {
                    env.extend(self.data(&from).await?.into_iter().map(|(key, value)| (prefix.clone() + &key, value)))
                }
                EnvSource::Key { name, from, key } => match self.data(&from).await?.remove(&key) {
                    Some(value) => _ = env.insert(name, value),
                    None if from.is_optional || self.is_replaced => {}
                    None => return Err(format!("{} has no key {key}, which {} reads", from.object, self.ccm.workload)),
                },
            }
        }
        env.retain(|name, _| !name.starts_with("KUBERNETES_SERVICE_"));
        Ok(env)
    }

    /// On the control plane, if the CCM can run there.
    async fn host_file(&self, spec: &PodInputs, path: &str) -> Result<String, String> {
        let hosts =
            self.hosts.ok_or_else(|| format!("{path} is on the hosts, and needs host access or --cloud-config"))?;
        let runs_it = |node: &&Node| match &spec.node_name {
            Some(name) => node.name == *name,
            None => self.ccm.placement.as_ref().is_none_or(|pods| pods.fits(node)),
        };
        let nodes = self.snapshot.nodes.items().iter().filter(runs_it);
        let (mut chosen, others): (Vec<_>, Vec<_>) = nodes.partition(|node| self.snapshot.is_control_plane(node));
        if chosen.is_empty() {
            chosen.extend(others.first());
        }
        let places = chosen.iter().map(|node| (node.name.clone(), path.to_string())).collect();
        let read = in_tree::read_copies(hosts, self.snapshot, places).await?;
        read.map(|(config, _)| config.text().into()).ok_or_else(|| format!("no Node runs the CCM that reads {path}"))
    }
}
