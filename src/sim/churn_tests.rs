//! What changes while a run is under way, or between two runs, must not turn into a success.

use std::cell::Cell;
use std::rc::Rc;

use serde_json::json;

use super::fixture::{CONTROL_PLANE, KUBELET_FLAGS, KUBELET_UNIT, WORKERS};
use super::kubelets::pod_on;
use super::recovery_tests::{allowing, migrated};
use super::tests::world_with;
use super::{Command, Extras, Faults, MIGRATE, Mishap, Outcome, ROLLBACK, World};
use crate::audit::verify as checks;
use crate::audit::verify::{NODE_PROBE, SYNC};
use crate::flags::Flags;
use crate::installer::kubeadm;
use crate::model::{Component, Handover, Kind, ObjectRef, Owner, StepName};
use crate::workflow::{PlanContext, status, verify};

fn until(step: StepName) -> Command {
    Command::Migrate { until: Some(step) }
}

fn service(name: &str) -> ObjectRef {
    Kind::Service.within("default", name)
}

fn is_done(outcome: &Outcome) -> bool {
    if !matches!(outcome, Outcome::Done(_)) {
        println!("{outcome:?}");
    }
    matches!(outcome, Outcome::Done(_))
}

/// Just before the first write whose target ends like this.
fn before_write(world: &World, end: String, happen: impl Fn(&World) + 'static) {
    let is_due = Cell::new(true);
    world.interfere(move |world, target| {
        (target.ends_with(&end) && is_due.replace(false)).then(|| happen(world)).and(None)
    });
}

/// The machine and its kubelet go on running.
fn delete_node(world: &World, name: &str) {
    [Kind::Node.named(name), pod_on(name)].iter().for_each(|object| world.cluster.remove(object));
}

fn touch(world: &World, name: &str) {
    world.cluster.put(&service(name), &json!({"metadata": {"annotations": {"touched": world.now().to_string()}}}));
}

async fn sync_check(world: &Rc<World>) -> checks::Outcome {
    let verified = verify::verify(&world.session(), Some(&**world)).await.unwrap();
    verified.checks.iter().find(|check| check.check == SYNC).unwrap().outcome
}

#[tokio::test(start_paused = true)]
async fn a_live_node_that_is_deleted_in_prove_nodes_fails_the_run() {
    let world = World::new().await;
    before_write(&world, format!("node/{}", WORKERS[0]), |world| delete_node(world, WORKERS[1]));
    let outcome = world.run(MIGRATE).await;
    assert!(Flags::of(&world.process(WORKERS[1], "kubelet").unwrap().args).is_in_tree());
    assert!(!is_done(&outcome), "migrated, and a machine that answers has lost its Node");
}

#[tokio::test(start_paused = true)]
async fn a_live_node_that_is_deleted_fails_a_run_that_logs_in_through_pods() {
    let world = world_with(Faults { logins_need_the_node: true, ..Faults::default() }).await;
    before_write(&world, KUBELET_FLAGS.into(), |world| delete_node(world, WORKERS[1]));
    assert!(!is_done(&world.run(MIGRATE).await), "migrated, and a machine that runs has lost its Node");
}

#[tokio::test(start_paused = true)]
async fn a_live_node_that_failed_one_run_by_its_deletion_fails_the_next() {
    let world = World::new().await;
    before_write(&world, KUBELET_FLAGS.into(), |world| delete_node(world, WORKERS[1]));
    assert!(world.run(MIGRATE).await.stop().failed[0].seen.contains(WORKERS[1]));
    assert!(!is_done(&world.run(MIGRATE).await), "migrated, and a machine that answers has lost its Node");
}

#[tokio::test(start_paused = true)]
async fn a_balancer_that_is_created_before_the_handover_of_the_same_run_is_proven() {
    let world = world_with(Faults { ccm_cannot_sync: Some("later"), ..Faults::default() }).await;
    before_write(&world, world.workload().to_string(), |world| world.add_balancer("later"));
    let outcome = world.run(MIGRATE).await;
    assert!(!is_done(&outcome) || world.balancers_sync(), "migrated, and a balancer that was healthy fails");
}

#[tokio::test(start_paused = true)]
async fn a_recorded_balancer_that_fails_after_the_handover_fails_the_finish() {
    let world = World::new().await;
    world.finishes(until(StepName::Handover)).await;
    world.faults.borrow_mut().ccm_cannot_sync = Some("web");
    touch(&world, "web");
    world.idle(10).await;
    let outcome = world.run(MIGRATE).await;
    assert_eq!(sync_check(&world).await, checks::Outcome::Failed);
    assert!(!is_done(&outcome), "migrated, and every balancer fails");
}

