//! The world as ccmctl sees it: time passes between calls, and any write can meet with a mishap.

use std::collections::BTreeMap;
use std::io;
use std::rc::Rc;

use async_trait::async_trait;
use jiff::Timestamp;
use serde_json::Value;

use super::fixture::CONTROL_PLANE;
use super::{Mishap, World};
use crate::cluster::fake::FakeCluster;
use crate::cluster::{self, ApiError, Cluster, Query};
use crate::flags::Flags;
use crate::host::fake::FakeHosts;
use crate::host::{self, Containers, HostError, Hosts, StoredBackup, Write, Writer};
use crate::model::{ClusterRef, Component, Failure, HostRef, Kind, Machine, Migration, ObjectRef, Process};
use crate::state::{Journal, Journals, Open, Record};

/// Longer than any gate, or any timer.
const LONG: u64 = 500;

trait SeamError {
    fn no_answer() -> Self;
    fn refusal() -> Self;
    fn failure() -> Self;
}

impl SeamError for ApiError {
    fn no_answer() -> Self {
        Self::Unreachable("no answer".into())
    }

    fn refusal() -> Self {
        Self::Status { code: 403, message: "refused".into() }
    }

    fn failure() -> Self {
        Self::Status { code: 500, message: "failed".into() }
    }
}

impl SeamError for HostError {
    fn no_answer() -> Self {
        Self::Unreachable("no answer".into())
    }

    fn refusal() -> Self {
        Self::Failed("refused".into())
    }

    fn failure() -> Self {
        Self::Failed("failed".into())
    }
}

impl World {
    /// The kubeconfig names the first control-plane node's API server.
    async fn api(&self) -> cluster::Result<&FakeCluster> {
        if let Some(distance) = self.distance.get() {
            distance.to_api.cross().await;
        } else if self.api_hangs.get() {
            std::future::pending::<()>().await;
        }
        self.tick();
        let is_up =
            self.now() >= self.api_is_down_until.get() && self.process(CONTROL_PLANE[0], "kube-apiserver").is_some();
        is_up.then_some(&self.cluster).ok_or_else(ApiError::no_answer)
    }

    async fn logins(&self, host: &HostRef) -> host::Result<&FakeHosts> {
        if let Some(distance) = self.distance.get() {
            distance.to_hosts.cross().await;
        }
        self.tick();
        let lacks_node =
            self.faults.borrow().logins_need_the_node && self.cluster.peek(&Kind::Node.named(&host.name)).is_none();
        (self.now() >= self.hosts_are_cut_off_until.get() && !self.is_dead(&host.name) && !lacks_node)
            .then_some(&self.hosts)
            .ok_or_else(HostError::no_answer)
    }

    async fn die<T>(&self) -> T {
        self.killed.notify_one();
        std::future::pending().await
    }

    fn fire_timers(&self) {
        let names: Vec<_> = self.hosts.0.borrow().keys().cloned().collect();
        names.iter().for_each(|name| self.fire_timer(name));
    }

    /// `take_half_back` leaves what a write that broke off in the middle would.
    async fn meet_mishap<T, E: SeamError>(
        &self,
        target: String,
        write: impl Future<Output = Result<T, E>>,
        take_half_back: impl FnOnce(),
    ) -> Result<T, E> {
        let mishap = self.interference.borrow().as_ref().and_then(|interfere| interfere(self, &target));
        self.writes.borrow_mut().push(target);
        match mishap {
            Some(Mishap::Lost) => return Err(E::no_answer()),
            Some(Mishap::Refused) => return Err(E::refusal()),
            Some(Mishap::KilledBefore) => self.die().await,
            Some(Mishap::TimerBefore) => self.fire_timers(),
            _ => {}
        }
        let result = write.await;
        match mishap {
            Some(Mishap::FailedDuring | Mishap::KilledDuring) => take_half_back(),
            Some(Mishap::KilledInGate) => self.kill_at.set(Some(self.now() + 2)),
            Some(Mishap::TimerAfter) => self.fire_timers(),
            Some(Mishap::Outage) => self.api_is_down_until.set(self.now() + LONG),
            Some(Mishap::CutOff) => self.hosts_are_cut_off_until.set(self.now() + LONG),
            Some(Mishap::Interrupted) => self.is_interrupted.set(true),
            _ => {}
        }
        self.tick();
        match mishap {
            Some(Mishap::KilledDuring | Mishap::KilledAfter) => self.die().await,
            Some(Mishap::Unanswered) => Err(E::no_answer()),
            Some(Mishap::FailedDuring) => Err(E::failure()),
            _ => result,
        }
    }

    /// A kubelet can restart by itself at any instant.
    fn assert_kubelet_would_keep_its_name(&self, node: &str) {
        let args = self.kubelet_args_on_disk(node);
        let flags = Flags::of(&args);
        let name = flags.external_node_name(Some(&self.hosts.host(node).machine.hostname)).unwrap();
        let is_ours = !self.hosts.host(node).files.values().any(|text| text.contains("late"));
        assert!(flags.is_in_tree() || name == node || !is_ours, "the files on {node} would rename it to {name}");
    }
}

#[async_trait(?Send)]
impl Cluster for Rc<World> {
    async fn get(&self, object: &ObjectRef) -> cluster::Result<Option<Value>> {
        self.api().await?.get(object).await
    }

    async fn list(&self, query: &Query, each: &mut dyn FnMut(Value) -> cluster::Result<()>) -> cluster::Result<String> {
        if self.next_list_fails.take() {
            return Err(ApiError::failure());
        } else if self.forbidden.get() == Some(query.kind) {
            return Err(ApiError::refusal());
        }
        self.api().await?.list(query, each).await
    }

