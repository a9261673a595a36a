import threading
import time

import pytest
from harness import SSH, ccmctl, get, lab
from logs import time_of

LEASE_SECONDS = 15
IN_TREE = ["pgrep", "-f", "^kube-controller-manager .*provider=aws"]


@pytest.mark.on("leader_migration")
def test_leader_migration_hands_over_within_a_lease_period_and_rolls_back(cluster):
    last_in_tree = []

    def watch():
        while any(lab("node", host, *IN_TREE, check=False).stdout for host in cluster.control_planes):
            last_in_tree[:] = [time.time()]
            time.sleep(0.2)

    threading.Thread(target=watch, daemon=True).start()
    with cluster.watched() as (logs, _):
        print(ccmctl("migrate", "--yes", *SSH, "--handover", "leader-migration").stderr)
    first_ensure = min(line for line in logs if "Ensuring load balancer" in line)
    gap = time_of(first_ensure) - last_in_tree[0]
    print(f"the gap was {gap:.1f} s")
    assert 0 < gap <= LEASE_SECONDS + 5
    assert get("-n", "kube-system", "lease", "cloud-provider-extraction-migration")["spec"]["leaseTransitions"] >= 1
    assert cluster.forbidden(logs) == [] and "leader-migration" not in str(cluster.files())
    cluster.assert_migrated()
    cluster.roll_back()
