//! The service controller, as `k8s.io/cloud-provider` has it, and the events by which alone it can be watched.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::World;
use super::behaviour::CCM;
use crate::cluster::objects::text;
use crate::model::{Controller, Kind, ObjectRef};

const EVENT_LIFETIME: u64 = 3600;

#[derive(Default)]
pub struct ServiceController {
    owner: Option<String>,
    services: BTreeMap<ObjectRef, Tracked>,
    busy_until: u64,
}

#[derive(Default)]
struct Tracked {
    /// A change of them has the Service synced again.
    annotations: Value,
    due: Option<u64>,
    failures: u32,
}

impl World {
    pub(super) fn run_service_controller(&self) {
        let (owner, mut state) = (self.owner(Controller::Service), self.service_controller.borrow_mut());
        if state.owner != owner {
            *state = ServiceController { owner: owner.clone(), ..ServiceController::default() };
        }
        let (Some(owner), now) = (owner, self.now()) else { return };
        let ServiceController { services, busy_until, .. } = &mut *state;
        for service in self.cluster.all(Kind::Service) {
            let (object, annotations) = (ObjectRef::of(Kind::Service, &service), &service["metadata"]["annotations"]);
            let tracked = services.entry(object.clone()).or_insert(Tracked { due: Some(now), ..Tracked::default() });
            if tracked.annotations != *annotations {
                (tracked.annotations, tracked.due) = (annotations.clone(), Some(now));
            }
            if now >= *busy_until && tracked.due.is_some_and(|due| due <= now) {
                *busy_until = now + self.faults.borrow().seconds_for_each_balancer;
                let is_synced = self.sync_balancer(object, &service, owner.contains(CCM));
                tracked.failures = if is_synced { 0 } else { tracked.failures + 1 };
                tracked.due = (!is_synced).then(|| now + (5 << (tracked.failures - 1).min(6)).min(300));
            }
        }
    }

    fn sync_balancer(&self, object: ObjectRef, service: &Value, is_ccm: bool) -> bool {
        let faults = self.faults.borrow().clone();
        self.record_event(service, "EnsuringLoadBalancer", false, "");
        if (if is_ccm { faults.ccm_cannot_sync } else { faults.in_tree_cannot_sync }) == Some(&object.name) {
            if !faults.service_warnings_are_dropped {
                self.record_event(service, "SyncLoadBalancerFailed", true, "AccessDenied");
            }
            return false;
        }
        self.record_event(service, "EnsuredLoadBalancer", false, "");
        // The status is patched only after that event.
        self.later(2, move |world| {
            let Some(service) = world.cluster.peek(&object) else { return };
            if is_ccm {
                world.adopt(&object, &service);
            }
            let is_moved = is_ccm && faults.ccm_replaces_balancers;
            if world.cloud().cloud == "aws" && !is_moved {
                let address = if object.name == "web" { "old.elb".into() } else { format!("{}.elb", object.name) };
                world.cluster.put(&object, &json!({"status": {"loadBalancer": {"ingress": [{"hostname": address}]}}}));
            }
        });
        true
    }

    /// An informer sees every change, also one that is taken back within the second.
    pub(super) fn notice_annotation(&self, service: &ObjectRef) {
        self.service_controller
            .borrow_mut()
            .services
            .entry(service.clone())
            .and_modify(|one| one.due = Some(self.now()));
    }

    /// Whether the controller's last attempt at each balancer succeeded.
    pub fn balancers_sync(&self) -> bool {
        self.service_controller.borrow().services.values().all(|tracked| tracked.failures == 0)
    }

    /// A repeat counts up in the same object, which lasts an hour from then.
    pub fn record_event(&self, about: &Value, reason: &str, is_warning: bool, message: &str) {
        let metadata = &about["metadata"];
        let object = Kind::Event.within("default", &format!("{}-{reason}", text(&metadata["uid"])));
        let count = self.object(&object)["count"].as_u64().unwrap_or_default() + 1;
        let container = (reason == "Killing").then_some("spec.containers{web}");
        let involved =
            json!({"kind": about["kind"], "uid": metadata["uid"], "name": metadata["name"], "fieldPath": container});
        let kind = if is_warning { "Warning" } else { "Normal" };
        let event = json!({"reason": reason, "type": kind, "message": message, "count": count, "lastTimestamp": self.clock(), "involvedObject": involved});
        self.cluster.put(&object, &event);
        self.later(EVENT_LIFETIME, move |world| {
            if world.object(&object)["count"] == count {
                world.cluster.remove(&object);
            }
        });
    }

    pub fn add_balancer(&self, name: &str) {
        let ingress = json!([{"hostname": format!("{name}.elb")}]);
        let service = json!({"spec": {"type": "LoadBalancer"}, "status": {"loadBalancer": {"ingress": ingress}}});
        self.cluster.put(&Kind::Service.within("default", name), &service);
    }

    pub fn address_of_web(&self) -> String {
        text(&self.object(&Kind::Service.within("default", "web"))["status"]["loadBalancer"]["ingress"][0]["hostname"])
    }
}
