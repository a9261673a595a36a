//! The binary, as an operator runs it on files.

#![allow(clippy::unwrap_used)]

mod api_server;
mod audit_files;
mod audit_output;
mod ccm_config;
mod csi_driver;
mod known_faults;
mod mistakes;
mod plan_output;
mod repository;
mod rewriting;
mod saving;
mod upstream;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use assert_cmd::Command;
use serde_json::Value;

const SNAPSHOT: &str = "testdata/aws-1.25.json";
const OPENSTACK: &str = "testdata/openstack-cloud.conf";
const PASSWORD: &str = "not#a real;password";

struct Run {
    out: String,
    err: String,
}

fn run(args: &[&str], input: impl Into<Vec<u8>>, status: i32) -> Run {
    run_with(&[("KUBECONFIG", "testdata/none")], args, input, status)
}

fn run_with(env: &[(&str, &str)], args: &[&str], input: impl Into<Vec<u8>>, status: i32) -> Run {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ccmctl"));
    let output = command.env_clear().envs(env.iter().copied()).args(args).write_stdin(input).output().unwrap();
    let run = Run { out: String::from_utf8(output.stdout).unwrap(), err: String::from_utf8(output.stderr).unwrap() };
    assert_eq!(output.status.code(), Some(status), "{args:?}\n{}\n{}", run.out, run.err);
    assert!(!run.err.contains(PASSWORD));
    run
}

/// A folder with these files.
struct Folder(tempfile::TempDir);

