//! A volume that proves the CSI driver, and goes again.

use k8s_openapi::api::core::v1::{Pod, *};
use k8s_openapi::api::storage::v1::StorageClass;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use crate::model::{Change, Gate, Kind, Node, ObjectRef, Stage};
use crate::plan::planner::Planner;
use crate::release::VolumePlugin;
use crate::workload::{manifest, non_empty, pod};

/// Its class, its claim and its pod.
pub fn names(plugin: &VolumePlugin) -> [ObjectRef; 3] {
    let name = format!("ccmctl-scratch-{}", plugin.field.to_lowercase());
    [Kind::StorageClass.named(&name), Kind::PersistentVolumeClaim.in_system(&name), Kind::Pod.in_system(&name)]
}

pub fn remove(plugins: &[&VolumePlugin]) -> Stage {
    let objects: Vec<_> = plugins.iter().flat_map(|plugin| names(plugin).into_iter().rev()).collect();
    Stage::new(
        objects.iter().cloned().map(|object| Change::DeleteObject { object }),
        [Gate::ObjectsGone { objects: objects.clone() }],
    )
}

/// An in-tree volume, provisioned as one of the cluster's own classes would, but in this Node's zone.
pub fn mount_on(planner: &Planner, node: &Node, plugin: &VolumePlugin) -> Option<Stage> {
    let model = planner.snapshot.storage_classes.items().iter().find(|class| class.plugin == plugin.name)?;
    let [class, claim, pod] = names(plugin);
    let mounted = Gate::VolumeMounted { pod: pod.clone(), node: node.name.clone(), driver: plugin.csi_driver.into() };
    let (name, mut parameters) = (class.name.clone(), model.settings.clone());
    parameters.retain(|key, _| !["zone", "zones", "availability"].contains(&key.to_lowercase().as_str()));
    // No volume of these types is as small as the scratch one.
    if parameters.values().any(|value| ["io1", "io2", "st1", "sc1"].contains(&value.as_str())) {
        parameters.retain(|key, _| !["type", "iops", "iopspergb"].contains(&key.to_lowercase().as_str()));
    }
    let content = StorageClass {
        provisioner: plugin.name.into(),
        parameters: non_empty(parameters),
        volume_binding_mode: Some("WaitForFirstConsumer".into()),
        ..Default::default()
    };
    let class = manifest(class, content);
    let manifests =
        [class, manifest(claim, scratch_claim(&name, &node.name)), manifest(pod, scratch_pod(name, &node.name))];
    Some(Stage::new(manifests.map(|manifest| Change::PutObject { manifest, before: None }), [mounted]))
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

fn scratch_pod(claim_name: String, node: &str) -> Pod {
    let mount = VolumeMount { name: "scratch".into(), mount_path: "/scratch".into(), ..Default::default() };
    let claim = Some(PersistentVolumeClaimVolumeSource { claim_name, read_only: None });
    let container = Container {
        name: "never-starts".into(),
        image: Some("ccmctl.invalid/none".into()),
        image_pull_policy: Some("Never".into()),
        volume_mounts: Some(vec![mount]),
        ..Default::default()
    };
    let spec = PodSpec {
        node_name: Some(node.into()),
        host_network: Some(true),
        automount_service_account_token: Some(false),
        termination_grace_period_seconds: Some(1),
        tolerations: Some(vec![pod::toleration(None)]),
        containers: vec![container],
        volumes: Some(vec![Volume { name: "scratch".into(), persistent_volume_claim: claim, ..Default::default() }]),
        ..Default::default()
    };
    Pod { spec: Some(spec), ..Default::default() }
}
