//! Runs a plan: under the cluster lock, with a journal, and with its checkpoints in the cluster.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::io;

use async_trait::async_trait;
use futures::future::LocalBoxFuture;
use jiff::Timestamp;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::Session;
use crate::audit::{self, verify};
use crate::cluster::{self, Query, objects, persist};
use crate::collect::Collected;
use crate::execute::{self, Executor, Limits, Supervisor};
use crate::model::{
    BalancerAddresses, Checkpoint, Event, Exit, Failure, Gate, Kind, LoadBalancer, Migration, MigrationSpec, Pause,
    Plan, Purpose, RunState, Secrets, Step, StepName, Stop,
};
use crate::plan;
use crate::provider::Provider;
use crate::state::lock::{Lock, LockError, ObservedLease};
use crate::state::{Journal, Journals, MemoryJournal, Record, record};
use crate::syntax::redact::scrub;

pub type HealthCheck<'a> = &'a dyn Fn() -> LocalBoxFuture<'a, Result<(), String>>;

/// Whoever runs the command.
pub struct Operator<'a> {
    /// For the cluster lock. No two runs have the same.
    pub name: String,
    /// Those of the command line that another run needs to go on.
    pub flags: Vec<String>,
    pub journals: &'a dyn Journals,
    pub events: &'a dyn Fn(Event),
    pub is_interrupted: &'a dyn Fn() -> bool,
    pub check: Option<HealthCheck<'a>>,
    pub limits: Limits,
    /// The files of `--credential-plugin`, by their SHA-256.
    pub programs: BTreeMap<String, Vec<u8>>,
}

/// A plan, and all else that running it takes.
#[derive(Default)]
pub struct Job {
    pub plan: Plan,
    /// What to say if the plan has no step.
    pub nothing_to_do: &'static str,
    /// Something that was asked for could not be read.
    pub is_incomplete: bool,
    /// It restores what it can with the API down, and so without the lock.
    pub is_rescue: bool,
    /// The flags that give a config are an error once the CCM runs.
    pub(super) uses_config_once: bool,
    /// For `upgrade` and `eject`, only the head of their journal.
    pub(super) migration: Option<Migration>,
    pub(super) lease: Option<ObservedLease>,
    pub(super) secrets: Secrets,

    /// To record as the handover begins.
    pub(super) balancers: PlannedBalancers,
}

#[derive(Default)]
pub(super) struct PlannedBalancers {
    pub to_prove: BalancerAddresses,
    /// The UIDs of all that had an address, healthy or not.
    pub seen: BTreeSet<String>,
    pub provider: Option<&'static dyn Provider>,
}

fn unwritable(error: io::Error) -> Failure {
    Failure::new(format!("cannot write the journal: {error}")).hint("make room, or name another --state-dir")
}

impl Job {
    /// Access reviews are POST requests, so a dry run does without them.
    pub async fn check_permissions(&self, session: &Session) -> Result<(), Failure> {
        let mut missing = Vec::new();
        for permission in plan::permissions(&self.plan).into_iter().filter(|_| !self.is_rescue) {
            let allowed = persist(async || session.cluster.is_allowed(None, &permission).await).await;
            if !allowed.map_err(|error| error.prevents("review your permissions"))? {
                missing.push(permission.to_string());
            }
        }
        if missing.is_empty() {
            return Ok(());
        }
        let failure = Failure::blocked(format!("nothing was changed, as you may not: {}", missing.join(", ")));
        Err(failure.hint("use a context with these permissions, such as cluster-admin"))
    }

    /// Whether this run's CCM is there now, and keeps its config whatever a later run is given.
    pub fn has_ccm_after(&self, stop: &Stop) -> bool {
        let paused = stop.pause.as_ref().and_then(Pause::before);
        let step = stop.failed.first().map(|failed| &failed.unit).or(paused).map(|operation| operation.step);
        let has_driver_step = self.plan.steps.iter().any(|step| step.name == StepName::CsiDriver);
        let last_use = if has_driver_step { StepName::CsiDriver } else { StepName::StartCcm };
        self.uses_config_once && step.is_some_and(|step| step > last_use)
    }

