use std::collections::BTreeSet;

use k8s_openapi::api::apps::v1::DaemonSet;
use serde_json::{Value, json};

use super::samples::*;
use super::*;
use crate::cluster::objects::{items, text};
use crate::flags::Flags;
use crate::model::recorded::CP1;
use crate::model::{
    Component, Controller, Fact, Kind, Manifest, MigrationSpec, Snapshot, StepName, Taint, UNINITIALIZED_TAINT,
};

const FROM_THE_CLOUD: &str = "--cidr-allocator-type=CloudAllocator";

fn manifests(cloud: &str, options: &MigrationSpec, step: StepName, edit: impl Fn(&mut Snapshot)) -> Vec<Manifest> {
    let mut snapshot = sample(cloud).snapshot();
    edit(&mut snapshot);
    CcmSpec::new(named(cloud).unwrap(), &snapshot, options).unwrap().manifests(step).unwrap()
}

fn pod_specs(manifests: &[Manifest]) -> Vec<Value> {
    let workloads = manifests.iter().filter(|manifest| manifest.object.kind == Kind::DaemonSet);
    workloads.map(|manifest| manifest.content["spec"]["template"]["spec"].clone()).collect()
}

fn pod_spec(cloud: &str, edit: impl Fn(&mut Snapshot)) -> Value {
    pod_specs(&manifests(cloud, &MigrationSpec::default(), StepName::Finish, edit)).remove(0)
}

fn flags_of(spec: &Value) -> Flags<'static> {
    Flags::of(items(&spec["containers"][0]["args"]).iter().map(text).collect::<Vec<_>>().leak())
}

/// It depends on nothing that waits for a CCM: a scheduler's idea of a ready Node, a pod network, DNS or kube-proxy.
fn assert_can_start(spec: &Value) {
    assert_eq!((&spec["hostNetwork"], &spec["dnsPolicy"]), (&json!(true), &json!("Default")));
    assert_eq!(spec["priorityClassName"], "system-node-critical");
    for key in [UNINITIALIZED_TAINT, "node.kubernetes.io/not-ready", "node-role.kubernetes.io/control-plane", "ours"] {
        let fits = [json!({"key": key, "operator": "Exists"}), json!({"operator": "Exists"})];
        assert!(items(&spec["tolerations"]).iter().any(|toleration| fits.contains(toleration)), "{key}");
    }
    let container = &spec["containers"][0];
    assert!(items(&container["env"]).iter().any(|variable| variable["name"] == "KUBERNETES_SERVICE_HOST"));
    assert!(text(&container["image"]).rsplit_once(':').is_some_and(|(_, tag)| tag.starts_with('v')));
    assert_eq!(container["securityContext"]["allowPrivilegeEscalation"], false);
}

/// Each name that one object has for another leads somewhere.
fn assert_is_whole(manifests: &[Manifest], spec: &Value) {
    let find = |kind: Kind, name: &Value| {
        let found = manifests.iter().find(|one| one.object.kind == kind && one.object.name == *name);
        found.unwrap_or_else(|| panic!("there is no {kind:?} {name}"))
    };
    let account = &spec["serviceAccountName"];
    find(Kind::ServiceAccount, account);
    find(Kind::ClusterRole, &find(Kind::ClusterRoleBinding, account).content["roleRef"]["name"]);
    let has_key = |secret: &Value, key: &Value| find(Kind::Secret, secret).content["stringData"][text(key)].is_string();
    let container = &spec["containers"][0];
    for reference in items(&container["env"]).iter().filter_map(|variable| variable["valueFrom"].get("secretKeyRef")) {
        assert!(has_key(&reference["name"], &reference["key"]));
    }
    let mut files = Vec::new();
    for mount in items(&container["volumeMounts"]) {
        let secret = &items(&spec["volumes"]).iter().find(|volume| volume["name"] == mount["name"]).unwrap()["secret"];
        for item in items(&secret["items"]) {
            assert!(has_key(&secret["secretName"], &item["key"]));
            files.push(format!("{}/{}", text(&mount["mountPath"]), text(&item["path"])));
        }
    }
    assert!(flags_of(spec).get("cloud-config").is_none_or(|path| files.iter().any(|file| file == path)));
}

