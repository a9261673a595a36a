//! A component's effective flags, where each is written, and how to edit it there.

pub mod backups;
mod edit;
pub mod extra_args;
pub mod kubeadm;
pub mod kubeadm_restore;
pub mod kubelet_config;
pub mod leader_migration;
mod manifest_mask;
#[cfg(test)]
mod masking_tests;
pub mod mentions;
mod on_host;
pub mod origins;
pub mod pod;
mod rebase;
mod rewind;
mod rewrite;
pub mod service;
pub mod spelling;
pub mod template;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

pub use edit::{edited, effective, gate_edit, halfway, reverse, switchover};
pub use manifest_mask::mask_manifest;
pub use on_host::{HostEdit, host_edit, on_disk};
pub use rebase::{Rebased, rebase};
pub use rewind::{rewind, rewind_controller_managers, rewind_update};
pub use rewrite::{is_same_rewrite, mask, replay, rewrite, unplay};

use crate::model::{
    Ccm, Component, Controller, Declaration, Kind, Mode, ObjectRef, SYSTEM_NAMESPACE, ServiceController, Snapshot,
    Subject,
};
use crate::syntax::argv::{self, Flag};
use crate::syntax::redact::MASK;

pub const CLOUD_PROVIDER: &str = "cloud-provider";
pub const CLOUD_CONFIG: &str = "cloud-config";
pub const HOSTNAME_OVERRIDE: &str = "hostname-override";
pub const CONTROLLERS: &str = "controllers";
pub const CLOUD_ROUTES: &str = "configure-cloud-routes";
pub const VOLUME_PLUGIN: &str = "external-cloud-volume-plugin";
pub const ADMISSION_PLUGINS: [&str; 2] = ["enable-admission-plugins", "disable-admission-plugins"];
pub const CCM_LOCK: &str = "cloud-controller-manager";

pub const COMPONENTS: [Component; 4] =
    [Component::ApiServer, Component::ControllerManager, Component::Scheduler, Component::Kubelet];

const NEED_A_VALUE: [&str; 6] =
    [CLOUD_PROVIDER, CLOUD_CONFIG, HOSTNAME_OVERRIDE, CONTROLLERS, "cluster-name", "node-ip"];
const BOOLEANS: [&str; 6] = [
    "rotate-server-certificates",
    "use-service-account-credentials",
    CLOUD_ROUTES,
    "allocate-node-cidrs",
    "leader-elect",
    leader_migration::SWITCH,
];

pub struct Flags<'a>(Vec<Flag<'a>>);

impl<'a> Flags<'a> {
    pub fn of(args: &'a [String]) -> Self {
        let takes_value =
            |name: &str| (NEED_A_VALUE.contains(&name) || BOOLEANS.contains(&name)).then(|| !BOOLEANS.contains(&name));
        Self(argv::parse(args, takes_value))
    }

    fn uses(&self, name: &str) -> impl Iterator<Item = &Flag<'a>> {
        self.0.iter().filter(move |flag| flag.name == name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.uses(name).next().is_some()
    }

    /// The index of the word with which its last use starts.
    pub fn position(&self, name: &str) -> Option<usize> {
        Some(self.uses(name).last()?.words.start)
    }

