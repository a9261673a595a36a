use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Backup, BalancerAddresses, Ccm, ClassOptions, Component, ControlPlanePod, Creator, CsiNode, Declaration, Drains,
    DriverObject, DriverProof, Fact, Finding, Format, Grant, Host, HostRef, ImageUse, Kind, LabelUse, LoadBalancer,
    MigrationSpec, Minor, Node, ObjectRef, Origins, Pods, RecordedSpec, RuleId, Unknown, VolumeUse, Volumes, Waiver,
    is_managed,
};

/// All that was observed of a cluster. It holds no secret.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Snapshot {
    pub cluster: ClusterRef,
    /// The API server's version.
    pub version: Fact<String>,
    /// Sorted by name.
    pub nodes: Fact<Vec<Node>>,
    pub pods: Fact<Pods>,
    /// Workloads that run a cloud-controller-manager.
    pub ccms: Fact<Vec<Ccm>>,
    /// DaemonSets that initialise Nodes in the place of a CCM's `cloud-node`.
    pub node_managers: BTreeSet<ObjectRef>,
    /// Their arguments, masked, by their names.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub node_manager_args: BTreeMap<String, Vec<String>>,
    /// The Pod Security level that kube-system enforces by its label.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_security: Option<String>,
    pub load_balancers: Fact<Vec<LoadBalancer>>,
    /// Those that were healthy when the migration's handover first began. `None` until then.
    pub recorded_balancers: Option<BalancerAddresses>,
    pub persistent_volumes: Fact<Volumes>,
    /// StorageClasses, by the in-tree plugin that each provisions with.
    pub storage_classes: Fact<Vec<VolumeUse>>,
    /// Inline volumes of workloads, which may have no pod now.
    pub template_volumes: BTreeSet<VolumeUse>,
    /// The same for the labels that they select. A workload that has a pod is left to that.
    pub template_label_uses: BTreeSet<LabelUse>,
    pub csi_drivers: Fact<Vec<String>>,
    pub csi_nodes: Fact<Vec<CsiNode>>,
    /// By the subjects of `storage_classes`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub class_options: BTreeMap<String, ClassOptions>,
    /// By CSI driver, one of the volumes, pods or classes that name it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub csi_users: BTreeMap<String, ObjectRef>,
    /// Read only with `--install-csi-driver`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub csi_objects: Vec<DriverObject>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub csi_proof: Option<DriverProof>,
    /// For a CSI driver with a migration switch of its own, whether that is on. By plugin.
    pub csi_switches: BTreeMap<String, Fact<bool>>,
    /// Read only where CSI migration can still be turned on or off.
    pub drains: Fact<Drains>,
    pub image_uses: Fact<BTreeSet<ImageUse>>,
    /// Those of the `kubernetes` Endpoints. Read only where no pod shows an API server.
    pub api_addresses: Vec<String>,
    /// The ClusterConfiguration in the `kubeadm-config` ConfigMap, masked.
    pub kubeadm_config: Fact<String>,
    /// Which GitOps tool would undo an edit of that ConfigMap, or of a Service.
    pub owners: BTreeMap<String, String>,
    /// The in-tree provider's config, masked. The origin is its path.
    pub cloud_config: Fact<String>,
    /// The data of the Secret that the config refers to, masked.
    pub config_secret: Fact<BTreeMap<String, String>>,
    /// The CCM's own config. It takes the place of the in-tree one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ccm_config: Option<super::CcmConfig>,
    /// What the migration's record, or the saved snapshot, says of earlier commands.
    #[serde(flatten)]
    pub recorded: RecordedSpec,
    /// The names of the DaemonSets and Deployments in kube-system, which tell some installers apart.
    pub system_workloads: BTreeSet<String>,
    /// Deployments that add and remove Nodes, unless they are scaled to zero.
    pub autoscalers: BTreeSet<ObjectRef>,
    /// Objects that already have one of the names that ccmctl would create. Secrets are without their data.
    pub existing_objects: Fact<Vec<Value>>,
    /// What RBAC allows a CCM's accounts, by `NAMESPACE/NAME`. An account that is not here is not known.
    pub grants: BTreeMap<String, Vec<Grant>>,
    /// Those of the checks beside a migration's own that had nothing to go by.
    pub unread: Vec<Unknown>,
    /// Places in the files given that could hide an in-tree provider or volume.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unread_files: Vec<Unknown>,
    /// From files.
    pub declarations: Vec<Declaration>,
    /// Where in the files each subject is.
    pub origins: BTreeMap<String, Origins>,
    /// What reading the files has found, under the IDs of rules.
    pub file_findings: Vec<Finding>,
    /// The installer whose config one of the files is.
    pub declared_installer: Option<String>,
    /// By Node name, or for a host that is no Node by its address. Empty when host access was not asked for.
    pub hosts: BTreeMap<String, Fact<Host>>,
    /// The workloads whose update has begun, and is not proven.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub unproven_updates: BTreeSet<ObjectRef>,
    /// Of the CCM, its node manager and its CSI drivers. Read only for `upgrade`, `eject` and Helm's values.
    #[serde(skip)]
    pub workloads: Vec<super::Workload>,
    /// The stored configs of the kubelets and of kube-proxy, masked, by ConfigMap and key. Read only for `upgrade`.
    #[serde(skip)]
    pub component_configs: BTreeMap<(ObjectRef, &'static str), String>,
}

