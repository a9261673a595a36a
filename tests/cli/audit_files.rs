//! `audit --from`, on every kind of file, however it was saved.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{Folder, OPENSTACK, run};

const DUMP: &str = "testdata/dump.yaml";
const ENV: &str = "testdata/hosts/kubelet.env";
const KUBEADM: &str = "testdata/installers/kubeadm-v1beta3.before";
const AZURE: &str = "testdata/azure.json";

fn audit(args: &[&str], input: impl Into<Vec<u8>>, status: i32) -> Value {
    let out = run(&[&["audit", "-o", "json"], args].concat(), input, status).out;
    assert!(!out.contains("hunter2") && !out.contains(super::PASSWORD));
    serde_json::from_str(&out).unwrap()
}

fn findings<'a>(audit: &'a Value, rule: &'a str) -> impl Iterator<Item = &'a Value> {
    audit["findings"].as_array().unwrap().iter().filter(move |finding| finding["rule"] == rule)
}

/// What it has understood, wherever in the file that was.
fn meaning(bytes: Vec<u8>, status: i32) -> (BTreeSet<String>, bool) {
    let audit = audit(&["--from", "-", "--target-version", "1.31"], bytes, status);
    let all = audit["findings"].as_array().unwrap().iter().filter(|finding| finding["rule"] != "file-encoding");
    let found =
        all.map(|finding| format!("{} {} {}", finding["rule"], finding["severity"], finding["message"]).to_lowercase());
    (found.chain([audit["cluster"].to_string()]).collect(), findings(&audit, "file-encoding").count() > 0)
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(bytes).collect()
}

#[test]
fn each_way_of_saving_a_file_gives_the_clean_files_result() {
    for (path, key, status) in [
        (OPENSTACK, "[Global]", 0),
        (AZURE, "tenantId", 0),
        (ENV, "KUBELET_ARGS=\"", 3),
        (KUBEADM, "extraArgs", 3),
        (DUMP, "providerID", 3),
    ] {
        let text = fs::read_to_string(path).unwrap();
        let (clean, has_complaint) = meaning(text.clone().into(), status);
        assert!(clean.len() > 1 && !has_complaint && text.contains(key), "{path}");
        let mut variants = vec![
            text.replace('\n', "\r\n").into_bytes(),
            format!("\u{feff}{text}").into(),
            utf16(&text, u16::to_le_bytes),
            utf16(&text, u16::to_be_bytes),
            text.trim_end().into(),
            format!("\n# cloud-provider: gce\n{text}\n\n").into(),
            text.replace(key, &key.to_lowercase()).into(),
            text.replace("kind: Node", "kind: NODE").replace("kind: ClusterC", "kind: clusterc").into(),
        ];
        variants
            .extend([KUBEADM, DUMP].contains(&path).then(|| format!("---\n---\n{text}---\nkind: Other\n...\n").into()));
        for (index, bytes) in variants.into_iter().enumerate() {
            assert_eq!(meaning(bytes, status).0, clean, "{path}, variant {index}");
        }
    }
}

#[test]
fn what_the_real_reader_would_refuse_is_said() {
    let text = |path| fs::read_to_string(path).unwrap();
    assert!(meaning(format!("\u{feff}{}", text(OPENSTACK)).into(), 0).1);
    assert!(meaning(utf16(&text(ENV), u16::to_le_bytes), 3).1);
    assert!(meaning(text(ENV).replace("\nKUBELET_", "\nexport KUBELET_").into(), 3).1);
    assert!(meaning(text(KUBEADM).replace("extraArgs", "ExtraArgs").into(), 3).1);
    assert!(!meaning(text(OPENSTACK).replace('\n', "\r\n").into(), 0).1);
}

#[test]
fn every_installers_config_is_in_tree_before_its_rewrite_and_not_after() {
    // k3s never had an in-tree provider.
    let paths = fs::read_dir("testdata/installers").unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.file_stem().unwrap() != "k3s") {
        let is_in_tree = path.extension().unwrap() == "before";
        let is_blocked =
            ["rke1.before", "kubeone.before", "kubeadm-v1beta4.before"].iter().any(|name| path.ends_with(name));
        let audit = audit(&["--from", path.to_str().unwrap()], "", if is_blocked { 3 } else { 0 });
        let found: Vec<_> = findings(&audit, "in-tree-provider").collect();
        assert_eq!(!found.is_empty(), is_in_tree, "{path:?}: {found:?}");
        assert!(found.iter().all(|finding| finding["line"].is_u64()), "{path:?}: {found:?}");
    }
}