#[tokio::test(start_paused = true)]
async fn an_adoption_whose_ccm_builds_no_balancer_is_not_done() {
    let world = World::on("digitalocean").await;
    world.faults.borrow_mut().ccm_cannot_sync = Some("web");
    let outcome = world.run(MIGRATE).await;
    assert!(!is_done(&outcome) || world.balancers_sync(), "migrated, and every balancer fails");
}

#[tokio::test(start_paused = true)]
async fn a_rollback_leaves_no_kubelet_external_by_a_flag_in_another_file() {
    let world = migrated().await;
    world.change_file(WORKERS[0], KUBELET_UNIT, "$ARGS", "$ARGS --cloud-provider=external");
    world.hosts.host(WORKERS[0]).restarts_requested.insert(Component::Kubelet);
    world.idle(10).await;
    let outcome = world.run(ROLLBACK).await;
    let args = world.process(WORKERS[0], "kubelet").unwrap().args;
    assert!(!is_done(&outcome) || Flags::of(&args).is_in_tree(), "rolled back, with no CCM for {args:?}");
}

#[tokio::test(start_paused = true)]
async fn a_pod_that_is_rejected_after_the_run_was_killed_fails_the_next_run() {
    let faults = Faults { kubelet_rejects_pod: Some(WORKERS[0]), pod_events_are_dropped: true, ..Faults::default() };
    let world = world_with(faults).await;
    world.finishes(until(StepName::Handover)).await;
    world.once_at(format!("{}:restart", WORKERS[0]), Mishap::KilledAfter);
    assert!(matches!(world.run(MIGRATE).await, Outcome::Killed));
    world.idle(30).await;
    assert_eq!(world.object(&pod_on(WORKERS[0]))["status"]["phase"], "Failed");
    let outcome = world.run(MIGRATE).await;
    let is_announced = format!("{outcome:?} {:?}", world.events.borrow()).contains("web-3");
    assert!(!is_done(&outcome) || is_announced, "migrated, and no run has named the pod that was lost");
}

#[tokio::test(start_paused = true)]
async fn a_node_probe_whose_node_leaves_has_proven_nothing() {
    let world = migrated().await;
    world.faults.borrow_mut().wrong_region = true;
    before_write(&world, format!("node/{}", WORKERS[0]), |world| world.terminate(WORKERS[0]));
    let session = world.session();
    let (events, is_interrupted) = (|_| {}, || false);
    let operator = world.operator(&events, &is_interrupted);
    let mut verified = verify::verify(&session, None).await.unwrap();
    verified.probe(&PlanContext::new(&session, &operator, false), false).await.unwrap();
    let probe = verified.checks.iter().find(|check| check.check == NODE_PROBE).unwrap();
    assert_ne!(probe.outcome, checks::Outcome::Passed, "{:?}", verified.checks);
}

#[tokio::test(start_paused = true)]
async fn verify_counts_a_balancer_that_cannot_be_deleted_after_a_change_of_type() {
    let world = migrated().await;
    world.add_balancer("later");
    world.idle(10).await;
    let finalizers = [crate::model::BALANCER_FINALIZER];
    world
        .cluster
        .put(&service("later"), &json!({"metadata": {"finalizers": finalizers}, "spec": {"type": "ClusterIP"}}));
    world.record_event(&world.object(&service("later")), "SyncLoadBalancerFailed", true, "failed to delete");
    assert_eq!(sync_check(&world).await, checks::Outcome::Failed);
}

#[tokio::test(start_paused = true)]
async fn leader_migration_takes_no_event_of_the_controller_manager_for_the_ccms() {
    let world = World::new().await;
    world.choices.borrow_mut().lasting.handover = Some(Handover::LeaderMigration);
    world.add_balancer("first");
    world.finishes(until(StepName::ProveNodes)).await;
    // The in-tree leader syncs both before each edit, and the CCM is slow to come to the second.
    world.faults.borrow_mut().ccm_cannot_sync = Some("web");
    world.interfere(|world, target| {
        if target.ends_with(&kubeadm::usual_path(Component::ControllerManager)) {
            let is_in_tree = |owner: String| owner.contains("kube-controller-manager");
            if world.owner(crate::model::Controller::Service).is_some_and(is_in_tree) {
                world.record_event(&world.object(&service("web")), "EnsuredLoadBalancer", false, "");
            }
            world.faults.borrow_mut().seconds_for_each_balancer = 100;
        }
        None
    });
    let outcome = world.run(until(StepName::Handover)).await;
    world.idle(120).await;
    assert!(!is_done(&outcome) || world.balancers_sync(), "handed over, and the CCM has never synced a balancer");
}

