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
    """One cluster serves every file, in the order of their names."""
    try:
        CLUSTERS[request.param].boot()
        yield CLUSTERS[request.param]
    finally:
        lab("down")
