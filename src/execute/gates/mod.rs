//! One look at each gate.

mod balancers;
mod ccm;
mod control_plane;
pub mod csi_driver;
pub mod evictions;
mod kubelet;
mod nodes;
pub mod pods;
mod storage;
mod workloads;

use std::collections::BTreeSet;
use std::time::Duration;

use tokio::time::Instant;

use super::changes::fast_path;
use super::context::{ChangeError, Context};
use crate::cluster::ApiError;
use crate::host::HostError;
use crate::model::{Change, Gate, Kind, SYSTEM_NAMESPACE};
use crate::syntax::SyntaxError;

/// What was seen instead.
pub enum Unmet {
    NotYet(String),
    /// No waiting can put it right.
    Broken(String),
}

pub type Verdict = Result<(), Unmet>;

// A read that failed tells nothing either way.
impl From<ApiError> for Unmet {
    fn from(error: ApiError) -> Self {
        Self::NotYet(error.to_string())
    }
}

impl From<HostError> for Unmet {
    fn from(error: HostError) -> Self {
        Self::NotYet(error.to_string())
    }
}

impl From<SyntaxError> for Unmet {
    fn from(error: SyntaxError) -> Self {
        Self::Broken(error.to_string())
    }
}

fn expect(holds: bool, seen: impl FnOnce() -> String) -> Verdict {
    holds.then_some(()).ok_or_else(|| Unmet::NotYet(seen()))
}

fn insist(holds: bool, seen: impl FnOnce() -> String) -> Verdict {
    holds.then_some(()).ok_or_else(|| Unmet::Broken(seen()))
}

/// What one wait has seen so far.
pub struct WaitState {
    pub started: Instant,
    /// The deadline counts from here.
    pub progressed: Instant,
    balancers: balancers::Progress,
    lease_holder: String,
    lease_renewals: BTreeSet<String>,
    /// A process, and when it was first seen.
    process: Option<(u32, Instant)>,
    /// Ready containers, and since when exactly these have been seen.
    containers: Option<(Vec<String>, Instant)>,
    updated_pods: u64,
}

impl WaitState {
    pub fn new() -> Self {
        Self {
            started: Instant::now(),
            progressed: Instant::now(),
            balancers: balancers::Progress::default(),
            lease_holder: String::new(),
            lease_renewals: BTreeSet::new(),
            process: None,
            containers: None,
            updated_pods: 0,
        }
    }

    /// For how long this very process has been seen.
    fn age_of(&mut self, process: u32) -> Duration {
        let (_, since) =
            self.process.insert(self.process.filter(|(id, _)| *id == process).unwrap_or((process, Instant::now())));
        since.elapsed()
    }
}

pub async fn note_state(context: &Context<'_>) -> Result<(), ChangeError> {
    let operation = context.operation;
    for gate in operation.gates() {
        if let Gate::PodsSurvived { host } = gate {
            pods::note_pods(context, host).await?;
        }
    }
    for change in operation.changes() {
        if let Change::ReleaseLease { lease, hosts, cloud } = change {
            let holder = fast_path::holder(context.cluster, context.hosts, lease, hosts, cloud.as_deref()).await;
            context.state.borrow_mut().holders.extend(holder.map(|holder| (lease.clone(), holder)));
        }
    }
    balancers::note_events(context).await
}

