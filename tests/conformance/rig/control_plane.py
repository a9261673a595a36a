"""The kubelet of a control-plane host, so that `ccmctl migrate` and `rollback` can go through the handover."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from secrets import token_hex
from typing import Self

import yaml

from rig import kubelet
from rig.ccm import CONFIG, InTree, command_line
from rig.hosts import STATIC_PODS
from rig.objects import add_mirror_pod, running
from rig.process import Process, eventually

KCM, CCM = "kube-controller-manager", "cloud-controller-manager"


class ControlPlane(ExitStack):
    """Runs the real kube-controller-manager from its manifest on the host, and the CCM for its DaemonSet's pod."""

    def __init__(self, in_tree: InTree, root: Path) -> None:
        super().__init__()
        self.in_tree, self.cluster, self.root = in_tree, in_tree.cluster, root
        self.processes: dict[str, Process] = {}
        self.command: list[str] = []
        # Called often, and before any process is stopped, so it misses no overlap.
        self.watch: Callable[[], object] = lambda: None

    def __enter__(self) -> Self:
        self.sync()
        return self

    def ccmctl(self, *args: str, status: int = 0) -> None:
        with Process(
            command_line(self.cluster, *args, "--yes", "--verbose"), self.cluster.folder / "ccmctl.log"
        ) as run:
            self.until(f"the end of {args[0]}", lambda: not run.is_running(), seconds=300)
            assert run.child.returncode == status

    def upgrade(self, version: str) -> None:
        """The CCM is stopped meanwhile, as it would lose its Lease and be started again."""
        cluster, node = self.cluster, self.in_tree.node
        self.stop(KCM)
        self.stop(CCM)
        cluster.upgrade(version)
        cluster.kubectl("delete", "pods", f"kube-apiserver-{node}", f"{KCM}-{node}", "--force")
        self.in_tree.add_static_pods(node)
        for found in cluster.get("nodes")["items"]:
            cluster.patch("node", found["metadata"]["name"], status={"nodeInfo": {"kubeletVersion": f"v{version}"}})
        self.processes[CCM] = self.enter_context(kubelet.start(cluster, self.in_tree.ccm, node))
        self.command = []
        self.sync()

    def until(self, what: str, condition: Callable[[], object], seconds: float = 60) -> None:
        def look() -> object:
            self.sync()
            return condition()

        eventually(what, look, seconds)

    def running(self, logged: str) -> set[str]:
        """The programs whose present process has logged this."""
        return {name for name, process in self.processes.items() if logged in process.log()}

    def sync(self) -> None:
        assert [name for name, process in self.processes.items() if not process.is_running()] == []
        self.watch()
        self.sync_manager()
        self.sync_ccm()

    def stop(self, name: str) -> None:
        self.watch()
        if process := self.processes.pop(name, None):
            process.__exit__()

    def sync_manager(self) -> None:
        [container] = yaml.safe_load((self.root / STATIC_PODS / f"{KCM}.yaml").read_text())["spec"]["containers"]
        if container["command"] == self.command:
            return
        self.stop(KCM)
        self.command = container["command"]
        node, env, args = self.in_tree.node, self.in_tree.env, self.command[1:]
        print(KCM, "runs as", *self.command)
        on_this_machine = [arg.replace(CONFIG, str(self.in_tree.config)) for arg in args]
        self.processes[KCM] = self.enter_context(self.cluster.controller_manager(node, *on_this_machine, env=env))

        container_id = token_hex(32)
        (self.root / "proc/2").mkdir(exist_ok=True)
        (self.root / "proc/2/cgroup").write_text(f"0::/kubepods/{container_id}\n")
        (self.root / "proc/2/cmdline").write_text("\0".join([*self.command, ""]))
        self.cluster.kubectl("delete", "pod", f"{KCM}-{node}", "--force")
        add_mirror_pod(self.cluster, KCM, node, args, env)
        status = running(container)
        status["containerStatuses"][0]["containerID"] = f"containerd://{container_id}"
        self.cluster.patch("pod", f"{KCM}-{node}", status=status)

    def sync_ccm(self) -> None:
        for pod in self.cluster.get("pods", f"--selector=app.kubernetes.io/name={self.in_tree.ccm}")["items"]:
            if "deletionTimestamp" in pod["metadata"]:
                self.stop(CCM)
                self.cluster.kubectl("delete", "pod", pod["metadata"]["name"], "--force", "--ignore-not-found")
            elif "nodeName" not in pod["spec"]:
                self.stop(CCM)
                self.processes[CCM] = self.enter_context(
                    kubelet.start(self.cluster, self.in_tree.ccm, self.in_tree.node)
                )
                kubelet.report_running(self.cluster, pod)
