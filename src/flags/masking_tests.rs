//! What a manifest, a unit and an environment file show once they are masked.

use super::{is_same_rewrite, leader_migration, mask, pod, replay, rewrite, switchover};
use crate::model::{Change, Component, FlagEdit, Minor, Place, Plan, TextEdit, TextKind};
use crate::syntax::yaml;

const NAME: &str = "kube-controller-manager";
const MANIFEST: &str = r#"# the old login was hunter2
apiVersion: v1
kind: Pod
metadata:
  name: kube-controller-manager
  annotations:
    kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint: 10.0.0.1:6443
    example.com/quoted: "hunter2
      # hunter2"
    example.com/block: | # hunter2
      hunter2

        hunter2
x-pin: 20202
x-shared: &shared {mountPath: /pki, name: pki}
spec:
  hostNetwork: true
  initContainers:
  - {name: fetch, image: busybox, command: [fetch, -p, hunter2]}
  containers:
  - name: sidecar
    image: registry.example/sidecar:v1
    args: ['--login', 'it''s hunter2']
  - name: kube-controller-manager
    image: registry.example/kcm:v1.25.3
    command:
    - env
    - LOGIN=hunter2
    - kube-controller-manager
    # - --old=hunter2
    - --cloud-config=/etc/cloud.conf # hunter2
    - --cloud-provider=aws # hunter2
    - '--oidc-client-secret=it''s hunter2'
    env:
    - name: ODD
      value: hunter2
        hunter2
    ports: [{containerPort: 10257}]
    livenessProbe:
      httpGet:
        host: 127.0.0.1
        port: 10257
        path: /healthz?key=hunter2
        httpHeaders:
        - name: Authorization
          value: Bearer hunter2
    startupProbe: {exec: {command: [curl, -u, "me:hunter2"]}, periodSeconds: 10}
    lifecycle:
      preStop: {exec: {command: [logout, hunter2]}}
    volumeMounts:
    - <<: *shared
    - {mountPath: /etc/cloud.conf, name: cloud}
  volumes:
  - {name: pki, flexVolume: {driver: a/b, options: {login: hunter2}}}
  - name: cloud
    hostPath: {path: /etc/cloud.conf}
---
# hunter2
"#;

fn forms() -> [String; 3] {
    [MANIFEST.into(), MANIFEST.replace('\n', "\r\n"), format!("{:#}\n", yaml::document(MANIFEST).unwrap())]
}

#[track_caller]
fn hidden(real: &str, kind: TextKind) -> String {
    let masked = mask(real, kind);
    assert!(!masked.contains("hunter2") && !masked.contains("20202"), "{masked}");
    assert_eq!(masked.lines().count(), real.lines().count(), "{masked}");
    assert_eq!(mask(&masked, kind), masked);
    masked
}

#[test]
fn a_manifest_shows_only_what_is_known_to_be_public() {
    for real in forms() {
        let masked = hidden(&real, TextKind::Manifest);
        for public in [
            "10.0.0.1:6443",
            "sidecar:v1",
            "--cloud-provider=aws",
            "ODD",
            "10257",
            "127.0.0.1",
            "/healthz",
            "/etc/cloud.conf",
        ] {
            let line = |text: &str| text.lines().position(|line| line.contains(public));
            assert_eq!(line(&masked), line(&real), "{public} in {masked}");
        }
        // A rollback reads the mounts of a masked backup.
        let pod = crate::cluster::objects::control_plane_pod(&yaml::document(&masked).unwrap()).unwrap().unwrap();
        assert_eq!(pod.host_path("/etc/cloud.conf").unwrap(), "/etc/cloud.conf");
        assert!(masked.contains("/pki"), "{masked}");
        assert_eq!(pod::health_url(&masked, NAME), None, "the probe's query is not known");
    }
}

#[test]
fn every_edit_of_a_masked_manifest_replays_on_the_real_one() {
    for mut real in forms() {
        let switch = switchover(Component::ControllerManager, &pod::manifest_args(&real, NAME).unwrap(), "");
        let gates = vec![FlagEdit::gates_on(vec!["CSIMigrationAWS"])];
        for (flags, shown) in [
            (gates, "CSIMigrationAWS=true"),
            (leader_migration::on(Minor(25)), "LeaderMigrationConfiguration"),
            (leader_migration::off(), "--cloud-provider=aws"),
            (switch, "--cloud-provider=external"),
        ] {
            let edits = vec![TextEdit { place: Place::Container { name: NAME.into() }, flags }];
            let planned = rewrite(&hidden(&real, TextKind::Manifest), edits).unwrap();
            assert!(planned.after.contains(shown), "{}", planned.after);
            real = replay(&real, &planned).unwrap();
            assert!(real.contains("Bearer hunter2"));
        }
    }
}

