//! The real collector, audit, planner and executor against a simulated cluster, for the faults that a lab
//! cannot time. The clock is tokio's, paused, so a five-minute deadline passes at once.

mod behaviour;
mod fixture;
mod seams;
mod tests;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::Value;
use tokio::time::Instant;

use super::Session;
use super::migrate::{self, Run};
use crate::audit::Options;
use crate::cluster::fake::FakeCluster;
use crate::collect::{self, SshAddress};
use crate::execute::Limits;
use crate::host::fake::FakeHosts;
use crate::journal::MemoryJournal;
use crate::model::{ClusterRef, Exit, Kind, ObjectRef, Plan, Severity, StepName, Stop};

/// Ways in which the cluster's own programs misbehave.
#[derive(Clone, Debug, Default)]
pub struct Faults {
    pub image_cannot_be_pulled: bool,
    /// The CCM looks healthy, and initialises nothing.
    pub wrong_region: bool,
    pub ccm_reports_wrong_address: bool,
    pub ccm_replaces_balancers: bool,
    /// Old CCM processes outlive their pods for good.
    pub ccm_processes_linger: bool,
    pub kubelet_kills_pods: bool,
    /// (program, Node) that exits at start once it has no in-tree provider.
    pub fails_when_switched: Option<(&'static str, &'static str)>,
}

/// What becomes of one write.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mishap {
    /// It does not arrive.
    Lost,
    /// It is made, and its answer does not arrive.
    Unanswered,
    /// It is made, and ccmctl is killed at that instant.
    Killed,
}

type Interference = Box<dyn Fn(&World, &str) -> Option<Mishap>>;

pub struct World {
    pub cluster: FakeCluster,
    pub hosts: FakeHosts,
    pub journal: MemoryJournal,
    pub faults: RefCell<Faults>,
    /// Called before each of ccmctl's writes, with what it writes to.
    pub interference: RefCell<Option<Interference>>,
    pub writes: RefCell<Vec<String>>,
    killed: tokio::sync::Notify,
    began: Instant,
    last_tick: Cell<Option<u64>>,
    /// When each thing that takes time was first seen to be due.
    pending: RefCell<BTreeMap<String, u64>>,
}

#[derive(Debug)]
pub enum Outcome {
    Done(Plan),
    Refused(Vec<String>),
    Stopped(Stop),
    Killed,
}

impl World {
    pub fn session(self: &Rc<Self>) -> Session {
        let reference = ClusterRef { context: Some("sim".into()), server: Some("https://sim".into()), uid: None };
        Session {
            cluster: Box::new(self.clone()),
            hosts: Box::new(self.clone()),
            reference,
            ssh_address: Some(SshAddress::InternalIp),
        }
    }

    pub async fn migrate(self: &Rc<Self>, until: Option<StepName>) -> Outcome {
        let (session, options) = (self.session(), Options::default());
        let mut collected = session.collect(None).await.unwrap();
        collect::add_existing_objects(&*session.cluster, &mut collected.snapshot).await;
        let audited = migrate::audit(collected, &options, false).unwrap();
        if audited.exit(Severity::Blocker) != Exit::Done {
            let blockers = audited.audit.at_least(Severity::Blocker).map(|finding| finding.rule.clone());
            return Outcome::Refused(
                blockers.chain(audited.audit.unknown.iter().map(|unknown| unknown.subject.clone())).collect(),
            );
        }
        let plan = migrate::plan(&audited, &options, until).unwrap();
        let run = Run {
            session: &session,
            collected: &audited.collected,
            options: &options,
            limits: Limits::default(),
            events: &|_| {},
        };
        tokio::select! {
            () = self.killed.notified() => Outcome::Killed,
            result = run.execute_with(&plan, &self.journal, "m") => result.unwrap().map_or_else(Outcome::Stopped, |()| Outcome::Done(plan.clone())),
        }
    }

    /// Lets time pass with no ccmctl running.
    pub async fn idle(&self, seconds: u64) {
        for _ in 0..seconds {
            tokio::time::sleep(std::time::Duration::from_secs(1)).await;
            self.tick();
        }
    }

    /// Every host's files, and `kubeadm-config`.
    pub fn texts(&self) -> (BTreeMap<String, BTreeMap<String, String>>, Value) {
        let files = self.hosts.0.borrow().iter().map(|(name, host)| (name.clone(), host.files.clone())).collect();
        (files, self.object(&crate::installer::kubeadm::config_map())["data"].clone())
    }

    pub fn object(&self, object: &ObjectRef) -> Value {
        self.cluster.peek(object).unwrap_or_default()
    }

    pub fn node(&self, name: &str) -> crate::model::Node {
        crate::cluster::objects::node(&self.object(&Kind::Node.named(name))).unwrap()
    }
}
