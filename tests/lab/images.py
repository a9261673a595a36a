"""Wraps static binaries as images, one `docker save` archive each.

images.py kubeadm K8S_BIN ETCD BUSYBOX OUT_FOLDER   the images that kubeadm expects, and busybox:lab
images.py one NAME BINARY OUT_FILE USER             one image; USER is nobody, or empty for root
"""

import hashlib
import io
import json
import subprocess
import sys
import tarfile
from pathlib import Path

# Every AWS client goes to the stand-in, never to the real metadata address.
ENV = ["PATH=/bin", "AWS_EC2_METADATA_SERVICE_ENDPOINT=http://198.18.0.1:5001"]
PASSWD = b"root:x:0:0::/root:/sbin/nologin\nnobody:x:65534:65534::/nonexistent:/sbin/nologin\n"


def archive(files: dict[str, bytes], links: dict[str, str] | None = None) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            info.size, info.mode = len(data), 0o755
            tar.addfile(info, io.BytesIO(data))
        for name, target in (links or {}).items():
            info = tarfile.TarInfo(name)
            info.type, info.linkname = tarfile.SYMTYPE, target
            tar.addfile(info)
    return buffer.getvalue()


def write_image(
    out: Path,
    name: str,
    binary: Path,
    *arguments: str,
    user: str = "",
    program: str = "",
    others: dict[str, bytes] | None = None,
) -> None:
    applets = ["sh", "sleep", "nsenter"] if binary.name == "busybox" else []
    program = program or binary.name
    files = {f"bin/{program}": binary.read_bytes()} | (others or {}) | ({"etc/passwd": PASSWD} if user else {})
    layer = archive(files, {f"bin/{name}": binary.name for name in applets})
    config = {
        "architecture": "amd64",
        "os": "linux",
        "config": {"Env": ENV, "Entrypoint": [program, *arguments], "User": user},
        "rootfs": {"type": "layers", "diff_ids": ["sha256:" + hashlib.sha256(layer).hexdigest()]},
    }
    manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]
    documents = {"config.json": json.dumps(config).encode(), "manifest.json": json.dumps(manifest).encode()}
    out.write_bytes(archive({"layer.tar": layer, **documents}))


def write_kubeadm_images(k8s: Path, etcd: Path, busybox: Path, out: Path) -> None:
    def kubeadm(*arguments: str) -> str:
        return subprocess.check_output([k8s / "kubeadm", *arguments], text=True)

    names = kubeadm("config", "images", "list", "--kubernetes-version", kubeadm("version", "-o", "short").strip())
    out.mkdir()
    (out / "names").write_text(names)
    for name in names.split():
        short = name.split("/")[-1].split(":")[0]
        if short == "pause":
            write_image(out / "pause.tar", name, busybox, "sleep", "2147483647")
        elif short not in ("coredns", "kube-proxy"):
            write_image(out / f"{short}.tar", name, etcd if short == "etcd" else k8s / short)
    write_image(out / "busybox.tar", "docker.io/library/busybox:lab", busybox, "sh")


if __name__ == "__main__":
    if sys.argv[1] == "one":
        write_image(Path(sys.argv[4]), sys.argv[2], Path(sys.argv[3]), user=sys.argv[5])
    else:
        write_kubeadm_images(*map(Path, sys.argv[2:]))
