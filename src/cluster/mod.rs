//! The seam to the API server.

pub mod api;
#[cfg(test)]
pub mod fake;
mod kube_client;
mod kubeconfig;
pub mod objects;
mod oidc;
mod pod_outline;

use std::time::Duration;

use async_trait::async_trait;
#[cfg(test)]
pub use kube_client::MOST_REQUESTS;
pub use kube_client::{KubeCluster, MOST_KUBELET_REQUESTS};
pub use kubeconfig::Connection;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::model::{Exit, Failure, Kind, ObjectRef, Permission};
use crate::syntax::redact::scrub;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ApiError {
    #[error("the API server did not answer: {0}")]
    Unreachable(String),
    #[error("{message}")]
    Status { code: u16, message: String },
    #[error("{0} has a form that ccmctl cannot read")]
    Malformed(String),
    #[error("the list {list} does not end: {sign}. Check the API server, and any proxy in front of it")]
    Endless { list: String, sign: String },
}

impl ApiError {
    fn missing(object: &ObjectRef) -> Self {
        Self::Status { code: 404, message: format!("{object} does not exist") }
    }

    pub fn is(&self, status: u16) -> bool {
        matches!(self, Self::Status { code, .. } if *code == status)
    }

    /// Whether trying again can help.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Status { code: 409 | 429 | 500.., .. })
    }

    /// Leaves the object's name out of a refusal, so that one missing permission reads as one message.
    pub fn cause(&self) -> String {
        let message = self.to_string();
        message.split_once(" is forbidden: ").map_or(message.clone(), |(_, why)| format!("forbidden: {why}"))
    }

    /// As the reason why ccmctl cannot do something.
    pub fn prevents(&self, what: &str) -> Failure {
        let failure = Failure { is_outage: self.is_transient(), ..Failure::new(format!("cannot {what}: {self}")) };
        match self.is(403) {
            true => failure.exit(Exit::Unknown).hint("use a context with that permission, such as cluster-admin"),
            false => failure.hint("check that `kubectl get nodes` works, and try again"),
        }
    }
}

pub type Result<T> = std::result::Result<T, ApiError>;

/// Which objects to list.
#[derive(Clone, Debug)]
pub struct Query {
    pub kind: Kind,
    pub namespace: Option<String>,
    pub labels: String,
    pub fields: String,
    /// The API server may answer from its watch cache.
    pub is_cached: bool,
    /// Pods may come with only the fields of `pod_outline.rs`.
    pub is_outline: bool,
}

impl Query {
    pub fn all(kind: Kind) -> Self {
        Self {
            kind,
            namespace: None,
            labels: String::new(),
            fields: String::new(),
            is_cached: false,
            is_outline: false,
        }
    }

    /// Before 1.31, etcd answers such a list by reading every pod of the cluster. The watch cache has an index.
    pub fn pods_on(node: &str) -> Self {
        Self { is_cached: true, ..Self::all(Kind::Pod).fields(format!("spec.nodeName={node}")) }
    }

    pub fn within(self, namespace: Option<&str>) -> Self {
        Self { namespace: namespace.map(String::from), ..self }
    }

    pub fn labels(self, selector: impl Into<String>) -> Self {
        Self { labels: selector.into(), ..self }
    }

    pub fn fields(self, selector: impl Into<String>) -> Self {
        Self { fields: selector.into(), ..self }
    }
}

/// Objects are raw JSON here, and are patched, never replaced: typed structs would drop the fields of
/// older servers.
#[async_trait(?Send)]
pub trait Cluster {
    async fn get(&self, object: &ObjectRef) -> Result<Option<Value>>;

    /// Hands the objects over page by page, and returns the list's resourceVersion.
    async fn list(&self, query: &Query, each: &mut dyn FnMut(Value) -> Result<()>) -> Result<String>;

    /// Every version of an object of this kind since `version`, and the version to go on from.
    async fn changes_since(&self, kind: Kind, version: &str) -> Result<(Vec<Value>, String)>;

    async fn create(&self, object: &ObjectRef, content: &Value) -> Result<Value>;

    /// A JSON merge patch. With a `metadata.resourceVersion` in it, a concurrent change gives a 409.
    async fn patch(&self, object: &ObjectRef, patch: &Value) -> Result<()>;

    /// The same for an object's status.
    async fn patch_status(&self, object: &ObjectRef, patch: &Value) -> Result<()>;

    async fn delete(&self, object: &ObjectRef) -> Result<()>;

