//! vCenter privileges for the CSI driver. The CCM only reads what the in-tree provider did.

use crate::provider::CloudPermissions;

const PRIVILEGES: [(&str, &str); 3] = [
    ("the vCenter's root", "Cns.Searchable StorageProfile.View"),
    ("each datastore that holds volumes", "Datastore.FileManagement"),
    ("each Node's virtual machine", "VirtualMachine.Config.AddExistingDisk VirtualMachine.Config.AddRemoveDevice"),
];

pub fn privileges(has_driver: bool) -> CloudPermissions {
    let block = |(object, privileges): (&str, &str)| format!("# On {object}\n{}\n", privileges.replace(' ', "\n"));
    let note = "Give these privileges to the user in the config, and the role Read-only on each datacenter, cluster and \
        host that has a Node. The CCM needs nothing new.";
    CloudPermissions { document: has_driver.then(|| PRIVILEGES.map(block).join("\n")), notes: vec![note.into()] }
}
