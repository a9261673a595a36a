//! The plan of `ccmctl eject`.

use super::builders::gates;
use super::steps::helm;
use super::{Planner, without_steps};
use crate::audit::Audit;
use crate::model::{
    Ccm, Change, Gate, Kind, Node, ObjectRef, Operation, Plan, Purpose, Stage, Step, StepName, Workload, is_managed,
};
use crate::provider::CcmSpec;
use crate::provider::chart::{CcmChart, chart_workload};

const NOTES: [&str; 2] = [
    "The Helm release is the cluster's only CCM now, so do not uninstall it. Keep its values; the Secret that they name is yours.",
    "`ccmctl upgrade` asks you for each change of the CCM from now on, and proves it. `ccmctl rollback` needs --gitops.",
];

/// `own` is `None` once ccmctl's CCM is deleted, and only its other objects are left.
pub fn plan(
    ccm_spec: CcmSpec,
    own: Option<(&Ccm, &Workload)>,
    chart: (&CcmChart, Option<&str>),
    node: &Node,
    audit: &Audit,
) -> Plan {
    let (snapshot, spec) = (ccm_spec.snapshot, ccm_spec.spec);
    let planner = Planner::new(ccm_spec);
    let objects = snapshot.existing_objects.items().iter().filter(|object| is_managed(object));
    let mut objects: Vec<_> = objects.filter_map(|object| Some(ObjectRef::of(Kind::of(object)?, object))).collect();
    // The DaemonSet goes first: with that gone, a later run knows that the chart's CCM was proven.
    objects.sort_by_key(|object| object.kind != Kind::DaemonSet);
    let let_go = |object: ObjectRef| match object.kind {
        Kind::Secret => Change::Disown { object },
        _ => Change::DeleteObject { object },
    };
    let operation = (!objects.is_empty()).then(|| Operation {
        preconditions: vec![Gate::RolledOut { workload: chart_workload(), driver: None }],
        irreversible: vec!["ccmctl's own CCM is deleted".into()],
        ..Operation::new(
            "ccmctl's objects",
            [Stage::new(objects.into_iter().map(let_go), [gates::nodes_exist(&planner)])],
        )
    });
    let summary = "Delete ccmctl's DaemonSet, account and roles. The Secret stays, as the chart's CCM reads it";
    let commit = Step::of(StepName::Commit, summary, Vec::from_iter(operation))
        .map(|step| Step { notes: NOTES.map(String::from).into(), ..step });
    let steps = own.and_then(|own| helm::forward(&planner, own, chart, node)).into_iter().chain(commit).collect();
    Plan { steps, ..without_steps(Purpose::Eject, snapshot, spec, audit) }.with_id()
}
