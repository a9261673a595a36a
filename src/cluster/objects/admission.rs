//! What a kubelet asks of each pod again when it restarts (kubernetes#123980).

use serde_json::{Value, json};

use super::{items, text};
use crate::model::{DeviceUse, Kind, Node, ObjectRef, Selector};

/// A pod's `nodeSelector` and required node affinity.
pub struct NodeAffinity(Value);

impl NodeAffinity {
    /// `None` for a pod that asks for nothing, or that has nothing left to lose.
    pub fn of_running(pod: &Value) -> Option<Self> {
        let (spec, is_ending) = (&pod["spec"], !pod["metadata"]["deletionTimestamp"].is_null());
        let required = &spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
        let asks = spec["nodeSelector"].is_object() || required.is_object();
        (asks && !is_ending && pod["status"]["phase"] == "Running")
            .then(|| Self(json!({"selector": spec["nodeSelector"], "terms": required["nodeSelectorTerms"]})))
    }

    /// The first thing that it asks for and the Node does not have.
    pub fn unmet_by(&self, node: &Node) -> Option<String> {
        let label = |key: &str| node.labels.get(key).map(String::as_str);
        let mut selector = self.0["selector"].as_object().into_iter().flatten();
        if let Some((key, value)) = selector.find(|(key, value)| label(key) != value.as_str()) {
            return Some(format!("{key}={}", text(value)));
        }
        let unmet_in = |term: &Value| {
            let labels = items(&term["matchExpressions"]).iter().map(|one| (one, label(&text(&one["key"]))));
            let fields = items(&term["matchFields"]).iter().map(|one| (one, Some(node.name.as_str())));
            let mut requirements = labels.chain(fields).peekable();
            if requirements.peek().is_none() {
                return Some("an empty term, which no Node matches".into());
            }
            requirements.find(|(one, value)| !holds(one, *value)).map(|(one, _)| shown(one))
        };
        // One term that holds is enough, and `None` sorts first.
        items(&self.0["terms"]).iter().map(unmet_in).min().flatten()
    }
}

pub fn device_uses(pod: &Value) -> impl Iterator<Item = DeviceUse> {
    let lists =
        [("containers", false), ("initContainers", true)].into_iter().filter(|_| pod["status"]["phase"] == "Running");
    lists.filter_map(|(list, is_of_init_container)| {
        let limits =
            items(&pod["spec"][list]).iter().filter_map(|container| container["resources"]["limits"].as_object());
        let (resource, _) = limits
            .flatten()
            .find(|(name, count)| name.contains('/') && !name.contains("kubernetes.io/") && *count != "0")?;
        let (node, pod) = (text(&pod["spec"]["nodeName"]), ObjectRef::of(Kind::Pod, pod));
        Some(DeviceUse { node, pod, resource: resource.clone(), is_of_init_container })
    })
}

fn holds(requirement: &Value, value: Option<&str>) -> bool {
    Selector::of(&json!({"matchExpressions": [requirement]})).matches(|_| value)
}

fn shown(requirement: &Value) -> String {
    let values: Vec<_> = items(&requirement["values"]).iter().map(text).collect();
    format!("{} {} {}", text(&requirement["key"]), text(&requirement["operator"]), values.join(",")).trim_end().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_are_alternatives_and_numbers_are_compared() {
        let node = Node { name: "a".into(), labels: [("cores".into(), "16".into())].into(), ..Node::default() };
        let term = |list: &str, key: &str, operator: &str, value: &str| json!({list: [{"key": key, "operator": operator, "values": [value]}]});
        let cores = |operator, value| term("matchExpressions", "cores", operator, value);
        let unmet = |terms: &[Value]| NodeAffinity(json!({"terms": terms})).unmet_by(&node);
        for met in
            [cores("Gt", "9"), cores("Lt", "100"), cores("NotIn", "8"), term("matchFields", "metadata.name", "In", "a")]
        {
            assert_eq!(unmet(&[cores("In", "8"), met]), None);
        }
        assert_eq!(unmet(&[cores("Gt", "16")]).unwrap(), "cores Gt 16");
        assert!(unmet(&[term("matchExpressions", "gpu", "Exists", "")]).is_some() && unmet(&[json!({})]).is_some());
    }
}
