"""An audit reads pods as protobuf, and a dump has them as JSON. Both must give the same snapshot."""

import json

import pytest

from rig.ccm import CCMCTL, ccmctl
from rig.cluster import CURRENT, OLD, Cluster, Object
from rig.objects import add_mirror_pod, add_node, without_provider
from rig.process import run

ECR = "123456789012.dkr.ecr.us-east-1.amazonaws.com"
HOSTNAME = "kubernetes.io/hostname"
TERM = {
    "matchExpressions": [{"key": "topology.kubernetes.io/zone", "operator": "In", "values": ["a", "b"]}],
    "matchFields": [{"key": "metadata.name", "operator": "NotIn", "values": ["w1"]}],
}
GPU = {"name": "gpu", "image": f"{ECR}/gpu", "resources": {"limits": {"example.com/gpu": "1", "cpu": "100m"}}}
NODE_NAME = {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}
PROXY = {"command": ["kube-proxy"], "args": ["--hostname-override=$(NODE)"], "env": [{"name": "A"}, NODE_NAME]}
SPECS: dict[str, Object] = {
    "plain": {"volumes": [{"name": "a", "emptyDir": {}}, {"name": "b", "configMap": {"name": "b"}}]},
    "selects": {"nodeSelector": {HOSTNAME: "old"}},
    "affine": {
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [TERM]}}}
    },
    "port": {"containers": [{"name": "a", "image": "a", "ports": [{"containerPort": 1, "hostPort": 10258}]}]},
    "no-port": {"containers": [{"name": "a", "image": "a", "ports": [{"containerPort": 1}]}]},
    "device": {"containers": [GPU], "imagePullSecrets": [{"name": "login"}]},
    "init-device": {"initContainers": [GPU], "serviceAccountName": "other"},
    "disk": {"volumes": [{"name": "a", "awsElasticBlockStore": {"volumeID": "vol-1", "fsType": "xfs"}}]},
    "csi": {"volumes": [{"name": "a", "csi": {"driver": "file.csi.azure.com"}}]},
    "kube-proxy": {"containers": [{"name": "proxy", "image": "a", **PROXY}]},
    "ccm": {
        "containers": [{"name": "cloud-controller-manager", "image": "a"}],
        "tolerations": [{"operator": "Exists"}],
    },
}


def add_pod(cluster: Cluster, name: str, spec: Object, phase: str = "Running", **metadata: object) -> None:
    spec = {"nodeName": "w1", "containers": [{"name": "a", "image": "a"}], **spec}
    cluster.create({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, **metadata}, "spec": spec})
    cluster.patch("pod", name, status={"phase": phase})


def without_origins(value: object) -> object:
    if isinstance(value, dict):
        return {key: without_origins(inner) for key, inner in value.items() if key != "origin"}
    return value


@pytest.mark.parametrize("version", [OLD, CURRENT, "1.34.3"])
def test_pods_read_the_same_from_the_server_and_from_a_dump(cluster: Cluster) -> None:
    for node in ("cp1", "w1"):
        add_node(cluster, node, without_provider(node), control_plane=node == "cp1")
    for account in ("default", "other"):
        cluster.kubectl("create", "serviceaccount", account)
    if cluster.version == OLD:
        # Before 1.24 a pod waits for its account's token.
        for account in ("default", "other"):
            cluster.patch("serviceaccount", account, automountServiceAccountToken=False)
    add_mirror_pod(cluster, "kube-controller-manager", "cp1", ["--cloud-provider=aws"], {"AWS_REGION": "a"}, "/etc/ssl")
    for name, spec in SPECS.items():
        add_pod(cluster, name, spec)
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web-abc", "uid": "1", "controller": True}
    add_pod(cluster, "owned", SPECS["device"], labels={"pod-template-hash": "abc"}, ownerReferences=[owner])
    add_pod(cluster, "ended", SPECS["selects"], phase="Succeeded")
    add_pod(cluster, "deleted", SPECS["kube-proxy"] | SPECS["selects"])
    cluster.kubectl("delete", "pod", "deleted", "--wait=false")

    live, dumped = cluster.folder / "live.json", cluster.folder / "dumped.json"
    ccmctl(cluster, "snapshot", f"--save={live}", "--request-timeout=5s", status=4)
    dump = cluster.write("dump.json", cluster.kubectl("get", "nodes,pods", "-A", "-o=json"))
    run(CCMCTL, "snapshot", f"--from={dump}", f"--save={dumped}")
    snapshots = [json.loads(file.read_text()) for file in (live, dumped)]
    fields = ("pods", "imageUses", "ccms", "csiUsers")
    from_server, from_dump = ({field: without_origins(one[field]) for field in fields} for one in snapshots)
    assert from_server == from_dump
    assert all(snapshots[0]["pods"]["known"]["value"].values()), "each field of a pod must be tried"
