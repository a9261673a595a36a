//! Helm's values, `eject`, and the update of a CCM that a chart has.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::ccm_pods::CHART_CCM;
use super::fault_injection_tests::assert_same;
use super::fixture::SECRET;
use super::upgrade::{ROTATED, to};
use super::*;
use crate::model::{Exit, is_managed};
use crate::provider::chart::chart_workload;

async fn ejected() -> (Rc<World>, Value) {
    let world = World::migrated("aws").await;
    let task = world.asks(Command::Eject, StepName::Helm).await;
    assert!(
        task.commands[1].starts_with("helm install cloud-controller-manager ")
            && !task.commands[1].contains("ownership")
    );
    let values = world.helm_values().await;
    world.helm_install(&values).await;
    world.finishes(Command::Eject).await;
    (world, values)
}

fn with_controllers(values: &Value, list: &str) -> Value {
    let (mut values, flag) = (values.clone(), "--controllers=");
    *values["args"].as_array_mut().unwrap().iter_mut().find(|arg| arg.as_str().unwrap().starts_with(flag)).unwrap() =
        format!("{flag}{list}").into();
    values
}

#[tokio::test(start_paused = true)]
async fn the_chart_takes_over_and_keeps_the_secret() {
    let (world, _) = ejected().await;
    assert!(world.owner(Controller::Service).unwrap().contains(CHART_CCM));
    let state = world.state();
    let left: Vec<_> =
        state.keys().filter(|key| key.contains("aws-cloud-controller-manager") && !key.contains(" runs ")).collect();
    let secret = Kind::Secret.in_system("aws-cloud-controller-manager");
    assert_eq!(left, [&secret.to_string()]);
    assert!(
        !is_managed(&world.object(&secret))
            && world.cluster.peek(&Kind::ServiceAccount.in_system("someone-elses")).is_some()
    );
    assert_eq!(world.finishes(Command::Eject).await.steps, []);
}

#[tokio::test(start_paused = true)]
async fn a_chart_that_differs_or_does_not_work_leaves_the_ccm_with_ccmctl() {
    for is_different in [true, false] {
        let world = World::migrated("aws").await;
        let mut values = world.helm_values().await;
        if is_different {
            values["args"].as_array_mut().unwrap().push("--cluster-name=other".into());
        }
        world.faults.borrow_mut().chart_finds_no_machine = !is_different;
        world.helm_install(&values).await;
        let start = world.state();
        let stop = world.run(Command::Eject).await.stop();
        assert!(stop.failed[0].seen.contains(if is_different { "--cluster-name" } else { "taint" }), "{stop:#?}");
        world.idle(10).await;
        assert_same(&world.state(), &start, "after the undo");
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_minor_of_the_charts_ccm_is_asked_for_and_proven() {
    let (world, mut values) = ejected().await;
    world.asks(to(26), StepName::Kubernetes).await;
    world.run_release(26).await;
    world.writes.take();
    let task = world.asks(to(26), StepName::UpdateCcm).await;
    let image = world.cloud().provider().image(crate::model::Minor(26)).unwrap();
    assert!(task.edits[0].after.contains(&image));
    values["image"]["tag"] = image.rsplit(':').next().into();
    world.faults.borrow_mut().ccm_cannot_sync = Some("web");
    world.helm_install(&values).await;
    assert!(world.run(to(26)).await.stop().failed[0].seen.contains("AccessDenied"));
    world.faults.take();
    world.finishes(to(26)).await;
    assert!(!world.writes.borrow().contains(&chart_workload().to_string()));
}

#[tokio::test(start_paused = true)]
async fn a_new_config_of_the_charts_ccm_is_proven_before_it_may_delete_nodes() {
    let (world, values) = ejected().await;
    let (start, rotate) = (world.state(), Command::Upgrade(Upgrade::Credential(ROTATED)));
    let task = world.asks(rotate, StepName::UpdateCcm).await;
    assert!(task.edits[0].after.contains("--controllers=cloud-node\n") && !format!("{task:?}").contains(ROTATED));
    world.asks(rotate, StepName::UpdateCcm).await;

    let secret = Kind::Secret.in_system("aws-cloud-controller-manager");
    world.cluster.put(&secret, &json!({"data": {"AWS_SECRET_ACCESS_KEY": BASE64_STANDARD.encode(ROTATED)}}));
    world.helm_install(&with_controllers(&values, "cloud-node")).await;
    assert!(world.asks(rotate, StepName::UpdateCcm).await.what.contains("cloud-node-lifecycle"));
    world.helm_install(&values).await;
    world.finishes(rotate).await;
    assert!(world.state().keys().eq(start.keys()) && world.owner(Controller::CloudNodeLifecycle).is_some());
}

#[tokio::test(start_paused = true)]
async fn values_are_refused_where_no_chart_can_say_it() {
    for cloud in ["azure", "vsphere", "gce", "digitalocean"] {
        let world = World::migrated(cloud).await;
        let failure = helm::values(&world.session(), None).await.err().unwrap();
        assert!(failure.exit == Exit::Blocked && failure.message.starts_with("no chart can express"), "{failure:?}");
    }
    let world = World::migrated("aws").await;
    let mut template = world.object(&world.workload())["spec"]["template"].clone();
    template["spec"]["containers"][0]["env"].as_array_mut().unwrap().push(json!({"name": "TOKEN", "value": SECRET}));
    world.cluster.put(&world.workload(), &json!({"spec": {"template": template}}));
    let message = helm::values(&world.session(), None).await.err().unwrap().message;
    assert!(message.contains("TOKEN") && !message.contains(SECRET));

    let world = World::migrated("aws").await;
    let role = json!({"metadata": {"annotations": {"eks.amazonaws.com/role-arn": "ccm"}}});
    world.cluster.put(&Kind::ServiceAccount.in_system(&world.workload().name), &role);
    assert!(world.run(Command::Eject).await.failure().message.contains("role-arn"));
}

#[tokio::test(start_paused = true)]
async fn the_values_of_each_chart_are_as_recorded() {
    for cloud in ["aws", "openstack"] {
        let world = World::migrated_with_driver(cloud).await;
        for minor in 23..=27 {
            world.asks(to(minor), StepName::Kubernetes).await;
            world.run_release(minor).await;
            world.finishes(to(minor)).await;
        }
        for (name, driver) in [("ccm", None), ("driver", Some(world.driver()))] {
            let text = helm::values(&world.session(), driver).await.unwrap().product.unwrap();
            assert!(!text.contains(SECRET) && text.contains("--webhook-secure-port=0") == driver.is_none());
            let path = format!("testdata/helm/{cloud}-{name}.yaml");
            if std::env::var_os("UPDATE").is_some() {
                std::fs::write(&path, &text).unwrap();
            }
            assert_eq!(std::fs::read_to_string(path).unwrap(), text, "run `UPDATE=1 cargo test`");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn no_other_command_brings_a_second_ccm_or_writes_to_the_charts() {
    let (world, _) = ejected().await;
    let start = world.state();
    assert_eq!(world.finishes(MIGRATE).await.steps, []);
    assert!(!matches!(world.run(ROLLBACK).await, Outcome::Done(_)));
    assert_same(&world.state(), &start, "after a rollback without --gitops");
    world.choices.borrow_mut().lasting.gitops = true;
    world.writes.take();
    world.asks(ROLLBACK, StepName::Handover).await;
    assert!(!world.writes.borrow().contains(&chart_workload().to_string()));
}
