"""`migrate --install-csi-driver`, with the real EBS driver, on a cluster that has a volume and no driver."""

import json
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from harness import LAB, RUN, SSH, aws, ccmctl, eventually, get, kubectl, lab, leftovers
from volumes import INSTALL, assert_moves_through, cordoned, driver_logs, load_images, starts

pytestmark = pytest.mark.on("ebs-1.22", "ebs-1.25")
PLUGIN, DRIVER = "kubernetes.io/aws-ebs", "ebs.csi.aws.com"


def is_locked_on(cluster):
    """On 1.25 the plugin does nothing by itself, so the volume is out of reach until a driver comes."""
    return cluster.settings["LAB_K8S"].startswith("1.25")


def disks():
    return {volume["VolumeId"] for volume in aws("ec2", "describe_volumes")["Volumes"]}


def add_volume_from_before_the_upgrade():
    volume = aws("ec2", "create_volume", AvailabilityZone="us-east-1a", Size=1)["VolumeId"]
    with TemporaryDirectory() as content:
        Path(content, "starts").write_text("before-the-upgrade\n")
        subprocess.run(["mkfs.ext4", "-q", "-d", content, RUN / f"{volume}.disk", "16M"], check=True)
    spec = {
        "awsElasticBlockStore": {"volumeID": f"aws://us-east-1a/{volume}"},
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": "1Gi"},
        "storageClassName": "gp2",
        "persistentVolumeReclaimPolicy": "Retain",
    }
    volume = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "old"}, "spec": spec}
    kubectl("create", "-f-", input=json.dumps(volume))


@pytest.fixture(scope="module", autouse=True)
def database(cluster):
    lab("volumes", "no-driver")
    if is_locked_on(cluster):
        add_volume_from_before_the_upgrade()
    kubectl("apply", "-f", Path(LAB).parent / "database.yaml")
    cluster.data = ["before-the-upgrade"] if is_locked_on(cluster) else starts()
    eventually(lambda: get("pvc")["items"] and get("pvc")["items"][0]["status"]["phase"] == "Bound")
    load_images()
    cluster.start, cluster.disks = cluster.state(), disks()


def test_without_the_flag_the_audit_names_it_and_the_drains(cluster):
    findings = json.loads(ccmctl("audit", "-o=json", *SSH, status=3).stdout)["findings"]
    fixes = {finding["fix"] for finding in findings if finding["severity"] == "blocker"}
    assert fixes and all(INSTALL in fix for fix in fixes)
    drains = [finding["message"] for finding in findings if finding["rule"] == "drain"]
    moved = [message for message in drains if "pod/default/db-0" in message]
    assert (len(drains), len(moved)) == ((0, 0) if is_locked_on(cluster) else (3, 1))


def test_a_driver_that_cannot_reach_its_cloud_stops_the_run_before_any_drain(cluster):
    # The CCM keeps the config that it has started with, so the wrong one reaches the driver alone.
    ccmctl("migrate", "--yes", *SSH, INSTALL, "--until=prove-nodes")
    wrong = RUN / "closed-port.conf"
    wrong.write_text((RUN / "cloud.conf").read_text().replace(":5000", ":5009"))
    pod = get("pod", "db-0")["metadata"]["uid"]
    stop = ccmctl("migrate", "--yes", *SSH, "--cloud-config", wrong, "--gate-timeout=75s", status=5).stderr
    said = " ".join(stop.partition("Stopped in csi-driver")[2].split())
    assert "198.18.0.1:5009" in said and "connection refused" in said, stop
    assert (cordoned(), get("pod", "db-0")["metadata"]["uid"]) == ([], pod)
    assert cluster.files() == cluster.start["files"]
    if not is_locked_on(cluster):
        cluster.roll_back()
        assert get("csidrivers")["items"] == []


def test_one_migrate_installs_the_driver_and_a_rollback_keeps_the_data(cluster):
    print(ccmctl("migrate", "--yes", *SSH, INSTALL).stderr)
    cluster.assert_migrated()
    assert starts()[: len(cluster.data)] == cluster.data and cordoned() == []
    assert disks() == cluster.disks, "a scratch volume is left in the cloud"
    assert_moves_through(f"kubernetes.io/csi/{DRIVER}")

    kubectl("scale", "statefulset", "db", "--replicas=2")
    data = [starts(), starts("db-1")]
    assert "awsElasticBlockStore" in get("pv", get("pvc", "data-db-1")["spec"]["volumeName"])["spec"]
    logs = driver_logs(cluster, "ebs-csi")
    assert logs and cluster.forbidden(logs) == []

    shown = ccmctl("rollback", "--yes", *SSH).stdout
    assert [starts(pod)[: len(old)] for pod, old in zip(("db-0", "db-1"), data, strict=True)] == data
    if is_locked_on(cluster):
        assert f"the CSI driver {DRIVER} stays installed" in " ".join(shown.split())
        assert cluster.files() == cluster.start["files"]
        assert [name for name in leftovers() if "ebs" not in name] == []
        assert_moves_through(f"kubernetes.io/csi/{DRIVER}")
    else:
        cluster.assert_restored()
        assert get("csidrivers")["items"] == [] and "external-attacher" not in json.dumps(get("pv"))
        assert_moves_through(PLUGIN)
