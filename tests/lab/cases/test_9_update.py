"""`upgrade` and `eject` on one migrated cluster, in the order of this file."""

import json
import os
import re
import shlex
from pathlib import Path

import pytest
from harness import (
    LAB,
    RUN,
    SECRET,
    SSH,
    TAINT,
    Running,
    assert_a_new_service_gets_an_address,
    await_fresh_ready,
    ccmctl,
    eventually,
    get,
    kill_at,
    kubectl,
    lab,
    leftovers,
    node_name,
    read,
    revoke,
    taints,
    with_key,
)

pytestmark = pytest.mark.on("updated")

CCM, RELEASE = "aws-cloud-controller-manager", "cloud-controller-manager"
CHART = Path(LAB).parent / "chart"
MISSING = "lab.invalid/ccm:v1.25.99"


def deployed():
    daemon_set = get("-n", "kube-system", "daemonset", CCM)
    secrets = get("-n", "kube-system", "secrets", "-l", "app.kubernetes.io/managed-by=ccmctl")["items"]
    marks = [key for key in daemon_set["metadata"].get("annotations", {}) if key.startswith("ccmctl/")]
    return daemon_set["spec"]["template"]["spec"], marks, {one["metadata"]["name"]: one["data"] for one in secrets}


def assert_works(cluster):
    cluster.assert_ccm_has_every_controller()
    cluster.assert_nothing_is_lost()
    assert_a_new_service_gets_an_address()


def is_ready(host):
    conditions = get("node", node_name(host))["status"]["conditions"]
    return any((one["type"], one["status"]) == ("Ready", "True") for one in conditions)


def helm(*args, **options):
    return lab("run", os.environ["HELM"], *args, **options)


@pytest.fixture(scope="module", autouse=True)
def migrated(cluster):
    ccmctl("migrate", "--yes", *SSH)


def test_a_wrong_region_is_undone_and_a_node_that_is_not_ready_stays(cluster):
    # With a VPC and a subnet the CCM does not look for its own instance, so it starts, and finds no machine.
    config = (RUN / "cloud.conf").read_text().replace("us-east-1", "us-west-2")
    wrong = RUN / "wrong-region.conf"
    wrong.write_text(config.replace("[Global]\n", "[Global]\nVPC = vpc-1\nSubnetID = subnet-1\n"))
    before = deployed()
    assert "config-scope" in ccmctl("upgrade", "--yes", "--cloud-config", wrong, status=3).stderr

    with Running("upgrade", "--yes", "--cloud-config", wrong, "--allow=config-scope", "--gate-timeout=90s") as run:
        # No sooner: ccmctl does not begin its proof on a Node that is not Ready.
        eventually(lambda: TAINT in taints("w1"), 180)
        assert deployed() != before
        lab("node", "w1", "systemctl", "stop", "kubelet")
        try:
            eventually(lambda: not is_ready("w1"))
            assert cluster.flags_of("cloud-controller-manager") == [
                ["--cloud-provider=aws", "--controllers=cloud-node"]
            ]
            assert "InvalidInstanceID.NotFound" in run.ends(5)
        finally:
            lab("node", "w1", "systemctl", "start", "kubelet")
    await_fresh_ready("w1")
    eventually(lambda: not get("node", node_name("w1"))["spec"].get("taints"))
    assert deployed() == before
    assert_works(cluster)


def test_an_image_that_cannot_be_pulled_is_undone(cluster):
    before = deployed()
    said = ccmctl("upgrade", "--yes", "--image", MISSING, "--gate-timeout=45s", status=5).stderr
    assert re.search("ErrImagePull|ImagePullBackOff", said), said
    assert deployed() == before
    assert_works(cluster)


def test_another_machine_takes_back_what_a_killed_run_has_left(cluster, tmp_path):
    before = deployed()
    with Running("upgrade", "--yes", "--image", MISSING):
        eventually(lambda: MISSING in json.dumps(deployed()))
    ccmctl("verify", *SSH, status=3)
    ccmctl("upgrade", "--yes", "--state-dir", tmp_path)
    assert deployed() == before
    assert_works(cluster)


