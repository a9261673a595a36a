use std::collections::{BTreeMap, BTreeSet};

use crate::flags::{self, Instance};
use crate::model::{
    Component, EditPhase, Failure, Finding, Host, Location, MigrationSpec, Minor, Mode, Node, NodeIdentity, Severity,
    Snapshot,
};
use crate::provider::{self, CcmSpec, Provider};
use crate::strategy::Strategy;

/// What every rule starts from.
pub struct Context<'a> {
    pub snapshot: &'a Snapshot,
    pub spec: &'a MigrationSpec,
    pub instances: Vec<Instance<'a>>,
    /// Those that only files have.
    pub declared: Vec<Instance<'a>>,
    /// The audit is for a taint of these Nodes, and not for a migration.
    tainting: Option<BTreeSet<String>>,
    pub cloud: Option<String>,
    pub strategy: Strategy<'a>,
    /// For a cloud that ccmctl knows.
    pub ccm_spec: Option<CcmSpec<'a>>,
    /// The cluster has a cloud, and some of its migration is left. Rules that guard a migration are quiet otherwise.
    pub migrating: bool,
    /// What the provider has to say of its config and of this cluster, under the IDs of rules.
    pub of_provider: Vec<Finding>,
}

impl<'a> Context<'a> {
    pub fn new(
        snapshot: &'a Snapshot,
        spec: &'a MigrationSpec,
        tainting: Option<BTreeSet<String>>,
    ) -> Result<Self, Failure> {
        let instances = flags::instances(snapshot);
        let cloud = provider::cloud_of(snapshot, spec);
        let known = cloud.as_deref().and_then(provider::named);
        let ccm_spec = known.map(|provider| CcmSpec::new(provider, snapshot, spec)).transpose()?;
        // A CCM's manifest alone shows no cluster whose migration could be unfinished.
        let is_a_cluster =
            snapshot.cluster.server.is_some() || snapshot.nodes.value().is_some() || !instances.is_empty();
        let ccm_is_unfinished =
            is_a_cluster && snapshot.ccms.value().is_some() && ccm_spec.as_ref().is_some_and(CcmSpec::is_unfinished);
        let strategy = Strategy::of(snapshot, spec);
        let is_pending = |instance: &Instance| EditPhase::ALL.iter().any(|phase| strategy.is_pending(*phase, instance));
        let declared = flags::declared(snapshot);
        // Nothing says that the migration is done: in a dump with no pods, or in one of a cluster that is to adopt a CCM.
        let is_unseen = snapshot.cluster.server.is_none()
            && snapshot.nodes.value().is_some()
            && (snapshot.pods.value().is_none() || spec.provider.is_some())
            && snapshot.ccm().is_none()
            && instances.iter().chain(&declared).all(|instance| instance.flags.mode() != Mode::External);
        let has_work = ccm_is_unfinished
            || is_unseen
            || instances.iter().any(is_pending)
            || Component::WITH_SCHEDULER.into_iter().any(|component| strategy.is_stored_pending(component));
        let migrating = cloud.is_some() && (tainting.is_some() || (has_work && !strategy.is_managed()));
        let mut of_provider = snapshot.file_findings.clone();
        if let Some(ccm_spec) = &ccm_spec {
            // A Secret that was not read is listed as unknown. Only a conversion needs it.
            let stands = |finding: &&Finding| {
                snapshot.ccm().is_none() && Some(*finding) != ccm_spec.conversion.unread_secret.as_ref()
            };
            of_provider.extend(ccm_spec.conversion.findings.iter().filter(stands).cloned());
            if let Some(target) = spec.target_minor().filter(|target| *target > ccm_spec.minor) {
                let (now, mut later) = (ccm_spec.config_findings(ccm_spec.minor), ccm_spec.config_findings(target));
                later.retain(|finding| finding.severity == Severity::Blocker && !now.contains(finding));
                of_provider
                    .retain(|old| !later.iter().any(|new| (&new.rule, &new.subject) == (&old.rule, &old.subject)));
                of_provider.extend(later.into_iter().filter(|_| ccm_spec.source_config().value().is_some()));
            }
            if migrating {
                of_provider.extend(ccm_spec.hazards());
            }
        }
        Ok(Self { snapshot, spec, instances, declared, tainting, cloud, strategy, ccm_spec, migrating, of_provider })
    }