    pub async fn run(&self, session: &Session, operator: &Operator<'_>) -> Result<Result<(), Stop>, Failure> {
        if let Err(pause) = execute::admits_step(&self.plan.steps, &operator.limits) {
            return Ok(Err(pause.into()));
        }
        if let Some(check) = operator.check {
            check().await.map_err(|cause| {
                let failure =
                    Failure::new(format!("nothing was changed, as --check-cmd fails already: {}", scrub(&cause)));
                failure.exit(Exit::Blocked).hint("it must succeed on the cluster as it is")
            })?;
        }
        let Some(lease) = &self.lease else {
            let journal = self.journal(operator)?;
            return Ok(self.executor(session, operator, &*journal, None).run(&self.plan).await);
        };
        let lock = Lock::take(&*session.cluster, lease, &operator.name).await?;
        let result = tokio::select! {
            biased;
            result = self.run_locked(session, operator, &lock) => result,
            cause = lock.keep() => Ok(Err(Pause::LockLost { cause }.into())),
        };
        let has_ended = self.plan.ends_migration() && matches!(result, Ok(Ok(())));
        lock.release(has_ended || (!self.plan.purpose.is_recorded() && lease.has_no_lease())).await;
        result
    }

    fn journal<'a>(&self, operator: &Operator<'a>) -> Result<Box<dyn Journal + 'a>, Failure> {
        let journal = match &self.migration {
            Some(start) if !self.plan.purpose.is_recorded() => operator.journals.open_upgrade(start)?,
            Some(migration) => operator.journals.open(migration)?,
            None => Box::new(MemoryJournal::default()),
        };
        journal.append(Record::RunStarted { waivers: self.plan.spec.waivers.clone() }).map_err(unwritable)?;
        Ok(journal)
    }

    fn executor<'a>(
        &'a self,
        session: &'a Session,
        operator: &'a Operator<'_>,
        journal: &'a dyn Journal,
        supervisor: Option<&'a dyn Supervisor>,
    ) -> Executor<'a> {
        Executor {
            cluster: &*session.cluster,
            hosts: &*session.hosts,
            has_own_logins: session.helpers.is_none(),
            journal,
            supervisor,
            events: operator.events,
            secrets: &self.secrets,
            programs: &operator.programs,
            migration: self
                .plan
                .spec
                .upgrade
                .map(String::from)
                .or(self.migration.as_ref().map(|migration| migration.id.clone()))
                .unwrap_or_default(),
            limits: operator.limits.clone(),
        }
    }

    async fn run_locked(
        &self,
        session: &Session,
        operator: &Operator<'_>,
        lock: &Lock<'_>,
    ) -> Result<Result<(), Stop>, Failure> {
        let (cluster, journal) = (&*session.cluster, self.journal(operator)?);
        if let Some(migration) =
            self.migration.as_ref().filter(|_| matches!(self.plan.purpose, Purpose::Migrate | Purpose::Rollback))
        {
            record::publish(cluster, migration).await?;
        }
        record::remove_resync_marks(cluster).await;
        let run = Run {
            job: self,
            session,
            operator,
            lock,
            journal: &*journal,
            step: RefCell::default(),
            late_balancers: RefCell::default(),
            last_check: Mutex::default(),
        };
        let result = self.executor(session, operator, &*journal, Some(&run)).run(&self.plan).await;
        if let Err(LockError::Lost(cause)) = lock.hold().await {
            return Ok(Err(Pause::LockLost { cause }.into()));
        }
        run.checkpoint(match &result {
            Ok(()) => RunState::Done,
            Err(stop) if stop.pause.is_some() => RunState::Paused,
            Err(_) => RunState::Failed,
        })
        .await;
        if result.is_ok() && self.plan.ends_migration() {
            persist(async || record::remove(cluster).await)
                .await
                .map_err(|error| error.prevents("remove the record of the migration"))?;
            journal.append(Record::Closed).map_err(unwritable)?;
        }
        Ok(result)
    }
}

struct Run<'a, 'o> {
    job: &'a Job,
    session: &'a Session,
    operator: &'a Operator<'o>,
    lock: &'a Lock<'a>,
    journal: &'a dyn Journal,
    step: RefCell<Option<StepName>>,
    /// `None` until the balancers are recorded.
    late_balancers: RefCell<Option<Vec<LoadBalancer>>>,
    /// When the operator's check last began, and how it ended.
    last_check: Mutex<Option<(Instant, Result<(), String>)>>,
}

