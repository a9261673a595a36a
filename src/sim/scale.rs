//! The benchmark of a whole migration of 5,000 Nodes: in real time, and with a real journal.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};

use super::World;
use crate::cluster::MOST_REQUESTS;
use crate::execute::Limits;
use crate::host::MOST_LOGINS;
use crate::model::Event;
use crate::state::StateFolder;
use crate::workflow::migrate::{self, Request};
use crate::workflow::{Operator, PlanContext, Proposal};

/// It stands for a real seam: so many calls at once, and so long for each.
pub struct Link {
    slots: Semaphore,
    latency: Duration,
    calls: Cell<usize>,
}

pub struct Distance {
    pub to_api: Link,
    pub to_hosts: Link,
}

impl Link {
    fn new(slots: usize, milliseconds: u64) -> Self {
        Self { slots: Semaphore::new(slots), latency: Duration::from_millis(milliseconds), calls: Cell::new(0) }
    }

    pub async fn cross(&self) {
        let _slot = self.slots.acquire().await;
        self.calls.set(self.calls.get() + 1);
        sleep(self.latency).await;
    }
}

#[tokio::test]
#[ignore = "a benchmark: tests/bench/run scale"]
async fn five_thousand_nodes() {
    let world = World::new().await;
    (5..=5000).for_each(|number| world.add_node(&format!("ip-{number}.ec2.internal"), number));
    let distance = world
        .distance
        .get_or_init(|| Distance { to_api: Link::new(MOST_REQUESTS, 10), to_hosts: Link::new(MOST_LOGINS, 30) });
    world.idle(6).await;

    let (folder, session, began) = (tempfile::tempdir().unwrap(), world.session(), Instant::now());
    let events = |event| {
        if let Event::StepStarted { step, .. } = event {
            println!("{:4} s  {step}", began.elapsed().as_secs());
        }
    };
    let operator = Operator {
        name: "bench".into(),
        flags: Vec::new(),
        journals: &StateFolder(folder.path().into()),
        events: &events,
        is_interrupted: &|| false,
        check: None,
        limits: Limits::default(),
        programs: BTreeMap::new(),
    };
    let request = Request { until: None, overrides: world.overrides(), saved: None };
    let Proposal::Job(job) = migrate::live(&PlanContext::new(&session, &operator, false), &request).await.unwrap()
    else {
        panic!("it was refused")
    };
    job.run(&session, &operator).await.unwrap().unwrap();
    let [requests, commands] = [&distance.to_api, &distance.to_hosts].map(|link| link.calls.get());
    println!(
        "migrate, 5,000 Nodes: {} s, {requests} requests, {commands} commands on hosts",
        began.elapsed().as_secs()
    );
    assert!(!format!("{:?}", world.texts()).contains("provider=aws"));
}
