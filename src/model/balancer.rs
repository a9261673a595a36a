use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{ObjectRef, RuleId, Subject, Waiver};

/// The service controller's, from 1.16.
pub const BALANCER_FINALIZER: &str = "service.kubernetes.io/load-balancer-cleanup";

/// On a Service for a moment: any change of an annotation has its balancer ensured again.
pub const RESYNC: &str = "ccmctl/resync";

/// The addresses of load balancers, by their Service's UID.
pub type BalancerAddresses = BTreeMap<String, Vec<String>>;

/// A Service of the type LoadBalancer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LoadBalancer {
    pub service: ObjectRef,
    pub uid: String,
    /// Addresses and host names, sorted.
    pub ingress: Vec<String>,
    pub class: Option<String>,
    pub local_traffic: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ports: Vec<Port>,
    /// `spec.loadBalancerIP`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pinned_address: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub source_ranges: Vec<String>,
    /// Those that a cloud provider reads, masked.
    pub annotations: BTreeMap<String, String>,
    #[serde(default)]
    pub finalizers: Vec<String>,
    /// The error of the last attempt to ensure it, if that attempt failed.
    pub sync_error: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Port {
    pub port: i32,
    pub protocol: String,
    pub app_protocol: Option<String>,
}

impl LoadBalancer {
    pub fn is_healthy(&self) -> bool {
        !self.ingress.is_empty() && self.sync_error.is_none()
    }

    /// A waiver with its name also excuses a Service from every gate.
    pub fn is_excused_by(&self, waivers: &[Waiver]) -> bool {
        waivers.iter().any(|waiver| {
            waiver.subject.is_some() && waiver.covers(RuleId::LoadBalancer, &Subject::from(&self.service))
        })
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key).map(String::as_str)
    }
}
