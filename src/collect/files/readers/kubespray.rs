//! The variables of a Kubespray inventory, in YAML or in INI.

use std::sync::LazyLock;

use regex::Regex;

use crate::collect::files::part::Part;
use crate::collect::files::reader::{Reader, Section, Word};
use crate::collect::files::reading::Source;
use crate::flags::COMPONENTS;
use crate::installer::kubespray::{KUBESPRAY, gate_variable};
use crate::model::{Component, Scope};
use crate::release;
use crate::syntax::redact::pattern;
use crate::syntax::yaml::Field;
use crate::syntax::{comments, template};

/// A variable or a group that only Kubespray has. Its samples have many of them in comments.
pub fn has_sign(text: &str) -> bool {
    static SIGN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?-u)\b(?:kube(?:let|adm)?_[a-z_]+|k8s[-_]cluster|kube-(?:master|node)\b|[kK]ubespray|external_cloud_provider",
            r"|loadbalancer_apiserver|etcd_(?:data_dir|deployment_type|kubeadm_enabled))",
        ))
    });
    SIGN.is_match(text)
}

/// The variables may be a file of their own, or lie anywhere in an inventory.
pub fn read(reader: &mut Reader, part: &Part, variables: Field) -> bool {
    if variables.value.get("kind").is_some() || variables.value.get("apiVersion").is_some() {
        return false;
    }
    let (version, provider) = (variables.get("kube_version"), variables.get("cloud_provider"));
    reader.learn_version(version.text());
    provider.text().into_iter().for_each(|name| note_unknown_name(reader, part, name, provider.offset));
    let mut is_its = version.exists() || provider.text().is_some();
    for component in COMPONENTS {
        // A component's own list replaces the common one.
        let own = variables.get(gate_variable(component));
        let gates = if own.items().is_empty() { variables.get("kube_feature_gates") } else { own }.items();
        let mut words: Vec<_> =
            gates.into_iter().filter_map(|gate| Some(Word::flag("feature-gates", gate.text()?, gate.offset))).collect();
        let extra = match component {
            Component::ApiServer => ["kube_kubeadm_apiserver_extra_args", ""],
            Component::ControllerManager => ["kube_kubeadm_controller_extra_args", ""],
            Component::Scheduler => ["kube_kubeadm_scheduler_extra_args", ""],
            Component::Kubelet => ["kubelet_custom_flags", "kubelet_node_custom_flags"],
        };
        extra.into_iter().for_each(|key| words.extend(reader.extra_args(variables.get(key))));
        is_its |= !words.is_empty();
        let mut all = reader.implied(component, provider.text().map(passed_on), provider.offset);
        let source = if words.is_empty() { Source::Variable } else { Source::Config };
        // Kubespray's own flag comes last, but it gives the control plane no `external`.
        let is_passed = component == Component::Kubelet || provider.text() != Some("external");
        all.splice(if is_passed { 0..0 } else { all.len()..all.len() }, words);
        let section = Section { component, offset: None, scope: Scope::Part, words: all };
        reader.declare_from(source, part, section.whole_if_it_has_a_provider());
    }
    if is_its {
        mark(reader);
        if let Some(name) = variables.get("external_cloud_provider").text().filter(|name| *name != "manual") {
            reader.learn_cloud(name);
        }
    }
    // A playbook is a list of plays, each with its `vars`.
    let plays = variables.items().into_iter().map(|play| play.get("vars"));
    let groups =
        variables.entries().into_iter().map(|(_, group)| group).chain(plays).filter(|group| group.value.is_object());
    groups.fold(is_its, |any, group| read(reader, part, group) | any)
}

/// For `oci`, Kubespray runs a CCM and passes no flag.
fn passed_on(provider: &str) -> &str {
    let is_passed = release::was_in_tree(provider) || template::is_variable(provider) || provider == "external";
    if is_passed { provider } else { "" }
}

/// Kubespray refuses it, so the cluster was built with some other value.
fn note_unknown_name(reader: &mut Reader, part: &Part, name: &str, offset: usize) {
    if passed_on(name).is_empty() && !["", "oci"].contains(&name) && has_sign(part.text) {
        reader.gap(part.line_at(offset), "Kubespray knows no such cloud_provider; check its spelling", true);
    }
}

pub fn read_ini(reader: &mut Reader, part: &Part) {
    static PROVIDER: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?m)(?:^|[ \t])cloud_provider *= *["']?([^\s"']*)"#));
    static VERSION: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\bkube_version *= *["']?([^\s"']*)"#));
    let code = comments::blank(part.text);
    for name in PROVIDER.captures_iter(&code).filter_map(|found| found.get(1)) {
        mark(reader);
        note_unknown_name(reader, part, name.as_str(), name.start());
        if reader.reading.minor.is_none() {
            reader.learn_version(VERSION.captures(&code).as_ref().map(|found| &found[1]));
        }
        for component in COMPONENTS {
            let words = reader.implied(component, Some(passed_on(name.as_str())), name.start());
            let section = Section { component, offset: None, scope: Scope::Part, words };
            reader.declare_from(Source::Variable, part, section.whole_if_it_has_a_provider());
        }
    }
}

fn mark(reader: &mut Reader) {
    reader.reading.kubespray.is_inventory = true;
    reader.reading.kubespray.has_sign |= reader.installer == Some(KUBESPRAY.id);
}
