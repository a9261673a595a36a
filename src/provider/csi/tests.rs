use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::*;
use crate::cluster::objects::{items, text};
use crate::flags::Flags;
use crate::model::{ClassOptions, Fact, Kind, Manifest, Minor, Secrets, VolumeUse};
use crate::provider::samples::{PASSWORD, sample};
use crate::provider::{CONFIG_KEY, CcmSpec, Config};

fn cluster(driver: &CsiDriver, minor: u16) -> Snapshot {
    let mut snapshot = sample(driver.plugin.cloud).snapshot();
    *snapshot.version.edit() = format!("v1.{minor}.0");
    snapshot
}

fn with_config(name: &str, config: &str) -> (&'static CsiDriver, Snapshot) {
    let driver = csi_driver(name).unwrap();
    let cloud_config = Fact::known(Config::parse(config).unwrap().masked(), "c");
    (driver, Snapshot { cloud_config, ..cluster(driver, 26) })
}

fn pods(manifests: &[Manifest], kind: Kind) -> Vec<Value> {
    let workloads = manifests.iter().filter(|manifest| manifest.object.kind == kind);
    workloads.map(|manifest| manifest.content["spec"]["template"]["spec"].clone()).collect()
}

fn manifests(driver: &'static CsiDriver, snapshot: &Snapshot) -> Vec<Manifest> {
    DriverSpec::new(driver, snapshot, &MigrationSpec::default()).unwrap().manifests().unwrap()
}

fn variable<'a>(container: &'a Value, name: &str) -> Option<&'a Value> {
    items(&container["env"]).iter().find(|variable| variable["name"] == name)
}

/// Each name that a pod has for an object, a volume, a file or a variable leads somewhere.
fn assert_is_whole(manifests: &[Manifest], workload: &Value) {
    let find = |kind: Kind, name: &Value| {
        let found = manifests.iter().find(|one| one.object.kind == kind && one.object.name == *name);
        &found.unwrap_or_else(|| panic!("there is no {kind:?} {name}")).content
    };
    let (template, pod) = (&workload["spec"]["template"], &workload["spec"]["template"]["spec"]);
    let selector = workload["spec"]["selector"]["matchLabels"].as_object().unwrap();
    assert!(selector.iter().all(|(key, value)| template["metadata"]["labels"][key] == *value));
    find(Kind::ServiceAccount, &pod["serviceAccountName"]);
    for container in items(&pod["containers"]) {
        let mut files = Vec::new();
        for mount in items(&container["volumeMounts"]) {
            let secret =
                &items(&pod["volumes"]).iter().find(|volume| volume["name"] == mount["name"]).unwrap()["secret"];
            for item in items(&secret["items"]) {
                assert!(find(Kind::Secret, &secret["secretName"])["stringData"][text(&item["key"])].is_string());
                files.push(format!("{}/{}", text(&mount["mountPath"]), text(&item["path"])));
            }
        }
        assert!(items(&container["volumeMounts"]).iter().any(|mount| mount["mountPath"] == "/csi"));
        for reference in
            items(&container["env"]).iter().filter_map(|variable| variable["valueFrom"].get("secretKeyRef"))
        {
            assert!(find(Kind::Secret, &reference["name"])["stringData"][text(&reference["key"])].is_string());
        }
        let values = items(&container["env"]).iter().map(|variable| &variable["value"]);
        for word in items(&container["args"]).iter().chain(values).map(text) {
            let path = word.find(Setup::FOLDER).map(|start| &word[start..]);
            assert!(path.is_none_or(|path| files.iter().any(|file| file == path)), "{word}");
            let name = word.split_once("$(").map(|(_, rest)| rest.trim_end_matches(')'));
            assert!(name.is_none_or(|name| variable(container, name).is_some()), "{word}");
        }
    }
}