#[test]
fn of_a_shell_script_only_the_components_flags_show() {
    for script in [
        "|\n      login hunter2 # hunter2\n      exec /bin/kube-controller-manager --cluster-name='b c' \\\n        --token=hunter2 \"$@\" 2>&1 | send hunter2",
        "login hunter2; kube-controller-manager --cluster-name='b c' --token=hunter2 \"$@\"",
    ] {
        let real = format!(
            "spec:\n  containers:\n  - name: {NAME}\n    command:\n    - sh\n    - -c\n    - {script}\n    args: [hunter2, --v=2]\n"
        )
        .replace(" # hunter2\n", "\n      # hunter2\n");
        let masked = hidden(&real, TextKind::Manifest);
        assert_eq!(pod::manifest_args(&masked, NAME).unwrap(), ["--cluster-name=b c", "--token=REDACTED", "--v=2"]);
    }
}

#[test]
fn a_stock_manifest_is_shown_whole() {
    let snapshot = crate::model::recorded::snapshot();
    let files = snapshot.hosts.values().filter_map(|host| host.value()).flat_map(|host| &host.files);
    let mut kinds = Vec::new();
    for (path, text) in files.filter_map(|(path, file)| Some((path, file.value()?))) {
        let kind = match path.rsplit('.').next() {
            Some("yaml") => TextKind::Manifest,
            Some("env") => TextKind::EnvironmentFile,
            _ => TextKind::Unit,
        };
        assert_eq!(mask(text, kind), *text);
        kinds.push(kind);
    }
    assert!([TextKind::Manifest, TextKind::EnvironmentFile, TextKind::Unit].iter().all(|kind| kinds.contains(kind)));
}

#[test]
fn a_unit_hides_its_comments_and_other_commands() {
    let real = "# hunter2\n[Unit]\nAfter=a.service\nEnvironment=A=hunter2\n[Service]\n  ; hunter2\nExecStartPre=/bin/login \\\n  hunter2\n\
        SetCredential=a:hunter2\nhunter2\nEnvironment=\"B=hunter2 \\\n# hunter2\n  hunter2\" C=a\"hunter2 b\" hunter2 KUBELET_A=--a\n\
        ExecStart=/bin/kubelet \\\n# --old=hunter2\n  --cloud-provider=aws $KUBELET_A\nRestart=always\n";
    let masked = hidden(real, TextKind::Unit);
    for public in ["After=a.service", " KUBELET_A=--a\n", "  --cloud-provider=aws $KUBELET_A\n", "Restart=always"] {
        assert!(masked.contains(public), "{masked}");
    }
    let edits = vec![TextEdit { place: Place::ExecStart, flags: vec![FlagEdit::set("cloud-provider", "external")] }];
    assert_eq!(replay(real, &rewrite(&masked, edits).unwrap()).unwrap(), real.replace("=aws", "=external"));
}

#[test]
fn an_environment_file_hides_its_comments_and_stray_lines() {
    let real = "# hunter2\n ;hunter2\nA='hunter2\n# hunter2'\nB=\"a\"hunter2\nhunter2\nan old hunter2=a\nC=a\\\nhunter2\n\
        ARGS=\"--cloud-provider=aws\"\n";
    let masked = hidden(real, TextKind::EnvironmentFile);
    let place = Place::FileVariable { name: "ARGS".into() };
    let edits = vec![TextEdit { place, flags: vec![FlagEdit::set("cloud-provider", "external")] }];
    assert_eq!(replay(real, &rewrite(&masked, edits).unwrap()).unwrap(), real.replace("=aws", "=external"));
}

#[test]
fn the_edits_of_a_released_plan_match_those_that_are_planned_now() {
    let document = serde_json::from_str(&std::fs::read_to_string("testdata/formats/plan-1.json").unwrap()).unwrap();
    let (plan, mut count) = (Plan::open_saved(document, "sample", crate::model::Purpose::Migrate).unwrap(), 0);
    for change in plan.changes() {
        let Change::EditFile { rewrite: saved, .. } = change else { continue };
        let fresh = |real: &str| rewrite(&mask(real, saved.kind), saved.edits.clone()).unwrap();
        assert!(is_same_rewrite(saved, &fresh(&saved.before)));
        assert!(!is_same_rewrite(saved, &fresh(&saved.before.replace("=aws", "=gce"))));
        count += 1;
    }
    assert!(count > 0);
}

#[test]
fn a_variable_is_hidden_before_a_program_and_under_a_name_that_only_starts_like_a_public_one() {
    let unit = "[Service]\nEnvironment=NODE_NAME=a\nExecStart=/usr/bin/env -i PASS=hunter2 /bin/kubelet --v=2\n";
    let file = "NODE_JOIN_PSK=hunter2\nKUBELET_PROXY_AUTH=me:hunter2\nPASS=-hunter2\nARGS=--v=2\n";
    let manifest =
        format!("spec:\n  containers:\n  - name: {NAME}\n    command: [env, -i, PASS=hunter2, {NAME}, --v=2]\n");
    assert_eq!(pod::manifest_args(&manifest, NAME).unwrap(), ["--v=2"]);
    for (text, kind) in [(unit, TextKind::Unit), (file, TextKind::EnvironmentFile), (&manifest, TextKind::Manifest)] {
        let masked = mask(text, kind);
        assert!(!masked.contains("hunter2") && masked.contains("--v=2"), "{masked}");
    }
}
