//! What a change or a gate may use.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use tokio::sync::OnceCell;

use super::{Executor, node_watch};
use crate::cluster::objects::LastingPod;
use crate::cluster::{ApiError, Cluster};
use crate::host::{HostError, Hosts};
use crate::model::{HostRef, ObjectRef, Operation, Purpose, Step};
use crate::syntax::SyntaxError;

pub enum ChangeError {
    /// Nothing was written.
    Refused(String),
    /// It may have been written.
    Failed(String),
    /// It may have been written, and trying again can help.
    Transient(String),
}

impl From<ApiError> for ChangeError {
    fn from(error: ApiError) -> Self {
        if error.is_transient() { Self::Transient(error.to_string()) } else { Self::Refused(error.to_string()) }
    }
}

impl From<HostError> for ChangeError {
    fn from(error: HostError) -> Self {
        match error {
            HostError::Unreachable(cause) => Self::Transient(cause),
            HostError::Failed(cause) => Self::Failed(cause),
        }
    }
}

impl From<SyntaxError> for ChangeError {
    fn from(error: SyntaxError) -> Self {
        Self::Refused(error.to_string())
    }
}

/// Of one operation.
pub struct Context<'a> {
    pub cluster: &'a dyn Cluster,
    pub hosts: &'a dyn Hosts,
    pub executor: &'a Executor<'a>,
    pub scope: Scope<'a>,
    pub operation: &'a Operation,
    pub state: RefCell<OperationState>,
}

/// What the operations of one step share.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub step: &'a Step,
    pub purpose: Purpose,
    pub watch: &'a node_watch::NodeWatch,
    pub state: &'a StepState,
    pub wave: usize,
}

/// The state just before an operation's first change. It is not in the plan, which must not depend on pod churn.
#[derive(Default)]
pub struct OperationState {
    pub pods: Vec<NotedPod>,
    pub restarted: Option<Timestamp>,
    pub found_edit_in_place: bool,
    pub has_sent_args: bool,
    /// By Lease.
    pub holders: BTreeMap<ObjectRef, Holder>,
    /// The UIDs of the pods that a drain found when it began.
    pub draining: Option<BTreeSet<String>>,
}

/// The same for a step.
#[derive(Default)]
pub struct StepState {
    pub has_noted_events: Cell<bool>,
    pub events: RefCell<BTreeSet<String>>,
    /// By Node, the static pods that have passed by their health endpoint, and that the kubelet has yet to probe.
    pub healthy: RefCell<BTreeMap<String, (HostRef, String)>>,
    /// For all the operations of a wave that fail: finding the CCM's pods takes a list of every pod.
    pub ccm_logs: OnceCell<Vec<(String, String)>>,
}

/// A Lease's holder before an operation's first change. It is one of these processes, or has exited already.
#[derive(Clone)]
pub struct Holder {
    pub identity: String,
    pub host: HostRef,
    pub processes: BTreeSet<u32>,
}

/// A running pod before the restart.
#[derive(Clone)]
pub struct NotedPod {
    pub pod: LastingPod,
    /// What runs in it and is none of its containers. CRI-O has no such process.
    pub sandboxes: BTreeSet<String>,
}
