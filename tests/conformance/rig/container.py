"""Becomes a container's process, in the mount and UTS namespaces that it is started in.

container.py SPEC_FILE
"""

import ctypes
import json
import os
import shutil
import socket
import subprocess
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path

PR_CAPBSET_DROP = 24


@dataclass
class Spec:
    root: str
    hostname: str
    mounts: dict[str, str]  # Sources by target. All are read-only.
    command: list[str]
    env: dict[str, str]
    user: int = 0
    groups: list[int] = field(default_factory=list)
    read_only: bool = False
    drop_capabilities: bool = False

    def save(self, file: Path) -> list[str]:
        """Returns the command that starts it."""
        file.write_text(json.dumps(asdict(self)))
        return ["unshare", "--mount", "--uts", sys.executable, "-IS", __file__, str(file)]


def bind(source: Path, target: Path, mode: str) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        target.mkdir(exist_ok=True)
    else:
        target.touch()
    subprocess.run(["/bin/mount", "--bind", "-o", mode, source, target], check=True)


def drop_capabilities() -> None:
    for capability in range(int(Path("/proc/sys/kernel/cap_last_cap").read_text()) + 1):
        if ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) != 0:
            raise OSError(f"cannot drop capability {capability}")


def main(spec_file: str) -> None:
    spec = Spec(**json.loads(Path(spec_file).read_text()))
    root = Path(spec.root)
    socket.sethostname(spec.hostname)
    bind(root, root, "rw")
    for target, source in sorted(spec.mounts.items()):
        bind(Path(source), root / target.lstrip("/"), "ro")
    if spec.read_only:
        subprocess.run(["/bin/mount", "-o", "remount,bind,ro", root], check=True)
    if spec.drop_capabilities:
        drop_capabilities()
    os.chroot(root)
    os.chdir("/")
    os.setgroups(spec.groups)
    os.setgid(spec.user)
    os.setuid(spec.user)
    command = spec.command
    os.execve(shutil.which(command[0], path="/usr/local/bin:/usr/bin:/bin") or command[0], command, spec.env)


if __name__ == "__main__":
    main(*sys.argv[1:])
