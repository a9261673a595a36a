use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    Address, Component, Controller, FlagEdit, HostRef, LoadBalancer, Node, NodeIdentity, ObjectRef, Permission,
    Snapshot,
};

/// Everything that ccmctl can wait for. A read that fails never satisfies a gate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Gate {
    AccessAllowed {
        user: String,
        permissions: Vec<Permission>,
    },
    /// Every pod of the workload runs, with exactly these controllers.
    CcmRunning {
        workload: ObjectRef,
        controllers: Vec<Controller>,
    },
    /// No process of the CCM has one of these controllers. A deleted pod object is no proof of that.
    CcmReleased {
        workload: ObjectRef,
        cloud: String,
        hosts: Vec<HostRef>,
        controllers: Vec<Controller>,
    },
    /// Every pod of the workload has its present template, and runs. `driver` names a CSI driver's.
    RolledOut {
        workload: ObjectRef,
        driver: Option<String>,
    },
    PodsGone {
        workload: ObjectRef,
    },
    /// The workload, as it is declared, has these images, by container.
    ImagesDeclared {
        workload: ObjectRef,
        images: BTreeMap<String, String>,
    },
    /// A chart's CCM has the image, the flags and the config of `model`, and so shares its Lease.
    CcmMatches {
        workload: ObjectRef,
        model: ObjectRef,
    },
    LeaseRenewing {
        lease: ObjectRef,
    },
    /// Every version of these Nodes, since the run began, had one of their planned address lists.
    AddressesHeld {
        nodes: Vec<PlannedAddresses>,
    },
    TaintCleared {
        node: String,
        /// How often the CCM looks, where it does not watch.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        poll_seconds: Option<u16>,
    },
    /// The Node is as planned. While its kubelet is in-tree, that kubelet may put `old_addresses` back.
    NodeAsPlanned {
        planned: NodeIdentity,
        old_addresses: Option<Vec<Address>>,
        id_pattern: String,
    },
    NodeReady {
        node: String,
    },
    /// The component is ready on these Nodes.
    ComponentReady {
        component: Component,
        nodes: Vec<String>,
    },
    /// The API servers on these Nodes have been ready for so long that a balancer in front of them uses them again.
    /// Servers that are no pods are not listed, and get that time unseen.
    ApiServersInRotation {
        nodes: Vec<String>,
    },
    /// The host's only process of the component has these arguments, and is the ready container of its mirror pod.
    StaticPodRunning {
        host: HostRef,
        component: Component,
        args: Vec<String>,
        /// What its probe asks. A good answer from there counts as ready, long before the kubelet asks.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        health: Option<String>,
    },
    /// Every kube-controller-manager, as a pod, as a process and in its manifest, is without an in-tree provider.
    NoInTreeControllerManager {
        manifests: Vec<HostFile>,
        /// Hosts on which ccmctl knows of no manifest of it.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        other_hosts: Vec<HostRef>,
        /// One with leader migration on does not count.
        #[serde(default, rename = "mayTakeTurns", skip_serializing_if = "std::ops::Not::not")]
        allows_leader_migration: bool,
    },
    /// No pod of kube-controller-manager is without its in-tree provider.
    ControllerManagersInTree,
    /// Every Node but these has an in-tree kubelet.
    NewKubeletsInTree {
        known: Vec<String>,
    },
    /// The unit's process has these arguments, and stays up.
    ServiceRunning {
        host: HostRef,
        component: Component,
        args: Vec<String>,
    },
    /// The workload, as it is declared, has exactly these controllers. With none, it is gone.
    CcmDeclared {
        workload: ObjectRef,
        controllers: Vec<Controller>,
    },
    /// Through the API server, the kubelet shows flags that these edits would not change.
    KubeletReports {
        node: String,
        edits: Vec<FlagEdit>,
    },
    /// The plugin, run with the kubelet's environment, gives a login for this image.
    PluginAnswers {
        host: HostRef,
        program: String,
        args: Vec<String>,
        api_version: String,
        image: String,
    },
    /// The Node has no volume attached or in use whose name starts with one of these.
    VolumesDetached {
        node: String,
        prefixes: Vec<String>,
    },
    /// Each workload that a drain took pods from has as many ready as before, or waits for none.
    PodsReplaced {
        node: String,
    },
    /// The Node's CSINode lists these plugins as migrated, or lists none of them, and has these drivers.
    CsiMigration {
        node: String,
        plugins: Vec<String>,
        is_on: bool,
        drivers: Vec<String>,
    },
    /// The same of every Node but those that are free to go, and none has an in-tree volume attached.
    VolumesMigrated {
        plugins: Vec<String>,
        free_to_go: Vec<String>,
    },
    /// The plugin's CSI driver has registered each in-tree volume with the cloud.
    VolumesRegistered {
        plugin: String,
    },
    /// The kubelet has mounted the pod's volumes through this driver.
    VolumeMounted {
        pod: ObjectRef,
        node: String,
        driver: String,
    },
    ObjectsGone {
        objects: Vec<ObjectRef>,
    },
    ObjectsExist {
        objects: Vec<ObjectRef>,
    },
    /// Each replica of this Deployment is up to date and ready.
    DriverControllerReady {
        workload: ObjectRef,
        driver: String,
    },
    /// The CSINode of every Node but these lists the driver.
    DriverRegistered {
        driver: String,
        except: Vec<String>,
    },
    /// The pod has run to a good end with the scratch volume of this claim.
    ScratchPodSucceeded {
        pod: ObjectRef,
        claim: ObjectRef,
        driver: String,
    },
    /// No PersistentVolume of this class is left.
    ScratchVolumeDeleted {
        class: String,
        driver: String,
    },
    /// No PersistentVolume, attachment or Node depends on the driver.
    DriverUnused {
        driver: String,
        /// CSI migration is on, so in-tree volumes do too.
        serves_in_tree: bool,
    },
    /// No pod of a generated driver is left on a Ready Node.
    DriverPodsGone {
        driver: String,
    },

    /// systemd would start the kubelet with these arguments, and they name the Node.
    KubeletConfigured {
        host: HostRef,
        args: Vec<String>,
    },
    /// The kubelet runs with these arguments, and has reported Ready and renewed its Lease since its restart.
    KubeletRunning {
        host: HostRef,
        args: Vec<String>,
    },
    /// No running pod selects what this Node does not have.
    PodsAdmissible {
        node: String,
    },
    /// No pod that ran on the host when the unit began was rejected, or lost its sandbox or a steady container.
    /// The executor looks again until their grace period is over.
    PodsSurvived {
        host: HostRef,
    },
    /// Each was ensured since the unit began, and has its old address.
    LoadBalancersEnsured {
        services: Vec<LoadBalancer>,
    },
    BalancerHasAddress {
        service: ObjectRef,
    },
    /// Each still has this address, and its last sync has not failed.
    LoadBalancersKept {
        services: Vec<LoadBalancer>,
    },
    /// No route has failed since the unit began, and these Nodes' networks are available.
    RoutesHealthy {
        nodes: Vec<String>,
    },
    /// Every Node but those that are free to go was initialised by this CCM.
    NodesProven {
        ccm: ObjectRef,
        id_pattern: String,
        free_to_go: Vec<String>,
        /// Or else each must be Ready too.
        #[serde(default)]
        may_be_down: bool,
    },
    /// But for those whose machine is gone.
    NodesExist {
        nodes: Vec<NodeUid>,
    },
    AuditClean,
    ApiAnswers,
    /// `--check-cmd`. It is in no plan: the executor adds it to every other gate.
    OperatorCheck,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlannedAddresses {
    pub node: String,
    pub before: Vec<Address>,
    pub after: Vec<Address>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HostFile {
    pub host: HostRef,
    pub path: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NodeUid {
    pub name: String,
    pub uid: String,
    /// Where ccmctl has logged in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<HostRef>,
}

impl NodeUid {
    pub fn of(snapshot: &Snapshot, node: &Node) -> Self {
        let host = snapshot.host(&node.name).map(|_| snapshot.host_ref(node));
        Self { name: node.name.clone(), uid: node.uid.clone(), host }
    }
}

/// How often a CCM writes every Node's addresses again.
pub const ADDRESS_ROUND: Duration = Duration::from_secs(300);

/// An AWS network load balancer, by default, takes a target back after five checks that are 30 s apart.
pub const API_BALANCER_DELAY: Duration = Duration::from_secs(150);

impl Gate {
    /// How long to wait without progress. Any gate may have to ride out an API server's restart, which takes about a minute.
    pub fn deadline(&self) -> Duration {
        Duration::from_secs(match self {
            // An image pull, or the four minutes that kubeadm's start-up probes allow.
            Self::CcmRunning { .. } | Self::StaticPodRunning { .. } | Self::ComponentReady { .. } => 300,
            // For each one: the service controller ensures one balancer at a time.
            Self::LoadBalancersEnsured { .. } => 180,
            Self::ApiAnswers | Self::VolumesDetached { .. } | Self::PodsReplaced { .. } => 300,
            Self::VolumeMounted { .. } => 180,
            // Image pulls, and a cloud's attachments.
            Self::DriverControllerReady { .. }
            | Self::DriverRegistered { .. }
            | Self::ScratchPodSucceeded { .. }
            | Self::ScratchVolumeDeleted { .. }
            | Self::DriverUnused { .. } => 300,
            // The driver's full sync, which takes up what its watch has missed, runs every 30 minutes.
            Self::VolumesRegistered { .. } => 35 * 60,
            // For each pod in turn.
            Self::RolledOut { .. } => 300,
            Self::BalancerHasAddress { .. } => 300,
            Self::TaintCleared { poll_seconds: Some(poll), .. } => 120 + u64::from(*poll),
            Self::AddressesHeld { .. } => 120 + ADDRESS_ROUND.as_secs(),
            Self::OperatorCheck => 60,
            _ => 120,
        })
    }

    /// How long it takes when all goes well, rounded up from what it takes in the lab.
    pub fn typical(&self) -> Duration {
        Duration::from_secs(match self {
            Self::StaticPodRunning { component: Component::ApiServer, .. } | Self::ApiAnswers => 60,
            Self::ApiServersInRotation { .. } => API_BALANCER_DELAY.as_secs(),
            Self::StaticPodRunning { health: Some(_), .. } => 15,
            Self::StaticPodRunning { .. } => 40,
            Self::LeaseRenewing { .. } | Self::RoutesHealthy { .. } => 25,
            Self::CcmRunning { .. } | Self::KubeletRunning { .. } | Self::RolledOut { .. } => 15,
            Self::ServiceRunning { .. } => 25,
            Self::VolumesDetached { .. } | Self::VolumeMounted { .. } | Self::PodsReplaced { .. } => 30,
            Self::VolumesRegistered { .. } => 60,
            Self::DriverControllerReady { .. }
            | Self::ScratchPodSucceeded { .. }
            | Self::ScratchVolumeDeleted { .. } => 30,
            Self::DriverRegistered { .. } | Self::DriverPodsGone { .. } => 10,
            Self::CcmReleased { .. } | Self::AuditClean => 10,
            Self::TaintCleared { poll_seconds: Some(poll), .. } => u64::from(*poll),
            Self::LoadBalancersEnsured { services } => 10 + 3 * services.len() as u64,
            _ => 2,
        })
    }
}

impl fmt::Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = |controllers: &[Controller]| Controller::list(controllers.iter().copied());
        match self {
            Self::AccessAllowed { user, permissions } => {
                write!(f, "{} access reviews pass for {user}", permissions.len())
            }
            Self::CcmRunning { controllers, .. } => write!(f, "every CCM pod runs, with {}", names(controllers)),
            Self::CcmReleased { controllers, .. } => write!(f, "no CCM process with {} is left", names(controllers)),
            Self::RolledOut { workload, .. } => write!(f, "every pod of {workload} is up to date, and runs"),
            Self::PodsGone { workload } => write!(f, "the pods of {workload} are gone"),
            Self::ImagesDeclared { workload, images } => {
                write!(f, "{workload} has {}", Vec::from_iter(images.values().cloned()).join(", "))
            }
            Self::CcmMatches { workload, model } => {
                write!(f, "{workload} has the image, the flags and the config of {model}")
            }
            Self::LeaseRenewing { lease } => write!(f, "the Lease {} is being renewed", lease.name),
            Self::AddressesHeld { .. } => f.write_str("a watch saw Node addresses change only as planned"),
            Self::TaintCleared { .. } => f.write_str("the CCM clears the taint"),
            Self::NodeAsPlanned { .. } => f.write_str("UID, providerID, addresses and labels are as planned"),
            Self::NodeReady { .. } => f.write_str("the Node is Ready"),
            Self::ApiServersInRotation { .. } => {
                f.write_str("the other API servers have had time to rejoin their balancer")
            }
            Self::ComponentReady { component, .. } => write!(f, "every other {component} is ready"),
            Self::StaticPodRunning { component, health: Some(_), .. } => {
                write!(f, "{component} runs with these flags and is healthy, and its old process is gone")
            }
            Self::StaticPodRunning { component, .. } => {
                write!(f, "{component} runs with these flags in a ready container, and its old process is gone")
            }
            Self::NoInTreeControllerManager { allows_leader_migration: true, .. } => f.write_str(
                "every in-tree kube-controller-manager has leader migration on: running, on disk and for good",
            ),
            Self::NoInTreeControllerManager { .. } => {
                f.write_str("no in-tree kube-controller-manager is left: running, on disk or on a timer")
            }
            Self::NewKubeletsInTree { .. } => f.write_str("no Node has joined with an external kubelet meanwhile"),
            Self::ControllerManagersInTree => f.write_str("every kube-controller-manager is in-tree"),
            Self::ServiceRunning { component, .. } => write!(f, "{component} runs with these flags, and stays up"),
            Self::CcmDeclared { workload, controllers } if controllers.is_empty() => write!(f, "{workload} is gone"),
            Self::CcmDeclared { workload, controllers } => write!(f, "{workload} has {}", names(controllers)),
            Self::KubeletReports { node, .. } => write!(f, "the kubelet of {node} runs with these flags"),
            Self::PluginAnswers { program, image, .. } => write!(f, "{program} gives a login for {image}"),
            Self::PodsReplaced { .. } => f.write_str("the evicted pods run again"),
            Self::VolumesDetached { .. } => f.write_str("the Node's volumes are detached"),
            Self::CsiMigration { plugins, is_on: false, .. } => {
                write!(f, "its CSINode no longer lists {}", plugins.join(", "))
            }
            Self::CsiMigration { plugins, drivers, .. } => {
                write!(f, "its CSINode lists {}", [&plugins[..], drivers].concat().join(", "))
            }
            Self::VolumesMigrated { .. } => f.write_str("no Node uses an in-tree volume plugin"),
            Self::VolumesRegistered { plugin } => write!(f, "the CSI driver has registered the volumes of {plugin}"),
            Self::VolumeMounted { driver, .. } => {
                write!(f, "the scratch volume is attached and mounted through {driver}")
            }
            Self::ObjectsGone { .. } => f.write_str("they are gone"),
            Self::ObjectsExist { objects } => {
                write!(f, "{} exist", objects.iter().map(ToString::to_string).collect::<Vec<_>>().join(" and "))
            }
            Self::DriverControllerReady { workload, .. } => write!(f, "{workload} is ready"),
            Self::DriverRegistered { driver, except } if except.is_empty() => {
                write!(f, "every Node's CSINode lists {driver}")
            }
            Self::DriverRegistered { driver, except } => {
                write!(f, "every Node's CSINode lists {driver}, except on {}", except.join(", "))
            }
            Self::ScratchPodSucceeded { pod, driver, .. } => {
                write!(f, "{pod} succeeds, with a scratch volume of {driver}")
            }
            Self::ScratchVolumeDeleted { driver, .. } => write!(f, "{driver} has deleted the scratch volume"),
            Self::DriverUnused { driver, .. } => write!(f, "no volume needs {driver}"),
            Self::DriverPodsGone { driver } => write!(f, "the pods of {driver} are gone"),
            Self::KubeletConfigured { .. } => {
                f.write_str("the files on disk give these flags, and keep the Node's name")
            }
            Self::KubeletRunning { .. } => {
                f.write_str("the kubelet runs with these flags, and has a heartbeat newer than its restart")
            }
            Self::PodsAdmissible { .. } => f.write_str("the kubelet would admit each running pod again"),
            Self::PodsSurvived { .. } => {
                f.write_str("every pod keeps its sandbox and its containers, and is ready again")
            }
            Self::LoadBalancersEnsured { services } => {
                let names: Vec<_> = services.iter().map(|balancer| balancer.service.name.as_str()).collect();
                match names.len() {
                    0 => f.write_str("each load balancer that there is by then is ensured afresh"),
                    1..=3 => write!(f, "ensured afresh, at the same address: {}", names.join(", ")),
                    count => write!(f, "{count} load balancers are ensured afresh, at the same address"),
                }
            }
            Self::BalancerHasAddress { service } => write!(f, "{service} gets an address"),
            Self::RoutesHealthy { .. } => f.write_str("no route fails"),
            Self::NodesProven { free_to_go, may_be_down, .. } => {
                write!(f, "every Node is proven{}", if *may_be_down { "" } else { " and Ready" })?;
                if free_to_go.is_empty() { Ok(()) } else { write!(f, ", or free to go ({})", free_to_go.join(", ")) }
            }
            Self::NodesExist { .. } => f.write_str("every Node whose machine answers is still there, with its UID"),
            Self::AuditClean => f.write_str("a fresh audit is clean"),
            Self::LoadBalancersKept { .. } => f.write_str("every load balancer has its address, and none fails"),
            Self::ApiAnswers => f.write_str("the API server answers"),
            Self::OperatorCheck => f.write_str("your --check-cmd succeeds"),
        }
    }
}
