use serde_json::{Value, json};

use super::*;
use crate::model::recorded::{self, CP1};
use crate::model::{Fact, Kind, Severity, StepName, Taint, UNINITIALIZED_TAINT};

const LOGIN: &str = "[Global]\nauth-url = https://keystone\npassword = hunter2\n";

fn convert(cloud: &str, minor: u16, text: &str) -> Conversion {
    let source = Source {
        text,
        name: "c",
        env: [("OS_REGION_NAME", "north")].into(),
        minor: Minor(minor),
        load_balancers: None,
    };
    let conversion = named(cloud).unwrap().convert(&source).unwrap();
    let again = named(cloud).unwrap().convert(&Source { text: conversion.config.text(), ..source }).unwrap();
    assert_eq!(again.config.text(), conversion.config.text(), "converting twice must change nothing");
    assert_eq!(
        conversion.keys.iter().filter(|key| key.line.is_some()).count(),
        Document::parse(text).unwrap().entries().len()
    );
    assert!(!format!("{:?}{:?}", conversion.findings, conversion.keys).contains("hunter"));
    conversion
}

fn findings(conversion: &Conversion) -> Vec<String> {
    conversion
        .findings
        .iter()
        .map(|finding| format!("{} {} {}", finding.severity, finding.rule, finding.subject))
        .collect()
}

#[test]
fn aws_keeps_its_file_until_the_ccm_reads_it_otherwise() {
    let text = "# ours\n[global]\nzone=eu-west-1b\nDisableStrictZoneCheck\n[ServiceOverride \"a\"]\nService=elasticloadbalancing\nURL=https://vpce\n";
    assert_eq!(convert("aws", 26, text).config.text(), text);
    assert_eq!(convert("aws", 27, text).config.text(), text.replace("DisableStrictZoneCheck\n", ""));
    let sdk2 = convert("aws", 29, text);
    let overrides: Vec<_> = sdk2.config.entries().iter().skip(1).filter_map(|entry| entry.value.as_deref()).collect();
    assert_eq!(overrides, ["Elastic Load Balancing", "https://vpce", "Elastic Load Balancing v2", "https://vpce"]);
    assert_eq!(sdk2.region.unwrap(), "eu-west-1");
}

#[test]
fn an_unknown_key_is_reported_and_left_out() {
    let conversion = convert("aws", 25, "[Global]\nZone=a\nZoen=hunter2\n");
    assert_eq!(
        (conversion.config.text(), findings(&conversion)),
        ("[Global]\nZone=a\n", vec!["warning config-unknown-key c:3".into()])
    );
}

#[test]
fn openstack_writes_out_the_defaults_that_change() {
    let off = convert("openstack", 25, &format!("{LOGIN}[LoadBalancer]\n[BlockStorage]\nbs-version=v2\n")).config;
    let written = [
        ("LoadBalancer", "enabled"),
        ("Networking", "public-network-name"),
        ("Global", "region"),
        ("BlockStorage", "bs-version"),
    ];
    assert_eq!(
        written.map(|(section, key)| off.value(section, key)),
        [Some("false"), Some("public"), Some("north"), None]
    );

    let neutron = format!("{LOGIN}[LoadBalancer]\nsubnet-id=a\n");
    assert_eq!(convert("openstack", 25, &neutron).config.value("LoadBalancer", "use-octavia"), Some("false"));
    assert_eq!(findings(&convert("openstack", 26, &neutron)), ["blocker load-balancer c"]);
}

#[test]
fn a_password_is_kept_as_the_provider_read_it() {
    let conversion = convert("openstack", 25, &LOGIN.replace("hunter2", "hunter#2"));
    assert_eq!(conversion.config.value("Global", "password"), Some("hunter"));
    assert_eq!(findings(&conversion), ["warning config-truncated-value c:3"]);
    assert_eq!(findings(&convert("openstack", 25, &LOGIN.replace("hunter2", "\"hunter#2\"# why"))), [""; 0]);
}

#[test]
fn openstack_without_credentials_is_blocked() {
    for text in ["[Global]\nsecret-name=a\nsecret-namespace=b\n", "[Global]\nauth-url=https://keystone\n"] {
        assert_eq!(convert("openstack", 25, text).findings[0].severity, Severity::Blocker);
    }
}

