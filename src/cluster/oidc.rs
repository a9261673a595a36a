//! A kubeconfig's `auth-provider: oidc`. kube's own refresh keeps the new tokens to itself, and as many issuers
//! take a refresh token only once, that would log the operator's kubectl out.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{Request, StatusCode, Uri};
use jiff::Timestamp;
use kube::config::KubeConfigOptions;
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::sync::Mutex;

use super::objects::{items, text};
use super::{ApiError, Result, escape, root_cause};
use crate::syntax::yaml::{self, Edit};

/// A token with less time left could expire on its way.
const MARGIN_SECONDS: i64 = 10;

pub struct Oidc {
    path: PathBuf,
    user: String,
    config: kube::Config,
    timeout: Duration,
    /// A token, and the client that sends it. The lock keeps two requests from refreshing at once.
    current: Mutex<Option<(String, kube::Client)>>,
}

/// The user's entry, as the file has it now.
struct Entry {
    file: String,
    pointer: String,
    settings: Value,
}

fn is_valid(token: &str) -> bool {
    let claims = token.split('.').nth(1).and_then(|part| BASE64_URL_SAFE_NO_PAD.decode(part).ok());
    let expiry = claims.and_then(|claims| serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_f64());
    expiry.is_some_and(|expiry| expiry as i64 > Timestamp::now().as_second() + MARGIN_SECONDS)
}

fn refused(cause: impl ToString) -> ApiError {
    ApiError::Status { code: 401, message: format!("cannot refresh the OIDC token: {}", cause.to_string()) }
}

impl Oidc {
    pub fn new(path: PathBuf, user: String, config: kube::Config, timeout: Duration) -> Self {
        Self { path: path.canonicalize().unwrap_or(path), user, config, timeout, current: Mutex::default() }
    }

    /// In a task of its own: a caller that gives up must not lose tokens that the issuer has handed out.
    pub async fn client(self: Arc<Self>) -> Result<kube::Client> {
        tokio::spawn(async move { self.current_client().await }).await.map_err(refused)?
    }

    async fn current_client(&self) -> Result<kube::Client> {
        let mut current = self.current.lock().await;
        if let Some((_, client)) = current.as_ref().filter(|(token, _)| is_valid(token)) {
            return Ok(client.clone());
        }
        // kubectl may have refreshed it meanwhile.
        let entry = self.entry()?;
        let token = match text(&entry.settings["id-token"]) {
            token if is_valid(&token) => token,
            _ => self.refresh(&entry.settings).await?,
        };
        let mut config = self.config.clone();
        config.auth_info.token = Some(token.clone().into());
        let client = kube::Client::try_from(config).map_err(|error| refused(root_cause(&error, false)))?;
        Ok(current.insert((token, client)).1.clone())
    }

    fn entry(&self) -> Result<Entry> {
        let unreadable = |cause: String| refused(format!("{}: {cause}", self.path.display()));
        let file = fs::read_to_string(&self.path).map_err(|error| unreadable(error.to_string()))?;
        let document = yaml::document(&file).map_err(|error| unreadable(error.to_string()))?;
        let index = items(&document["users"]).iter().position(|user| user["name"] == self.user);
        let index = index.ok_or_else(|| unreadable(format!("it no longer has the user {}", self.user)))?;
        let pointer = format!("/users/{index}/user/auth-provider/config");
        Ok(Entry { file, settings: document.pointer(&pointer).cloned().unwrap_or_default(), pointer })
    }

