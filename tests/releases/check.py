"""Asks ccmctl and each real binary about every row of the table, and fails if they differ.

check.py CCMCTL BINARY_FOLDER...   oldest first
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import table
from binary import Binary
from table import PROGRAMS, Row

FOLDERS = sys.argv[2:]
MINORS = [int(folder.split(".")[-2]) for folder in FOLDERS]
GATES_OFF = "DisableCloudProviders=false,DisableKubeletCloudCredentialProviders=false"
Verdict = tuple[str, bool, bool]


@cache
def called_fatal(program: str, minor: int, flags: tuple[str, ...]) -> set[str]:
    """The words of the blockers of an upgrade to this minor."""
    unit = f"[Service]\nExecStart=/usr/bin/{program} {' '.join(flags)}\n"
    command = [sys.argv[1], "audit", "--from", "-", "--target-version", f"1.{minor}", "-o", "json"]
    audit = json.loads(subprocess.run(command, input=unit, text=True, stdout=subprocess.PIPE).stdout)
    blockers = (found for found in audit["findings"] if found["severity"] == "blocker")
    fatal = (found["message"] for found in blockers if found["rule"] in ("fatal-flag", "in-tree-provider"))
    return {word for message in fatal for word in re.findall(r"[\w-]+", message)}


def is_worth_a_run(row: Row, minor: int) -> bool:
    """A refusal takes a run of its own. That of a row that is not about clouds is tried where it begins."""
    earlier = max((other for other in MINORS if other < minor), default=0)
    later = min((other for other in MINORS if other > minor), default=99)
    edges = [int(edge) for field in (row.locked, row.gone) for edge in re.findall(r"(\d+)(?:=|$)", field)]
    return row.topic == "cloud" or any(earlier < edge <= minor for edge in edges) or minor < int(row.since) <= later


def verdicts(binary: Binary) -> Iterator[Verdict]:
    """Each setting, whether ccmctl calls it fatal, and whether the binary refuses it."""
    program, minor = binary.program, binary.minor
    rows = [row for row in table.rows() if row.is_for(program)]
    flags, gates, plugins = ([row for row in rows if row.kind == kind] for kind in ("flag", "gate", "plugin"))
    fatal = called_fatal(
        program, minor, tuple(f"--{row.name}={'external' if row.name == 'cloud-provider' else 0}" for row in flags)
    )
    for row in flags:
        if f"--{row.name}" not in fatal or is_worth_a_run(row, minor):
            yield f"--{row.name}", f"--{row.name}" in fatal, not binary.has_flag(row.name)
    for value in (True, False):
        fatal = called_fatal(
            program, minor, (f"--feature-gates={','.join(f'{row.name}={str(value).lower()}' for row in gates)}",)
        )
        tried = [row.name for row in gates if row.name not in fatal or is_worth_a_run(row, minor)]
        refused = binary.refused_gates(dict.fromkeys(tried, value))
        yield from ((f"{name}={value}", name in fatal, name in refused) for name in tried)
    for row in plugins:
        fatal = called_fatal(program, minor, (f"--enable-admission-plugins={row.name}",))
        yield row.name, row.name in fatal, not binary.has_plugin(row.name)
    # From 1.34 the kubelet looks at its provider's name only once its runtime has answered.
    has_provider = program != "kube-scheduler" and not (program == "kubelet" and minor >= 34)
    for row in (row for row in rows if row.kind == "provider" and has_provider):
        # The kubelet looks at the gate only once its provider and its runtime have started.
        with_gate = [GATES_OFF] if program == "kubelet" else ["", GATES_OFF]
        for off in with_gate if minor in (29, 30) else [""]:
            fatal = called_fatal(program, minor, (f"--cloud-provider={row.name}", f"--feature-gates={off}"))
            yield f"provider {row.name} {off}", bool(fatal), not binary.starts_provider(row.name, off)


def compare(folder: str, program: str) -> tuple[int, list[str]]:
    binary = Binary(folder, program)
    found = list(verdicts(binary))
    wrong = [
        f"1.{binary.minor} {program} {what}: {'accepted' if fatal else 'refused'}"
        for what, fatal, refused in found
        if fatal != refused
    ]
    print(
        f"1.{binary.minor} {program}: {len(found)} settings, {sum(one[2] for one in found)} refused",
        *wrong,
        sep="\n  WRONG ",
        flush=True,
    )
    return len(found), wrong


def main() -> None:
    results = list(ThreadPoolExecutor(2).map(lambda pair: compare(*pair), [(a, b) for a in FOLDERS for b in PROGRAMS]))
    wrong = sum(len(lines) for _, lines in results)
    print(f"{sum(count for count, _ in results)} verdicts, {wrong} wrong")
    sys.exit(wrong > 0)


if __name__ == "__main__":
    main()
