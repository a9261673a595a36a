"""The audit against a real API server and etcd, beside kubectl. Objects are copied in etcd, which is far quicker."""

import base64
import json
import ssl
import tempfile
import threading
from collections.abc import Iterable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.request import urlopen

from rig import network
from rig.cluster import CURRENT, Cluster, binary, make_keys
from rig.process import CommandFailed, eventually, run

from measure import CCMCTL, measure

PODS_A_NODE = 30
NODE, POD = "ip-198-18-100-100.ec2.internal", "web-000000"


class Kubelet(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_GET(self) -> None:
        """One connection serves a Node's two questions. It then ends, as each costs a thread here."""
        is_first = "cmdline" in self.path
        body = b"kubelet\0--cloud-provider=aws" if is_first else b'{"kubeletconfig": {}}'
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Connection", "keep-alive" if is_first else "close")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def serve_kubelets(keys: Path) -> None:
    run("ip", "route", "add", "local", "198.18.0.0/16", "dev", "lo")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(keys / "apiserver.crt", keys / "apiserver.key")
    ThreadingHTTPServer.request_queue_size = 1024
    server = ThreadingHTTPServer(("0.0.0.0", 10250), Kubelet)
    server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    threading.Thread(target=server.serve_forever, daemon=True).start()


def create_models(cluster: Cluster) -> None:
    addresses = {"InternalIP": "198.18.100.100", "Hostname": NODE, "InternalDNS": NODE}
    labels = {"kubernetes.io/hostname": "host-18-100-100", "topology.kubernetes.io/zone": "us-east-1a"}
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
    cluster.kubectl("create", "serviceaccount", "default")
    env = [{"name": f"SETTING_{number}", "value": "x" * 40} for number in range(17)]
    create_pod(cluster, POD, {"name": "web", "image": "registry.example.com/web:1", "env": env})


def create_pod(cluster: Cluster, name: str, container: dict[str, Any]) -> None:
    metadata = {"name": name, "annotations": {"kubernetes.io/config.source": "api" if name == POD else "file"}}
    spec = {"nodeName": NODE, "containers": [container]}
    cluster.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
    state = {"name": container["name"], "ready": True, "restartCount": 0, "image": "a", "imageID": "a"}
    cluster.patch("pod", name, status={"phase": "Running", "containerStatuses": [state]})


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


def grow(cluster: Cluster, numbers: range) -> None:
    def place(number: int) -> dict[str, str]:
        high, low = 100 + number // 100, 100 + number % 100
        return {"18-100-100": f"18-{high}-{low}", "18.100.100": f"18.{high}.{low}", "0a00000": f"0a{number:05}"}

    pods = range(numbers.start * PODS_A_NODE, numbers.stop * PODS_A_NODE)
    copy(f"/registry/minions/{NODE}", map(place, numbers))
    copy(f"/registry/pods/kube-system/{POD}", ({POD: f"web-{n:06}", **place(n // PODS_A_NODE)} for n in pods))
    # The API server has work to do until its cache has them all.
    cached = f"/api/v1/namespaces/kube-system/pods/web-{pods[-1]:06}?resourceVersion=0"
    eventually("the cache", lambda: is_served(cluster, cached), 600)


def is_served(cluster: Cluster, path: str) -> bool:
    try:
        return bool(cluster.kubectl("get", "--raw", path))
    except CommandFailed:
        return False


def main(folder: Path) -> None:
    network.set_up()
    make_keys(folder)
    serve_kubelets(folder)
    cluster, output = Cluster(CURRENT, folder, folder), folder / "out"
    access = f"--kubeconfig={cluster.kubeconfig}"
    # The limit shows that connections are bounded.
    audit = ["prlimit", "--nofile=512", CCMCTL, "audit", access, "--allow=ccm-placement"]
    with cluster.running():
        create_models(cluster)
        for name in ("kube-apiserver", "kube-controller-manager"):
            command = [name, "--cloud-provider=aws"]
            create_pod(cluster, name, {"name": name, "image": f"{name}:v{CURRENT}", "command": command})
        size = len(cluster.kubectl("get", "--raw", f"/api/v1/namespaces/kube-system/pods/{POD}"))

        grow(cluster, range(500))
        kubectl = measure(output, binary("kubectl"), access, "get", "nodes,pods,services,pv", "-A", "-o=json", runs=1)
        small = measure(output, *audit)
        print(f"500 Nodes, 15,000 pods of {size} bytes: kubectl {kubectl}; audit {small}")
        print(f"  {small.seconds / kubectl.seconds:.2f} of kubectl's time", flush=True)

        grow(cluster, range(500, 5000))
        large = measure(output, *audit)
        assert " 5000 " in output.read_text()
        print(f"5,000 Nodes, 150,000 pods: audit {large}, {large.seconds / small.seconds:.1f} times as long")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
