"""Wraps one program of a CSI driver's pods as an image, chosen by the image's name.

csi_images.py NAME CACHE OUT_FILE

$CCMCTL_CSI_SIDECARS may name a folder with real sidecars. The lab's stand-in takes the place of any that it lacks.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

from images import write_image

TOOLS = "mount umount blkid blockdev lsblk findmnt mkfs.ext4 fsck fsck.ext4 dumpe2fs resize2fs"


def tools(tree: Path) -> dict[str, bytes]:
    """The hosts' own programs for disks, with their libraries."""
    script = f'for tool in {TOOLS}; do path=$(command -v $tool); echo "$path"; ldd "$path"; done'
    listed = subprocess.check_output(["chroot", tree, "sh", "-ec", script], text=True)

    def read(path: str) -> bytes:
        return subprocess.check_output(["chroot", tree, "cat", path])

    def place(path: str) -> str:
        return f"bin/{Path(path).name}" if "bin/" in path else path.lstrip("/")

    return {place(path): read(path) for path in {*re.findall(r"/\S+", listed), "/etc/mke2fs.conf"}}


def main(name: str, cache: Path, out: Path) -> None:
    program = name.rpartition("/")[2].partition(":")[0]
    drivers = {
        "aws-ebs-csi-driver": cache / "ccms/ebs/cmd",
        "cinder-csi-plugin": Path(os.environ.get("CCMCTL_CINDER_DRIVER", "")),
    }
    given = Path(os.environ.get("CCMCTL_CSI_SIDECARS") or cache, program)
    if program in drivers:
        write_image(out, name, drivers[program], program=program, others=tools(cache / "base"))
    elif program == "busybox":
        write_image(out, name, cache / "base/bin/busybox")
    else:
        write_image(out, name, given if given.exists() else cache / "ccms/sidecars/sidecars", program=program)


if __name__ == "__main__":
    main(sys.argv[1], *map(Path, sys.argv[2:]))
