"""A whole migration through the real ssh and an sshd, against a real API server and etcd. `fleet` is all the rest."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rig import network
from rig.cluster import CACHE, CURRENT, Cluster, make_keys
from rig.process import Process, run

from measure import CCMCTL
from population import PODS_A_NODE, create_models, grow

# As kube-proxy and a network plugin would be, two of each Node's pods are in kube-system.
PODS = {"kube-system": 2, "default": PODS_A_NODE - 2}
CONTROL_PLANE = [f"ip-198-18-100-{number}.ec2.internal" for number in (100, 101, 102)]
KUBEADM_CONFIG = """apiVersion: kubeadm.k8s.io/v1beta3
kind: ClusterConfiguration
controlPlaneEndpoint: 198.18.100.100:6443
controllerManager:
  extraArgs:
    cloud-provider: aws
"""
SSHD = "-D -e -h /mnt/host -o AuthorizedKeysFile=/mnt/id.pub -o StrictModes=no -o UsePAM=no -o MaxStartups=256"


@contextmanager
def hosts(folder: Path) -> Iterator[Path]:
    """One sshd, from the lab's Debian tree, takes the logins of every address. Yields the ssh_config."""
    tree, shared = CACHE / "base", folder / "shared"
    shared.mkdir()
    fleet = shutil.copy(os.environ["FLEET"], shared / "fleet")
    for key in ("host", "id"):
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", shared / key)
    (shared / "passwd").write_text((tree / "etc/passwd").read_text().replace("/root:/bin/bash", "/root:/mnt/fleet"))
    (shared / "known_hosts").write_text(f"* {(shared / 'host.pub').read_text()}")
    config = folder / "ssh_config"
    config.write_text(f"User root\nIdentityFile {shared}/id\nUserKnownHostsFile {shared}/known_hosts\n")
    for source, target in ((shared, "mnt"), (shared / "passwd", "etc/passwd"), (Path("/dev"), "dev")):
        run("mount", "--rbind", source, tree / target)
    run("mount", "-t", "tmpfs", "tmpfs", tree / "run")
    (tree / "run/sshd").mkdir()
    with (
        Process([fleet, "serve", folder, shared / "fleet.sock"], folder / "fleet.log") as server,
        Process(["chroot", tree, "/usr/sbin/sshd", *SSHD.split()], folder / "sshd.log") as sshd,
    ):
        try:
            server.until("its socket", (shared / "fleet.sock").exists, 300)
            sshd.until_it_logs("Server listening")
            yield config
        finally:
            print(server.log(), end="")


def counters(cluster: Cluster) -> Counter[str]:
    """The objects that the API server has read from etcd, and its requests by their bound in seconds."""
    found: Counter[str] = Counter()
    for name, labels, value in re.findall(r"^(\w+){(.*)} (\S+)$", cluster.kubectl("get", "--raw", "/metrics"), re.M):
        is_get = name == "etcd_request_duration_seconds_count" and 'operation="get"' in labels
        if is_get or name == "apiserver_storage_list_fetched_objects_total":
            found["objects"] += int(float(value))
        elif name == "apiserver_request_duration_seconds_bucket" and 'verb="WATCH"' not in labels:
            found[re.findall(r'\ble="(.*?)"', labels)[0]] += int(float(value))
    return found


def kilobytes(file: Path, field: str) -> int:
    return sum(map(int, re.findall(rf"^{field}:\s+(\d+)", file.read_text(), re.M)))


def ssh_memory() -> int:
    """In kB, with each shared page counted once."""
    total = 0
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            total += kilobytes(process / "smaps_rollup", "Pss") if (process / "comm").read_text() == "ssh\n" else 0
    return total


def migrate(cluster: Cluster, ssh_config: Path) -> None:
    log = cluster.folder / "ccmctl.log"
    options = [
        f"--kubeconfig={cluster.kubeconfig}",
        f"--ssh-config={ssh_config}",
        f"--state-dir={cluster.folder}/state",
    ]
    began, files, own, of_ssh = time.monotonic(), 0, 0, 0
    with log.open("w") as output:
        command = ["prlimit", "--nofile=1024", CCMCTL, "migrate", "--yes", "--summary", *options]
        child = subprocess.Popen(command, stdout=output, stderr=output)
        while child.poll() is None:
            with suppress(OSError):
                files = max(files, len(os.listdir(f"/proc/{child.pid}/fd")))
                own = max(own, kilobytes(Path(f"/proc/{child.pid}/status"), "VmHWM"))
            of_ssh = max(of_ssh, ssh_memory())
            with suppress(subprocess.TimeoutExpired):
                child.wait(3)
    assert child.returncode == 0 and "Migrated." in log.read_text(), log.read_text()[-4000:]
    print(*re.findall(r".*Z step \d.*", log.read_text()), sep="\n")
    print(f"  {time.monotonic() - began:.0f} s, {own * 1024 / 1e6:.0f} MB, {files} open files")
    print(f"  its ssh processes: {of_ssh * 1024 / 1e6:.0f} MB")


def main(folder: Path, nodes: int) -> None:
    network.set_up()
    make_keys(folder)
    cluster = Cluster(CURRENT, folder, folder)
    with cluster.running():
        create_models(cluster, PODS)
        grow(cluster, range(nodes), PODS)
        cluster.kubectl("label", "nodes", *CONTROL_PLANE, "node-role.kubernetes.io/control-plane=")
        cluster.kubectl(
            "create", "configmap", "kubeadm-config", f"--from-literal=ClusterConfiguration={KUBEADM_CONFIG}"
        )
        with hosts(folder) as ssh_config:
            print(f"migrate, {nodes} hosts and {nodes * PODS_A_NODE} pods:", flush=True)
            before = counters(cluster)
            migrate(cluster, ssh_config)
            spent = counters(cluster) - before
    objects, requests = spent.pop("objects"), spent["+Inf"]
    percentile = min(float(bound) for bound, count in spent.items() if count >= 0.99 * requests)
    print(f"  {(folder / 'sshd.log').read_text().count('Accepted publickey')} logins")
    print(f"  {objects} objects read from etcd, or {objects / (nodes * (1 + PODS_A_NODE)):.1f} for each Node and pod")
    print(f"  {requests} requests; 99% took at most {percentile} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]))
