//! `audit --from` on a repository: nothing slips through, and nothing else is reported.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::Folder;

const ENV: &str = "KUBELET_ARGS=--cloud-provider=aws\n";
const CONFIG: &str = "apiVersion: kubeadm.k8s.io/v1beta3\nkind: ClusterConfiguration\nkubernetesVersion: v1.25.3\n\
                      controllerManager:\n  extraArgs:\n    cloud-provider: openstack\n";
const CLOUD_CONF: &str = "[Global]\nauth-url = https://keystone.example.org/v3\nusername = a\npassword = b\n";
const CCM: &str = "apiVersion: apps/v1\nkind: DaemonSet\nmetadata: {name: ccm, namespace: kube-system}\nspec:\n  selector: {}\n  template:\n    \
                   spec:\n      hostNetwork: true\n      serviceAccountName: ccm\n      tolerations: [{operator: Exists}]\n      containers:\n      \
                   - {name: ccm, image: 'a/cloud-controller-manager:v1.27.10', args: [--cloud-provider=aws, --configure-cloud-routes=false]}\n";

fn audit(folder: &Folder, flags: &str, status: i32) -> Value {
    serde_json::from_str(&folder.run(&format!("audit -o json --from @{flags}"), status).out).unwrap()
}

fn list<'a>(audit: &'a Value, field: &str) -> impl Iterator<Item = &'a Value> {
    audit[field].as_array().into_iter().flatten()
}

/// Of those above `info`, as `RULE FILE:LINE`.
fn findings(audit: &Value) -> BTreeSet<String> {
    let describe =
        |found: &Value| format!("{} {}:{}", found["rule"], found["file"], found["line"]).replace(['"', '@', '/'], "");
    list(audit, "findings").filter(|found| found["severity"] != "info").map(describe).collect()
}

fn in_tree(audit: &Value) -> Vec<String> {
    findings(audit).iter().filter_map(|found| Some(found.strip_prefix("in-tree-provider ")?.into())).collect()
}

fn pod(provider: &str) -> String {
    let container = json!({"name": "kube-controller-manager", "command": ["kube-controller-manager", format!("--cloud-provider={provider}")]});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "kcm"}, "spec": {"nodeName": "cp", "containers": [container]}}).to_string()
}

