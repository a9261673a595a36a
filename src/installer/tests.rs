use std::fs;

use super::*;
use crate::flags::Flags;
use crate::model::recorded::{self, W1};
use crate::model::{CredentialSetup, Fact, Minor};
use crate::provider;
use crate::syntax::line_mask::lines as masked;
use crate::syntax::yaml;

const SAMPLES: &str = "testdata/installers";

/// (name, text) of each sample.
fn samples() -> Vec<(String, String)> {
    let paths = fs::read_dir(SAMPLES).unwrap().map(|entry| entry.unwrap().path());
    let before = paths.filter(|path| path.extension().unwrap() == "before");
    before
        .map(|path| (path.file_stem().unwrap().to_str().unwrap().into(), fs::read_to_string(&path).unwrap()))
        .collect()
}

fn goal_for(name: &str) -> Goal {
    let installer = ["k3s", "kubespray"].into_iter().find(|id| *id == name);
    Goal { installer, controllers: Some(vec!["cloud-node"]), ..Goal::default() }
}

fn rewritten(text: &str, goal: &Goal) -> String {
    rewrite(text, goal.clone()).unwrap().unwrap().0
}

#[test]
fn each_sample_becomes_its_twin_and_then_stays() {
    let mut covered = Vec::new();
    for (name, before) in samples() {
        let (goal, path) = (goal_for(&name), format!("{SAMPLES}/{name}.after"));
        let (after, rewriter) =
            rewrite(&before, goal.clone()).unwrap_or_else(|error| panic!("{name}: {error}")).unwrap();
        if std::env::var_os("UPDATE").is_some() {
            fs::write(&path, &after).unwrap();
        }
        assert_eq!(after, fs::read_to_string(path).unwrap(), "{name}");
        assert_ne!(after, before, "{name}");
        assert_eq!(rewritten(&after, &goal), after, "{name}, twice");
        assert_eq!(rewritten(&before.replace('\n', "\r\n"), &goal), after.replace('\n', "\r\n"), "{name}, with CRLF");
        covered.extend(rewriter.installer);
    }
    for installer in SELF_MANAGED.iter().filter(|installer| installer.id != "systemd") {
        assert!(covered.contains(&installer.name), "{} has no sample", installer.name);
    }
}

#[test]
fn no_sample_s_secret_is_shown() {
    for (name, before) in samples() {
        let shown = [masked(&before), masked(&rewritten(&before, &goal_for(&name)))].concat().join("\n");
        assert!(!shown.contains("plantedsecret") && !shown.contains("0123456789abcdef"), "{shown}");
    }
}

#[test]
fn the_plugin_and_the_gates_are_added_once() {
    let login = provider::named("aws").unwrap().info().registry_login.unwrap();
    let credentials = login.setup(Minor(22), &Flags::of(&[]), None).ok();
    for (name, before) in samples()
        .into_iter()
        .filter(|(name, _)| !["kops", "kubeone", "kubeadm-configmap", "cluster-api-v1beta2"].contains(&name.as_str()))
    {
        let goal = Goal {
            credentials: credentials.clone(),
            csi_migration: true,
            minor: Some(Minor(22)),
            cloud: Some("aws".into()),
            ..goal_for(&name)
        };
        let after = rewritten(&before, &goal);
        assert!(after.contains(CredentialSetup::FOLDER) || after.contains("credentialProviderConfig"), "{after}");
        assert!(after.contains("CSIMigrationAWS=true"), "{after}");
        assert_eq!(rewritten(&after, &goal), after, "{name}");
        // A line that has nothing but what ccmctl wrote shows whole.
        let has_old_word =
            |line: &str| line.contains("plantedsecret") || line.contains("content:") || line.contains("echo");
        let new_lines =
            after.lines().zip(masked(&after)).filter(|(line, _)| !before.contains(line.trim()) && !has_old_word(line));
        new_lines.for_each(|(line, shown)| assert_eq!(line.split(" #").next(), shown.split(" #").next(), "{name}"));
    }
}

#[test]
fn a_gate_that_is_off_stays_and_is_named() {
    let text = "apiVersion: kubeadm.k8s.io/v1beta3\nkind: JoinConfiguration\nnodeRegistration:\n  kubeletExtraArgs:\n    \
                feature-gates: CSIMigrationAWS=false\n";
    let (after, rewriter) = rewrite(text, Goal { minor: Some(Minor(24)), ..Goal::default() }).unwrap().unwrap();
    assert_eq!(after, text);
    assert!(rewriter.notes.iter().any(|note| note.contains("CSIMigrationAWS is off")), "{:?}", rewriter.notes);
}

