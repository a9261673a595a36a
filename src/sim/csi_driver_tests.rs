use serde_json::json;

use super::csi_driver::DRIVER_ERROR;
use super::fault_injection_tests::{assert_same, play_sample};
use super::fixture::{SECRET, WORKERS};
use super::storage_tests::names;
use super::volumes::database;
use super::*;
use crate::model::Pause;
use crate::provider::DriverSpec;

const UP_TO_DRIVER: Command = Command::Migrate { until: Some(StepName::CsiDriver) };

pub(super) async fn without_driver(cloud: &'static str) -> Rc<World> {
    let world = World::with_volume_on(cloud).await;
    world.install_driver(false);
    world.choices.borrow_mut().lasting.install_csi_driver = true;
    world.allows.set(Some("node-deletion"));
    world
}

impl World {
    fn has_own_driver(&self) -> bool {
        self.cluster.peek(&self.driver().controller()).is_some()
    }
}

#[tokio::test(start_paused = true)]
async fn one_run_installs_the_driver_before_any_drain_and_a_rollback_removes_it_last() {
    for cloud in ["aws", "azure", "gce"] {
        let world = without_driver(cloud).await;
        let start = world.state();
        let plan = world.finishes(MIGRATE).await;
        assert!(names(&plan).contains("prove-nodes csi-driver storage"), "{cloud}");
        assert!(!json!(plan).to_string().contains(SECRET));
        assert_eq!(world.cluster.all(Kind::PersistentVolume).len(), 1);

        // The flag lasts.
        world.choices.take();
        assert_eq!(world.finishes(MIGRATE).await.steps, []);
        world.finishes(Command::Rollback { to: Some(StepName::CsiDriver) }).await;
        assert!(world.has_own_driver());
        assert!(names(&world.finishes(ROLLBACK).await).ends_with("prepare csi-driver finish"));
        assert_same(&world.state(), &start, cloud);
    }
}

