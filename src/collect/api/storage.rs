//! In-tree volumes, and what moving them to CSI depends on.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::cluster::api;
use crate::cluster::objects::{self, PdbMatcher, items};
use crate::cluster::{self, Cluster, Query};
use crate::model::{DrainPod, Drains, Fact, Kind, Snapshot, VolumeUse, is_managed};
use crate::release::{VOLUME_PLUGINS, VolumePlugin};
use crate::syntax::redact::{MASK, scrub};
use crate::syntax::template;

const ORIGIN: &str = "the API server";

/// Of a PersistentVolume's spec, or of a pod's volume.
pub fn in_tree_source(subject: &str, source: &Value) -> Option<VolumeUse> {
    let plugin = VOLUME_PLUGINS.iter().find(|plugin| source[plugin.field].is_object())?;
    let (own, modes) = (&source[plugin.field], items(&source["accessModes"]));
    let fields = [
        ("kind", own["kind"].as_str()),
        ("secretNamespace", own["secretNamespace"].as_str()),
        ("claimNamespace", source["claimRef"]["namespace"].as_str()),
        ("reclaimPolicy", source["persistentVolumeReclaimPolicy"].as_str()),
        ("volumePath", own["volumePath"].as_str().filter(|path| !template::has_placeholder(path))),
        ("accessModes", modes.iter().filter_map(Value::as_str).find(|mode| mode.ends_with("Many"))),
    ];
    let settings = fields.into_iter().filter_map(|(key, value)| Some((key.into(), scrub(value?))));
    Some(VolumeUse { subject: subject.into(), plugin: plugin.name.into(), settings: settings.collect() })
}

pub fn in_tree_class(subject: &str, class: &Value) -> Option<VolumeUse> {
    let api::StorageClass { provisioner, parameters } = api::read(class);
    let plugin = VolumePlugin::named(&provisioner)?;
    let masked = |key: &str, value: &str| if VolumePlugin::has_parameter(key) { scrub(value) } else { MASK.into() };
    let settings = parameters.iter().map(|(key, value)| (key.clone(), masked(key, &value.0))).collect();
    Some(VolumeUse { subject: subject.into(), plugin: plugin.name.into(), settings })
}

pub async fn add(cluster: &dyn Cluster, snapshot: &mut Snapshot) {
    let is_used = |plugin: &&VolumePlugin| snapshot.volume_uses().any(|found| found.plugin == plugin.name);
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
