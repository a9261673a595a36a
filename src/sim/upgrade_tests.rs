use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::csi_driver_tests::without_driver;
use super::fault_injection_tests::assert_same;
use super::fixture::{CONTROL_PLANE, SECRET, WORKERS};
use super::storage_tests::names;
use super::upgrade::{ROTATED, UNPULLABLE, WRONG, to};
use super::volumes::DISK;
use super::*;
use crate::flags::template;
use crate::installer::kubeadm;
use crate::model::{Component, Exit, Minor, Pause, ROLE_LABELS};
use crate::provider::samples::SAMPLES;

const ROTATE: Command = Command::Upgrade(Upgrade::Credential(ROTATED));
const PATCH: &str = "mirror/ccm:v1.25.16";
const ALL: [Component; 3] = [Component::ApiServer, Component::ControllerManager, Component::Kubelet];

impl World {
    fn template(&self, workload: &ObjectRef) -> Value {
        self.object(workload)["spec"]["template"].clone()
    }

    fn ccm_image(&self) -> String {
        template::images(&self.template(&self.workload())).pop_first().unwrap().1
    }

    /// The real values of every Secret, without the comment in the config.
    fn secrets(&self) -> String {
        let secrets = self.cluster.all(Kind::Secret);
        let values = secrets.iter().flat_map(|secret| secret["data"].as_object().unwrap().values());
        values
            .map(|value| String::from_utf8(BASE64_STANDARD.decode(value.as_str().unwrap()).unwrap()).unwrap())
            .collect::<String>()
            .replace(&format!("# {SECRET}"), "")
    }

    fn flags(&self, component: Component) -> Vec<String> {
        let mut args = self.process(CONTROL_PLANE[0], component.program()).unwrap().args;
        args.retain(|arg| arg.starts_with("--") && !arg.starts_with("--oidc"));
        args
    }

    async fn goes_to(self: &Rc<Self>, minor: u16) -> Plan {
        self.asks(to(minor), StepName::Kubernetes).await;
        self.run_release(minor).await;
        self.finishes(to(minor)).await
    }

    async fn audit_for(self: &Rc<Self>, minor: u16) -> crate::audit::Audit {
        let mut session = self.session();
        session.spec.target = Some(Minor(minor).into());
        let collected = session.collect(None).await.unwrap();
        crate::audit::audit(&collected.snapshot, &collected.spec).unwrap()
    }
}

/// tests/releases starts the real programs with the flags that this writes.
#[tokio::test(start_paused = true)]
async fn from_1_22_to_1_34_with_a_volume() {
    let world = super::csi_driver_tests::without_driver("aws").await;
    world.run_release(22).await;
    let gates = "CSIMigration=true,CSIMigrationGCE=false,CSIMigrationAzureFile=false,KubeletCredentialProviders=true,DisableCloudProviders=false,InTreePluginGCEUnregister=true";
    world.add_flag(&ALL, "feature-gates", gates).await;
    world.add_flag(&ALL[..1], "enable-admission-plugins", "NodeRestriction,PersistentVolumeLabel").await;
    world.add_flag(&ALL[..2], "cloud-provider-gce-lb-src-cidrs", "130.211.0.0/22").await;
    world.finishes(MIGRATE).await;
    world.choices.take();
    let (migrated, mut table) = (ALL.map(|component| world.flags(component)), json!({}));

    let audit = world.audit_for(31).await;
    assert!(audit.at_least(Severity::Blocker).count() > 0);
    assert_eq!((audit.migration_blockers, audit.upgrade.len()), (Some(0), 9));
    let commands = &audit.upgrade[0].commands;
    assert_eq!([&commands[0], &commands[3]], ["ccmctl upgrade --to 1.23"; 2]);
    assert!(commands[1].starts_with("kubeadm upgrade apply \"v1.23.${PATCH_1_23:?}\""));

    for minor in 23..=34 {
        let plan = world.goes_to(minor).await;
        assert!(names(&plan).starts_with("update-ccm") && json!(plan).to_string().contains("scratch"), "{minor}");
        assert_eq!(Some(world.ccm_image()), world.cloud().provider().image(Minor(minor)));
        assert!(world.owner(Controller::CloudNodeLifecycle).is_some() && world.balancers_sync());
        assert_eq!(world.audit_for(minor).await.at_least(Severity::Blocker).count(), 0, "{minor}");
        for (component, migrated) in ALL.into_iter().zip(&migrated).filter(|_| [29, 31].contains(&minor)) {
            table[format!("1.{minor}")][component.program()] =
                json!({"migrated": migrated, "upgraded": world.flags(component)});
        }
    }
    assert_eq!((world.address_of_web(), world.pods_lost.get()), ("old.elb".into(), 0));
    let stored = world.texts().1.to_string();
    assert!(
        stored.contains("NodeRestriction")
            && !["CSIMigration", "PersistentVolumeLabel", "gce"].iter().any(|word| stored.contains(word))
    );

    let (path, text) = ("tests/releases/upgraded.json", format!("{table:#}\n"));
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(path, &text).unwrap();
    }
    assert_eq!(std::fs::read_to_string(path).unwrap(), text, "run `UPDATE=1 cargo test`");
}

