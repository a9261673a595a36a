//! How a CCM is run. The default is the stock program of `k8s.io/cloud-provider`.

use crate::model::Controller::{self, CloudNode, CloudNodeLifecycle, Route, Service};
use crate::workload::rbac::Rule;

pub struct CcmProfile {
    /// Its `--cloud-provider`, where that is not the provider's name.
    pub cloud: Option<&'static str>,
    /// Its path, where the image has no entry point.
    pub command: Option<&'static str>,
    pub controllers: &'static [Controller],
    /// Controllers that its `--controllers` has a name of its own for.
    pub names: &'static [(Controller, &'static str)],
    /// They keep its ports off the network.
    pub listen_args: &'static [&'static str],
    pub health_scheme: &'static str,
    pub extra_args: &'static [&'static str],
    pub env: &'static [(&'static str, &'static str)],
    /// kube-controller-manager's tuning that belongs to the controllers, and moves with them.
    pub carried_flags: &'static [&'static str],
    /// Beyond what every CCM needs.
    pub rules: Vec<Rule>,
    /// How often it looks for tainted Nodes, where it does not watch for them.
    pub taint_poll_seconds: Option<u16>,
    /// Its `cloud-node` does the work of `cloud-node-lifecycle` too.
    pub deletes_nodes_from_the_start: bool,
    /// Whether its allocator reads only the mask sizes that name an IP family.
    pub needs_mask_family: bool,
    /// Its `--node-cidr-mask-size` defaults to 24, which is fatal beside the sizes of an IP family.
    pub has_default_mask: bool,
    /// It exits if `--controllers` selects node IPAM while `--allocate-node-cidrs` is off.
    pub exits_on_idle_ipam: bool,
    /// Some take the flags of leader migration, and ignore them.
    pub has_leader_migration: bool,
    /// A program on every Node that can take the place of `cloud-node`.
    pub node_manager: Option<NodeManager>,
}

pub struct NodeManager {
    /// The CCM's own `cloud-node` does nothing.
    pub is_required: bool,
    pub command: &'static str,
    /// The last part of the name of the CCM's image, and what stands there in its own.
    pub image_names: [&'static str; 2],
    pub args: &'static [&'static str],
    /// For where the CCM manages routes. They would cut off each running Node that a migration taints.
    pub route_args: &'static [&'static str],
}

pub const WITHOUT_ROUTES: &[Controller] = &[CloudNode, Service, CloudNodeLifecycle];

impl Default for CcmProfile {
    fn default() -> Self {
        Self {
            cloud: None,
            command: None,
            controllers: &[CloudNode, Service, Route, CloudNodeLifecycle],
            names: &[],
            listen_args: &["--bind-address=127.0.0.1"],
            health_scheme: "HTTPS",
            extra_args: &[],
            env: &[],
            carried_flags: &[
                "allow-untagged-cloud",
                "concurrent-service-syncs",
                "node-monitor-period",
                "route-reconciliation-period",
            ],
            rules: Vec::new(),
            taint_poll_seconds: None,
            deletes_nodes_from_the_start: false,
            needs_mask_family: false,
            has_default_mask: false,
            exits_on_idle_ipam: false,
            has_leader_migration: true,
            node_manager: None,
        }
    }
}

impl CcmProfile {
    pub fn needs_node_manager(&self) -> bool {
        self.node_manager.as_ref().is_some_and(|manager| manager.is_required)
    }

    pub fn has(&self, controller: Controller) -> bool {
        self.controllers.contains(&controller)
    }

    pub fn name_of(&self, controller: Controller) -> &'static str {
        self.names.iter().find(|(one, _)| *one == controller).map_or(controller.name(), |(_, name)| name)
    }
}
