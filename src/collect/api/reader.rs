//! Takes API objects into a snapshot one at a time, whether they come from a server or from a dump.

use std::collections::BTreeMap;

use serde_json::Value;

use super::storage::{add_csi_user, in_tree_class, in_tree_source};
use super::{Collected, grants, images};
use crate::cluster::objects::{self, NodeAffinity, csi, items};
use crate::cluster::{Result, api};
use crate::flags::{self, Flags};
use crate::installer::kubeadm;
use crate::model::{
    AffinityMismatch, Component, ControlPlanePod, Fact, Kind, ObjectRef, PendingUpdate, Pods, SCRATCH,
    SYSTEM_NAMESPACE, Snapshot, Volumes,
};

#[derive(Default)]
pub struct ObjectReader {
    pub collected: Collected,
    /// A pod that some workload owns runs a CCM.
    has_ccm_pod: bool,
    /// Pods and their Nodes' names, until those Nodes are known.
    affinities: Vec<(ObjectRef, String, NodeAffinity)>,
    /// Secrets in the files given, until it is known which of them the config refers to.
    pub secrets: Vec<Value>,
    /// Roles and bindings, until it is known which accounts matter.
    pub rbac: Vec<(Kind, api::Rbac)>,
}

impl ObjectReader {
    pub fn new(collected: Collected) -> Self {
        Self { collected, ..Self::default() }
    }

    pub fn absorb(&mut self, kind: Kind, object: &Value, origin: &str) -> Result<()> {
        expect(&mut self.collected.snapshot, kind, origin);
        let reference = ObjectRef::of(kind, object);
        let snapshot = &mut self.collected.snapshot;
        if matches!(kind, Kind::DaemonSet | Kind::Deployment)
            && reference.namespace.as_deref() == Some(SYSTEM_NAMESPACE)
        {
            snapshot.system_workloads.insert(reference.name.clone());
        }
        snapshot
            .autoscalers
            .extend((kind == Kind::Deployment && objects::is_autoscaler(object)).then(|| reference.clone()));
        // A workload counts as the pod that its template would make.
        let pod = match kind {
            Kind::Pod => api::read(object),
            _ => api::Pod { spec: api::read(objects::pod_spec(kind, object)), ..api::Pod::default() },
        };
        if let Fact::Known { value: uses, .. } = &mut snapshot.image_uses {
            uses.extend(images::uses(&reference, &pod));
        }
        let volumes = items(&objects::pod_spec(kind, object)["volumes"]).iter().filter(|_| kind != Kind::Pod);
        snapshot.template_volumes.extend(volumes.filter_map(|volume| in_tree_source(&reference.to_string(), volume)));
        add_csi_user(snapshot, &reference, |plugin| {
            pod.spec.volumes.iter().any(|volume| volume.csi.driver == plugin.csi_driver)
        });
        if kind == Kind::CronJob || object["spec"]["replicas"] == 0 {
            let labels =
                objects::selected_labels(&reference.to_string(), pod.spec.node_selector.as_ref(), pod.spec.terms());
            snapshot.template_label_uses.extend(labels);
        }
        if object["spec"]["type"] == "LoadBalancer" {
            snapshot
                .owners
                .extend(objects::owner(&object["metadata"]).map(|owner| (reference.to_string(), owner.into())));
        }
        match kind {
            Kind::Node => snapshot.nodes.extend([objects::node(object)?], origin),
            Kind::Pod => {
                self.absorb_pod(object, &pod, origin)?;
                if let Some(affinity) = NodeAffinity::of_running(&pod) {
                    self.check_affinity(reference, pod.spec.node_name.unwrap_or_default(), affinity);
                }
            }
            Kind::DaemonSet | Kind::Deployment => {
                snapshot.unproven_updates.extend(PendingUpdate::of(object).map(|_| reference.clone()));
                match objects::node_manager_args(object).filter(|_| kind == Kind::DaemonSet) {
                    Some(args) => {
                        snapshot.node_manager_args.insert(reference.to_string(), args);
                        snapshot.node_managers.insert(reference);
                    }
                    None => snapshot.ccms.extend(objects::ccm(kind, object)?, origin),
                }
            }
            Kind::Namespace if reference.name == SYSTEM_NAMESPACE => {
                let level = &object["metadata"]["labels"]["pod-security.kubernetes.io/enforce"];
                snapshot.pod_security = level.as_str().map(String::from);
            }
            _ if grants::KINDS.contains(&kind) => self.rbac.push((kind, api::read(object))),
            Kind::Secret => self.secrets.push(object.clone()),
            Kind::Service => snapshot.load_balancers.extend(objects::load_balancer(object)?, origin),
            Kind::PersistentVolume => {
                let volume: api::PersistentVolume = api::read(object);
                add_csi_user(snapshot, &reference, |plugin| {
                    csi::needs_driver(&volume, plugin.csi_driver, plugin.topology_keys)
                        && !csi::is_bound_scratch(&volume)
                });
                if let Fact::Known { value: Volumes { in_tree, claims, label_uses }, .. } =
                    &mut snapshot.persistent_volumes
                {
                    let (subject, spec) = (reference.to_string(), &object["spec"]);
                    if let Some(source) = in_tree_source(&subject, spec) {
                        in_tree.insert(source);
                        let claim: api::Reference = api::read(&spec["claimRef"]);
                        claims.insert(format!("{}/{}", claim.namespace.unwrap_or_default(), claim.name));
                    }

                    label_uses.extend(objects::selected_labels(
                        &subject,
                        None,
                        &volume.spec.node_affinity.required.terms,
                    ));
                }
            }
            Kind::StorageClass if reference.name.starts_with(SCRATCH) => {}
            Kind::StorageClass => {
                let class: api::StorageClass = api::read(object);
                add_csi_user(snapshot, &reference, |plugin| plugin.csi_driver == class.provisioner);
                let in_tree = in_tree_class(&reference.to_string(), &class);
                snapshot
                    .class_options
                    .extend(in_tree.iter().map(|found| (found.subject.clone(), csi::class_options(&class))));
                snapshot.storage_classes.extend(in_tree, origin)
            }
            Kind::CSIDriver => snapshot.csi_drivers.extend([reference.name], origin),
            Kind::CSINode => snapshot.csi_nodes.extend([objects::csi_node(object)], origin),
            Kind::ConfigMap if reference == kubeadm::config_map() => {
                snapshot.kubeadm_config = kubeadm_config(&mut snapshot.owners, object)
            }
            _ => {}
        }
        Ok(())
    }