#[tokio::test(start_paused = true)]
async fn status_claims_no_owner_that_it_shows_as_unknown() {
    let world = migrated().await;
    world.finishes(Command::Cleanup).await;
    // As where systemd runs kube-controller-manager, and no host access is asked for.
    for node in CONTROL_PLANE {
        let other =
            json!({"metadata": {"labels": null}, "spec": {"containers": [{"name": "other", "image": "other"}]}});
        world.cluster.put(&Kind::Pod.in_system(&format!("kube-controller-manager-{node}")), &other);
    }
    let session = crate::workflow::Session { ssh_address: None, ..world.session() };
    let status = status::status(&session, &*world).await.unwrap();
    assert!(status.controllers.iter().all(|found| found.owner == Owner::Unknown), "{}", json!(status));
    assert!(!status.condition.starts_with("Migrated"), "{}", json!(status));
}

#[tokio::test(start_paused = true)]
async fn no_limit_makes_a_migration_succeed_while_the_ccm_is_down() {
    let world = migrated().await;
    world.faults.borrow_mut().image_cannot_be_pulled = true;
    for node in CONTROL_PLANE {
        world.cluster.remove(&Kind::Pod.in_system(&format!("{}-{node}", super::behaviour::CCM)));
    }
    world.idle(20).await;
    for command in [until(StepName::Handover), until(StepName::Finish), MIGRATE, Command::Cleanup] {
        assert!(!is_done(&world.run(command).await), "{command:?}");
    }
    world.run_judged(ROLLBACK, Extras::default()).await.plan();
}

#[tokio::test(start_paused = true)]
async fn a_machine_that_dies_while_nothing_runs_the_controllers_blocks_neither_way_out() {
    for command in [MIGRATE, ROLLBACK] {
        let world = World::new().await;
        world.finishes(until(StepName::ProveNodes)).await;
        world.once_at(world.workload().to_string(), Mishap::KilledBefore);
        assert!(matches!(world.run(MIGRATE).await, Outcome::Killed));
        world.terminate(WORKERS[0]);
        world.idle(120).await;
        world.run_judged(command, allowing(&["node-not-ready:ip-3.ec2.internal"])).await.plan();
    }
}

#[tokio::test(start_paused = true)]
async fn a_rollback_that_is_turned_round_gives_the_controllers_an_owner() {
    let world = migrated().await;
    world.faults.borrow_mut().fails_in_tree = Some(("kube-controller-manager", CONTROL_PLANE[0]));
    world.run(ROLLBACK).await.stop();
    world.idle(30).await;
    world.run_judged(MIGRATE, Extras::default()).await.plan();
}

#[tokio::test(start_paused = true)]
async fn a_rollback_leaves_no_controller_that_was_turned_off_since_without_an_owner() {
    for name in ["cloud-node-lifecycle", "service"] {
        let world = migrated().await;
        let flags = format!("=external\n    - --controllers=*,-{name}");
        for node in CONTROL_PLANE {
            world.change_file(node, &kubeadm::usual_path(Component::ControllerManager), "=external", &flags);
        }
        world.idle(20).await;
        let is_done = is_done(&world.run(ROLLBACK).await);
        world.idle(20).await;
        for controller in [crate::model::Controller::Service, crate::model::Controller::CloudNodeLifecycle] {
            assert!(world.owner(controller).is_some(), "nothing runs {controller:?}; done: {is_done}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn services_that_the_gate_does_not_wait_for_are_no_progress() {
    let world = world_with(Faults { ccm_cannot_sync: Some("web"), ..Faults::default() }).await;
    world.finishes(until(StepName::ProveNodes)).await;
    (1..30).for_each(|number| world.later(number * 120, move |world| world.add_balancer(&format!("a{number}"))));
    let began = world.now();
    world.run(MIGRATE).await.stop();
    assert!(world.now() < began + 900, "the failed handover was undone after {} s", world.now() - began);
}

#[tokio::test(start_paused = true)]
async fn a_rollback_leaves_no_kubelet_external_that_joined_while_it_ran() {
    const NEW: &str = "ip-5.ec2.internal";
    let world = migrated().await;
    before_write(&world, KUBELET_FLAGS.into(), |world| {
        world.add_node(NEW, 5);
        world.change_file(NEW, KUBELET_FLAGS, "=aws", &format!("=external --hostname-override={NEW}"));
    });
    let outcome = world.run(ROLLBACK).await;
    let args = world.process(NEW, "kubelet").unwrap().args;
    assert!(!is_done(&outcome) || Flags::of(&args).is_in_tree(), "rolled back, with no CCM for {args:?}");
}
