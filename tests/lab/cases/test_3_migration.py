"""The main job, and the way back. Every assertion is on what kubectl and the hosts show."""

import copy
import json
import os
import re
from types import SimpleNamespace

import pytest
from dry_run import files_after, kubeadm_config_after, units, with_flags
from harness import (
    KUBELET_FLAGS,
    RUN,
    SECRET,
    SSH,
    TAINT,
    address,
    assert_a_new_service_gets_an_address,
    assert_least_role_suffices,
    ccmctl,
    kubectl,
    lab,
    node_name,
    stored_baseline,
    taints,
)

# One kubelet's flags are behind a symlink, in a file with this name, another owner and an extended attribute.
AWKWARD = '/var/lib/it\'s $(touch pwned) "x"'
ODD_FILE = RUN / "w1/var-lib" / AWKWARD.removeprefix("/var/lib/")


@pytest.fixture(scope="module")
def run(cluster, tmp_path_factory):
    """A user who is not root, and who reaches the other hosts only through the first."""
    folder = tmp_path_factory.mktemp("run")
    jump = f"Host * !{address('cp1')}\n  ProxyJump admin@{address('cp1')}\n"
    (folder / "ssh_config").write_text((RUN / "ssh_config").read_text() + jump)
    access = ["--as", "operator", "--ssh-config", folder / "ssh_config", "--ssh-user", "admin"]
    # RBAC does not apply to kubeadm's own login, so that one is never refused by an API server that is starting.
    kubectl("create", "clusterrolebinding", "operator", "--clusterrole=cluster-admin", "--user=operator")
    lab(
        "node",
        "w1",
        "sh",
        "-c",
        f'mv {KUBELET_FLAGS} "$0" && chown admin:guest "$0" && ln -s "$0" {KUBELET_FLAGS}',
        AWKWARD,
    )
    os.setxattr(ODD_FILE, "user.lab", b"kept")
    before = cluster.start = cluster.state()
    ccmctl("audit", *SSH)
    shown = ccmctl("migrate", "--dry-run", *SSH).stdout
    plan = json.loads(ccmctl("migrate", "--dry-run", "-o", "json", *SSH).stdout)

    with cluster.watched() as (logs, arguments):
        result = ccmctl("migrate", "--yes", *access, "--check-cmd", f"kubectl get nodes && echo >>{folder}/checks")
    print(result.stderr)
    seen = {"logs": logs, "arguments": arguments, "checks": len((folder / "checks").read_text())}
    return SimpleNamespace(
        before=before, after=cluster.state(), shown=shown, plan=plan, result=result, access=access, **seen
    )


def test_the_real_run_has_the_plan_that_the_dry_run_showed(run):
    assert run.result.stdout == with_flags(run.shown, SSH, run.access)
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
    config = kubeadm_config_after(run.before["kubeadm-config"], run.shown)
    assert run.after["files"] == files_after(cluster, run.before["files"], run.shown)
    assert run.after["kubeadm-config"] == config
    assert re.findall(r"cloud-(?:provider|config).*", config) == ["cloud-provider: external"]


def test_every_edited_file_has_a_backup(cluster, run):
    edited = [key for key, file in run.before["files"].items() if run.after["files"][key] != file]
    assert len(edited) == len(cluster.hosts) + 2 * len(cluster.control_planes)
    for host, path in edited:
        backup = lab("node", host, "sh", "-c", f"cat /var/lib/ccmctl/*{path}/original").stdout
        assert backup == run.before["files"][host, path][1]


def test_the_journal_has_each_change_and_no_secret(run):
    journal = max((RUN / ".state").glob("*/*.jsonl"))
    assert SECRET not in journal.read_text()
    header, *entries = map(json.loads, journal.read_text().splitlines())
    assert (header["kind"], header["formatVersion"]) == ("ccmctl journal", 2)
    recorded = [entry["change"] for entry in entries if entry["type"] == "intent"]
    assert all(c in recorded for unit in units(run.plan) for stage in unit["stages"] for c in stage["changes"])


