//! A volume that proves the CSI driver, and goes again.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Pod, *};
use k8s_openapi::api::storage::v1::StorageClass;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use crate::model::{Change, Gate, Kind, Manifest, Node, ObjectRef, SCRATCH, Stage, ZONE_LABELS};
use crate::plan::planner::Planner;
use crate::provider::{self, CsiDriver, SCRATCH_CONTAINER};
use crate::release::VolumePlugin;
use crate::syntax::redact::MASK;
use crate::workload::{manifest, non_empty, pod};

/// Its class, its claim and its pod.
pub fn names(plugin: &VolumePlugin) -> [ObjectRef; 3] {
    let name = format!("{SCRATCH}{}", plugin.field.to_lowercase());
    [Kind::StorageClass.named(&name), Kind::PersistentVolumeClaim.in_system(&name), Kind::Pod.in_system(&name)]
}

/// Its class, its claim, the pod that writes, and the pod that reads.
fn native_names(driver: &CsiDriver) -> [ObjectRef; 4] {
    let name = format!("{SCRATCH}{}", driver.name.replace('.', "-"));
    let [writer, reader] = ["write", "read"].map(|work| Kind::Pod.in_system(&format!("{name}-{work}")));
    [Kind::StorageClass.named(&name), Kind::PersistentVolumeClaim.in_system(&name), writer, reader]
}

pub fn remove(plugins: &[&VolumePlugin]) -> Stage {
    delete(plugins.iter().flat_map(|plugin| names(plugin).into_iter().rev()).collect())
}

pub fn remove_native(driver: &CsiDriver) -> Stage {
    delete(native_names(driver).into_iter().rev().collect())
}

pub fn await_deletion(driver: &CsiDriver) -> Stage {
    let [class, ..] = native_names(driver);
    Stage::new([], [Gate::ScratchVolumeDeleted { class: class.name, driver: driver.name.into() }])
}

fn delete(objects: Vec<ObjectRef>) -> Stage {
    Stage::new(
        objects.iter().cloned().map(|object| Change::DeleteObject { object }),
        [Gate::ObjectsGone { objects: objects.clone() }],
    )
}

/// Those of one of the cluster's own classes, but for any zone.
fn parameters(planner: &Planner, plugin: &VolumePlugin) -> Option<BTreeMap<String, String>> {
    let model = planner.snapshot.storage_classes.items().iter().find(|class| class.plugin == plugin.name)?;
    let mut parameters = model.settings.clone();
    // Cinder's zones need not be those of the Nodes.
    let is_of_nodes = |zone: &str| planner.nodes.iter().any(|node| node.twin_label(ZONE_LABELS) == Some(zone));
    parameters.retain(|key, value| match key.to_lowercase().as_str() {
        "zone" | "zones" => false,
        "availability" => !is_of_nodes(value),
        _ => true,
    });
    // No volume of these types is as small as the scratch one.
    if parameters.values().any(|value| ["io1", "io2", "st1", "sc1"].contains(&value.as_str())) {
        parameters.retain(|key, _| !["type", "iops", "iopspergb"].contains(&key.to_lowercase().as_str()));
    }
    Some(parameters)
}

/// An in-tree volume, provisioned as one of the cluster's own classes would, but in this Node's zone.
pub fn mount_on(planner: &Planner, node: &Node, plugin: &VolumePlugin) -> Option<Stage> {
    let [class, claim, pod] = names(plugin);
    let mounted = Gate::VolumeMounted { pod: pod.clone(), node: node.name.clone(), driver: plugin.csi_driver.into() };
    let container = Container {
        name: "never-starts".into(),
        image: Some("ccmctl.invalid/none".into()),
        image_pull_policy: Some("Never".into()),
        ..Default::default()
    };
    let spec = scratch_pod(&claim.name, &node.name, container);
    let volume = class_and_claim(class, claim, plugin.name, parameters(planner, plugin)?, &node.name);
    Some(put(volume.into_iter().chain([manifest(pod, Pod { spec: Some(spec), ..Default::default() })]), mounted))
}

