//! Edits of flags, and of the texts that hold them.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Component;

/// A text's edits, with the masked text before and after. The executor makes the same edits in the real text,
/// and only if that masks to `before`: so the diff that was shown is the one that is made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rewrite {
    pub kind: TextKind,
    /// None in a rollback, which goes by the backup.
    pub edits: Vec<TextEdit>,
    pub before: String,
    pub after: String,
}

/// Decides how a text is masked.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TextKind {
    Manifest,
    KubeadmConfig,
    KubeletConfig,
    EnvironmentFile,
    Unit,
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
    /// The `featureGates` of a KubeletConfiguration.
    KubeletGates,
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
    /// Points a pod's flag at a file with this content, which comes from an annotation: a static pod can mount no
    /// ConfigMap. `Remove` takes it all away again.
    SetFile {
        name: String,
        content: String,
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
    /// Turns feature gates on, or with no value takes them out. The other gates stay.
    Gates {
        gates: BTreeMap<String, Option<bool>>,
    },
}

impl FlagEdit {
    pub fn set(name: &str, value: &str) -> Self {
        Self::Set { name: name.into(), value: value.into() }
    }

    pub fn remove(name: &str) -> Self {
        Self::Remove { name: name.into() }
    }

    pub fn gates_on<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self::Gates { gates: names.into_iter().map(|name| (name.into(), Some(true))).collect() }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Set { name, .. }
            | Self::SetFile { name, .. }
            | Self::Remove { name }
            | Self::RemoveWithMount { name }
            | Self::RemoveItem { name, .. } => name,
            Self::Gates { .. } => "feature-gates",
        }
    }
}

impl fmt::Display for FlagEdit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Set { name, value } => write!(f, "set --{name}={value}"),
            Self::Remove { name } | Self::RemoveWithMount { name } => write!(f, "remove --{name}"),
            Self::SetFile { name, .. } => write!(f, "give --{name} its file"),
            Self::RemoveItem { name, item } => write!(f, "take {item} out of --{name}"),
            Self::Gates { gates } => {
                let gate =
                    |(name, on): (&String, &Option<bool>)| on.map_or(format!("no {name}"), |on| format!("{name}={on}"));
                write!(f, "have {} in --feature-gates", gates.iter().map(gate).collect::<Vec<_>>().join(" and "))
            }
        }
    }
}
