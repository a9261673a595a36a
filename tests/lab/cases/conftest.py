import pytest
from harness import Cluster, lab

CLUSTERS = {
    "small": Cluster(1, 1, {"cp1": "none", "w1": "stale"}),
    "ha": Cluster(3, 2, {}),
    "ha-renamed": Cluster(3, 2, {"cp2": "none", "w1": "none", "w2": "stale"}),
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
    """A test that is marked `on("small")` runs on that cluster alone."""

    def is_wanted(item):
        mark = item.get_closest_marker("on")
        return mark is None or item.callspec.params["cluster"] in mark.args

    items[:] = filter(is_wanted, items)
