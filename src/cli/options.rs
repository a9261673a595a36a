//! Flags that several subcommands share.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Args, ColorChoice, ValueEnum};

use super::invocation::Invocation;
use super::values::{image, object_name, registry};
use crate::audit::RULES;
use crate::cluster::Connection;
use crate::collect::{ConfigOverrides, Input, SshAddress};
use crate::execute::{Limits, MaxUnavailable};
use crate::host::SshOptions;
use crate::installer;
use crate::model::{Exit, Failure, MigrationSpec, Secrets, Waiver};
use crate::provider::{self, PROVIDERS, Provider};
use crate::workflow::{Access, HostAccess, Sources};

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// The kubeconfig [default: $KUBECONFIG, or ~/.kube/config]
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The context in it [default: the current one]
    #[arg(long, global = true, value_name = "NAME")]
    context: Option<String>,
    /// The user to impersonate
    #[arg(long = "as", global = true, value_name = "USER")]
    impersonate: Option<String>,
    /// The longest wait for one API request; 0 for no limit
    #[arg(long, global = true, value_name = "DURATION", default_value = "30s", value_parser = duration)]
    request_timeout: Duration,
    /// How to reach the hosts [default: ssh where it is needed or with an --ssh flag, else none]
    #[arg(long, global = true, value_name = "WAY")]
    host_access: Option<Way>,
    /// The image of the privileged pods of --host-access pod; it needs sleep and nsenter
    #[arg(long, global = true, value_name = "REF", default_value = "docker.io/library/busybox:1.36.1", value_parser = image)]
    host_image: String,
    /// The file to use instead of ~/.ssh/config
    #[arg(long, global = true, value_name = "FILE")]
    ssh_config: Option<PathBuf>,
    /// The user to log in as; any but root needs sudo without a password
    #[arg(long, global = true, value_name = "USER")]
    ssh_user: Option<String>,
    /// Which of a Node's addresses to log in to [default: internal-ip]
    #[arg(long, global = true, value_name = "KIND")]
    ssh_address: Option<SshAddress>,
    /// What installed the cluster [default: detected from the cluster]
    #[arg(long, global = true, value_name = "NAME", value_parser = PossibleValuesParser::new(installer::all().map(|one| one.id)))]
    pub installer: Option<String>,
    /// A control-plane host that is not a Node, as ssh takes it; may be repeated [default: the API servers' addresses]
    #[arg(long, global = true, value_name = "HOST")]
    control_plane_host: Vec<String>,
    /// Accept a rule's findings, or one subject's; may be repeated
    #[arg(long, global = true, value_name = "RULE[:SUBJECT]", value_parser = waiver)]
    allow: Vec<Waiver>,
    /// Where journals are kept [default: $XDG_STATE_HOME/ccmctl, or ~/.local/state/ccmctl]
    #[arg(long, global = true, value_name = "DIR", env = "CCMCTL_STATE_DIR", hide_env_values = true)]
    state_dir: Option<PathBuf>,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,
    /// Show progress as a line for every change and gate
    #[arg(short, long, global = true)]
    pub verbose: bool,
    #[arg(skip)]
    pub invocation: Invocation,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Way {
    Ssh,
    Pod,
    None,
}

impl Global {
    /// `hosts_by_default` is for a command that cannot do without them.
    pub fn access(&self, hosts_by_default: bool) -> Access {
        let names_ssh = self.ssh_config.is_some()
            || self.ssh_user.is_some()
            || self.ssh_address.is_some()
            || !self.control_plane_host.is_empty();
        Access {
            connection: Connection {
                kubeconfig: self.kubeconfig.clone(),
                context: self.context.clone(),
                impersonate: self.impersonate.clone(),
                request_timeout: self.request_timeout,
            },
            ssh: SshOptions { config: self.ssh_config.clone(), user: self.ssh_user.clone() },

            ssh_address: self.ssh_address.unwrap_or_default(),
            hosts: match self.host_access.unwrap_or(if hosts_by_default || names_ssh { Way::Ssh } else { Way::None }) {
                Way::Ssh => HostAccess::Ssh,
                Way::Pod => HostAccess::Pod { image: self.host_image.clone() },
                Way::None => HostAccess::None,
            },
        }
    }

    pub fn names_cluster(&self) -> bool {
        self.kubeconfig.is_some() || self.context.is_some()
    }

    pub fn uses_pods(&self) -> bool {
        self.host_access == Some(Way::Pod)
    }

    pub fn spec(&self) -> MigrationSpec {
        let mut spec = MigrationSpec { waivers: self.allow.clone(), ..MigrationSpec::default() };
        spec.choices.lasting.installer = self.installer.clone();
        spec.choices.lasting.control_plane_hosts = self.control_plane_host.clone();
        spec
    }

    pub fn state_folder(&self) -> Result<PathBuf> {
        let from_env = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let usual = from_env("XDG_STATE_HOME")
            .or_else(|| Some(from_env("HOME")?.join(".local/state")))
            .map(|base| base.join("ccmctl"));
        Ok(self.state_dir.clone().or(usual).ok_or_else(|| {
            Failure::new("there is no home folder to keep the journal in").hint("name a folder with --state-dir")
        })?)
    }
}

#[derive(Args)]
pub struct Inputs {
    /// Read a snapshot, a kubectl dump, a manifest, a config, a unit, a folder of those, or - instead of the live cluster; may be repeated
    #[arg(long, value_name = "PATH")]
    pub from: Vec<PathBuf>,

