//! What one file says. Its lines are those of the outermost file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::collect::Input;
use crate::flags::{CLOUD_PROVIDER, Flags, VOLUME_PLUGIN};
use crate::installer::Template;
use crate::installer::references::Links;
use crate::model::{
    Component, Declaration, Fact, Failure, Finding, Kind, Location, Minor, Mode, Origins, Scope, Snapshot,
};
use crate::provider::Config;

/// A file that says something.
pub struct File {
    pub path: PathBuf,
    pub name: String,
    /// It was given by itself, and not found in a folder.
    pub is_named: bool,
    pub reading: Box<Reading>,
}

#[derive(Default)]
pub struct Reading {
    /// Its ID.
    pub installer: Option<&'static str>,
    /// The oldest that it names.
    pub minor: Option<Minor>,
    pub cloud: Option<String>,
    pub declared: Vec<Declared>,
    pub findings: Vec<Finding>,
    pub gaps: Vec<Gap>,
    /// Lines that give nodes a login to a registry: to this one, or else to the cloud's own.
    pub registries: Vec<(usize, Option<String>)>,
    pub config: Option<CloudConfig>,
    pub kubeadm_config: Fact<String>,
    pub snapshot: Option<Box<Snapshot>>,
    pub objects: Vec<Object>,
    /// It came from an API server, so what it lacks of a kind does not exist.
    pub is_dump: bool,
    pub has_ccm: bool,
    /// Kinds of which it has a list, even an empty one.
    pub listed: Vec<Kind>,
    /// A unit or an environment file, which may be one of several that a kubelet has.
    pub unit: Option<Input>,
    /// Each names something that a cluster has only one of, with what this file says it is.
    pub identity: BTreeMap<String, String>,
    pub links: Links,
    pub kubespray: Kubespray,
    /// Why it could not be read as what it seems to be. It is reported if nothing else was found.
    pub failure: Option<Failure>,
}

/// A component's flags, as a file has them.
pub struct Declared {
    pub component: Component,
    /// Masked.
    pub args: Vec<String>,
    pub origins: Origins,
    pub scope: Scope,
    pub minor: Option<Minor>,
    pub source: Source,
    /// Of a pod.
    pub node: String,
    /// The Cluster API template that it is in.
    pub template: Option<Template>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// An installer's config, or a manifest.
    Config,
    /// The file's own unit or environment file.
    Unit,
    /// A pod that is among the objects too.
    Pod,
    /// A search of the text, or a unit inside another file.
    Text,
    /// Kubespray's `cloud_provider`, a name that other playbooks use too.
    Variable,
}

/// Something that the file does not tell.
pub struct Gap {
    pub line: Option<usize>,
    pub reason: String,
    /// An in-tree provider or volume could be there.
    pub may_hide: bool,
    pub template: Option<Template>,
}

pub struct CloudConfig {
    pub config: Config,
    pub origin: String,
    pub is_embedded: bool,
}

pub struct Object {
    pub kind: Kind,
    /// As text, a dump's objects take a tenth of the memory.
    pub json: String,
    pub subject: String,
    pub line: usize,
}

#[derive(Default)]
pub struct Kubespray {
    /// It has a variable or a group that only Kubespray has.
    pub has_sign: bool,
    pub is_inventory: bool,
    /// The folder whose files are read as one.
    pub root: Option<PathBuf>,
}

impl Declared {
    pub fn add_to(self, snapshot: &mut Snapshot) {
        let Declared { component, args, origins, scope, minor, .. } = self;
        let place = origins.get("").map(ToString::to_string).unwrap_or_default();
        snapshot.origins.entry(format!("{component}/{place}")).or_default().extend(origins);
        snapshot.declarations.push(Declaration { component, place, args, minor, scope });
    }

    pub fn location(&self) -> Option<&Location> {
        self.origins.get(CLOUD_PROVIDER).or(self.origins.get(VOLUME_PLUGIN)).or(self.origins.get(""))
    }

    pub fn in_tree_provider(&self) -> Option<&str> {
        let flags = Flags::of(&self.args);
        flags.get(if flags.is_in_tree() { CLOUD_PROVIDER } else { VOLUME_PLUGIN })
    }

    pub fn has_provider(&self) -> bool {
        Flags::of(&self.args).mode() != Mode::NoProvider
    }
}

impl Reading {
    pub fn is_in_tree(&self) -> bool {
        self.declared.iter().any(|declared| declared.in_tree_provider().is_some())
    }

    pub fn is_empty(&self) -> bool {
        self.declared.is_empty()
            && self.objects.is_empty()
            && self.listed.is_empty()
            && self.gaps.is_empty()
            && self.installer.is_none()
            && self.config.is_none()
            && self.snapshot.is_none()
            && self.unit.is_none()
    }
}

impl File {
    pub fn place(&self, line: Option<usize>) -> Location {
        Location { file: self.name.clone(), line }
    }
}
