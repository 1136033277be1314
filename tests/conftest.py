from importlib.metadata import version

import pytest
from hypothesis import HealthCheck, settings
from packaging.requirements import Requirement

# No deadline: the first example of a test may compile kernels.
settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--seeds", metavar="FIRST:END", help="the cases of the random search")


def pytest_collection_modifyitems(items):
    """The cluster's threads live to the end, so tests that count threads or fork go first."""
    items.sort(key=lambda item: "client" in item.fixturenames or "cluster" in item.keywords)


def pytest_runtest_setup(item):
    for marker in item.iter_markers("oracle"):
        peer = Requirement(*marker.args)
        if not peer.specifier.contains(version(peer.name), prereleases=True):
            pytest.skip(f"compares with {peer}")


@pytest.fixture(scope="session")
def client(tmp_path_factory):
    """Three worker processes, which speak only TLS."""
    from cluster.loopback import start_cluster

    with start_cluster(3, tmp_path_factory.mktemp("cluster")) as client:
        yield client
