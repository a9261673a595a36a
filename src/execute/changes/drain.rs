//! Cordons and evictions, as kubectl makes them.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::sleep;

use super::objects::patch_as_of;
use crate::cluster::objects::{self, PdbMatcher};
use crate::cluster::{Cluster, Query, api};
use crate::execute::context::{ChangeError, Context};
use crate::execute::gates::evictions::record_evictions;
use crate::model::{CORDONED, Drains, Kind, Losses, Purpose};

/// Between two rounds of evictions that a budget has refused.
const BACK_OFF: Duration = Duration::from_secs(3);
const OBSTACLES_SHOWN: usize = 3;

/// ccmctl's annotation and the cordon are one write, so neither is ever left without the other.
pub async fn set_cordon(cluster: &dyn Cluster, node: &str, wanted: bool) -> Result<(), ChangeError> {
    let object = Kind::Node.named(node);
    let live = cluster.require(&object).await?;
    let api::Node { metadata, spec, .. } = api::read(&live);
    let is_done = if wanted { spec.unschedulable } else { !metadata.annotations.contains_key(CORDONED) };
    if is_done {
        return Ok(());
    }
    let patch = json!({"metadata": {"annotations": {CORDONED: wanted.then_some("true")}}, "spec": {"unschedulable": wanted.then_some(true)}});
    patch_as_of(cluster, &object, &live, patch).await
}

/// One round. It evicts nothing while any pod is beyond hope, and is tried again until none is left.
pub async fn drain(context: &Context<'_>, node: &str, losses: Losses) -> Result<(), ChangeError> {
    let cluster = context.cluster;
    // Pods that cannot run may be the reason for a rollback, so that does not wait for them.
    if context.scope.purpose == Purpose::Migrate && context.state.borrow().draining.is_none() {
        record_evictions(context.cluster, node).await?;
    }
    let budgets =
        cluster.collect(&Query::all(Kind::PodDisruptionBudget), |budget| Ok(Some(PdbMatcher::of(budget)))).await?;
    let leaving = |pod: &Value| {
        let api::Object { metadata } = api::read(pod);
        let drain_pod = objects::drain_pod(pod, &budgets).filter(|drain_pod| !drain_pod.stays);
        Ok(drain_pod.map(|drain_pod| (drain_pod, metadata.uid.clone(), !metadata.is_deleted())))
    };
    let mut pods = cluster.collect(&Query::pods_on(node), leaving).await?;
    // A pod that tolerates the cordon comes straight back, and kubectl does not wait for that one either.
    let first = context
        .state
        .borrow_mut()
        .draining
        .get_or_insert_with(|| pods.iter().map(|(_, uid, _)| uid.clone()).collect())
        .clone();
    pods.retain(|(_, uid, _)| first.contains(uid));
    let drains = Drains { pods: Vec::new(), budgets: budgets.into_iter().map(|matcher| matcher.budget).collect() };
    for (drain_pod, ..) in pods.iter().filter(|(.., is_untouched)| *is_untouched) {
        if let Some((loss, flag)) = drain_pod.loss(losses) {
            return Err(ChangeError::Refused(format!("{} {loss}; {flag} allows that", drain_pod.pod)));
        } else if let Some(impasse) = drains.impasse(drain_pod) {
            return Err(ChangeError::Refused(format!("{} cannot be evicted: {impasse}", drain_pod.pod)));
        }
    }
    let (mut held, mut ending) = (Vec::new(), Vec::new());
    for (drain_pod, uid, is_untouched) in &pods {
        let evicted = if *is_untouched { cluster.evict(&drain_pod.pod, uid).await } else { Ok(()) };
        match (evicted, drain_pod.budgets.first()) {
            (Err(error), Some(budget)) if error.is(429) => {
                held.push(format!("{budget} does not let {} go", drain_pod.pod))
            }
            (Err(error), _) if !error.is(404) && !error.is(409) => return Err(error.into()),
            _ => ending.push(format!("{} has not ended", drain_pod.pod)),
        }
    }
    if !held.is_empty() {
        sleep(BACK_OFF).await;
    }
    let obstacles: Vec<_> = held.into_iter().chain(ending).take(OBSTACLES_SHOWN).collect();
    if !obstacles.is_empty() {
        return Err(ChangeError::Transient(obstacles.join("; ")));
    }
    context.state.borrow_mut().draining = None;
    Ok(())
}
