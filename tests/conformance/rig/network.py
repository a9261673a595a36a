"""The suite's network: a few addresses on the loopback of a namespace that has nothing else."""

import json

from rig.process import run

# A benchmarking range. Every server listens on the control-plane node's address.
HOSTS = {"cp1": "198.18.0.11", "w1": "198.18.0.21"}
SECOND_CONTROL_PLANE = "198.18.0.12"
SERVER = HOSTS["cp1"]
API_PORT, METADATA_PORT = 8080, 5001


def set_up() -> None:
    """A cloud SDK calls public endpoints by default, so a network that is in use is refused."""
    in_use = [link["ifname"] for link in json.loads(run("ip", "-json", "link", "show", "up")) if link]
    if in_use:
        raise RuntimeError(f"this is not a new network namespace ({in_use} are up): use tests/conformance/run")
    run("ip", "link", "set", "lo", "up")
    for address in [*HOSTS.values(), SECOND_CONTROL_PLANE]:
        run("ip", "address", "add", f"{address}/32", "dev", "lo")
