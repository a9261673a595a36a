use std::collections::BTreeSet;

use serde_json::json;

use super::*;
use crate::model::Component::{ApiServer, ControllerManager, Kubelet};
use crate::model::recorded::{self, CP1, W1, W2};
use crate::model::{CsiNode, Fact, HOSTNAME_LABEL, Host, KubeProxy, LabelUse, PROVIDED_NODE_IP, VolumeUse};

type Edit = fn(&mut Snapshot);

const EBS: &str = "kubernetes.io/aws-ebs";
const EBS_DRIVER: &str = "ebs.csi.aws.com";

fn audit_of(edit: impl Fn(&mut Snapshot), options: &Options) -> Audit {
    let mut snapshot = recorded::snapshot();
    edit(&mut snapshot);
    audit(&snapshot, options).unwrap()
}

fn rules_at(severity: Severity, edit: impl Fn(&mut Snapshot)) -> BTreeSet<String> {
    let findings = audit_of(edit, &Options::default()).findings;
    findings.into_iter().filter(|finding| finding.severity == severity).map(|finding| finding.rule).collect()
}

fn select_hostname(snapshot: &mut Snapshot, values: &str) {
    let found = LabelUse { subject: "pod/a/b".into(), key: HOSTNAME_LABEL.into(), values: recorded::words(values) };
    snapshot.pods.edit().label_uses.insert(found);
}

fn add_volume(snapshot: &mut Snapshot, drivers: &str, migrated: &str) {
    snapshot.persistent_volumes.edit().in_tree.insert(VolumeUse {
        subject: "persistentvolume/a".into(),
        plugin: EBS.into(),
        ..VolumeUse::default()
    });
    *snapshot.csi_drivers.edit() = recorded::words(drivers);
    let on_node =
        |name| CsiNode { name, drivers: recorded::words(drivers), migrated_plugins: recorded::words(migrated) };
    *snapshot.csi_nodes.edit() = snapshot.nodes.items().iter().map(|node| on_node(node.name.clone())).collect();
}

fn in_release(snapshot: &mut Snapshot, version: &str) {
    add_volume(snapshot, EBS_DRIVER, "");
    *snapshot.version.edit() = version.into();
    snapshot.nodes.edit().iter_mut().for_each(|node| node.kubelet_version = version.into());
}

fn attach(snapshot: &mut Snapshot, volume: &str) {
    add_volume(snapshot, EBS_DRIVER, EBS);
    snapshot.edit_node(W1).volumes.insert(volume.into());
}

fn switch_driver(snapshot: &mut Snapshot, is_on: bool) {
    add_volume(snapshot, EBS_DRIVER, EBS);
    snapshot.csi_switches.insert(EBS.into(), Fact::known(is_on, "its switch"));
}

fn give_plugin(snapshot: &mut Snapshot, architecture: &str) {
    snapshot.nodes.edit().iter_mut().for_each(|node| node.architecture = "amd64".into());
    let build = crate::model::PluginBuild { architecture: Some(architecture.into()), sha256: String::new(), bytes: 1 };
    snapshot.choices.credential_plugins.push(build);
}

fn add_kube_proxy(snapshot: &mut Snapshot, name: Option<&str>) {
    snapshot.pods.edit().kube_proxies.push(KubeProxy { node: W1.into(), hostname_override: name.map(String::from) });
    snapshot.load_balancers.edit()[0].local_traffic = true;
}

fn set_file(snapshot: &mut Snapshot, path: &str, text: &str) {
    snapshot.edit_host(W1).files.insert(path.into(), Fact::known(text.into(), path));
}

fn use_node_ip(snapshot: &mut Snapshot, annotated: bool) {
    snapshot.add_flags(Kubelet, "--node-ip=192.0.2.1");
    let nodes = snapshot.nodes.edit().iter_mut().filter(|_| annotated);
    nodes.for_each(|node| drop(node.annotations.insert(PROVIDED_NODE_IP.into(), "192.0.2.1".into())));
}

fn use_routes(snapshot: &mut Snapshot, ccm_flags: &str) {
    snapshot.add_flags(ControllerManager, "--configure-cloud-routes");
    snapshot.add_ccm(&format!("--controllers=cloud-node {ccm_flags}"));
}