#[test]
fn a_unit_its_environment_file_and_a_node_are_read_as_one() {
    let audit = audit(&["--from", "testdata/hosts", "--from", DUMP, "--target-version", "1.27"], "", 3);
    let place = |rule| {
        let finding = findings(&audit, rule).find(|finding| finding["file"] == ENV).unwrap();
        (finding["subject"].as_str().unwrap(), finding["line"].as_u64().unwrap())
    };
    assert_eq!(place("in-tree-provider"), ("kubelet/ip-192-0-2-7.ec2.internal", 3));
    assert_eq!(place("fatal-flag"), ("kubelet/ip-192-0-2-7.ec2.internal", 4));
    assert_eq!(place("node-rename"), ("node/ip-192-0-2-7.ec2.internal", 3));
}

#[test]
fn a_broken_file_is_named_and_the_others_are_audited() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    write("a.conf", "[Global]\nuser = me\npassword = DOM\\hunter2\n");
    write("b.yaml", "cloud-provider: a\nb: [hunter2\n");
    write("c.env", &fs::read_to_string(ENV).unwrap());
    write("README.md", "# How we left the cloud-provider\n: [");
    let audit = audit(&["--from", folder.path().to_str().unwrap()], "", 4);
    let reason = |name: &str| {
        let is_it = |unknown: &&Value| Path::new(unknown["subject"].as_str().unwrap()).ends_with(name);
        audit["unknown"].as_array().unwrap().iter().find(is_it).unwrap()["reason"].as_str().unwrap()
    };
    assert!(reason("a.conf").starts_with("line 3: ") && reason("b.yaml").starts_with("line 3: not valid YAML"));
    assert_eq!(findings(&audit, "in-tree-provider").count(), 1);
}

#[test]
fn what_is_past_a_limit_is_refused_quickly() {
    let laughs = (1..30).map(|level| format!("a{level}: &a{level} [{}]\n", format!("*a{}, ", level - 1).repeat(9)));
    for (text, cause) in [
        (format!("a0: &a0 x\n{}", laughs.collect::<String>()), "aliases expand"),
        (format!("a: {}", "[".repeat(200_000)), "nested more than"),
        ("[".repeat(200_000), "nested more than"),
        (format!("[Global]\n{}", "zone = a\n".repeat(200_000)), "at most 1 MiB"),
    ] {
        let started = Instant::now();
        assert!(run(&["audit", "--from", "-"], text, 1).err.contains(cause), "{cause}");
        assert!(started.elapsed() < Duration::from_secs(30), "{cause}");
    }
}

#[test]
fn a_large_dump_is_read_item_by_item_and_one_that_was_cut_short_is_refused() {
    let text = fs::read_to_string(DUMP).unwrap();
    let node = &text[text.find("- apiVersion").unwrap()..text.rfind("- apiVersion").unwrap()];
    let nodes: String = (0..3000)
        .map(|number| node.replace("ip-192", &format!("n{number}")).replace("i-0123", &format!("i-f{number:03x}")))
        .collect();
    let yaml = text.replace(node, &(nodes + node));
    let parsed: Value = serde_yaml::from_str(&yaml).unwrap();
    let mut json = Vec::new();
    let indent = serde_json::ser::PrettyFormatter::with_indent(b"    ");
    serde::Serialize::serialize(&parsed, &mut serde_json::Serializer::with_formatter(&mut json, indent)).unwrap();
    assert!(yaml.len() > 1 << 20);
    for bytes in [yaml.replace('\n', "\r\n").into_bytes(), json.clone()] {
        let audit = audit(&["--from", "-"], bytes, 0);
        assert_eq!((&audit["cluster"]["nodes"], &audit["cluster"]["stopsWorkingIn"]), (&json!(3001), &json!("1.27")));
    }
    run(&["audit", "--from", "-"], &json[..json.len() / 2], 1);
    run(&["audit", "--from", "-"], &yaml[..yaml.find("kind: List").unwrap()], 1);
}

