use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    BalancerAddresses, Component, CredentialSetup, EditPhase, FlagEdit, HostRef, Losses, Manifest, ObjectRef,
    PluginBuild, Rewrite,
};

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
    /// Takes ccmctl's label off an object, so that no later command deletes it.
    Disown {
        object: ObjectRef,
    },
    /// Makes the change from `before` to `after` in a workload's pod template. Both are masked. The workload keeps its
    /// last proven template, and the balancers' addresses, in an annotation.
    RollOut {
        workload: ObjectRef,
        before: Value,
        after: Value,
        balancers: BalancerAddresses,
    },
    /// Keeps the template with that change as the last proven one, and restarts nothing.
    SaveTemplate {
        workload: ObjectRef,
        before: Value,
        after: Value,
    },
    /// Goes back to the last proven template.
    RestoreTemplate {
        workload: ObjectRef,
    },
    /// Edits the arguments of a workload's container.
    EditArgs {
        workload: ObjectRef,
        container: String,
        edits: Vec<FlagEdit>,
        before: Vec<String>,
        after: Vec<String>,
    },
    /// Deletes a workload's pods. A rolling update would stall at the first new one that fails.
    RestartPods {
        workload: ObjectRef,
    },
    /// Deletes those of a workload's pods that have its old arguments, instead of waiting for each in turn.
    ReplacePods {
        workload: ObjectRef,
    },
    /// Frees a Lease whose holder's process has exited on one of these hosts, instead of waiting for it to expire.
    ReleaseLease {
        lease: ObjectRef,
        /// By host name, with which a holder's identity starts.
        hosts: BTreeMap<String, HostRef>,
        /// The CCM's. With none, the Lease is kube-controller-manager's.
        cloud: Option<String>,
    },
    /// Touches a static pod's old mirror once its process has exited, so that the kubelet starts the new one now.
    PromptKubelet {
        host: HostRef,
        component: Component,
        mirror: ObjectRef,
        args: Vec<String>,
    },
    EditConfigMap {
        object: ObjectRef,
        key: String,
        rewrite: Rewrite,
    },
    /// Goes from `rewrite.after` back to `rewrite.before`.
    RestoreConfigMap {
        object: ObjectRef,
        key: String,
        rewrite: Rewrite,
    },
    /// Backs a host file up, arms the host's revert timer, and replaces the file.
    EditFile {
        host: HostRef,
        path: String,
        #[serde(rename = "layer")]
        phase: EditPhase,
        component: Component,
        rewrite: Rewrite,
    },
    /// Stops the timer, unless it has fired or a file is no longer as edited.
    Confirm {
        host: HostRef,
        paths: Vec<String>,
        #[serde(rename = "layer")]
        phase: EditPhase,
    },
    /// Puts back the bytes that an `EditFile` replaced: from `rewrite.after` to `rewrite.before`. The timer is armed
    /// too, so that the host finishes the job if the run cannot.
    RestoreFile {
        host: HostRef,
        path: String,
        #[serde(rename = "layer")]
        phase: EditPhase,
        rewrite: Rewrite,
        /// Someone has changed the file since. Only ccmctl's own edit is taken back, and the host keeps a copy.
        overwrite: bool,
    },
    /// Takes a `RestoreFile` back.
    RedoFile {
        host: HostRef,
        path: String,
        #[serde(rename = "layer")]
        phase: EditPhase,
    },
    /// Stops the timer after a `RestoreFile` or a `RedoFile`.
    Disarm {
        host: HostRef,
    },
    RemoveBackups {
        host: HostRef,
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
    /// The same for a control-plane component that is a systemd unit.
    RestartService {
        host: HostRef,
        component: Component,
    },
    /// Puts the plugin and its config into a folder of ccmctl's own.
    InstallPlugin {
        host: HostRef,
        program: String,
        build: PluginBuild,
        config: String,
    },
    RemovePlugin {
        host: HostRef,
    },
    /// Leaves a Node that is cordoned already as it is.
    Cordon {
        node: String,
    },
    /// Only if the cordon is ccmctl's.
    Uncordon {
        node: String,
    },
    /// Evicts every pod but those of DaemonSets and mirror pods, and waits until they are gone.
    Drain {
        node: String,
        losses: Losses,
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
        /// Those of them that the Node has now, where the plan can know that.
        before: BTreeMap<String, String>,
    },
    /// Sets an annotation, or removes it if there is no value.
    Annotate {
        object: ObjectRef,
        key: String,
        before: Option<String>,
        value: Option<String>,
    },
    RemoveFinalizer {
        object: ObjectRef,
        name: String,
    },
    /// Sets a Service's `loadBalancerIP`, unless it has one.
    PinAddress {
        service: ObjectRef,
        address: String,
    },
    /// Sets an annotation and removes it again, which has the service controller ensure the load balancer.
    ResyncBalancer {
        service: ObjectRef,
    },
    /// Takes back the `NetworkUnavailable` that some CCMs set on a Node as they initialise it.
    RestoreNetwork {
        node: String,
    },
    /// Records on the Node that this CCM initialised it.
    MarkProven {
        node: String,
        ccm: ObjectRef,
    },
    UnmarkProven {
        node: String,
    },
    /// Clears what a CSI driver that is gone can leave: its finalizer on PersistentVolumes, and its ID of each Node.
    DeregisterDriver {
        driver: String,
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
            Self::Disown { object } => write!(f, "take ccmctl's label off {object}"),
            Self::RollOut { workload, .. } => write!(f, "roll this change out to the pods of {workload}"),
            Self::SaveTemplate { workload, .. } => write!(f, "record the new pod template of {workload} as proven"),
            Self::RestoreTemplate { workload } => {
                write!(f, "give {workload} the pod template that is recorded as proven")
            }
            Self::EditConfigMap { object, .. } => write!(f, "edit {object}"),
            Self::RestoreConfigMap { object, .. } => write!(f, "restore {object}"),
            Self::RestartPods { workload } => write!(f, "restart the pods of {workload}"),
            Self::ReplacePods { .. } => f.write_str("delete its old pods, all at once"),
            Self::ReleaseLease { lease, .. } => {
                write!(f, "release the Lease {}, if its holder's process has exited", lease.name)
            }
            Self::PromptKubelet { .. } => {
                f.write_str("annotate its old mirror pod, so that the kubelet starts the new pod sooner")
            }
            Self::EditFile { path, .. } => write!(f, "back up and edit {path}, with a timer to revert it"),
            Self::Confirm { .. } => f.write_str("confirm the edit, which stops the timer"),
            Self::RedoFile { path, .. } => write!(f, "edit {path} again"),
            Self::Disarm { .. } => f.write_str("stop the host's timer"),
            Self::RemoveBackups { .. } => write!(f, "remove {}", super::Host::BACKUP_FOLDER),
            Self::Annotate { key, value: Some(_), .. } => write!(f, "set the annotation {key}"),
            Self::Annotate { key, .. } => write!(f, "remove the annotation {key}"),
            Self::RemoveFinalizer { name, .. } => write!(f, "remove the finalizer {name}"),
            Self::RestoreFile { path, overwrite: true, .. } => {
                write!(f, "take ccmctl's edit back in {path}, and keep what was changed there since")
            }
            Self::RestoreFile { path, .. } => write!(f, "restore {path} from its backup"),
            Self::EditUnseenFile { likely_path, component, .. } => {
                write!(f, "edit the flags of {component}, likely in {likely_path} (not seen)")
            }
            Self::ResyncBalancer { service } => write!(f, "have {service} ensured again, by a passing annotation"),
            Self::PinAddress { address, .. } => write!(f, "pin its address {address}"),
            Self::RestoreNetwork { .. } => {
                f.write_str("mark the Node's network as available again, if the CCM has marked it otherwise")
            }
            Self::RestartKubelet { .. } => f.write_str("restart the kubelet"),
            Self::RestartService { component, .. } => write!(f, "restart {component}.service"),
            Self::InstallPlugin { program, build, .. } => {
                write!(f, "install {program} (SHA-256 {}), and its config", build.sha256)
            }
            Self::RemovePlugin { .. } => write!(f, "remove {}, if ccmctl made it", CredentialSetup::HOME),
            Self::DeregisterDriver { driver } => {
                write!(f, "remove {driver} from CSINodes, and its finalizer from PersistentVolumes")
            }
            Self::Cordon { .. } => f.write_str("cordon the Node"),
            Self::Uncordon { .. } => f.write_str("uncordon the Node, unless it was cordoned before"),
            Self::Drain { .. } => f.write_str("evict its pods, except DaemonSet pods and static pods"),

            Self::Taint { .. } => f.write_str("add the uninitialized taint"),
            Self::Untaint { .. } => f.write_str("remove the uninitialized taint"),
            Self::SetLabels { .. } => f.write_str("restore the Node's cloud labels"),
            Self::MarkProven { .. } => write!(f, "record the proof in the annotation {}", super::PROVEN_BY),
            Self::UnmarkProven { .. } => write!(f, "remove the annotation {}", super::PROVEN_BY),
        }
    }
}