#[test]
fn every_ccm_of_every_minor_can_start_on_a_cluster_that_waits_for_it() {
    for sample in &SAMPLES {
        let (provider, mut snapshot) = (sample.provider(), sample.snapshot());
        snapshot.edit_node(CP1).taints.push(Taint {
            value: String::new(),
            key: "ours".into(),
            effect: "NoExecute".into(),
        });
        for minor in (14..=37).map(Minor) {
            *snapshot.version.edit() = format!("v{minor}.0");
            let image = provider.image(minor).is_none().then(|| "mirror/azure-cloud-controller-manager:v1".into());
            let options = MigrationSpec { image, ..MigrationSpec::default() };
            let ccm_spec = CcmSpec::new(provider, &snapshot, &options).unwrap();
            let manifests = ccm_spec.manifests(StepName::Finish).unwrap();
            println!("{} {minor}", sample.cloud);
            for Manifest { object, content } in &manifests {
                assert!(object_names(provider, Some(minor)).contains(object), "a rollback would miss {object}");
                assert!(!content["rules"].to_string().contains('*') && !content.to_string().contains(PASSWORD));
                assert!(!content["rules"].to_string().contains("secrets") || sample.cloud == "vsphere");
                if object.kind == Kind::DaemonSet {
                    // The typed form drops a misspelt field, and refuses a wrong type.
                    assert_eq!(json!(serde_json::from_value::<DaemonSet>(content.clone()).unwrap()), *content);
                }
            }
            let specs = pod_specs(&manifests);
            for spec in &specs {
                assert_can_start(spec);
                assert_is_whole(&manifests, spec);
            }
            let roles = &specs[0]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
            assert_eq!(roles["nodeSelectorTerms"][0]["matchExpressions"][0]["operator"], "Exists");
            let flags = flags_of(&specs[0]);
            assert_eq!((flags.switch("leader-elect"), flags.cluster_name()), (Some(true), "lab"));
            assert_eq!(Flags::of(&ccm_spec.args(StepName::StartCcm)).ccm_controllers(), [Controller::CloudNode].into());
        }
    }
}

#[test]
fn an_image_is_of_the_clusters_minor() {
    for (cloud, first) in [("aws", 20), ("openstack", 20), ("vsphere", 28), ("azure", 23)] {
        for minor in first..=35 {
            assert!(named(cloud).unwrap().image(Minor(minor)).unwrap().contains(&format!(":v1.{minor}.")));
        }
    }
}

#[test]
fn a_mirror_and_its_pull_secrets_reach_every_workload() {
    let options = MigrationSpec {
        image_registry: Some("mirror:5000/k8s/".into()),
        pull_secrets: vec!["login".into()],
        ..Default::default()
    };
    let specs = pod_specs(&manifests("azure", &options, StepName::Finish, |_| {}));
    let images = ["controller", "node"]
        .map(|name| format!("mirror:5000/k8s/oss/kubernetes/azure-cloud-{name}-manager:v1.25.24"));
    assert_eq!(specs.iter().map(|spec| text(&spec["containers"][0]["image"])).collect::<Vec<_>>(), images);
    assert!(specs.iter().all(|spec| spec["imagePullSecrets"] == json!([{"name": "login"}])));
}

#[test]
fn the_node_manager_takes_the_place_of_cloud_node_only_at_the_end() {
    let shape = |step| {
        let specs = pod_specs(&manifests("azure", &MigrationSpec::default(), step, |_| {}));
        (specs.len(), flags_of(&specs[0]).ccm_controllers().contains(&Controller::CloudNode))
    };
    assert_eq!([shape(StepName::Lifecycle), shape(StepName::Finish)], [(1, true), (2, false)]);
}

