//! The cluster lock: a Lease that names its holder, and that expires.

use std::cell::RefCell;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, timeout};

use crate::cluster::{self, Cluster, api, persist};
use crate::model::{Event, Failure, Kind, LockHolder, MANAGED_BY, ObjectRef};

const DURATION: Duration = Duration::from_secs(15);
const RENEWAL: Duration = Duration::from_secs(2);
/// A request that hangs must not use the Lease's time up.
const RENEWAL_TIMEOUT: Duration = Duration::from_secs(5);

pub fn lease() -> ObjectRef {
    Kind::Lease.in_system("ccmctl")
}

fn holder_of(lease: &Value) -> Option<&str> {
    lease["spec"]["holderIdentity"].as_str().filter(|holder| !holder.is_empty())
}

/// It grows with every holder, also when the Lease is deleted and made again. The clock in it is the API server's.
fn epoch_of(lease: &Value) -> u64 {
    let api::Lease { metadata, spec } = api::read(lease);
    metadata.creation_timestamp.as_second().unsigned_abs() * 1_000_000 + spec.lease_transitions
}

fn now() -> String {
    format!("{:.6}", Timestamp::now())
}

pub async fn holder(cluster: &dyn Cluster) -> cluster::Result<Option<LockHolder>> {
    let lease = cluster.get(&lease()).await?.unwrap_or_default();
    let renewed = api::read::<api::Lease>(&lease).spec.renew_time.parse::<Timestamp>().ok();
    let expired = renewed.is_none_or(|renewed| renewed < Timestamp::now() - DURATION);
    Ok(holder_of(&lease).map(|holder| LockHolder { holder: holder.into(), renewed, expired }))
}

/// The Lease as it was when it was seen to be free. The lock is taken only from exactly that state, so that no
/// other run comes between a plan and its execution, and nothing is written before the operator has agreed.
#[derive(Clone, Debug, PartialEq)]
pub struct ObservedLease(Option<Value>);

impl ObservedLease {
    /// Its last holder did not let go.
    pub fn is_abandoned(&self) -> bool {
        self.0.as_ref().and_then(holder_of).is_some()
    }

    pub fn has_no_lease(&self) -> bool {
        self.0.is_none()
    }

    /// Expiry is watched, not worked out, so that no two clocks are compared. `known` spares a second wait.
    pub async fn await_free(
        cluster: &dyn Cluster,
        known: Option<Self>,
        events: &dyn Fn(Event),
    ) -> Result<Self, Failure> {
        let read =
            async || cluster.get(&lease()).await.map(Self).map_err(|error| error.prevents("read the cluster lock"));
        let first = read().await?;
        let Some(holder) = first.0.as_ref().and_then(holder_of).filter(|_| known.as_ref() != Some(&first)) else {
            return Ok(first);
        };
        events(Event::Notice {
            message: format!("the cluster lock names {holder}; watching whether that run is alive"),
        });
        let began = Instant::now();
        while began.elapsed() < DURATION {
            sleep(Duration::from_secs(1)).await;
            match read().await? {
                latest if !latest.is_abandoned() => return Ok(latest),
                latest if latest != first => return Err(held(&latest.0.unwrap_or_default())),
                _ => {}
            }
        }
        Ok(first)
    }
}

fn held(lease: &Value) -> Failure {
    let problem = match holder_of(lease) {
        Some(holder) => {
            format!("{holder} holds the cluster lock, since {}", api::read::<api::Lease>(lease).spec.acquire_time)
        }
        None => "another run has been at work since this run made its plan".into(),
    };
    Failure::blocked(format!("nothing was changed: {problem}"))
        .hint("let that run end, then try again; `ccmctl status` shows how far it is")
}

pub struct Lock<'a> {
    cluster: &'a dyn Cluster,
    holder: &'a str,
    pub epoch: u64,
    renewed: Mutex<Instant>,
    /// When a renewal last failed, and why.
    failed: RefCell<Option<(Instant, String)>>,
    lost: RefCell<Option<String>>,
}

