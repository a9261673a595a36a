//! Each row of the table of known faults: a cluster that it strikes, and the release that mends it.

use serde_json::{Value, json};

use super::upstream::{ccm, cluster, findings, node, service, volume};

/// The severities of what `known-fault` finds with this report.
fn found(objects: &[Value], target: &str, report: &str) -> String {
    let flags = if target.is_empty() { String::new() } else { format!("--target-version {target}") };
    let all = findings(objects, &flags).into_iter().filter(|one| one.contains(" known-fault ") && one.contains(report));
    all.map(|one| one.split(' ').next().unwrap().to_string()).collect::<Vec<_>>().join(" ")
}

fn external(cloud: &str, version: &str, ccm_flags: &str, more: Value) -> Vec<Value> {
    [cluster(cloud, version, "--cloud-provider=external"), vec![ccm(cloud, version, ccm_flags), more]].concat()
}

#[test]
fn a_patch_decides() {
    let vsphere = external("vsphere", "v1.28.4", "", volume(json!({"vsphereVolume": {"volumePath": "[a] b.vmdk"}})));
    let severities = ["", "1.29.0", "1.29.3", "1.29", "1.30.2"].map(|target| found(&vsphere, target, "#122340"));
    assert_eq!(severities, ["", "blocker", "", "warning", "warning"]);
    let azure = external("azure", "v1.31.4", "", volume(json!({"azureFile": {"secretName": "a"}})));
    assert_eq!(["1.32.1", "1.32.2"].map(|target| found(&azure, target, "#129935")), ["blocker", ""]);
    assert!(findings(&azure, "--target-version 1.32.0").concat().contains("use Kubernetes 1.32.2 or later"));
}

#[test]
fn a_migrated_azure_file_needs_its_secrets_namespace() {
    let with = |version, file: Value| {
        let claimed = volume(json!({"azureFile": file, "claimRef": {"namespace": "shop", "name": "a"}}));
        found(&[cluster("azure", version, "--cloud-provider=azure"), vec![claimed]].concat(), "", "#108000")
    };
    let named = json!({"secretNamespace": "shop"});
    assert_eq!([with("v1.22.9", json!({})), with("v1.22.10", json!({})), with("v1.22.9", named)], ["blocker", "", ""]);
}

#[test]
fn the_label_admission_plugin_breaks_new_disks() {
    let mut objects = external("azure", "v1.28.10", "", volume(json!({"azureDisk": {"kind": "Managed"}})));
    assert_eq!(found(&objects, "1.30", "#1245"), "");
    objects[1]["spec"]["containers"][0]["args"] = json!(["--enable-admission-plugins=PersistentVolumeLabel"]);
    assert_eq!(["", "1.29", "1.29.6"].map(|target| found(&objects, target, "#124525")), ["", "blocker", ""]);
    assert_eq!(["1.30.0", "1.30.1"].map(|target| found(&objects, target, "#124504")), ["blocker", ""]);
}

#[test]
fn a_ccm_on_the_pod_network_can_deadlock_from_1_29() {
    let mut objects = external("aws", "v1.28.7", "", json!({}));
    assert_eq!(found(&objects, "1.29", "#125348"), "");
    objects[3]["spec"]["template"]["spec"]["hostNetwork"] = false.into();
    assert_eq!(["", "1.29"].map(|target| found(&objects, target, "#125348")), ["", "warning"]);
}

#[test]
fn dual_stack_nodes_lose_a_family() {
    let mut dual = node("openstack", "w", "v1.23.9", &["192.0.2.7", "2001:db8::7"]);
    assert_eq!(found(&external("openstack", "v1.23.9", "", dual.clone()), "1.24", "#111695"), "");
    dual["metadata"]["annotations"] = json!({"alpha.kubernetes.io/provided-node-ip": "192.0.2.7"});
    let pinned = external("openstack", "v1.23.9", "", dual);
    assert_eq!(["", "1.24"].map(|target| found(&pinned, target, "2001:db8::7")), ["", "blocker"]);

    let azure = |version| {
        let dual = node("azure", "w", version, &["192.0.2.7", "2001:db8::7"]);
        found(&[cluster("azure", version, "--cloud-provider=azure"), vec![dual]].concat(), "", "azure_instances")
    };
    assert_eq!(["v1.22.4", "v1.26.9", "v1.27.3"].map(azure), ["blocker", "blocker", ""]);
}

