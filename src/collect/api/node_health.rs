//! Nodes' Leases and certificate requests. A migration can do without them.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::cluster::{Cluster, Query, Result, api};
use crate::flags::Flags;
use crate::model::{Fact, Kind, Node, Snapshot, Unknown};

pub const KINDS: [Kind; 2] = [Kind::Lease, Kind::CertificateSigningRequest];
/// Far more than the 40 s after which a Node is to be marked, and than hosts' clocks differ.
const STALE: SignedDuration = SignedDuration::from_mins(10);

pub async fn add(cluster: &dyn Cluster, snapshot: &mut Snapshot) {
    let mut outcomes = Vec::new();
    if let Fact::Known { value: nodes, .. } = &mut snapshot.nodes {
        outcomes.push(("leases of Nodes", add_leases(cluster, nodes).await));
        outcomes.push(("certificatesigningrequests", add_requests(cluster, nodes).await));
    }
    let unread = outcomes
        .into_iter()
        .filter_map(|(subject, outcome)| Some(Unknown { subject: subject.into(), reason: outcome.err()?.cause() }));
    snapshot.unread.extend(unread);
}

fn named<'a>(nodes: &'a mut [Node], name: &str) -> Option<&'a mut Node> {
    nodes.binary_search_by_key(&name, |node| &node.name).ok().map(|at| &mut nodes[at])
}

/// They are compared with each other, and not with this machine's clock.
async fn add_leases(cluster: &dyn Cluster, nodes: &mut [Node]) -> Result<()> {
    let leases: Vec<api::Lease> = cluster.list_of(&Query::all(Kind::Lease).within(Some("kube-node-lease"))).await?;
    let renewal = |lease: api::Lease| Some((lease.spec.renew_time.parse::<Timestamp>().ok()?, lease.metadata.name));
    let mut renewals: Vec<_> = leases.into_iter().filter_map(renewal).collect();
    renewals.sort();
    let usual = renewals.get(renewals.len() / 2).map(|(time, _)| *time).unwrap_or_default();
    for (_, name) in renewals.iter().filter(|(time, _)| usual.duration_since(*time) > STALE) {
        named(nodes, name).into_iter().for_each(|node| node.is_lease_stale = true);
    }
    Ok(())
}

async fn add_requests(cluster: &dyn Cluster, nodes: &mut [Node]) -> Result<()> {
    let asks = |node: &Node| {
        node.requests_serving_certificate
            || node.kubelet_args.value().is_some_and(|args| Flags::of(args).requests_serving_certificate())
    };
    if !nodes.iter().any(asks) {
        return Ok(());
    }
    let pending = |request: &Value| {
        let api::SigningRequest { spec, status } = api::read(request);
        let is_pending = spec.usages.iter().any(|usage| usage == "server auth") && status.conditions.is_empty();
        Ok(spec.username.strip_prefix("system:node:").filter(|_| is_pending).map(String::from))
    };
    for name in cluster.collect(&Query::all(Kind::CertificateSigningRequest), pending).await? {
        named(nodes, &name).into_iter().for_each(|node| node.pending_certificates += 1);
    }
    Ok(())
}
