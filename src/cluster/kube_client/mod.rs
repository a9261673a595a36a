mod pages;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use http::StatusCode;
use http::header::{HeaderValue, RETRY_AFTER, USER_AGENT};
use http::response::Parts;
use k8s_openapi::api::core::v1::Pod;
use kube::Resource;
use kube::api::{
    Api, ApiResource, AttachParams, DeleteParams, DynamicObject, GetParams, GroupVersionKind, Patch, PatchParams,
    PostParams, WatchParams,
};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::Semaphore;

use super::kubeconfig::{Connection, Login};
use super::{ApiError, Cluster, Query, Result, root_cause};
use crate::model::{ClusterRef, Failure, Kind, ObjectRef, SYSTEM_NAMESPACE};
use crate::syntax::redact::scrub;

/// Requests in flight, and so connections. Those to kubelets count apart, as a dead one holds its own for long.
pub const MOST_REQUESTS: usize = 64;
pub const MOST_KUBELET_REQUESTS: usize = 256;
/// The pauses after each 429, unless the server asks for longer ones.
const BACK_OFF_MILLISECONDS: [u64; 6] = [250, 500, 1000, 2000, 4000, 8000];
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct KubeCluster {
    login: Arc<Login>,
    timeout: Duration,
    slots: Arc<Semaphore>,
    kubelet_slots: Arc<Semaphore>,
}

impl KubeCluster {
    /// Reads the kubeconfig. No request is sent yet.
    pub async fn open(connection: &Connection) -> std::result::Result<(Self, ClusterRef), Failure> {
        let timeout = Some(connection.request_timeout).filter(|timeout| !timeout.is_zero()).unwrap_or(Duration::MAX);
        let (login, reference) = connection.log_in(timeout).await?;
        let [slots, kubelet_slots] = [MOST_REQUESTS, MOST_KUBELET_REQUESTS].map(Semaphore::new).map(Arc::new);
        Ok((Self { login: Arc::new(login), timeout, slots, kubelet_slots }, reference))
    }

    /// Runs a command in a pod, and returns its standard output. Neither the end of that nor the exit status tells
    /// whether it finished: a stream that dies with the kubelet reports success.
    pub async fn exec(&self, pod: &ObjectRef, command: &[String], input: &str) -> Result<Vec<u8>> {
        let pods = Api::<Pod>::namespaced(self.login.client().await?, pod.namespace.as_deref().unwrap_or_default());
        let started = pods.exec(&pod.name, command, &AttachParams::default().stdin(true).stderr(false)).await;
        let mut process = started.map_err(|error| match root_cause(&error, false) {
            cause if cause.contains("403") => {
                ApiError::Status { code: 403, message: "forbidden: you may not use pods/exec".into() }
            }
            cause => ApiError::Unreachable(cause),
        })?;
        let streams = process.stdin().zip(process.stdout());
        let (mut stdin, mut stdout) = streams.ok_or_else(|| ApiError::Malformed("the exec stream".into()))?;
        let mut output = Vec::new();
        // Standard input stays open: before 1.30, closing it closes the whole stream.
        let (read, _) = tokio::join!(stdout.read_to_end(&mut output), stdin.write_all(input.as_bytes()));
        read.map(|_| output).map_err(|error| ApiError::Unreachable(error.to_string()))
    }

    async fn send(&self, request: Request) -> Result<Vec<u8>> {
        let (head, body) = self.exchange(&request).await?;
        if head.status.is_success() { Ok(body) } else { Err(refusal(&head, &body)) }
    }

    /// A request keeps its slot while it backs off, so that a busy server gets fewer of them.
    async fn exchange(&self, request: &Request) -> Result<(Parts, Vec<u8>)> {
        let path = request.uri().path();
        let _slot = match path {
            // The cluster lock is one of these few, and must not expire in the queue behind a wave.
            _ if path.starts_with(&collection(Kind::Lease, Some(SYSTEM_NAMESPACE)).url_path) => None,
            _ if path.contains("/proxy/") => Some(self.kubelet_slots.acquire().await),
            _ => Some(self.slots.acquire().await),
        };
        // To an eviction, 429 is a budget's answer.
        let mut pauses =
            BACK_OFF_MILLISECONDS.into_iter().filter(|_| !path.ends_with("/eviction")).map(Duration::from_millis);
        loop {
            let (head, answer) = self.exchange_once(request.clone()).await?;
            let Some(pause) = pauses.next().filter(|_| head.status == StatusCode::TOO_MANY_REQUESTS) else {
                return Ok((head, answer));
            };
            let asked = head.headers.get(RETRY_AFTER).and_then(|seconds| seconds.to_str().ok()?.parse().ok());
            tokio::time::sleep(Duration::from_secs(asked.unwrap_or_default()).clamp(pause, LONGEST_PAUSE)).await;
        }
    }

    async fn exchange_once(&self, mut request: Request) -> Result<(Parts, Vec<u8>)> {
        request
            .headers_mut()
            .insert(USER_AGENT, HeaderValue::from_static(concat!("ccmctl/", env!("CARGO_PKG_VERSION"))));
        let client = self.login.client().await?;
        let exchange = async {
            let (head, body) = client.send(request.map(Into::into)).await?.into_parts();
            Ok::<_, kube::Error>((head, body.collect_bytes().await?.into()))
        };
        tokio::time::timeout(self.timeout, exchange)
            .await
            .map_err(|_| ApiError::Unreachable(format!("timed out after {:?}", self.timeout)))?
            .map_err(|error| ApiError::Unreachable(root_cause(&error, false)))
    }

