//! Waves, Nodes that leave, and the waits that are spared.

use std::rc::Rc;

use futures::future::join_all;
use serde_json::json;
use tokio::time::Instant;

use super::fixture::{CONTROL_PLANE, KUBELET_FLAGS, WORKERS};
use super::{Command, Extras, MIGRATE, World};
use crate::execute::{Limits, least_window};
use crate::model::{Event, Kind, StepName, ZONE_LABELS};
use crate::state::lock::{Lock, ObservedLease};

#[tokio::test(start_paused = true)]
async fn waves_grow_from_a_canary_within_one_zone_and_the_control_plane_goes_alone() {
    let world = World::new().await;
    for number in 100..140 {
        let name = format!("ip-{number}.ec2.internal");
        world.add_node(&name, number);
        let zone = format!("zone-{}", number % 2);
        world.cluster.put(
            &Kind::Node.named(&name),
            &json!({"metadata": {"labels": {ZONE_LABELS[0]: zone, ZONE_LABELS[1]: zone}}}),
        );
    }
    world.idle(10).await;
    world.finishes(Command::Migrate { until: Some(StepName::ProveNodes) }).await;
    // A wave's taints are all set before any of its operations is done.
    let (mut waves, mut is_open) = (Vec::<Vec<String>>::new(), false);
    for event in world.events.take() {
        match event {
            Event::Changing { unit: operation, change } if change.contains("taint") => {
                waves.extend((!std::mem::replace(&mut is_open, true)).then(Vec::new));
                waves.last_mut().unwrap().push(operation.target.replace("node/", ""));
            }
            Event::UnitDone { .. } => is_open = false,
            _ => {}
        }
    }
    let zone = |name: &String| world.node(name).labels.get(ZONE_LABELS[1]).cloned();
    assert!(waves.iter().all(|wave| wave.iter().all(|name| zone(name) == zone(&wave[0]))));
    assert_eq!(waves.iter().map(Vec::len).collect::<Vec<_>>(), [1, 2, 4, 4, 4, 4, 1, 4, 4, 4, 4, 4, 2, 1, 1]);
    assert_eq!(waves[13..], CONTROL_PLANE.map(|name| [name]));
}

#[tokio::test(start_paused = true)]
async fn a_node_that_leaves_before_its_turn_is_skipped() {
    let world = World::new().await;
    world.interfere(|world, target| target.ends_with(KUBELET_FLAGS).then(|| world.terminate(WORKERS[1])).and(None));
    world.finishes(MIGRATE).await;
    let is_skip = |event: &Event| matches!(event, Event::UnitSkipped { unit: operation } if operation.target.ends_with(WORKERS[1]));
    assert!(world.events.borrow().iter().any(is_skip));
    assert_eq!(world.ccm_controllers().unwrap(), "cloud-node,service,cloud-node-lifecycle");
}

#[tokio::test(start_paused = true)]
async fn a_node_that_goes_after_its_restart_stops_the_run() {
    let world = World::new().await;
    world.faults.borrow_mut().fails_when_switched = Some(("kubelet", WORKERS[1]));
    let watched = Rc::clone(&world);
    let leave = async move {
        while !watched.writes.borrow().contains(&format!("{}:restart", WORKERS[1])) {
            watched.idle(1).await;
        }
        watched.idle(2).await;
        watched.cluster.remove(&Kind::Node.named(WORKERS[1]));
    };
    assert_eq!(tokio::join!(world.run(MIGRATE), leave).0.stop().failed[0].unit.step, StepName::Kubelets);
}

#[tokio::test(start_paused = true)]
async fn after_a_gap_in_the_watch_a_whole_round_of_the_ccm_is_watched() {
    let (world, until) = (World::new().await, Some(StepName::StartCcm));
    world.watch_has_expired.set(true);
    world.finishes(Command::Migrate { until }).await;
    assert!((300..400).contains(&world.now()), "{}", world.now());
}

#[tokio::test(start_paused = true)]
async fn a_lease_is_released_only_once_its_holder_has_exited() {
    let world = World::new().await;
    world.interfere(|world, target| {
        if target == "lease/kube-system/kube-controller-manager" {
            let holder =
                world.object(&Kind::Lease.in_system("kube-controller-manager"))["spec"]["holderIdentity"].clone();
            let process = world.process(CONTROL_PLANE[0], "kube-controller-manager").unwrap();
            assert!(!holder.as_str().unwrap().ends_with(&process.container_id.unwrap()), "its holder is alive");
        }
        None
    });
    world.faults.borrow_mut().leases_expire_slowly = true;
    world.finishes(MIGRATE).await;
    assert_eq!(
        world.writes.borrow().iter().filter(|write| *write == "lease/kube-system/kube-controller-manager").count(),
        1
    );
}

#[tokio::test(start_paused = true)]
async fn a_kubelet_is_prompted_only_between_the_old_process_and_the_new() {
    let mut times = Vec::new();
    for is_queued in [false, true] {
        let world = World::new().await;
        world.faults.borrow_mut().static_pods_queue = is_queued;
        world.interfere(|world, target| {
            let node = target.strip_prefix("pod/kube-system/kube-controller-manager-")?;
            assert_eq!(world.process(node, "kube-controller-manager"), None);
            None
        });
        world.finishes(Command::Migrate { until: Some(StepName::Handover) }).await;
        let prompts = world.writes.borrow().iter().filter(|write| write.contains("/kube-controller-manager-")).count();
        assert_eq!(prompts > 0, is_queued);
        times.push(world.now());
    }
    assert!(times[1] < times[0] + 12, "{times:?}");
}

#[tokio::test(start_paused = true)]
async fn the_window_that_a_plan_asks_for_is_enough() {
    let world = World::new().await;
    let window = Some(least_window(&world.dry_run(MIGRATE).await.steps, &Limits::default()));
    world.run_with(MIGRATE, Extras { window, ..Extras::default() }).await.plan();
}

#[tokio::test(start_paused = true)]
async fn a_watch_whose_first_list_fails_starts_late() {
    let (world, until) = (World::new().await, Some(StepName::StartCcm));
    world.interfere(|world, _| {
        let is_last_before =
            matches!(world.events.borrow().last(), Some(Event::StepStarted { step: StepName::StartCcm, .. }));
        world.next_list_fails.set(is_last_before);
        None
    });
    world.finishes(Command::Migrate { until }).await;
    assert!((300..400).contains(&world.now()), "{}", world.now());
}

#[tokio::test(start_paused = true)]
async fn the_units_of_a_wave_share_one_time_out_of_the_lock() {
    let world = World::new().await;
    let lease = ObservedLease::await_free(&world, None, &drop).await.unwrap();
    let lock = Lock::take(&world, &lease, "a").await.unwrap();
    world.idle(10).await;
    world.api_hangs.set(true);
    let began = Instant::now();
    assert!(join_all((0..100).map(|_| lock.hold())).await.iter().all(Result::is_err));
    assert_eq!(began.elapsed().as_secs(), 5);
}

#[tokio::test(start_paused = true)]
async fn etcd_scans_the_pods_no_more_often_with_more_nodes() {
    let scans = async |more: u32| {
        let world = World::new().await;
        (100..100 + more).for_each(|number| world.add_node(&format!("ip-{number}.ec2.internal"), number as _));
        world.idle(10).await;
        world.finishes(MIGRATE).await;
        world.cluster.pod_scans.get()
    };
    let few = scans(0).await;
    assert!(few > 0);
    assert_eq!(scans(6).await, few);
}
