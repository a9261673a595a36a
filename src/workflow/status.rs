use super::migrate::extent;
use super::{Audited, Session};
use crate::audit::Audit;
use crate::flags::{self, Flags};
use crate::model::{
    CONFIG_FLAGS, Controller, Failure, Mode, Node, NodeCounts, Owner, Purpose, RuleId, RunState, Severity, Snapshot,
    Status, Unknown,
};
use crate::plan;
use crate::state::{Journals, lock, record};

pub async fn status(session: &Session, journals: &dyn Journals) -> Result<Status, Failure> {
    let mut collected = session.collect(None).await.map_err(|failure| match journals.latest(&session.reference) {
        Ok(Some(_)) if failure.is_outage => {
            failure.hint("if the migration has brought it down, `ccmctl rollback` restores it over SSH")
        }
        _ => failure,
    })?;
    let open = record::find(&*session.cluster, &collected.snapshot, journals).await?;
    let lock = lock::holder(&*session.cluster).await.map_err(|error| error.prevents("read the cluster lock"))?;
    let nodes = collected.snapshot.nodes.value().map(|_| count(&collected.snapshot));
    let controllers = crate::audit::controller_owners(&collected.snapshot, &collected.spec)?;
    let unsafe_state = crate::audit::unsafe_state(&collected.snapshot, &collected.spec)?;
    let now = crate::audit::audit(&collected.snapshot, &collected.spec)?;
    let unconfirmed = now.findings.iter().filter(|finding| finding.rule == RuleId::UnconfirmedEdit);
    flags::rewind(&mut collected.snapshot);
    let Audited { collected, audit, .. } = Audited::new(collected, false)?;
    // Where no plan can be made there is a blocker, which the audit explains.
    let steps = plan::plan(&collected.snapshot, &collected.spec, &audit, extent(None, open.as_ref()))
        .map(|plan| plan.steps)
        .unwrap_or_default();
    let (unproven, has_two_ccms) =
        (collected.snapshot.unproven_updates.first().cloned(), collected.snapshot.ccms.items().len() > 1);
    let mut status = Status {
        schema_version: 1,
        condition: String::new(),
        controllers,
        cluster: collected.snapshot.cluster,
        migration: open.as_ref().map(|open| open.migration.id.clone()),
        last_run: open.and_then(|open| open.checkpoint),
        lock,
        remaining: steps.iter().map(|step| step.name).collect(),
        nodes,
        unconfirmed: unconfirmed.map(|finding| format!("{}: {}", finding.subject, finding.message)).collect(),
        unknown: if audit.incomplete { audit.unknown.clone() } else { Vec::new() },
        next: None,
        next_command: None,
    };
    status.condition = condition(&status, &now, unsafe_state);
    status.next = next(&status, &audit);
    if let Some(workload) = unproven.filter(|_| status.last_run.as_ref().is_none_or(|run| run.state == RunState::Done))
    {
        status.condition = format!(
            "Not at a safe stop: an update of {workload} is not proven, and the CCM may lack a controller meanwhile."
        );
        let is_running = status.lock.as_ref().is_some_and(|lock| !lock.expired);
        status.next = Some((
            if is_running {
                "status"
            } else if has_two_ccms {
                "eject"
            } else {
                "upgrade"
            },
            Vec::new(),
        ));
        status.remaining.clear();
    }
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

/// The worst thing that is known comes first.
fn condition(status: &Status, audit: &Audit, unsafe_state: Option<String>) -> String {
    let of = |owner| -> Vec<_> {
        status.controllers.iter().filter(|found| found.owner == owner).map(|found| found.controller).collect()
    };
    let (unowned, shared) = (of(Owner::Nothing), of(Owner::Both));
    let is_missing = audit.findings.iter().any(|finding| finding.rule == RuleId::ControllerMissing);
    let blockers = audit.at_least(Severity::Blocker).count();
    let has_in_tree = audit.components.iter().any(|group| group.state == "in-tree");
    match () {
        () if is_missing => {
            let worst = unowned.iter().find(|one| **one == Controller::Service).or(unowned.first());
            format!("Nothing runs {}, so {}.", Controller::in_words(&unowned), worst.map_or("", |one| one.loss()))
        }
        () if !shared.is_empty() => {
            format!("Both kube-controller-manager and the CCM run {}.", Controller::in_words(&shared))
        }
        () if let Some(problem) = unsafe_state => format!("Not at a safe stop: {problem}."),
        () if let Some(Unknown { subject, .. }) = status.unknown.first() => {
            format!("Unknown: {subject} could not be read.")
        }
        () if audit.cluster.provider.is_none() => "This cluster has no cloud provider.".into(),
        () if status.controllers.is_empty() => {
            "Unknown: ccmctl does not look after this cluster's cloud controllers.".into()
        }
        () if status.migration.is_none() && audit.cluster.ccm.is_none() => "Not migrated: there is no CCM yet.".into(),
        () if let Some(step) = status.remaining.first() => format!("Partly migrated: the next step is {step}."),
        () if has_in_tree => "Partly migrated: some components are still in-tree.".into(),
        () if blockers > 0 => "Migrated, but the audit has a blocker.".into(),
        () => "Migrated: the CCM runs every cloud controller.".into(),
    }
}

fn next(status: &Status, audit: &Audit) -> Option<(&'static str, Vec<String>)> {
    let last = status.last_run.as_ref();
    // What the last run was given, but for what has had its effect.
    let flags_for = |purpose: Purpose, is_resumed: bool| {
        let Some(run) = last.filter(|run| run.purpose == purpose) else { return Vec::new() };
        let limit = if purpose == Purpose::Migrate { "until" } else { "to" };
        let is_spent = |name: &str| name == limit || (audit.cluster.ccm.is_some() && CONFIG_FLAGS.contains(&name));
        let kept =
            run.flags.iter().filter(|flag| !flag.trim_start_matches('-').split('=').next().is_some_and(is_spent));
        kept.cloned().chain(run.limit.filter(|_| is_resumed).map(|step| format!("--{limit}={step}"))).collect()
    };
    let mut blockers = audit.at_least(Severity::Blocker).peekable();
    let has_blocker = blockers.peek().is_some();
    Some(match last.filter(|run| run.state != RunState::Done) {
        _ if status.lock.as_ref().is_some_and(|lock| !lock.expired) => ("status", Vec::new()),
        Some(run) if run.purpose != Purpose::Migrate || !status.remaining.is_empty() => {
            (run.purpose.command(), flags_for(run.purpose, true))
        }
        _ if audit.incomplete || blockers.any(|finding| finding.rule != RuleId::ControllerMissing) => {
            ("audit", Vec::new())
        }
        // A saved plan does not provide for a CCM that is gone.
        _ if has_blocker => ("migrate", Vec::new()),
        _ => match (status.remaining.is_empty(), &status.migration) {
            (false, Some(_)) => ("migrate", flags_for(Purpose::Migrate, false)),
            (false, None) => ("migrate --dry-run --host-access ssh", Vec::new()),
            (true, Some(_)) => ("verify", Vec::new()),
            (true, None) => return None,
        },
    })
}
