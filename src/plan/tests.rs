use super::*;
use crate::audit::audit;
use crate::model::Component::ControllerManager;
use crate::model::recorded::{self, W1, W2};
use crate::model::{Change, Fact, Format, Gate, Step, StepName};

fn plan_of(waivers: &[&str], edit: impl Fn(&mut Snapshot)) -> Plan {
    let mut snapshot = recorded::snapshot();
    edit(&mut snapshot);
    let spec = MigrationSpec { waivers: waivers.iter().map(|text| text.parse().unwrap()).collect(), ..snapshot.spec() };
    let audit = audit(&snapshot, &spec).unwrap();
    assert_eq!(audit.at_least(Severity::Blocker).next(), None);
    plan(&snapshot, &spec, &audit, Extent::default()).unwrap()
}

fn step(plan: &Plan, name: StepName) -> &Step {
    plan.steps.iter().find(|step| step.name == name).unwrap()
}

fn changes(plan: &Plan, name: StepName) -> Vec<String> {
    step(plan, name)
        .operations
        .iter()
        .flat_map(|operation| operation.changes())
        .filter(|change| !matches!(change, Change::Annotate { .. }))
        .map(Change::to_string)
        .collect()
}

#[test]
fn a_plan_survives_being_saved() {
    let plan = plan_of(&[], |_| {});
    let mut saved = serde_json::to_value(plan.labelled()).unwrap();
    saved.sort_all_objects();
    assert_eq!(Plan::open_saved(saved.clone(), "plan", crate::model::Purpose::Migrate).unwrap(), plan);
    saved["steps"][0]["units"][0]["target"] = "another".into();
    assert!(
        Plan::open_saved(saved, "plan", crate::model::Purpose::Migrate)
            .unwrap_err()
            .message
            .contains("changed after it was saved")
    );
}

#[test]
fn every_unit_that_changes_something_has_an_undo() {
    let plan = plan_of(&[], |_| {});
    let changing: Vec<_> = plan.operations().filter(|operation| operation.changes().next().is_some()).collect();
    assert_eq!((changing.len(), changing.iter().all(|operation| !operation.undo.is_empty())), (21, true));
}

#[test]
fn without_a_login_the_plan_has_the_same_units_and_no_exact_diff() {
    let (exact, unseen) = (plan_of(&[], |_| {}), plan_of(&[], |s| s.hosts.clear()));
    let changing = |operation: &&crate::model::Operation| operation.changes().next().is_some();
    assert!(
        exact
            .operations()
            .filter(changing)
            .map(|operation| &operation.target)
            .eq(unseen.operations().filter(changing).map(|operation| &operation.target))
    );
    assert!(
        !unseen
            .operations()
            .flat_map(|operation| operation.changes())
            .any(|change| matches!(change, Change::EditFile { .. }))
    );
    assert_eq!(
        changes(&unseen, StepName::Kubelets)[0],
        "edit the flags of kubelet, likely in /var/lib/kubelet/kubeadm-flags.env (not seen)"
    );
}

#[test]
fn routes_move_only_if_the_controller_manager_had_them() {
    let handover = |flags: &'static str| {
        let changes = changes(&plan_of(&[], |s| s.add_flags(ControllerManager, flags)), StepName::Handover);
        changes.into_iter().find(|change| change.contains("--controllers=")).unwrap()
    };
    assert!(handover("").ends_with("--controllers=cloud-node,service,cloud-node-lifecycle"));
    assert!(
        handover("--configure-cloud-routes").ends_with("--controllers=cloud-node,service,route,cloud-node-lifecycle")
    );
    assert!(
        handover("--configure-cloud-routes --controllers=-route")
            .ends_with("--controllers=cloud-node,service,cloud-node-lifecycle")
    );
}

#[test]
fn someone_elses_ccm_is_finished_and_keeps_its_other_controllers() {
    let plan = plan_of(&[], |s| {
        s.add_flags(ControllerManager, "--configure-cloud-routes");
        s.add_ccm("--controllers=*,tagging,-service,-route,-cloud-node-lifecycle --cluster-cidr=198.19.0.0/17");
    });
    assert_eq!(plan.steps[0].name, StepName::ProveNodes);
    let edits = "set --controllers=*,tagging,service,route,cloud-node-lifecycle";
    assert_eq!(changes(&plan, StepName::Handover), [format!("in deployment/kube-system/theirs, {edits}")]);
}

#[test]
fn a_node_that_is_free_to_go_is_left_alone() {
    let plan = plan_of(&[&format!("node-not-ready:{W1}")], |s| {
        s.edit_node(W1).ready = false;
        s.hosts.insert(W1.into(), Fact::unknown("no route"));
    });
    assert!(plan.operations().all(|operation| !operation.target.contains(W1)));
    let mut gates = step(&plan, StepName::Handover).operations[0].preconditions.iter();
    assert!(gates.any(|gate| matches!(gate, Gate::NodesProven { free_to_go, .. } if free_to_go == &[W1])));
}

#[test]
fn setting_a_provider_id_is_marked_as_final() {
    let plan = plan_of(&[], |s| s.edit_node(W2).provider_id = None);
    let marked =
        step(&plan, StepName::ProveNodes).operations.iter().filter(|operation| !operation.irreversible.is_empty());
    assert_eq!(marked.map(|operation| operation.target.clone()).collect::<Vec<_>>(), [format!("node/{W2}")]);
}

#[test]
fn an_unrestarted_hand_edit_still_gets_the_name_pinned() {
    let plan = plan_of(&["shadowed-flags"], |s| {
        let file = s.edit_host(W1).files.get_mut("/var/lib/kubelet/kubeadm-flags.env").unwrap().edit();
        *file = file.replace("--cloud-provider=aws", "--cloud-provider=external");
    });
    let Some(Change::EditFile { rewrite, .. }) = step(&plan, StepName::Kubelets).operations[0].changes().next() else {
        panic!()
    };
    assert!(rewrite.after.contains(&format!("--cloud-provider=external --hostname-override={W1} ")));
}

#[test]
fn a_controller_that_the_operator_turned_off_stays_off() {
    let turn_off =
        |pod: &mut crate::model::ControlPlanePod| pod.args.push("--controllers=-service,-cloud-node-lifecycle".into());
    let plan = plan_of(&[], |s| {
        s.hosts.clear();
        s.edit_pods(ControllerManager).for_each(turn_off);
    });
    assert!(
        !plan
            .operations()
            .flat_map(|operation| operation.changes())
            .any(|change| matches!(change, Change::EditArgs { .. }))
    );
    assert_eq!(plan.findings[0].rule, "mixed-state");
}

#[test]
fn a_run_that_ends_at_the_operators_task_leaves_every_controller_manager_probed() {
    let asks_health = |gitops| {
        let plan = plan_of(&[], |snapshot| snapshot.recorded.choices.lasting.gitops = gitops);
        let mut gates = step(&plan, StepName::ControllerManager).gates();
        gates.any(|gate| matches!(gate, Gate::StaticPodRunning { health: Some(_), .. }))
    };
    assert_eq!([false, true].map(asks_health), [true, false]);
}
