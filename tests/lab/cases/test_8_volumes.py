"""CSI migration on a release that has it off, with a volume that has data on it. The driver is the lab's stand-in."""

import json
from pathlib import Path

import pytest
from harness import LAB, SSH, ccmctl, eventually, get, kubectl, lab, node_name
from volumes import assert_moves_through, attached, cordoned, starts

pytestmark = pytest.mark.on("volumes")
PLUGIN, DRIVER = "kubernetes.io/aws-ebs", "kubernetes.io/csi/ebs.csi.aws.com"


@pytest.fixture(scope="module", autouse=True)
def database(cluster):
    kubectl("apply", "-f", Path(LAB).parent / "database.yaml")
    refusal = ccmctl("migrate", "--yes", *SSH, status=3).stderr
    assert "csi-driver-missing" in refusal and "--install-csi-driver" in refusal
    lab("volumes")
    starts()
    assert [name.startswith(PLUGIN) for name in attached()] == [True]
    eventually(lambda: all(node["spec"]["drivers"] for node in get("csinodes")["items"]))
    cluster.start = cluster.state()


def test_a_budget_stops_it_by_name_and_nothing_stays_cordoned(cluster):
    kubectl("create", "poddisruptionbudget", "keep-db", "--selector=app=db", "--min-available=1")
    eventually(lambda: get("pdb", "keep-db")["status"]["expectedPods"])
    shown = ccmctl("migrate", "--dry-run", *SSH).stdout
    assert "pod/default/db-0: here -> evicted" in shown and "keep-db can never allow an eviction" in shown
    before = starts()
    assert (
        "poddisruptionbudget/default/keep-db"
        in ccmctl("migrate", "--yes", *SSH, status=5).stderr.partition("Stopped in storage")[2]
    )
    assert (cordoned(), starts()) == ([], before)

    # One that could allow it, if its other pod were ready: now it is the API server that refuses.
    kubectl("create", "deployment", "peer", "--image=lab.invalid/none")
    both = {"matchLabels": None, "matchExpressions": [{"key": "app", "operator": "In", "values": ["db", "peer"]}]}
    kubectl("patch", "pdb", "keep-db", "--type=merge", "-p", json.dumps({"spec": {"selector": both}}))
    eventually(lambda: get("pdb", "keep-db")["status"]["expectedPods"] == 2)
    stop = ccmctl("migrate", "--yes", *SSH, "--drain-timeout", "10s", status=5).stderr.partition("Stopped in storage")[
        2
    ]
    assert "keep-db does not let pod/default/db-0 go" in stop
    assert (cordoned(), starts()) == ([], before)
    kubectl("delete", "pdb/keep-db", "deployment/peer")


def test_the_volume_moves_to_csi_and_back_with_its_data(cluster):
    kubectl("cordon", node_name("cp1"))
    first = starts()
    print(ccmctl("migrate", "--yes", *SSH).stderr)
    assert cordoned() == [node_name("cp1")]
    kubectl("uncordon", node_name("cp1"))
    assert starts()[: len(first)] == first and len(get("pv")["items"]) == 1
    assert_moves_through(DRIVER)
    cluster.assert_migrated()

    through_csi = starts()
    ccmctl("verify", "--probe", *SSH)
    eventually(lambda: len(get("pv")["items"]) == len(get("pvc", "-A")["items"]) == 1)
    assert starts() == through_csi
    cluster.roll_back()
    assert starts()[: len(through_csi)] == through_csi and cordoned() == []
    assert_moves_through(PLUGIN)


def test_the_halfway_state_keeps_in_tree_volumes_working(cluster):
    assert "halfway state" in ccmctl("migrate", "--yes", *SSH, "--keep-in-tree-volumes").stderr
    [(_, manager)] = cluster.command_lines("kube-controller-manager")
    assert {"--cloud-provider=external", "--external-cloud-volume-plugin=aws"} <= set(manager)
    assert_moves_through(PLUGIN)
    cluster.roll_back()
