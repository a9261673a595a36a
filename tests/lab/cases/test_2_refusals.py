"""Each fault gives one message and its exit code, and leaves the cluster as it was."""

import json

import pytest
from harness import CCM, RUN, SSH, TAINT, ccmctl, get, kubectl, lab, node_name, taints


@pytest.fixture(autouse=True)
def nothing_changes(cluster):
    before = cluster.state()
    yield
    assert cluster.state() == before


def test_an_unreachable_cluster(tmp_path):
    kubeconfig = tmp_path / "kubeconfig"
    kubeconfig.write_text((RUN / "kubeconfig").read_text().replace(":6443", ":6444"))
    for command in (["audit"], ["migrate", "--yes"], ["verify"], ["taint", "--all"]):
        result = ccmctl(*command, "--kubeconfig", kubeconfig, status=1)
        assert (result.stdout, result.stderr.count("error:")) == ("", 1)
        assert "198.18.0.11:6444" in result.stderr and "Connection refused" in result.stderr


def test_a_missing_permission():
    rules = [
        {"apiGroups": ["apps", "storage.k8s.io", "rbac.authorization.k8s.io"], "resources": ["*"]},
        {"apiGroups": [""], "resources": ["nodes", "pods", "services", "namespaces", "events", "configmaps"]},
        {"apiGroups": [""], "resources": ["persistentvolumes", "secrets", "serviceaccounts"]},
    ]
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "reader"}}
    role["rules"] = [rule | {"verbs": ["get", "list"]} for rule in rules]
    kubectl("create", "-f", "-", input=json.dumps(role))
    kubectl("create", "clusterrolebinding", "reader", "--clusterrole=reader", "--user=reader")

    report = ccmctl("audit", "--as", "reader", status=4).stdout
    assert report.startswith("Incomplete") and report.count('cannot get resource "nodes/proxy"') == 1
    assert ccmctl("audit", "--as", "nobody", status=4).stdout.startswith("Incomplete")
    ccmctl("migrate", "--yes", "--as", "nobody", *SSH, status=4)
    # With host access the kubelets' flags come from their processes, so only the writes are missing.
    refusal = ccmctl("migrate", "--yes", "--as", "reader", *SSH, status=3).stderr
    assert refusal.count("error:") == 1 and "patch nodes" in refusal


@pytest.mark.parametrize(("user", "cause"), [("stranger", "Permission denied"), ("guest", "sudo must work")])
def test_a_refused_login(user, cause):
    assert ccmctl("audit", *SSH, "--ssh-user", user, status=4).stdout.startswith("Incomplete")
    ccmctl("migrate", "--dry-run", *SSH, "--ssh-user", user, status=4)
    assert ccmctl("migrate", "--yes", *SSH, "--ssh-user", user, status=4).stderr.count(cause) == 1


def test_a_login_that_reaches_another_machine(tmp_path):
    config = tmp_path / "ssh_config"
    config.write_text((RUN / "ssh_config").read_text() + "HostName 198.18.0.11\n")
    assert "not this Node" in ccmctl("migrate", "--yes", "--ssh-config", config, status=4).stderr


def test_no_terminal_and_no_yes():
    assert "kubernetes-admin@lab" in ccmctl("migrate", *SSH, status=1).stderr


def test_an_edit_on_disk_that_has_not_taken_effect():
    lab("node", "w1", "tee", "/etc/default/kubelet", input="KUBELET_EXTRA_ARGS=--max-pods=5\n")
    try:
        refusal = ccmctl("migrate", "--yes", *SSH, status=3).stderr
    finally:
        lab("node", "w1", "rm", "/etc/default/kubelet")
    assert "shadowed-flags" in refusal and "--max-pods" in refusal


def test_taint_without_a_ccm():
    worker = node_name("w1")
    assert "no CCM" in ccmctl("taint", worker, status=3).stderr
    kubectl("taint", "node", worker, "theirs=1:PreferNoSchedule")
    for _ in range(2):
        ccmctl("taint", worker, "--force")
        assert taints("w1") == ["theirs", TAINT]
    for _ in range(2):
        ccmctl("untaint", "--all")
        assert taints("w1") == ["theirs"]
    kubectl("taint", "node", worker, "theirs-")


def test_a_ccm_in_the_wrong_region_stops_before_any_host_is_touched(tmp_path):
    config = tmp_path / "cloud.conf"
    off_instance = "[Global]\nVPC = vpc-0\nSubnetID = subnet-0\n"
    config.write_text((RUN / "cloud.conf").read_text().replace("us-east-1", "us-west-2") + off_instance)
    migrate = ["migrate", "--yes", "--cloud-config", config, *SSH]
    assert "config-scope" in ccmctl(*migrate, status=3).stderr

    ccmctl(*migrate, "--allow", "config-scope", "--until", "start-ccm")
    stop = ccmctl("migrate", "--yes", *SSH, "--gate-timeout", "15s", status=5).stderr.partition(
        "Stopped in prove-nodes"
    )[2]
    for part in ("the CCM clears the taint", "the taint is still there", "the CCM on", "undone", "ccmctl migrate"):
        assert part in stop
    kubectl("-n", "kube-system", "delete", "daemonset", CCM, "--cascade=foreground")
    assert get("-n", "kube-system", "pods", "-l", f"app.kubernetes.io/name={CCM}")["items"] == []
