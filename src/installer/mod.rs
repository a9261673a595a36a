//! Who installed the cluster: whether an edit on a host lasts, and what must change in the installer's own config.
#![allow(clippy::ptr_arg, reason = "every installer rewrites with one signature, and one of them adds documents")]

pub mod cluster_api;
mod detection;
pub mod host_files;
mod k3s;
pub mod kops;
pub mod kubeadm;
pub mod kubeone;
pub mod kubespray;
mod kustomize;
mod managed;
pub mod references;
mod rewriter;
pub mod rke1;
pub mod rke2;
mod script;
mod systemd;
pub mod talos;
mod templates;
#[cfg(test)]
mod tests;
mod tree;
mod user_data;

use serde_json::Value;

pub use self::rewriter::{Goal, Rewriter};
pub use self::templates::Template;
pub use self::tree::is_of;
use crate::flags::CLOUD_PROVIDER;
use crate::model::{MigrationSpec, Snapshot, Version};
use crate::syntax::kind::{self, Kind};
use crate::syntax::{SyntaxError, template, text, yaml};

pub enum Handling {
    /// `migrate` edits the hosts.
    HostEdits,
    /// The same, once the operator confirms that this config matches: its next run would undo the edits.
    ConfirmedHostEdits(&'static str),
    /// An edit on a host would be undone, so the operator rolls the change out with the installer.
    Handover(&'static Rollout),
    /// The vendor owns the control plane and the CCM.
    Managed,
}

/// How an installer takes a change of its config to the machines.
pub struct Rollout {
    /// What the operator edits.
    pub config: &'static str,
    /// The part of a typical config that matters. `CLOUD` stands for the provider's name.
    pub sample: &'static str,
    /// Commands for the control plane, and then for the workers.
    pub control_plane: &'static [&'static str],
    pub workers: &'static [&'static str],
    /// For an installer that deploys the CCM itself: the commands that apply a change of it.
    pub own_ccm: Option<&'static [&'static str]>,
    pub replaces_nodes: bool,
    pub has_shell: bool,
}

pub struct Installer {
    /// For `--installer`.
    pub id: &'static str,
    pub name: &'static str,
    pub handling: Handling,
    /// The commands that upgrade Kubernetes to `$VERSION`, such as 1.27.16.
    pub upgrade: &'static [&'static str],
    recognises: fn(&detection::Signs) -> bool,
    /// Changes those of a file's documents that are this installer's. Returns whether there were any.
    rewrites: fn(&mut Vec<serde_json::Value>, &mut Rewriter) -> Result<bool, SyntaxError>,
}

/// In the order in which they are told apart: several run kubeadm, and look like it too.
const SELF_MANAGED: [&Installer; 10] = [
    &talos::TALOS,
    &rke2::RKE2,
    &k3s::K3S,
    &rke1::RKE1,
    &kops::KOPS,
    &cluster_api::CLUSTER_API,
    &kubeone::KUBEONE,
    &kubespray::KUBESPRAY,
    &kubeadm::KUBEADM,
    &systemd::SYSTEMD,
];

pub fn all() -> impl Iterator<Item = &'static Installer> {
    managed::SERVICES.iter().chain(SELF_MANAGED)
}

pub fn named(id: &str) -> Option<&'static Installer> {
    all().find(|installer| installer.id == id)
}

pub fn recognise(snapshot: &Snapshot, spec: &MigrationSpec) -> Option<&'static Installer> {
    let chosen = spec.choices.lasting.installer.as_deref().and_then(named);
    let declared = snapshot.declared_installer.as_deref().and_then(named).filter(|_| snapshot.nodes.value().is_none());
    chosen.or(declared).or_else(|| {
        let signs = detection::Signs::of(snapshot);
        all().find(|installer| (installer.recognises)(&signs))
    })
}

/// `None` where ccmctl edits the hosts itself.
pub fn rollout(snapshot: &Snapshot, spec: &MigrationSpec) -> Option<&'static Rollout> {
    recognise(snapshot, spec)?.rollout()
}

