//! Cluster API's templates, which cannot be edited and so are copied, and the references to them.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::syntax::template;

/// Ends the name of a template's copy.
pub(super) const SUFFIX: &str = "-external";

const FOR_WORKERS: &str = "KubeadmConfigTemplate";

pub(super) const KINDS: [&str; 2] = [FOR_WORKERS, "KubeadmControlPlaneTemplate"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Template {
    pub kind: &'static str,
    /// With stand-ins for its placeholders.
    pub name: String,
}

impl Template {
    pub(super) fn named(kind: &str, name: &Value) -> Option<Self> {
        Some(Self { kind: KINDS.into_iter().find(|known| *known == kind)?, name: template::hide(name.as_str()?).text })
    }

    pub fn defined_by(document: &Value) -> Option<Self> {
        Self::named(document["kind"].as_str()?, &document["metadata"]["name"])
    }

    pub(super) fn copy(&self) -> Self {
        Self { kind: self.kind, name: format!("{}{SUFFIX}", self.name) }
    }
}

/// Calls `visit` with each reference's name: in an object's spec, or in a JSON patch. A patch may leave the kind out.
pub(super) fn each_reference(document: &mut Value, visit: &mut dyn FnMut(Template, &mut Value)) {
    fn below(key: &str, value: &mut Value, visit: &mut dyn FnMut(Template, &mut Value)) {
        let kind = value["kind"].as_str().unwrap_or(if key.ends_with("configRef") { FOR_WORKERS } else { "" });
        match (Template::named(kind, &value["name"]), value) {
            (Some(template), value) => visit(template, &mut value["name"]),
            (_, name @ Value::String(_)) if key.ends_with("configRef/name") => {
                Template::named(FOR_WORKERS, name).into_iter().for_each(|template| visit(template, name))
            }
            (_, Value::Object(fields)) => fields.iter_mut().for_each(|(key, field)| below(key, field, visit)),
            (_, Value::Array(items)) => items.iter_mut().for_each(|item| below("", item, visit)),
            _ => {}
        }
    }
    if is_its(document) {
        document.get_mut("spec").into_iter().for_each(|spec| below("", spec, visit));
    }
    for operation in document.as_array_mut().into_iter().flatten().filter(|item| item["op"].is_string()) {
        let path = operation["path"].as_str().unwrap_or_default().to_string();
        operation.get_mut("value").into_iter().for_each(|value| below(&path, value, visit));
    }
}

/// Points a document's references at the copies. Returns whether it had any.
pub(super) fn follow(document: &mut Value, templates: &BTreeSet<Template>) -> bool {
    let mut has_any = false;
    each_reference(document, &mut |template, name| {
        if templates.contains(&template) {
            (*name, has_any) = (template.copy().name.into(), true);
        }
    });
    has_any
}

pub fn is_its(document: &Value) -> bool {
    document["apiVersion"].as_str().is_some_and(|version| version.contains("cluster.x-k8s.io/"))
}
