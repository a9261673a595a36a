//! Clouds that ccmctl recognises and cannot migrate.

use super::named;

enum Successor {
    /// The repository of its CCM.
    Ccm(&'static str),
    /// The distribution runs one itself.
    BuiltIn,
    None,
}

/// Each with its name first, then what else stands for it in a flag, a providerID or an image.
const OTHERS: [(&[&str], Successor); 15] = [
    (&["ovirt"], Successor::None),
    (&["photon"], Successor::None),
    (&["hcloud", "hrobot"], Successor::Ccm("hetznercloud/hcloud-cloud-controller-manager")),
    (&["oci"], Successor::Ccm("oracle/oci-cloud-controller-manager")),
    (&["linode"], Successor::Ccm("linode/linode-cloud-controller-manager")),
    (&["equinixmetal", "packet", "equinix"], Successor::Ccm("kubernetes-sigs/cloud-provider-equinix-metal")),
    (&["scaleway"], Successor::Ccm("scaleway/scaleway-cloud-controller-manager")),
    (&["tencentcloud", "qcloud"], Successor::Ccm("TencentCloud/tencentcloud-cloud-controller-manager")),
    (&["huaweicloud", "huawei"], Successor::Ccm("kubernetes-sigs/cloud-provider-huaweicloud")),
    (&["nutanix"], Successor::Ccm("nutanix-cloud-native/cloud-provider-nutanix")),
    (&["kubevirt"], Successor::Ccm("kubevirt/cloud-provider-kubevirt")),
    (&["proxmox"], Successor::Ccm("sergelogvinov/proxmox-cloud-controller-manager")),
    (&["ibmpowervs", "powervs"], Successor::Ccm("openshift/cloud-provider-powervs")),
    (&["k3s"], Successor::BuiltIn),
    (&["rke2"], Successor::BuiltIn),
];

pub(super) fn name(alias: &str) -> Option<&'static str> {
    OTHERS.iter().find(|(names, _)| names.contains(&alias)).map(|(names, _)| names[0])
}

/// What to do about a component that has this `--cloud-provider`, unless that is to run `migrate`.
pub fn advice(cloud: &str) -> Option<String> {
    let other = OTHERS.iter().find(|(names, _)| names.contains(&cloud)).map(|(_, successor)| successor);
    Some(match (named(cloud), other) {
        (Some(provider), _) if provider.info().was_in_tree => return None,
        (Some(_), _) => "only a vendor's own build of Kubernetes has this provider; ask the vendor how to move \
            it, and keep its cluster ID and providerIDs. `ccmctl generate manifests` writes the \
            CCM"
        .into(),
        (_, Some(Successor::None)) => {
            "it has no CCM to move to: remove --cloud-provider and --cloud-config. Never set \
             external, as nothing would clear the uninitialized taint"
                .into()
        }
        (_, Some(Successor::Ccm(repository))) => {
            format!("follow the guide of its CCM, {repository}. Upstream Kubernetes never had it built in")
        }
        (_, Some(Successor::BuiltIn)) => "this distribution runs its own CCM, so there is nothing to move".into(),
        (_, None) => "upstream Kubernetes never had this provider, so the build is a vendor's; ask the \
            vendor for its CCM"
            .into(),
    })
}