#[test]
fn each_kind_of_file_is_found_at_its_line() {
    for (name, line, text) in [
        (
            "a.service",
            2,
            "[Service]\nExecStart=/bin/sh -c 'exec kubelet --cloud-provider=aws --node-ip=$(hostname -i)'\n",
        ),
        (
            "a.service.j2",
            4,
            "[Service]\nExecStart=/bin/kubelet \\\n{% if a %}\n --cloud-provider=aws \\\n{% else %}\n --cloud-provider=external \\\n{% endif %}\n --v=2\n",
        ),
        ("a.env.j2", 1, "KUBELET_ARGS=\"{% if a %}--cloud-provider=aws{% endif %} --v=2\"\n"),
        ("vars.yml", 3, "cloud_provider: external\nkube_kubeadm_apiserver_extra_args:\n  cloud-provider: gce\n"),
        ("hosts.ini", 4, "[kube_node]\nw1\n[all:vars]\ncloud_provider=vsphere\n"),
        ("user-data.txt", 4, "#cloud-config\nruncmd:\n- [systemctl, stop, a]\n- [kubelet, --cloud-provider, aws]\n"),
        (
            "old.yaml",
            4,
            "apiVersion: kubeadm.k8s.io/v1alpha3\nkind: ClusterConfiguration\ncontrollerManagerExtraArgs:\n  cloud-provider: aws\n",
        ),
        (
            "set.yaml",
            10,
            "apiVersion: apps/v1\nkind: DaemonSet\nmetadata: {name: a}\nspec:\n  template:\n    spec:\n      containers:\n      - name: kube-apiserver\n        args:\n        - --cloud-provider=aws\n",
        ),
        ("rke.yml", 3, "services:\n  kubelet:\n    extra_args: {cloud-provider: gce}\n"),
        ("rke2.yaml", 2, "kubelet-arg:\n- cloud-provider=aws\n"),
        (
            "rke.tf",
            3,
            "resource \"rancher2_cluster\" \"a\" {\n  rke_config { cloud_provider {\n    name = \"vsphere\"\n  } }\n}\n",
        ),
        (
            "talos.json",
            1,
            r#"[{"op": "add", "path": "/machine/kubelet/extraArgs", "value": {"cloud-provider": "aws"}}]"#,
        ),
        ("aks.json", 1, r#"{"apiVersion": "vlabs", "properties": {"orchestratorProfile": {"kubernetesConfig": {}}}}"#),
        (
            "chart.tpl",
            5,
            "{{- define \"a\" }}\n{{ include \"b\" . }}: [\nkubeletExtraArgs:\n  v: {{ .v }}\n  cloud-provider: aws\n{{ end }}\n",
        ),
        ("nested.json", 1, r#"{"apiModel": {"apiVersion": "vlabs", "properties": {}}}"#),
        (
            "kops.yaml",
            4,
            "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nspec:\n  cloudProvider: azure\n  kubernetesVersion: 1.26.1\n",
        ),
        ("all.yml", 1, "cloud_provider: aws\nkubelet_custom_flags: [--cloud-provider=external]\n"),
        ("nodeup", 3, "CloudProvider: aws\nKubeletConfig:\n  cloudProvider: aws\n"),
        (
            "join.yaml",
            3,
            "a: &args\n  v: '2'\n  cloud-provider: aws\napiVersion: kubeadm.k8s.io/v1beta3\nkind: JoinConfiguration\nnodeRegistration:\n  kubeletExtraArgs: {<<: *args}\n",
        ),
        ("mac.sh", 3, "#!/bin/sh\r# a\rkubelet --cloud-provider=aws\r"),
    ] {
        let audit = audit(&Folder::with(&[(name, text)]), " --target-version 1.31", 3);
        assert_eq!(in_tree(&audit), [format!("{name}:{line}")], "{text}");
    }
}

#[test]
fn what_sets_no_in_tree_provider_gives_no_finding() {
    let rancher = "apiVersion: provisioning.cattle.io/v1\nkind: Cluster\nspec:\n  rkeConfig:\n    machineGlobalConfig: {cloud-provider-name: aws}\n    \
        machineSelectorConfig:\n    - config: {kubelet-arg: [cloud-provider=external], kube-apiserver-arg: [cloud-provider=external], \
        kube-controller-manager-arg: [cloud-provider=external]}\n";
    let folder = Folder::with(&[
        ("ccm/ccm.yaml", CCM),
        ("ccm/patch.yaml", &CCM.replace("  selector: {}\n", "").replace("      hostNetwork: true\n", "")),
        ("azure/ccm.yaml", &CCM.replace("=aws", "=azure, --controllers=service").replace("[{operator: Exists}]", "[]")),
        ("old/ccm.yaml", &CCM.replace("v1.27.10", "v1.20.0").replace(", --configure-cloud-routes=false", "")),
        ("ccm/cloud.conf", "[Global]\nauth-url = a\nregion = b\ntenant-id = c\n"),
        ("rancher/cluster.yaml", rancher),
        (
            "kops/cluster.yaml",
            "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nspec:\n  cloudProvider: openstack\n  kubernetesVersion: 1.23.1\n  cloudConfig: {openstack: {loadbalancer: {}}}\n",
        ),
        ("rke/cluster.yml", "nodes: []\ncloud_provider: {name: external, vsphereCloudProvider: {}}\n"),
        (
            "kubeone/a.yaml",
            "apiVersion: kubeone.k8c.io/v1beta2\nkind: KubeOneCluster\nversions: {kubernetes: 1.29.1}\ncloudProvider: {gce: {}}\n",
        ),
        ("autoscaler.env", "FLAGS=--cloud-provider=aws\n"),
        ("main.go", "// kubelet\nvar flag = \"kubelet --cloud-provider=aws\"\n"),
        ("docs/how.md", "    kubelet --cloud-provider=aws\n"),
        ("iam.tf", "resource \"aws_iam_role\" \"cloud_provider\" {\n  tags = { a: [ }\n}\n"),
        ("backup/vars.yml", "cloud_provider: aws\nbucket: a\n"),
        ("ci/pip.conf", "[global]\nindex-url = https://example.org\n"),
        ("ci/ceph.conf", "[global]\nmon_host = a\nfsid = b\n"),
        ("ci/start.sh", "#!/bin/sh\n# kubelet --cloud-provider=aws\nkubelet --cloud-provider=external\n"),
        ("kustomization.yaml", "resources:\n- cloud-provider.yaml\n"),
    ]);
    let audit = audit(&folder, "", 0);
    assert_eq!(
        findings(&audit).into_iter().filter(|found| !found.starts_with("fatal-flag rancher")).collect::<Vec<_>>(),
        [""; 0]
    );
    let skipped: Vec<_> = list(&audit, "skipped").map(|one| one["file"].as_str().unwrap()).collect();
    for name in ["@/main.go", "@/docs/how.md", "@/iam.tf", "@/ci/pip.conf", "@/ci/ceph.conf"] {
        assert!(skipped.contains(&name), "{name}: {skipped:?}");
    }
}

#[test]
fn what_could_hide_a_provider_or_a_volume_is_exit_4() {
    let too_long = format!("#!/bin/sh\n{}", "# a line\n".repeat(8 << 20));
    for (name, subject, content) in [
        ("a.sh", "@/a.sh:2", "#!/bin/sh\nkubelet --cloud-provider=\"$CLOUD\"\n"),
        ("a.service", "@/a.service:2", "[Service]\nExecStart=/bin/kubelet --cloud-provider=${CLOUD}\n"),
        ("a.yaml", "@/a.yaml:6", &CONFIG.replace("openstack", "{{ cloud }}")),
        ("pv.yaml", "@/pv.yaml", "kind: PersistentVolume\nspec:\n\tcinder: {volumeID: a}\n"),
        ("flags.yaml", "@/flags.yaml:2", "flags:\n- --cloud-provider=aws\n"),
        ("all.yml", "@/all.yml:2", "kube_version: v1.24.6\ncloud_provider: AWS\n"),
        ("hosts.ini", "@/hosts.ini:3", "[kube_node]\n[all:vars]\ncloud_provider=aws.\n"),
        ("wide.env", "@/wide.env", "K\0U\0B\0E\0"),
        ("long.sh", "@/long.sh", &too_long),
    ] {
        let audit = audit(&Folder::with(&[(name, content), ("ccm.yaml", CCM)]), "", 4);
        assert_eq!(audit["unknown"][0]["subject"], subject);
    }
}

#[test]
fn hidden_and_linked_folders_are_searched_and_what_is_left_out_is_listed() {
    let (folder, elsewhere) = (
        Folder::with(&[(".deploy/a.env", ENV), (".git/b.env", ENV), (".gitignore", "*")]),
        Folder::with(&[("c.env", ENV)]),
    );
    folder.write("image", b"\x7fELF\0kubelet --cloud-provider=aws");
    folder.write("latin.sh", b"#!/bin/sh\n# caf\xe9\nkubelet --cloud-provider=aws\n");
    symlink(elsewhere.path(""), folder.path("linked")).unwrap();
    symlink(folder.path(""), folder.path(".deploy/loop")).unwrap();
    symlink(folder.path("nothing"), folder.path("dangling")).unwrap();
    let audit = audit(&folder, "", 0);
    assert_eq!(in_tree(&audit), [".deploya.env:1", "latin.sh:3", "linkedc.env:1"]);
    let skipped: Vec<_> = list(&audit, "skipped").map(|one| one["file"].as_str().unwrap()).collect();
    assert_eq!(skipped, ["@/.deploy/loop", "@/.git", "@/.gitignore", "@/dangling", "@/image"]);
    symlink(folder.path("knot"), folder.path("knot")).unwrap();
    assert_eq!(self::audit(&folder, "", 4)["unknown"][0]["subject"], "@/knot");
}

#[test]
fn each_cluster_is_audited_by_itself() {
    let folder = Folder::with(&[
        ("dumps/a.json", pod("external")),
        ("dumps/b.json", pod("gce")),
        ("prod/kubeadm.yaml", CONFIG.into()),
        ("prod/secrets/cloud.conf", CLOUD_CONF.replace("password = b\n", "")),
        (
            "staging/azure.json",
            json!({"tenantId": "t", "subscriptionId": "s", "aadClientId": "c", "aadClientSecret": "x"}).to_string(),
        ),
    ]);
    let audit = audit(&folder, "", 3);
    let groups: Vec<_> =
        list(&audit, "groups").map(|group| json!([group["name"], group["cluster"]["provider"]])).collect();
    assert_eq!(
        json!(groups),
        json!([
            ["@/dumps/a.json", null],
            ["@/dumps/b.json", "gce"],
            ["@/prod", "openstack"],
            ["@/staging/azure.json", "azure"]
        ])
    );
    assert_eq!(in_tree(&audit), ["dumpsb.json:1", "prodkubeadm.yaml:6"]);
    assert!(list(&audit, "findings").any(|found| found["rule"] == "config-credentials" && found["group"] == "@/prod"));
    assert!(list(&audit, "findings").all(|found| found["file"].is_string()));
    assert!(
        folder
            .run("audit --from @", 3)
            .out
            .contains("audited apart because @/dumps/a.json and @/dumps/b.json differ in their pod/kcm")
    );
    assert!(folder.run("migrate --dry-run --from @", 1).err.contains("4 clusters"));
}

#[test]
fn an_inventory_is_read_as_one() {
    let folder = Folder::with(&[
        ("a/group_vars/all/all.yml", "cloud_provider: aws\n"),
        ("a/group_vars/k8s_cluster/main.yml", "kube_version: v1.25.6\nkube_feature_gates:\n- CSIMigrationAWS=true\n"),
        ("b/group_vars/all.yml", "cloud_provider: aws\n"),
        ("b/group_vars/k8s_cluster.yml", "cloud_provider: external\n"),
    ]);
    let found = findings(&audit(&folder, " --target-version 1.27", 3));
    assert_eq!(
        Vec::from_iter(found),
        ["fatal-flag agroup_varsk8s_clustermain.yml:3", "in-tree-provider agroup_varsallall.yml:1"]
    );
    assert_eq!(in_tree(&audit(&folder, "/a/group_vars/all/all.yml", 0)).len(), 1);
}

#[test]
fn a_host_s_files_are_merged_as_systemd_would_and_never_with_another_s() {
    let unit = "[Service]\nEnvironment=ARGS=--cloud-provider=aws\nEnvironmentFile=/etc/default/kubelet\nExecStart=/bin/kubelet $ARGS\n";
    for (name, text, expected) in [
        ("a/kubelet", "ARGS=--cloud-provider=external\n", 0),
        ("a/kubelet", "export ARGS=--cloud-provider=external\n", 1),
        ("b/kubelet", "ARGS=--cloud-provider=external\n", 1),
    ] {
        let audit = audit(&Folder::with(&[("a/kubelet.service", unit), (name, text)]), "", 0);
        assert_eq!(in_tree(&audit).len(), expected, "{name}: {text}");
    }
}

#[test]
fn what_the_files_lack_is_not_taken_for_absent() {
    let agent = CCM.replace("cloud-controller-manager", "logs").replace("--cloud-provider=aws, ", "");
    let folder = Folder::with(&[
        ("a.yaml", format!("{CONFIG}---\n{agent}")),
        ("cloud.conf", "[Global]\nsecret-name = a\nsecret-namespace = b\n".into()),
    ]);
    let audit = audit(&folder, "", 0);
    assert!(
        list(&audit, "findings")
            .all(|found| !["mixed-state", "config-credentials"].contains(&found["rule"].as_str().unwrap()))
    );
    assert!(list(&audit, "unknown").any(|unknown| unknown["subject"] == "secret/b/a"));
    folder.run("generate cloud-conf --from @", 3);
}

#[test]
fn nodes_and_volumes_tell_the_cloud() {
    let node = json!({"kind": "Node", "metadata": {"name": "a"}, "spec": {"providerID": "gce://a/b/c"}, "status": {
        "addresses": [{"type": "InternalIP", "address": "10.0.0.1"}, {"type": "InternalDNS", "address": "a.b"}, {"type": "Hostname", "address": "a"}]}});
    let class = "kind: StorageClass\nmetadata:\n  name: {{ .name }}\nprovisioner: kubernetes.io/gce-pd\n";
    let audit = audit(&Folder::with(&[("node.json", node.to_string().as_str()), ("class.yaml", class)]), "", 3);
    assert!(
        findings(&audit)
            .is_superset(&["csi-driver-missing class.yaml:1".into(), "node-not-ready node.json:1".into()].into())
    );
    let addresses = list(&audit, "findings").find(|found| found["rule"] == "node-addresses").unwrap();
    assert!(
        addresses["message"]
            .as_str()
            .unwrap()
            .ends_with("InternalDNS a.b to InternalIP (also IPv6, if the machine has it), InternalDNS (removed)"),
        "{addresses}"
    );
}

#[test]
fn a_space_that_parts_no_flags_is_named() {
    let folder = Folder::with(&[("a.env", "\nKUBELET_ARGS=\"--cloud-provider=aws\u{a0}--node-ip=10.0.0.1\"\n")]);
    let audit = audit(&folder, "", 0);
    assert!(findings(&audit).contains("file-encoding a.env:2") && audit.to_string().contains("U+00A0"));
    assert_eq!(audit["cluster"]["stopsWorkingIn"], "1.27");
    assert!(folder.run("generate installer --from @/a.env --write", 1).err.contains("line 2: U+00A0"));
}

#[test]
fn no_output_has_a_secret_of_the_files() {
    let service = "kind: Service\nmetadata:\n  name: a\n  annotations: {service.beta.kubernetes.io/load-balancer-key: hunter2}\nspec: {type: LoadBalancer}\n";
    let folder = Folder::with(&[
        ("cloud.conf", "[Global]\nauth-url = https://me:a/hunter2@example.org\nusername = a\npassword =\n  hunter2\n"),
        ("kubeadm.yaml", &format!("{CONFIG}    pin: hunter2\nnote: hunter2\n")),
        ("service.yaml", service),
        (
            "class.yaml",
            "kind: StorageClass\nmetadata: {name: a}\nprovisioner: kubernetes.io/cinder\nparameters: {pin: hunter2}\n",
        ),
        ("kubelet.env", "# OS_PASS=hunter2\nJOIN_KEY=hunter2\nKUBELET_ARGS=--cloud-provider=openstack --pin=hunter2\n"),
    ]);
    for (line, status) in [
        ("audit -o json", 3),
        ("snapshot --save -", 0),
        ("generate cloud-conf --save @/new", 3),
        ("generate installer", 0),
    ] {
        let run = folder.run(&format!("{line} --from @"), status);
        assert!(!run.out.contains("hunter2") && !run.err.contains("hunter2"), "{line}\n{}{}", run.out, run.err);
    }
}
