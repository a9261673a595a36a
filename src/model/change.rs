use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Component, HostRef, Manifest, ObjectRef};

/// Everything that ccmctl can do to a cluster. Each can be made twice without harm.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Change {
    /// Creates an object, or updates one that ccmctl created earlier.
    PutObject {
        manifest: Manifest,
        before: Option<Value>,
    },
    /// Deletes an object that ccmctl created.
    DeleteObject {
        object: ObjectRef,
    },
    /// Edits the arguments of a workload's container.
    EditArgs {
        workload: ObjectRef,
        container: String,
        edits: Vec<FlagEdit>,
        before: Vec<String>,
        after: Vec<String>,
    },
    EditConfigMap {
        object: ObjectRef,
        key: String,
        rewrite: Rewrite,
    },
    /// Takes back the `EditConfigMap` with the same fields.
    RestoreConfigMap {
        object: ObjectRef,
        key: String,
        rewrite: Rewrite,
    },
    /// Backs a host file up, then replaces it.
    EditFile {
        host: HostRef,
        path: String,
        rewrite: Rewrite,
    },
    /// Puts back the bytes that the `EditFile` with the same fields replaced.
    RestoreFile {
        host: HostRef,
        path: String,
        rewrite: Rewrite,
    },
    /// Stands for an `EditFile` of a file that could not be read. It can be shown, but not run.
    EditUnseenFile {
        host: HostRef,
        likely_path: String,
        component: Component,
        before: Vec<String>,
        after: Vec<String>,
    },
    RestartKubelet {
        host: HostRef,
    },
    Taint {
        node: String,
    },
    Untaint {
        node: String,
    },
    /// Sets labels, or removes those without a value.
    SetLabels {
        node: String,
        labels: BTreeMap<String, Option<String>>,
    },
    /// Records on the Node that this CCM initialised it.
    MarkProven {
        node: String,
        ccm: ObjectRef,
    },
    UnmarkProven {
        node: String,
    },
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::PutObject { manifest, before: None } => write!(f, "create {}", manifest.object),
            Self::PutObject { manifest, .. } => write!(f, "update {}", manifest.object),
            Self::DeleteObject { object } => write!(f, "delete {object}"),
            Self::EditArgs { workload, edits, .. } => {
                let edits: Vec<_> = edits.iter().map(FlagEdit::to_string).collect();
                write!(f, "in {workload}, {}", edits.join(" and "))
            }
            Self::EditConfigMap { object, .. } => write!(f, "edit {object}"),
            Self::RestoreConfigMap { object, .. } => write!(f, "restore {object}"),
            Self::EditFile { path, .. } => write!(f, "back up and edit {path}"),
            Self::RestoreFile { path, .. } => write!(f, "restore {path} from its backup"),
            Self::EditUnseenFile { likely_path, component, .. } => {
                write!(f, "edit the flags of {component}, likely in {likely_path} (not seen)")
            }
            Self::RestartKubelet { .. } => f.write_str("restart the kubelet"),
            Self::Taint { .. } => f.write_str("add the uninitialized taint"),
            Self::Untaint { .. } => f.write_str("remove the uninitialized taint"),
            Self::SetLabels { .. } => f.write_str("restore the Node's cloud labels"),
            Self::MarkProven { .. } => write!(f, "record the proof in the annotation {}", super::PROVEN_BY),
            Self::UnmarkProven { .. } => write!(f, "remove the annotation {}", super::PROVEN_BY),
        }
    }
}

/// A text's edits, with the masked text before and after. The executor makes the same edits in the real text,
/// and only if that masks to `before`: so the diff that was shown is the one that is made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rewrite {
    pub edits: Vec<TextEdit>,
    pub before: String,
    pub after: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TextEdit {
    pub place: Place,
    pub flags: Vec<FlagEdit>,
}

/// Where in a text a program's flags are.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Place {
    /// A container of a static pod manifest.
    Container {
        name: String,
    },
    /// A component's `extraArgs` in kubeadm's ClusterConfiguration.
    KubeadmArgs {
        component: Component,
    },
    /// A variable in a systemd environment file.
    FileVariable {
        name: String,
    },
    /// A variable in a unit's `Environment=`.
    UnitVariable {
        name: String,
    },
    ExecStart,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum FlagEdit {
    /// Gives the flag this one value, adding it if it is absent.
    Set {
        name: String,
        value: String,
    },
    Remove {
        name: String,
    },
    /// Removes a flag that names a file, and the mount of exactly that file.
    RemoveWithMount {
        name: String,
    },
    /// Takes an item out of a comma-separated list, and removes the flag if that empties it.
    RemoveItem {
        name: String,
        item: String,
    },
}

impl FlagEdit {
    pub fn set(name: &str, value: &str) -> Self {
        Self::Set { name: name.into(), value: value.into() }
    }

    pub fn remove(name: &str) -> Self {
        Self::Remove { name: name.into() }
    }

    pub fn name(&self) -> &str {
        let (Self::Set { name, .. }
        | Self::Remove { name }
        | Self::RemoveWithMount { name }
        | Self::RemoveItem { name, .. }) = self;
        name
    }
}

impl fmt::Display for FlagEdit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Set { name, value } => write!(f, "set --{name}={value}"),
            Self::Remove { name } | Self::RemoveWithMount { name } => write!(f, "remove --{name}"),
            Self::RemoveItem { name, item } => write!(f, "take {item} out of --{name}"),
        }
    }
}
