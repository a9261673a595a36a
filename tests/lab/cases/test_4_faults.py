"""Faults in the middle of a run. Each test starts from the in-tree cluster, and ends with it restored."""

import json
import os
import signal
from contextlib import contextmanager

import pytest
from harness import (
    KUBELET_FLAGS,
    SSH,
    Running,
    attempt,
    ccmctl,
    eventually,
    get,
    kill_at,
    kubectl,
    lab,
    leftovers,
    node_name,
)

pytestmark = pytest.mark.on("small")
MIGRATE = ["migrate", "--yes", *SSH]
POD = ["--host-access", "pod", "--host-image", "docker.io/library/busybox:lab"]
API_MANIFEST = "/etc/kubernetes/manifests/kube-apiserver.yaml"
# What ccmctl says once a step's change is made and not yet proven. The last two steps change nothing.
IN_STEP = {
    "prepare": r"create role/",
    "start-ccm": r"daemonset/.*: waiting",
    "prove-nodes": r"node/.*: (waiting|passed: the CCM clears)",
    "controller-manager": r"kube-controller-manager/.*: waiting",
    "handover": r"daemonset/.*: waiting",
    "kubelets": r"kubelet/.*: waiting",
    "apiserver": r"kube-apiserver/.*: waiting: the API server did not answer|kube-apiserver/.*: waiting: 0 proc",
    "lifecycle": r"",
    "finish": r"",
}


def kill_in(step, *args):
    with Running(*MIGRATE, *args) as run:
        run.until(rf"step \S+ {step}$")
        if IN_STEP[step]:
            run.until(IN_STEP[step])


def kubelet_provider(cluster, host):
    return [flags[2] for flags in cluster.cloud_flags() if flags[:2] == ("kubelet", host)]


def api_answers():
    return lab("run", "kubectl", "get", "--raw", "/readyz", "--request-timeout=3s", check=False).returncode == 0


def test_two_runs_at_once_then_a_kill_then_a_rollback(cluster):
    with Running(*MIGRATE) as first:
        first.until(r"step \S+ start-ccm$")
        refusal = ccmctl(*MIGRATE, status=3).stderr
        status = json.loads(ccmctl("status", "-o", "json").stdout)
        assert status["lock"]["holder"] in refusal and "holds the cluster lock" in refusal
        first.until(IN_STEP["controller-manager"])
    # The kill comes as kube-controller-manager restarts. While its mirror pod is away, `status` rightly exits 4.
    eventually(lambda: "cut off at controller-manager" in attempt("status").stdout, 30)
    eventually(lambda: attempt("status").returncode == 0)
    cluster.roll_back()