impl Run<'_, '_> {
    /// Once a run: by its next step, a balancer's state may be the CCM's doing.
    async fn record_balancers(&self) -> cluster::Result<()> {
        if self.late_balancers.borrow().is_some() {
            return Ok(());
        }
        let (cluster, job) = (&*self.session.cluster, self.job);
        let mut late =
            persist(async || cluster.collect(&Query::all(Kind::Service), objects::load_balancer).await).await?;
        late.retain(|balancer| {
            !job.balancers.seen.contains(&balancer.uid)
                && balancer.is_healthy()
                && !balancer.is_excused_by(&job.plan.spec.waivers)
                && job.balancers.provider.is_some_and(|provider| provider.manages(balancer))
        });
        let mut addresses = job.balancers.to_prove.clone();
        addresses.extend(late.iter().map(|balancer| (balancer.uid.clone(), balancer.ingress.clone())));
        record::keep_balancers(cluster, &addresses).await?;
        self.late_balancers.replace(Some(late));
        Ok(())
    }

    async fn checkpoint(&self, state: RunState) {
        let (plan, step) = (&self.job.plan, *self.step.borrow());

        let (by, time) = (self.operator.name.clone(), Timestamp::now());
        let checkpoint = Checkpoint {
            purpose: plan.purpose,
            plan: plan.approved_id().into(),
            is_saved_plan: plan.part_of.is_some(),
            flags: self.operator.flags.clone(),
            limit: plan.limit,
            by,
            time,
            step,
            state,
        };
        // A journal that cannot be written stops the next change.
        let _ = self.journal.append(Record::Checkpoint { checkpoint: checkpoint.clone() });
        if plan.purpose.is_recorded() {
            record::checkpoint(&*self.session.cluster, &checkpoint, &plan.spec.choices.lasting).await;
        }
    }
}

#[async_trait(?Send)]
impl Supervisor for Run<'_, '_> {
    fn epoch(&self) -> u64 {
        self.lock.epoch
    }

    async fn hold_lock(&self) -> Result<(), LockError> {
        self.lock.hold().await
    }

    async fn step_begins(&self, step: &Step) -> Result<(), String> {
        self.step.replace(Some(step.name));
        self.checkpoint(RunState::Running).await;
        let proves_balancers = step.gates().any(|gate| matches!(gate, Gate::LoadBalancersEnsured { .. }));
        if self.job.plan.purpose == Purpose::Migrate && (step.name.is_in_handover() || proves_balancers) {
            self.record_balancers().await.map_err(|error| error.to_string())?;
        }
        Ok(())
    }

    fn late_balancers(&self) -> Vec<LoadBalancer> {
        self.late_balancers.borrow().clone().unwrap_or_default()
    }

    fn is_interrupted(&self) -> bool {
        (self.operator.is_interrupted)()
    }

    fn has_check(&self) -> bool {
        self.operator.check.is_some()
    }

    /// The operations of a wave share one run of it, if that began after they asked.
    async fn check(&self) -> Result<(), String> {
        let asked = Instant::now();
        let mut last = self.last_check.lock().await;
        if let Some(check) = self.operator.check.filter(|_| last.as_ref().is_none_or(|(began, _)| *began <= asked)) {
            *last = Some((Instant::now(), check().await));
        }
        last.as_ref().map_or(Ok(()), |(_, result)| result.clone())
    }

    async fn objections(&self) -> Vec<String> {
        let objections = self.session.collect(None).await.and_then(|Collected { snapshot, spec, .. }| {
            if let Some(minor) = self.job.plan.spec.upgrade {
                return Ok(audit::left_for_upgrade(&snapshot, &MigrationSpec { upgrade: Some(minor), ..spec }));
            }
            let audit = audit::audit(&snapshot, &spec)?;
            let unread = audit
                .unknown
                .first()
                .filter(|_| audit.incomplete)
                .map(|unknown| format!("{}: {}", unknown.subject, unknown.reason));
            Ok(verify::objections(&snapshot, &spec, &audit).into_iter().chain(unread).collect())
        });
        objections.unwrap_or_else(|failure| vec![failure.message])
    }
}
