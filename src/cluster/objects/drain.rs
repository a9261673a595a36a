//! Pods and their disruption budgets, as a drain sees them.

use serde_json::Value;

use super::items;
use crate::model::{Budget, DrainPod, Kind, ObjectRef, Selector, is_managed};

/// A budget, and the pods that it is for.
pub struct PdbMatcher {
    pub budget: Budget,
    selector: Option<Selector>,
}

impl PdbMatcher {
    pub fn of(object: &Value) -> Self {
        let (spec, count) = (&object["spec"], |field: &str| object["status"][field].as_u64().unwrap_or_default());
        let allows_none = spec["maxUnavailable"] == 0
            || spec["maxUnavailable"] == "0%"
            || spec["minAvailable"] == "100%"
            || (count("expectedPods") > 0 && count("desiredHealthy") >= count("expectedPods"));
        // An empty selector is for every pod in policy/v1, and for none in v1beta1.
        let selector = spec["selector"].is_object().then(|| Selector::of(&spec["selector"]));
        Self {
            budget: Budget { object: ObjectRef::of(Kind::PodDisruptionBudget, object), allows_none },
            selector: selector.filter(|selector| !selector.is_empty() || object["apiVersion"] != "policy/v1beta1"),
        }
    }

    pub fn covers(&self, pod: &Value) -> bool {
        let metadata = &pod["metadata"];
        metadata["namespace"].as_str() == self.budget.object.namespace.as_deref()
            && self.selector.as_ref().is_some_and(|selector| selector.matches(|key| metadata["labels"][key].as_str()))
    }
}

/// `None` for a pod that has ended, which holds no volume, or that is on no Node.
pub fn drain_pod(pod: &Value, budgets: &[PdbMatcher]) -> Option<DrainPod> {
    let (metadata, phase) = (&pod["metadata"], &pod["status"]["phase"]);
    let node = pod["spec"]["nodeName"].as_str().filter(|_| phase != "Succeeded" && phase != "Failed")?;
    let controller = items(&metadata["ownerReferences"]).iter().find(|owner| owner["controller"] == true);
    let is_mirror = !metadata["annotations"]["kubernetes.io/config.mirror"].is_null();
    // The API server asks no budget about a pod that has not started.
    let budgets = budgets.iter().filter(|matcher| phase != "Pending" && matcher.covers(pod));
    Some(DrainPod {
        pod: ObjectRef::of(Kind::Pod, pod),
        node: node.into(),
        stays: is_mirror || is_managed(pod) || controller.is_some_and(|owner| owner["kind"] == "DaemonSet"),
        has_controller: controller.is_some(),
        has_empty_dir: items(&pod["spec"]["volumes"]).iter().any(|volume| volume["emptyDir"].is_object()),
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
            PdbMatcher::of(&budget).covers(&pod)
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