/// (rule, a cluster that it blocks, a near miss that it does not).
const BLOCKERS: &[(&str, Edit, Edit)] = &[
    (
        "fatal-flag",
        |s| s.add_flags(ControllerManager, "--cidr-allocator-type=CloudAllocator"),
        |s| s.add_flags(ControllerManager, "--cidr-allocator-type=RangeAllocator"),
    ),
    (
        "installer-config",
        |s| drop(s.edit_node(W1).labels.insert("v1.kubeone.io/operating-system".into(), "a".into())),
        |s| drop(s.edit_node(W1).labels.insert("example.com/v1.kubeone.io".into(), "a".into())),
    ),
    ("unsupported", |s| *s.version.edit() = "v1.13.9".into(), |s| *s.version.edit() = "v1.14.0".into()),
    ("unsupported", |s| s.edit_pods(ApiServer).for_each(|pod| pod.shell_wrapped = true), |_| {}),
    ("csi-migration", |s| in_release(s, "v1.16.9"), |s| in_release(s, "v1.17.0")),
    (
        "csi-migration",
        |s| {
            in_release(s, "v1.22.4");
            s.choices.lasting.installer = Some("kops".into())
        },
        |s| {
            in_release(s, "v1.25.3");
            s.choices.lasting.installer = Some("kops".into())
        },
    ),
    (
        "csi-migration",
        |s| attach(s, "kubernetes.io/aws-ebs/vol-1"),
        |s| attach(s, "kubernetes.io/csi/ebs.csi.aws.com^vol-1"),
    ),
    ("csi-driver-missing", |s| switch_driver(s, false), |s| switch_driver(s, true)),
    (
        "owned-object",
        |s| drop(s.owners.insert("configmap/kube-system/kubeadm-config".into(), "Flux".into())),
        |s| drop(s.owners.insert("service/default/classic".into(), "Flux".into())),
    ),
    ("registry-credentials", |s| give_plugin(s, "arm64"), |s| give_plugin(s, "amd64")),
    (
        "owned-object",
        |s| s.add_ccm("--controllers=cloud-node").owner = Some("Helm".into()),
        |s| s.add_ccm("--controllers=cloud-node").owner = None,
    ),
    (
        "mixed-state",
        |s| _ = s.add_ccm("--controllers=*,-cloud-node-lifecycle"),
        |s| _ = s.add_ccm("--controllers=cloud-node"),
    ),
    (
        "node-rename",
        |s| *s.edit_host(W1).kubelet_identity.edit() = "system:node:i-0abc".into(),
        |s| s.edit_host(W1).kubelet_identity = Fact::Absent,
    ),
    ("kube-proxy-name", |s| add_kube_proxy(s, None), |s| add_kube_proxy(s, Some(W1))),
    ("node-not-ready", |s| s.edit_node(W1).ready = false, |_| {}),
    ("node-not-ready", |s| s.edit_pods(ControllerManager).for_each(|pod| pod.ready = false), |_| {}),
    (
        "provider-id",
        |s| s.edit_node(W1).provider_id = Some("k3s://w1".into()),
        |s| s.edit_node(W1).provider_id = Some("aws:////i-0abc".into()),
    ),
    (
        "provider-id",
        |s| s.edit_node(W1).provider_id = s.edit_node(W2).provider_id.clone(),
        |s| s.edit_node(W1).provider_id = None,
    ),
    ("node-addresses", |s| use_node_ip(s, false), |s| use_node_ip(s, true)),
    ("node-labels", |s| select_hostname(s, "w1"), |s| select_hostname(s, &format!("w1 {W1} {CP1}"))),
    (
        "config-scope",
        |s| *s.cloud_config.edit() = "[global]\nzone=us-west-2a".into(),
        |s| *s.cloud_config.edit() = "[global]\nzone=us-east-1-bos-1a".into(),
    ),
    (
        "load-balancer",
        |s| _ = s.add_ccm("--controllers=cloud-node --cluster-name=other"),
        |s| _ = s.add_ccm("--controllers=cloud-node"),
    ),
    ("routes", |s| use_routes(s, "--cluster-cidr=10.0.0.0/8"), |s| use_routes(s, "--cluster-cidr=198.19.0.0/17")),
    ("host-not-ready", |s| s.edit_host(W1).machine.needs_daemon_reload = true, |_| {}),
    ("host-not-ready", |s| s.edit_host(W1).machine.kubelet_replaced = true, |_| {}),
    ("csi-driver-missing", |s| add_volume(s, "", EBS), |s| add_volume(s, EBS_DRIVER, EBS)),
    (
        "ccm-placement",
        |s| drop(s.pods.edit().host_ports.insert(CP1.into(), [(10258, "pod/a/b".into())].into())),
        |s| drop(s.pods.edit().host_ports.insert(W1.into(), [(10258, "pod/a/b".into())].into())),
    ),
    ("ccm-placement", |s| s.existing_objects.edit().push(json!({"kind": "Secret", "metadata": {"name": "a"}})), |_| {}),
    (
        "shadowed-flags",
        |s| set_file(s, "/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--max-pods=5"),
        |s| set_file(s, "/etc/default/kubelet", "UNUSED_ARGS=--max-pods=5"),
    ),
    (
        "stray-manifest",
        |s| s.edit_host(CP1).static_pods.get_mut("kube-apiserver").unwrap().push("/m/a.bak".into()),
        |s| drop(s.edit_host(CP1).static_pods.insert("other".into(), vec!["/m/a.bak".into()])),
    ),
    (
        "host-not-ready",
        |s| _ = s.edit_host(W1).free_space.insert(Host::BACKUP_FOLDER.into(), 4096),
        |s| _ = s.edit_host(W1).free_space.insert("/etc/systemd/system/kubelet.service".into(), 0),
    ),
];

