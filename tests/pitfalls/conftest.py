import pytest
from learners import LEARNERS


@pytest.fixture
def learner(request, tmp_path, monkeypatch):
    """The one that `on` names, working in an empty folder."""
    monkeypatch.chdir(tmp_path)
    interface, family, settings = LEARNERS[request.param]
    return interface(family, settings, request)
