use super::migrate::extent;
use super::{Audited, Session, lock, record};
use crate::audit::{Audit, Options};
use crate::flags::{self, Flags};
use crate::journal::Journals;
use crate::model::{Failure, Mode, Node, NodeCounts, Purpose, RunState, Severity, Snapshot, Status};
use crate::plan;

pub async fn status(session: &Session, options: &Options, journals: &dyn Journals) -> Result<Status, Failure> {
    let mut collected = session.collect(None).await.map_err(|failure| match journals.latest(&session.reference) {
        Ok(Some(_)) if failure.is_outage => {
            failure.hint("if the migration has brought it down, `ccmctl rollback` restores it over SSH")
        }
        _ => failure,
    })?;
    let open = record::find(&*session.cluster, &collected.snapshot, journals).await?;
    let lock = lock::holder(&*session.cluster).await.map_err(|error| error.prevents("read the cluster lock"))?;
    let nodes = count(&collected.snapshot);
    let now = crate::audit::audit(&collected.snapshot, options)?;
    let unconfirmed = now.findings.iter().filter(|finding| finding.rule == "unconfirmed-edit");
    flags::rewind(&mut collected.snapshot);
    let Audited { collected, audit, .. } = Audited::new(collected, options, false)?;
    // Where no plan can be made there is a blocker, which the audit explains.
    let steps = plan::plan(&collected.snapshot, options, &audit, extent(None, open.as_ref()))
        .map(|plan| plan.steps)
        .unwrap_or_default();
    let mut status = Status {
        schema_version: 1,
        cluster: collected.snapshot.cluster,
        migration: open.as_ref().map(|open| open.migration.id.clone()),
        last_run: open.and_then(|open| open.checkpoint),
        lock,
        remaining: steps.iter().map(|step| step.name).collect(),
        nodes,
        unconfirmed: unconfirmed.map(|finding| format!("{}: {}", finding.subject, finding.message)).collect(),
        unknown: if audit.incomplete { audit.unknown.clone() } else { Vec::new() },
        next_command: None,
    };
    status.next_command = next_command(&status, &audit);
    Ok(status)
}

fn count(snapshot: &Snapshot) -> NodeCounts {
    let nodes = snapshot.nodes.items();
    let count = |is_one: &dyn Fn(&Node) -> bool| nodes.iter().filter(|node| is_one(node)).count();
    let mode = |node: &Node| node.kubelet_args.value().map(|args| Flags::of(args).mode());
    NodeCounts {
        total: nodes.len(),
        ready: count(&|node| node.ready),
        uninitialized: count(&Node::is_uninitialized),
        proven: count(&|node| snapshot.ccm().is_some_and(|ccm| node.is_proven_by(&ccm.uid))),
        in_tree: count(&|node| matches!(mode(node), Some(Mode::InTree(_)))),
        external: count(&|node| mode(node) == Some(Mode::External)),
        unknown: count(&|node| mode(node).is_none()),
    }
}

fn next_command(status: &Status, audit: &Audit) -> Option<String> {
    let unfinished = status.last_run.as_ref().filter(|run| run.state != RunState::Done);
    let plan_flag = if status.last_run.as_ref().is_some_and(|run| run.is_saved_plan) { " --plan FILE" } else { "" };
    let command = match unfinished {
        _ if status.lock.as_ref().is_some_and(|lock| !lock.expired) => "status".into(),
        Some(run) if run.purpose != Purpose::Migrate || !status.remaining.is_empty() => {
            let flag = if run.purpose == Purpose::Migrate { "--until" } else { "--to" };
            let limit = run.limit.map(|step| format!(" {flag} {step}")).unwrap_or_default();
            format!("{}{plan_flag}{limit}", run.purpose.command())
        }
        _ if audit.incomplete || audit.at_least(Severity::Blocker).next().is_some() => "audit".into(),
        _ => match (status.remaining.is_empty(), &status.migration) {
            (false, Some(_)) => format!("migrate{plan_flag}"),
            (false, None) => "migrate --dry-run --host-access ssh".into(),
            (true, Some(_)) => "verify".into(),
            (true, None) => return None,
        },
    };
    Some(format!("ccmctl {command}"))
}
