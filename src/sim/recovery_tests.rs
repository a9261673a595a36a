//! Rollback, the lock, saved plans and windows.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use serde_json::json;

use super::behaviour::CCM;
use super::fixture::{CONTROL_PLANE, KUBELET_FLAGS, SECRET, WORKERS};
use super::tests::world_with;
use super::{Command, Extras, Faults, MIGRATE, Mishap, Outcome, ROLLBACK, World};
use crate::installer::kubeadm;
use crate::model::{Component, Event, Exit, Kind, Pause, Plan, StepName};
use crate::state::{lock, mirror};
use crate::workflow::status;

pub(super) async fn migrated() -> Rc<World> {
    let world = World::new().await;
    world.finishes(MIGRATE).await;
    world.writes.take();
    world
}

pub(super) fn allowing(waivers: &[&'static str]) -> Extras {
    Extras { allow: waivers.into(), ..Extras::default() }
}

pub(super) fn following(saved: &Plan) -> Extras {
    Extras { saved: Some(saved.clone()), ..Extras::default() }
}

impl World {
    /// At the first write whose target ends like this.
    pub(super) fn once_at(&self, end: String, mishap: Mishap) {
        let is_due = Cell::new(true);
        self.interfere(move |_, target| (target.ends_with(&end) && is_due.replace(false)).then_some(mishap));
    }

    pub(super) fn change_file(&self, node: &str, path: &str, from: &str, to: &str) {
        let mut host = self.hosts.host(node);
        let text = host.files[path].replace(from, to);
        assert_ne!(host.files.insert(path.into(), text.clone()), Some(text));
    }

    pub(super) fn change_kubeadm_config(&self, from: &str, to: &str) {
        let config = self.texts().1[kubeadm::CONFIG_KEY].as_str().unwrap().replace(from, to);
        self.cluster.put(&kubeadm::config_map(), &json!({"data": {kubeadm::CONFIG_KEY: config}}));
    }

    async fn next_command(self: &Rc<Self>) -> String {
        let (subcommand, flags) = status::status(&self.session(), &**self).await.unwrap().next.unwrap();
        crate::report::command::line(subcommand, &flags)
    }
}

#[tokio::test(start_paused = true)]
async fn rolling_back_to_a_step_gives_the_cluster_that_stopped_there() {
    use StepName::*;
    for step in [Prepare, StartCcm, ProveNodes, Handover, Kubelets] {
        let (stopped, world) = (World::new().await, migrated().await);
        stopped.finishes(Command::Migrate { until: Some(step) }).await;
        world.finishes(Command::Rollback { to: Some(step) }).await;
        world.idle(5).await;
        assert_eq!((world.texts(), world.ccm_controllers()), (stopped.texts(), stopped.ccm_controllers()), "{step}");
        let steps = async |world: &Rc<World>| {
            world.dry_run(MIGRATE).await.steps.iter().map(|step| step.name).collect::<Vec<_>>()
        };
        assert_eq!(steps(&world).await, steps(&stopped).await);
    }
}

#[tokio::test(start_paused = true)]
async fn a_whole_rollback_leaves_no_record_and_the_next_migration_is_a_new_one() {
    let world = migrated().await;
    let shown = world.dry_run(ROLLBACK).await;
    assert!(world.writes.borrow().is_empty());
    assert_eq!(world.finishes(ROLLBACK).await, shown);
    assert_eq!([mirror::part(1), lock::lease()].map(|object| world.cluster.peek(&object)), [None, None]);
    assert_eq!(world.finishes(ROLLBACK).await.steps, []);
    world.finishes(MIGRATE).await;
    assert_eq!(world.journals.borrow().len(), 2);
    let record = mirror::open(&[(*world.object(&mirror::part(1))).clone()]).unwrap();
    assert!(!format!("{shown:?}{record:?}{:?}{:?}", world.journals, world.events).contains(SECRET));
}

#[tokio::test(start_paused = true)]
async fn a_journal_stands_in_for_a_deleted_record_but_not_for_a_colleagues_rollback() {
    let world = World::new().await;
    let start = world.state();
    world.finishes(MIGRATE).await;
    let journals = world.journals.borrow().clone();
    world.cluster.remove(&mirror::part(1));
    world.finishes(ROLLBACK).await;
    assert_eq!(world.state(), start);
    world.journals.replace(journals);
    assert_eq!(world.finishes(ROLLBACK).await.steps, []);
}

#[tokio::test(start_paused = true)]
async fn a_rollback_keeps_later_changes_and_overwrites_its_own_flags_only_with_a_waiver() {
    for (from, to) in [("manifests", "manifests --v=4"), (SECRET, "rotated")] {
        let (world, expected) = (migrated().await, World::new().await);
        [&world, &expected].iter().for_each(|world| world.change_file(WORKERS[0], KUBELET_FLAGS, from, to));
        world.finishes(ROLLBACK).await;
        assert_eq!(world.texts(), expected.texts());
    }
    let world = migrated().await;
    world.change_file(WORKERS[0], KUBELET_FLAGS, "override=ip-3", "override=IP-3");
    assert_eq!(world.run(ROLLBACK).await.blockers(), ["file-changed"]);
    world.run_with(ROLLBACK, allowing(&["file-changed:ip-3.ec2.internal"])).await.plan();
    assert_eq!(world.texts(), World::new().await.texts());
}

#[tokio::test(start_paused = true)]
async fn a_file_with_its_old_flags_put_back_by_hand_is_left_as_it_is() {
    let (world, path) = (migrated().await, kubeadm::usual_path(Component::ApiServer));
    let original = World::new().await.texts().0[CONTROL_PLANE[1]][&path].replace("v1.25.3", "v1.26.0");
    world.hosts.host(CONTROL_PLANE[1]).files.insert(path.clone(), original.clone());
    world.idle(5).await;
    world.finishes(ROLLBACK).await;
    assert_eq!(world.texts().0[CONTROL_PLANE[1]][&path], original);
}

#[tokio::test(start_paused = true)]
async fn kubeadm_config_keeps_later_changes() {
    let (world, expected) = (migrated().await, World::new().await);
    [&world, &expected]
        .iter()
        .for_each(|world| world.change_kubeadm_config("kind:", "kubernetesVersion: v1.25.9\nkind:"));
    [&world, &expected]
        .iter()
        .for_each(|world| world.change_kubeadm_config("\ncontrollerManager:", "\n    v: \"4\"\ncontrollerManager:"));
    world.finishes(ROLLBACK).await;
    let [seen, expected] = [world, expected]
        .map(|world| crate::syntax::yaml::document(world.texts().1[kubeadm::CONFIG_KEY].as_str().unwrap()).unwrap());
    assert_eq!(seen, expected);
}

#[tokio::test(start_paused = true)]
async fn what_was_made_after_the_switch_must_be_allowed() {
    let world = migrated().await;
    world.add_balancer("later");
    world.add_node("ip-5.ec2.internal", 5);
    world.change_file("ip-5.ec2.internal", KUBELET_FLAGS, "=aws", "=external --hostname-override=ip-5.ec2.internal");
    world.idle(5).await;
    assert_eq!(world.run(ROLLBACK).await.blockers(), ["made-after-switch"; 2]);
    world.dry_run(Command::Rollback { to: Some(StepName::Kubelets) }).await;
    world.run_with(ROLLBACK, allowing(&["made-after-switch"])).await.plan();
}

#[tokio::test(start_paused = true)]
async fn a_rollback_that_could_not_work_is_refused() {
    type Spoil = fn(&World);
    let cases: [(&str, Spoil); 7] = [
        ("node-labels", |world| {
            let pinned = json!({"spec": {"nodeSelector": {"kubernetes.io/hostname": WORKERS[0]}}});
            world.cluster.put(&Kind::Pod.within("default", "pinned"), &pinned);
        }),
        ("rollback-unavailable", |world| world.hosts.host(WORKERS[0]).machine.kubelet_replaced = true),
        ("rollback-unavailable", |world| {
            world.cluster.put(&Kind::DaemonSet.in_system(CCM), &json!({"metadata": {"labels": null}}))
        }),
        ("backup-missing", |world| {
            let backup = &mut world.hosts.host(WORKERS[0]).backups[0];
            backup.original = String::from_utf8_lossy(&backup.edited)
                .replace("external", "external --cloud-config=/etc/cloud.conf")
                .into();
        }),
        ("rollback-unavailable", |world| {
            drop(world.cluster.paths.borrow_mut().insert("/version".into(), r#"{"gitVersion": "v1.27.0"}"#.into()))
        }),
        ("rollback-unavailable", |world| drop(world.hosts.host(CONTROL_PLANE[0]).files.remove("/etc/cloud.conf"))),
        ("backup-missing", |world| world.hosts.host(WORKERS[0]).backups.clear()),
    ];
    for (rule, spoil) in cases {
        let world = migrated().await;
        spoil(&world);
        let blockers = world.run(ROLLBACK).await.blockers();
        assert!(blockers.iter().all(|blocker| blocker == rule) && world.writes.borrow().is_empty(), "{blockers:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_rollback_names_what_it_cannot_undo() {
    let world = migrated().await;
    world.cluster.remove(&Kind::Node.named(WORKERS[1]));
    world.hosts.0.borrow_mut().remove(WORKERS[1]);
    let losses: Vec<_> =
        world.dry_run(ROLLBACK).await.operations().flat_map(|operation| operation.irreversible.clone()).collect();
    assert!(losses.contains(&format!("node/{} is gone", WORKERS[1])) && losses.concat().contains("in the cloud"));
}

#[tokio::test(start_paused = true)]
async fn an_original_that_no_longer_starts_is_taken_back_out() {
    for program in ["kubelet", "kube-apiserver"] {
        let world = migrated().await;
        let files = world.texts().0[CONTROL_PLANE[1]].clone();
        world.faults.borrow_mut().fails_in_tree = Some((program, CONTROL_PLANE[1]));
        let stop = world.run(ROLLBACK).await.stop();
        assert_eq!(stop.undone[0].target, format!("{program}/{}", CONTROL_PLANE[1]));
        world.idle(400).await;
        let path = kubeadm::usual_path(if program == "kubelet" { Component::Kubelet } else { Component::ApiServer });
        assert!(
            world.process(CONTROL_PLANE[1], program).is_some()
                && world.texts().0[CONTROL_PLANE[1]][&path] == files[&path]
        );
        assert_eq!(world.next_command().await, "ccmctl rollback");
    }
}

#[tokio::test(start_paused = true)]
async fn with_the_api_down_a_rollback_first_restores_what_brought_it_down() {
    let world =
        world_with(Faults { fails_when_switched: Some(("kube-apiserver", CONTROL_PLANE[0])), ..Faults::default() })
            .await;
    let (start, manifest) =
        (world.state(), format!("{}:{}", CONTROL_PLANE[0], kubeadm::usual_path(Component::ApiServer)));
    world.once_at(manifest.clone(), Mishap::KilledAfter);
    world.run(MIGRATE).await;
    world.idle(10).await;
    assert_eq!(world.dry_run(ROLLBACK).await.operations().count(), 2);
    world.writes.take();
    world.finishes(ROLLBACK).await;
    assert_eq!((&world.writes.borrow()[0], world.timers_fired.get(), world.state()), (&manifest, 0, start));
}

#[tokio::test(start_paused = true)]
async fn an_outage_that_is_not_the_migrations_doing_restores_nothing() {
    let world = migrated().await;
    world.api_is_down_until.set(u64::MAX);
    assert!(world.run(ROLLBACK).await.failure().is_outage && world.writes.borrow().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_node_that_is_cut_off_heals_itself_and_the_next_run_says_so() {
    let world = world_with(Faults { fails_when_switched: Some(("kubelet", WORKERS[0])), ..Faults::default() }).await;
    world.once_at(":restart".into(), Mishap::CutOff);
    assert_eq!(world.run(MIGRATE).await.stop().undo_failed.len(), 1);
    world.idle(300).await;
    assert!(world.process(WORKERS[0], "kubelet").unwrap().args.contains(&"--cloud-provider=aws".into()));
    world.faults.take();
    assert!(world.finishes(MIGRATE).await.findings[0].message.contains("the host reverted the edit"));
}

#[tokio::test(start_paused = true)]
async fn a_resumed_run_proves_what_the_killed_one_did_not() {
    let broken =
        Faults { fails_when_switched: Some(("kube-controller-manager", CONTROL_PLANE[1])), ..Faults::default() };
    let moved = Faults { ccm_replaces_balancers: true, ..Faults::default() };
    let lost = Faults { wrong_region: true, ..Faults::default() };
    let (manifest, workload) =
        (kubeadm::usual_path(Component::ControllerManager), Kind::DaemonSet.in_system(CCM).to_string());
    for (faults, target, count, seen) in [
        (broken, manifest, 0, "0 processes"),
        (moved, workload.clone(), 3, "moved from old.elb"),
        (lost, workload, 0, "taint is still there"),
    ] {
        let world = world_with(faults).await;
        world.interfere(move |world, written| {
            let earlier = world.writes.borrow().iter().filter(|earlier| earlier.ends_with(&target)).count();
            (written.ends_with(&target) && earlier == count).then_some(Mishap::KilledAfter)
        });
        assert!(matches!(world.run(MIGRATE).await, Outcome::Killed));
        world.idle(10).await;
        let stop = world.run(MIGRATE).await.stop();
        assert!(stop.failed[0].seen.contains(seen), "{stop:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn of_two_runs_at_once_one_is_refused() {
    for head_start in [0, 20] {
        let world = World::new().await;
        let second = async {
            tokio::time::sleep(Duration::from_secs(head_start)).await;
            world.run(ROLLBACK).await
        };
        let (first, second) = tokio::join!(world.run(MIGRATE), second);
        first.plan();
        let failure = second.failure();
        assert_eq!((failure.exit, failure.message.contains("run 0 holds the cluster lock")), (Exit::Blocked, true));
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_that_has_lost_the_lock_writes_no_more() {
    let world = World::new().await;
    world.interfere(|world, target| {
        let theirs = json!({"spec": {"holderIdentity": "colleague", "leaseTransitions": 2}});
        let take_over = || {
            // A run takes the lock only from one that has been silent for a while.
            world.api_is_down_until.set(world.now() + 20);
            world.cluster.put(&lock::lease(), &theirs);
        };
        target.ends_with(":restart").then(take_over).and(None)
    });
    let stop = world.run(MIGRATE).await.stop();
    assert_eq!(stop.pause, Some(Pause::LockLost { cause: "colleague has taken the cluster lock".into() }));
    assert!(world.writes.borrow().last().unwrap().ends_with(":restart"));
}

#[tokio::test(start_paused = true)]
async fn a_host_refuses_a_run_that_has_not_noticed_losing_the_lock() {
    let world = World::new().await;
    let before = world.texts().0[WORKERS[0]].clone();
    world.hosts.host(WORKERS[0]).epoch = u64::MAX;
    assert!(world.run(MIGRATE).await.stop().failed[0].seen.contains("lost the lock"));
    assert_eq!(world.texts().0[WORKERS[0]], before);
}

#[tokio::test(start_paused = true)]
async fn no_new_change_starts_while_the_api_is_down() {
    let world = World::new().await;
    world.interfere(|world, target| {
        assert!(world.now() >= world.api_is_down_until.get());
        if target.ends_with(KUBELET_FLAGS) {
            // The lock is renewed every two seconds, so an outage is known by then.
            world.api_is_down_until.set(world.now() + 60);
            world.hosts_are_cut_off_until.set(world.now() + 3);
        }
        None
    });
    world.finishes(MIGRATE).await;
}

#[tokio::test(start_paused = true)]
async fn a_saved_plan_says_what_has_made_it_stale() {
    type Spoil = fn(&World);
    let cases: [(&str, Spoil); 7] = [
        ("could no longer be undone", |world| {
            world.change_file(WORKERS[0], KUBELET_FLAGS, "=aws", "=external --hostname-override=ip-3.ec2.internal")
        }),
        ("ip-5.ec2.internal: it is not in the saved plan", |world| world.add_node("ip-5.ec2.internal", 5)),
        ("service/default/later is new", |world| world.add_balancer("later")),
        ("now `# REDACTED`", |world| {
            world.change_file(CONTROL_PLANE[0], &kubeadm::usual_path(Component::ApiServer), "kind:", "# a note\nkind:")
        }),
        ("the cloud config has changed", |world| {
            CONTROL_PLANE.iter().for_each(|node| world.change_file(node, "/etc/cloud.conf", "1a", "1b"))
        }),
        ("in UID", |world| world.cluster.put(&Kind::Node.named(WORKERS[0]), &json!({"metadata": {"uid": "another"}}))),
        ("is for another cluster", |world| {
            world.cluster.put(&Kind::Namespace.named("kube-system"), &json!({"metadata": {"uid": "another"}}))
        }),
    ];
    for (said, spoil) in cases {
        let world = World::new().await;
        let saved = world.dry_run(MIGRATE).await;
        world.run_with(Command::Migrate { until: Some(StepName::StartCcm) }, following(&saved)).await.plan();
        spoil(&world);
        world.idle(10).await;
        world.writes.take();
        let failure = world.run_with(MIGRATE, following(&saved)).await.failure();
        assert!(
            format!("{failure:?}").contains(said) && failure.exit == Exit::Blocked && world.writes.borrow().is_empty(),
            "{failure:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_saved_plan_runs_over_several_windows_and_none_is_overrun() {
    let world = World::new().await;
    let (saved, mut stops) = (world.dry_run(MIGRATE).await, Vec::new());
    for seconds in [60, 560, 500, 200, 400, 3600] {
        let began = world.now();
        let outcome =
            world.run_with(MIGRATE, Extras { window: Some(Duration::from_secs(seconds)), ..following(&saved) }).await;
        assert!(world.now() - began <= seconds);
        match outcome {
            Outcome::Stopped(stop) => {
                let Some(Pause::WindowClosing { before, .. }) = stop.pause else { panic!("{stop:?}") };
                stops.push((before.step.to_string(), world.writes.take().is_empty()));
            }
            outcome => assert_eq!(outcome.plan().part_of, Some(saved.id.clone())),
        }
    }
    let expected = [
        ("prepare", true),
        ("controller-manager", false),
        ("controller-manager", true),
        ("controller-manager", true),
        ("controller-manager", true),
    ];
    assert_eq!(stops, expected.map(|(step, is_idle)| (step.to_string(), is_idle)));
    assert_eq!(world.next_command().await, "ccmctl verify");
}

#[tokio::test(start_paused = true)]
async fn a_window_that_admits_the_handover_holds_its_failure_and_undo_too() {
    let faults =
        Faults { fails_when_switched: Some(("kube-controller-manager", CONTROL_PLANE[0])), ..Faults::default() };
    let world = world_with(faults).await;
    world.finishes(Command::Migrate { until: Some(StepName::ProveNodes) }).await;
    let with_window = async |seconds| {
        world.run_with(MIGRATE, Extras { window: Some(Duration::from_secs(seconds)), ..Extras::default() }).await.stop()
    };
    let Some(Pause::WindowClosing { seconds_needed, .. }) = with_window(1).await.pause else { panic!() };
    let began = world.now();
    assert_eq!(with_window(seconds_needed + 1).await.undone.len(), 2);
    assert!(world.now() - began <= seconds_needed);
}

#[tokio::test(start_paused = true)]
async fn ctrl_c_finishes_the_unit_in_hand_or_the_whole_handover() {
    let manifest = kubeadm::usual_path(Component::ControllerManager);
    for (at, next) in [(KUBELET_FLAGS.to_string(), WORKERS[1]), (manifest, WORKERS[0])] {
        let world = World::new().await;
        world.once_at(at, Mishap::Interrupted);
        let Some(Pause::Interrupted { before }) = world.run(MIGRATE).await.stop().pause else { panic!() };
        assert_eq!(
            (before.target, world.ccm_controllers().unwrap()),
            (format!("kubelet/{next}"), "cloud-node,service,cloud-node-lifecycle".into())
        );
        assert!(world.hosts.0.borrow().values().all(|host| host.revert_at.is_none()));
        assert_eq!(
            (world.object(&lock::lease())["spec"].get("holderIdentity"), world.next_command().await),
            (None, "ccmctl migrate".into())
        );
    }
}

#[tokio::test(start_paused = true)]
async fn the_operators_check_runs_before_the_first_change_and_at_every_gate() {
    let world = World::new().await;
    let with_check = |check| Extras { check: Some(check), ..Extras::default() };
    assert!(
        world.run_with(MIGRATE, with_check(|_| false)).await.failure().message.contains("unhealthy")
            && world.writes.borrow().is_empty()
    );
    let before = world.texts().0[WORKERS[1]].clone();
    let is_in_tree =
        |world: &World| world.process(WORKERS[1], "kubelet").unwrap().args.contains(&"--cloud-provider=aws".into());
    let stop = world.run_with(MIGRATE, with_check(is_in_tree)).await.stop();
    assert_eq!((stop.undone.len(), &world.texts().0[WORKERS[1]], is_in_tree(&world)), (1, &before, true));
    let passed: Vec<_> = world
        .events
        .take()
        .into_iter()
        .filter(|event| matches!(event, Event::GatePassed { gate, .. } if gate.contains("check-cmd")))
        .collect();
    assert_eq!(passed.len(), 15);
}

#[tokio::test(start_paused = true)]
async fn cleanup_waits_for_an_unconfirmed_edit() {
    let world = World::new().await;
    world.once_at(KUBELET_FLAGS.into(), Mishap::KilledAfter);
    world.run(MIGRATE).await;
    assert!(world.run(Command::Cleanup).await.failure().message.contains("not confirmed"));
}

#[tokio::test(start_paused = true)]
async fn cleanup_keeps_the_record_if_a_host_cannot_be_read() {
    let world = migrated().await;
    world.hosts_are_cut_off_until.set(u64::MAX);
    assert!(world.run(Command::Cleanup).await.failure().exit == Exit::Unknown && world.writes.borrow().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_run_that_ended_just_before_finish_still_gets_it() {
    let world = World::new().await;
    world.finishes(Command::Migrate { until: Some(StepName::Lifecycle) }).await;
    assert_eq!(world.next_command().await, "ccmctl migrate");
    assert_eq!(world.finishes(MIGRATE).await.steps.last().unwrap().name, StepName::Finish);
    assert_eq!(world.finishes(MIGRATE).await.steps, []);
}

#[tokio::test(start_paused = true)]
async fn a_dead_worker_can_be_left_out_of_a_rollback() {
    let world = migrated().await;
    world.hosts.host(WORKERS[0]).processes.clear();
    world.cluster.put(&Kind::Node.named(WORKERS[0]), &json!({"status": {"conditions": []}}));
    let plan = world.run_with(ROLLBACK, allowing(&["node-not-ready"])).await.plan();
    assert!(
        plan.operations()
            .any(|operation| operation.irreversible.contains(&format!("node/{} is left as it is", WORKERS[0])))
    );
    assert!(!world.writes.borrow().iter().any(|write| write.starts_with(WORKERS[0])));
}