/// A volume of the driver itself, which works with CSI migration off. Another pod reads it, from a fresh mount.
pub fn write_and_read(planner: &Planner, node: &Node, driver: &CsiDriver) -> Vec<Stage> {
    let ([class, claim, writer, reader], spec) = (native_names(driver), planner.spec);
    let mut parameters = parameters(planner, driver.plugin).unwrap_or_default();
    parameters.retain(|_, value| !value.contains(MASK));
    let run = |pod: &ObjectRef, script: &str| {
        let container = Container {
            name: SCRATCH_CONTAINER.into(),
            image: Some(provider::scratch_image(spec)),
            command: Some(["sh", "-ec", script].map(String::from).into()),
            termination_message_policy: Some("FallbackToLogsOnError".into()),
            ..Default::default()
        };
        let spec = PodSpec {
            restart_policy: Some("Never".into()),
            image_pull_secrets: pod::pull_secrets(&spec.pull_secrets),
            ..scratch_pod(&claim.name, &node.name, container)
        };
        let gate = Gate::ScratchPodSucceeded { pod: pod.clone(), claim: claim.clone(), driver: driver.name.into() };
        (manifest(pod.clone(), Pod { spec: Some(spec), ..Default::default() }), gate)
    };
    let (write, written) = run(&writer, "echo written >/scratch/proof");
    let (read, was_read) = run(&reader, "read -r text </scratch/proof; test \"$text\" = written");
    let native = driver.native_parameters(&parameters, None).parameters;
    let volume = class_and_claim(class, claim.clone(), driver.name, native, &node.name);
    vec![put(volume.into_iter().chain([write]), written), delete(vec![writer]), put([read], was_read)]
}

fn put(manifests: impl IntoIterator<Item = Manifest>, gate: Gate) -> Stage {
    Stage::new(manifests.into_iter().map(|manifest| Change::PutObject { manifest, before: None }), [gate])
}

fn class_and_claim(
    class: ObjectRef,
    claim: ObjectRef,
    provisioner: &str,
    parameters: BTreeMap<String, String>,
    node: &str,
) -> [Manifest; 2] {
    let content = StorageClass {
        provisioner: provisioner.into(),
        parameters: non_empty(parameters),
        volume_binding_mode: Some("WaitForFirstConsumer".into()),
        ..Default::default()
    };
    let claim = manifest(claim, scratch_claim(&class.name, node));
    [manifest(class, content), claim]
}

fn scratch_claim(class: &str, node: &str) -> PersistentVolumeClaim {
    let requests = Some([("storage".into(), Quantity("1Gi".into()))].into());
    let spec = PersistentVolumeClaimSpec {
        storage_class_name: Some(class.into()),
        access_modes: Some(vec!["ReadWriteOnce".into()]),
        resources: Some(VolumeResourceRequirements { requests, limits: None }),
        ..Default::default()
    };
    let annotations = Some([("volume.kubernetes.io/selected-node".into(), node.into())].into());
    PersistentVolumeClaim { metadata: ObjectMeta { annotations, ..Default::default() }, spec: Some(spec), status: None }
}

fn scratch_pod(claim: &str, node: &str, container: Container) -> PodSpec {
    let mount = VolumeMount { name: "scratch".into(), mount_path: "/scratch".into(), ..Default::default() };
    let claim = Some(PersistentVolumeClaimVolumeSource { claim_name: claim.into(), read_only: None });
    PodSpec {
        node_name: Some(node.into()),
        host_network: Some(true),
        automount_service_account_token: Some(false),
        termination_grace_period_seconds: Some(1),
        tolerations: Some(vec![pod::toleration(None)]),
        containers: vec![Container { volume_mounts: Some(vec![mount]), ..container }],
        volumes: Some(vec![Volume { name: "scratch".into(), persistent_volume_claim: claim, ..Default::default() }]),
        ..Default::default()
    }
}
