"""The audit against a real API server and etcd, beside kubectl."""

import ssl
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from rig import network
from rig.cluster import CURRENT, Cluster, binary, make_keys

from measure import CCMCTL, measure
from population import POD, PODS_A_NODE, create_models, create_pod, grow

PODS = {"kube-system": PODS_A_NODE}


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
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(keys / "apiserver.crt", keys / "apiserver.key")
    ThreadingHTTPServer.request_queue_size = 1024
    server = ThreadingHTTPServer(("0.0.0.0", 10250), Kubelet)
    server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    threading.Thread(target=server.serve_forever, daemon=True).start()


def main(folder: Path) -> None:
    network.set_up()
    make_keys(folder)
    serve_kubelets(folder)
    cluster, output = Cluster(CURRENT, folder, folder), folder / "out"
    access = f"--kubeconfig={cluster.kubeconfig}"
    # The limit shows that connections are bounded.
    audit = ["prlimit", "--nofile=512", CCMCTL, "audit", access, "--allow=ccm-placement"]
    with cluster.running():
        create_models(cluster, PODS)
        for name in ("kube-apiserver", "kube-controller-manager"):
            command = [name, "--cloud-provider=aws"]
            container = {"name": name, "image": f"{name}:v{CURRENT}", "command": command}
            create_pod(cluster, "kube-system", name, container)
        size = len(cluster.kubectl("get", "--raw", f"/api/v1/namespaces/kube-system/pods/{POD}"))

        grow(cluster, range(500), PODS)
        kubectl = measure(output, binary("kubectl"), access, "get", "nodes,pods,services,pv", "-A", "-o=json", runs=1)
        small = measure(output, *audit)
        print(f"500 Nodes, 15,000 pods of {size} bytes: kubectl {kubectl}; audit {small}")
        print(f"  {small.seconds / kubectl.seconds:.2f} of kubectl's time", flush=True)

        grow(cluster, range(500, 5000), PODS)
        large = measure(output, *audit)
        assert " 5000 " in output.read_text()
        print(f"5,000 Nodes, 150,000 pods: audit {large}, {large.seconds / small.seconds:.1f} times as long")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
