//! kOps's Cluster and InstanceGroup. The search finds the flags in what kOps generates from them.

use crate::collect::files::part::Part;
use crate::collect::files::reader::{Reader, Section, Word};
use crate::flags::CLOUD_PROVIDER;
use crate::installer::is_of;
use crate::installer::kops::{COMPONENTS, GROUP, KOPS, cloud_of, is_in_tree};
use crate::model::{Component, Minor, RuleId, Scope, Severity};
use crate::syntax::template;
use crate::syntax::yaml::Field;

pub fn read(reader: &mut Reader, part: &Part, object: Field) -> bool {
    let (spec, is_cluster) = (object.get("spec"), is_of(object.value, GROUP, "Cluster"));
    if !is_cluster && !is_of(object.value, GROUP, "InstanceGroup") {
        return false;
    }
    reader.recognise(KOPS.id);
    reader.claim(object.get("metadata"));
    reader.learn_version(spec.get("kubernetesVersion").text());
    let (cloud, is_in_tree) = (cloud_of(spec.value), is_cluster && is_in_tree(spec.value, reader.minor));
    let is_variable = cloud.is_some_and(template::is_variable) && !spec.get("cloudControllerManager").exists();
    if is_cluster {
        reader.define_cluster(None);
        cloud.into_iter().for_each(|cloud| reader.learn_cloud(cloud));
    }
    for (index, (key, component)) in COMPONENTS.into_iter().enumerate() {
        let (settings, is_main) = (spec.get(key), is_cluster && index < 4);
        let provider = cloud.filter(|_| is_main && (is_in_tree || is_variable));
        let mut words = reader.implied(component, provider, spec.get("cloudProvider").offset);
        words.extend(reader.gates(settings.get("featureGates")));
        let own = settings.get("cloudProvider");
        words.extend(own.text().map(|name| Word::flag(CLOUD_PROVIDER, name, own.offset)));
        reader.claim(own);
        let scope =
            if is_main && is_in_tree && component != Component::Scheduler { Scope::Template } else { Scope::Part };
        reader.declare(part, Section::new(component, settings, scope, words).whole_if_it_has_a_provider());
    }
    hazards(reader, part, spec, is_in_tree);
    true
}

fn hazards(reader: &mut Reader, part: &Part, spec: Field, is_in_tree: bool) {
    let registry = spec.at("iam/allowContainerRegistry");
    if registry.value == true && reader.minor.is_none_or(|minor| minor < Minor(27)) {
        reader.reading.registries.push((part.line_at(registry.offset), None));
    }
    // The second spellings are v1alpha3's.
    let of_cloud = spec.get("cloudProvider").get(cloud_of(spec.value).unwrap_or_default()).get("ebsCSIDriver");
    let driver = if of_cloud.exists() { of_cloud } else { spec.at("cloudConfig/awsEBSCSIDriver") };
    let network = ["amazonvpc", "amazonVPC"].into_iter().find(|key| spec.value["networking"].get(key).is_some());
    let name = spec.at("kubelet/hostnameOverride");
    if driver.get("enabled").value == false {
        let fix = "enable it, and roll the cluster; kOps refuses its CCM without it";
        let line = part.line_at(driver.offset);
        reader.report(RuleId::CsiDriverMissing, Severity::Blocker, line, "the EBS CSI driver is off", fix);
    }
    if is_in_tree && name.text().is_some_and(|name| name.starts_with('@')) {
        let message = "Nodes take their names from the cloud's metadata, and with the CCM kOps names new Nodes after their instances";
        let fix = "remove it, let kOps replace the nodes, and see that nothing relies on their names";
        reader.report(RuleId::NodeRename, Severity::Warning, part.line_at(name.offset), message, fix);
    }
    if let Some(key) = network.filter(|_| is_in_tree) {
        let message = "the VPC CNI gives instances their pods' addresses, which the CCM can report as the Nodes' own";
        let line = part.line_at(spec.get("networking").get(key).offset);
        reader.report(RuleId::NodeAddresses, Severity::Warning, line, message, "see that each kubelet has --node-ip");
    }
}
