//! A StatefulSet's pod with an in-tree volume, on a release that has CSI migration off.

use std::rc::Rc;

use serde_json::{Value, json};

use super::World;
use super::fixture::{CONTROL_PLANE, WORKERS};
use crate::cluster::objects::{items, text};
use crate::flags::{Flags, VOLUME_PLUGIN};
use crate::model::{Kind, ObjectRef};
use crate::release::VolumePlugin;

pub const DISK: &str = "[store] kubevols/data.vmdk";

pub fn database() -> ObjectRef {
    Kind::Pod.within("default", "db-0")
}

impl World {
    pub(super) fn plugin(&self) -> &'static VolumePlugin {
        VolumePlugin::of_cloud(self.cloud().cloud).unwrap()
    }

    pub async fn with_volume() -> Rc<Self> {
        Self::with_volume_on("aws").await
    }

    pub async fn with_volume_on(cloud: &'static str) -> Rc<Self> {
        let world = Self::on(cloud).await;
        let VolumePlugin { name: plugin, field, .. } = *world.plugin();
        world.cluster.paths.borrow_mut().insert("/version".into(), json!({"gitVersion": "v1.22.4"}).to_string());
        let volume = json!({
            "spec": {field: {"volumePath": DISK}, "claimRef": {"namespace": "default", "name": "data"}},
            "status": {"phase": "Bound"},
        });
        world.cluster.put(&Kind::PersistentVolume.named("data"), &volume);
        world
            .cluster
            .put(&Kind::StorageClass.named("gp2"), &json!({"provisioner": plugin, "parameters": {"type": "gp2"}}));
        for pod in world.cluster.all(Kind::Pod).iter().filter(|pod| pod["metadata"]["namespace"] == "default") {
            let owner =
                json!({"metadata": {"ownerReferences": [{"kind": "DaemonSet", "name": "web", "controller": true}]}});
            world.cluster.put(&ObjectRef::of(Kind::Pod, pod), &owner);
        }
        world.install_driver(true);
        world.idle(10).await;
        world
    }

    pub fn install_driver(&self, is_there: bool) {
        self.has_foreign_driver.set(is_there);
        for node in CONTROL_PLANE.into_iter().chain(WORKERS) {
            self.cluster.put(
                &Kind::CSINode.named(node),
                &json!({"spec": {"drivers": is_there.then(|| [json!({"name": self.plugin().csi_driver})])}}),
            );
        }
    }

    pub(super) fn has_volume(&self) -> bool {
        self.cluster.peek(&Kind::PersistentVolume.named("data")).is_some()
    }

    /// Also checks, at every instant, that each volume is served, and by the implementation that attached it.
    pub(super) fn run_volumes(&self) {
        if !self.has_volume() {
            return;
        }
        let VolumePlugin { name: plugin, csi_driver: driver, gate, .. } = *self.plugin();
        // No world on another cloud is upgraded with its volume.
        let is_default = self.cloud().cloud == "openstack" || (self.cloud().cloud == "aws" && self.minor() >= 23);
        let uses_csi = |args: &[String]| Flags::of(args).feature_gates().get(gate).copied().unwrap_or(is_default);
        let managers: Vec<_> =
            CONTROL_PLANE.iter().filter_map(|node| self.process(node, "kube-controller-manager")).collect();
        let has_provider = |args: &[String]| Flags::of(args).is_in_tree() || Flags::of(args).has(VOLUME_PLUGIN);
        self.schedule_database();
        self.run_csi_driver();
        for name in WORKERS.into_iter().chain(CONTROL_PLANE) {
            let Some(kubelet) = self.process(name, "kubelet") else { continue };
            let (node, on_csi) = (Kind::Node.named(name), uses_csi(&kubelet.args));
            let annotations = json!({"storage.alpha.kubernetes.io/migrated-plugins": on_csi.then_some(plugin)});
            self.cluster.put(&Kind::CSINode.named(name), &json!({"metadata": {"annotations": annotations}}));
            let is_served = |args: &[String]| {
                if on_csi { uses_csi(args) } else { has_provider(args) && has_provider(&kubelet.args) }
            };
            assert!(managers.iter().all(|manager| is_served(&manager.args)), "nothing could attach a volume to {name}");

            // Where the default is on and no driver has ever run, the volume is out of reach already.
            let has_had_driver =
                self.object(&Kind::PersistentVolume.named("data"))["metadata"]["finalizers"].is_array();
            if on_csi && (!is_default || has_had_driver) {
                self.use_driver_on(name);
            }

            let has_claim = |pod: &Value| {
                pod["spec"]["nodeName"] == name && pod["spec"]["volumes"][0]["persistentVolumeClaim"].is_object()
            };
            let pods: Vec<_> = self.cluster.all(Kind::Pod).into_iter().filter(|pod| has_claim(pod)).collect();
            let prefix = if on_csi { format!("kubernetes.io/csi/{driver}^") } else { format!("{plugin}/") };
            let volume = |pod: &Rc<Value>| match text(&pod["metadata"]["name"]) {
                name if pod["spec"]["restartPolicy"] == "Never" => format!("kubernetes.io/csi/{driver}^{name}"),
                name => format!("{prefix}{name}"),
            };
            let wanted: Vec<_> = pods.iter().map(volume).collect();
            let attached: Vec<_> = items(&self.object(&node)["status"]["volumesInUse"]).iter().map(text).collect();
            assert!(
                attached.iter().all(|volume| volume.starts_with(&prefix) || volume.contains("scratch")),
                "{name} changed sides under {attached:?}"
            );
            if attached != wanted && self.after(4, format!("volumes of {name}")) {
                self.cluster.put(&node, &json!({"status": {"volumesInUse": wanted}}));
            }
            for pod in pods.iter().filter(|_| attached == wanted && !self.faults.borrow().driver_cannot_attach) {
                let status = json!({"containerStatuses": [{"name": "a", "state": {"waiting": {"reason": "ErrImageNeverPull"}}}]});
                self.cluster.put(&ObjectRef::of(Kind::Pod, pod), &json!({"status": status}));
            }
        }
    }

    /// With no Node to go to, the pod stays Pending.
    fn schedule_database(&self) {
        let is_open = |node: &&str| {
            let node = self.cluster.peek(&Kind::Node.named(node));
            node.is_some_and(|node| node["spec"]["unschedulable"] != true)
        };
        if self.object(&database())["spec"]["nodeName"].is_null() {
            let node = WORKERS.into_iter().find(is_open).filter(|_| !self.faults.borrow().nothing_is_scheduled);
            let ready = json!([{"type": "Ready", "status": if node.is_some() { "True" } else { "False" }}]);
            let pod = json!({
            "metadata": {"labels": {"app": "db"}, "ownerReferences": [{"kind": "StatefulSet", "name": "db", "uid": "db", "controller": true}]},
            "spec": {"nodeName": node, "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]},
            "status": {"phase": if node.is_some() { "Running" } else { "Pending" }, "conditions": ready},
            });
            self.cluster.put(&database(), &pod);
        }
    }
}
