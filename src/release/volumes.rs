//! In-tree volume plugins, and the CSI drivers that take their volumes over.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::model::{Kind, Minor, ObjectRef};

/// Off by default before 1.17. No plugin's gate works without it.
pub const UMBRELLA_GATE: &str = "CSIMigration";

const VSAN_PARAMETERS: [&str; 6] = [
    "hostfailurestotolerate",
    "forceprovisioning",
    "cachereservation",
    "diskstripes",
    "objectspacereservation",
    "iopslimit",
];

/// An in-tree volume plugin that needs a cloud provider.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct VolumePlugin {
    pub name: &'static str,
    pub cloud: &'static str,
    /// Its field in a PersistentVolume or a pod's volume.
    pub field: &'static str,
    pub gate: &'static str,
    /// The first minors in which the gate is beta, on by default, and locked on.
    pub beta: Minor,
    pub on_by_default: Minor,
    pub locked: Minor,
    pub csi_driver: &'static str,
    /// The driver's own labels for a Node's zone, and for its region.
    pub topology_keys: &'static [&'static str],
    /// A ConfigMap whose key `csi-migration` the driver obeys, and the namespaces that its releases keep it in.
    pub switch: Option<(&'static str, [&'static str; 2])>,
    pub registration: Option<Registration>,
}

/// The objects in which a driver records the in-tree volumes that it has registered with the cloud. A disk that is
/// detached before that can drop out of vCenter's catalogue (vsphere-csi-driver#2165).
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Registration {
    pub group: &'static str,
    version: &'static str,
    pub resource: &'static str,
    /// JSON pointers to the disk's path: in a PersistentVolume, and in such an object.
    in_volume: &'static str,
    in_record: &'static str,
}

impl Registration {
    pub fn list_path(&self) -> String {
        format!("/apis/{}/{}/{}", self.group, self.version, self.resource)
    }

    /// The driver cannot attach a volume that it has not registered, so one that was made by hand counts too.
    pub fn awaited<'a>(&self, volume: &'a Value) -> Option<&'a str> {
        let is_synced = ["Bound", "Available", "Released"].iter().any(|phase| volume["status"]["phase"] == *phase);
        volume.pointer(self.in_volume)?.as_str().filter(|_| is_synced)
    }

    pub fn recorded<'a>(&self, record: &'a Value) -> Option<&'a str> {
        record.pointer(self.in_record)?.as_str()
    }
}

impl VolumePlugin {
    pub fn named(name: &str) -> Option<&'static Self> {
        VOLUME_PLUGINS.iter().find(|plugin| plugin.name == name)
    }

    pub fn of_driver(driver: &str) -> Option<&'static Self> {
        VOLUME_PLUGINS.iter().find(|plugin| plugin.csi_driver == driver)
    }

    /// A cloud's plugin for disks.
    pub fn of_cloud(cloud: &str) -> Option<&'static Self> {
        VOLUME_PLUGINS.iter().find(|plugin| plugin.cloud == cloud)
    }

    pub fn driver(&self) -> ObjectRef {
        Kind::CSIDriver.named(self.csi_driver)
    }

    /// Whether a class of some in-tree plugin can have this parameter. None of those holds a secret.
    pub fn has_parameter(name: &str) -> bool {
        const NAMES: &str = "type fstype csi.storage.k8s.io/fstype zone zones zoned iops iopspergb encrypted kmskeyid replication-type \
            availability skuname storageaccounttype location storageaccount kind cachingmode resourcegroup diskiopsreadwrite \
            diskmbpsreadwrite diskencryptionsetid tags writeacceleratorenabled maxshares secretnamespace sharename protocol \
            networkendpointtype diskformat datastore storagepolicyname";
        NAMES.split(' ').chain(VSAN_PARAMETERS).any(|known| known.eq_ignore_ascii_case(name))
    }

    /// The gates that a component with these `gates` has yet to turn on.
    pub fn missing_gates(&self, minor: Minor, gates: &BTreeMap<String, bool>) -> Vec<&'static str> {
        let defaults = [(UMBRELLA_GATE, minor >= Minor(17)), (self.gate, minor >= self.on_by_default)];
        let off =
            defaults.into_iter().filter(|(name, default)| minor < self.locked && !gates.get(*name).unwrap_or(default));
        off.map(|(name, _)| name).collect()
    }

    /// How the names of its volumes start in a Node's status: in-tree, and through CSI.
    pub fn volume_prefixes(&self) -> [String; 2] {
        [format!("{}/", self.name), format!("kubernetes.io/csi/{}^", self.csi_driver)]
    }

    /// Why the driver refuses a volume or a class with these settings.
    pub fn refusal(&self, settings: &BTreeMap<String, String>) -> Option<String> {
        let value_of =
            |name: &str| settings.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value);
        // In-tree, such a volume got the least IOPS. The driver asks for none, which EC2 refuses.
        if value_of("type").is_some_and(|value| value == "io1") && value_of("iopsPerGB").is_none() {
            return Some(format!("{} does not take type: io1 without iopsPerGB", self.csi_driver));
        }
        settings.iter().find_map(|(key, value)| {
            let is_refused = match (self.field, key.to_lowercase().as_str()) {
                ("azureDisk", "storageaccount") => true,
                ("azureDisk", "kind") => !value.eq_ignore_ascii_case("managed"),
                // From v1.11 it shares only raw disks that were made for that (azuredisk-csi-driver#1208).
                ("azureDisk", "accessmodes") => value.ends_with("Many"),
                // One such volume also aborts the driver's sync of all others (vsphere-csi-driver#2863).
                ("vsphereVolume", "volumepath") => !value.contains('['),
                // It attaches a disk to one machine only, and makes these file systems.
                ("vsphereVolume", "accessmodes") => value.ends_with("Many"),
                ("vsphereVolume", "fstype") => {
                    !["", "ext3", "ext4", "xfs", "ntfs"].contains(&value.to_lowercase().as_str())
                }
                ("vsphereVolume", "diskformat") => value != "thin",
                ("vsphereVolume", key) => VSAN_PARAMETERS.contains(&key),
                _ => false,
            };
            is_refused.then(|| format!("{} does not take {key}: {value}", self.csi_driver))
        })
    }
}

