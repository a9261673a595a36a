//! What the DaemonSet controller and the CCM do, as seen in the lab. A chart's CCM may run beside ccmctl's.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::World;
use super::behaviour::{CCM, running};
use super::fixture::{CONTROL_PLANE, SECRET};
use super::upgrade::{UNPULLABLE, WRONG};
use crate::cluster::objects::{items, text};
use crate::flags::{self, Flags, template};
use crate::model::{Controller, Kind, NEXT_SECRET, ObjectRef, UNINITIALIZED_TAINT};
use crate::provider::CONTAINER;
use crate::provider::chart::chart_workload;

/// The name of the chart's process.
pub const CHART_CCM: &str = "chart-aws-cloud-controller-manager";

impl World {
    pub(super) fn run_ccm_pods(&self, node: &str) {
        self.run_ccm_pod(&self.workload(), CCM, node);
        self.run_ccm_pod(&chart_workload(), CHART_CCM, node);
    }

    pub(super) fn has_wrong_config(&self, template: &Value) -> bool {
        template::secrets(template).iter().any(|name| {
            let secret = self.object(&Kind::Secret.in_system(name));
            let mut values = secret["data"].as_object().into_iter().flatten();
            values.any(|(_, value)| {
                String::from_utf8_lossy(&BASE64_STANDARD.decode(text(value)).unwrap()).contains(WRONG)
            })
        })
    }

    /// A container can restart at any instant, and then reads its Secret again.
    fn assert_may_restart(&self, template: &Value, args: &[String]) {
        let is_gone =
            |name: &String| name.ends_with(NEXT_SECRET) && self.cluster.peek(&Kind::Secret.in_system(name)).is_none();
        assert!(!template::secrets(template).iter().any(is_gone), "the CCM's Secret is gone");
        let deletes_nodes = Flags::of(args).ccm_controllers().contains(&Controller::CloudNodeLifecycle);
        assert!(!deletes_nodes || !self.has_wrong_config(template), "a CCM with a wrong config may delete Nodes");
    }

    /// A pod object goes at once, and its process some seconds later.
    fn run_ccm_pod(&self, workload: &ObjectRef, program: &str, node: &str) {
        let pod_on = |node: &str| Kind::Pod.in_system(&format!("{program}-{node}"));
        let (pod, daemon_set) = (pod_on(node), self.cluster.peek(workload));
        let template = daemon_set.as_ref().map(|found| &found["spec"]["template"]);
        let template = template
            .filter(|template| template["spec"]["nodeSelector"]["ccmctl/ejected"].is_null())
            .unwrap_or(&Value::Null);
        let args = flags::pod::args(&template["spec"], CONTAINER).ok();
        if let Some(found) = &daemon_set {
            args.iter().for_each(|args| self.assert_may_restart(template, args));
            let ready = CONTROL_PLANE.iter().filter(|node| self.process(node, program).is_some()).count();
            let updated = CONTROL_PLANE.iter().filter(|node| self.object(&pod_on(node))["source"] == *template).count();
            let status = json!({"observedGeneration": found["metadata"]["generation"], "desiredNumberScheduled": CONTROL_PLANE.len(),
                "updatedNumberScheduled": updated, "numberReady": ready});
            self.cluster.put(workload, &json!({"status": status}));
        }
        if self.object(&pod)["source"] == *template && (!template.is_null() || self.process(node, program).is_none()) {
            return;
        }
        self.cluster.remove(&pod);
        if !self.after(3, pod.to_string()) {
            return;
        }
        let has_service = |args: &[String]| Flags::of(args).ccm_controllers().contains(&Controller::Service);
        if args.as_deref().is_some_and(has_service) {
            let mut faults = self.faults.borrow_mut();
            faults.image_cannot_be_pulled |= faults.image_is_lost_at_the_handover;
        }
        let faults = self.faults.borrow().clone();
        let args = args.filter(|_| !faults.image_cannot_be_pulled && !template.to_string().contains(UNPULLABLE));
        let lingers =
            faults.ccm_processes_linger && self.process(node, program).is_some_and(|old| has_service(&old.args));
        let id = if lingers { Some("another".into()) } else { self.start(node, program, args) };
        let is_lost = self.has_wrong_config(template) || (program == CHART_CCM && faults.chart_finds_no_machine);
        self.misconfigured.borrow_mut().extend(id.clone().filter(|_| is_lost));
        if !template.is_null() {
            let waiting = json!({"containerStatuses": [{"name": CONTAINER, "state": {"waiting": {"reason": "ImagePullBackOff"}}}]});
            let mut content = template.clone();
            content["metadata"]["ownerReferences"] =
                json!([{"kind": "DaemonSet", "name": workload.name, "controller": true}]);
            content["spec"]["nodeName"] = node.into();
            content["status"] = id.map_or(waiting, |id| running(CONTAINER, &id));
            content["source"] = template.clone();
            self.cluster.put(&pod, &content);
            let log =
                format!("/api/v1/namespaces/kube-system/pods/{}/log?container={CONTAINER}&tailLines=300", pod.name);
            self.cluster
                .paths
                .borrow_mut()
                .insert(log, format!("E1225 10:00:00.0 1 a.go:1] instance not found, signed with {SECRET}\n"));
        }
    }

    /// A leader stays one for as long as its process lives.
    pub(super) fn run_ccm(&self) {
        let (lease, faults) = (Kind::Lease.in_system(flags::CCM_LOCK), self.faults.borrow().clone());
        let holder = text(&self.object(&lease)["spec"]["holderIdentity"]);
        let containers =
            [CCM, CHART_CCM].into_iter().filter_map(|program| self.process(CONTROL_PLANE[0], program)?.container_id);
        let Some(leader) = containers.min_by_key(|id| holder != format!("ip-1_{id}")) else { return };
        let identity = format!("ip-1_{leader}");
        let has_just_started = holder != identity;
        self.cluster.put(&lease, &json!({"spec": {"holderIdentity": identity, "renewTime": self.now().to_string()}}));
        if has_just_started {
            self.cluster.put(&lease, &json!({"spec": {"acquireTime": self.clock()}}));
        }
        if faults.wrong_region || self.misconfigured.borrow().contains(&leader) {
            return;
        }
        for node in self.cluster.all(Kind::Node) {
            let object = ObjectRef::of(Kind::Node, &node);
            let taints = items(&node["spec"]["taints"]);
            if taints.iter().any(|taint| taint["key"] == UNINITIALIZED_TAINT) {
                let others: Vec<_> = taints.iter().filter(|taint| taint["key"] != UNINITIALIZED_TAINT).collect();
                self.initialise(&object, &node);
                self.cluster.put(&object, &json!({"spec": {"taints": others}}));
            }
            if has_just_started && faults.ccm_reports_wrong_address {
                // The in-tree kubelet repairs it before any poll could see it.
                self.cluster
                    .put(&object, &json!({"status": {"addresses": [{"type": "InternalIP", "address": "10.9.9.9"}]}}));
                self.cluster.put(&object, &json!({"status": {"addresses": node["status"]["addresses"]}}));
            }
        }
    }
}
