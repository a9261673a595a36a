//! Migrations in which the test plays the operator, the sync or the installer.

use serde_json::json;

use super::fault_injection_tests::assert_same;
use super::fixture::{CONTROL_PLANE, KUBELET_FLAGS, SECRET, WORKERS};
use super::*;
use crate::model::{Component, CredentialSetup, Pause, PluginBuild, Task};
use crate::provider::{self, CcmSpec};

impl World {
    pub(super) async fn asks(self: &Rc<Self>, command: Command, step: StepName) -> Task {
        let stop = self.run(command).await.stop();
        assert!(matches!(&stop.pause, Some(Pause::Waiting { before }) if before.step == step), "{stop:#?}");
        let Some(Event::Asking { task, .. }) = self.events.take().pop() else { panic!() };
        assert!(!format!("{task:?}").contains(SECRET));
        task
    }

    /// Applies what `generate manifests --stage` gives, with Flux's label.
    async fn sync(self: &Rc<Self>, start: &crate::model::Snapshot, step: StepName) {
        let mut options = MigrationSpec::default();
        options.choices.lasting.existing_secret = Some("theirs".into());
        for manifest in CcmSpec::new(provider::named("aws").unwrap(), start, &options).unwrap().manifests(step).unwrap()
        {
            self.cluster.put(&manifest.object, &manifest.content);
            self.cluster
                .put(&manifest.object, &json!({"metadata": {"labels": {"kustomize.toolkit.fluxcd.io/name": "ccm"}}}));
        }
        self.idle(10).await;
    }

    pub(super) async fn rewrite(&self, hosts: &[&str], path: &str, old: &str, new: &str) {
        for name in hosts {
            let mut host = self.hosts.host(name);
            let text = host.files[path].replace(old, &new.replace("NAME", name));
            host.files.insert(path.into(), text);
            host.restarts_requested.extend((path == KUBELET_FLAGS).then_some(Component::Kubelet));
        }
        self.idle(10).await;
    }

    pub(super) async fn roll_control_plane(&self, old: &str, new: &str) {
        for component in Component::CONTROL_PLANE {
            self.rewrite(&CONTROL_PLANE, &crate::installer::kubeadm::usual_path(component), old, new).await;
        }
    }
}

const IN_TREE: &str = "--cloud-provider=aws";
const EXTERNAL: &str = "--cloud-provider=external";
const PINNED: &str = "--cloud-provider=external --hostname-override=NAME";

#[tokio::test(start_paused = true)]
async fn with_gitops_each_stage_is_asked_for_and_no_committed_object_is_written() {
    let world = World::new().await;
    let (start, texts) = (world.session().collect(None).await.unwrap().snapshot, world.texts());
    world.choices.borrow_mut().lasting.gitops = true;
    for step in [StepName::StartCcm, StepName::Handover] {
        let task = world.asks(MIGRATE, step).await;
        assert!(task.commands[0].starts_with(&format!("ccmctl generate manifests --stage {step} --existing-secret")));
        // The record remembers the mode, and a run that comes too early asks again.
        world.choices.take();
        assert_eq!(world.asks(MIGRATE, step).await, task);
        world.sync(&start, step).await;
    }
    world.finishes(MIGRATE).await;
    assert_eq!(world.finishes(MIGRATE).await.steps, []);

    world.asks(ROLLBACK, StepName::Handover).await;
    world.sync(&start, StepName::StartCcm).await;
    world.asks(ROLLBACK, StepName::StartCcm).await;
    world.cluster.remove(&world.workload());
    world.idle(1).await;
    world.finishes(ROLLBACK).await;
    assert_eq!((world.texts(), world.cluster.all(Kind::Secret)), (texts, vec![]));
    assert!(!world.writes.borrow().iter().any(|write| write.starts_with("daemonset") || write.contains("role")));
}

#[tokio::test(start_paused = true)]
async fn a_balancer_that_a_commit_has_moved_is_noticed_by_the_next_run() {
    let world = World::new().await;
    let start = world.session().collect(None).await.unwrap().snapshot;
    world.sync(&start, StepName::StartCcm).await;
    assert_eq!(world.run(MIGRATE).await.blockers(), ["owned-object"]);
    world.choices.borrow_mut().lasting.gitops = true;
    world.asks(MIGRATE, StepName::Handover).await;
    world.faults.borrow_mut().ccm_replaces_balancers = true;
    world.sync(&start, StepName::Handover).await;
    assert!(world.run(MIGRATE).await.stop().failed[0].seen.contains("moved from old.elb"));
}

