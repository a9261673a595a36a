//! What every installer's rewriter shares.

use std::collections::BTreeSet;

use serde_json::Value;

use super::templates::Template;
use super::tree::{remove_at, set_at};
use crate::flags::{self, CLOUD_CONFIG, CLOUD_PROVIDER, Flags, HOSTNAME_OVERRIDE, VOLUME_PLUGIN};
use crate::model::{Component, CredentialSetup, FlagEdit, Minor, Mode};
use crate::release::{self, SettingKind, UMBRELLA_GATE, VOLUME_PLUGINS, VolumePlugin};
use crate::syntax::template;

/// What a rewritten config is to ask for, beside an external provider.
#[derive(Default, Clone)]
pub struct Goal {
    /// Only this installer's documents are looked at.
    pub installer: Option<&'static str>,
    /// For a config that does not say.
    pub minor: Option<Minor>,
    pub cloud: Option<String>,
    /// Turn CSI migration on, where the release has it off.
    pub csi_migration: bool,
    /// Only for these plugins, where a cluster shows which have it on.
    pub plugins: Option<Vec<&'static VolumePlugin>>,
    pub credentials: Option<CredentialSetup>,
    /// What else the cluster's kubelets have.
    pub kubelet_edits: Vec<FlagEdit>,
    /// For an installer that deploys the CCM. `None` leaves it all of them.
    pub controllers: Option<Vec<&'static str>>,
    /// Without a stage, a CCM that the config has already stays as it is.
    pub is_staged: bool,
    /// For a file of one host: the name to pin.
    pub node_name: Option<String>,
    /// Templates that get a copy in this file or in another. Its references and patches follow them.
    pub followed: BTreeSet<Template>,
    /// kustomize applies it to whatever a `target` selects, so its own name means nothing.
    pub is_targeted_patch: bool,
}

/// One file's rewriting: its goal, and what was learnt on the way.
#[derive(Default)]
pub struct Rewriter {
    pub goal: Goal,
    /// The name of the installer whose config it is.
    pub installer: Option<&'static str>,
    pub notes: BTreeSet<String>,
    /// The templates that have a copy now.
    pub copied: BTreeSet<Template>,
    /// Files that are encoded in this one and have changed, before and after.
    pub decoded: Vec<[String; 2]>,
    pub(super) is_minor_given: bool,
    /// How many files the text in hand is inside of.
    pub(super) depth: usize,
}

impl Rewriter {
    pub(super) fn note(&mut self, note: impl Into<String>) {
        self.notes.insert(note.into());
    }

    /// The oldest counts: a gate that it needs does no harm in a newer one.
    pub(super) fn learn_version(&mut self, version: &Value) {
        let found = version.as_str().and_then(|version| version.parse().ok()).filter(|_| !self.is_minor_given);
        self.goal.minor = self.goal.minor.into_iter().chain(found).min();
    }

    /// Returns whether it names an in-tree provider.
    pub(super) fn learn_cloud(&mut self, provider: Option<&str>) -> bool {
        match provider {
            None | Some("" | "external") => return false,
            Some(name) if template::is_variable(name) => return false,
            Some(name) => _ = self.goal.cloud.get_or_insert_with(|| name.into()),
        }
        true
    }

    /// The cloud's, or all while that is not known.
    pub(super) fn volume_plugins(&self) -> impl Iterator<Item = &VolumePlugin> {
        VOLUME_PLUGINS.iter().filter(|plugin| self.goal.cloud.as_deref().is_none_or(|cloud| cloud == plugin.cloud))
    }

    /// The gates to turn on, and with no value those that say no more than the release's default.
    /// A later release refuses those.
    pub(super) fn migration_gates(&self) -> Vec<(&'static str, Option<bool>)> {
        let Some(minor) = self.goal.minor else { return Vec::new() };
        let is_wanted = self.goal.csi_migration && self.goal.cloud.is_some();
        let plugins = self
            .volume_plugins()
            .filter(|plugin| self.goal.plugins.as_ref().is_none_or(|chosen| chosen.contains(plugin)));
        let gates = plugins.filter_map(|plugin| match minor {
            _ if minor >= plugin.on_by_default => Some((plugin.gate, None)),
            _ => (is_wanted && minor >= plugin.beta).then_some((plugin.gate, Some(true))),
        });
        let others = release::settled_gates(minor).filter(|name| !self.moves_volumes(name)).map(|name| (name, None));
        gates.chain((minor >= Minor(17)).then_some((UMBRELLA_GATE, None))).chain(others).collect()
    }

    fn moves_volumes(&self, gate: &str) -> bool {
        gate == UMBRELLA_GATE || self.volume_plugins().any(|plugin| plugin.gate == gate)
    }

    /// The edits of one component's flags.
    pub(super) fn edits(&mut self, component: Component, args: &[String]) -> Vec<FlagEdit> {
        self.edits_under(None, component, args)
    }

    /// The same where the installer has a setting of its own for the `provider`, which was or becomes external.
    pub(super) fn edits_under(
        &mut self,
        provider: Option<&str>,
        component: Component,
        args: &[String],
    ) -> Vec<FlagEdit> {
        // Volumes may rely on the halfway state, until CSI migration is asked for.
        let is_halfway = provider == Some("external") && Flags::of(args).has(VOLUME_PLUGIN) && !self.goal.csi_migration;
        let implied = provider.filter(|_| !is_halfway).map(|name| format!("--{CLOUD_PROVIDER}={name}"));
        let all: Vec<_> = implied.into_iter().chain(args.iter().cloned()).collect();
        let has_own = Flags::of(args).has(CLOUD_PROVIDER);
        let edits = self.all_edits(component, &all).into_iter();
        flags::effective(args, edits.filter(|edit| has_own || edit.name() != CLOUD_PROVIDER))
    }