#[test]
fn early_patches_of_the_aws_ccm() {
    let local = || service(json!({"externalTrafficPolicy": "Local"}), json!({}));
    let of = |version| found(&external("aws", version, "", local()), "", "#824");
    assert_eq!(["v1.26.14", "v1.27.2", "v1.27.8"].map(of), ["warning", "warning", ""]);
    let two = || node("aws", "w", "v1.27.2", &["192.0.2.7", "192.0.2.8"]);
    let of = |version| found(&external("aws", version, "", two()), "", "e6377089");
    assert_eq!(["v1.25.15", "v1.27.6", "v1.27.7"].map(of), ["warning", "warning", ""]);
}

#[test]
fn azure_s_node_manager_drops_the_beta_labels() {
    let term = json!({"key": "failure-domain.beta.kubernetes.io/zone", "operator": "In", "values": ["a"]});
    let affinity = json!({"required": {"nodeSelectorTerms": [{"matchExpressions": [term]}]}});
    let with = |args: &[&str], target| {
        let mut objects = external("azure", "v1.25.9", "", volume(json!({"nodeAffinity": affinity})));
        let pod = json!({"spec": {"containers": [{"name": "cloud-node-manager", "args": args}]}});
        let metadata = json!({"name": "nodes", "namespace": "kube-system"});
        objects.push(
            json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": metadata, "spec": {"template": pod}}),
        );
        found(&objects, target, "#3563")
    };
    let flag = ["--enable-deprecated-beta-topology-labels=true"];
    assert_eq!([with(&[], ""), with(&[], "1.26"), with(&flag, "1.26")], ["", "blocker", ""]);
}

#[test]
fn azure_refuses_source_ranges_in_two_places() {
    for name in ["load-balancer-source-ranges", "azure-allowed-ip-ranges"] {
        let with = |version, ranges: &[&str]| {
            let annotations = json!({format!("service.beta.kubernetes.io/{name}"): "192.0.2.0/24"});
            let balancer = service(json!({"loadBalancerSourceRanges": ranges}), annotations);
            found(&[cluster("azure", version, "--cloud-provider=azure"), vec![balancer]].concat(), "", "#6492")
        };
        let both = ["192.0.2.0/24"];
        assert_eq!([with("v1.28.9", &both), with("v1.28.9", &[]), with("v1.25.9", &both)], ["blocker", "", ""]);
    }
}

#[test]
fn gce_s_later_ccms_lack_the_flag_of_source_ranges() {
    let objects = external("gce", "v1.30.4", "--cloud-provider-gce-lb-src-cidrs=192.0.2.0/24", json!({}));
    assert_eq!(["", "1.31"].map(|target| found(&objects, target, "097b93b")), ["", "blocker"]);
}

#[test]
fn later_aws_ccms_refuse_annotations_that_had_no_effect() {
    let of = |version, kind: &str, name: &str, report| {
        let key = |name: &str| format!("service.beta.kubernetes.io/aws-load-balancer-{name}");
        let balancer = service(json!({}), json!({key("type"): kind, key(name): "a"}));
        found(&external("aws", "v1.31.4", "", balancer), version, report)
    };
    let groups = |version, kind| of(version, kind, "extra-security-groups", "2f6df288");
    assert_eq!([groups("1.34", "nlb"), groups("1.35", "nlb"), groups("1.35", "")], ["", "blocker", ""]);
    let attributes = |version, kind| of(version, kind, "target-group-attributes", "32347f71");
    assert_eq!([attributes("", "nlb"), attributes("1.32", "nlb"), attributes("1.32", "")], ["", "blocker", "blocker"]);
}

#[test]
fn some_aws_ccms_sync_no_classic_balancer_and_none_of_them_is_advised() {
    let of = |version, target, kind: &str| {
        let balancer = service(json!({}), json!({"service.beta.kubernetes.io/aws-load-balancer-type": kind}));
        found(&external("aws", version, "", balancer), target, "#1222")
    };
    assert_eq!([of("v1.31.9", "", ""), of("v1.31.9", "", "nlb"), of("v1.31.8", "", "")], ["warning", "", ""]);
    assert_eq!(of("v1.28.11", "1.35", ""), "");
}