impl Format for Snapshot {
    const KIND: &'static str = "ccmctl snapshot";
    const VERSION: u64 = 2;
}

impl Snapshot {
    pub fn minor(&self) -> Option<Minor> {
        let from_pods = || {
            Component::CONTROL_PLANE
                .into_iter()
                .flat_map(|component| self.control_plane(component))
                .filter_map(|pod| pod.tag()?.parse().ok())
                .min()
        };
        self.version.value().and_then(|version| version.parse().ok()).or_else(from_pods)
    }

    /// Kubelets may be older than the API server.
    pub fn oldest_minor(&self) -> Option<Minor> {
        self.nodes.items().iter().filter_map(|node| node.kubelet_version.parse().ok()).chain(self.minor()).min()
    }

    pub fn node(&self, name: &str) -> Option<&Node> {
        let nodes = self.nodes.items();
        nodes.binary_search_by_key(&name, |node| &node.name).ok().map(|at| &nodes[at])
    }

    pub fn host(&self, node: &str) -> Option<&Host> {
        self.hosts.get(node)?.value()
    }

    /// Of every host that could be read.
    pub fn backups(&self) -> impl Iterator<Item = &Backup> {
        self.hosts.values().filter_map(Fact::value).flat_map(|host| &host.backups)
    }

    pub fn host_ref(&self, node: &Node) -> HostRef {
        let address = self.host(&node.name).map(|host| host.address.as_str()).or(node.internal_ip());
        HostRef { name: node.name.clone(), address: address.unwrap_or(&node.name).into() }
    }

    /// The same for a host that may be no Node.
    pub fn host_named(&self, name: &str) -> HostRef {
        self.node(name).map_or_else(|| HostRef { name: name.into(), address: name.into() }, |node| self.host_ref(node))
    }

    pub fn csi_node(&self, name: &str) -> Option<&CsiNode> {
        let nodes = self.csi_nodes.items();
        nodes.binary_search_by_key(&name, |node| &node.name).ok().map(|at| &nodes[at])
    }

    pub fn has_read_volumes(&self) -> bool {
        self.persistent_volumes.value().is_some() && self.storage_classes.value().is_some()
    }

    pub fn lists_driver(&self, node: &str, driver: &str) -> bool {
        self.csi_node(node).is_some_and(|csi| csi.drivers.iter().any(|name| name == driver))
    }

    pub fn creator_of(&self, object: &ObjectRef) -> Option<Creator> {
        self.csi_objects.iter().find(|found| found.object == *object).map(|found| found.creator)
    }

    /// The objects that `migrate` has created for a CSI driver.
    pub fn installed_for<'a>(&'a self, driver: &'a str) -> impl Iterator<Item = &'a ObjectRef> {
        let objects =
            self.csi_objects.iter().filter(move |found| found.driver == driver && found.creator == Creator::Migrate);
        objects.map(|found| &found.object)
    }

    pub fn control_plane(&self, component: Component) -> impl Iterator<Item = &ControlPlanePod> {
        self.pods.value().into_iter().flat_map(|pods| &pods.control_plane).filter(move |pod| pod.component == component)
    }

    pub fn is_control_plane(&self, node: &Node) -> bool {
        node.has_control_plane_role()
            || self.pods.value().is_some_and(|pods| pods.control_plane.iter().any(|pod| pod.node == node.name))
    }

    /// A worker that is not Ready, and that the operator has given up: a migration leaves it alone,
    /// and the CCM may delete it.
    pub fn is_free_to_go(&self, node: &Node, waivers: &[Waiver]) -> bool {
        !node.ready
            && !self.is_control_plane(node)
            && waivers.iter().any(|waiver| waiver.covers(RuleId::NodeNotReady, &node.subject()))
    }