    /// The last value, unless it is empty.
    pub fn get(&self, name: &str) -> Option<&'a str> {
        self.uses(name).last()?.value.filter(|value| !value.is_empty())
    }

    pub fn names(&self) -> BTreeSet<&str> {
        self.0.iter().map(|flag| &*flag.name).collect()
    }

    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|flag| flag.value)
    }

    pub fn switch(&self, name: &str) -> Option<bool> {
        Some(self.uses(name).last()?.value.is_none_or(is_true))
    }

    /// Repeats of a list flag add up.
    pub fn list(&self, name: &str) -> Vec<&str> {
        let values = self.uses(name).filter_map(|flag| flag.value);
        values.flat_map(|value| value.split(',')).filter(|item| !item.is_empty()).collect()
    }

    pub fn feature_gates(&self) -> BTreeMap<String, bool> {
        let pairs = self.list("feature-gates").into_iter().filter_map(|item| item.split_once('='));
        pairs.map(|(name, value)| (name.trim().into(), is_true(value.trim()))).collect()
    }

    /// Those that decide whether volumes go through CSI.
    pub fn migration_gates(&self) -> BTreeMap<String, bool> {
        self.feature_gates().into_iter().filter(|(name, _)| name.starts_with("CSIMigration")).collect()
    }

    pub fn mode(&self) -> Mode {
        match self.get(CLOUD_PROVIDER) {
            None => Mode::NoProvider,
            Some("external") => Mode::External,
            Some(name) => Mode::InTree(name.into()),
        }
    }

    pub fn is_in_tree(&self) -> bool {
        matches!(self.mode(), Mode::InTree(_))
    }

    pub fn requests_serving_certificate(&self) -> bool {
        self.switch("rotate-server-certificates") == Some(true)
    }

    /// A kubelet's `--node-ip`, unless that only chooses an IP family.
    pub fn node_ip(&self) -> Option<&'a str> {
        self.get("node-ip").filter(|ip| !["0.0.0.0", "::"].contains(ip))
    }

    pub fn cluster_name(&self) -> &str {
        self.get("cluster-name").unwrap_or("kubernetes")
    }

    /// The name that the kubelet takes once no in-tree provider picks one.
    pub fn external_node_name(&self, hostname: Option<&str>) -> Option<String> {
        self.get(HOSTNAME_OVERRIDE).or(hostname).map(|name| name.trim().to_lowercase())
    }

    /// Whether kube-controller-manager is set up for cloud routes. A CCM looks only at the second flag.
    pub fn wants_routes(&self) -> bool {
        self.allocates_cidrs() && self.switch(CLOUD_ROUTES) != Some(false)
    }

    /// Whether pod CIDRs come from the cloud, which needs a provider.
    pub fn allocates_from_cloud(&self) -> bool {
        self.allocates_cidrs() && self.get("cidr-allocator-type") == Some("CloudAllocator")
    }

    pub fn allocates_cidrs(&self) -> bool {
        self.switch("allocate-node-cidrs") == Some(true)
    }

    pub fn selects(&self, controller: Controller) -> bool {
        self.selected_controllers().any(|selected| selected == controller)
    }

    /// The cloud controllers that kube-controller-manager runs with these flags.
    pub fn in_tree_controllers(&self) -> BTreeSet<Controller> {
        let runs = |controller: &Controller| match controller {
            Controller::CloudNode => false,
            Controller::Route => self.wants_routes(),
            Controller::NodeIpam => self.allocates_from_cloud(),
            _ => true,
        };
        self.selected_controllers().filter(|controller| self.is_in_tree() && runs(controller)).collect()
    }

    /// The controllers that a CCM runs with these flags.
    pub fn ccm_controllers(&self) -> BTreeSet<Controller> {
        let runs = |controller: &Controller| match controller {
            Controller::Route => self.switch(CLOUD_ROUTES) != Some(false),
            Controller::NodeIpam => self.allocates_from_cloud(),
            _ => true,
        };
        self.selected_controllers().filter(runs).collect()
    }

    pub fn controller_items(&self) -> Vec<&str> {
        if self.has(CONTROLLERS) { self.list(CONTROLLERS) } else { vec!["*"] }
    }

    /// The first mention of a controller wins. Without one, `*` decides.
    fn selected_controllers(&self) -> impl Iterator<Item = Controller> {
        let items = self.controller_items();
        Controller::ALL.into_iter().filter(move |controller| {
            let mention = items.iter().find(|item| controller.is_mentioned_by(item));
            mention.map_or(items.contains(&"*"), |item| !item.starts_with('-'))
        })
    }

    /// With leader migration on in both, a shared Lease keeps two managers from running a controller at once.
    pub fn shares_migration_lease(&self, other: &Flags) -> bool {
        // It is made beside each one's own Lease.
        self.has_leader_migration()
            && other.has_leader_migration()
            && self.lease("").namespace == other.lease("").namespace
    }

    /// A kube-controller-manager with no provider competes for that Lease too, and runs nothing under it.
    pub fn starves(&self, ccm: &Flags) -> bool {
        !self.is_in_tree() && self.shares_migration_lease(ccm)
    }

    /// Without an election the flag does nothing.
    pub fn has_leader_migration(&self) -> bool {
        self.switch(leader_migration::SWITCH) == Some(true) && self.switch("leader-elect") != Some(false)
    }

    /// The Lease that a controller manager with these flags takes.
    pub fn lease(&self, default_name: &str) -> ObjectRef {
        let namespace = self.get("leader-elect-resource-namespace").unwrap_or(SYSTEM_NAMESPACE);
        Kind::Lease.within(namespace, self.get("leader-elect-resource-name").unwrap_or(default_name))
    }

    /// Names of the flags whose values differ. A masked value, or one that the kubelet expands, is not compared.
    pub fn differences(&self, other: &Flags) -> Vec<String> {
        // Masked, or filled in by the kubelet or by systemd.
        const MARKS: [&str; 8] = [MASK, "$(", "%H", "%l", "%m", "%n", "%N", "%t"];
        let is_opaque = |flag: &Flag| flag.value.is_some_and(|value| MARKS.iter().any(|mark| value.contains(mark)));
        let same = |a: &Flag, b: &Flag| a.value == b.value || is_opaque(a) || is_opaque(b);
        if self.0 == other.0 {
            return Vec::new();
        }
        let names: BTreeSet<_> = self.0.iter().chain(&other.0).map(|flag| &*flag.name).collect();
        let differs = |name: &&str| {
            self.uses(name).count() != other.uses(name).count()
                || !self.uses(name).zip(other.uses(name)).all(|(a, b)| same(a, b))
        };
        names.into_iter().filter(differs).map(|name| format!("--{name}")).collect()
    }
}

