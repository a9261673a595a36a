use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub const SYSTEM_NAMESPACE: &str = "kube-system";
/// The label, and its value, on every object that ccmctl creates.
pub const MANAGED_BY: (&str, &str) = ("app.kubernetes.io/managed-by", "ccmctl");

/// The kinds of API object that ccmctl reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    CertificateSigningRequest,
    ClusterRole,
    ClusterRoleBinding,
    ConfigMap,
    CronJob,
    CSIDriver,
    CSINode,
    DaemonSet,
    Deployment,
    Endpoints,
    Event,
    Lease,
    Namespace,
    Node,
    PersistentVolume,
    PersistentVolumeClaim,
    Pod,
    PodDisruptionBudget,
    Role,
    RoleBinding,
    Secret,
    SelfSubjectAccessReview,
    Service,
    ServiceAccount,
    StatefulSet,
    StorageClass,
    SubjectAccessReview,
}

impl Kind {
    /// The API group (empty for the core group) and the resource's name.
    pub fn resource(self) -> (&'static str, &'static str) {
        const RBAC: &str = "rbac.authorization.k8s.io";
        const STORAGE: &str = "storage.k8s.io";
        match self {
            Self::CertificateSigningRequest => ("certificates.k8s.io", "certificatesigningrequests"),
            Self::ClusterRole => (RBAC, "clusterroles"),
            Self::ClusterRoleBinding => (RBAC, "clusterrolebindings"),
            Self::ConfigMap => ("", "configmaps"),
            Self::CronJob => ("batch", "cronjobs"),
            Self::CSIDriver => (STORAGE, "csidrivers"),
            Self::CSINode => (STORAGE, "csinodes"),
            Self::DaemonSet => ("apps", "daemonsets"),
            Self::Deployment => ("apps", "deployments"),
            Self::Endpoints => ("", "endpoints"),
            Self::Event => ("", "events"),
            Self::Lease => ("coordination.k8s.io", "leases"),
            Self::Namespace => ("", "namespaces"),
            Self::Node => ("", "nodes"),
            Self::PersistentVolume => ("", "persistentvolumes"),
            Self::PersistentVolumeClaim => ("", "persistentvolumeclaims"),
            Self::Pod => ("", "pods"),
            Self::PodDisruptionBudget => ("policy", "poddisruptionbudgets"),
            Self::Role => (RBAC, "roles"),
            Self::RoleBinding => (RBAC, "rolebindings"),
            Self::Secret => ("", "secrets"),
            Self::SelfSubjectAccessReview => ("authorization.k8s.io", "selfsubjectaccessreviews"),
            Self::Service => ("", "services"),
            Self::ServiceAccount => ("", "serviceaccounts"),
            Self::StatefulSet => ("apps", "statefulsets"),
            Self::StorageClass => (STORAGE, "storageclasses"),
            Self::SubjectAccessReview => ("authorization.k8s.io", "subjectaccessreviews"),
        }
    }

    pub fn of(object: &Value) -> Option<Self> {
        Self::deserialize(&object["kind"]).ok()
    }

    /// An object of a kind that has no namespace.
    pub fn named(self, name: &str) -> ObjectRef {
        ObjectRef { kind: self, namespace: None, name: name.into() }
    }

    pub fn within(self, namespace: &str, name: &str) -> ObjectRef {
        ObjectRef { kind: self, namespace: Some(namespace.into()), name: name.into() }
    }

    pub fn in_system(self, name: &str) -> ObjectRef {
        self.within(SYSTEM_NAMESPACE, name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ObjectRef {
    pub kind: Kind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    pub name: String,
}

impl ObjectRef {
    pub fn of(kind: Kind, object: &Value) -> Self {
        let text = |field: &str| object["metadata"][field].as_str().map(String::from);
        Self { kind, namespace: text("namespace"), name: text("name").unwrap_or_default() }
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = format!("{:?}", self.kind).to_lowercase();
        match &self.namespace {
            Some(namespace) => write!(f, "{kind}/{namespace}/{}", self.name),
            None => write!(f, "{kind}/{}", self.name),
        }
    }
}

/// An object that ccmctl generates.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub object: ObjectRef,
    /// A Secret's values are masked here. Its keys name the real values in [`super::Secrets`].
    pub content: Value,
}

pub fn is_managed(object: &Value) -> bool {
    object["metadata"]["labels"][MANAGED_BY.0] == MANAGED_BY.1
}

/// Whether `live` has everything that `wanted` says. The API server adds defaults, so it may have more.
pub fn includes(live: &Value, wanted: &Value) -> bool {
    match (live, wanted) {
        (Value::Object(_), Value::Object(fields)) => fields.iter().all(|(key, value)| includes(&live[key], value)),
        (Value::Array(have), Value::Array(want)) => {
            have.len() == want.len() && have.iter().zip(want).all(|(have, want)| includes(have, want))
        }
        // Go leaves empty values out.
        (Value::Null, empty) => empty.is_null() || empty == "" || empty == false,
        _ => live == wanted,
    }
}

/// One question for an access review.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Permission {
    pub verb: String,
    pub group: String,
    /// With its subresource, as in `nodes/status`.
    pub resource: String,
    pub namespace: Option<String>,
    pub name: Option<String>,
}

impl Permission {
    pub fn on(verb: &str, kind: Kind, namespace: Option<&str>) -> Self {
        let (group, resource) = kind.resource();
        let namespace = namespace.map(String::from);
        Self { verb: verb.into(), group: group.into(), resource: resource.into(), namespace, name: None }
    }
}

impl fmt::Display for Permission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb, self.resource)?;
        self.name.iter().try_for_each(|name| write!(f, " {name}"))?;
        self.namespace.iter().try_for_each(|namespace| write!(f, " in {namespace}"))
    }
}
