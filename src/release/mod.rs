//! What each Kubernetes minor accepts.

pub mod faults;
mod settings;
mod volumes;

pub use self::settings::{Setting, SettingKind, settled_gates};
pub use self::volumes::{UMBRELLA_GATE, VOLUME_PLUGINS, VolumePlugin};
use crate::model::{Component, Minor};

pub const DISABLE_PROVIDERS_GATE: &str = "DisableCloudProviders";
pub const PLUGINS_GATE: &str = "KubeletCredentialProviders";
pub const DISABLE_LOGINS_GATE: &str = "DisableKubeletCloudCredentialProviders";
/// The table has rows about clouds up to the first, and other rows up to the second.
pub const LAST_KNOWN: [Minor; 2] = [Minor(37), Minor(34)];
/// From here on an in-tree provider needs `DisableCloudProviders=false`.
pub const PROVIDERS_OFF_BY_DEFAULT: Minor = Minor(29);
/// From here on no provider is compiled in, in upstream's builds.
const NO_PROVIDERS: Minor = Minor(31);
/// From here on kubelets renew a Lease, which the gates watch and the cluster lock is.
pub const LEASES: Minor = Minor(14);
/// From here on a controller manager's lock is a Lease alone.
pub const LEASE_LOCKS: Minor = Minor(20);
/// From here on a kubelet starts a changed static pod only once the old one is gone.
pub const STATIC_PODS_QUEUE: Minor = Minor(22);
/// From here on a kubelet can ask a plugin for a registry's login.
pub const CREDENTIAL_PLUGINS: Minor = Minor(20);
/// From here on a CCM hides the addresses beside a kubelet's `--node-ip`. Before, it only checks that it is one of them.
pub const NODE_IP_FILTERS: Minor = Minor(24);
/// An external kubelet takes a `--node-ip` of two IP families with this gate: from the first minor if it is turned on,
/// and from the second by default.
pub const DUAL_STACK_NODE_IPS: (&str, [Minor; 2]) = ("CloudDualStackNodeIPs", [Minor(27), Minor(29)]);

pub fn was_in_tree(provider: &str) -> bool {
    Setting::find(SettingKind::Provider, Component::Kubelet, provider).is_some()
}

/// Nothing would clear the taint of an external kubelet on such a cloud.
pub fn has_no_ccm(provider: &str) -> bool {
    ["ovirt", "photon"].contains(&provider)
}

/// The provider that aks-engine gives a cluster without a CCM.
pub const AKS_ENGINE_PROVIDER: &str = "azure";

/// Whether kOps runs this cloud's provider in-tree, where the spec has no `cloudControllerManager`. OpenStack gets the
/// CCM unasked from kOps 1.19, AWS and GCE from Kubernetes 1.24, and Azure never.
pub fn is_in_tree_under_kops(provider: &str, minor: Option<Minor>) -> bool {
    let first_external = match provider {
        "openstack" => Minor(19),
        "aws" | "gce" => Minor(24),
        _ => return was_in_tree(provider),
    };
    minor.is_none_or(|minor| minor < first_external)
}

/// Whether the audit has anything to say of this flag, gate or plugin, and so needs its line.
pub fn is_audited(component: Component, name: &str) -> bool {
    const FLAGS: [&str; 8] = [
        "provider-id",
        "cloud-provider",
        "cloud-config",
        "external-cloud-volume-plugin",
        "hostname-override",
        "node-ip",
        "cidr-allocator-type",
        "use-service-account-credentials",
    ];
    let kinds = [SettingKind::Flag, SettingKind::Gate, SettingKind::Plugin];
    FLAGS.contains(&name) || kinds.into_iter().any(|kind| Setting::find(kind, component, name).is_some())
}

pub fn is_cloud_gate(name: &str) -> bool {
    Setting::find(SettingKind::Gate, Component::Kubelet, name).is_some_and(|setting| setting.is_about_clouds)
}

/// Whether a component of this minor exits on a flag, gate or admission plugin that is about clouds.
pub fn refuses(minor: Minor, kind: SettingKind, component: Component, name: &str, value: Option<bool>) -> bool {
    let setting = Setting::find(kind, component, name).filter(|setting| setting.is_about_clouds);
    setting.and_then(|setting| setting.fatal_from(value)).is_some_and(|when| minor >= when.certain)
}

/// Whether this in-tree provider chose a Node's name by itself, whatever `--hostname-override` said.
pub fn names_nodes(provider: &str) -> bool {
    ["aws", "openstack", "vsphere"].contains(&provider)
}

/// The one provider for which RKE has an external name of its own, and can ask the cloud for a Node's name.
pub fn has_own_mode_in_rke(provider: &str) -> bool {
    provider == "aws"
}

/// The first minor in which a component with this in-tree provider does not start.
pub fn provider_stops_in(name: &str, gate_set_false: bool) -> Minor {
    let removal = Setting::find(SettingKind::Provider, Component::Kubelet, &name.to_lowercase())
        .and_then(|setting| setting.fatal_from(None));
    let removed = removal.map_or(NO_PROVIDERS, |when| when.certain);
    if gate_set_false { removed } else { removed.min(PROVIDERS_OFF_BY_DEFAULT) }
}

/// Whether this kubelet, when it restarts, can reject a running pod whose device plugin has not registered yet
/// (kubernetes#118559). The fix left out init containers (kubernetes#124345). For 1.26 and 1.27, the end is an upper
/// bound: the patches that came out with 1.25.14.
pub fn rejects_device_pods(kubelet_version: &str, is_of_init_container: bool) -> bool {
    let mut numbers =
        kubelet_version.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse::<u32>().ok()).skip(1);
    let (minor, patch) = (numbers.next().unwrap_or_default(), numbers.next().unwrap_or_default());
    let broken = match minor {
        25 => 10..14,
        26 => 5..9,
        27 => 2..6,
        _ => return minor > 27 && is_of_init_container,
    };
    broken.contains(&patch) || (is_of_init_container && patch >= broken.start)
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
