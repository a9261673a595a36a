use std::cell::Cell;
use std::rc::Rc;

use serde_json::json;

use super::behaviour::CCM;
use super::fixture::{CONTROL_PLANE, KUBELET_FLAGS, KUBELET_UNIT, SECRET, WORKERS};
use super::{Command, Faults, MIGRATE, World};
use crate::flags::Flags;
use crate::model::{Kind, StepName, Stop, UNINITIALIZED_TAINT};
use crate::state::Record;
use crate::workflow::taint::{Selection, propose_taint};
use crate::workflow::{PlanContext, Proposal};

impl World {
    async fn stops(self: &Rc<Self>, step: StepName, seen: &str) -> Stop {
        let stop = self.run(MIGRATE).await.stop();
        assert!(stop.failed[0].unit.step == step && stop.failed[0].seen.contains(seen), "{stop:#?}");
        assert!(!format!("{stop:?}").contains(SECRET));
        stop
    }
}

pub async fn world_with(faults: Faults) -> Rc<World> {
    let world = World::new().await;
    world.faults.replace(faults);
    world
}

#[tokio::test(start_paused = true)]
async fn a_migration_finishes_and_leaves_nothing_to_do() {
    let world = World::new().await;
    let plan = world.finishes(MIGRATE).await;
    assert_eq!(world.ccm_controllers().unwrap(), "cloud-node,service,cloud-node-lifecycle");
    assert!(!format!("{:?}", world.texts()).contains("aws"));
    assert_eq!(world.finishes(MIGRATE).await.steps, []);

    let snapshot = world.session().collect(None).await.unwrap().snapshot;
    assert!(!format!("{plan:?}{snapshot:?}{:?}", world.journals).contains(SECRET));
    assert_eq!(world.object(&Kind::Secret.in_system(CCM))["data"]["AWS_SECRET_ACCESS_KEY"], "cGxhbnRlZC1zZWNyZXQ=");
}

#[tokio::test(start_paused = true)]
async fn the_leader_goes_last_and_every_change_is_journalled_first() {
    let world = World::new().await;
    world.interfere(|world, target| {
        let is_change = |target: &str| !target.contains("/ccmctl");
        let records = world.journals.borrow().iter().flat_map(|(_, records)| records.clone()).collect::<Vec<_>>();
        let intents = records.iter().filter(|record| matches!(record, Record::Intent { .. })).count();
        assert!(
            !is_change(target) || intents > world.writes.borrow().iter().filter(|target| is_change(target)).count()
        );
        None
    });
    world.finishes(MIGRATE).await;
    let writes = world.writes.borrow();
    let order: Vec<_> = writes
        .iter()
        .filter_map(|write| write.strip_suffix(":/etc/kubernetes/manifests/kube-controller-manager.yaml"))
        .collect();
    assert_eq!(order, [CONTROL_PLANE[1], CONTROL_PLANE[0]]);
}

#[tokio::test(start_paused = true)]
async fn after_any_safe_stop_only_the_rest_is_planned() {
    use StepName::*;
    for (stop, next) in [
        (StartCcm, ProveNodes),
        (ProveNodes, ControllerManager),
        (ControllerManager, Kubelets),
        (Kubelets, Apiserver),
        (Apiserver, Lifecycle),
    ] {
        let world = World::new().await;
        world.finishes(Command::Migrate { until: Some(stop) }).await;
        assert_eq!(world.finishes(MIGRATE).await.steps[0].name, next);
    }
}

#[tokio::test(start_paused = true)]
async fn an_image_that_cannot_be_pulled_is_taken_away_again() {
    let world = world_with(Faults { image_cannot_be_pulled: true, ..Faults::default() }).await;
    world.stops(StepName::StartCcm, "ImagePullBackOff").await;
    assert!(world.cluster.all(Kind::DaemonSet).is_empty());
    world.faults.take();
    world.idle(5).await;
    world.finishes(MIGRATE).await;
}

#[tokio::test(start_paused = true)]
async fn a_wrong_address_is_caught_though_it_is_repaired_at_once() {
    let world = world_with(Faults { ccm_reports_wrong_address: true, ..Faults::default() }).await;
    world.stops(StepName::StartCcm, "had InternalIP 10.9.9.9").await;
    assert_eq!(world.ccm_controllers(), None);
}

#[tokio::test(start_paused = true)]
async fn the_wrong_region_stops_at_the_canary_with_the_ccms_own_error() {
    let world = world_with(Faults { wrong_region: true, ..Faults::default() }).await;
    let before = world.texts();
    let stop = world.stops(StepName::ProveNodes, "the taint is still there").await;
    assert_eq!(stop.failed[0].log[0], "the CCM on ip-1.ec2.internal: instance not found, signed with REDACTED");
    assert_eq!((stop.undone.len(), world.node(WORKERS[0]).is_uninitialized()), (1, false));
    assert_eq!(world.texts(), before);
}

#[tokio::test(start_paused = true)]
async fn a_controller_manager_that_fails_takes_the_earlier_ones_back_with_it() {
    let fails_when_switched = Some(("kube-controller-manager", CONTROL_PLANE[0]));
    let world = world_with(Faults { fails_when_switched, ..Faults::default() }).await;
    let before = world.texts();
    let stop = world.stops(StepName::ControllerManager, "0 processes").await;
    assert_eq!((stop.undone.len(), stop.undo_failed.len(), world.texts()), (2, 0, before));
    assert!(stop.failed[0].log[0].contains("command failed"));
}

