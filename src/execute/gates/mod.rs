//! One look at each gate.

mod balancers;
mod ccm;
mod control_plane;
mod evictions;
mod kubelet;
mod nodes;
mod pods;
mod storage;

pub(super) use ccm::is_ccm;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::haste::Holder;
use super::unit::{ChangeError, UnitRun};
use crate::cluster::ApiError;
use crate::host::HostError;
use crate::model::{Change, Gate, HostRef, Kind, ObjectRef, SYSTEM_NAMESPACE, Unit};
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

/// The state just before a unit's first change. It is not in the plan, which must not depend on pod churn.
#[derive(Default)]
pub struct Marks {
    pods: Vec<pods::MarkedPod>,
    pub restarted: Option<Timestamp>,
    pub found_edit_in_place: bool,
    pub has_sent_args: bool,
    /// By Lease.
    pub holders: BTreeMap<ObjectRef, Holder>,
    /// The UIDs of the pods that a drain found when it began.
    pub draining: Option<BTreeSet<String>>,
}

/// The same for a step.
#[derive(Default)]
pub struct StepMarks {
    are_taken: Cell<bool>,
    events: RefCell<BTreeSet<String>>,
    /// By Node, the static pods that have passed by their health endpoint, and that the kubelet has yet to probe.
    healthy: RefCell<BTreeMap<String, (HostRef, String)>>,
    /// For all the units of a wave that fail: finding the CCM's pods takes a list of every pod.
    pub ccm_logs: OnceCell<Vec<(String, String)>>,
}

/// What one wait has seen so far.
pub struct Memory {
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
}

impl Memory {
    pub fn new() -> Self {
        Self {
            started: Instant::now(),
            progressed: Instant::now(),
            balancers: balancers::Progress::default(),
            lease_holder: String::new(),
            lease_renewals: BTreeSet::new(),
            process: None,
            containers: None,
        }
    }

    /// For how long this very process has been seen.
    fn age_of(&mut self, process: u32) -> Duration {
        let (_, since) =
            self.process.insert(self.process.filter(|(id, _)| *id == process).unwrap_or((process, Instant::now())));
        since.elapsed()
    }
}

impl UnitRun<'_> {
    pub(super) async fn take_marks(&self, unit: &Unit) -> Result<(), ChangeError> {
        for gate in unit.gates() {
            if let Gate::PodsSurvived { host } = gate {
                self.mark_pods(host).await?;
            }
        }
        for change in unit.changes() {
            if let Change::ReleaseLease { lease, hosts, cloud } = change {
                let holder = self.holder(lease, hosts, cloud.as_deref()).await;
                self.marks.borrow_mut().holders.extend(holder.map(|holder| (lease.clone(), holder)));
            }
        }
        self.mark_events().await
    }

    pub(super) async fn check(&self, gate: &Gate, memory: &mut Memory) -> Verdict {
        let supervisor = || self.executor.supervisor.ok_or_else(|| Unmet::Broken("this run cannot check that".into()));
        match gate {
            Gate::AccessAllowed { user, permissions } => self.access_allowed(user, permissions).await,
            Gate::CcmRunning { workload, controllers } => self.ccm_running(workload, controllers).await,
            Gate::CcmReleased { workload, cloud, hosts, controllers } => {
                self.ccm_released(workload, cloud, hosts, controllers).await
            }
            Gate::LeaseRenewing { lease } => self.lease_renewing(lease, memory).await,
            Gate::AddressesHeld { nodes } => self.addresses_held(nodes, memory),
            Gate::TaintCleared { node, .. } => {
                expect(!self.node(node).await?.is_uninitialized(), || "the taint is still there".into())
            }
            Gate::NodeAsPlanned { planned, old_addresses, id_pattern } => {
                self.node_as_planned(planned, old_addresses.as_deref(), id_pattern).await
            }
            Gate::NodeReady { node } => expect(self.node(node).await?.ready, || "it is not Ready".into()),
            Gate::ComponentReady { component, nodes } => self.component_ready(*component, nodes).await,
            Gate::ApiServersInRotation { nodes } => self.api_servers_in_rotation(nodes, memory).await,
            Gate::StaticPodRunning { host, component, args, health } => {
                self.static_pod_running(host, *component, args, health.as_deref(), memory).await
            }
            Gate::NoInTreeControllerManager { manifests, other_hosts, may_take_turns } => {
                self.no_in_tree_controller_manager(manifests, other_hosts, *may_take_turns).await
            }
            Gate::NewKubeletsInTree { known } => self.new_kubelets_in_tree(known).await,
            Gate::ControllerManagersInTree => self.controller_managers_in_tree().await,
            Gate::ServiceRunning { host, component, args } => {
                self.service_running(host, *component, args, memory).await
            }
            Gate::CcmDeclared { workload, controllers } => self.ccm_declared(workload, controllers).await,
            Gate::KubeletReports { node, edits } => self.kubelet_reports(node, edits).await,
            Gate::PluginAnswers { host, program, args, api_version, image } => {
                let request =
                    serde_json::json!({"apiVersion": api_version, "kind": "CredentialProviderRequest", "image": image});
                self.plugin_answers(host, &[std::slice::from_ref(program), args].concat(), &request.to_string()).await
            }
            Gate::PodsReplaced { node } => self.pods_replaced(node, memory).await,
            Gate::VolumesDetached { node, prefixes } => storage::detached(&self.node(node).await?, prefixes),
            Gate::CsiMigration { node, plugins, is_on, drivers } => {
                self.csi_migration(node, plugins, *is_on, drivers).await
            }
            Gate::VolumesMigrated { plugins, free_to_go } => self.volumes_migrated(plugins, free_to_go).await,
            Gate::VolumesRegistered { plugin } => self.volumes_registered(plugin).await,
            Gate::VolumeMounted { pod, node, driver } => self.volume_mounted(pod, node, driver).await,
            Gate::ObjectsGone { objects } => self.objects_gone(objects).await,
            Gate::KubeletConfigured { host, args } => self.kubelet_configured(host, args).await,
            Gate::KubeletRunning { host, args } => self.kubelet_running(host, args).await,
            Gate::PodsAdmissible { node } => self.pods_admissible(node).await,
            Gate::PodsSurvived { host } => self.pods_survived(host).await,
            Gate::LoadBalancersEnsured { services } => self.balancers_ensured(services, memory).await,
            Gate::BalancerHasAddress { service } => self.balancer_has_address(service).await,
            Gate::RoutesHealthy { nodes } => self.routes_healthy(nodes, memory).await,
            Gate::NodesProven { ccm, id_pattern, free_to_go, may_be_down } => {
                self.nodes_proven(ccm, id_pattern, free_to_go, *may_be_down).await
            }
            Gate::NodesExist { nodes } => self.nodes_exist(nodes).await,
            Gate::LoadBalancersKept { services } => self.balancers_kept(services).await,
            Gate::ApiAnswers => {
                Ok(self.executor.cluster.require(&Kind::Namespace.named(SYSTEM_NAMESPACE)).await.map(drop)?)
            }
            Gate::OperatorCheck => supervisor()?.check().await.map_err(Unmet::NotYet),
            Gate::AuditClean => {
                let objections = supervisor()?.objections().await;
                expect(objections.is_empty(), || objections.join("; "))
            }
        }
    }
}
