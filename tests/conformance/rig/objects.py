"""Nodes, control-plane pods and Services: making them, and reading what a CCM did to them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rig.cluster import Cluster, Object
from rig.network import HOSTS

TAINT = {"key": "node.cloudprovider.kubernetes.io/uninitialized", "value": "true", "effect": "NoSchedule"}
ROLE = "node-role.kubernetes.io/"


@dataclass
class Identity:
    """All of a Node that a cloud provider writes. An address is `TYPE=VALUE`."""

    provider_id: str = ""
    addresses: list[str] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # A CCM leaves the order alone when the addresses are the same.
        self.addresses = sorted(self.addresses)


def without_provider(name: str) -> Identity:
    """As a kubelet with no provider registers its Node."""
    return Identity(addresses=[f"InternalIP={HOSTS[name]}", f"Hostname={name}"])


def beta_labels(instance_type: str = "", region: str = "", zone: str = "") -> dict[str, str]:
    labels = {
        "beta.kubernetes.io/instance-type": instance_type,
        "failure-domain.beta.kubernetes.io/region": region,
        "failure-domain.beta.kubernetes.io/zone": zone,
    }
    return {key: value for key, value in labels.items() if value}


def cloud_labels(instance_type: str = "", region: str = "", zone: str = "") -> dict[str, str]:
    labels = {
        "node.kubernetes.io/instance-type": instance_type,
        "topology.kubernetes.io/region": region,
        "topology.kubernetes.io/zone": zone,
    }
    return {key: value for key, value in labels.items() if value} | beta_labels(instance_type, region, zone)


def add_node(
    cluster: Cluster,
    name: str,
    identity: Identity,
    *,
    control_plane: bool = False,
    tainted: bool = False,
    ready: bool = True,
    system_uuid: str = "",
) -> None:
    role = ROLE + ("master" if cluster.minor == "1.17" else "control-plane")
    addresses = [dict(zip(("type", "address"), entry.split("="), strict=True)) for entry in identity.addresses]
    version = f"v{cluster.version}"
    node = {
        "metadata": {"name": name, "labels": identity.labels | ({role: ""} if control_plane else {})},
        "spec": {"providerID": identity.provider_id, "taints": [TAINT] if tainted else []},
        "status": {
            "addresses": addresses,
            "conditions": [{"type": "Ready", "status": "True" if ready else "Unknown"}],
            "nodeInfo": {"kubeletVersion": version, "kubeProxyVersion": version, "systemUUID": system_uuid},
        },
    }
    cluster.create({"apiVersion": "v1", "kind": "Node", **node})


def internal_ip(node: Object) -> str:
    return next(str(entry["address"]) for entry in node["status"]["addresses"] if entry["type"] == "InternalIP")


def is_tainted(cluster: Cluster, node: str) -> bool:
    return any(taint["key"] == TAINT["key"] for taint in cluster.get("node", node)["spec"].get("taints", []))


def identity(cluster: Cluster, name: str) -> Identity:
    node = cluster.get("node", name)
    return Identity(
        node["spec"].get("providerID", ""),
        [f"{entry['type']}={entry['address']}" for entry in node["status"].get("addresses", [])],
        {key: value for key, value in node["metadata"].get("labels", {}).items() if not key.startswith(ROLE)},
    )


def running(container: Object) -> Object:
    """The status of a pod whose one container is ready."""
    status = {"name": container["name"], "image": container["image"], "imageID": "", "restartCount": 0}
    status |= {"ready": True, "state": {"running": {}}}
    return {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}], "containerStatuses": [status]}


def add_mirror_pod(
    cluster: Cluster, component: str, node: str, args: list[str], env: Mapping[str, str], folder: str = ""
) -> Object:
    """Returns the manifest that it mirrors. The host's `folder` is mounted, and may be written."""
    name = f"{component}-{node}"
    container: Object = {
        "name": component,
        "image": f"registry.k8s.io/{component}:v{cluster.version}",
        "command": [component, *args],
        "env": [{"name": key, "value": value} for key, value in env.items()],
    }
    metadata = {"name": component, "labels": {"component": component, "tier": "control-plane"}}
    spec = {"hostNetwork": True, "containers": [container]}
    if folder:
        container["volumeMounts"] = [{"name": "folder", "mountPath": folder}]
        spec["volumes"] = [{"name": "folder", "hostPath": {"path": folder}}]
    manifest = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
    annotations = {"kubernetes.io/config.mirror": "0", "kubernetes.io/config.source": "file"}
    cluster.create(
        manifest
        | {"metadata": metadata | {"name": name, "annotations": annotations}, "spec": spec | {"nodeName": node}}
    )
    cluster.patch("pod", name, status=running(container) | {"hostIP": internal_ip(cluster.get("node", node))})
    return manifest


def add_service(cluster: Cluster, name: str, annotations: Mapping[str, str] | None = None, **spec: object) -> Object:
    spec = {"type": "LoadBalancer", "ports": [{"port": 80}], **spec}
    metadata = {"name": name, "annotations": annotations}
    return cluster.create({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})


def address_of(cluster: Cluster, service: str) -> str | None:
    ingress = cluster.get("service", service)["status"]["loadBalancer"].get("ingress", [{}])[0]
    address: str | None = ingress.get("ip") or ingress.get("hostname")
    return address


def events(cluster: Cluster, service: str, reason: str) -> list[str]:
    found = cluster.get("events", f"--field-selector=involvedObject.name={service},reason={reason}")
    return [event["message"] for event in found["items"]]
