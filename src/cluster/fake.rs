//! An API server in memory: objects, resource versions and selectors, but no controllers.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use async_trait::async_trait;
use serde_json::{Value, json};

use super::{ApiError, Cluster, Query, Result};
use crate::model::{Kind, ObjectRef};

#[derive(Default)]
pub struct FakeCluster {
    /// Shared, as the simulation looks at each of them every second.
    pub objects: RefCell<BTreeMap<ObjectRef, Rc<Value>>>,
    /// Answers to `read`.
    pub paths: RefCell<BTreeMap<String, String>>,
    /// Lists for which etcd would read every pod of the cluster.
    pub pod_scans: Cell<usize>,
    node_history: RefCell<Vec<(u64, Rc<Value>)>>,
    version: Cell<u64>,
}

fn status(code: u16, object: impl ToString) -> ApiError {
    ApiError::Status { code, message: format!("HTTP {code} for {}", object.to_string()) }
}

impl FakeCluster {
    pub fn peek(&self, object: &ObjectRef) -> Option<Rc<Value>> {
        self.objects.borrow().get(object).cloned()
    }

    pub fn all(&self, kind: Kind) -> Vec<Rc<Value>> {
        self.matching(kind, |_| true)
    }

    fn matching(&self, kind: Kind, is_wanted: impl Fn(&Value) -> bool) -> Vec<Rc<Value>> {
        self.objects
            .borrow()
            .iter()
            .filter(|(object, value)| object.kind == kind && is_wanted(value))
            .map(|(_, value)| value.clone())
            .collect()
    }

    /// Merges a patch into an object, which is created if need be.
    pub fn put(&self, object: &ObjectRef, patch: &Value) {
        let (old, version) = (self.peek(object), self.version.get() + 1);
        if old.as_ref().is_some_and(|old| holds(old, patch)) {
            return;
        }
        let fresh = || json!({"kind": object.kind, "metadata": {"name": object.name, "namespace": object.namespace, "uid": format!("uid-{version}"), "creationTimestamp": jiff::Timestamp::from_second(version as i64).unwrap()}});
        let mut new = old.as_deref().cloned().unwrap_or_else(fresh);
        json_patch::merge(&mut new, patch);
        if old.is_none_or(|old| old["spec"] != new["spec"]) {
            new["metadata"]["generation"] = version.into();
        }
        new["metadata"]["resourceVersion"] = version.to_string().into();
        self.version.set(version);
        let new = Rc::new(new);
        self.node_history.borrow_mut().extend((object.kind == Kind::Node).then(|| (version, new.clone())));
        self.objects.borrow_mut().insert(object.clone(), new);
    }

    pub fn remove(&self, object: &ObjectRef) {
        self.objects.borrow_mut().remove(object);
    }
}

/// Whether the merge patch would change nothing.
fn holds(value: &Value, patch: &Value) -> bool {
    let (Value::Object(fields), Value::Object(changes)) = (value, patch) else { return value == patch };
    changes.iter().all(|(key, change)| match fields.get(key) {
        Some(field) => !change.is_null() && holds(field, change),
        None => change.is_null(),
    })
}

fn selects<'a>(selector: &str, value_of: impl Fn(&str) -> &'a Value) -> bool {
    selector.split(',').filter_map(|term| term.split_once('=')).all(|(key, value)| value_of(key) == value)
}

#[async_trait(?Send)]
impl Cluster for FakeCluster {
    async fn get(&self, object: &ObjectRef) -> Result<Option<Value>> {
        Ok(self.peek(object).map(Rc::unwrap_or_clone))
    }

    async fn list(&self, query: &Query, each: &mut dyn FnMut(Value) -> Result<()>) -> Result<String> {
        let is_scan = query.kind == Kind::Pod && query.namespace.is_none() && !query.is_cached;
        self.pod_scans.update(|count| count + usize::from(is_scan));
        let matches = |object: &Value| {
            query.namespace.as_ref().is_none_or(|namespace| object["metadata"]["namespace"] == *namespace)
                && selects(&query.labels, |key| &object["metadata"]["labels"][key])
                && selects(&query.fields, |path| path.split('.').fold(object, |value, key| &value[key]))
        };
        self.matching(query.kind, matches).into_iter().map(Rc::unwrap_or_clone).try_for_each(each)?;
        Ok(self.version.get().to_string())
    }

    async fn changes_since(&self, _: Kind, version: &str) -> Result<(Vec<Value>, String)> {
        let history = self.node_history.borrow();
        let changes = history[history.partition_point(|(at, _)| *at <= version.parse().unwrap())..]
            .iter()
            .map(|(_, node)| Value::clone(node));
        Ok((changes.collect(), self.version.get().to_string()))
    }

    async fn create(&self, object: &ObjectRef, content: &Value) -> Result<Value> {
        if matches!(object.kind, Kind::SubjectAccessReview | Kind::SelfSubjectAccessReview) {
            return Ok(json!({"status": {"allowed": true}}));
        }
        if self.peek(object).is_some() {
            return Err(status(409, object));
        }
        self.put(object, content);
        Ok(Rc::unwrap_or_clone(self.peek(object).unwrap()))
    }

    async fn patch(&self, object: &ObjectRef, patch: &Value) -> Result<()> {
        let live = self.peek(object).ok_or_else(|| status(404, object))?;
        if patch["metadata"]["resourceVersion"]
            .as_str()
            .is_some_and(|version| live["metadata"]["resourceVersion"] != version)
        {
            return Err(status(409, object));
        }
        self.put(object, patch);
        Ok(())
    }

    async fn patch_status(&self, object: &ObjectRef, patch: &Value) -> Result<()> {
        self.patch(object, patch).await
    }

    async fn delete(&self, object: &ObjectRef) -> Result<()> {
        self.remove(object);
        Ok(())
    }

    async fn evict(&self, pod: &ObjectRef, _: &str) -> Result<()> {
        let live = self.peek(pod).ok_or_else(|| status(404, pod))?;
        let forbids = |budget: &Value| {
            budget["status"]["disruptionsAllowed"] == 0
                && super::objects::PdbMatcher::of(budget).covers(&super::api::read(&live))
        };
        if self.all(Kind::PodDisruptionBudget).iter().any(|budget| forbids(budget)) {
            return Err(status(429, pod));
        }
        self.delete(pod).await
    }

    async fn read(&self, path: &str) -> Result<String> {
        self.paths.borrow().get(path).cloned().ok_or_else(|| status(404, path))
    }
}
