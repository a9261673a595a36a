//! What ccmctl advises and writes, where upstream's programs decide what is right.

use serde_json::{Value, json};

use super::Folder;

const OPENSTACK: &str = "[Global]\nauth-url = https://a.example\npassword = b\n[LoadBalancer]\n";
const VSPHERE: &str = "[Global]\nuser = a@b\npassword = c\nca-file = /ca.pem\n[Labels]\nzone = z\nregion = r\n\
                       [VirtualCenter \"one\"]\nthumbprint = AA\ndatacenters = ";

pub fn node(cloud: &str, name: &str, version: &str, ips: &[&str]) -> Value {
    let id = match cloud {
        "aws" => format!("aws:///a/i-{}", name.len()),
        "azure" => {
            format!("azure:///subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachines/{name}")
        }
        "gce" => format!("gce://a/b/{name}"),
        "vsphere" => format!("vsphere://42000000-0000-0000-0000-00000000000{}", name.len()),
        _ => format!("{cloud}:///{name}"),
    };
    let addresses: Vec<_> = ips.iter().map(|ip| json!({"type": "InternalIP", "address": ip})).collect();
    let conditions = json!([{"type": "Ready", "status": "True"}]);
    json!({
        "apiVersion": "v1", "kind": "Node", "spec": {"providerID": id},
        "metadata": {"name": name, "labels": {"node-role.kubernetes.io/control-plane": ""}},
        "status": {"addresses": addresses, "conditions": conditions, "nodeInfo": {"kubeletVersion": version}},
    })
}

/// A Node, its API server, and its kube-controller-manager with these flags.
pub fn cluster(cloud: &str, version: &str, flags: &str) -> Vec<Value> {
    let pod = |program: &str, flags: &str| {
        let args: Vec<_> = flags.split_whitespace().collect();
        let container =
            json!({"name": program, "image": format!("a/{program}:{version}"), "command": [program], "args": args});
        let annotations = json!({"kubernetes.io/config.source": "file"});
        json!({
            "apiVersion": "v1", "kind": "Pod", "spec": {"nodeName": "cp", "containers": [container]},
            "metadata": {"name": format!("{program}-cp"), "namespace": "kube-system", "annotations": annotations},
            "status": {"phase": "Running", "containerStatuses": [{"name": program, "ready": true}]},
        })
    };
    vec![node(cloud, "cp", version, &["192.0.2.1"]), pod("kube-apiserver", ""), pod("kube-controller-manager", flags)]
}

pub fn ccm(cloud: &str, version: &str, flags: &str) -> Value {
    let args = format!("--cloud-provider={cloud} --configure-cloud-routes=false {flags}");
    let args: Vec<_> = args.split_whitespace().collect();
    let container = json!({"name": "cloud-controller-manager", "image": format!("a/ccm:{version}"), "args": args});
    let pod = json!({"hostNetwork": true, "tolerations": [{"operator": "Exists"}], "containers": [container]});
    json!({
        "apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "ccm", "namespace": "kube-system"},
        "spec": {"selector": {}, "template": {"spec": pod}}, "status": {"numberReady": 1},
    })
}

pub fn volume(spec: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "data"}, "spec": spec})
}

pub fn service(mut spec: Value, annotations: Value) -> Value {
    spec["type"] = "LoadBalancer".into();
    json!({
        "apiVersion": "v1", "kind": "Service", "spec": spec,
        "metadata": {"name": "web", "namespace": "shop", "annotations": annotations},
        "status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.99"}]}},
    })
}

fn dump(objects: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()
}

/// Each as `SEVERITY RULE SUBJECT: MESSAGE; FIX`.
fn findings_of(file: &str, flags: &str) -> Vec<String> {
    let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_ccmctl"));
    let output = command.args(["audit", "-o", "json", "--from", "-"]).args(flags.split_whitespace()).write_stdin(file);
    let output = output.output().unwrap();
    assert!(!output.stdout.is_empty(), "{output:?}");
    let audit: Value = serde_json::from_slice(&output.stdout).unwrap();
    let describe = |found: &Value| {
        let [severity, rule, subject, message, fix] =
            ["severity", "rule", "subject", "message", "fix"].map(|field| found[field].as_str().unwrap_or_default());
        format!("{severity} {rule} {subject}: {message}; {fix}")
    };
    audit["findings"].as_array().unwrap().iter().map(describe).collect()
}

pub fn findings(objects: &[Value], flags: &str) -> Vec<String> {
    findings_of(&dump(objects), flags)
}