impl Folder {
    fn with<T: AsRef<[u8]>>(files: &[(&str, T)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, content)| folder.write(name, content));
        folder
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.0.path().join(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().trim_end_matches('/').into()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn names(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Runs a command line in which `@` stands for the folder. What it prints has `@` too.
    fn run(&self, line: &str, status: i32) -> Run {
        let line = line.replace('@', &self.path(""));
        let Run { out, err } = run(&line.split(' ').collect::<Vec<_>>(), "", status);
        Run { out: out.replace(&self.path(""), "@"), err: err.replace(&self.path(""), "@") }
    }
}

fn snapshot_with(edit: impl Fn(&mut Value)) -> String {
    let mut snapshot = serde_json::from_str(&fs::read_to_string(SNAPSHOT).unwrap()).unwrap();
    edit(&mut snapshot);
    snapshot.to_string()
}

/// Set UPDATE=1 to write the files instead.
fn assert_is_current(path: &str, text: &str) {
    if std::env::var_os("UPDATE").is_some() {
        fs::write(path, text).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == text,
        "{path} is out of date; run `UPDATE=1 cargo test`, and read the diff"
    );
}

#[test]
fn the_dry_run_of_the_readme() {
    let plain = run(&["migrate", "--dry-run", "--from", SNAPSHOT], "", 0).out;
    assert_is_current("testdata/aws-1.25.dry-run.txt", &plain);
    let coloured = run(&["migrate", "--dry-run", "--from", SNAPSHOT, "--color", "always"], "", 0).out;
    assert!(coloured.contains("\x1b[32m+    - --cloud-provider=external\x1b[0m") && !plain.contains('\x1b'));
}

#[test]
fn the_sample_snapshot_of_the_first_release_opens() {
    let snapshot = snapshot_with(|snapshot| {
        for host in snapshot["hosts"].as_object_mut().unwrap().values_mut() {
            let host = &mut host["known"]["value"];
            host.as_object_mut().unwrap().remove("backups").unwrap();
            host["machine"].as_object_mut().unwrap().retain(|key, _| key != "services" && key != "hasOwnPlugin");
        }
    });
    run(&["migrate", "--dry-run", "--from", "-"], snapshot, 0);
}

#[test]
fn a_placeholder_or_a_number_hides_nothing_beside_it() {
    let terms = serde_json::json!({"nodeSelectorTerms": [{"matchExpressions": "${NODES}"}]});
    let ccm = serde_json::json!({
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": "ccm", "namespace": "kube-system", "annotations": {"port": 1, "ccmctl/unproven-since": "now"}},
        "spec": {"selector": {}, "template": {"spec": {
            "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}},
            "containers": [{"name": "ccm", "image": "aws-cloud-controller-manager:v1", "args": ["--cloud-provider=aws"]}],
        }}},
    });
    let snapshot: Value =
        serde_json::from_str(&run(&["snapshot", "--from", "-", "--save", "-"], ccm.to_string(), 0).out).unwrap();
    let ccm = &snapshot["ccms"]["known"]["value"][0];
    assert_eq!(ccm["unprovenSince"], "now");
    assert!(!ccm["placement"].to_string().contains("metadata.name"), "{ccm}");
}

#[test]
fn a_saved_plan_is_checked_again_for_a_change_board() {
    let folder = tempfile::tempdir().unwrap();
    let plan = folder.path().join("plan").display().to_string();
    let said =
        run(&["migrate", "--dry-run", "--from", SNAPSHOT, "--image", "mirror/ccm:1", "--save-plan", &plan], "", 0).err;
    let id = said.split(' ').nth(2).unwrap();
    let check = ["migrate", "--dry-run", "--from", "-", "--plan", &plan, "-o", "markdown"];

    let board = run(&check, snapshot_with(|snapshot| snapshot["cluster"]["context"] = "<b>[a](b)|".into()), 0).out;
    assert!(board.starts_with(&format!("# Plan {id} for \\<b\\>\\[a\\](b)\\|\n")), "{board}");
    for part in [
        "| controller-manager | 5 | 66 s | no |",
        "## Images to mirror\n\n- mirror/ccm:1\n",
        "```diff",
        "**Back-out:** restore /etc/",
    ] {
        assert!(board.contains(part), "{part}");
    }
    let moved = snapshot_with(|snapshot| snapshot["loadBalancers"]["known"]["value"][0]["ingress"][0] = "other".into());
    assert!(run(&check, moved, 3).err.contains("service/default/classic has another address"));
    assert!(
        run(&check, snapshot_with(|snapshot| snapshot["cluster"]["uid"] = "x".into()), 3)
            .err
            .contains("for another cluster")
    );
    assert!(run(&[&check[..], &["--allow", "routes"]].concat(), "", 2).err.contains("waiver"));

    let text = fs::read_to_string(&plan).unwrap();
    for (from, to, cause) in [
        ("\"formatVersion\": 2", "\"formatVersion\": 99", "format version 99"),
        ("--v=2", "--v=3", "changed after it was saved"),
    ] {
        fs::write(&plan, text.replace(from, to)).unwrap();
        assert!(run(&check, "", 1).err.contains(cause));
    }
    let unseen = snapshot_with(|snapshot| snapshot["hosts"] = serde_json::json!({}));
    assert!(
        run(&["migrate", "--dry-run", "--from", "-", "--save-plan", &plan], unseen, 0).err.contains("cannot be run")
    );
    assert!(run(&["migrate", "--plan", &plan, "--yes"], "", 3).err.contains("no exact diffs"));
}

#[test]
fn flags_that_make_no_sense_together_are_usage_errors() {
    for line in [
        "migrate -o markdown",
        "migrate --save-plan a",
        "migrate --plan a --image b",
        "migrate --revert-after 1s",
        "rollback --window 9999h",
    ] {
        run(&words(line), "", 2);
    }
}

#[test]
fn completions_are_current() {
    for (shell, file) in [("bash", "ccmctl.bash"), ("zsh", "_ccmctl"), ("fish", "ccmctl.fish")] {
        assert_is_current(&format!("completions/{file}"), &run(&["completions", shell], "", 0).out);
    }
}

#[test]
fn audit_json_has_the_promised_fields_and_exit_codes() {
    let audit: Value = serde_json::from_str(&run(&["audit", "--from", SNAPSHOT, "-o", "json"], "", 0).out).unwrap();
    assert_eq!((&audit["schemaVersion"], &audit["cluster"]["stopsWorkingIn"]), (&1.into(), &"1.27".into()));
    assert!(
        ["rule", "severity", "subject", "message", "fix"].iter().all(|field| audit["findings"][0][field].is_string())
    );
    run(&["audit", "--from", SNAPSHOT, "--fail-on", "action"], "", 3);
    run(&["audit", "--from", SNAPSHOT, "--target-version", "1.27"], "", 3);
    run(&["audit", "--from", SNAPSHOT, "--allow", "node-rename"], "", 2);
    run(&["migrate", "--from", SNAPSHOT], "", 2);
}

#[test]
fn a_blocker_refuses_the_dry_run_until_it_is_waived() {
    let snapshot = snapshot_with(|snapshot| snapshot["nodes"]["known"]["value"][4]["ready"] = false.into());
    let refused = run(&["migrate", "--dry-run", "--from", "-"], snapshot.clone(), 3);
    assert!(refused.out.is_empty() && refused.err.contains("node-not-ready"));
    assert!(
        run(&["migrate", "--dry-run", "--from", "-", "--allow", "node-not-ready"], snapshot, 0).out.contains("waived")
    );
}

#[test]
fn bad_input_gets_its_cause_and_a_next_step() {
    let newer = snapshot_with(|snapshot| snapshot["formatVersion"] = 99.into());
    for (input, cause) in [
        (newer.as_bytes(), "format version 99"),
        (b"{\"kind\": \"ccmctl snapshot\", \"formatVersion\": 1, \"nodes\": 5}", "not a valid ccmctl snapshot"),
        (b"", "holds nothing that ccmctl reads"),
        (b"kind: Node\nspec: {taints: 5}", "cannot read"),
        (b"a: [\n", "line 2"),
        (b"[Global]\n\nuser = DOMAIN\\me", "line 3: a backslash"),
        (b"; a\r[Global]\rauth-url = https://a.example\r", "carriage return alone"),
        (b"\xff\xff", "not valid UTF-8"),
    ] {
        let Run { out, err } = run(&["audit", "--from", "-"], input, 1);
        assert!(out.is_empty() && err.contains(cause) && err.contains("hint: "), "{err}");
    }
    assert!(run(&["audit"], "", 1).err.contains("cannot use the kubeconfig"));
}

#[test]
fn a_broken_kubeconfig_is_not_quoted() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, format!("users:\n- name: a\n  user: {{token: \"{PASSWORD}\"]\n")).unwrap();
    assert!(run(&["audit", "--kubeconfig", file.path().to_str().unwrap()], "", 1).err.contains("not valid YAML"));
}

