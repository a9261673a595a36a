use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;

use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::POLL;
use crate::cluster::{ApiError, Cluster, Query, objects};
use crate::model::{Address, Kind};

/// Every address list that each Node has had since the watch began.
#[derive(Default)]
pub struct AddressWatch(pub RefCell<Seen>);

#[derive(Default)]
pub struct Seen {
    pub addresses: BTreeMap<String, BTreeSet<Vec<Address>>>,
    /// Nothing before this moment was missed.
    pub complete_until: Option<Instant>,
    /// Why some changes can never be known.
    pub gap: Option<ApiError>,
    version: Option<String>,
}

impl AddressWatch {
    pub async fn start(&self, cluster: &dyn Cluster) {
        if self.0.borrow().version.is_none() {
            let listed = cluster.list(&Query::all(Kind::Node), &mut |node| self.record(&node)).await;
            match listed {
                Ok(version) => self.0.borrow_mut().version = Some(version),
                Err(error) => self.0.borrow_mut().gap = Some(error),
            }
        }
    }

    pub async fn follow(&self, cluster: &dyn Cluster) -> Infallible {
        loop {
            let (asked, version) = (Instant::now(), self.0.borrow().version.clone());
            let Some(version) = version else { return std::future::pending().await };
            let changes = cluster.changes_since(Kind::Node, &version).await;
            match changes
                .and_then(|(nodes, version)| nodes.iter().try_for_each(|node| self.record(node)).map(|()| version))
            {
                Ok(version) => {
                    let mut seen = self.0.borrow_mut();
                    (seen.version, seen.complete_until) = (Some(version), Some(asked));
                }
                Err(error) if error.is_transient() => {}
                Err(error) => self.0.borrow_mut().gap = Some(error),
            }
            sleep(POLL).await;
        }
    }

    fn record(&self, node: &Value) -> Result<(), ApiError> {
        let node = objects::node(node)?;
        self.0.borrow_mut().addresses.entry(node.name).or_default().insert(node.addresses);
        Ok(())
    }
}