fn has(findings: Vec<String>, start: &str, part: &str) -> bool {
    findings.iter().any(|finding| finding.starts_with(start) && finding.contains(part))
}

/// The rewritten file, and all that was printed.
fn rewritten(text: &str, flags: &str, status: i32) -> (String, String) {
    let folder = Folder::with(&[("a.yaml", text)]);
    let run = folder.run(&format!("generate installer --write --from @/a.yaml{flags}"), status);
    (folder.read("a.yaml"), (run.out + &run.err).split_whitespace().collect::<Vec<_>>().join(" "))
}

fn converted(config: &str, flags: &str) -> (String, String) {
    let run = Folder::with(&[("a.conf", config)]).run(&format!("generate cloud-conf --from @/a.conf {flags}"), 0);
    (run.out, run.err.split_whitespace().collect::<Vec<_>>().join(" "))
}

#[test]
fn gce_s_allocator_is_turned_off_by_its_controller_and_never_by_its_flag() {
    let with = |flags| {
        let manager = cluster("gce", "v1.30.4", "--cloud-provider=external --allocate-node-cidrs");
        findings(&[manager, vec![ccm("gce", "v30.0.0", flags)]].concat(), "")
    };
    assert!(has(with("--allocate-node-cidrs"), "blocker mixed-state", "out of the CCM's --controllers"));
    assert!(has(with("--allocate-node-cidrs=false"), "blocker routes", "exits once it leads"));
    assert!(!has(with("--controllers=*,-nodeipam"), "blocker", ""));
}

#[test]
fn gce_s_ccm_inherits_its_key_file_and_source_ranges_and_may_list_config_maps() {
    let mut objects = cluster("gce", "v1.28.7", "--cloud-provider=gce --cloud-provider-gce-lb-src-cidrs=192.0.2.0/24");
    let pod = &mut objects[2]["spec"];
    pod["volumes"] = json!([{"name": "key", "hostPath": {"path": "/srv/keys"}}]);
    pod["containers"][0]["volumeMounts"] = json!([{"name": "key", "mountPath": "/keys"}]);
    pod["containers"][0]["env"] = json!([{"name": "GOOGLE_APPLICATION_CREDENTIALS", "value": "/keys/a.json"}]);
    let out = Folder::with(&[("a.json", dump(&objects))]).run("generate manifests --from @/a.json", 0).out;
    for part in ["path: /srv/keys/a.json", "mountPath: /keys/a.json", "--cloud-provider-gce-lb-src-cidrs=192.0.2.0/24"]
    {
        assert!(out.contains(part), "{part}: {out}");
    }
    let documents = out.split("\n---\n").map(|text| serde_yaml::from_str::<Value>(text).unwrap());
    let rules: Vec<_> = documents.flat_map(|object| object["rules"].as_array().cloned().unwrap_or_default()).collect();
    assert!(
        rules.contains(&json!({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["create", "list", "watch"]}))
    );
}

#[test]
fn an_external_manager_with_leader_migration_starves_the_ccm() {
    let with = |flags: &str| {
        let manager = cluster("aws", "v1.26.9", &format!("--cloud-provider=external {flags}"));
        findings(&[manager, vec![ccm("aws", "v1.26.14", "--enable-leader-migration")]].concat(), "")
    };
    assert!(has(with("--enable-leader-migration"), "blocker controller-missing", "controller/service"));
    assert!(has(with("--enable-leader-migration"), "action mixed-state", "holds the migration Lease"));
    assert!(!has(with(""), "blocker", ""));
}

#[test]
fn leader_migration_keeps_apart_only_the_controllers_that_are_under_its_lease() {
    const ON: &str = "--enable-leader-migration";
    let has_two_owners = |cloud: &str, [version, image]: [&str; 2], managers: &str, ccms: &str| {
        let manager = cluster(cloud, version, &format!("--cloud-provider={cloud} {ON} {managers}"));
        let found = findings(&[manager, vec![ccm(cloud, image, &format!("{ON} {ccms}"))]].concat(), "");
        has(found, "blocker mixed-state", "runs service")
    };
    let (old, new, config) = (["v1.26.9"; 2], ["v1.28.9"; 2], "--leader-migration-config=/a");
    assert!(!has_two_owners("gce", old, "", ""));
    assert!(!has_two_owners("gce", new, config, config));
    assert!(has_two_owners("gce", new, "", ""));
    assert!(has_two_owners("gce", new, config, ""));
    assert!(has_two_owners("aws", ["v1.26.9", "v1.28.9"], "", ""));
    assert!(has_two_owners("gce", old, "", "--leader-elect-resource-namespace=other"));
    assert!(has_two_owners("azure", old, "", ""));
}

