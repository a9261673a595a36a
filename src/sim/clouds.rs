//! Where another cloud's cluster, or its CCM, behaves unlike that of AWS. This follows each CCM's source.

use serde_json::{Value, json};

use super::World;
use super::fixture::SECRET;
use crate::cluster::objects::items;
use crate::collect::{ConfigOverrides, Input};
use crate::model::{Kind, MigrationSpec, Minor, ObjectRef};
use crate::provider::samples::{PASSWORD, Sample, sample};

pub const ALLOCATOR: [(&str, &str); 4] = [
    ("allocate-node-cidrs", "true"),
    ("cidr-allocator-type", "CloudAllocator"),
    ("cluster-cidr", "10.244.0.0/16"),
    ("configure-cloud-routes", "false"),
];
const LEADER: &str = "control-plane.alpha.kubernetes.io/leader";
const PROBE: &str = "service.beta.kubernetes.io/port_80_health-probe_protocol";

impl World {
    pub fn cloud(&self) -> &'static Sample {
        sample(self.cloud.unwrap_or("aws"))
    }

    pub fn is_adoption(&self) -> bool {
        !self.cloud().provider().info().was_in_tree
    }

    pub fn workload(&self) -> ObjectRef {
        let name = format!("{}-cloud-controller-manager", self.cloud().cloud);
        let preflight = Kind::DaemonSet.in_system(&format!("{name}{}", crate::model::PREFLIGHT));
        if self.cluster.peek(&preflight).is_some() { preflight } else { Kind::DaemonSet.in_system(&name) }
    }

    pub(super) fn cloud_config(&self) -> String {
        let comment = if self.cloud().config.starts_with('[') { format!("# {SECRET}\n") } else { String::new() };
        self.cloud().config.replace(PASSWORD, SECRET) + &comment
    }

    /// What the operator says on the command line.
    pub(super) fn overrides(&self) -> ConfigOverrides {
        let needs_config =
            self.gives_config.get() || (self.is_adoption() && self.cluster.peek(&self.workload()).is_none());
        ConfigOverrides {
            cloud_config: needs_config.then(|| Input {
                name: "given".into(),
                text: self.cloud_config(),
                ..Input::default()
            }),
            ..ConfigOverrides::default()
        }
    }

    pub(super) fn provider_flag(&self) -> Option<String> {
        self.is_adoption().then(|| self.cloud().cloud.into())
    }

    pub(super) fn migration_spec(&self) -> MigrationSpec {
        let has_image = self.cloud().provider().image(Minor(self.cloud().minor)).is_some();
        let has_image = has_image && !(["vsphere", "gce"].contains(&self.cloud().cloud) && self.has_volume());
        let needs_mirror = self.cloud().cloud == "vsphere" && self.choices.borrow().lasting.install_csi_driver;
        let image_registry = needs_mirror.then(|| "mirror".into());
        MigrationSpec {
            image: (!has_image).then(|| "mirror/ccm:v1".into()),
            image_registry,
            ..MigrationSpec::default()
        }
    }

    pub(super) fn initialise(&self, object: &ObjectRef, node: &Value) {
        let number = object.name[3..].split('.').next().unwrap().parse().unwrap();
        self.cluster.put(object, &json!({"spec": {"providerID": self.cloud().provider_id(number)}}));
        let patch = match self.cloud().cloud {
            "aws" => json!({"metadata": {"labels": {"topology.k8s.aws/zone-id": "use1-az1"}}}),
            "gce" => {
                let mark =
                    json!({"type": "NetworkUnavailable", "status": "True", "message": "Node created without a route"});
                json!({"status": {"conditions": with_condition(node, mark)}})
            }
            "azure" => json!({}),
            _ => json!({"metadata": {"labels": {"node.kubernetes.io/instance-type": "large"}}}),
        };
        self.cluster.put(object, &patch);
    }

    /// What the CCM's first sync does to a balancer.
    pub(super) fn adopt(&self, object: &ObjectRef, service: &Value) {
        let address = match self.cloud().cloud {
            _ if self.faults.borrow().ccm_replaces_balancers || self.is_adoption() => Some("new.elb"),
            "cloudstack" => service["spec"]["loadBalancerIP"].is_null().then_some("new.elb"),
            _ => None,
        };
        if let Some(address) = address {
            self.cluster.put(object, &json!({"status": {"loadBalancer": {"ingress": [{"hostname": address}]}}}));
        }
        let is_probed_as_before = service["metadata"]["annotations"][PROBE] == "tcp";
        // The CCM goes by appProtocol from 1.24, and a world with a volume is older.
        let follows_app_protocol = self.cloud().cloud == "azure" && !self.has_volume();
        assert!(!follows_app_protocol || is_probed_as_before, "the probe asks for /, and every Node is out");
        self.cluster.put(object, &json!({"metadata": {"finalizers": ["service.kubernetes.io/load-balancer-cleanup"]}}));
    }

    /// Before 1.17 kube-controller-manager has no Lease.
    pub(super) fn elect(&self, lease: &ObjectRef, identity: &str) {
        let record = json!({"holderIdentity": identity});
        match self.cloud().minor {
            17.. => self.cluster.put(lease, &json!({"spec": record})),
            _ => self.cluster.put(
                &Kind::Endpoints.in_system(&lease.name),
                &json!({"metadata": {"annotations": {LEADER: record.to_string()}}}),
            ),
        }
    }
}

/// The Node's conditions, with this one in the place of any of its type.
pub fn with_condition(node: &Value, condition: Value) -> Vec<Value> {
    let others = items(&node["status"]["conditions"]).iter().filter(|other| other["type"] != condition["type"]);
    others.cloned().chain([condition.clone()]).collect()
}
