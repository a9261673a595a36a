use serde::{Deserialize, Serialize};

/// What a plan's impact depends on, and its steps do not show. It is no part of the plan's ID.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Topology {
    /// The Ready workers that load balancers may use. `None` where the Nodes could not be read.
    pub backends: Option<usize>,
    pub api_servers: usize,
    pub api_endpoint: ApiEndpoint,
    /// `None` where the Services could not be read.
    pub load_balancers: Option<usize>,
    /// How many of them have a `loadBalancerClass`, and so another controller.
    pub classed_balancers: usize,
    /// Some load balancer has `externalTrafficPolicy: Local`.
    pub has_local_traffic: bool,
    pub service_controller: ServiceController,
    /// The side that the plan moves to does not get the service controller.
    pub leaves_service_off: bool,
    /// The PersistentVolumes were read.
    pub has_volumes: bool,
    /// The pods that a drain would meet were read.
    pub has_drain_pods: bool,
    /// The installer rolls a change out by making new machines.
    pub installer_replaces_nodes: bool,
}

/// Where the API's clients are sent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ApiEndpoint {
    /// To an address that may be a balancer's.
    #[default]
    Other,
    /// To this Node alone.
    Node(String),
    /// Each to one server, as kubeadm was given no endpoint.
    Missing,
}

/// Whether anything manages load balancers now.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ServiceController {
    #[default]
    Running,
    /// Perhaps not, if the kube-controller-manager on one of these Nodes leads. A snapshot does not say which leads.
    DependsOnLeader(Vec<String>),
    /// Neither a kube-controller-manager nor a running CCM has it.
    Stopped,
}
