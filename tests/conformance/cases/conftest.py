import shutil
from collections.abc import Generator, Iterator
from pathlib import Path
from tempfile import mkdtemp

import pytest

pytest.register_assert_rewrite("rig")

from rig import images, network  # noqa: E402
from rig.cluster import CACHE, CURRENT, Cluster, make_keys  # noqa: E402
from rig.process import run  # noqa: E402

SCRATCH = CACHE / "conformance"


def pytest_runtest_setup(item: pytest.Item) -> None:
    for mark in item.iter_markers("given_ccm"):
        if not images.given(*mark.args):
            pytest.skip(f"set {images.variable(*mark.args)} to the path of this CCM's binary")


@pytest.fixture(scope="session", autouse=True)
def keys() -> Path:
    network.set_up()
    run("mount", "-t", "tmpfs", "scratch", SCRATCH)
    make_keys(SCRATCH / "keys")
    return SCRATCH / "keys"


@pytest.fixture
def version() -> str:
    return CURRENT


@pytest.fixture
def admission_plugins() -> list[str]:
    return []


@pytest.fixture
def cluster(version: str, keys: Path, admission_plugins: list[str]) -> Iterator[Cluster]:
    """Each test has a new one."""
    cluster = Cluster(version, keys, Path(mkdtemp(dir=SCRATCH)), admission_plugins)
    with cluster.running():
        yield cluster
    shutil.rmtree(cluster.folder)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport() -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """The logs go with the namespace, so a failure's report carries the end of each."""
    report = yield
    if report.failed:
        for log in sorted(SCRATCH.glob("*/*.log")):
            if report.when == "call" and log.stem in ("etcd", "kube-apiserver"):
                continue
            lines = log.read_text(errors="replace").splitlines()[-40:]
            report.sections.append((log.name, "\n".join(line[:400] for line in lines)))
    return report