fn is_true(value: &str) -> bool {
    ["1", "t", "T", "true", "True", "TRUE"].contains(&value)
}

/// What a CCM with these arguments runs, and `cloud-node` if a node manager does that for it.
pub fn served_controllers(snapshot: &Snapshot, ccm_args: &[String]) -> BTreeSet<Controller> {
    let mut controllers = Flags::of(ccm_args).ccm_controllers();
    controllers.extend((!snapshot.node_managers.is_empty()).then_some(Controller::CloudNode));
    controllers
}

/// A rewound snapshot hides a gap, so ask before the rewind.
pub fn service_controller(snapshot: &Snapshot) -> ServiceController {
    // Where no cluster was seen, the files are taken at their word.
    let is_live = snapshot.nodes.value().is_some();
    let running =
        snapshot.ccms.items().iter().filter(|ccm| if is_live { ccm.ready_pods > 0 } else { ccm.is_running() });
    let ccms = running.map(|ccm| Flags::of(&ccm.args));
    let ccms = Vec::from_iter(ccms.filter(|ccm| ccm.ccm_controllers().contains(&Controller::Service)));
    let managers = || snapshot.control_plane(Component::ControllerManager);
    let (owning, idle): (Vec<_>, Vec<_>) = managers().filter(|pod| pod.ready || !is_live).partition(|pod| {
        let manager = Flags::of(&pod.args);
        manager.in_tree_controllers().contains(&Controller::Service)
            || ccms.iter().any(|ccm| !manager.shares_migration_lease(ccm))
    });
    let has_seen_any = managers().next().is_some() || !snapshot.ccms.items().is_empty();
    if has_seen_any && owning.is_empty() && ccms.is_empty() {
        ServiceController::Stopped
    } else if idle.is_empty() {
        ServiceController::Running
    } else {
        ServiceController::DependsOnLeader(idle.into_iter().map(|pod| pod.node.clone()).collect())
    }
}

/// A CCM that is ready, and initialises Nodes.
pub fn node_initialiser(snapshot: &Snapshot) -> Option<&Ccm> {
    let ready = snapshot.ccms.items().iter().filter(|ccm| ccm.ready_pods > 0);
    ready.into_iter().find(|ccm| served_controllers(snapshot, &ccm.args).contains(&Controller::CloudNode))
}

/// A running component whose flags are known.
pub struct Instance<'a> {
    pub component: Component,
    pub node: &'a str,
    pub args: &'a [String],
    pub flags: Flags<'a>,
    /// For an instance that only a file has.
    pub declaration: Option<&'a Declaration>,
}

impl<'a> Instance<'a> {
    pub fn subject(&self) -> Subject {
        Subject::instance(self.component, self.node)
    }

    pub fn new(component: Component, node: &'a str, args: &'a [String]) -> Self {
        Self { component, node, args, flags: Flags::of(args), declaration: None }
    }
}

/// API servers, then controller managers, then schedulers, then kubelets.
pub fn instances(snapshot: &Snapshot) -> Vec<Instance<'_>> {
    each_instance(snapshot).collect()
}

/// The control plane comes first, so a search can end before thousands of kubelets' flags are parsed.
pub fn each_instance(snapshot: &Snapshot) -> impl Iterator<Item = Instance<'_>> {
    let pods = Component::WITH_SCHEDULER.into_iter().flat_map(|component| snapshot.control_plane(component));
    let pods = pods.map(|pod| (pod.component, &pod.node, &pod.args));
    let nodes = snapshot.nodes.items().iter();
    let kubelets = nodes.filter_map(|node| Some((Component::Kubelet, &node.name, node.kubelet_args.value()?)));
    pods.chain(kubelets).map(|(component, node, args)| Instance::new(component, node, args))
}

/// Those that only files have.
pub fn declared(snapshot: &Snapshot) -> Vec<Instance<'_>> {
    let declarations = snapshot.declarations.iter();
    declarations
        .map(|found| Instance { declaration: Some(found), ..Instance::new(found.component, &found.place, &found.args) })
        .collect()
}
