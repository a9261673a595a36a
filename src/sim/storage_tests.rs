use serde_json::json;

use super::fault_injection_tests::{assert_same, play_sample};
use super::fixture::{CONTROL_PLANE, KUBELET_FLAGS, WORKERS};
use super::volumes::{DISK, database};
use super::*;
use crate::model::Losses;

const UP_TO_STORAGE: Command = Command::Migrate { until: Some(StepName::Storage) };
const BEFORE_STORAGE: Command = Command::Rollback { to: Some(StepName::ProveNodes) };

pub(super) fn names(plan: &Plan) -> String {
    plan.steps.iter().map(|step| step.name.to_string()).collect::<Vec<_>>().join(" ")
}

impl World {
    pub(super) fn cordoned(&self) -> Vec<&'static str> {
        CONTROL_PLANE
            .into_iter()
            .chain(WORKERS)
            .filter(|node| self.object(&Kind::Node.named(node))["spec"]["unschedulable"] == true)
            .collect()
    }

    /// As the vSphere driver's syncer does.
    pub(super) fn register_volume(&self, path: &str) {
        let list = json!({"items": [{"spec": {"volumepath": path}}]}).to_string();
        self.cluster.paths.borrow_mut().insert("/apis/cns.vmware.com/v1alpha1/cnsvspherevolumemigrations".into(), list);
    }

    fn set_budget(&self, healthy: u8) {
        let budget = json!({
            "spec": {"selector": {"matchLabels": {"app": "db"}}},
            "status": {"disruptionsAllowed": 0, "expectedPods": 2, "desiredHealthy": healthy},
        });
        self.cluster.put(&Kind::PodDisruptionBudget.within("default", "db"), &budget);
    }
}

#[tokio::test(start_paused = true)]
async fn volumes_move_before_the_provider_goes_and_come_back_after_it() {
    let world = World::with_volume().await;
    world.cluster.put(&Kind::Node.named(CONTROL_PLANE[1]), &json!({"spec": {"unschedulable": true}}));
    let start = world.state();
    let plan = world.finishes(MIGRATE).await;
    assert!(names(&plan).contains("prove-nodes storage controller-manager"));
    assert!(
        plan.operations()
            .flat_map(|operation| &operation.side_effects)
            .any(|effect| effect.field == "pod/default/db-0")
    );
    assert!(world.texts().0[WORKERS[0]][KUBELET_FLAGS].contains("CSIMigrationAWS=true"));
    assert_eq!(world.cordoned(), [CONTROL_PLANE[1]]);
    assert_eq!(world.finishes(MIGRATE).await.steps, []);

    world.finishes(Command::Rollback { to: Some(StepName::Storage) }).await;
    assert!(!names(&world.dry_run(MIGRATE).await).contains("storage"));
    world.finishes(MIGRATE).await;
    world.finishes(ROLLBACK).await;
    assert_same(&world.state(), &start, "after the rollback");
    assert!(names(&world.finishes(MIGRATE).await).contains("storage"));
}

#[tokio::test(start_paused = true)]
async fn no_node_is_drained_until_vcenter_has_each_volume() {
    let world = World::with_volume_on("vsphere").await;

    let run = || world.run_with(UP_TO_STORAGE, Extras { allow: vec!["node-deletion"], ..Extras::default() });
    let uid = world.object(&database())["metadata"]["uid"].clone();
    world.register_volume("[store] other.vmdk");
    let stop = run().await.stop();
    assert!(stop.failed[0].seen.contains("lacks 1 of them, such as persistentvolume/data"), "{stop:#?}");
    assert_eq!((world.cordoned(), &world.object(&database())["metadata"]["uid"]), (vec![], &uid));

    world.register_volume(DISK);
    run().await.plan();
    assert!(world.texts().0[WORKERS[0]][KUBELET_FLAGS].contains("CSIMigrationvSphere=true"));
}

