use k8s_openapi::api::core::v1 as api;
use serde_json::Value;

use super::{Result, text, typed};
use crate::model::{Kind, LoadBalancer, ObjectRef, Port};
use crate::syntax::redact::scrub;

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
        annotations: annotations.map(|(key, value)| (key, scrub(&value))).collect(),
        finalizers: metadata.finalizers.unwrap_or_default(),
        sync_error: None,
    }))
}

/// The outcome of one attempt to ensure a load balancer.
pub struct ServiceEvent {
    pub service_uid: String,
    /// RFC 3339 in UTC, so it sorts as text.
    pub time: String,
    pub error: Option<String>,
}

pub fn service_event(event: &Value) -> Option<ServiceEvent> {
    let error = match event["reason"].as_str()? {
        "EnsuredLoadBalancer" => None,
        // The second is its name before 1.16.
        "SyncLoadBalancerFailed" | "CreatingLoadBalancerFailed" => Some(scrub(&text(&event["message"]))),
        _ => return None,
    };
    Some(ServiceEvent {
        service_uid: text(&event["involvedObject"]["uid"]),
        time: text(&event["lastTimestamp"]),
        error,
    })
}
