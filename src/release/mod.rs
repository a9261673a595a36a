//! What each Kubernetes minor accepts.

mod volumes;

pub use self::volumes::{UMBRELLA_GATE, VOLUME_PLUGINS, VolumePlugin};
use Setting::{AdmissionPlugin, FeatureGate, Flag, Provider};

use crate::model::Component::{self, ApiServer, ControllerManager, Kubelet};
use crate::model::Minor;

/// Something on a command line that a release refuses to start with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Setting {
    Provider(&'static str),
    Flag(Component, &'static str),
    FeatureGate(&'static str),
    AdmissionPlugin(&'static str),
}

/// Each setting with the first minor in which it is fatal.
pub const REMOVALS: &[(Setting, u16)] = &[
    (Provider("cloudstack"), 16),
    (Provider("ovirt"), 16),
    (Provider("photon"), 16),
    (Provider("openstack"), 26),
    (Provider("aws"), 27),
    (Provider("azure"), 30),
    (Provider("vsphere"), 30),
    (Provider("gce"), 31),
    (Flag(Kubelet, "azure-container-registry-config"), 30),
    (Flag(ControllerManager, "cloud-provider-gce-lb-src-cidrs"), 31),
    (Flag(ApiServer, "cloud-provider-gce-lb-src-cidrs"), 31),
    (Flag(ApiServer, "cloud-provider-gce-l7lb-src-cidrs"), 31),
    (Flag(ApiServer, "cloud-provider"), 33),
    (Flag(ApiServer, "cloud-config"), 33),
    (Flag(Kubelet, "cloud-config"), 34),
    (AdmissionPlugin(VOLUME_LABEL_PLUGIN), 31),
    (FeatureGate("CSIMigrationAWSComplete"), 21),
    (FeatureGate("CSIMigrationGCEComplete"), 21),
    (FeatureGate("CSIMigrationAzureDiskComplete"), 21),
    (FeatureGate("CSIMigrationAzureFileComplete"), 21),
    (FeatureGate("CSIMigrationOpenStackComplete"), 21),
    (FeatureGate("CSIMigrationvSphereComplete"), 22),
    (FeatureGate("CSIMigrationOpenStack"), 26),
    (FeatureGate("CSIMigration"), 27),
    (FeatureGate("CSIMigrationAWS"), 27),
    (FeatureGate("CSIMigrationAzureDisk"), 27),
    (FeatureGate("ControllerManagerLeaderMigration"), 27),
    (FeatureGate("CSIMigrationGCE"), 28),
    (FeatureGate("KubeletCredentialProviders"), 28),
    (FeatureGate("CSIMigrationvSphere"), 29),
    (FeatureGate("CSIMigrationAzureFile"), 30),
    (FeatureGate("InTreePluginAWSUnregister"), 31),
    (FeatureGate("InTreePluginGCEUnregister"), 31),
    (FeatureGate("InTreePluginAzureDiskUnregister"), 31),
    (FeatureGate("InTreePluginAzureFileUnregister"), 31),
    (FeatureGate("InTreePluginOpenStackUnregister"), 31),
    (FeatureGate("InTreePluginvSphereUnregister"), 31),
    (FeatureGate(DISABLE_PROVIDERS_GATE), 33),
    (FeatureGate("DisableKubeletCloudCredentialProviders"), 33),
];

pub const VOLUME_LABEL_PLUGIN: &str = "PersistentVolumeLabel";
pub const DISABLE_PROVIDERS_GATE: &str = "DisableCloudProviders";
/// From here on an in-tree provider needs `DisableCloudProviders=false`.
const PROVIDERS_OFF_BY_DEFAULT: Minor = Minor(29);
/// From here on no provider is compiled in, in upstream's builds.
const NO_PROVIDERS: Minor = Minor(31);
/// From here on kubelets renew a Lease, which the gates watch and the cluster lock is.
pub const LEASES: Minor = Minor(14);
/// From here on a controller manager's lock is a Lease alone.
pub const LEASE_LOCKS: Minor = Minor(20);

/// From here on a kubelet can ask a plugin for a registry's login.
pub const CREDENTIAL_PLUGINS: Minor = Minor(20);

/// The first minor in which a component with this in-tree provider does not start.
pub fn provider_stops_in(name: &str, gate_set_false: bool) -> Minor {
    let removal = REMOVALS.iter().find(|(setting, _)| matches!(setting, Provider(removed) if *removed == name));
    let removed = removal.map_or(NO_PROVIDERS, |(_, minor)| Minor(*minor));
    if gate_set_false { removed } else { removed.min(PROVIDERS_OFF_BY_DEFAULT) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gate_buys_time_only_for_providers_that_outlive_1_28() {
        assert_eq!([false, true].map(|gate| provider_stops_in("aws", gate)), [Minor(27), Minor(27)]);
        assert_eq!([false, true].map(|gate| provider_stops_in("gce", gate)), [Minor(29), Minor(31)]);
    }
}
