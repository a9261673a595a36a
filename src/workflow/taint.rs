use super::Session;
use crate::cluster::Query;
use crate::cluster::objects::text;
use crate::collect;
use crate::flags;
use crate::model::{Exit, Failure, Kind, Node, Snapshot, Unit};
use crate::plan;
use crate::provider;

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
        return Err(Failure::new(format!("cannot read the Nodes: {reason}"))
            .exit(Exit::Unknown)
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
pub async fn plan_taint(session: &Session, selection: &Selection, force: bool) -> Result<Vec<Unit>, Failure> {
    let kinds = [Kind::Node, Kind::Pod, Kind::DaemonSet, Kind::Deployment];
    let snapshot = collect::lists(&*session.cluster, session.reference.clone(), &kinds).await?.snapshot;
    let nodes = select(session, &snapshot, selection).await?;
    let ccm = flags::node_initialiser(&snapshot);
    if ccm.is_none() && !force {
        let failure = match snapshot.ccms.unknown_reason() {
            Some(reason) => Failure::new(format!("cannot tell whether a CCM is running: {reason}")).exit(Exit::Unknown),
            None => Failure::new("no CCM with cloud-node is running, so the taint would stay and keep new pods off")
                .exit(Exit::Blocked),
        };
        return Err(failure.hint("start one with `ccmctl migrate --until start-ccm`, or taint anyway with --force"));
    }
    let known = provider::of_cluster(&snapshot).zip(snapshot.minor());
    let cuts_network = known.is_some_and(|(provider, minor)| provider.cuts_network(minor));
    let poll_seconds = known.and_then(|(provider, minor)| provider.program(minor).taint_poll_seconds);
    Ok(plan::taint::taint(&nodes, ccm, cuts_network, poll_seconds))
}

pub async fn plan_untaint(session: &Session, selection: &Selection) -> Result<Vec<Unit>, Failure> {
    let snapshot = collect::lists(&*session.cluster, session.reference.clone(), &[Kind::Node]).await?.snapshot;
    Ok(plan::taint::untaint(&select(session, &snapshot, selection).await?))
}
