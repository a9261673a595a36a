//! A custom role for the identity in the config.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::csi;
use crate::model::Minor;
use crate::provider::conversion::field;
use crate::provider::{CcmSpec, CloudPermissions, Config, CsiDriver};

/// The CCM lists private link services for each Service, whether or not it has one.
const LISTS_PRIVATE_LINKS: Minor = Minor(21);
const DISK: &str = "disks/read disks/write disks/delete diskEncryptionSets/read \
    locations/operations/read locations/DiskOperations/read \
    virtualMachines/read virtualMachines/write virtualMachineScaleSets/read \
    virtualMachineScaleSets/virtualMachines/read virtualMachineScaleSets/virtualMachines/write";
const FILE: &str = "operations/read storageAccounts/read storageAccounts/write storageAccounts/listKeys/action \
    storageAccounts/fileServices/read storageAccounts/fileServices/shares/read \
    storageAccounts/fileServices/shares/write storageAccounts/fileServices/shares/delete";

pub fn role(ccm_spec: &CcmSpec, drivers: &[&CsiDriver]) -> CloudPermissions {
    let has = |one: &CsiDriver| drivers.iter().any(|driver| driver.name == one.name);
    let needs = [
        (ccm_spec.minor >= LISTS_PRIVATE_LINKS, "Network", "privateLinkServices/read"),
        (has(&csi::DISK), "Compute", DISK),
        (has(&csi::FILE), "Storage", FILE),
    ];
    let actions: Vec<_> = (needs.into_iter().filter(|(is_needed, ..)| *is_needed))
        .flat_map(|(_, service, actions)| {
            actions.split_whitespace().map(move |action| format!("Microsoft.{service}/{action}"))
        })
        .collect();
    let setting = |key: &str| match &ccm_spec.conversion.config {
        Config::Tree { fields, .. } => field(fields, key).and_then(Value::as_str),
        Config::Ini(_) => None,
    };
    let parameters = ccm_spec.snapshot.storage_classes.items().iter().flat_map(|class| &class.settings);
    let of_classes =
        parameters.filter(|(name, _)| name.eq_ignore_ascii_case("resourceGroup")).map(|(_, group)| group.as_str());
    let own = setting("resourceGroup").unwrap_or("RESOURCE_GROUP");
    let groups: BTreeSet<_> = of_classes.chain([own]).chain(setting("privateLinkServiceResourceGroup")).collect();
    let subscription = setting("subscriptionId").unwrap_or("SUBSCRIPTION_ID");
    let scopes: Vec<_> =
        groups.iter().map(|group| format!("/subscriptions/{subscription}/resourceGroups/{group}")).collect();
    let role = json!({
        "Name": format!("Kubernetes CCM and CSI drivers of {own}"),
        "IsCustom": true,
        "Description": "What they need beyond the in-tree provider",
        "Actions": actions,
        "AssignableScopes": scopes,
    });
    let notes = [
        "Create the role with `az role definition create`, and assign it in each scope to the identity in the config. \
         It only adds to the roles that the identity has. An identity that is Contributor there needs nothing new.",
        "Add the resource group of any disk or storage account that was made by hand in another group.",
    ];
    CloudPermissions {
        document: (!actions.is_empty()).then(|| format!("{role:#}\n")),
        notes: notes.map(String::from).into(),
    }
}