#[test]
fn every_driver_of_every_minor_is_whole_and_runs_where_it_must() {
    assert_eq!(csi_drivers().count(), 6);
    let spec = MigrationSpec { image_registry: Some("mirror/k8s".into()), ..MigrationSpec::default() };
    for (driver, minor) in csi_drivers().flat_map(|driver| (19..=34).map(move |minor| (driver, minor))) {
        println!("{} 1.{minor}", driver.name);
        assert_eq!(driver.plugin.csi_driver, driver.name);
        let snapshot = cluster(driver, minor);
        let driver_spec = DriverSpec::new(driver, &snapshot, &spec).unwrap();
        let manifests = driver_spec.manifests().unwrap();
        let names: BTreeSet<_> = manifests.iter().map(|manifest| &manifest.object).collect();
        assert!(names.len() == manifests.len() && names.iter().all(|name| driver.object_names().contains(name)));
        assert_eq!(
            (&manifests[0].object, &manifests.last().unwrap().object),
            (&driver.plugin.driver(), &driver.controller())
        );
        assert!(!json!(manifests).to_string().contains(PASSWORD));
        for Manifest { object, content } in &manifests {
            if matches!(object.kind, Kind::Deployment | Kind::DaemonSet) {
                assert_is_whole(&manifests, content);
            } else if let Some(role) = content.get("roleRef") {
                assert!(
                    manifests.iter().any(|one| one.content["kind"] == role["kind"] && one.object.name == role["name"])
                );
                assert!(driver.accounts().contains(&content["subjects"][0]["name"].as_str().unwrap()));
            }
        }

        let [controller, node] = [Kind::Deployment, Kind::DaemonSet].map(|kind| pods(&manifests, kind).remove(0));
        let of_ccm = driver_spec.ccm_spec.role_labels();
        assert!(controller["affinity"]["nodeAffinity"].to_string().contains(of_ccm[0]));
        assert!(items(&controller["tolerations"]).iter().any(|toleration| toleration["key"] == of_ccm[0]));
        assert!(!controller.to_string().contains("privileged"));
        assert_eq!(node["tolerations"], json!([{"operator": "Exists"}]));
        let kubelet =
            json!({"name": "kubelet-dir", "mountPath": "/var/lib/kubelet", "mountPropagation": "Bidirectional"});
        assert!(items(&node["containers"][0]["volumeMounts"]).contains(&kubelet));
        let containers = [&controller, &node].map(|pod| items(&pod["containers"])).concat();
        assert_eq!(
            BTreeSet::from_iter(containers.iter().map(|one| one["name"].as_str().unwrap())),
            driver.containers().into_iter().collect()
        );
        assert!(
            containers
                .iter()
                .all(|one| text(&one["image"]).starts_with("mirror/k8s/") && text(&one["image"]).contains(":v"))
        );
        assert_eq!(controller["hostNetwork"] == true, driver.plugin.cloud != "vsphere");
        assert_eq!(node["hostNetwork"], true);
        let has_old_flag = driver.plugin.cloud == "vsphere" && (20..=21).contains(&minor);
        assert_eq!(controller.to_string().contains("--use-gocsi"), has_old_flag);

        let mut sources = Secrets::default();
        sources.insert(CONFIG_KEY, sample(driver.plugin.cloud).config);
        driver_spec.ccm_spec.secret_env().iter().for_each(|(name, _)| sources.insert(*name, "value"));
        let values = driver_spec.secret_values(&sources).unwrap();
        assert!(
            driver_spec
                .secret_data()
                .unwrap()
                .keys()
                .all(|key| values.expose(key).is_some_and(|value| !value.is_empty()))
        );
        assert_eq!(values.expose_all().any(|(_, value)| value.contains(PASSWORD)), driver.plugin.cloud != "aws");
    }
}

#[test]
fn an_old_cluster_and_a_deleted_image_are_refused_with_the_way_on() {
    let (driver, spec) = (csi_driver("csi.vsphere.vmware.com").unwrap(), MigrationSpec::default());
    assert!(DriverSpec::new(driver, &cluster(driver, 18), &spec).err().unwrap().hints[0].contains("upgrade to 1.19"));
    let failure = DriverSpec::new(driver, &cluster(driver, 25), &spec).unwrap().manifests().unwrap_err();
    assert!(failure.hints[0].contains("--csi-image vsphere-csi-node=REF"));
    assert!(
        json!(manifests(driver, &cluster(driver, 26)))
            .to_string()
            .contains("registry.k8s.io/csi-vsphere/syncer:v3.1.2")
    );
}

