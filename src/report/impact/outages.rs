//! What restarts, and what is out of service meanwhile.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{has_change, has_rollout, is_rollout};
use crate::execute::{Limits, estimate, estimate_operation};
use crate::model::{
    ApiEndpoint, Change, Component, Gate, MANUAL_KUBELETS, Operation, POD_TEMPLATE_SUFFIX, Plan, Purpose,
    ServiceController, StepName,
};
use crate::report::page::{counted, duration, some_of};

/// The component that an operation restarts, and its Node. A static pod restarts as its manifest changes.
fn restarted(operation: &Operation) -> Option<(Component, &str)> {
    let restarts = has_change(operation, |change| {
        matches!(
            change,
            Change::RestartKubelet { .. }
                | Change::RestartService { .. }
                | Change::EditFile { .. }
                | Change::EditUnseenFile { .. }
                | Change::RestoreFile { .. }
        )
    });
    operation.target.component.zip(operation.target.node.as_deref()).filter(|_| restarts)
}

fn restarts_of(operation: &Operation, component: Component) -> Option<&str> {
    restarted(operation).filter(|(found, _)| *found == component).map(|(_, node)| node)
}

/// The Nodes whose kubelets the operator is asked to restart.
fn manual_restarts(operation: &Operation) -> usize {
    let is_manual = operation.target == MANUAL_KUBELETS || operation.target.component == Some(Component::Kubelet);
    operation.task.as_ref().filter(|_| is_manual).map_or(0, |task| task.edits.len())
}

/// Those whose pods are replaced, unless the plan itself has started them.
fn rolled_workloads(plan: &Plan) -> Vec<String> {
    let (mut created, mut rolled) = (BTreeSet::new(), BTreeSet::new());
    for operation in plan.operations() {
        for change in operation.changes() {
            match change {
                Change::PutObject { manifest, before: None } => _ = created.insert(&manifest.object),
                Change::RestartPods { workload }
                | Change::EditArgs { workload, .. }
                | Change::RollOut { workload, .. }
                | Change::RestoreTemplate { workload } => _ = rolled.insert(workload),
                _ => {}
            }
        }
        let declared = operation.task.iter().flat_map(|task| &task.done_when);
        rolled.extend(declared.filter_map(|gate| match gate {
            Gate::CcmDeclared { workload, .. } => Some(workload),
            _ => None,
        }));
    }
    let asked = plan.operations().flat_map(|operation| &operation.task).flat_map(|task| &task.edits);
    let asked = asked.filter_map(|edit| edit.name.strip_suffix(POD_TEMPLATE_SUFFIX)).map(String::from);
    Vec::from_iter(rolled.difference(&created).map(ToString::to_string).chain(asked).collect::<BTreeSet<_>>())
}

pub fn restarts(plan: &Plan) -> Vec<String> {
    let mut times = BTreeMap::<_, BTreeMap<_, usize>>::new();
    for (component, node) in plan.operations().filter_map(restarted) {
        *times.entry(component).or_default().entry(node).or_default() += 1;
    }
    let part = |(component, nodes): (&Component, &BTreeMap<_, usize>)| {
        let most = nodes.values().max().copied().unwrap_or_default();
        let often = match (most, nodes.values().all(|count| *count == most)) {
            (0 | 1, _) => String::new(),
            (_, true) if nodes.len() == 1 => format!(" ({most} times)"),
            (_, true) => format!(" ({most} times each)"),
            (_, false) => format!(" (up to {most} times each)"),
        };
        counted(nodes.len(), component.program()) + &often
    };
    let components = times.iter().map(part).collect::<Vec<_>>().join(", ");
    let containers = if times.contains_key(&Component::Kubelet) {
        ". A kubelet's restart stops no container, but pods with a readiness probe leave their Services until the next probe"
    } else {
        ""
    };
    let (manual, workloads) = (plan.operations().map(manual_restarts).sum(), rolled_workloads(plan));
    let lines = [
        (!times.is_empty()).then(|| components + containers),
        (!workloads.is_empty()).then(|| format!("the pods of {}", some_of(&workloads))),
        (manual > 0).then(|| format!("{} by you, of kubelets that ccmctl does not edit", counted(manual, "restart"))),
        has_rollout(plan).then(|| "by you or the installer: the control plane and the kubelets".into()),
    ];
    lines.into_iter().flatten().collect()
}

pub fn api(plan: &Plan) -> Vec<String> {
    let servers =
        plan.operations_with_steps().filter_map(|(step, one)| Some((step, restarts_of(one, Component::ApiServer)?)));
    let (servers, topology) = (Vec::from_iter(servers), &plan.topology);
    let time = duration(Gate::ApiAnswers.typical());
    let at_endpoint = servers.iter().find(|(_, node)| topology.api_endpoint == ApiEndpoint::Node(node.to_string()));
    let own = servers.first().map(|(step, _)| match at_endpoint {
        _ if topology.api_servers <= 1 => format!("about {time}, in step {step}, while its only server restarts"),
        Some((step, node)) => {
            format!("about {time}, in step {step}, while the server on {node} restarts: every client is sent there")
        }
        None if topology.api_endpoint == ApiEndpoint::Missing => {
            format!("about {time} for the clients of each server, in step {step}: they have no common endpoint")
        }
        None => format!(
            "none, if clients reach the {} servers through a balancer: they restart one at a time",
            topology.api_servers
        ),
    });
    own.into_iter()
        .chain(has_rollout(plan).then(|| "up to the installer; with one API server, while that restarts".into()))
        .collect()
}

