//! Changes on hosts. Each first sees whether it is applied already, or whether someone else was there.

use super::unit::{ChangeError, UnitRun};
use crate::flags;
use crate::host::Target;
use crate::model::{HostRef, Rewrite};

/// Where a text stands in relation to a planned rewrite.
#[derive(PartialEq)]
pub enum State {
    NotApplied,
    Applied,
}

pub fn observe(name: &str, real: &str, rewrite: &Rewrite) -> Result<State, ChangeError> {
    match flags::mask_for(real, rewrite) {
        Ok(masked) if masked == rewrite.after => Ok(State::Applied),
        Ok(masked) if masked == rewrite.before => Ok(State::NotApplied),
        _ => Err(ChangeError::Refused(format!("someone else has changed {name} since the plan was made"))),
    }
}

impl UnitRun<'_> {
    async fn read_existing(&self, host: &HostRef, path: &str) -> Result<String, ChangeError> {
        self.executor.hosts.read_text(host, path).await?.ok_or_else(|| ChangeError::Refused(format!("{path} is gone")))
    }

    pub(super) async fn edit_file(&self, host: &HostRef, path: &str, rewrite: &Rewrite) -> Result<(), ChangeError> {
        let real = self.read_existing(host, path).await?;
        if observe(path, &real, rewrite)? == State::NotApplied {
            let file = Target { host, migration: self.executor.migration, path };
            self.executor.hosts.replace(file, real.as_bytes(), flags::replay(&real, rewrite)?.as_bytes()).await?;
        }
        Ok(())
    }

    pub(super) async fn restore_file(&self, host: &HostRef, path: &str, rewrite: &Rewrite) -> Result<(), ChangeError> {
        if observe(path, &self.read_existing(host, path).await?, rewrite)? == State::Applied {
            self.executor.hosts.restore(Target { host, migration: self.executor.migration, path }).await?;
        }
        Ok(())
    }

    pub(super) async fn restart_kubelet(&self, host: &HostRef) -> Result<(), ChangeError> {
        let time = self.executor.hosts.restart_kubelet(host).await?;
        self.marks.borrow_mut().kubelet_restarted = Some(time);
        Ok(())
    }
}