#[test]
fn a_config_tells_its_cloud_unless_it_could_be_either() {
    let cloud = |text| of_config(&Document::parse(text).unwrap()).map(|provider| provider.name());
    assert_eq!(
        [LOGIN, "[Global]\nZone=a", "[Global]\nregion=a", "[Global]\nzone=a\napi-key=b\napi-url=c"].map(cloud),
        [Some("openstack"), Some("aws"), None, None]
    );
}

fn pod_spec(provider: &'static dyn Provider, edit: impl Fn(&mut Snapshot)) -> Value {
    let (mut snapshot, options) = (recorded::snapshot(), DesignOptions::default());
    edit(&mut snapshot);
    let manifests = Design::new(provider, &snapshot, &options).unwrap().manifests(StepName::Finish).unwrap();
    assert!(manifests.iter().all(|manifest| object_names(provider).contains(&manifest.object)));
    let workload = &manifests.iter().find(|manifest| manifest.object.kind == Kind::DaemonSet).unwrap().content;
    // The typed form drops a misspelt field, and refuses a wrong type.
    let typed: k8s_openapi::api::apps::v1::DaemonSet = serde_json::from_value(workload.clone()).unwrap();
    assert_eq!(serde_json::to_value(typed).unwrap(), *workload);
    workload["spec"]["template"]["spec"].clone()
}

#[test]
fn every_ccm_can_start_on_a_cluster_that_waits_for_it() {
    for (provider, minor) in PROVIDERS.into_iter().flat_map(|provider| (20..=35).map(move |minor| (provider, minor))) {
        let spec = pod_spec(provider, |s| {
            *s.version.edit() = format!("v1.{minor}.0");
            s.edit_node(CP1).taints.push(Taint { key: "ours".into(), effect: "NoExecute".into() });
        });
        assert_eq!((&spec["hostNetwork"], &spec["dnsPolicy"]), (&json!(true), &json!("Default")));
        for key in
            [UNINITIALIZED_TAINT, "node.kubernetes.io/not-ready", "node-role.kubernetes.io/control-plane", "ours"]
        {
            assert!(spec["tolerations"].as_array().unwrap().contains(&json!({"key": key, "operator": "Exists"})));
        }
        assert!(spec["containers"][0]["image"].as_str().unwrap().contains(&format!(":v1.{minor}.")));
    }
}

#[test]
fn the_ccm_inherits_from_the_cluster() {
    let spec = pod_spec(&aws::Aws, |s| {
        s.add_flags(Component::ControllerManager, "--cluster-name shop --configure-cloud-routes")
    });
    for flag in ["--cluster-name=shop", "--configure-cloud-routes=true", "--cluster-cidr=198.19.0.0/17"] {
        assert!(spec["containers"][0]["args"].as_array().unwrap().contains(&json!(flag)), "{flag}");
    }
    assert_eq!(spec["containers"][0]["env"][0]["valueFrom"]["fieldRef"]["fieldPath"], "status.hostIP");
    assert!(!spec["volumes"].to_string().contains("/etc/kubernetes"), "the cluster's keys must stay out");

    let behind_an_endpoint = pod_spec(&aws::Aws, |s| {
        s.add_flags(Component::ApiServer, "--advertise-address=192.0.2.1");
        *s.kubeadm_config.edit() = "controlPlaneEndpoint: '[2001:db8::1]:443'".into();
    });
    let env = &behind_an_endpoint["containers"][0]["env"];
    assert_eq!([&env[0]["value"], &env[1]["value"]], ["2001:db8::1", "443"]);
}

#[test]
fn a_file_that_the_config_names_is_mounted_alone() {
    let spec = pod_spec(&openstack::OpenStack, |s| {
        s.cloud_config = Fact::known(format!("{LOGIN}ca-file=/etc/kubernetes/pki/os.pem"), "c")
    });
    assert_eq!(spec["volumes"][2]["hostPath"], json!({"path": "/etc/kubernetes/pki/os.pem", "type": "File"}));
}