#[tokio::test(start_paused = true)]
async fn an_installer_gets_proven_nodes_and_no_second_ccm() {
    for installer in ["kops", "talos"] {
        let world = World::new().await;
        let (start, texts) = (world.session().collect(None).await.unwrap().snapshot, world.texts());
        world.choices.borrow_mut().lasting.installer = Some(installer.into());
        world.gives_config.set(installer == "talos");
        if installer == "talos" {
            assert_eq!(world.run(MIGRATE).await.blockers(), ["installer-config"]);
            world.allows.set(Some("installer-config"));
        }
        let task = world.asks(MIGRATE, StepName::ControllerManager).await;
        assert_eq!((&task.edits[0].before, &task.edits[0].after), (&task.edits[1].after, &task.edits[1].before));
        assert!(world.node(WORKERS[0]).annotations.contains_key(crate::model::PROVEN_BY));
        world.idle(5).await;
        assert!(
            !world.state().keys().any(|key| key.contains("cloud-controller-manager")),
            "{:#?}",
            world.state().keys()
        );
        world.choices.take();
        assert_eq!(names(&world.dry_run(MIGRATE).await)[0], StepName::ControllerManager);

        world.sync(&start, StepName::StartCcm).await;
        world
            .cluster
            .put(&world.workload(), &json!({"metadata": {"labels": {"kustomize.toolkit.fluxcd.io/name": null}}}));
        world.roll_control_plane(IN_TREE, EXTERNAL).await;
        if installer == "kops" {
            assert!(world.asks(MIGRATE, StepName::Handover).await.commands[0].contains("--stage handover"));
            world.sync(&start, StepName::Handover).await;
        }
        world.asks(MIGRATE, StepName::Kubelets).await;
        assert_eq!(world.ccm_controllers().unwrap(), "cloud-node,service,cloud-node-lifecycle");
        world.hosts.host(WORKERS[1]).files.values_mut().for_each(|text| *text = text.replace(" $NAME", ""));
        world.rewrite(&[CONTROL_PLANE, WORKERS].concat(), KUBELET_FLAGS, IN_TREE, PINNED).await;

        world.finishes(MIGRATE).await;
        assert_eq!((world.finishes(MIGRATE).await.steps, world.texts().1), (vec![], texts.1));
        assert!(!world.writes.borrow().iter().any(|write| write.starts_with("ip-")));

        if installer == "talos" {
            world.asks(ROLLBACK, StepName::ControllerManager).await;
            world.idle(5).await;
            assert_eq!(world.ccm_controllers().unwrap(), "cloud-node");
            world.roll_control_plane(EXTERNAL, IN_TREE).await;
            world.rewrite(&[CONTROL_PLANE, WORKERS].concat(), KUBELET_FLAGS, EXTERNAL, IN_TREE).await;
            world.finishes(ROLLBACK).await;
            world.idle(5).await;
            assert_eq!(world.ccm_controllers(), None);
        }
    }
}

fn names(plan: &Plan) -> Vec<StepName> {
    plan.steps.iter().map(|step| step.name).collect()
}

#[tokio::test(start_paused = true)]
async fn a_preflight_that_fails_takes_its_ccm_away() {
    let world = World::new().await;
    world.choices.borrow_mut().lasting.installer = Some("kops".into());
    world.faults.borrow_mut().wrong_region = true;
    assert_eq!(world.run(MIGRATE).await.stop().undone.len(), 1);
    assert_eq!((world.cluster.all(Kind::DaemonSet), world.ccm_controllers()), (vec![], None));
}

#[tokio::test(start_paused = true)]
async fn a_windows_node_is_asked_for_and_proven_before_nodes_can_be_deleted() {
    let world = World::new().await;
    world.cluster.put(&Kind::Node.named(WORKERS[0]), &json!({"status": {"nodeInfo": {"operatingSystem": "windows"}}}));
    let start = world.state();
    let task = world.asks(MIGRATE, StepName::Kubelets).await;
    assert!(task.edits[0].after.contains(&format!("--hostname-override={}", WORKERS[0])));
    assert!(world.node(WORKERS[0]).annotations.contains_key(crate::model::PROVEN_BY));
    world.rewrite(&WORKERS[..1], KUBELET_FLAGS, IN_TREE, PINNED).await;
    assert_eq!(world.finishes(MIGRATE).await.steps[0].operations[0].target, format!("kubelet/{}", WORKERS[0]));

    assert!(world.asks(ROLLBACK, StepName::Kubelets).await.edits[0].after.contains(IN_TREE));
    world.rewrite(&WORKERS[..1], KUBELET_FLAGS, &PINNED.replace("NAME", WORKERS[0]), IN_TREE).await;
    world.finishes(ROLLBACK).await;
    assert_same(&world.state(), &start, "after the rollback");
    assert!(!world.writes.borrow().iter().any(|write| write.starts_with(WORKERS[0])));
}

