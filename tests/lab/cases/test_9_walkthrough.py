"""docs/walkthrough.md, word for word: each command runs in a terminal, and prints each line that the page shows."""

import os
import re
import shutil
from pathlib import Path

import pytest
from harness import LAB, RUN, SECRET, balancers, get, kubectl, lab, node_name
from upgrades import upgrade_kubernetes
from volumes import starts

pytestmark = pytest.mark.on("walkthrough")
DOCS = Path(LAB).parents[2] / "docs"
CONTEXT, CCM = "kubernetes-admin@lab", "aws-cloud-controller-manager"
CONTROL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# What differs from one cluster to the next: IDs, times and Nodes.
VARYING = re.compile(r"\b[0-9a-f]{12}\b|\d{4}-\d\d-\d\dT[\d:.]+Z|\b\d+ ?(?:s|m|min)\b|ip-198-18-0-\d+|pvc-\S+")
# The lab has none. It fits no Node.
KUBE_PROXY = """
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kube-proxy}
spec:
  selector: {matchLabels: {app: none}}
  template:
    metadata: {labels: {app: none}}
    spec: {nodeSelector: {fits: no-node}, containers: [{name: kube-proxy, image: none, command: [kube-proxy]}]}
"""


@pytest.fixture(scope="module")
def terminal(cluster, tmp_path_factory):
    """Runs a line in a folder of the operator's, who has ccmctl on the PATH and an ssh_config for the hosts."""
    home = tmp_path_factory.mktemp("operator")
    (home / "bin").mkdir()
    (home / "bin/ccmctl").symlink_to(os.environ["CCMCTL"])
    (home / "ssh_config").write_text(f"Include {RUN}/ssh_config\nHost {node_name('cp1')}\nHostName 198.18.0.11\n")
    (home / "bin/ssh").write_text(f'#!/bin/sh\nexec {shutil.which("ssh")} -F {home}/ssh_config "$@"\n')
    (home / "bin/ssh").chmod(0o755)

    def run(line, typed=""):
        env = os.environ | {"PATH": f"{home}/bin:{os.environ['PATH']}", "SHELL": "/bin/sh"}
        command = ["script", "-qefc", f"stty cols 100 rows 50; {line}", "/dev/null"]
        result = lab("run", *command, check=False, cwd=home, env=env, input=typed)
        screen = CONTROL_CODE.sub("", result.stdout)
        assert SECRET not in screen
        return result.returncode, screen

    run.home = home
    return run


def sessions():
    """Each section's heading, and its commands with the lines that they are shown to print."""
    for heading, text in re.findall(r"^## (.*)\n((?:(?!## ).*\n)+)", (DOCS / "walkthrough.md").read_text(), re.M):
        blocks = "".join(re.findall(r"^```console\n(.*?)^```", text, re.M | re.S))
        yield heading, re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", blocks, re.M)


def words(text):
    return " ".join(VARYING.sub("N", text).split())


def mirror_images(text):
    """What a registry would give the nodes."""
    for image in set(re.findall(r"(?:[\w.-]+/)+[\w.-]+:v?\d[\w.-]*\w", text.replace("\\", ""))):
        lab("load-ccm" if "cloud-controller-manager" in image else "load-csi", image)


def failures_of_explain(terminal):
    """Each command of docs/rules.md that fails on a migrated cluster."""
    (terminal.home / "config.yaml").write_text(lab("config", "w1").stdout)
    names = f"NAMESPACE=default POD=db-0 SERVICE=classic FILE=config.yaml NODE={node_name('cp1')}"
    names += f" CCM=daemonset/{CCM} ACCOUNT={CCM}"
    blocks = "".join(re.findall(r"^  ```sh\n(.*?)^  ```", (DOCS / "rules.md").read_text(), re.M | re.S))
    commands, failed = sorted(set(blocks.splitlines())), []
    assert len(commands) > 40
    kubectl("-n", "kube-system", "create", "-f-", input=KUBE_PROXY)
    for command in commands:
        status, screen = terminal(f"{names}; {command}")
        # These three exit 1 on what they find, or do not find.
        is_answer = status == 0 or (status == 1 and re.search("grep|diff|journalctl", command))
        if not is_answer or re.search("^[Ee]rror", screen, re.M):
            failed.append((command, status, screen[-300:]))
    kubectl("-n", "kube-system", "delete", "daemonset", "kube-proxy")
    return failed


def test_the_walkthrough(cluster, terminal):
    lab("volumes", "no-driver")
    kubectl("apply", "-f", Path(LAB).parent / "database.yaml")
    data, missing, screen = starts(), [], ""
    for heading, commands in sessions():
        if "Migrate" in heading:
            mirror_images((terminal.home / "change.md").read_text().split("## Images")[1].split("##")[0])
        elif "Prepare the upgrade" in heading:
            missing += failures_of_explain(terminal)
        elif "Upgrade Kubernetes" in heading:
            mirror_images(screen.partition("The run after the upgrade pulls")[2])
            upgrade_kubernetes(cluster, "1.23.6")
        for command, shown in commands:
            line, _, status = command.partition("  # exits ")
            asks = "Type the context's name" in shown
            exited, screen = terminal(line.strip(), f"{CONTEXT}\n" if asks else "")
            print(f"$ {command}\n{screen}")
            assert exited == int(status or 0), screen[-6000:]
            # The answer is typed ahead here, so the terminal has echoed it already.
            expected = [line.removesuffix(CONTEXT) for line in shown.splitlines() if line.strip() != "..."]
            missing += [(command, line) for line in expected if words(line) not in words(screen)]
    assert {node["status"]["nodeInfo"]["kubeletVersion"] for node in get("nodes")["items"]} == {"v1.23.6"}
    cluster.assert_ccm_has_every_controller()
    assert balancers() == cluster.start["balancers"] and starts()[: len(data)] == data
    assert missing == []
