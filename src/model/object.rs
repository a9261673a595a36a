use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub const SYSTEM_NAMESPACE: &str = "kube-system";
/// The label, and its value, on every object that ccmctl creates.
pub const MANAGED_BY: (&str, &str) = ("app.kubernetes.io/managed-by", "ccmctl");

/// Defines `Kind` from k8s-openapi's types, which know their groups and resources.
macro_rules! kinds {
    ($($group:ident: $($kind:ident)*;)*) => {
        /// The kinds of API object that ccmctl reads or writes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum Kind { $($($kind,)*)* }

        impl Kind {
            /// The API group (empty for the core group) and the resource's name.
            pub fn resource(self) -> (&'static str, &'static str) {
                use k8s_openapi::{Resource, api};
                match self {
                    $($(Self::$kind => (api::$group::v1::$kind::GROUP, api::$group::v1::$kind::URL_PATH_SEGMENT),)*)*
                }
            }
        }
    };
}

// In alphabetical order, by which objects are sorted.
kinds! {
    certificates: CertificateSigningRequest; rbac: ClusterRole ClusterRoleBinding; core: ConfigMap; batch: CronJob;
    storage: CSIDriver CSINode; apps: DaemonSet Deployment; core: Endpoints Event; coordination: Lease;
    core: Namespace Node PersistentVolume PersistentVolumeClaim Pod; policy: PodDisruptionBudget;
    rbac: Role RoleBinding; core: Secret; authorization: SelfSubjectAccessReview; core: Service ServiceAccount;
    apps: StatefulSet; storage: StorageClass; authorization: SubjectAccessReview; storage: VolumeAttachment;
}

impl Kind {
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
