import gc
import signal
from importlib.metadata import version

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from packaging.requirements import Requirement

# The first example of a test may compile kernels, and health checks differ between releases.
settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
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


@pytest.fixture(autouse=True)
def peers_draw_alike():
    """Given no seed, scikit-learn draws from NumPy's global generator."""
    np.random.seed(0)  # noqa: NPY002


@pytest.fixture
def ctrl_c_is_heard():
    """A shell may ignore the signal, and Python drops one that lands in a collector's callback."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    gc.disable()
    yield
    gc.enable()
    signal.signal(signal.SIGINT, before)


@pytest.fixture(scope="session")
def client(tmp_path_factory):
    """Three worker processes, which speak only TLS."""
    from cluster.loopback import start_cluster

    with start_cluster(3, tmp_path_factory.mktemp("cluster")) as client:
        yield client
