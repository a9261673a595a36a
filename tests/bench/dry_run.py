"""The dry run from a snapshot of 5,000 Nodes and their hosts, copied from a worker of the recorded one."""

import json
import os
import tempfile
from pathlib import Path

from measure import CCMCTL, measure

MODEL = "ip-198-18-0-21.ec2.internal"


def enlarged() -> str:
    snapshot = json.loads((Path(__file__).parents[2] / "testdata/aws-1.25.json").read_text())
    nodes, hosts = snapshot["nodes"]["known"]["value"], snapshot["hosts"]
    model = json.dumps([next(node for node in nodes if node["name"] == MODEL), hosts[MODEL]])
    for number in range(5000 - len(nodes)):
        high, low = 1 + number // 200, number % 200
        copy = model.replace("18-0-21", f"18-{high}-{low}").replace("18.0.21", f"18.{high}.{low}")
        node, host = json.loads(copy.replace('"w1"', f'"host{number}"').replace("/i-", f"/i-{number:04}"))
        nodes.append(node)
        hosts[node["name"]] = host
    nodes.sort(key=lambda node: node["name"])
    # Version 2 only adds fields, which the last release passes over.
    return json.dumps(snapshot | {"formatVersion": 1}, indent=2)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        snapshot, output = Path(folder, "snapshot.json"), Path(folder, "out")
        snapshot.write_text(enlarged())
        arguments: list[str | Path] = ["migrate", "--dry-run", "--from", snapshot]
        cost = measure(output, CCMCTL, *arguments, runs=7)
        lines = len(output.read_text().splitlines())
        print(f"dry run, 5,000 Nodes, {snapshot.stat().st_size / 1e6:.0f} MB snapshot: {cost}, {lines} lines")
        if released := os.environ.get("CCMCTL_RELEASED"):
            old = measure(output, released, *arguments, runs=7)
            print(f"  the last release: {old}; {cost.seconds / old.seconds:.2f} of its time")


if __name__ == "__main__":
    main()
