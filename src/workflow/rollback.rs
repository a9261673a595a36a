use super::{Job, PlanContext, Proposal, exit_of, require_safe_state};
use crate::audit;
use crate::collect::{self, Collected};
use crate::model::{Exit, Failure, MigrationSpec, Purpose, RunState, Severity, StepName};
use crate::plan;
use crate::state::record;
use crate::strategy::Rollback;

/// Plans the way back to just after the step `to`, or to the start.
pub async fn propose(context: &PlanContext<'_>, to: Option<StepName>) -> Result<Proposal, Failure> {
    if to == Some(StepName::ControllerManager) {
        let failure = Failure::usage("controller-manager is no safe stop: nothing manages load balancers there");
        return Err(failure.hint("go back --to handover, or --to storage"));
    }
    let attempt = async || match with_api(context, to).await {
        Err(outage) if outage.is_outage => rescue(context, to).await?.ok_or_else(|| {
            outage.hint(
                "no API server or kubelet that ccmctl has edited is down or unconfirmed, as far as SSH \
                 and this machine's journal can tell",
            )
        }),
        proposal => proposal,
    };
    context.when_settled(attempt).await
}

async fn with_api(context: &PlanContext<'_>, to: Option<StepName>) -> Result<Proposal, Failure> {
    let lease = context.lease().await?;
    let collected = context.session.collect_for_plan(None).await?;
    context.session.require_hosts(&collected, Purpose::Rollback)?;
    let Collected { mut snapshot, secrets, spec } = collected;
    let Some(open) = record::find(&*context.session.cluster, &snapshot, context.operator.journals).await? else {
        let nothing_to_do = "Nothing to roll back: this cluster has no record of a migration by ccmctl.";
        return Ok(Proposal::Job(Box::new(Job { nothing_to_do, ..Job::default() })));
    };
    if to.is_some_and(|step| step >= StepName::Handover) {
        require_safe_state(&snapshot, &spec)?;
    }
    record::recall_balancers(&mut snapshot, &open.migration);
    let mut rollback = Rollback::new(&snapshot, &open.migration, to, &spec);
    rollback.follows_finished_rollback =
        open.checkpoint.is_some_and(|run| (run.purpose, run.state) == (Purpose::Rollback, RunState::Done));
    let audit = audit::for_rollback(&rollback)?;
    let plan = match exit_of(&audit, Severity::Blocker) {
        Exit::Done => plan::rollback::plan(&rollback, &audit)?,
        exit => return Ok(Proposal::Refused { audit: Box::new(audit), exit }),
    };
    let nothing_to_do = "Nothing to roll back: the cluster is no further than that step.";
    Ok(Proposal::Job(Box::new(Job {
        plan,
        nothing_to_do,
        migration: Some(open.migration),
        lease,
        secrets,
        ..Job::default()
    })))
}

/// `None` unless the outage may be the migration's doing.
async fn rescue(context: &PlanContext<'_>, to: Option<StepName>) -> Result<Option<Proposal>, Failure> {
    let session = context.session;
    // A helper pod is reached through the API server.
    let address = session.ssh_address.filter(|_| session.helpers.is_none());
    let Some((open, address)) = context.operator.journals.latest(&session.reference)?.zip(address) else {
        return Ok(None);
    };
    let snapshot = collect::without_api(&*session.hosts, address, &open.migration.baseline).await;
    let spec = MigrationSpec { waivers: session.spec.waivers.clone(), ..open.migration.baseline.recorded.to_spec() };
    let rollback = Rollback::new(&snapshot, &open.migration, to, &spec);
    let mut audit = audit::for_rollback(&rollback)?;
    let mut plan = plan::rollback::rescue(&rollback, &audit);
    audit.findings.retain(|finding| plan.operations().any(|operation| operation.target == finding.subject));
    plan.findings.retain(|finding| audit.findings.contains(finding));
    if audit.at_least(Severity::Blocker).next().is_some() {
        return Ok(Some(Proposal::Refused { audit: Box::new(audit), exit: Exit::Blocked }));
    }
    let job = Job { plan, is_rescue: true, migration: Some(open.migration), ..Job::default() };
    Ok((!job.plan.steps.is_empty()).then(|| Proposal::Job(Box::new(job))))
}
