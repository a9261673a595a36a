//! The lines that a plan opens with, for each kind of plan.

use serde_json::json;

use super::behaviour::CCM;
use super::csi_driver_tests::without_driver;
use super::fixture::{CONTROL_PLANE, WORKERS};
use super::recovery_tests::allowing;
use super::upgrade::{ROTATED, to};
use super::volumes::database;
use super::*;
use crate::execute::Limits;
use crate::flags;
use crate::installer::kubeadm::usual_path;
use crate::model::{
    ApiEndpoint, Component, Exit, Fact, Handover, Losses, Operation, Placement, ServiceController, Topology,
};
use crate::provider::chart::chart_workload;
use crate::report::impact;

fn row(plan: &Plan, label: &str) -> String {
    let rows = impact::rows(plan, &Limits::default());
    rows.into_iter().filter(|row| row.label == label).flat_map(|row| row.lines).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn assert_says(plan: &Plan, expected: &[(&str, &str)]) {
    for (label, part) in expected {
        assert!(row(plan, label).contains(part), "{label} lacks `{part}`:\n{}", row(plan, label));
    }
}

#[tokio::test(start_paused = true)]
async fn what_is_said_to_restart_and_to_move_is_what_does() {
    let world = without_driver("aws").await;
    let hosts = || CONTROL_PLANE.into_iter().chain(WORKERS);
    let process_ids = |program| Vec::from_iter(hosts().filter_map(|host| Some(world.process(host, program)?.id)));
    let programs = ["kube-apiserver", "kube-controller-manager", "kubelet"];
    let (before, pod) = (programs.map(process_ids), world.object(&database())["metadata"]["uid"].clone());
    let plan = world.finishes(MIGRATE).await;
    for (program, before) in programs.into_iter().zip(before) {
        let restarted = process_ids(program).iter().zip(before).filter(|(now, before)| *now != before).count();
        assert_says(&plan, &[("Restarts", &format!("{restarted} {program}s"))]);
    }
    assert_ne!(world.object(&database())["metadata"]["uid"], pod);
    let expected = [
        ("Restarts", "4 kubelets (2 times each)"),
        ("Drains", "4 Nodes: "),
        ("Drains", "pod/default/db-0"),
        ("No undo", "the evictions"),
        ("Also", "scratch volume"),
        ("Balancers", "from step controller-manager to handover"),
    ];
    assert_says(&plan, &expected);
    assert!(crate::report::markdown::plan(&plan, &Limits::default()).contains("the evicted pods run again"));
    let back = world.dry_run(ROLLBACK).await;
    assert_says(&back, &[("Drains", "pod/default/db-0"), ("Balancers", "from step handover to controller-manager")]);
    assert_says(&back, &[("Objects", "deletes daemonset/"), ("Also", "finalizer from PersistentVolumes")]);
}

#[tokio::test(start_paused = true)]
async fn lost_data_is_the_first_thing_that_cannot_be_undone() {
    let world = World::with_volume().await;
    let running = json!({"phase": "Running"});
    let bare = json!({"spec": {"nodeName": WORKERS[0]}, "status": running});
    let owner = json!({"ownerReferences": [{"kind": "Job", "name": "cache", "controller": true}]});
    let cache =
        json!({"metadata": owner, "spec": {"nodeName": WORKERS[0], "volumes": [{"emptyDir": {}}]}, "status": running});
    world.cluster.put(&Kind::Pod.within("default", "bare"), &bare);
    world.cluster.put(&Kind::Pod.within("default", "cache"), &cache);
    world.choices.borrow_mut().losses = Losses { unmanaged_pods: true, empty_dir_data: true };
    let losses = row(&world.dry_run(MIGRATE).await, "No undo");
    let expected = "the deletion of pods that have no controller: pod/default/bare\nthe loss of emptyDir data: pod/default/cache\n";
    assert!(losses.starts_with(expected), "{losses}");
}

#[tokio::test(start_paused = true)]
async fn a_plan_that_stops_early_says_none() {
    let plan = World::new().await.dry_run(Command::Migrate { until: Some(StepName::ProveNodes) }).await;
    for label in ["Restarts", "Drains", "API down", "No undo"] {
        assert_eq!(row(&plan, label), "none", "{label}");
    }
    assert_says(
        &plan,
        &[
            ("Balancers", "stay managed"),
            ("Services", "no change"),
            ("Goal", "up to step prove-nodes"),
            ("Nodes", "closed to new pods for a moment, by a taint (4 Nodes)"),
        ],
    );
    let unseen = Plan { topology: Topology { backends: None, ..plan.topology.clone() }, ..plan };
    assert_says(&unseen, &[("Drains", "not known"), ("Restarts", "not known")]);
}

#[tokio::test(start_paused = true)]
async fn the_api_is_down_unless_a_balancer_has_another_server() {
    let plan = World::new().await.dry_run(MIGRATE).await;
    let with = |api_servers, api_endpoint| {
        let topology = Topology { api_servers, api_endpoint, ..plan.topology.clone() };
        row(&Plan { topology, ..plan.clone() }, "API down")
    };
    let down = [
        with(1, ApiEndpoint::Other),
        with(2, ApiEndpoint::Node(CONTROL_PLANE[1].into())),
        with(2, ApiEndpoint::Missing),
    ];
    assert!(down.iter().all(|line| line.starts_with("about 60 s")), "{down:?}");
    assert!(with(2, ApiEndpoint::Other).starts_with("none, if clients reach the 2 servers through a balancer"));
}

#[tokio::test(start_paused = true)]
async fn leader_migration_has_no_gap() {
    let world = World::new().await;
    world.choices.borrow_mut().lasting.handover = Some(Handover::LeaderMigration);
    let expected = [("Balancers", "for some seconds"), ("Restarts", "2 kube-controller-managers (2 times each)")];
    assert_says(&world.dry_run(MIGRATE).await, &expected);
}

#[tokio::test(start_paused = true)]
async fn what_an_installer_or_the_operator_does_is_never_none() {
    let world = World::new().await;
    world.choices.borrow_mut().lasting.installer = Some("kops".into());
    let expected = [
        ("Restarts", "the control plane and the kubelets"),
        ("Drains", "every pod on them moves"),
        ("API down", "up to the installer"),
        ("Balancers", "as long as your part takes"),
        ("Balancers", "each Node leaves them"),
        ("No undo", "the replacement of the Nodes"),
        ("Your part", "controller-manager: "),
        ("Window", "plus the time for your part"),
    ];
    assert_says(&world.dry_run(MIGRATE).await, &expected);

    let world = World::new().await;
    world.cluster.put(&Kind::Node.named(WORKERS[0]), &json!({"metadata": {"labels": {"pool": "odd"}}}));
    world.choices.borrow_mut().lasting.manual_nodes = "pool=odd".parse().ok();
    assert_says(&world.dry_run(MIGRATE).await, &[("Restarts", "3 kubelets"), ("Restarts", "1 restart by you")]);
}

#[tokio::test(start_paused = true)]
async fn an_update_names_its_workload_and_an_upgrade_the_end_of_rollback() {
    let world = World::migrated("aws").await;
    let expected =
        [("Restarts", "the pods of daemonset/"), ("Balancers", "in step update-ccm"), ("No undo", "written over")];
    assert_says(&world.dry_run(Command::Upgrade(Upgrade::Credential(ROTATED))).await, &expected);
    assert!(!row(&world.dry_run(to(26)).await, "No undo").contains("rollback"));
    world.run_release(26).await;
    world.finishes(to(26)).await;
    assert_says(&world.dry_run(to(27)).await, &[("No undo", "`ccmctl rollback` no longer works")]);
}

#[tokio::test(start_paused = true)]
async fn a_gap_that_is_open_already_and_a_node_that_is_cut_off_are_said() {
    let world = World::on("gce").await;
    assert_says(&world.dry_run(MIGRATE).await, &[("Nodes", "marked NetworkUnavailable")]);
    let world = World::new().await;
    world.roll_control_plane("--cloud-provider=aws", "--cloud-provider=external").await;
    assert_says(
        &world.dry_run(MIGRATE).await,
        &[("Balancers", "unmanaged already, and until the end of step handover")],
    );
}

#[tokio::test(start_paused = true)]
async fn a_ccm_with_no_ready_pod_manages_no_balancer() {
    let world = World::migrated("aws").await;
    world.faults.borrow_mut().image_cannot_be_pulled = true;
    CONTROL_PLANE.iter().for_each(|node| world.cluster.remove(&Kind::Pod.in_system(&format!("{CCM}-{node}"))));
    world.idle(60).await;
    assert!(world.owner(Controller::Service).is_none());
    let back = world.dry_run(ROLLBACK).await;
    assert_says(&back, &[("Balancers", "unmanaged already, and until the end of step controller-manager")]);
    let waived = Extras { dry_run: true, ..allowing(&["mixed-state"]) };
    let update = world.run_with(Command::Upgrade(Upgrade::Credential(ROTATED)), waived).await.plan();
    assert_says(&update, &[("Balancers", "unmanaged already, and until the end of step update-ccm")]);
    let waived = Extras { dry_run: true, ..allowing(&["mixed-state"]) };
    let eject = world.run_with(Command::Eject, waived).await.plan();
    assert_says(&eject, &[("Balancers", "unmanaged already, and until the end of step helm")]);
}

const IN_DOUBT: &str = "may be unmanaged now, if kube-controller-manager's leader is on: ";

#[tokio::test(start_paused = true)]
async fn a_switched_controller_manager_that_may_lead_is_named() {
    let world = World::new().await;
    assert!(!row(&world.dry_run(MIGRATE).await, "Balancers").contains(IN_DOUBT));
    let path = usual_path(Component::ControllerManager);
    world.rewrite(&CONTROL_PLANE[..1], &path, "--cloud-provider=aws", "--cloud-provider=external").await;
    world.leading_manager.take();
    world.idle(30).await;
    assert!(world.owner(Controller::Service).is_none());
    assert_says(&world.dry_run(MIGRATE).await, &[("Balancers", &format!("{IN_DOUBT}{}\n", CONTROL_PLANE[0]))]);
}

#[tokio::test(start_paused = true)]
async fn a_controller_manager_that_may_starve_the_ccm_is_named() {
    let world = World::new().await;
    world.choices.borrow_mut().lasting.handover = Some(Handover::LeaderMigration);
    world.finishes(Command::Migrate { until: Some(StepName::Handover) }).await;
    let mut snapshot = world.session().collect(None).await.unwrap().snapshot;
    assert_eq!(flags::service_controller(&snapshot), ServiceController::Running);
    let (Fact::Known { value: pods, .. }, Fact::Known { value: ccms, .. }) = (&mut snapshot.pods, &mut snapshot.ccms)
    else {
        panic!("the pods and the CCM were not read");
    };
    let manager = pods.control_plane.iter_mut().find(|pod| pod.component == Component::ControllerManager).unwrap();
    for args in [&mut manager.args, &mut ccms[0].args] {
        args.push("--enable-leader-migration=true".into());
    }
    let starving = vec![manager.node.clone()];
    assert_eq!(flags::service_controller(&snapshot), ServiceController::DependsOnLeader(starving));
}

#[tokio::test(start_paused = true)]
async fn only_what_is_ready_manages_balancers() {
    let mut snapshot = World::new().await.session().collect(None).await.unwrap().snapshot;
    assert_eq!(flags::service_controller(&snapshot), ServiceController::Running);
    snapshot.edit_pods(Component::ControllerManager).for_each(|pod| pod.ready = false);
    assert_eq!(flags::service_controller(&snapshot), ServiceController::Stopped);
    let ccm = snapshot.add_ccm("");
    (ccm.ready_pods, ccm.placement) = (0, Some(Placement { is_only_declared: true, ..Placement::default() }));
    assert_eq!(flags::service_controller(&snapshot), ServiceController::Stopped);
}

#[tokio::test(start_paused = true)]
async fn a_service_controller_that_stays_off_is_not_promised() {
    let (world, path) = (World::new().await, usual_path(Component::ControllerManager));
    world
        .rewrite(&CONTROL_PLANE, &path, "--cloud-provider=aws", "--cloud-provider=aws\n    - --controllers=-service,*")
        .await;
    world.idle(30).await;
    assert!(world.owner(Controller::Service).is_none());
    let expected = [("Balancers", "unmanaged already, and this plan does not end that")];
    assert_says(&world.dry_run(MIGRATE).await, &expected);
}

#[tokio::test(start_paused = true)]
async fn no_gap_is_said_for_a_config_map_or_for_the_balancers_of_another_controller() {
    let mut plan = World::new().await.dry_run(MIGRATE).await;
    let count = plan.topology.load_balancers.unwrap();
    let says_gap = |plan: &Plan| row(plan, "Balancers").contains("unmanaged for up to");
    assert!(says_gap(&plan));
    let topology = Topology { classed_balancers: count, ..plan.topology.clone() };
    assert!(!says_gap(&Plan { topology, ..plan.clone() }));
    plan.steps.retain(|step| step.name == StepName::ControllerManager);
    plan.steps[0].operations.retain(|operation| operation.target.node.is_none());
    assert!(!plan.steps[0].operations.is_empty() && !says_gap(&plan));
}

/// Kills `command` after each of its writes. The next plan says that balancers are unmanaged when, and only when, they are.
async fn assert_gap_is_said(start: impl AsyncFn() -> Rc<World>, command: Command, next: &[Command]) -> usize {
    let world = start().await;
    world.writes.take();
    world.finishes(command).await;
    let mut gaps = 0;
    for at in 1..=world.writes.take().len() {
        let world = start().await;
        world.run_into(command, Extras::default(), (at, Mishap::KilledAfter)).await;
        world.idle(30).await;
        let is_unmanaged = world.owner(Controller::Service).is_none();
        gaps += usize::from(is_unmanaged);
        for next in next {
            let said = match world.run_with(*next, Extras { dry_run: true, ..Extras::default() }).await {
                // A bare `upgrade` with no update to finish.
                Outcome::Failed(failure) if failure.exit == Exit::Usage && !is_unmanaged => continue,
                outcome => row(&outcome.plan(), "Balancers"),
            };
            assert_eq!(said.contains("unmanaged already"), is_unmanaged, "{next:?} after write {at}: {said}");
            assert!(!said.contains("does not end that"), "{next:?} after write {at}: {said}");
        }
    }
    gaps
}

#[tokio::test(start_paused = true)]
async fn a_gap_that_a_killed_migration_has_left_is_said() {
    let handover = Command::Migrate { until: Some(StepName::Handover) };
    assert_ne!(assert_gap_is_said(World::new, handover, &[MIGRATE, ROLLBACK]).await, 0);
}

#[tokio::test(start_paused = true)]
async fn a_gap_that_a_killed_update_has_left_is_said() {
    let (rotate, bare) = (Command::Upgrade(Upgrade::Credential(ROTATED)), Command::Upgrade(Upgrade::Resume));
    assert_ne!(assert_gap_is_said(async || World::migrated("aws").await, rotate, &[rotate, bare]).await, 0);
}

#[tokio::test(start_paused = true)]
async fn a_gap_that_a_killed_eject_has_left_is_said() {
    let world = World::migrated("aws").await;
    world.helm_install(&world.helm_values().await).await;
    world.run_into(Command::Eject, Extras::default(), (1, Mishap::KilledAfter)).await;
    world.cluster.remove(&chart_workload());
    world.idle(60).await;
    assert!(world.owner(Controller::Service).is_none());
    let waits = "unmanaged already, and until the end of step commit";
    assert_says(&world.dry_run(Command::Upgrade(Upgrade::Resume)).await, &[("Balancers", waits)]);
}

#[tokio::test(start_paused = true)]
async fn losses_on_single_services_push_no_other_off_the_list() {
    let mut plan = World::new().await.dry_run(MIGRATE).await;
    let pin = |number| Operation {
        irreversible: vec![format!("pin {number}")],
        ..Operation::new(format!("service/a/{number}"), [])
    };
    plan.steps[0].operations.extend((0..20).map(pin));
    assert_says(
        &plan,
        &[("No undo", "the deletion of a Node"), ("No undo", "pin 0 (service/a/0)"), ("No undo", "and 14 more")],
    );
}
