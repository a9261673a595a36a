"""Looks at the StatefulSet of database.yaml, at its volume, and at the CSI driver."""

import json

from harness import SSH, ccmctl, eventually, get, kubectl, lab

INSTALL = "--install-csi-driver"
# Not RBAC: the real attacher patches a deleted volume from a stale cache, fails validation, and tries again.
STALE_PATCH = "is invalid: metadata.finalizers: Forbidden: no new finalizers can be added"


def load_images():
    """Under the names that the plan has."""
    images = json.loads(ccmctl("migrate", "--dry-run", "-o=json", INSTALL, *SSH).stdout)["images"]
    lab("load-csi", *(image for image in images if "cloud-controller-manager" not in image))


def driver_logs(cluster, prefix):
    script = f"cat /var/log/pods/kube-system_{prefix}-*/*/*.log"
    lines = {line for host in cluster.hosts for line in lab("node", host, "sh", "-c", script).stdout.splitlines()}
    return {line for line in lines if STALE_PATCH not in line}


def starts(pod="db-0"):
    """What the pod has written, once it runs."""
    read = ["run", "kubectl", "exec", pod, "--", "busybox", "cat", "/data/starts"]
    return eventually(lambda: lab(*read, check=False).stdout.split(), 300)


def attached():
    return [volume["name"] for node in get("nodes")["items"] for volume in node["status"].get("volumesAttached", [])]


def cordoned():
    return [node["metadata"]["name"] for node in get("nodes")["items"] if node["spec"].get("unschedulable")]


def assert_moves_through(implementation):
    before = starts()
    node = get("pod", "db-0")["spec"]["nodeName"]
    kubectl("cordon", node)
    kubectl("delete", "pod", "db-0")
    after = starts()
    kubectl("uncordon", node)
    assert after[:-1] == before and after[-1] != node
    assert {name.startswith(implementation) for name in attached()} == {True}