#[test]
fn a_rewrite_removes_leader_migration_wherever_the_provider_is_set() {
    for (text, flags) in [
        (
            "nodes: []\ncloud_provider: {name: azure}\nservices:\n  kube-controller:\n    extra_args:\n      v: '2'\n      FLAG: 'true'\n",
            "",
        ),
        ("cloud-provider-name: aws\nkube-controller-manager-arg:\n- v=2\n- FLAG=true\n", ""),
        (
            "cloud_provider: aws\nkube_kubeadm_controller_extra_args:\n  v: '2'\n  FLAG: 'true'\n",
            " --installer kubespray",
        ),
        (
            "machine: {type: controlplane}\ncluster:\n  controllerManager:\n    extraArgs:\n      v: '2'\n      FLAG: 'true'\n",
            "",
        ),
    ] {
        let (new, _) = rewritten(&text.replace("FLAG", "enable-leader-migration"), flags, 0);
        assert!(!new.contains("leader-migration") && new.contains('2'), "{new}");
    }
}

#[test]
fn a_rewrite_leaves_the_halfway_state_until_csi_migration_is_asked_for() {
    let text = "cloud-provider-name: external\nkube-controller-manager-arg:\n- external-cloud-volume-plugin=aws\n";
    let flags = " --provider aws --kubernetes-version 1.22";
    assert_eq!(rewritten(text, flags, 1).0, text);
    assert!(!rewritten(text, &format!("{flags} --csi-migration"), 0).0.contains("volume-plugin"));
}

#[test]
fn rke_asks_aws_for_names_only_where_its_tools_can() {
    let config = |version: &str, name: &str| {
        format!(
            "kubernetes_version: {version}-rancher1-1\nnodes:\n- {{address: a, hostname_override: {name}}}\ncloud_provider:\n  name: aws\n"
        )
    };
    let asks =
        |version| rewritten(&config(version, "ip-1.ec2.internal"), "", 0).0.contains("useInstanceMetadataHostname");
    assert_eq!(["v1.24.17", "v1.25.13", "v1.25.14", "v1.26.8", "v1.26.9"].map(asks), [false, false, true, false, true]);
    let (unchanged, said) = rewritten(&config("v1.24.17", "a"), "", 1);
    assert!(unchanged == config("v1.24.17", "a") && said.contains("1.25.14"), "{said}");
    rewritten(&config("v1.24.17", "ip-1"), "", 1);
    assert!(rewritten(&config("v1.26.9", "a"), "", 0).1.contains("--node-name"));
    let with_key =
        config("v1.24.17", "ip-1").replace("name: aws", "name: external-aws\n  useInstanceMetadataHostname: true");
    assert!(has(findings_of(&with_key, ""), "blocker node-rename", "take that key out"));
}

#[test]
fn rke_renames_the_nodes_of_each_provider_that_picked_their_names() {
    let config =
        "nodes:\n- {address: 192.0.2.5}\n- {address: 192.0.2.6, hostname_override: b}\ncloud_provider:\n  name: ";
    for cloud in ["openstack", "vsphere"] {
        let text = format!("{config}{cloud}\n");
        assert!(has(findings_of(&text, ""), "blocker node-rename", "call itself 192.0.2.5"));
        assert!(has(findings_of(&text, ""), "warning node-rename", "call itself b"));
        assert!(rewritten(&text, "", 1).1.contains("192.0.2.5 would be renamed"));
        assert!(rewritten(&text.replace("5}", "5, hostname_override: a}"), "", 0).1.contains("hostname_override"));
    }
    assert!(!has(findings_of(&format!("{config}azure\n"), ""), "", "node-rename"));
}

fn join_config(flags: &str) -> String {
    format!(
        "apiVersion: kubeadm.k8s.io/v1beta3\nkind: JoinConfiguration\nnodeRegistration:\n  kubeletExtraArgs: {{{flags}}}\n"
    )
}

#[test]
fn a_rewrite_removes_a_cloud_flag_that_the_release_refuses() {
    let config = join_config("cloud-provider: azure, azure-container-registry-config: /a.json");
    assert!(rewritten(&config, " --kubernetes-version 1.29", 0).0.contains("registry"));
    let (new, said) = rewritten(&config, " --kubernetes-version 1.30", 0);
    assert!(!new.contains("registry") && said.contains("--azure-container-registry-config is removed"), "{said}");
}

