"""The step `csi-driver` with the real Cinder driver, against the OpenStack stand-in."""

import json
import os
from pathlib import Path

import pytest
from harness import LAB, RUN, SECRET, SSH, ccmctl, eventually, get, kubectl
from volumes import INSTALL, assert_moves_through, driver_logs, load_images, starts

GIVEN = ("CCMCTL_OPENSTACK_CCM", "CCMCTL_CINDER_DRIVER")
pytestmark = [
    pytest.mark.on("cinder"),
    pytest.mark.skipif(not all(map(os.environ.get, GIVEN)), reason=f"{' and '.join(GIVEN)} must name the binaries"),
]


def volumes():
    return json.loads((RUN / "openstack.json").read_text())["volume"]


def test_an_in_tree_class_is_served_and_the_driver_goes_once_nothing_needs_it(cluster):
    database = (Path(LAB).parent / "database.yaml").read_text()
    kubectl("apply", "-f-", input=database.replace("aws-ebs", "cinder").replace("parameters: {type: gp2}", ""))
    load_images()
    print(ccmctl("migrate", "--yes", *SSH, INSTALL, "--until=csi-driver").stderr)
    starts()
    assert len(volumes()) == 1 and "cinder" in get("pv")["items"][0]["spec"]
    assert_moves_through("kubernetes.io/csi/cinder.csi.openstack.org")
    logs = driver_logs(cluster, "openstack-cinder-csi")
    assert logs and cluster.forbidden(logs) == [] and not any(SECRET in line for line in logs)

    kubectl("delete", "statefulset/db", "pvc/data-db-0")
    eventually(lambda: not volumes() and not get("pv")["items"], 180)
    cluster.roll_back()
    assert get("csidrivers")["items"] == []
