"""Starts a DaemonSet's pod as a kubelet would. It adds nothing: no kubeconfig, flag or variable of its own."""

import json
import re
import sys
from base64 import b64decode
from pathlib import Path
from tempfile import mkdtemp

from rig import images
from rig.cluster import Cluster, Object
from rig.process import Process

CONTAINER = Path(__file__).with_name("container.py")


def secret(cluster: Cluster, name: str) -> dict[str, str]:
    return {key: b64decode(value).decode() for key, value in cluster.get("secret", name)["data"].items()}


def environment(cluster: Cluster, container: Object, node: Object) -> dict[str, str]:
    host_ip = next(entry["address"] for entry in node["status"]["addresses"] if entry["type"] == "InternalIP")
    fields = {"spec.nodeName": node["metadata"]["name"], "status.hostIP": host_ip}

    def value(variable: Object) -> str:
        match variable.get("valueFrom"):
            case None:
                return str(variable["value"])
            case {"fieldRef": {"fieldPath": path}}:
                return str(fields[path])
            case {"secretKeyRef": {"name": name, "key": key}}:
                return secret(cluster, name)[key]
        raise NotImplementedError(variable)

    return {variable["name"]: value(variable) for variable in container.get("env", [])}


def fill(folder: Path, files: dict[str, str], mode: int = 0o644) -> Path:
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
        (folder / name).chmod(mode)
    return folder


def volume_source(cluster: Cluster, volume: Object, folder: Path) -> Path:
    match volume:
        case {"hostPath": {"path": str(path)}}:
            return (cluster.folder / "host" / path.lstrip("/")).resolve(strict=True)
        case {"secret": {"secretName": name, "items": items, "defaultMode": mode}}:
            data = secret(cluster, name)
            return fill(folder / volume["name"], {item["path"]: data[item["key"]] for item in items}, mode)
    raise NotImplementedError(volume)


def service_account(cluster: Cluster, name: str, folder: Path) -> Path:
    token = cluster.kubectl("create", "token", name).strip()
    return fill(folder, {"token": token, "ca.crt": (cluster.keys / "ca.crt").read_text(), "namespace": "kube-system"})


def start(cluster: Cluster, daemon_set: str, node: str) -> Process:
    pod = cluster.get("daemonset", daemon_set)["spec"]["template"]["spec"]
    [container] = pod["containers"]
    if not pod.get("hostNetwork"):
        raise NotImplementedError("there is no pod network")
    image = images.pull(container["image"])
    folder = Path(mkdtemp(prefix="pod-", dir=cluster.folder))
    volumes = {volume["name"]: volume_source(cluster, volume, folder) for volume in pod.get("volumes", [])}
    env = environment(cluster, container, cluster.get("node", node))
    command = container.get("command", image.entrypoint) + container.get("args", [])
    security = pod["securityContext"] | container.get("securityContext", {})
    account = service_account(cluster, pod["serviceAccountName"], folder / "account")
    spec = {
        "root": fill(folder / "root", {}),
        "mounts": {
            image.entrypoint[0]: image.binary,
            "/proc": "/proc",
            "/var/run/secrets/kubernetes.io/serviceaccount": account,
            **{mount["mountPath"]: volumes[mount["name"]] for mount in container.get("volumeMounts", [])},
        },
        "command": [re.sub(r"\$\((\w+)\)", lambda name: env.get(name[1], name[0]), word) for word in command],
        "env": env,
        "user": security.get("runAsUser", image.user),
        "read_only": security.get("readOnlyRootFilesystem", False),
        "drop_capabilities": "ALL" in security.get("capabilities", {}).get("drop", []),
    }
    (folder / "spec.json").write_text(json.dumps(spec, default=str))
    print(daemon_set, "runs as", *spec["command"])
    enter: list[str | Path] = ["/usr/bin/unshare", "--mount", sys.executable, "-I", CONTAINER, folder / "spec.json"]
    return Process(enter, cluster.folder / f"{daemon_set}.log")
