//! The world as ccmctl sees it: time passes between calls, and any write can meet with a mishap.

use std::rc::Rc;

use async_trait::async_trait;
use jiff::Timestamp;
use serde_json::Value;

use super::{Mishap, World};
use crate::cluster::{self, ApiError, Cluster, Query};
use crate::host::{self, Containers, HostError, Hosts, Target};
use crate::model::{Component, HostRef, Kind, Machine, ObjectRef, Process};

impl World {
    fn current(&self) -> &Self {
        self.tick();
        self
    }

    async fn write<T, E>(
        &self,
        target: String,
        cut: fn(String) -> E,
        write: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        self.tick();
        let mishap = self.interference.borrow().as_ref().and_then(|interfere| interfere(self, &target));
        self.writes.borrow_mut().push(target);
        if mishap == Some(Mishap::Lost) {
            return Err(cut("lost".into()));
        }
        let result = write.await;
        self.tick();
        match mishap {
            Some(Mishap::Killed) => {
                self.killed.notify_one();
                std::future::pending().await
            }
            Some(_) => Err(cut("unanswered".into())),
            None => result,
        }
    }
}

#[async_trait(?Send)]
impl Cluster for Rc<World> {
    async fn get(&self, object: &ObjectRef) -> cluster::Result<Option<Value>> {
        self.current().cluster.get(object).await
    }

    async fn list(&self, query: &Query, each: &mut dyn FnMut(Value) -> cluster::Result<()>) -> cluster::Result<String> {
        self.current().cluster.list(query, each).await
    }

    async fn changes_since(&self, kind: Kind, version: &str) -> cluster::Result<(Vec<Value>, String)> {
        self.current().cluster.changes_since(kind, version).await
    }

    async fn create(&self, object: &ObjectRef, content: &Value) -> cluster::Result<Value> {
        if object.name.is_empty() {
            return self.cluster.create(object, content).await;
        }
        self.write(object.to_string(), ApiError::Unreachable, self.cluster.create(object, content)).await
    }

    async fn patch(&self, object: &ObjectRef, patch: &Value) -> cluster::Result<()> {
        self.write(object.to_string(), ApiError::Unreachable, self.cluster.patch(object, patch)).await
    }

    async fn delete(&self, object: &ObjectRef) -> cluster::Result<()> {
        self.write(object.to_string(), ApiError::Unreachable, self.cluster.delete(object)).await
    }

    async fn read(&self, path: &str) -> cluster::Result<String> {
        self.current().cluster.read(path).await
    }
}

#[async_trait(?Send)]
impl Hosts for Rc<World> {
    async fn machine(&self, host: &HostRef) -> host::Result<Machine> {
        self.current().hosts.machine(host).await
    }

    async fn read(&self, host: &HostRef, path: &str) -> host::Result<Option<Vec<u8>>> {
        self.current().hosts.read(host, path).await
    }

    async fn list(&self, host: &HostRef, folder: &str) -> host::Result<Vec<String>> {
        self.current().hosts.list(host, folder).await
    }

    async fn free_space(&self, host: &HostRef, path: &str) -> host::Result<u64> {
        self.current().hosts.free_space(host, path).await
    }

    async fn processes(&self, host: &HostRef) -> host::Result<Vec<Process>> {
        self.current().hosts.processes(host).await
    }

    async fn containers(&self, host: &HostRef) -> host::Result<Containers> {
        self.current().hosts.containers(host).await
    }

    async fn replace(&self, file: Target<'_>, expected: &[u8], content: &[u8]) -> host::Result<()> {
        self.write(
            format!("{}:{}", file.host.name, file.path),
            HostError::Unreachable,
            self.hosts.replace(file, expected, content),
        )
        .await
    }

    async fn restore(&self, file: Target<'_>) -> host::Result<()> {
        self.write(format!("{}:{}", file.host.name, file.path), HostError::Unreachable, self.hosts.restore(file)).await
    }

    async fn restart_kubelet(&self, host: &HostRef) -> host::Result<Timestamp> {
        self.write(format!("{}:restart", host.name), HostError::Unreachable, self.hosts.restart_kubelet(host)).await
    }

    async fn log(&self, host: &HostRef, component: Component) -> host::Result<String> {
        self.current().hosts.log(host, component).await
    }
}
