use std::collections::BTreeMap;

use super::{Course, Options};
use crate::flags::{self, Instance};
use crate::model::{
    Component, Declaration, Failure, Finding, Host, Layer, Location, Minor, Mode, Node, NodeIdentity, Severity,
    Snapshot,
};
use crate::provider::{self, Design, Provider};

/// What every rule starts from.
pub struct Context<'a> {
    pub snapshot: &'a Snapshot,
    pub options: &'a Options,
    pub instances: Vec<Instance<'a>>,
    /// Those that only files have.
    pub declared: Vec<Instance<'a>>,
    declarations: BTreeMap<usize, &'a Declaration>,
    pub cloud: Option<String>,
    pub course: Course<'a>,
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
        // A CCM's manifest alone shows no cluster whose migration could be unfinished.
        let is_a_cluster =
            snapshot.cluster.server.is_some() || snapshot.nodes.value().is_some() || !instances.is_empty();
        let ccm_is_unfinished =
            is_a_cluster && snapshot.ccms.value().is_some() && design.as_ref().is_some_and(Design::is_unfinished);
        let course = Course::of(snapshot);
        let is_pending = |instance: &Instance| Layer::ALL.iter().any(|layer| course.is_pending(*layer, instance));
        let declared = flags::declared(snapshot);
        // Nothing says that the migration is done: in a dump with no pods, or in one of a cluster that is to adopt a CCM.
        let is_unseen = snapshot.cluster.server.is_none()
            && snapshot.nodes.value().is_some()
            && (snapshot.pods.value().is_none() || snapshot.chosen_provider.is_some())
            && snapshot.ccm().is_none()
            && instances.iter().chain(&declared).all(|instance| instance.flags.mode() != Mode::External);
        let has_work = ccm_is_unfinished
            || is_unseen
            || instances.iter().any(is_pending)
            || Component::WITH_SCHEDULER.into_iter().any(|component| course.is_stored_pending(component));
        let migrating = cloud.is_some() && (options.tainting.is_some() || (has_work && !course.is_managed()));
        let mut of_provider = snapshot.file_findings.clone();
        if let Some(design) = &design {
            // A Secret that was not read is listed as unknown. Only a conversion needs it.
            let stands = |finding: &&Finding| {
                snapshot.ccm().is_none() && Some(*finding) != design.conversion.unread_secret.as_ref()
            };
            of_provider.extend(design.conversion.findings.iter().filter(stands).cloned());
            if let Some(target) = options.target_minor().filter(|target| *target > design.minor) {
                let (now, mut later) = (design.config_findings(design.minor), design.config_findings(target));
                later.retain(|finding| finding.severity == Severity::Blocker && !now.contains(finding));
                of_provider
                    .retain(|old| !later.iter().any(|new| (&new.rule, &new.subject) == (&old.rule, &old.subject)));
                of_provider.extend(later.into_iter().filter(|_| design.source_config().value().is_some()));
            }
            if migrating {
                of_provider.extend(design.hazards());
            }
        }
        Ok(Self {
            snapshot,
            options,
            instances,
            declared,
            declarations: snapshot.declarations.iter().map(|found| (found.place.as_ptr().addr(), found)).collect(),
            cloud,
            course,
            design,
            migrating,
            of_provider,
        })
    }

    pub fn of(&self, component: Component) -> impl Iterator<Item = &Instance<'a>> {
        self.instances.iter().filter(move |instance| instance.component == component)
    }

    /// Running or declared.
    pub fn all(&self) -> impl Iterator<Item = &Instance<'a>> {
        self.instances.iter().chain(&self.declared)
    }

    pub fn declaration(&self, instance: &Instance) -> Option<&'a Declaration> {
        // A declared instance borrows its name from its declaration.
        self.declarations.get(&instance.node.as_ptr().addr()).copied()
    }

    pub fn minor_of(&self, instance: &Instance) -> Option<Minor> {
        self.declaration(instance).and_then(|found| found.minor).or(self.course.minor_of(instance))
    }

    /// The release that a config or a manifest is written for. What runs on a Node has none: a vendor's build of that
    /// release may well take what upstream's does not.
    pub fn written_for(&self, instance: &Instance) -> Option<Minor> {
        if let Some(declaration) = self.declaration(instance) {
            return declaration.minor;
        }
        // A manifest has its file's name in the place of a Node's.
        self.snapshot.origins.get(&instance.subject())?.get("").filter(|origin| origin.file == instance.node)?;
        self.snapshot.control_plane(instance.component).find(|pod| pod.node == instance.node)?.tag()?.parse().ok()
    }

    pub fn is_from_file(&self, instance: &Instance) -> bool {
        self.snapshot.origins.contains_key(&instance.subject())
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
        self.options.tainting.as_ref().is_none_or(|names| names.contains(&node.name))
    }

    /// Components that are yet to leave the provider.
    pub fn pending(&self) -> impl Iterator<Item = &Instance<'a>> {
        self.pending_in(self.course.last_layer())
    }

    pub fn pending_in(&self, layer: Layer) -> impl Iterator<Item = &Instance<'a>> {
        self.instances.iter().filter(move |instance| self.migrating && self.course.is_pending(layer, instance))
    }

    /// Whether `migrate` will edit its files, in any layer.
    pub fn edits(&self, instance: &Instance) -> bool {
        self.migrating
            && self.course.edits_host_of(instance)
            && Layer::ALL.iter().any(|layer| self.course.is_pending(*layer, instance))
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
        self.nodes_at_stake().map(|node| match self.design.as_ref().filter(|_| self.options.tainting.is_some()) {
            Some(design) => (node, design.predict(node)),
            None => (node, provider::final_identity(self.design.as_ref(), node)),
        })
    }
}