    /// The cloud; for a cluster that has no provider, the one to adopt [default: told from the cluster or the config]
    #[arg(long, value_name = "NAME", value_parser = providers())]
    provider: Option<String>,
    #[command(flatten)]
    config: ConfigArgs,
}

#[derive(Args)]
pub struct ConfigArgs {
    /// Use this copy of the in-tree cloud config instead of the one on the hosts
    #[arg(long, value_name = "FILE")]
    cloud_config: Option<PathBuf>,
    /// Give a key of the cloud config this value, which may not be a secret; may be repeated
    #[arg(long, value_name = "[SECTION.]KEY=VALUE")]
    set: Vec<String>,
    /// Take what the cloud config lacks from the variables that the cloud's own tools read, such as OS_PASSWORD
    #[arg(long)]
    from_env: bool,
}

pub fn providers() -> PossibleValuesParser {
    let value = |provider: &dyn Provider| PossibleValue::new(provider.name()).aliases(provider.info().aliases);
    PossibleValuesParser::new(PROVIDERS.map(value))
}

impl ConfigArgs {
    pub fn overrides(&self) -> Result<ConfigOverrides, Failure> {
        let mut env = Secrets::default();
        for (name, value) in std::env::vars_os() {
            name.to_str().zip(value.to_str()).into_iter().for_each(|(name, value)| env.insert(name, value));
        }
        // Parsed here, as clap's own error would quote the value.
        let settings: Result<_, Failure> = self.set.iter().map(|text| text.parse()).collect();
        Ok(ConfigOverrides {
            cloud_config: self.cloud_config.as_deref().map(Input::read_config).transpose()?,
            settings: settings.map_err(|failure| failure.exit(Exit::Usage))?,
            env: self.from_env.then_some(env),
        })
    }

    pub fn path(&self) -> Option<&Path> {
        self.cloud_config.as_deref()
    }
}

impl Inputs {
    pub fn sources(&self, access: Access, mut spec: MigrationSpec) -> Result<Sources, Failure> {
        if !self.from.is_empty() && (access.ssh.user.is_some() || access.ssh.config.is_some()) {
            super::output::note("With --from, no host is visited.\n");
        }
        let overrides = self.config.overrides()?;
        spec.provider = self.provider.as_deref().and_then(provider::named).map(|provider| provider.name().into());
        Ok(Sources { files: self.from.clone(), overrides, access, spec })
    }

    /// The files that must never be written over.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.from.iter().map(PathBuf::as_path).chain(self.config.path())
    }
}

#[derive(Args)]
pub struct Images {
    /// The CCM's image [default: the provider's newest for the cluster's minor]
    #[arg(long, value_name = "REF", value_parser = image)]
    image: Option<String>,
    /// Pull the default images from this mirror, at the same paths
    #[arg(long, value_name = "HOST[/PATH]", value_parser = registry)]
    image_registry: Option<String>,
    /// A Secret in kube-system to pull them with; may be repeated
    #[arg(long, value_name = "NAME", value_parser = object_name)]
    image_pull_secret: Vec<String>,
}

impl Images {
    pub fn add_to(&self, spec: MigrationSpec) -> MigrationSpec {
        let (image, image_registry) = (self.image.clone(), self.image_registry.clone());
        MigrationSpec { image, image_registry, pull_secrets: self.image_pull_secret.clone(), ..spec }
    }
}

#[derive(Args)]
pub struct CsiImages {
    /// The image of one container of the CSI driver, such as csi-provisioner; may be repeated
    #[arg(long, value_name = "CONTAINER=REF", value_parser = container_image)]
    csi_image: Vec<(String, String)>,
}

impl CsiImages {
    pub fn by_container(&self) -> BTreeMap<String, String> {
        self.csi_image.iter().cloned().collect()
    }
}

fn container_image(text: &str) -> Result<(String, String), String> {
    let (container, reference) =
        text.split_once('=').ok_or("expected CONTAINER=REF, such as csi-attacher=mirror/csi-attacher:v3.4.0")?;
    Ok((container.into(), image(reference)?))
}

#[derive(clap::Args)]
pub struct PluginApi {
    /// The API version that the credential plugin speaks [default: v1 from Kubernetes 1.26, else v1alpha1]
    #[arg(long, value_name = "VERSION", value_parser = ["v1alpha1", "v1beta1", "v1"])]
    pub credential_plugin_api: Option<String>,
}

#[derive(Args)]
pub struct Pacing {
    /// The most Nodes in one wave
    #[arg(long, value_name = "N|N%", default_value = "10%")]
    max_unavailable: MaxUnavailable,
    /// Wait this long at every gate [default: each gate's own, 2 to 5 minutes]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    gate_timeout: Option<Duration>,
}

impl Pacing {
    pub fn limits(&self) -> Limits {
        Limits { max_unavailable: self.max_unavailable, gate_timeout: self.gate_timeout, ..Limits::default() }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum TextOrJson {
    Text,
    Json,
}

/// As kubectl takes it: `90s`, `1h30m`, or a number of seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    let with_units = || Duration::try_from(text.parse::<jiff::SignedDuration>().ok()?).ok();
    let seconds = text.parse().ok().map(Duration::from_secs);
    seconds.or_else(with_units).ok_or_else(|| "expected a duration such as 90s or 1h30m".into())
}

fn waiver(text: &str) -> Result<Waiver, String> {
    let waiver: Waiver = text.parse()?;
    match RULES.iter().any(|rule| rule.id == waiver.rule && rule.waivable) {
        true => Ok(waiver),
        false => Err(format!("this rule cannot be waived; `ccmctl explain {}` says why", waiver.rule)),
    }
}