pub static VOLUME_PLUGINS: [VolumePlugin; 6] = [
    VolumePlugin {
        name: "kubernetes.io/aws-ebs",
        cloud: "aws",
        field: "awsElasticBlockStore",
        gate: "CSIMigrationAWS",
        beta: Minor(17),
        on_by_default: Minor(23),
        locked: Minor(25),
        csi_driver: "ebs.csi.aws.com",
        topology_keys: &["topology.ebs.csi.aws.com/zone"],
        switch: None,
        registration: None,
    },
    VolumePlugin {
        name: "kubernetes.io/gce-pd",
        cloud: "gce",
        field: "gcePersistentDisk",
        gate: "CSIMigrationGCE",
        beta: Minor(17),
        on_by_default: Minor(23),
        locked: Minor(25),
        csi_driver: "pd.csi.storage.gke.io",
        topology_keys: &["topology.gke.io/zone"],
        switch: None,
        registration: None,
    },
    VolumePlugin {
        name: "kubernetes.io/azure-disk",
        cloud: "azure",
        field: "azureDisk",
        gate: "CSIMigrationAzureDisk",
        beta: Minor(19),
        on_by_default: Minor(23),
        locked: Minor(25),
        csi_driver: "disk.csi.azure.com",
        topology_keys: &["topology.disk.csi.azure.com/zone"],
        switch: None,
        registration: None,
    },
    VolumePlugin {
        name: "kubernetes.io/azure-file",
        cloud: "azure",
        field: "azureFile",
        gate: "CSIMigrationAzureFile",
        beta: Minor(21),
        on_by_default: Minor(24),
        locked: Minor(26),
        csi_driver: "file.csi.azure.com",
        topology_keys: &[],
        switch: None,
        registration: None,
    },
    VolumePlugin {
        name: "kubernetes.io/cinder",
        cloud: "openstack",
        field: "cinder",
        gate: "CSIMigrationOpenStack",
        beta: Minor(18),
        on_by_default: Minor(21),
        locked: Minor(24),
        csi_driver: "cinder.csi.openstack.org",
        topology_keys: &["topology.cinder.csi.openstack.org/zone"],
        switch: None,
        registration: None,
    },
    VolumePlugin {
        name: "kubernetes.io/vsphere-volume",
        cloud: "vsphere",
        field: "vsphereVolume",
        gate: "CSIMigrationvSphere",
        beta: Minor(19),
        on_by_default: Minor(25),
        // 1.26.0 locked it, and a later patch of 1.26 unlocked it again (kubernetes#116342).
        locked: Minor(27),
        csi_driver: "csi.vsphere.vmware.com",
        topology_keys: &["topology.csi.vmware.com/zone", "topology.csi.vmware.com/region"],
        switch: Some(("internal-feature-states.csi.vsphere.vmware.com", ["vmware-system-csi", "kube-system"])),
        registration: Some(Registration {
            group: "cns.vmware.com",
            version: "v1alpha1",
            resource: "cnsvspherevolumemigrations",
            in_volume: "/spec/vsphereVolume/volumePath",
            in_record: "/spec/volumepath",
        }),
    },
];
