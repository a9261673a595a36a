//! Seeded properties of reading and rewriting files.

use std::path::Path;
use std::process::Command;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::installer::{RewriteOptions, Rewritten, rewrite};
use crate::audit;
use crate::collect::{self, ConfigOverrides};
use crate::installer::Goal;
use crate::model::{MigrationSpec, Snapshot, StepName};
use crate::report::config_diff;
use crate::syntax::encoded;

const FLAG: &str = "cloud-provider";
const SECRET: &str = "hunter";

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases, ..Default::default() }
}

/// Each gives a component an in-tree provider. `@@` is a place for a secret, and `##` for a line.
const FILES: [&str; 7] = [
    "#!/bin/sh\n##\nlogin -p @@ && exec kubelet --pin=@@ \\\n  --cloud-provider=aws --v=2 # @@\n",
    "##\nJOIN_KEY=@@\nKUBELET_ARGS=\"--cloud-provider=aws --master=https://a:@@@b/c?d=@@\"\n",
    "[Service]\n##\nExecStartPre=/bin/curl -H \"Authorization: Bearer @@\" a\nExecStart=/bin/kubelet --cloud-provider=aws --pin @@\n",
    "apiVersion: kubeadm.k8s.io/v1beta3\nkind: JoinConfiguration\n##\nnodeRegistration:\n  kubeletExtraArgs: {pin: @@, cloud-provider: aws}\nkey: @@\n",
    "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n##\nnote: @@\ncontrollerManager:\n  extraArgs:\n  - {name: pin, value: @@}\n  - {name: cloud-provider, value: aws}\n",
    "kind: Pod\nmetadata: {name: a}\n##\nspec:\n  containers:\n  - name: kube-apiserver\n    env: [{name: A, value: @@}]\n    args:\n    - --pin=@@\n    - --cloud-provider=aws\n",
    "##\nnodes: []\nssh_key: |\n  @@\n  @@\ncloud_provider: {}\nservices:\n  kubelet:\n    extra_args:\n      cloud-provider: aws\n",
];

fn indented(text: &str, indent: usize) -> String {
    text.lines().map(|line| format!("{}{line}\n", " ".repeat(indent))).collect()
}

/// Each puts a file inside another. `~~` marks the line of one that is encoded.
const WRAPPINGS: [fn(&str, usize) -> String; 11] = [
    |file, _| format!("#cloud-config\nwrite_files:\n- path: /a\n  content: |\n{}", indented(file, 4)),
    |file, _| {
        format!(
            "#cloud-config\nwrite_files:\n- encoding: gz+b64\n  content: {} #~~\n",
            encoded::encode(file, "gz+b64").unwrap()
        )
    },
    |file, _| format!("variant: flatcar\nstorage:\n  files:\n  - contents:\n      inline: |\n{}", indented(file, 8)),
    |file, _| {
        let source =
            format!("data:,{}", percent_encoding::utf8_percent_encode(file, percent_encoding::NON_ALPHANUMERIC));
        format!("{:#}\n", json!({"ignition": {}, "storage": {"files": [{"contents": {"source~~": source}}]}}))
    },
    |file, _| format!("{:#}\n", json!({"ignition": {}, "systemd": {"units": [{"contents~~": file}]}})),
    |file, _| {
        format!(
            "apiVersion: bootstrap.cluster.x-k8s.io/v1beta1\nkind: KubeadmConfig\nspec:\n  files:\n  - content: |\n{}",
            indented(file, 6)
        )
    },
    |file, depth| format!("#!/bin/sh\nA=$((1<<2))\ncat >/a <<'END{depth}'\n{file}END{depth}\n"),
    |file, _| format!("Resources:\n  A:\n    UserData:\n      Fn::Base64: !Sub |\n{}", indented(file, 8)),
    |file, _| {
        let lines: Vec<_> = file.split_inclusive('\n').collect();
        format!("{:#}\n", json!({"Resources": {"A": {"UserData": {"Fn::Join": ["", lines]}}}}))
    },
    |file, depth| {
        format!("resource \"a\" \"b\" {{\n  user_data = <<-EOT{depth}\n{}  EOT{depth}\n}}\n", indented(file, 4))
    },
    |file, _| format!("resource \"a\" \"b\" {{\n  user_data = {} #~~\n}}\n", json!(file)),
];

fn any_file() -> impl Strategy<Value = String> {
    let secret = "[A-Z0-9_]{0,3}".prop_map(|end| format!("{SECRET}{end}"));
    let wrappings = prop::collection::vec(0..WRAPPINGS.len(), 0..4);
    (select(&FILES[..]), secret, 0..4usize, wrappings).prop_map(|(file, secret, comments, wrappings)| {
        let file = file.replace("##\n", &"# @@\n".repeat(comments)).replace("@@", &secret);
        wrappings.into_iter().enumerate().fold(file, |file, (depth, index)| WRAPPINGS[index](&file, depth))
    })
}

fn snapshot_of(folder: &Path) -> Snapshot {
    collect::from_files(&[folder.into()], &ConfigOverrides::default(), &MigrationSpec::default()).unwrap().snapshot
}

