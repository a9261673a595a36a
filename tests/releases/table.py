"""src/release/settings.tsv, as rows."""

from pathlib import Path
from typing import NamedTuple

PATH = Path(__file__).parents[2] / "src/release/settings.tsv"
PROGRAMS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet")


class Row(NamedTuple):
    topic: str
    kind: str
    program: str
    name: str
    since: str
    locked: str
    gone: str

    def is_for(self, program: str) -> bool:
        return self.program in ("*", program)


def rows() -> list[Row]:
    return [Row(*line.split("\t")) for line in PATH.read_text().splitlines() if not line.startswith("#")]


def replace_others(others: list[Row]) -> None:
    kept = [line for line in PATH.read_text().splitlines() if not line.startswith("other\t")]
    PATH.write_text("\n".join(kept + ["\t".join(row) for row in sorted(others)]) + "\n")
