//! The config.yaml of RKE2 and k3s, and Rancher's provisioning Cluster.

use crate::collect::files::part::Part;
use crate::collect::files::reader::{Reader, Section};
use crate::flags::COMPONENTS;
use crate::installer::rke2::{NAME, RKE2, is_overridden, provider_of};
use crate::model::Scope;
use crate::syntax::yaml::Field;

pub fn read(reader: &mut Reader, part: &Part, document: Field) -> bool {
    let selected =
        document.at("spec/rkeConfig/machineSelectorConfig").items().into_iter().map(|item| item.get("config"));
    let configs = [document, document.at("spec/rkeConfig/machineGlobalConfig")].into_iter().chain(selected);
    let args = |config: Field<'_>, component| config.get(&format!("{component}-arg")).exists();
    let is_config = |config: &Field| config.get(NAME).exists() || COMPONENTS.into_iter().any(|one| args(*config, one));
    let configs: Vec<_> = configs.filter(is_config).collect();
    if configs.is_empty() {
        return false;
    }
    reader.claim(document.get("metadata"));
    reader.learn_version(document.at("spec/kubernetesVersion").text());
    if document.get("spec").exists() {
        reader.define_cluster(document.at("metadata/name").text());
    }
    for config in configs {
        let name = config.get(NAME);
        reader.claim(name);
        if let Some(installer) = reader.installer.or(name.exists().then_some(RKE2.id)) {
            reader.recognise(installer);
        }
        for component in COMPONENTS {
            // RKE2 puts its own flag first, so a selector's wins.
            let provider = name.text().map(provider_of).filter(|_| !is_overridden(document.value, component));
            let args = config.get(&format!("{component}-arg"));
            let mut words = reader.implied(component, provider, name.offset);
            words.extend(reader.extra_args(args));
            words.extend(reader.extra_args(config.get(&format!("{component}-arg+"))));
            reader.declare(part, Section::new(component, args, Scope::Part, words).whole_if_it_has_a_provider());
        }
    }
    true
}