#[test]
fn documents_of_any_shape_cause_no_panic() {
    for (name, before) in samples() {
        let Ok(documents) = yaml::documents(&before) else { continue };
        let mut pending: Vec<_> = (0..documents.len()).map(|index| format!("/{index}")).collect();
        let whole = serde_json::Value::from(documents);
        while let Some(pointer) = pending.pop() {
            let keys =
                whole.pointer(&pointer).and_then(|value| value.as_object()).into_iter().flat_map(|map| map.keys());
            pending.extend(keys.map(|key| format!("{pointer}/{key}")));
            for odd in [serde_json::json!("text"), serde_json::json!([1]), serde_json::Value::Null] {
                let mut bent = whole.clone();
                bent.pointer_mut(&pointer).into_iter().for_each(|value| *value = odd.clone());
                let text: String = bent.as_array().unwrap().iter().map(|one| format!("---\n{one}\n")).collect();
                let result = rewrite(&text, Goal { csi_migration: true, ..goal_for(&name) });
                assert!(result.is_ok(), "{text}");
            }
        }
    }
}

#[test]
fn installers_that_run_kubeadm_are_told_from_it() {
    type Edit = fn(&mut Snapshot);
    fn mark(snapshot: &mut Snapshot, key: &str) {
        snapshot.edit_node(W1).annotations.insert(key.into(), String::new());
    }
    let cases: [(&str, Edit); 15] = [
        ("kubeadm", |s| mark(s, "example.com/kops.k8s.io")),
        ("kubeadm", |s| *s.version.edit() = "v1.25.3-eks-1".into()),
        ("eks", |s| mark(s, "eks.amazonaws.com/nodegroup")),
        ("aks", |s| s.cluster.server = Some("https://a.hcp.westus.azmk8s.io".into())),
        ("talos", |s| ["talos.dev/owned-labels", "cluster.x-k8s.io/machine"].into_iter().for_each(|key| mark(s, key))),
        ("rke2", |s| *s.version.edit() = "v1.25.3+rke2r1".into()),
        ("k3s", |s| mark(s, "k3s.io/node-args")),
        ("rke1", |s| mark(s, "rke.cattle.io/internal-ip")),
        ("kops", |s| _ = s.system_workloads.insert("kops-controller".into())),
        ("cluster-api", |s| mark(s, "cluster.x-k8s.io/machine")),
        ("kubeone", |s| mark(s, "v1.kubeone.io/operating-system")),
        ("kubespray", |s| s.system_workloads.extend(["nodelocaldns".into(), "dns-autoscaler".into()])),
        ("kubespray", |s| _ = s.edit_host(W1).files.insert("/etc/kubernetes/kubelet.env".into(), Fact::Absent)),
        ("systemd", |s| s.kubeadm_config = Fact::Absent),
        ("rke2", |s| s.recorded.choices.lasting.installer = Some("rke2".into())),
    ];
    for (id, edit) in cases {
        let mut snapshot = recorded::snapshot();
        edit(&mut snapshot);
        assert_eq!(recognise(&snapshot, &snapshot.spec()).map(|installer| installer.id), Some(id));
    }
}
#[test]
fn what_a_migration_has_set_up_is_not_taken_away() {
    let kops = "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nspec:\n  cloudProvider: gce\n  kubernetesVersion: 1.22.4\n  \
        cloudControllerManager: {}\n  cloudConfig: {gcpPDCSIDriver: {enabled: true}}\n  kubelet: {featureGates: {CSIMigrationGCE: 'true'}}\n";
    assert_eq!(rewritten(kops, &goal_for("kops")), kops);
    let skewed = "apiVersion: controlplane.cluster.x-k8s.io/v1beta1\nkind: KubeadmControlPlane\nspec: {version: v1.23.1}\n---\n\
        apiVersion: cluster.x-k8s.io/v1beta1\nkind: MachineDeployment\nspec: {template: {spec: {version: v1.22.1}}}\n";
    assert_eq!(rewrite(skewed, Goal::default()).unwrap().unwrap().1.goal.minor, Some(Minor(22)));
}

#[test]
fn a_shift_in_a_script_is_no_here_document() {
    let config =
        "apiVersion: kubeadm.k8s.io/v1beta3\nkind: JoinConfiguration\nnodeRegistration:\n  kubeletExtraArgs:\n";
    let script = format!("#!/bin/sh\nA=$((1<<20))\ncat >a <<EOF\n{config}    cloud-provider: aws\nEOF\n");
    assert_eq!(rewritten(&script, &Goal::default()), script.replace("aws", "external"));
}
