"""ccmctl and the real systemd read the same awkward units, and must arrive at the same command line."""

import json
import re

import pytest
from harness import ccmctl, lab, read, write

FOLDER = "/run/systemd/system"
PROGRAM = "/run/probe/kubelet"
RUN = f"ExecStart={PROGRAM} --first"
READ = "EnvironmentFile=/run/probe/a.env"

# The unit's [Service] section, and the files beside it: drop-ins end in .conf.
CASES = {
    "continuations": (f"{RUN} \\\n# a comment\n; another\n\t--a=1\\\n--b  \\\n\nRestart=no", {}),
    "crlf": (f"Environment=A=--a\r\n{RUN} \\\r\n $A --b\r\n", {}),
    "quotes": (f"""{RUN} "--a=1 2" '--b="3"' --c="4 5"6 --d='' "" --e=#f --g=a;b""", {}),
    "escapes": (rf"""{RUN} --a=1\s2 "--b=\"\\" --c=\x41\101\u00e9 --d=a\tb --e=a\db --f=100%%""", {}),
    "dollars": (f'Environment="A=--a --b" B=\n{RUN} $A ${{A}} x${{A}}y $B ${{B}} $NONE $$A --c=$A', {}),
    "quotes in a variable": (f"""Environment="A=--a='1 2' --b=\\"3 4\\" --c=5\\\\ 6"\n{RUN} $A""", {}),
    "unquoted variable": (f"""Environment=A=--a --b B='--c --d' 'C=--e'\n{RUN} $A $B $C""", {}),
    "a bad escape ends its line": (f"Environment=A=--a B=\\q C=--c\nEnvironment=D=--d\n{RUN} $A $B $C $D", {}),
    "last assignment": (f"Environment=A=--a\n Environment = A=--b\n{RUN} $A\n[Unit]\nEnvironment=A=--c", {}),
    "unset": (f"Environment=A=--a B=--b C=--c\nUnsetEnvironment=A B=--b C=--x\n{RUN} $A $B $C", {}),
    "prefixes": (f"Environment=A=--a\nExecStart=-@{PROGRAM} name --first $A", {}),
    "no expansion": (f"Environment=A=--a\nExecStart=:{PROGRAM} --first $A", {}),
    "a file beats a later line": (f"{READ}\n{RUN} $A $B", {"a.env": "A=\n", "z.conf": "Environment=A=--a B=--b"}),
    "the later file wins": (
        f"{READ}\nEnvironmentFile=-/run/probe/none\nEnvironmentFile=/run/probe/b.env\n{RUN} $A $B",
        {"a.env": "A=--a\nB=--b\n", "b.env": "A=--c"},
    ),
    "drop-ins by name, and resets": (
        f"{READ}\nEnvironment=C=--c\n{RUN} --old",
        {
            "a.env": "A=--file",
            "9.conf": "Environment=A=--nine",
            "10.conf": f"Environment=\nEnvironmentFile=\nEnvironment=A=--ten B=--b\nExecStart=\n{RUN} $A $B $C",
        },
    ),
    "file quoting": (
        f"{READ}\n{RUN} $A ${{B}} ${{C}} ${{D}} $E",
        {"a.env": """A="--a=1\n --b=\\"2 3\\" \\\n --c"\nB='x\\y' z"q"  \n C = $A # c\nD=a\\ b\\\nc\n;E=--e"""},
    ),
    "file with crlf": (f"{READ}\n{RUN} $A ${{B}}", {"a.env": 'A="--a --b"\r\nB=c\r\nno assignment\r\n#A=--d\r\n'}),
}
# A snapshot masks the values of flags that it does not know, so the cases get real names.
PUBLIC = {
    "a": "cluster-name",
    "b": "cluster-domain",
    "c": "cluster-dns",
    "d": "pod-cidr",
    "e": "root-dir",
    "f": "cert-dir",
    "g": "node-labels",
}


def with_public_flags(text):
    return re.sub(r"--([a-g])=", lambda found: f"--{PUBLIC[found[1]]}=", text)


@pytest.mark.on("small")
@pytest.mark.parametrize("name", CASES)
def test_the_reader_agrees_with_systemd(cluster, tmp_path, name):
    service, others = CASES[name]
    given = tmp_path / "given"
    given.mkdir()
    write("w1", PROGRAM, '#!/bin/sh\nprintf "%s\\0" "$@" >/run/probe/said\n')
    for file, text in {"probe.service": service, **others}.items():
        places = {"env": "/run/probe", "conf": f"{FOLDER}/probe.service.d", "service": FOLDER}
        heads = {"env": "KUBELET_UNUSED=\n", "conf": "# kubelet\n[Service]\n", "service": "[Service]\nType=oneshot\n"}
        kind = file.rpartition(".")[2]
        content = heads[kind] + with_public_flags(text)
        (given / file).write_text(content)
        write("w1", f"{places[kind]}/{file}", content)
    try:
        # /run may forbid programs.
        script = "mount --bind $0 $0 && mount -o remount,bind,exec $0 && chmod +x $0/kubelet && systemctl daemon-reload"
        lab("node", "w1", "sh", "-c", f"{script} && systemctl start probe", "/run/probe")
        real = read("w1", "/run/probe/said").split("\0")[:-1]
    finally:
        lab("node", "w1", "sh", "-c", f"umount /run/probe; rm -r /run/probe {FOLDER}/probe.*; systemctl daemon-reload")
    ccmctl("snapshot", "--from", given, "--save", tmp_path / "snapshot.json")
    [declaration] = json.loads((tmp_path / "snapshot.json").read_text())["declarations"]
    # A word that is no flag may be masked, and keeps its place.
    pairs = zip(declaration["args"], real, strict=True)
    seen = [word if own == "REDACTED" and not word.startswith("--") else own for own, word in pairs]
    assert seen == real and real[0] == "--first"
