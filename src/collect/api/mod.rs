//! What the API server and the kubelets can tell.

pub mod grants;
mod images;
mod kubelets;
mod node_health;
pub mod reader;
pub mod record;
pub mod storage;
pub mod workloads;

use std::collections::BTreeMap;

use futures::channel::oneshot;
use serde_json::{Value, json};

use self::reader::ObjectReader;
use super::Collected;
use super::config::in_tree;
use crate::cluster::objects::{self, SyncState, text};
use crate::cluster::{ApiError, Cluster, Query};
use crate::flags;
use crate::installer::{self, kubeadm};
use crate::model::{
    ClusterRef, Component, Fact, Failure, Kind, Migration, Node, PendingUpdate, SYSTEM_NAMESPACE, Snapshot, is_managed,
};
use crate::provider;
use crate::release::VOLUME_PLUGINS;

const ORIGIN: &str = "the API server";

const LISTS: [Kind; 11] = [
    Kind::Node,
    Kind::Pod,
    Kind::DaemonSet,
    Kind::Deployment,
    Kind::Service,
    Kind::PersistentVolume,
    Kind::StorageClass,
    Kind::CSIDriver,
    Kind::CSINode,
    Kind::StatefulSet,
    Kind::CronJob,
];

/// Reads only some kinds. What is forbidden becomes unknown; only no answer at all is an error.
pub async fn lists(cluster: &dyn Cluster, reference: ClusterRef, kinds: &[Kind]) -> Result<Collected, Failure> {
    read_lists(cluster, reference, kinds, None).await
}

/// `early_nodes` gets a copy of the Nodes as soon as they are read.
async fn read_lists(
    cluster: &dyn Cluster,
    reference: ClusterRef,
    kinds: &[Kind],
    mut early_nodes: Option<oneshot::Sender<Vec<Node>>>,
) -> Result<Collected, Failure> {
    let mut reader = ObjectReader::default();
    reader.collected.snapshot.version = version(cluster, &reference).await?;
    let namespace = cluster.get(&Kind::Namespace.named(SYSTEM_NAMESPACE)).await.ok().flatten();
    let uid = namespace.as_ref().map(|found| text(&found["metadata"]["uid"]));
    namespace.iter().for_each(|found| drop(reader.absorb(Kind::Namespace, found, ORIGIN)));
    reader.collected.snapshot.cluster = ClusterRef { uid, ..reference };

    let mut failures = Vec::new();
    for &kind in kinds {
        reader::expect(&mut reader.collected.snapshot, kind, ORIGIN);
        let query = Query { is_outline: kind == Kind::Pod, ..Query::all(kind) };
        match cluster.list(&query, &mut |object| reader.absorb(kind, &object, ORIGIN)).await {
            Err(error @ ApiError::Unreachable(_)) => {
                return Err(unreachable(&reader.collected.snapshot.cluster, &error));
            }
            Err(error) => failures.push((kind, error.cause())),
            Ok(_) if kind == Kind::Node => {
                if let Some(sender) = early_nodes.take() {
                    _ = sender.send(reader.collected.snapshot.nodes.items().to_vec());
                }
            }
            Ok(_) => {}
        }
    }
    if let Err(error) = add_sync_errors(cluster, &mut reader.collected.snapshot).await {
        failures.push((Kind::Event, error.cause()));
    }
    failures.iter().for_each(|(kind, reason)| reader::give_up(&mut reader.collected.snapshot, *kind, reason));
    reader.finish();
    Ok(reader.collected)
}

/// Reads all that the API server and the kubelets can tell, with GET requests alone.
pub async fn from_cluster(cluster: &dyn Cluster, reference: ClusterRef) -> Result<Collected, Failure> {
    // The kubelets are asked while the pods are listed.
    let (sender, receiver) = oneshot::channel();
    let asked = async {
        let mut nodes: Vec<Node> = receiver.await.unwrap_or_default();
        kubelets::ask_all(cluster, &mut nodes).await;
        Ok(nodes)
    };
    let (mut collected, asked) = futures::try_join!(read_lists(cluster, reference, &LISTS, Some(sender)), asked)?;
    collected.snapshot.kubeadm_config = match cluster.get(&kubeadm::config_map()).await {
        Ok(config) => {
            config.map_or(Fact::Absent, |config| reader::kubeadm_config(&mut collected.snapshot.owners, &config))
        }
        Err(error) => Fact::unknown(error.cause()),
    };
    if let Fact::Known { value: nodes, .. } = &mut collected.snapshot.nodes {
        *nodes = asked;
    }
    reader::sort_lists(&mut collected.snapshot);
    grants::add(cluster, &mut collected).await;
    node_health::add(cluster, &mut collected.snapshot).await;
    add_api_addresses(cluster, &mut collected.snapshot).await;
    storage::add(cluster, &mut collected.snapshot).await;
    images::add_accounts(cluster, &mut collected.snapshot).await;
    in_tree::without_hosts(&mut collected);
    Ok(collected)
}

/// All that `from_cluster` and the migration's record ask for. The Secret that a cloud config can name is not known.
pub fn least_role() -> Value {
    let some = [Kind::Event, Kind::ServiceAccount, Kind::PodDisruptionBudget];
    let mut listed = BTreeMap::<_, Vec<_>>::new();
    for (group, resource) in
        LISTS.into_iter().chain(some).chain(node_health::KINDS).chain(grants::KINDS).map(Kind::resource)
    {
        listed.entry(group).or_default().push(resource);
    }
    let mut rules: Vec<_> = listed
        .into_iter()
        .map(|(group, resources)| json!({"apiGroups": [group], "resources": resources, "verbs": ["list"]}))
        .collect();
    let switches = VOLUME_PLUGINS.iter().filter_map(|plugin| Some(plugin.switch?.0.to_string()));
    let named = [
        (Kind::Namespace, vec![SYSTEM_NAMESPACE.into()]),
        (
            Kind::ConfigMap,
            [kubeadm::config_map().name, Migration::record().name, PendingUpdate::record().name]
                .into_iter()
                .chain(switches)
                .collect(),
        ),
        (Kind::Endpoints, vec!["kubernetes".into()]),
    ];
    rules.extend(named.map(|(kind, names)| json!({"apiGroups": [""], "resources": [kind.resource().1], "resourceNames": names, "verbs": ["get"]})));
    rules.push(json!({"apiGroups": [""], "resources": ["nodes/proxy"], "verbs": ["get"]}));
    json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "ccmctl-audit"}, "rules": rules})
}