#[test]
fn each_kubelet_root_gets_a_daemon_set_for_its_nodes() {
    let driver = csi_driver("ebs.csi.aws.com").unwrap();
    let mut snapshot = cluster(driver, 25);
    let odd = snapshot.nodes.items()[4].name.clone();
    snapshot.edit_node(&odd).kubelet_args.edit().push("--root-dir=/data/kubelet/".into());
    let pods = pods(&manifests(driver, &snapshot), Kind::DaemonSet);
    for (pod, (root, operator)) in pods.iter().zip([("/var/lib/kubelet", "NotIn"), ("/data/kubelet", "In")]) {
        let terms =
            &pod["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"];
        assert_eq!(*terms, json!([{"matchFields": [{"key": "metadata.name", "operator": operator, "values": [odd]}]}]));
        let args: Vec<_> = items(&pod["containers"][1]["args"]).iter().map(text).collect();
        assert_eq!(
            Flags::of(&args).get("kubelet-registration-path").unwrap(),
            format!("{root}/plugins/ebs.csi.aws.com/csi.sock")
        );
        assert!(
            items(&pod["volumes"])
                .iter()
                .map(|volume| text(&volume["hostPath"]["path"]))
                .all(|path| path == "/dev" || path.starts_with(root))
        );
    }
    assert_eq!(pods.len(), 2);
}

#[test]
fn the_ebs_driver_gets_the_region_the_endpoint_the_tag_and_the_role_of_the_config() {
    let config = "[Global]\nZone = eu-west-1b\nKubernetesClusterID = shop\nRoleARN = arn:aws:iam::1:role/k8s\n\
        [ServiceOverride \"1\"]\nService = ec2\nRegion = us-east-1\nURL = https://other\n\
        [ServiceOverride \"2\"]\nService = ec2\nRegion = eu-west-1\nURL = https://private\n";
    let (driver, snapshot) = with_config("ebs.csi.aws.com", config);
    let manifests = manifests(driver, &snapshot);
    let controller = pods(&manifests, Kind::Deployment).remove(0)["containers"][0].clone();
    let values = ["AWS_REGION", "AWS_EC2_ENDPOINT", "AWS_CONFIG_FILE"]
        .map(|name| text(&variable(&controller, name).unwrap()["value"]));
    assert_eq!(values, ["eu-west-1", "https://private", "/etc/csi-driver/aws-config"]);
    assert!(items(&controller["args"]).contains(&json!("--k8s-tag-cluster-id=shop")));
    assert!(json!(manifests).to_string().contains("role_arn = arn:aws:iam::1:role/k8s"));
    assert!(!pods(&manifests, Kind::DaemonSet)[0].to_string().contains(driver.secret));
}

#[test]
fn the_cinder_driver_gets_the_volume_settings_and_the_ca_on_every_node() {
    let config = "[Global]\nauth-url = https://k\npassword = p\nca-file = /etc/ca.pem\n[BlockStorage]\nignore-volume-az = true\n";
    let (driver, snapshot) = with_config("cinder.csi.openstack.org", config);
    let manifests = manifests(driver, &snapshot);
    assert!(json!(manifests).to_string().contains("ignore-volume-az = true"));
    assert!(pods(&manifests, Kind::DaemonSet)[0]["containers"][0]["volumeMounts"].to_string().contains("/etc/ca.pem"));
}

fn class(driver: &str, parameters: &[(&str, &str)], options: ClassOptions) -> Result<Value, String> {
    let settings: BTreeMap<_, _> = parameters.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
    let class = VolumeUse { settings, ..VolumeUse::default() };
    Ok(csi_driver(driver)
        .unwrap()
        .native_class(&class, &ClassOptions { name: "old".into(), ..options }, Some(Minor(23)), Some("ds:///a"))?
        .content)
}