#[test]
fn a_folder_that_was_rewritten_is_no_longer_in_tree() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("cluster.yaml");
    fs::copy("testdata/installers/cluster-api-v1beta1.before", &file).unwrap();
    let from = ["--from", folder.path().to_str().unwrap(), "--target-version", "1.31"];
    assert!(findings(&audit(&from, "", 3), "in-tree-provider").count() > 0);
    run(&["generate", "installer", "--from", file.to_str().unwrap(), "--write"], "", 0);
    assert_eq!(findings(&audit(&from, "", 0), "in-tree-provider").count(), 0);
}

#[test]
fn a_file_that_cannot_start_on_its_own_release_is_blocked() {
    let config = |flag: &str, version: &str| {
        json!({
            "apiVersion": "kubeadm.k8s.io/v1beta3",
            "kind": "ClusterConfiguration",
            "kubernetesVersion": version,
            "controllerManager": {"extraArgs": {flag: "aws"}},
            "apiServer": {"extraArgs": {"enable-admission-plugins": "PersistentVolumeLabel"}},
        })
        .to_string()
    };
    let manifest = |node: Option<&str>, version: &str| {
        let name = "kube-controller-manager";
        let container =
            json!({"name": name, "image": format!("{name}:{version}"), "command": [name, "--cloud-provider=aws"]});
        let metadata = json!({"name": name, "namespace": "kube-system"});
        let spec = json!({"nodeName": node, "containers": [container]});
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}).to_string()
    };
    for (input, expected) in [
        (config("cloud-provider", "v1.26.9"), None),
        (config("cloud-provider", "v1.27.0"), Some("in-tree-provider")),
        (config("cluster-name", "v1.30.1"), None),
        (config("cluster-name", "v1.31.0"), Some("fatal-flag")),
        (manifest(None, "v1.26.9"), None),
        (manifest(None, "v1.27.0"), Some("in-tree-provider")),
        (manifest(Some("cp1"), "v1.27.0"), None),
    ] {
        let audit = audit(&["--from", "-"], input.clone(), if expected.is_some() { 3 } else { 0 });
        let blocker = audit["findings"].as_array().unwrap().iter().find(|found| found["severity"] == "blocker");
        assert_eq!(blocker.and_then(|found| found["rule"].as_str()), expected, "{input}");
    }
}

#[test]
fn the_cloud_config_in_kubeones_manifest_is_audited() {
    let audit = audit(&["--from", "testdata/installers/kubeone.before"], "", 3);
    assert!(findings(&audit, "config-credentials").any(|finding| finding["severity"] == "blocker"));
}

#[test]
fn stray_lines_and_words_with_spaces_do_not_stop_a_units_merge() {
    let unit = "[Service]\nEnvironment=\"B=--a --b\"\nEnvironmentFile=/etc/default/kubelet\n\
                ExecStart=/usr/bin/kubelet --hostname-override=w1 $A ${B}\n";
    let declared = |file: &str| {
        let folder = Folder::with(&[("in/kubelet.service", unit), ("in/kubelet", file)]);
        folder.run("snapshot --from @/in --save @/snapshot", 0);
        let snapshot: Value = serde_json::from_str(&folder.read("snapshot")).unwrap();
        snapshot["declarations"].as_array().unwrap().iter().map(|one| one["args"].clone()).collect::<Vec<_>>()
    };
    let merged = |flag: &str| json!(["--hostname-override=w1", flag, "--a --b"]);
    for file in ["A=FLAG\nno assignment\n", "set -a\nA=FLAG\n", "#!/bin/sh\nA=FLAG\n"] {
        assert_eq!(declared(&file.replace("FLAG", "--cloud-provider=aws")), [merged("--cloud-provider=aws")], "{file}");
    }
    // A shell would run this line.
    let with_command = declared("A=--cloud-provider=external\nkubelet --cloud-provider=aws\n");
    assert!(with_command.contains(&merged("--cloud-provider=external")), "{with_command:?}");
    assert!(with_command.contains(&json!(["--cloud-provider=aws"])), "{with_command:?}");

    let one_word = unit.replace("--a --b", "--v=2 --cloud-provider=aws");
    let audit = audit(&["--from", "-", "--target-version", "1.31"], one_word, 3);
    assert_eq!(findings(&audit, "in-tree-provider").count(), 1);
}

#[test]
fn a_script_that_no_unit_reads_is_no_environment_file() {
    let script = "#!/bin/sh\nA=b\nsystemctl restart kubelet\n";
    assert!(run(&["audit", "--from", "-"], script, 1).err.contains("holds nothing that ccmctl reads"));
}