/// The first request of every command: its failure says which cluster could not be reached.
pub async fn version(cluster: &dyn Cluster, reference: &ClusterRef) -> Result<Fact<String>, Failure> {
    match cluster.read("/version").await {
        Err(error) if error.is(403) && !error.to_string().contains("impersonate") => Ok(Fact::unknown(error.cause())),
        Err(error) => Err(unreachable(reference, &error)),
        Ok(answer) => match serde_json::from_str::<Value>(&answer).unwrap_or_default()["gitVersion"].as_str() {
            Some(version) => Ok(Fact::known(version.into(), ORIGIN)),
            None => Err(unreachable(reference, &ApiError::Malformed("its version".into()))),
        },
    }
}

fn unreachable(cluster: &ClusterRef, error: &ApiError) -> Failure {
    let hint = match error {
        ApiError::Status { code: 401 | 403, .. } => "renew the credentials in the kubeconfig, and check --as",
        _ => "check the context, your network or VPN, and that `kubectl get nodes` works",
    };
    let message = format!("cannot read the cluster at {}: {error}", cluster.server.as_deref().unwrap_or("its address"));
    Failure { is_outage: error.is_transient(), ..Failure::new(message).hint(hint) }
}

async fn add_sync_errors(cluster: &dyn Cluster, snapshot: &mut Snapshot) -> Result<(), ApiError> {
    let Fact::Known { value: balancers, .. } = &mut snapshot.load_balancers else { return Ok(()) };
    if balancers.is_empty() {
        return Ok(());
    }
    let states = sync_states(cluster).await?;
    for balancer in balancers {
        balancer.sync_error = states.get(&balancer.uid).and_then(|state| state.sync_error.clone());
    }
    Ok(())
}

/// By the Service's UID. Events last an hour, so a load balancer that is left alone has none.
pub async fn sync_states(cluster: &dyn Cluster) -> Result<BTreeMap<String, SyncState>, ApiError> {
    let query = Query::all(Kind::Event).fields("involvedObject.kind=Service");
    Ok(objects::sync_states(cluster.list_of(&query).await?))
}

/// Looks up the names that ccmctl gives the objects of a CCM and of a CSI driver.
/// The audit does without, so that it needs no access to Secrets.
pub async fn add_existing_objects(cluster: &dyn Cluster, Collected { snapshot, spec, .. }: &mut Collected) {
    if provider::cloud_of(snapshot, spec).is_none() {
        snapshot.recorded.provider = half_adopted(cluster).await;
        spec.inherit(&snapshot.recorded);
    }
    let (provider, minor) = (provider::of_cluster(snapshot, spec), snapshot.minor());
    snapshot.existing_objects = Fact::known(Vec::new(), ORIGIN);
    let mut names = provider.map(|provider| provider::object_names(provider, minor)).unwrap_or_default();
    names.extend(
        provider
            .filter(|_| installer::rollout(snapshot, spec).is_some())
            .into_iter()
            .flat_map(provider::preflight_names),
    );
    names.extend(provider.into_iter().flat_map(|_| flags::leader_migration::access()));
    for object in names {
        match cluster.get(&object).await {
            Ok(found) => snapshot.existing_objects.extend(found.as_ref().map(trimmed), ORIGIN),
            Err(error) => return snapshot.existing_objects = Fact::unknown(error.cause()),
        }
    }
    if let Some(provider) = provider.filter(|_| spec.choices.lasting.install_csi_driver) {
        match storage::driver_objects(cluster, provider.info().csi_drivers).await {
            Ok(objects) => snapshot.csi_objects = objects,
            Err(error) => snapshot.existing_objects = Fact::unknown(error.cause()),
        }
    }
}

/// Until its CCM runs, only ccmctl's own objects tell which provider a cluster is adopting.
async fn half_adopted(cluster: &dyn Cluster) -> Option<String> {
    for provider in provider::PROVIDERS.into_iter().filter(|provider| !provider.info().was_in_tree) {
        if cluster
            .get(&provider::account(provider))
            .await
            .is_ok_and(|found| found.is_some_and(|found| is_managed(&found)))
        {
            return Some(provider.name().into());
        }
    }
    None
}

/// Without data, and without annotations, where kubectl keeps a copy of the data.
fn trimmed(object: &Value) -> Value {
    let metadata = &object["metadata"];
    let mut kept = json!({});
    json_patch::merge(
        &mut kept,
        &json!({
            "apiVersion": object["apiVersion"], "kind": object["kind"],
            "metadata": {"name": metadata["name"], "namespace": metadata["namespace"], "labels": metadata["labels"]},
            "type": object["type"], "rules": object["rules"], "roleRef": object["roleRef"], "subjects": object["subjects"],
        }),
    );
    kept
}

async fn add_api_addresses(cluster: &dyn Cluster, snapshot: &mut Snapshot) {
    if snapshot.control_plane(Component::ApiServer).next().is_none() {
        snapshot.api_addresses = cluster.api_addresses().await.unwrap_or_default();
    }
}