def test_no_process_argument_and_no_record_holds_the_secret(run):
    assert any(b"ProxyJump" in line or b"\0-W\0" in line for line in run.arguments)
    assert [line for line in run.arguments if SECRET.encode() in line] == []
    baseline = stored_baseline()
    assert "AWS_SECRET_ACCESS_KEY" in baseline and SECRET not in baseline


def test_the_operators_check_ran_first_and_at_every_gate(run):
    stages = [stage for unit in units(run.plan) for stage in unit["stages"] if stage["gates"]]
    assert run.checks == 1 + len(stages)


def test_a_new_service_gets_an_address_and_the_ccm_is_never_forbidden(cluster, run):
    assert_a_new_service_gets_an_address()
    logs = run.logs | cluster.ccm_log_lines()
    for work in ("Successfully initialized node", "Ensuring load balancer for service default/later"):
        assert any(work in line for line in logs)
    assert cluster.forbidden(logs) == []


def test_verify_passes_and_nothing_is_left_to_do(cluster, run):
    checks = json.loads(ccmctl("verify", "-o", "json", *SSH).stdout)["checks"]
    assert {check["outcome"] for check in checks} == {"passed", "skipped"}
    ccmctl("audit", "--fail-on", "info")
    ccmctl("audit", "--fail-on", "warning", "--target-version", "1.34", *SSH)
    assert_least_role_suffices()
    assert ccmctl("migrate", "--yes", *SSH).stdout.startswith("Nothing to do")
    assert cluster.state()["files"] == run.after["files"]


def test_the_record_has_who_when_diffs_before_and_after(cluster, run):
    record = ccmctl("report").stdout
    print(record)
    assert len(re.findall(r"^\| [a-z-]+ \| \d{4}-\S+Z \| \d+ (?:s|min) \|$", record, re.MULTILINE)) >= 9
    assert f"| kubelet | {len(cluster.hosts)} aws | {len(cluster.hosts)} external |" in record
    assert "- **Who:** " in record and "\n+    - --cloud-provider=external\n" in record


def test_taint_waits_for_the_ccm(run):
    assert "passed: the CCM clears the taint" in ccmctl("taint", node_name("w1")).stderr
    assert TAINT not in taints("w1")


def test_rollback_refuses_what_it_would_lose(cluster, run):
    kubectl("create", "service", "loadbalancer", "later", "--tcp=80:8080")
    refusal = ccmctl("rollback", "--yes", *SSH, status=3).stderr
    kubectl("delete", "service", "later", "--timeout=90s")
    assert "made-after-switch: service/default/later" in refusal
    assert cluster.state()["files"] == run.after["files"]


def with_note(files):
    attributes, text = files["cp1", KUBELET_FLAGS]
    return files | {("cp1", KUBELET_FLAGS): (attributes, f"NOTE=--kept\n{text}")}


def test_a_colleague_rolls_it_all_back_and_a_later_note_stays(cluster, run, tmp_path):
    access = [*run.access, "--state-dir", tmp_path]
    lab("node", "cp1", "sed", "-i", "1i NOTE=--kept", KUBELET_FLAGS)
    shown = ccmctl("rollback", "--dry-run", *access).stdout
    assert cluster.files() == with_note(run.after["files"])
    assert files_after(cluster, with_note(run.after["files"]), shown) == with_note(run.before["files"])

    ccmctl("rollback", "--yes", *access)
    assert cluster.files() == with_note(run.before["files"])
    lab("node", "cp1", "sed", "-i", "1d", KUBELET_FLAGS)
    cluster.assert_restored()
    assert lab("node", "w1", "readlink", KUBELET_FLAGS).stdout == AWKWARD + "\n"
    assert os.getxattr(ODD_FILE, "user.lab") == b"kept"
    assert lab("node", "w1", "find", "/", "-xdev", "-name", "pwned").stdout == ""
    assert_a_new_service_gets_an_address()


def test_cleanup_removes_the_backups(cluster, run):
    ccmctl("cleanup", "--yes", *SSH)
    for host in cluster.hosts:
        lab("node", host, "test", "!", "-e", "/var/lib/ccmctl")
    cluster.assert_restored()
    lab("node", "w1", "mv", AWKWARD, KUBELET_FLAGS)