#[test]
fn a_rewrite_names_what_it_leaves_out() {
    let kubeone = "apiVersion: kubeone.k8c.io/v1beta2\nkind: KubeOneCluster\nversions: {kubernetes: 1.20.15}\ncloudProvider:\n  openstack: {}\n";
    assert!(rewritten(kubeone, " --csi-migration", 0).1.contains("no place for the gate"));
    let template = |name: &str, flags: &str| {
        format!(
            "---\napiVersion: bootstrap.cluster.x-k8s.io/v1beta1\nkind: KubeadmConfig\nmetadata: {{name: {name}}}\nspec:\n  joinConfiguration:\n    nodeRegistration:\n      kubeletExtraArgs: {{{flags}}}\n"
        )
    };
    let (_, said) = rewritten(&(template("old", "cloud-provider: gce") + &template("bare", "v: '2'")), "", 0);
    assert!(said.contains("bare gives its kubelets no provider") && !said.contains("old gives"), "{said}");
    let kubespray = "cloud_provider: aws\nkube_version: v1.22.4\nkubelet_feature_gates: [A=true]\n";
    let (new, _) = rewritten(kubespray, " --installer kubespray --csi-migration", 0);
    let own_list = &serde_yaml::from_str::<Value>(&new).unwrap()["kubelet_feature_gates"];
    assert_eq!(own_list, &json!(["A=true", "CSIMigrationAWS=true"]));
}

#[test]
fn an_external_kubelet_takes_two_ip_families_only_from_1_29_or_with_a_gate() {
    let blocks = |version: &str, more: &str| {
        let cluster = format!(
            "---\napiVersion: kubeadm.k8s.io/v1beta3\nkind: ClusterConfiguration\nkubernetesVersion: {version}\n"
        );
        let join = join_config(&format!("cloud-provider: external, node-ip: '192.0.2.1,2001:db8::1'{more}"));
        has(findings_of(&(join + &cluster), ""), "blocker fatal-flag", "two IP families")
    };
    let gate = ", feature-gates: CloudDualStackNodeIPs=true";
    assert_eq!(
        [blocks("v1.26.3", gate), blocks("v1.27.4", ""), blocks("v1.27.4", gate), blocks("v1.29.1", "")],
        [true, true, false, false]
    );
}

#[test]
fn a_provider_id_is_checked_in_a_config_and_after_the_migration() {
    let config =
        |id| format!("apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nproviderID: '{id}'\n");
    let blocks = |id| has(findings_of(&config(id), ""), "blocker provider-id", "");
    assert_eq!(["aws", "aws:///a/i-1", "{{ id }}"].map(blocks), [true, false, false]);
    let mut objects =
        [cluster("aws", "v1.27.8", "--cloud-provider=external"), vec![ccm("aws", "v1.27.8", "")]].concat();
    objects[0]["spec"]["providerID"] = "aws".into();
    assert!(has(findings(&objects, ""), "warning provider-id", "cannot read"));
}

#[test]
fn openstack_s_balancer_settings_keep_their_meaning() {
    let octavia = format!("{OPENSTACK}use-octavia = true\nlb-method = \"\"\nmanage-security-groups = true\n");
    let (new, said) = converted(&octavia, "--kubernetes-version 1.23");
    assert!(!new.contains("lb-method") && said.contains("manages no security groups"), "{said}");
    assert!(!converted(&octavia, "--kubernetes-version 1.24").1.contains("manages no"));
    for minor in ["1.25", "1.26"] {
        let (new, said) = converted(
            &format!("{OPENSTACK}create-monitor = false\nsubnet-id = \"\"\n"),
            &format!("--kubernetes-version {minor}"),
        );
        assert!(new.contains("enabled = \"false\"") && !said.contains("Neutron"), "{new}{said}");
    }
    let blocks =
        |flags| has(findings_of(&format!("{OPENSTACK}subnet-id = a\n"), flags), "blocker load-balancer", "Neutron");
    assert_eq!(["--target-version 1.25", "--target-version 1.26"].map(blocks), [false, true]);
}

