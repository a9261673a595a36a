"""What a hypervisor does: each volume is a loop device, which shows on the host that it is attached to."""

import os
import stat
import subprocess
from collections.abc import Iterable
from functools import cache
from pathlib import Path


def host_root(run: Path, host: str) -> Path:
    return Path(f"/proc/{(run / host / 'pid').read_text().split()[0]}/root")


@cache
def disk(image: Path, is_formatted: bool) -> int:
    """A test may have made the image, with data on it."""
    if not image.exists():
        subprocess.run(["mkfs.ext4", "-q", image, "16M"] if is_formatted else ["truncate", "-s16M", image], check=True)
    return os.stat(subprocess.check_output(["losetup", "--find", "--show", image], text=True).strip()).st_rdev


def plug_in(wanted: dict[Path, int], present: Iterable[Path]) -> None:
    for device in present:
        if device.stat().st_rdev != wanted.get(device):
            device.unlink()
    for device, number in wanted.items():
        if not device.exists():
            device.parent.mkdir(parents=True, exist_ok=True)
            os.mknod(device, stat.S_IFBLK | 0o600, number)