#[tokio::test(start_paused = true)]
async fn a_manual_node_is_drained_before_its_gate_is_asked_for() {
    let world = World::with_volume().await;
    world.cluster.put(&Kind::Node.named(WORKERS[0]), &json!({"metadata": {"labels": {"pool": "odd"}}}));
    world.choices.borrow_mut().lasting.manual_nodes = "pool=odd".parse().ok();
    let (start, with_gate) = (world.state(), format!("{IN_TREE} --feature-gates=CSIMigrationAWS=true"));
    let up_to_storage = Command::Migrate { until: Some(StepName::Storage) };
    for (command, old, new) in [(up_to_storage, IN_TREE, with_gate.as_str()), (ROLLBACK, &with_gate, IN_TREE)] {
        world.asks(command, StepName::Storage).await;
        world.rewrite(&WORKERS[..1], KUBELET_FLAGS, old, new).await;
        world.finishes(command).await;
        assert!(world.object(&Kind::Node.named(WORKERS[0]))["spec"]["unschedulable"].is_null());
    }
    assert_same(&world.state(), &start, "after the rollback");
}

#[tokio::test(start_paused = true)]
async fn a_credential_plugin_is_tried_first_and_comes_with_the_one_restart() {
    let world = World::new().await;
    let pod = json!({"containers": [{"image": "123456789012.dkr.ecr.eu-west-1.amazonaws.com/report:1"}]});
    world.cluster.put(
        &Kind::CronJob.within("default", "report"),
        &json!({"spec": {"jobTemplate": {"spec": {"template": {"spec": pod}}}}}),
    );
    assert_eq!(world.dry_run(MIGRATE).await.findings[0].subject, "cronjob/default/report");
    let (start, restarts) =
        (world.state(), || world.writes.borrow().iter().filter(|write| write.ends_with(":restart")).count());
    let give = |text: &str| {
        world.choices.borrow_mut().credential_plugins =
            vec![PluginBuild { architecture: None, sha256: sha256(text.as_bytes()), bytes: 4 }]
    };

    give("broken");
    assert!(world.run(MIGRATE).await.stop().failed[0].seen.contains("no login"));
    assert_eq!((restarts(), world.hosts.host(WORKERS[0]).machine.has_own_plugin), (0, false));
    give(PLUGIN);
    world.finishes(MIGRATE).await;
    assert_eq!(restarts(), 4);
    assert!(Flags::of(&world.process(WORKERS[1], "kubelet").unwrap().args).has(CredentialSetup::CONFIG_FLAG));
    assert!(world.texts().0[WORKERS[1]][CredentialSetup::CONFIG_PATH].contains("ecr-credential-provider"));
    world.finishes(ROLLBACK).await;
    assert_same(&world.state(), &start, "after the rollback");
}
#[tokio::test(start_paused = true)]
async fn a_resumed_edit_that_fails_early_is_restored_and_not_confirmed() {
    let world = World::new().await;
    let files = world.texts().0;
    let pod = json!({"containers": [{"image": "1.dkr.ecr.eu-west-1.amazonaws.com/report:1"}]});
    world.cluster.put(&Kind::Deployment.within("default", "report"), &json!({"spec": {"template": {"spec": pod}}}));
    let builds = |text: &str| vec![PluginBuild { architecture: None, sha256: sha256(text.as_bytes()), bytes: 4 }];
    world.choices.borrow_mut().credential_plugins = builds(PLUGIN);
    world.interfere(|_, target| target.ends_with(":restart").then_some(Mishap::KilledAfter));
    assert!(matches!(world.run(MIGRATE).await, Outcome::Killed));
    world.interference.take();
    world.choices.take();
    assert_eq!(world.run(MIGRATE).await.blockers(), ["registry-credentials"]);
    world.choices.borrow_mut().credential_plugins = builds("broken");
    assert_eq!(world.run(MIGRATE).await.stop().undone.len(), 1);
    assert_eq!(world.texts().0[WORKERS[0]], files[WORKERS[0]]);
}
