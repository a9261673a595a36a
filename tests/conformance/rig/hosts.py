"""Hosts for ccmctl to log in to. Each is a folder that looks like a kubeadm node, down to a /proc of plain files."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import yaml

from rig.ccm import CONFIG, InTree
from rig.container import Spec
from rig.objects import internal_ip

STATIC_PODS = "etc/kubernetes/manifests"
UNIT = "etc/systemd/system/kubelet.service"
KUBELET_CONFIG = "var/lib/kubelet/config.yaml"
SYSTEMCTL = f"""#!/bin/sh
case $* in
  *MainPID) echo MainPID=1 ;;
  "show kubelet.service"*) printf 'FragmentPath=/{UNIT}\\nDropInPaths=\\nNeedDaemonReload=no\\n' ;;
  show*) echo LoadState=not-found ;;
esac
"""


def lay_out(in_tree: InTree, node: str) -> Path:
    kubelet = ["/usr/bin/kubelet", *in_tree.kubelet_flags(), f"--pod-manifest-path=/{STATIC_PODS}"]
    kubelet.append(f"--config=/{KUBELET_CONFIG}")
    files = {
        CONFIG.lstrip("/"): in_tree.config.read_text(),
        UNIT: f"[Service]\nExecStart={shlex.join(kubelet)}\n",
        "etc/machine-id": node,
        "proc/sys/kernel/random/boot_id": node,
        "proc/1/cmdline": "\0".join([*kubelet, ""]),
        "run/systemd/system/.keep": "",
        KUBELET_CONFIG: "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n",
        "stubs/systemctl": SYSTEMCTL,
        "stubs/systemd-run": "#!/bin/sh\n",
        **{f"{STATIC_PODS}/{pod['metadata']['name']}.yaml": yaml.dump(pod) for pod in in_tree.manifests.get(node, [])},
    }
    for name, text in files.items():
        in_tree.cluster.write(f"hosts/{node}/{name}", text).chmod(0o755 if name.startswith("stubs/") else 0o644)
    root = in_tree.cluster.folder / "hosts" / node
    (root / "proc/1/exe").symlink_to(kubelet[0])
    for name in ("bin", "lib", "lib64"):
        (root / name).symlink_to(f"usr/{name}")
    return root


@contextmanager
def logins(in_tree: InTree, *workers: str) -> Iterator[dict[str, Path]]:
    """Puts an `ssh` on the PATH that starts a shell in the host's folder. Returns those folders, by Node."""
    cluster = in_tree.cluster
    config = {"ClusterConfiguration": "apiVersion: kubeadm.k8s.io/v1beta2\nkind: ClusterConfiguration\n"}
    cluster.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "kubeadm-config"}, "data": config})
    roots = {node: lay_out(in_tree, node) for node in [*in_tree.manifests, *workers]}
    branches = ""
    for node, root in roots.items():
        mounts = {"/usr": "/usr", "/dev/null": "/dev/null"}
        shell = Spec(str(root), node, mounts, ["sh", "-s"], {"PATH": "/stubs:/usr/bin"})
        address = internal_ip(cluster.get("node", node))
        branches += f"  *' -- {address} '*) exec {shlex.join(shell.save(root.with_suffix('.json')))} ;;\n"
    ssh = cluster.write("hosts/ssh", f"#!/bin/sh\ncase $* in\n{branches}esac\nexit 255\n")
    ssh.chmod(0o755)
    with patch.dict(os.environ, PATH=f"{ssh.parent}:{os.environ['PATH']}"):
        yield roots
