use std::path::Path;

use async_trait::async_trait;
use jiff::Timestamp;

use super::{Audited, Session};
use crate::audit::{self, Options, verify};
use crate::collect::Collected;
use crate::execute::{Auditor, Executor, Limits};
use crate::journal::{FileJournal, Header, Journal, Record};
use crate::model::{Event, Exit, Failure, Plan, Secrets, StepName, Stop, Unknown};
use crate::plan;
use crate::provider::{self, Design};

/// Audits for a migration, which also depends on the names that it would take being free.
pub fn audit(collected: Collected, options: &Options, from_files: bool) -> Result<Audited, Failure> {
    let mut audited = Audited::new(collected, options, from_files)?;
    if let Some(reason) = audited.collected.snapshot.existing_objects.unknown_reason() {
        audited.audit.unknown.push(Unknown { subject: "objects with the CCM's names".into(), reason: reason.into() });
        audited.audit.incomplete |= !from_files;
    }
    Ok(audited)
}

/// `until` includes the step it names, and the handover if that is `controller-manager`.
pub fn plan(audited: &Audited, options: &Options, until: Option<StepName>) -> Result<Plan, Failure> {
    let mut plan = plan::plan(&audited.collected.snapshot, options, &audited.audit)?;
    let last = until.map(|step| if step.is_in_handover() { StepName::Handover } else { step });
    plan.steps.retain(|step| last.is_none_or(|last| step.name <= last));
    Ok(plan)
}

/// Access reviews are POST requests, so a dry run does without them.
pub async fn check_permissions(session: &Session, plan: &Plan) -> Result<(), Failure> {
    let mut missing = Vec::new();
    for permission in plan::permissions(plan) {
        let allowed = session.cluster.is_allowed(None, &permission).await;
        if !allowed
            .map_err(|error| Failure::new(format!("cannot review your permissions: {error}")).hint("try again"))?
        {
            missing.push(permission.to_string());
        }
    }
    if missing.is_empty() {
        return Ok(());
    }
    let failure = Failure::new(format!("nothing was changed, as you may not: {}", missing.join(", ")));
    Err(failure.exit(Exit::Blocked).hint("use a context with these permissions, such as cluster-admin"))
}

pub struct Run<'a> {
    pub session: &'a Session,
    pub collected: &'a Collected,
    pub options: &'a Options,
    pub limits: Limits,
    pub events: &'a dyn Fn(Event),
}

impl Run<'_> {
    pub async fn execute(&self, plan: &Plan, state_folder: &Path) -> Result<Result<(), Stop>, Failure> {
        let snapshot = &self.collected.snapshot;
        let uid = snapshot.cluster.uid.as_ref().ok_or_else(|| {
            Failure::new("cannot read the kube-system namespace, whose UID names the journal")
                .exit(Exit::Unknown)
                .hint("allow `get` on namespaces")
        })?;
        let migration = Timestamp::now().strftime("%Y%m%dT%H%M%SZ").to_string();
        let header = Header { migration, cluster: snapshot.cluster.clone(), baseline: snapshot.baseline() };
        let journal = FileJournal::open(&FileJournal::path(state_folder, uid), header)?;
        self.execute_with(plan, &journal, &journal.header.migration).await
    }

    pub async fn execute_with(
        &self,
        plan: &Plan,
        journal: &dyn Journal,
        migration: &str,
    ) -> Result<Result<(), Stop>, Failure> {
        let unwritable = |error| {
            Failure::new(format!("cannot write the journal: {error}")).hint("make room, or name another --state-dir")
        };
        let secrets = self.secrets()?;
        journal.append(Record::RunStarted { waivers: plan.waivers.clone() }).map_err(unwritable)?;
        let executor = Executor {
            cluster: &*self.session.cluster,
            hosts: &*self.session.hosts,
            journal,
            auditor: Some(self),
            events: self.events,
            secrets: &secrets,
            migration,
            limits: self.limits.clone(),
        };
        let result = executor.run(plan).await;
        if result.is_ok() {
            journal.append(Record::RunFinished).map_err(unwritable)?;
        }
        Ok(result)
    }

    /// With a CCM in place no Secret is written, and the values serve only to scrub logs.
    fn secrets(&self) -> Result<Secrets, Failure> {
        let Collected { snapshot, secrets, .. } = self.collected;
        match provider::cloud_of(snapshot)
            .and_then(|cloud| provider::named(&cloud))
            .filter(|_| snapshot.ccm().is_none())
        {
            Some(provider) => Design::new(provider, snapshot, &self.options.design)?.secret_values(secrets),
            None => Ok(secrets.clone()),
        }
    }
}

#[async_trait(?Send)]
impl Auditor for Run<'_> {
    async fn objections(&self) -> Vec<String> {
        let objections = self.session.collect(None).await.and_then(|Collected { snapshot, .. }| {
            let audit = audit::audit(&snapshot, self.options)?;
            let unread = audit
                .unknown
                .first()
                .filter(|_| audit.incomplete)
                .map(|unknown| format!("{}: {}", unknown.subject, unknown.reason));
            Ok(verify::objections(&snapshot, self.options, &audit).into_iter().chain(unread).collect())
        });
        objections.unwrap_or_else(|failure| vec![failure.message])
    }
}
