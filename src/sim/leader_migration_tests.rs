//! `--handover leader-migration`. The world itself holds every second to one owner for each controller.

use std::rc::Rc;

use super::fault_injection_tests::{assert_same, play_sample};
use super::{Command, MIGRATE, ROLLBACK, World};
use crate::flags::leader_migration;
use crate::model::{Handover, StepName};

const BEFORE: Command = Command::Migrate { until: Some(StepName::ProveNodes) };
const THROUGH: Command = Command::Migrate { until: Some(StepName::Handover) };

async fn world_on(cloud: &'static str) -> Rc<World> {
    let world = World::on(cloud).await;
    world.choices.borrow_mut().lasting.handover = Some(Handover::LeaderMigration);
    world
}

#[tokio::test(start_paused = true)]
async fn it_ends_as_the_direct_way_does_and_rolls_back() {
    let (world, direct) = (world_on("aws").await, World::new().await);
    let start = world.state();
    let plan = format!("{:?}", world.finishes(MIGRATE).await);
    assert!(plan.contains("node-route-controller") && world.cluster.peek(&leader_migration::lease()).is_some());
    direct.finishes(MIGRATE).await;
    let mut end = world.state();
    leader_migration::access().iter().for_each(|object| _ = end.remove(&object.to_string()).unwrap());
    assert_same(&end, &direct.state(), "after the migration");
    world.finishes(ROLLBACK).await;
    assert_same(&world.state(), &start, "after the rollback");
}

#[tokio::test(start_paused = true)]
async fn it_is_refused_where_the_ccm_ignores_it() {
    assert!(world_on("azure").await.run(MIGRATE).await.blockers().contains(&"leader-migration".into()));
}

#[tokio::test(start_paused = true)]
async fn a_balancer_that_moves_takes_everything_back() {
    let world = world_on("aws").await;
    let before = world.texts();
    world.faults.borrow_mut().ccm_replaces_balancers = true;
    let stop = world.run(MIGRATE).await.stop();
    assert_eq!((stop.failed[0].unit.step, &stop.undo_failed[..]), (StepName::Handover, &[][..]));
    assert_eq!((world.texts(), world.ccm_controllers().unwrap()), (before, "cloud-node".into()));
}

async fn world_before(command: Command) -> Rc<World> {
    let world = world_on("aws").await;
    world.finishes(if command == THROUGH { BEFORE } else { THROUGH }).await;
    world.writes.take();
    world
}

async fn play_fault_schedules(command: Command) {
    let ends = [world_before(ROLLBACK).await.state(), world_on("aws").await.state()];
    let direct = World::new().await;
    direct.finishes(THROUGH).await;
    let mut direct_end = direct.state();
    direct_end
        .extend(leader_migration::access().map(|object| (object.to_string(), ends[0][&object.to_string()].clone())));

    let check = |world: &World, recovery: usize| {
        // A rollback that stopped before any manager was in-tree again leaves no one to take turns with.
        if !(command == ROLLBACK && recovery == 0 && world.state() == direct_end) {
            assert_same(&world.state(), &ends[recovery], "after the recovery");
        }
    };
    play_sample(command, 3, async || world_before(command).await, [THROUGH, ROLLBACK], check).await;
}

#[tokio::test(start_paused = true)]
async fn fault_schedules_of_leader_migration_end_on_one_side() {
    play_fault_schedules(THROUGH).await;
}

#[tokio::test(start_paused = true)]
async fn fault_schedules_of_its_rollback_end_on_one_side() {
    play_fault_schedules(ROLLBACK).await;
}
