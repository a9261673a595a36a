//! Changes to API objects. A patch that replaces a whole list or text carries the resourceVersion that it was
//! made from, so a concurrent change gives a conflict, and the change is tried again from a fresh read.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};

use super::hosts::{State, observe};
use crate::cluster::Cluster;
use crate::cluster::objects::{items, text};
use crate::execute::ccm_pods::pods_of_workload;
use crate::execute::context::{ChangeError, Context};
use crate::flags::{self, Flags};
use crate::model::{
    FlagEdit, Kind, MANAGED_BY, Manifest, ObjectRef, PROVEN_BY, RESYNC, Rewrite, Secrets, UNINITIALIZED_TAINT,
    includes, is_managed,
};
use crate::syntax::redact::scrub_args;

type Outcome = Result<(), ChangeError>;

fn not_ours(object: &ObjectRef) -> ChangeError {
    ChangeError::Refused(format!("{object} exists, and ccmctl did not create it"))
}

pub async fn patch_as_of(cluster: &dyn Cluster, object: &ObjectRef, live: &Value, mut patch: Value) -> Outcome {
    patch["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"].clone();
    Ok(cluster.patch(object, &patch).await?)
}

pub async fn put_object(context: &Context<'_>, Manifest { object, content }: &Manifest) -> Outcome {
    let mut content = content.clone();
    if let Some(Value::Object(masked)) = content.as_object_mut().and_then(|fields| fields.shift_remove("stringData")) {
        for key in masked.keys() {
            let secrets = context.executor.secrets;
            let value = secrets
                .expose(&Secrets::key_in(object, key))
                .or(secrets.expose(key))
                .ok_or_else(|| ChangeError::Refused(format!("the value of {key} is not known")))?;
            content["data"][key] = BASE64.encode(value).into();
        }
    }
    match context.cluster.get(object).await? {
        None => Ok(context.cluster.create(object, &content).await.map(drop)?),
        Some(live) if !is_managed(&live) => Err(not_ours(object)),
        Some(live) if includes(&live, &content) => Ok(()),
        Some(live) => patch_as_of(context.cluster, object, &live, content).await,
    }
}

/// An object of that name that is someone else's is none of this run's doing.
pub async fn delete_object(cluster: &dyn Cluster, object: &ObjectRef) -> Outcome {
    if cluster.get(object).await?.is_some_and(|live| is_managed(&live)) {
        cluster.delete(object).await?;
    }
    Ok(())
}

pub async fn disown(cluster: &dyn Cluster, object: &ObjectRef) -> Outcome {
    let Some(live) = cluster.get(object).await?.filter(is_managed) else { return Ok(()) };
    patch_as_of(cluster, object, &live, json!({"metadata": {"labels": {MANAGED_BY.0: null}}})).await
}

pub async fn edit_args(
    context: &Context<'_>,
    workload: &ObjectRef,
    container: &str,
    edits: &[FlagEdit],
    [before, after]: [&[String]; 2],
    forward: bool,
) -> Outcome {
    let live = context.cluster.require(workload).await?;
    let mut pod = live["spec"]["template"].clone();
    let args = scrub_args(&flags::pod::args(&pod["spec"], container)?);
    let flags = Flags::of(&args);
    if flags.differences(&Flags::of(after)).is_empty() {
        // An earlier run's CCM did its work unwatched. Only a fresh start shows that work again.
        let is_from_earlier_run = forward && !context.state.borrow().has_sent_args;
        return if is_from_earlier_run { restart_pods(context.cluster, workload).await } else { Ok(()) };
    }
    context.state.borrow_mut().has_sent_args = true;
    if !flags.differences(&Flags::of(before)).is_empty() {
        return Err(ChangeError::Refused(format!(
            "someone else has changed the arguments of {workload} since the plan was made"
        )));
    }
    flags::pod::edit(&mut pod, container, edits)?;
    let (old, spec) = (live["spec"]["template"]["metadata"]["annotations"].as_object(), &pod["spec"]);
    let keys =
        old.into_iter().chain(pod["metadata"]["annotations"].as_object()).flat_map(|annotations| annotations.keys());
    let annotations: BTreeMap<_, _> = keys.map(|key| (key, &pod["metadata"]["annotations"][key])).collect();
    let mut template = json!({"spec": {"containers": spec["containers"], "volumes": spec["volumes"]}});
    if !annotations.is_empty() {
        template["metadata"] =
            json!({"annotations": Some(annotations).filter(|_| pod["metadata"]["annotations"].is_object())});
    }
    patch_as_of(context.cluster, workload, &live, json!({"spec": {"template": template}})).await
}

pub async fn restart_pods(cluster: &dyn Cluster, workload: &ObjectRef) -> Outcome {
    let live = cluster.require(workload).await?;
    for pod in pods_of_workload(cluster, &live).await? {
        cluster.delete(&ObjectRef::of(Kind::Pod, &pod)).await?;
    }
    Ok(())
}