#[test]
fn text_from_a_cluster_cannot_drive_the_terminal() {
    let snapshot = snapshot_with(|snapshot| snapshot["cluster"]["context"] = "a\x1b[2Jb".into());
    assert!(run(&["audit", "--from", "-", "--color", "always"], snapshot, 0).out.contains("a\u{fffd}[2Jb"));
}

#[test]
fn secrets_leave_only_as_what_generate_was_asked_for() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_string();
    run(&["snapshot", "--from", OPENSTACK, "--save", &path("snapshot")], "", 0);
    assert!(!fs::read_to_string(path("snapshot")).unwrap().contains("real"));
    assert!(run(&["generate", "cloud-conf", "--from", &path("snapshot")], "", 1).err.contains("only masked"));

    assert_eq!(run(&["generate", "cloud-conf", "--from", OPENSTACK, "--save", &path("conf")], "", 0).out, "");
    let generate = ["generate", "manifests", "--from", OPENSTACK, "--kubernetes-version", "1.25"];
    run(&[&generate[..], &["--save", &path("manifests")]].concat(), "", 0);
    for file in [path("conf"), path("manifests/7-secret.yaml")] {
        assert!(fs::read_to_string(&file).unwrap().contains(PASSWORD));
        assert_eq!(fs::metadata(file).unwrap().permissions().mode() & 0o777, 0o600);
    }
    assert!(!run(&[&generate[..], &["--existing-secret", "mine"]].concat(), "", 0).out.contains(PASSWORD));
    assert!(
        run(&["generate", "cloud-conf", "--from", &path("conf"), "--save", &path("conf")], "", 1)
            .err
            .contains("is an input")
    );
}

