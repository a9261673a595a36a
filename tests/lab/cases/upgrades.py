"""An upgrade of Kubernetes, as an operator makes it with kubeadm."""

import json

from harness import await_fresh_ready, eventually, kubectl, lab, node_name
from volumes import starts


def control_plane_runs(release, flag=""):
    command = ["run", "kubectl", "-n", "kube-system", "get", "pods", "-l", "tier=control-plane", "-o=json"]
    pods = json.loads(lab(*command, check=False).stdout or "{}").get("items", [])
    statuses = [one for pod in pods for one in pod["status"].get("containerStatuses", []) if one["name"] != "etcd"]
    states = [(one["image"].rpartition(":")[2], one["ready"]) for one in statuses]
    return states == [(f"v{release}", True)] * 3 and flag in json.dumps(pods)


def upgrade_kubernetes(cluster, release):
    lab("upgrade", release)
    for host in reversed(cluster.hosts):
        if host != "cp1":
            kubectl("drain", node_name(host), "--ignore-daemonsets", "--delete-emptydir-data")
        lab("upgrade-node", host, release)
        await_fresh_ready(host)
        if host != "cp1":
            kubectl("uncordon", node_name(host))
            starts()
    # A new kubelet restarts the static pods whose hash it computes otherwise, some seconds after it has reported.
    eventually(lambda: int(lab("node", "cp1", "ps", "-C", "kubelet", "-o", "etimes=").stdout) > 30)
    eventually(lambda: control_plane_runs(release), 180)
    kubectl("-n", "kube-system", "wait", "--for=condition=Ready", "pods", "--all", "--timeout=180s")
