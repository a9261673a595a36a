//! What each kubelet says of itself, through the API server.

use std::cell::Cell;
use std::pin::pin;
use std::time::Duration;

use futures::{StreamExt, stream};
use serde_json::Value;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout};

use crate::cluster::{self, ApiError, Cluster, MOST_KUBELET_REQUESTS, objects};
use crate::model::{Fact, KubeletConfig, Node};

/// How many are asked at once, beside those that are slow to answer.
const AT_ONCE: usize = 32;
const SLOW: Duration = Duration::from_millis(500);
/// Once one kubelet has used a whole time-out up, no other gets more than this.
const SHORT_PATIENCE: Duration = Duration::from_secs(3);

struct Round {
    permits: Semaphore,
    has_timed_out: Cell<bool>,
    has_answer: Cell<bool>,
}

/// Dead kubelets cost one time-out between them: their waits overlap, and hold no live one up.
pub async fn ask_all(cluster: &dyn Cluster, nodes: &mut [Node]) {
    let round =
        Round { permits: Semaphore::new(AT_ONCE), has_timed_out: Cell::new(false), has_answer: Cell::new(false) };
    let mut nodes: Vec<_> = nodes.iter_mut().collect();
    nodes.sort_by_key(|node| !node.ready);
    stream::iter(nodes).for_each_concurrent(MOST_KUBELET_REQUESTS, |node| round.ask(cluster, node)).await;
}

impl Round {
    async fn read(&self, cluster: &dyn Cluster, node: &str, path: &str) -> cluster::Result<String> {
        let (permit, silence) = (self.permits.acquire().await, || Err(ApiError::Unreachable(String::new())));
        // The API server can reach none of them, as behind a firewall.
        if self.has_timed_out.get() && !self.has_answer.get() {
            return silence();
        }
        let (began, mut permit, mut request) = (Instant::now(), Some(permit), pin!(cluster.read_kubelet(node, path)));
        loop {
            match timeout(SLOW, &mut request).await {
                Ok(answer) => {
                    let is_lost =
                        began.elapsed() > SHORT_PATIENCE && answer.as_ref().is_err_and(ApiError::is_transient);
                    if is_lost { &self.has_timed_out } else { &self.has_answer }.set(true);
                    return answer;
                }
                Err(_) if self.has_timed_out.get() && began.elapsed() > SHORT_PATIENCE => return silence(),
                Err(_) => drop(permit.take()),
            }
        }
    }

    async fn ask(&self, cluster: &dyn Cluster, node: &mut Node) {
        let cmdline = self.read(cluster, &node.name, "debug/pprof/cmdline").await;
        let config = match &cmdline {
            Err(error) if error.is_transient() => cmdline.clone(),
            _ => self.read(cluster, &node.name, "configz").await,
        };
        let silent = |error: ApiError| match error {
            ApiError::Status { code: 403, .. } => error.cause(),
            ApiError::Status { code: 404 | 405, .. } => "the kubelet's debug endpoints are off".into(),
            _ => "the kubelet did not answer the API server".into(),
        };
        let garbled = || "the kubelet's answer could not be read".to_string();
        let args = cmdline.map_err(silent).and_then(|answer| objects::kubelet_args(&answer).ok_or_else(garbled));
        node.kubelet_args = Fact::from_read(args.map(Some), "the kubelet's debug endpoint");

        let gates = config.map_err(silent).and_then(|answer| {
            let config: Value = serde_json::from_str(&answer).map_err(|_| garbled())?;
            let config = KubeletConfig::of("", &config["kubeletconfig"]);
            node.requests_serving_certificate = config.requests_serving_certificate;
            Ok(Some(config.gates))
        });
        node.kubelet_gates = Fact::from_read(gates, "the kubelet's configz");
    }
}