    /// Gives a 429 while a disruption budget forbids it. A pod of that name with another UID is left alone.
    async fn evict(&self, pod: &ObjectRef, uid: &str) -> Result<()>;

    /// A path that is no object: the version, a log, a kubelet's endpoint.
    async fn read(&self, path: &str) -> Result<String>;
}

impl dyn Cluster + '_ {
    /// Lists objects, keeping what `trim` makes of each.
    pub async fn collect<T>(&self, query: &Query, mut trim: impl FnMut(&Value) -> Result<Option<T>>) -> Result<Vec<T>> {
        let mut kept = Vec::new();
        self.list(query, &mut |object| trim(&object).map(|trimmed| kept.extend(trimmed))).await?;
        Ok(kept)
    }

    /// Lists objects as one of [`api`]'s types.
    pub async fn list_of<T: DeserializeOwned + Default>(&self, query: &Query) -> Result<Vec<T>> {
        self.collect(query, |object| Ok(Some(api::read(object)))).await
    }

    pub async fn lease(&self, lease: &ObjectRef) -> Result<Option<api::LeaseSpec>> {
        Ok(self.get(lease).await?.map(|found| api::read::<api::Lease>(&found).spec))
    }

    /// API servers list themselves in the `kubernetes` Endpoints.
    pub async fn api_addresses(&self) -> Result<Vec<String>> {
        let endpoints: api::Endpoints =
            api::read(&self.require(&Kind::Endpoints.within("default", "kubernetes")).await?);
        Ok(endpoints.subsets.into_iter().flat_map(|subset| subset.addresses).map(|address| address.ip).collect())
    }

    pub async fn require(&self, object: &ObjectRef) -> Result<Value> {
        self.get(object).await?.ok_or_else(|| ApiError::missing(object))
    }

    /// A controller manager's lock. Before 1.17 it is an annotation on the
    /// Endpoints of the Lease's name.
    pub async fn leader_lock(&self, lease: &ObjectRef) -> Result<api::LeaseSpec> {
        if let Some(spec) = self.lease(lease).await? {
            return Ok(spec);
        }
        let endpoints =
            self.get(&ObjectRef { kind: Kind::Endpoints, ..lease.clone() }).await.ok().flatten().unwrap_or_default();
        let record = endpoints["metadata"]["annotations"]["control-plane.alpha.kubernetes.io/leader"].as_str();
        record.and_then(|record| Some(api::read(&record.parse().ok()?))).ok_or_else(|| ApiError::missing(lease))
    }

    pub async fn read_kubelet(&self, node: &str, path: &str) -> Result<String> {
        self.read(&format!("/api/v1/nodes/{node}/proxy/{path}")).await
    }

    /// Asks whether `user`, or else the caller, has a permission.
    pub async fn is_allowed(&self, user: Option<&str>, permission: &Permission) -> Result<bool> {
        let (resource, subresource) = permission.resource.split_once('/').unwrap_or((&permission.resource, ""));
        let mut spec = json!({"resourceAttributes": {
            "verb": permission.verb, "group": permission.group, "resource": resource, "subresource": subresource,
            "namespace": permission.namespace, "name": permission.name,
        }});
        let kind = user.map_or(Kind::SelfSubjectAccessReview, |user| {
            spec["user"] = user.into();
            Kind::SubjectAccessReview
        });
        let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": kind, "spec": spec});
        Ok(self.create(&kind.named(""), &review).await?["status"]["allowed"] == true)
    }
}

/// The innermost cause is the one that an operator can act on. Only its first line is kept:
/// a credential plugin's error can go on with that plugin's output.
fn root_cause(error: &(dyn std::error::Error + 'static), keep_outer: bool) -> String {
    let chain = std::iter::successors(Some(error), |error| (*error).source());
    let cause = if keep_outer { error } else { chain.last().unwrap_or(error) }.to_string();
    scrub(cause.split(": Output {").next().and_then(|cause| cause.lines().next()).unwrap_or_default())
}

pub const OUTAGE: Duration = Duration::from_secs(120);

/// Tries a request again through an outage as long as an API server's restart.
pub async fn persist<T>(request: impl AsyncFn() -> Result<T>) -> Result<T> {
    let began = Instant::now();
    loop {
        match request().await {
            Err(error) if error.is_transient() && began.elapsed() < OUTAGE => sleep(Duration::from_secs(1)).await,
            result => return result,
        }
    }
}

/// For a part of a path, or a value in a form.
fn escape(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b':');
    utf8_percent_encode(text, RESERVED).to_string()
}
