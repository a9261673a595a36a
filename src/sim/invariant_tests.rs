//! Clusters on which success must not be reported, and stops that must leave each controller an owner.

use std::rc::Rc;

use serde_json::{Value, json};

use super::fault_injection_tests::assert_same;
use super::fixture::{CONTROL_PLANE, KUBELET_FLAGS, WORKERS};
use super::kubelets::{pod_on, pod_status};
use super::recovery_tests::{allowing, following, migrated};
use super::tests::world_with;
use super::{Command, Extras, Faults, MIGRATE, Mishap, Outcome, ROLLBACK, World};
use crate::audit::verify::{BALANCER_PROBE, NODE_PROBE, SYNC, VOLUME_PROBE};
use crate::cluster::objects::text;
use crate::flags::Flags;
use crate::installer::kubeadm;
use crate::model::{Component, Controller, Event, Exit, Kind, Severity, StepName, UNINITIALIZED_TAINT};
use crate::state::lock;
use crate::workflow::{Audited, PlanContext, status, verify};

fn until(step: StepName) -> Command {
    Command::Migrate { until: Some(step) }
}

fn manager_manifest() -> String {
    kubeadm::usual_path(Component::ControllerManager)
}

impl World {
    async fn audit(self: &Rc<Self>) -> Audited {
        Audited::new(self.session().collect(None).await.unwrap(), false).unwrap()
    }

    async fn status(self: &Rc<Self>) -> Value {
        let status = status::status(&self.session(), &**self).await.unwrap();
        let mut shown = json!(status);
        shown["nextCommand"] =
            json!(status.next.map(|(subcommand, flags)| crate::report::command::line(subcommand, &flags)));
        shown
    }

    /// The outcome of the check that balancers sync.
    async fn verified_sync(self: &Rc<Self>) -> String {
        let checks = verify::verify(&self.session(), Some(&**self)).await.unwrap().checks;
        text(&json!(checks.iter().find(|check| check.check.contains("sync")).unwrap().outcome))
    }

    fn restarts(&self) -> usize {
        self.writes.borrow().iter().filter(|write| write.ends_with(":restart")).count()
    }

    fn is_in_tree(&self) -> bool {
        CONTROL_PLANE
            .iter()
            .all(|node| Flags::of(&self.process(node, "kube-controller-manager").unwrap().args).is_in_tree())
    }

    async fn kill_before_the_handover(self: &Rc<Self>) {
        self.finishes(until(StepName::ProveNodes)).await;
        self.once_at(self.workload().to_string(), Mishap::KilledBefore);
        assert!(matches!(self.run(MIGRATE).await, Outcome::Killed));
        self.idle(20).await;
        // `status` goes by the real clock.
        self.cluster.put(&lock::lease(), &json!({"spec": {"renewTime": self.clock()}}));
    }
}