    async fn json(&self, request: Request) -> Result<Value> {
        let what = format!("the answer to {}", request.uri().path());
        serde_json::from_slice(&self.send(request).await?).map_err(|_| ApiError::Malformed(what))
    }
}

fn refusal(head: &Parts, body: &[u8]) -> ApiError {
    let document = serde_json::from_slice::<Value>(body).unwrap_or_default();
    let message = document["message"].as_str().map_or_else(|| format!("HTTP {}", head.status), scrub);
    ApiError::Status { code: head.status.as_u16(), message }
}

#[async_trait(?Send)]
impl Cluster for KubeCluster {
    async fn get(&self, object: &ObjectRef) -> Result<Option<Value>> {
        match self.json(collection_of(object).get(&object.name, &GetParams::default())?).await {
            Err(error) if error.is(404) => Ok(None),
            result => result.map(Some),
        }
    }

    async fn list(&self, query: &Query, each: &mut dyn FnMut(Value) -> Result<()>) -> Result<String> {
        let base = collection(query.kind, query.namespace.as_deref());
        match self.pages(&base, query, each).await {
            // CSIDrivers and CSINodes are beta before 1.18, and budgets and CronJobs before 1.21.
            Err(error) if error.is(404) => {
                self.pages(&kube::core::Request::new(base.url_path.replacen("/v1/", "/v1beta1/", 1)), query, each).await
            }
            result => result,
        }
    }

    async fn changes_since(&self, kind: Kind, version: &str) -> Result<(Vec<Value>, String)> {
        let params = WatchParams::default().timeout(1).disable_bookmarks();
        let body = self.send(collection(kind, None).watch(&params, version)?).await?;
        let (mut objects, mut version) = (Vec::new(), version.to_string());
        for event in serde_json::Deserializer::from_slice(&body).into_iter::<Value>() {
            let event = event.map_err(|_| ApiError::Malformed("a watch event".into()))?;
            let object = &event["object"];
            if event["type"] == "ERROR" {
                let code = object["code"].as_u64().and_then(|code| code.try_into().ok()).unwrap_or(500);
                return Err(ApiError::Status { code, message: object["message"].as_str().unwrap_or_default().into() });
            }
            version = object["metadata"]["resourceVersion"].as_str().unwrap_or(&version).into();
            objects.push(object.clone());
        }
        Ok((objects, version))
    }

    async fn create(&self, object: &ObjectRef, content: &Value) -> Result<Value> {
        self.json(collection_of(object).create(&PostParams::default(), content.to_string().into())?).await
    }

    async fn patch(&self, object: &ObjectRef, patch: &Value) -> Result<()> {
        self.send(collection_of(object).patch(&object.name, &PatchParams::default(), &Patch::Merge(patch))?)
            .await
            .map(drop)
    }

    async fn patch_status(&self, object: &ObjectRef, patch: &Value) -> Result<()> {
        self.send(collection_of(object).patch_subresource(
            "status",
            &object.name,
            &PatchParams::default(),
            &Patch::Merge(patch),
        )?)
        .await
        .map(drop)
    }

    async fn delete(&self, object: &ObjectRef) -> Result<()> {
        match self.send(collection_of(object).delete(&object.name, &DeleteParams::background())?).await {
            Err(error) if !error.is(404) => Err(error),
            _ => Ok(()),
        }
    }

    async fn evict(&self, pod: &ObjectRef, uid: &str) -> Result<()> {
        let send = async |version: &str| {
            let eviction = json!({
                "apiVersion": version, "kind": "Eviction", "metadata": {"name": pod.name, "namespace": pod.namespace},
                "deleteOptions": {"preconditions": {"uid": uid}},
            });
            self.send(collection_of(pod).create_subresource(
                "eviction",
                &pod.name,
                &PostParams::default(),
                eviction.to_string().into(),
            )?)
            .await
            .map(drop)
        };
        match send("policy/v1").await {
            // Before 1.22.
            Err(error) if error.is(400) => send("policy/v1beta1").await,
            result => result,
        }
    }

    async fn read(&self, path: &str) -> Result<String> {
        let request =
            http::Request::get(path).body(Vec::new()).map_err(|_| ApiError::Malformed(format!("the path {path}")))?;
        Ok(String::from_utf8_lossy(&self.send(request).await?).into_owned())
    }
}

type Request = http::Request<Vec<u8>>;

fn collection(kind: Kind, namespace: Option<&str>) -> kube::core::Request {
    let (group, plural) = kind.resource();
    let resource = ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, "v1", ""), plural);
    kube::core::Request::new(DynamicObject::url_path(&resource, namespace))
}

fn collection_of(object: &ObjectRef) -> kube::core::Request {
    collection(object.kind, object.namespace.as_deref())
}

impl From<kube::core::request::Error> for ApiError {
    fn from(error: kube::core::request::Error) -> Self {
        Self::Malformed(format!("a request ({error})"))
    }
}
