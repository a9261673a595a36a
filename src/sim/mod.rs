//! The real collector, audit, planner, lock and executor against a simulated cluster, for the faults that a lab
//! cannot time. The clock is tokio's, paused, so a five-minute deadline passes at once.

mod balancers;
mod behaviour;
mod ccm_pods;
mod churn_tests;
mod cloud_tests;
mod clouds;
mod config_tests;
mod csi_driver;
mod csi_driver_tests;
mod delegation_tests;
mod eject_tests;
mod fault_injection_tests;
mod fixture;
mod impact_tests;
mod invariant_tests;
mod kubelets;
mod leader_migration_tests;
mod machines;
mod masking_tests;
mod oracle;
mod pace_tests;
mod random_operator;
mod recovery_tests;
mod scale;
mod seams;
mod storage_tests;
mod tests;
mod upgrade;
mod upgrade_schedules;
mod upgrade_tests;
mod volumes;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use futures::FutureExt;
use serde_json::{Value, json};
use tokio::time::Instant;

use self::upgrade::Upgrade;
use crate::cluster::fake::FakeCluster;
use crate::collect::SshAddress;
use crate::execute::Limits;
use crate::flags::Flags;
use crate::host::fake::FakeHosts;
use crate::model::{
    Choices, ClusterRef, Controller, Event, Failure, Kind, Migration, MigrationSpec, ObjectRef, Plan, Severity,
    StepName, Stop, sha256,
};
use crate::state::Record;
use crate::workflow::migrate::{self, Request};
use crate::workflow::{Operator, PlanContext, Proposal, Session, cleanup, helm, rollback, taint};

/// Ways in which the cluster's own programs misbehave.
#[derive(Clone, Debug, Default)]
pub struct Faults {
    pub image_cannot_be_pulled: bool,
    /// No pod of the CCM starts once it has been given `service`, not even after that is taken back.
    pub image_is_lost_at_the_handover: bool,
    /// The name of a Service.
    pub ccm_cannot_sync: Option<&'static str>,
    pub in_tree_cannot_sync: Option<&'static str>,
    pub seconds_for_each_balancer: u64,
    /// Upstream's spam filter can leave only "Ensuring" of a chronic failure.
    pub service_warnings_are_dropped: bool,
    pub pod_events_are_dropped: bool,
    /// The Node whose external kubelet rejects its pod, for a reason that nothing foretells.
    pub kubelet_rejects_pod: Option<&'static str>,
    /// As the controller of a DaemonSet or StatefulSet does.
    pub failed_pods_are_deleted: bool,
    /// How long the balancer in front of the API servers takes to use a restarted server again.
    pub api_balancer_delay: Option<u64>,
    /// The CCM looks healthy, and initialises nothing.
    pub wrong_region: bool,
    pub ccm_reports_wrong_address: bool,
    pub ccm_replaces_balancers: bool,
    /// Old CCM processes outlive their pods for good.
    pub ccm_processes_linger: bool,
    /// The chart's CCM looks healthy, and initialises nothing.
    pub chart_finds_no_machine: bool,
    /// A standby kube-controller-manager waits 15 s for a dead leader's Lease.
    pub leases_expire_slowly: bool,
    /// A changed static pod starts 12 s after the old one's exit, or when its mirror is touched.
    pub static_pods_queue: bool,
    pub kubelet_kills_pods: bool,
    /// As with `--host-access pod`.
    pub logins_need_the_node: bool,
    pub driver_cannot_attach: bool,
    pub driver_cannot_be_pulled: bool,
    pub driver_cannot_reach_cloud: bool,
    pub driver_loses_data: bool,
    /// The Node on which its pod runs, and the kubelet never hears of it.
    pub driver_does_not_register: Option<&'static str>,
    pub nothing_is_scheduled: bool,
    /// (program, Node) that exits at start once it has no in-tree provider.
    pub fails_when_switched: Option<(&'static str, &'static str)>,
    /// The same once it has one.
    pub fails_in_tree: Option<(&'static str, &'static str)>,
}

