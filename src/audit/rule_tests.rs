//! Every rule has a case that fires, a near miss that does not, and a row in the manual.

use std::collections::BTreeSet;

use serde_json::json;

use super::tests::{Edit, audit_of, rules_at};
use super::*;
use crate::model::Component::{ApiServer, ControllerManager, Kubelet};
use crate::model::recorded::{self, CP1, W1, W2};
use crate::model::{
    Address, AffinityMismatch, Backup, Content, CsiNode, DeviceUse, DrainPod, EditPhase, Fact, Grant, HOSTNAME_LABEL,
    Host, KubeProxy, LabelUse, Migration, PROVIDED_NODE_IP, Placement, TextKind, Toleration, VolumeUse,
};
use crate::strategy::Rollback;

const EBS: &str = "kubernetes.io/aws-ebs";
const EBS_DRIVER: &str = "ebs.csi.aws.com";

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
    snapshot.recorded.choices.credential_plugins.push(build);
}

fn add_kube_proxy(snapshot: &mut Snapshot, name: Option<&str>) {
    snapshot.pods.edit().kube_proxies.push(KubeProxy { node: W1.into(), hostname_override: name.map(String::from) });
    snapshot.load_balancers.edit()[0].local_traffic = true;
}

pub fn set_file(snapshot: &mut Snapshot, path: &str, text: &str) {
    snapshot.edit_host(W1).files.insert(path.into(), Fact::known(text.into(), path));
}

