"""A real etcd and kube-apiserver, with RBAC and an audit log. Nothing else of Kubernetes runs unless a test asks."""

import json
import os
import ssl
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from urllib.request import urlopen

from rig.network import SERVER
from rig.process import Process, run

CACHE = Path(os.environ["LAB_CACHE"])
CURRENT, OLD = "1.25.3", "1.17.5"
Object = dict[str, Any]

AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}],
}


def binary(name: str, version: str = CURRENT) -> Path:
    return CACHE / f"k8s-{version}/bin" / name


def make_keys(folder: Path) -> None:
    phase: list[str | Path] = [binary("kubeadm"), "init", "phase"]
    options = [f"--cert-dir={folder}", f"--apiserver-advertise-address={SERVER}", f"--kubernetes-version={CURRENT}"]
    run(*phase, "certs", "all", *options)
    run(*phase, "kubeconfig", "admin", f"--kubeconfig-dir={folder}", *options)


def is_healthy(url: str) -> bool:
    """Asks as a kubelet's probe does: with no credentials, and trusting any certificate."""
    try:
        with urlopen(url, timeout=5, context=ssl._create_unverified_context()):
            return True
    except OSError:
        return False


class Cluster:
    def __init__(self, version: str, keys: Path, folder: Path, admission_plugins: Sequence[str] = ()) -> None:
        self.version, self.keys, self.folder = version, keys, folder
        self.admission_flags = [f"--enable-admission-plugins={name}" for name in admission_plugins]
        self.minor = version.rpartition(".")[0]
        self.kubeconfig = keys / "admin.conf"
        self.api_server = ExitStack()

    @contextmanager
    def running(self) -> Iterator[None]:
        etcd: list[str | Path] = [CACHE / "etcd/bin/etcd", f"--data-dir={self.folder}/etcd"]
        self.write("audit.json", json.dumps(AUDIT_POLICY))
        with Process(etcd, self.folder / "etcd.log"), self.api_server:
            self.start_api_server()
            yield

    def start_api_server(self) -> None:
        server = self.api_server.enter_context(Process(self.api_server_command(), self.folder / "kube-apiserver.log"))
        server.until("the API server", lambda: is_healthy(f"https://{SERVER}:6443/readyz"))
        server.until("its client CA", lambda: self.find("configmap", "extension-apiserver-authentication"))

    def upgrade(self, version: str) -> None:
        self.api_server.close()
        self.version, self.minor = version, version.rpartition(".")[0]
        self.start_api_server()

    def api_server_command(self) -> list[str | Path]:
        flags = {
            "advertise-address": SERVER,
            "etcd-servers": "http://127.0.0.1:2379",
            "authorization-mode": "RBAC",
            "allow-privileged": "true",
            "audit-policy-file": self.folder / "audit.json",
            "audit-log-path": self.folder / "audit.jsonl",
            "client-ca-file": self.keys / "ca.crt",
            "requestheader-client-ca-file": self.keys / "front-proxy-ca.crt",
            "tls-cert-file": self.keys / "apiserver.crt",
            "tls-private-key-file": self.keys / "apiserver.key",
            "service-account-issuer": "https://kubernetes.default.svc",
            "service-account-key-file": self.keys / "sa.pub",
            "service-account-signing-key-file": self.keys / "sa.key",
            "service-cluster-ip-range": "198.19.128.0/24",
            # No controller runs that would take the not-ready taint off again.
            "disable-admission-plugins": "TaintNodesByCondition",
            "kubelet-preferred-address-types": "InternalIP",
        }
        if self.version == OLD:
            # As on 1.15, the last release with CloudStack in it.
            flags["feature-gates"] = "ServerSideApply=false"
        args = [f"--{name}={value}" for name, value in flags.items()]
        return [binary("kube-apiserver", self.version), *args, *self.admission_flags]

    def controller_manager(
        self, hostname: str, *args: str, env: Mapping[str, str] | None = None, version: str = ""
    ) -> Process:
        program = binary("kube-controller-manager", version or self.version)
        named = ["unshare", "--uts", "sh", "-c", 'hostname "$0" && exec "$@"', hostname]
        command = [*named, str(program), f"--kubeconfig={self.kubeconfig}", *args]
        return Process(command, self.folder / f"{program.name}.log", env)

    def write(self, name: str, text: str) -> Path:
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def kubectl(self, *args: str, stdin: str = "") -> str:
        options = [f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.folder}/cache", "--namespace=kube-system"]
        return run(binary("kubectl"), *options, *args, stdin=stdin)

    def find(self, *what: str) -> Object | None:
        found: Object | None = json.loads(self.kubectl("get", *what, "--ignore-not-found", "-o=json") or "null")
        return found

    def get(self, *what: str) -> Object:
        found: Object = json.loads(self.kubectl("get", *what, "-o=json"))
        return found

    def create(self, content: Object) -> Object:
        created: Object = json.loads(
            self.kubectl("create", "-f-", "-o=json", "--validate=false", stdin=json.dumps(content))
        )
        return created

    def patch(self, kind: str, name: str, **fields: Any) -> None:
        subresource = ["--subresource=status"] if "status" in fields else []
        self.kubectl("patch", kind, name, "--type=merge", f"--patch={json.dumps(fields)}", *subresource)

    def requests(self) -> set[tuple[str, str, bool]]:
        """What ServiceAccounts have asked for: verb, resource, and whether it was allowed."""
        # The last line may be half written.
        events = map(json.loads, (self.folder / "audit.jsonl").read_text().split("\n")[:-1])

        def resource(event: Object) -> str:
            parts = (event.get("objectRef", {}).get(key) for key in ("resource", "subresource"))
            return "/".join(filter(None, parts)) or event["requestURI"]

        def is_allowed(event: Object) -> bool:
            return bool(event["annotations"]["authorization.k8s.io/decision"] == "allow")

        return {(event["verb"], resource(event), is_allowed(event)) for event in events}
