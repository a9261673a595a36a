//! What kubelets, the DaemonSet controller and the CCM do, as they were seen to do it in the lab.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::World;
use super::clouds::with_condition;
use super::fixture::{CONTROL_PLANE, SECRET};
use crate::cluster::objects::{items, text};
use crate::flags::{self, Flags};
use crate::installer::kubeadm;
use crate::model::{Component, Controller, Fact, HOSTNAME_LABEL, Kind, Mode, ObjectRef, Process, UNINITIALIZED_TAINT};
use crate::syntax::yaml;

/// The name of the process, whatever the cloud.
pub const CCM: &str = "aws-cloud-controller-manager";

fn running(container: &str, id: &str) -> Value {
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
        let names: Vec<_> = self.hosts.0.borrow().keys().cloned().collect();
        for name in &names {
            self.hosts.host(name).clock = Timestamp::from_second(now as i64).unwrap();
            if self.hosts.host(name).revert_at.is_some_and(|at| at.as_second() <= now as i64) {
                self.fire_timer(name);
            }
            self.run_kubelet(name);
        }
        for name in CONTROL_PLANE {
            Component::CONTROL_PLANE.into_iter().for_each(|component| self.run_static_pod(name, component));
            self.run_ccm_pod(name);
        }
        self.run_ccm();
        self.run_controller_manager();
        self.run_volumes();
        self.run_turns();

        let of = |program| CONTROL_PLANE.iter().filter_map(|name| self.process(name, program)).collect::<Vec<_>>();
        let (managers, ccms) = (of("kube-controller-manager"), of(CCM));
        for manager in managers.iter().map(|process| Flags::of(&process.args)) {
            for ccm in ccms.iter().map(|process| Flags::of(&process.args)).filter(|ccm| !ccm.takes_turns_with(&manager))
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

    pub fn kubelet_args_on_disk(&self, name: &str) -> Vec<String> {
        let host = self.hosts.host(name);
        let files = host.files.iter().map(|(path, text)| (path.clone(), Fact::known(text.clone(), ""))).collect();
        flags::service::args_on_disk(Component::Kubelet, &host.machine.kubelet_unit, &files).unwrap()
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
    fn start(&self, node: &str, program: &str, args: Option<Vec<String>>) -> Option<String> {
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

    fn run_kubelet(&self, name: &str) {
        let is_large = self.distance.get().is_some();
        let is_restarting = is_large && !self.hosts.host(name).restarts_requested.is_empty();
        if is_restarting && !self.after(3, name.into()) {
            self.start(name, "kubelet", None);
        } else if self.hosts.host(name).restarts_requested.remove(&Component::Kubelet) {
            let host = self.hosts.host(name).clone();
            let args = self.kubelet_args_on_disk(name);
            let (flags, hostname) = (Flags::of(&args), Some(host.machine.hostname.as_str()));
            let own_name = flags.external_node_name(hostname).unwrap();
            assert!(
                flags.mode() != Mode::External || own_name == name,
                "the kubelet of {name} restarted as {own_name}"
            );
            if flags.mode() == Mode::External && self.faults.borrow().kubelet_kills_pods {
                self.hosts.host(name).containers.values_mut().for_each(|ids| *ids = ["new sandbox".into()].into());
            }
            self.cluster.put(&Kind::Node.named(name), &json!({"metadata": {"labels": {HOSTNAME_LABEL: own_name}}}));
            let pods: Vec<_> = host.containers.keys().map(|uid| json!({"metadata": {"uid": uid}})).collect();
            let answers = [
                ("debug/pprof/cmdline", format!("kubelet\0{}", args.join("\0"))),
                ("configz", "{}".into()),
                ("pods", json!({"items": pods}).to_string()),
            ];
            self.cluster
                .paths
                .borrow_mut()
                .extend(answers.map(|(path, answer)| (format!("/api/v1/nodes/{name}/proxy/{path}"), answer)));
            self.start(name, "kubelet", Some(args));
            if is_large {
                self.send_heartbeat(name);
            }
        } else if !is_large && self.process(name, "kubelet").is_some() && self.now().is_multiple_of(5) {
            self.send_heartbeat(name);
        }
    }

    fn send_heartbeat(&self, name: &str) {
        let clock = self.hosts.host(name).clock;
        // A Node whose kubelet is gone goes on showing Ready.
        self.cluster.put(&Kind::Lease.within("kube-node-lease", name), &json!({"spec": {"renewTime": clock}}));
        let ready = json!({"type": "Ready", "status": "True", "lastHeartbeatTime": clock});
        let ready = with_condition(&self.object(&Kind::Node.named(name)), ready);
        self.cluster.put(&Kind::Node.named(name), &json!({"status": {"conditions": ready}}));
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

    /// A pod object goes at once, and its process some seconds later.
    fn run_ccm_pod(&self, node: &str) {
        let (workload, pod) = (self.workload(), Kind::Pod.in_system(&format!("{CCM}-{node}")));
        let (daemon_set, faults) = (self.cluster.peek(&workload), self.faults.borrow().clone());
        let template = daemon_set.as_ref().map_or(Value::Null, |found| found["spec"]["template"].clone());
        if let Some(found) = daemon_set {
            let ready = CONTROL_PLANE.iter().filter(|node| self.process(node, CCM).is_some()).count();
            let status = json!({"observedGeneration": found["metadata"]["generation"], "desiredNumberScheduled": CONTROL_PLANE.len(), "numberReady": ready});
            self.cluster.put(&workload, &json!({"status": status}));
        }
        if self.object(&pod)["source"] == template && (!template.is_null() || self.process(node, CCM).is_none()) {
            return;
        }
        self.cluster.remove(&pod);
        if !self.after(3, pod.to_string()) {
            return;
        }
        let args = flags::pod::args(&template["spec"], crate::provider::CONTAINER)
            .ok()
            .filter(|_| !faults.image_cannot_be_pulled);
        let has_service = self
            .process(node, CCM)
            .is_some_and(|old| Flags::of(&old.args).ccm_controllers().contains(&Controller::Service));
        let id = if faults.ccm_processes_linger && has_service {
            Some("another".into())
        } else {
            self.start(node, CCM, args)
        };
        if !template.is_null() {
            let waiting = json!({"containerStatuses": [{"name": crate::provider::CONTAINER, "state": {"waiting": {"reason": "ImagePullBackOff"}}}]});
            let mut content = template.clone();
            content["metadata"]["ownerReferences"] =
                json!([{"kind": "DaemonSet", "name": workload.name, "controller": true}]);
            content["spec"]["nodeName"] = node.into();
            content["status"] = id.map_or(waiting, |id| running(crate::provider::CONTAINER, &id));
            content["source"] = template;
            self.cluster.put(&pod, &content);
            let log = format!(
                "/api/v1/namespaces/kube-system/pods/{}/log?container={}&tailLines=300",
                pod.name,
                crate::provider::CONTAINER
            );
            self.cluster
                .paths
                .borrow_mut()
                .insert(log, format!("E1225 10:00:00.0 1 a.go:1] instance not found, signed with {SECRET}\n"));
        }
    }

    fn run_ccm(&self) {
        let Some(leader) = self.process(CONTROL_PLANE[0], CCM) else { return };
        let (lease, faults) = (Kind::Lease.in_system(flags::CCM_LOCK), self.faults.borrow().clone());
        let identity = format!("ip-1_{}", leader.container_id.unwrap());
        let has_just_started = self.object(&lease)["spec"]["holderIdentity"] != identity;
        self.cluster.put(&lease, &json!({"spec": {"holderIdentity": identity, "renewTime": self.now().to_string()}}));

        for node in self.cluster.all(Kind::Node).iter().filter(|_| !faults.wrong_region) {
            let object = ObjectRef::of(Kind::Node, node);
            let taints = items(&node["spec"]["taints"]);
            if taints.iter().any(|taint| taint["key"] == UNINITIALIZED_TAINT) {
                let others: Vec<_> = taints.iter().filter(|taint| taint["key"] != UNINITIALIZED_TAINT).collect();
                self.initialise(&object, node);
                self.cluster.put(&object, &json!({"spec": {"taints": others}}));
            }
            if has_just_started && faults.ccm_reports_wrong_address {
                // The in-tree kubelet repairs it before any poll could see it.
                self.cluster
                    .put(&object, &json!({"status": {"addresses": [{"type": "InternalIP", "address": "10.9.9.9"}]}}));
                self.cluster.put(&object, &json!({"status": {"addresses": node["status"]["addresses"]}}));
            }
        }
        let flags = Flags::of(&leader.args);
        if has_just_started && !flags.takes_turns() && flags.ccm_controllers().contains(&Controller::Service) {
            for service in self.cluster.all(Kind::Service) {
                self.adopt(&ObjectRef::of(Kind::Service, &service), &service);
            }
            self.ensure_balancers(&identity);
        }
    }

    /// A leader stays one for as long as its process lives.
    fn run_controller_manager(&self) {
        let lease = Kind::Lease.in_system("kube-controller-manager");
        let candidates = CONTROL_PLANE.iter().filter_map(|node| {
            let process = self.process(node, "kube-controller-manager")?;
            Some((format!("{}_{}", self.hosts.host(node).machine.hostname, process.container_id?), process.args))
        });
        let (candidates, leader): (Vec<_>, _) = (candidates.collect(), self.leading_manager.borrow().clone());
        if let Some((identity, args)) =
            candidates.first().filter(|_| candidates.iter().all(|(identity, _)| leader != *identity))
        {
            let is_held =
                self.faults.borrow().leases_expire_slowly && self.object(&lease)["spec"]["holderIdentity"] == leader;
            if is_held && !self.after(15, leader.clone()) {
                return;
            }
            self.leading_manager.replace(identity.clone());
            self.elect(&lease, identity);
            if !Flags::of(args).takes_turns() && Flags::of(args).in_tree_controllers().contains(&Controller::Service) {
                self.ensure_balancers(identity);
            }
        }
    }

    /// The two leaders contend for the Lease of leader migration. The CCM wins whenever it can.
    fn run_turns(&self) {
        let leader = |program: &str, lock: &str| {
            let identity = text(&self.object(&Kind::Lease.in_system(lock))["spec"]["holderIdentity"]);
            let mut processes = CONTROL_PLANE.iter().filter_map(|node| {
                self.process(node, program).map(|process| (self.hosts.host(node).machine.hostname.clone(), process))
            });
            let (_, process) = processes
                .find(|(host, process)| identity == format!("{host}_{}", process.container_id.as_ref().unwrap()))?;
            let flags = Flags::of(&process.args);
            let controllers = if program == CCM { flags.ccm_controllers() } else { flags.in_tree_controllers() };
            flags.takes_turns().then_some((identity, controllers))
        };
        let (lease, manager) = (flags::turns::lease(), "kube-controller-manager");
        if flags::turns::access().iter().any(|object| self.cluster.peek(object).is_none()) {
            return;
        }
        let contenders: Vec<_> =
            [leader(CCM, flags::CCM_LOCK), leader(manager, manager)].into_iter().flatten().collect();
        let holder = text(&self.object(&lease)["spec"]["holderIdentity"]);
        let is_held = contenders.iter().any(|(identity, _)| *identity == holder);
        if is_held {
            self.cluster.put(&lease, &json!({"spec": {"renewTime": self.now().to_string()}}));
        } else if let Some((identity, controllers)) =
            contenders.first().filter(|_| holder.is_empty() || self.after(15, holder.clone()))
        {
            self.cluster.put(&lease, &json!({"spec": {"holderIdentity": identity}}));
            if controllers.contains(&Controller::Service) {
                for service in self.cluster.all(Kind::Service).iter().filter(|_| identity.contains(CCM)) {
                    self.adopt(&ObjectRef::of(Kind::Service, service), service);
                }
                self.ensure_balancers(identity);
            }
        }
    }

    fn ensure_balancers(&self, leader: &str) {
        for uid in self.cluster.all(Kind::Service).iter().map(|service| text(&service["metadata"]["uid"])) {
            let event = json!({"reason": "EnsuredLoadBalancer", "involvedObject": {"kind": "Service", "uid": uid}});
            self.cluster.put(&Kind::Event.within("default", &format!("{leader}-{uid}")), &event);
        }
    }
}
