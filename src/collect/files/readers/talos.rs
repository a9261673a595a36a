//! Talos's machine configuration, whole or as a patch.

use crate::collect::files::part::Part;
use crate::collect::files::reader::{Reader, Section};
use crate::flags;
use crate::installer::talos::{TALOS, is_config};
use crate::model::{Component, Scope};
use crate::syntax::yaml::Field;

pub fn read(reader: &mut Reader, part: &Part, config: Field) -> bool {
    if !is_config(config.value) {
        return false;
    }
    reader.recognise(TALOS.id);
    reader.learn_version(config.at("machine/kubelet/image").text().and_then(|image| image.rsplit(':').next()));
    config.at("cluster/controlPlane/endpoint").text().into_iter().for_each(|name| reader.define_cluster(Some(name)));
    let switch = config.at("cluster/externalCloudProvider/enabled");
    let scope = if config.at("machine/type").exists() { Scope::Template } else { Scope::Part };
    for component in flags::COMPONENTS {
        let settings = match component {
            Component::Kubelet => config.at("machine/kubelet"),
            _ => config.get("cluster").get(flags::kubeadm::section(component)),
        };
        let mut words = reader.implied(component, (switch.value == true).then_some("external"), switch.offset);
        words.extend(reader.extra_args(settings.get("extraArgs")));
        reader.declare(part, Section::new(component, settings, scope, words).whole_if_it_has_a_provider());
    }
    true
}
