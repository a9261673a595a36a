//! Cluster API's objects. The search finds what a ClusterClass's patches set.

use super::kubeadm;
use crate::collect::files::part::Part;
use crate::collect::files::reader::Reader;
use crate::installer::Template;
use crate::installer::cluster_api::{CLUSTER_API, is_its, settings_of};
use crate::syntax::yaml::Field;

pub fn read(reader: &mut Reader, part: &Part, object: Field) -> bool {
    if !is_its(object.value) {
        return false;
    }
    reader.claim(object.get("metadata"));
    reader.minor = None;
    ["spec/version", "spec/template/spec/version"].iter().for_each(|path| reader.learn_version(object.at(path).text()));
    if object.value["kind"] == "KubeadmControlPlane" {
        reader.define_cluster(object.at("metadata/name").text());
    }
    let Some((path, _)) = settings_of(object.value) else { return true };
    reader.recognise(CLUSTER_API.id);
    // An item of a list has neighbours, which the search sees together with it.
    let is_alone = object.is_root();
    let outer = std::mem::replace(&mut reader.template, Template::defined_by(object.value));
    let settings = object.at(path);
    if settings.get("clusterConfiguration").exists() {
        kubeadm::control_plane(reader, part, settings.get("clusterConfiguration"));
    }
    for node in ["initConfiguration", "joinConfiguration"].map(|key| settings.get(key)) {
        node.exists().then(|| kubeadm::kubelet(reader, part, node));
    }
    if !is_alone {
        reader.template = outer;
    }
    true
}
