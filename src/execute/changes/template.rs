//! Changes of a workload's pod template. The last proven template is written with the first of them, so a run on
//! any machine can go back to it.

use serde_json::{Value, json};

use super::objects::patch_as_of;
use crate::cluster::Cluster;
use crate::execute::context::ChangeError;
use crate::flags::template;
use crate::model::{BalancerAddresses, ObjectRef, PENDING_UPDATE, PendingUpdate, includes};

/// Pods read a Secret only as they start, so they are replaced even where an earlier run has left this very template.
const RESTARTED: &str = "ccmctl/restarted";

/// The API server adds defaults.
fn is_like(real: &Value, masked: &Value) -> bool {
    includes(&template::mask(real), &template::mask(masked))
}

fn changed_by_another(workload: &ObjectRef) -> ChangeError {
    ChangeError::Refused(format!("someone else has changed {workload} since the plan was made"))
}

fn with_restart(template: &Value, mark: &Value) -> Value {
    let mut template = template.clone();
    json_patch::merge(&mut template, &json!({"metadata": {"annotations": {RESTARTED: mark}}}));
    if template["metadata"]["annotations"] == json!({}) {
        json_patch::merge(&mut template, &json!({"metadata": {"annotations": null}}));
    }
    template
}

fn annotated(pending: &PendingUpdate) -> Value {
    json!({"metadata": {"annotations": {PENDING_UPDATE: json!(pending).to_string()}}})
}

pub async fn roll_out(
    cluster: &dyn Cluster,
    workload: &ObjectRef,
    [before, after]: [&Value; 2],
    balancers: &BalancerAddresses,
) -> Result<(), ChangeError> {
    let live = cluster.require(workload).await?;
    let current = &live["spec"]["template"];
    let first = || PendingUpdate { template: current.clone(), controllers: None, balancers: balancers.clone() };
    let pending = PendingUpdate::of(&live).unwrap_or_else(first);
    let Some(start) = [&pending.template, current].into_iter().find(|start| is_like(start, before)) else {
        let is_done = PendingUpdate::of(&live).is_some() && is_like(current, after);
        return if is_done { Ok(()) } else { Err(changed_by_another(workload)) };
    };
    let mut wanted = with_restart(&template::merge(start, before, after), &Value::Null);
    if includes(&with_restart(current, &Value::Null), &wanted) {
        wanted = with_restart(&wanted, &live["metadata"]["resourceVersion"]);
    }
    let mut patch = annotated(&pending);
    patch["spec"] = json!({"template": template::replacement(current, &wanted)});
    patch_as_of(cluster, workload, &live, patch).await
}

pub async fn save(
    cluster: &dyn Cluster,
    workload: &ObjectRef,
    [before, after]: [&Value; 2],
) -> Result<(), ChangeError> {
    let live = cluster.require(workload).await?;
    let current = &live["spec"]["template"];
    let pending = PendingUpdate::of(&live).filter(|_| is_like(current, before));
    let pending = pending.ok_or_else(|| changed_by_another(workload))?;
    let template = with_restart(&template::merge(current, before, after), &Value::Null);
    patch_as_of(cluster, workload, &live, annotated(&PendingUpdate { template, ..pending })).await
}

pub async fn restore(cluster: &dyn Cluster, workload: &ObjectRef) -> Result<(), ChangeError> {
    let live = cluster.require(workload).await?;
    let Some(pending) = PendingUpdate::of(&live) else { return Ok(()) };
    let template = template::replacement(&live["spec"]["template"], &pending.template);
    patch_as_of(cluster, workload, &live, json!({"spec": {"template": template}})).await
}
