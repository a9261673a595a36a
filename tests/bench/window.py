"""A whole migration in the lab, by ccmctl and by a script, each on a new cluster of three and two nodes."""

import os
import re
import subprocess
import threading
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from measure import CCMCTL

HERE = Path(__file__).parent
RUN = Path(os.environ["LAB_CACHE"], "run-bench")
SSH = f"--ssh-config={RUN}/ssh_config"


def lab(*args: str | Path) -> str:
    env = os.environ | {"LAB_NAME": "bench"}
    result = subprocess.run([HERE / "../lab/lab", *args], env=env, input="", capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-6000:]
    return result.stdout + result.stderr if "migrate" in args else result.stdout


def has_in_tree_manager() -> bool:
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            words = (process / "cmdline").read_bytes().split(b"\0")
            if words[0] == b"kube-controller-manager" and b"--cloud-provider=aws" in words:
                return True
    return False


def timed(*command: str | Path) -> tuple[float, float]:
    """The whole time, and that from the exit of the last in-tree KCM until the CCM first ensures a balancer."""
    moments: list[float] = []

    def watch() -> None:
        while has_in_tree_manager():
            time.sleep(0.5)
        moments.append(time.time())
        # Its log goes with its pod.
        script = "grep -h 'Ensuring load balancer' /var/log/pods/kube-system_aws-cloud-*/*/*.log || true"
        while not (
            lines := "".join(lab("node", host, "sh", "-c", script) for host in ("cp1", "cp2", "cp3")).split("\n")[:-1]
        ):
            time.sleep(2)
        moments.append(datetime.fromisoformat(min(lines).split()[0]).timestamp())

    watcher, began = threading.Thread(target=watch, daemon=True), time.monotonic()
    watcher.start()
    print(*re.findall(r".*Z step \d.*|^\d+ s .*", lab("run", *command), re.MULTILINE), sep="\n", flush=True)
    took = time.monotonic() - began
    watcher.join()
    return took, moments[1] - moments[0]


def on_a_new_cluster(*command: str | Path) -> tuple[float, float]:
    try:
        lab("up", "3", "2")
        for stage in ("start-ccm", "handover", "lifecycle"):
            manifests = lab("run", CCMCTL, "generate", "manifests", "--stage", stage, SSH)
            (RUN / f"{stage}.yaml").write_text(manifests)
        lab("load-ccm", re.findall(r"image: (\S+)", manifests)[0])
        return timed(*command)
    finally:
        lab("down")


def main() -> None:
    ours = on_a_new_cluster(CCMCTL, "migrate", "--yes", SSH)
    script = on_a_new_cluster(HERE / "by-hand", RUN)
    for what, own, other in zip(("migration", "balancers with no controller"), ours, script, strict=True):
        print(f"{what}: ccmctl {own:.0f} s, the script {other:.0f} s, ratio {own / other:.2f}")


if __name__ == "__main__":
    main()
