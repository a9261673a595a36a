import json

from dry_run import with_flags
from harness import SECRET, SSH, assert_least_role_suffices, ccmctl, lab


def test_audit_needs_only_a_kubeconfig(cluster):
    audit = json.loads(ccmctl("audit", "-o", "json").stdout)
    summary = {key: audit["cluster"][key] for key in ("provider", "installer", "version", "stopsWorkingIn")}
    assert summary == {"provider": "aws", "installer": "kubeadm", "version": "v1.25.3", "stopsWorkingIn": "1.27"}
    assert {group["component"]: (group["state"], len(group["nodes"])) for group in audit["components"]} == {
        "kube-apiserver": ("in-tree", len(cluster.control_planes)),
        "kube-controller-manager": ("in-tree", len(cluster.control_planes)),
        "kubelet": ("in-tree", len(cluster.hosts)),
    }
    assert sum(finding["rule"] == "node-rename" for finding in audit["findings"]) == len(cluster.overrides)
    ccmctl("audit", "--target-version", "1.27", status=3)
    assert_least_role_suffices()


def test_audit_shows_where_a_flag_is_written(cluster):
    flags = json.loads(ccmctl("audit", "-o", "json", *SSH).stdout)["flags"]
    providers = [place for place in flags if place["flag"] == "cloud-provider"]
    assert len(providers) == 3
    for place in providers:
        assert "--cloud-provider=aws" in lab("node", "cp1", "sed", "-n", f"{place['line']}p", place["file"]).stdout


def test_read_only_commands_change_nothing(cluster, tmp_path):
    before, logged = cluster.state(), len(cluster.admin_requests())
    for access in ([], SSH):
        ccmctl("audit", *access)
        ccmctl("snapshot", "--save", tmp_path / "snapshot.json", *access)
        ccmctl("migrate", "--dry-run", *access)
        ccmctl("verify", *access, status=3)
        ccmctl("status", *access)
    ccmctl("rollback", "--dry-run", *SSH)
    ccmctl("cleanup", "--dry-run", *SSH)
    ccmctl("generate", "manifests", *SSH)
    ccmctl("taint", "--all", "--force", "--dry-run")

    requests = cluster.admin_requests()[logged:]
    assert any(request["userAgent"].startswith("ccmctl/") for request in requests)
    assert {request["verb"] for request in requests} == {"get", "list"}
    assert cluster.state() == before
    for host in cluster.hosts:
        lab("node", host, "test", "!", "-e", "/var/lib/ccmctl")


def test_a_snapshot_gives_the_live_plan_and_holds_no_secret(cluster, tmp_path):
    snapshot = tmp_path / "snapshot.json"
    ccmctl("snapshot", "--save", snapshot, *SSH)
    assert "AWS_SECRET_ACCESS_KEY" in snapshot.read_text() and SECRET not in snapshot.read_text()
    live = ccmctl("migrate", "--dry-run", *SSH).stdout
    assert ccmctl("migrate", "--dry-run", "--from", snapshot).stdout == with_flags(live, SSH, [])


def test_a_kubectl_dump_is_audited_and_planned(cluster):
    dump = lab("run", "kubectl", "get", "nodes,pods,services,configmaps,daemonsets", "-A", "-o", "yaml").stdout
    audit = json.loads(ccmctl("audit", "--from", "-", "-o", "json", input=dump).stdout)
    assert [group["state"] for group in audit["components"]] == ["in-tree", "in-tree", "unknown"]
    assert "+  --cloud-provider=external" in ccmctl("migrate", "--dry-run", "--from", "-", input=dump).stdout