impl Installer {
    pub fn rollout(&self) -> Option<&'static Rollout> {
        match self.handling {
            Handling::Handover(rollout) => Some(rollout),
            _ => None,
        }
    }

    /// A patch that is not named is left to a variable of the shell, such as `PATCH_1_27`: each minor has its own.
    pub fn upgrade_commands(&self, version: Version) -> Vec<String> {
        let patch = version.patch.map_or(format!("${{PATCH_1_{}:?}}", version.minor.0), |patch| patch.to_string());
        self.upgrade
            .iter()
            .map(|command| command.replace("${VERSION:?}", &format!("{}.{patch}", version.minor)))
            .collect()
    }

    pub fn is_managed(&self) -> bool {
        matches!(self.handling, Handling::Managed)
    }

    /// Cluster API can drive other installers too, and then replaces their machines.
    pub fn replaces_nodes(&self, snapshot: &Snapshot) -> bool {
        self.rollout().is_some_and(|rollout| rollout.replaces_nodes || self.is_driven_by_cluster_api(snapshot))
    }

    pub fn is_driven_by_cluster_api(&self, snapshot: &Snapshot) -> bool {
        self.id != cluster_api::CLUSTER_API.id && (cluster_api::CLUSTER_API.recognises)(&detection::Signs::of(snapshot))
    }
}

const DEEPEST: usize = 8;

/// `None` for a file that is no installer's. What no rewriter understands stays as it is: the audit's readers tell
/// whether an in-tree provider is left.
pub fn rewrite(file: &str, goal: Goal) -> Result<Option<(String, Rewriter)>, SyntaxError> {
    if let Some((start, odd)) = text::find_odd_space(file, "--cloud") {
        return Err(SyntaxError::at(file, start, format!("U+{:04X} does not part two flags", u32::from(odd))));
    }
    let mut rewriter = Rewriter { is_minor_given: goal.minor.is_some(), goal, ..Rewriter::default() };
    let rewritten = rewriter.file(file)?;
    rewriter.note_gates_that_are_off(&rewritten);
    Ok(rewriter.installer.is_some().then_some((rewritten, rewriter)))
}

/// Files hold files, so each rewriter comes back here for what it finds inside.
impl Rewriter {
    fn file(&mut self, file: &str) -> Result<String, SyntaxError> {
        match kind::of(file) {
            Kind::Mime => user_data::rewrite_mime(file, self),
            Kind::Script | Kind::Terraform | Kind::Ini => script::rewrite(file, self),
            Kind::Unit | Kind::EnvironmentFile => script::rewrite(&host_files::rewrite(file, self), self),
            Kind::Yaml => match yaml::documents(&template::hide(file).text) {
                Ok(documents) if documents.iter().any(|one| one.is_object() || one.is_array()) => {
                    yaml::rewrite(file, |documents| self.values(documents))
                }
                // A script need not start with `#!`.
                parsed => match (script::rewrite(file, self)?, parsed) {
                    (new, Err(error)) if new == file && self.depth == 0 => Err(error),
                    (new, _) => Ok(new),
                },
            },
        }
    }

    /// A file inside the one in hand.
    fn embedded(&mut self, file: &str) -> Result<String, SyntaxError> {
        let signs =
            [CLOUD_PROVIDER, kubeadm::GROUP, "kubelet.config.k8s.io", "cluster.x-k8s.io/", "configRef", "write_files"];
        if self.depth >= DEEPEST || !signs.iter().any(|sign| file.contains(sign)) {
            return Ok(file.into());
        }
        self.depth += 1;
        // Its own lines would be taken for those of the file around it.
        let rewritten = self.file(file).map_err(|error| SyntaxError::new(format!("in a file inside it, {error}")));
        self.depth -= 1;
        rewritten
    }

    fn values(&mut self, documents: &mut Vec<Value>) -> Result<(), SyntaxError> {
        for document in documents.iter_mut() {
            match document["items"].is_array() && document["kind"] == "List" {
                true => document["items"].as_array_mut().into_iter().try_for_each(|items| self.values(items))?,
                false if kustomize::is_kustomization(document) => kustomize::rewrite(document, self)?,
                // It copies a template before it changes the files in that.
                false if cluster_api::is_its(document) => {}
                false => user_data::rewrite_files_in(document, self)?,
            }
            if templates::follow(document, &self.goal.followed) {
                self.installer = Some(cluster_api::CLUSTER_API.name);
            }
        }
        // Other installers embed kubeadm's documents.
        let chosen = self.goal.installer;
        let is_wanted =
            |installer: &&Installer| chosen.is_none_or(|id| [id, kubeadm::KUBEADM.id].contains(&installer.id));
        for installer in all().filter(is_wanted) {
            if (installer.rewrites)(documents, self)? {
                self.installer = Some(installer.name);
                break;
            }
        }
        Ok(())
    }
}