#[test]
fn only_a_cloud_allocator_moves_to_the_ccm() {
    let flags = |cloud, flags| flags_of(&pod_spec(cloud, |s| s.add_flags(Component::ControllerManager, flags)));
    for (cloud, name) in [("gce", "nodeipam"), ("azure", "node-ipam")] {
        let moved = flags(cloud, FROM_THE_CLOUD);
        assert!(moved.list("controllers").contains(&name) && moved.allocates_from_cloud() && moved.has("cluster-cidr"));
        assert!(!flags(cloud, "").allocates_cidrs() && !flags(cloud, "").list("controllers").contains(&name));
    }
}

#[test]
fn the_operator_may_choose_the_controllers() {
    let controllers = BTreeSet::from([Controller::Service]);
    let options = MigrationSpec { controllers: Some(controllers.clone()), ..Default::default() };
    let specs = pod_specs(&manifests("aws", &options, StepName::Finish, |_| {}));
    assert_eq!(flags_of(&specs[0]).ccm_controllers(), controllers);
}

#[test]
fn the_ccm_inherits_from_the_cluster() {
    let spec =
        pod_spec("aws", |s| s.add_flags(Component::ControllerManager, "--cluster-name shop --configure-cloud-routes"));
    for flag in ["--cluster-name=shop", "--configure-cloud-routes=true", "--cluster-cidr=198.19.0.0/17"] {
        assert!(spec["containers"][0]["args"].as_array().unwrap().contains(&json!(flag)), "{flag}");
    }
    assert_eq!(spec["containers"][0]["env"][0]["valueFrom"]["fieldRef"]["fieldPath"], "status.hostIP");
    assert!(!spec["volumes"].to_string().contains("/etc/kubernetes"), "the cluster's keys must stay out");

    let behind_an_endpoint = pod_spec("aws", |s| {
        s.add_flags(Component::ApiServer, "--advertise-address=192.0.2.1");
        *s.kubeadm_config.edit() = "controlPlaneEndpoint: '[2001:db8::1]:443'".into();
    });
    let env = &behind_an_endpoint["containers"][0]["env"];
    assert_eq!([&env[0]["value"], &env[1]["value"]], ["2001:db8::1", "443"]);
}

#[test]
fn a_file_that_the_config_names_is_mounted_alone_and_read_as_root() {
    let spec = pod_spec("openstack", |s| {
        s.cloud_config = Fact::known("[Global]\nca-file=/etc/kubernetes/pki/os.pem".into(), "c")
    });
    assert_eq!(spec["volumes"][2]["hostPath"], json!({"path": "/etc/kubernetes/pki/os.pem", "type": "File"}));
    let without_files =
        pod_spec("openstack", |s| s.edit_pods(Component::ControllerManager).for_each(|pod| pod.mounts.clear()));
    let user = |spec: &Value| spec["containers"][0]["securityContext"]["runAsUser"].as_u64();
    assert_eq!([user(&spec), user(&without_files)], [Some(0), None]);
}

#[test]
fn a_ccm_of_1_20_is_told_that_cidrs_are_allocated_or_it_would_keep_no_routes() {
    let is_told = |minor: u16| {
        let spec = pod_spec("aws", |s| {
            *s.version.edit() = format!("v1.{minor}.0");
            s.add_flags(Component::ControllerManager, "--configure-cloud-routes");
        });
        flags_of(&spec).allocates_cidrs()
    };
    assert_eq!([is_told(20), is_told(21)], [true, false]);
}

#[test]
fn a_mask_size_names_its_family_where_the_ccm_would_ignore_it_otherwise() {
    let given = format!("{FROM_THE_CLOUD} --node-cidr-mask-size=25");
    let flags = |cloud| flags_of(&pod_spec(cloud, |s| s.add_flags(Component::ControllerManager, &given)));
    assert_eq!(flags("gce").get("node-cidr-mask-size"), Some("25"));
    assert_eq!(["node-cidr-mask-size", "node-cidr-mask-size-ipv4"].map(|name| flags("azure").has(name)), [false, true]);
}
