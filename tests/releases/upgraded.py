"""Starts the real programs with the flags that `ccmctl upgrade` leaves, and with those that it found.

upgraded.py ETCD BINARY_FOLDER...

`cargo test` holds upgraded.json to what `upgrade` does in the simulation.
"""

import json
import ssl
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.request import Request, urlopen

from binary import SCRATCH

TOKEN = "checker"
KEY, TOKENS, KUBECONFIG = (SCRATCH / name for name in ("account.key", "tokens", "admin.conf"))
MANIFESTS = "/etc/kubernetes/manifests"

# What a program needs here beside its flags.
OWN = {
    "kube-apiserver": [
        "--etcd-servers=http://127.0.0.1:2379",
        "--advertise-address=192.0.2.1",
        f"--cert-dir={SCRATCH}/certificates",
        f"--token-auth-file={TOKENS}",
        "--service-account-issuer=https://checker.invalid",
        f"--service-account-key-file={KEY}",
        f"--service-account-signing-key-file={KEY}",
    ],
    "kube-controller-manager": [f"--kubeconfig={KUBECONFIG}", "--leader-elect=false", "--v=1"],
    "kubelet": ["--container-runtime-endpoint=unix:///none"],
}


def is_ready() -> bool:
    request = Request("https://127.0.0.1:6443/readyz", headers={"Authorization": f"Bearer {TOKEN}"})
    with suppress(OSError), urlopen(request, timeout=5, context=ssl._create_unverified_context()):
        return True
    return False


# By its log. The kubelet has no runtime here, and asks for that only after its flags, gates and provider.
HAS_STARTED: dict[str, Callable[[str], bool]] = {
    "kube-apiserver": lambda _: is_ready(),
    "kube-controller-manager": lambda log: "Caches are synced for garbage collector" in log,
    "kubelet": lambda log: "validate service connection" in log,
}


@contextmanager
def running(*command: str) -> Iterator[tuple["subprocess.Popen[bytes]", Path]]:
    log = SCRATCH / f"{Path(command[0]).name}.log"
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            yield process, log
        finally:
            process.kill()


def objection(stack: ExitStack, folder: str, program: str, flags: list[str]) -> str | None:
    """With none, the program goes on running."""
    here = [flag.replace(MANIFESTS, str(SCRATCH / "none")) for flag in flags]
    process, log = stack.enter_context(running(f"{folder}/{program}", *here, *OWN[program]))
    for _ in range(120):
        has_exited = process.poll() is not None
        if HAS_STARTED[program](log.read_text()):
            return None
        if has_exited:
            lines = log.read_text().splitlines()
            return next((line for line in lines if line.startswith("Error")), lines[-1])
        time.sleep(1)
    raise TimeoutError(f"{program} neither started nor exited\n{log.read_text()[-2000:]}")


def prepare() -> None:
    subprocess.run(["ssh-keygen", "-q", "-t", "rsa", "-m", "PEM", "-N", "", "-f", KEY], check=True)
    TOKENS.write_text(f"{TOKEN},admin,1,system:masters\n")
    config = {
        "clusters": [{"name": "a", "cluster": {"server": "https://127.0.0.1:6443", "insecure-skip-tls-verify": True}}],
        "users": [{"name": "a", "user": {"token": TOKEN}}],
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        "current-context": "a",
    }
    KUBECONFIG.write_text(json.dumps(config))


def main(etcd: str, *folders: str) -> None:
    prepare()
    wrong = 0
    for minor, programs in json.loads(Path(__file__).with_suffix(".json").read_text()).items():
        [folder] = (folder for folder in folders if f"k8s-{minor}." in folder)
        with ExitStack() as stack:
            stack.enter_context(running(etcd, f"--data-dir={SCRATCH}/etcd-{minor}"))
            for program, flags in programs.items():
                with ExitStack() as first:
                    old = objection(first, folder, program, flags["migrated"])
                new = objection(stack, folder, program, flags["upgraded"])
                print(f"{minor} {program}\n  as migrated: {old or 'WRONG, it starts'}")
                print(f"  as upgraded: {f'WRONG {new}' if new else 'it starts'}", flush=True)
                wrong += bool(new or not old)
    sys.exit(wrong > 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