fn add_ipv6(snapshot: &mut Snapshot) {
    snapshot.edit_node(W1).addresses.push(Address::new(Address::INTERNAL_IP, "2001:db8::1"));
    snapshot.cloud_config.edit().push_str("\n[Global]\nNodeIPFamilies = ipv4\nNodeIPFamilies = ipv6\n");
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
            s.recorded.choices.lasting.installer = Some("kops".into())
        },
        |s| {
            in_release(s, "v1.25.3");
            s.recorded.choices.lasting.installer = Some("kops".into())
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
    ("host-not-ready", |s| s.edit_host(W1).machine.timer_error = Some("Unknown assignment".into()), |_| {}),
    ("ccm-placement", |s| s.pod_security = Some("baseline".into()), |s| s.pod_security = Some("privileged".into())),
    (
        "ccm-placement",
        |s| s.add_flags(ApiServer, "--enable-admission-plugins=PodSecurityPolicy"),
        |s| s.add_flags(ApiServer, "--enable-admission-plugins=PodSecurity"),
    ),
    (
        "known-fault",
        |s| {
            use_node_ip(s, true);
            add_ipv6(s);
        },
        add_ipv6,
    ),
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

fn move_to(snapshot: &mut Snapshot, cloud: &str, more: &str) {
    snapshot.hosts.clear();
    [Kubelet, ControllerManager, ApiServer]
        .into_iter()
        .for_each(|component| snapshot.add_flags(component, &format!("--cloud-provider={cloud}")));
    *snapshot.cloud_config.edit() =
        format!("[Global]\nauth-url=https://keystone.example.com\nusername=a\ntenant-name=a\n{more}");
}

fn place_ccm(snapshot: &mut Snapshot, key: &str, verbs: &str) {
    let tolerations = vec![Toleration { key: key.into(), operator: "Exists".into(), ..Toleration::default() }];
    let placement = Placement { account: "a/b".into(), host_network: true, tolerations, ..Placement::default() };
    snapshot.add_ccm("--controllers=cloud-node").placement = Some(placement);
    let all = recorded::words("*");
    let grant = Grant { api_groups: all.clone(), resources: all, verbs: recorded::words(verbs), ..Grant::default() };
    snapshot.grants.insert("a/b".into(), vec![grant]);
}

fn run_autoscaler(snapshot: &mut Snapshot, replicas: u8) {
    let pod = json!({"spec": {"containers": [{"image": "registry.k8s.io/autoscaling/cluster-autoscaler:v1.25.0"}]}});
    let is_one = crate::cluster::objects::is_autoscaler(&json!({"spec": {"replicas": replicas, "template": pod}}));
    snapshot.autoscalers.extend(is_one.then(|| crate::model::Kind::Deployment.in_system("a")));
}

fn ask_for_leader_migration(snapshot: &mut Snapshot, version: &str) {
    snapshot.recorded.choices.lasting.handover = Some(crate::model::Handover::LeaderMigration);
    *snapshot.version.edit() = version.into();
}

fn pull(snapshot: &mut Snapshot, image: &str) {
    let found = crate::model::ImageUse {
        subject: "cronjob/a/b".into(),
        image: image.into(),
        account: String::new(),
        has_pull_secret: false,
    };
    snapshot.image_uses = Fact::known([found].into(), "");
}

fn must_evict(snapshot: &mut Snapshot, has_controller: bool) {
    in_release(snapshot, "v1.22.4");
    let drain_pod = DrainPod {
        pod: crate::model::Kind::Pod.in_system("a"),
        node: W1.into(),
        stays: false,
        has_controller,
        has_empty_dir: false,
        has_in_tree_volume: false,
        budgets: Vec::new(),
    };
    snapshot.drains = Fact::known(crate::model::Drains { pods: vec![drain_pod], budgets: Vec::new() }, "");
}

/// W1's kubelet, as a migration leaves it.
fn switch(snapshot: &mut Snapshot) -> &mut Backup {
    const PATH: &str = "/var/lib/kubelet/kubeadm-flags.env";
    let external = |text: &String| text.replace("--cloud-provider=aws", "--cloud-provider=external");
    snapshot.edit_node(W1).kubelet_args.edit().iter_mut().for_each(|word| *word = external(word));
    let host = snapshot.edit_host(W1);
    let original = host.files[PATH].value().unwrap().clone();
    host.files.insert(PATH.into(), Fact::known(external(&original), PATH));
    host.backups.push(Backup {
        migration: "1".into(),
        phase: EditPhase::Provider,
        path: PATH.into(),
        component: Kubelet,
        kind: TextKind::EnvironmentFile,
        armed: false,
        reverted: false,
        holds: Content::Edited,
        current: external(&original),
        original,
        edited: None,
        missing_config: None,
        is_under_next: false,
    });
    host.backups.last_mut().unwrap()
}

fn change_since(snapshot: &mut Snapshot, from: &str, to: &str) {
    let backup = switch(snapshot);
    (backup.holds, backup.edited) = (Content::Foreign, Some(backup.current.clone()));
    backup.current = backup.current.replace(from, to);
}

fn use_gpu(snapshot: &mut Snapshot, kubelet_version: &str) {
    let (pod, resource) = (crate::model::Kind::Pod.in_system("a"), "nvidia.com/gpu".into());
    snapshot.pods.edit().device_uses.insert(DeviceUse { node: W1.into(), pod, resource, is_of_init_container: false });
    snapshot.edit_node(W1).kubelet_version = kubelet_version.into();
}

fn lose_label(snapshot: &mut Snapshot, node: &str) {
    let (pod, requirement) = (crate::model::Kind::Pod.in_system("a"), "pool=blue".into());
    snapshot.pods.edit().mismatches.insert(AffinityMismatch { node: node.into(), pod, requirement });
}

/// (rule, a cluster in which it finds something, a near miss in which it finds nothing).
const OTHERS: &[(&str, Edit, Edit)] = &[
    (
        "in-tree-provider",
        |_| {},
        |s| {
            (s.kubeadm_config, s.cloud_config) = (Fact::Absent, Fact::Absent);
            [Kubelet, ControllerManager, ApiServer].into_iter().for_each(|one| s.add_flags(one, "--cloud-provider="))
        },
    ),
    ("autoscaler", |s| run_autoscaler(s, 1), |s| run_autoscaler(s, 0)),
    ("leader-migration", |s| ask_for_leader_migration(s, "v1.21.2"), |s| ask_for_leader_migration(s, "v1.22.4")),
    ("installer-drift", |_| {}, |s| s.kubeadm_config = Fact::Absent),
    ("provider-unproven", |s| *s = crate::provider::samples::sample("gce").snapshot(), |s| move_to(s, "openstack", "")),
    ("config-credentials", |s| move_to(s, "openstack", "secret-name=a"), |s| move_to(s, "openstack", "password=a")),
    (
        "config-truncated-value",
        |s| move_to(s, "openstack", "password=a#b"),
        |s| move_to(s, "openstack", "password=\"a#b\""),
    ),
    (
        "config-changed-default",
        |s| move_to(s, "openstack", "[LoadBalancer]\nlb-version=v2"),
        |s| move_to(s, "openstack", ""),
    ),
    ("config-unknown-key", |s| move_to(s, "openstack", "regoin=a"), |s| move_to(s, "openstack", "region=a")),
    (
        "registry-credentials",
        |s| pull(s, "123456789012.dkr.ecr.us-east-1.amazonaws.com/a"),
        |s| pull(s, "public.ecr.aws/a"),
    ),
    ("ccm-placement", |s| place_ccm(s, "node-role.kubernetes.io/control-plane", "*"), |s| place_ccm(s, "", "*")),
    ("permissions", |s| place_ccm(s, "", "get list watch"), |s| place_ccm(s, "", "*")),
    ("ccm-version", |s| s.add_ccm("").image = "ccm:v1.23.0".into(), |s| s.add_ccm("").image = "ccm:v1.24.0".into()),
    (
        "kubelet-certificates",
        |s| s.add_flags(Kubelet, "--rotate-server-certificates"),
        |s| s.add_flags(Kubelet, "--rotate-certificates"),
    ),
    ("kubelet-certificates", |s| s.edit_node(W1).pending_certificates = 1, |_| {}),
    ("node-not-ready", |s| s.edit_node(W1).is_lease_stale = true, |_| {}),
    ("unconfirmed-edit", |s| switch(s).armed = true, |s| _ = switch(s)),
    ("drain", |s| must_evict(s, false), |s| must_evict(s, true)),
    ("backup-missing", |s| switch(s).migration = "0".into(), |s| _ = switch(s)),
    ("file-changed", |s| change_since(s, "=external", "=other"), |s| change_since(s, "=external", "=external --v=4")),
    ("pod-devices", |s| use_gpu(s, "v1.25.10"), |s| use_gpu(s, "v1.25.14")),
    ("pod-admission", |s| lose_label(s, W1), |s| lose_label(s, "gone")),
    (
        "controller-missing",
        |s| s.add_flags(ControllerManager, "--cloud-provider=external"),
        |s| {
            s.add_flags(ControllerManager, "--cloud-provider=external");
            s.add_ccm("");
        },
    ),
    ("node-deletion", |s| _ = s.node_managers.insert(crate::model::Kind::DaemonSet.in_system("a")), |_| {}),
    (
        "unlisted-standby",
        |s| s.edit_pods(ControllerManager).for_each(|pod| pod.is_service = true),
        |s| {
            s.edit_pods(ControllerManager).for_each(|pod| pod.is_service = true);
            s.recorded.choices.lasting.control_plane_hosts.push("a".into());
        },
    ),
    ("rollback-unavailable", |s| switch(s).missing_config = Some("/a".into()), |s| _ = switch(s)),
    ("made-after-switch", |s| s.load_balancers.edit()[0].uid = s.add_ccm("").uid.clone(), |s| _ = s.add_ccm("")),
];

/// Whether the audit or a rollback finds anything under this rule.
fn fires(rule: &str, edit: Edit) -> bool {
    let (mut snapshot, spec) = (recorded::snapshot(), MigrationSpec::default());
    let migration = Migration { id: "1".into(), baseline: snapshot.baseline(&snapshot.spec()), ..Migration::default() };
    edit(&mut snapshot);
    let of_rollback = for_rollback(&Rollback::new(&snapshot, &migration, None, &snapshot.spec())).unwrap();
    // Every drain gets a note, however harmless.
    let mut findings = [audit_of(edit, &spec), of_rollback].into_iter().flat_map(|audit| audit.findings);
    findings.any(|finding| finding.rule == rule && (rule, finding.severity) != ("drain", Severity::Info))
}

#[test]
fn each_other_case_fires_and_its_near_miss_does_not() {
    let wrong = OTHERS.iter().map(|(rule, case, near_miss)| (rule, fires(rule, *case), fires(rule, *near_miss)));
    assert_eq!(wrong.filter(|(_, case, near_miss)| !case || *near_miss).collect::<Vec<_>>(), []);
}

#[test]
fn the_drains_are_named_while_the_driver_is_missing_and_do_not_block_yet() {
    let without_driver: Edit = |snapshot| {
        must_evict(snapshot, false);
        snapshot.csi_drivers.edit().clear();
        snapshot.csi_nodes.edit().iter_mut().for_each(|node| node.drivers.clear());
    };
    let mut findings = audit_of(without_driver, &MigrationSpec::default()).findings;
    assert!(findings.iter().any(|found| found.rule == "csi-driver-missing" && found.severity == Severity::Blocker));
    findings.retain(|found| found.rule == "drain");
    let (notes, others): (Vec<_>, Vec<_>) = findings.iter().partition(|found| found.severity == Severity::Info);
    assert_eq!(notes.len(), 5);
    let moved: Vec<_> = notes.iter().filter(|found| found.message.ends_with("pod/kube-system/a")).collect();
    assert!(moved.len() == 1 && moved[0].subject.ends_with(W1));
    assert!(!others.is_empty() && others.iter().all(|found| found.severity == Severity::Warning));

    let unread: Edit = |snapshot| {
        in_release(snapshot, "v1.22.4");
        snapshot.drains = Fact::unknown("refused");
    };
    let findings = audit_of(unread, &MigrationSpec::default()).findings;
    assert_eq!(findings.iter().filter(|found| found.message.ends_with("its pods were not read")).count(), 5);
}

#[test]
fn every_rule_has_a_case() {
    let known: Vec<_> =
        <crate::model::RuleId as clap::ValueEnum>::value_variants().iter().map(ToString::to_string).collect();
    let ids: BTreeSet<_> = known.iter().map(String::as_str).collect();
    let checked: Vec<_> = RULES.iter().map(|rule| rule.id.to_string()).collect();
    assert_eq!(checked.iter().map(String::as_str).collect::<BTreeSet<_>>(), ids);
    // It is found as a file is read: `what_the_real_reader_would_refuse_is_said` has its cases.
    let tested = BLOCKERS.iter().chain(OTHERS).map(|(rule, ..)| *rule).chain(["file-encoding"]);
    assert_eq!(tested.collect::<BTreeSet<_>>(), ids);
}
