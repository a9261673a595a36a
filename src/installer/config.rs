//! Rewrites an installer's config, whichever installer's it is.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{Installer, Reading, user_data};
use crate::flags::{self, CLOUD_PROVIDER, Flags, HOSTNAME_OVERRIDE};
use crate::model::{Component, CredentialSetup, FlagEdit, Minor, Mode};
use crate::release::{UMBRELLA_GATE, VOLUME_PLUGINS, VolumePlugin};
use crate::syntax::redact::pattern;
use crate::syntax::{SyntaxError, systemd, text, yaml};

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
    pub credentials: Option<CredentialSetup>,
    /// For an installer that deploys the CCM. `None` leaves it all of them.
    pub controllers: Option<Vec<&'static str>>,
    /// Without a stage, a CCM that the config has already stays as it is.
    pub is_staged: bool,
    /// For a file of one host: the name to pin.
    pub node_name: Option<String>,
}

/// One file's rewriting: its goal, and what was learnt on the way.
#[derive(Default)]
pub struct Rewriter {
    pub goal: Goal,
    /// The name of the installer whose config it is.
    pub installer: Option<&'static str>,
    pub notes: BTreeSet<String>,
    is_minor_given: bool,
    /// Only for the audit.
    pub(super) reading: Option<Reading>,
    /// The provider that the document in hand gives every component, by a setting of its own.
    pub(super) provider: Option<String>,
}

/// `None` for a file that is no installer's.
pub fn rewrite(file: &str, goal: Goal) -> Result<Option<(String, Rewriter)>, SyntaxError> {
    let mut rewriter = Rewriter::new(goal);
    let rewritten = rewriter.file(file)?;
    rewriter.note_leftovers(&rewritten);
    rewriter.note_gates_that_are_off(&rewritten);
    Ok(rewriter.installer.is_some().then_some((rewritten, rewriter)))
}

impl Rewriter {
    pub(super) fn new(goal: Goal) -> Self {
        Self { is_minor_given: goal.minor.is_some(), goal, ..Self::default() }
    }

    pub(super) fn file(&mut self, file: &str) -> Result<String, SyntaxError> {
        match () {
            () if user_data::is_script_or_mime(file) => user_data::rewrite(file, self),
            () if systemd::is_unit(file) || systemd::is_env_file(file) => super::host_files::rewrite(file, self),
            () => self.documents(file),
        }
    }

    pub(super) fn documents(&mut self, file: &str) -> Result<String, SyntaxError> {
        yaml::rewrite(file, |documents| {
            let Some(reading) = &mut self.reading else { return self.values(documents) };
            let mut copy = documents.clone();
            reading.misspelt = copy
                .iter_mut()
                .fold(reading.misspelt, |found, document| found.or(flags::spelling::normalise(document)));
            self.values(&mut copy)
        })
    }

