use super::{Approach, Job, Proposal, record};
use crate::model::{Exit, Failure};
use crate::plan;

/// Plans the removal of all that only a rollback needs.
pub async fn propose(approach: &Approach<'_>) -> Result<Proposal, Failure> {
    let vacancy = approach.vacancy().await?;
    let snapshot = approach.session.collect_for_plan(None).await?.snapshot;
    if let Some(reason) = snapshot.nodes.unknown_reason() {
        return Err(Failure::new(format!("cannot read the Nodes: {reason}"))
            .exit(Exit::Unknown)
            .hint("use a context that may list nodes"));
    }
    let hosts = snapshot.hosts.iter().filter_map(|(node, host)| Some((node, host.value()?)));
    if let Some((node, _)) = hosts.into_iter().find(|(_, host)| host.backups.iter().any(|backup| backup.armed)) {
        let failure = Failure::new(format!(
            "nothing was changed: an edit on {node} is not confirmed, and its timer needs the backup"
        ));
        return Err(failure.exit(Exit::Blocked).hint("run `ccmctl migrate` or `ccmctl rollback` first"));
    }
    let open = record::find(&*approach.session.cluster, &snapshot, approach.operator.journals).await?;
    let plan = plan::cleanup::plan(&snapshot, open.is_some());
    Ok(Proposal::Job(Box::new(Job {
        nothing_to_do: "Nothing to do: no host that could be read has a backup.",
        is_incomplete: !plan.unseen.is_empty(),
        plan,
        migration: open.map(|open| open.migration),
        vacancy,
        ..Job::default()
    })))
}