    async fn changes_since(&self, kind: Kind, version: &str) -> cluster::Result<(Vec<Value>, String)> {
        if self.watch_has_expired.take() {
            return Err(ApiError::Status { code: 410, message: "too old".into() });
        }
        self.api().await?.changes_since(kind, version).await
    }

    async fn create(&self, object: &ObjectRef, content: &Value) -> cluster::Result<Value> {
        let create = self.api().await?.create(object, content);
        if object.name.is_empty() { create.await } else { self.meet_mishap(object.to_string(), create, || {}).await }
    }

    async fn patch(&self, object: &ObjectRef, patch: &Value) -> cluster::Result<()> {
        if object.kind == Kind::Service && patch["metadata"]["annotations"].is_object() {
            self.notice_annotation(object);
        }
        let is_renewal = object.kind == Kind::Lease && patch["spec"].get("holderIdentity").is_none();
        let patch = self.api().await?.patch(object, patch);
        if is_renewal { patch.await } else { self.meet_mishap(object.to_string(), patch, || {}).await }
    }

    async fn patch_status(&self, object: &ObjectRef, patch: &Value) -> cluster::Result<()> {
        self.meet_mishap(object.to_string(), self.api().await?.patch_status(object, patch), || {}).await
    }

    async fn delete(&self, object: &ObjectRef) -> cluster::Result<()> {
        self.meet_mishap(object.to_string(), self.api().await?.delete(object), || {}).await
    }

    async fn evict(&self, pod: &ObjectRef, uid: &str) -> cluster::Result<()> {
        self.meet_mishap(pod.to_string(), self.api().await?.evict(pod, uid), || {}).await
    }

    async fn read(&self, path: &str) -> cluster::Result<String> {
        self.api().await?.read(path).await
    }
}

#[async_trait(?Send)]
impl Hosts for Rc<World> {
    async fn machine(&self, host: &HostRef) -> host::Result<Machine> {
        self.logins(host).await?.machine(host).await
    }

    async fn try_timer(&self, host: &HostRef) -> host::Result<Option<String>> {
        self.logins(host).await?.try_timer(host).await
    }

    async fn read(&self, host: &HostRef, path: &str) -> host::Result<Option<Vec<u8>>> {
        self.logins(host).await?.read(host, path).await
    }

    async fn list(&self, host: &HostRef, folder: &str) -> host::Result<Vec<String>> {
        self.logins(host).await?.list(host, folder).await
    }

    async fn free_space(&self, host: &HostRef, path: &str) -> host::Result<u64> {
        self.logins(host).await?.free_space(host, path).await
    }

    async fn processes(&self, host: &HostRef) -> host::Result<Vec<Process>> {
        self.logins(host).await?.processes(host).await
    }

    async fn containers(&self, host: &HostRef) -> host::Result<Containers> {
        self.logins(host).await?.containers(host).await
    }

    async fn backups(&self, host: &HostRef) -> host::Result<Vec<StoredBackup>> {
        self.logins(host).await?.backups(host).await
    }

    async fn write(&self, host: &HostRef, writer: Writer<'_>, write: Write<'_>) -> host::Result<()> {
        let target = match write {
            Write::Replace { path, .. } | Write::Restore { path, .. } | Write::Redo { path } => path,
            Write::Confirm { .. } => "confirm",
            Write::RemoveBackups => "cleanup",
            Write::Install { path, .. } => path,
            Write::RemovePlugin => "plugin",
        };
        let (made, files) =
            (self.logins(host).await?.write(host, writer, write), self.hosts.host(&host.name).files.clone());
        let made = async {
            let result = made.await;
            self.assert_kubelet_would_keep_its_name(&host.name);
            result
        };
        self.meet_mishap(format!("{}:{target}", host.name), made, || self.hosts.host(&host.name).files = files).await
    }

    async fn restart(&self, host: &HostRef, writer: Writer<'_>, component: Component) -> host::Result<Timestamp> {
        let restart = self.logins(host).await?.restart(host, writer, component);
        let restart = async {
            self.restarted_by_ccmctl.borrow_mut().insert(host.name.clone());
            restart.await
        };
        self.meet_mishap(format!("{}:restart", host.name), restart, || {}).await
    }

    async fn environment(&self, host: &HostRef, process: u32) -> host::Result<BTreeMap<String, String>> {
        self.logins(host).await?.environment(host, process).await
    }

    async fn try_plugin(&self, host: &HostRef, command: &[String], request: &str) -> host::Result<()> {
        self.logins(host).await?.try_plugin(host, command, request).await
    }

    async fn is_healthy(&self, host: &HostRef, url: &str) -> host::Result<bool> {
        self.logins(host).await?.is_healthy(host, url).await
    }

    async fn log(&self, host: &HostRef, component: Component) -> host::Result<String> {
        self.logins(host).await?.log(host, component).await
    }
}

impl Journals for World {
    fn latest(&self, _: &ClusterRef) -> Result<Option<Open>, Failure> {
        Ok(self.journals.borrow().last().and_then(|(migration, records)| Open::of(migration.clone(), records)))
    }

    fn open(&self, migration: &Migration) -> Result<Box<dyn Journal + '_>, Failure> {
        if self.journals.borrow().last().is_none_or(|(newest, _)| newest.id != migration.id) {
            self.journals.borrow_mut().push((migration.clone(), Vec::new()));
        }
        Ok(Box::new(self))
    }

    fn open_upgrade(&self, _: &Migration) -> Result<Box<dyn Journal + '_>, Failure> {
        Ok(Box::new(crate::state::MemoryJournal::default()))
    }
}

impl Journal for &World {
    fn append(&self, record: Record) -> io::Result<()> {
        self.journals.borrow_mut().last_mut().unwrap().1.push(record);
        Ok(())
    }
}