    /// A field that is read here must be in `cluster/pod_outline.rs`, unless `objects::is_read_whole` holds.
    fn absorb_pod(&mut self, object: &Value, pod: &api::Pod, origin: &str) -> Result<()> {
        let Fact::Known {
            value: Pods { kube_proxies, label_uses, inline_volumes, host_ports, device_uses, .. }, ..
        } = &mut self.collected.snapshot.pods
        else {
            return Ok(());
        };
        if pod.has_ended() {
            return Ok(());
        }
        let (reference, spec, owner) = (ObjectRef::of(Kind::Pod, object), &pod.spec, pod.workload());
        // Replicas count once, as their owner.
        let namespace = pod.metadata.namespace.as_deref().unwrap_or_default();
        let subject = owner
            .map_or(reference.to_string(), |owner| format!("{}/{namespace}/{}", owner.kind.to_lowercase(), owner.name));
        label_uses.extend(objects::selected_labels(&subject, spec.node_selector.as_ref(), spec.terms()));
        inline_volumes
            .extend(items(&object["spec"]["volumes"]).iter().filter_map(|volume| in_tree_source(&subject, volume)));
        device_uses.extend(objects::device_uses(&reference, pod));
        kube_proxies.extend(objects::kube_proxy(object)?);
        for port in spec.containers.iter().flat_map(|container| &container.ports).filter_map(|port| port.host_port) {
            host_ports.entry(spec.node_name.clone().unwrap_or_default()).or_default().insert(port, subject.clone());
        }
        if let Some(found) = objects::control_plane_pod(object)? {
            let env = objects::container_env(object, &found.container);
            add_control_plane(&mut self.collected, found, env);
        } else if let Some(ccm) = objects::ccm(Kind::Pod, object)? {
            match owner {
                Some(_) => self.has_ccm_pod |= !pod.metadata.is_deleted(),
                None => self.collected.snapshot.ccms.extend([ccm], origin),
            }
        }
        Ok(())
    }

    /// Call it after the last object.
    pub fn finish(&mut self) {
        let snapshot = &mut self.collected.snapshot;
        if self.has_ccm_pod && snapshot.ccms.value().is_some_and(Vec::is_empty) {
            snapshot.ccms = Fact::unknown("a pod runs one, and no DaemonSet or Deployment of it was seen");
        }
        sort_lists(snapshot);
        for (pod, node, affinity) in std::mem::take(&mut self.affinities) {
            self.check_affinity(pod, node, affinity);
        }
    }

    fn check_affinity(&mut self, pod: ObjectRef, node: String, affinity: NodeAffinity) {
        let Some(found) = self.collected.snapshot.node(&node) else {
            return self.affinities.push((pod, node, affinity));
        };
        if let (Some(requirement), Fact::Known { value: pods, .. }) =
            (affinity.unmet_by(found), &mut self.collected.snapshot.pods)
        {
            pods.mismatches.insert(AffinityMismatch { node, pod, requirement });
        }
    }
}

