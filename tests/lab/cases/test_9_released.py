"""What the last release began, this build finishes and takes back."""

import os
import re

import pytest
from harness import (
    SSH,
    assert_a_new_service_gets_an_address,
    attempt,
    ccmctl,
    eventually,
    exited,
    kubectl,
    lab,
    revoke,
    with_key,
)

RELEASED = os.environ.get("CCMCTL_RELEASED")


@pytest.mark.on("inherited")
@pytest.mark.skipif(not RELEASED, reason="$CCMCTL_RELEASED does not name the last release's binary")
def test_a_migration_that_the_last_release_began(cluster, tmp_path):
    cluster.load_ccm(RELEASED)
    plan = tmp_path / "plan"
    ccmctl("migrate", "--dry-run", "--save-plan", plan, *SSH, binary=RELEASED)
    ccmctl("migrate", "--yes", "--plan", plan, "--until", "kubelets", *SSH, binary=RELEASED)
    assert cluster.flags_of("kubelet") == [["--cloud-provider=external"]] * len(cluster.hosts)
    # Some seconds after its restart a kubelet calls its pods not ready, and that release does not wait for it.
    eventually(lambda: int(lab("node", "cp1", "ps", "-C", "kubelet", "-o", "etimes=").stdout) > 10)
    kubectl("-n", "kube-system", "wait", "--for=condition=Ready", "pods", "--all", "--timeout=90s")
    half_way = cluster.files(), cluster.cloud_flags()

    # This build may plan otherwise. It then has to say so, change nothing, and finish without the old plan.
    resumed = attempt("migrate", "--yes", "--plan", plan, *SSH)
    if resumed.returncode == 3:
        assert re.search(r"is stale.*\n +- \S", resumed.stderr), "it gives no reason"
        assert (cluster.files(), cluster.cloud_flags()) == half_way
        resumed = attempt("migrate", "--yes", *SSH)
    exited(resumed, 0)
    cluster.assert_migrated()
    cluster.roll_back()


@pytest.mark.on("inherited")
@pytest.mark.skipif(not RELEASED, reason="$CCMCTL_RELEASED does not name the last release's binary")
def test_a_cluster_that_the_last_release_migrated_and_cleaned_up_is_updated(cluster, tmp_path):
    cluster.load_ccm(RELEASED)
    ccmctl("migrate", "--yes", *SSH, binary=RELEASED)
    ccmctl("cleanup", "--yes", *SSH, binary=RELEASED)
    ccmctl("upgrade", "--yes", "--to=1.25", *SSH, "--image", cluster.ccm_image, "--state-dir", tmp_path)
    ccmctl("upgrade", "--yes", "--from-env", "--state-dir", tmp_path, **with_key("second"))
    revoke("lab")
    cluster.assert_migrated()
    assert_a_new_service_gets_an_address()
    ccmctl("upgrade", "--yes", "--to=1.26", *SSH, "--state-dir", tmp_path, status=6)
