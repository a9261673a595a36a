//! Pods and their disruption budgets, as a drain sees them.

use serde_json::Value;

use crate::cluster::api;
use crate::model::{Budget, DrainPod, Kind, ObjectRef, Selector, is_managed};

/// A budget, and the pods that it is for.
pub struct PdbMatcher {
    pub budget: Budget,
    selector: Option<Selector>,
}

impl PdbMatcher {
    pub fn of(object: &Value) -> Self {
        let api::Budget { api_version, spec, status } = api::read(object);
        let allows_none = spec.max_unavailable == 0
            || spec.max_unavailable == "0%"
            || spec.min_available == "100%"
            || (status.expected_pods > 0 && status.desired_healthy >= status.expected_pods);
        // An empty selector is for every pod in policy/v1, and for none in v1beta1.
        let selector = spec.selector.is_object().then(|| Selector::of(&spec.selector));
        Self {
            budget: Budget { object: ObjectRef::of(Kind::PodDisruptionBudget, object), allows_none },
            selector: selector.filter(|selector| !selector.is_empty() || api_version != "policy/v1beta1"),
        }
    }

    pub fn covers(&self, api::Pod { metadata, .. }: &api::Pod) -> bool {
        metadata.namespace == self.budget.object.namespace
            && self.selector.as_ref().is_some_and(|selector| selector.matches(|key| metadata.label(key)))
    }
}

/// `None` for a pod that has ended, which holds no volume, or that is on no Node.
pub fn drain_pod(object: &Value, budgets: &[PdbMatcher]) -> Option<DrainPod> {
    let pod: api::Pod = api::read(object);
    let (node, controller) = (pod.spec.node_name.clone().filter(|_| !pod.has_ended())?, pod.metadata.controller());
    // The API server asks no budget about a pod that has not started.
    let budgets = budgets.iter().filter(|matcher| pod.status.phase != "Pending" && matcher.covers(&pod));
    Some(DrainPod {
        pod: ObjectRef::of(Kind::Pod, object),
        node,
        stays: pod.mirrored().is_some()
            || is_managed(object)
            || controller.is_some_and(|owner| owner.kind == "DaemonSet"),
        has_controller: controller.is_some(),
        has_empty_dir: pod.spec.volumes.iter().any(|volume| volume.empty_dir.is_some()),
        has_in_tree_volume: false,
        budgets: budgets.map(|matcher| matcher.budget.object.clone()).collect(),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_empty_selector_means_what_its_version_says() {
        let pod = json!({"metadata": {"namespace": "a", "labels": {"app": "x"}}});
        let covers = |version: &str, namespace: &str, selector: Value| {
            let budget =
                json!({"apiVersion": version, "metadata": {"namespace": namespace}, "spec": {"selector": selector}});
            PdbMatcher::of(&budget).covers(&api::read(&pod))
        };
        assert!(covers("policy/v1", "a", json!({})) && !covers("policy/v1beta1", "a", json!({})));
        assert!(!covers("policy/v1", "b", json!({})) && !covers("policy/v1", "a", Value::Null));
        assert!(covers(
            "policy/v1beta1",
            "a",
            json!({"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["y"]}]})
        ));
    }
}