/// The operations during which nothing runs the service controller, each with its step.
fn gap(plan: &Plan) -> Vec<(StepName, &Operation)> {
    let within =
        |steps: &[StepName]| Vec::from_iter(plan.operations_with_steps().filter(|(step, _)| steps.contains(step)));
    let is_manager = |operation: &Operation| restarts_of(operation, Component::ControllerManager).is_some();
    let (mut both, handover) =
        (within(&[StepName::ControllerManager, StepName::Handover]), within(&[StepName::Handover]));
    let is_switch = |operation: &Operation| is_manager(operation) || operation.task.is_some();
    match plan.purpose {
        _ if plan.topology.leaves_service_off => Vec::new(),
        // At most kubeadm's ConfigMap is left to change.
        _ if handover.is_empty() && !both.iter().any(|(_, operation)| is_switch(operation)) => Vec::new(),
        // Only leader migration restarts a kube-controller-manager in `handover`.
        Purpose::Migrate if handover.iter().any(|(_, operation)| is_manager(operation)) => Vec::new(),
        Purpose::Migrate => {
            // The leader goes last, and has its controllers until then.
            both.drain(..both.iter().rposition(|(_, operation)| is_manager(operation)).unwrap_or_default());
            both
        }
        Purpose::Rollback if !handover.is_empty() => {
            let from_handover = plan.operations_with_steps().skip_while(|(step, _)| *step != StepName::Handover);
            let mut operations = Vec::from_iter(from_handover);
            let last = operations.iter().rposition(|(step, _)| step.is_in_handover());
            operations.truncate(last.map_or(0, |last| last + 1));
            operations
        }
        Purpose::Rollback => both,
        _ => Vec::new(),
    }
}

fn unmanaged(plan: &Plan, limits: &Limits) -> Option<String> {
    let gap = gap(plan);
    let is_rolled = |operation: &Operation| has_change(operation, |change| matches!(change, Change::RollOut { .. }));
    let update = plan.steps.iter().find(|step| step.name == StepName::UpdateCcm);
    if plan.topology.service_controller == ServiceController::Stopped {
        let mut steps = plan.steps.iter().map(|step| step.name);
        let restores = steps.find(|step| matches!(step, StepName::UpdateCcm | StepName::Helm | StepName::Commit));
        return Some(match gap.last().map(|(step, _)| *step).or(restores) {
            Some(step) => format!("already, and until the end of step {step}"),
            None => "already, and this plan does not end that".into(),
        });
    } else if plan.topology.leaves_service_off && plan.purpose == Purpose::Migrate {
        return Some("once migrated, unless you run a controller for them: the CCM does not get `service`".into());
    } else if let Some(((first, _), (last, _))) = gap.first().zip(gap.last()) {
        let steps = if first == last { format!("in step {first}") } else { format!("from step {first} to {last}") };
        let time: Duration = gap.iter().map(|(_, operation)| estimate_operation(operation)).sum();
        return Some(match gap.iter().any(|(_, operation)| operation.task.is_some()) {
            true => format!("for as long as your part takes, {steps}"),
            false => format!("for up to about {}, {steps}", duration(time)),
        });
    } else if let Some(step) = update.filter(|step| step.operations.iter().any(is_rolled)) {
        return Some(format!("for up to about {}, in step {}", duration(estimate(step, limits)), step.name));
    }
    let touches_owner = |(step, operation): (StepName, &Operation)| {
        let has_ccm_change =
            matches!(step, StepName::UpdateCcm | StepName::Commit | StepName::Helm | StepName::Lifecycle);
        restarts_of(operation, Component::ControllerManager).is_some()
            || is_rollout(step, operation)
            || (has_ccm_change && (operation.task.is_some() || operation.changes().next().is_some()))
    };
    let is_delegated =
        plan.operations_with_steps().any(|(step, operation)| step == StepName::UpdateCcm && operation.task.is_some());
    plan.operations_with_steps().any(touches_owner).then(|| match is_delegated {
        true => "while the CCM restarts, and with a new config until you give its controllers back".into(),
        false => "for some seconds each time that their controller restarts".into(),
    })
}

pub fn balancers(plan: &Plan, limits: &Limits) -> Vec<String> {
    let count = match plan.topology.load_balancers {
        Some(0) => return vec!["the cluster has none".into()],
        Some(count) if count == plan.topology.classed_balancers => None,
        Some(count) => Some(count.saturating_sub(plan.topology.classed_balancers).to_string()),
        None => Some("not read. Any that exist are".into()),
    };
    let unmanaged = count.as_ref().zip(unmanaged(plan, limits));
    let unmanaged = unmanaged.map(|(count, time)| format!("{count} unmanaged {time}; they keep carrying traffic"));
    let in_doubt = match &plan.topology.service_controller {
        ServiceController::DependsOnLeader(nodes) if count.is_some() => {
            Some(format!("may be unmanaged now, if kube-controller-manager's leader is on: {}", some_of(nodes)))
        }
        _ => None,
    };
    let restarts_kubelets =
        plan.operations().any(|one| restarts_of(one, Component::Kubelet).is_some() || manual_restarts(one) > 0);
    let leaves = "each Node may leave them for about 10 s as its kubelet restarts";
    let backends = restarts_kubelets.then(|| match plan.topology.backends {
        Some(0 | 1) => "no backend for about 10 s as a kubelet restarts: they have no second worker".into(),
        _ if plan.topology.has_local_traffic => {
            format!("{leaves}. A Service with local traffic is down meanwhile, unless it has pods on other Nodes")
        }
        _ => leaves.into(),
    });
    let rolled =
        has_rollout(plan).then(|| "each Node leaves them while you or the installer restart or replace it".into());
    let lines: Vec<_> = unmanaged.into_iter().chain(in_doubt).chain(backends).chain(rolled).collect();
    if lines.is_empty() { vec!["stay managed throughout".into()] } else { lines }
}
