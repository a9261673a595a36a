"""`ccmctl migrate` itself, with the rig as the scheduler and the kubelets."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from rig import kubelet
from rig.ccm import InTree, assert_untroubled, command_line
from rig.cluster import Cluster, Object
from rig.process import Process


def own_objects(cluster: Cluster) -> list[str]:
    kinds = "serviceaccounts,secrets,configmaps,daemonsets,roles,rolebindings,clusterroles,clusterrolebindings"
    return cluster.kubectl("get", kinds, "--selector=app.kubernetes.io/managed-by=ccmctl", "-o=name").split()


@contextmanager
def migration(in_tree: InTree, step: str, *options: str) -> Iterator[Process]:
    """Runs one process of the CCM that it creates. A DaemonSet controller must be running."""
    cluster = in_tree.cluster

    def pods() -> list[Object]:
        found = cluster.get("pods", f"--selector=app.kubernetes.io/name={in_tree.ccm}")["items"]
        return found if len(found) == len(in_tree.manifests) else []

    command = command_line(cluster, "migrate", f"--until={step}", "--yes", "--verbose", *in_tree.options, *options)
    with Process(command, cluster.folder / "ccmctl.log", os.environ) as migrate:
        created = migrate.until("the CCM's pods", pods)
        with kubelet.start(cluster, in_tree.ccm, in_tree.node) as ccm:
            for pod in created:
                kubelet.report_running(cluster, pod)
            yield migrate
            assert_untroubled(cluster, ccm)


def roll_back(in_tree: InTree) -> None:
    """A rollback waits for the CCM's pods to go, and here no garbage collector or kubelet would remove them."""
    cluster = in_tree.cluster
    with Process(command_line(cluster, "rollback", "--yes"), cluster.folder / "rollback.log") as rollback:
        rollback.until("its wait for the pods", lambda: "an old pod is still there" in rollback.log())
        assert not cluster.find("daemonset", in_tree.ccm)
        cluster.kubectl("delete", "pods", f"--selector=app.kubernetes.io/name={in_tree.ccm}", "--force")
        assert rollback.child.wait(120) == 0, rollback.log()
