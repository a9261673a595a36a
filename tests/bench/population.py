"""Nodes and pods by the thousand. They are copies of a few models, made in etcd, which is far quicker."""

import base64
import json
from collections.abc import Iterable
from itertools import islice
from typing import Any
from urllib.request import urlopen

from rig.cluster import CURRENT, Cluster
from rig.objects import cloud_labels
from rig.process import CommandFailed, eventually, run

PODS_A_NODE = 30
NODE, POD = "ip-198-18-100-100.ec2.internal", "web-000000"
CONTAINER_ID = "c0ffee" + "0" * 58


def create_models(cluster: Cluster, namespaces: Iterable[str]) -> None:
    run("ip", "route", "add", "local", "198.18.0.0/16", "dev", "lo")
    addresses = {"InternalIP": "198.18.100.100", "Hostname": NODE, "InternalDNS": NODE}
    labels = {"kubernetes.io/hostname": NODE} | cloud_labels("m5.large", "us-east-1", "us-east-1a")
    status = {
        "addresses": [{"type": kind, "address": address} for kind, address in addresses.items()],
        "conditions": [{"type": "Ready", "status": "True"}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": 10250}},
        "images": [{"names": [f"registry.example.com/image-{number}@sha256:{'0' * 64}"]} for number in range(25)],
        "nodeInfo": {"kubeletVersion": f"v{CURRENT}", "operatingSystem": "linux"},
    }
    spec = {"providerID": "aws:///us-east-1a/i-00000000000a00000"}
    node = {"metadata": {"name": NODE, "labels": labels}, "spec": spec, "status": status}
    cluster.create({"apiVersion": "v1", "kind": "Node", **node})
    env = [{"name": f"SETTING_{number}", "value": "x" * 40} for number in range(17)]
    for namespace in namespaces:
        cluster.kubectl("create", "serviceaccount", "default", f"--namespace={namespace}")
        create_pod(cluster, namespace, POD, {"name": "web", "image": "registry.example.com/web:1", "env": env})


def create_pod(cluster: Cluster, namespace: str, name: str, container: dict[str, Any]) -> None:
    metadata = {"name": name, "annotations": {"kubernetes.io/config.source": "api" if name == POD else "file"}}
    spec = {"nodeName": NODE, "containers": [container]}
    pod, where = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}, f"--namespace={namespace}"
    cluster.kubectl("create", where, "-f-", "--validate=false", stdin=json.dumps(pod))
    state = {"name": container["name"], "ready": True, "restartCount": 0, "image": "a", "imageID": "a"}
    status = {"phase": "Running", "containerStatuses": [state | {"containerID": f"containerd://{CONTAINER_ID}"}]}
    cluster.kubectl("patch", "pod", name, where, "--subresource=status", "-p", json.dumps({"status": status}))


def etcd(call: str, body: Any) -> Any:
    data = json.dumps(body, default=lambda raw: base64.b64encode(raw).decode()).encode()
    with urlopen(f"http://127.0.0.1:2379/v3/kv/{call}", data) as answer:
        return json.load(answer)


def copy(key: str, replacements: Iterable[dict[str, str]]) -> None:
    """Each replacement has the length of what it replaces, so the protobuf stays whole."""
    model = base64.b64decode(etcd("range", {"key": key.encode()})["kvs"][0]["value"])

    def put(pairs: dict[str, str]) -> Any:
        name, value = key.encode(), model
        for old, new in pairs.items():
            name, value = (text.replace(old.encode(), new.encode()) for text in (name, value))
        return {"requestPut": {"key": name, "value": value}}

    puts = map(put, replacements)
    while batch := list(islice(puts, 128)):
        etcd("txn", {"success": batch})


def grow(cluster: Cluster, numbers: range, pods_a_node: dict[str, int]) -> None:
    """Adds these Nodes, each with so many pods in each namespace."""

    def place(number: int) -> dict[str, str]:
        high, low = 100 + number // 100, 100 + number % 100
        return {"18-100-100": f"18-{high}-{low}", "18.100.100": f"18.{high}.{low}", "0a00000": f"0a{number:05}"}

    def own_uid(*what: str) -> str:
        return cluster.kubectl("get", *what, "-o=jsonpath={.metadata.uid}")

    uid = own_uid("node", NODE)
    copy(f"/registry/minions/{NODE}", ({**place(n), uid: f"{uid[:-12]}{n:012}"} for n in numbers))
    for namespace, count in pods_a_node.items():
        pods, uid = range(numbers.start * count, numbers.stop * count), own_uid("pod", POD, f"--namespace={namespace}")
        names = ({POD: f"web-{n:06}", uid: f"{uid[:-12]}{n:012}", **place(n // count)} for n in pods)
        copy(f"/registry/pods/{namespace}/{POD}", names)
    # The API server has work to do until its cache has them all.
    cached = f"/api/v1/namespaces/{namespace}/pods/web-{pods[-1]:06}?resourceVersion=0"
    eventually("the cache", lambda: is_served(cluster, cached), 600)


def is_served(cluster: Cluster, path: str) -> bool:
    try:
        return bool(cluster.kubectl("get", "--raw", path))
    except CommandFailed:
        return False