    /// The path of the manifest that a mirror pod stands for.
    pub fn manifest_path(&self, pod: &ControlPlanePod) -> Option<&String> {
        self.host(&pod.node)?.static_pods.get(pod.static_name())?.first()
    }

    pub fn workload(&self, object: &ObjectRef) -> Option<&super::Workload> {
        self.workloads.iter().find(|found| found.object == *object)
    }

    /// Whether a volume or a StorageClass needs this in-tree plugin.
    pub fn uses_plugin(&self, plugin: &str) -> bool {
        self.volume_uses().any(|found| found.plugin == plugin)
    }

    /// While a control plane is being upgraded, its API servers differ.
    pub fn control_plane_minor(&self) -> Option<Minor> {
        let pods = Component::CONTROL_PLANE.into_iter().flat_map(|component| self.control_plane(component));
        pods.filter_map(|pod| pod.tag()?.parse().ok()).chain(self.minor()).min()
    }

    pub fn ccm(&self) -> Option<&Ccm> {
        self.ccms.items().first()
    }

    /// The load balancers that a run must prove, each at the address that it must keep. One that was recorded counts
    /// whatever its state is now: its failure may be the CCM's doing.
    pub fn balancers_to_prove<'a>(&'a self, waivers: &'a [Waiver]) -> impl Iterator<Item = LoadBalancer> {
        let balancers = self.load_balancers.items().iter().filter(|balancer| !balancer.is_excused_by(waivers));
        balancers.filter_map(|balancer| {
            let ingress = self.recorded_address(balancer).or(balancer.is_healthy().then_some(&balancer.ingress))?;
            Some(LoadBalancer { ingress: ingress.clone(), sync_error: None, ..balancer.clone() })
        })
    }

    pub fn recorded_address(&self, balancer: &LoadBalancer) -> Option<&Vec<String>> {
        self.recorded_balancers.as_ref()?.get(&balancer.uid)
    }

    pub fn label_uses(&self) -> impl Iterator<Item = &LabelUse> {
        let of_pods = self.pods.value().into_iter().flat_map(|pods| &pods.label_uses);
        of_pods
            .chain(&self.template_label_uses)
            .chain(self.persistent_volumes.value().into_iter().flat_map(|volumes| &volumes.label_uses))
    }

    /// Pods and PersistentVolumes that use an in-tree volume plugin.
    pub fn in_tree_volumes(&self) -> impl Iterator<Item = &VolumeUse> {
        let of_pods = self.pods.value().into_iter().flat_map(|pods| &pods.inline_volumes);
        of_pods
            .chain(&self.template_volumes)
            .chain(self.persistent_volumes.value().into_iter().flat_map(|volumes| &volumes.in_tree))
    }

    /// The same, and StorageClasses.
    pub fn volume_uses(&self) -> impl Iterator<Item = &VolumeUse> {
        self.in_tree_volumes().chain(self.storage_classes.items())
    }

    /// Without what no rollback, no `verify` and no `generate manifests` looks at.
    pub fn baseline(&self, spec: &MigrationSpec) -> Self {
        let mut baseline = Self {
            cluster: self.cluster.clone(),
            version: self.version.clone(),
            nodes: self.nodes.clone(),
            ccms: self.ccms.clone(),
            recorded: spec.to_record(),
            api_addresses: self.api_addresses.clone(),
            cloud_config: self.cloud_config.clone(),
            config_secret: self.config_secret.clone(),
            load_balancers: self.load_balancers.clone(),
            kubeadm_config: self.kubeadm_config.clone(),
            existing_objects: self.existing_objects.clone(),
            csi_drivers: self.csi_drivers.clone(),
            ..Self::default()
        };
        if let Fact::Known { value: pods, origin } = &self.pods {
            baseline.pods = Fact::known(Pods { control_plane: pods.control_plane.clone(), ..Pods::default() }, origin);
        }
        baseline
    }

    /// The objects with the CCM's names that ccmctl has created since then.
    pub fn created_since<'a>(&'a self, baseline: &'a Self) -> impl Iterator<Item = ObjectRef> {
        let name = |object: &Value| Some(ObjectRef::of(Kind::of(object)?, object));
        let old: Vec<_> = baseline.existing_objects.items().iter().filter_map(name).collect();
        let ours = self.existing_objects.items().iter().filter(|object| is_managed(object)).filter_map(name);
        ours.filter(move |object| !old.contains(object))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ClusterRef {
    pub context: Option<String>,
    pub server: Option<String>,
    /// The UID of the kube-system namespace, which lasts as long as the cluster.
    pub uid: Option<String>,
}
