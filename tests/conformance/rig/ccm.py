"""From an in-tree cluster to a running CCM, by way of `ccmctl generate manifests`."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from rig import kubelet
from rig.cluster import CURRENT, Cluster, Object, is_healthy
from rig.objects import Identity, add_mirror_pod, address_of, events, identity, internal_ip, is_tainted
from rig.process import Process, run

CCMCTL = os.environ["CCMCTL"]
CONFIG = "/etc/kubernetes/cloud.conf"


def command_line(cluster: Cluster, *args: str) -> list[str]:
    return [CCMCTL, *args, f"--kubeconfig={cluster.kubeconfig}", f"--state-dir={cluster.folder}/state"]


def ccmctl(cluster: Cluster, *args: str, status: int = 0) -> str:
    return run(*command_line(cluster, *args), status=status)


class InTree:
    """A control plane on an in-tree provider, as ccmctl finds it."""

    def __init__(
        self, cluster: Cluster, provider: str, node: str, env: Mapping[str, str] | None = None, *flags: str
    ) -> None:
        self.cluster, self.provider, self.node, self.env = cluster, provider, node, env or {}
        self.ccm = f"{provider}-cloud-controller-manager"
        self.config = cluster.write(f"host{CONFIG}", "")
        # A CCM inherits the period, so tests of dead Nodes are quick.
        self.flags = [f"--cloud-provider={provider}", "--cluster-name=shop", "--node-monitor-period=1s", *flags]
        self.options: list[str] = []
        self.manifests: dict[str, list[Object]] = {}
        self.add_static_pods(node)

    def kubelet_flags(self) -> list[str]:
        return [f"--cloud-provider={self.provider}"]

    def manager_flags(self) -> list[str]:
        return [*self.flags, f"--cloud-config={CONFIG}"]

    def add_static_pods(self, node: str) -> None:
        server = [f"--advertise-address={internal_ip(self.cluster.get('node', node))}", "--secure-port=6443"]
        server += ["--kubelet-preferred-address-types=InternalIP", *self.cluster.admission_flags]
        self.manifests[node] = [
            add_mirror_pod(self.cluster, "kube-apiserver", node, server, {}),
            add_mirror_pod(self.cluster, "kube-controller-manager", node, self.manager_flags(), self.env),
        ]

    def make_balancers(self, *services: str) -> dict[str, str]:
        """Has the real in-tree provider make them, and returns their addresses."""
        args = [*self.flags, f"--cloud-config={self.config}", "--controllers=service", "--leader-elect=false"]
        with self.cluster.controller_manager(self.node, *args, env=self.env, version=CURRENT) as manager:
            addresses = {service: ensured(self.cluster, manager, service) for service in services}
        self.cluster.kubectl("delete", "events", "--all")  # Any that come now are the CCM's.
        return addresses

    def apply_manifests(self, *options: str) -> None:
        stage = () if any(option.startswith("--stage") for option in options) else ("--stage=finish",)
        config = [f"--cloud-config={self.config}"] if self.config.read_text() else []
        manifests = ccmctl(self.cluster, "generate", "manifests", *config, *self.options, *stage, *options)
        self.cluster.kubectl("apply", "--validate=strict", "-f-", stdin=manifests)

    def start_ccm(self, *options: str) -> Process:
        self.apply_manifests(*options)
        return kubelet.start(self.cluster, self.ccm, self.node)

    @contextmanager
    def conforming_ccm(self, *options: str, excused: tuple[str, ...] = ()) -> Iterator[Process]:
        """A CCM that takes its lock, passes its probe, is never refused, and is still running at the end."""
        with self.start_ccm(*options) as ccm:
            lock = ccm.until("its lock", lambda: self.cluster.find("lease", "cloud-controller-manager"))
            assert lock["spec"]["holderIdentity"].startswith(f"{self.node}_")
            [container] = kubelet.pod_of(self.cluster, self.ccm)["containers"]
            probe = "{scheme}://{host}:{port}{path}".format_map(container["livenessProbe"]["httpGet"])
            ccm.until("its liveness probe", lambda: is_healthy(probe))
            yield ccm
            ccm.until("a renewal of its lock", lambda: ("update", "leases", True) in self.cluster.requests())
            assert_untroubled(self.cluster, ccm, *excused)


class External(InTree):
    """A control plane of a release that has lost the in-tree provider. The old config is still at hand."""

    def __init__(self, cluster: Cluster, provider: str, node: str, env: Mapping[str, str], *flags: str) -> None:
        super().__init__(cluster, provider, node, env, *flags)
        self.options = [f"--provider={provider}"]

    def kubelet_flags(self) -> list[str]:
        return ["--cloud-provider=external"]

    def manager_flags(self) -> list[str]:
        return ["--cloud-provider=external", *self.flags[1:]]


class Adoption(InTree):
    """A control plane that has never had a provider. The credentials come from ccmctl's own environment."""

    def __init__(self, cluster: Cluster, provider: str, node: str, *options: str) -> None:
        super().__init__(cluster, provider, node)
        self.options = [f"--provider={provider}", "--from-env", *options]

    def kubelet_flags(self) -> list[str]:
        return []

    def manager_flags(self) -> list[str]:
        return self.flags[1:]


def assert_untroubled(cluster: Cluster, process: Process, *excused: str) -> None:
    """`excused` are resources that it asks for and does without."""
    requests = sorted(cluster.requests())
    print("RBAC in use:", ", ".join(f"{verb} {resource}" for verb, resource, _ in requests if resource[0] != "/"))
    # The audit log also has the refusals that a client keeps quiet about.
    assert [(verb, resource) for verb, resource, allowed in requests if not allowed and resource not in excused] == []
    refusals = [line for line in process.log().splitlines() if "forbidden" in line.lower()]
    assert [line for line in refusals if not any(f'resource "{name}"' in line for name in excused)] == []
    assert process.is_running()


def initialised(cluster: Cluster, process: Process, node: str, expected: Identity) -> None:
    """Addresses are written apart from the rest, and may come after the taint has gone."""
    process.until(f"the taint to leave {node}", lambda: not is_tainted(cluster, node))
    try:
        process.until(f"{node} to be as expected", lambda: identity(cluster, node) == expected)
    except TimeoutError:
        assert identity(cluster, node) == expected
    print(node, "is now", expected)


def ensured(cluster: Cluster, process: Process, service: str) -> str:
    """Waits until the Service has been synced, and returns its address."""
    process.until(f"a sync of {service}", lambda: events(cluster, service, "EnsuredLoadBalancer"))
    return process.until(f"an address for {service}", lambda: address_of(cluster, service))


def delete_service(cluster: Cluster, process: Process, service: str) -> None:
    """Its finalizer holds it until the balancer is gone."""
    cluster.kubectl("delete", "service", service, "--wait=false")
    process.until(f"{service} to go", lambda: not cluster.find("service", service))
