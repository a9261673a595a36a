//! RKE1's cluster.yml, by itself or under Rancher.

use core::net::IpAddr;

use super::cloud_config;
use crate::collect::files::part::Part;
use crate::collect::files::reader::{Reader, Section, Word};
use crate::installer::rke1::{RKE1, SERVICES, can_ask_for_names, config_path, is_ec2_name, name_key, provider_of};
use crate::model::{RuleId, Scope, Severity};
use crate::release;
use crate::syntax::template;
use crate::syntax::yaml::Field;

pub fn read(reader: &mut Reader, part: &Part, document: Field) -> bool {
    let in_crd = document.at("spec/rancherKubernetesEngineConfig");
    let config = config_path(document.value, reader.is_named).map(|path| document.at(path));
    let Some(config) = config.or(in_crd.exists().then_some(in_crd)) else { return false };
    reader.recognise(RKE1.id);
    reader.define_cluster(None);
    reader.learn_version(either(config, "kubernetes_version").text());
    let settings = either(config, "cloud_provider");
    let mut blocks = settings.entries().into_iter().filter(|(_, block)| block.value.is_object());
    let block = blocks.find_map(|(key, block)| Some((key.strip_suffix("CloudProvider")?, block)));
    let provider = provider_of(settings.value);
    reader.claim(settings);
    for (service, component) in SERVICES {
        let (service, mut words) =
            (either(config.get("services"), service), reader.implied(component, provider, settings.offset));
        if let Some(cidr) = either(service, "cluster_cidr").text() {
            let flags = [("allocate-node-cidrs", "true"), ("cluster-cidr", cidr), ("configure-cloud-routes", "false")];
            words.extend(flags.map(|(name, value)| Word::flag(name, value, service.offset)));
        }
        words.extend(reader.extra_args(either(service, "extra_args")));
        reader.declare(part, Section::new(component, service, Scope::Template, words));
    }
    block.into_iter().for_each(|(cloud, block)| cloud_config::read_settings(reader, cloud, block.value));
    for registry in config.get("private_registries").items().into_iter().filter(|one| !one.get("password").exists()) {
        let url = registry.get("url");
        reader.reading.registries.push((part.line_at(url.offset), Some(url.text().unwrap_or_default().into())));
    }
    if let Some(name) = config.at("services/kubeproxy/extra_args/hostname-override").text() {
        let line = part.line_at(config.at("services/kubeproxy").offset);
        let message = format!("kube-proxy calls itself {name} on every node");
        reader.report(RuleId::KubeProxyName, Severity::Warning, line, message, "remove that hostname-override");
    }
    let nodes = config.get("nodes").items().into_iter();
    if provider.is_some_and(release::has_own_mode_in_rke) {
        nodes.for_each(|node| check_ec2_name(reader, part, node));
    } else if provider.is_some_and(release::names_nodes) {
        nodes.for_each(|node| check_name(reader, part, node));
    }
    let asks = settings.get("useInstanceMetadataHostname");
    let version = either(config, "kubernetes_version").text().and_then(|version| version.parse().ok());
    if asks.value == true && version.is_some_and(|version| !can_ask_for_names(version)) {
        let message = "with useInstanceMetadataHostname, the kubelets of this release take their hosts' names";
        let fix = "take that key out, and set each hostname_override to its Node's name";
        reader.report(RuleId::NodeRename, Severity::Blocker, part.line_at(asks.offset), message, fix);
    }
    true
}

/// Rancher's own objects have the same keys in camel case.
fn either<'a>(holder: Field<'a>, key: &str) -> Field<'a> {
    let is_it = |own: &&String| own.eq_ignore_ascii_case(&key.replace(['_', '-'], ""));
    holder.get(holder.value.as_object().and_then(|fields| fields.keys().find(is_it)).map_or(key, String::as_str))
}

/// RKE always passes `--hostname-override`, with the address as its default. Only an external kubelet obeys it.
fn check_name(reader: &mut Reader, part: &Part, node: Field) {
    let field = node.get(name_key(node.value));
    let Some(name) = field.text().filter(|name| !template::has_placeholder(name)) else { return };
    let severity = if name.parse::<IpAddr>().is_ok() { Severity::Blocker } else { Severity::Warning };
    let message =
        format!("as external, this node's kubelet would call itself {name}. In-tree, the provider picks the name");
    let fix = "see that its hostname_override is the name that its Node has now";
    reader.report(RuleId::NodeRename, severity, part.line_at(field.offset), message, fix);
}

fn check_ec2_name(reader: &mut Reader, part: &Part, node: Field) {
    let own = node.get("hostname_override");
    let (offset, message, fix) = match own.text() {
        Some(name) if !is_ec2_name(name) => (
            own.offset,
            format!("{name} is no EC2 name. In-tree it is ignored; as external it would rename the Node"),
            "set it to the name that its Node has now",
        ),
        None if !node.get("internal_address").exists() => (
            node.offset,
            "this node has neither internal_address nor hostname_override, so RKE cannot find its Node until a CCM has run".into(),
            "give it an internal_address",
        ),
        _ => return,
    };
    reader.report(RuleId::NodeRename, Severity::Blocker, part.line_at(offset), message, fix);
}