#[tokio::test(start_paused = true)]
async fn a_balancer_that_failed_one_handover_must_pass_the_next() {
    for uses_plan in [false, true] {
        let world = world_with(Faults { ccm_cannot_sync: Some("later"), ..Faults::default() }).await;
        // It is newer than the baseline, so only the record of the handover has it.
        world.finishes(until(StepName::ProveNodes)).await;
        world.add_balancer("later");
        let extras = if uses_plan { following(&world.dry_run(MIGRATE).await) } else { Extras::default() };
        world.run_with(MIGRATE, extras.clone()).await.stop();
        world.record_event(
            &world.object(&Kind::Service.within("default", "later")),
            "SyncLoadBalancerFailed",
            true,
            "late",
        );
        world.journals.take();
        let stop = world.run_with(MIGRATE, extras).await.stop();
        assert!(stop.failed[0].seen.contains("service/default/later") && world.is_in_tree(), "{stop:#?}");
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_waiver_by_name_excuses_a_balancer() {
    let world =
        world_with(Faults { ccm_cannot_sync: Some("web"), in_tree_cannot_sync: Some("web"), ..Faults::default() })
            .await;
    world.run(MIGRATE).await.stop();
    world.run_with(MIGRATE, allowing(&["load-balancer"])).await.stop();
    world.run_with(MIGRATE, allowing(&["load-balancer:default/web"])).await.plan();
}

#[tokio::test(start_paused = true)]
async fn a_rollback_proves_a_balancer_that_fails_under_the_ccm() {
    let world = migrated().await;
    world.record_event(&world.object(&Kind::Service.within("default", "web")), "SyncLoadBalancerFailed", true, "no");
    world.faults.borrow_mut().in_tree_cannot_sync = Some("web");
    assert!(world.run(ROLLBACK).await.stop().failed[0].seen.contains("AccessDenied"));
}

#[tokio::test(start_paused = true)]
async fn a_resumed_rollback_proves_the_balancers_too() {
    let world = migrated().await;
    world.faults.borrow_mut().in_tree_cannot_sync = Some("web");
    world.once_at(manager_manifest(), Mishap::KilledAfter);
    assert!(matches!(world.run(ROLLBACK).await, Outcome::Killed));
    for _ in 0..2 {
        assert!(world.run(ROLLBACK).await.stop().failed[0].seen.contains("AccessDenied"));
    }
    world.faults.take();
    world.run_judged(ROLLBACK, Extras::default()).await.plan();
}

#[tokio::test(start_paused = true)]
async fn a_pod_that_its_node_would_not_admit_again_blocks_both_ways() {
    let world = World::new().await;
    for command in [MIGRATE, ROLLBACK] {
        world.writes.take();
        world.set_selected_label(WORKERS[1], false);
        assert_eq!((world.run(command).await.blockers(), world.restarts()), (vec!["pod-admission".into()], 0));
        world.set_selected_label(WORKERS[1], true);
        world.run_judged(command, Extras::default()).await.plan();
    }
}

#[tokio::test(start_paused = true)]
async fn a_label_that_goes_during_the_run_stops_it_before_that_restart() {
    let world = World::new().await;
    world.interfere(|world, target| {
        target.ends_with(":restart").then(|| world.set_selected_label(WORKERS[1], false)).and(None)
    });
    assert!(world.run(MIGRATE).await.stop().failed[0].seen.contains("pod/default/web-4"));
    assert_eq!((world.restarts(), world.pods_lost.get()), (1, 0));
}

#[tokio::test(start_paused = true)]
async fn a_pod_that_a_kubelet_rejects_fails_the_run_though_its_container_is_slow_to_stop() {
    for (node, failed_pods_are_deleted) in [(WORKERS[0], false), (CONTROL_PLANE[1], false), (WORKERS[1], true)] {
        let world =
            world_with(Faults { kubelet_rejects_pod: Some(node), failed_pods_are_deleted, ..Faults::default() }).await;
        let stop = world.run(MIGRATE).await.stop();
        assert!(stop.failed[0].seen.contains("UnexpectedAdmissionError"), "{stop:#?}");
    }
}

#[tokio::test(start_paused = true)]
async fn slow_containers_that_are_stopped_without_an_event_stop_the_run_at_the_canary() {
    let world =
        world_with(Faults { kubelet_kills_pods: true, pod_events_are_dropped: true, ..Faults::default() }).await;
    world.run(MIGRATE).await.stop();
    assert_eq!(world.pods_lost.get(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_crash_loop_on_a_runtime_without_sandbox_processes_is_no_lost_sandbox() {
    let world = World::new().await;
    let crash = |world: &World, restarts: u64| {
        let (container, pod) = (format!("web-{restarts}"), pod_on(WORKERS[0]));
        world.cluster.put(&pod, &json!({"status": pod_status(&container, restarts)}));
        world.hosts.host(WORKERS[0]).containers.values_mut().for_each(|ids| *ids = [container.clone()].into());
    };
    crash(&world, 7);
    world.interfere(move |world, target| target.ends_with(":restart").then(|| crash(world, 8)).and(None));
    world.finishes(MIGRATE).await;
}

#[tokio::test(start_paused = true)]
async fn no_waiver_takes_the_ccm_from_a_controller_manager_that_stays_external() {
    let world = migrated().await;
    world.replace_control_plane_node().await;
    let outcome = world.run_with(ROLLBACK, allowing(&["made-after-switch", "backup-missing"])).await;
    assert_eq!(outcome.blockers(), ["rollback-unavailable"]);
    assert!(world.writes.borrow().is_empty());
}

#[tokio::test(start_paused = true)]
async fn verify_passes_balancers_only_on_evidence() {
    let web = |world: &World| world.object(&Kind::Service.within("default", "web"));
    let world = migrated().await;
    assert_eq!(world.verified_sync().await, "passed");
    world.record_event(&web(&world), "UpdateLoadBalancerFailed", true, "no");
    assert_eq!(world.verified_sync().await, "failed");
    world.record_event(&web(&world), "UpdatedLoadBalancer", false, "");
    assert_eq!(world.verified_sync().await, "passed");
    world.record_event(&web(&world), "EnsuringLoadBalancer", false, "");
    assert_eq!(world.verified_sync().await, "unknown");
    world.idle_for_hours().await;
    assert_eq!(world.verified_sync().await, "unknown");
    world.faults.borrow_mut().ccm_cannot_sync = Some("later");
    world.add_balancer("later");
    world.idle(2).await;
    assert_eq!(world.verified_sync().await, "failed");
}

#[tokio::test(start_paused = true)]
async fn a_controller_that_nothing_runs_blocks_the_audit_and_opens_the_status() {
    let (deleted, cut_off) = (migrated().await, World::new().await);
    deleted.cluster.remove(&deleted.workload());
    deleted.idle(10).await;
    cut_off.kill_before_the_handover().await;
    for world in [deleted, cut_off] {
        assert_eq!(world.audit().await.exit(Severity::Blocker), Exit::Blocked);
        let status = world.status().await;
        assert!(
            text(&status["condition"]).starts_with("Nothing runs")
                && text(&status["nextCommand"]).ends_with(" migrate"),
            "{status:#}"
        );
        for command in [until(StepName::ProveNodes), Command::Rollback { to: Some(StepName::Handover) }, Command::Taint]
        {
            assert!(!matches!(world.run(command).await, Outcome::Done(_)), "{command:?}");
        }
        world.run_judged(MIGRATE, Extras::default()).await.plan();
        assert_eq!(world.status().await["condition"], "Migrated: the CCM runs every cloud controller.");
    }
}

#[tokio::test(start_paused = true)]
async fn a_balancer_that_moves_just_after_its_event_fails_the_run() {
    // The gate is waiting by the time that the second is synced.
    let world = world_with(Faults { seconds_for_each_balancer: 30, ..Faults::default() }).await;
    world.add_balancer("first");
    world.idle(40).await;
    world.finishes(until(StepName::ProveNodes)).await;
    world.interfere(|world, target| {
        let is_handover = target.starts_with("daemonset");
        is_handover.then(|| world.later(25, |world| world.faults.borrow_mut().ccm_replaces_balancers = true)).and(None)
    });
    assert!(world.run(until(StepName::Handover)).await.stop().failed[0].seen.contains("moved from old.elb"));
}

#[tokio::test(start_paused = true)]
async fn node_deletion_without_proof_needs_its_waiver() {
    let (azure, alibaba) = (World::on("azure").await, World::on("alibabacloud").await);
    azure.cluster.paths.borrow_mut().insert("/version".into(), r#"{"gitVersion": "v1.28.0"}"#.into());
    for world in [azure, alibaba] {
        assert_eq!(world.run(MIGRATE).await.blockers(), ["node-deletion"]);
    }
    let vsphere = World::on("vsphere").await;
    vsphere.cluster.put(&Kind::Node.named(WORKERS[0]), &json!({"spec": {"providerID": null}}));
    assert_eq!(vsphere.run(MIGRATE).await.blockers(), ["provider-id"]);
}

#[tokio::test(start_paused = true)]
async fn what_cannot_be_listed_is_unknown_also_in_a_snapshot() {
    let world = migrated().await;
    for kind in [Kind::StatefulSet, Kind::CronJob, Kind::PersistentVolume, Kind::Pod, Kind::Node] {
        world.forbidden.set(Some(kind));
        let live = world.audit().await;
        assert_eq!(live.exit(Severity::Action), Exit::Unknown, "{kind:?}: {:#?}", live.audit.findings);
        let saved = Audited::new(live.collected, true).unwrap();
        assert_eq!(saved.exit(Severity::Action), Exit::Unknown, "{kind:?}");
    }
    let status = world.status().await;
    assert!(status["nodes"].is_null() && text(&status["condition"]).starts_with("Unknown"), "{status:#}");
}

#[tokio::test(start_paused = true)]
async fn a_dead_machine_loses_its_node_at_every_safe_stop() {
    for step in [StepName::Handover, StepName::Kubelets, StepName::Apiserver] {
        let world = World::new().await;
        world.finishes(until(step)).await;
        world.terminate(WORKERS[0]);
        world.idle(60).await;
        assert_eq!(world.cluster.peek(&Kind::Node.named(WORKERS[0])), None, "after {step}");
        world.run_judged(MIGRATE, Extras::default()).await.plan();
    }
}

#[tokio::test(start_paused = true)]
async fn a_machine_that_is_reclaimed_during_the_run_does_not_stop_it() {
    for write in [
        format!("{}:restart", WORKERS[0]),
        format!("{}:restart", WORKERS[1]),
        kubeadm::usual_path(Component::ApiServer),
    ] {
        let world = World::new().await;
        world.interfere(move |world, target| {
            target.ends_with(&write).then(|| world.later(1, |world| world.terminate(WORKERS[1]))).and(None)
        });
        world.run_judged(MIGRATE, Extras::default()).await.plan();
    }
}

#[tokio::test(start_paused = true)]
async fn the_deletion_of_a_node_whose_host_answers_fails_the_run() {
    for write in [KUBELET_FLAGS.to_string(), kubeadm::usual_path(Component::ApiServer)] {
        let world = World::new().await;
        world.interfere(move |world, target| {
            target.ends_with(&write).then(|| world.cluster.remove(&Kind::Node.named(WORKERS[1]))).and(None)
        });
        assert!(world.run(MIGRATE).await.stop().failed[0].seen.contains(WORKERS[1]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_ccm_that_cannot_start_gives_the_controllers_back() {
    for is_resumed in [false, true] {
        let world = world_with(Faults { image_is_lost_at_the_handover: true, ..Faults::default() }).await;
        let before = world.texts();
        if is_resumed {
            world.kill_before_the_handover().await;
        }
        let stop = world.run(MIGRATE).await.stop();
        world.idle(20).await;
        assert_eq!((stop.undo_failed, world.texts()), (vec![], before));
        assert!(world.is_in_tree() && world.owner(Controller::Service).is_some());
    }
}

#[tokio::test(start_paused = true)]
async fn balancers_that_take_longer_than_an_event_lasts_are_proven() {
    let world = World::new().await;
    (0..35).for_each(|number| world.add_balancer(&format!("a{number}")));
    world.finishes(until(StepName::ProveNodes)).await;
    world.faults.borrow_mut().seconds_for_each_balancer = 110;
    world.finishes(until(StepName::Handover)).await;
    assert!(world.now() > 3600);
}

#[tokio::test(start_paused = true)]
async fn no_gate_waits_for_a_service_controller_that_is_turned_off() {
    let world = World::new().await;
    CONTROL_PLANE
        .iter()
        .for_each(|node| world.change_file(node, &manager_manifest(), "=aws", "=aws\n    - --controllers=*,-service"));
    world.idle(10).await;
    world.finishes(MIGRATE).await;
    assert_eq!(world.ccm_controllers().unwrap(), "cloud-node,cloud-node-lifecycle");
    world.finishes(ROLLBACK).await;
}

/// The world checks at every instant that the balancer has a server.
#[tokio::test(start_paused = true)]
async fn the_balancer_in_front_of_the_api_servers_always_has_one() {
    let world = world_with(Faults { api_balancer_delay: Some(80), ..Faults::default() }).await;
    world.change_kubeadm_config("kind:", "controlPlaneEndpoint: api.example.com:6443\nkind:");
    world.once_at(format!("{}:{}", CONTROL_PLANE[1], kubeadm::usual_path(Component::ApiServer)), Mishap::KilledBefore);
    assert!(matches!(world.run(MIGRATE).await, Outcome::Killed));
    world.finishes(MIGRATE).await;
    world.finishes(ROLLBACK).await;
}

#[tokio::test(start_paused = true)]
async fn a_drain_is_done_only_when_its_pods_run_again() {
    let world = World::with_volume().await;
    world.cluster.put(&Kind::Node.named(WORKERS[1]), &json!({"spec": {"unschedulable": true}}));
    let taint = json!({"spec": {"taints": [{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}]}});
    CONTROL_PLANE.iter().for_each(|node| world.cluster.put(&Kind::Node.named(node), &taint));
    let warnings = world.dry_run(MIGRATE).await.findings;
    assert!(
        warnings.iter().any(|finding| finding.rule == "drain" && finding.message.contains("Pending")),
        "{warnings:#?}"
    );
    world.faults.borrow_mut().nothing_is_scheduled = true;
    let stop = world.run(MIGRATE).await.stop();
    assert!(stop.failed[0].seen.contains("statefulset/default/db") && world.restarts() == 1, "{stop:#?}");
}

#[tokio::test(start_paused = true)]
async fn cleanup_is_refused_half_way() {
    let (stopped, cut_off, turned_round) = (World::new().await, World::new().await, migrated().await);
    stopped.finishes(until(StepName::Kubelets)).await;
    cut_off.kill_before_the_handover().await;
    turned_round.finishes(Command::Rollback { to: Some(StepName::Kubelets) }).await;
    for world in [stopped, cut_off, turned_round] {
        assert_eq!(world.run(Command::Cleanup).await.failure().exit, Exit::Blocked);
        assert!(!world.finishes(ROLLBACK).await.steps.is_empty());
        world.finishes(Command::Cleanup).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_rollback_after_an_upgrade_keeps_the_new_images() {
    let upgrade = |world: &World| {
        for (node, component) in CONTROL_PLANE.iter().flat_map(|node| Component::CONTROL_PLANE.map(|one| (node, one))) {
            world.change_file(node, &kubeadm::usual_path(component), "v1.25.3", "v1.26.1");
        }
    };
    for waivers in [&[][..], &["file-changed"]] {
        let (world, expected) = (migrated().await, World::new().await);
        [&world, &expected].iter().for_each(|world| upgrade(world));
        world.idle(10).await;
        world.run_with(ROLLBACK, allowing(waivers)).await.plan();
        let lines = |world: &World, node: &str| {
            let mut lines: Vec<_> =
                world.texts().0[node].values().flat_map(|text| text.lines().map(String::from)).collect();
            lines.sort();
            lines
        };
        CONTROL_PLANE.iter().for_each(|node| assert_eq!(lines(&world, node), lines(&expected, node)));
    }
}

#[tokio::test(start_paused = true)]
async fn taint_obeys_the_lock_the_rules_and_the_identity_gate() {
    let world = migrated().await;
    let (first, second) = tokio::join!(world.run(ROLLBACK), async {
        world.idle(1).await;
        world.run(Command::Taint).await
    });
    first.plan();
    assert!(second.failure().message.contains("holds the cluster lock"));

    let world = migrated().await;
    world.cluster.put(&Kind::Node.named(WORKERS[0]), &json!({"spec": {"providerID": "k3s://a"}}));
    assert_eq!(world.run(Command::Taint).await.blockers(), ["provider-id"]);

    let world = migrated().await;
    world.interfere(|world, target| {
        let moved = json!({"status": {"addresses": [{"type": "InternalIP", "address": "10.9.9.9"}]}});
        target
            .ends_with(WORKERS[0])
            .then(|| world.later(0, move |world| world.cluster.put(&Kind::Node.named(WORKERS[0]), &moved)))
            .and(None)
    });
    assert!(world.run(Command::Taint).await.stop().failed[0].seen.contains("10.9.9.9"));
    assert_eq!(world.object(&lock::lease())["spec"].get("holderIdentity"), None);
}

#[tokio::test(start_paused = true)]
async fn ctrl_c_in_taint_still_repairs_the_network_on_gce() {
    let world = World::on("gce").await;
    world.finishes(MIGRATE).await;
    world.once_at(WORKERS[0].into(), Mishap::Interrupted);
    assert!(world.run(Command::Taint).await.stop().pause.is_some());
    let node = world.node(WORKERS[0]);
    assert!(!node.network_unavailable && node.taints.iter().all(|taint| taint.key != UNINITIALIZED_TAINT));
}

impl World {
    /// The outcomes of the probes of a Node, a volume and a balancer, and of the check that balancers sync.
    async fn probed(self: &Rc<Self>) -> String {
        let session = self.session();
        let (events, is_interrupted) = (|event| self.events.borrow_mut().push(event), || self.is_interrupted.get());
        let operator = self.operator(&events, &is_interrupted);
        let before = self.state();
        self.events.take();
        let mut verified = verify::verify(&session, None).await.unwrap();
        verified.probe(&PlanContext::new(&session, &operator, false), true).await.unwrap();
        assert!(matches!(&self.events.borrow()[0], Event::Notice { message } if message.starts_with("the probe will")));
        self.idle(10).await;
        assert_same(&self.state(), &before, "after the probe");
        let outcome = |name| text(&json!(verified.checks.iter().find(|check| check.check == name).unwrap().outcome));
        [NODE_PROBE, VOLUME_PROBE, BALANCER_PROBE, SYNC].map(outcome).join(" ")
    }
}

#[tokio::test(start_paused = true)]
async fn a_probe_finds_what_a_look_cannot_and_leaves_nothing() {
    let world = World::with_volume().await;
    world.finishes(MIGRATE).await;
    world.idle_for_hours().await;
    assert_eq!(world.probed().await, "passed passed passed passed");
    let faults = Faults {
        wrong_region: true,
        driver_cannot_attach: true,
        ccm_cannot_sync: Some("ccmctl-probe"),
        ..Faults::default()
    };
    world.faults.replace(faults);
    assert_eq!(world.probed().await, "failed failed failed passed");

    world.faults.borrow_mut().wrong_region = false;
    world.once_at("pod/kube-system/ccmctl-scratch-awselasticblockstore".into(), Mishap::Interrupted);
    let began = world.now();
    assert_eq!(world.probed().await, "passed unknown unknown passed");
    assert!(world.now() < began + 60);
}

#[tokio::test(start_paused = true)]
async fn a_workload_that_is_scaled_to_zero_keeps_its_node_too() {
    let world = World::new().await;
    let pod = json!({"spec": {"nodeSelector": {"kubernetes.io/hostname": "ip-3"}}});
    world.cluster.put(&Kind::StatefulSet.within("default", "idle"), &json!({"spec": {"replicas": 0, "template": pod}}));
    assert_eq!(world.run(MIGRATE).await.blockers(), ["node-labels"]);
}

#[tokio::test(start_paused = true)]
async fn no_kubelet_restarts_while_the_pod_of_the_last_is_not_ready_again() {
    let world = World::new().await;
    world.interfere(|world, target| {
        if target == format!("{}:restart", WORKERS[0]) {
            let mut status = pod_status("web", 0);
            status["containerStatuses"][0]["ready"] = false.into();
            world.cluster.put(&pod_on(WORKERS[0]), &json!({"status": status}));
            world.later(90, |world| world.cluster.put(&pod_on(WORKERS[0]), &json!({"status": pod_status("web", 0)})));
        } else if target.ends_with(":restart") {
            assert_eq!(world.object(&pod_on(WORKERS[0]))["status"]["containerStatuses"][0]["ready"], true);
        }
        None
    });
    world.finishes(MIGRATE).await;
}