#[tokio::test(start_paused = true)]
async fn each_ccm_that_has_images_moves_through_three_minors() {
    for cloud in ["openstack", "azure", "digitalocean"] {
        let world = World::migrated(cloud).await;
        for minor in (1..=3).map(|more| world.cloud().minor + more) {
            world.goes_to(minor).await;
            assert_eq!(Some(world.ccm_image()), world.cloud().provider().image(Minor(minor)), "{cloud}");
            assert_eq!(world.finishes(MIGRATE).await.steps, [], "{cloud} {minor}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_minor_is_not_skipped_and_a_migration_comes_first() {
    let world = World::new().await;
    assert!(world.run(to(26)).await.failure().message.contains("no CCM"));
    world.finishes(Command::Migrate { until: Some(StepName::ProveNodes) }).await;
    for command in [to(26), ROTATE, Command::Eject] {
        assert_eq!(world.run(command).await.failure().exit, Exit::Blocked);
    }
    world.finishes(MIGRATE).await;
    for command in [to(27), to(24), Command::Upgrade(Upgrade::Resume)] {
        assert_eq!(world.run(command).await.failure().exit, Exit::Usage);
    }
    world.run_release(26).await;
    assert!(world.run(to(27)).await.failure().message.contains("more than one minor behind"));
}

#[tokio::test(start_paused = true)]
async fn a_rollback_works_until_the_release_that_ends_it() {
    let world = World::new().await;
    world.add_flag(&ALL, "feature-gates", "CSIMigrationOpenStack=true").await;
    world.finishes(MIGRATE).await;
    assert!(world.asks(to(26), StepName::Kubernetes).await.cautions[0].contains("still works"));
    world.run_release(26).await;
    world.finishes(to(26)).await;
    world.finishes(ROLLBACK).await;
    for flags in ALL.map(|component| world.flags(component).join(" ")) {
        assert!(flags.contains("--cloud-provider=aws") && !flags.contains("OpenStack"), "{flags}");
    }
    assert!(world.cluster.all(Kind::Secret).is_empty() && !world.texts().1.to_string().contains("OpenStack"));

    world.finishes(MIGRATE).await;
    assert!(world.asks(to(27), StepName::Kubernetes).await.cautions[0].contains("Rollback ends"));
    world.run_release(27).await;
    assert!(world.run(ROLLBACK).await.blockers().contains(&"rollback-unavailable".into()));
}

#[tokio::test(start_paused = true)]
async fn a_rollback_after_csi_migration_has_become_the_default_keeps_the_driver() {
    let world = World::migrated_with_driver("aws").await;
    world.goes_to(23).await;
    world.finishes(ROLLBACK).await;
    assert!(world.cluster.peek(&world.driver().controller()).is_some() && world.ccm_controllers().is_none());
}

#[tokio::test(start_paused = true)]
async fn a_credential_is_rotated_after_cleanup_and_from_another_machine() {
    for sample in SAMPLES.iter().filter(|sample| sample.cloud != "gce") {
        println!("{}", sample.cloud);
        let world = World::migrated(sample.cloud).await;
        world.finishes(Command::Cleanup).await;
        world.journals.take();
        let before = (world.template(&world.workload()), world.texts());
        let plan = json!(world.finishes(ROTATE).await).to_string();
        assert!(!plan.contains(ROTATED) && !plan.contains(SECRET));
        assert!(world.secrets().contains(ROTATED) && !world.secrets().contains(SECRET));
        assert_eq!((world.template(&world.workload()), world.texts()), before);
        assert_eq!(world.finishes(ROTATE).await.steps, []);
    }
}

#[tokio::test(start_paused = true)]
async fn the_driver_gets_the_new_credential_too() {
    for cloud in ["aws", "openstack", "azure"] {
        let world = World::migrated_with_driver(cloud).await;
        assert_eq!(names(&world.finishes(ROTATE).await), "update-ccm update-driver commit finish", "{cloud}");
        assert!(!world.secrets().contains(SECRET), "{cloud}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_gate_leaves_everything_as_it_was() {
    let cases = [
        (Upgrade::Credential(WRONG), Faults::default(), "taint"),
        (Upgrade::Image(UNPULLABLE), Faults::default(), "ImagePullBackOff"),
        (Upgrade::DriverImage(UNPULLABLE), Faults::default(), "ImagePullBackOff"),
        (Upgrade::Credential(ROTATED), Faults { ccm_cannot_sync: Some("web"), ..Faults::default() }, "AccessDenied"),
        (Upgrade::Credential(ROTATED), Faults { driver_cannot_reach_cloud: true, ..Faults::default() }, "Unauthorized"),
    ];
    for (upgrade, faults, seen) in cases {
        let world = World::migrated_with_driver("aws").await;
        let start = world.state();
        world.faults.replace(faults);
        let stop = world.run(Command::Upgrade(upgrade)).await.stop();
        assert!(stop.failed[0].seen.contains(seen) && stop.undo_failed.is_empty(), "{stop:#?}");
        assert!(![SECRET, WRONG, ROTATED].iter().any(|secret| format!("{stop:?}").contains(secret)));
        world.idle(20).await;
        assert_same(&world.state(), &start, seen);
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_update_of_a_driver_takes_its_new_switches_back() {
    let world = without_driver("vsphere").await;
    world.register_volume(DISK);
    world.run_release(22).await;
    world.finishes(MIGRATE).await;
    world.choices.take();
    let (object, minor) = (Kind::ConfigMap.in_system(world.driver().config_map.unwrap()), world.minor() + 1);
    let upgrade = Command::Upgrade(Upgrade::ToWithImage(minor, "mirror/ccm:v1.23.0"));
    let switches = || world.object(&object)["data"].clone();

    let start = switches();
    // The CCM of 1.23 has a variable more, which counts as a new config.
    world.allows.set(Some("config-credentials"));

    world.asks(upgrade, StepName::Kubernetes).await;
    world.run_release(minor).await;
    world.faults.borrow_mut().driver_cannot_reach_cloud = true;
    let stop = world.run(upgrade).await.stop();
    assert_eq!(
        (stop.failed[0].unit.step, stop.undo_failed.len(), switches()),
        (StepName::UpdateDriver, 0, start.clone())
    );
    world.faults.take();
    world.finishes(upgrade).await;
    assert_ne!(switches(), start);
}

#[tokio::test(start_paused = true)]
async fn a_balancer_that_the_new_ccm_moves_fails_the_update() {
    let world = World::migrated("aws").await;
    world.faults.borrow_mut().ccm_replaces_balancers = true;
    assert!(
        world.run(Command::Upgrade(Upgrade::Image(PATCH))).await.stop().failed[0].seen.contains("moved from old.elb")
    );
}

#[tokio::test(start_paused = true)]
async fn what_the_operator_has_added_to_the_ccm_stays() {
    let world = World::migrated("aws").await;
    let mut own = world.template(&world.workload());
    own["spec"]["containers"][0]["args"].as_array_mut().unwrap().push("--v=4".into());
    own["spec"]["containers"][0]["env"].as_array_mut().unwrap().push(json!({"name": "TOKEN", "value": SECRET}));
    world.cluster.put(&world.workload(), &json!({"spec": {"template": own}}));
    world.idle(10).await;
    assert!(!json!(world.finishes(Command::Upgrade(Upgrade::Image(PATCH))).await).to_string().contains(SECRET));
    own["spec"]["containers"][0]["image"] = PATCH.into();
    assert_eq!(world.template(&world.workload()), own);
}

#[tokio::test(start_paused = true)]
async fn a_saved_plan_is_resumed_and_goes_stale() {
    let world = World::migrated_with_driver("aws").await;
    let extras = Extras { saved: Some(world.dry_run(ROTATE).await), ..Extras::default() };
    world.writes.take();
    world.run_into(ROTATE, extras.clone(), (6, Mishap::KilledAfter)).await;
    world.run_with(ROTATE, extras).await.plan();
    assert!(!world.secrets().contains(SECRET));

    let world = World::migrated("aws").await;
    let patch = Command::Upgrade(Upgrade::Image(PATCH));
    let extras = Extras { saved: Some(world.dry_run(patch).await), ..Extras::default() };
    assert!(
        world
            .run_with(Command::Upgrade(Upgrade::Image("mirror/ccm:v1.25.17")), extras)
            .await
            .failure()
            .message
            .contains("stale")
    );
}

#[tokio::test(start_paused = true)]
async fn a_window_that_is_too_short_changes_nothing() {
    let world = World::migrated("aws").await;
    let start = world.state();
    let stop =
        world.run_with(ROTATE, Extras { window: Some(Duration::from_secs(1)), ..Extras::default() }).await.stop();
    assert!(stop.pause.as_ref().is_some_and(|pause| !matches!(pause, Pause::Waiting { .. })), "{stop:#?}");
    assert_same(&world.state(), &start, "after the window");
}

#[tokio::test(start_paused = true)]
async fn a_ccm_that_goes_by_the_master_label_blocks_the_upgrade_to_1_24() {
    let world = World::new().await;
    world.run_release(23).await;
    let [new, old, _] = ROLE_LABELS;
    for name in CONTROL_PLANE {
        world.cluster.put(&Kind::Node.named(name), &json!({"metadata": {"labels": {new: null, old: ""}}}));
    }
    world.finishes(MIGRATE).await;
    world.asks(to(24), StepName::Kubernetes).await;

    world.cluster.put(&world.workload(), &json!({"spec": {"template": {"spec": {"nodeSelector": {old: ""}}}}}));
    world.idle(10).await;
    assert_eq!(world.run(to(24)).await.blockers(), ["ccm-placement"]);
}

#[tokio::test(start_paused = true)]
async fn a_node_that_is_not_ready_is_not_left_to_an_unproven_config() {
    let world = World::migrated("aws").await;
    let ready = json!([{"type": "Ready", "status": "Unknown"}]);
    world.start(WORKERS[0], "kubelet", None);
    world.cluster.put(&Kind::Node.named(WORKERS[0]), &json!({"status": {"conditions": ready}}));
    assert!(world.run(ROTATE).await.blockers().contains(&"node-not-ready".into()));
}

#[tokio::test(start_paused = true)]
async fn a_node_that_joins_gets_the_gates_of_the_migrated_ones() {
    use crate::workflow::installer::RewriteOptions;
    let world = World::migrated_with_driver("aws").await;
    let mut options =
        RewriteOptions { goal: Default::default(), stage: StepName::Finish, with_credentials: false, plugin_api: None };
    crate::workflow::joining::follow_cluster(&world.session().collect(None).await.unwrap(), &mut options).unwrap();
    let join = "apiVersion: kubeadm.k8s.io/v1beta3\nkind: JoinConfiguration\nnodeRegistration:\n  kubeletExtraArgs:\n    cloud-provider: aws\n    feature-gates: CSIMigrationAWSComplete=false\n";
    let (rewritten, _) = crate::installer::rewrite(join, options.goal).unwrap().unwrap();
    let gates = Flags::of(&world.flags(Component::Kubelet)).feature_gates();
    assert!(!rewritten.contains("Complete"), "{rewritten}");
    assert!(!gates.is_empty() && gates.keys().all(|gate| rewritten.contains(&format!("{gate}=true"))), "{rewritten}");
}

#[tokio::test(start_paused = true)]
async fn nobody_is_told_to_upgrade_with_a_stored_provider_or_with_no_ccm_running() {
    let world = World::migrated("aws").await;
    let stored = world.texts().1;
    let old = stored.to_string().replace("cloud-provider: external", "cloud-provider: aws");
    world.cluster.put(&kubeadm::config_map(), &json!({"data": old.parse::<Value>().unwrap()}));
    assert!(world.run(to(26)).await.failure().message.contains("would write it back"));
    world.finishes(MIGRATE).await;
    world.asks(to(26), StepName::Kubernetes).await;

    world
        .cluster
        .put(&world.workload(), &json!({"spec": {"template": {"metadata": {"labels": {"image": UNPULLABLE}}}}}));
    world.idle(10).await;
    assert!(world.run(to(26)).await.blockers().contains(&"controller-missing".into()));
}

#[tokio::test(start_paused = true)]
async fn the_stored_configs_of_the_kubelet_and_of_kube_proxy_lose_their_gates() {
    let world = World::migrated("aws").await;
    let (kept, configs) =
        ("featureGates:\n  Other: true\n", [("kubelet-config", "kubelet"), ("kube-proxy", "config.conf")]);
    for (name, key) in configs {
        world.cluster.put(
            &Kind::ConfigMap.in_system(name),
            &json!({"data": {key: format!("{kept}  CSIMigrationOpenStack: true\n")}}),
        );
    }
    world.asks(to(26), StepName::Kubernetes).await;
    for (name, key) in configs {
        assert_eq!(world.object(&Kind::ConfigMap.in_system(name))["data"][key], kept);
    }
}

#[tokio::test(start_paused = true)]
async fn a_config_for_another_cluster_or_an_empty_one_is_refused() {
    let world = World::migrated("aws").await;
    world.allows.take();
    let config = |text| Command::Upgrade(Upgrade::Config(text));
    assert_eq!(
        world.run(config("[Global]\nZone = us-east-1a\nKubernetesClusterID = other\n")).await.blockers(),
        ["config-scope"]
    );
    assert!(world.run(config("")).await.failure().message.contains("has no setting"));

    // A plan for the same config does not cover a new credential.
    let extras = Extras { saved: Some(world.dry_run(ROTATE).await), ..Extras::default() };
    assert!(
        world
            .run_with(config("[Global]\nZone = us-east-1a\n# \n"), extras)
            .await
            .failure()
            .message
            .contains("another config")
    );
}

#[tokio::test(start_paused = true)]
async fn a_pull_secret_must_exist_and_a_commit_of_it_is_waited_for() {
    let (world, command) = (World::migrated("aws").await, Command::Upgrade(Upgrade::PullSecret));
    assert!(world.run(command).await.failure().message.contains("does not exist"));
    world.choices.borrow_mut().lasting.gitops = true;
    for _ in 0..2 {
        world.asks(command, StepName::UpdateCcm).await;
    }
    world
        .cluster
        .put(&world.workload(), &json!({"spec": {"template": {"spec": {"imagePullSecrets": [{"name": "login"}]}}}}));
    world.finishes(command).await;
}

#[tokio::test(start_paused = true)]
async fn no_other_command_gives_an_unproven_config_its_controllers() {
    let world = World::migrated("aws").await;
    world.run_into(Command::Upgrade(Upgrade::Credential(WRONG)), Extras::default(), (2, Mishap::KilledAfter)).await;
    let unproven = world.template(&world.workload());
    assert!(world.has_wrong_config(&unproven));
    for command in [MIGRATE, Command::Eject, to(26)] {
        let outcome = world.run(command).await;
        assert!(matches!(outcome, Outcome::Refused(_) | Outcome::Failed(_)), "{command:?}: {outcome:#?}");
    }
    assert_eq!(world.template(&world.workload()), unproven);
    world.finishes(ROLLBACK).await;
    assert_same(&world.state(), &World::new().await.state(), "after the rollback");
}