#[test]
fn each_blocker_fires_alone_and_its_near_miss_does_not() {
    for (index, (rule, fires, near_miss)) in BLOCKERS.iter().enumerate() {
        assert_eq!(rules_at(Severity::Blocker, fires), [rule.to_string()].into(), "case {index}");
        assert_eq!(rules_at(Severity::Blocker, near_miss), [].into(), "near miss {index}");
    }
}

#[test]
fn the_recorded_cluster_has_work_and_no_noise() {
    let actions = ["in-tree-provider", "installer-drift", "node-addresses", "node-labels", "node-rename"];
    assert_eq!(rules_at(Severity::Action, |_| {}), actions.map(String::from).into());
    let audit = audit_of(|_| {}, &Options::default());
    assert!(audit.findings.iter().all(|finding| finding.severity == Severity::Action) && audit.unknown.is_empty());
}

#[test]
fn a_rename_is_foreseen_with_or_without_a_login() {
    for edit in [(|_| {}) as Edit, |s| s.hosts.clear()] {
        let findings = audit_of(edit, &Options::default()).findings;
        let renames = findings.iter().filter(|finding| finding.rule == "node-rename");
        let names: Vec<_> = renames.map(|finding| finding.message.split([' ', ',']).nth(8).unwrap()).collect();
        assert_eq!(names, ["cp2", "w1", "stale-w2"]);
    }
}

#[test]
fn a_target_version_turns_what_is_fatal_there_into_blockers() {
    let blockers = |minor| {
        let gate = |s: &mut Snapshot| _ = s.edit_node(W1).kubelet_gates.edit().insert("CSIMigrationAWS".into(), false);
        let audit = audit_of(gate, &Options { target: Some(Minor(minor)), ..Options::default() });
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
    let audit = audit_of(no_provider, &Options::default());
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
        assert!(audit_of(gap, &Options::default()).incomplete, "gap {index}");
    }
    let without_hosts = audit_of(|s| s.hosts.clear(), &Options::default());
    assert!(!without_hosts.incomplete && without_hosts.unknown[0].subject == "hosts");
}

#[test]
fn a_waiver_covers_only_its_subject_and_never_a_rename() {
    let broken = |s: &mut Snapshot| {
        [W1, W2].into_iter().for_each(|name| s.edit_node(name).ready = false);
        *s.edit_host(CP1).kubelet_identity.edit() = "system:node:other".into();
    };
    let waivers = [format!("node-not-ready:{W1}"), "node-rename".into()].map(|text| text.parse().unwrap()).into();
    let audit = audit_of(broken, &Options { waivers, ..Options::default() });
    let standing: Vec<_> = audit.at_least(Severity::Blocker).map(|finding| finding.subject.clone()).collect();
    assert_eq!(standing, [format!("node/{CP1}"), format!("node/{W2}")]);
}

#[test]
fn verify_notices_what_changed_since_the_baseline() {
    let baseline = recorded::snapshot().baseline();
    let faults = |edit: Edit| {
        let mut snapshot = recorded::snapshot();
        edit(&mut snapshot);
        let checks = verify::checks(
            &snapshot,
            &Options::default(),
            &audit(&snapshot, &Options::default()).unwrap(),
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
fn every_rule_is_documented() {
    let docs = include_str!("../../docs/rules.md");
    let listed: BTreeSet<_> = docs.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next()).collect();
    let ids: BTreeSet<_> = RULES.iter().map(|rule| rule.id).collect();
    assert_eq!(&listed - &["blocker", "action", "warning", "info"].into(), ids);
}

#[test]
fn a_masked_variable_on_the_command_line_could_hide_a_name() {
    assert!(
        rules_at(Severity::Blocker, |s| set_file(s, "/etc/default/kubelet", "KUBELET_EXTRA_ARGS=REDACTED"))
            .contains("host-not-ready")
    );
}
