//! Files that a release wrote open, whole, in every later one. The samples are never written again.

use std::fs;

use serde_json::{Value, json};

use crate::model::{ClusterRef, Format, Plan, RunState, Snapshot, includes};
use crate::state::{Journals, StateFolder, mirror};

fn sample(name: &str) -> String {
    fs::read_to_string(format!("testdata/formats/{name}")).unwrap()
}

fn assert_is_whole(opened: &impl Format, document: &Value) {
    let mut written = json!(opened.labelled());
    written["formatVersion"] = document["formatVersion"].clone();
    assert!(includes(&written, document));
}

#[test]
fn a_snapshot_of_version_1() {
    let document: Value = serde_json::from_str(&sample("snapshot-1.json")).unwrap();
    assert_is_whole(&Snapshot::open(&document.to_string(), "sample").unwrap(), &document);
}

#[test]
fn a_plan_of_version_1() {
    let document: Value = serde_json::from_str(&sample("plan-1.json")).unwrap();
    assert_is_whole(&Plan::open_saved(document.clone(), "sample", crate::model::Purpose::Migrate).unwrap(), &document);
}

#[test]
fn a_journal_of_version_1_and_no_newer_one() {
    let (folder, text) = (tempfile::tempdir().unwrap(), sample("journal-1.jsonl"));
    fs::create_dir(folder.path().join("uid")).unwrap();
    let latest = |text: &str| {
        fs::write(folder.path().join("uid/1.jsonl"), text).unwrap();
        StateFolder(folder.path().into()).latest(&ClusterRef { uid: Some("uid".into()), ..ClusterRef::default() })
    };
    let open = latest(&text).unwrap().unwrap();
    assert_is_whole(&open.migration, &serde_json::from_str(text.lines().next().unwrap()).unwrap());
    assert_eq!(open.checkpoint.unwrap().state, RunState::Done);
    let newer = text.replacen("\"formatVersion\":1", "\"formatVersion\":99", 1);
    assert!(latest(&newer).unwrap_err().message.contains("has format version 99"));
}

#[test]
fn a_record_of_version_1() {
    let record: Value = serde_json::from_str(&sample("record-1.json")).unwrap();
    let stored = |key: &str| serde_json::from_str::<Value>(record["data"][key].as_str().unwrap()).unwrap();
    assert_eq!(mirror::count(&record), 1);
    let open = mirror::open(std::slice::from_ref(&record)).unwrap();
    // The journal is of the same migration, and begins with what the record holds packed.
    let journal = sample("journal-1.jsonl");
    assert_is_whole(&open.migration, &serde_json::from_str(journal.lines().next().unwrap()).unwrap());
    assert!(includes(&json!(mirror::choices(&record).unwrap()), &stored("choices")));
    assert!(includes(&json!(mirror::checkpoint(&record).unwrap()), &stored("checkpoint")));
    assert_eq!(open.checkpoint.unwrap().state, RunState::Done);
}

#[test]
fn a_snapshot_without_the_fields_that_version_1_lets_it_leave_out() {
    let mut document: Value = serde_json::from_str(&sample("snapshot-1.json")).unwrap();
    let mut leave_out = |item: &str, fields: &[&str]| {
        let item = document.pointer_mut(item).unwrap().as_object_mut().unwrap();
        fields.iter().for_each(|field| assert!(item.remove(*field).is_some(), "{field}"));
    };
    let of_node = ["osImage", "architecture", "requestsServingCertificate", "pendingCertificates", "isLeaseStale"];
    leave_out("/nodes/known/value/0", &of_node);
    leave_out("/pods/known/value/controlPlane/0", &["isService"]);
    leave_out("/loadBalancers/known/value/0", &["finalizers"]);
    assert_is_whole(&Snapshot::open(&document.to_string(), "sample").unwrap(), &document);
}
