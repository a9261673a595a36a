//! What the component that failed a gate has to say for itself.

use serde_json::Value;

use super::context::Context;
use super::gates::csi_driver::driver_pods;
use crate::cluster::objects::{self, text};
use crate::cluster::{self, Cluster, Query};
use crate::model::{Component, Gate, Kind, SYSTEM_NAMESPACE, Secrets};
use crate::syntax::gcfg::Document;
use crate::syntax::redact::{MASK, is_secret_name, scrub};
use crate::syntax::yaml;

const LINES: usize = 4;
const DRIVER_PODS: usize = 3;
const LINE_LENGTH: usize = 400;
/// A shorter value would mask ordinary words.
const SHORTEST_SECRET: usize = 5;

pub async fn diagnose(context: &Context<'_>, gate: &Gate) -> Vec<String> {
    let of_host = async |host, component: Component| {
        let log = context.hosts.log(host, component).await;
        vec![(component.to_string(), log.unwrap_or_else(|error| format!("Error: its log could not be read: {error}")))]
    };
    let of_ccm = || async {
        let logs = ccm_logs(context.cluster).await;
        logs.unwrap_or_else(|error| vec![("the CCM".into(), format!("Error: its log could not be read: {error}"))])
    };
    let logs = match gate {
        Gate::StaticPodRunning { host, component, .. } => {
            [of_host(host, *component).await, of_host(host, Component::Kubelet).await].concat()
        }
        Gate::ServiceRunning { host, component, .. } => of_host(host, *component).await,
        Gate::KubeletRunning { host, .. } | Gate::PodsSurvived { host } => of_host(host, Component::Kubelet).await,
        Gate::CcmRunning { .. }
        | Gate::RolledOut { driver: None, .. }
        | Gate::LeaseRenewing { .. }
        | Gate::TaintCleared { .. }
        | Gate::NodeAsPlanned { .. }
        | Gate::LoadBalancersEnsured { .. }
        | Gate::BalancerHasAddress { .. }
        | Gate::RoutesHealthy { .. } => match context.scope.wave {
            1 => of_ccm().await,
            _ => context.scope.state.ccm_logs.get_or_init(of_ccm).await.clone(),
        },
        Gate::DriverControllerReady { driver, .. }
        | Gate::RolledOut { driver: Some(driver), .. }
        | Gate::DriverRegistered { driver, .. }
        | Gate::ScratchPodSucceeded { driver, .. }
        | Gate::ScratchVolumeDeleted { driver, .. } => {
            let logs = driver_logs(context.cluster, driver).await;
            logs.unwrap_or_else(|error| vec![(driver.clone(), format!("Error: its log could not be read: {error}"))])
        }
        _ => Vec::new(),
    };
    let line = |source: &str, line: &str| {
        format!(
            "{source}: {}",
            scrub_known(context.executor.secrets, line).chars().take(LINE_LENGTH).collect::<String>()
        )
    };
    logs.iter().flat_map(|(source, log)| last_errors(log).into_iter().map(|error| line(source, error))).collect()
}

async fn ccm_logs(cluster: &dyn Cluster) -> cluster::Result<Vec<(String, String)>> {
    let pods = cluster
        .collect(&Query::all(Kind::Pod), |pod| {
            Ok(objects::ccm(Kind::Pod, pod)?.map(|ccm| (ccm, text(&pod["spec"]["nodeName"]))))
        })
        .await?;
    let mut logs = Vec::new();
    for (ccm, node) in pods {
        let (namespace, name) = (ccm.workload.namespace.unwrap_or_default(), ccm.workload.name);
        logs.push((format!("the CCM on {node}"), log(cluster, &namespace, &name, &ccm.container).await));
    }
    Ok(logs)
}

/// Of the controller's pods, and of the first pods that are not ready.
async fn driver_logs(cluster: &dyn Cluster, driver: &str) -> cluster::Result<Vec<(String, String)>> {
    let (mut pods, mut logs) = (driver_pods(cluster, driver).await?, Vec::new());
    pods.retain(|pod| !pod.is_ready() || pod.workload().is_some_and(|owner| owner.kind != "DaemonSet"));
    for pod in pods.iter().take(DRIVER_PODS) {
        let (name, statuses) = (&pod.metadata.name, pod.status.container_statuses.iter());
        for container in statuses.filter(|container| container.id.is_some()) {
            let mut log = log(cluster, SYSTEM_NAMESPACE, name, &container.name).await;
            // Not every driver logs with klog.
            if let Some(last) = log.lines().last().filter(|_| !container.ready && last_errors(&log).is_empty()) {
                log = format!("Error: it is not ready, and its log ends with: {last}");
            }
            logs.push((format!("{} in {name}", container.name), log));
        }
    }
    Ok(logs)
}

async fn log(cluster: &dyn Cluster, namespace: &str, pod: &str, container: &str) -> String {
    let path = format!("/api/v1/namespaces/{namespace}/pods/{pod}/log?container={container}&tailLines=300");
    cluster.read(&path).await.unwrap_or_else(|error| format!("Error: {error}"))
}

/// Other programs' words can hold a secret in any shape, so the values that ccmctl knows are masked too.
pub fn scrub_known(secrets: &Secrets, words: &str) -> String {
    let mut known = Vec::new();
    for (name, value) in secrets.expose_all() {
        known.extend(is_secret_name(name).then(|| value.to_string()));
        let config = Document::parse(value).unwrap_or_default();
        known.extend(
            config.entries().iter().filter(|entry| is_secret_name(&entry.key)).filter_map(|entry| entry.value.clone()),
        );
        known.extend(secrets_in(&yaml::document(value).unwrap_or_default()));
    }
    scrub(
        &known
            .iter()
            .filter(|value| value.len() >= SHORTEST_SECRET)
            .fold(words.to_string(), |words, value| words.replace(value, MASK)),
    )
}

fn secrets_in(config: &Value) -> Vec<String> {
    let of_field = |(name, value): (&String, &Value)| match value.as_str() {
        Some(value) => is_secret_name(name).then(|| value.into()).into_iter().collect(),
        None => secrets_in(value),
    };
    config.as_object().into_iter().flatten().flat_map(of_field).collect()
}

/// klog starts an error with E or F and the date. A repeat of the same message counts once.
fn last_errors(log: &str) -> Vec<&str> {
    let is_error = |line: &&str| {
        matches!(line.as_bytes(), [b'E' | b'F', b'0'..=b'9', ..])
            || line.starts_with("Error")
            || line.starts_with("panic")
    };
    let mut errors = Vec::new();
    for message in
        log.lines().rev().filter(is_error).map(|line| line.split_once("] ").map_or(line, |(_, message)| message))
    {
        if errors.len() < LINES && !errors.contains(&message) {
            errors.insert(0, message);
        }
    }
    errors
}
