use super::{Approach, Job, Proposal, record};
use crate::model::{Exit, Failure, Purpose, Waiver};
use crate::plan;

/// Plans the removal of all that only a rollback needs.
pub async fn propose(approach: &Approach<'_>, waivers: &[Waiver]) -> Result<Proposal, Failure> {
    let vacancy = approach.vacancy().await?;
    let snapshot = approach.session.collect_for_plan(None).await?.snapshot;
    approach.session.require_hosts(&snapshot, Purpose::Cleanup)?;
    if let Some(reason) = snapshot.nodes.unknown_reason() {
        return Err(Failure::new(format!("cannot read the Nodes: {reason}"))
            .exit(Exit::Unknown)
            .hint("use a context that may list nodes"));
    }
    for (name, host) in &snapshot.hosts {
        if let Some(reason) = host
            .unknown_reason()
            .filter(|_| !snapshot.node(name).is_some_and(|node| snapshot.is_free_to_go(node, waivers)))
        {
            let failure = Failure::new(format!("nothing was changed, as {name} cannot be read: {reason}"));
            return Err(failure
                .exit(Exit::Unknown)
                .hint("put that right, or leave a dead worker alone with --allow node-not-ready:NAME"));
        }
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
        nothing_to_do: "Nothing to do: no host has a backup.",

        plan,
        migration: open.map(|open| open.migration),
        vacancy,
        ..Job::default()
    })))
}
