//! A custom role for the CSI driver. The CCM makes the calls that the in-tree provider did.

use serde_json::json;

use crate::provider::CloudPermissions;
use crate::syntax::{SyntaxError, yaml};

const PERMISSIONS: &str = "compute.disks.create compute.disks.delete compute.disks.get compute.disks.list \
    compute.disks.resize compute.disks.setLabels compute.disks.use compute.disks.useReadOnly \
    compute.instances.attachDisk compute.instances.detachDisk compute.instances.get compute.instances.list \
    compute.regionOperations.get compute.regions.get compute.zoneOperations.get compute.zones.get compute.zones.list \
    iam.serviceAccounts.actAs";

pub fn role_of_driver() -> Result<CloudPermissions, SyntaxError> {
    let permissions: Vec<_> = PERMISSIONS.split_whitespace().collect();
    let role = json!({"title": "Persistent Disk CSI driver", "stage": "GA", "includedPermissions": permissions});
    let notes = [
        "Create the role with `gcloud iam roles create`, and grant it to the service account that \
         kube-controller-manager has. The CCM needs nothing new.",
        "iam.serviceAccounts.actAs is needed only on the service accounts of the Nodes' machines.",
    ];
    Ok(CloudPermissions { document: Some(yaml::write(&role)?), notes: notes.map(String::from).into() })
}
