//! What a kubelet asks of each pod again when it restarts (kubernetes#123980).

use std::collections::BTreeMap;

use crate::cluster::api::{self, Pod, Requirement, Term, Text};
use crate::model::{DeviceUse, Node, ObjectRef};

/// A pod's `nodeSelector` and required node affinity.
pub struct NodeAffinity {
    selector: BTreeMap<String, Text>,
    terms: Vec<Term>,
}

impl NodeAffinity {
    /// `None` for a pod that asks for nothing, or that has nothing left to lose.
    pub fn of_running(Pod { metadata, spec, status }: &Pod) -> Option<Self> {
        let asks = spec.node_selector.is_some() || !spec.terms().is_empty();
        (asks && !metadata.is_deleted() && status.phase == "Running")
            .then(|| Self { selector: spec.node_selector.clone().unwrap_or_default(), terms: spec.terms().to_vec() })
    }

    /// The first thing that it asks for and the Node does not have.
    pub fn unmet_by(&self, node: &Node) -> Option<String> {
        let label = |key: &str| node.labels.get(key).map(String::as_str);
        if let Some((key, value)) = self.selector.iter().find(|(key, value)| label(key) != Some(&value.0)) {
            return Some(format!("{key}={}", value.0));
        }
        let unmet_in = |term: &Term| {
            let labels = term.match_expressions.iter().map(|one| (one, label(&one.key)));
            let fields = term.match_fields.iter().map(|one| (one, Some(node.name.as_str())));
            let mut requirements = labels.chain(fields).peekable();
            if requirements.peek().is_none() {
                return Some("an empty term, which no Node matches".into());
            }
            requirements.find(|(one, value)| !one.selector().matches(|_| *value)).map(|(one, _)| shown(one))
        };
        // One term that holds is enough, and `None` sorts first.
        self.terms.iter().map(unmet_in).min().flatten()
    }
}

pub fn device_uses(reference: &ObjectRef, Pod { spec, status, .. }: &Pod) -> impl Iterator<Item = DeviceUse> {
    let lists =
        [(&spec.containers, false), (&spec.init_containers, true)].into_iter().filter(|_| status.phase == "Running");
    lists.filter_map(|(containers, is_of_init_container)| {
        let mut limits = containers.iter().flat_map(|container| &container.resources.limits);
        let (resource, _) =
            limits.find(|(name, count)| name.contains('/') && !name.contains("kubernetes.io/") && count.0 != "0")?;
        let node = spec.node_name.clone().unwrap_or_default();
        Some(DeviceUse { node, pod: reference.clone(), resource: resource.clone(), is_of_init_container })
    })
}

fn shown(Requirement { key, operator, values }: &Requirement) -> String {
    format!("{key} {operator} {}", api::strings(values).join(",")).trim_end().into()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn terms_are_alternatives_and_numbers_are_compared() {
        let node = Node { name: "a".into(), labels: [("cores".into(), "16".into())].into(), ..Node::default() };
        let term = |list: &str, key: &str, operator: &str, value: &str| json!({list: [{"key": key, "operator": operator, "values": [value]}]});
        let cores = |operator, value| term("matchExpressions", "cores", operator, value);
        let unmet = |terms: &[Value]| {
            NodeAffinity { selector: BTreeMap::new(), terms: terms.iter().map(api::read).collect() }.unmet_by(&node)
        };
        for met in
            [cores("Gt", "9"), cores("Lt", "100"), cores("NotIn", "8"), term("matchFields", "metadata.name", "In", "a")]
        {
            assert_eq!(unmet(&[cores("In", "8"), met]), None);
        }
        assert_eq!(unmet(&[cores("Gt", "16")]).unwrap(), "cores Gt 16");
        assert!(unmet(&[term("matchExpressions", "gpu", "Exists", "")]).is_some() && unmet(&[json!({})]).is_some());
    }
}
