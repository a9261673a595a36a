//! An update of ccmctl's own workloads. Each keeps its last proven template, and its old Secret, until `commit`.

use k8s_openapi::api::core::v1::Secret;
use serde_json::{Value, json};

use crate::model::{
    BalancerAddresses, Change, Gate, INSTALLED_FOR, Manifest, ObjectRef, Operation, PENDING_UPDATE, Stage,
};
use crate::provider::CsiDriver;
use crate::strategy::{SecretChange, TemplateChange, Workloads};
use crate::workload::manifest;

/// The workloads of the CCM, or of a driver.
#[derive(Clone, Copy)]
pub struct Rollout<'a> {
    pub workloads: &'a Workloads,
    pub driver: Option<&'a CsiDriver>,
}

pub fn unmark(workload: &ObjectRef) -> Change {
    Change::Annotate { object: workload.clone(), key: PENDING_UPDATE.into(), before: None, value: None }
}

pub fn restore(workload: &ObjectRef) -> Change {
    Change::RestoreTemplate { workload: workload.clone() }
}

pub fn roll_out(workload: &ObjectRef, before: &Value, after: Value, balancers: BalancerAddresses) -> Change {
    Change::RollOut { workload: workload.clone(), before: before.clone(), after, balancers }
}

/// Its masked values do not tell.
pub fn changed_keys(secret: &SecretChange) -> Option<String> {
    (!secret.changed.is_empty())
        .then(|| format!("In {}, these keys get new values: {}.", secret.object, secret.changed.join(", ")))
}

impl Rollout<'_> {
    /// A rollback deletes a driver's objects by their annotation.
    pub fn put(&self, mut manifest: Manifest, before: Option<Value>) -> Change {
        if let Some(driver) = self.driver {
            manifest.content["metadata"]["annotations"] = json!({INSTALLED_FOR: driver.name});
            manifest.content.sort_all_objects();
        }
        Change::PutObject { manifest, before }
    }

    fn put_secret(&self, object: ObjectRef) -> Change {
        let secret = &self.workloads.secret;
        let [before, after] = [&secret.before, &secret.after].map(|data| {
            manifest(
                object.clone(),
                Secret { type_: Some("Opaque".into()), string_data: Some(data.clone()), ..Default::default() },
            )
        });
        self.put(after, Some(before.content))
    }

    /// It comes before the first rollout.
    pub fn stage_secret(&self) -> Option<Change> {
        let secret = &self.workloads.secret;
        (!secret.changed.is_empty()).then(|| self.put_secret(secret.object.next_secret()))
    }

    pub fn rolled_out(&self, change: &TemplateChange) -> Gate {
        Gate::RolledOut { workload: change.workload.clone(), driver: self.driver.map(|driver| driver.name.into()) }
    }

    /// Those that this run or an earlier one changes.
    fn touched(&self) -> impl Iterator<Item = &TemplateChange> {
        self.workloads
            .templates
            .iter()
            .filter(|change| change.is_marked || self.workloads.staged(change) != change.before)
    }

    fn delete_next(&self) -> Option<Change> {
        let secret = &self.workloads.secret;
        (secret.uses_next() || secret.has_next).then(|| Change::DeleteObject { object: secret.object.next_secret() })
    }

    fn settle(&self) -> Stage {
        Stage::new(self.touched().map(|change| unmark(&change.workload)).chain(self.delete_next()), [])
    }

    /// `did_run` says whether the old pods can be waited for: the update may be their repair.
    pub fn undo(&self, did_run: bool) -> Vec<Stage> {
        let gates = self.touched().filter(|_| did_run).map(|change| self.rolled_out(change));
        let back = Stage::new(self.touched().map(|change| restore(&change.workload)), gates);
        // The Secret of a template that is recorded as proven must stay, and so must the marks that tell of it.
        [back].into_iter().chain((!self.workloads.secret.is_next_proven).then(|| self.settle())).collect()
    }

    /// `proven` gives a workload's template as it has just been proven. `gates` follow the last rollout.
    pub fn commit(&self, proven: impl Fn(&TemplateChange) -> Value, gates: Vec<Gate>) -> Option<Operation> {
        let workloads = self.workloads;
        let save = |change: &TemplateChange| Change::SaveTemplate {
            workload: change.workload.clone(),
            before: proven(change),
            after: workloads.staged(change),
        };
        let secret = workloads.secret.uses_next().then(|| self.put_secret(workloads.secret.object.clone()));
        let last = |change: &TemplateChange| match workloads.staged(change) {
            staged if staged == change.after => restore(&change.workload),
            staged => roll_out(&change.workload, &staged, change.after.clone(), BalancerAddresses::new()),
        };
        let changes = workloads.changed().map(save).chain(secret).chain(self.touched().map(last));
        let rollout = Stage::new(changes, self.touched().map(|change| self.rolled_out(change)).chain(gates));
        let target =
            self.driver.map_or_else(|| workloads.templates[0].workload.clone(), |driver| driver.plugin.driver());
        (workloads.has_change() || workloads.is_unfinished()).then(|| Operation {
            undo: vec![Stage::new(self.touched().map(|change| restore(&change.workload)), [])],
            afterwards: vec![self.settle()],
            irreversible: Vec::from_iter(
                (!workloads.secret.changed.is_empty())
                    .then(|| format!("the old values in {} are written over", workloads.secret.object)),
            ),
            ..Operation::new(target, [rollout])
        })
    }
}