#[tokio::test(start_paused = true)]
async fn a_budget_stops_the_drain_by_name_and_nothing_stays_cordoned() {
    for (healthy, seen) in
        [(1, "poddisruptionbudget/default/db does not let pod/default/db-0 go"), (2, "default/db can never allow")]
    {
        let world = World::with_volume().await;
        world.set_budget(healthy);
        let warnings = world.dry_run(MIGRATE).await.findings;
        assert_eq!(warnings.iter().any(|finding| finding.message.contains(seen)), healthy == 2);
        let (uid, files) = (world.object(&database())["metadata"]["uid"].clone(), world.texts().0);
        let stop = world.run(MIGRATE).await.stop();
        assert!(stop.failed[0].seen.contains(seen) && stop.undo_failed.is_empty(), "{stop:#?}");
        assert_eq!((world.cordoned(), &world.object(&database())["metadata"]["uid"]), (vec![], &uid));
        assert_eq!(world.texts().0[WORKERS[0]], files[WORKERS[0]]);
    }
}

#[tokio::test(start_paused = true)]
async fn data_and_bare_pods_are_lost_only_with_their_flags() {
    let world = World::with_volume().await;
    let pod = Kind::Pod.within("default", "bare");
    world
        .cluster
        .put(&pod, &json!({"spec": {"nodeName": CONTROL_PLANE[0], "volumes": [{"name": "a", "emptyDir": {}}]}}));
    for losses in [
        Losses::default(),
        Losses { unmanaged_pods: true, empty_dir_data: false },
        Losses { unmanaged_pods: false, empty_dir_data: true },
    ] {
        world.choices.borrow_mut().losses = losses;
        assert_eq!(world.run(MIGRATE).await.blockers(), ["drain"]);
    }
    world.choices.borrow_mut().losses = Losses { unmanaged_pods: true, empty_dir_data: true };
    world.finishes(UP_TO_STORAGE).await;
    assert_eq!(world.cluster.peek(&pod), None);
}

#[tokio::test(start_paused = true)]
async fn a_driver_that_cannot_attach_stops_at_the_canary() {
    let world = World::with_volume().await;
    world.faults.borrow_mut().driver_cannot_attach = true;
    let files = world.texts().0;
    let stop = world.run(MIGRATE).await.stop();
    assert!(stop.failed[0].expected.contains("scratch volume") && stop.undo_failed.is_empty(), "{stop:#?}");
    assert_eq!((world.cordoned(), &world.texts().0[WORKERS[0]]), (vec![], &files[WORKERS[0]]));
    assert_eq!(world.cluster.all(Kind::PersistentVolumeClaim), []);
}

#[tokio::test(start_paused = true)]
async fn the_halfway_state_needs_no_driver_and_is_left_either_way() {
    for goes_on in [false, true] {
        let world = World::with_volume().await;
        let start = world.state();
        world.install_driver(false);
        assert_eq!(world.run(MIGRATE).await.blockers(), ["csi-driver-missing"; 2]);
        world.choices.borrow_mut().keep_in_tree_volumes = true;
        let plan = world.finishes(MIGRATE).await;
        assert!(names(&plan).ends_with("prove-nodes controller-manager handover lifecycle finish"));
        assert!(world.texts().1.to_string().contains("external-cloud-volume-plugin: aws"));
        assert_eq!(world.finishes(MIGRATE).await.steps, []);

        world.choices.take();
        world.install_driver(true);
        if goes_on {
            assert_eq!(
                names(&world.finishes(MIGRATE).await),
                "storage controller-manager kubelets apiserver lifecycle finish"
            );
        }
        world.finishes(ROLLBACK).await;
        assert_same(&world.state(), &start, "after the rollback");
    }
}

#[tokio::test(start_paused = true)]
async fn fault_schedules_in_storage_leave_no_node_cordoned_or_between_sides() {
    let prepared = async |command| {
        let world = World::with_volume().await;
        world
            .finishes(if command == UP_TO_STORAGE {
                Command::Migrate { until: Some(StepName::ProveNodes) }
            } else {
                UP_TO_STORAGE
            })
            .await;
        world.writes.take();
        world
    };
    let ends = [prepared(BEFORE_STORAGE).await.state(), prepared(UP_TO_STORAGE).await.state()];
    for command in [UP_TO_STORAGE, BEFORE_STORAGE] {
        let recoveries = [UP_TO_STORAGE, BEFORE_STORAGE];
        let check = |world: &World, recovery: usize| assert_same(&world.state(), &ends[recovery], "after the recovery");
        play_sample(command, 6, async || prepared(command).await, recoveries, check).await;
    }
}