#[test]
fn a_config_converts_alike_however_it_was_saved() {
    let text = fs::read_to_string(OPENSTACK).unwrap();
    let convert = |bytes: Vec<u8>| run(&["generate", "cloud-conf", "--from", "-"], bytes, 0).out.replace("\r\n", "\n");
    let utf16 = format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [format!("\u{feff}{text}").into_bytes(), text.trim_end().into(), utf16] {
        assert_eq!(convert(saved), convert(text.clone().into()));
    }
}

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

#[test]
fn with_no_config_one_is_built_from_flags_and_the_environment() {
    let env = [("OS_AUTH_URL", "https://keystone"), ("OS_PASSWORD", PASSWORD)];
    let generate = |more: &str, status| {
        run_with(&env, &words(&format!("generate cloud-conf --provider openstack --set {more}")), "", status)
    };
    let lacking = generate("region=north", 3);
    assert!(lacking.out.is_empty() && lacking.err.contains("OS_PASSWORD with --from-env"));
    let config = generate("region=north --from-env", 0).out;
    assert!(config.contains("region = \"north\"") && config.contains(&format!("password = \"{PASSWORD}\"")));
    for (setting, status) in [("password=hunter2", 1), ("pasword=hunter2", 1), ("hunter2", 2)] {
        let refusal = generate(setting, status).err;
        assert!(refusal.contains("hint: ") && !refusal.contains("hunter2"), "{refusal}");
    }
}

#[test]
fn the_csi_drivers_config_is_written_where_it_has_one() {
    let generate = words("generate cloud-conf --csi --from -");
    let old = "[Global]\nserver=vc\nuser=me@corp\npassword=hunter2\ndatacenter=a\n";
    assert!(
        run(&generate, old, 0).out.contains("[VirtualCenter \"vc\"]\nuser = \"me@corp\"\npassword = \"hunter2\"\n")
    );
    assert!(run(&generate, "[Global]\nKubernetesClusterID=a", 1).err.contains("none of its own"));
}

#[test]
fn a_kustomize_folder_holds_what_the_stream_does() {
    let folder = tempfile::tempdir().unwrap();
    let line = format!(
        "generate manifests --from {OPENSTACK} --kubernetes-version 1.25 --image-registry mirror:5000 \
         --image-pull-secret login --stage finish --controllers cloud-node,service"
    );
    let stream = run(&words(&line), "", 0).out;
    for part in ["image: mirror:5000/provider-os/", "- name: login", "--controllers=cloud-node,service\n"] {
        assert!(stream.contains(part), "{part}");
    }
    run(&[&words(&line)[..], &["--save", folder.path().to_str().unwrap()]].concat(), "", 0);
    let read = |name: &str| fs::read_to_string(folder.path().join(name)).unwrap();
    let kustomization: Value = serde_yaml::from_str(&read("kustomization.yaml")).unwrap();
    let files = kustomization["resources"].as_array().unwrap().iter().map(|name| read(name.as_str().unwrap()));
    assert_eq!(files.map(|text| format!("---\n{}", text.split_once('\n').unwrap().1)).collect::<String>(), stream);
    assert!(run(&words(&format!("{line},nodeipam")), "", 1).err.contains("does not have it"));
}

#[test]
fn the_readmes_picture_is_real_output() {
    let shown = run_with(&[("COLUMNS", "100")], &["audit", "--from", SNAPSHOT, "--color", "always"], "", 0).out;
    let screen = format!("$ ccmctl audit --from {SNAPSHOT}\n{shown}");
    assert_is_current("docs/audit.svg", &anstyle_svg::Term::new().render_svg(&screen));
}