    async fn refresh(&self, settings: &Value) -> Result<String> {
        let setting = |key: &str| {
            settings[key]
                .as_str()
                .filter(|value| !value.is_empty())
                .ok_or(refused(format!("the kubeconfig has no {key}")))
        };
        let (token, issuer, id) = (setting("refresh-token")?, setting("idp-issuer-url")?, setting("client-id")?);
        let unwritable = |error: io::Error| refused(format!("cannot write {}: {}", self.path.display(), error.kind()));
        // Before the refresh token is spent.
        fs::File::options().append(true).open(&self.path).map_err(unwritable)?;

        let discovery = format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'));
        let (status, found) = self.ask(settings, &discovery, Request::builder(), String::new()).await?;
        let endpoint = found["token_endpoint"].as_str();
        let endpoint = endpoint.ok_or_else(|| refused(format!("its issuer names no token endpoint ({status})")))?;

        // An issuer wants the client's login either in a header or in the form.
        let [id, secret, token] = [id, setting("client-secret").unwrap_or_default(), token].map(escape);
        let post = || Request::builder().method("POST").header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        let form = format!("grant_type=refresh_token&refresh_token={token}");
        let login = format!("Basic {}", BASE64_STANDARD.encode(format!("{id}:{secret}")));
        let (mut status, mut answer) =
            self.ask(settings, endpoint, post().header(AUTHORIZATION, login), form.clone()).await?;
        if !status.is_success() {
            let secret = if secret.is_empty() { secret } else { format!("&client_secret={secret}") };
            (status, answer) = self.ask(settings, endpoint, post(), format!("{form}&client_id={id}{secret}")).await?;
        }
        let id_token = answer["id_token"].as_str();
        let id_token = id_token.ok_or_else(|| refused(format!("its issuer gave none ({status})")))?;
        let saved = self.with_tokens(&answer)?;
        // A file that is mounted into a container cannot be replaced.
        self.replace_file(&saved).or_else(|_| fs::write(&self.path, &saved)).map_err(unwritable)?;
        Ok(id_token.into())
    }

    fn with_tokens(&self, answer: &Value) -> Result<String> {
        let Entry { file, pointer, .. } = self.entry()?;
        let edit = |key: &str| {
            let token = answer[key.replace('-', "_")].as_str().filter(|token| !token.is_empty())?;
            Some(Edit::Set(format!("{pointer}/{key}"), token.into()))
        };
        let edits: Vec<_> = ["id-token", "refresh-token"].into_iter().filter_map(edit).collect();
        yaml::edit(&file, &edits).map_err(|error| refused(format!("cannot edit {}: {error}", self.path.display())))
    }

    fn replace_file(&self, text: &str) -> io::Result<()> {
        let mut replacement = NamedTempFile::new_in(self.path.parent().unwrap_or(Path::new(".")))?;
        let old = self.path.metadata()?;
        // Under sudo, the file is not root's.
        _ = std::os::unix::fs::fchown(&replacement, Some(old.uid()), Some(old.gid()));
        replacement.as_file().set_permissions(old.permissions())?;
        replacement.write_all(text.as_bytes())?;
        replacement.as_file().sync_all()?;
        Ok(replacement.persist(&self.path).map(drop)?)
    }

    /// The issuer is reached as a cluster would be, so that proxies and certificates work alike.
    async fn ask(
        &self,
        settings: &Value,
        url: &str,
        request: http::request::Builder,
        body: String,
    ) -> Result<(StatusCode, Value)> {
        let url: Uri = url.parse().map_err(|_| refused("its issuer's address is no URL"))?;
        let (scheme, host) = url.scheme().zip(url.authority()).ok_or(refused("its issuer's address is no URL"))?;
        let issuer = json!({
            "server": format!("{scheme}://{host}"),
            "certificate-authority": settings["idp-certificate-authority"],
            "certificate-authority-data": settings["idp-certificate-authority-data"],
        });
        let file = json!({
            "current-context": "a", "contexts": [{"name": "a", "context": {"cluster": "a"}}],
            "clusters": [{"name": "a", "cluster": issuer}],
        });
        let file = serde_json::from_value(file).map_err(|_| refused("its issuer's certificate is no text"))?;
        let config = kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await;
        let mut config = config.map_err(|error| refused(root_cause(&error, true)))?;
        config.default_retry = false;
        let request =
            request.uri(url.path_and_query().map_or("/", |path| path.as_str())).body(body.into_bytes().into());
        let request = request.map_err(refused)?;
        let exchange = async {
            let (head, body) = kube::Client::try_from(config)?.send(request).await?.into_parts();
            Ok::<_, kube::Error>((
                head.status,
                serde_json::from_slice(&body.collect_bytes().await?).unwrap_or_default(),
            ))
        };
        // An issuer that runs in the cluster can be away while its control plane restarts.
        let away = |cause: String| ApiError::Status {
            code: 503,
            message: refused(format!("{}: {cause}", host.host())).to_string(),
        };
        match tokio::time::timeout(self.timeout, exchange).await {
            Ok(Ok((status, _))) if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
                Err(away(status.to_string()))
            }
            Ok(answer) => answer.map_err(|error| away(root_cause(&error, false))),
            Err(_) => Err(away("timed out".into())),
        }
    }
}
