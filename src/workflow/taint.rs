use super::{Job, PlanContext, Proposal, Session, exit_of, require_safe_state};
use crate::audit;
use crate::cluster::Query;
use crate::cluster::objects::text;
use crate::collect::{self, Collected};
use crate::flags;
use crate::model::{Exit, Failure, Kind, Node, Severity, Snapshot};
use crate::plan;

pub enum Selection {
    Names(Vec<String>),
    Selector(String),
    All,
}

async fn select<'a>(
    session: &Session,
    snapshot: &'a Snapshot,
    selection: &Selection,
) -> Result<Vec<&'a Node>, Failure> {
    if let Some(reason) = snapshot.nodes.unknown_reason() {
        return Err(Failure::unknown(format!("cannot read the Nodes: {reason}"))
            .hint("use a context that may list and patch nodes"));
    }
    let mut names = match selection {
        Selection::All => return Ok(snapshot.nodes.items().iter().collect()),
        Selection::Names(names) => names.iter().map(|name| name.trim_start_matches("node/").into()).collect(),
        Selection::Selector(selector) => {
            let listed = session
                .cluster
                .collect(&Query::all(Kind::Node).labels(selector), |node| Ok(Some(text(&node["metadata"]["name"]))))
                .await;
            listed.map_err(|error| {
                Failure::new(format!("cannot select Nodes: {error}")).hint("write the selector as for kubectl -l")
            })?
        }
    };
    names.sort();
    names.dedup();
    let see_nodes = |problem: String| Failure::new(problem).hint("see `kubectl get nodes --show-labels`");
    if names.is_empty() {
        return Err(see_nodes("no Node matches the selector".into()));
    }
    names.iter().map(|name| snapshot.node(name).ok_or_else(|| see_nodes(format!("there is no Node {name}")))).collect()
}

/// Without a CCM nothing would ever clear the taint, so that needs `force`.
pub async fn propose_taint(context: &PlanContext<'_>, selection: &Selection, force: bool) -> Result<Proposal, Failure> {
    let (session, lease) = (context.session, context.lease().await?);
    let Collected { snapshot, secrets, spec } = session.collect(None).await?;
    let nodes = select(session, &snapshot, selection).await?;
    let has_ccm = flags::node_initialiser(&snapshot).is_some();
    if !has_ccm && !force {
        let failure = match snapshot.ccms.unknown_reason() {
            Some(reason) => Failure::unknown(format!("cannot tell whether a CCM is running: {reason}")),
            None => {
                Failure::blocked("no CCM with cloud-node is running, so the taint would stay and keep new pods off")
            }
        };
        return Err(failure.hint("start a CCM with `ccmctl migrate --until start-ccm`, or taint anyway with --force"));
    }
    if has_ccm {
        require_safe_state(&snapshot, &spec)?;
        let audit = audit::for_taint(&snapshot, &spec, &nodes)?;
        match exit_of(&audit, Severity::Blocker) {
            Exit::Done => {}
            exit => return Ok(Proposal::Refused { audit: Box::new(audit), exit }),
        }
    }
    let plan = plan::taint::taint(&snapshot, &spec, &nodes)?;
    let nothing_to_do = "Nothing to do: the selected Nodes are tainted already.";
    Ok(Proposal::Job(Box::new(Job { plan, nothing_to_do, lease, secrets, ..Job::default() })))
}

/// It takes the lock too: a run would take a taint that is gone for one that the CCM has cleared.
pub async fn propose_untaint(context: &PlanContext<'_>, selection: &Selection) -> Result<Proposal, Failure> {
    let (session, lease) = (context.session, context.lease().await?);
    let snapshot = collect::lists(&*session.cluster, session.reference.clone(), &[Kind::Node]).await?.snapshot;
    let plan = plan::taint::untaint(&snapshot, &select(session, &snapshot, selection).await?);
    let nothing_to_do = "Nothing to do: the selected Nodes are untainted already.";
    Ok(Proposal::Job(Box::new(Job { plan, nothing_to_do, lease, ..Job::default() })))
}
