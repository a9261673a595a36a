//! What files say of components that may run nowhere, and where they say it.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Collected, Input};
use crate::cluster::objects;
use crate::flags::{CLOUD_PROVIDER, Flags, origins};
use crate::installer::Reading;
use crate::model::{Component, ControlPlanePod};
use crate::model::{Declaration, Fact, Finding, ImageUse, Kind, Location, ObjectRef, Origins, Severity, Unknown};
use crate::provider;
use crate::syntax::text;

const ENCODING_RULE: &str = "file-encoding";

/// Each flag is looked for from its section's line on.
pub fn origins_in(input: &Input, section: Option<usize>, args: &[String]) -> Origins {
    let locate = |name: &str| Some(input.locate(name, section.unwrap_or(1))).filter(|found| found.line.is_some());
    let mut found: Origins =
        origins::names(&Flags::of(args)).into_iter().filter_map(|name| Some((name.clone(), locate(&name)?))).collect();
    let provider = found.get(CLOUD_PROVIDER).cloned().or_else(|| locate("cloud-provider-name"));
    found.insert(
        String::new(),
        Location { file: input.name.clone(), line: section.or(provider.and_then(|found| found.line)) },
    );
    found
}

impl Collected {
    pub(super) fn declare(&mut self, mut declaration: Declaration, origins: Origins) {
        declaration.place = origins.get("").map(ToString::to_string).unwrap_or_default();
        self.snapshot.origins.insert(format!("{}/{}", declaration.component, declaration.place), origins);
        self.snapshot.declarations.push(declaration);
    }

    pub(super) fn add_reading(&mut self, reading: Reading, input: &Input) {
        // The same key again is the next section of that name.
        let mut next_lines = BTreeMap::new();
        // In a dump, `kubeadm-config` stands beside the pods that it made, and `installer-drift` compares the two.
        let is_here = |pod: &ControlPlanePod| {
            self.snapshot
                .origins
                .get(&pod.subject())
                .and_then(|origins| origins.get(""))
                .is_some_and(|place| place.file == input.name)
        };
        let running: Vec<_> = Component::WITH_SCHEDULER
            .into_iter()
            .filter(|component| self.snapshot.control_plane(*component).any(is_here))
            .collect();
        for declared in reading.components.into_iter().filter(|declared| !running.contains(&declared.component)) {
            let from = next_lines.entry(declared.key.clone()).or_insert(1);
            let section = input.locate(&declared.key, *from).line;
            *from = section.unwrap_or_default() + 1;
            let origins = origins_in(input, section, &declared.args);
            let (component, args, scope) = (declared.component, declared.args, declared.scope);
            self.declare(Declaration { component, place: String::new(), args, minor: reading.minor, scope }, origins);
        }
        let (snapshot, provider) = (&mut self.snapshot, reading.cloud.as_deref().and_then(provider::named));
        for finding in reading.findings {
            let location = input.locate(&finding.subject, 1);
            snapshot.file_findings.push(Finding { subject: location.to_string(), ..finding }.at(Some(location)));
        }
        snapshot.unread.extend(
            reading
                .unknown
                .into_iter()
                .map(|(key, reason)| Unknown { subject: input.locate(&key, 1).to_string(), reason }),
        );
        for (key, registry) in reading.registries {
            let own = || Some(provider?.registry_login()?.hosts.first()?.replace('*', "any"));
            let (location, mut uses) =
                (input.locate(&key, 1), snapshot.image_uses.value().cloned().unwrap_or_default());
            let (subject, account) = (location.to_string(), String::new());
            uses.extend(registry.or_else(own).map(|host| ImageUse {
                subject: subject.clone(),
                image: format!("{host}/"),
                account,
                has_pull_secret: false,
            }));
            snapshot.image_uses = Fact::known(uses, &input.name);
            snapshot.origins.entry(subject).or_default().insert(String::new(), location);
        }
        snapshot.declared_installer = snapshot.declared_installer.take().or(reading.installer.map(String::from));
        if let (None, Some(minor)) = (snapshot.version.value(), reading.minor) {
            snapshot.version = Fact::known(minor.to_string(), &input.name);
        }
        let config = provider
            .zip(reading.cloud_config)
            .and_then(|(provider, settings)| provider::config_from(provider, &settings));
        if let Some(config) = config.filter(|_| self.secrets.expose(provider::CONFIG_KEY).is_none()) {
            self.keep_cloud_config(&config, &format!("the config from {}", input.name));
        }
        reading.misspelt.into_iter().for_each(|key| self.note_spelling(input, key));
    }

    /// A manifest has no Node, so its file's name stands in for one.
    pub(super) fn note_origin(&mut self, kind: Kind, object: &mut Value, input: &Input) {
        let name = ObjectRef::of(kind, object);
        if kind != Kind::Pod {
            self.snapshot.origins.insert(name.to_string(), [(String::new(), input.locate(&name.name, 1))].into());
        } else if let Ok(Some(pod)) = objects::control_plane_pod(object) {
            let node = object["spec"]["nodeName"].as_str().unwrap_or(&input.name).to_string();
            object["spec"]["nodeName"] = node.as_str().into();
            self.snapshot.origins.insert(
                format!("{}/{node}", pod.component),
                origins_in(input, input.locate(&name.name, 1).line, &pod.args),
            );
        }
    }

    pub(super) fn note_encoding(&mut self, input: &Input, reader: &str) {
        if let Some(oddity) = text::odd_encoding(&input.start) {
            let location = Location { file: input.name.clone(), line: Some(1) };
            self.note_form(
                location,
                format!("{oddity}, which {reader} does not read past. ccmctl has read it anyway"),
                "save it as UTF-8 with no byte order mark",
            );
        }
    }

    pub(super) fn note_spelling(&mut self, input: &Input, key: &str) {
        self.note_form(
            input.locate(key, 1),
            format!("has {key} in another letter case, which its real reader passes over. ccmctl has read it anyway"),
            "spell it as shown",
        );
    }

    /// One a file is enough.
    pub(super) fn note_form(&mut self, location: Location, message: String, fix: &str) {
        let findings = &mut self.snapshot.file_findings;
        if !findings.iter().any(|found| found.rule == ENCODING_RULE && found.subject == location.file) {
            findings.push(
                Finding::new(ENCODING_RULE, Severity::Warning, &location.file, message).fix(fix).at(Some(location)),
            );
        }
    }
}