    pub fn of(&self, component: Component) -> impl Iterator<Item = &Instance<'a>> {
        self.instances.iter().filter(move |instance| instance.component == component)
    }

    /// Running or declared.
    pub fn all(&self) -> impl Iterator<Item = &Instance<'a>> {
        self.instances.iter().chain(&self.declared)
    }

    /// Running or declared.
    pub fn kubelets(&self) -> impl Iterator<Item = &Instance<'a>> {
        self.all().filter(|instance| instance.component == Component::Kubelet)
    }

    pub fn minor_of(&self, instance: &Instance) -> Option<Minor> {
        instance.declaration.and_then(|found| found.minor).or(self.strategy.minor_of(instance))
    }

    /// The release that a config or a manifest is written for. What runs on a Node has none: a vendor's build of that
    /// release may well take what upstream's does not.
    pub fn written_for(&self, instance: &Instance) -> Option<Minor> {
        if let Some(declaration) = instance.declaration {
            return declaration.minor;
        }
        // A manifest has its file's name in the place of a Node's.
        self.snapshot.origins.get(&*instance.subject())?.get("").filter(|origin| origin.file == instance.node)?;
        self.snapshot.control_plane(instance.component).find(|pod| pod.node == instance.node)?.tag()?.parse().ok()
    }

    pub fn is_from_file(&self, instance: &Instance) -> bool {
        self.snapshot.origins.contains_key(&*instance.subject())
    }

    /// Where one of its flags or gates is written.
    pub fn locate(&self, instance: &Instance, name: &str) -> Option<Location> {
        flags::origins::of(self.snapshot, instance, name)
    }

    /// From flags and, for a kubelet, from its config file too.
    pub fn feature_gates(&self, instance: &Instance) -> BTreeMap<String, bool> {
        let node = self.snapshot.node(instance.node).filter(|_| instance.component == Component::Kubelet);
        let mut gates = node.and_then(|node| node.kubelet_gates.value()).cloned().unwrap_or_default();
        // An edit of the config file counts too: the upgrade's restart brings it in.
        let config = node.and_then(|node| self.snapshot.host(&node.name)?.kubelet_config.as_ref());
        gates.extend(config.into_iter().flat_map(|config| config.gates.clone()));
        gates.extend(instance.flags.feature_gates());
        gates
    }

    /// The Nodes that a migration is yet to touch or rely on.
    pub fn nodes_at_stake(&self) -> impl Iterator<Item = &'a Node> {
        let nodes = if self.migrating { self.snapshot.nodes.items() } else { &[] };
        nodes.iter().filter(|node| self.is_at_stake(node))
    }

    pub fn is_at_stake(&self, node: &Node) -> bool {
        self.tainting.as_ref().is_none_or(|names| names.contains(&node.name))
    }

    /// Components that are yet to leave the provider.
    pub fn pending(&self) -> impl Iterator<Item = &Instance<'a>> {
        self.pending_in(self.strategy.last_phase())
    }

    pub fn pending_in(&self, phase: EditPhase) -> impl Iterator<Item = &Instance<'a>> {
        self.instances.iter().filter(move |instance| self.migrating && self.strategy.is_pending(phase, instance))
    }

    /// Whether `migrate` will edit its files, in any phase.
    pub fn edits(&self, instance: &Instance) -> bool {
        self.migrating
            && self.strategy.edits_host_of(instance)
            && EditPhase::ALL.iter().any(|phase| self.strategy.is_pending(*phase, instance))
    }

    pub fn pending_kubelets(&self) -> impl Iterator<Item = (&Instance<'a>, &'a Node, Option<&'a Host>)> {
        let kubelets = self.pending().filter(|instance| instance.component == Component::Kubelet);
        kubelets
            .filter_map(|kubelet| Some((kubelet, self.snapshot.node(kubelet.node)?, self.snapshot.host(kubelet.node))))
    }

    pub fn provider(&self) -> Option<&'static dyn Provider> {
        self.ccm_spec.as_ref().map(|ccm_spec| ccm_spec.provider)
    }

    /// The CCM, while some of its migration is left.
    pub fn migrating_ccm(&self) -> Option<&CcmSpec<'a>> {
        self.ccm_spec.as_ref().filter(|_| self.migrating)
    }

    /// A CCM that does not exist yet.
    pub fn new_ccm(&self) -> Option<&CcmSpec<'a>> {
        self.ccm_spec.as_ref().filter(|_| self.snapshot.ccm().is_none())
    }

    /// Each Node at stake, with what it will be once the migration is done.
    pub fn outcomes(&self) -> impl Iterator<Item = (&'a Node, NodeIdentity)> {
        self.nodes_at_stake().map(|node| match self.ccm_spec.as_ref().filter(|_| self.tainting.is_some()) {
            Some(ccm_spec) => (node, ccm_spec.predict(node)),
            None => (node, provider::final_identity(self.ccm_spec.as_ref(), node)),
        })
    }
}
