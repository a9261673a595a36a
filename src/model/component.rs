use std::fmt;

use serde::{Deserialize, Serialize};

use super::StepName;

/// A program whose flags a migration may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Component {
    #[serde(rename = "kube-apiserver")]
    ApiServer,
    #[serde(rename = "kube-controller-manager")]
    ControllerManager,
    #[serde(rename = "kubelet")]
    Kubelet,
    /// It has no provider, but reads the gates of CSI migration.
    #[serde(rename = "kube-scheduler")]
    Scheduler,
}

impl Component {
    pub const CONTROL_PLANE: [Self; 2] = [Self::ApiServer, Self::ControllerManager];
    pub const WITH_SCHEDULER: [Self; 3] = [Self::ApiServer, Self::ControllerManager, Self::Scheduler];

    pub fn program(self) -> &'static str {
        match self {
            Self::ApiServer => "kube-apiserver",
            Self::ControllerManager => "kube-controller-manager",
            Self::Kubelet => "kubelet",
            Self::Scheduler => "kube-scheduler",
        }
    }
}

impl fmt::Display for Component {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.program())
    }
}

/// What a component's `--cloud-provider` says.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    InTree(String),
    External,
    NoProvider,
}

/// The cloud controllers, in the order in which the CCM gains them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Controller {
    CloudNode,
    Service,
    Route,
    /// A cloud controller only with `--cidr-allocator-type=CloudAllocator`.
    NodeIpam,
    CloudNodeLifecycle,
}

impl Controller {
    pub const ALL: [Self; 5] = [Self::CloudNode, Self::Service, Self::Route, Self::NodeIpam, Self::CloudNodeLifecycle];

    /// What a handover moves, whether or not `cloud-node-lifecycle` goes with it.
    pub const HANDED_OVER: [Self; 3] = [Self::Service, Self::Route, Self::NodeIpam];

    /// What `--controllers` takes: first in every release, then from 1.28, then in some CCMs.
    fn names(self) -> &'static [&'static str] {
        match self {
            Self::CloudNode => &["cloud-node", "cloud-node-controller", "node"],
            Self::Service => &["service", "service-lb-controller"],
            Self::Route => &["route", "node-route-controller"],
            Self::NodeIpam => &["nodeipam", "node-ipam-controller", "node-ipam"],
            Self::CloudNodeLifecycle => &["cloud-node-lifecycle", "cloud-node-lifecycle-controller"],
        }
    }

    pub fn name(self) -> &'static str {
        self.names()[0]
    }

    /// Whether an item of `--controllers` turns it on or off.
    pub fn is_mentioned_by(self, item: &str) -> bool {
        self.names().contains(&item.trim_start_matches('-'))
    }

    /// The step in which the CCM gains it. Where a node manager initialises the Nodes, nothing shows that the CCM
    /// finds their machines, so it may delete Nodes only at the very end.
    pub fn gained_in(self, has_node_manager: bool) -> StepName {
        match self {
            Self::CloudNode => StepName::StartCcm,
            Self::CloudNodeLifecycle if has_node_manager => StepName::Lifecycle,
            _ => StepName::Handover,
        }
    }

    /// What goes undone while nothing runs it.
    pub fn loss(self) -> &'static str {
        match self {
            Self::CloudNode => "new Nodes stay uninitialized",
            Self::Service => "load balancers are not updated",
            Self::Route => "new Nodes get no route",
            Self::NodeIpam => "new Nodes get no pod CIDR",
            Self::CloudNodeLifecycle => "the Nodes of deleted machines stay",
        }
    }

    /// Such as "the service and route controllers".
    pub fn in_words(controllers: &[Self]) -> String {
        match controllers.split_last() {
            None => "no controller".into(),
            Some((only, [])) => format!("the {} controller", only.name()),
            Some((last, others)) => {
                format!("the {} and {} controllers", Self::list(others.iter().copied()).replace(',', ", "), last.name())
            }
        }
    }

    pub fn list(controllers: impl IntoIterator<Item = Self>) -> String {
        controllers.into_iter().map(Self::name).collect::<Vec<_>>().join(",")
    }
}
