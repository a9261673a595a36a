//! Migrations and adoptions of the other clouds.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::behaviour::CCM;
use super::fixture::{CONTROL_PLANE, SECRET, WORKERS};
use super::{Command, Extras, MIGRATE, Mishap, Outcome, ROLLBACK, World};
use crate::flags::Flags;
use crate::model::{Controller, Gate, Kind, Plan, StepName};
use crate::provider::samples::SAMPLES;

impl World {
    /// CloudStack's operator has renamed the balancer's rules. The others have checked the CCM's credentials.
    async fn migrate(self: &Rc<Self>) -> Outcome {
        let allow = vec![if self.cloud().cloud == "cloudstack" { "load-balancer" } else { "node-deletion" }];
        self.run_with(MIGRATE, Extras { allow, ..Extras::default() }).await
    }

    /// Without the balancer that an adoption builds, which stays.
    fn restorable_state(&self) -> BTreeMap<String, String> {
        let mut state = self.state();
        state.retain(|key, _| !self.is_adoption() || key != "service/default/web");
        state
    }

    fn has_every_network(&self) -> bool {
        CONTROL_PLANE.iter().chain(&WORKERS).all(|name| !self.node(name).network_unavailable)
    }
}

fn losses(plan: &Plan) -> String {
    plan.operations().flat_map(|operation| operation.irreversible.clone()).collect()
}

#[tokio::test(start_paused = true)]
async fn every_cloud_is_migrated_and_rolled_back() {
    for sample in &SAMPLES {
        println!("{}", sample.cloud);
        let world = World::on(sample.cloud).await;
        let start = world.restorable_state();
        let plan = world.migrate().await.plan();
        for node in CONTROL_PLANE.iter().chain(&WORKERS) {
            assert!(world.process(node, "kubelet").unwrap().args.contains(&"--cloud-provider=external".into()));
        }
        assert!(world.has_every_network());
        assert_eq!(world.migrate().await.plan().steps, []);
        assert!(!format!("{plan:?}{:?}{:?}", world.journals, world.events).contains(SECRET));
        world.finishes(ROLLBACK).await;
        world.idle(5).await;
        assert_eq!(world.restorable_state(), start);
    }
}

