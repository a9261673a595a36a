//! The privileged pods of `--host-access pod`: one for each host that is visited, for as long as the command runs.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::join_all;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::cluster::objects::{self, text};
use crate::cluster::{self, ApiError, Cluster, Connection, KubeCluster, Query, api, persist};
use crate::host::{self, HostError, PodExec};
use crate::model::{Kind, MANAGED_BY, ObjectRef, SYSTEM_NAMESPACE};

const RUN_LABEL: &str = "ccmctl/helper-of";
const CONTAINER: &str = "helper";
/// A pod ends by itself after this, even if ccmctl is killed.
const LIFETIME: Duration = Duration::from_secs(600);
/// A pod is replaced while it still has time for the longest command.
const USABLE_FOR: Duration = Duration::from_secs(450);
const START_TIMEOUT: Duration = Duration::from_secs(90);

pub struct HelperPods {
    cluster: KubeCluster,
    connection: Connection,
    image: String,
    run: String,
    count: Cell<u64>,
    /// By Node. A pod is entered before it is created, so that it is deleted whenever the command ends.
    pods: RefCell<BTreeMap<String, Helper>>,
}

#[derive(Clone)]
struct Helper {
    pod: ObjectRef,
    made: Instant,
    was_running: bool,
}

fn host_error(error: ApiError) -> HostError {
    let cause = format!("no helper pod: {}", error.cause());
    if error.is_transient() { HostError::Unreachable(cause) } else { HostError::Failed(cause) }
}

fn has_ended(pod: &Value) -> bool {
    let pod: api::Pod = api::read(pod);
    pod.has_ended() || pod.metadata.is_deleted()
}

/// Deletes the pods that killed runs have left. One that a concurrent dry run is using is simply made again.
pub async fn sweep(cluster: &dyn Cluster, own_run: &str, even_running: bool) -> cluster::Result<()> {
    let query = Query::all(Kind::Pod).within(Some(SYSTEM_NAMESPACE)).labels(RUN_LABEL);
    let is_stray = |pod: &Value| pod["metadata"]["labels"][RUN_LABEL] != own_run && (even_running || has_ended(pod));
    for pod in cluster.collect(&query, |pod| Ok(is_stray(pod).then(|| ObjectRef::of(Kind::Pod, pod)))).await? {
        cluster.delete(&pod).await?;
    }
    Ok(())
}

impl HelperPods {
    pub fn new(cluster: KubeCluster, connection: &Connection, image: &str) -> Self {
        let run = format!("{:x}", Timestamp::now().as_microsecond());
        Self {
            cluster,
            connection: connection.clone(),
            image: image.into(),
            run,
            count: Cell::new(0),
            pods: RefCell::default(),
        }
    }

    pub fn run(&self) -> &str {
        &self.run
    }

    /// It needs neither the scheduler nor the pod network, and has no token.
    fn manifest(&self, pod: &ObjectRef, node: &str) -> Value {
        json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": pod.name, "labels": {MANAGED_BY.0: MANAGED_BY.1, RUN_LABEL: self.run}},
            "spec": {
                "nodeName": node,
                "hostPID": true,
                "hostNetwork": true,
                "restartPolicy": "Never",
                "automountServiceAccountToken": false,
                "terminationGracePeriodSeconds": 0,
                "tolerations": [{"operator": "Exists"}],
                "containers": [{
                    "name": CONTAINER,
                    "image": self.image,
                    "command": ["sleep", LIFETIME.as_secs().to_string()],
                    "securityContext": {"privileged": true, "runAsUser": 0},
                }],
            },
        })
    }

    async fn running_on(&self, node: &str) -> host::Result<ObjectRef> {
        let known = self.pods.borrow().get(node).cloned();
        let helper = match known {
            Some(helper) if helper.made.elapsed() < USABLE_FOR => helper,
            old => self.replace(node, old).await.map_err(host_error)?,
        };
        if !helper.was_running {
            self.await_start(node, &helper).await?;
            self.pods.borrow_mut().insert(node.into(), Helper { was_running: true, ..helper.clone() });
        }
        Ok(helper.pod)
    }

    async fn replace(&self, node: &str, old: Option<Helper>) -> cluster::Result<Helper> {
        let number = self.count.replace(self.count.get() + 1);
        match old {
            Some(old) => self.cluster.delete(&old.pod).await?,
            None if number == 0 => sweep(&self.cluster, &self.run, false).await?,
            None => {}
        }
        let pod = Kind::Pod.in_system(&format!("ccmctl-helper-{}-{number}", self.run));
        let helper = Helper { pod, made: Instant::now(), was_running: false };
        self.pods.borrow_mut().insert(node.into(), helper.clone());
        Ok(helper)
    }

    async fn await_start(&self, node: &str, helper: &Helper) -> host::Result<()> {
        let began = Instant::now();
        loop {
            let pod = match self.cluster.get(&helper.pod).await.map_err(host_error)? {
                Some(pod) => pod,
                None => {
                    self.cluster.create(&helper.pod, &self.manifest(&helper.pod, node)).await.map_err(host_error)?
                }
            };
            let Err(state) = objects::container_state(&pod, CONTAINER) else { return Ok(()) };
            let reason = text(&pod["status"]["containerStatuses"][0]["state"]["waiting"]["reason"]);
            if reason.contains("Image") {
                return Err(HostError::Failed(format!(
                    "the image {} cannot be pulled; name another with --host-image",
                    self.image
                )));
            } else if has_ended(&pod) {
                self.cluster.delete(&helper.pod).await.map_err(host_error)?;
                return Err(HostError::Unreachable(format!("the helper pod {state}")));
            } else if began.elapsed() > START_TIMEOUT {
                return Err(HostError::Unreachable(format!("the helper pod {state}")));
            }
            sleep(Duration::from_millis(500)).await;
        }
    }
}

#[async_trait(?Send)]
impl PodExec for HelperPods {
    async fn exec(&self, node: &str, command: &[String], input: &str) -> host::Result<Vec<u8>> {
        let pod = self.running_on(node).await?;
        let output = self.cluster.exec(&pod, command, input).await;
        if let Some(helper) = self.pods.borrow_mut().get_mut(node) {
            helper.was_running = output.is_ok();
        }
        match output {
            Ok(output) if output.is_empty() => {
                Err(HostError::Unreachable("the helper pod printed nothing; its image needs nsenter".into()))
            }
            output => output.map_err(host_error),
        }
    }
}

/// On a thread of its own, so that it also works when the command ends with an error or is cut short.
impl Drop for HelperPods {
    fn drop(&mut self) {
        let (pods, connection): (Vec<_>, _) =
            (self.pods.take().into_values().map(|helper| helper.pod).collect(), &self.connection);
        let delete = async || {
            let (cluster, _) = KubeCluster::open(connection).await.ok()?;
            let deletions = join_all(pods.iter().map(|pod| persist(async || cluster.delete(pod).await)));
            // What is left ends by itself, and the next run deletes it.
            tokio::time::timeout(Duration::from_secs(20), deletions).await.ok()
        };
        let run = || {
            tokio::runtime::Builder::new_current_thread().enable_all().build().map(|runtime| runtime.block_on(delete()))
        };
        if !pods.is_empty() {
            let _ = std::thread::scope(|scope| scope.spawn(run).join());
        }
    }
}