    fn all_edits(&mut self, component: Component, args: &[String]) -> Vec<FlagEdit> {
        let flags = Flags::of(args);
        let is_in_tree = self.learn_cloud(flags.get(CLOUD_PROVIDER));
        if flags.get(CLOUD_PROVIDER).is_some_and(release::has_no_ccm) {
            self.note("That provider has no CCM, so its flags go. As external, a Node would stay tainted for good.");
            let config = FlagEdit::RemoveWithMount { name: CLOUD_CONFIG.into() };
            return flags::effective(args, [FlagEdit::remove(CLOUD_PROVIDER), config]);
        }
        let is_switched = is_in_tree || flags.mode() == Mode::External;
        let mut edits = if is_switched { flags::switchover(component, args, "") } else { Vec::new() };
        // A template serves many machines, and has no one name to pin.
        edits.retain(|edit| edit.name() != HOSTNAME_OVERRIDE);
        edits.extend(self.gate_edit(component, &flags));
        if is_switched {
            edits.extend(self.refused(component, &flags::edited(args, &edits)));
        }
        if let Some(setup) = self.goal.credentials.as_ref().filter(|_| component == Component::Kubelet) {
            edits.extend(setup.flags());
        }
        edits.extend(self.goal.kubelet_edits.iter().filter(|_| component == Component::Kubelet).cloned());
        flags::effective(args, edits)
    }

    /// Removes the cloud flags and gates on which the release exits. CSI migration's gates have their own rules.
    fn refused(&mut self, component: Component, args: &[String]) -> Vec<FlagEdit> {
        let (flags, minor) = (Flags::of(args), self.goal.minor);
        let is_fatal =
            |kind, name: &str, value| minor.is_some_and(|minor| release::refuses(minor, kind, component, name, value));
        let names = flags.names().into_iter().filter(|name| is_fatal(SettingKind::Flag, name, None));
        let mut edits: Vec<_> = names.map(|name| (format!("--{name}"), FlagEdit::remove(name))).collect();
        for (name, is_on) in flags.feature_gates() {
            if !name.starts_with(UMBRELLA_GATE) && is_fatal(SettingKind::Gate, &name, Some(is_on)) {
                edits.push((name.clone(), FlagEdit::Gates { gates: [(name, None)].into() }));
            }
        }
        for (name, _) in &edits {
            self.note(format!("{name} is removed, as {component} of this release exits on it."));
        }
        edits.into_iter().map(|(_, edit)| edit).collect()
    }

    fn gate_edit(&mut self, component: Component, flags: &Flags) -> Option<FlagEdit> {
        let (set, mut gates) = (flags.feature_gates(), self.migration_gates());
        gates.retain(|(name, wanted)| match wanted {
            Some(_) => component != Component::ApiServer,
            None => set.get(*name).is_some_and(|is_on| self.may_drop_gate(name, *is_on)),
        });
        (!gates.is_empty())
            .then(|| FlagEdit::Gates { gates: gates.into_iter().map(|(name, on)| (name.into(), on)).collect() })
    }

    /// Dropping one that is off would migrate the volumes of a node that nobody has drained.
    pub(super) fn may_drop_gate(&mut self, name: &str, is_on: bool) -> bool {
        if !self.moves_volumes(name) {
            return true;
        } else if !is_on && !self.goal.csi_migration {
            self.note(format!(
                "{name} is off, and an external kubelet mounts no in-tree volume then. Install the CSI driver, and pass --csi-migration."
            ));
        }
        is_on || self.goal.csi_migration
    }

    /// Edits a `featureGates` map. `on` is how the config writes that a gate is on; `None` adds none.
    pub(super) fn edit_gate_map(&mut self, holder: &mut Value, on: Option<Value>) {
        for (name, wanted) in self.migration_gates() {
            let set = holder["featureGates"].get(name).map(|value| value == true || value == "true");
            if let Some(on) = on.clone().filter(|_| wanted.is_some()) {
                set_at(holder, &["featureGates", name], on);
            } else if wanted.is_none() && set.is_some_and(|is_on| self.may_drop_gate(name, is_on)) {
                remove_at(holder, &["featureGates", name]);
            }
        }
    }

    /// For an installer that cannot put files on a machine.
    pub(super) fn note_plugin_files(&mut self) {
        if let Some(setup) = &self.goal.credentials {
            self.note(format!(
                "A kubelet with these flags does not start until its machine has {} and {}. \
                 `ccmctl generate credential-provider` writes the second.",
                setup.program_path(),
                CredentialSetup::CONFIG_PATH
            ));
        }
    }

    pub(super) fn note_gates_that_are_off(&mut self, rewritten: &str) {
        let named = VOLUME_PLUGINS.iter().find(|plugin| rewritten.contains(plugin.gate));
        if let Some(plugin) = named.filter(|_| self.goal.minor.is_none()) {
            self.note(format!(
                "{} stays, as the release is not known. Later releases refuse it: pass --kubernetes-version.",
                plugin.gate
            ));
        }
        let is_off = |plugin: &&VolumePlugin| {
            self.goal.cloud.as_deref() == Some(plugin.cloud)
                && self.goal.minor.is_some_and(|minor| minor < plugin.on_by_default)
                && !rewritten.contains(plugin.gate)
        };
        if let Some(plugin) = VOLUME_PLUGINS.iter().find(is_off).filter(|_| !self.goal.csi_migration) {
            self.note(format!(
                "This release has {} off by default. If the cluster has in-tree volumes, pass --csi-migration.",
                plugin.gate
            ));
        }
    }
}

/// Stands for an installer's name, in a file that has none.
pub(super) const USER_DATA: &str = "user-data";