@pytest.mark.slow
@pytest.mark.on("small", "ha-renamed")
def test_a_kill_in_each_step_then_resume_from_an_empty_state_folder(cluster, tmp_path):
    plan = tmp_path / "plan"
    ccmctl("migrate", "--dry-run", "--save-plan", plan, *SSH)
    for number, step in enumerate(IN_STEP):
        kill_in(step, "--plan", plan, "--state-dir", tmp_path / str(number // 2))
        if step == "apiserver":
            # A machine with no journal cannot know that the outage is worth waiting for.
            eventually(api_answers, 120)
    ccmctl(*MIGRATE, "--plan", plan, "--state-dir", tmp_path / "last")
    cluster.assert_migrated()
    ccmctl("verify", *SSH, "--state-dir", tmp_path / "none")

    kill_at(r"kubelet/.*: waiting", "rollback", "--yes", *SSH)
    cluster.roll_back()


@pytest.mark.slow
@pytest.mark.parametrize("step", IN_STEP)
def test_a_kill_then_rollback(cluster, step):
    kill_in(step)
    cluster.roll_back()


@pytest.mark.slow
def test_migrate_roll_back_and_migrate_again(cluster):
    for _ in range(2):
        ccmctl(*MIGRATE)
        cluster.assert_migrated()
        ccmctl("verify", *SSH)
        cluster.roll_back()


@pytest.mark.slow
def test_a_terminal_that_closes_lets_the_handover_finish(cluster):
    with Running(*MIGRATE) as run:
        run.until(IN_STEP["controller-manager"]).signal(signal.SIGHUP)
        run.until(IN_STEP["handover"]).signal(signal.SIGHUP)
        assert "Interrupted before kubelets" in run.ends(5)
    cluster.assert_ccm_has_every_controller()
    cluster.roll_back()


@pytest.mark.slow
def test_faults_on_a_worker(cluster):
    """They share one run-up to `kubelets`, which takes minutes."""
    with Running(*MIGRATE) as run:
        run.until(IN_STEP["controller-manager"]).signal(signal.SIGINT)
        assert "Interrupted before kubelets" in run.ends(5)
    for fault in (a_full_disk, a_node_that_is_cut_off, a_reboot_before_the_confirmation):
        fault(cluster)
        assert cluster.files()["w1", KUBELET_FLAGS] == cluster.start["files"]["w1", KUBELET_FLAGS]
        assert kubelet_provider(cluster, "w1") == ["--cloud-provider=aws"]
    assert "the host reverted the edit" in ccmctl(*MIGRATE, "--until", "kubelets").stdout
    assert kubelet_provider(cluster, "w1") == ["--cloud-provider=external"]
    cluster.roll_back()


def a_full_disk(cluster):
    fill = "cat /dev/zero >/var/lib/ccmctl/filler; true"
    lab("node", "w1", "sh", "-c", "mkdir -p /var/lib/ccmctl && mount -t tmpfs -o size=2m tmpfs /var/lib/ccmctl")
    # The check runs after the audit has found room, and before the edit.
    stop = ccmctl(*MIGRATE, "--check-cmd", f"ssh -F {SSH[1]} 198.18.0.21 '{fill}'", status=5).stderr
    assert "could not write" in stop and "Could not undo" not in stop
    assert "host-not-ready" in ccmctl(*MIGRATE, status=3).stderr
    lab("node", "w1", "umount", "/var/lib/ccmctl")


@contextmanager
def cut_off(host):
    lab("run", "ip", "link", "set", host, "down")
    try:
        yield
    finally:
        lab("run", "ip", "link", "set", host, "up")


def a_node_that_is_cut_off(cluster):
    with Running(*MIGRATE, "--revert-after", "30s", "--gate-timeout", "15s") as run:
        run.until(IN_STEP["kubelets"])
        with cut_off("w1"):
            assert kubelet_provider(cluster, "w1") == ["--cloud-provider=external"]
            eventually(lambda: kubelet_provider(cluster, "w1") == ["--cloud-provider=aws"], 60)
            assert "Could not undo" in run.ends(5)
    wait_until_ready("w1")


def a_reboot_before_the_confirmation(cluster):
    kill_in("kubelets", "--revert-after", "40s")
    lab("reboot", "w1")
    assert "external" in lab("node", "w1", "cat", KUBELET_FLAGS).stdout
    eventually(lambda: kubelet_provider(cluster, "w1") == ["--cloud-provider=aws"], 90)
    wait_until_ready("w1")
    # The reboot has restarted its containers, and ccmctl has not.
    eventually(
        lambda: all(pod["status"]["containerStatuses"][0]["ready"] for pod in get("pods", "-l", "app=web")["items"])
    )
    now = cluster.state()
    cluster.start |= {part: now[part] for part in ("containers", "processes")}


def wait_until_ready(host):
    def renewed():
        return get("-n", "kube-node-lease", "lease", node_name(host))["spec"]["renewTime"]

    before = renewed()
    eventually(lambda: renewed() != before)
    kubectl("wait", "--for=condition=Ready", f"node/{node_name(host)}", "--timeout=90s")


@pytest.mark.slow
def test_an_edit_that_breaks_the_only_api_server(cluster):
    """A second flag names its cloud config by another spelling, so the mount that the edit takes away is missed."""
    original = cluster.files()["cp1", API_MANIFEST][1]
    trapped = original.replace("/etc/kubernetes/cloud.conf", "/etc/both").replace(
        "    - kube-apiserver\n", "    - kube-apiserver\n    - --token-auth-file=/etc//both\n"
    )
    lab("node", "cp1", "tee", "/etc/both", input="#a comment,and,a token\n")
    write_api_manifest(cluster, trapped)

    stop = ccmctl(*MIGRATE, "--gate-timeout", "90s", status=5).stderr.partition("Stopped in apiserver")[2]
    assert "/etc//both: no such file" in stop and "undone    kube-apiserver" in stop
    assert api_answers() and cluster.files()["cp1", API_MANIFEST][1] == trapped

    kill_in("apiserver", "--revert-after", "45s")
    assert not api_answers()
    eventually(api_answers, 150)
    assert cluster.files()["cp1", API_MANIFEST][1] == trapped

    kill_in("apiserver")
    assert "rollback" in ccmctl("status", status=1).stderr
    cluster.roll_back()
    write_api_manifest(cluster, original)


def write_api_manifest(cluster, text):
    def ready_with_its_flags():
        pod = lab(
            "run",
            "kubectl",
            "-n",
            "kube-system",
            "get",
            "pods",
            "-l",
            "component=kube-apiserver",
            "-o",
            "json",
            check=False,
        )
        return (
            pod.returncode == 0
            and '"ready": true' in pod.stdout
            and ("/etc//both" in pod.stdout) == ("/etc//both" in text)
        )

    lab("node", "cp1", "sh", "-c", f"cat >{API_MANIFEST}", input=text)
    eventually(ready_with_its_flags, 180)
    eventually(lambda: lab("run", os.environ["CCMCTL"], "audit", *SSH, check=False).returncode == 0, 180)
    cluster.start = cluster.state()


@pytest.mark.slow
def test_a_whole_migration_and_its_rollback_over_the_pod_transport(cluster):
    def helpers():
        return [name for name in leftovers() if name.startswith("pod/")]

    for host in cluster.hosts:
        lab("node", host, "systemctl", "stop", "ssh")
    try:
        shown = ccmctl("migrate", "--dry-run", *POD)
        assert "privileged pod" in shown.stderr and "only the host's own timer" in shown.stdout
        assert "--host-image" in ccmctl("audit", *POD[:3], "registry.invalid/none:1", status=4).stdout
        assert helpers() == []

        kill_at(IN_STEP["start-ccm"], "migrate", "--yes", *POD)
        assert helpers() != []
        ccmctl("migrate", "--yes", *POD)
        assert helpers() == []
        cluster.assert_migrated()
        cluster.roll_back(*POD)
    finally:
        for host in cluster.hosts:
            lab("node", host, "systemctl", "start", "ssh")