#[test]
fn a_native_class_keeps_the_in_tree_defaults() {
    let parameters =
        |driver, given: &[(&str, &str)]| class(driver, given, ClassOptions::default()).unwrap()["parameters"].clone();
    assert_eq!(parameters("ebs.csi.aws.com", &[]), json!({"type": "gp2"}));
    assert_eq!(
        parameters("ebs.csi.aws.com", &[("Type", "io1"), ("iopsPerGB", "10"), ("fsType", "xfs")]),
        json!({"Type": "io1", "iopsPerGB": "10", "allowAutoIOPSPerGBIncrease": "true", "csi.storage.k8s.io/fstype": "xfs"})
    );
    assert_eq!(
        parameters("disk.csi.azure.com", &[("storageaccounttype", "Premium_LRS")]),
        json!({"storageaccounttype": "Premium_LRS", "cachingmode": "ReadOnly"})
    );
    assert_eq!(parameters("csi.vsphere.vmware.com", &[("diskformat", "thin")]), json!({"datastoreurl": "ds:///a"}));
    assert!(
        class("csi.vsphere.vmware.com", &[("datastore", "fast")], ClassOptions::default())
            .unwrap_err()
            .contains("datastoreurl")
    );

    let options = ClassOptions { is_default: true, reclaim_policy: Some("Retain".into()), ..ClassOptions::default() };
    let zonal = class("pd.csi.storage.gke.io", &[("zones", "a, b")], options).unwrap();
    assert_eq!(
        zonal["allowedTopologies"],
        json!([{"matchLabelExpressions": [{"key": "topology.gke.io/zone", "values": ["a", "b"]}]}])
    );
    assert_eq!((&zonal["reclaimPolicy"], &zonal["metadata"]["name"]), (&json!("Retain"), &json!("old-csi")));
    assert_eq!(zonal["metadata"].get("annotations"), None);

    let zonal = class("csi.vsphere.vmware.com", &[("zone", "a")], ClassOptions::default()).unwrap();
    assert_eq!(
        zonal["allowedTopologies"][0]["matchLabelExpressions"][0]["key"],
        "failure-domain.beta.kubernetes.io/zone"
    );
    assert!(class("ebs.csi.aws.com", &[("type", "io1")], ClassOptions::default()).unwrap_err().contains("iopsPerGB"));
}

#[test]
fn permissions_follow_the_release_the_drivers_and_the_classes() {
    let document = |name: &str, minor, has_driver: bool| {
        let driver = csi_driver(name).unwrap();
        let (mut snapshot, spec) = (cluster(driver, minor), MigrationSpec::default());
        let settings = [("kmsKeyId".into(), "arn:aws:kms:us-east-1:1:key/k".into())].into();
        snapshot.storage_classes.edit().push(VolumeUse { settings, ..VolumeUse::default() });
        let ccm_spec = CcmSpec::new(sample(driver.plugin.cloud).provider(), &snapshot, &spec).unwrap();
        ccm_spec.provider.cloud_permissions(&ccm_spec, &Vec::from_iter(has_driver.then_some(driver))).unwrap().document
    };
    assert_eq!(document("ebs.csi.aws.com", 25, false), None);
    assert!(!document("ebs.csi.aws.com", 26, false).unwrap().contains("Volume"));
    let policy = document("ebs.csi.aws.com", 25, true).unwrap();
    for part in ["arn:aws:ec2:us-east-1:*:volume/*", "created-for/pvc/name", "key/k", "DescribeVolumesModifications"] {
        assert!(policy.contains(part), "{part}");
    }
    let role = document("file.csi.azure.com", 25, true).unwrap();
    assert!(role.contains("/subscriptions/s/resourceGroups/g") && role.contains("listKeys") && !role.contains("disks"));
    assert!(document("pd.csi.storage.gke.io", 25, true).unwrap().contains("compute.instances.attachDisk"));
    assert!(document("csi.vsphere.vmware.com", 25, true).unwrap().contains("Cns.Searchable"));
    assert_eq!(document("cinder.csi.openstack.org", 25, true), None);
}