#[tokio::test(start_paused = true)]
async fn the_secret_of_a_driver_has_the_real_config() {
    use base64::prelude::*;
    for (cloud, key) in [("openstack", "cloud.conf"), ("vsphere", "csi-vsphere.conf"), ("azure", "azure.json")] {
        let world = without_driver(cloud).await;
        world.finishes(UP_TO_DRIVER).await;
        let encoded = world.object(&world.driver().secret())["data"][key].as_str().unwrap().to_string();
        assert!(String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).unwrap().contains(SECRET), "{cloud}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_driver_that_fails_a_gate_stops_every_run_before_any_drain() {
    let faults = [
        (Faults { driver_cannot_be_pulled: true, ..Faults::default() }, "ImagePullBackOff"),
        (Faults { driver_does_not_register: Some(WORKERS[1]), ..Faults::default() }, WORKERS[1]),
        (Faults { driver_cannot_reach_cloud: true, ..Faults::default() }, DRIVER_ERROR),
        (Faults { driver_loses_data: true, ..Faults::default() }, "the pod has failed"),
    ];
    for ((faults, seen), goes_on) in faults.into_iter().flat_map(|case| [(case.clone(), false), (case, true)]) {
        let world = without_driver("aws").await;
        let (start, texts, pod) = (world.state(), world.texts(), world.object(&database())["metadata"]["uid"].clone());
        world.faults.replace(faults);
        for _ in 0..2 {
            let stop = world.run(MIGRATE).await.stop();
            assert!(stop.failed[0].seen.contains(seen) && stop.undo_failed.is_empty(), "{stop:#?}");
            assert!(!format!("{stop:?}").contains(SECRET));
            assert_eq!((world.cordoned(), &world.object(&database())["metadata"]["uid"]), (vec![], &pod));
            assert_eq!(world.texts(), texts);
            world.choices.take();
        }
        if goes_on {
            world.faults.take();
            world.finishes(MIGRATE).await;
        }
        world.finishes(ROLLBACK).await;
        assert_same(&world.state(), &start, seen);
    }
}

#[tokio::test(start_paused = true)]
async fn a_rollback_leaves_a_driver_that_a_volume_needs_and_says_so() {
    let world = without_driver("aws").await;
    world.finishes(MIGRATE).await;
    world
        .cluster
        .put(&Kind::PersistentVolume.named("native"), &json!({"spec": {"csi": {"driver": "ebs.csi.aws.com"}}}));
    let plan = world.finishes(ROLLBACK).await;
    assert!(world.has_own_driver());
    assert!(json!(plan).to_string().contains("stays installed: persistentvolume/native needs it"));
}

#[tokio::test(start_paused = true)]
async fn a_volume_that_comes_during_the_rollback_keeps_the_driver() {
    let world = without_driver("aws").await;
    world.finishes(UP_TO_DRIVER).await;
    world.interfere(|world, _| {
        world
            .cluster
            .put(&Kind::PersistentVolume.named("late"), &json!({"spec": {"csi": {"driver": "ebs.csi.aws.com"}}}));
        None
    });
    assert!(world.run(ROLLBACK).await.stop().failed[0].seen.contains("persistentvolume/late needs it"));
    assert!(world.has_own_driver());
}

#[tokio::test(start_paused = true)]
async fn an_in_tree_volume_that_comes_during_the_rollback_keeps_the_driver_where_csi_migration_is_locked_on() {
    let world = without_driver("aws").await;
    world.finishes(UP_TO_DRIVER).await;
    world.cluster.paths.borrow_mut().insert("/version".into(), json!({"gitVersion": "v1.25.3"}).to_string());
    world.cluster.remove(&Kind::PersistentVolume.named("data"));
    world.interfere(|world, _| {
        world.cluster.put(&Kind::PersistentVolume.named("late"), &json!({"spec": {"awsElasticBlockStore": {}}}));
        None
    });
    assert!(world.run(ROLLBACK).await.stop().failed[0].seen.contains("persistentvolume/late needs it"));
    assert!(world.has_own_driver());
}

#[tokio::test(start_paused = true)]
async fn a_driver_is_proven_after_a_migration_that_did_not_prove_it() {
    let world = World::with_volume().await;
    world.finishes(Command::Migrate { until: Some(StepName::Handover) }).await;
    world.choices.borrow_mut().lasting.install_csi_driver = true;
    world.faults.borrow_mut().driver_cannot_reach_cloud = true;
    assert!(world.run(MIGRATE).await.stop().failed[0].seen.contains(DRIVER_ERROR));
}

#[tokio::test(start_paused = true)]
async fn a_driver_of_someone_else_is_proven_and_never_written_to() {
    let world = World::with_volume().await;
    world.cluster.put(&world.driver().plugin.driver(), &json!({"spec": {}}));
    world.choices.borrow_mut().lasting.install_csi_driver = true;
    let start = world.state();
    world.faults.borrow_mut().driver_cannot_reach_cloud = true;
    assert!(world.run(MIGRATE).await.stop().failed[0].seen.contains(DRIVER_ERROR));
    world.faults.take();
    world.finishes(MIGRATE).await;
    world.finishes(ROLLBACK).await;
    assert_same(&world.state(), &start, "after the rollback");
    let of_driver = |write: &String| write.contains("ebs") && !write.contains("scratch");
    assert_eq!(world.writes.take().into_iter().find(of_driver), None);
}

#[tokio::test(start_paused = true)]
async fn an_object_of_someone_else_under_one_of_its_names_blocks() {
    let world = without_driver("aws").await;
    world.cluster.put(&Kind::ClusterRole.named("ebs-csi-node-role"), &json!({"rules": []}));
    assert_eq!(world.run(MIGRATE).await.blockers(), ["csi-driver-missing"]);
}

#[tokio::test(start_paused = true)]
async fn a_saved_plan_installs_the_driver_and_resumes() {
    let world = without_driver("aws").await;
    let saved = Extras { saved: Some(world.dry_run(MIGRATE).await), ..Extras::default() };
    world.choices.take();
    world.faults.borrow_mut().driver_cannot_reach_cloud = true;
    world.run_with(MIGRATE, saved.clone()).await.stop();
    world.faults.take();
    assert!(names(&world.run_with(MIGRATE, saved).await.plan()).starts_with("csi-driver storage"));
}

#[tokio::test(start_paused = true)]
async fn with_gitops_the_driver_is_asked_for_and_only_its_secret_is_written() {
    let world = without_driver("azure").await;
    world.finishes(Command::Migrate { until: Some(StepName::ProveNodes) }).await;
    let start = world.session().collect(Some(&world.overrides())).await.unwrap().snapshot;
    let (driver, spec) = (world.driver(), MigrationSpec::default());
    world.choices.borrow_mut().lasting.gitops = true;
    let assert_waits = |stop: Stop| {
        assert!(
            matches!(&stop.pause, Some(Pause::Waiting { before }) if before.step == StepName::CsiDriver),
            "{stop:#?}"
        )
    };
    assert_waits(world.run(UP_TO_DRIVER).await.stop());
    assert!(!world.has_own_driver() && world.cluster.peek(&driver.secret()).is_some());

    let mut manifests = DriverSpec::new(driver, &start, &spec).unwrap().manifests().unwrap();
    manifests.retain(|manifest| manifest.object.kind != Kind::Secret);
    manifests.iter().for_each(|manifest| world.cluster.put(&manifest.object, &manifest.content));
    world.finishes(UP_TO_DRIVER).await;

    world.run(ROLLBACK).await.stop();
    world.cluster.remove(&world.workload());
    world.idle(1).await;
    assert_waits(world.run(ROLLBACK).await.stop());
    assert!(world.has_own_driver());
    manifests.iter().for_each(|manifest| world.cluster.remove(&manifest.object));
    world.finishes(ROLLBACK).await;
    assert_eq!(world.cluster.peek(&driver.secret()), None);
    assert!(
        !json!(world.cluster.all(Kind::CSINode).iter().map(|node| &node["spec"]).collect::<Vec<_>>())
            .to_string()
            .contains(driver.name)
    );
}

#[tokio::test(start_paused = true)]
async fn fault_schedules_in_the_step_end_with_a_proven_driver_or_with_none() {
    let prepared = async |command| {
        let world = without_driver("aws").await;
        let until = if command == UP_TO_DRIVER { StepName::ProveNodes } else { StepName::CsiDriver };
        world.finishes(Command::Migrate { until: Some(until) }).await;
        world.idle(10).await;
        world.writes.take();
        world
    };
    let ends = [prepared(ROLLBACK).await.state(), without_driver("aws").await.state()];
    for command in [UP_TO_DRIVER, ROLLBACK] {
        let check = |world: &World, recovery: usize| assert_same(&world.state(), &ends[recovery], "after the recovery");
        play_sample(command, 3, async || prepared(command).await, [UP_TO_DRIVER, ROLLBACK], check).await;
    }
}