#[tokio::test(start_paused = true)]
async fn a_balancer_that_moves_undoes_the_whole_handover() {
    let world = world_with(Faults { ccm_replaces_balancers: true, ..Faults::default() }).await;
    let before = world.texts();
    world.stops(StepName::Handover, "moved from old.elb to new.elb").await;
    assert_eq!((world.texts(), world.ccm_controllers().unwrap()), (before, "cloud-node".into()));
}

#[tokio::test(start_paused = true)]
async fn the_controller_manager_is_not_restored_while_a_ccm_process_lingers() {
    let world =
        world_with(Faults { ccm_replaces_balancers: true, ccm_processes_linger: true, ..Faults::default() }).await;
    let stop = world.stops(StepName::Handover, "moved").await;
    assert_eq!((stop.undone.len(), stop.undo_failed[0].seen.contains("a CCM process still runs")), (0, true));
}

#[tokio::test(start_paused = true)]
async fn a_kubelet_that_does_not_come_back_is_restored_though_its_node_shows_ready() {
    let world = world_with(Faults { fails_when_switched: Some(("kubelet", WORKERS[1])), ..Faults::default() }).await;
    let before = world.texts().0;
    let stop = world.stops(StepName::Kubelets, "no kubelet runs").await;
    assert_eq!(stop.undone[0].target, format!("kubelet/{}", WORKERS[1]));
    assert_eq!(WORKERS.map(|node| world.texts().0[node] == before[node]), [false, true]);
    assert!(Flags::of(&world.process(WORKERS[1], "kubelet").unwrap().args).is_in_tree());
}

#[tokio::test(start_paused = true)]
async fn lost_sandboxes_stop_the_run_at_the_canary() {
    let world = world_with(Faults { kubelet_kills_pods: true, ..Faults::default() }).await;
    world.stops(StepName::Kubelets, "pod/default/web-3 lost its sandbox").await;
    assert!(!world.writes.borrow().contains(&format!("{}:restart", WORKERS[1])));
}

#[tokio::test(start_paused = true)]
async fn a_file_that_changed_since_the_plan_is_neither_edited_nor_restored() {
    let world = World::new().await;
    world.interfere(|world, _| {
        world.hosts.host(WORKERS[0]).files.insert(KUBELET_FLAGS.into(), "ARGS=--theirs\n".into()).and(None)
    });
    let stop = world.stops(StepName::Kubelets, "someone else has changed").await;
    assert_eq!(
        (stop.undone.len(), world.writes.borrow().iter().any(|write| write.starts_with(WORKERS[0]))),
        (0, false)
    );
}

#[tokio::test(start_paused = true)]
async fn a_late_override_is_caught_before_the_restart() {
    let world = World::new().await;
    world.interfere(|world, target| {
        let mut host = world.hosts.host(WORKERS[0]);
        if target.ends_with(KUBELET_FLAGS) && !host.files[KUBELET_UNIT].contains("late") {
            let operation = host.files[KUBELET_UNIT].replace("$ARGS", "$ARGS --hostname-override=late");
            host.files.insert(KUBELET_UNIT.into(), operation);
        }
        None
    });
    world.stops(StepName::Kubelets, "would call itself late").await;
    assert!(!world.writes.borrow().iter().any(|write| write.ends_with(":restart")));
}

#[tokio::test(start_paused = true)]
async fn a_node_that_joins_mid_run_keeps_node_deletion_off_until_it_is_proven() {
    let world = World::new().await;
    let joined = Cell::new(false);
    world.interfere(move |world, _| (!joined.replace(true)).then(|| world.add_node("ip-5.ec2.internal", 5)).and(None));
    world.stops(StepName::ControllerManager, "ip-5.ec2.internal is not proven").await;
    assert_eq!(world.ccm_controllers().unwrap(), "cloud-node");
    let steps: Vec<_> = world.finishes(MIGRATE).await.steps.iter().map(|step| step.name.to_string()).collect();
    assert_eq!(steps[..2], ["prove-nodes", "controller-manager"]);
}

#[tokio::test(start_paused = true)]
async fn a_blocker_changes_nothing() {
    let world = World::new().await;
    world.cluster.put(&Kind::ServiceAccount.in_system(CCM), &json!({}));
    assert_eq!(world.run(MIGRATE).await.blockers(), ["ccm-placement"]);
    assert!(world.writes.borrow().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_taint_that_someone_adds_between_the_read_and_the_write_survives() {
    let world = World::new().await;
    let theirs = json!({"spec": {"taints": [{"key": "theirs", "effect": "NoSchedule"}]}});
    world.interfere(move |world, target| {
        let is_first = world.writes.borrow().len() == 1 && target.ends_with(WORKERS[0]);
        is_first.then(|| world.cluster.put(&Kind::Node.named(WORKERS[0]), &theirs)).and(None)
    });
    let (session, operator) = (world.session(), world.operator(&drop, &|| false));
    let (context, selection) =
        (PlanContext::new(&session, &operator, false), Selection::Names(vec![WORKERS[0].into()]));
    let Ok(Proposal::Job(job)) = propose_taint(&context, &selection, true).await else { panic!() };
    job.run(&session, &operator).await.unwrap().unwrap();
    let keys: Vec<_> = world.node(WORKERS[0]).taints.into_iter().map(|taint| taint.key).collect();
    assert_eq!(keys, ["theirs", UNINITIALIZED_TAINT]);
}
