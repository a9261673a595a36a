//! The passing of time, and what static pods and leader elections do, as seen in the lab.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::World;
use super::fixture::CONTROL_PLANE;
use crate::cluster::objects::text;
use crate::flags::{self, Flags};
use crate::installer::kubeadm;
use crate::model::{Component, Controller, Kind, ObjectRef, Process};
use crate::syntax::yaml;

/// The name of the process, whatever the cloud.
pub const CCM: &str = "aws-cloud-controller-manager";

pub(super) fn running(container: &str, id: &str) -> Value {
    json!({"phase": "Running", "containerStatuses": [{"name": container, "ready": true, "containerID": format!("sim://{id}"), "state": {"running": {}}}]})
}

impl World {
    /// Brings the world up to the present second, and checks the promise that must hold at every instant.
    pub(super) fn tick(&self) {
        let now = self.began.get().unwrap().elapsed().as_secs();
        if self.kill_at.get().is_some_and(|at| now >= at) {
            self.kill_at.take();
            self.killed.notify_one();
        }
        let has_restart = || {
            self.distance.get().is_none()
                && self.hosts.0.borrow().values().any(|host| !host.restarts_requested.is_empty())
        };
        if self.last_tick.replace(Some(now)) == Some(now) && !has_restart() {
            return;
        }
        let due: Vec<_> = self.agenda.borrow_mut().extract_if(.., |(at, _)| *at <= now).collect();
        due.into_iter().for_each(|(_, happen)| happen(self));
        let names: Vec<_> = self.hosts.0.borrow().keys().filter(|name| !self.is_dead(name)).cloned().collect();
        for name in &names {
            self.hosts.host(name).clock = Timestamp::from_second(now as i64).unwrap();
            if self.hosts.host(name).revert_at.is_some_and(|at| at.as_second() <= now as i64) {
                self.fire_timer(name);
            }
            self.run_kubelet(name);
        }
        for name in CONTROL_PLANE {
            Component::CONTROL_PLANE.into_iter().for_each(|component| self.run_static_pod(name, component));
            self.run_ccm_pods(name);
        }
        self.run_ccm();
        self.run_node_manager();
        self.run_controller_manager();
        self.run_volumes();
        self.run_leader_migration();
        self.run_service_controller();
        self.run_node_lifecycle();
        self.assert_the_api_is_reachable();

        let of = |program| CONTROL_PLANE.iter().filter_map(|name| self.process(name, program)).collect::<Vec<_>>();
        let (managers, ccms) = (of("kube-controller-manager"), of(CCM));
        for manager in managers.iter().map(|process| Flags::of(&process.args)) {
            for ccm in
                ccms.iter().map(|process| Flags::of(&process.args)).filter(|ccm| !ccm.shares_migration_lease(&manager))
            {
                let shared = &manager.in_tree_controllers() & &ccm.ccm_controllers();
                assert!(shared.is_empty(), "kube-controller-manager and the CCM both run {shared:?}");
            }
        }
    }

    pub fn fire_timer(&self, node: &str) {
        let mut host = self.hosts.host(node);
        self.timers_fired.set(self.timers_fired.get() + usize::from(host.revert_at.is_some()));
        host.fire_timer();
    }

    pub fn later(&self, seconds: u64, happen: impl FnOnce(&World) + 'static) {
        self.agenda.borrow_mut().push((self.now() + seconds, Box::new(happen)));
    }

    pub fn clock(&self) -> Timestamp {
        Timestamp::from_second(self.now() as i64).unwrap()
    }

    /// The identity of the process that runs a controller now.
    pub fn owner(&self, controller: Controller) -> Option<String> {
        let holder = |lease: &ObjectRef| text(&self.object(lease)["spec"]["holderIdentity"]);
        let leaders = [self.leading_manager.borrow().clone(), holder(&Kind::Lease.in_system(flags::CCM_LOCK))];
        let hosts = self.hosts.0.borrow();
        CONTROL_PLANE.iter().map(|name| &hosts[*name]).find_map(|host| {
            host.processes.iter().find_map(|process| {
                let identity = format!("{}_{}", host.machine.hostname, process.container_id.as_ref()?);
                leaders.contains(&identity).then_some(())?;
                let flags = Flags::of(&process.args);
                let has =
                    if process.program.ends_with(CCM) { flags.ccm_controllers() } else { flags.in_tree_controllers() };
                let has_turn = !flags.has_leader_migration()
                    || controller == Controller::CloudNode
                    || holder(&flags::leader_migration::lease()) == identity;
                (has.contains(&controller) && has_turn).then_some(identity)
            })
        })
    }

    /// A balancer in front of the API servers sends nothing to a restarted server until its health checks pass.
    fn assert_the_api_is_reachable(&self) {
        let Some(delay) = self.faults.borrow().api_balancer_delay else { return };
        let mut starts = CONTROL_PLANE
            .iter()
            .filter_map(|name| self.process(name, "kube-apiserver"))
            .map(|server| u64::from(server.id / 100));
        assert!(starts.any(|start| start < 10 || self.now() >= start + delay), "the balancer has no API server");
    }

    pub fn now(&self) -> u64 {
        self.last_tick.get().unwrap_or_default()
    }