/// The shared fault schedules run on AWS, whose plan has none of these clouds' own changes.
#[tokio::test(start_paused = true)]
async fn a_kill_at_a_change_that_only_one_cloud_has_is_resumed_and_rolled_back() {
    let canary = Kind::Node.named(WORKERS[0]).to_string();
    for (cloud, target) in [("gce", &*canary), ("cloudstack", "service/default/web"), ("azure", "service/default/web")]
    {
        let undisturbed = World::on(cloud).await;
        let start = undisturbed.state();
        undisturbed.migrate().await.plan();
        undisturbed.idle(5).await;
        let writes = undisturbed.writes.take();
        let points: Vec<_> = (0..writes.len()).filter(|at| writes[*at] == target).collect();
        assert!(!points.is_empty());
        for (at, mishap) in points.into_iter().flat_map(|at| [(at, Mishap::KilledBefore), (at, Mishap::KilledAfter)]) {
            for goes_on in [true, false] {
                let world = World::on(cloud).await;
                world.interfere(move |world, _| (world.writes.borrow().len() == at).then_some(mishap));
                assert!(matches!(world.migrate().await, Outcome::Killed));
                world.idle(10).await;
                (if goes_on { world.migrate().await } else { world.run(ROLLBACK).await }).plan();
                world.idle(5).await;
                let context = format!("{cloud}: {mishap:?} at {at}, going on: {goes_on}");
                assert_eq!(world.state(), if goes_on { undisturbed.state() } else { start.clone() }, "{context}");
                assert!(world.has_every_network(), "{context}");
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn cloudstack_pins_the_address_and_finds_the_leader_in_its_endpoints() {
    let world = World::on("cloudstack").await;
    assert_eq!(world.run(MIGRATE).await.blockers(), ["load-balancer"]);
    assert!(world.cluster.peek(&Kind::Lease.in_system("kube-controller-manager")).is_none());
    assert!(losses(&world.migrate().await.plan()).contains("this stays, also after a rollback"));
    let service = world.object(&Kind::Service.within("default", "web"));
    assert_eq!(
        [&service["spec"]["loadBalancerIP"], &service["status"]["loadBalancer"]["ingress"][0]["hostname"]],
        ["old.elb"; 2]
    );
    let writes = world.writes.borrow().clone();
    let first = writes.iter().find(|write| write.ends_with("kube-controller-manager.yaml")).unwrap();
    assert!(first.starts_with(CONTROL_PLANE[1]), "the leader went first");
    assert!(losses(&world.dry_run(ROLLBACK).await).contains("keeps its loadBalancerIP"));
}

/// That there are never two is checked at every instant.
#[tokio::test(start_paused = true)]
async fn a_cloud_allocator_changes_hands_at_the_handover() {
    let world = World::on("gce").await;
    let allocators = || {
        let args = |program| world.process(CONTROL_PLANE[0], program).unwrap().args;
        ["kube-controller-manager", CCM].map(|program| Flags::of(&args(program)).selects(Controller::NodeIpam))
    };
    world.finishes(Command::Migrate { until: Some(StepName::ProveNodes) }).await;
    assert_eq!(allocators(), [true, false]);
    world.finishes(Command::Migrate { until: Some(StepName::Handover) }).await;
    assert_eq!(allocators(), [false, true]);
    assert!(world.texts().1.to_string().contains("*,bootstrapsigner,tokencleaner,-nodeipam"));
}

#[tokio::test(start_paused = true)]
async fn an_adoption_says_what_stays() {
    let world = World::on("digitalocean").await;
    let plan = world.migrate().await.plan();
    assert!(losses(&plan).contains("providerID, which can never change"));
    assert!(plan.findings.iter().any(|finding| finding.message.contains("gets a new balancer")));
    assert_eq!(world.node(WORKERS[0]).provider_id.unwrap(), "digitalocean://3");
    let secret = world.object(&Kind::Secret.in_system(&world.workload().name));
    assert_eq!(secret["data"]["DO_ACCESS_TOKEN"], "cGxhbnRlZC1zZWNyZXQ=");
}

#[tokio::test(start_paused = true)]
async fn a_ccm_that_polls_and_deletes_from_the_start_is_planned_for() {
    let world = World::on("alibabacloud").await;
    world.allows.set(Some("node-deletion"));
    let plan = world.dry_run(MIGRATE).await;
    let operations = |name| plan.steps.iter().filter(move |step| step.name == name).flat_map(|step| &step.operations);
    let waits = |name| -> Vec<_> {
        let gates = operations(name).flat_map(|operation| &operation.stages).flat_map(|stage| &stage.gates);
        gates.filter(|gate| matches!(gate, Gate::TaintCleared { .. })).map(|gate| gate.deadline().as_secs()).collect()
    };
    assert_eq!(waits(StepName::ProveNodes), [420; CONTROL_PLANE.len() + WORKERS.len()]);
    assert_eq!(waits(StepName::Kubelets), [0; 0]);
    assert!(
        operations(StepName::StartCcm)
            .any(|operation| operation.irreversible.concat().contains("the deletion of a Node"))
    );
}

#[tokio::test(start_paused = true)]
async fn a_node_manager_comes_and_goes_with_its_ccm_whichever_of_them_a_kill_leaves() {
    let manager = Kind::DaemonSet.in_system("azure-cloud-node-manager");
    for (mishap, goes_on) in
        [Mishap::KilledBefore, Mishap::KilledAfter].into_iter().flat_map(|one| [(one, true), (one, false)])
    {
        let world = World::on("azure").await;
        world.cluster.paths.borrow_mut().insert("/version".into(), r#"{"gitVersion": "v1.28.0"}"#.into());
        let (start, ccm) = (world.state(), world.workload().to_string());
        world.interfere(move |_, target| (target == ccm).then_some(mishap));
        assert!(matches!(world.migrate().await, Outcome::Killed) && world.cluster.peek(&manager).is_some());
        world.interfere(|_, _| None);
        if goes_on {
            world.migrate().await.plan();
            assert!(world.cluster.peek(&manager).is_some() && world.migrate().await.plan().steps.is_empty());
        }
        world.finishes(ROLLBACK).await;
        world.idle(5).await;
        assert_eq!(world.state(), start);
    }
}

#[tokio::test(start_paused = true)]
async fn one_component_that_could_still_start_in_tree_is_no_way_back_for_the_rest() {
    let world = World::on("gce").await;
    let configz = serde_json::json!({"kubeletconfig": {"featureGates": {"DisableCloudProviders": false}}});
    world
        .cluster
        .paths
        .borrow_mut()
        .insert(format!("/api/v1/nodes/{}/proxy/configz", CONTROL_PLANE[0]), configz.to_string());
    world.finishes(MIGRATE).await;
    world.cluster.paths.borrow_mut().insert("/version".into(), r#"{"gitVersion": "v1.29.0"}"#.into());
    assert!(world.run(ROLLBACK).await.blockers().contains(&"rollback-unavailable".into()));
}
