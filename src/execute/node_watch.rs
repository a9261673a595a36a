//! One watch of Nodes, for all the operations of a run.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;

use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::POLL;
use crate::cluster::{ApiError, Cluster, Query, objects};
use crate::model::{Address, Kind};

#[derive(Default)]
pub struct NodeWatch(pub RefCell<Seen>);

#[derive(Default)]
pub struct Seen {
    /// Every address list that each Node has had since the watch began.
    pub addresses: BTreeMap<String, BTreeSet<Vec<Address>>>,
    /// Nothing before this moment was missed, but for a gap.
    pub complete_until: Option<Instant>,
    /// When it last had to start again, because its first list failed or the changes that were due had been dropped.
    pub gap_ended: Option<Instant>,
    /// Why it cannot go on.
    pub failure: Option<ApiError>,
    /// The Nodes that were deleted, and whose machines no longer answer.
    pub departed: BTreeSet<String>,
    changes: BTreeMap<String, u64>,
    version: Option<String>,
}

impl NodeWatch {
    /// With `goes_on`, an earlier step's watch is continued, so that nothing between the two is missed.
    pub async fn start(&self, cluster: &dyn Cluster, goes_on: bool) {
        if !goes_on || self.0.borrow().version.is_none() {
            self.0.borrow_mut().version = None;
            let listed = self.list(cluster).await;
            self.0.borrow_mut().failure = listed.err().filter(|error| !error.is_transient());
        }
    }

    async fn list(&self, cluster: &dyn Cluster) -> Result<(), ApiError> {
        let version = cluster.list(&Query::all(Kind::Node), &mut |node| self.record(&node)).await?;
        self.0.borrow_mut().version = Some(version);
        Ok(())
    }

    pub async fn follow(&self, cluster: &dyn Cluster) -> Infallible {
        loop {
            let version = self.0.borrow().version.clone();
            let result = match version {
                Some(version) => self.advance(cluster, &version).await,
                None if self.0.borrow().failure.is_some() => return std::future::pending().await,
                None => self.start_again(cluster).await,
            };
            if let Some(error) = result.err().filter(|error| !error.is_transient()) {
                self.0.borrow_mut().failure = Some(error);
            }
            sleep(POLL).await;
        }
    }

    async fn start_again(&self, cluster: &dyn Cluster) -> Result<(), ApiError> {
        self.list(cluster).await?;
        self.0.borrow_mut().gap_ended = Some(Instant::now());
        Ok(())
    }

    async fn advance(&self, cluster: &dyn Cluster, version: &str) -> Result<(), ApiError> {
        let asked = Instant::now();
        match cluster.changes_since(Kind::Node, version).await {
            Err(error) if error.is(410) => self.start_again(cluster).await?,
            changes => {
                let (nodes, version) = changes?;
                nodes.iter().try_for_each(|node| self.record(node))?;
                let mut seen = self.0.borrow_mut();
                (seen.version, seen.complete_until) = (Some(version), Some(asked));
            }
        }
        Ok(())
    }

    /// It grows whenever the Node is seen to change.
    pub fn changes_of(&self, node: &str) -> u64 {
        self.0.borrow().changes.get(node).copied().unwrap_or_default()
    }

    fn record(&self, node: &Value) -> Result<(), ApiError> {
        let (node, mut seen) = (objects::node(node)?, self.0.borrow_mut());
        *seen.changes.entry(node.name.clone()).or_default() += 1;
        seen.addresses.entry(node.name).or_default().insert(node.addresses);
        Ok(())
    }
}
