"""A migration from the in-tree vSphere provider, and its rollback. Only the control plane has a cloud config."""

import json
from types import SimpleNamespace

import pytest
from dry_run import files_after, unchanged_fields
from harness import SECRET, SSH, VSphereCluster, address, assert_no_password_in, ccmctl, lab

pytestmark = pytest.mark.on("vsphere")
MIGRATE = ("migrate", *VSphereCluster.image)
CONFIG = "/etc/kubernetes/cloud.conf"
ZONE_LABELS = {
    f"{prefix}.kubernetes.io/{key}": value
    for prefix in ("topology", "failure-domain.beta")
    for key, value in (("region", "west"), ("zone", "west-a"))
}
TYPE_LABELS = {
    f"{prefix}.kubernetes.io/instance-type": "vsphere-vm.cpu-2.mem-4gb.os-ubuntu" for prefix in ("node", "beta")
}


def addresses(host, hostname):
    return [f"ExternalIP {address(host)}", f"Hostname {hostname}", f"InternalIP {address(host)}"]


def test_the_in_tree_provider_has_registered_the_nodes(cluster):
    cp1, w1 = (cluster.start["nodes"][host] for host in cluster.hosts)
    assert (cp1["providerID"], w1["providerID"]) == tuple(
        f"vsphere://42100a0b-0c0d-4e0f-8000-0000000000{number}" for number in (11, 21)
    )
    assert (cp1["addresses"], w1["addresses"]) == (addresses("cp1", "cp1"), addresses("w1", "stale-w1"))
    # Only a kubelet that has logged in to vCenter knows its zone.
    assert ZONE_LABELS.items() <= cp1["labels"].items() and not ZONE_LABELS.keys() & w1["labels"].keys()
    assert SECRET in cluster.start["files"]["cp1", CONFIG][1] and ("w1", CONFIG) not in cluster.start["files"]


def test_the_audit_finds_every_component_and_the_stale_host_name(cluster):
    for access in ([], SSH):
        audit = json.loads(ccmctl("audit", "-o", "json", *access).stdout)
        assert (audit["cluster"]["provider"], audit["cluster"]["stopsWorkingIn"]) == ("vsphere", "1.29")
        assert {group["state"] for group in audit["components"]} == {"in-tree"}
        assert [one["subject"] for one in audit["findings"] if one["rule"] == "node-rename"] == ["node/w1"]
    ccmctl("verify", *SSH, status=3)


def test_a_wrong_password_stops_the_run_before_any_host_is_touched(cluster, tmp_path):
    config = tmp_path / "cloud.conf"
    config.write_text(cluster.start["files"]["cp1", CONFIG][1].replace(SECRET, f"{SECRET}-wrong"))
    try:
        ccmctl(*MIGRATE, "--yes", *SSH, "--cloud-config", config, "--until", "start-ccm")
        stop = ccmctl(*MIGRATE, "--yes", *SSH, "--gate-timeout", "15s", status=5).stderr
        assert "the taint is still there" in stop.partition("Stopped in prove-nodes")[2]
        assert any("Invalid credentials" in line for line in cluster.ccm_log_lines())
        for host in cluster.hosts:
            lab("node", host, "test", "!", "-e", "/var/lib/ccmctl")
    finally:
        cluster.roll_back()


@pytest.fixture(scope="module")
def run(cluster):
    shown = ccmctl(*MIGRATE, "--dry-run", *SSH).stdout
    plan = json.loads(ccmctl(*MIGRATE, "--dry-run", "-o", "json", *SSH).stdout)
    assert cluster.state() == cluster.start
    with cluster.watched() as (logs, arguments):
        result = ccmctl(*MIGRATE, "--yes", *SSH)
    print(result.stderr)
    logs |= cluster.ccm_log_lines()
    return SimpleNamespace(after=cluster.state(), shown=shown, plan=plan, result=result, logs=logs, arguments=arguments)


def test_the_real_run_does_what_the_dry_run_showed(cluster, run):
    cluster.assert_changed_as_shown(run)


def test_no_in_tree_flag_is_left_and_no_node_or_container_is_lost(cluster, run):
    assert len(cluster.start["containers"]) == len(cluster.hosts)
    cluster.assert_migrated()
    cluster.assert_no_cloud_config_flag()


def test_nodes_have_what_vcenter_says(cluster, run):
    for host, before in cluster.start["nodes"].items():
        labels = before["labels"] | ZONE_LABELS | TYPE_LABELS | {"kubernetes.io/hostname": host}
        assert run.after["nodes"][host] == before | {"labels": labels, "addresses": addresses(host, host)}


def test_the_plan_named_every_change_to_a_node(cluster, run):
    # The plan cannot know what VMware Tools will report, so it may name addresses that then stay.
    assert unchanged_fields(run.plan, cluster.start["nodes"], run.after["nodes"]) <= {"addresses"}


def test_the_ccm_is_never_forbidden(cluster, run):
    for host in cluster.hosts:
        assert any(f"Successfully initialized node {host} " in line for line in run.logs)
    assert cluster.forbidden(run.logs) == []


def test_the_password_is_in_no_log_argument_or_record(run):
    assert_no_password_in("vsphere", run.logs, run.arguments)


def test_verify_passes_and_nothing_is_left_to_do(run):
    checks = json.loads(ccmctl("verify", "-o", "json", *SSH).stdout)["checks"]
    assert {check["outcome"] for check in checks} == {"passed", "skipped"}
    ccmctl("audit", "--target-version", "1.34", *SSH)
    assert ccmctl(*MIGRATE, "--yes", *SSH).stdout.startswith("Nothing to do")


def test_rollback_restores_the_files_and_the_nodes(cluster, run):
    shown = ccmctl("rollback", "--dry-run", *SSH).stdout
    assert files_after(cluster, run.after["files"], shown) == cluster.start["files"]
    cluster.roll_back()
