"""A migration and its rollback with Docker, CRI-O, CentOS 7's tools and a read-only /usr."""

import json
import os
import re
from pathlib import Path

import pytest
from dry_run import files_after
from harness import (
    RUN,
    SSH,
    address,
    assert_a_new_service_gets_an_address,
    ccmctl,
    get,
    kubectl,
    lab,
    node_name,
    nodes,
    read,
)
from test_4_faults import API_MANIFEST, api_answers, write_api_manifest

pytestmark = pytest.mark.on("old-hosts")
REMOTE = Path(__file__).parents[3] / "src/host/shell/remote.sh"
# JSON escapes much of it, and `processes` looks for its last word.
SAID = 'E0101 a.go:1]  "failed" err="<a> & b\\c\té" cloud-provider'


def over_ssh(host, script, **options):
    """With the shell and the path that ccmctl gets."""
    return lab("run", "ssh", "-F", RUN / "ssh_config", address(host), "sh -s", input=script, **options)


def call(host, words):
    return over_ssh(host, f"{REMOTE.read_text()}\n{words}\n").stdout.splitlines()


def containers_by_pod(host):
    """Under the UID that the kubelet knows. A static pod's is not its mirror's."""
    pods = get("pods", "-A", f"--field-selector=spec.nodeName={node_name(host)}")["items"]
    return {
        pod["metadata"].get("annotations", {}).get("kubernetes.io/config.mirror", pod["metadata"]["uid"]): {
            one["name"]: one["containerID"].partition("://")[2] for one in pod["status"]["containerStatuses"]
        }
        for pod in pods
    }


@pytest.fixture
def talkers(cluster):
    """A pod on each host that writes one line, where a component's log would be."""
    command = ["busybox", "sh", "-c", 'printf "%s\\n" "$0" >&2; sleep 1000; :', SAID]
    for host in cluster.hosts:
        container = {"name": "talker", "image": "busybox:lab", "command": command}
        spec = {"nodeName": node_name(host), "containers": [container], "terminationGracePeriodSeconds": 1}
        metadata = {"name": f"talker-{host}", "namespace": "kube-system", "labels": {"app": "talker"}}
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
        kubectl("create", "-f", "-", input=json.dumps(pod))
    kubectl("-n", "kube-system", "wait", "--for=condition=Ready", "pods", "-l", "app=talker", "--timeout=90s")
    yield
    kubectl("-n", "kube-system", "delete", "pods", "-l", "app=talker")


def test_the_hosts_are_what_they_should_be(cluster):
    for host, runtime in cluster.runtimes.items():
        version = get("node", node_name(host))["status"]["nodeInfo"]["containerRuntimeVersion"]
        print(host, version)
        assert version.startswith({"docker": "docker://20.10.", "crio": "cri-o://"}[runtime])
    is_219 = over_ssh("cp1", "/proc/1/exe --version").stdout.startswith("systemd 219\n")
    assert is_219 == bool(os.environ.get("HOSTS_OLD_TREE"))
    assert "Unknown assignment" in over_ssh("cp1", "systemd-run -p Restart=on-failure true", check=False).stderr
    assert "timeout cannot be zero" in over_ssh("cp1", "flock -w 0 /run true", check=False).stderr
    assert over_ssh("cp1", "readlink /proc/$$/exe").stdout == "/usr/bin/bash\n"
    assert "Read-only file system" in over_ssh("w1", "touch /usr/new", check=False).stderr


def test_the_host_script_sees_each_runtimes_containers_and_logs(cluster, talkers):
    for host, runtime in cluster.runtimes.items():
        pods, cgroups, log = containers_by_pod(host), call(host, "containers"), call(host, "component_log talker")
        print(host, *cgroups, *log, sep="\n")
        ids = {name: id for containers in pods.values() for name, id in containers.items()}
        components = {"kube-apiserver", "kube-controller-manager", "kube-scheduler"} if host == "cp1" else set()
        assert set(ids) >= {"web", "talker", *components}
        for uid, containers in pods.items():
            for id in containers.values():
                # The cgroupfs driver on one host, and the systemd driver on the other.
                path = f"pod{uid}/{id}" if host == "cp1" else f"pod{uid.replace('-', '_')}.slice/{runtime}-{id}"
                assert path in cgroups
        assert {line.split(" ")[2] for line in call(host, "processes")} >= {ids[one] for one in {"talker", *components}}

        [line] = log
        said = json.loads(line)["log"].removesuffix("\n") if runtime == "docker" else line.split(" stderr F ")[1]
        assert said == SAID


def test_a_migration_and_its_rollback(cluster):
    shown = ccmctl("migrate", "--dry-run", *SSH).stdout
    with cluster.watched() as (logs, _):
        print(ccmctl("migrate", "--yes", *SSH).stderr)
    assert len(cluster.start["containers"]) == len(cluster.hosts)
    assert all(cluster.start["balancers"][name]["ingress"] for name in ("classic", "network"))
    cluster.assert_migrated()
    assert nodes() == cluster.start["nodes"]
    assert cluster.files() == files_after(cluster, cluster.start["files"], shown) != cluster.start["files"]
    assert any("Successfully initialized node" in line for line in logs)
    assert_a_new_service_gets_an_address()
    ccmctl("verify", *SSH)

    cluster.roll_back()
    assert_a_new_service_gets_an_address()
    # The shim of `sync` notes each call that would have waited for every file system.
    lab("node", "cp1", "test", "!", "-e", "/run/whole-syncs")


def test_a_broken_api_server_is_quoted_from_dockers_log_and_undone(cluster):
    """A second flag names its cloud config by another spelling, so the mount that the edit takes away is missed."""
    trapped = read("cp1", API_MANIFEST).replace("/etc/kubernetes/cloud.conf", "/etc/both")
    trapped = trapped.replace("    - kube-apiserver\n", "    - kube-apiserver\n    - --token-auth-file=/etc//both\n")
    lab("node", "cp1", "tee", "/etc/both", input="#a comment,and,a token\n")
    write_api_manifest(cluster, trapped)

    stop = ccmctl("migrate", "--yes", *SSH, "--gate-timeout", "90s", status=5).stderr
    stop = stop.partition("Stopped in apiserver")[2]
    print(stop)
    assert "undone    kube-apiserver" in stop and api_answers() and read("cp1", API_MANIFEST) == trapped
    cluster.roll_back()
    assert re.search(r"kube-apiserver: Error: [^\"\\]*/etc//both: no such file or directory$", stop, re.MULTILINE)
