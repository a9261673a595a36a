"""Becomes a container's process, in the mount namespace that it is started in.

container.py SPEC_FILE
"""

import ctypes
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

PR_CAPBSET_DROP = 24


def bind(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        target.mkdir(exist_ok=True)
    else:
        target.touch()
    subprocess.run(["/bin/mount", "--bind", source, target], check=True)


def drop_capabilities() -> None:
    for capability in range(int(Path("/proc/sys/kernel/cap_last_cap").read_text()) + 1):
        if ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) != 0:
            raise OSError(f"cannot drop capability {capability}")


def main(spec_file: str) -> None:
    spec = json.loads(Path(spec_file).read_text())
    root = Path(spec["root"])
    bind(root, root)
    for target, source in sorted(spec["mounts"].items()):
        bind(Path(source), root / target.lstrip("/"))
    if spec["read_only"]:
        subprocess.run(["/bin/mount", "-o", "remount,bind,ro", root], check=True)
    if spec["drop_capabilities"]:
        drop_capabilities()
    os.chroot(root)
    os.chdir("/")
    os.setgroups([])
    os.setgid(spec["user"])
    os.setuid(spec["user"])
    command = spec["command"]
    os.execve(shutil.which(command[0], path="/usr/local/bin:/usr/bin:/bin") or command[0], command, spec["env"])


if __name__ == "__main__":
    main(*sys.argv[1:])
