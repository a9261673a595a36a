//! Workloads that pull from a cloud's registry .

use serde_json::Value;

use crate::cluster::objects::{items, text};
use crate::cluster::{Cluster, Query, objects};
use crate::model::{Fact, ImageUse, Kind, ObjectRef, Snapshot};
use crate::provider;

/// A pod counts as the workload that made it, so that it is found once.
pub fn uses(kind: Kind, object: &Value) -> Vec<ImageUse> {
    let (spec, subject) = (objects::pod_spec(kind, object), workload_of(object).filter(|_| kind == Kind::Pod));
    let containers = ["initContainers", "containers"].iter().flat_map(|list| items(&spec[list]));
    let images = containers.filter_map(|container| container["image"].as_str());
    let images = images.filter(|image| provider::is_cloud_image(image));
    let found = |image: &str| ImageUse {
        subject: subject.clone().unwrap_or_else(|| ObjectRef::of(kind, object).to_string()),
        image: image.into(),
        has_pull_secret: !items(&spec["imagePullSecrets"]).is_empty(),
        account: format!(
            "{}/{}",
            text(&object["metadata"]["namespace"]),
            spec["serviceAccountName"].as_str().unwrap_or("default")
        ),
    };
    images.map(found).collect()
}

fn workload_of(pod: &Value) -> Option<String> {
    let metadata = &pod["metadata"];
    let owner = items(&metadata["ownerReferences"])
        .iter()
        .find(|owner| owner["controller"] == true && owner["kind"] != "Node")?;
    let name = owner["name"].as_str()?;
    let deployment =
        metadata["labels"]["pod-template-hash"].as_str().and_then(|hash| name.strip_suffix(hash)?.strip_suffix('-'));
    let (kind, name) =
        deployment.map_or((text(&owner["kind"]).to_lowercase(), name), |name| ("deployment".into(), name));
    Some(format!("{kind}/{}/{name}", text(&metadata["namespace"])))
}

/// A pod gets its account's pull secrets when it is made, so a template does not show them.
/// Accounts that cannot be read leave a warning too many, and never one too few.
pub async fn add_accounts(cluster: &dyn Cluster, snapshot: &mut Snapshot) {
    let Fact::Known { value: uses, .. } = &mut snapshot.image_uses else { return };
    if uses.is_empty() {
        return;
    }
    let with_secret = |account: &Value| {
        let name = format!("{}/{}", text(&account["metadata"]["namespace"]), text(&account["metadata"]["name"]));
        Ok((!items(&account["imagePullSecrets"]).is_empty()).then_some(name))
    };
    let accounts = cluster.collect(&Query::all(Kind::ServiceAccount), with_secret).await.unwrap_or_default();
    *uses = std::mem::take(uses)
        .into_iter()
        .map(|found| ImageUse { has_pull_secret: found.has_pull_secret || accounts.contains(&found.account), ..found })
        .collect();
}
