use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::{Audited, Job, PlanContext, Session, exit_of};
use crate::audit;
use crate::audit::verify::{BALANCER_PROBE, Check, NODE_PROBE, Outcome, SYNC, VOLUME_PROBE, checks};
use crate::cluster::Query;
use crate::cluster::objects::{items, text};
use crate::collect::{self, Collected};
use crate::execute::Limits;
use crate::flags::{self, CCM_LOCK, Flags};
use crate::model::{
    BALANCER_FINALIZER, Controller, Event, Exit, Failure, Gate, Kind, LoadBalancer, Node, ObjectRef, Operation,
    OperationError, Severity, Snapshot,
};
use crate::plan::probe::{self, Attempt, Probe};
use crate::provider;
use crate::state::{Journals, record};

/// Long enough for a standby to take over from a leader that has just gone.
const LEASE_WAIT: Duration = Duration::from_secs(30);
/// For a sync that is under way.
const SYNC_WAIT: Duration = Duration::from_secs(15);

pub struct Verified {
    pub checks: Vec<Check>,
    collected: Collected,
    /// They have an address, and no event says whether they sync.
    unproven: Vec<LoadBalancer>,
}

/// Changes nothing. With `journals`, it also compares with the migration's baseline, if there is one.
pub async fn verify(session: &Session, journals: Option<&dyn Journals>) -> Result<Verified, Failure> {
    let Audited { collected, audit, .. } = Audited::new(session.collect(None).await?, false)?;
    let Collected { snapshot, spec, .. } = &collected;
    let open = match journals {
        Some(journals) => record::find(&*session.cluster, snapshot, journals).await?,
        None => None,
    };
    let mut checks = checks(snapshot, spec, &audit, open.as_ref().map(|open| &open.migration.baseline));
    if let Some(check) = lease_renews(session, snapshot).await {
        checks.insert(2, check);
    }
    let mut unproven = Vec::new();
    checks.push(balancers_sync(session, &collected, &mut unproven).await);
    for (check, flag) in [(NODE_PROBE, "--probe"), (VOLUME_PROBE, "--probe"), (BALANCER_PROBE, "--probe-load-balancer")]
    {
        checks.push(Check::with(check, Outcome::Skipped, format!("only {flag} can show that")));
    }
    Ok(Verified { checks, collected, unproven })
}

fn faults(errors: Vec<OperationError>) -> impl Iterator<Item = String> {
    errors.into_iter().flat_map(|error| [error.seen].into_iter().chain(error.log))
}

async fn lease_renews(session: &Session, snapshot: &Snapshot) -> Option<Check> {
    const NAME: &str = "the CCM renews its Lease";
    let lease = Flags::of(&snapshot.ccm()?.args).lease(CCM_LOCK);
    if let Err(error) = session.cluster.get(&lease).await {
        return Some(Check::with(NAME, Outcome::Unknown, error.to_string()));
    }
    let operation = Operation { preconditions: vec![Gate::LeaseRenewing { lease }], ..Operation::default() };
    let limits = Limits { gate_timeout: Some(LEASE_WAIT), ..Limits::default() };
    let errors = session.run_operations(vec![operation], limits, &|_| {}).await.err().unwrap_or_default().failed;
    Some(Check::of(NAME, faults(errors).collect()))
}