pub async fn edit_config_map(
    cluster: &dyn Cluster,
    object: &ObjectRef,
    key: &str,
    rewrite: &Rewrite,
    forward: bool,
) -> Outcome {
    let live = cluster.require(object).await?;
    let real = text(&live["data"][key]);
    let new = match observe(&object.to_string(), &real, rewrite)? {
        State::NotApplied if forward => flags::replay(&real, rewrite)?,
        State::Applied if !forward => flags::unplay(&real, rewrite)?,
        _ => return Ok(()),
    };
    patch_as_of(cluster, object, &live, json!({"data": {key: new}})).await
}

pub async fn set_taint(cluster: &dyn Cluster, node: &str, wanted: bool) -> Outcome {
    let object = Kind::Node.named(node);
    let live = cluster.require(&object).await?;
    let (ours, mut taints): (Vec<_>, Vec<_>) =
        items(&live["spec"]["taints"]).iter().cloned().partition(|taint| taint["key"] == UNINITIALIZED_TAINT);
    if ours.is_empty() != wanted {
        return Ok(());
    }
    // Never NoExecute, which would evict the Node's pods.
    taints.extend(wanted.then(|| json!({"key": UNINITIALIZED_TAINT, "value": "true", "effect": "NoSchedule"})));
    patch_as_of(cluster, &object, &live, json!({"spec": {"taints": taints}})).await
}

/// A Service that is gone has no address to keep.
pub async fn pin_address(cluster: &dyn Cluster, service: &ObjectRef, address: &str) -> Outcome {
    let Some(live) = cluster.get(service).await? else { return Ok(()) };
    match text(&live["spec"]["loadBalancerIP"]).as_str() {
        "" => patch_as_of(cluster, service, &live, json!({"spec": {"loadBalancerIP": address}})).await,
        pinned if pinned == address => Ok(()),
        pinned => {
            Err(ChangeError::Refused(format!("someone has pinned {service} to {pinned} since the plan was made")))
        }
    }
}

pub async fn resync_balancer(cluster: &dyn Cluster, service: &ObjectRef) -> Outcome {
    if cluster.get(service).await?.is_some() {
        annotate(cluster, service, RESYNC, Some("true")).await?;
        annotate(cluster, service, RESYNC, None).await?;
    }
    Ok(())
}

/// The route controller gives the same reason, with another message, when a route has really failed.
pub async fn restore_network(cluster: &dyn Cluster, node: &str) -> Outcome {
    let object = Kind::Node.named(node);
    let live = cluster.require(&object).await?;
    let mut conditions = items(&live["status"]["conditions"]).to_vec();
    let is_without_route = |found: &&mut Value| {
        found["type"] == "NetworkUnavailable"
            && found["status"] == "True"
            && found["message"] == "Node created without a route"
    };
    let Some(condition) = conditions.iter_mut().find(is_without_route) else { return Ok(()) };
    json_patch::merge(
        condition,
        &json!({"status": "False", "reason": "RestoredByCcmctl", "message": "It was available before the CCM initialised it again"}),
    );
    let patch = json!({"metadata": {"resourceVersion": live["metadata"]["resourceVersion"]}, "status": {"conditions": conditions}});
    Ok(cluster.patch_status(&object, &patch).await?)
}

pub async fn set_labels(cluster: &dyn Cluster, node: &str, labels: &BTreeMap<String, Option<String>>) -> Outcome {
    Ok(cluster.patch(&Kind::Node.named(node), &json!({"metadata": {"labels": labels}})).await?)
}

pub async fn mark_proven(cluster: &dyn Cluster, node: &str, ccm: Option<&ObjectRef>) -> Outcome {
    let uid = match ccm {
        Some(ccm) => Some(text(&cluster.require(ccm).await?["metadata"]["uid"])),
        None => None,
    };
    annotate(cluster, &Kind::Node.named(node), PROVEN_BY, uid.as_deref()).await
}

/// An object that is gone has lost its annotations with it.
pub async fn annotate(cluster: &dyn Cluster, object: &ObjectRef, key: &str, value: Option<&str>) -> Outcome {
    match cluster.patch(object, &json!({"metadata": {"annotations": {key: value}}})).await {
        Err(error) if error.is(404) && value.is_none() => Ok(()),
        result => Ok(result?),
    }
}

pub async fn remove_finalizer(cluster: &dyn Cluster, object: &ObjectRef, name: &str) -> Outcome {
    let Some(live) = cluster.get(object).await? else { return Ok(()) };
    let others: Vec<_> = items(&live["metadata"]["finalizers"]).iter().filter(|found| *found != name).collect();
    patch_as_of(cluster, object, &live, json!({"metadata": {"finalizers": others}})).await
}