/// What becomes of one write.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mishap {
    /// It does not arrive.
    Lost,
    /// It is refused.
    Refused,
    /// It is made, and its answer does not arrive.
    Unanswered,
    /// A host gets as far as the backup and the timer, and fails. The API server makes it, and answers with an error.
    FailedDuring,
    KilledBefore,
    /// The same, and ccmctl is killed.
    KilledDuring,
    KilledAfter,
    /// ccmctl is killed in the gate that follows.
    KilledInGate,
    /// Every host's revert timer fires.
    TimerBefore,
    TimerAfter,
    /// It is made, and then the API server is down for longer than any gate waits.
    Outage,
    /// It is made, and then no host can be reached for longer than their timers wait.
    CutOff,
    /// It is made, and the operator presses Ctrl-C.
    Interrupted,
}

type Interference = Box<dyn Fn(&World, &str) -> Option<Mishap>>;
type Happening = Box<dyn FnOnce(&World)>;

/// Moments are in seconds since the world began.
#[derive(Default)]
pub struct World {
    /// AWS, unless it is named.
    cloud: Option<&'static str>,
    pub cluster: FakeCluster,
    pub hosts: FakeHosts,
    /// The operator's state folder.
    pub journals: RefCell<Vec<(Migration, Vec<Record>)>>,
    pub faults: RefCell<Faults>,
    /// What the operator says with every command.
    pub choices: RefCell<Choices>,
    pub gives_config: Cell<bool>,
    pub allows: Cell<Option<&'static str>>,
    /// Called before each of ccmctl's writes, with what it writes to. The lock's renewals do not count.
    pub interference: RefCell<Option<Interference>>,
    pub writes: RefCell<Vec<String>>,
    pub events: RefCell<Vec<Event>>,
    pub api_is_down_until: Cell<u64>,
    pub hosts_are_cut_off_until: Cell<u64>,
    pub timers_fired: Cell<usize>,
    pub is_interrupted: Cell<bool>,
    pub watch_has_expired: Cell<bool>,
    pub next_list_fails: Cell<bool>,
    pub api_hangs: Cell<bool>,
    /// Lists of this kind are refused.
    pub forbidden: Cell<Option<Kind>>,
    /// To a restart of their kubelet by ccmctl.
    pub pods_lost: Cell<usize>,
    /// A CSI driver runs that is not made of ccmctl's objects.
    has_foreign_driver: Cell<bool>,
    restarted_by_ccmctl: RefCell<BTreeSet<String>>,
    /// The containers that have read a wrong config at their start.
    misconfigured: RefCell<BTreeSet<String>>,
    dead_since: RefCell<BTreeMap<String, u64>>,
    service_controller: RefCell<balancers::ServiceController>,
    agenda: RefCell<Vec<(u64, Happening)>>,
    /// Only in the benchmark. A kubelet then takes 3 s to restart, and sends no heartbeat but its first.
    distance: OnceCell<scale::Distance>,
    kill_at: Cell<Option<u64>>,
    killed: tokio::sync::Notify,
    runs: Cell<usize>,
    began: Cell<Option<Instant>>,
    last_tick: Cell<Option<u64>>,
    leading_manager: RefCell<String>,
    /// When each thing that takes time was first seen to be due.
    pending: RefCell<BTreeMap<String, u64>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Command {
    Migrate {
        until: Option<StepName>,
    },
    Rollback {
        to: Option<StepName>,
    },
    Cleanup,
    /// `taint --all`.
    Taint,
    Upgrade(Upgrade),
    Eject,
}

/// A credential plugin that works.
pub const PLUGIN: &str = "auth";
pub const MIGRATE: Command = Command::Migrate { until: None };
pub const ROLLBACK: Command = Command::Rollback { to: None };

/// The rest of a command line.
#[derive(Clone, Default)]
pub struct Extras {
    pub dry_run: bool,
    pub allow: Vec<&'static str>,
    pub saved: Option<Plan>,
    pub window: Option<Duration>,
    pub check: Option<fn(&World) -> bool>,
}

#[derive(Debug)]
pub enum Outcome {
    Done(Box<Plan>),
    /// The rules that block it, then what could not be read.
    Refused(Vec<String>),
    Failed(Failure),
    Stopped(Stop),
    Killed,
}

impl World {
    pub fn session(self: &Rc<Self>) -> Session {
        let reference =
            ClusterRef { context: Some("sim".into()), server: Some("https://10.0.0.1:6443".into()), uid: None };
        Session {
            cluster: Box::new(self.clone()),
            hosts: Box::new(self.clone()),
            reference,
            ssh_address: Some(SshAddress::InternalIp),
            helpers: self.faults.borrow().logins_need_the_node.then(|| "pods".into()),
            spec: MigrationSpec { choices: self.choices.borrow().clone(), ..self.migration_spec() },
        }
    }

