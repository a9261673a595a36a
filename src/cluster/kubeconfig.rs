//! From kubectl's flags and files to a client.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};

use super::oidc::Oidc;
use super::root_cause;
use crate::model::{ClusterRef, Failure};
use crate::syntax::redact::scrub;

/// How to reach the cluster, as kubectl's flags say it.
#[derive(Clone, Debug, Default)]
pub struct Connection {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub impersonate: Option<String>,
    /// Zero means no limit.
    pub request_timeout: Duration,
}

pub(super) enum Login {
    /// kube renews what needs it.
    Plain(kube::Client),
    Oidc(Arc<Oidc>),
}

impl Login {
    pub async fn client(&self) -> super::Result<kube::Client> {
        match self {
            Self::Plain(client) => Ok(client.clone()),
            Self::Oidc(oidc) => Arc::clone(oidc).client().await,
        }
    }
}

fn unusable(cause: String) -> Failure {
    Failure::new(format!("cannot use the kubeconfig: {cause}"))
        .hint("name a kubeconfig with --kubeconfig or KUBECONFIG, and a context in it with --context")
}

fn describe(error: KubeconfigError) -> Failure {
    match error {
        // The parser's message quotes the file, keys and all.
        KubeconfigError::Parse(_) => unusable("it is not valid YAML of that kind".into()),
        KubeconfigError::ReadConfig(error, path) => unusable(format!("{}: {}", path.display(), error))
            .hint("with no cluster, `audit`, `generate` and `migrate --dry-run` take files: --from PATH"),
        error => unusable(root_cause(&error, true)),
    }
}

impl Connection {
    /// Whether there is any sign of a kubeconfig.
    pub fn is_configured(&self) -> bool {
        self.context.is_some() || !self.named_files().is_empty() || usual_file().exists()
    }

    fn named_files(&self) -> Vec<PathBuf> {
        let listed = self.kubeconfig.is_none().then(|| std::env::var_os("KUBECONFIG")).flatten().unwrap_or_default();
        let listed = std::env::split_paths(&listed).filter(|path| !path.as_os_str().is_empty());
        self.kubeconfig.iter().cloned().chain(listed).collect()
    }

    /// kubectl passes over those files of `KUBECONFIG` that do not exist, and kube does not.
    fn files(&self) -> Vec<PathBuf> {
        match self.named_files().into_iter().partition::<Vec<_>, _>(|path| path.exists()) {
            (found, missing) if found.is_empty() => vec![missing.into_iter().next().unwrap_or_else(usual_file)],
            (found, _) => found,
        }
    }

    pub(super) async fn log_in(&self, timeout: Duration) -> Result<(Login, ClusterRef), Failure> {
        let (mut merged, mut homes) = (Kubeconfig::default(), Vec::new());
        for path in self.files() {
            let file = Kubeconfig::read_from(&path).map_err(describe)?;
            homes.extend(file.auth_infos.iter().map(|user| (user.name.clone(), path.clone())));
            merged = merged.merge(file).map_err(describe)?;
        }
        let context = self.context.clone().or(merged.current_context.clone());
        let chosen = merged.contexts.iter().find(|named| Some(&named.name) == context.as_ref());
        let user = chosen.and_then(|named| named.context.as_ref()?.user.as_ref());
        let home = homes.into_iter().find(|(name, _)| Some(name) == user);

        let options = KubeConfigOptions { context: context.clone(), ..KubeConfigOptions::default() };
        let mut config = kube::Config::from_custom_kubeconfig(merged, &options).await.map_err(describe)?;
        // kube would retry a refusal for minutes. Gates and changes have deadlines of their own.
        config.default_retry = false;
        config.auth_info.impersonate = self.impersonate.clone().or(config.auth_info.impersonate);
        let server = Some(scrub(config.cluster_url.to_string().trim_end_matches('/')));
        let oidc = config.auth_info.auth_provider.take_if(|provider| provider.name == "oidc").and(home);
        let client = kube::Client::try_from(config.clone()).map_err(|error| unusable(root_cause(&error, false)))?;
        let login = match oidc {
            Some((user, path)) => Login::Oidc(Arc::new(Oidc::new(path, user, config, timeout))),
            None => Login::Plain(client),
        };
        Ok((login, ClusterRef { context, server, uid: None }))
    }
}

fn usual_file() -> PathBuf {
    std::env::home_dir().unwrap_or_default().join(".kube/config")
}
