//! From one cluster's files to its snapshot.

use std::collections::BTreeSet;

use serde_json::Value;

use super::groups::Group;
use super::reading::{File, Source};
use super::units;
use crate::collect::api::grants;
use crate::collect::api::reader::{ObjectReader, expect};
use crate::collect::config::in_tree;
use crate::collect::{Collected, ConfigOverrides};
use crate::installer::kubeadm;
use crate::model::{Fact, Failure, ImageUse, MigrationSpec, Snapshot, Unknown};
use crate::provider;
use crate::release::VolumePlugin;

impl Group {
    pub fn collect(mut self, overrides: &ConfigOverrides, spec: &MigrationSpec) -> Result<Collected, Failure> {
        let mut collected = Collected::new(spec);
        if let Some(snapshot) = self.files.iter_mut().find_map(|file| file.reading.snapshot.take()) {
            collected.snapshot = *snapshot;
        }
        collected.spec.inherit(&collected.snapshot.recorded);
        let is_dump =
            collected.snapshot.cluster != Default::default() || self.files.iter().any(|file| file.reading.is_dump);
        let (is_alone, mut reader) = (self.files.len() == 1, ObjectReader::new(collected));
        for file in &mut self.files {
            match add_objects(&mut reader, file) {
                Err(failure) if file.is_named && is_alone => return Err(failure),
                Err(failure) => {
                    let unread = Unknown { subject: file.name.clone(), reason: failure.message };
                    reader.collected.snapshot.unread_files.push(unread);
                }
                Ok(()) => {}
            }
        }
        reader.finish();
        let mut collected = reader.collected;
        if !is_dump {
            forget_absence(&mut collected.snapshot);
        }
        units::add_units(&mut collected.snapshot, &mut self.files);
        self.files.iter_mut().for_each(|file| add_reading(&mut collected.snapshot, file));
        units::give_nodes_their_kubelets(&mut collected.snapshot);
        grants::add_grants(&mut collected, &reader.rbac, true);
        add_config(&mut collected, &self.files);
        if collected.snapshot.cloud_config == Fact::default() {
            in_tree::without_hosts(&mut collected);
        }
        collected.begin_with(overrides)?;
        collected.apply_settings(overrides)?;
        collected.follow_reference_in_files(&reader.secrets);
        Ok(collected)
    }
}

/// A manifest shows what is meant to exist. Only a dump shows that something else does not.
fn forget_absence(snapshot: &mut Snapshot) {
    if snapshot.ccms.items().is_empty() {
        snapshot.ccms = Fact::default();
    }
    if snapshot.pods.value().is_some_and(|pods| pods.control_plane.is_empty() && pods.inline_volumes.is_empty()) {
        snapshot.pods = Fact::default();
    }
    let is_missing = |plugin: &VolumePlugin| !snapshot.csi_drivers.items().iter().any(|name| name == plugin.csi_driver);
    if snapshot.volume_uses().filter_map(|volume| VolumePlugin::named(&volume.plugin)).any(is_missing) {
        snapshot.csi_drivers = Fact::default();
    }
}

fn add_objects(reader: &mut ObjectReader, file: &mut File) -> Result<(), Failure> {
    file.reading.listed.iter().for_each(|kind| expect(&mut reader.collected.snapshot, *kind, &file.name));
    for object in std::mem::take(&mut file.reading.objects) {
        let value: Value = serde_json::from_str(&object.json).unwrap_or_default();
        match reader.absorb(object.kind, &value, &file.name) {
            // A manifest can have a placeholder where a number belongs.
            Err(error) if file.is_named || file.reading.is_dump => {
                return Err(Failure::new(format!("{}: {error}", file.name)).hint("use the output of kubectl as it is"));
            }
            _ if object.kind == crate::model::Kind::Pod && file.reading.is_dump => {}
            _ => {
                let origins = [(String::new(), file.place(Some(object.line)))].into();
                reader.collected.snapshot.origins.insert(object.subject, origins);
            }
        }
    }
    Ok(())
}

fn add_reading(snapshot: &mut Snapshot, file: &mut File) {
    let (reading, name) = (std::mem::take(&mut *file.reading), &file.name);
    for declared in reading.declared {
        match declared.source {
            Source::Pod => {
                _ = snapshot.origins.insert(format!("{}/{}", declared.component, declared.node), declared.origins)
            }
            _ => declared.add_to(snapshot),
        }
    }
    let provider = reading.cloud.as_deref().and_then(provider::named);
    snapshot.file_findings.extend(reading.findings);
    for gap in reading.gaps {
        let list = if gap.may_hide { &mut snapshot.unread_files } else { &mut snapshot.unread };
        let unknown = Unknown { subject: file.place(gap.line).to_string(), reason: gap.reason };
        list.extend((list.last() != Some(&unknown)).then_some(unknown));
    }
    for (line, registry) in reading.registries {
        let own = || Some(provider?.info().registry_login?.hosts.first()?.replace('*', "any"));
        let location = file.place(Some(line));
        let image = |host| ImageUse {
            subject: location.to_string(),
            image: format!("{host}/"),
            account: String::new(),
            has_pull_secret: false,
        };
        let mut uses = match std::mem::take(&mut snapshot.image_uses) {
            Fact::Known { value, .. } => value,
            _ => BTreeSet::new(),
        };
        uses.extend(registry.or_else(own).map(image));
        snapshot.image_uses = Fact::known(uses, name);
        snapshot.origins.entry(location.to_string()).or_default().insert(String::new(), location);
    }
    snapshot.declared_installer = snapshot.declared_installer.take().or(reading.installer.map(String::from));
    if let (None, Some(minor)) = (snapshot.version.value(), reading.minor) {
        let config = reading.kubeadm_config.value().and_then(|config| crate::syntax::yaml::document(config).ok());
        let exact = config.and_then(|config| config["kubernetesVersion"].as_str().map(String::from));
        snapshot.version = Fact::known(exact.unwrap_or(minor.to_string()), name);
    }
    if reading.kubeadm_config.value().is_some() {
        snapshot.origins.insert(kubeadm::config_map().to_string(), [(String::new(), file.place(None))].into());
    }
    snapshot.kubeadm_config.update(reading.kubeadm_config);
    file.reading.config = reading.config;
}

/// A real cloud config outranks a snapshot's masked one. One whose few keys fit several clouds must fit this one.
fn add_config(collected: &mut Collected, files: &[File]) {
    let cloud = collected.provider();
    for (file, found) in files.iter().filter_map(|file| Some((file, file.reading.config.as_ref()?))) {
        let fits = |cloud: &dyn provider::Provider| {
            provider::candidates(&found.config).iter().any(|one| one.name() == cloud.name())
        };
        if file.is_named || found.is_embedded || cloud.is_none_or(fits) {
            return collected.keep_cloud_config(&found.config, &found.origin);
        }
        let reason = "it is a cloud config, but not for the cloud of the files beside it".into();
        collected.snapshot.unread.push(Unknown { subject: file.name.clone(), reason });
    }
}