pub async fn check(context: &Context<'_>, gate: &Gate, wait: &mut WaitState) -> Verdict {
    let supervisor = || context.executor.supervisor.ok_or_else(|| Unmet::Broken("this run cannot check that".into()));
    match gate {
        Gate::AccessAllowed { user, permissions } => ccm::access_allowed(context.cluster, user, permissions).await,
        Gate::CcmRunning { workload, controllers } => ccm::ccm_running(context.cluster, workload, controllers).await,
        Gate::CcmReleased { workload, cloud, hosts, controllers } => {
            ccm::ccm_released(context.cluster, context.hosts, workload, cloud, hosts, controllers).await
        }
        Gate::RolledOut { workload, .. } => workloads::rolled_out(context.cluster, workload, wait).await,
        Gate::PodsGone { workload } => workloads::pods_gone(context.cluster, workload).await,
        Gate::ImagesDeclared { workload, images } => {
            workloads::images_declared(context.cluster, workload, images).await
        }
        Gate::CcmMatches { workload, model } => workloads::ccm_matches(context.cluster, workload, model).await,
        Gate::LeaseRenewing { lease } => ccm::lease_renewing(context.cluster, lease, wait).await,
        Gate::AddressesHeld { nodes } => nodes::addresses_held(context, nodes, wait),
        Gate::TaintCleared { node, .. } => {
            expect(!nodes::node(context.cluster, node).await?.is_uninitialized(), || "the taint is still there".into())
        }
        Gate::NodeAsPlanned { planned, old_addresses, id_pattern } => {
            nodes::node_as_planned(context.cluster, planned, old_addresses.as_deref(), id_pattern).await
        }
        Gate::NodeReady { node } => {
            expect(nodes::node(context.cluster, node).await?.ready, || "it is not Ready".into())
        }
        Gate::ComponentReady { component, nodes } => control_plane::component_ready(context, *component, nodes).await,
        Gate::ApiServersInRotation { nodes } => control_plane::api_servers_in_rotation(context, nodes, wait).await,
        Gate::StaticPodRunning { host, component, args, health } => {
            control_plane::static_pod_running(context, host, *component, args, health.as_deref(), wait).await
        }
        Gate::NoInTreeControllerManager { manifests, other_hosts, allows_leader_migration } => {
            control_plane::no_in_tree_controller_manager(
                context.cluster,
                context.hosts,
                manifests,
                other_hosts,
                *allows_leader_migration,
            )
            .await
        }
        Gate::NewKubeletsInTree { known } => kubelet::new_kubelets_in_tree(context.cluster, known).await,
        Gate::ControllerManagersInTree => control_plane::controller_managers_in_tree(context.cluster).await,
        Gate::ServiceRunning { host, component, args } => {
            control_plane::service_running(context.cluster, context.hosts, host, *component, args, wait).await
        }
        Gate::CcmDeclared { workload, controllers } => ccm::ccm_declared(context.cluster, workload, controllers).await,
        Gate::KubeletReports { node, edits } => kubelet::kubelet_reports(context.cluster, node, edits).await,
        Gate::PluginAnswers { host, program, args, api_version, image } => {
            let request =
                serde_json::json!({"apiVersion": api_version, "kind": "CredentialProviderRequest", "image": image});
            kubelet::plugin_answers(
                context.hosts,
                host,
                &[std::slice::from_ref(program), args].concat(),
                &request.to_string(),
            )
            .await
        }
        Gate::PodsReplaced { node } => evictions::pods_replaced(context.cluster, node, wait).await,
        Gate::VolumesDetached { node, prefixes } => {
            storage::detached(&nodes::node(context.cluster, node).await?, prefixes)
        }
        Gate::CsiMigration { node, plugins, is_on, drivers } => {
            storage::csi_migration(context.cluster, node, plugins, *is_on, drivers).await
        }
        Gate::VolumesMigrated { plugins, free_to_go } => {
            storage::volumes_migrated(context.cluster, plugins, free_to_go).await
        }
        Gate::VolumesRegistered { plugin } => storage::volumes_registered(context.cluster, plugin).await,
        Gate::VolumeMounted { pod, node, driver } => storage::volume_mounted(context.cluster, pod, node, driver).await,
        Gate::DriverControllerReady { workload, .. } => csi_driver::controller_ready(context.cluster, workload).await,
        Gate::DriverRegistered { driver, except } => csi_driver::registered(context.cluster, driver, except).await,
        Gate::ScratchPodSucceeded { pod, claim, .. } => {
            csi_driver::scratch_pod_succeeded(context.cluster, pod, claim).await
        }
        Gate::ScratchVolumeDeleted { class, .. } => csi_driver::scratch_volume_deleted(context.cluster, class).await,
        Gate::DriverUnused { driver, serves_in_tree } => {
            csi_driver::unused(context.cluster, driver, *serves_in_tree).await
        }
        Gate::DriverPodsGone { driver } => csi_driver::pods_gone(context.cluster, driver).await,
        Gate::ObjectsExist { objects } => storage::objects_exist(context.cluster, objects).await,
        Gate::ObjectsGone { objects } => storage::objects_gone(context.cluster, objects).await,
        Gate::KubeletConfigured { host, args } => kubelet::kubelet_configured(context.hosts, host, args).await,
        Gate::KubeletRunning { host, args } => kubelet::kubelet_running(context, host, args).await,
        Gate::PodsAdmissible { node } => pods::pods_admissible(context.cluster, node).await,
        Gate::PodsSurvived { host } => pods::pods_survived(context, host).await,
        Gate::LoadBalancersEnsured { services } => balancers::balancers_ensured(context, services, wait).await,
        Gate::BalancerHasAddress { service } => balancers::balancer_has_address(context, service).await,
        Gate::RoutesHealthy { nodes } => balancers::routes_healthy(context, nodes, wait).await,
        Gate::NodesProven { ccm, id_pattern, free_to_go, may_be_down } => {
            nodes::nodes_proven(context.cluster, ccm, id_pattern, free_to_go, *may_be_down).await
        }
        Gate::NodesExist { nodes } => nodes::nodes_exist(context, nodes).await,
        Gate::LoadBalancersKept { services } => balancers::balancers_kept(context.cluster, services).await,
        Gate::ApiAnswers => Ok(context.cluster.require(&Kind::Namespace.named(SYSTEM_NAMESPACE)).await.map(drop)?),
        Gate::OperatorCheck => supervisor()?.check().await.map_err(Unmet::NotYet),
        Gate::AuditClean => {
            let objections = supervisor()?.objections().await;
            expect(objections.is_empty(), || objections.join("; "))
        }
    }
}
