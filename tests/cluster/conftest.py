import pytest
from loopback import start_cluster


@pytest.fixture(scope="session")
def client(tmp_path_factory):
    """Three worker processes, which speak only TLS."""
    with start_cluster(3, tmp_path_factory.mktemp("cluster")) as client:
        yield client
