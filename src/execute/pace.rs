//! Picks the operations to run next.

use std::str::FromStr;

use crate::cluster::Cluster;
use crate::model::{Operation, Pace};

/// The largest wave.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MaxUnavailable {
    Count(usize),
    Percent(usize),
}

impl Default for MaxUnavailable {
    fn default() -> Self {
        Self::Percent(10)
    }
}

impl FromStr for MaxUnavailable {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match (text.strip_suffix('%').map(str::parse), text.parse()) {
            (Some(Ok(percent @ 1..=100)), _) => Ok(Self::Percent(percent)),
            (None, Ok(count @ 1..)) => Ok(Self::Count(count)),
            _ => Err("expected a count from 1, or a share from 1% to 100%".into()),
        }
    }
}

pub struct Queue<'a> {
    waiting: Vec<&'a Operation>,
    next_wave: usize,
    largest_wave: usize,
}

impl<'a> Queue<'a> {
    pub fn new(operations: &'a [Operation], limit: MaxUnavailable) -> Self {
        let largest_wave = match limit {
            MaxUnavailable::Count(count) => count,
            MaxUnavailable::Percent(percent) => {
                operations.iter().filter(|operation| operation.pace == Pace::Waves).count() * percent / 100
            }
        };
        Self { waiting: operations.iter().collect(), next_wave: 1, largest_wave: largest_wave.max(1) }
    }

    pub fn peek(&self) -> Option<&'a Operation> {
        self.waiting.first().copied()
    }

    pub async fn next(&mut self, cluster: &dyn Cluster) -> Option<Vec<&'a Operation>> {
        // The order only shortens the gap in which no one leads, so an unreadable Lease stops nothing.
        let lease = match &self.waiting.first()?.pace {
            Pace::LeaderLast { lease, .. } => cluster.leader_lock(lease).await.unwrap_or_default(),
            _ => Default::default(),
        };
        self.next_with(lease.holder_host())
    }

    pub fn next_with(&mut self, leader: Option<&str>) -> Option<Vec<&'a Operation>> {
        let range = match &self.waiting.first()?.pace {
            Pace::Alone => 0..1,
            Pace::Waves => {
                let peers = self.waiting.iter().take_while(|operation| operation.pace == Pace::Waves).count();
                let zone = &self.waiting[0].zone;
                self.waiting[..peers].sort_by_key(|operation| operation.zone != *zone);
                let size = self.waiting[..peers]
                    .iter()
                    .take(self.next_wave)
                    .take_while(|operation| operation.zone == *zone)
                    .count();
                self.next_wave = (self.next_wave * 2).min(self.largest_wave);
                0..size
            }
            Pace::LeaderLast { .. } => {
                let mut peers = self.waiting.iter().map_while(|operation| match &operation.pace {
                    Pace::LeaderLast { hostname, .. } => Some(hostname.as_str()),
                    _ => None,
                });
                let standby = peers.position(|hostname| Some(hostname) != leader).unwrap_or(0);
                standby..standby + 1
            }
        };
        Some(self.waiting.drain(range).collect())
    }
}
