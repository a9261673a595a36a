//! The way to a plan that can be run, for every command that changes a migration.

use std::cell::RefCell;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{Job, Operator, Session, helper_pods};
use crate::audit::Audit;
use crate::cluster::OUTAGE;
use crate::collect;
use crate::model::{Event, Exit, Failure, RuleId, RunState, Severity};
use crate::state::lock::ObservedLease;

/// What a component that is restarting looks like to the audit.
const PASSING_RULES: [RuleId; 4] =
    [RuleId::NodeNotReady, RuleId::StrayManifest, RuleId::MixedState, RuleId::ShadowedFlags];

pub enum Proposal {
    Job(Box<Job>),
    Refused { audit: Box<Audit>, exit: Exit },
}

pub struct PlanContext<'a> {
    pub session: &'a Session,
    pub operator: &'a Operator<'a>,
    pub dry_run: bool,
    lease: RefCell<Option<ObservedLease>>,
}

impl<'a> PlanContext<'a> {
    pub fn new(session: &'a Session, operator: &'a Operator<'a>, dry_run: bool) -> Self {
        Self { session, operator, dry_run, lease: RefCell::default() }
    }

    /// Call it before reading what a plan is made from. A dry run needs no lock.
    pub(super) async fn lease(&self) -> Result<Option<ObservedLease>, Failure> {
        if self.dry_run {
            return Ok(None);
        }
        let (cluster, known) = (&*self.session.cluster, self.lease.borrow().clone());
        collect::version(cluster, &self.session.reference).await?;
        let lease = ObservedLease::await_free(cluster, known, self.operator.events).await?;
        self.lease.replace(Some(lease.clone()));
        if let Some(run) = &self.session.helpers {
            helper_pods::sweep(cluster, run, true).await.map_err(|error| error.prevents("remove old helper pods"))?;
        }
        Ok(Some(lease))
    }

    /// A run that was cut off can leave something restarting, even the API server. That is waited for.
    pub(super) async fn when_settled(
        &self,
        propose: impl AsyncFn() -> Result<Proposal, Failure>,
    ) -> Result<Proposal, Failure> {
        let (began, mut said) = (Instant::now(), String::new());
        loop {
            let proposal = propose().await;
            let is_patient = !self.dry_run && began.elapsed() < self.operator.limits.gate_timeout.unwrap_or(OUTAGE);
            let Some(obstacle) = passing_obstacle(&proposal).filter(|_| is_patient && self.was_cut_off()) else {
                return proposal;
            };
            if obstacle != said {
                (self.operator.events)(Event::Notice {
                    message: format!("the last run did not finish; waiting, as {obstacle}"),
                });
                said = obstacle;
            }
            sleep(Duration::from_secs(2)).await;
        }
    }

    fn was_cut_off(&self) -> bool {
        let open = self.operator.journals.latest(&self.session.reference).ok().flatten();
        let state = open.and_then(|open| open.checkpoint).map(|checkpoint| checkpoint.state);
        matches!(state, Some(RunState::Running | RunState::Failed))
            || self.lease.borrow().as_ref().is_some_and(ObservedLease::is_abandoned)
    }
}

fn passing_obstacle(proposal: &Result<Proposal, Failure>) -> Option<String> {
    match proposal {
        Err(failure) => failure.is_outage.then(|| failure.message.clone()),
        Ok(Proposal::Job(_)) => None,
        Ok(Proposal::Refused { audit, .. }) => {
            let blockers: Vec<_> = audit.at_least(Severity::Blocker).collect();
            let blocker = blockers.first().map(|finding| format!("{}: {}", finding.subject, finding.message));
            let unknown = || audit.unknown.first().map(|unknown| format!("{}: {}", unknown.subject, unknown.reason));
            blocker.or_else(unknown).filter(|_| blockers.iter().all(|finding| PASSING_RULES.contains(&finding.rule)))
        }
    }
}
