//! The CCM's config once it is in the cluster: what keeps it, and what replaces it.

use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::fixture::{CONTROL_PLANE, SECRET};
use super::{Command, Extras, MIGRATE, Outcome, World};
use crate::collect::ConfigOverrides;
use crate::model::{Change, Kind, ObjectRef, Plan, StepName};
use crate::provider::samples::SAMPLES;
use crate::workflow::generate;

const ROTATED: &str = "rotated-secret";
const PREPARE: Command = Command::Migrate { until: Some(StepName::Prepare) };

impl World {
    fn ccm_secret(&self) -> ObjectRef {
        Kind::Secret.in_system(&self.workload().name)
    }

    fn secret_data(&self) -> Value {
        self.object(&self.ccm_secret())["data"].clone()
    }

    /// Returns the Secret's new data.
    fn rotate_credentials(&self) -> Value {
        let mut data = self.secret_data();
        for value in data.as_object_mut().unwrap().values_mut() {
            *value = BASE64_STANDARD.encode(decoded(value).replace(SECRET, ROTATED)).into();
        }
        assert_ne!(data, self.secret_data());
        self.cluster.put(&self.ccm_secret(), &json!({"data": data}));
        data
    }

    async fn delete_ccm(&self) {
        self.cluster.remove(&self.workload());
        self.idle(30).await;
    }

    /// With these flags in the place of those that the cloud's operator usually gives.
    async fn plan_with(self: &Rc<Self>, overrides: ConfigOverrides) -> Plan {
        let mut session = self.session();
        session.spec.provider = self.provider_flag();
        let crate::collect::Collected { snapshot, spec, .. } =
            session.collect_for_plan(Some(&overrides)).await.unwrap();
        let audit = crate::audit::audit(&snapshot, &spec).unwrap();
        crate::plan::plan(&snapshot, &spec, &audit, Default::default()).unwrap()
    }
}

fn decoded(value: &Value) -> String {
    String::from_utf8(BASE64_STANDARD.decode(value.as_str().unwrap()).unwrap()).unwrap()
}

fn written(plan: &Plan, kind: Kind) -> Option<&Value> {
    plan.changes().find_map(|change| match change {
        Change::PutObject { manifest, .. } if manifest.object.kind == kind => Some(&manifest.content),
        _ => None,
    })
}

fn notes(plan: &Plan) -> String {
    plan.steps.iter().flat_map(|step| &step.notes).cloned().collect()
}

#[tokio::test(start_paused = true)]
async fn a_deleted_ccm_comes_back_with_its_secret_as_it_is() {
    for cloud in ["aws", "openstack"] {
        let world = World::migrated(cloud).await;
        let pod = || world.object(&world.workload())["spec"]["template"].clone();
        let (before, rotated) = (pod(), world.rotate_credentials());
        world.delete_ccm().await;
        let plan = world.finishes(MIGRATE).await;
        assert_eq!((world.secret_data(), pod()), (rotated, before), "{cloud}");
        assert!(!format!("{plan:?}{:?}{:?}", world.journals, world.events).contains(ROTATED));
    }
}

#[tokio::test(start_paused = true)]
async fn on_every_cloud_a_kept_secret_gives_the_ccm_that_was_first_planned() {
    for sample in &SAMPLES {
        let world = World::on(sample.cloud).await;
        world.allows.set(Some(if sample.cloud == "cloudstack" { "load-balancer" } else { "node-deletion" }));
        let first = world.dry_run(MIGRATE).await;
        world.finishes(PREPARE).await;
        world.rotate_credentials();
        let plan = world.plan_with(ConfigOverrides::default()).await;
        assert_eq!(written(&plan, Kind::Secret), None, "{}", sample.cloud);
        assert_eq!(written(&plan, Kind::DaemonSet), written(&first, Kind::DaemonSet), "{}", sample.cloud);
        assert_eq!(crate::plan::departures(&first, &plan), [""; 0], "{}", sample.cloud);
        assert!(!format!("{plan:?}").contains(ROTATED));
    }
}

#[tokio::test(start_paused = true)]
async fn a_config_that_was_corrected_on_the_hosts_is_taken_as_the_plan_says() {
    let world = World::new().await;
    world.finishes(PREPARE).await;
    for name in CONTROL_PLANE {
        world.hosts.host(name).files.get_mut("/etc/cloud.conf").unwrap().push_str("VPC = corrected\n");
    }
    let said = notes(&world.dry_run(MIGRATE).await);
    for part in ["is kept", "--cloud-config", "kubectl -n kube-system delete secret aws-cloud-controller-manager"] {
        assert!(said.contains(part), "{said}");
    }
    world.cluster.remove(&world.ccm_secret());
    world.finishes(MIGRATE).await;
    assert!(decoded(&world.secret_data()["cloud.conf"]).contains("corrected"));
}