#[test]
fn vsphere_s_driver_gets_its_trust_and_topology_where_it_reads_them() {
    let (new, said) = converted(&format!("{VSPHERE}dc\n"), "--csi --kubernetes-version 1.25");
    assert!(
        new.starts_with("[Global]\nca-file = \"/ca.pem\"\nthumbprint = \"AA\"\n") && said.contains("Mount /ca.pem"),
        "{new}"
    );
    assert!(new.contains("[TopologyCategory \"z\"]\nlabel = \"topology.csi.vmware.com/zone\""));
    assert!(!converted(&format!("{VSPHERE}dc\n"), "--csi --kubernetes-version 1.23").0.contains("TopologyCategory"));
}

#[test]
fn volumes_that_a_driver_cannot_take_are_named() {
    let with = |cloud: &str, spec: Value, config: &str| {
        let folder = Folder::with(&[("a.conf", config)]);
        let flags = if config.is_empty() { String::new() } else { format!("--cloud-config {}", folder.path("a.conf")) };
        findings(
            &[cluster(cloud, "v1.24.9", &format!("--cloud-provider={cloud}")), vec![volume(spec)]].concat(),
            &flags,
        )
    };
    let disk = |mode| with("azure", json!({"azureDisk": {"kind": "Managed"}, "accessModes": [mode]}), "");
    let is_refused = |findings| has(findings, "blocker csi-driver-missing persistentvolume/data", "does not take");
    assert_eq!(["ReadWriteOnce", "ReadWriteMany", "ReadOnlyMany"].map(disk).map(is_refused), [false, true, true]);
    let vmdk = |path, rest: &str| {
        with("vsphere", json!({"vsphereVolume": {"volumePath": path}}), &format!("{VSPHERE}{rest}\n"))
    };
    assert_eq!([vmdk("[a] b.vmdk", "dc"), vmdk("/b", "dc")].map(is_refused), [false, true]);
    assert_eq!(["dc", "emea/dc"].map(|rest| has(vmdk("[a] b", rest), "warning", "in a folder")), [false, true]);
    assert!(has(vmdk("[a] b", "dc\n[VirtualCenter \"two\"]\ndatacenters = b"), "blocker", "several vCenters"));
    let ebs = |policy| with("aws", json!({"awsElasticBlockStore": {}, "persistentVolumeReclaimPolicy": policy}), "");
    assert_eq!(
        ["Retain", "Delete"].map(|policy| has(ebs(policy), "warning permissions", "DeleteVolume")),
        [false, true]
    );
}

#[test]
fn vsphere_s_gate_can_still_be_off_in_1_26() {
    let driver =
        json!({"apiVersion": "storage.k8s.io/v1", "kind": "CSIDriver", "metadata": {"name": "csi.vsphere.vmware.com"}});
    let manager = cluster("vsphere", "v1.26.9", "--cloud-provider=vsphere --feature-gates=CSIMigrationvSphere=false");
    let objects = [manager, vec![driver, volume(json!({"vsphereVolume": {"volumePath": "[a] b"}}))]].concat();
    assert!(has(findings(&objects, ""), "action csi-migration kube-controller-manager", "CSIMigrationvSphere"));
}

#[test]
fn a_pod_security_label_blocks_where_the_api_server_enforces_it() {
    let labels = json!({"pod-security.kubernetes.io/enforce": "baseline"});
    let namespace =
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "kube-system", "labels": labels}});
    for (version, start) in [("v1.21.9", "warning ccm-placement"), ("v1.23.9", "blocker ccm-placement")] {
        let objects = [cluster("aws", version, "--cloud-provider=aws"), vec![namespace.clone()]].concat();
        assert!(has(findings(&objects, ""), start, "Pod Security"), "{version}");
    }
}

#[test]
fn the_loss_of_an_ip_family_stops_an_adoption_from_a_dump_and_its_manifests() {
    let mut dual = node("digitalocean", "w", "v1.28.4", &["10.0.0.7", "2001:db8::7"]);
    dual["spec"]["providerID"] = "digitalocean://7".into();
    let objects = [&cluster("digitalocean", "v1.28.4", "")[1..], &[dual]].concat();
    assert!(has(findings(&objects, "--provider digitalocean"), "blocker node-addresses", "would lose 2001:db8::7"));

    let folder = Folder::with(&[("dump.json", dump(&objects)), ("config.json", r#"{"DO_ACCESS_TOKEN": "a"}"#.into())]);
    let line = "generate manifests --provider digitalocean --from @/dump.json --cloud-config @/config.json";
    let refused = folder.run(line, 3);
    assert!(refused.out.is_empty() && refused.err.contains("would lose 2001:db8::7"));
    assert!(folder.run(&format!("{line} --allow node-addresses"), 0).out.contains("kind: DaemonSet"));
}
