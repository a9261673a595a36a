//! In-tree volumes, and what moving them to CSI depends on.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::cluster::api;
use crate::cluster::objects::{self, PdbMatcher, csi, items};
use crate::cluster::{self, Cluster, Query};
use crate::model::{
    Creator, DrainPod, Drains, DriverObject, Fact, Kind, ObjectRef, SYSTEM_NAMESPACE, Snapshot, VolumeUse, is_managed,
};
use crate::provider::CsiDriver;
use crate::release::{VOLUME_PLUGINS, VolumePlugin};
use crate::syntax::redact::{MASK, scrub};
use crate::syntax::template;
use crate::workload;

const ORIGIN: &str = "the API server";

/// Of a PersistentVolume's spec, or of a pod's volume.
pub fn in_tree_source(subject: &str, source: &Value) -> Option<VolumeUse> {
    let plugin = VOLUME_PLUGINS.iter().find(|plugin| source[plugin.field].is_object())?;
    let (own, modes) = (&source[plugin.field], items(&source["accessModes"]));
    let fields = [
        ("kind", own["kind"].as_str()),
        ("fsType", own["fsType"].as_str()),
        ("secretNamespace", own["secretNamespace"].as_str()),
        ("claimNamespace", source["claimRef"]["namespace"].as_str()),
        ("reclaimPolicy", source["persistentVolumeReclaimPolicy"].as_str()),
        ("volumePath", own["volumePath"].as_str().filter(|path| !template::has_placeholder(path))),
        ("accessModes", modes.iter().filter_map(Value::as_str).find(|mode| mode.ends_with("Many"))),
    ];
    let settings = fields.into_iter().filter_map(|(key, value)| Some((key.into(), scrub(value?))));
    Some(VolumeUse { subject: subject.into(), plugin: plugin.name.into(), settings: settings.collect() })
}

pub fn in_tree_class(subject: &str, class: &api::StorageClass) -> Option<VolumeUse> {
    let plugin = VolumePlugin::named(&class.provisioner)?;
    let masked = |key: &str, value: &str| if VolumePlugin::has_parameter(key) { scrub(value) } else { MASK.into() };
    // A file may leave `true` or a number unquoted.
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let settings = class.parameters.iter().map(|(key, value)| (key.clone(), masked(key, &text(value)))).collect();
    Some(VolumeUse { subject: subject.into(), plugin: plugin.name.into(), settings })
}

pub async fn add(cluster: &dyn Cluster, snapshot: &mut Snapshot) {
    let is_used = |plugin: &&VolumePlugin| snapshot.uses_plugin(plugin.name);
    let plugins: Vec<_> = VOLUME_PLUGINS.iter().filter(is_used).collect();
    for (plugin, (name, namespaces)) in plugins.iter().filter_map(|plugin| Some((plugin, plugin.switch?))) {
        let switch = switch(cluster, name, namespaces).await.map_err(|error| error.cause());
        snapshot.csi_switches.insert(plugin.name.into(), Fact::from_read(switch, name));
    }
    // Few clusters need this second pass over the pods.
    snapshot.drains =
        match plugins.iter().any(|plugin| snapshot.oldest_minor().is_none_or(|minor| minor < plugin.locked)) {
            true => {
                let claims =
                    snapshot.persistent_volumes.value().map(|volumes| volumes.claims.clone()).unwrap_or_default();
                Fact::from_read(drains(cluster, &claims).await.map(Some).map_err(|error| error.cause()), ORIGIN)
            }
            false => Fact::Absent,
        };
}

async fn switch(cluster: &dyn Cluster, name: &str, namespaces: [&str; 2]) -> cluster::Result<Option<bool>> {
    for namespace in namespaces {
        if let Some(found) = cluster.get(&Kind::ConfigMap.within(namespace, name)).await? {
            // Releases that have it always on have dropped the key.
            return Ok(Some(found["data"]["csi-migration"].as_str().is_none_or(|value| value == "true")));
        }
    }
    Ok(None)
}

async fn drains(cluster: &dyn Cluster, claims: &BTreeSet<String>) -> cluster::Result<Drains> {
    let budgets =
        cluster.collect(&Query::all(Kind::PodDisruptionBudget), |budget| Ok(Some(PdbMatcher::of(budget)))).await?;
    let drain_pod = |pod: &Value| {
        let api::Pod { metadata, spec, .. } = api::read(pod);
        let namespace = metadata.namespace.unwrap_or_default();
        let is_claimed = |volume: &api::Volume| {
            claims.contains(&format!("{namespace}/{}", volume.persistent_volume_claim.claim_name))
        };
        let is_inline = items(&pod["spec"]["volumes"]).iter().any(|volume| in_tree_source("", volume).is_some());
        let has_in_tree_volume = (is_inline || spec.volumes.iter().any(is_claimed)) && !is_managed(pod);
        Ok(objects::drain_pod(pod, &budgets).map(|found| DrainPod { has_in_tree_volume, ..found }))
    };
    let mut pods = cluster.collect(&Query::all(Kind::Pod), drain_pod).await?;
    pods.sort_by(|a, b| (&a.node, &a.pod).cmp(&(&b.node, &b.pod)));
    Ok(Drains { pods, budgets: budgets.into_iter().map(|matcher| matcher.budget).collect() })
}

/// Notes an object that names the driver of an in-tree plugin. The first by name is kept.
pub fn add_csi_user(snapshot: &mut Snapshot, object: &ObjectRef, needs: impl Fn(&VolumePlugin) -> bool) {
    for plugin in VOLUME_PLUGINS.iter().filter(|plugin| needs(plugin)) {
        let first = snapshot.csi_users.entry(plugin.csi_driver.into()).or_insert_with(|| object.clone());
        *first = object.min(first).clone();
    }
}

/// A DaemonSet for another kubelet root has no fixed name, so those are listed.
pub async fn driver_objects(cluster: &dyn Cluster, drivers: &[CsiDriver]) -> cluster::Result<Vec<DriverObject>> {
    let query = Query::all(Kind::DaemonSet).within(Some(SYSTEM_NAMESPACE));
    let daemon_sets = cluster.collect(&query, |found| Ok(Some(found.clone()))).await?;
    let mut objects = Vec::new();
    for driver in drivers {
        let (name, mut names) = (driver.name, driver.object_names());
        names.push(driver.secret().next_secret());
        let entry = |object, live: &Value| DriverObject {
            driver: name.into(),
            object,
            creator: csi::creator(live, name),
            images: workload::images(live),
        };
        for object in &names {
            objects.extend(cluster.get(object).await?.map(|live| entry(object.clone(), &live)));
        }
        let listed = daemon_sets.iter().map(|live| entry(ObjectRef::of(Kind::DaemonSet, live), live));
        objects.extend(listed.filter(|found| found.creator == Creator::Migrate && !names.contains(&found.object)));
    }
    Ok(objects)
}
