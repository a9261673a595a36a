//! What `upgrade --to` takes out of a component, as that minor exits on it.

use std::collections::BTreeMap;

use super::Strategy;
use crate::flags::{self, ADMISSION_PLUGINS, Flags, HostEdit, Instance, kubelet_config};
use crate::model::{Component, EditPhase, FlagEdit, Host, Place, Rewrite, TextEdit};
use crate::release::{self, SettingKind, VOLUME_PLUGINS};
use crate::syntax::SyntaxError;

impl Strategy<'_> {
    fn refuses(&self, kind: SettingKind, instance: &Instance, name: &str, value: Option<bool>) -> bool {
        self.spec.upgrade.is_some_and(|minor| release::refuses(minor, kind, instance.component, name, value))
    }

    /// A gate stays if its removal would pass a volume to the other implementation, as that takes a drain.
    pub fn removes(&self, kind: SettingKind, instance: &Instance, name: &str, value: Option<bool>) -> bool {
        let moves_volumes = |is_on: bool| {
            let mut plugins = VOLUME_PLUGINS.iter().filter(|plugin| self.snapshot.uses_plugin(plugin.name));
            let (minor, set) = (self.minor_of(instance), BTreeMap::from([(name.to_string(), is_on)]));
            plugins.any(|plugin| {
                minor.is_none_or(|minor| {
                    plugin.missing_gates(minor, &set) != plugin.missing_gates(minor, &BTreeMap::new())
                })
            })
        };
        self.refuses(kind, instance, name, value) && !value.is_some_and(moves_volumes)
    }

    fn refused_gates(&self, instance: &Instance, gates: &BTreeMap<String, bool>) -> Option<FlagEdit> {
        let refused =
            gates.iter().filter(|(name, is_on)| self.removes(SettingKind::Gate, instance, name, Some(**is_on)));
        flags::gate_edit(refused.map(|(name, _)| (name.clone(), None)))
    }

    pub(super) fn refused(&self, instance: &Instance, args: &[String]) -> Vec<FlagEdit> {
        let flags = Flags::of(args);
        let names = flags.names().into_iter().filter(|name| self.removes(SettingKind::Flag, instance, name, None));
        let mut edits: Vec<_> = names.map(FlagEdit::remove).collect();
        for name in ADMISSION_PLUGINS {
            let refused =
                flags.list(name).into_iter().filter(|item| self.removes(SettingKind::Plugin, instance, item, None));
            edits.extend(refused.map(|item| FlagEdit::RemoveItem { name: name.into(), item: item.into() }));
        }
        edits.extend(self.refused_gates(instance, &flags.feature_gates()));
        edits
    }

    /// The path and the masked text of a kubelet's config file, if that has a gate about clouds.
    fn config_file<'h>(host: &'h Host, instance: &Instance) -> Option<(&'h String, &'h String)> {
        let path = &host.kubelet_config.as_ref().filter(|_| instance.component == Component::Kubelet)?.path;
        Some((path, host.files.get(path)?.value()?))
    }

    /// The refused gates that a kubelet has from its config file: as it runs, or at its next start.
    pub fn refused_in_config(&self, kubelet: &Instance) -> Option<FlagEdit> {
        let mut gates = self.node_of(kubelet)?.kubelet_gates.value().cloned().unwrap_or_default();
        let file = self.snapshot.host(kubelet.node).and_then(|host| Self::config_file(host, kubelet));
        gates.retain(|name, _| !kubelet.flags.feature_gates().contains_key(name));
        gates.extend(file.into_iter().flat_map(|(_, text)| kubelet_config::gates(text)));
        self.refused_gates(kubelet, &gates)
    }

    /// Of a KubeletConfiguration.
    pub fn config_rewrite(&self, kubelet: &Instance, text: &str) -> Result<Option<Rewrite>, SyntaxError> {
        let edit = self.refused_gates(kubelet, &kubelet_config::gates(text));
        edit.map(|edit| flags::rewrite(text, vec![TextEdit { place: Place::KubeletGates, flags: vec![edit] }]))
            .transpose()
    }

    /// What a phase changes in a component's files.
    pub fn host_edit(&self, phase: EditPhase, host: &Host, instance: &Instance) -> Result<HostEdit, SyntaxError> {
        let mut edit = flags::host_edit(self.snapshot, host, instance, |args| self.edits(phase, instance, args))?;
        if let Some((path, text)) = Self::config_file(host, instance).filter(|_| phase == EditPhase::Upgrade) {
            edit.files.extend(self.config_rewrite(instance, text)?.map(|rewrite| (path.clone(), rewrite)));
        }
        Ok(edit)
    }
}
