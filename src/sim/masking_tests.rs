//! Secrets in unexpected places of the hosts' files, from the plan to the rollback.

use std::rc::Rc;

use super::fixture::{CONTROL_PLANE, KUBELET_FLAGS, KUBELET_UNIT, WORKERS};
use super::{Extras, MIGRATE, ROLLBACK, World};
use crate::installer::kubeadm;
use crate::model::{Change, Component, Plan, Rewrite};

const TOKEN: &str = "hunter2";
const PROBE: &str =
    "    readinessProbe: {httpGet: {port: 1, httpHeaders: [{name: Authorization, value: Bearer hunter2}]}}\n";

async fn world_with_tokens() -> Rc<World> {
    let world = World::new().await;
    for name in CONTROL_PLANE.into_iter().chain(WORKERS) {
        let mut host = world.hosts.host(name);
        for path in Component::CONTROL_PLANE.map(kubeadm::usual_path) {
            host.files.entry(path).and_modify(|file| *file += &format!("{PROBE}# was hunter2\n"));
        }
        *host.files.get_mut(KUBELET_UNIT).unwrap() += "ExecStartPost=/bin/login hunter2\n";
        *host.files.get_mut(KUBELET_FLAGS).unwrap() += "# was hunter2\nKEY=\"a\nb\"\n";
    }
    world.idle(30).await;
    world
}

/// As release 0.1.0 masked these files.
fn as_first_released(mut plan: Plan) -> Plan {
    let stages =
        plan.steps.iter_mut().flat_map(|step| &mut step.operations).flat_map(|operation| &mut operation.stages);
    for change in stages.flat_map(|stage| &mut stage.changes) {
        let Change::EditFile { rewrite: Rewrite { before, after, .. }, .. } = change else { continue };
        for text in [before, after] {
            *text = text
                .replace("{name: REDACTED, value: REDACTED}", "{name: Authorization, value: Bearer hunter2}")
                .replace("# REDACTED", "# was hunter2")
                .replace("ExecStartPost=REDACTED", "ExecStartPost=/bin/login hunter2")
                .replace("REDACTED\\\nREDACTED", "REDACTED");
        }
    }
    assert!(format!("{plan:?}").contains("Bearer hunter2"));
    plan
}

#[tokio::test(start_paused = true)]
async fn a_token_in_a_probe_or_a_comment_stays_on_its_host() {
    let world = world_with_tokens().await;
    let before = world.texts();
    let plan = world.finishes(MIGRATE).await;
    assert!(format!("{:?}", world.texts()).contains(TOKEN));
    let snapshot = world.session().collect_for_plan(None).await.unwrap().snapshot;
    let rollback = world.finishes(ROLLBACK).await;
    assert!(!format!("{plan:?}{snapshot:?}{rollback:?}{:?}{:?}", world.journals, world.events).contains(TOKEN));
    assert_eq!(world.texts(), before);
}

#[tokio::test(start_paused = true)]
async fn a_plan_that_hid_less_still_runs_and_still_goes_stale() {
    let world = world_with_tokens().await;
    let extras = Extras { saved: Some(as_first_released(world.dry_run(MIGRATE).await)), ..Extras::default() };
    let change = |from: &str, to: &str| {
        let mut host = world.hosts.host(WORKERS[0]);
        let file = host.files.get_mut(KUBELET_FLAGS).unwrap();
        *file = file.replace(from, to);
    };
    change("OTHER=", "ANOTHER=");
    let stale = format!("{:?}", world.run_with(MIGRATE, extras.clone()).await.failure());
    assert!(stale.contains("is stale") && stale.contains("ANOTHER") && !stale.contains(TOKEN), "{stale}");
    change("ANOTHER=", "OTHER=");
    world.run_with(MIGRATE, extras).await.plan();
    assert!(world.dry_run(MIGRATE).await.steps.is_empty());
}
