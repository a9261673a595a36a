"""What one real program of one release accepts. No run gets as far as starting a provider or a controller."""

import json
import re
import subprocess
import tempfile
import threading
from functools import cache, cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SCRATCH = Path(tempfile.mkdtemp(dir="/run"))
REFUSED_GATE = re.compile(r"unrecognized feature gate: (\w+)|cannot set feature gate (\w+) to")


class Discovery(BaseHTTPRequestHandler):
    """All that kube-controller-manager asks of an API server before it looks for its provider."""

    def do_GET(self) -> None:
        resources = [{"name": "nodes", "kind": "Node", "verbs": ["list"]}]
        answers = {
            "/api": {"kind": "APIVersions", "versions": ["v1"]},
            "/api/v1": {"kind": "APIResourceList", "groupVersion": "v1", "resources": resources},
        }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answers.get(self.path.partition("?")[0], {})).encode())

    def log_message(self, *_: object) -> None:
        pass


@cache
def kubeconfig() -> Path:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Discovery)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    config = {
        "clusters": [{"name": "a", "cluster": {"server": f"http://127.0.0.1:{server.server_port}"}}],
        "contexts": [{"name": "a", "context": {"cluster": "a"}}],
        "current-context": "a",
    }
    (SCRATCH / "kubeconfig").write_text(json.dumps(config))
    (SCRATCH / "broken.conf").write_text("[[[")
    return SCRATCH / "kubeconfig"


class Binary:
    def __init__(self, folder: str, program: str) -> None:
        self.path, self.program = Path(folder, program), program
        self.minor = int(re.findall(r"Kubernetes v1\.(\d+)", self.run("--version"))[0])

    def run(self, *arguments: str) -> str:
        command = ["timeout", "60", str(self.path), *arguments]
        return subprocess.run(command, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout

    @cached_property
    def help(self) -> str:
        return self.run("--help")

    @cached_property
    def listed_flags(self) -> set[str]:
        return {name.replace("_", "-") for name in re.findall(r"^ +(?:-\w, )?--([\w-]+)", self.help, re.MULTILINE)}

    def listed_gates(self) -> set[str]:
        return set(re.findall(r"(\w+)=true\|false", self.help)) - {"AllAlpha", "AllBeta"}

    def listed_plugins(self) -> set[str]:
        lists = re.findall(r"list of admission plugins: (.*?)\. ", self.help)
        return {name for names in lists for name in names.split(", ")}

    def has_flag(self, name: str) -> bool:
        """A deprecated flag is hidden from the help. Parsing ends at the flag that follows, whatever the value."""
        return name in self.listed_flags or f"unknown flag: --{name}\n" not in self.run(
            f"--{name}=0", "--no-such"
        ).replace('"', "\n")

    def refused_gates(self, gates: dict[str, bool]) -> dict[str, str]:
        """Each is "unknown" or "locked". The kubelet checks gates after --version, and before its config file."""
        refused: dict[str, str] = {}
        while rest := [f"{name}={str(value).lower()}" for name, value in gates.items() if name not in refused]:
            stop = "--config=/none" if self.program == "kubelet" else "--version"
            said = self.run(f"--feature-gates={','.join(rest)}", stop)
            found = {
                unknown or locked: "unknown" if unknown else "locked" for unknown, locked in REFUSED_GATE.findall(said)
            }
            if not found.keys() - refused.keys():
                assert re.search("Kubernetes v|/none|depends on features", said), said
                break
            refused |= found
        return refused

    def validates(self, *flags: str) -> str:
        """The API server's objections. It has some of its own, so it goes no further."""
        said = self.run("--advertise-address=192.0.2.1", f"--cert-dir={SCRATCH}/{self.minor}", *flags)
        assert "--etcd-servers must be specified" in said, said
        return said

    def has_plugin(self, name: str) -> bool:
        return f'plugin "{name}" is unknown' not in self.validates(f"--enable-admission-plugins={name}").replace(
            "\\", ""
        )

    def starts_provider(self, name: str, gates: str) -> bool:
        """Its config is broken, so a provider that exists fails to parse that, and never builds a client."""
        flags = [f"--cloud-provider={name}", f"--feature-gates={gates}"]
        if self.program == "kube-apiserver":
            objections = self.validates(*flags) if self.has_flag("cloud-provider") else "unknown --cloud-provider"
            return not re.search("unknown --cloud-provider|when using .*--cloud-provider", objections)
        kubeconfig()
        flags += [f"--cloud-config={SCRATCH}/broken.conf"] * self.has_flag("cloud-config")
        if self.program == "kubelet":
            flags += ["--kubeconfig=/none", "--container-runtime-endpoint=unix:///none"]
        else:
            flags += [f"--kubeconfig={kubeconfig()}", "--leader-elect=false", "--secure-port=0"]
            flags += ["--port=0"] * self.has_flag("port")
        said = self.run(*flags)
        is_known = "could not init cloud provider" in said
        assert is_known or re.search("unknown cloud provider|built-in cloud providers are disabled", said), said[-2000:]
        return is_known
