//! Units, drop-ins and environment files that were given as files.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::declarations::origins_in;
use super::{Collected, Input};
use crate::flags::{self, CLOUD_PROVIDER, Flags, HOSTNAME_OVERRIDE, origins};
use crate::installer::host_files::component_of;
use crate::model::{
    Component, Declaration, Fact, Finding, HOSTNAME_LABEL, Location, Node, Origins, Scope, Severity, Unknown,
};
use crate::syntax::redact::{pattern, scrub_args};
use crate::syntax::systemd::{self, Service};

const SPELLINGS: [&str; 5] = ["[Service]", "[Unit]", "ExecStart=", "Environment=", "EnvironmentFile="];

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn on_host(component: Component, args: &[String]) -> Declaration {
    let scope = if Flags::of(args).has(CLOUD_PROVIDER) { Scope::Host } else { Scope::Part };
    Declaration { component, place: String::new(), args: scrub_args(args), minor: None, scope }
}

impl Collected {
    /// Returns whether it is a Kubernetes component's.
    pub(super) fn add_unit(&mut self, input: &Input) -> bool {
        static ODD: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?im)^(?:\[(?:service|unit)\]|(?:execstart|environment(?:file)?)=|export +)"));
        let right = |found: &Captures| {
            SPELLINGS.into_iter().find(|right| right.eq_ignore_ascii_case(&found[0])).unwrap_or_default()
        };
        let text = ODD.replace_all(&input.text, right).into_owned();
        let slots = systemd::flag_slots(&text);
        if !text.to_lowercase().contains("kubelet") && slots.iter().all(|(slot, _)| component_of(&text, slot).is_none())
        {
            return false;
        }
        // systemd takes a byte order mark in a unit, and in no other file.
        if !systemd::is_unit(&text) || input.start.first() != Some(&0xEF) {
            self.note_encoding(input, "systemd");
        }
        if let Some((_, line)) = input.text.lines().zip(text.lines()).zip(1..).find(|((old, new), _)| old != new) {
            let message = "has an `export`, or a key in another letter case, which systemd passes over. ccmctl has read it anyway";
            self.note_form(
                Location { file: input.name.clone(), line: Some(line) },
                message.into(),
                "write it as systemd's manual does",
            );
        }
        self.units.push(Input { text, ..input.clone() });
        true
    }

    pub(super) fn add_units(&mut self) {
        let inputs = std::mem::take(&mut self.units);
        let merged = self.add_one_kubelet(&inputs).unwrap_or_default();
        for input in inputs.iter().filter(|input| !merged.contains(&input.name)) {
            let mut by_component = BTreeMap::<_, Vec<_>>::new();
            for (slot, words) in systemd::flag_slots(&input.text) {
                component_of(&input.text, &slot)
                    .into_iter()
                    .for_each(|component| by_component.entry(component).or_default().extend(words.clone()));
            }
            for (component, args) in by_component {
                self.declare(on_host(component, &args), origins_in(input, None, &args));
            }
        }
        self.give_nodes_their_kubelets();
    }

    /// Files that can only be one kubelet's are merged as systemd would. Returns their names.
    fn add_one_kubelet(&mut self, inputs: &[Input]) -> Option<BTreeSet<String>> {
        let mut units: Vec<_> = inputs
            .iter()
            .filter(|input| systemd::is_unit(&input.text) && input.text.to_lowercase().contains("kubelet"))
            .collect();
        units.sort_by_key(|unit| (unit.name.ends_with(".conf"), base_name(&unit.name)));
        let is_ambiguous = units
            .windows(2)
            .any(|pair| base_name(&pair[0].name) == base_name(&pair[1].name) || !pair[1].name.ends_with(".conf"));
        let service =
            Service::merge(units.iter().filter(|_| !is_ambiguous).map(|unit| (unit.name.as_str(), unit.text.as_str())));
        let given = |path: &str| {
            let mut found =
                inputs.iter().filter(|input| input.name == path || base_name(&input.name) == base_name(path));
            found.next().filter(|_| found.next().is_none())
        };
        // A file that was not given is not known to be empty, and is reported as such below.
        let mut arguments = service.command_line(|path| Some(given(path).map_or("", |input| &input.text))).ok()?;
        let program =
            arguments.iter().position(|argument| base_name(&argument.word) == Component::Kubelet.program())?;
        arguments.drain(..=program);
        arguments.iter_mut().for_each(|argument| {
            argument.path = given(&argument.path).map_or(argument.path.clone(), |input| input.name.clone())
        });
        let args: Vec<_> = arguments.iter().map(|argument| argument.word.clone()).collect();
        let locate = |name: &str| {
            origins::among(&arguments, name, |path| Some(&inputs.iter().find(|input| input.name == path)?.text))
        };
        let mut found: Origins = origins::names(&Flags::of(&args))
            .into_iter()
            .filter_map(|name| Some((name.clone(), locate(&name)?)))
            .collect();
        found.insert(
            String::new(),
            locate(CLOUD_PROVIDER).unwrap_or(Location { file: units.first()?.name.clone(), line: None }),
        );
        self.declare(on_host(Component::Kubelet, &args), found);

        for lost in flags::service::cancelled(&service, &args) {
            let location =
                given(&lost.path).map(|input| input.locate(lost.word.split('=').next().unwrap_or_default(), 1));
            let finding = Finding::new("shadowed-flags", Severity::Warning, &lost.path, flags::service::CANCELLED);
            self.snapshot.file_findings.push(finding.fix("set it in that environment file").at(location));
        }
        let missing = service.environment_files().filter(|path| given(path).is_none());
        let reason = "the kubelet's unit reads it, and it is not among the files given";
        self.snapshot.unread.extend(missing.map(|path| Unknown { subject: path.into(), reason: reason.into() }));
        Some(
            units
                .into_iter()
                .chain(service.environment_files().filter_map(given))
                .map(|input| input.name.clone())
                .collect(),
        )
    }

    /// A file is a Node's if its --hostname-override says so, or if there is only one of each.
    fn give_nodes_their_kubelets(&mut self) {
        let snapshot = &mut self.snapshot;
        let Fact::Known { value: nodes, .. } = &mut snapshot.nodes else { return };
        let is_kubelet = |found: &Declaration| found.component == Component::Kubelet && found.scope == Scope::Host;
        let is_only_pair =
            nodes.len() == 1 && snapshot.declarations.iter().filter(|found| is_kubelet(found)).count() == 1;
        snapshot.declarations.retain(|found| {
            let name = Flags::of(&found.args).get(HOSTNAME_OVERRIDE).map(String::from);
            let is_its = |node: &&mut Node| {
                is_only_pair
                    || name
                        .as_ref()
                        .is_some_and(|name| *name == node.name || node.labels.get(HOSTNAME_LABEL) == Some(name))
            };
            let Some(node) =
                nodes.iter_mut().filter(|node| is_kubelet(found) && node.kubelet_args.value().is_none()).find(is_its)
            else {
                return true;
            };
            node.kubelet_args = Fact::known(found.args.clone(), &found.place);
            let origins = snapshot.origins.remove(&format!("kubelet/{}", found.place));
            snapshot.origins.extend(origins.map(|origins| (format!("kubelet/{}", node.name), origins)));
            false
        });
    }
}
