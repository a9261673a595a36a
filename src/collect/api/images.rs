//! Workloads that pull from a cloud's registry.

use serde_json::Value;

use crate::cluster::{Cluster, Query, api};
use crate::model::{Fact, ImageUse, Kind, ObjectRef, Snapshot};
use crate::provider;

/// A pod counts as the workload that made it, so that it is found once.
pub fn uses(object: &ObjectRef, pod: &api::Pod) -> Vec<ImageUse> {
    let (spec, namespace) = (&pod.spec, object.namespace.as_deref().unwrap_or_default());
    let images = spec.init_containers.iter().chain(&spec.containers).map(|container| container.image.as_str());
    let found = |image: &str| ImageUse {
        subject: workload_of(pod, namespace).unwrap_or_else(|| object.to_string()),
        image: image.into(),
        has_pull_secret: !spec.image_pull_secrets.is_empty(),
        account: format!("{namespace}/{}", spec.service_account_name.as_deref().unwrap_or("default")),
    };
    images.filter(|image| provider::is_cloud_image(image)).map(found).collect()
}

fn workload_of(pod: &api::Pod, namespace: &str) -> Option<String> {
    let (owner, hash) = (pod.workload()?, pod.metadata.label("pod-template-hash"));
    Some(match hash.and_then(|hash| owner.name.strip_suffix(hash)?.strip_suffix('-')) {
        Some(name) => format!("deployment/{namespace}/{name}"),
        None => format!("{}/{namespace}/{}", owner.kind.to_lowercase(), owner.name),
    })
}

/// A pod gets its account's pull secrets when it is made, so a template does not show them.
/// Accounts that cannot be read leave a warning too many, and never one too few.
pub async fn add_accounts(cluster: &dyn Cluster, snapshot: &mut Snapshot) {
    let Fact::Known { value: uses, .. } = &mut snapshot.image_uses else { return };
    if uses.is_empty() {
        return;
    }
    let with_secret = |account: &Value| {
        let api::Account { metadata, image_pull_secrets } = api::read(account);
        Ok((!image_pull_secrets.is_empty())
            .then(|| format!("{}/{}", metadata.namespace.unwrap_or_default(), metadata.name)))
    };
    let accounts = cluster.collect(&Query::all(Kind::ServiceAccount), with_secret).await.unwrap_or_default();
    *uses = std::mem::take(uses)
        .into_iter()
        .map(|found| ImageUse { has_pull_secret: found.has_pull_secret || accounts.contains(&found.account), ..found })
        .collect();
}
