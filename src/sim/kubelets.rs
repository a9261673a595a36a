//! Kubelets and their pods. A kubelet that restarts admits each pod again, and containers take time to stop.

use serde_json::{Value, json};

use super::World;
use super::clouds::with_condition;
use crate::cluster::objects::text;
use crate::flags::{self, Flags};
use crate::model::{Component, Fact, HOSTNAME_LABEL, Kind, Mode, ObjectRef};

/// Within a pod's usual grace period of 30 s.
const STOPPING: u64 = 20;

/// Each Node has one pod.
pub fn pod_on(node: &str) -> ObjectRef {
    Kind::Pod.within("default", &format!("web-{}", node[3..].split('.').next().unwrap()))
}

pub fn pod_status(container: &str, restarts: u64) -> Value {
    let status = json!({"name": "web", "ready": true, "restartCount": restarts, "containerID": format!("sim://{container}"), "state": {"running": {}}});
    json!({"phase": "Running", "containerStatuses": [status]})
}

impl World {
    pub fn kubelet_args_on_disk(&self, name: &str) -> Vec<String> {
        let host = self.hosts.host(name);
        let files = host.files.iter().map(|(path, text)| (path.clone(), Fact::known(text.clone(), ""))).collect();
        flags::service::args_on_disk(Component::Kubelet, &host.machine.kubelet_unit, &files).unwrap()
    }

    pub(super) fn run_kubelet(&self, name: &str) {
        let is_large = self.distance.get().is_some();
        let is_restarting = is_large && !self.hosts.host(name).restarts_requested.is_empty();
        if is_restarting && !self.after(3, name.into()) {
            self.start(name, "kubelet", None);
        } else if self.hosts.host(name).restarts_requested.remove(&Component::Kubelet) {
            self.start_kubelet(name);
            if is_large {
                self.send_heartbeat(name);
            }
        } else if !is_large && self.now().is_multiple_of(5) && self.process(name, "kubelet").is_some() {
            self.send_heartbeat(name);
        }
    }

    fn start_kubelet(&self, name: &str) {
        let (args, hostname) = (self.kubelet_args_on_disk(name), self.hosts.host(name).machine.hostname.clone());
        let flags = Flags::of(&args);
        let own_name = flags.external_node_name(Some(&hostname)).unwrap();
        assert!(flags.mode() != Mode::External || own_name == name, "the kubelet of {name} restarted as {own_name}");
        self.cluster.put(&Kind::Node.named(name), &json!({"metadata": {"labels": {HOSTNAME_LABEL: own_name}}}));
        let pod = self.admit(name, flags.mode() == Mode::External);
        let answers = [
            ("debug/pprof/cmdline", format!("kubelet\0{}", args.join("\0"))),
            ("configz", "{}".into()),
            ("pods", json!({"items": [pod]}).to_string()),
        ];
        self.cluster
            .paths
            .borrow_mut()
            .extend(answers.map(|(path, answer)| (format!("/api/v1/nodes/{name}/proxy/{path}"), answer)));
        self.start(name, "kubelet", Some(args));
    }

    /// Returns the pod as the kubelet has it. The API server hears of a rejection later.
    fn admit(&self, name: &str, is_external: bool) -> Value {
        let (object, faults) = (pod_on(name), self.faults.borrow().clone());
        let (mut pod, node) = (Value::clone(&self.object(&object)), self.object(&Kind::Node.named(name)));
        let mut selector = pod["spec"]["nodeSelector"].as_object().into_iter().flatten();
        let rejection = match () {
            () if selector.any(|(key, value)| node["metadata"]["labels"][key] != *value) => Some("NodeAffinity"),
            () => (is_external && faults.kubelet_rejects_pod == Some(name)).then_some("UnexpectedAdmissionError"),
        };
        let is_ccmctls_doing = self.restarted_by_ccmctl.borrow_mut().remove(name);
        if pod["status"]["phase"] != "Running" || !(rejection.is_some() || (is_external && faults.kubelet_kills_pods)) {
            return pod;
        }
        self.pods_lost.set(self.pods_lost.get() + usize::from(is_ccmctls_doing));
        let (name, uid) = (name.to_string(), text(&pod["metadata"]["uid"]));
        if !faults.pod_events_are_dropped {
            self.record_event(&pod, rejection.unwrap_or("Killing"), rejection.is_some(), "Stopping container web");
        }
        if let Some(reason) = rejection {
            let status = json!({"status": {"phase": "Failed", "reason": reason}});
            json_patch::merge(&mut pod, &status);
            self.later(if faults.failed_pods_are_deleted { 1 } else { 8 }, move |world| {
                match faults.failed_pods_are_deleted {
                    true => world.cluster.remove(&object),
                    false => world.cluster.put(&object, &status),
                }
            });
            self.later(STOPPING, move |world| _ = world.hosts.host(&name).containers.remove(&uid));
        } else {
            self.later(STOPPING, move |world| {
                let container = format!("web-{}", world.now());
                world.cluster.put(&object, &json!({"status": pod_status(&container, 1)}));
                world.hosts.host(&name).containers.insert(uid, [format!("sandbox-{}", world.now()), container].into());
            });
        }
        pod
    }

    /// A Node whose kubelet is gone goes on showing Ready. A Lease is collected with the Node that owns it, and
    /// the kubelet creates none that it cannot give an owner.
    fn send_heartbeat(&self, name: &str) {
        let (clock, object) = (self.clock(), Kind::Node.named(name));
        let lease = Kind::Lease.within("kube-node-lease", name);
        let Some(node) = self.cluster.peek(&object) else { return self.cluster.remove(&lease) };
        self.cluster.put(&lease, &json!({"spec": {"renewTime": clock}}));
        let ready = with_condition(&node, json!({"type": "Ready", "status": "True", "lastHeartbeatTime": clock}));
        self.cluster.put(&object, &json!({"status": {"conditions": ready}}));
    }

    /// The pod was placed by a label that its Node has since lost, or has back.
    pub fn set_selected_label(&self, node: &str, is_there: bool) {
        if self.cluster.peek(&pod_on(node)).is_some() {
            self.cluster.put(&pod_on(node), &json!({"spec": {"nodeSelector": {"pool": "blue"}}}));
            self.cluster
                .put(&Kind::Node.named(node), &json!({"metadata": {"labels": {"pool": is_there.then_some("blue")}}}));
        }
    }
}
