//! Whether a saved plan may be run here and now.

use crate::model::{Exit, Failure, Plan, Snapshot};
use crate::plan;

pub(super) fn require_same_cluster(saved: &Plan, snapshot: &Snapshot) -> Result<(), Failure> {
    if saved.cluster.uid.is_some() && saved.cluster.uid == snapshot.cluster.uid {
        return Ok(());
    }
    let [theirs, ours] = [&saved.cluster, &snapshot.cluster].map(|cluster| {
        format!(
            "{} (kube-system UID {})",
            cluster.context.as_deref().unwrap_or("no context"),
            cluster.uid.as_deref().unwrap_or("unknown")
        )
    });
    let failure = Failure::blocked(format!(
        "nothing was changed: plan {} is for another cluster, {theirs}. This is {ours}",
        saved.id
    ));
    Err(failure.hint("check --context"))
}

pub(super) fn require_current(saved: &Plan, fresh: &Plan) -> Result<(), Failure> {
    let details = plan::departures(saved, fresh);
    if details.is_empty() {
        return Ok(());
    }
    let failure = Failure { details, ..Failure::new(format!("nothing was changed: plan {} is stale", saved.id)) };
    Err(failure.exit(Exit::Blocked).hint("take that back, or save a new plan with --dry-run --save-plan"))
}