#[tokio::test(start_paused = true)]
async fn a_given_config_replaces_the_secrets_config_and_keeps_its_variables() {
    let world = World::migrated("aws").await;
    world.rotate_credentials();
    world.cluster.put(&world.ccm_secret(), &json!({"data": {"cloud.conf": BASE64_STANDARD.encode("[broken")}}));
    world.delete_ccm().await;
    assert!(matches!(world.run(MIGRATE).await, Outcome::Refused(_)));
    world.gives_config.set(true);
    assert!(notes(&world.finishes(MIGRATE).await).contains("--cloud-config replaces"));
    assert_eq!(decoded(&world.secret_data()["cloud.conf"]), world.cloud_config());
    assert_eq!(decoded(&world.secret_data()["AWS_SECRET_ACCESS_KEY"]), ROTATED);
}

#[tokio::test(start_paused = true)]
async fn a_setting_changes_one_key_of_the_secrets_config() {
    let world = World::migrated("openstack").await;
    world.delete_ccm().await;
    let plan = world
        .plan_with(ConfigOverrides { settings: vec!["region=north".parse().unwrap()], ..ConfigOverrides::default() })
        .await;
    let config = written(&plan, Kind::Secret).unwrap()["stringData"]["cloud.conf"].as_str().unwrap();
    assert!(config.contains("north") && config.contains("https://keystone"), "{config}");
}

#[tokio::test(start_paused = true)]
async fn a_config_that_is_gone_with_its_secret_is_asked_for() {
    let world = World::migrated("aws").await;
    world.delete_ccm().await;
    world.cluster.remove(&world.ccm_secret());
    assert!(world.run(MIGRATE).await.blockers().contains(&"cloud config".into()));
}

#[tokio::test(start_paused = true)]
async fn a_saved_plan_goes_on_with_the_secret_that_it_made() {
    for gives_config in [false, true] {
        let world = World::new().await;
        world.gives_config.set(gives_config);
        let extras = Extras { saved: Some(world.dry_run(MIGRATE).await), ..Extras::default() };
        world.run_with(PREPARE, extras.clone()).await.plan();
        world.rotate_credentials();
        world.run_with(MIGRATE, extras).await.plan();
        assert_eq!(decoded(&world.secret_data()["AWS_SECRET_ACCESS_KEY"]), ROTATED);
    }
}

#[tokio::test(start_paused = true)]
async fn after_cleanup_every_clouds_manifests_have_the_secret_that_is_in_use() {
    for sample in &SAMPLES {
        let world = World::migrated(sample.cloud).await;
        world.finishes(Command::Cleanup).await;
        let rotated = world.rotate_credentials();
        let (session, overrides) = (world.session(), ConfigOverrides::default());
        let mut collected = session.collect(Some(&overrides)).await.unwrap();
        session.add_ccm_config(&mut collected, &overrides).await.unwrap();
        assert!(!format!("{:?}", collected.snapshot).contains(ROTATED));

        let manifests = generate::manifests_of(collected, None, StepName::Finish).unwrap();
        let secret = manifests.product.unwrap().into_iter().find(|found| found.object.kind == Kind::Secret).unwrap();
        let in_use: Value = rotated.as_object().unwrap().iter().map(|(key, value)| (key, decoded(value))).collect();
        assert_eq!(secret.content["stringData"], in_use, "{}", sample.cloud);
    }
}

#[tokio::test(start_paused = true)]
async fn a_ccms_config_is_read_from_the_hosts_that_it_runs_on() {
    let world = World::migrated("aws").await;
    let volume = json!({"name": "config", "hostPath": {"path": "/etc/"}});
    world.cluster.put(&world.workload(), &json!({"spec": {"template": {"spec": {"volumes": [volume]}}}}));
    let written = async || {
        let (session, overrides) = (world.session(), ConfigOverrides::default());
        let mut collected = session.collect(Some(&overrides)).await.unwrap();
        session.add_ccm_config(&mut collected, &overrides).await.unwrap();
        generate::cloud_conf(collected, false).map(|generated| generated.product.unwrap())
    };
    assert_eq!(written().await.unwrap(), world.cloud_config());
    world.hosts.host(CONTROL_PLANE[1]).files.get_mut("/etc/cloud.conf").unwrap().push_str("VPC = other\n");
    assert!(written().await.unwrap_err().message.contains("differs between"));
}

#[tokio::test(start_paused = true)]
async fn the_environment_replaces_a_credential_in_the_secret() {
    let world = World::migrated("openstack").await;
    world.delete_ccm().await;
    let mut env = crate::model::Secrets::default();
    env.insert("OS_PASSWORD", ROTATED);
    let overrides = ConfigOverrides { env: Some(env), ..ConfigOverrides::default() };
    let collected = world.session().collect_for_plan(Some(&overrides)).await.unwrap();

    let ccm_spec =
        crate::provider::CcmSpec::new(world.cloud().provider(), &collected.snapshot, &collected.spec).unwrap();
    let config = ccm_spec.config_text(&collected.secrets).unwrap();
    assert!(!ccm_spec.keeps_secret() && config.contains(ROTATED) && config.contains("https://keystone"), "{config}");
}