    /// True once, when `what` has been due for `seconds`.
    pub(super) fn after(&self, seconds: u64, what: String) -> bool {
        let mut pending = self.pending.borrow_mut();
        let is_ripe = self.now() >= *pending.entry(what.clone()).or_insert(self.now()) + seconds;
        is_ripe && pending.remove(&what).is_some()
    }

    pub fn process(&self, node: &str, program: &str) -> Option<Process> {
        self.hosts.host(node).processes.iter().find(|process| process.program == program).cloned()
    }

    /// Ends the program's process, and starts it with `args` unless it is set to fail. Returns the container's ID.
    pub(super) fn start(&self, node: &str, program: &str, args: Option<Vec<String>>) -> Option<String> {
        let fails = |args: &Vec<String>| {
            let faults = self.faults.borrow();
            (if Flags::of(args).is_in_tree() { faults.fails_in_tree } else { faults.fails_when_switched })
                == Some((program, node))
        };
        let id = format!("{program}-{}", self.now());
        let mut host = self.hosts.host(node);
        host.processes.retain(|process| process.program != program);
        let args = crate::syntax::redact::scrub_args(&args.filter(|args| !fails(args))?);
        host.processes.push(Process {
            id: self.now() as u32 * 100 + program.len() as u32,
            program: program.into(),
            args,
            container_id: (program != "kubelet").then(|| id.clone()),
        });
        Some(id)
    }

    /// The old process, and its ready mirror pod, outlast an edit by some seconds.
    fn run_static_pod(&self, node: &str, component: Component) {
        let (mirror, program) = (Kind::Pod.in_system(&format!("{component}-{node}")), component.program());
        let manifest = self.hosts.host(node).files[&kubeadm::usual_path(component)].clone();
        let is_queued = self.faults.borrow().static_pods_queue;
        if self.object(&mirror)["source"] == manifest {
            return;
        } else if is_queued && self.process(node, program).is_some() {
            if self.after(3, format!("end {mirror}")) {
                self.start(node, program, None);
            }
            return;
        }
        let is_prompted = is_queued && self.object(&mirror)["metadata"]["annotations"]["ccmctl/prompt"].is_string();
        if !is_prompted && !self.after(if is_queued { 12 } else { 3 }, mirror.to_string()) {
            return;
        }
        let mut pod = yaml::document(&manifest).unwrap();
        let id = self.start(node, program, flags::pod::args(&pod["spec"], program).ok());
        pod["spec"]["nodeName"] = node.into();
        pod["metadata"] =
            json!({"annotations": {"kubernetes.io/config.source": "file", "kubernetes.io/config.mirror": mirror.name}});
        pod["status"] = id.map_or(json!({}), |id| running(program, &id));
        pod["source"] = manifest.into();
        self.cluster.remove(&mirror);
        self.cluster.put(&mirror, &pod);
    }

    /// A leader stays one for as long as its process lives.
    fn run_controller_manager(&self) {
        let lease = Kind::Lease.in_system("kube-controller-manager");
        let candidates = CONTROL_PLANE.iter().filter_map(|node| {
            let process = self.process(node, "kube-controller-manager")?;
            Some((format!("{}_{}", self.hosts.host(node).machine.hostname, process.container_id?), process.args))
        });
        let (candidates, leader): (Vec<_>, _) = (candidates.collect(), self.leading_manager.borrow().clone());
        if let Some((identity, _)) =
            candidates.first().filter(|_| candidates.iter().all(|(identity, _)| leader != *identity))
        {
            let is_held =
                self.faults.borrow().leases_expire_slowly && self.object(&lease)["spec"]["holderIdentity"] == leader;
            if is_held && !self.after(15, leader.clone()) {
                return;
            }
            self.leading_manager.replace(identity.clone());
            self.elect(&lease, identity);
        }
    }

    /// The two leaders contend for the Lease of leader migration. The CCM wins whenever it can.
    fn run_leader_migration(&self) {
        let leader = |program: &str, lock: &str| {
            let identity = text(&self.object(&Kind::Lease.in_system(lock))["spec"]["holderIdentity"]);
            let mut processes = CONTROL_PLANE.iter().filter_map(|node| {
                self.process(node, program).map(|process| (self.hosts.host(node).machine.hostname.clone(), process))
            });
            let (_, process) = processes
                .find(|(host, process)| identity == format!("{host}_{}", process.container_id.as_ref().unwrap()))?;
            Flags::of(&process.args).has_leader_migration().then_some(identity)
        };
        let (lease, manager) = (flags::leader_migration::lease(), "kube-controller-manager");
        if flags::leader_migration::access().iter().any(|object| self.cluster.peek(object).is_none()) {
            return;
        }
        let contenders: Vec<_> =
            [leader(CCM, flags::CCM_LOCK), leader(manager, manager)].into_iter().flatten().collect();
        let holder = text(&self.object(&lease)["spec"]["holderIdentity"]);
        if contenders.contains(&holder) {
            self.cluster.put(&lease, &json!({"spec": {"renewTime": self.now().to_string()}}));
        } else if let Some(identity) =
            contenders.first().filter(|_| holder.is_empty() || self.after(15, holder.clone()))
        {
            self.cluster.put(&lease, &json!({"spec": {"holderIdentity": identity}}));
        }
    }
}
