"""Starts a DaemonSet's pod as a kubelet would, from its spec and its image alone."""

import re
from base64 import b64decode
from pathlib import Path
from tempfile import mkdtemp

from rig import images
from rig.cluster import Cluster, Object
from rig.container import Spec
from rig.objects import internal_ip, running
from rig.process import Process


def secret(cluster: Cluster, name: str) -> dict[str, str]:
    return {key: b64decode(value).decode() for key, value in cluster.get("secret", name)["data"].items()}


def environment(cluster: Cluster, container: Object, node: Object) -> dict[str, str]:
    fields = {"spec.nodeName": node["metadata"]["name"], "status.hostIP": internal_ip(node)}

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


def pod_of(cluster: Cluster, daemon_set: str) -> Object:
    pod: Object = cluster.get("daemonset", daemon_set)["spec"]["template"]["spec"]
    return pod


def start(cluster: Cluster, daemon_set: str, node: str) -> Process:
    pod = pod_of(cluster, daemon_set)
    [container] = pod["containers"]
    if not pod.get("hostNetwork"):
        raise NotImplementedError("there is no pod network")
    image = images.IMAGES[container["image"]]
    folder = Path(mkdtemp(prefix="pod-", dir=cluster.folder))
    volumes = {volume["name"]: volume_source(cluster, volume, folder) for volume in pod.get("volumes", [])}
    env = image.env | environment(cluster, container, cluster.get("node", node))
    missing = [name for name in image.needs if name not in env]
    assert not missing, "without these it would not be pointed at the stand-in"
    command = container.get("command", image.entrypoint) + container.get("args", [])
    security = pod["securityContext"] | container.get("securityContext", {})
    account = service_account(cluster, pod["serviceAccountName"], folder / "account")
    mounts = {
        image.entrypoint[0]: image.binary,
        "/proc": Path("/proc"),
        "/var/run/secrets/kubernetes.io/serviceaccount": account,
        **{mount["mountPath"]: volumes[mount["name"]] for mount in container.get("volumeMounts", [])},
    }
    spec = Spec(
        root=str(fill(folder / "root", {})),
        hostname=node,
        mounts={target: str(source) for target, source in mounts.items()},
        command=[re.sub(r"\$\((\w+)\)", lambda name: env.get(name[1], name[0]), word) for word in command],
        env=env,
        user=security.get("runAsUser", image.user),
        groups=[
            group for group in [security.get("fsGroup"), *security.get("supplementalGroups", [])] if group is not None
        ],
        read_only=security.get("readOnlyRootFilesystem", False),
        drop_capabilities="ALL" in security.get("capabilities", {}).get("drop", []),
    )
    print(daemon_set, "runs as", *spec.command)
    return Process(spec.save(folder / "spec.json"), cluster.folder / f"{daemon_set}.log")


def report_running(cluster: Cluster, pod: Object) -> None:
    """Does the scheduler's and the kubelet's paperwork for a pod that the DaemonSet controller has made."""
    name = pod["metadata"]["name"]
    affinity = pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    [node] = affinity["nodeSelectorTerms"][0]["matchFields"][0]["values"]
    cluster.create({"apiVersion": "v1", "kind": "Binding", "metadata": {"name": name}, "target": {"name": node}})
    cluster.patch("pod", name, status=running(pod["spec"]["containers"][0]))
