use std::collections::BTreeSet;

use super::rule_tests::set_file;
use super::*;
use crate::model::Component::ApiServer;
use crate::model::recorded::{self, CP1, W1, W2};
use crate::model::{Fact, Minor};

pub type Edit = fn(&mut Snapshot);

pub fn audit_of(edit: impl Fn(&mut Snapshot), spec: &MigrationSpec) -> Audit {
    let mut snapshot = recorded::snapshot();
    edit(&mut snapshot);
    let crate::model::RecordedSpec { provider, choices } = snapshot.recorded.clone();
    audit(&snapshot, &MigrationSpec { provider, choices, ..spec.clone() }).unwrap()
}

pub fn rules_at(severity: Severity, edit: impl Fn(&mut Snapshot)) -> BTreeSet<String> {
    let findings = audit_of(edit, &MigrationSpec::default()).findings;
    findings
        .into_iter()
        .filter(|finding| finding.severity == severity)
        .map(|finding| finding.rule.to_string())
        .collect()
}

#[test]
fn the_recorded_cluster_has_work_and_no_noise() {
    let actions = ["in-tree-provider", "installer-drift", "node-addresses", "node-labels", "node-rename"];
    assert_eq!(rules_at(Severity::Action, |_| {}), actions.map(String::from).into());
    let audit = audit_of(|_| {}, &MigrationSpec::default());
    assert!(audit.findings.iter().all(|finding| finding.severity == Severity::Action) && audit.unknown.is_empty());
}

#[test]
fn a_rename_is_foreseen_with_or_without_a_login() {
    for edit in [(|_| {}) as Edit, |s| s.hosts.clear()] {
        let findings = audit_of(edit, &MigrationSpec::default()).findings;
        let renames = findings.iter().filter(|finding| finding.rule == "node-rename");
        let names: Vec<_> = renames.map(|finding| finding.message.split([' ', ',']).nth(8).unwrap()).collect();
        assert_eq!(names, ["cp2", "w1", "stale-w2"]);
    }
}

#[test]
fn a_target_version_turns_what_is_fatal_there_into_blockers() {
    let blockers = |minor| {
        let gate = |s: &mut Snapshot| _ = s.edit_node(W1).kubelet_gates.edit().insert("CSIMigrationAWS".into(), true);
        let audit = audit_of(gate, &MigrationSpec { target: Some(Minor(minor).into()), ..MigrationSpec::default() });
        audit.at_least(Severity::Blocker).map(|finding| finding.message.clone()).collect::<BTreeSet<_>>()
    };
    assert_eq!(blockers(26), [].into());
    let in_1_27 = [
        "runs the in-tree provider aws, which stops working in 1.27",
        "the feature gate CSIMigrationAWS is fatal from 1.27",
    ];
    assert_eq!(blockers(27), in_1_27.map(String::from).into());
    assert!(blockers(33).contains("--cloud-provider is fatal from 1.33"));
}

#[test]
fn a_cluster_with_no_provider_gets_no_finding() {
    let no_provider = |s: &mut Snapshot| {
        s.hosts.clear();
        (s.kubeadm_config, s.cloud_config) = (Fact::known("kind: ClusterConfiguration".into(), ""), Fact::Absent);
        s.pods.edit().control_plane.iter_mut().for_each(|pod| pod.args.clear());
        s.nodes.edit().iter_mut().for_each(|node| node.kubelet_args.edit().clear());
        s.edit_node(W1).ready = false;
    };
    let audit = audit_of(no_provider, &MigrationSpec::default());
    assert_eq!((audit.findings, audit.cluster.provider), (vec![], None));
}

#[test]
fn whatever_could_not_be_read_makes_the_audit_incomplete() {
    let gaps: [Edit; 7] = [
        |s| s.nodes = Fact::unknown("no"),
        |s| s.pods = Fact::unknown("no"),
        |s| s.ccms = Fact::unknown("no"),
        |s| s.cloud_config = Fact::unknown("no"),
        |s| s.edit_node(W1).kubelet_args = Fact::unknown("no"),
        |s| drop(s.hosts.insert(W1.into(), Fact::unknown("no"))),
        |s| s.pods.edit().control_plane.retain(|pod| pod.node != CP1 || pod.component == ApiServer),
    ];
    for (index, gap) in gaps.into_iter().enumerate() {
        assert!(audit_of(gap, &MigrationSpec::default()).incomplete, "gap {index}");
    }
    let without_hosts = audit_of(|s| s.hosts.clear(), &MigrationSpec::default());
    assert!(!without_hosts.incomplete && without_hosts.unknown[0].subject == "hosts");
}

#[test]
fn a_waiver_covers_only_its_subject_and_never_a_rename() {
    let broken = |s: &mut Snapshot| {
        [W1, W2].into_iter().for_each(|name| s.edit_node(name).ready = false);
        *s.edit_host(CP1).kubelet_identity.edit() = "system:node:other".into();
    };
    let waivers = [format!("node-not-ready:{W1}"), "node-rename".into()].map(|text| text.parse().unwrap()).into();
    let audit = audit_of(broken, &MigrationSpec { waivers, ..MigrationSpec::default() });
    let standing: Vec<_> = audit.at_least(Severity::Blocker).map(|finding| finding.subject.clone()).collect();
    assert_eq!(standing, [format!("node/{CP1}"), format!("node/{W2}")]);
}

#[test]
fn verify_notices_what_changed_since_the_baseline() {
    let baseline = recorded::snapshot().baseline(&MigrationSpec::default());
    let faults = |edit: Edit| {
        let mut snapshot = recorded::snapshot();
        edit(&mut snapshot);
        let checks = verify::checks(
            &snapshot,
            &MigrationSpec::default(),
            &audit(&snapshot, &MigrationSpec::default()).unwrap(),
            Some(&baseline),
        );
        checks[3..].iter().flat_map(|check| check.details.clone()).collect::<String>()
    };
    assert_eq!(faults(|_| {}), "");
    assert!(faults(|s| s.edit_node(W1).uid = "new".into()).ends_with("has registered again"));
    assert!(faults(|s| drop(s.nodes.edit().pop())).ends_with("is gone"));
    assert!(faults(|s| s.load_balancers.edit()[0].ingress = vec!["new".into()]).ends_with("to new"));
}

#[test]
fn a_masked_variable_on_the_command_line_could_hide_a_name() {
    assert!(
        rules_at(Severity::Blocker, |s| set_file(s, "/etc/default/kubelet", "KUBELET_EXTRA_ARGS=REDACTED"))
            .contains("host-not-ready")
    );
}