def test_a_credential_that_the_cloud_refuses_is_undone(cluster):
    before = deployed()
    revoke("mistyped")
    ccmctl("upgrade", "--yes", "--from-env", "--gate-timeout=45s", status=5, **with_key("mistyped"))
    assert deployed() == before
    assert_works(cluster)


def test_a_rotated_credential_takes_effect(cluster, tmp_path):
    plan = tmp_path / "plan"
    ccmctl("upgrade", "--from-env", "--dry-run", "--save-plan", plan, **with_key("second"))
    assert SECRET not in plan.read_text()
    print(ccmctl("upgrade", "--yes", "--from-env", "--plan", plan, **with_key("second")).stderr)
    revoke("lab")
    assert_works(cluster)
    assert "Nothing to do" in ccmctl("upgrade", "--yes", "--from-env", **with_key("second")).stdout
    assert "update-ccm" in ccmctl("report").stdout


def test_the_registry_plugin_comes_later_and_a_new_node_gets_it_too(cluster, tmp_path):
    plugin, join = tmp_path / "plugin", tmp_path / "join.yaml"
    answer = {
        "kind": "CredentialProviderResponse",
        "cacheKeyType": "Image",
        "auth": {"*.dkr.ecr.*.amazonaws.com": {"username": "AWS", "password": SECRET}},
    }
    plugin.write_text(f"#!/bin/sh\ncat >/dev/null\necho '{json.dumps(answer)}'\n")
    image = "123456789012.dkr.ecr.us-east-1.amazonaws.com/report:1"
    kubectl("create", "cronjob", "report", "--schedule=@yearly", f"--image={image}")
    said = ccmctl("upgrade", "--to=1.26", "--yes", *SSH, "--credential-plugin", plugin, status=6).stderr
    assert said.count("gives a login for") == len(cluster.hosts), said
    flag = "image-credential-provider-config"
    assert [host for host, line in cluster.command_lines("kubelet") if flag in " ".join(line)] == cluster.hosts
    cluster.assert_nothing_is_lost()

    join.write_text(read("w1", "/etc/kubernetes/kubeadm.yaml"))
    assert flag in ccmctl("generate", "installer", "--from", join, "--kubeconfig", RUN / "kubeconfig").stdout


def test_helm_takes_over(cluster, tmp_path):
    asked = ccmctl("eject", "--yes", "--chart", CHART, status=6)
    lines = [shlex.split(line) for line in dict.fromkeys(re.findall(r"^ *\$ (.*)", asked.stdout + asked.stderr, re.M))]
    [(_, *generate), (_, *install)] = lines
    ccmctl(*generate, cwd=tmp_path)
    assert SECRET not in (tmp_path / "ccm-values.yaml").read_text()

    # A release that fails, and is uninstalled, takes nothing of ccmctl's with it.
    before = deployed()
    helm(*install, "--set=image.tag=missing", cwd=tmp_path)
    assert "its image" in ccmctl("eject", "--yes", status=5).stderr
    helm("uninstall", RELEASE, "--namespace=kube-system", "--wait")
    assert deployed() == before
    assert_works(cluster)

    helm(*install, cwd=tmp_path)
    kill_at("has not been renewed twice", "eject", "--yes")
    print(ccmctl("eject", "--yes").stderr)
    daemon_sets = get("-n", "kube-system", "daemonsets")["items"]
    assert [one["metadata"]["name"] for one in daemon_sets] == [RELEASE]
    assert [name for name in leftovers() if CCM in name] == []
    assert_works(cluster)
    assert cluster.forbidden(cluster.log_lines(RELEASE)) == []
    assert "Nothing to do" in ccmctl("eject", "--yes").stdout


def test_a_change_of_the_charts_ccm_is_asked_for_and_proven(cluster):
    image = cluster.ccm_image.rpartition(":")[0] + ":v1.25.16"
    lab("load-ccm", image)
    asked = ccmctl("upgrade", "--yes", "--image", image, status=6)
    assert image in asked.stdout + asked.stderr and image not in kubectl("get", "daemonsets", "-A", "-o=json")
    helm("upgrade", RELEASE, CHART, "--namespace=kube-system", "--reuse-values", "--set=image.tag=v1.25.16")
    assert "the CCM clears the taint" in ccmctl("upgrade", "--yes", "--image", image).stderr
    assert_works(cluster)
