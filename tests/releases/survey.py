"""Finds every flag, feature gate and admission plugin that some release has and a later one refuses.

survey.py BINARY_FOLDER...   oldest first
"""

import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import table
from binary import Binary
from table import PROGRAMS, Row


def of_program(program: str) -> list[Row]:
    rows: dict[tuple[str, str], Row] = {}
    previous = 0
    for binary in (Binary(folder, program) for folder in sys.argv[1:]):
        # With a minor that is missing in between, only the range is known.
        when = str(binary.minor) if previous + 1 == binary.minor else f"{previous + 1}-{binary.minor}"
        listed = {"flag": binary.listed_flags, "gate": binary.listed_gates(), "plugin": binary.listed_plugins()}
        for key in ((kind, name) for kind, names in listed.items() for name in names):
            new = Row("other", key[0], program, key[1], str(previous and previous + 1), "-", "-")
            rows[key] = rows.get(key, new)._replace(gone="-")
        hidden = [key for key, row in rows.items() if row.gone == "-" and key[1] not in listed[key[0]]]
        gates = [name for kind, name in hidden if kind == "gate"]
        refused = {value: binary.refused_gates(dict.fromkeys(gates, value)) for value in [True]}
        unlocked = [name for name in gates if name not in refused[True] and rows["gate", name].locked == "-"]
        refused[False] = binary.refused_gates(dict.fromkeys(unlocked, False))
        for kind, name in hidden:
            row = rows[kind, name]
            if (
                kind == "plugin"
                or (kind == "flag" and not binary.has_flag(name))
                or refused[True].get(name) == "unknown"
            ):
                rows[kind, name] = row._replace(gone=when)
            elif row.locked == "-" and (name in refused[True] or name in refused[False]):
                rows[kind, name] = row._replace(locked=f"{when}={str(name in refused[False]).lower()}")
        previous = binary.minor
    return [row for row in rows.values() if (row.locked, row.gone) != ("-", "-")]


def main() -> None:
    known = [row for row in table.rows() if row.topic == "cloud"]
    programs_of = defaultdict(list)
    for rows in ThreadPoolExecutor(2).map(of_program, PROGRAMS):
        for row in rows:
            if not any((row.kind, row.name) == (cloud.kind, cloud.name) for cloud in known):
                programs_of[row._replace(program="*")].append(row.program)
    merged = {row: ["*"] if len(programs) == len(PROGRAMS) else programs for row, programs in programs_of.items()}
    table.replace_others([row._replace(program=program) for row, programs in merged.items() for program in programs])


if __name__ == "__main__":
    main()
