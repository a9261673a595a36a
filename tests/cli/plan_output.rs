//! A plan as its reviewer reads it.

use serde_json::{Value, json};

use crate::{SNAPSHOT, run, run_with, snapshot_with};

fn dry_run(options: &[&str], status: i32) -> String {
    let args = [&["migrate", "--dry-run", "--from", SNAPSHOT], options].concat();
    run_with(&[("COLUMNS", "80")], &args, "", status).out
}

#[test]
fn the_summary_is_the_start_of_the_plan_and_fits_a_screen() {
    let (summary, plan) = (dry_run(&["--summary"], 0), dry_run(&[], 0));
    assert!(plan.starts_with(&summary) && summary.lines().count() < 40, "{summary}");
    assert!(summary.lines().all(|line| line.chars().count() <= 80), "{summary}");
    let labels = ["Restarts", "Drains", "API down", "Balancers", "Nodes", "Services", "No undo", "Window", "  finish"];
    assert!(labels.iter().all(|label| summary.contains(&format!("\n{label} "))), "{summary}");
    assert_eq!(dry_run(&["--summary", "-o", "json"], 2), "");
}

#[test]
fn new_objects_come_after_every_change_to_what_exists() {
    let plan = dry_run(&[], 0);
    let (changes, objects) = plan.split_once("\nNew objects, in full\n").unwrap();
    assert!(changes.contains("+    - --cloud-provider=external") && !changes.contains("/dev/null"));
    assert_eq!(objects.matches("--- /dev/null").count(), changes.matches("change    create").count());
}

#[test]
fn markdown_has_its_diffs_folded_below_a_first_page() {
    let (first, page) = (dry_run(&["--summary", "-o", "markdown"], 0), dry_run(&["-o", "markdown"], 0));
    assert!(page.starts_with(&first) && first.contains("| **No undo** |") && first.contains("| handover | 2 |"));
    let unfolded: String = page.split("<details>").map(|part| part.rsplit("</details>").next().unwrap()).collect();
    assert!(page.contains("```diff") && !unfolded.contains("```") && unfolded.lines().count() < 100, "{unfolded}");
}

#[test]
fn findings_that_differ_in_their_subject_are_one_and_keep_each_ones_evidence() {
    let audit = run(&["audit", "--from", SNAPSHOT], "", 0).out;
    assert_eq!(audit.matches("node-rename").count(), 1);
    assert!(["cp2", "w1", "stale-w2"].iter().all(|name| audit.contains(&format!("would call itself {name}\n"))));
    assert!(audit.lines().any(|line| line.trim() == "kubelet/ip-198-18-0-22.ec2.internal"), "{audit}");
}

#[test]
fn explain_gives_a_procedure() {
    let [waivable, strict] = ["node-not-ready", "drain"].map(|rule| run(&["explain", rule], "", 0).out);
    assert!(waivable.contains("Set NODE to") && waivable.contains("$ kubectl describe node \"$NODE\"\n"));
    assert!(waivable.contains("When is that safe?") && strict.contains("It cannot be waived"));
}

fn summary_with(edit: impl Fn(&mut Value)) -> String {
    run(&["migrate", "--dry-run", "--summary", "--from", "-"], snapshot_with(edit), 0).out
}

#[test]
fn an_endpoint_that_is_one_node_by_any_name_takes_the_api_down() {
    for (endpoint, said) in [("ip-198-18-0-12.ec2.internal", "about 60 s"), ("api.example.com", "none, if")] {
        let summary = summary_with(|snapshot| {
            let config = &mut snapshot["kubeadmConfig"]["known"]["value"];
            *config =
                config.as_str().unwrap().replace("Endpoint: 198.18.0.11", &format!("Endpoint: {endpoint}")).into();
        });
        assert!(summary.contains(&format!("API down  {said}")), "{summary}");
    }
}

#[test]
fn a_worker_that_is_excluded_is_no_second_backend() {
    let label = "node.kubernetes.io/exclude-from-external-load-balancers";
    let summary = summary_with(|snapshot| snapshot["nodes"]["known"]["value"][4]["labels"][label] = json!(""));
    assert!(summary.contains("no backend for about 10 s"), "{summary}");
}

#[test]
fn none_is_not_said_of_what_was_not_read() {
    let summary = run(&["migrate", "--dry-run", "--summary", "--from", "testdata/dump.yaml"], "", 0).out;
    for label in ["Drains", "API down", "Services"] {
        assert!(summary.contains(&format!("\n{label:10}not known")), "{summary}");
    }
}
