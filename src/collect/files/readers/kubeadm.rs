//! kubeadm's configs, and the kubelet's own.

use crate::collect::files::part::Part;
use crate::collect::files::reader::{Reader, Section, Word};
use crate::flags::{self, CLOUD_PROVIDER};
use crate::installer::is_of;
use crate::installer::kubeadm::{GROUP, KUBEADM};
use crate::model::{Component, Fact, Scope};
use crate::syntax::template;
use crate::syntax::yaml::{self, Field};

pub fn read(reader: &mut Reader, part: &Part, config: Field) -> bool {
    let is = |kind| is_of(config.value, GROUP, kind);
    if is("ClusterConfiguration") || is("MasterConfiguration") {
        control_plane(reader, part, config);
        reader.define_cluster(None);
        let text = yaml::write(config.value).ok().filter(|text| part.depth == 0 && !template::has_placeholder(text));
        if let Some(masked) = text.and_then(|text| flags::kubeadm::mask(&text).ok()) {
            reader.reading.kubeadm_config = Fact::known(masked, &reader.input.name);
        }
    } else if is("InitConfiguration") || is("JoinConfiguration") {
        kubelet(reader, part, config);
    } else if is_of(config.value, "kubelet.config.k8s.io/", "KubeletConfiguration") {
        let (mut words, bootstrap) = (reader.gates(config.get("featureGates")), config.get("serverTLSBootstrap"));
        let offset = bootstrap.offset;
        words.extend((bootstrap.value == true).then(|| Word::flag("rotate-server-certificates", "true", offset)));
        let id = config.get("providerID");
        words.extend(id.text().map(|text| Word::flag("provider-id", text, id.offset)));
        reader.declare(part, Section::new(Component::Kubelet, config.get("kind"), Scope::Part, words));
        // Every installer has one.
        if !reader.is_named {
            return true;
        }
    } else {
        return false;
    }
    reader.recognise(KUBEADM.id);
    true
}

/// Reads a ClusterConfiguration.
pub fn control_plane(reader: &mut Reader, part: &Part, config: Field) {
    reader.learn_version(config.get("kubernetesVersion").text());
    for component in Component::WITH_SCHEDULER {
        let name = flags::kubeadm::section(component);
        // Up to v1alpha3 each section was one key, and v1alpha1 had one provider for all.
        let (old_args, old_provider) = (config.get(&format!("{name}ExtraArgs")), config.get("cloudProvider"));
        let mut words = if component == Component::ControllerManager { own_flags(config) } else { Vec::new() };
        let provider = old_provider.text().filter(|name| !name.is_empty());
        words.extend(reader.implied(component, provider, old_provider.offset));
        words.extend(reader.extra_args(old_args));
        words.extend(reader.extra_args(config.get(name).get("extraArgs")));
        let section = if old_args.exists() { old_args } else { config.get(name) };
        reader.declare(part, Section::new(component, section, Scope::Template, words));
    }
}

/// What kubeadm gives kube-controller-manager from other settings.
fn own_flags(config: Field) -> Vec<Word> {
    let (name, subnet) = (config.get("clusterName"), config.at("networking/podSubnet"));
    let cidr = subnet.text().map(|cidr| {
        [Word::flag("allocate-node-cidrs", "true", subnet.offset), Word::flag("cluster-cidr", cidr, subnet.offset)]
    });
    let name = name.text().map(|text| Word::flag("cluster-name", text, name.offset));
    name.into_iter().chain(cidr.into_iter().flatten()).collect()
}

/// Reads an InitConfiguration or a JoinConfiguration.
pub fn kubelet(reader: &mut Reader, part: &Part, config: Field) {
    let node = config.get("nodeRegistration");
    let words = reader.extra_args(node.get("kubeletExtraArgs"));
    // A placeholder can stand for any flags.
    let is_whole = !template::has_placeholder(node.get("kubeletExtraArgs").text().unwrap_or_default())
        && (!template::has_statement(part.text) || words.iter().any(|word| word.text.contains(CLOUD_PROVIDER)));
    let scope = if is_whole { Scope::Template } else { Scope::Part };
    reader.declare(part, Section::new(Component::Kubelet, if node.exists() { node } else { config }, scope, words));
}