fn rewritten(file: &Path) -> Rewritten {
    let options =
        RewriteOptions { goal: Goal::default(), stage: StepName::StartCcm, with_credentials: false, plugin_api: None };
    rewrite(file, &options).unwrap()
}

/// What a kubelet, and the commands around it, are run with.
fn commands_of(script: &str) -> Vec<String> {
    let stand_ins = "show() { printf '%s\\n' \"$@\" .; }\nkubelet() { show kubelet \"$@\"; }\nDIR=/etc\n";
    assert!(Command::new("sh").args(["-n", "-c", script]).status().unwrap().success(), "{script}");
    let output = Command::new("sh").args(["-c", &format!("{stand_ins}{script}")]).output().unwrap();
    String::from_utf8(output.stdout).unwrap().lines().map(String::from).collect()
}

fn any_script() -> impl Strategy<Value = String> {
    let provider = select(
        &["--cloud-provider=aws", "--cloud-provider aws", "--cloud-provider='aws'", "\"--cloud-provider=aws\""][..],
    );
    let config = select(
        &[
            "--v=3",
            "--cloud-config=/a",
            "--cloud-config /a",
            "--cloud-config=\"$DIR\"/a",
            "--cloud-config=${DIR:-/a}/b",
            "--cloud-config=$(dirname /a/b)/c",
            "--cloud-config=`dirname /a/b`/c",
            "\"--cloud-config=/a\"",
            "--cloud-config='/a b'",
            "--cloud-config=/a\\ b",
            "--cloud-config=\"/a;b\"",
        ][..],
    );
    let others =
        prop::sample::subsequence(vec!["--v=2", "--node-labels=a=b,c=d", "--eviction-hard='a<1'", "-v 2"], 0..3);
    let flags =
        (provider, config, others).prop_flat_map(|(a, b, others)| Just([vec![a, b], others].concat()).prop_shuffle());
    let commands = select(
        &[
            "kubelet @",
            "kubelet @; show next",
            "kubelet @>&1 && show next",
            "if true; then kubelet @; fi # why",
            "(kubelet @) | cat",
            "KUBELET_ARGS=\"%\"; kubelet $KUBELET_ARGS",
            "show a --cloud-config=/b; kubelet @",
        ][..],
    );
    (flags, commands, select(&[" ", "  ", " \\\n  "][..])).prop_map(|(flags, command, gap)| {
        let in_quotes = flags.join(gap).replace(['"', '\''], "").replace("/a b", "/a").replace("\\ b", "");
        format!(
            "#!/bin/sh\nshow first\n{}\nshow last\n",
            command.replace('@', &flags.join(gap)).replace('%', &in_quotes)
        )
    })
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn a_flag_in_any_wrapping_is_found_at_its_line_and_no_secret_shows(file in any_file()) {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("file"), &file).unwrap();
        let snapshot = snapshot_of(folder.path());
        let audit = audit::audit(&snapshot, &MigrationSpec::default()).unwrap();
        let in_tree = audit.findings.iter().filter(|found| found.rule == "in-tree-provider");
        let lines: Vec<_> = in_tree.map(|found| found.location.as_ref().unwrap().line.unwrap()).collect();
        let line_with = |mark| file.lines().position(|line| line.contains(mark));
        prop_assert_eq!(lines, [line_with(FLAG).or(line_with("~~")).unwrap() + 1]);

        let rewritten = rewritten(&folder.path().join("file"));
        let changes = rewritten.changes.iter().flat_map(|change| change.decoded.iter().cloned().chain([[file.clone(), change.new.clone()]]));
        let diffs: Vec<_> = changes.map(|[old, new]| config_diff::text("", &old, &new)).collect();
        let shown = format!("{}{}{diffs:?}{:?}{:?}", json!(snapshot), json!(audit), rewritten.notes, rewritten.refusal);
        prop_assert!(!shown.contains(SECRET), "{}", shown);
        prop_assert!(rewritten.refusal.is_some() || diffs.iter().any(|diff| diff.contains(FLAG)));
    }

    #[test]
    fn a_rewritten_script_runs_the_same_commands_with_other_flags(script in any_script()) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, &script).unwrap();
        let rewritten = rewritten(file.path());
        if rewritten.refusal.is_some() {
            prop_assert!(["/a b", "\\ b", "/a;b"].iter().any(|odd| script.contains(odd)), "it was refused");
            return Ok(());
        }
        let mut words = commands_of(&script).into_iter();
        let (mut expected, mut is_kubelets) = (Vec::new(), false);
        while let Some(word) = words.next() {
            is_kubelets = (is_kubelets || word == "kubelet") && word != ".";
            match word.as_str() {
                "--cloud-config" => _ = words.next(),
                _ if is_kubelets && word.starts_with("--cloud-config=") => {}
                _ => expected.push(word.replace("aws", "external")),
            }
        }
        prop_assert_eq!(commands_of(&rewritten.changes[0].new), expected);
    }
}
