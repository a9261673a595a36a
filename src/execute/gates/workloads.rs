//! The gates of a workload's update, and of its passing to a chart.

use std::collections::BTreeMap;

use serde_json::Value;
use tokio::time::Instant;

use super::{Unmet, Verdict, WaitState, expect, insist};
use crate::cluster::objects::{self, items, text};
use crate::cluster::{self, Cluster, Query, api};
use crate::flags::{self, CCM_LOCK, CLOUD_CONFIG, Flags, template};
use crate::model::{Kind, ObjectRef};

/// They have no bearing on what a CCM does in the cloud.
const FREE_FLAGS: [&str; 6] =
    ["bind-address", "controllers", "secure-port", "use-service-account-credentials", "v", "webhook-secure-port"];

async fn pods_of(cluster: &dyn Cluster, workload: &ObjectRef, state: &api::Workload) -> cluster::Result<Vec<Value>> {
    let selector: Vec<_> =
        state.spec.selector.match_labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
    // A driver's workloads can share their selector.
    let is_its = |pod: &Value| match api::read::<api::Pod>(pod).workload() {
        Some(owner) if workload.kind == Kind::DaemonSet => owner.kind == "DaemonSet" && owner.name == workload.name,
        owner => owner.is_some_and(|owner| owner.kind == "ReplicaSet" && owner.name.starts_with(&workload.name)),
    };
    let query = Query::all(Kind::Pod).within(workload.namespace.as_deref()).labels(selector.join(","));
    cluster.collect(&query, |pod| Ok(is_its(pod).then(|| pod.clone()))).await
}

pub async fn rolled_out(cluster: &dyn Cluster, workload: &ObjectRef, wait: &mut WaitState) -> Verdict {
    let state: api::Workload = api::read(&cluster.require(workload).await?);
    expect(state.is_observed(), || "its rollout has not begun".into())?;
    let wanted = state.status.desired_number_scheduled.or(state.spec.replicas).unwrap_or_default();
    expect(wanted > 0, || "no Node fits its pods".into())?;
    let updated = state.status.updated_number_scheduled.or(state.status.updated_replicas).unwrap_or_default();
    if updated > wait.updated_pods {
        (wait.updated_pods, wait.progressed) = (updated, Instant::now());
    }
    let mut pods = pods_of(cluster, workload, &state).await?;
    // A Deployment keeps the pods that were evicted.
    pods.retain(|pod| !api::read::<api::Pod>(pod).has_ended());
    for pod in &pods {
        let api::Pod { metadata, spec, .. } = api::read(pod);
        let node = spec.node_name.unwrap_or("no Node yet".into());
        expect(!metadata.is_deleted(), || format!("an old pod on {node} has not ended"))?;
        for container in &spec.containers {
            objects::container_state(pod, &container.name)
                .map_err(|state| Unmet::NotYet(format!("container {} on {node} {state}", container.name)))?;
        }
    }
    expect(updated == wanted && pods.len() as u64 == wanted, || format!("{updated} of {wanted} pods are up to date"))
}

/// A pod that is deleted stays until its kubelet has stopped its containers.
pub async fn pods_gone(cluster: &dyn Cluster, workload: &ObjectRef) -> Verdict {
    let state: api::Workload = api::read(&cluster.require(workload).await?);
    expect(state.is_observed(), || "its rollout has not begun".into())?;
    expect(pods_of(cluster, workload, &state).await?.is_empty(), || "a pod is still there".into())
}

pub async fn images_declared(
    cluster: &dyn Cluster,
    workload: &ObjectRef,
    images: &BTreeMap<String, String>,
) -> Verdict {
    let declared = template::images(&cluster.require(workload).await?["spec"]["template"]);
    images.iter().try_for_each(|(container, image)| {
        expect(declared.get(container) == Some(image), || format!("container {container} has another image"))
    })
}

/// What decides a CCM's work, by the words for each part. Some values are real, so none may be shown.
async fn settings(cluster: &dyn Cluster, workload: &ObjectRef) -> Result<BTreeMap<String, Value>, Unmet> {
    let live = cluster.require(workload).await?;
    let ccm = objects::ccm(workload.kind, &live)?.ok_or_else(|| Unmet::Broken(format!("{workload} runs no CCM")))?;
    let pod = &live["spec"]["template"];
    let container = template::container(pod, &ccm.container);
    let (mut args, mut settings) = (flags::pod::args(&pod["spec"], &ccm.container)?, BTreeMap::new());
    for variable in items(&container["env"]) {
        let (name, reference) = (text(&variable["name"]), format!("$({})", text(&variable["name"])));
        // A chart passes some flags through variables.
        match variable["value"].as_str().filter(|_| args.iter().any(|arg| arg.contains(&reference))) {
            Some(value) => args.iter_mut().for_each(|arg| *arg = arg.replace(&reference, value)),
            None => _ = settings.insert(format!("the variable {name}"), variable.clone()),
        }
    }
    let flags = Flags::of(&args);
    for name in flags.names().into_iter().filter(|name| !FREE_FLAGS.contains(name)) {
        settings.insert(format!("--{name}"), flags.get(name).into());
    }
    let config = flags.get(CLOUD_CONFIG).unwrap_or_default();
    let mount = items(&container["volumeMounts"])
        .iter()
        .find(|mount| config.starts_with(&format!("{}/", text(&mount["mountPath"]))));
    let volume =
        items(&pod["spec"]["volumes"]).iter().find(|volume| mount.is_some_and(|mount| mount["name"] == volume["name"]));
    settings.extend([
        ("its image".into(), ccm.image.into()),
        ("its controllers".into(), serde_json::json!(flags.ccm_controllers())),
        ("its Lease".into(), flags.lease(CCM_LOCK).to_string().into()),
        ("the source of its config".into(), volume.cloned().into()),
        ("envFrom".into(), container["envFrom"].clone()),
    ]);
    Ok(settings)
}

pub async fn ccm_matches(cluster: &dyn Cluster, workload: &ObjectRef, model: &ObjectRef) -> Verdict {
    let (seen, wanted) = (settings(cluster, workload).await?, settings(cluster, model).await?);
    let names = seen.keys().chain(wanted.keys().filter(|name| !seen.contains_key(*name)));
    let differences: Vec<_> = names.filter(|name| seen.get(*name) != wanted.get(*name)).cloned().collect();
    insist(differences.is_empty(), || format!("it differs in {}", differences.join(", ")))
}
