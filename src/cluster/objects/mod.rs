//! Trims API objects to the fields that rules and gates need, and masks them.

mod admission;
pub mod csi;
mod drain;
pub mod inputs;
mod lasting_pod;
mod node;
mod pod;
mod service;

pub use admission::{NodeAffinity, device_uses};
pub use drain::{PdbMatcher, drain_pod};
pub use lasting_pod::{LastingPod, is_of_admission, lasting};
pub use node::{csi_node, heartbeat, kubelet_args, node};
pub use pod::{
    ccm, container_env, container_state, control_plane_pod, is_autoscaler, is_read_whole, kube_proxy,
    node_manager_args, owner, pod_spec, selected_labels,
};
use serde::de::DeserializeOwned;
use serde_json::Value;
pub use service::{SyncState, load_balancer, sync_states};

use super::{ApiError, Result};

fn typed<T: DeserializeOwned>(object: &Value, what: &str) -> Result<T> {
    // serde's own message can quote a value.
    T::deserialize(object).map_err(|_| ApiError::Malformed(format!("{what} {}", text(&object["metadata"]["name"]))))
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}