#[test]
fn kubectls_plugin_is_the_same_command() {
    let plugin =
        Command::new(env!("CARGO_BIN_EXE_kubectl-ccm")).args(["explain", "routes"]).env_clear().output().unwrap();
    assert_eq!(plugin.stdout, run(&["explain", "routes"], "", 0).out.into_bytes());
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_ccmctl"));
    let output = command.args(["migrate", "--dry-run", "--from", SNAPSHOT]).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn no_color_beats_a_terminal_that_has_colours() {
    let is_coloured = |env: &[(&str, &str)]| run_with(env, &["explain", "routes"], "", 0).out.contains('\x1b');
    assert!(is_coloured(&[("CLICOLOR_FORCE", "1")]) && !is_coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn the_diffs_of_many_nodes_are_shown_once_with_a_count() {
    const MODEL: &str = "ip-198-18-0-21.ec2.internal";
    let many = snapshot_with(|snapshot| {
        for number in 100..130 {
            let copy = |model: &Value| {
                let text = model
                    .to_string()
                    .replace("-0-21", &format!("-1-{number}"))
                    .replace(".0.21", &format!(".1.{number}"));
                text.replace("\"w1\"", &format!("\"host{number}\""))
                    .replace("/i-", &format!("/i-{number}"))
                    .parse::<Value>()
                    .unwrap()
            };
            let (node, host) = (copy(&snapshot["nodes"]["known"]["value"][3]), copy(&snapshot["hosts"][MODEL]));
            snapshot["hosts"][node["name"].as_str().unwrap()] = host;
            snapshot["nodes"]["known"]["value"].as_array_mut().unwrap().push(node);
        }
    });
    let shown = run(&["migrate", "--dry-run", "--from", "-"], many, 0).out;
    assert_eq!(shown.matches("external --hostname-override=NODE ").count(), 1, "{shown}");
    assert!(shown.contains("each of 31:\n   kubelet/ip-198-18-1-100") && !shown.contains("host115"), "{shown}");
}

#[test]
fn a_key_that_is_set_in_vspheres_yaml_is_spelt_as_the_ccm_reads_it() {
    let args =
        words("generate cloud-conf --provider vsphere --from - --set Nodes.internal-network-subnet-cidr=10.0.0.0/8");
    let out = run(&args, "vcenter:\n  vc: {server: vc, user: a, password: b, datacenters: [c]}\n", 0).out;
    assert!(out.contains("nodes:\n  internalNetworkSubnetCidr: 10.0.0.0/8\n"), "{out}");
}

#[test]
fn a_plan_says_where_it_is_not_what_one_would_expect() {
    let shown = |line: &str| run(&words(&format!("migrate --dry-run --from {line}")), "", 0);
    assert!(shown("testdata/installers/kubeadm-v1beta3.before").out.contains("only a part of the plan"));
    assert!(shown(&format!("{SNAPSHOT} --until controller-manager")).out.contains("goes on through handover"));
    assert!(shown(&format!("{SNAPSHOT} --ssh-user a")).err.contains("no host is visited"));
    assert!(shown(&format!("{SNAPSHOT} -o markdown")).out.contains(" `kubernetes-admin@lab`"));
    assert!(run(&["snapshot", "--from", SNAPSHOT, "--save", "-"], "", 0).out.contains("ccmctl snapshot"));
    run(&["generate", "manifests", "--from", SNAPSHOT, "--image", "a b"], "", 2);
    let by_digest = "generate manifests --from testdata/azure.json --kubernetes-version 1.27 --image";
    let by_digest = format!("{by_digest} a/azure-cloud-controller-manager@sha256:00");
    assert!(run(&words(&by_digest), "", 1).err.contains("with its tag"));
}
