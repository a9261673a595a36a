//! The chart's CCM starts beside ccmctl's, under the same Lease, and is proven before ccmctl's is deleted.

use serde_json::json;

use super::{prove_nodes, update_ccm};
use crate::flags::{CCM_LOCK, Flags};
use crate::model::{Ccm, Gate, Node, ObjectRef, Operation, SYSTEM_NAMESPACE, Stage, Step, StepName, Task, Workload};
use crate::plan::builders::template::{restore, roll_out, unmark};
use crate::plan::planner::Planner;
use crate::provider::chart::{CcmChart, RELEASE, chart_workload};

const VALUES_FILE: &str = "ccm-values.yaml";

/// No flag of it makes Helm adopt an object, or delete one after a failure.
fn install(chart: &CcmChart, reference: Option<&str>) -> Task {
    let upstream = || format!("{} --repo {} --version {}", chart.name, chart.repository, chart.version);
    let source = reference.map_or_else(upstream, |reference| shlex::try_quote(reference).unwrap_or_default().into());
    Task {
        what: "Install the chart beside ccmctl's CCM. The two share a Lease, so only one runs the controllers".into(),
        commands: vec![
            format!("ccmctl generate helm-values --save {VALUES_FILE}"),
            format!("helm install {RELEASE} {source} --namespace {SYSTEM_NAMESPACE} --values {VALUES_FILE}"),
        ],
        cautions: vec![
            "Keep nameOverride as the values have it, and never pass --take-ownership: uninstalling such a release \
             deletes the running CCM."
                .into(),
        ],
        done_when: vec![Gate::ObjectsExist { objects: vec![chart_workload()] }],
        ..Task::default()
    }
}

pub fn forward(
    planner: &Planner,
    (ccm, own): (&Ccm, &Workload),
    chart: (&CcmChart, Option<&str>),
    node: &Node,
) -> Option<Step> {
    let (ours, theirs) = (&own.object, chart_workload());
    let rolled_out = |workload: &ObjectRef| Gate::RolledOut { workload: workload.clone(), driver: None };
    let back = vec![Stage::new([restore(ours)], [rolled_out(ours)]), Stage::new([unmark(ours)], [])];
    // A run that was cut off has stopped it, and the chart's CCM may have failed since.
    let mut operations =
        Vec::from_iter(own.has_pending_update.then(|| Operation::new(format!("{ours} (restart)"), back.clone())));
    let access = Gate::AccessAllowed {
        user: format!("system:serviceaccount:{SYSTEM_NAMESPACE}:{RELEASE}"),
        permissions: planner.ccm_spec.permissions(),
    };
    let gates = [Gate::CcmMatches { workload: theirs.clone(), model: ours.clone() }, access, rolled_out(&theirs)];
    operations
        .push(Operation { task: Some(install(chart.0, chart.1)), ..Operation::new(&theirs, [Stage::new([], gates)]) });

    let mut stopped = own.template.clone();
    json_patch::merge(&mut stopped, &json!({"spec": {"nodeSelector": {"ccmctl/ejected": "true"}}}));
    let gates = [
        Gate::PodsGone { workload: ours.clone() },
        Gate::LeaseRenewing { lease: Flags::of(&ccm.args).lease(CCM_LOCK) },
    ];
    let stop = Stage::new([roll_out(ours, &own.template, stopped, update_ccm::balancers(planner))], gates);
    operations.push(Operation { undo: back, ..Operation::new(ours, [stop]) });
    operations.extend([prove_nodes::operation(planner, node, false), update_ccm::resync(planner)]);
    Step::of(
        StepName::Helm,
        "You install the chart. ccmctl then stops its own CCM, and proves the chart's with a Node and every load \
         balancer",
        operations,
    )
}
