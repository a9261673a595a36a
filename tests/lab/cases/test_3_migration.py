"""The main job. Every assertion is on what kubectl and the hosts show."""

import copy
import json
import re
import threading
from types import SimpleNamespace

import pytest
from harness import RUN, SECRET, SSH, TAINT, balancers, ccmctl, eventually, kubectl, lab, node_name, taints


@pytest.fixture(scope="module")
def run(cluster):
    before = cluster.state()
    ccmctl("audit", *SSH)
    shown = ccmctl("migrate", "--dry-run", *SSH).stdout
    plan = json.loads(ccmctl("migrate", "--dry-run", "-o", "json", *SSH).stdout)

    logs, done = set(), threading.Event()

    def keep_ccm_logs():
        while not done.wait(3):
            logs.update(line for log in cluster.ccm_logs().values() for line in log.splitlines())

    keeper = threading.Thread(target=keep_ccm_logs)
    keeper.start()
    try:
        result = ccmctl("migrate", "--yes", *SSH, "--ssh-user", "admin")
    finally:
        done.set()
        keeper.join()
    print(result.stderr)
    return SimpleNamespace(before=before, after=cluster.state(), shown=shown, plan=plan, result=result, logs=logs)


def units(plan):
    return [unit for step in plan["steps"] for unit in step["units"]]


def shown_diffs(text):
    """(targets, name, hunks) for each diff that the dry run printed."""
    for targets, body in re.findall(r"^   (\S.*)\n((?:     .*\n)+)", text, re.MULTILINE):
        for name, hunks in re.findall(r"^       \+\+\+ (.*)\n((?:       .*\n)+)", body, re.MULTILINE):
            yield targets, name, [line[7:] for line in hunks.splitlines(keepends=True)]


def patched(text, hunks):
    old, new, at = text.splitlines(keepends=True), [], 0
    for line in hunks:
        if line.startswith("@@"):
            start = int(re.match(r"@@ -(\d+)", line)[1]) - 1
            new, at = new + old[at:start], start
            continue
        if line[0] in " -":
            assert old[at] == line[1:]
            at += 1
        if line[0] in " +":
            new.append(line[1:])
    return "".join(new + old[at:])


def test_the_real_run_has_the_plan_that_the_dry_run_showed(run):
    assert run.result.stdout == run.shown
    steps = "prepare start-ccm prove-nodes controller-manager handover kubelets apiserver lifecycle finish"
    assert re.findall(r"^\S+Z step (\S+) is done$", run.result.stderr, re.MULTILINE) == steps.split()


def test_no_in_tree_flag_is_left(cluster, run):
    for program, hosts, flags in [
        ("kubelet", cluster.hosts, ["--cloud-provider=external"]),
        ("kube-controller-manager", cluster.control_planes, ["--cloud-provider=external"]),
        ("kube-apiserver", cluster.control_planes, []),
    ]:
        lines = cluster.command_lines(program)
        found = [(host, [word for word in line if word.startswith("--cloud")]) for host, line in lines]
        assert found == [(host, flags) for host in hosts]


def test_nodes_change_only_as_planned(cluster, run):
    expected = copy.deepcopy(run.before["nodes"])
    changed = set()
    for unit in units(run.plan):
        for effect in unit["sideEffects"]:
            name = unit["target"].split("/")[1]
            node = expected[name]
            changed.add((name, effect["field"]))
            if effect["field"] == "addresses":
                node["addresses"].remove(effect["before"])
                node["addresses"] = sorted([*node["addresses"], effect["after"]])
                assert effect["before"].startswith("Hostname ")
            else:
                assert node["labels"]["kubernetes.io/hostname"] == effect["before"]
                node["labels"]["kubernetes.io/hostname"] = effect["after"]
    assert run.after["nodes"] == expected
    labels = {(node_name(host), "label kubernetes.io/hostname") for host in cluster.overrides}
    addresses = {(node_name(host), "addresses") for host, kind in cluster.overrides.items() if kind == "stale"}
    assert changed == labels | addresses


def test_balancers_and_containers_are_unchanged(cluster, run):
    assert len(run.before["containers"]) == len(cluster.hosts)
    assert all(run.before["balancers"][name]["ingress"] for name in ("classic", "network"))
    for part in ("balancers", "containers", "processes"):
        assert run.after[part] == run.before[part]


def test_files_and_kubeadm_config_changed_exactly_as_shown(cluster, run):
    files, config = dict(run.before["files"]), run.before["kubeadm-config"]
    for targets, name, hunks in shown_diffs(run.shown):
        if "kubeadm-config" in name:
            config = patched(config, hunks)
        for host in cluster.hosts:
            if name.startswith("/") and node_name(host) in targets:
                attributes, text = files[host, name]
                files[host, name] = (attributes, patched(text, hunks))
    assert run.after["files"] == files
    assert run.after["kubeadm-config"] == config
    assert re.findall(r"cloud-(?:provider|config).*", config) == ["cloud-provider: external"]


def test_every_edited_file_has_a_backup(cluster, run):
    edited = [key for key, file in run.before["files"].items() if run.after["files"][key] != file]
    assert len(edited) == len(cluster.hosts) + 2 * len(cluster.control_planes)
    for host, path in edited:
        backup = lab("node", host, "sh", "-c", f"cat /var/lib/ccmctl/*{path}/original").stdout
        assert backup == run.before["files"][host, path][1]


def test_the_journal_has_each_change_and_no_secret(run):
    (journal,) = (RUN / ".state").glob("*/journal.jsonl")
    assert SECRET not in journal.read_text()
    header, *entries = map(json.loads, journal.read_text().splitlines())
    assert (header["kind"], header["formatVersion"]) == ("ccmctl journal", 1)
    recorded = [entry["change"] for entry in entries if entry["type"] == "intent"]
    assert all(c in recorded for unit in units(run.plan) for stage in unit["stages"] for c in stage["changes"])


def test_a_new_service_gets_an_address_and_the_ccm_is_never_forbidden(cluster, run):
    kubectl("create", "service", "loadbalancer", "later", "--tcp=80:8080")
    eventually(lambda: balancers()["later"].get("ingress"))
    kubectl("delete", "service", "later", "--timeout=90s")

    logs = run.logs | {line for log in cluster.ccm_logs().values() for line in log.splitlines()}
    for work in ("Successfully initialized node", "Ensuring load balancer for service default/later"):
        assert any(work in line for line in logs)
    assert [line for line in logs if "forbidden" in line.lower()] == []


def test_verify_passes_and_nothing_is_left_to_do(cluster, run):
    checks = json.loads(ccmctl("verify", "-o", "json", *SSH).stdout)["checks"]
    assert {check["outcome"] for check in checks} == {"passed"}
    ccmctl("audit", "--fail-on", "info", "--target-version", "1.34", *SSH)
    assert ccmctl("migrate", "--yes", *SSH).stdout.startswith("Nothing to do")
    assert cluster.state()["files"] == run.after["files"]


def test_taint_waits_for_the_ccm(run):
    assert "passed: the CCM clears the taint" in ccmctl("taint", node_name("w1")).stderr
    assert TAINT not in taints("w1")