    fn values(&mut self, documents: &mut Vec<Value>) -> Result<(), SyntaxError> {
        for list in documents.iter_mut().filter(|document| document["kind"] == "List") {
            list["items"].as_array_mut().into_iter().try_for_each(|items| self.values(items))?;
        }
        for document in documents.iter_mut() {
            user_data::rewrite_cloud_config(document, self)?;
        }
        // Other installers embed kubeadm's documents.
        let chosen = self.goal.installer;
        let is_wanted =
            |installer: &&Installer| chosen.is_none_or(|id| [id, super::kubeadm::KUBEADM.id].contains(&installer.id));
        for installer in super::all().filter(is_wanted) {
            self.provider = None;
            if (installer.rewrites)(documents, self)? {
                self.installer = Some(installer.name);
                break;
            }
        }
        Ok(())
    }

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
            Some(name) if yaml::is_templated(name) => {
                self.note("A provider's name is a placeholder, so those flags were left alone. Have it say external.");
                return false;
            }
            Some(name) => _ = self.goal.cloud.get_or_insert_with(|| name.into()),
        }
        true
    }

    /// The gates to turn on, and with no value those that say no more than the release's default.
    /// A later release refuses those.
    pub(super) fn migration_gates(&self) -> Vec<(&'static str, Option<bool>)> {
        let Some(minor) = self.goal.minor else { return Vec::new() };
        let plugins =
            VOLUME_PLUGINS.iter().filter(|plugin| self.goal.cloud.as_deref().is_none_or(|cloud| cloud == plugin.cloud));
        let is_wanted = self.goal.csi_migration && self.goal.cloud.is_some();
        let gates = plugins.filter_map(|plugin| match minor {
            _ if minor >= plugin.on_by_default => Some((plugin.gate, None)),
            _ => (is_wanted && minor >= plugin.beta).then_some((plugin.gate, Some(true))),
        });
        gates.chain((minor >= Minor(17)).then_some((UMBRELLA_GATE, None))).collect()
    }

    /// The edits of one component's flags.
    pub(super) fn edits(&mut self, component: Component, args: &[String]) -> Vec<FlagEdit> {
        let flags = Flags::of(args);
        let is_in_tree = self.learn_cloud(flags.get(CLOUD_PROVIDER));
        let is_switched = is_in_tree || flags.mode() == Mode::External;
        let mut edits = if is_switched { flags::switchover(component, args, "") } else { Vec::new() };
        // A template serves many machines, and has no one name to pin.
        edits.retain(|edit| edit.name() != HOSTNAME_OVERRIDE);
        edits.extend(self.gate_edit(component, &flags));
        if let Some(setup) = self.goal.credentials.as_ref().filter(|_| component == Component::Kubelet) {
            edits.extend(setup.flags());
        }
        flags::effective(args, edits)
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
        if !is_on && !self.goal.csi_migration {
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

    fn note_gates_that_are_off(&mut self, rewritten: &str) {
        if let Some(plugin) =
            VOLUME_PLUGINS.iter().find(|plugin| self.goal.minor.is_none() && rewritten.contains(plugin.gate))
        {
            self.note(format!(
                "{} stays, as the release is not known. Later ones refuse it: pass --kubernetes-version.",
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

    /// Whatever still names an in-tree provider is in a place that no rewriter knows.
    fn note_leftovers(&mut self, rewritten: &str) {
        static IN_TREE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"(?m)^[^#\n]*cloud-provider["']?(?:=|: +| |\s+value: +)["']?(\w+)"#));
        // A template that was copied keeps its flags, as old machines refer to it.
        if self.installer == Some(super::cluster_api::CLUSTER_API.name) {
            return;
        }
        for found in IN_TREE.captures_iter(rewritten).filter_map(|found| found.get(1)) {
            if crate::release::was_in_tree(found.as_str()) {
                let line = text::line_of(rewritten, found.start());
                self.note(format!("Line {line} of the result still names an in-tree provider. Change it by hand."));
            }
        }
    }
}

/// Makes the mappings on the way. Anything else that stands there is left alone.
pub(super) fn set_at(holder: &mut Value, path: &[&str], value: Value) {
    match path.split_first() {
        None => *holder = value,
        Some((key, rest)) if holder.is_object() || holder.is_null() => set_at(&mut holder[key], rest, value),
        Some(_) => {}
    }
}

/// Takes along each mapping that this leaves empty.
pub(super) fn remove_at(holder: &mut Value, path: &[&str]) -> Option<Value> {
    let (key, rest) = path.split_first()?;
    if rest.is_empty() {
        return flags::extra_args::remove(holder, key);
    }
    let removed = remove_at(holder.get_mut(key)?, rest)?;
    if holder[key].as_object().is_some_and(serde_json::Map::is_empty) {
        flags::extra_args::remove(holder, key);
    }
    Some(removed)
}

/// Edits the value at a path, which need not exist. It comes to exist only if the edit gives it content.
pub(super) fn edit_at(holder: &mut Value, path: &[&str], edit: impl FnOnce(&mut Value)) {
    let old = path.iter().fold(&*holder, |value, key| &value[key]).clone();
    let mut new = old.clone();
    edit(&mut new);
    match new {
        _ if new == old => {}
        Value::Object(fields) if fields.is_empty() => _ = remove_at(holder, path),
        _ => set_at(holder, path, new),
    }
}

pub(super) fn items_at<'a>(holder: &'a mut Value, pointer: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    holder.pointer_mut(pointer).and_then(Value::as_array_mut).into_iter().flatten()
}

pub(super) fn is_of(document: &Value, group: &str, kind: &str) -> bool {
    document["kind"] == kind && document["apiVersion"].as_str().is_some_and(|version| version.starts_with(group))
}