/// Makes the facts of a kind known, and empty until objects are added.
pub fn expect(snapshot: &mut Snapshot, kind: Kind, origin: &str) {
    fn start<T: Default>(fact: &mut Fact<T>, origin: &str) {
        if fact.value().is_none() {
            *fact = Fact::known(T::default(), origin);
        }
    }

    if matches!(kind, Kind::Pod | Kind::DaemonSet | Kind::Deployment | Kind::StatefulSet | Kind::CronJob) {
        start(&mut snapshot.image_uses, origin);
    }
    match kind {
        Kind::Node => start(&mut snapshot.nodes, origin),
        Kind::Pod => start(&mut snapshot.pods, origin),
        Kind::DaemonSet | Kind::Deployment => start(&mut snapshot.ccms, origin),
        Kind::Service => start(&mut snapshot.load_balancers, origin),
        Kind::PersistentVolume => start(&mut snapshot.persistent_volumes, origin),
        Kind::StorageClass => start(&mut snapshot.storage_classes, origin),
        Kind::CSIDriver => start(&mut snapshot.csi_drivers, origin),
        Kind::CSINode => start(&mut snapshot.csi_nodes, origin),
        _ => {}
    }
}

/// A list that broke off is unknown as a whole.
pub fn give_up(snapshot: &mut Snapshot, kind: Kind, reason: &str) {
    match kind {
        Kind::Node => snapshot.nodes = Fact::unknown(reason),
        Kind::Pod => snapshot.pods = Fact::unknown(reason),
        Kind::DaemonSet | Kind::Deployment => snapshot.ccms = Fact::unknown(reason),
        Kind::Service | Kind::Event => snapshot.load_balancers = Fact::unknown(reason),
        Kind::PersistentVolume => snapshot.persistent_volumes = Fact::unknown(reason),
        Kind::StorageClass => snapshot.storage_classes = Fact::unknown(reason),
        Kind::CSIDriver => snapshot.csi_drivers = Fact::unknown(reason),
        Kind::CSINode => snapshot.csi_nodes = Fact::unknown(reason),
        Kind::StatefulSet | Kind::CronJob => snapshot.image_uses = Fact::unknown(reason),
        _ => {}
    }
}

pub fn add_control_plane(collected: &mut Collected, mut found: ControlPlanePod, env: BTreeMap<String, String>) {
    // By its name, as a secret can start with a slash too. A file of the image is not the host's.
    let names_a_file = |(name, path): &(&String, &String)| {
        ["_FILE", "_FILEPATH", "_DIR", "_BUNDLE", "_APPLICATION_CREDENTIALS"].iter().any(|end| name.ends_with(end))
            && path.starts_with('/')
            && (found.is_service || found.host_path(path).is_some())
    };
    found.env_files = env.iter().filter(names_a_file).map(|(name, path)| (name.clone(), path.clone())).collect();
    let Fact::Known { value: Pods { control_plane, .. }, .. } = &mut collected.snapshot.pods else { return };
    // The CCM inherits from the first in-tree one; see `CcmSpec::controller_manager`.
    let rank = |pod: &ControlPlanePod| (!Flags::of(&pod.args).is_in_tree(), pod.name.clone(), pod.node.clone());
    let mut rivals = control_plane.iter().filter(|other| other.component == found.component);
    if found.component == Component::ControllerManager && rivals.all(|other| rank(&found) < rank(other)) {
        env.into_iter().for_each(|(name, value)| collected.secrets.insert(name, value));
    }
    control_plane.push(found);
}

/// Also drops what overlapping dumps repeat, so that a plan does not depend on the input's order.
pub fn sort_lists(snapshot: &mut Snapshot) {
    fn sort<T, K: Ord>(list: &mut Vec<T>, key: impl Fn(&T) -> K) {
        list.sort_by_key(&key);
        list.dedup_by_key(|item| key(item));
    }
    fn sort_fact<T, K: Ord>(fact: &mut Fact<Vec<T>>, key: impl Fn(&T) -> K) {
        if let Fact::Known { value, .. } = fact {
            sort(value, key);
        }
    }
    sort_fact(&mut snapshot.nodes, |node| node.name.clone());
    sort_fact(&mut snapshot.ccms, |ccm| (ccm.is_preflight(), ccm.workload.clone()));
    sort_fact(&mut snapshot.csi_nodes, |node| node.name.clone());
    sort_fact(&mut snapshot.load_balancers, |balancer| balancer.service.clone());
    sort_fact(&mut snapshot.storage_classes, Clone::clone);
    if let Fact::Known { value: pods, .. } = &mut snapshot.pods {
        sort(&mut pods.control_plane, |pod| (pod.component, pod.name.clone(), pod.node.clone(), pod.args.clone()));
        sort(&mut pods.kube_proxies, |proxy| proxy.node.clone());
    }
}

/// Masked. `owners` learns which tool would undo an edit of it.
pub fn kubeadm_config(owners: &mut BTreeMap<String, String>, config_map: &Value) -> Fact<String> {
    let name = kubeadm::config_map().to_string();
    owners.extend(objects::owner(&config_map["metadata"]).map(|owner| (name.clone(), owner.into())));
    Fact::from_read(config_map["data"][kubeadm::CONFIG_KEY].as_str().map(flags::kubeadm::mask).transpose(), name)
}
