use std::collections::BTreeMap;

use super::Options;
use crate::flags::{self, Instance};
use crate::installer::{self, Installer};
use crate::model::{Component, Fact, Failure, Finding, Host, Node, NodeIdentity, Snapshot, StepName};
use crate::provider::{self, Design, Provider};

/// What every rule starts from.
pub struct Context<'a> {
    pub snapshot: &'a Snapshot,
    pub options: &'a Options,
    pub instances: Vec<Instance<'a>>,
    pub cloud: Option<String>,
    pub installer: Fact<&'static Installer>,
    /// For a cloud that ccmctl knows.
    pub design: Option<Design<'a>>,
    /// The cluster has a cloud, and some of its migration is left. Rules that guard a migration are quiet otherwise.
    pub migrating: bool,
    /// What the provider has to say of its config and of this cluster, under the IDs of rules.
    pub of_provider: Vec<Finding>,
}

impl<'a> Context<'a> {
    pub fn new(snapshot: &'a Snapshot, options: &'a Options) -> Result<Self, Failure> {
        let instances = flags::instances(snapshot);
        let cloud = provider::cloud_of(snapshot);
        let design = cloud
            .as_deref()
            .and_then(provider::named)
            .map(|provider| Design::new(provider, snapshot, &options.design))
            .transpose()?;
        let ccm_is_unfinished = design.as_ref().is_some_and(|design| {
            snapshot.ccms.value().is_some()
                && !design.controllers_after(StepName::Finish).is_subset(&design.running_controllers())
        });
        let stored_is_pending = Component::CONTROL_PLANE
            .into_iter()
            .any(|component| !flags::kubeadm::pending(snapshot, component).is_empty());
        let migrating =
            cloud.is_some() && (instances.iter().any(Instance::is_pending) || ccm_is_unfinished || stored_is_pending);
        let mut of_provider = Vec::new();
        if let Some(design) = &design {
            of_provider.extend(design.conversion.findings.iter().filter(|_| snapshot.ccm().is_none()).cloned());
            if migrating {
                of_provider.extend(design.provider.hazards(design));
            }
        }
        Ok(Self {
            snapshot,
            options,
            instances,
            cloud,
            installer: installer::recognise(snapshot),
            design,
            migrating,
            of_provider,
        })
    }

    pub fn of(&self, component: Component) -> impl Iterator<Item = &Instance<'a>> {
        self.instances.iter().filter(move |instance| instance.component == component)
    }

    /// From flags and, for a kubelet, from its config file too.
    pub fn feature_gates(&self, instance: &Instance) -> BTreeMap<String, bool> {
        let node = self.snapshot.node(instance.node).filter(|_| instance.component == Component::Kubelet);
        let mut gates = node.and_then(|node| node.kubelet_gates.value()).cloned().unwrap_or_default();
        gates.extend(instance.flags.feature_gates());
        gates
    }

    /// The Nodes that a migration is yet to touch or rely on.
    pub fn nodes_at_stake(&self) -> impl Iterator<Item = &'a Node> {
        let nodes = if self.migrating { self.snapshot.nodes.items() } else { &[] };
        nodes.iter()
    }

    /// Components whose flags `migrate` will edit.
    pub fn pending(&self) -> impl Iterator<Item = &Instance<'a>> {
        self.instances.iter().filter(|instance| self.migrating && instance.is_pending())
    }

    pub fn pending_kubelets(&self) -> impl Iterator<Item = (&Instance<'a>, &'a Node, Option<&'a Host>)> {
        let kubelets = self.pending().filter(|instance| instance.component == Component::Kubelet);
        kubelets
            .filter_map(|kubelet| Some((kubelet, self.snapshot.node(kubelet.node)?, self.snapshot.host(kubelet.node))))
    }

    pub fn provider(&self) -> Option<&'static dyn Provider> {
        self.design.as_ref().map(|design| design.provider)
    }

    /// The design of a CCM that does not exist yet.
    pub fn new_ccm(&self) -> Option<&Design<'a>> {
        self.design.as_ref().filter(|_| self.snapshot.ccm().is_none())
    }

    /// Each Node at stake, with what it will be once the migration is done.
    pub fn outcomes(&self) -> impl Iterator<Item = (&'a Node, NodeIdentity)> {
        self.nodes_at_stake().map(|node| (node, provider::final_identity(self.provider(), node)))
    }
}