    pub fn operator<'a>(&'a self, events: &'a dyn Fn(Event), is_interrupted: &'a dyn Fn() -> bool) -> Operator<'a> {
        Operator {
            name: format!("run {}", self.runs.replace(self.runs.get() + 1)),
            flags: Vec::new(),
            journals: self,
            events,
            is_interrupted,
            check: None,
            limits: Limits::default(),
            programs: [PLUGIN, "broken"].map(|text| (sha256(text.as_bytes()), text.into())).into(),
        }
    }

    pub async fn run(self: &Rc<Self>, command: Command) -> Outcome {
        self.run_with(command, Extras::default()).await
    }

    pub async fn run_with(self: &Rc<Self>, command: Command, extras: Extras) -> Outcome {
        let check =
            || std::future::ready(extras.check.unwrap()(self).then_some(()).ok_or("unhealthy".into())).boxed_local();
        let (events, is_interrupted) = (|event| self.events.borrow_mut().push(event), || self.is_interrupted.get());
        let operator = Operator {
            check: extras.check.is_some().then_some(&check),
            limits: Limits { window_closes: extras.window.map(|window| Instant::now() + window), ..Limits::default() },
            ..self.operator(&events, &is_interrupted)
        };
        let mut session = self.session();
        session.spec.waivers =
            extras.allow.iter().copied().chain(self.allows.get()).map(|text| text.parse().unwrap()).collect();
        let work = async {
            if matches!(command, Command::Migrate { .. }) {
                session.spec.provider = self.provider_flag();
            }
            let until = if let Command::Migrate { until } = command { until } else { None };
            let mut request = Request { until, overrides: self.overrides(), saved: None };
            let upgrade = match command {
                Command::Upgrade(upgrade) => self.upgrade_request(upgrade, &extras, &mut session.spec),
                _ => Default::default(),
            };
            if let Some(saved) = extras.saved.as_ref().filter(|_| upgrade.saved.is_none()) {
                request = request.following(saved.clone(), "saved", &mut session.spec)?;
            }
            let context = PlanContext::new(&session, &operator, extras.dry_run);
            loop {
                let proposal = match command {
                    Command::Migrate { .. } => migrate::live(&context, &request).await?,
                    Command::Rollback { to } => rollback::propose(&context, to).await?,
                    Command::Cleanup => cleanup::propose(&context).await?,
                    Command::Upgrade(_) => crate::workflow::upgrade::propose(&context, &upgrade).await?,
                    Command::Eject => helm::eject(&context, None).await?,
                    Command::Taint => taint::propose_taint(&context, &taint::Selection::All, false).await?,
                };
                let job = match proposal {
                    Proposal::Job(job) => job,
                    Proposal::Refused { audit, .. } => {
                        let blockers = audit.at_least(Severity::Blocker).map(|finding| finding.rule.to_string());
                        return Ok(Outcome::Refused(
                            blockers.chain(audit.unknown.iter().map(|unknown| unknown.subject.clone())).collect(),
                        ));
                    }
                };
                if !extras.dry_run
                    && !job.plan.steps.is_empty()
                    && let Err(stop) = job.run(&session, &operator).await?
                {
                    return Ok(Outcome::Stopped(stop));
                } else if !job.is_rescue || extras.dry_run {
                    return Ok(Outcome::Done(Box::new(job.plan)));
                }
            }
        };
        let outcome = tokio::select! {
            biased;
            () = self.killed.notified() => Outcome::Killed,
            outcome = work => outcome.unwrap_or_else(Outcome::Failed),
        };
        self.kill_at.take();
        // A kill that came with the run's very last request is not the next run's.
        self.killed.notified().now_or_never();
        self.is_interrupted.take();
        outcome
    }

    pub async fn finishes(self: &Rc<Self>, command: Command) -> Plan {
        self.run(command).await.plan()
    }

    pub async fn dry_run(self: &Rc<Self>, command: Command) -> Plan {
        self.run_with(command, Extras { dry_run: true, ..Extras::default() }).await.plan()
    }

    pub fn interfere(&self, with: impl Fn(&World, &str) -> Option<Mishap> + 'static) {
        self.interference.replace(Some(Box::new(with)));
    }

    /// Lets time pass with no ccmctl running.
    pub async fn idle(&self, seconds: u64) {
        for _ in 0..seconds {
            tokio::time::sleep(Duration::from_secs(1)).await;
            self.tick();
        }
    }

    /// Lets every event expire.
    pub async fn idle_for_hours(&self) {
        self.idle(10).await;
        tokio::time::sleep(Duration::from_secs(7200)).await;
        self.idle(10).await;
    }

    /// Every host's files, and `kubeadm-config`.
    pub fn texts(&self) -> (BTreeMap<String, BTreeMap<String, String>>, Value) {
        let files = self.hosts.0.borrow().iter().map(|(name, host)| (name.clone(), host.files.clone())).collect();
        (files, self.object(&crate::installer::kubeadm::config_map())["data"].clone())
    }

    /// All that a migration or a rollback must leave in a known state, with nothing in it that depends on timing.
    pub fn state(&self) -> BTreeMap<String, String> {
        let mut state = BTreeMap::new();
        for (name, host) in self.hosts.0.borrow().iter() {
            state.extend(host.files.iter().map(|(path, text)| (format!("{name}:{path}"), text.clone())));
            state.extend(
                host.processes
                    .iter()
                    .map(|process| (format!("{name} runs {}", process.program), process.args.join(" "))),
            );
            state.insert(
                format!("{name}'s timer and containers"),
                format!("{:?} {:?}", host.revert_at, host.containers),
            );
        }
        for (name, object) in self.cluster.objects.borrow().iter() {
            if [Kind::Event, Kind::Lease, Kind::Pod].contains(&name.kind) || name.name == "ccmctl-migration" {
                continue;
            }
            let metadata = &object["metadata"];
            let keys = |field: &str| {
                metadata[field].as_object().map(|map| map.keys().cloned().collect::<BTreeSet<_>>()).unwrap_or_default()
            };
            let labels: BTreeMap<_, _> = metadata["labels"].as_object().into_iter().flatten().collect();
            let lists = [&metadata["finalizers"], &object["spec"]["taints"], &object["spec"]["drivers"]]
                .map(crate::cluster::objects::items);
            let uid = (name.kind == Kind::Node).then(|| &metadata["uid"]);
            // A resumed update may restart the pods once more.
            let mut template = object["spec"]["template"].clone();
            if template["metadata"]["annotations"]["ccmctl/restarted"].is_string() {
                json_patch::merge(&mut template, &json!({"metadata": {"annotations": null}}));
            }
            let content =
                [&object["data"], &template, &object["status"]["loadBalancer"], &object["status"]["addresses"]];
            state.insert(
                name.to_string(),
                format!(
                    "{uid:?} {labels:?} {:?} {lists:?} {content:?} {}",
                    keys("annotations"),
                    object["spec"]["unschedulable"]
                ),
            );
        }
        state
    }

    pub fn object(&self, object: &ObjectRef) -> Rc<Value> {
        self.cluster.peek(object).unwrap_or_default()
    }

    pub fn node(&self, name: &str) -> crate::model::Node {
        crate::cluster::objects::node(&self.object(&Kind::Node.named(name))).unwrap()
    }

    pub fn ccm_controllers(&self) -> Option<String> {
        let process = self.process(fixture::CONTROL_PLANE[0], behaviour::CCM)?;
        Some(Controller::list(Flags::of(&process.args).ccm_controllers()))
    }
}

impl Outcome {
    #[track_caller]
    pub fn plan(self) -> Plan {
        let Self::Done(plan) = self else { panic!("{self:#?}") };
        *plan
    }

    #[track_caller]
    pub fn stop(self) -> Stop {
        let Self::Stopped(stop) = self else { panic!("{self:#?}") };
        stop
    }

    #[track_caller]
    pub fn failure(self) -> Failure {
        let Self::Failed(failure) = self else { panic!("{self:#?}") };
        failure
    }

    #[track_caller]
    pub fn blockers(self) -> Vec<String> {
        let Self::Refused(rules) = self else { panic!("{self:#?}") };
        rules
    }
}
