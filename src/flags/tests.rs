use super::*;
use crate::model::{Fact, Place, TextEdit};

fn args(line: &str) -> Vec<String> {
    line.split_whitespace().map(String::from).collect()
}

fn switched(component: Component, line: &str) -> String {
    edited(&args(line), &switchover(component, &args(line), "node-1")).join(" ")
}

#[test]
fn the_switchover_edits_every_use_in_its_own_form() {
    assert_eq!(
        switched(Component::Kubelet, "--cloud_provider=aws --cloud-config /c --v=2 --cloud-provider aws"),
        "--cloud_provider=external --v=2 --cloud-provider external --hostname-override=node-1"
    );
    assert_eq!(
        switched(Component::Kubelet, "--hostname-override=stale"),
        "--hostname-override=node-1 --cloud-provider=external"
    );
    assert_eq!(
        switched(
            Component::ApiServer,
            "--cloud-provider=external --enable-admission-plugins=A,PersistentVolumeLabel --v=1"
        ),
        "--enable-admission-plugins=A --v=1"
    );
    assert_eq!(switched(Component::ApiServer, "--enable-admission-plugins=PersistentVolumeLabel"), "");
    assert_eq!(
        switched(Component::ControllerManager, "--cloud-provider=aws --enable-leader-migration --v=1"),
        "--cloud-provider=external --v=1"
    );
}

#[test]
fn a_switched_component_needs_nothing() {
    for (component, line) in [
        (Component::Kubelet, "--cloud-provider=external"),
        (Component::ControllerManager, "--v=2"),
        (Component::ApiServer, "--enable-admission-plugins=NodeRestriction"),
    ] {
        assert_eq!(switchover(component, &args(line), "n"), []);
    }
}

#[test]
fn knows_who_runs_which_controller() {
    let in_tree = |line| Controller::list(Flags::of(&args(line)).in_tree_controllers());
    assert_eq!(in_tree("--cloud-provider=aws"), "service,cloud-node-lifecycle");
    assert_eq!(
        in_tree("--cloud-provider=aws --allocate-node-cidrs --controllers=*,-service,service"),
        "route,cloud-node-lifecycle"
    );
    assert_eq!(in_tree("--cloud-provider=aws --controllers=-service"), "");
    assert_eq!(in_tree("--cloud-provider=external --allocate-node-cidrs"), "");
    let ccm = |line| Controller::list(Flags::of(&args(line)).ccm_controllers());
    assert_eq!(ccm("--controllers=* --controllers=-service-lb-controller"), "cloud-node,route,cloud-node-lifecycle");
    assert_eq!(ccm("--controllers=cloud-node,route --configure-cloud-routes=false"), "cloud-node");
}

const MANIFEST: &str = "kind: Pod
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: '{\"env\": [{\"name\": \"ODD\", \"value\": \"hunter2\"}]}'
spec:
  containers:
  - command:
    - kube-controller-manager
    - --cloud-config
    args:
    - /etc/cloud.conf
    - --cloud-provider=aws
    env: # keep me
    - name: ODD
      value: hunter2
    name: kcm
    volumeMounts:
    - mountPath: /etc/cloud.conf
      name: cloud
    - {mountPath: /pki, name: pki}
  volumes:
  - hostPath: {path: /pki}
    name: pki
  - hostPath:
      path: /etc/cloud.conf
    name: cloud
status: {}
";

