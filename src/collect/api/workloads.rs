//! What `upgrade`, `eject` and Helm's values go by: the pod templates and the Secrets of the CCM and its CSI drivers.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::storage;
use crate::cluster::objects::{self, csi};
use crate::cluster::{self, Cluster};
use crate::collect::Collected;
use crate::flags::{self, template};
use crate::installer::kubeadm;
use crate::model::{Creator, Fact, Failure, Kind, ObjectRef, PendingUpdate, Secrets, TextKind, Workload, is_managed};
use crate::provider::{self, Provider};

/// Returns the update of the CCM that an earlier run has left unproven.
pub async fn add_workloads(cluster: &dyn Cluster, collected: &mut Collected) -> Result<Option<PendingUpdate>, Failure> {
    let Some(provider) = collected.provider() else { return Ok(None) };
    read(cluster, provider, collected)
        .await
        .map_err(|error| error.prevents("read the objects of the CCM and the CSI driver"))
}

async fn read(
    cluster: &dyn Cluster,
    provider: &dyn Provider,
    collected: &mut Collected,
) -> cluster::Result<Option<PendingUpdate>> {
    let Collected { snapshot, spec, secrets } = collected;
    let drivers = provider.info().csi_drivers;
    snapshot.csi_objects = storage::driver_objects(cluster, drivers).await?;
    let ccms = snapshot.ccms.items().iter().map(|ccm| &ccm.workload);
    let of_drivers = snapshot.csi_objects.iter().map(|found| (&found.object, Some(found.driver.as_str())));
    let mut proven = Vec::new();
    let mut pending = cluster.get(&PendingUpdate::record()).await?.as_ref().and_then(PendingUpdate::of);
    for (object, driver) in ccms.chain(&snapshot.node_managers).map(|object| (object, None)).chain(of_drivers) {
        if !matches!(object.kind, Kind::DaemonSet | Kind::Deployment) {
            continue;
        }
        let live = cluster.require(object).await?;
        let update = PendingUpdate::of(&live);
        if let Some(update) = &update {
            let mut before = live.clone();
            before["spec"]["template"] = update.template.clone();
            proven.extend(objects::ccm(object.kind, &before)?);
        }
        let is_created = driver.map_or(is_managed(&live) && !spec.choices.lasting.gitops, |name| {
            csi::creator(&live, name) == Creator::Migrate
        });
        let template = update.as_ref().map_or(&live["spec"]["template"], |update| &update.template);
        let account = template["spec"]["serviceAccountName"].as_str().filter(|_| is_created);
        let account = match account {
            Some(name) => cluster.get(&Kind::ServiceAccount.in_system(name)).await?,
            None => None,
        };
        snapshot.workloads.push(Workload {
            additions: additions(template, &live["spec"]["selector"]["matchLabels"], &account.unwrap_or_default()),
            object: object.clone(),
            template: template::mask(template),
            is_own: is_created && objects::owner(&live["metadata"]).is_none(),
            has_pending_update: update.is_some(),
        });
        pending = pending.or(update.filter(|_| driver.is_none() && !snapshot.node_managers.contains(object)));
    }
    // `eject` stops a CCM with a selector that fits no Node.
    if let Fact::Known { value: ccms, .. } = &mut snapshot.ccms {
        for old in proven {
            ccms.iter_mut()
                .filter(|ccm| ccm.workload == old.workload)
                .for_each(|ccm| ccm.placement.clone_from(&old.placement));
        }
    }
    let names = drivers.iter().map(|driver| driver.secret()).chain([provider::secret(provider)]);
    for secret in names.flat_map(|secret| [secret.next_secret(), secret]) {
        keep_values(&secret, &cluster.get(&secret).await?.filter(is_managed).unwrap_or_default(), secrets);
    }
    for (object, key) in kubeadm::component_configs(snapshot.minor()) {
        if let Some(text) = cluster.get(&object).await?.unwrap_or_default()["data"][key].as_str() {
            snapshot.component_configs.insert((object, key), flags::mask(text, TextKind::KubeletConfig));
        }
    }
    Ok(pending)
}

fn additions(template: &Value, selector: &Value, account: &Value) -> Vec<String> {
    const USUAL: [&str; 3] = ["app.kubernetes.io/", "ccmctl/", "kubectl.kubernetes.io/"];
    const FIELDS: [&str; 4] = ["hostIPC", "hostPID", "runtimeClassName", "topologySpreadConstraints"];
    let maps = [
        ("the label", &template["metadata"]["labels"]),
        ("the annotation", &template["metadata"]["annotations"]),
        ("an account with the annotation", &account["metadata"]["annotations"]),
    ];
    let keys =
        maps.into_iter().flat_map(|(what, map)| map.as_object().into_iter().flatten().map(move |(key, _)| (what, key)));
    let keys = keys.filter(|(_, key)| selector[key].is_null() && !USUAL.iter().any(|start| key.starts_with(start)));
    let fields = FIELDS.into_iter().filter(|name| !template["spec"][name].is_null());
    let pulls = account["imagePullSecrets"].is_array().then_some("an account with imagePullSecrets");
    keys.map(|(what, key)| format!("{what} {key}")).chain(fields.chain(pulls).map(String::from)).collect()
}

fn keep_values(secret: &ObjectRef, live: &Value, secrets: &mut Secrets) {
    for (key, value) in live["data"].as_object().into_iter().flatten() {
        let value = value.as_str().and_then(|value| String::from_utf8(BASE64_STANDARD.decode(value).ok()?).ok());
        value.into_iter().for_each(|value| secrets.insert(Secrets::key_in(secret, key), value));
    }
}
