import pytest
from loopback import start_cluster


def pytest_collection_modifyitems(items):
    """The shared cluster starts last: its threads would disturb the tests that measure memory."""
    items.sort(key=lambda item: "client" in item.fixturenames)


@pytest.fixture(scope="session")
def client(tmp_path_factory):
    """Three worker processes, which speak only TLS."""
    with start_cluster(3, tmp_path_factory.mktemp("cluster")) as client:
        yield client
