use std::collections::BTreeMap;
use std::sync::LazyLock;

use jiff::Timestamp;
use k8s_openapi::api::core::v1 as api;
use regex::Regex;
use serde_json::Value;

use super::{Result, typed};
use crate::cluster::api::Event;
use crate::model::{Kind, LoadBalancer, ObjectRef, Port};
use crate::syntax::redact::{MASK, is_secret_name, pattern, scrub};

/// `None` for a Service of another type.
pub fn load_balancer(object: &Value) -> Result<Option<LoadBalancer>> {
    if object["spec"]["type"] != "LoadBalancer" {
        return Ok(None);
    }
    let api::Service { metadata, spec, status } = typed(object, "Service")?;
    let spec = spec.unwrap_or_default();
    let ingress = status.and_then(|status| status.load_balancer?.ingress).unwrap_or_default();
    let mut ingress: Vec<_> =
        ingress.into_iter().flat_map(|entry| entry.ip.into_iter().chain(entry.hostname)).collect();
    ingress.sort();
    let is_for_provider =
        |key: &str| key.replace('-', "").contains("loadbalancer") || key.starts_with("service.beta.kubernetes.io/");
    let annotations = metadata.annotations.into_iter().flatten().filter(|(key, _)| is_for_provider(key));
    let port = |port: api::ServicePort| Port {
        port: port.port,
        protocol: port.protocol.unwrap_or("TCP".into()),
        app_protocol: port.app_protocol,
    };
    Ok(Some(LoadBalancer {
        service: ObjectRef::of(Kind::Service, object),
        uid: metadata.uid.unwrap_or_default(),
        ingress,
        class: spec.load_balancer_class,
        local_traffic: spec.external_traffic_policy.as_deref() == Some("Local"),
        ports: spec.ports.into_iter().flatten().map(port).collect(),
        pinned_address: spec.load_balancer_ip.filter(|address| !address.is_empty()),
        source_ranges: spec.load_balancer_source_ranges.unwrap_or_default(),
        annotations: annotations.map(|(key, value)| (key.clone(), masked_annotation(&key, &value))).collect(),
        finalizers: metadata.finalizers.unwrap_or_default(),
        sync_error: None,
    }))
}

/// Switches show, and the values that a rule or a rollback needs.
fn masked_annotation(key: &str, value: &str) -> String {
    static PUBLIC: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)(?:internal|type|class|scheme|protocol|request-path|balancer[-.](?:id|address|name)|/port_\d+_health-probe_.*)$",
        )
    });
    let is_public = ["", "true", "false"].contains(&value) || (PUBLIC.is_match(key) && !is_secret_name(key));
    if is_public { scrub(value) } else { MASK.into() }
}

/// Where a load balancer stands after its events.
#[derive(Clone, Debug, Default)]
pub struct SyncState {
    pub was_ensured: bool,
    /// When it was last ensured.
    pub succeeded_at: Option<Timestamp>,
    /// An attempt has no outcome. It may be under way, or upstream's spam filter has dropped its warning.
    pub is_pending: bool,
    pub sync_error: Option<String>,
    /// Of the last update of its Nodes.
    pub update_error: Option<String>,
}

impl SyncState {
    pub fn error(&self) -> Option<&String> {
        self.sync_error.as_ref().or(self.update_error.as_ref())
    }
}

/// By the Service's UID.
pub fn sync_states(mut events: Vec<Event>) -> BTreeMap<String, SyncState> {
    // A repeated event is written again, so its version orders events within a second, and across two hosts' clocks.
    events.sort_by_key(|event| {
        (event.metadata.resource_version.parse::<u64>().unwrap_or_default(), event.last_timestamp)
    });
    events.retain(|event| event.reason.contains("LoadBalancer"));
    let mut states = BTreeMap::<_, SyncState>::new();
    for Event { involved_object, last_timestamp: time, reason, message, .. } in events {
        let (state, message) = (states.entry(involved_object.uid).or_default(), scrub(&message));
        match reason.as_str() {
            "EnsuringLoadBalancer" | "DeletingLoadBalancer" => state.is_pending = true,
            "EnsuredLoadBalancer" => {
                *state = SyncState { was_ensured: true, succeeded_at: time, ..SyncState::default() }
            }
            // It is no evidence of success: some CCMs give it without having reached the cloud.
            "UpdatedLoadBalancer" => state.update_error = None,
            // Each second name is from before 1.16.
            "UpdateLoadBalancerFailed" | "LoadBalancerUpdateFailed" => state.update_error = Some(message),
            "SyncLoadBalancerFailed"
            | "CreatingLoadBalancerFailed"
            | "CleanLoadBalancerFailed"
            | "DeleteLoadBalancerFailed"
            | "DeletingLoadBalancerFailed" => (state.sync_error, state.is_pending) = (Some(message), false),
            _ => {}
        }
    }
    states
}