#[test]
fn a_plan_made_on_masked_text_replays_on_the_real_one() {
    for newline in ["\n", "\r\n"] {
        let real = MANIFEST.replace('\n', newline);
        let flags = switchover(Component::ControllerManager, &pod::manifest_args(&real, "kcm").unwrap(), "n");
        let edits = vec![TextEdit { place: Place::Container { name: "kcm".into() }, flags }];
        let planned = rewrite(&mask_manifest(&real).unwrap(), edits).unwrap();
        assert!(!format!("{planned:?}").contains("hunter2"));
        let expected = MANIFEST
            .replace("    - --cloud-config\n", "")
            .replace("    - /etc/cloud.conf\n", "")
            .replace("=aws", "=external")
            .replace("    - mountPath: /etc/cloud.conf\n      name: cloud\n", "")
            .replace("  - hostPath:\n      path: /etc/cloud.conf\n    name: cloud\n", "");
        assert_eq!(replay(&real, &planned).unwrap(), expected.replace('\n', newline));
        assert_eq!(unplay(&expected.replace('\n', newline), &planned).unwrap(), real);
        assert!(replay(&real.replace("kind: Pod", "kind:  Pod"), &planned).is_err());
    }
}

#[test]
fn edits_both_shapes_of_kubeadm_config() {
    let volumes = "  extraVolumes:\n  - mountPath: /c\n    name: c\n";
    for (component, before, after) in [
        (
            Component::ControllerManager,
            format!(
                "controllerManager:\n  extraArgs:\n    cloud-config: /c\n    cloud-provider: aws\n{volumes}dns: {{}}\n"
            ),
            "controllerManager:\n  extraArgs:\n    cloud-provider: external\ndns: {}\n",
        ),
        (
            Component::ApiServer,
            "apiServer:\n  extraArgs:\n  - name: cloud-provider\n    value: aws\n  - name: v\n    value: \"2\"\n"
                .into(),
            "apiServer:\n  extraArgs:\n  - name: v\n    value: \"2\"\n",
        ),
        (
            Component::ApiServer,
            format!("apiServer:\n  extraArgs:\n    cloud-config: /c\n{volumes}dns: {{}}\n"),
            "dns: {}\n",
        ),
    ] {
        let flags = switchover(component, &kubeadm::args(&before, component).unwrap(), "");
        assert_eq!(
            rewrite(&before, vec![TextEdit { place: Place::KubeadmArgs { component }, flags }]).unwrap().after,
            after
        );
    }
}

#[test]
fn masks_a_secret_argument_of_a_manifest_whatever_is_in_it() {
    for secret in ["a'hunter2", "a\\hunter2", "{hunter2", "a hunter2"] {
        let manifest = format!(
            "spec:\n  containers:\n  - command:\n    - kube-apiserver\n    - --oidc-client-secret={secret}\n    - --v=2\n"
        );
        assert_eq!(mask_manifest(&manifest).unwrap(), manifest.replace(secret, "REDACTED"));
    }
}

#[test]
fn masks_a_secret_argument_in_either_shape_of_kubeadm_config() {
    for args in ["    oidc-client-secret: hunter 2", "  - name: oidc-client-secret\n    value: hunter2"] {
        assert!(!kubeadm::mask(&format!("apiServer:\n  extraArgs:\n{args}\n")).unwrap().contains("hunter"));
    }
}

#[test]
fn kubelet_flags_are_edited_where_they_take_effect_and_the_provider_last() {
    let files = [
        (
            "/unit",
            "[Service]\nEnvironment=\"B=--cloud-provider=shadowed\"\nEnvironmentFile=/a\nEnvironmentFile=/b\nExecStart=/bin/kubelet $A $B\n",
        ),
        ("/a", "A=\"--cloud-provider=aws --cloud-config=/c\"\n"),
        ("/b", "B=--hostname-override=stale\n"),
    ];
    let files = files.into_iter().map(|(path, text)| (path.to_string(), Fact::known(text.to_string(), ""))).collect();
    let unit = ["/unit".to_string()];
    let edits =
        switchover(Component::Kubelet, &service::args_on_disk(Component::Kubelet, &unit, &files).unwrap(), "node-1");
    let rewrites = service::rewrites(Component::Kubelet, &unit, &files, &edits).unwrap();
    let results: Vec<_> = rewrites.iter().map(|(path, rewrite)| (path.as_str(), rewrite.after.as_str())).collect();
    assert_eq!(results, [("/b", "B=--hostname-override=node-1\n"), ("/a", "A=\"--cloud-provider=external\"\n")]);
}
