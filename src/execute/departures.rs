//! Tells a machine that has left the cluster from a Node that was deleted under a living one.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::context::Context;
use crate::host::Hosts;
use crate::model::{Event, HostRef, Kind, Pace, Purpose};

/// A kubelet renews its Lease every 10 s.
const SILENCE: Duration = Duration::from_secs(25);
/// A Node is marked 40 s after its last heartbeat, and only then can a CCM delete it.
const DELETION: Duration = Duration::from_secs(90);
const POLL: Duration = Duration::from_secs(5);

pub fn has_departed(context: &Context<'_>, node: &str) -> bool {
    context.scope.watch.0.borrow().departed.contains(node)
}

async fn answers(hosts: &dyn Hosts, host: Option<&HostRef>) -> bool {
    let Some(host) = host else { return false };
    hosts.machine(host).await.is_ok()
}

/// For a Node that is gone. Its Lease goes with it, so only a Lease that is still renewed tells anything.
pub async fn is_machine_gone(context: &Context<'_>, node: &str, host: Option<&HostRef>) -> bool {
    if has_departed(context, node) {
        return true;
    } else if host.is_none() || !context.executor.has_own_logins || answers(context.hosts, host).await {
        return false;
    }
    let lease = Kind::Lease.within("kube-node-lease", node);
    let renewal = async || Some(context.cluster.lease(&lease).await.ok()?.map(|spec| spec.renew_time));
    let first = renewal().await;
    sleep(SILENCE).await;
    let last = renewal().await;
    let is_gone = first.is_some() && (last == first || last == Some(None)) && !answers(context.hosts, host).await;
    if is_gone {
        note_departure(context, node);
    }
    is_gone
}

fn note_departure(context: &Context<'_>, node: &str) {
    context.scope.watch.0.borrow_mut().departed.insert(node.into());
    (context.executor.events)(Event::Notice {
        message: format!("{node} has left the cluster, and its machine does not answer"),
    });
}

/// Whether this operation has failed only because its worker is gone. A probe that loses its Node has proven nothing.
pub async fn has_left(context: &Context<'_>) -> bool {
    let may_leave = context.operation.pace == Pace::Waves && context.scope.purpose != Purpose::Probe;
    let Some(node) = context.operation.node().filter(|_| may_leave) else { return false };
    let (host, began) = (context.operation.host.as_ref(), Instant::now());
    loop {
        match context.cluster.get(&Kind::Node.named(node)).await {
            Ok(None) => return is_machine_gone(context, node, host).await,
            // No undo could reach it now, so this wait costs nothing.
            Ok(Some(_)) if host.is_some() && began.elapsed() < DELETION && !answers(context.hosts, host).await => {
                sleep(POLL).await
            }
            _ => return false,
        }
    }
}
