//! A CSI driver's pods and its sidecars. What a sidecar may leave behind, it leaves.

use serde_json::{Value, json};

use super::World;
use super::fixture::{CONTROL_PLANE, SECRET, WORKERS};
use crate::cluster::objects::{items, text};
use crate::model::{Kind, ObjectRef};
use crate::provider::{self, CsiDriver};

pub const DRIVER_ERROR: &str = "rpc error: code = Internal desc = UnauthorizedOperation";

impl World {
    pub fn driver(&self) -> &'static CsiDriver {
        provider::csi_driver(self.plugin().csi_driver).unwrap()
    }

    fn driver_pod(&self, workload: &ObjectRef, node: &str) -> ObjectRef {
        Kind::Pod.in_system(&format!("{}-{node}", workload.name))
    }

    pub(super) fn run_csi_driver(&self) {
        let driver = self.driver();
        let (controller, daemon_set) = (driver.controller(), Kind::DaemonSet.in_system(driver.node.name));
        let ready = CONTROL_PLANE.into_iter().filter(|node| self.run_driver_pod(&controller, node)).count();
        if let Some(found) = self.cluster.peek(&controller) {
            let (wanted, generation) = (&found["spec"]["replicas"], &found["metadata"]["generation"]);
            let is_updated =
                |node: &&str| self.object(&self.driver_pod(&controller, node))["source"] == found["spec"]["template"];
            let updated = CONTROL_PLANE.into_iter().filter(is_updated).count();
            let status = json!({"observedGeneration": generation, "replicas": wanted, "updatedReplicas": updated, "readyReplicas": ready});
            self.cluster.put(&controller, &json!({"status": status}));
        }
        self.report_rollout(&daemon_set);
        for node in CONTROL_PLANE.into_iter().chain(WORKERS) {
            if self.run_driver_pod(&daemon_set, node) && self.faults.borrow().driver_does_not_register != Some(node) {
                let ids = json!({"csi.volume.kubernetes.io/nodeid": json!({driver.name: node}).to_string()});
                let labels = json!({driver.plugin.topology_keys[0]: "zone"});
                self.cluster.put(&Kind::Node.named(node), &json!({"metadata": {"labels": labels, "annotations": ids}}));
                self.cluster.put(&Kind::CSINode.named(node), &json!({"spec": {"drivers": [{"name": driver.name}]}}));
            }
        }
        if ready > 0 || self.has_foreign_driver.get() {
            self.provision();
        }
    }

    fn report_rollout(&self, daemon_set: &ObjectRef) {
        let Some(found) = self.cluster.peek(daemon_set) else { return };
        let nodes = CONTROL_PLANE.into_iter().chain(WORKERS);
        let updated = nodes
            .clone()
            .filter(|node| self.object(&self.driver_pod(daemon_set, node))["source"] == found["spec"]["template"]);
        let status = json!({"observedGeneration": found["metadata"]["generation"], "desiredNumberScheduled": nodes.count(),
            "updatedNumberScheduled": updated.count()});
        self.cluster.put(daemon_set, &json!({"status": status}));
    }

    /// Its pods come and go as a driver's do.
    pub(super) fn run_node_manager(&self) {
        if self.cloud().cloud == "azure" {
            let daemon_set = Kind::DaemonSet.in_system("azure-cloud-node-manager");
            self.report_rollout(&daemon_set);
            CONTROL_PLANE.into_iter().chain(WORKERS).for_each(|node| _ = self.run_driver_pod(&daemon_set, node));
        }
    }

    /// Whether the pod runs. It outlasts its workload by some seconds.
    fn run_driver_pod(&self, workload: &ObjectRef, node: &str) -> bool {
        let (pod, live) = (self.driver_pod(workload, node), self.object(workload));
        let template = &live["spec"]["template"];
        if self.object(&pod)["source"] != *template && self.after(3, pod.to_string()) {
            self.cluster.remove(&pod);
            if !template.is_null() {
                self.cluster.put(&pod, &self.started(workload, template, node));
            }
        }
        self.object(&pod)["status"]["phase"] == "Running"
    }

    fn started(&self, workload: &ObjectRef, template: &Value, node: &str) -> Value {
        let has_secret = |volume: &Value| {
            volume["secret"]["secretName"]
                .as_str()
                .is_none_or(|name| self.cluster.peek(&Kind::Secret.in_system(name)).is_some())
        };
        let runs = !self.faults.borrow().driver_cannot_be_pulled
            && !template.to_string().contains(super::upgrade::UNPULLABLE)
            && items(&template["spec"]["volumes"]).iter().all(has_secret);
        let state = if runs { json!({"running": {}}) } else { json!({"waiting": {"reason": "ImagePullBackOff"}}) };
        let id = runs.then_some("sim://driver");
        let status =
            |container: &Value| json!({"name": container["name"], "ready": runs, "containerID": id, "state": state});
        let statuses: Vec<_> = items(&template["spec"]["containers"]).iter().map(status).collect();
        let kind = if workload.kind == Kind::DaemonSet { "DaemonSet" } else { "ReplicaSet" };
        let mut pod = template.clone();
        pod["metadata"]["ownerReferences"] = json!([{"kind": kind, "name": workload.name, "controller": true}]);
        pod["spec"]["nodeName"] = node.into();
        pod["status"] = json!({
            "phase": if runs { "Running" } else { "Pending" },
            "conditions": [{"type": "Ready", "status": if runs { "True" } else { "False" }}],
            "containerStatuses": statuses,
        });
        pod["source"] = template.clone();
        pod
    }

    /// Only for the driver's own classes.
    fn provision(&self) {
        let (name, is_refused) = (self.driver().name, self.faults.borrow().driver_cannot_reach_cloud);
        let claims = self.cluster.all(Kind::PersistentVolumeClaim);
        let is_own = |class: &Value| self.object(&Kind::StorageClass.named(&text(class)))["provisioner"] == name;
        for claim in claims.iter().filter(|claim| is_own(&claim["spec"]["storageClassName"])) {
            let (object, uid) = (ObjectRef::of(Kind::PersistentVolumeClaim, claim), &claim["metadata"]["uid"]);
            if is_refused {
                let message = format!("{DRIVER_ERROR}, token={SECRET}");
                let event = json!({"type": "Warning", "involvedObject": {"uid": uid}, "message": message});
                self.cluster.put(&Kind::Event.in_system(&text(uid)), &event);
            } else if claim["status"]["phase"] != "Bound" && self.after(2, object.to_string()) {
                let spec = json!({"csi": {"driver": name}, "storageClassName": claim["spec"]["storageClassName"], "claimRef": {"uid": uid}});
                self.cluster.put(
                    &Kind::PersistentVolume.named(&text(uid)),
                    &json!({"spec": spec, "status": {"phase": "Bound"}}),
                );
                self.cluster.put(&object, &json!({"status": {"phase": "Bound"}}));
            }
        }
        for pod in self.cluster.all(Kind::Pod).iter().filter(|pod| pod["spec"]["restartPolicy"] == "Never") {
            let claim = text(&pod["spec"]["volumes"][0]["persistentVolumeClaim"]["claimName"]);
            let is_bound = self.object(&Kind::PersistentVolumeClaim.in_system(&claim))["status"]["phase"] == "Bound";
            let object = ObjectRef::of(Kind::Pod, pod);
            if is_bound && pod["status"]["phase"].is_null() && self.after(3, object.to_string()) {
                let has_lost_data = self.faults.borrow().driver_loses_data && object.name.ends_with("-read");
                self.cluster
                    .put(&object, &json!({"status": {"phase": if has_lost_data { "Failed" } else { "Succeeded" }}}));
            }
        }
        for volume in self
            .cluster
            .all(Kind::PersistentVolume)
            .iter()
            .filter(|volume| volume["spec"]["claimRef"]["uid"].is_string())
        {
            let object = ObjectRef::of(Kind::PersistentVolume, volume);
            if claims.iter().all(|claim| claim["metadata"]["uid"] != volume["spec"]["claimRef"]["uid"]) {
                self.cluster.put(&object, &json!({"status": {"phase": "Released"}}));
                if self.after(5, object.to_string()) {
                    self.cluster.remove(&object);
                }
            }
        }
    }

    /// For a kubelet that has CSI migration on.
    pub(super) fn use_driver_on(&self, node: &str) {
        let driver = self.driver();
        if !self.has_foreign_driver.get() {
            for workload in [driver.controller(), Kind::DaemonSet.in_system(driver.node.name)] {
                assert!(self.cluster.peek(&workload).is_some(), "{node} needs the driver, and {workload} is gone");
            }
            let finalizer = format!("external-attacher/{}", driver.name.replace('.', "-"));
            self.cluster.put(&Kind::PersistentVolume.named("data"), &json!({"metadata": {"finalizers": [finalizer]}}));
        }
    }
}
