import pytest

# Before its import, so that its assertions too show what they compared.
pytest.register_assert_rewrite("harness", "volumes")
from harness import BareCluster, Cluster, OpenStackCluster, VSphereCluster, lab  # noqa: E402
from old_hosts import OldCluster  # noqa: E402

CLUSTERS = {
    "small": Cluster(1, 1, {"cp1": "none", "w1": "stale"}),
    "ha": Cluster(3, 2, {}),
    "ha-renamed": Cluster(3, 2, {"cp2": "none", "w1": "none", "w2": "stale"}),
    "vsphere": VSphereCluster(1, 1, {"w1": "stale"}),
    "openstack": OpenStackCluster(1, 1, {"w1": "none"}),
    "kubeadm": Cluster(1, 2, {}, spares="w3"),
    "kubespray": Cluster(1, 1, {}),
    "systemd": Cluster(1, 1, {}, spares="cp2"),
    "delegated": Cluster(1, 1, {}),
    "leader_migration": Cluster(3, 1, {}),
    "bare": BareCluster(1, 1, {}),
    "volumes": Cluster(1, 2, {}, release="1.22.4"),
    "ebs-1.22": Cluster(1, 2, {}, release="1.22.4"),
    "ebs-1.25": Cluster(1, 2, {}),
    "cinder": OpenStackCluster(1, 2, {}),
    "outages": Cluster(1, 2, {}),
    "guarded": Cluster(1, 1, {}, spares="cp2"),
    "upgraded": Cluster(1, 1, {}, release="1.24.3"),
    "three-minors": Cluster(1, 2, {}, release="1.22.4"),
    "updated": Cluster(1, 1, {}),
    "walkthrough": Cluster(1, 2, {}, release="1.22.4"),
    "inherited": Cluster(1, 1, {"w1": "stale"}),
    "old-hosts": OldCluster(),
}
GENERAL = ("small", "ha", "ha-renamed")


@pytest.fixture(
    scope="session",
    params=[pytest.param(name, marks=[] if name == "small" else [pytest.mark.slow]) for name in CLUSTERS],
)
def cluster(request):
    """One cluster serves every file, in the order of their names. A file that shares it leaves it in-tree."""
    try:
        CLUSTERS[request.param].boot()
        yield CLUSTERS[request.param]
    finally:
        lab("down")


def pytest_collection_modifyitems(config, items):
    """A test that is marked `on("small")` runs on that cluster alone. One with no mark runs on the general ones."""

    def is_wanted(item):
        mark, name = item.get_closest_marker("on"), item.callspec.params.get("cluster")
        return name is None or name in (mark.args if mark else GENERAL)

    items[:] = filter(is_wanted, items)
