import pytest
from harness import Cluster, VSphereCluster, lab

CLUSTERS = {
    "small": Cluster(1, 1, {"cp1": "none", "w1": "stale"}),
    "ha": Cluster(3, 2, {}),
    "ha-renamed": Cluster(3, 2, {"cp2": "none", "w1": "none", "w2": "stale"}),
    "vsphere": VSphereCluster(1, 1, {"w1": "stale"}),
}


@pytest.fixture(
    scope="session",
    params=[pytest.param(name, marks=[] if name == "small" else [pytest.mark.slow]) for name in CLUSTERS],
)
def cluster(request):
    """One cluster serves every file, in the order of their names. Each file leaves it in-tree, as it booted."""
    try:
        CLUSTERS[request.param].boot()
        yield CLUSTERS[request.param]
    finally:
        lab("down")


def pytest_collection_modifyitems(config, items):
    """A test that is marked `on("small")` runs on that cluster alone. One with no mark runs on those of AWS."""

    def is_wanted(item):
        mark, name = item.get_closest_marker("on"), item.callspec.params["cluster"]
        return name in mark.args if mark else CLUSTERS[name].cloud == "aws"

    items[:] = filter(is_wanted, items)
