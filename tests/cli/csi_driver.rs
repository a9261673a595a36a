use serde_json::{Value, json};

use super::{Folder, OPENSTACK, PASSWORD, SNAPSHOT, run, snapshot_with};

const CLASS: &str = "apiVersion: storage.k8s.io/v1\nkind: StorageClass\nmetadata: {name: slow}\n\
    provisioner: kubernetes.io/aws-ebs\nreclaimPolicy: Retain\n";

/// The recorded cluster, with an in-tree class.
fn with_volumes() -> Folder {
    let snapshot = snapshot_with(|snapshot| {
        let class = json!({"subject": "storageclass/slow", "plugin": "kubernetes.io/aws-ebs"});
        snapshot["storageClasses"]["known"]["value"] = json!([class]);
    });
    Folder::with(&[("snapshot.json", snapshot.as_str()), ("class.yaml", CLASS)])
}

#[test]
fn the_blocker_names_the_flag_and_the_flag_gives_a_plan_with_every_image() {
    let folder = with_volumes();
    assert!(folder.run("migrate --dry-run --from @/snapshot.json", 3).err.contains("--install-csi-driver"));
    let line = "migrate --dry-run --from @/snapshot.json --install-csi-driver --image-registry mirror -o json";
    let plan: Value =
        serde_json::from_str(&folder.run(&format!("{line} --csi-image scratch=own/sh:1"), 0).out).unwrap();
    assert_eq!(plan["steps"][3]["name"], "csi-driver");
    let images = plan["images"].as_array().unwrap().iter().map(|image| image.as_str().unwrap());
    let (mirrored, others): (Vec<_>, Vec<_>) = images.partition(|image| image.starts_with("mirror/"));
    assert_eq!((mirrored.len(), others), (6, vec!["own/sh:1"]));
}

#[test]
fn a_flag_that_would_do_nothing_is_an_error() {
    let folder = with_volumes();
    for (line, said) in [
        (&*format!("migrate --dry-run --from {SNAPSHOT} --install-csi-driver"), "no in-tree volume"),
        ("migrate --dry-run --from @/snapshot.json --csi-image ebs-plugin=a/b:1", "--install-csi-driver"),
        ("migrate --dry-run --from @/snapshot.json --image a/b:1 --image-registry mirror", "no effect"),
        ("generate csi-driver --from @/snapshot.json --csi-image provisioner=a/b:1", "csi-provisioner"),
        ("generate csi-driver --from @/snapshot.json --driver disk.csi.azure.com", "provider is aws"),
    ] {
        assert!(folder.run(line, 2).err.contains(said), "{line}");
    }
}

#[test]
fn only_the_secret_has_the_password() {
    let folder = Folder::with(&[("keep", "")]);
    let line = format!("generate csi-driver --from {OPENSTACK} --kubernetes-version 1.25");
    folder.run(&format!("{line} --save @/csi"), 0);
    let mut files = folder.names("csi");
    files.retain(|name| folder.read(&format!("csi/{name}")).contains(PASSWORD));
    assert!(files.len() == 1 && files[0].contains("secret"), "{files:?}");
    let own = folder.run(&format!("{line} --existing-secret mine"), 0);
    assert!(!own.out.contains(PASSWORD) && own.out.contains("secretName: mine") && own.err.contains("cloud.conf"));
}

#[test]
fn a_native_class_keeps_the_default_type_and_the_reclaim_policy() {
    let line = "generate csi-driver --storage-classes --from @/class.yaml --provider aws";
    let class: Value = serde_yaml::from_str(&with_volumes().run(line, 0).out).unwrap();
    assert_eq!((&class["parameters"], &class["reclaimPolicy"]), (&json!({"type": "gp2"}), &json!("Retain")));
}

#[test]
fn permissions_are_only_those_that_this_cluster_lacks() {
    let nothing = run(&["generate", "permissions", "--from", SNAPSHOT], "", 0);
    assert!(nothing.out.is_empty() && nothing.err.contains("Nothing beyond"));
    let policy = with_volumes().run("generate permissions --from @/snapshot.json", 0).out;
    assert!(serde_json::from_str::<Value>(&policy).unwrap()["Statement"].to_string().contains("ec2:AttachVolume"));
}

#[test]
fn a_node_can_be_excused_before_the_driver_is_there() {
    let line = "migrate --dry-run --from @/snapshot.json --install-csi-driver --allow csi-driver-missing:ip-198-18-0-22.ec2.internal";
    assert!(with_volumes().run(line, 0).out.contains("except on ip-198-18-0-22"));
}

#[test]
fn unquoted_parameters_are_kept_and_a_password_among_the_mount_options_is_not_shown() {
    let line = "generate csi-driver --storage-classes --from - --provider aws".split(' ').collect::<Vec<_>>();
    assert!(run(&line, format!("{CLASS}parameters: {{encrypted: true}}"), 0).out.contains("encrypted: \"true\""));
    for option in ["pass=hunter2", "user=bob%hunter2"] {
        let refusal = run(&line, format!("{CLASS}mountOptions: ['{option}']"), 1).err;
        assert!(refusal.contains("looks like a secret") && !refusal.contains("hunter2"));
    }
}

#[test]
fn the_url_of_the_default_datastore_reaches_the_vsphere_driver_and_its_classes() {
    let config = "[Global]\nuser = u@d\npassword = p\n[VirtualCenter \"vc\"]\ndatacenters = dc\n\
        [Workspace]\nserver = vc\ndatacenter = dc\nfolder = f\ndefault-datastore = gold\n";
    let folder = Folder::with(&[("vsphere.conf", config), ("class.yaml", &CLASS.replace("aws-ebs", "vsphere-volume"))]);
    let (line, url) = ("generate csi-driver --from @ --kubernetes-version 1.27", "migration-datastore-url=ds:///gold/");
    assert!(folder.run(&format!("{line} --storage-classes"), 1).err.contains("--set migration-datastore-url"));
    assert!(folder.run(&format!("{line} --storage-classes --set {url}"), 0).out.contains("datastoreurl: ds:///gold/"));
    let objects = folder.run(&format!("{line} --set {url}"), 0).out;
    assert!(objects.split_once("[VirtualCenter").unwrap().1.contains("ds:///gold/"));
}

#[test]
fn a_driver_that_is_there_takes_no_other_image() {
    let snapshot = snapshot_with(|snapshot| {
        let class = json!({"subject": "storageclass/slow", "plugin": "kubernetes.io/aws-ebs"});
        snapshot["storageClasses"]["known"]["value"] = json!([class]);
        snapshot["csiDrivers"]["known"]["value"] = json!(["ebs.csi.aws.com"]);
    });
    let line = "migrate --dry-run --from - --install-csi-driver --csi-image ebs-plugin=a/b:1";
    assert!(run(&line.split(' ').collect::<Vec<_>>(), snapshot, 2).err.contains("would have no effect"));
}
