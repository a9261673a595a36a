use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tokio::time::Instant;

use super::{Unmet, Verdict, WaitState, expect, insist, nodes};
use crate::cluster::objects::{self, SyncState};
use crate::cluster::{self, Cluster, Query, api};
use crate::execute::context::{ChangeError, Context};
use crate::model::{Change, Gate, Kind, LoadBalancer, ObjectRef};

/// The stock controller's reason, and that of a CCM with a controller of its own.
const ROUTE_FAILURES: [&str; 2] = ["reason=FailedToCreateRoute", "reason=CreateRouteFailed"];
/// Routes that are in order give no event, so they are watched through two of the controller's 10 s rounds.
const ROUTE_ROUNDS: Duration = Duration::from_secs(20);

/// The controller records `EnsuredLoadBalancer` before it patches the Service's status.
const STATUS_DELAY: Duration = Duration::from_secs(5);

/// What a wait has seen of the balancers, by their Service's UID. It outlasts the events, which expire in an hour.
#[derive(Default)]
pub struct Progress {
    /// When it was first seen ensured, unless an attempt has failed since.
    outcomes: BTreeMap<String, Result<Instant, String>>,
    /// The Services that were there when the wait began. Later ones must not keep it open.
    queued: BTreeSet<String>,
    ever_ensured: BTreeSet<String>,
    were_in_place: BTreeSet<String>,
}

impl Progress {
    /// True for a Service's first outcome, and for its first success. Retries that fail are no progress.
    fn note(&mut self, uid: String, state: &SyncState) -> bool {
        match (state.error(), self.outcomes.get(&uid)) {
            (Some(error), _) => self.outcomes.insert(uid, Err(error.clone())).is_none(),
            (None, None | Some(Err(_))) if state.was_ensured => {
                self.outcomes.insert(uid.clone(), Ok(Instant::now()));
                self.ever_ensured.insert(uid)
            }
            _ => false,
        }
    }
}

fn moved(balancer: &LoadBalancer, now: &[String]) -> String {
    let now = if now.is_empty() { "no address".into() } else { now.join(", ") };
    format!("{} moved from {} to {now}", balancer.service, balancer.ingress.join(", "))
}

/// A repeated event is the same object with a higher count.
fn occurrence(event: &api::Event) -> String {
    format!("{}/{}", event.metadata.uid, event.count)
}

/// kube-controller-manager and the CCM write the same events, so only time tells them apart.
async fn fresh_events(context: &Context<'_>, fields: &str) -> cluster::Result<Vec<api::Event>> {
    let mut events = context.cluster.list_of(&Query::all(Kind::Event).fields(fields)).await?;
    events.retain(|event| !context.scope.state.events.borrow().contains(&occurrence(event)));
    Ok(events)
}

/// Once a step: in a rollback, any of its operations may be the one that sets the controller going.
pub async fn note_events(context: &Context<'_>) -> Result<(), ChangeError> {
    let needs_them = |gate: &Gate| matches!(gate, Gate::LoadBalancersEnsured { .. } | Gate::RoutesHealthy { .. });
    let state = context.scope.state;
    // What came before a resync or a rollout may be the work of the controller's last owner.
    let resyncs = context
        .operation
        .changes()
        .any(|change| matches!(change, Change::ResyncBalancer { .. } | Change::RollOut { .. }));
    if (resyncs || !state.has_noted_events.get()) && context.scope.step.gates().any(needs_them) {
        for fields in ["involvedObject.kind=Service"].into_iter().chain(ROUTE_FAILURES) {
            let events = fresh_events(context, fields).await?;
            state.events.borrow_mut().extend(events.iter().map(occurrence));
        }
    }
    state.has_noted_events.set(true);
    Ok(())
}

/// Each planned balancer with its address now. A Service that was deleted meanwhile has no address to keep.
async fn addresses<'b>(
    cluster: &dyn Cluster,
    planned: &'b [LoadBalancer],
) -> Result<Vec<(&'b LoadBalancer, Vec<String>)>, Unmet> {
    let live = cluster.collect(&Query::all(Kind::Service), objects::load_balancer).await?;
    let mut live: BTreeMap<_, _> = live.into_iter().map(|balancer| (balancer.uid, balancer.ingress)).collect();
    Ok(planned.iter().filter_map(|balancer| Some((balancer, live.remove(&balancer.uid)?))).collect())
}

