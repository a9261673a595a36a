//! KubeOne's manifest.

use super::cloud_config;
use crate::collect::files::part::Part;
use crate::collect::files::reader::{Reader, Section};
use crate::installer::is_of;
use crate::installer::kubeone::{KUBEONE, cloud_of};
use crate::model::{Component, Minor, Scope};
use crate::release;
use crate::syntax::template;
use crate::syntax::yaml::Field;

pub fn read(reader: &mut Reader, part: &Part, cluster: Field) -> bool {
    if !is_of(cluster.value, "kubeone.", "KubeOneCluster") {
        return false;
    }
    reader.recognise(KUBEONE.id);
    reader.define_cluster(None);
    reader.learn_version(cluster.at("versions/kubernetes").text());
    let settings = cluster.get("cloudProvider");
    let in_tree = cloud_of(settings.value).filter(|cloud| release::was_in_tree(cloud) || template::is_variable(cloud));
    // From 1.29 KubeOne turns it on by itself.
    let is_external = settings.get("external").value == true || (in_tree.is_some() && reader.minor >= Some(Minor(29)));
    let Some(provider) = is_external.then_some("external").or(in_tree) else { return true };
    for component in [Component::ApiServer, Component::ControllerManager, Component::Kubelet] {
        let words = reader.implied(component, Some(provider), settings.offset);
        reader.declare(part, Section::new(component, settings, Scope::Template, words));
    }
    reader.claim(settings.get("cloudConfig"));
    reader.claim(settings.get("csiConfig"));
    cloud_config::read_settings(reader, provider, settings.get("cloudConfig").value);
    true
}
