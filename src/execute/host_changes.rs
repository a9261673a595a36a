//! Changes on hosts. Each first sees whether it is applied already, or whether someone else was there.

use super::unit::{ChangeError, UnitRun};
use crate::flags;
use crate::host::{Write, Writer};
use crate::model::{Component, HostRef, Rewrite};

/// Where a text stands in relation to a planned rewrite.
#[derive(PartialEq)]
pub enum State {
    NotApplied,
    Applied,
}

pub fn observe(name: &str, real: &str, rewrite: &Rewrite) -> Result<State, ChangeError> {
    match flags::mask(real, rewrite.kind) {
        masked if masked == rewrite.after => Ok(State::Applied),
        masked if masked == rewrite.before => Ok(State::NotApplied),
        _ => Err(ChangeError::Refused(format!("someone else has changed {name} since the plan was made"))),
    }
}

impl UnitRun<'_> {
    fn writer(&self) -> Writer<'_> {
        Writer {
            migration: self.executor.migration,
            epoch: self.executor.supervisor.map(|supervisor| supervisor.epoch()),
            revert_after: self.executor.limits.revert_after(),
        }
    }

    pub(super) async fn write(&self, host: &HostRef, write: Write<'_>) -> Result<(), ChangeError> {
        Ok(self.executor.hosts.write(host, self.writer(), write).await?)
    }

    /// An edit that is in place is written too, which sets its timer afresh.
    pub(super) async fn edit_file(
        &self,
        host: &HostRef,
        path: &str,
        component: Component,
        rewrite: &Rewrite,
    ) -> Result<(), ChangeError> {
        let real = self.executor.hosts.read_text(host, path).await?;
        let real = real.ok_or_else(|| ChangeError::Refused(format!("{path} is gone")))?;
        let content = match observe(path, &real, rewrite)? {
            State::NotApplied => flags::replay(&real, rewrite)?,
            State::Applied => {
                self.marks.borrow_mut().found_edit_in_place = true;
                real.clone()
            }
        };
        let (expected, content) = (real.as_bytes(), content.as_bytes());
        self.write(host, Write::Replace { path, component, kind: rewrite.kind, expected, content }).await
    }

    pub(super) async fn restore_file(
        &self,
        host: &HostRef,
        path: &str,
        rewrite: &Rewrite,
        overwrite: bool,
    ) -> Result<(), ChangeError> {
        let real = self.executor.hosts.read(host, path).await?.unwrap_or_default();
        match observe(path, &String::from_utf8_lossy(&real), rewrite)? {
            State::Applied => self.write(host, Write::Restore { path, expected: &real, overwrite }).await,
            State::NotApplied => Ok(()),
        }
    }

    pub(super) async fn restart_kubelet(&self, host: &HostRef) -> Result<(), ChangeError> {
        let time = self.executor.hosts.restart_kubelet(host, self.writer()).await?;
        self.marks.borrow_mut().kubelet_restarted = Some(time);
        Ok(())
    }
}