pub async fn balancers_kept(cluster: &dyn Cluster, planned: &[LoadBalancer]) -> Verdict {
    if planned.is_empty() {
        return Ok(());
    }
    let query = Query::all(Kind::Event).fields("involvedObject.kind=Service");
    let states = objects::sync_states(cluster.list_of(&query).await?);
    for (balancer, now) in addresses(cluster, planned).await? {
        insist(now == balancer.ingress, || moved(balancer, &now))?;
        if let Some(error) = states.get(&balancer.uid).and_then(SyncState::error) {
            return Err(Unmet::NotYet(format!("{} fails: {error}", balancer.service)));
        }
    }
    Ok(())
}

pub async fn balancers_ensured(context: &Context<'_>, planned: &[LoadBalancer], wait: &mut WaitState) -> Verdict {
    let late = context.executor.supervisor.map(|supervisor| supervisor.late_balancers()).unwrap_or_default();
    let planned = &[planned, &late].concat();
    if wait.balancers.queued.is_empty() {
        let services: Vec<api::Object> = context.cluster.list_of(&Query::all(Kind::Service)).await?;
        wait.balancers.queued.extend(services.into_iter().map(|service| service.metadata.uid));
    }
    let events = fresh_events(context, "involvedObject.kind=Service").await?;
    for (uid, state) in objects::sync_states(events) {
        if wait.balancers.queued.contains(&uid) && wait.balancers.note(uid, &state) {
            wait.progressed = Instant::now();
        }
    }
    let (asked, progress) = (Instant::now(), &mut wait.balancers);
    let (mut failing, mut waiting) = (Vec::new(), Vec::new());
    for (balancer, now) in addresses(context.cluster, planned).await? {
        let outcome = progress.outcomes.get(&balancer.uid);
        let is_settled = matches!(outcome, Some(Ok(ensured)) if asked >= *ensured + STATUS_DELAY);
        // An address that was wrong from the start may yet be put right by this sync.
        let has_had_chance = is_settled || progress.were_in_place.contains(&balancer.uid);
        insist(now == balancer.ingress || !has_had_chance, || moved(balancer, &now))?;
        progress.were_in_place.extend((now == balancer.ingress).then(|| balancer.uid.clone()));
        match outcome {
            Some(Err(error)) => failing.push(format!("{} failed: {error}", balancer.service)),
            Some(Ok(_)) if is_settled => {}
            Some(Ok(_)) => waiting.push(format!("{} is ensured, and its address is being watched", balancer.service)),
            None => failing.push(format!("{} has not been ensured", balancer.service)),
        }
    }
    failing.sort_by_key(|seen| seen.ends_with("has not been ensured"));
    match (failing.len(), failing.into_iter().chain(waiting).next()) {
        (_, None) => Ok(()),
        (0 | 1, Some(seen)) => Err(Unmet::NotYet(seen)),
        (count, Some(seen)) => Err(Unmet::NotYet(format!("{seen} ({count} are not proven)"))),
    }
}

pub async fn balancer_has_address(context: &Context<'_>, service: &ObjectRef) -> Verdict {
    let balancer = objects::load_balancer(&context.cluster.require(service).await?)?;
    if let Some(class) = balancer.as_ref().and_then(|balancer| balancer.class.as_ref()) {
        return Err(Unmet::Broken(format!("a webhook gave it to {class}, so the CCM was not tried")));
    }
    let Some(LoadBalancer { uid, .. }) = balancer.filter(|balancer| balancer.ingress.is_empty()) else {
        return Ok(());
    };
    let events = fresh_events(context, &format!("involvedObject.uid={uid}")).await?;
    let state = objects::sync_states(events).remove(&uid);
    Err(Unmet::NotYet(state.and_then(|state| state.sync_error).unwrap_or("it has none".into())))
}

pub async fn routes_healthy(context: &Context<'_>, nodes: &[String], wait: &WaitState) -> Verdict {
    let mut failures = Vec::new();
    for fields in ROUTE_FAILURES {
        failures.extend(fresh_events(context, fields).await?);
    }
    if let Some(event) = failures.iter().find(|event| nodes.contains(&event.involved_object.name)) {
        return Err(Unmet::Broken(event.message.clone()));
    }
    for node in nodes::nodes(context.cluster).await?.iter().filter(|node| nodes.contains(&node.name)) {
        insist(!node.network_unavailable, || format!("the network of {} is unavailable", node.name))?;
    }
    expect(wait.started.elapsed() >= ROUTE_ROUNDS, || "none has failed so far".into())
}
