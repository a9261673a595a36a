//! The CSI driver's config. It is INI, with the credentials inline.

use super::vcenter::{GLOBAL, SECTION, VCenter};
use crate::model::{Finding, Minor, RuleId, Severity};
use crate::provider::conversion::CsiConfig;
use crate::provider::{CcmSpec, Source};
use crate::release::VolumePlugin;
use crate::syntax::SyntaxError;
use crate::syntax::gcfg::Document;

const DATASTORE_URL: &str = "migration-datastore-url";
/// The first minor whose driver is v3.
const READS_DATASTORE_URL: Minor = Minor(24);

pub fn config(vcenters: &[VCenter], old: &Document, source: &Source) -> Result<CsiConfig, SyntaxError> {
    let (id, url) = (old.value(GLOBAL, "cluster-id").or(source.cluster_uid), old.value(GLOBAL, DATASTORE_URL));
    let mut entries = Vec::from_iter(id.map(|id| (GLOBAL, None, "cluster-id", id)));
    let reads_url = source.minor >= READS_DATASTORE_URL;
    // Up to v3.2 the driver has these two only in [Global], and passes over them elsewhere.
    let trust =
        vcenters.iter().take(1).flat_map(|first| [("ca-file", first.ca_file), ("thumbprint", first.thumbprint)]);
    let is_alone = vcenters.len() == 1;
    entries.extend(trust.filter(|_| is_alone).filter_map(|(key, value)| Some((GLOBAL, None, key, value?))));
    for vcenter in vcenters {
        let values = [
            ("user", vcenter.user),
            ("password", vcenter.password),
            ("port", vcenter.port),
            ("datacenters", vcenter.datacenters),
            (DATASTORE_URL, url.filter(|_| reads_url)),
            ("insecure-flag", vcenter.is_insecure.then_some("true")),
            ("ca-file", vcenter.ca_file.filter(|_| !is_alone)),
            ("thumbprint", vcenter.thumbprint.filter(|_| !is_alone)),
        ];
        entries
            .extend(values.into_iter().filter_map(|(key, value)| Some((SECTION, Some(vcenter.server), key, value?))));
    }
    entries.extend(
        ["zone", "region"].into_iter().filter_map(|key| Some(("Labels", None, key, old.value("Labels", key)?))),
    );
    // From 1.24 a volume's zone is translated to these keys, so the driver must report the same (kubernetes#108611).
    let labels = [("zone", "topology.csi.vmware.com/zone"), ("region", "topology.csi.vmware.com/region")];
    let category = |(key, label)| Some(("TopologyCategory", Some(old.value("Labels", key)?), "label", label));
    entries.extend(labels.into_iter().filter(|_| source.minor >= Minor(24)).filter_map(category));
    let config = Document::of(&entries)?;
    let datastore = old.value("Workspace", "default-datastore").or(old.value(GLOBAL, "datastore"));
    let secret =
        "The driver's own manifests read it from the key csi-vsphere.conf of the Secret vsphere-config-secret.";
    let mount =
        vcenters.iter().find_map(|vcenter| vcenter.ca_file).map(|path| format!("Mount {path} into the driver's pods."));
    let placement = [secret.into()].into_iter().chain(mount).collect();
    let notes = [
        id.is_none().then(|| "Pass --set cluster-id=ID, with an ID that no other cluster in this vCenter has.".into()),
        datastore.filter(|_| reads_url && url.is_none()).map(|name| {
            format!("Pass --set {DATASTORE_URL}=URL, with the URL of the datastore {name}, which only vCenter knows.")
        }),
        vcenters
            .iter()
            .filter_map(|vcenter| vcenter.user)
            .any(|user| !user.contains(['@', '\\']))
            .then(|| "In v2.6.4, and from v3.1.2, the driver refuses a user name with no domain.".into()),
        (vcenters.len() > 1).then(|| "With several vCenters the driver takes over no in-tree volume.".into()),
    ];
    Ok(CsiConfig {
        config,
        datastore_url: url.map(String::from),
        placement,
        notes: notes.into_iter().flatten().collect(),
    })
}

/// In-tree volumes that the driver cannot take over with this config.
pub fn hazards(ccm_spec: &CcmSpec) -> Vec<Finding> {
    let is_used =
        |plugin: &&VolumePlugin| ccm_spec.snapshot.in_tree_volumes().any(|volume| volume.plugin == plugin.name);
    let plugin = VolumePlugin::of_cloud(ccm_spec.provider.name()).filter(is_used);
    let Some((plugin, CsiConfig { config, .. })) = plugin.zip(ccm_spec.conversion.csi.as_ref()) else {
        return Vec::new();
    };
    let finding = |severity, message| Finding::new(RuleId::CsiDriverMissing, severity, plugin.driver(), message);
    let (vcenters, mut findings) = (config.subsections(SECTION), Vec::new());
    if vcenters.len() > 1 && !ccm_spec.spec.choices.keep_in_tree_volumes {
        let message = "the config has several vCenters, and the driver then takes over no in-tree volume";
        findings.push(finding(Severity::Blocker, message).fix("copy their data to volumes that the driver makes"));
    }
    let datacenters = vcenters.iter().filter_map(|server| config.value_within(SECTION, Some(server), "datacenters"));
    if datacenters.flat_map(|list| list.split(',')).any(|path| path.trim().trim_start_matches('/').contains('/')) {
        let message =
            "a datacenter is in a folder, where the driver has failed to register volumes (vsphere-csi-driver#3093)";
        findings
            .push(finding(Severity::Warning, message).fix("try one volume in a test cluster of that datacenter first"));
    }
    findings
}