impl<'a> Lock<'a> {
    pub async fn take(cluster: &'a dyn Cluster, free: &ObservedLease, holder: &'a str) -> Result<Self, Failure> {
        let (name, time, old) = (lease(), now(), free.0.as_ref());
        let mut content = json!({
            "apiVersion": "coordination.k8s.io/v1",
            "kind": name.kind,
            "metadata": {"name": name.name, "labels": {MANAGED_BY.0: MANAGED_BY.1}},
            "spec": {
                "holderIdentity": holder,
                "leaseDurationSeconds": DURATION.as_secs(),
                "acquireTime": time,
                "renewTime": time,
                "leaseTransitions": old.and_then(|old| old["spec"]["leaseTransitions"].as_u64()).unwrap_or_default() + 1,
            },
        });
        if let Some(old) = old {
            content["metadata"]["resourceVersion"] = old["metadata"]["resourceVersion"].clone();
        }
        // A conflict can be with this very write, if its answer was lost. So the Lease says who won.
        let write_and_read = async || {
            let written = match old {
                Some(_) => cluster.patch(&name, &content).await,
                None => cluster.create(&name, &content).await.map(drop),
            };
            written.or_else(|error| if error.is(409) || error.is(404) { Ok(()) } else { Err(error) })?;
            cluster.get(&name).await
        };
        let live =
            persist(write_and_read).await.map_err(|error| error.prevents("take the cluster lock"))?.unwrap_or_default();
        if holder_of(&live) != Some(holder) {
            return Err(held(&live));
        }
        Ok(Self {
            cluster,
            holder,
            epoch: epoch_of(&live),
            renewed: Mutex::new(Instant::now()),
            failed: RefCell::default(),
            lost: RefCell::default(),
        })
    }

    /// Renews the Lease unless that has just been done. An outage does not lose the lock; only another holder does.
    pub async fn hold(&self) -> Result<(), LockError> {
        let queued = Instant::now();
        let mut renewed = self.renewed.lock().await;
        if renewed.elapsed() >= RENEWAL || self.lost.borrow().is_some() {
            // The operations of a wave share one failure. In turn, their time-outs would outlast the hosts' timers.
            if let Some((_, cause)) = self.failed.borrow().as_ref().filter(|(ended, _)| *ended > queued) {
                return Err(LockError::Unreachable(cause.clone()));
            }
            let asked = Instant::now();
            let result = self.change(Some(json!({"renewTime": now()}))).await;
            if let Err(LockError::Unreachable(cause)) = &result {
                self.failed.replace(Some((Instant::now(), cause.clone())));
            }
            result?;
            *renewed = asked;
        }
        Ok(())
    }

    /// Keeps the lock, and returns only to say how it was lost.
    pub async fn keep(&self) -> String {
        loop {
            sleep(RENEWAL / 2).await;
            if let Err(LockError::Lost(cause)) = self.hold().await {
                return cause;
            }
        }
    }

    /// If this fails, the Lease expires.
    pub async fn release(&self, delete: bool) {
        let _ = self.change((!delete).then(|| json!({"holderIdentity": null}))).await;
    }

    /// Patches the Lease's spec, or deletes the Lease, if it is still this run's.
    async fn change(&self, spec: Option<Value>) -> Result<(), LockError> {
        let exchange = async {
            let live = self.cluster.get(&lease()).await?.unwrap_or_default();
            if holder_of(&live) != Some(self.holder) || epoch_of(&live) != self.epoch {
                let cause = holder_of(&live).map_or("the cluster lock was taken from this run".into(), |holder| {
                    format!("{holder} has taken the cluster lock")
                });
                self.lost.replace(Some(cause));
                return Ok(());
            }
            match spec {
                Some(spec) => self
                    .cluster
                    .patch(
                        &lease(),
                        &json!({"metadata": {"resourceVersion": live["metadata"]["resourceVersion"]}, "spec": spec}),
                    )
                    .await,
                None => self.cluster.delete(&lease()).await,
            }
        };
        let result = timeout(RENEWAL_TIMEOUT, exchange).await;
        match (self.lost.borrow().clone(), result) {
            (Some(cause), _) => Err(LockError::Lost(cause)),
            (None, Ok(result)) => result.map_err(|error| LockError::Unreachable(error.to_string())),
            (None, Err(_)) => Err(LockError::Unreachable("the API server did not answer".into())),
        }
    }
}

pub enum LockError {
    Unreachable(String),
    Lost(String),
}
