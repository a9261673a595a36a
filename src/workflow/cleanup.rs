use super::{Job, PlanContext, Proposal, require_safe_state};
use crate::collect::Collected;
use crate::flags;
use crate::model::{Checkpoint, Component, Failure, MigrationSpec, Purpose, Snapshot};
use crate::plan;
use crate::state::{Open, record};

/// Plans the removal of all that only a rollback needs.
pub async fn propose(context: &PlanContext<'_>) -> Result<Proposal, Failure> {
    let lease = context.lease().await?;
    let collected = context.session.collect_for_plan(None).await?;
    context.session.require_hosts(&collected, Purpose::Cleanup)?;
    let Collected { snapshot, spec, .. } = collected;
    if let Some(reason) = snapshot.nodes.unknown_reason() {
        return Err(
            Failure::unknown(format!("cannot read the Nodes: {reason}")).hint("use a context that may list nodes")
        );
    }
    for (name, host) in &snapshot.hosts {
        if let Some(reason) = host
            .unknown_reason()
            .filter(|_| !snapshot.node(name).is_some_and(|node| snapshot.is_free_to_go(node, &spec.waivers)))
        {
            let failure = Failure::unknown(format!("nothing was changed, as {name} cannot be read: {reason}"));
            return Err(failure.hint("put that right, or leave a dead worker alone with --allow node-not-ready:NAME"));
        }
    }
    let hosts = snapshot.hosts.iter().filter_map(|(node, host)| Some((node, host.value()?)));
    if let Some((node, _)) = hosts.into_iter().find(|(_, host)| host.backups.iter().any(|backup| backup.armed)) {
        let failure = Failure::blocked(format!(
            "nothing was changed: an edit on {node} is not confirmed, and its timer needs the backup"
        ));
        return Err(failure.hint("run the command that made it again, or `ccmctl rollback`, first"));
    }
    let open = record::find(&*context.session.cluster, &snapshot, context.operator.journals).await?;
    require_an_end(&snapshot, open.as_ref(), &spec)?;
    let plan = plan::cleanup::plan(&snapshot, &spec, open.is_some());
    Ok(Proposal::Job(Box::new(Job {
        nothing_to_do: "Nothing to do: no host has a backup.",

        plan,
        migration: open.map(|open| open.migration),
        lease,
        ..Job::default()
    })))
}

/// Half-way, the backups and the record are the only way back, and the only account of how the cluster was.
fn require_an_end(snapshot: &Snapshot, open: Option<&Open>, spec: &MigrationSpec) -> Result<(), Failure> {
    let mut backups = snapshot.backups();
    // A whole rollback may have left a dead worker as it was.
    if open.is_none() && !backups.any(|backup| backup.is_in_effect() && backup.component != Component::Kubelet) {
        return Ok(());
    }
    let has_ended = |run: &Checkpoint| run.purpose == Purpose::Cleanup || run.has_finished_migration();
    let is_let_go = |node: &str| snapshot.node(node).is_some_and(|node| snapshot.is_free_to_go(node, &spec.waivers));
    let instances = flags::instances(snapshot);
    let in_tree = instances.iter().find(|instance| instance.flags.is_in_tree() && !is_let_go(instance.node));
    let problem = match in_tree {
        Some(instance) => format!("the migration is not finished, as {} is in-tree", instance.subject()),
        None if open.is_some_and(|open| !open.checkpoint.as_ref().is_some_and(has_ended)) => {
            "the last run did not finish the migration".into()
        }
        None => return require_safe_state(snapshot, spec),
    };
    Err(Failure::blocked(format!("nothing was changed: {problem}, and the backups are its only way back"))
        .hint("finish it with `ccmctl migrate`, or take it all back with `ccmctl rollback`"))
}