async fn balancers_sync(
    session: &Session,
    Collected { snapshot, spec, .. }: &Collected,
    unproven: &mut Vec<LoadBalancer>,
) -> Check {
    let unknown = |reason: &dyn ToString| Check::with(SYNC, Outcome::Unknown, reason.to_string());
    if let Some(reason) = snapshot.load_balancers.unknown_reason().or(snapshot.ccms.unknown_reason()) {
        return unknown(&reason);
    }
    let provider = provider::of_cluster(snapshot, spec);
    let is_managed = |balancer: &&LoadBalancer| {
        provider.map_or(balancer.class.is_none(), |provider| provider.manages(balancer))
            && !balancer.is_excused_by(&spec.waivers)
    };
    let balancers: Vec<_> = snapshot.load_balancers.items().iter().filter(is_managed).collect();
    let can_have_it =
        provider.zip(snapshot.minor()).is_none_or(|(provider, minor)| provider.profile(minor).has(Controller::Service));
    let has_it = |args: &[String]| can_have_it && Flags::of(args).ccm_controllers().contains(&Controller::Service);
    let Some(ccm) = snapshot.ccms.items().iter().find(|ccm| has_it(&ccm.args)) else {
        return Check::with(SYNC, Outcome::Skipped, "no CCM has the service controller");
    };
    // One whose type was changed keeps the finalizer until its balancer is deleted.
    let former = |service: &Value| {
        let is_former = service["spec"]["type"] != "LoadBalancer"
            && items(&service["metadata"]["finalizers"]).contains(&BALANCER_FINALIZER.into());
        Ok(is_former.then(|| (ObjectRef::of(Kind::Service, service), text(&service["metadata"]["uid"]))))
    };
    let former = match session.cluster.collect(&Query::all(Kind::Service), former).await {
        Ok(former) => former,
        Err(error) => return unknown(&error),
    };
    if balancers.is_empty() && former.is_empty() {
        return Check::with(SYNC, Outcome::Skipped, "the CCM has no load balancer to look after");
    }
    let began = Instant::now();
    loop {
        let lock = session.cluster.leader_lock(&Flags::of(&ccm.args).lease(CCM_LOCK)).await;
        let (states, lock) = match (collect::sync_states(&*session.cluster).await, lock) {
            (Ok(states), Ok(lock)) => (states, lock),
            (Err(error), _) | (_, Err(error)) => return unknown(&error),
        };
        // What kube-controller-manager or an earlier leader did says nothing of this one.
        let leads_since = lock.acquire_time.parse::<Timestamp>().unwrap_or_default().as_second();
        let (mut failures, mut is_under_way) = (Vec::new(), false);
        unproven.clear();
        failures.extend(
            former.iter().filter_map(|(service, uid)| Some(format!("{service} fails: {}", states.get(uid)?.error()?))),
        );
        for balancer in &balancers {
            let state = states.get(&balancer.uid).cloned().unwrap_or_default();
            let is_current = state.succeeded_at.is_some_and(|time| time.as_second() >= leads_since);
            is_under_way |=
                state.error().is_none() && (state.is_pending || state.succeeded_at.is_some() && !is_current);
            match state.error() {
                Some(error) => failures.push(format!("{} fails: {error}", balancer.service)),
                None if balancer.ingress.is_empty() => failures.push(format!("{} has no address", balancer.service)),
                None if state.is_pending || !is_current => unproven.push((*balancer).clone()),
                None => {}
            }
        }
        if !failures.is_empty() || unproven.is_empty() {
            return Check::of(SYNC, failures);
        } else if !is_under_way || began.elapsed() >= SYNC_WAIT {
            let details =
                unproven.iter().map(|balancer| format!("no event shows that this CCM syncs {}", balancer.service));
            let advice = "events last an hour; `ccmctl verify --probe` has the CCM sync each again".into();
            return Check {
                check: SYNC,
                outcome: Outcome::Unknown,
                details: [advice].into_iter().chain(details).collect(),
            };
        }
        sleep(Duration::from_secs(1)).await;
    }
}

impl Verified {
    /// Says what it will do, and then does each under the cluster lock. Returns false if it was interrupted.
    pub async fn probe(&mut self, context: &PlanContext<'_>, with_balancer: bool) -> Result<bool, Failure> {
        let (session, operator, Collected { snapshot, spec, .. }) =
            (context.session, context.operator, &self.collected);
        let may_taint = |node: &Node| {
            audit::for_taint(snapshot, spec, &[node])
                .is_ok_and(|audit| exit_of(&audit, Severity::Blocker) == Exit::Done)
        };
        let mut probes = probe::probes(snapshot, spec, with_balancer, may_taint)?;
        let resync = (!self.unproven.is_empty()
            && self.checks.iter().any(|check| check.check == SYNC && check.outcome == Outcome::Unknown))
        .then(|| Probe { check: SYNC, attempt: probe::resync(snapshot, self.unproven.clone()) });
        probes.extend(resync);
        for probe in &mut probes {
            match &probe.attempt {
                Attempt::Run(..) if flags::node_initialiser(snapshot).is_none() => {
                    probe.attempt = Attempt::Impossible("no CCM runs")
                }
                Attempt::Run(_, what) => (operator.events)(Event::Notice { message: format!("the probe will {what}") }),
                _ => {}
            }
        }
        for Probe { check, attempt } in probes {
            let result = match attempt {
                _ if (operator.is_interrupted)() => Check::with(check, Outcome::Unknown, "it was interrupted"),
                Attempt::NotNeeded(reason) => Check::with(check, Outcome::Skipped, reason),
                Attempt::Impossible(reason) => Check::with(check, Outcome::Unknown, reason),
                Attempt::Run(plan, _) => {
                    let (lease, secrets) = (context.lease().await?, self.collected.secrets.clone());
                    let job = Job { plan: *plan, lease, secrets, ..Job::default() };
                    job.check_permissions(session).await?;
                    let stop = job.run(session, operator).await?.err().unwrap_or_default();
                    let left =
                        stop.undo_failed.into_iter().map(|failed| format!("could not clean up: {}", failed.seen));
                    let mut result = Check::of(check, faults(stop.failed).chain(left).collect());
                    // Upstream's spam filter drops successes too.
                    let is_untried = result
                        .details
                        .first()
                        .is_some_and(|seen| seen.contains("has not been ensured") || seen.contains("was not tried"));
                    if is_untried
                        || stop.pause.is_some()
                        || ((operator.is_interrupted)() && result.outcome == Outcome::Failed)
                    {
                        result.outcome = Outcome::Unknown;
                    }
                    result
                }
            };
            self.checks.iter_mut().filter(|old| old.check == check).for_each(|old| *old = result.clone());
        }
        Ok(!(operator.is_interrupted)())
    }
}
